// Exceptions that say who threw them, for the tests of interrupts and cores.

struct Token {
    std::uint64_t value;
    int *destroyed;
    ~Token() { ++*destroyed; }
};

extern "C" void cxx_throw_token(std::uint64_t value, int *destroyed) { throw Token{value, destroyed}; }

// Returns the value of the token that `body` throws, or zero if it throws nothing.
extern "C" std::uint64_t cxx_catch_token(Callback body, void *argument) {
    try {
        body(argument);
        return 0;
    } catch (const Token &token) {
        return token.value;
    }
}
