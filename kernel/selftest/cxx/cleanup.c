// A C frame for exceptions to pass through. It has a personality routine of its own.

static void count(int **cleaned) { ++**cleaned; }

void c_with_cleanup(void (*body)(void *), void *argument, int *cleaned) {
    __attribute__((cleanup(count), unused)) int *counted = cleaned;
    body(argument);
}
