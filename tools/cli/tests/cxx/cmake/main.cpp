#include <cstdio>

extern "C" double area(double radius);

int main() {
    try {
        throw area(2);
    } catch (double result) {
        std::printf("the area is %.3f\n", result);
    }
}
