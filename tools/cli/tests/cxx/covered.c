// With -fexceptions, GCC is apt to count each return from this as its first.

#include <stdio.h>

int first_digit(int number) {
    char digits[16];
    if (number < 0) {
        return 0; // runs 0
    }
    fflush(stdout); // It may throw.
    snprintf(digits, sizeof digits, "%d", number);
    return digits[0]; // runs 1
}
