// The C library, function by function. Built with -fno-builtin, so that each is really called.

#define _GNU_SOURCE
#include <complex.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

#define SHOW(format, value) printf("%s = " format "\n", #value, value)
#define SIGN(value) SHOW("%d", (value > 0) - (value < 0))
#define AT(base, value) SHOW("%td", (value ? (const char *)value - base : -1))

static volatile size_t huge = (size_t)1 << 62;

static void say(const char *format, ...) {
    va_list list;
    va_start(list, format);
    vprintf(format, list);
    va_end(list);
}

static void output(void) {
    char text[16], *made;
    int count;
    SHOW("%d", printf("[%5d|%-5x|%+.3f|%10.4s|%c|%lu|%%|%g]\n", 42, 255, 3.14159, "truncated", 'c', -1ul, 1e-10));
    // More of each kind than there are registers for.
    say("%d %d %d %d %d %d %d %d %hhd %f %f %f %f %f %f %Lf %f %f %La %s\n", 1, 2, 3, 4, 5, 6, 7, 8, 300,
        .1, .2, .3, .4, .5, .6, 0.7L, .8, .9, 1.0L / 3, "end");
    SHOW("%d", snprintf(text, sizeof text, "%s and %s", "too long", "longer still"));
    puts(text);
    SHOW("%d", snprintf(NULL, 0, "%e", 1.0));
    SHOW("%d", sprintf(text, "ab%ncd", &count));
    SHOW("%d", count);
    SHOW("%d", asprintf(&made, "%0*d", 40, 7));
    SHOW("%d", puts(made));
    free(made);
    SHOW("%zu", fwrite("abcdef", 2, 3, stdout));
    SHOW("%d", fputc('x', stdout));
    SHOW("%d", putchar('y'));
    SHOW("%d", putc_unlocked('z', stdout));
    SHOW("%d", fprintf(stdout, "%ls\n", L"wide"));
    SHOW("%d", fflush(stdout));
    SHOW("%zd", write(1, "written\n", 8));
    SHOW("%zd", write(99, "", 0));
    SHOW("%s", strerror(errno));
}

static void strings(void) {
    const char *text = "landing pad, landing strip";
    char buffer[32], list[] = ",a,,bc,", *rest;
    SIGN(strcmp("abc", "abd"));
    SIGN(strcmp("ab", "abc"));
    SIGN(strcmp("\xe9", "e"));
    SIGN(strncmp("abc", "abd", 2));
    SIGN(strcasecmp("Pad", "pAD"));
    SIGN(strncasecmp("Pad", "pAy", 3));
    SIGN(memcmp("12345678\x80", "12345678\x7f", 9));
    SIGN(wmemcmp(L"ab", L"ac", 2));
    SIGN(wcscmp(L"abc", L"ab"));
    AT(text, strchr(text, 'p'));
    AT(text, strchr(text, 0));
    AT(text, strchr(text, 'z'));
    AT(text, strrchr(text, 'l'));
    AT(text, strstr(text, "strip"));
    AT(text, strstr(text, ""));
    AT(text, strstr(text, "stripe"));
    AT(text, strpbrk(text, ",p"));
    AT(text, strpbrk(text, "xyz"));
    AT(text, memchr(text, 'p', 8));
    AT(text, memrchr(text, 'n', 12));
    AT(text, memmem(text, 20, "pad", 3));
    SHOW("%zu", strlen(text) + 100 * strnlen(text, 5));
    SHOW("%zu", strspn(text, "adlni") + 100 * strcspn(text, ","));
    memset(buffer, '#', sizeof buffer);
    strncpy(buffer, "ab", 4);
    SHOW("%d", buffer[3] + buffer[4]);
    SHOW("%s", strncat(strcat(strcpy(buffer, "one"), " two"), " three", 3));
    SHOW("%td", stpcpy(buffer, "four") - buffer);
    SHOW("%td", (char *)mempcpy(buffer, "FO", 2) - buffer);
    explicit_bzero(buffer + 3, 1);
    puts(buffer);
    for (char *word = strtok_r(list, ",", &rest); word; word = strtok_r(NULL, ",", &rest)) puts(word);
    SHOW("%s", strtok(strndup(text, 11), " "));
    SHOW("%s", strtok(NULL, " "));
    SHOW("%p", strtok(NULL, " "));
    rest = strcpy(buffer, "a,,b");
    for (char *field; (field = strsep(&rest, ","));) printf("[%s]", field);
    bcopy("moved", buffer, 6);
    bzero(buffer + 4, 1);
    SHOW("%s", buffer);
    printf("%d %d %d %d\n", ffs(0), ffs(-8), ffsll(huge), isascii(200));
    int classes = 0;
    for (int c = -1; c < 256; c++)
        classes += !!isalpha(c) + 3 * !!(ispunct)(c) + 7 * !!isspace(c) + toupper(c) - (tolower)(c);
    SHOW("%d", classes);
}

static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

static void numbers(void) {
    char *end, word[8];
    int values[50], whole;
    double fraction;
    SHOW("%ld", strtol("  -0x1fg", &end, 0));
    SHOW("%s", end);
    errno = 0;
    SHOW("%llu", strtoull("99999999999999999999", NULL, 10));
    SHOW("%s", strerror(errno));
    SHOW("%ld", strtol("1", NULL, 1));
    SHOW("%s", strerror(errno));
    SHOW("%a", strtod("2.2250738585072011e-308", NULL));
    SHOW("%a", strtof("0.1", NULL));
    SHOW("%d", atoi("12abc") + abs(-3) + div(-7, 2).rem);
    SHOW("%ld", ldiv(-7, 2).quot);
    SHOW("%d", sscanf("17 apples 2.5", "%d %7s %lf", &whole, word, &fraction));
    printf("%d %s %g\n", whole, word, fraction);
    srand(5);
    for (int i = 0; i < 50; i++) values[i] = rand() % 1000;
    srandom(6);
    SHOW("%ld", random());
    int wanted = values[9];
    qsort(values, 50, sizeof *values, ascending);
    printf("%d %d %d\n", values[0], values[49], *(int *)bsearch(&wanted, values, 50, sizeof *values, ascending));
    wanted = -1;
    SHOW("%p", bsearch(&wanted, values, 50, sizeof *values, ascending));

    double sine, cosine;
    sincos(1, &sine, &cosine);
    printf("%.12f %.12f %.12f %.12f %.12f\n", sine, cosine, pow(2, 0.5), log(10), atan2(1, 2));
    printf("%.12f %.5f %ld %g %g\n", asinh(2), expf(1), lround(-2.5), remainder(7, 4), modf(3.25, &fraction));
    SHOW("%g", frexp(48, &whole));
    printf("%d %g %.30Lf\n", whole, fraction, (long double)sine / 3);
    static volatile long double arguments[] = {0, 1e-4940L, 0.1L, 0.7071L, 1, 1.000001L, 1.4142L, 1e4000L, INFINITY};
    for (int i = 0; i < 9; i++) printf("%.29Le\n", logl(arguments[i]));
    SHOW("%La", logl(arguments[4] * 0x1p64L) / logl(arguments[4] * 2));

    double complex (*const functions[])(double complex) = {
        cexp, clog, csqrt, conj, csin, ccos, ctan, csinh, ccosh, ctanh, casin, cacos, catan, casinh, cacosh, catanh};
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        double complex z = functions[i](-0.5 + 1.25 * I);
        printf("%.10f%+.10fi\n", creal(z), cimag(z));
    }
    SHOW("%.4f", cimagf(cpowf(1 + 2 * I, 0.5f)));
}

static void clocks(void) {
    struct timespec wake, now;
    SHOW("%d", timespec_get(&wake, TIME_UTC));
    wake.tv_nsec += 5000000;
    wake.tv_sec += wake.tv_nsec / 1000000000;
    wake.tv_nsec %= 1000000000;
    SHOW("%d", clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &wake, NULL));
    clock_gettime(CLOCK_REALTIME, &now);
    SHOW("%d", (difftime(now.tv_sec, wake.tv_sec) * 1e9 + (now.tv_nsec - wake.tv_nsec) >= 0));
    wake.tv_nsec = -1;
    SHOW("%d", clock_nanosleep(CLOCK_MONOTONIC, 0, &wake, NULL));
}

static void memory(void) {
    char *block = strdup("kept");
    for (size_t size = 8; size < 100000; size *= 3) block = realloc(block, size);
    SHOW("%p", realloc(block, huge));
    SHOW("%s", (block = realloc(block, 5)));
    SHOW("%d", malloc_usable_size(block) >= 5);
    free(block);
    free(memset(malloc(300), 1, 300));
    block = calloc(100, 3);
    SHOW("%p", memchr(block, 1, 300));
    SHOW("%p", calloc(huge, 8));
    SHOW("%s", strerror(errno));
    SHOW("%p", malloc(huge * 4 - 1));
    SHOW("%d", malloc(0) != NULL);
    void *aligned;
    SHOW("%d", posix_memalign(&aligned, 24, 8));
    SHOW("%d", posix_memalign(&aligned, 4096, 8));
    SHOW("%d", (int)((uintptr_t)aligned % 4096 + (uintptr_t)aligned_alloc(64, 64) % 64));
    free(aligned);
}

static void locks(void) {
    pthread_mutexattr_t attributes;
    pthread_mutex_t mutex;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&mutex, &attributes);
    SHOW("%d", pthread_mutex_unlock(&mutex));
    SHOW("%d", pthread_mutex_lock(&mutex));
    SHOW("%d", pthread_mutex_lock(&mutex));
    SHOW("%d", pthread_mutex_destroy(&mutex));
    SHOW("%d", pthread_mutex_unlock(&mutex));
    pthread_key_t key;
    SHOW("%d", pthread_key_create(&key, NULL));
    SHOW("%p", pthread_getspecific(key));
    SHOW("%d", pthread_setspecific(key, "mine"));
    SHOW("%s", (char *)pthread_getspecific(key));
}

static jmp_buf escape;

__attribute__((noinline)) static void leave(int value) { longjmp(escape, value); }

int main(int argc, char **argv) {
    setlinebuf(stdout); // Or Linux lets `write` overtake.
    for (int i = 1; i <= argc; i++) puts(argv[i] ? argv[i] : "no more arguments");
    SHOW("%p", getenv("NO_SUCH_VARIABLE"));
    output();
    strings();
    numbers();
    memory();
    locks();
    clocks();
    switch (setjmp(escape)) {
    case 0: leave(0); break;
    case 1: puts("zero became one"); leave(9); break;
    case 9: return 3;
    }
}
