//! Telling the host what has happened: the console's output, backtraces, faults, the end of a run.

pub mod backtrace;
pub mod console;
#[cfg(heap_checks)]
mod damage;
pub mod end;
mod failure;
pub mod fault;
pub mod screen;
