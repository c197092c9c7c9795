#include <cstdio>
#include <mutex>
#include <stdexcept>

struct Loud {
    ~Loud() { std::puts("the C++ destructor ran"); }
};

extern "C" void cxx_throw() { throw std::range_error("out of reach"); }

extern "C" void with_destructor(void (*body)()) {
    Loud loud;
    body();
}

extern "C" void promising_not_to_throw(void (*body)()) noexcept { body(); }

extern "C" void catching_and_rethrowing(void (*body)()) {
    try {
        body();
    } catch (...) {
        throw;
    }
}

extern "C" void holding_a_mutex(void (*body)()) {
    static std::recursive_mutex mutex;
    std::lock_guard<std::recursive_mutex> held(mutex);
    body();
}

extern "C" void initialising_a_static(void (*body)()) {
    [[maybe_unused]] static bool done = (body(), true);
}
