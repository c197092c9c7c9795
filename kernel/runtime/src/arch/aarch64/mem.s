// memcpy, memmove, memset and memcmp, for every language.
//
// The fast paths use unaligned accesses, which fault while the MMU is off. A core gets its thread
// pointer only after its MMU is on, so each routine takes an aligned path until TPIDR_EL0 is set.
// A program may define any of them itself.
// None uses `dc zva`. All clobber only x1-x7, v0-v7, v16 and the flags.

.macro function name
    .weak \name
    .type \name, %function
\name:
.endm

// x0 = destination, which is returned; x1 = source; x2 = length. The two may overlap.
.section .text.landingpad_memcpy, "ax"
.balign 32
.Lmemcpy:
.Lmemmove:
function memcpy
function memmove
    .cfi_startproc
    mrs     x3, tpidr_el0
    add     x4, x1, x2
    add     x5, x0, x2
    cbz     x3, .Lcopy_aligned
    cmp     x2, #32
    b.hi    .Lcopy_over_32

    // Short copies load a piece from each end, which may overlap, and only then store.
    cmp     x2, #16
    b.lo    1f
    ldr     q0, [x1]
    ldur    q1, [x4, #-16]
    str     q0, [x0]
    stur    q1, [x5, #-16]
    ret
1:  tbz     x2, #3, 2f
    ldr     x6, [x1]
    ldur    x7, [x4, #-8]
    str     x6, [x0]
    stur    x7, [x5, #-8]
    ret
2:  tbz     x2, #2, 3f
    ldr     w6, [x1]
    ldur    w7, [x4, #-4]
    str     w6, [x0]
    stur    w7, [x5, #-4]
    ret
3:  cbz     x2, 4f
    lsr     x2, x2, #1
    ldrb    w3, [x1]
    ldrb    w6, [x1, x2]
    ldurb   w7, [x4, #-1]
    strb    w3, [x0]
    strb    w6, [x0, x2]
    sturb   w7, [x5, #-1]
4:  ret

.Lcopy_over_32:
    cmp     x2, #64
    b.hi    .Lcopy_over_64
    ldp     q0, q1, [x1]
    ldp     q2, q3, [x4, #-32]
    stp     q0, q1, [x0]
    stp     q2, q3, [x5, #-32]
    ret

    // Long copies keep both ends in registers, and move the middle in aligned stores of 64 bytes.
.Lcopy_over_64:
    sub     x3, x0, x1
    cmp     x3, x2
    b.lo    .Lcopy_downward
    ldr     q16, [x1]
    ldp     q4, q5, [x4, #-64]
    ldp     q6, q7, [x4, #-32]
    orr     x6, x0, #15
    add     x6, x6, #1
    sub     x1, x6, x3
    sub     x5, x5, #64
    cmp     x6, x5
    b.hs    2f
1:  ldp     q2, q3, [x1, #32]
    ldp     q0, q1, [x1], #64
    stp     q2, q3, [x6, #32]
    stp     q0, q1, [x6], #64
    cmp     x6, x5
    b.lo    1b
2:  stp     q4, q5, [x5]
    stp     q6, q7, [x5, #32]
    str     q16, [x0]
    ret

    // The destination starts inside the source.
.Lcopy_downward:
    ldur    q16, [x4, #-16]
    ldp     q4, q5, [x1]
    ldp     q6, q7, [x1, #32]
    and     x6, x5, #~15
    sub     x1, x6, x3
    add     x7, x0, #64
    cmp     x6, x7
    b.ls    2f
1:  ldp     q2, q3, [x1, #-32]
    ldp     q0, q1, [x1, #-64]!
    stp     q2, q3, [x6, #-32]
    stp     q0, q1, [x6, #-64]!
    cmp     x6, x7
    b.hi    1b
2:  stp     q4, q5, [x0]
    stp     q6, q7, [x0, #32]
    stur    q16, [x5, #-16]
    ret

    // By words if both addresses are multiples of eight, and the rest by bytes.
.Lcopy_aligned:
    cbz     x2, 4f
    sub     x3, x0, x1
    cmp     x3, x2
    b.lo    3f
    mov     x6, x0
    orr     x3, x0, x1
    tst     x3, #7
    b.ne    2f
    lsr     x3, x2, #3
    cbz     x3, 2f
1:  ldr     x7, [x1], #8
    str     x7, [x6], #8
    subs    x3, x3, #1
    b.ne    1b
2:  cmp     x6, x5
    b.eq    4f
    ldrb    w7, [x1], #1
    strb    w7, [x6], #1
    b       2b
3:  ldrb    w7, [x4, #-1]!
    strb    w7, [x5, #-1]!
    cmp     x5, x0
    b.ne    3b
4:  ret
    .cfi_endproc
.size memcpy, . - memcpy
.size memmove, . - memmove

// x0 = destination, which is returned; w1 = byte; x2 = length.
.section .text.landingpad_memset, "ax"
.balign 32
.Lmemset:
function memset
    .cfi_startproc
    mrs     x3, tpidr_el0
    dup     v0.16b, w1
    add     x5, x0, x2
    cbz     x3, .Lset_aligned
    cmp     x2, #32
    b.hi    .Lset_over_32
    cmp     x2, #16
    b.lo    1f
    str     q0, [x0]
    stur    q0, [x5, #-16]
    ret
1:  tbz     x2, #3, 2f
    str     d0, [x0]
    stur    d0, [x5, #-8]
    ret
2:  tbz     x2, #2, 3f
    str     s0, [x0]
    stur    s0, [x5, #-4]
    ret
3:  cbz     x2, 4f
    lsr     x2, x2, #1
    strb    w1, [x0]
    strb    w1, [x0, x2]
    sturb   w1, [x5, #-1]
4:  ret

.Lset_over_32:
    stp     q0, q0, [x0]
    stp     q0, q0, [x5, #-32]
    cmp     x2, #64
    b.ls    3f
    add     x6, x0, #32
    and     x6, x6, #~15
    sub     x5, x5, #64
    cmp     x6, x5
    b.hs    2f
1:  stp     q0, q0, [x6, #32]
    stp     q0, q0, [x6], #64
    cmp     x6, x5
    b.lo    1b
2:  stp     q0, q0, [x5]
3:  ret

.Lset_aligned:
    cbz     x2, 3f
    mov     x6, x0
    orr     x3, x0, x2
    tst     x3, #7
    b.ne    2f
1:  str     d0, [x6], #8
    cmp     x6, x5
    b.ne    1b
    ret
2:  strb    w1, [x6], #1
    cmp     x6, x5
    b.ne    2b
3:  ret
    .cfi_endproc
.size memset, . - memset

// x0, x1 = the two; x2 = length. Returns the difference of the first bytes that differ.
.section .text.landingpad_memcmp, "ax"
.balign 16
.Lmemcmp:
.Lbcmp:
function memcmp
function bcmp
    .cfi_startproc
    mrs     x3, tpidr_el0
    cbz     x3, 2f
1:  cmp     x2, #8
    b.lo    2f
    ldr     x6, [x0], #8
    ldr     x7, [x1], #8
    sub     x2, x2, #8
    cmp     x6, x7
    b.eq    1b
    sub     x0, x0, #8                  // The bytes of this word decide.
    sub     x1, x1, #8
    mov     x2, #8
2:  mov     w3, #0
3:  cbz     x2, 4f
    ldrb    w6, [x0], #1
    ldrb    w7, [x1], #1
    sub     x2, x2, #1
    subs    w3, w6, w7
    b.eq    3b
4:  mov     w0, w3
    ret
    .cfi_endproc
.size memcmp, . - memcmp
.size bcmp, . - bcmp

// x0 = a string. Returns its length.
.section .text.landingpad_strlen, "ax"
.balign 4
.Lstrlen:
    .cfi_startproc
    mov     x1, x0
1:  ldrb    w2, [x0], #1
    cbnz    w2, 1b
    sub     x0, x0, x1
    sub     x0, x0, #1
    ret
    .cfi_endproc

// A program that defines one of these is linked with `--wrap`, which sends every call here. Its own
// routine may count on the MMU and on thread-locals, so ours serves until the core has both.
.irp name, memcpy, memmove, memset, memcmp, bcmp, strlen
.section .text.landingpad_wrap_\name, "ax"
.balign 4
function __wrap_\name
    .cfi_startproc
    mrs     x3, tpidr_el0
    cbz     x3, 1f
    b       __real_\name
1:  b       .L\name
    .cfi_endproc
.size __wrap_\name, . - __wrap_\name
// The address sanitizer has wrappers of its own, which need these too.
.globl landingpad_own_\name
.set landingpad_own_\name, .L\name
.endr

.purgem function
