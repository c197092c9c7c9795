// C++ frames for Rust's tests to throw from, through and into.

using Callback = void (*)(void *);

// Throws a std::out_of_range, an int, or a struct that has std::exception as its second base.
extern "C" void cxx_throw(int kind) {
    if (kind == 0) throw std::out_of_range("no such page");
    if (kind == 1) throw 5;
    struct Late : Device, std::runtime_error {
        Late() : std::runtime_error("second base") {}
    };
    throw Late();
}

extern "C" void cxx_with_destructor(Callback body, void *argument, int *destroyed) {
    std::unique_ptr<int, void (*)(int *)> counted(destroyed, [](int *count) { ++*count; });
    body(argument);
}

enum Handler { none, out_of_range, catch_all, catch_all_without_pointer };

// Says which handler took what `body` threw.
extern "C" Handler cxx_catch(Callback body, void *argument) {
    try {
        body(argument);
        return none;
    } catch (const std::out_of_range &error) {
        CHECK(std::strcmp(error.what(), "no such page") == 0);
        return out_of_range;
    } catch (...) {
        return std::current_exception() ? catch_all : catch_all_without_pointer;
    }
}

extern "C" void cxx_catch_all_and_rethrow(Callback body, void *argument) {
    try {
        body(argument);
    } catch (...) {
        throw;
    }
}

// Calls `body` from a handler, whose exception must outlast whatever `body` does with it.
extern "C" void cxx_while_handling(Callback body, void *argument) {
    auto token = std::make_shared<int>();
    try {
        throw token;
    } catch (...) {
        body(argument);
        CHECK(token.use_count() == 2);
    }
    CHECK(token.use_count() == 1);
}

extern "C" void cxx_rethrow() { throw; }

extern "C" bool cxx_is_idle() { return std::uncaught_exceptions() == 0 && !std::current_exception(); }
