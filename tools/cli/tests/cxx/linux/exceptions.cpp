// Exceptions, RTTI and the order of construction and destruction, ending in a call of exit.

#include <any>
#include <cstdio>
#include <cstdlib>
#include <cxxabi.h>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <variant>
#include <vector>

struct Loud {
    std::string name;
    explicit Loud(std::string name) : name(std::move(name)) { std::printf("+%s\n", this->name.c_str()); }
    ~Loud() { std::printf("-%s, %d in flight\n", name.c_str(), std::uncaught_exceptions()); }
};

Loud global("global");
thread_local Loud per_thread("thread_local");

__attribute__((constructor)) static void before() { std::puts("constructor function"); }
__attribute__((destructor)) static void after() { std::puts("destructor function"); }

static void describe(const std::exception &error) {
    int status;
    char *name = abi::__cxa_demangle(typeid(error).name(), nullptr, nullptr, &status);
    std::printf("%s: %s\n", name, error.what());
    std::free(name);
    try {
        std::rethrow_if_nested(error);
    } catch (const std::exception &cause) {
        describe(cause);
    }
}

static void attempt(const std::function<void()> &body) {
    try {
        body();
        std::puts("no exception");
    } catch (const std::exception &error) {
        describe(error);
    }
}

static void descend(int depth) try {
    Loud local("frame " + std::to_string(depth));
    if (depth == 0) throw std::domain_error("the bottom");
    descend(depth - 1);
} catch (const std::logic_error &) {
    if (depth != 2) throw;
    std::throw_with_nested(std::runtime_error("on the way up"));
}

// Copies fail on the third, so that a vector has to undo its growth.
struct Fragile {
    Fragile() = default;
    Fragile(const Fragile &) {
        static int copies;
        if (++copies == 3) throw std::overflow_error("too many copies");
    }
};

int main(int argc, char **) {
    std::atexit([] {
        std::puts("atexit");
        std::atexit([] { std::puts("atexit, registered during exit"); });
    });
    static Loud local_static("local static");
    std::puts(per_thread.name.c_str());

    attempt([] { descend(3); });
    attempt([] { std::vector<int>(3).at(7); });
    attempt([] { std::string("abc").substr(9); });
    attempt([] { std::vector<int>().reserve(-1); });
    attempt([] { std::stol("99999999999999999999"); });
    attempt([] { std::stod("1e999"); });
    attempt([] { std::optional<int>().value(); });
    attempt([] { std::get<int>(std::variant<int, char>('c')); });
    attempt([] { std::any_cast<int>(std::any(2.5)); });
    attempt([] { std::function<void()>()(); });
    attempt([] { std::shared_ptr<int>(std::weak_ptr<int>()); });
    attempt([] { throw std::system_error(std::make_error_code(std::errc::timed_out), "waiting"); });
    attempt([=] { std::printf("%p\n", operator new(std::size_t(argc) << 60)); });
    std::vector<Fragile> fragile(4);
    attempt([&] { fragile.reserve(100); });
    std::printf("%zu of %zu\n", fragile.size(), fragile.capacity());

    Loud never_destroyed("on the stack at exit");
    std::exit(256 + 42);
}
