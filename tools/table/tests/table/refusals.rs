//! What the table cannot say is an error that names the function and a way out.

use landingpad_table::{Error, compile};

use crate::{PROLOGUE, assemble, function, link};

fn refusal_of(directives: &str) -> String {
    let sound = function("sound", &format!("{PROLOGUE}\nbl ."));
    let odd = function("_ZN5shell3oddEi", &format!("nop\n{directives}\nnop"));
    let Err(error) = compile(&assemble(&(sound + &odd))) else {
        panic!("`{directives}` was accepted");
    };
    let message = error.to_string();
    assert!(message.contains("`shell::odd(int)`"), "{message}");
    message
}

#[test]
fn each_refusal_names_the_function_the_cause_and_the_cure() {
    let dwarf = "--unwinder dwarf";
    for (directives, cause, cure) in [
        // DW_CFA_def_cfa_expression: DW_OP_breg31 0.
        (".cfi_escape 0x0f, 2, 0x8f, 0", "frame's address", dwarf),
        // DW_CFA_val_expression x18: DW_OP_breg18 -8, as for a shadow call stack.
        (".cfi_escape 0x16, 18, 2, 0x82, 0x78", "recovers x18", dwarf),
        (".cfi_escape 0x2e, 16", "DW_CFA_GNU_args_size", dwarf),
        (".cfi_escape 0x3f", "cannot be read", dwarf),
        (".cfi_register x19, 64", "its frame in v0", dwarf),
        (".cfi_def_cfa 72, 0", "its frame in v8", dwarf),
        (".cfi_def_cfa_offset 0x80000000", "2 GiB", "heap"),
        (".cfi_b_key_frame", "B key", "-mbranch-protection=standard"),
    ] {
        let message = refusal_of(directives);
        assert!(message.contains(cause), "{message}");
        assert!(message.contains(cure), "{message}");
    }
}

#[test]
fn a_frame_of_scalable_vectors_is_refused() {
    let source = "#include <arm_sve.h>
        void use(svint32_t *) {}
        void scalable() { svint32_t vector; use(&vector); }";
    let flags = ["-march=armv8-a+sve", "-nostdlib", "-Wl,--entry=0"];
    let Err(Error::Inexpressible { function, .. }) = compile(&link("c++", source, &flags)) else {
        panic!("it was not refused");
    };
    assert_eq!(function, "scalable()");
}

#[test]
fn a_program_without_unwind_tables_is_refused() {
    let refusal = compile(&assemble("nop")).err().unwrap();
    assert!(matches!(refusal, Error::MissingSection(".eh_frame")));
    assert!(matches!(compile(b"#!/bin/sh"), Err(Error::Elf(_))));
}
