//! What a program exchanges with its host: the console, log records, arguments and the exit status.

pub mod console;
pub mod entropy;
pub mod env;
pub mod errors;
pub mod logger;
pub mod process;
