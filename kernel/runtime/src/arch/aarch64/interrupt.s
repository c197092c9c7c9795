// The vectors of a core that takes interrupts, and the way into a handler and back.

// The `unwinding` crate enters a landing pad with `mov sp, x1; ldp x0, x1, [x0]`, and so loads from
// below SP, where an interrupt is about to push. One that comes between the two does that load first.
// Clobbers the flags, which SPSR_EL1 holds, and SP_EL0, which only a fatal fault uses.
.macro finish_landing
    msr     sp_el0, x2
    mrs     x2, elr_el1
    ldr     w2, [x2]
    sub     w2, w2, #0x400
    ror     w2, w2, #20
    cmp     w2, #0xa94                  // Is it 0xa9400400, the `ldp`?
    b.ne    1f
    mrs     x2, elr_el1
    ldur    w2, [x2, #-4]
    sub     w2, w2, #0x3f
    ror     w2, w2, #20
    cmp     w2, #0x910                  // Does it follow 0x9100003f, the `mov`?
    b.ne    1f
    ldp     x0, x1, [x0]
    mrs     x2, elr_el1
    add     x2, x2, #4
    msr     elr_el1, x2
1:  mrs     x2, sp_el0
.endm

.section .text.landingpad_irq_vectors, "ax"
.balign 0x800
.global landingpad_irq_vectors
.type landingpad_irq_vectors, %function
landingpad_irq_vectors:
.irp index, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    .balign 0x80
.if \index == 5                         // An IRQ, from EL1 on its own stack pointer.
.if {UNWINDING_CRATE}
    finish_landing
.endif
    b       landingpad_interrupt
.else
    b       landingpad_vectors + \index * 0x80
.endif
.endr
.size landingpad_irq_vectors, . - landingpad_irq_vectors

.macro save first, second
    stp     x\first, x\second, [sp, #\first * 8]
    .cfi_rel_offset x\first, \first * 8
    .cfi_rel_offset x\second, \second * 8
.endm

.macro restore first, second
    ldp     x\first, x\second, [sp, #\first * 8]
.endm

// All 32, since a call preserves only the lower halves of v8-v15. Clobbers x0.
.macro vectors instruction
    add     x0, sp, #{V}
    \instruction {{v0.2d-v3.2d}}, [x0], #64
    \instruction {{v4.2d-v7.2d}}, [x0], #64
    \instruction {{v8.2d-v11.2d}}, [x0], #64
    \instruction {{v12.2d-v15.2d}}, [x0], #64
    \instruction {{v16.2d-v19.2d}}, [x0], #64
    \instruction {{v20.2d-v23.2d}}, [x0], #64
    \instruction {{v24.2d-v27.2d}}, [x0], #64
    \instruction {{v28.2d-v31.2d}}, [x0]
.endm

// Goes to `otherwise` if SVE is off, and else points x0 at the saved predicates.
.macro if_sve otherwise
    mrs     x0, cpacr_el1
    tbz     x0, #{CPACR_SVE_BIT}, \otherwise
    add     x0, sp, #{PREDICATES}
.endm

.macro predicates instruction
.irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    \instruction p\n, [x0, #\n, mul vl]
.endr
.endm

.arch_extension sve

// Entry: an IRQ, with all exceptions masked. Runs on the interrupted stack, which has no red zone,
// and changes nothing that the interrupted code can see. x20-x28 are left to the callee.
.type landingpad_interrupt, %function
landingpad_interrupt:
    .cfi_startproc
    .cfi_signal_frame
    .cfi_return_column 32
    .cfi_undefined 32
    sub     sp, sp, #{SIZE}
    .cfi_def_cfa_offset {SIZE}
    save    0, 1
    save    2, 3
    save    4, 5
    save    6, 7
    save    8, 9
    save    10, 11
    save    12, 13
    save    14, 15
    save    16, 17
    save    18, 19
    mrs     x0, elr_el1
    mrs     x1, spsr_el1
    stp     x29, x0, [sp, #{RECORD}]
    stp     x30, x1, [sp, #{LR}]
    .cfi_rel_offset x29, {RECORD}
    .cfi_rel_offset 32, {RECORD} + 8
    .cfi_rel_offset x30, {LR}
    add     x29, sp, #{RECORD}
    mrs     x0, fpcr
    mrs     x1, fpsr
    stp     x0, x1, [sp, #{FPCR}]
    vectors st1
    if_sve  1f
    predicates str
    rdffr   p0.b
    str     p0, [x0, #16, mul vl]
1:

    // A handler starts with the default rounding, and has thread-locals of its own.
    msr     fpcr, xzr
    mrs     x19, tpidr_el0
    mrs     x0, tpidr_el1
    ldr     x0, [x0, #{HANDLER_TLS}]
    msr     tpidr_el0, x0
    bl      landingpad_on_interrupt
    msr     tpidr_el0, x19

    if_sve  2f
    ldr     p0, [x0, #16, mul vl]
    wrffr   p0.b
    predicates ldr
2:  vectors ld1
    ldp     x0, x1, [sp, #{FPCR}]
    msr     fpcr, x0
    msr     fpsr, x1
    ldp     x29, x0, [sp, #{RECORD}]
    ldp     x30, x1, [sp, #{LR}]
    msr     elr_el1, x0
    msr     spsr_el1, x1
    restore 0, 1
    restore 2, 3
    restore 4, 5
    restore 6, 7
    restore 8, 9
    restore 10, 11
    restore 12, 13
    restore 14, 15
    restore 16, 17
    restore 18, 19
    add     sp, sp, #{SIZE}
    .cfi_undefined 32
    eret
    dsb     nsh                         // Never executed: it stops speculation past the return.
    isb
    .cfi_endproc
.size landingpad_interrupt, . - landingpad_interrupt

.purgem finish_landing
.purgem save
.purgem restore
