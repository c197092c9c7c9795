//! The names that instrumented code calls. The contract of each is that of the compilers.
//!
//! Nothing here unwinds or has a landing pad, so an exception passes through as it would through C.

mod address;
mod dynamic_type;
mod library;
mod report;
mod runtime;
mod shadow;
mod statics;
mod undefined;

#[panic_handler]
fn on_panic(info: &core::panic::PanicInfo<'_>) -> ! {
    runtime::landingpad_abort(format_args!("the sanitizer has {info}"))
}
