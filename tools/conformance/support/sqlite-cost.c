// With --wrap=sqlite3_close: prints the instructions since reset, which -icount makes the clock count,
// and the KiB that can still be allocated while the database is open.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int __real_sqlite3_close(void *database);

static long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

int __wrap_sqlite3_close(void *database) {
    long before = now(), free = 0;
    while (malloc(64 << 10)) free += 64;
    long paused = now() - before;
    int result = __real_sqlite3_close(database);
    printf("cost %ld %ld\n", now() - paused, free);
    return result;
}
