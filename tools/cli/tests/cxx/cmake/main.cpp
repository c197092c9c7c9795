#include <cstdio>
#include <cstdlib>

extern "C" double area(double radius);

int main(int argc, char **argv) {
    try {
        throw area(std::atof(argv[argc - 1]));
    } catch (double result) {
        std::printf("the area is %.3f\n", result);
    }
}
