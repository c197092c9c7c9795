// Objects that live before main, after it, or once for each core.

static char lifetimes[16];

static void note(char event) { lifetimes[std::strlen(lifetimes)] = event; }

// Notes a capital when it is made, and the small letter when it is destroyed. It allocates.
struct Global {
    std::unique_ptr<char> letter;
    explicit Global(char capital) : letter(new char(capital)) { note(capital); }
    ~Global() { note(*letter + ('a' - 'A')); }
};

Global plain('C');
Global second __attribute__((init_priority(2000)))('B');
Global first __attribute__((init_priority(1000)))('A');

TEST(constructors_run_by_priority) { CHECK(std::strcmp(lifetimes, "ABC") == 0); }

// No test can outlast the destructors, so their order decides the kernel's exit status instead.
__attribute__((destructor(101))) static void destructors_ran_in_reverse() {
    if (std::strcmp(lifetimes, "ABCcba") != 0) {
        std::printf("global destructors ran out of order: %s\n", lifetimes);
        std::abort();
    }
}

thread_local int seeded = 17;
alignas(64) thread_local char zeroed[3];
thread_local std::string built = "made on first use, and on the heap";

TEST(thread_locals) {
    CHECK(*opaque(&seeded) == 17 && opaque(+zeroed)[2] == 0);
    CHECK(opaque(reinterpret_cast<std::uintptr_t>(zeroed)) % 64 == 0);
    CHECK(built == "made on first use, and on the heap");
}

TEST(local_static_is_retried_after_a_throw) {
    static int attempts;
    auto get = []() NOINLINE {
        static int value = ++attempts == 1 ? (throw_fault(), 0) : 40 + attempts;
        return value;
    };
    try {
        get();
    } catch (const Fault &) {
    }
    CHECK(get() == 42 && get() == 42 && attempts == 2);
}
