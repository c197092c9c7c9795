// The links in C++: each role in each kind of frame. links.rs has those in Rust.

#include <array>
#include <cstdint>
#include <stdexcept>

using u64 = std::uint64_t;

// `Step` of main.rs.
struct Step {
    u64 (*link)(const Step *);
    u64 depth, seed;
};
using Link = decltype(Step::link);

extern "C" u64 chain_value(const Step *, u64 number) noexcept;
extern "C" void chain_note(const Step *, char event, u64 slot, u64 a, u64 b, double x, double y) noexcept;

namespace {

// Vast is past what a precomputed site can describe.
enum Frame { Plain, Alloca, Aligned, Large, Vast, ShrinkWrapped, Split };

template <class F> struct OnExit {
    F work;
    [[gnu::always_inline]] ~OnExit() { work(); }
};
template <class F> OnExit(F) -> OnExit<F>;

[[gnu::cold, gnu::noinline]] void rarely() { asm volatile(""); }
[[gnu::noinline]] u64 throws_int(const Step *) { throw 1; }
[[gnu::noinline]] u64 throws_class(const Step *) { throw std::out_of_range("the end of a chain"); }

#define NOTE(event) chain_note(step, event, *slot, a, b, x, y)

template <Frame F, char Role> u64 link(const Step *step) {
    if (F == ShrinkWrapped && __builtin_expect(step->seed == 0, true)) return 0;
    if (F == Split) {
        if (step->seed == 0) return chain_value(step, 0) + chain_value(step, 1);
        rarely();
    }
    constexpr int words = F == Vast ? 400'000 : F == Large ? 9'000 : 1;
    alignas(F == Aligned ? 256 : 8) volatile u64 room[words];
    volatile u64 *slot = room;
    if constexpr (F == Alloca) slot = static_cast<u64 *>(__builtin_alloca(8 + step->seed % 5000));
    asm volatile("" : "+r"(slot));
    *slot = chain_value(step, 0);
    u64 a = chain_value(step, 1), b = chain_value(step, 2), result = 0;
    double x = chain_value(step, 3), y = chain_value(step, 4);
    auto next = [=]() __attribute__((always_inline)) { return step[1].link(step + 1); };

    if constexpr (Role == 'd') {
        OnExit local{[=]() __attribute__((always_inline)) { NOTE(Role); }};
        result = next();
    } else if constexpr (Role == 'n') {
        OnExit local{[=] { try { throws_int(step); } catch (int) { NOTE(Role); } }};
        result = next();
    } else if constexpr (Role == 'i') {
        try { result = next(); } catch (long) { NOTE('?'); } catch (int) { NOTE(Role); }
    } else if constexpr (Role == 'b') {
        try { result = next(); } catch (const std::exception &) { NOTE(Role); }
    } else if constexpr (Role == 'a') {
        try { result = next(); } catch (...) { NOTE(Role); }
    } else if constexpr (Role == 'r') {
        try { result = next(); } catch (...) { NOTE(Role); throw; }
    } else if constexpr (Role == 't') {
        try { result = next(); } catch (int) { NOTE(Role); throws_class(step); }
    } else {
        result = next();
    }
    NOTE('.');
    return result + 1;
}

template <Frame F> constexpr std::array<Link, 8> roles = {
    link<F, '-'>, link<F, 'd'>, link<F, 'n'>, link<F, 'i'>,
    link<F, 'b'>, link<F, 'a'>, link<F, 'r'>, link<F, 't'>,
};

} // namespace

extern "C" constexpr std::array<Link, 8> chain_links[7] = {
    roles<Plain>, roles<Alloca>,        roles<Aligned>, roles<Large>,
    roles<Vast>,  roles<ShrinkWrapped>, roles<Split>,
};
extern "C" constexpr Link chain_ends[2] = {throws_int, throws_class};
