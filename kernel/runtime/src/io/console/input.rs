//! Console input that arrives by interrupt, and waits in a buffer.

use alloc::collections::VecDeque;
use core::convert::Infallible;
use core::fmt;
use core::time::Duration;

use embedded_io::{ErrorType, Read, ReadReady};
use landingpad_platform::uart::{ns16550, pl011};

use super::receive;
use crate::base::platform;
use crate::base::sync::Mutex;
use crate::base::time::Instant;
use crate::base::upcalls::RECEIVE;
use crate::cores::irq::{self, Cause, Handler, masked, wait};
use crate::cores::timer::{self, Timer};
use crate::cores::{alert, smp};
use crate::drivers::uart::{Port, Uart};
use crate::report::console;

const CAPACITY: usize = 4096;

/// How often a twin is looked at. Its interrupt is behind PCIe, on a line that it shares with the
/// header's pins. At 115200 baud its FIFO fills in 2.8 ms.
const TWIN_PERIOD: Duration = Duration::from_millis(1);

/// Present while there is an [`Input`]. Locked with interrupts masked.
static BUFFER: Mutex<Option<Buffer>> = Mutex::new(None);

/// Receives the console's input while the program does other things, and lets a reader sleep.
///
/// It holds up to 4 KiB. While that is full, input stays in the UART, which loses what does not fit
/// its own FIFO. [`Console`](super::Console) gets no input until this is dropped.
pub struct Input {
    _handler: Handler,
    _twin: Option<Timer>,
}

struct Buffer {
    uart: Uart,
    is_k3: bool,
    bytes: VecDeque<u8>,
    /// The core that last looked for input.
    reader: usize,
}

impl Buffer {
    /// Empties the UART into the buffer, and lets it interrupt only if there is room for more.
    fn fill(&mut self) {
        if self.is_k3 {
            ns16550::end_k3_timeout(&self.uart);
        }
        self.uart.acknowledge();
        while self.has_room()
            && let Some(byte) = receive::take()
        {
            self.bytes.push_back(byte);
        }
        self.uart.interrupt_on_input(self.has_room());
    }

    fn fill_and_wake(&mut self) {
        let progress = |buffer: &Self| (buffer.bytes.len(), receive::has_ended());
        let before = progress(self);
        self.fill();
        if progress(self) != before && self.reader != smp::current() {
            wait::wake(self.reader);
        }
    }

    fn has_room(&self) -> bool {
        self.bytes.len() < CAPACITY
    }
}

/// Takes what the UART has received, unless another core is doing so. Interrupts must be masked.
fn on_input() {
    if let Some(Some(buffer)) = BUFFER.try_lock().as_deref_mut() {
        buffer.fill_and_wake();
    }
}

/// The handler waits for that other core, since a UART that signals by an edge does so only once.
fn on_interrupt() {
    if let Some(buffer) = &mut *BUFFER.lock() {
        buffer.fill_and_wake();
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
        let (node, uart) = (node.zip(console::uart())).ok_or(irq::Error(Cause::NoConsoleNode))?;
        let bytes = VecDeque::with_capacity(CAPACITY);
        if let Some(twin) = uart.twin() {
            console::drain();
            pl011::enable_fifos(&twin);
        }
        masked(|| {
            let handler = irq::attach(&node, uart.kind().input_interrupt(), on_interrupt)?;
            let twin = uart.twin().map(|_| timer::every(TWIN_PERIOD, on_input));
            let (twin, reader) = (twin.transpose()?, smp::current());
            let buffer = Buffer {
                uart,
                is_k3: compatible == "ti,am654-uart",
                bytes,
                reader,
            };
            BUFFER.lock().insert(buffer).fill();
            RECEIVE.set(Some(on_input));
            Ok(Self {
                _handler: handler,
                _twin: twin,
            })
        })
    }

    fn with_buffer<R>(&self, work: impl FnOnce(&mut Buffer) -> R) -> R {
        masked(|| work(BUFFER.lock().as_mut().expect("an `Input` has a buffer")))
    }

    fn is_ready(&self) -> bool {
        let is_ready = self.with_buffer(|buffer| {
            buffer.reader = smp::current();
            // The handler cannot run if the caller has masked interrupts.
            buffer.fill();
            !buffer.bytes.is_empty() || receive::has_ended()
        });
        receive::acknowledge();
        is_ready
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        RECEIVE.set(None);
        masked(|| {
            if let Some(buffer) = BUFFER.lock().take() {
                buffer.uart.interrupt_on_input(false);
            }
        });
    }
}

impl ErrorType for Input {
    type Error = Infallible;
}

impl Read for Input {
    /// Sleeps until there is input, and returns what has come: nothing at its end. The wait is
    /// [alertable](alert).
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, Infallible> {
        alert::wait(Instant::NEVER, &mut || bytes.is_empty() || self.is_ready());
        Ok(self.with_buffer(|buffer| {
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
        Ok(self.is_ready())
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").finish_non_exhaustive()
    }
}
