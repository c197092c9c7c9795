//! Device drivers. They match on `compatible`, never on a board.

pub mod autostart;
pub mod interrupts;
pub mod power;
pub mod random;
pub mod uart;
