// A command shell on the console.

#include <stdint.h>
#include <stdio.h>
#include <string.h>

void *landingpad_map_device(const char *compatible, unsigned index);
// glibc declares these from 2.38 on.
size_t strlcpy(char *to, const char *from, size_t size);
size_t strlcat(char *to, const char *from, size_t size);

static volatile int line_size = 40;

int main(void) {
    char line[40], word[40], name[8];
    int first, a, b;
    while (printf("> "), (first = getchar()) != 'q') {
        ungetc(first, stdin);
        if (!fgets(line, line_size, stdin) || feof(stdin)) return 1;
        if (sscanf(line, "add %d %d", &a, &b) == 2) printf("%d\n", a + b);
        if (sscanf(line, "id %39s", word) == 1) {
            volatile uint32_t *registers = landingpad_map_device(word, 0);
            // Every PrimeCell has the low byte of its part number here.
            registers ? printf("part %#x\n", registers[0xfe0 / 4]) : puts("no such device");
        }
        if (sscanf(line, "name %39s", word) == 1) {
            size_t copied = strlcpy(name, word, sizeof name);
            name[3] = 0;
            size_t joined = strlcat(name, "ding strips", sizeof name);
            printf("%zu %zu [%s]\n", copied, joined, name);
        }
    }
}
