// 10,000 functions that are linked and never run. Their frames differ in size, a half of them have
// a destructor, and a tenth catch.

#include <array>
#include <utility>

namespace {

void (*volatile work)(int, char *);

struct Local {
    char *buffer;
    ~Local() { work(0, buffer); }
};

template <int N> void member() {
    char buffer[N % 61 * 16 + 1];
    if constexpr (N % 2 == 0) {
        Local local{buffer};
        work(N, buffer);
    } else if constexpr (N % 10 == 1) {
        try {
            work(N, buffer);
        } catch (int code) {
            work(code, buffer);
        }
    } else {
        work(N, buffer);
    }
}

using Crowd = std::array<void (*)(), 10'000>;

template <int... N> constexpr Crowd gather(std::integer_sequence<int, N...>) {
    return {member<N>...};
}

} // namespace

extern "C" constexpr Crowd bench_crowd = gather(std::make_integer_sequence<int, Crowd{}.size()>());
