/* The layout of the UEFI entry. The command writes the headers into the first page, makes a PE section
   of each segment, and may put an Image at the end. Firmware can then enforce W^X. */

ENTRY(uefi_start)

PHDRS
{
    text PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
}

SECTIONS
{
    . = 4K;
    .text : { __text_start = .; KEEP(*(.text.uefi_start)) *(.text .text.*) } :text
    .data : ALIGN(4K) {
        __text_end = .;
        *(.rodata .rodata.* .srodata .srodata.* .data .data.* .sdata .sdata.* .got .got.plt)
        *(.bss .bss.* .sbss .sbss.*)
    } :data
    .rela.dyn : ALIGN(8) { __rela_start = .; *(.rela.dyn) __rela_end = .; } :data
    __end = ALIGN(4K);

    /DISCARD/ : { *(.dynamic .dynsym .dynstr .hash .gnu.hash .interp .eh_frame .gcc_except_table* .note*) }
}
