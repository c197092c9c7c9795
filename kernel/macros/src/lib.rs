//! The attribute macros of Landing Pad.

use proc_macro::TokenStream;
use quote::quote;
use syn::{ItemFn, parse_macro_input};

/// Marks the function that the kernel runs once it has booted.
#[proc_macro_attribute]
pub fn main(_: TokenStream, item: TokenStream) -> TokenStream {
    let function = parse_macro_input!(item as ItemFn);
    let name = &function.sig.ident;
    quote! {
        #function

        #[unsafe(no_mangle)]
        extern "C-unwind" fn __landingpad_main() -> u8 {
            ::landingpad::process::Termination::report(#name())
        }
    }
    .into()
}

/// Marks a test.
#[proc_macro_attribute]
pub fn test(_: TokenStream, item: TokenStream) -> TokenStream {
    let function = parse_macro_input!(item as ItemFn);
    let name = &function.sig.ident;
    quote! {
        #function

        const _: () = {
            #[used]
            #[unsafe(link_section = ".landingpad_tests")]
            static TEST: ::landingpad::testing::Test = ::landingpad::testing::Test {
                path: ::core::concat!(::core::module_path!(), "::", ::core::stringify!(#name)),
                run: || ::landingpad::process::Termination::report(#name()),
            };
        };
    }
    .into()
}
