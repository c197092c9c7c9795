#include <cstdio>
#include <stdexcept>

int main() {
    try {
        throw std::runtime_error("hello from bare metal");
    } catch (const std::exception &error) {
        std::printf("caught: %s\n", error.what());
    }
}
