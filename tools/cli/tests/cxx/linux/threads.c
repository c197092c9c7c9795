// C11's threads, a mutex that another thread unlocks, and what else a POSIX thread can be given.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <threads.h>
#include <time.h>

static mtx_t lock;
static cnd_t changed;
static tss_t key;
static once_flag flag = ONCE_FLAG_INIT;
static int turn;

static void greet(void) { puts("once"); }
static void destroy(void *value) { puts(value); }

static int take_turn(void *result) {
    call_once(&flag, greet);
    tss_set(key, "destroyed");
    mtx_lock(&lock);
    while (turn != 1) cnd_wait(&changed, &lock);
    mtx_unlock(&lock);
    thrd_exit(*(int *)result);
}

static int unlock_anothers(void *unused) {
    struct timespec past = {0};
    printf("busy %d, timed out %d\n", mtx_trylock(&lock) == thrd_busy, mtx_timedlock(&lock, &past) == thrd_timedout);
    return mtx_unlock(&lock) - 7;
}

static char stack[256 << 10] __attribute__((aligned(4096)));
static sem_t *worked, may_end;

static long milliseconds(clockid_t clock) {
    struct timespec time;
    return clock_gettime(clock, &time) ? -1 : time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

static void *work(void *core) {
    cpu_set_t set;
    pthread_getaffinity_np(pthread_self(), sizeof set, &set);
    printf("on its own stack %d, ", (size_t)((char *)&set - stack) < sizeof stack);
    printf("on its core %d, of %d\n", sched_getcpu() == *(int *)core, CPU_COUNT(&set));
    while (milliseconds(CLOCK_THREAD_CPUTIME_ID) < 30) {}
    sem_post(worked);
    sem_wait(&may_end);
    return NULL;
}

static void stack_core_and_clocks(void) {
    // Other runs on Linux share the name, unless it has a part of their own.
    char name[40];
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    sprintf(name, "/landingpad-%ld", now.tv_nsec);
    worked = sem_open(name, O_CREAT | O_EXCL, 0600, 0);
    printf("opened again %d, ", sem_open(name, 0) == worked);
    printf("exists %d, ", !sem_open(name, O_CREAT | O_EXCL, 0600, 0) && errno == EEXIST);
    printf("unlinked %d, ", sem_unlink(name) + sem_close(worked));
    printf("gone %d\n", !sem_open(name, 0) && errno == ENOENT);

    cpu_set_t set;
    int core = CPU_SETSIZE - 1;
    sched_getaffinity(0, sizeof set, &set);
    while (!CPU_ISSET(core, &set)) core--;
    CPU_ZERO(&set);
    CPU_SET(core, &set);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setaffinity_np(&attributes, sizeof set, &set);
    printf("too small %d\n", pthread_attr_setstack(&attributes, stack, 4096));
    pthread_attr_setstack(&attributes, stack, sizeof stack);
    pthread_t thread;
    clockid_t its_clock;
    sem_init(&may_end, 0, 0);
    pthread_create(&thread, &attributes, work, &core);
    sem_wait(worked);
    pthread_getcpuclockid(thread, &its_clock);
    // On a busy host it may take a while to get to its wait.
    long before, rested = 0;
    for (int tries = 0; tries < 100 && !rested; tries++) {
        before = milliseconds(its_clock);
        thrd_sleep(&(struct timespec){0, 50000000}, NULL);
        rested = milliseconds(its_clock) == before;
    }
    printf("has worked %d, and then rested %ld, ", before >= 30, rested);
    sem_post(&may_end);
    pthread_join(thread, NULL);
    printf("in all %d, closed %d\n", clock() >= before * 1000, sem_close(worked));
}

int main(void) {
    thrd_t thread;
    int result, wanted = -42;
    mtx_init(&lock, mtx_timed);
    cnd_init(&changed);
    tss_create(&key, destroy);
    call_once(&flag, greet);
    printf("created %d\n", thrd_create(&thread, take_turn, &wanted));
    printf("slept %d %d\n", thrd_sleep(&(struct timespec){0, 1000}, NULL), thrd_sleep(&(struct timespec){0, -1}, NULL));
    printf("is this one %d\n", thrd_equal(thread, thrd_current()));
    mtx_lock(&lock);
    printf("timed out %d\n", cnd_timedwait(&changed, &lock, &(struct timespec){0}) == thrd_timedout);
    turn = 1;
    cnd_broadcast(&changed);
    mtx_unlock(&lock);
    thrd_join(thread, &result);
    printf("result %d, own value %p\n", result, tss_get(key));

    mtx_lock(&lock);
    thrd_create(&thread, unlock_anothers, NULL);
    thrd_join(thread, &result);
    printf("result %d, free again %d\n", result, mtx_trylock(&lock));

    mtx_t nested;
    mtx_init(&nested, mtx_timed | mtx_recursive);
    printf("nested %d\n", mtx_lock(&nested) + mtx_trylock(&nested));
    stack_core_and_clocks();
}
