// Tries every part of landingpad.hpp, and so of landingpad.h, on `virt` with the tree of header.rs.
#include <landingpad.hpp>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <string>

namespace lp = landingpad;
using namespace std::chrono_literals;

#define CHECK(condition) ((condition) ? void() : (std::printf("line %d: %s\n", __LINE__, #condition), std::exit(1)))
#define FAILS(call, why) CHECK(message_of([&] { auto result = (call); (void)result; }).find(why) != std::string::npos)

template <class F> static std::string message_of(F function) {
    try {
        function();
    } catch (const lp::error &error) {
        return error.what();
    }
    return "";
}

static bool same(const char *a, const char *b) { return a && !std::strcmp(a, b); }

template <class F> static bool soon(F ready) { return lp::wait_until(ready, 60s); }

// Counts the closures that are alive.
static std::atomic<int> alive;
static auto token() {
    alive++;
    const auto end = [](std::atomic<int> *count) { --*count; };
    return std::unique_ptr<std::atomic<int>, decltype(end)>(&alive, end);
}

static void nodes() {
    uint64_t slots = 0;
    for (lp::node slot : lp::find_all("virtio,mmio")) {
        CHECK(lp::map(slot).read(0) == 0x74726976);
        slots |= uint64_t{1} << (slot.reg().base - 0xa000000) / 0x200;
    }
    CHECK(slots == 0xffffffff);

    const lp::node uart = lp::find("arm,pl011"), root = lp::node_at("/"), none = lp::find("no,such");
    CHECK(uart == lp::node_at("/pl011") && uart.parent() == root && !root.parent());
    CHECK(same(uart.name(), "pl011@9000000") && same(root.name(), "/"));
    CHECK(uart.is_enabled() && uart.is_compatible("arm,primecell") && !uart.is_compatible("arm"));
    CHECK(same(uart.string("compatible", 1), "arm,primecell") && !uart.string("compatible", 2));
    CHECK(uart.u32("interrupts", 1) == 1 && uart.u32_or(7, "interrupts", 3) == 7 && uart.property("reg").size == 16);
    CHECK(lp::node_by_phandle(uart.u32("clocks")).u32("clock-frequency") == 24000000);
    CHECK(lp::map(uart).data() == landingpad_map_device("arm,pl011", 0));

    const lp::node odd = lp::node_at("/odd");
    CHECK(!odd.is_enabled() && odd.property("empty") && !odd.property("absent") && !odd.string("unended"));
    const auto cpus = lp::node_at("/cpus").children();
    CHECK(std::distance(cpus.begin(), cpus.end()) == 3); // Two cores, and the map of them.

    CHECK(!none && !none.parent() && !none.property("reg") && none.children().begin() == none.children().end());
    CHECK(!lp::find(nullptr) && !lp::node_at("/\xff"));
    FAILS(uart.u32("absent"), "`pl011@9000000` has no such entry of `absent`");
    FAILS(lp::map(none), "no such node");
    FAILS(lp::map(uart, 1), "no `reg` entry 1");
    FAILS(lp::map(uart).read(0x1000), "past the end");
    FAILS(lp::map(uart).read(2), "misaligned");
}

// The attribute byte that the MMU gives an address.
static unsigned type_of(const void *address) {
    const lp::masked masked;
    uint64_t result;
    asm volatile("at s1e1r, %1; isb; mrs %0, par_el1" : "=r"(result) : "r"(address));
    return static_cast<unsigned>(result >> 56);
}

static void mapping() {
    CHECK(type_of(lp::map_range(0x46000000, 4096, lp::memory::device).data()) == 0x00);
    CHECK(type_of(lp::map_range(0x46001000, 4096, lp::memory::write_combining).data()) == 0x44);
    CHECK(type_of(lp::map_range(0x46002000, 4096, lp::memory::normal).data()) == 0xff);
    FAILS(lp::map_range(0x46000000, 4096, lp::memory::normal), "already in use");

    // Reserved RAM that is cached already.
    const auto cached = lp::map_range(0x46100010, 8, lp::memory::normal);
    cached.write(4, 0xc0ffee);
    const auto uncached = lp::map_range(0x46100010, 8, lp::memory::write_combining);
    CHECK(type_of(uncached.data()) == 0x44 && uncached.read(4) == 0xc0ffee);
    FAILS(lp::map_range(0x46100000, 8, lp::memory::device), "already in use");
    FAILS(lp::map_range(0x46100000, 0x1001, lp::memory::normal), "0x46101000: the heap uses");
    FAILS(lp::map_range(reinterpret_cast<uintptr_t>(&alive), 4, lp::memory::normal), "the program uses");
}

// QEMU's configuration device copies its signature to where a descriptor says.
static void dma() {
    const lp::node device = lp::find("qemu,fw-cfg-mmio");
    alignas(lp::dma::cache_line) char data[lp::dma::cache_line] = {};
    const uint64_t target = lp::dma::bus_address(device, data, sizeof data);
    CHECK(target != reinterpret_cast<uintptr_t>(data));

    const lp::dma::coherent descriptor(device, 16);
    descriptor.write(0, __builtin_bswap32(10));
    descriptor.write(4, __builtin_bswap32(4));
    descriptor.write<uint64_t>(8, __builtin_bswap64(target));
    lp::dma::clean(data, sizeof data);
    lp::dma::barrier();
    lp::map(device).write<uint64_t>(16, __builtin_bswap64(descriptor.bus_address()));
    lp::dma::invalidate(data, sizeof data);
    CHECK(same(data, "QEMU"));

    const lp::node narrow = lp::node_at("/narrow/device");
    const lp::dma::coherent far(narrow, 1);
    CHECK(type_of(descriptor.data()) == 0xff && type_of(far.data()) == 0x44 && far.bus_address() >> 24 == 0xc0);
    FAILS(lp::dma::bus_address(narrow, data, sizeof data), "outside the device's `dma-ranges`");
    FAILS(lp::dma::coherent(narrow, 32 << 20), "within the device's reach");
}

// The PL061 GPIO block, whose pins interrupt at a high level, even when they are outputs.
struct gpio {
    enum : size_t { direction = 0x400, sense = 0x404, event = 0x40c, mask = 0x410, pending = 0x418, clear = 0x41c };
    lp::registers block;

    void set(uint32_t pin, bool high) const { block.write(4u << pin, high ? 0xff : 0); }
    bool line(const uint32_t *specifier, size_t cells, uint32_t *line) { return cells == 2 && (*line = specifier[0]) < 8; }
    const char *enable(uint32_t line, const uint32_t *specifier, size_t) {
        if (specifier[1] != 4) return "only high levels";
        block.write(mask, block.read(mask) | 1u << line);
        return nullptr;
    }
    void disable(uint32_t line) { block.write(mask, block.read(mask) & ~(1u << line)); }
};

static void chained() {
    const lp::node node = lp::find("arm,pl061"), button = lp::node_at("/button");
    FAILS(lp::attach(button, 0, [it = token()] {}), "`arm,pl061` has no driver");

    static gpio pins{lp::map(node)};
    for (size_t offset : {gpio::direction, gpio::event, gpio::sense}) pins.block.write(offset, 0x60);
    const lp::chain chain(node, pins);
    FAILS(lp::chain(node, pins), "has a driver");
    FAILS(lp::chain(lp::node_at("/intc"), pins), "has a driver");
    const auto own = lp::attach(node, 0, [chain] {
        for (uint32_t line = 0; line < 8; line++)
            if (pins.block.read(gpio::pending) >> line & 1) {
                chain.dispatch(line);
                pins.block.write(gpio::clear, 1u << line);
            }
    });

    std::atomic<int> presses{0};
    auto pressed = lp::attach(button, 0, [&, it = token()] {
        pins.set(5, false);
        presses += lp::in_handler();
    });
    FAILS(lp::attach(button, 0, [it = token()] {}), "interrupt 0 of `button` has a handler");
    FAILS(lp::attach(button, 1, [it = token()] {}), "line 4 of `pl061`: only high levels");
    FAILS(lp::attach(button, 2, [it = token()] {}), "cannot deliver");
    FAILS((pressed.make_urgent(), 0), "has no priority");
    own.make_urgent();
    for (int round = 1; round <= 3; round++) {
        {
            const lp::masked outer;
            { const lp::masked inner; }
            pins.set(5, true);
            lp::delay(1ms);
            CHECK(presses == round - 1);
        }
        CHECK(soon([&] { return presses == round; }));
    }

    {
        const auto pin = chain.attach({6, 4}, [&, it = token()] { pins.set(6, false), presses++; });
        pins.set(6, true);
        CHECK(soon([&] { return presses == 4; }) && pin.is_attached() && own.is_attached());
    }
    pressed = lp::handler();
    CHECK(pins.block.read(gpio::mask) == 0 && alive == 0);
}

static void timers() {
    std::atomic<int> once{0}, ticks{0};
    const auto start = lp::now();
    {
        const auto one = lp::after(2ms, [&, it = token()] { once += lp::now() - start >= 2ms; });
        const auto many = lp::every(0.5ms, [&, it = token()] { ticks++; });
        const auto never = lp::after(std::chrono::hours::max(), [&, it = token()] { once += 10; });
        CHECK(soon([&] { return !one.is_active() && ticks >= 3; }) && many.is_active() && never.is_active());
        {
            const lp::masked late;
            lp::delay(2ms);
        }
        CHECK(soon([&] { return many.missed() >= 3; }) && never.missed() == 0);
    }
    const int before = ticks;
    const auto asleep = lp::now();
    lp::sleep(3ms);
    lp::sleep(-1s);
    CHECK(lp::now() - asleep >= 3ms && once == 1 && ticks == before && alive == 0);
    CHECK(!lp::wait_until([] { return false; }, 2ms));
    FAILS(lp::every(1ns, [it = token()] {}), "below the shortest");
}

static void deadlines() {
    std::atomic<int> ticks{0};
    std::atomic<bool> was_interrupted{false};
    const auto urgent = lp::every(1ms, [&] { ticks++; });
    urgent.make_urgent();
    const auto ordinary = lp::after(0ms, [&] {
        for (const int before = ticks; ticks == before;) {}
        was_interrupted = true;
    });
    CHECK(soon([&] { return was_interrupted.load(); }));

    FAILS((lp::set_priority(100), 0), "the highest is 99");
    lp::set_priority(7);
    const auto due = lp::now() + 2ms;
    lp::sleep_until(due);
    CHECK(lp::now() >= due && lp::priority() == 7);
    lp::set_priority(0);
}

static void other_cores() {
    CHECK(lp::cores() == 2 && lp::core() == 0);
    CHECK(*lp::spawn(1, [it = token()] { return std::make_unique<size_t>(lp::core()); }).join() == 1);
    try {
        lp::spawn(1, [] { throw 42; }).join();
        CHECK(false);
    } catch (int thrown) {
        CHECK(thrown == 42);
    }

    std::atomic<bool> go{false}, done{false};
    {
        const auto job = lp::spawn(1, [&] { done = lp::wait_until([&] { return go.load(); }); });
        FAILS(lp::spawn(1, [it = token()] {}), "core 1 is busy");
        CHECK(!job.is_finished());
        go = true;
    }
    CHECK(done);
    FAILS(lp::spawn(2, [it = token()] {}), "there is no core 2");

    CHECK(!landingpad_job_join(landingpad_spawn(1, [](void *) { throw std::range_error("far"); }, nullptr, nullptr)));
    CHECK(same(landingpad_error(), "the function on core 1 threw std::range_error: far"));
    const auto wordy = [](void *) { throw std::range_error(std::string(500, 'x')); };
    CHECK(!landingpad_job_join(landingpad_spawn(1, wordy, nullptr, nullptr)) && std::strlen(landingpad_error()) == 159);
    landingpad_job_detach(landingpad_spawn(1, [](void *) {}, token().release(), [](void *) { alive--; }));
    CHECK(soon([] { return alive == 0; }));
}

__attribute__((noinline)) static void backtraces() {
    void *addresses[3] = {};
    CHECK(landingpad_backtrace(addresses, 2) == 2 && addresses[1] == __builtin_return_address(0) && !addresses[2]);
    lp::print_backtrace();
}

static void traps_and_outputs() {
    lp::set_trap_handler([](landingpad_registers *it) {
        if (it->kind == LANDINGPAD_TRAP_SYSTEM_CALL) it->x[0] = it->syndrome & 0xffff;
        if (it->kind == LANDINGPAD_TRAP_WRITE) it->pc = it->next;
        return it->kind != LANDINGPAD_TRAP_READ;
    });
    uint64_t result;
    __asm__ volatile("svc #9\n mov %0, x0\n mov x0, #8\n str x0, [x0]" : "=r"(result) : : "x0");
    CHECK(result == 9);

    static size_t stars;
    lp::add_output([](const char *bytes, size_t size) { stars += size_t(std::count(bytes, bytes + size, '*')); });
    lp::leave_screen();
    std::puts("* * *");
    CHECK(stars == 3);
}

static void save(const landingpad_failure *it) {
    CHECK(it->cause == LANDINGPAD_CAUSE_FAULT && it->status == 134 && std::strlen(it->report) == it->size);
    std::printf("saved %.19s at %d\n", it->report, int(it->registers->address));
    lp::set_ending(LANDINGPAD_END_RESET);
}

int main(int count, char **words) {
    if (count > 1 && same(words[1], "reboot")) {
        std::puts("rebooting");
        lp::reboot();
    }
    if (count > 1 && same(words[1], "escape")) {
        lp::set_fault_hook([] { std::puts("motor off"); });
        lp::after(0ms, [] { throw std::range_error("pin 6"); }).keep();
        lp::sleep(60s);
    }
    traps_and_outputs();
    if (count > 1 && same(words[1], "fault")) {
        lp::set_report_hook(save);
        __asm__ volatile("mov x0, #24\n ldr x0, [x0]" : : : "x0");
    }
    nodes();
    mapping();
    dma();
    chained();
    timers();
    other_cores();
    backtraces();
    deadlines();
    std::puts("all is well");
}
