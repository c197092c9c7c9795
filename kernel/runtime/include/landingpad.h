/* Landing Pad's runtime, for C: devices, interrupts, timers, other cores, DMA, traps and failures.
 *
 * A function that is not called adds nothing to the image. Times are in nanoseconds. A pointer may be
 * null only where that is said, except that any result that is returned through one may be declined.
 *
 * A function that is marked "Can fail" then returns null or false, and landingpad_error() says why.
 */
#ifndef LANDINGPAD_H
#define LANDINGPAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The message of the last failure in this thread or handler. The next failure overwrites it. */
const char *landingpad_error(void);

/* The runtime calls such a function with the `context` that it was given.
 *
 * Where a `release` follows, that is called once, when the function is not running and never will be
 * again. It is called even if the call that was given it fails. It may be null. */
typedef void landingpad_function(void *context);

/* The device tree
 *
 * A node has one pointer, which lasts for good, as do all names and values. Null stands for no node.
 * Every function takes it, so lookups can be nested and checked once. */

typedef struct landingpad_node landingpad_node;

/* The next enabled node that lists `compatible`, or with a null `after` the first. */
const landingpad_node *landingpad_find(const char *compatible, const landingpad_node *after);
/* The node at a path such as "/chosen", which may start with an alias and leave out unit addresses. */
const landingpad_node *landingpad_node_at(const char *path);
/* The node that properties refer to by this number. */
const landingpad_node *landingpad_node_by_phandle(uint32_t phandle);
const landingpad_node *landingpad_node_parent(const landingpad_node *node);
/* The next child, enabled or not, or with a null `after` the first. */
const landingpad_node *landingpad_node_child(const landingpad_node *node, const landingpad_node *after);
/* The name with its unit address, such as "pl011@9000000". */
const char *landingpad_node_name(const landingpad_node *node);
bool landingpad_node_is_enabled(const landingpad_node *node);
bool landingpad_node_is_compatible(const landingpad_node *node, const char *compatible);
/* Entry `index` of the node's `reg`, as the CPU addresses it. Returns whether there is one. */
bool landingpad_node_reg(const landingpad_node *node, size_t index, uint64_t *base, uint64_t *size);

/* A property's bytes, in which numbers are big-endian, or null if the node has no such property. */
const void *landingpad_property(const landingpad_node *node, const char *name, size_t *size);
/* Cell `index` of a property. Returns whether there is one, and otherwise leaves `value` alone. */
bool landingpad_property_u32(const landingpad_node *node, const char *name, size_t index, uint32_t *value);
/* String `index` of a property, or null. */
const char *landingpad_property_string(const landingpad_node *node, const char *name, size_t index);

/* Mapping
 *
 * A mapping stays for good, and making it again does no harm. Reach registers through `volatile`. */

typedef enum landingpad_memory {
    /* Registers. Each access is made as it is written and in order, and must be aligned. */
    LANDINGPAD_DEVICE,
    /* A framebuffer. It is not cached, but stores may be merged, and wait for a barrier. */
    LANDINGPAD_WRITE_COMBINING,
    /* Cached, like the heap. */
    LANDINGPAD_NORMAL
} landingpad_memory;

/* Maps entry `index` of the node's `reg` as registers. Can fail. */
void *landingpad_map(const landingpad_node *node, size_t index, size_t *size);
/* The same for the first enabled node that lists `compatible`. It gives null, and no message. */
void *landingpad_map_device(const char *compatible, unsigned index);
/* Maps physical addresses, perhaps not at those addresses. A core may read all kinds but
 * LANDINGPAD_DEVICE unasked. Can fail, as it does for RAM of the program, the tree or the heap. */
void *landingpad_map_range(uint64_t base, uint64_t size, landingpad_memory kind);

/* DMA
 *
 * Give a device bus addresses, and never the value of a pointer. */

typedef struct landingpad_dma landingpad_dma;

/* Zeroed, page-aligned memory that the cores and `device` share with no cache maintenance. Atomic
 * read-modify-write operations do not work on it. Can fail. */
landingpad_dma *landingpad_dma_allocate(const landingpad_node *device, size_t size);
/* Where the cores find it, and where the device does. */
void *landingpad_dma_pointer(const landingpad_dma *memory);
uint64_t landingpad_dma_address(const landingpad_dma *memory);
/* Stop the device first. Takes null. */
void landingpad_dma_free(landingpad_dma *memory);
/* Completes earlier accesses before later ones. Put it between those to memory and to registers. */
void landingpad_dma_barrier(void);

/* Where `device` finds bytes that lie anywhere else: on a stack, in the heap or in a static. Can fail. */
bool landingpad_bus_address(const landingpad_node *device, const void *bytes, size_t size, uint64_t *address);
/* Writes such bytes from the caches to memory. Call it before a device reads or writes them. */
void landingpad_cache_clean(const void *bytes, size_t size);
/* Drops them from the caches. Call it after a device has written them. A line that a core has changed
 * meanwhile is written back first, so align both ends to LANDINGPAD_CACHE_LINE. */
void landingpad_cache_invalidate(void *bytes, size_t size);
#define LANDINGPAD_CACHE_LINE 128

/* Interrupts
 *
 * A handler runs on the core that attached it, with interrupts masked and thread-locals of its own. It
 * may allocate, print, throw and catch. An exception that leaves it is uncaught, and ends the run. */

typedef struct landingpad_handler landingpad_handler;

/* Calls `function` for each interrupt `index` of the node. It must make the device lower the line.
 * Can fail. */
landingpad_handler *landingpad_irq_attach(const landingpad_node *node, size_t index, landingpad_function *function,
                                          void *context, landingpad_function *release);
bool landingpad_irq_is_attached(const landingpad_handler *handler);
/* Lets the handler interrupt the ordinary handlers of its core, which must be the caller's. It must then
 * keep nothing in a thread-local, and those must mask interrupts to lock what they share with it.
 * Can fail: the controller has no priorities. */
bool landingpad_irq_make_urgent(const landingpad_handler *handler);
/* Detaches the handler and frees the pointer. A call under way on another core goes on. Takes null. */
void landingpad_irq_detach(landingpad_handler *handler);
/* Hold this core's interrupts back, and let them through again. Use them in pairs, which may nest. */
void landingpad_irq_mask(void);
void landingpad_irq_unmask(void);
bool landingpad_in_handler(void);

/* The driver of an interrupt controller behind the machine's own, such as a GPIO block. A specifier is
 * the cells of one entry of a node's `interrupts`. `enable` and `disable` are called with interrupts
 * masked, and must not attach or detach a handler. */
typedef struct landingpad_irq_driver {
    /* Stores the number of the line that the specifier names, and returns whether there is one. */
    bool (*line)(void *context, const uint32_t *specifier, size_t cells, uint32_t *line);
    /* Turns the line on and returns null, or returns a string literal that says why it cannot. */
    const char *(*enable)(void *context, uint32_t line, const uint32_t *specifier, size_t cells);
    void (*disable)(void *context, uint32_t line);
} landingpad_irq_driver;

typedef struct landingpad_chain landingpad_chain;

/* Gives the controller `node` a copy of `driver` for good, so that landingpad_irq_attach serves the
 * nodes whose interrupts go there. Can fail. */
const landingpad_chain *landingpad_irq_chain(const landingpad_node *node, const landingpad_irq_driver *driver,
                                             void *context);
/* Calls the handler of a line. The controller's own handler calls this for each that is pending. */
void landingpad_chain_dispatch(const landingpad_chain *chain, uint32_t line);
/* Attaches a handler to a line that no node names. Can fail. */
landingpad_handler *landingpad_chain_attach(const landingpad_chain *chain, const uint32_t *specifier, size_t cells,
                                            landingpad_function *function, void *context,
                                            landingpad_function *release);

/* Timers
 *
 * A timer's function is an interrupt handler on the core that started it. It is never early. */

typedef struct landingpad_timer landingpad_timer;

/* Calls `function` once. Can fail. */
landingpad_timer *landingpad_timer_after(uint64_t delay, landingpad_function *function, void *context,
                                         landingpad_function *release);
/* Calls `function` at each multiple of the period, of which the shortest is 10,000. Can fail. */
landingpad_timer *landingpad_timer_every(uint64_t period, landingpad_function *function, void *context,
                                         landingpad_function *release);
/* Whether the function is running, or will run again. */
bool landingpad_timer_is_active(const landingpad_timer *timer);
/* How many calls have been dropped, because an earlier one ended after they were due. */
uint64_t landingpad_timer_missed(const landingpad_timer *timer);
/* As landingpad_irq_make_urgent. Can fail. */
bool landingpad_timer_make_urgent(const landingpad_timer *timer);
/* Stops the timer and frees the pointer, which one that has expired needs too. Takes null. */
void landingpad_timer_cancel(landingpad_timer *timer);

/* Time */

#define LANDINGPAD_FOREVER UINT64_MAX

/* The time since reset, which is the same on all cores. */
uint64_t landingpad_now(void);
/* Spin, or sleep, for at least this long. */
void landingpad_delay(uint64_t duration);
void landingpad_sleep(uint64_t duration);
/* Sleeps until landingpad_now() has passed `time`. A periodic thread adds its period to the last one. */
void landingpad_sleep_until(uint64_t time);
/* The calling thread's priority, from 0, which is the ordinary one, to 99. Threads that it starts get the
 * same. Equals take turns, as under SCHED_RR. Setting it can fail. */
unsigned landingpad_priority(void);
bool landingpad_set_priority(unsigned priority);
/* Sleeps until `ready` holds or `timeout` has passed, and returns whether it held. `ready` is asked
 * after each of this core's interrupts, and otherwise every millisecond. */
bool landingpad_wait_until(bool (*ready)(void *context), void *context, uint64_t timeout);

/* Other cores */

typedef struct landingpad_job landingpad_job;

/* The calling core's number, which for `main` is 0, and how many cores there are. */
size_t landingpad_core(void);
size_t landingpad_cores(void);
/* Runs `function` on another core, which runs one at a time. Join or detach the job once. Can fail. */
landingpad_job *landingpad_spawn(size_t core, landingpad_function *function, void *context,
                                 landingpad_function *release);
bool landingpad_job_is_finished(const landingpad_job *job);
/* Sleeps until the function has ended, and frees the pointer. Can fail: an exception ended it. */
bool landingpad_job_join(landingpad_job *job);
/* Frees the pointer, and lets the function run on. Takes null. */
void landingpad_job_detach(landingpad_job *job);

/* Outputs beside the console */

/* Gives `write` all that is printed from now on, the report of a failure too. A thread calls it after
 * printing, and a handler's text comes later from a timer's interrupt, so it must not wait for a lock that
 * a thread may hold. It must not print. */
void landingpad_add_output(void (*write)(void *context, const char *bytes, size_t size), void *context);
/* Stops showing the console on the screen, until a failure. Mapping the framebuffer does that too. */
void landingpad_leave_screen(void);

/* Traps */

typedef enum landingpad_trap {
    /* An `svc` other than Linux's `svc #0`, or an `ecall` from user mode. */
    LANDINGPAD_TRAP_SYSTEM_CALL,
    LANDINGPAD_TRAP_BREAKPOINT,
    LANDINGPAD_TRAP_READ,
    LANDINGPAD_TRAP_WRITE,
    LANDINGPAD_TRAP_EXECUTE,
    LANDINGPAD_TRAP_UNDEFINED,
    LANDINGPAD_TRAP_OTHER
} landingpad_trap;

typedef struct landingpad_registers {
    /* By number. On AArch64 the last is SP. On RISC-V a0 is x[10], and gp cannot be changed. */
    uint64_t x[32];
    /* Where the code goes on: past a system call, and otherwise at the instruction that has trapped. */
    uint64_t pc;
    /* SPSR_EL1, or sstatus. */
    uint64_t status;
    /* The address of the instruction after the one that has trapped, if that could be fetched. */
    uint64_t next;
    /* ESR_EL1, or scause. The low 16 bits are the number of an `svc` or a `brk`. */
    uint64_t syndrome;
    /* The address that could not be read, written or executed. Otherwise it is zero. */
    uint64_t address;
    landingpad_trap kind;
} landingpad_registers;

/* Sets the function that is asked first when a core traps. If it returns true, the code goes on with the
 * registers as it has left them, and otherwise the trap is reported as a fault. It runs with interrupts
 * masked, on a stack of 32 KiB. A trap in it is a fault. Takes null. */
void landingpad_set_trap_handler(bool (*handler)(landingpad_registers *registers));

/* Failures
 *
 * These are an uncaught exception, an abort, a deadlock, a fault and a signal that kills. Each hook runs
 * once, after the report has been printed, with interrupts masked. The failed code may hold any lock. */

typedef enum landingpad_cause {
    /* Nothing has caught a Rust panic. An uncaught C++ exception is an abort. */
    LANDINGPAD_CAUSE_PANIC,
    LANDINGPAD_CAUSE_ABORT,
    LANDINGPAD_CAUSE_FAULT,
    LANDINGPAD_CAUSE_TIMEOUT,
    /* The signal's number is the status, less 128. */
    LANDINGPAD_CAUSE_SIGNAL
} landingpad_cause;

typedef struct landingpad_failure {
    landingpad_cause cause;
    int status;
    /* Null, unless the cause is a fault. */
    const landingpad_registers *registers;
    /* What has been printed since the report began, up to 8 KiB. A NUL follows it. */
    const char *report;
    size_t size;
} landingpad_failure;

typedef enum landingpad_ending {
    /* A reset under the serial loader or an armed watchdog, a halt with a screen, and else a power-off. */
    LANDINGPAD_END_USUAL,
    LANDINGPAD_END_RESET,
    /* The cores stop, and the devices stay as they are. An armed watchdog still resets the machine. */
    LANDINGPAD_END_HALT,
    LANDINGPAD_END_POWER_OFF
} landingpad_ending;

/* Sets the function that makes outputs safe. It runs first. Takes null. */
void landingpad_set_fault_hook(void (*hook)(void));
/* Sets the function that can save the report. An armed watchdog leaves it five seconds. Takes null. */
void landingpad_set_report_hook(void (*hook)(const landingpad_failure *failure));
/* Chooses what becomes of the machine afterwards. A hook may still do so. */
void landingpad_set_ending(landingpad_ending ending);

/* The rest */

/* Adds a hardware generator to those behind getrandom(), getentropy() and std::random_device. `fill` is
 * called with interrupts masked, and returns whether it has filled the bytes. */
void landingpad_entropy_add_source(bool (*fill)(void *context, uint8_t *bytes, size_t size), void *context);

/* Stores up to `room` return addresses, the caller's first, and returns how many. */
size_t landingpad_backtrace(void **addresses, size_t room);
/* Prints the stack, in the form that `landingpad run` turns into names and lines. */
void landingpad_print_backtrace(void);

/* Resets the machine. */
__attribute__((__noreturn__)) void landingpad_reboot(void);

#ifdef __cplusplus
}
#endif

#endif
