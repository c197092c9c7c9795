// The exception vectors, for EL1, EL2 and EL3 alike.
//
// A fault may be a stack overflow, so its path never touches the interrupted stack.
// It frees a register through TPIDRRO_EL0 and SP_EL0, which nothing else uses.

.macro fatal_vector index
    .balign 0x80
    msr     tpidrro_el0, x0
.if \index == 4                         // Synchronous, from EL1. See system_call.s.
    b       landingpad_synchronous
.weak landingpad_synchronous
landingpad_synchronous:
.endif
.if \index == 8                         // From a lower level: it may be handover.rs's way back to EL2.
    mrs     x0, CurrentEL
    cmp     x0, #2 << 2
    b.ne    1f
    mrs     x0, esr_el2
    ror     w0, w0, #24
    cmp     w0, #{CONTINUE_SYNDROME}
    b.ne    1f
    mrs     x0, tpidrro_el0
    br      x4
1:
.endif
    mov     x0, #\index
    b       landingpad_fault
.endm

.section .landingpad_vectors, "ax"
.balign 0x800
.global landingpad_vectors
.type landingpad_vectors, %function
landingpad_vectors:
.irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    fatal_vector \index
.endr
.size landingpad_vectors, . - landingpad_vectors

// Hands a trap that was taken above EL1 down to EL1, which has the mappings to report it.
.macro hand_down el
    mrs     x0, esr_\el
    msr     esr_el1, x0
    mrs     x0, far_\el
    msr     far_el1, x0
    mrs     x0, elr_\el
    msr     elr_el1, x0
    mrs     x0, spsr_\el
    msr     spsr_el1, x0
    adr     x0, .Lsave
    msr     elr_\el, x0
    mov     x0, #{SPSR_EL1H}
    msr     spsr_\el, x0
    eret
.endm

// Entry: x0 = the vector's index, TPIDRRO_EL0 = the interrupted x0. Does not return.
.global landingpad_fault
.type landingpad_fault, %function
landingpad_fault:
    .cfi_startproc
    .cfi_undefined x30
    msr     sp_el0, x0
    mrs     x0, tpidr_el1
    cbz     x0, landingpad_park         // Too early for Rust to run.
    mrs     x0, CurrentEL
    tbz     x0, #3, .Lsave
    tbnz    x0, #2, 1f
    hand_down el2
1:  hand_down el3

.Lsave:
    mrs     x0, tpidr_el1
    ldr     x0, [x0, #{FAULT_STACK_TOP}]
    sub     x0, x0, #{REGISTERS_SIZE}
    stp     x1, x2, [x0, #1 * 8]
    stp     x3, x4, [x0, #3 * 8]
    stp     x5, x6, [x0, #5 * 8]
    stp     x7, x8, [x0, #7 * 8]
    stp     x9, x10, [x0, #9 * 8]
    stp     x11, x12, [x0, #11 * 8]
    stp     x13, x14, [x0, #13 * 8]
    stp     x15, x16, [x0, #15 * 8]
    stp     x17, x18, [x0, #17 * 8]
    stp     x19, x20, [x0, #19 * 8]
    stp     x21, x22, [x0, #21 * 8]
    stp     x23, x24, [x0, #23 * 8]
    stp     x25, x26, [x0, #25 * 8]
    stp     x27, x28, [x0, #27 * 8]
    stp     x29, x30, [x0, #29 * 8]
    mrs     x1, tpidrro_el0
    str     x1, [x0]
    mov     x1, sp
    mrs     x2, elr_el1
    stp     x1, x2, [x0, #{SP}]
    mov     sp, x0
    mrs     x1, cpacr_el1
    orr     x1, x1, #{CPACR}            // The fault may be that the program turned FP off.
    msr     cpacr_el1, x1
    isb
    stp     d8, d9, [x0, #33 * 8]
    stp     d10, d11, [x0, #35 * 8]
    stp     d12, d13, [x0, #37 * 8]
    stp     d14, d15, [x0, #39 * 8]
    mrs     x1, sp_el0
    mov     x29, xzr
    adrp    x2, {DETOUR}
    ldr     x2, [x2, :lo12:{DETOUR}]
    cbz     x2, 2f
    br      x2
2:  bl      landingpad_on_trap
    .cfi_endproc
.size landingpad_fault, . - landingpad_fault

.purgem fatal_vector
.purgem hand_down
