// What firmware is made of: a state machine, tasks, arenas, signal processing and lock-free queues.

#include <array>
#include <atomic>
#include <bit>
#include <bitset>
#include <cerrno>
#include <cmath>
#include <complex>
#include <coroutine>
#include <cstdio>
#include <cstdlib>
#include <iostream> // Often included, and then not used.
#include <memory_resource>
#include <optional>
#include <random>
#include <shared_mutex>
#include <span>
#include <system_error>
#include <variant>
#include <vector>

struct Idle {};
struct Running {
    int speed;
};
using State = std::variant<Idle, Running>;

static void state_machine() {
    State state;
    for (std::optional<int> command : {std::optional(30), std::optional<int>(), std::optional(-1)}) try {
            if (command.value() < 0) throw std::system_error(ERANGE, std::generic_category(), "speed");
            state = Running{*command};
            std::get<Idle>(state);
        } catch (const std::exception &error) {
            std::printf("state %zu: %s\n", state.index(), error.what());
        }
}

struct Task {
    struct promise_type {
        int value;
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        std::suspend_always yield_value(int next) { return value = next, std::suspend_always(); }
        void return_void() {}
        void unhandled_exception() { throw; }
    };
    std::coroutine_handle<promise_type> handle;
};

static Task sensor() {
    for (int sample : {3, 5}) co_yield sample;
    throw std::underflow_error("no more samples");
}

static void tasks() {
    auto task = sensor().handle;
    try {
        for (;;) {
            task.resume();
            std::printf("sample %d, ", task.promise().value);
        }
    } catch (const std::exception &error) {
        std::puts(error.what());
    }
    task.destroy();
}

static void arenas() {
    std::array<std::byte, 256> room;
    std::pmr::monotonic_buffer_resource arena(room.data(), room.size(), std::pmr::null_memory_resource());
    std::pmr::vector<int> queue(&arena);
    try {
        for (;;) queue.push_back(1);
    } catch (const std::bad_alloc &) {
        std::printf("the arena took %zu\n", queue.size());
    }
    std::pmr::synchronized_pool_resource pool;
    std::printf("the pool took %zu\n", std::pmr::vector<int>(1000, &pool).size());
}

static std::complex<double> bin(std::span<const double> samples, int k) {
    std::complex<double> sum;
    for (int n = 0; double sample : samples)
        sum += sample * std::exp(std::complex(0.0, -2 * M_PI * k * n++ / samples.size()));
    return sum;
}

static void signals() {
    std::mt19937 generator(7);
    std::normal_distribution<double> noise(0, 0.1);
    std::array<double, 32> samples;
    for (int n = 0; double &sample : samples) sample = std::sin(M_PI * n++ / 4) + noise(generator);
    auto peak = bin(samples, 4);
    std::printf("%.9f at %.9f, %.6f dB\n", std::abs(peak), std::arg(peak), 20 * std::log10(std::abs(peak)));
    for (auto z : {std::sqrt(peak), std::log(peak), std::pow(peak, 1.0 / peak), std::tanh(1.0 / peak), std::asin(peak)})
        std::printf("%.9f%+.9fi\n", z.real(), z.imag());
    int quotient;
    double rest = std::remquo(std::abs(peak), 3, &quotient);
    std::printf("%.9f %d %g %g\n", rest, quotient, std::logb(rest), std::scalbln(1.5, quotient));
    std::printf("%s %d\n", std::bitset<12>(generator()).to_string().c_str(), std::popcount(generator()));
}

template <int N> static void atomic_words() {
    using Words = std::array<long, N>;
    static std::atomic<Words> shared;
    shared = Words{1, 2};
    Words seen{};
    bool first = shared.compare_exchange_strong(seen, Words{3, 4});
    bool second = shared.compare_exchange_strong(seen, Words{5, 6});
    long old = shared.exchange(Words{7, 8})[1];
    std::printf("%d words: %d %d %ld %ld %ld\n", N, first, second, seen[1], old, shared.load()[1]);
}

static void timed_locks() {
    std::shared_timed_mutex lock;
    std::chrono::milliseconds patience(1);
    std::printf("reader %d, ", lock.try_lock_shared_for(patience));
    std::printf("writer %d, ", lock.try_lock_for(patience));
    lock.unlock_shared();
    std::printf("writer %d\n", lock.try_lock_for(patience));
    lock.unlock();
}

int main() {
    state_machine();
    tasks();
    arenas();
    signals();
    atomic_words<2>();
    atomic_words<3>();
    timed_locks();
    std::atexit([] { std::puts("not for a quick exit"); });
    std::at_quick_exit([] { std::puts("a quick exit"), std::fflush(stdout); });
    std::quick_exit(5);
}
