#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <landingpad.hpp>

extern "C" double area(double radius);

// Constructors see the environment too.
static const char *unit = std::getenv("UNIT");

static int surroundings() {
    std::printf("the unit: %s\n", unit);
    for (const char *name : {"SIDE", "SHARED", "CI", "SECRET"})
        std::printf("%s is %s\n", name, std::getenv(name) ? std::getenv(name) : "unset");
    std::fprintf(stderr, "%lld", static_cast<long long>(std::time(nullptr)));
    return 0;
}

static int first_line(const char *path) {
    char line[80];
    std::FILE *file = std::fopen(path, "r");
    return !file || !std::fgets(line, sizeof line, file) || std::fputs(line, stdout) < 0;
}

int main(int argc, char **argv) {
    if (argc < 2) return 1;
    if (std::strcmp(argv[1], "surroundings") == 0) return surroundings();
    if (std::strcmp(argv[1], "first-line") == 0) return first_line(argv[2]);
    volatile double radius = std::atof(argv[argc - 1]);
    if (radius < 0) return *reinterpret_cast<volatile int *>(8);
    while (radius == 0) {}
    try {
        throw area(radius);
    } catch (double result) {
        std::printf("the area is %.3f on core %zu\n", result, landingpad::core());
    }
}
