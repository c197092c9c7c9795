// What programs have come to count on in glibc: its extensions, errno, signals, cleanups and cancellation.

#define _GNU_SOURCE
#include <errno.h>
#include <float.h>
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

// The name that programs in GNU C89 link with.
int old_sscanf(const char *, const char *, ...) __asm__("sscanf");

static int by_first_letter(const void *a, const void *b) { return *(char *)a > *(char *)b; }

static void text(void) {
    errno = ENOMEM;
    printf("%m, %#m, %C %S %Zu %Id\n", L'x', L"ab", (size_t)5, 7);
    char *word;
    int number, count = old_sscanf("one 12", "%as %'d", &word, &number);
    printf("%d %s %d\n", count, word, number);

    char pairs[] = "b1a1c1a2b2a3c2b3a4";
    qsort(pairs, 9, 2, by_first_letter);
    wchar_t wide[8];
    volatile size_t three = 3;
    *wcpcpy(wcpncpy(wmempcpy(wide, L"abc", three), L"d", three), L"e") = 0;
    printf("%s %S\n", pairs, wide);

    // This is how std::print begins.
    setvbuf(stdout, NULL, _IONBF, 0);
    printf("%d %d %d %zu %d\n", !!__fwritable(stdout), __fwritable(stdin), __flbf(stdout), __fbufsize(stdout), __overflow(stdout, EOF));
}

// One letter for each call: a domain error, a range error, or none.
#define LETTER(call) (errno = 0, call, putchar(errno == EDOM ? 'D' : errno == ERANGE ? 'R' : errno ? '?' : '.'))
#define ERRORS(type, suffix, most, least)                                                                    \
    do {                                                                                                     \
        type values[] = {0, 0.5, 1, -1, -2, 20000, -20000.5, most, least, INFINITY, -INFINITY, NAN};          \
        type (*volatile ones[])(type) = {                                                                    \
            acos##suffix, acosh##suffix, asin##suffix, asinh##suffix, atan##suffix, atanh##suffix,           \
            cos##suffix, cosh##suffix, erf##suffix, erfc##suffix, exp##suffix, exp2##suffix, exp10##suffix,  \
            expm1##suffix, lgamma##suffix, log##suffix, log10##suffix, log1p##suffix, log2##suffix,          \
            logb##suffix, sin##suffix, sinh##suffix, sqrt##suffix, tan##suffix, tanh##suffix, tgamma##suffix}; \
        type (*volatile twos[])(type, type) = {atan2##suffix, fdim##suffix, fmod##suffix, hypot##suffix,     \
                                               nextafter##suffix, pow##suffix, remainder##suffix};           \
        type (*volatile scale)(type, int) = ldexp##suffix;                                                   \
        int (*volatile exponent)(type) = ilogb##suffix;                                                      \
        for (unsigned x = 0; x < COUNT(values); x++) {                                                       \
            printf(#type " %u: ", x);                                                                        \
            for (unsigned f = 0; f < COUNT(ones); f++) LETTER(ones[f](values[x]));                           \
            for (unsigned f = 0; f < COUNT(twos); f++) {                                                     \
                putchar(' ');                                                                                \
                for (unsigned y = 0; y < COUNT(values); y++) LETTER(twos[f](values[x], values[y]));          \
            }                                                                                                \
            LETTER(scale(values[x], 20000)), LETTER(scale(values[x], -20000)), LETTER(exponent(values[x]));  \
            printf(" %d\n", exponent(values[x]));                                                            \
        }                                                                                                    \
    } while (0)

static void arithmetic(void) {
    ERRORS(float, f, FLT_MAX, FLT_MIN);
    ERRORS(double, , DBL_MAX, DBL_MIN);
    ERRORS(long double, l, 0x1p8200L, LDBL_MIN);
    double (*volatile function)(double) = y0;
    LETTER(function(0)), LETTER(function(-1));
    function = lgamma;
    function(-0.5);
    printf(" %d\n", signgam);
}

static void zones(void) {
    time_t summer = 1720000000;
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    struct tm date = *localtime(&summer);
    printf("%s %s %ld %d %s", tzname[0], tzname[1], timezone, daylight, ctime(&summer));
    const char *earlier = date.tm_zone;
    date.tm_mon += 5, date.tm_isdst = -1;
    char line[64];
    printf("%ld ", mktime(&date));
    strftime(line, sizeof line, "%F %T %Z %z %s", &date);
    setenv("TZ", "<-03>3", 1);
    tzset();
    printf("%s, %s %s %ld %d\n", line, earlier, tzname[1], timezone, gmtime(&summer)->tm_hour);
}

static sigjmp_buf back;
static void leave(int number) { siglongjmp(back, number); }
static void note(int number) { printf("signal %d\n", number); }

static int is_blocked(int number) {
    sigset_t set;
    pthread_sigmask(SIG_BLOCK, NULL, &set);
    return sigismember(&set, number);
}

static void *inherit(void *unused) {
    char name[16];
    pthread_getname_np(pthread_self(), name, sizeof name);
    printf("%s blocks %d %d\n", name, is_blocked(SIGUSR1), is_blocked(SIGUSR2));
    return unused;
}

static void signals(void) {
    signal(SIGUSR1, leave);
    signal(SIGABRT, leave);
    // The last two rounds leave the signal blocked, which does not keep an abort from the handler.
    for (volatile int round = 0; round < 6; round++) {
        if (!sigsetjmp(back, round < 4)) round < 2 ? (void)raise(SIGUSR1) : abort();
        printf("round %d blocks %d %d\n", round, is_blocked(SIGUSR1), is_blocked(SIGABRT));
    }

    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGUSR2);
    signal(SIGUSR2, note);
    if (!sigsetjmp(back, 1)) {
        sigprocmask(SIG_BLOCK, &set, NULL);
        raise(SIGUSR2);
        pthread_t thread;
        pthread_setname_np(pthread_self(), "parent");
        pthread_create(&thread, NULL, inherit, NULL);
        pthread_join(thread, NULL);
        siglongjmp(back, 0);
    }
    puts("the pending signal has come");
}

static void say(void *words) { puts(words); }

__attribute__((noinline)) static void deeper(void *result) {
    pthread_cleanup_push_defer_np(say, "the inner cleanup");
    pthread_cleanup_push(say, "popped and run");
    pthread_cleanup_push(say, "popped and not run");
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(1);
    pthread_exit(result);
    pthread_cleanup_pop_restore_np(0);
}

static void *leave_early(void *result) {
    pthread_cleanup_push(say, "the outer cleanup");
    pthread_cleanup_push(say, "the middle cleanup");
    deeper(result);
    pthread_cleanup_pop(0);
    pthread_cleanup_pop(0);
    return NULL;
}

static pthread_mutex_t checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
static sem_t ready, empty;
static pthread_t bystander;

static void unlock(void *unused) { printf("unlocked %d\n", pthread_mutex_unlock(&checked)); }
static void *stand_by(void *result) { return sem_wait(&empty), result; }

// An odd `way` has the cancellation come before the wait.
static void *wait_for_good(void *way) {
    struct timespec late = {time(NULL) + 3600};
    pthread_mutex_lock(&checked);
    pthread_cleanup_push(unlock, NULL);
    if ((long)way % 2) {
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
        pthread_cancel(pthread_self());
        usleep(1);
        pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    }
    sem_post(&ready);
    switch ((long)way / 2) {
    case 0: pthread_cond_wait(&never, &checked); break;
    case 1: pthread_cond_timedwait(&never, &checked, &late); break;
    case 2: sem_timedwait(&empty, &late); break;
    case 3: pthread_join(bystander, NULL); break;
    case 4: sleep(3600); break;
    case 5: clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &late, NULL); break;
    case 6: poll(NULL, 0, -1); break;
    case 7: pause(); break;
    case 8: for (;;) pthread_testcancel();
    }
    pthread_cleanup_pop(0);
    return NULL;
}

static void cancellations(void) {
    pthread_t thread;
    void *result;
    pthread_create(&bystander, NULL, stand_by, "still joinable");
    for (long way = 0; way < 18; way++) {
        pthread_create(&thread, NULL, wait_for_good, (void *)way);
        sem_wait(&ready);
        if (way % 2 == 0) usleep(5000), pthread_cancel(thread);
        pthread_join(thread, &result);
        printf("way %ld: cancelled %d\n", way, result == PTHREAD_CANCELED);
    }
    printf("busy %d, ", pthread_tryjoin_np(bystander, NULL));
    printf("timed out %d, ", pthread_timedjoin_np(bystander, NULL, &(struct timespec){0}));
    sem_post(&empty);
    pthread_timedjoin_np(bystander, &result, &(struct timespec){time(NULL) + 3600});
    printf("%s, destroyed %d\n", (char *)result, pthread_cond_destroy(&never));
}

static __thread volatile int received;
static void note_signal(int signal) { received = signal; }

static void *receive(void *unused) {
    sigset_t set;
    sigemptyset(&set);
    pthread_sigmask(SIG_SETMASK, &set, NULL);
    for (int round = 0; round < 2; round++) {
        int result = sem_wait(&empty), error = errno;
        printf("the wait gives %d, error %d, after signal %d\n", result, error, received);
        sigaddset(&set, received);
        pthread_sigmask(SIG_SETMASK, &set, NULL);
        sem_post(&ready);
    }
    struct timespec left = {3600};
    alarm(100);
    unsigned had = alarm(1);
    int result = nanosleep(&left, &left);
    printf("the alarm had %u s\n", had);
    printf("the sleep gives %d after signal %d, with time left %d\n", result, received, left.tv_sec > 3000 && left.tv_sec < 3600);
    return unused;
}

static void signals_between_threads(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    sigaction(SIGHUP, &(struct sigaction){.sa_handler = note_signal}, NULL);
    sigaction(SIGINT, &(struct sigaction){.sa_handler = note_signal}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = note_signal}, NULL);
    pthread_create(&bystander, NULL, receive, NULL);
    // A signal that comes before the wait does not end it.
    while (sem_trywait(&ready)) pthread_kill(bystander, SIGHUP), usleep(2000);
    while (sem_trywait(&ready)) kill(getpid(), SIGINT), usleep(2000);
    pthread_join(bystander, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static pthread_t first;
static pthread_barrier_t named;

static void *outlive(void *unused) {
    char name[16];
    void *result;
    int error = pthread_getname_np(first, name, sizeof name);
    pthread_barrier_wait(&named);
    error += pthread_join(first, &result);
    printf("%d: %s left %s\n", error, name, (char *)result);
    return unused;
}

static void goodbye(void) { puts("the last thread has ended"); }

int main(void) {
    text();
    arithmetic();
    zones();
    signals();

    pthread_t thread;
    void *result;
    pthread_create(&thread, NULL, leave_early, "a result");
    pthread_join(thread, &result);
    puts(result);
    sem_init(&ready, 0, 0);
    sem_init(&empty, 0, 0);
    // Debian's glibc for RISC-V skips the landing pads of a thread that is cancelled in a join.
#if !defined __riscv || !defined __EXCEPTIONS
    cancellations();
#endif
    signals_between_threads();

    pthread_key_t key;
    pthread_key_create(&key, say);
    pthread_setspecific(key, "the main thread's value");
    atexit(goodbye);
    first = pthread_self();
    pthread_barrier_init(&named, NULL, 2);
    pthread_create(&thread, NULL, outlive, NULL);
    pthread_barrier_wait(&named);
    leave_early("its result");
}
