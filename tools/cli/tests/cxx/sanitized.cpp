// Makes the mistake that its argument names, on the line that has that name in its comment.
// `rightly` and `interrupted` make none, and do what could be taken for one.

#include <alloca.h>
#include <landingpad.h>
#include <pthread.h>

#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cwchar>
#include <new>

extern "C" void __asan_poison_memory_region(const volatile void *, size_t);
extern "C" void __asan_unpoison_memory_region(const volatile void *, size_t);
extern "C" void __lsan_ignore_object(const void *);

#define APART __attribute__((noinline))

// Keeps the compiler from seeing a mistake, and from leaving it out.
template <class T> static T hide(T value) {
    asm volatile("" : "+r"(value) : : "memory");
    return value;
}

static int table[10];
static const char *how;
static bool is(const char *name) { return !std::strcmp(how, name); }

struct Shape { virtual ~Shape() {} };
struct Named { virtual ~Named() {} };
struct Square : Named, virtual Shape { int side = 2; };
struct Label : Named { int size = 3; };

APART static char *maker(size_t size) { return hide(static_cast<char *>(std::calloc(size, 1))); }
APART static void dropper(char *block) {
    std::free(block); // double-free
    hide(0);
}

APART static void *on_the_stack(void *) {
    int local[10] = {};
    hide(local)[10] = 1; // stack
    return nullptr;
}

// A throw clears the mark at the start of this frame, by which a report finds the variable.
static void *after_a_throw(void *) {
    char *gone = nullptr;
    try {
        throw 1;
    } catch (int) {
    }
    {
        char inner[4] = {};
        gone = hide(inner);
    }
    hide(*gone); // thrown
    return nullptr;
}

APART static void misuse_memory() {
    char *block = maker(13), *gone = nullptr;
    pthread_t thread;
    if (is("heap")) block[hide(13)] = 1; // heap
    if (is("before")) hide(block[hide(-1)]); // before
    if (is("static")) hide(hide(table)[10]); // static
    if (is("stack")) on_the_stack(nullptr);
    if (is("thread") && !pthread_create(&thread, nullptr, on_the_stack, nullptr)) pthread_join(thread, nullptr);
    if (is("thrown") && !pthread_create(&thread, nullptr, after_a_throw, nullptr)) pthread_join(thread, nullptr);
    if (is("alloca")) hide(static_cast<char *>(alloca(hide(5))))[5] = 1; // alloca
    if (is("memcpy")) std::memcpy(block, table, hide(14)); // memcpy
    if (is("strcpy")) std::strcpy(block, hide("thirteen long")); // strcpy
    {
        char inner[4] = {};
        gone = hide(inner);
    }
    if (is("scope")) hide(*gone); // scope
    dropper(block);
    if (is("freed")) hide(block[7]); // freed
    if (is("printf")) std::printf("%d %f %s.\n", 1, 2.0, block); // printf
    if (is("strtod")) hide(std::strtod(block, nullptr) > 0); // strtod
    if (is("wcscmp")) hide(std::wcscmp(reinterpret_cast<wchar_t *>(block), L"a")); // wcscmp
    if (is("double-free")) dropper(block);
}

APART static int take(int &) { return hide(0); }

APART static void misbehave() {
    Label label;
    if (is("overflow")) hide(hide(2000000000) + hide(2000000000)); // overflow
    if (is("shift")) hide(hide(1) << hide(40)); // shift
    if (is("misaligned")) hide(*reinterpret_cast<int *>(hide(reinterpret_cast<char *>(table) + 1))); // misaligned
    if (is("null")) take(*hide<int *>(nullptr)); // null
    if (is("class")) hide(static_cast<Square *>(hide<Named *>(&label))); // class
}

static std::jmp_buf place;

// Goes down through frames with fences in them, and leaves those in a way that the compiler cannot see.
APART static void descend(int depth, void (*leave)()) {
    char fenced[40];
    hide(fenced);
    depth ? descend(depth - 1, leave) : leave();
    hide(fenced);
}

// Has `memset` check the stack where those were.
APART __attribute__((no_sanitize_address)) static void sweep() {
    char wide[8000];
    std::memset(hide(wide), 0, hide(sizeof wide));
}

__attribute__((no_sanitize_address)) static void jump() { std::longjmp(place, 1); }
__attribute__((no_sanitize_address)) static void end_thread() { pthread_exit(nullptr); }
static void lack_memory() { hide(operator new(hide(size_t{1} << 60))); }

static void *leave_frames(void *is_thread) {
    try {
        descend(20, lack_memory);
    } catch (const std::bad_alloc &) {
        sweep();
    }
    if (!setjmp(place)) descend(20, jump);
    sweep();
    if (is_thread) descend(20, end_thread);
    return nullptr;
}

static int rightly() {
    leave_frames(nullptr);
    for (int round = 0; round < 3; round++) {
        pthread_t thread;
        if (pthread_create(&thread, nullptr, leave_frames, &thread) || pthread_join(thread, nullptr)) return 1;
    }

    // No function reads more than it must.
    char *open = static_cast<char *>(std::memcpy(maker(3), "abc", 3));
    std::printf("%.3s %.*s\n", open, 2, open);
    if (!std::strncmp(open, hide("ax"), 9) || !std::memchr(open, 'c', hide(9)) || strnlen(open, 3) != 3) return 2;
    std::memcpy(open, "12 ", 3);
    if (std::atoi(hide(open)) != 12 || std::strtod(hide(open), nullptr) != 12) return 4;
#ifndef NO_POISON
    __lsan_ignore_object(open);
    __asan_poison_memory_region(open + 1, 2);
    hide(open[0]);
    __asan_unpoison_memory_region(open, 3);
    hide(open[2]);
#endif
    std::free(std::realloc(open, 100));

    Square square;
    Shape *shape = hide<Shape *>(&square);
    return dynamic_cast<Square *>(shape)->side + static_cast<Square *>(hide<Named *>(&square))->side - 4;
}

static volatile int ticks;

APART static void fill_odd_variable() {
    char odd[12];
    std::memcpy(hide(odd), table, hide(sizeof odd));
}

// A handler that leaves its frames clears the poison of those below it, in the midst of their checks.
static int interrupted() {
    auto leave = [](void *) {
        if (!setjmp(place)) jump();
        ticks = ticks + 1;
    };
    landingpad_timer *timer = landingpad_timer_every(20011, leave, nullptr, nullptr);
    while (timer && ticks < 1000) fill_odd_variable();
    landingpad_timer_cancel(timer);
    return !timer;
}

int main(int, char **arguments) {
    how = arguments[1];
    misuse_memory();
    misbehave();
    if (is("interrupted")) return interrupted();
    return is("rightly") ? rightly() : 3;
}
