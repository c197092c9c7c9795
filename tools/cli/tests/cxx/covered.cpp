// Each line that ends in a comment says how often it runs, however the program ends.

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <thread>
#include <unistd.h>

static volatile int sink;
extern "C" int first_digit(int);

template <class Number> Number twice(Number number) {
    return 2 * number; // runs 2
}

static void step() {
    sink = std::max(1, twice(0) * 0 + 1);
}

static void never() {
    sink = fork(); // runs 0
}

static void count() {
    for (int i = 0; i < 5000; i++)
        sink = i; // runs 10000
}

static void end(const char *how) {
    if (!std::strcmp(how, "fault")) *(volatile int *)8 = 1;
    if (!std::strcmp(how, "hang")) {
        std::puts("hanging");
        std::fflush(stdout);
        for (;;) sleep(1);
    }
}

int main(int words, char **word) {
    std::thread other(count);
    count();
    other.join();
    step();
    first_digit(7);
    try {
        if (twice(1.5) > 2) throw std::runtime_error("caught");
        never(); // runs 0
    } catch (const std::exception &) {
        sink = 2; // runs 1
    }
    end(words > 1 ? word[1] : "");
}
