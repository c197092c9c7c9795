/* The layout of a Landing Pad image. It is linked at 0 and relocates itself to where it is loaded.

   In the file:  code and its LSDAs | data | constants, ending in the unwind tables
   Behind it:    bss | guard | fault stack | page tables | guard | main stack

   Each bar is a change of permissions, and so a page boundary. */

ENTRY(_start)
EXTERN(_start)

/* Override with `-C link-arg=--defsym=__landingpad_stack_size=BYTES`. */
PROVIDE(__landingpad_stack_size = 1M);

/* A test binary defines this as the harness. */
PROVIDE(__landingpad_program = __landingpad_main);

PHDRS
{
    text PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
    rodata PT_LOAD FLAGS(4);
    bss PT_LOAD FLAGS(6);
    note PT_NOTE FLAGS(4);
    tls PT_TLS FLAGS(4);
    eh_frame_hdr PT_GNU_EH_FRAME FLAGS(4);
}

SECTIONS
{
    . = 0;
    .head : { __executable_start = .; KEEP(*(.landingpad_head)) } :text
    .note.gnu.build-id : { KEEP(*(.note.gnu.build-id)) } :text :note
    /* The vectors need 2 KiB alignment. The entry code, memcpy and memset fill the room before them. */
    .entry : { KEEP(*(.landingpad_entry)) *(.text.memcpy .text.memset) } :text
    .vectors : { KEEP(*(.landingpad_vectors)) } :text
    .text : { *(.text .text.*) __etext = .; } :text
    .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) } :text

    .data : ALIGN(4K) {
        __data_start = .;
        /* All of .data.* but .data.DW.* and .data.rel.ro*, which a pattern cannot say more briefly. */
        *(.data.D .data.D[!W]* .data.DW .data.DW[!.]*)
        *(.data .data.[!rD]* .data.r .data.r[!e]* .data.re .data.re[!l]*)
        *(.data.rel .data.rel[!.]* .data.rel.[!r]* .data.rel.r .data.rel.r[!o]* .data.rel.ro[!.]*)
    } :data

    /* Relocation happens with the MMU off, so what only it writes is read-only too. */
    .rodata : ALIGN(4K) {
        __rodata_start = .;
        __tls_layout = .;
        QUAD(SIZEOF(.tdata))
        QUAD(MAX(ADDR(.tbss) + SIZEOF(.tbss), ADDR(.tdata) + SIZEOF(.tdata)) - ADDR(.tdata))
        QUAD(MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)))
        *(.rodata .rodata.*)
    } :rodata
    .data.rel.ro : { *(.data.rel.ro .data.rel.ro.* .data.DW.*) }
    .got : { *(.got .got.plt) }
    .init_array : ALIGN(8) {
        __init_array_start = .;
        KEEP(*(.preinit_array))
        KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
        KEEP(*(.init_array))
        __init_array_end = .;
    }
    .fini_array : ALIGN(8) {
        __fini_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(.fini_array.*)))
        KEEP(*(.fini_array))
        __fini_array_end = .;
    }
    .landingpad_tests : ALIGN(8) {
        __landingpad_tests_start = .;
        KEEP(*(.landingpad_tests))
        __landingpad_tests_end = .;
    }
    .tdata : ALIGN(MAX(16, ALIGNOF(.tbss))) { __tdata_start = .; *(.tdata .tdata.*) } :rodata :tls
    .tbss : { *(.tbss .tbss.*) } :rodata :tls
    .relr.dyn : ALIGN(8) { __relr_start = .; *(.relr.dyn) __relr_end = .; } :rodata
    .rela.dyn : ALIGN(8) { __rela_start = .; *(.rela.dyn) __rela_end = .; }

    /* Last in the file, so that the precomputed table can take their place whatever its size. */
    .eh_frame_hdr : ALIGN(16) { __GNU_EH_FRAME_HDR = .; *(.eh_frame_hdr) } :rodata :eh_frame_hdr
    .eh_frame : { __eh_frame_start = .; KEEP(*(.eh_frame)) __eh_frame_end = .; } :rodata
    . += SIZEOF(.gcc_except_table) + SIZEOF(.text) / 8 + 4K;

    .bss (NOLOAD) : ALIGN(4K) {
        __bss_start = .;
        /* libsupc++'s last resort for exceptions, whose mutex the runtime must know by sight. */
        __exception_pool_start = .;
        *:eh_alloc.o(.bss .bss.*)
        __exception_pool_end = .;
        *(.bss .bss.* COMMON)
        . = ALIGN(4K);
        __bss_end = .;
    } :bss

    /* Not cleared. GCC's stack probes count on a guard of 64 KiB. */
    .scratch (NOLOAD) : ALIGN(4K) {
        . += 16K;
        __fault_stack_bottom = .;
        . += 64K;
        __fault_stack_top = .;
        __page_tables_start = .;
        . += 512K;
        __page_tables_end = .;
        . += 64K;
        __stack_bottom = .;
        . += __landingpad_stack_size;
        . = ALIGN(4K);
        __stack_top = .;
        __image_end = .;
    } :bss

    /DISCARD/ : { *(.dynamic .dynsym .dynstr .hash .gnu.hash .interp .note.GNU-stack .note.gnu.property) }
}

ASSERT(SIZEOF(.head) > 0, "the program does not use the landingpad crate: put #[landingpad::main] on its main");
ASSERT(ADDR(.note.gnu.build-id) == 0x58 && SIZEOF(.note.gnu.build-id) == 24, "link with --build-id=fast");
ASSERT(SIZEOF(.eh_frame) > 0, "no unwind tables: compile with -C force-unwind-tables=yes");
ASSERT(SIZEOF(.eh_frame_hdr) > 0, "no index of the unwind tables: link with --eh-frame-hdr");
ASSERT(ALIGNOF(.text) <= 4K && ALIGNOF(.data) <= 4K && ALIGNOF(.rodata) <= 4K && ALIGNOF(.bss) <= 4K,
       "a static is aligned to more than 4 KiB, which the image's address need not be: allocate it on the heap");
