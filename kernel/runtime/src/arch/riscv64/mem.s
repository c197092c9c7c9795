// memcpy, memmove, memset and memcmp, for every language.
//
// None makes an unaligned access, which many harts leave to the firmware to emulate.
// A program may define any of them itself. All clobber only a1-a7, t0 and t1.

.macro function name
    .weak \name
    .type \name, %function
\name:
.endm

// a0 = destination, which is returned; a1 = source; a2 = length. The two may overlap.
.section .text.landingpad_memcpy, "ax"
.balign 4
.Lmemcpy:
.Lmemmove:
function memcpy
function memmove
    .cfi_startproc
    add     a4, a0, a2
    sub     a5, a0, a1
    bltu    a5, a2, .Lcopy_down
    mv      a3, a0
    li      a5, 8
    bltu    a2, a5, 6f
1:  andi    a5, a3, 7                   // Bytes, until the destination is aligned.
    beqz    a5, 2f
    lbu     a5, 0(a1)
    addi    a1, a1, 1
    sb      a5, 0(a3)
    addi    a3, a3, 1
    j       1b
2:  andi    a2, a4, -8                  // The end of the whole words.
    andi    t0, a1, 7
    bnez    t0, .Lcopy_shifted
    addi    t0, a2, -24
    bgeu    a3, t0, 4f
3:  ld      a5, 0(a1)
    ld      a6, 8(a1)
    ld      a7, 16(a1)
    ld      t1, 24(a1)
    addi    a1, a1, 32
    sd      a5, 0(a3)
    sd      a6, 8(a3)
    sd      a7, 16(a3)
    sd      t1, 24(a3)
    addi    a3, a3, 32
    bltu    a3, t0, 3b
4:  beq     a3, a2, 6f
5:  ld      a5, 0(a1)
    addi    a1, a1, 8
    sd      a5, 0(a3)
    addi    a3, a3, 8
    bne     a3, a2, 5b
6:  beq     a3, a4, 8f
7:  lbu     a5, 0(a1)
    addi    a1, a1, 1
    sb      a5, 0(a3)
    addi    a3, a3, 1
    bne     a3, a4, 7b
8:  ret

    // Each word is made of two aligned ones of the source, both of which hold a byte of it.
.Lcopy_shifted:
    beq     a3, a2, 6b
    sub     a1, a1, t0
    slli    a6, t0, 3
    neg     a7, a6
    ld      t1, 0(a1)
1:  srl     a5, t1, a6
    ld      t1, 8(a1)
    addi    a1, a1, 8
    sll     t0, t1, a7
    or      a5, a5, t0
    sd      a5, 0(a3)
    addi    a3, a3, 8
    bne     a3, a2, 1b
    srli    a6, a6, 3
    add     a1, a1, a6
    j       6b

    // The destination starts inside the source.
.Lcopy_down:
    add     a1, a1, a2
    addi    a3, a0, 8
1:  or      a5, a4, a1
    andi    a5, a5, 7
    bnez    a5, 3f
    bltu    a4, a3, 3f
2:  ld      a5, -8(a1)
    addi    a1, a1, -8
    sd      a5, -8(a4)
    addi    a4, a4, -8
    bgeu    a4, a3, 2b
3:  beq     a4, a0, 4f
    lbu     a5, -1(a1)
    addi    a1, a1, -1
    sb      a5, -1(a4)
    addi    a4, a4, -1
    j       1b
4:  ret
    .cfi_endproc
.size memcpy, . - memcpy
.size memmove, . - memmove

// a0 = destination, which is returned; a1 = the byte; a2 = length.
.section .text.landingpad_memset, "ax"
.balign 4
.Lmemset:
function memset
    .cfi_startproc
    mv      a3, a0
    add     a4, a0, a2
    li      a5, 8
    bltu    a2, a5, 5f
    andi    a1, a1, 0xff
    li      a5, 0x0101010101010101
    mul     a1, a1, a5
1:  andi    a5, a3, 7
    beqz    a5, 2f
    sb      a1, 0(a3)
    addi    a3, a3, 1
    j       1b
2:  andi    a2, a4, -8
    addi    a5, a2, -24
    bgeu    a3, a5, 4f
3:
.irp offset, 0, 8, 16, 24
    sd      a1, \offset(a3)
.endr
    addi    a3, a3, 32
    bltu    a3, a5, 3b
4:  beq     a3, a2, 5f
    sd      a1, 0(a3)
    addi    a3, a3, 8
    j       4b
5:  beq     a3, a4, 6f
    sb      a1, 0(a3)
    addi    a3, a3, 1
    j       5b
6:  ret
    .cfi_endproc
.size memset, . - memset

// a0, a1 = the two; a2 = length. Returns the difference of the first bytes that differ.
.section .text.landingpad_memcmp, "ax"
.balign 4
.Lmemcmp:
.Lbcmp:
function memcmp
function bcmp
    .cfi_startproc
    or      a3, a0, a1
    andi    a3, a3, 7
    bnez    a3, 2f
    li      a5, 8
1:  bltu    a2, a5, 2f
    ld      a3, 0(a0)
    ld      a4, 0(a1)
    bne     a3, a4, 2f                  // The bytes of this word decide.
    addi    a0, a0, 8
    addi    a1, a1, 8
    addi    a2, a2, -8
    j       1b
2:  add     a2, a0, a2
    li      a3, 0
3:  beq     a0, a2, 4f
    lbu     a3, 0(a0)
    lbu     a4, 0(a1)
    addi    a0, a0, 1
    addi    a1, a1, 1
    sub     a3, a3, a4
    beqz    a3, 3b
4:  mv      a0, a3
    ret
    .cfi_endproc
.size memcmp, . - memcmp
.size bcmp, . - bcmp

// a0 = a string. Returns its length.
.section .text.landingpad_strlen, "ax"
.balign 4
.Lstrlen:
    .cfi_startproc
    addi    a1, a0, 1
1:  lbu     a2, 0(a0)
    addi    a0, a0, 1
    bnez    a2, 1b
    sub     a0, a0, a1
    ret
    .cfi_endproc

// A program that defines one of these is linked with `--wrap`, which sends every call here. Its own
// routine may count on thread-locals, so ours serves until the hart has them.
.irp name, memcpy, memmove, memset, memcmp, bcmp, strlen
.section .text.landingpad_wrap_\name, "ax"
.balign 4
function __wrap_\name
    .cfi_startproc
    beqz    tp, 1f
    tail    __real_\name
1:  tail    .L\name
    .cfi_endproc
.size __wrap_\name, . - __wrap_\name
// The address sanitizer has wrappers of its own, which need these too.
.globl landingpad_own_\name
.set landingpad_own_\name, .L\name
.endr

.purgem function
