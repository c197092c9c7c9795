/* The layout of a Landing Pad image. It is linked at 0 and relocates itself to where it is loaded.

   In the file:  code and its LSDAs | data | constants, ending in the unwind tables
   Behind it:    bss and .noinit | guard | fault stack | page tables | guard | main stack

   Each bar is a change of permissions, and so a page boundary.

   A section that is not named here, or whose flags do not suit its name, is the program's own. The
   `landingpad` command inserts each beside .text, .data, .rodata, .bss or .landingpad_cleared. */

ENTRY(_start)

/* `--stack-size` defines this first, with `--defsym`. */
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
    .landingpad_entry : { KEEP(*(.landingpad_entry)) *(.text.landingpad_memcpy .text.landingpad_memset) } :text
    .landingpad_vectors : { KEEP(*(.landingpad_vectors)) } :text
    .text : { INPUT_SECTION_FLAGS(!SHF_WRITE) *(.text .text.*) __etext = .; } :text
    .gcc_except_table : { *(.gcc_except_table .gcc_except_table.*) } :text

    .data : ALIGN(4K) {
        __data_start = .;
        /* All of .data.* but .data.DW.* and .data.rel.ro*, which a pattern cannot say more briefly. */
        INPUT_SECTION_FLAGS(!SHF_EXECINSTR & !SHF_TLS) *(
            .sdata .sdata.[!D]* .sdata.D .sdata.D[!W]* .sdata.DW .sdata.DW[!.]*
            .data.D .data.D[!W]* .data.DW .data.DW[!.]*
            .data .data.[!rD]* .data.r .data.r[!e]* .data.re .data.re[!l]*
            .data.rel .data.rel[!.]* .data.rel.[!r]* .data.rel.r .data.rel.r[!o]* .data.rel.ro[!.]*)
    } :data

    /* Relocation happens with the MMU off, so what only it writes is read-only too. */
    .rodata : ALIGN(4K) {
        __rodata_start = .;
        __tls_layout = .;
        QUAD(SIZEOF(.tdata))
        QUAD(MAX(ADDR(.tbss) + SIZEOF(.tbss), ADDR(.tdata) + SIZEOF(.tdata)) - ADDR(.tdata))
        QUAD(MAX(ALIGNOF(.tdata), ALIGNOF(.tbss)))
        INPUT_SECTION_FLAGS(!SHF_WRITE & !SHF_EXECINSTR) *(.rodata .rodata.* .srodata .srodata.*)
    } :rodata
    /* Every debug build with `std` has it. A section that is not named here costs a second link. */
    .debug_gdb_scripts : { *(.debug_gdb_scripts) }
    .data.rel.ro : { *(.data.rel.ro .data.rel.ro.* .data.DW.* .sdata.DW.*) }
    .got : { *(.got .got.plt) }
    .init_array : ALIGN(8) {
        __init_array_start = .;
        /* Kept only by `--undefined=__landingpad_screen`. */
        *(.landingpad_screen)
        __screen_end = .;
        /* Kept only by `--undefined=__landingpad_monitor`. */
        *(.landingpad_monitor)
        /* Kept only by `--undefined=__landingpad_watchdogs`. */
        *(.landingpad_watchdogs)
        /* Kept only by `--undefined=__landingpad_surroundings`. */
        *(.landingpad_surroundings)
        /* Kept only by `--undefined=__landingpad_coverage`. */
        *(.landingpad_coverage)
        KEEP(*(.preinit_array))
        KEEP(*(SORT_BY_INIT_PRIORITY(SORT_BY_NAME(.init_array.* .ctors.*))))
        KEEP(*(.init_array .ctors))
        __init_array_end = .;
    }
    .fini_array : ALIGN(8) {
        __fini_array_start = .;
        KEEP(*(SORT_BY_INIT_PRIORITY(SORT_BY_NAME(.fini_array.* .dtors.*))))
        KEEP(*(.fini_array .dtors))
        __fini_array_end = .;
    }
    .landingpad_tests : ALIGN(8) {
        __landingpad_tests_start = .;
        KEEP(*(.landingpad_tests))
        __landingpad_tests_end = .;
    }
    .landingpad_table_version : { KEEP(*(.landingpad_table_version)) }
    .tdata : ALIGN(MAX(16, ALIGNOF(.tbss))) {
        __tdata_start = .;
        /* Every thread-local section but .tbss*. */
        INPUT_SECTION_FLAGS(SHF_TLS) *([!.]* .[!t]* .t .t[!b]* .tb .tb[!s]* .tbs .tbs[!s]*)
    } :rodata :tls
    .tbss : { INPUT_SECTION_FLAGS(SHF_TLS) *(.tbss*) } :rodata :tls
    .relr.dyn : ALIGN(8) { __relr_start = .; *(.relr.dyn) __relr_end = .; } :rodata
    .rela.dyn : ALIGN(8) { __rela_start = .; *(.rela.dyn) __rela_end = .; }

    /* Last in the file, so that the precomputed table can take their place whatever its size. */
    .eh_frame_hdr : ALIGN(16) { __GNU_EH_FRAME_HDR = .; *(.eh_frame_hdr) } :rodata :eh_frame_hdr
    .eh_frame : { __eh_frame_start = .; KEEP(*(.eh_frame)) __eh_frame_end = .; } :rodata
    . += SIZEOF(.gcc_except_table) + ABSOLUTE(__etext) / 8 + 4K;

    .bss : ALIGN(4K) {
        __bss_start = .;
        *(.bss .bss.* .sbss .sbss.* COMMON)
    } :bss
    /* The entry code clears 32 bytes at a time, up to here. */
    .landingpad_cleared (NOLOAD) : ALIGN(32) { __bss_end = .; } :bss

    /* Not cleared. GCC's stack probes count on a guard of 64 KiB. */
    .landingpad_scratch (NOLOAD) : ALIGN(4K) {
        __noinit_end = .;
        . += 64K;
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
ASSERT(SIZEOF(.head) <= 0x58, "the section `.head` is the runtime's: give the program's another name");
ASSERT(ADDR(.note.gnu.build-id) == 0x58 && SIZEOF(.note.gnu.build-id) == 24, "link with --build-id=fast");
ASSERT(SIZEOF(.eh_frame) > 0, "no unwind tables: compile with -C force-unwind-tables=yes");
ASSERT(SIZEOF(.eh_frame_hdr) > 0, "no index of the unwind tables: link with --eh-frame-hdr");
