// The way into the program's trap handler and back. It follows interrupt.s, whose macros it uses.

.macro load first, second
    ldp     x\first, x\second, [x30, #\first * 8]
.endm

// Entry: from the vector of faults, with the arguments of `landingpad_on_trap`, and every register of
// SIMD and SVE still as it was. The registers to go on with are left above an interrupt's frame.
.section .text.landingpad_resumable, "ax"
.balign 4
.global landingpad_resumable
.type landingpad_resumable, %function
landingpad_resumable:
    .cfi_startproc
    .cfi_undefined x30
    mov     x19, x0
    sub     sp, sp, #{SIZE} + {TRAP_SIZE}
    mrs     x2, fpcr
    mrs     x3, fpsr
    stp     x2, x3, [sp, #{FPCR}]
    vectors st1
    if_sve  1f
    predicates str
    rdffr   p0.b
    str     p0, [x0, #16, mul vl]
1:  msr     fpcr, xzr
    mov     x0, x19
    add     x2, sp, #{SIZE}
    bl      landingpad_on_resumable

    if_sve  2f
    ldr     p0, [x0, #16, mul vl]
    wrffr   p0.b
    predicates ldr
2:  vectors ld1
    ldp     x0, x1, [sp, #{FPCR}]
    msr     fpcr, x0
    msr     fpsr, x1
    add     x30, sp, #{SIZE}
    ldp     x0, x1, [x30, #{TRAP_PC}]
    msr     elr_el1, x0
    msr     spsr_el1, x1
    ldr     x0, [x30, #31 * 8]
    mov     sp, x0
.irp pair, "0, 1", "2, 3", "4, 5", "6, 7", "8, 9", "10, 11", "12, 13", "14, 15", "16, 17", "18, 19", "20, 21", "22, 23", "24, 25", "26, 27", "28, 29"
    load    \pair
.endr
    ldr     x30, [x30, #30 * 8]
    eret
    dsb     nsh                         // Never executed: it stops speculation past the return.
    isb
    .cfi_endproc
.size landingpad_resumable, . - landingpad_resumable

.arch_extension nosve

.purgem load
.purgem if_sve
.purgem predicates
.purgem vectors
