//! Compiles C and C++ into a Landing Pad program, from its `build.rs`.
//!
//! ```toml
//! [dependencies]
//! landingpad = { path = "...", features = ["cxx"] }
//!
//! [build-dependencies]
//! landingpad-build = { path = "..." }
//! ```
//!
//! ```no_run
//! landingpad_build::Build::new()
//!     .file("src/parser.cpp")
//!     .flag("-std=c++20")
//!     .compile("parser");
//! ```
//!
//! The compiler is `$LANDINGPAD_CXX`, or else the target's: `aarch64-linux-gnu-g++` or
//! `riscv64-linux-gnu-g++`. The words of
//! `$LANDINGPAD_CXXFLAGS` follow all other flags. `landingpad` sets the two from `--cxx` and
//! `--cxxflags`. `$LANDINGPAD_SANITIZE` turns the sanitizers on, and so does a `-fsanitize=` among the flags.

#![forbid(unsafe_code)]

mod build;
#[doc(hidden)]
pub mod compiler;
#[doc(hidden)]
pub mod depfile;
#[doc(hidden)]
pub mod sanitize;

pub use build::Build;
#[doc(hidden)]
pub use build::search_libraries;
