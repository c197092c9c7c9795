// Landing Pad's runtime, for C++14 and later. landingpad.h, which this wraps, has the details.
//
// What is attached, started or allocated ends with its object. A failure throws landingpad::error, or
// with -fno-exceptions prints the message and aborts.
#ifndef LANDINGPAD_HPP
#define LANDINGPAD_HPP

#include <landingpad.h>

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <type_traits>
#include <utility>

namespace landingpad {

struct error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

namespace detail {

[[noreturn]] inline void fail(const char *why) {
#ifdef __cpp_exceptions
    throw error(why);
#else
    std::puts(why);
    std::abort();
#endif
}

template <class T> T check(T result) {
    if (!result) fail(landingpad_error());
    return result;
}

template <class T, void (*end)(T *)> struct ender {
    void operator()(T *object) const { end(object); }
};
template <class T, void (*end)(T *)> using owner = std::unique_ptr<T, ender<T, end>>;

// Calls `start` with `arguments`, and then `function` as the three that C takes for a closure.
template <class Start, class F, class... Arguments> auto with_closure(Start *start, F function, Arguments... arguments) {
    return check(start(
        arguments..., [](void *it) { (*static_cast<F *>(it))(); }, new F(std::move(function)),
        [](void *it) { delete static_cast<F *>(it); }));
}

// Rounds up. A negative time is none, and one of more than 292 years is for ever.
template <class Rep, class Period> uint64_t nanoseconds(std::chrono::duration<Rep, Period> time) {
    if (!(time > time.zero())) return 0;
    if (std::chrono::duration<double, std::nano>(time).count() >= 9.2e18) return LANDINGPAD_FOREVER;
    const auto whole = std::chrono::duration_cast<std::chrono::nanoseconds>(time);
    return static_cast<uint64_t>(whole.count()) + (whole < time);
}

} // namespace detail

// The device tree

// A node, or none. Names and values last for good.
class node {
public:
    struct bytes {
        const unsigned char *data;
        size_t size;
        explicit operator bool() const { return data != nullptr; }
    };
    struct region {
        uint64_t base, size;
    };
    class range;

    node(const landingpad_node *raw = nullptr) : raw_(raw) {}
    const landingpad_node *get() const { return raw_; }
    explicit operator bool() const { return raw_ != nullptr; }
    friend bool operator==(node a, node b) { return a.raw_ == b.raw_; }
    friend bool operator!=(node a, node b) { return a.raw_ != b.raw_; }

    const char *name() const { return landingpad_node_name(raw_); }
    node parent() const { return landingpad_node_parent(raw_); }
    inline range children() const;
    bool is_enabled() const { return landingpad_node_is_enabled(raw_); }
    bool is_compatible(const char *with) const { return landingpad_node_is_compatible(raw_, with); }

    // Each of these three is empty, null or `otherwise` if the node has no such value.
    bytes property(const char *name) const {
        size_t size;
        const void *data = landingpad_property(raw_, name, &size);
        return {static_cast<const unsigned char *>(data), size};
    }
    const char *string(const char *name, size_t index = 0) const {
        return landingpad_property_string(raw_, name, index);
    }
    uint32_t u32_or(uint32_t otherwise, const char *name, size_t index = 0) const {
        landingpad_property_u32(raw_, name, index, &otherwise);
        return otherwise;
    }

    // These two fail if it has none.
    uint32_t u32(const char *name, size_t index = 0) const {
        uint32_t value;
        if (!landingpad_property_u32(raw_, name, index, &value)) lacks(name);
        return value;
    }
    region reg(size_t index = 0) const {
        region it;
        if (!landingpad_node_reg(raw_, index, &it.base, &it.size)) lacks("reg");
        return it;
    }

private:
    [[noreturn]] void lacks(const char *what) const {
        char why[160];
        std::snprintf(why, sizeof why, "the node `%.60s` has no such entry of `%.60s`", name(), what);
        detail::fail(why);
    }

    const landingpad_node *raw_;
};

// The nodes of one kind, or the children of one node, for a range-based `for`.
class node::range {
public:
    struct iterator {
        using iterator_category = std::input_iterator_tag;
        using value_type = node;
        using difference_type = std::ptrdiff_t;
        using pointer = const node *;
        using reference = node;

        node operator*() const { return at; }
        pointer operator->() const { return &at; }
        iterator &operator++() {
            at = compatible ? landingpad_find(compatible, at.get()) : landingpad_node_child(parent.get(), at.get());
            return *this;
        }
        iterator operator++(int) { return std::exchange(*this, ++iterator(*this)); }
        friend bool operator==(const iterator &a, const iterator &b) { return a.at == b.at; }
        friend bool operator!=(const iterator &a, const iterator &b) { return a.at != b.at; }

        const char *compatible;
        node parent, at;
    };

    range(const char *compatible, node parent) : end_{compatible, parent, {}} {}
    iterator begin() const { return ++end(); }
    iterator end() const { return end_; }

private:
    iterator end_;
};

inline node::range node::children() const { return {nullptr, *this}; }

// The first enabled node that lists `compatible`, or none.
inline node find(const char *compatible) { return landingpad_find(compatible, nullptr); }
// All of them. The string must last as long as the range.
inline node::range find_all(const char *compatible) { return {compatible, {}}; }
inline node node_at(const char *path) { return landingpad_node_at(path); }
inline node node_by_phandle(uint32_t phandle) { return landingpad_node_by_phandle(phandle); }

// Mapping

enum class memory {
    device = LANDINGPAD_DEVICE,
    write_combining = LANDINGPAD_WRITE_COMBINING,
    normal = LANDINGPAD_NORMAL,
};

// A view of what is mapped for good. An access that is misaligned, or past the end, fails.
class registers {
public:
    registers(void *data, size_t size) : data_(static_cast<char *>(data)), size_(size) {}
    void *data() const { return data_; }
    size_t size() const { return size_; }

    template <class T = uint32_t> T read(size_t offset) const { return *at<T>(offset); }
    // The width is never deduced from the value.
    template <class T = uint32_t> void write(size_t offset, std::common_type_t<T> value) const {
        *at<T>(offset) = value;
    }

private:
    template <class T> volatile T *at(size_t offset) const {
        static_assert(std::is_integral<T>::value && sizeof(T) <= 8, "one access moves one integer");
        if (offset > size_ || size_ - offset < sizeof(T) || (reinterpret_cast<uintptr_t>(data_) + offset) % sizeof(T))
            detail::fail("the register is misaligned, or lies past the end");
        return static_cast<volatile T *>(static_cast<void *>(data_ + offset));
    }

    char *data_;
    size_t size_;
};

inline registers map(node device, size_t index = 0) {
    size_t size = 0;
    void *data = detail::check(landingpad_map(device.get(), index, &size));
    return {data, size};
}

inline registers map_range(uint64_t base, uint64_t size, memory kind) {
    return {detail::check(landingpad_map_range(base, size, static_cast<landingpad_memory>(kind))), size};
}

namespace dma {

// Memory that the cores and a device share. Stop the device before this ends.
class coherent : public registers {
public:
    coherent(node device, size_t size) : coherent(size, detail::check(landingpad_dma_allocate(device.get(), size))) {}
    uint64_t bus_address() const { return landingpad_dma_address(raw_.get()); }

private:
    coherent(size_t size, landingpad_dma *raw) : registers(landingpad_dma_pointer(raw), size), raw_(raw) {}

    detail::owner<landingpad_dma, landingpad_dma_free> raw_;
};

inline uint64_t bus_address(node device, const void *bytes, size_t size) {
    uint64_t address = 0;
    detail::check(landingpad_bus_address(device.get(), bytes, size, &address));
    return address;
}

constexpr size_t cache_line = LANDINGPAD_CACHE_LINE;
inline void clean(const void *bytes, size_t size) { landingpad_cache_clean(bytes, size); }
inline void invalidate(void *bytes, size_t size) { landingpad_cache_invalidate(bytes, size); }
inline void barrier() { landingpad_dma_barrier(); }

} // namespace dma

// Interrupts and timers

// An attached handler, which is detached when this ends.
class handler {
public:
    explicit handler(landingpad_handler *raw = nullptr) : raw_(raw) {}
    bool is_attached() const { return landingpad_irq_is_attached(raw_.get()); }
    void make_urgent() const { detail::check(landingpad_irq_make_urgent(raw_.get())); }
    // Leaves it attached for good.
    void keep() { static_cast<void>(raw_.release()); }

private:
    detail::owner<landingpad_handler, landingpad_irq_detach> raw_;
};

template <class F> [[gnu::warn_unused_result]] handler attach(node device, size_t index, F function) {
    return handler(detail::with_closure(landingpad_irq_attach, std::move(function), device.get(), index));
}

// Holds this core's interrupts back for as long as it lives.
struct masked {
    masked() { landingpad_irq_mask(); }
    ~masked() { landingpad_irq_unmask(); }
    masked(const masked &) = delete;
    masked &operator=(const masked &) = delete;
};

inline bool in_handler() { return landingpad_in_handler(); }

// A chained interrupt controller. `driver` must last for good, and have the three functions of
// landingpad_irq_driver as members, without their `context`.
class chain {
public:
    template <class Driver> chain(node controller, Driver &driver) {
        const landingpad_irq_driver functions = {
            [](void *it, const uint32_t *specifier, size_t cells, uint32_t *line) -> bool {
                return static_cast<Driver *>(it)->line(specifier, cells, line);
            },
            [](void *it, uint32_t line, const uint32_t *specifier, size_t cells) -> const char * {
                return static_cast<Driver *>(it)->enable(line, specifier, cells);
            },
            [](void *it, uint32_t line) { static_cast<Driver *>(it)->disable(line); },
        };
        raw_ = detail::check(landingpad_irq_chain(controller.get(), &functions, std::addressof(driver)));
    }

    void dispatch(uint32_t line) const { landingpad_chain_dispatch(raw_, line); }

    template <class F>
    [[gnu::warn_unused_result]] handler attach(std::initializer_list<uint32_t> specifier, F function) const {
        return handler(detail::with_closure(landingpad_chain_attach, std::move(function), raw_, specifier.begin(),
                                            specifier.size()));
    }

private:
    const landingpad_chain *raw_;
};

// A timer, which is cancelled when this ends.
class timer {
public:
    explicit timer(landingpad_timer *raw = nullptr) : raw_(raw) {}
    bool is_active() const { return landingpad_timer_is_active(raw_.get()); }
    uint64_t missed() const { return landingpad_timer_missed(raw_.get()); }
    void make_urgent() const { detail::check(landingpad_timer_make_urgent(raw_.get())); }
    // Leaves it running.
    void keep() { static_cast<void>(raw_.release()); }

private:
    detail::owner<landingpad_timer, landingpad_timer_cancel> raw_;
};

template <class Duration, class F> [[gnu::warn_unused_result]] timer after(Duration delay, F function) {
    return timer(detail::with_closure(landingpad_timer_after, std::move(function), detail::nanoseconds(delay)));
}

template <class Duration, class F> [[gnu::warn_unused_result]] timer every(Duration period, F function) {
    return timer(detail::with_closure(landingpad_timer_every, std::move(function), detail::nanoseconds(period)));
}

// Time

inline std::chrono::nanoseconds now() { return std::chrono::nanoseconds(static_cast<int64_t>(landingpad_now())); }
template <class Duration> void delay(Duration time) { landingpad_delay(detail::nanoseconds(time)); }
template <class Duration> void sleep(Duration time) { landingpad_sleep(detail::nanoseconds(time)); }
// `time` is a reading of `now()`.
template <class Duration> void sleep_until(Duration time) { landingpad_sleep_until(detail::nanoseconds(time)); }

inline unsigned priority() { return landingpad_priority(); }
inline void set_priority(unsigned priority) { detail::check(landingpad_set_priority(priority)); }

// Sleeps until `ready()` holds or `timeout` has passed, and returns whether it held.
template <class F, class Duration = std::chrono::nanoseconds> bool wait_until(F ready, Duration timeout = Duration::max()) {
    const auto ask = [](void *it) { return static_cast<bool>((*static_cast<F *>(it))()); };
    return landingpad_wait_until(ask, std::addressof(ready), detail::nanoseconds(timeout));
}

// Other cores

inline size_t core() { return landingpad_core(); }
inline size_t cores() { return landingpad_cores(); }

namespace detail {

template <class T> struct outcome {
    template <class F> void run(F &function) { value.reset(new T(function())); }
    T take() { return std::move(*value); }

    std::unique_ptr<T> value;
    std::exception_ptr exception;
};

template <> struct outcome<void> {
    template <class F> void run(F &function) { function(); }
    void take() {}

    std::exception_ptr exception;
};

inline void join_quietly(landingpad_job *job) { landingpad_job_join(job); }

} // namespace detail

// A function on another core. If it has not been joined when this ends, this waits for it, and drops
// its value or exception.
template <class T> class job {
public:
    template <class F> job(size_t core, F function) : outcome_(new detail::outcome<T>) {
        auto run = [outcome = outcome_.get(), body = std::move(function)]() mutable {
#ifdef __cpp_exceptions
            try {
                outcome->run(body);
            } catch (...) {
                // One of Rust's cannot be held. It goes on, and the runtime keeps its message.
                if (!(outcome->exception = std::current_exception())) throw;
            }
#else
            outcome->run(body);
#endif
        };
        raw_.reset(detail::with_closure(landingpad_spawn, std::move(run), core));
    }

    job(job &&) = default;
    job &operator=(job &&other) noexcept {
        // The old function must end before the place for its outcome does.
        raw_ = std::move(other.raw_);
        outcome_ = std::move(other.outcome_);
        return *this;
    }

    bool is_finished() const { return !raw_ || landingpad_job_is_finished(raw_.get()); }

    // Sleeps until the function has ended, and returns its value or throws its exception.
    T join() {
        if (!raw_) detail::fail("the job has been joined");
        detail::check(landingpad_job_join(raw_.release()));
        if (outcome_->exception) std::rethrow_exception(outcome_->exception);
        return outcome_->take();
    }

private:
    std::unique_ptr<detail::outcome<T>> outcome_;
    detail::owner<landingpad_job, detail::join_quietly> raw_;
};

template <class F> [[gnu::warn_unused_result]] auto spawn(size_t core, F function) {
    return job<std::decay_t<decltype(function())>>(core, std::move(function));
}

// The rest

// Adds `bool fill(uint8_t *bytes, size_t size)` to the sources of entropy, for good.
template <class F> void add_entropy_source(F fill) {
    const auto ask = [](void *it, uint8_t *bytes, size_t size) -> bool { return (*static_cast<F *>(it))(bytes, size); };
    landingpad_entropy_add_source(ask, new F(std::move(fill)));
}

// Gives `void write(const char *bytes, size_t size)` all that is printed from now on.
template <class F> void add_output(F write) {
    const auto pass = [](void *it, const char *bytes, size_t size) { (*static_cast<F *>(it))(bytes, size); };
    landingpad_add_output(pass, new F(std::move(write)));
}

inline void leave_screen() { landingpad_leave_screen(); }
inline void print_backtrace() { landingpad_print_backtrace(); }
inline void set_fault_hook(void (*hook)()) { landingpad_set_fault_hook(hook); }
inline void set_report_hook(void (*hook)(const landingpad_failure *)) { landingpad_set_report_hook(hook); }
inline void set_ending(landingpad_ending ending) { landingpad_set_ending(ending); }
inline void set_trap_handler(bool (*handler)(landingpad_registers *)) { landingpad_set_trap_handler(handler); }
[[noreturn]] inline void reboot() { landingpad_reboot(); }

} // namespace landingpad

#endif
