// memcpy, memmove, memset and memcmp against byte loops: at each short length, alignment and overlap.
// Then again as a core runs them before its MMU is on, with every unaligned access made to fault.

#include <stdio.h>
#include <string.h>

enum { SIZE = 512, MIDDLE = 160 };

static unsigned char ours[SIZE] __attribute__((aligned(16)));
static volatile unsigned char expected[SIZE];
static unsigned cases, wrong;

static unsigned char pattern(int place) { return place * 7 + (place >> 8); }

static void judge(int result_is_right) {
    for (int i = 0; i < SIZE; i++) {
        result_is_right &= ours[i] == expected[i];
        expected[i] = ((volatile unsigned char *)ours)[i] = pattern(i);
    }
    cases++;
    wrong += !result_is_right;
}

static void try_all(void) {
    static const int distances[] = {-150, -65, -17, -8, -1, 0, 1, 8, 17, 65, 150};
    for (int length = 0; length <= 170; length++) {
        for (int to = MIDDLE; to <= MIDDLE + 16; to += length % 8 == 0 ? 1 : 5) {
            for (unsigned d = 0; d < sizeof distances / sizeof *distances; d++) {
                int from = to + distances[d];
                int apart = from + length <= to || to + length <= from;
                for (int i = 0; i < length; i++) expected[to + i] = pattern(from + i);
                judge((apart ? memcpy : memmove)(ours + to, ours + from, length) == ours + to);
            }
            for (int i = 0; i < length; i++) expected[to + i] = 0xa5;
            judge(memset(ours + to, 0x1a5, length) == ours + to);

            // The first difference decides, though a later one goes the other way.
            unsigned char *a = ours + to, *b = ours + to + 171;
            for (int i = 0; i < length && i < 160; i++) b[i] = ((volatile unsigned char *)a)[i];
            int compared = length < 160 ? length : 160, right = memcmp(a, b, compared) == 0;
            if (compared > 2) {
                a[compared - 1] = b[compared * 2 / 3 - 1] = 0x01;
                b[compared - 1] = a[compared * 2 / 3 - 1] = 0x80;
                right &= memcmp(a, b, compared) > 0 && memcmp(b, a, compared) < 0;
            }
            for (int i = 0; i < SIZE; i++) expected[i] = ours[i];
            judge(right);
        }
    }
}

int main(void) {
    judge(1);
    try_all();
    unsigned long thread_pointer, control, check_alignment = 2;
    __asm__ volatile("mrs %0, tpidr_el0; mrs %1, sctlr_el1" : "=r"(thread_pointer), "=r"(control));
    __asm__ volatile("msr tpidr_el0, xzr; msr sctlr_el1, %0; isb" ::"r"(control | check_alignment) : "memory");
    try_all();
    __asm__ volatile("msr sctlr_el1, %1; msr tpidr_el0, %0; isb" ::"r"(thread_pointer), "r"(control) : "memory");
    printf("%u cases, %u wrong\n", cases, wrong);
    return wrong != 0;
}
