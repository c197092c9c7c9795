//! Console input that arrives by interrupt, and waits in a buffer.

use alloc::collections::VecDeque;
use alloc::sync::Arc;
use core::convert::Infallible;
use core::fmt;

use embedded_io::{ErrorType, Read, ReadReady};

use crate::drivers::uart::Uart;
use crate::irq::{self, Cause, Handler, masked, wait};
use crate::sync::Mutex;
use crate::{alert, cores, platform, smp};

const CAPACITY: usize = 4096;

/// Receives the console's input while the program does other things, and lets a reader sleep.
///
/// It holds up to 4 KiB. While that is full, input stays in the UART, which loses what does not fit
/// its own FIFO. [`Console`](super::Console) gets no input until this is dropped.
pub struct Input {
    buffer: Arc<Mutex<Buffer>>,
    _handler: Handler,
}

/// Locked with interrupts masked.
struct Buffer {
    uart: Uart,
    bytes: VecDeque<u8>,
    /// The core that last looked for input.
    reader: usize,
    is_open: bool,
}

impl Buffer {
    /// Empties the UART into the buffer, and lets it interrupt only if there is room for more.
    fn fill(&mut self) {
        let mut byte = [0];
        while self.has_room()
            && self.uart.read_ready() == Ok(true)
            && self.uart.read(&mut byte) == Ok(1)
        {
            self.bytes.extend(byte);
        }
        self.uart.interrupt_on_input(self.has_room());
    }

    fn has_room(&self) -> bool {
        self.is_open && self.bytes.len() < CAPACITY
    }
}

impl Input {
    /// Attaches a handler to the console's UART. There can be one `Input` at a time.
    pub fn new() -> Result<Self, irq::Error> {
        let (compatible, base) = platform::console();
        let is_console = |node: &platform::Node<'_>| {
            landingpad_platform::Uart::from_node(node).is_some_and(|uart| uart.base == base)
        };
        let node = platform::tree()
            .find_compatible(compatible)
            .find(is_console);
        let (node, uart) = (node.zip(super::uart())).ok_or(irq::Error(Cause::NoConsoleNode))?;
        let buffer = Arc::new(Mutex::new(Buffer {
            uart,
            bytes: VecDeque::with_capacity(CAPACITY),
            reader: smp::current(),
            is_open: true,
        }));
        let shared = Arc::clone(&buffer);
        let handler = irq::attach(&node, 0, move || {
            let mut buffer = shared.lock();
            buffer.fill();
            if buffer.reader != smp::current() {
                wait::wake(&cores::all()[buffer.reader]);
            }
        })?;
        masked(|| buffer.lock().fill());
        Ok(Self {
            buffer,
            _handler: handler,
        })
    }

    fn has_bytes(&self) -> bool {
        masked(|| {
            let mut buffer = self.buffer.lock();
            buffer.reader = smp::current();
            // The handler cannot run if the caller has masked interrupts.
            buffer.fill();
            !buffer.bytes.is_empty()
        })
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        masked(|| {
            let mut buffer = self.buffer.lock();
            buffer.is_open = false;
            buffer.fill();
        });
    }
}

impl ErrorType for Input {
    type Error = Infallible;
}

impl Read for Input {
    /// Sleeps until there is input, and returns what has come. The wait is [alertable](alert).
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, Infallible> {
        alert::wait(wait::NEVER, &mut || bytes.is_empty() || self.has_bytes());
        Ok(masked(|| {
            let mut buffer = self.buffer.lock();
            let count = bytes.len().min(buffer.bytes.len());
            for (slot, byte) in bytes.iter_mut().zip(buffer.bytes.drain(..count)) {
                *slot = byte;
            }
            buffer.fill();
            count
        }))
    }
}

impl ReadReady for Input {
    fn read_ready(&mut self) -> Result<bool, Infallible> {
        Ok(self.has_bytes())
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").finish_non_exhaustive()
    }
}
