//! The line to a program that the loader has started: its input and output, and its monitor.

use std::mem;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use landingpad_isa::TARGET;
use landingpad_wire::loader::Watch;
use landingpad_wire::monitor::{BREAK_IN, Decoder, Heard, How, MAX_DATA, Message, State};

use super::port::Port;
use crate::host::stopwatch::Stopwatch;
use crate::machine::TICK;
use crate::machine::{Core, Received, Stopped};

/// How long the monitor may take to stop, or to answer. An emulator on a busy host needs seconds.
const PATIENCE: Duration = Duration::from_secs(5);
/// How long before a break-in or a request is first sent again. The longest frame takes 50 ms.
const REPEAT: Duration = Duration::from_millis(200);
/// How long a core may take to follow the first into a stop.
const STRAGGLERS: Duration = Duration::from_secs(1);

/// A stop that the monitor has announced.
#[derive(Clone, Copy)]
pub struct Stop {
    number: u64,
    /// The core that began it.
    pub core: usize,
    /// Where the Image is.
    pub base: u64,
}

/// What the monitor says of a core.
#[derive(Clone, Copy)]
pub struct Status {
    /// Whether it has stopped, and why.
    pub state: State,
    /// The address of its registers.
    pub registers: u64,
    /// A number that goes with the state.
    pub detail: u64,
}

impl Status {
    /// Whether the core is in the monitor.
    pub fn is_stopped(&self) -> bool {
        !matches!(self.state, State::Off | State::Running)
    }
}

enum Reply {
    Done,
    Refused,
    Bytes(Vec<u8>),
    Status(Status),
}

/// What is known of the program that is running.
#[derive(Default)]
pub struct Run {
    /// Present if the program has the monitor.
    decoder: Option<Box<Decoder>>,
    watch: Watch,
    /// Output that has not been read yet.
    output: Vec<u8>,
    /// Input that the port has not taken yet.
    pub input: Vec<u8>,
    /// Whether the loader has been heard again.
    pub is_back: bool,
    /// Whether the monitor has said that a watchdog resets the board.
    pub has_watchdog: bool,
    /// The stop that the program is in.
    pub stop: Option<Stop>,
    /// The last order to go on, and how often its stop has been announced since.
    resumed: Option<(Message<'static>, u32)>,
    tag: u8,
    reply: Option<Reply>,
    /// How often the size of a transfer has been halved, because frames were lost.
    caution: u32,
    /// How long the last request took.
    latency: Duration,
}

impl Run {
    /// A run whose `first` bytes have come.
    pub fn new(has_monitor: bool, first: &[u8]) -> Self {
        let decoder = has_monitor.then(Box::default);
        let mut run = Self {
            decoder,
            ..Self::default()
        };
        run.hear(first);
        run
    }

    /// Whether the program has the monitor.
    pub fn has_monitor(&self) -> bool {
        self.decoder.is_some()
    }

    fn hear(&mut self, bytes: &[u8]) {
        let Some(mut decoder) = self.decoder.take() else {
            return self.is_back |= self.watch.push(bytes, &mut self.output);
        };
        for &byte in bytes {
            // In a stop the program prints nothing, so other bytes are left of a damaged frame.
            let mut dropped = Vec::new();
            let output = if self.stop.is_some() {
                &mut dropped
            } else {
                &mut self.output
            };
            let mut other = |byte| self.is_back |= self.watch.push(&[byte], output);
            if let Some(Heard::Frame(tag, message)) = decoder.push(byte, &mut other) {
                self.note(tag, message);
            }
        }
        self.decoder = Some(decoder);
    }

    fn note(&mut self, tag: u8, message: Message<'_>) {
        match message {
            Message::Started { watchdog } => self.has_watchdog = watchdog,
            Message::Stopped { stop, core, base } => match &mut self.resumed {
                Some((Message::Resume { stop: ended, .. }, count)) if *ended == stop => *count += 1,
                _ => {
                    self.stop = Some(Stop {
                        number: stop,
                        core: core as usize,
                        base,
                    })
                }
            },
            _ if tag != self.tag => {}
            Message::Done => self.reply = Some(Reply::Done),
            Message::Refused => self.reply = Some(Reply::Refused),
            Message::Bytes(bytes) => self.reply = Some(Reply::Bytes(bytes.into())),
            Message::Status {
                state,
                registers,
                detail,
            } => {
                self.reply = Some(Reply::Status(Status {
                    state,
                    registers,
                    detail,
                }));
            }
            _ => {}
        }
    }
}

/// Sends one message to a monitor.
pub fn send(port: &mut Port, tag: u8, message: Message<'_>) -> Result<()> {
    let mut frame = Vec::new();
    message.send(tag, &mut |byte| frame.push(byte));
    port.write(&frame)
}

/// A running program, and the port to it.
pub struct Link<'a> {
    pub(super) port: &'a mut Port,
    /// What is known of the program.
    pub run: &'a mut Run,
}

impl Link<'_> {
    /// Takes in what comes within `wait`.
    pub fn listen(&mut self, wait: Duration) -> Result<()> {
        self.run.hear(&self.port.read(wait)?);
        // The first reminder may have crossed the order. A second means that the order was lost.
        if let Some((order, count @ 2..)) = &mut self.run.resumed {
            *count = 0;
            send(self.port, 0, *order)?;
        }
        Ok(())
    }

    /// Passes input on, and waits at most `wait` for output.
    pub fn exchange(&mut self, wait: Duration) -> Result<Received> {
        if !self.run.input.is_empty() && self.run.stop.is_none() {
            let taken = self.port.offer(&self.run.input)?;
            self.run.input.drain(..taken);
        }
        if self.run.output.is_empty() && !self.run.is_back {
            self.listen(wait)?;
        }
        Ok(match mem::take(&mut self.run.output) {
            output if !output.is_empty() => Received::Bytes(output),
            _ if self.run.is_back => Received::Ended,
            _ => Received::Nothing,
        })
    }

    /// Asks the program to stop, and gives it a moment.
    pub fn knock(&mut self) -> Result<()> {
        self.port.write(&BREAK_IN)?;
        let started = Instant::now();
        while self.run.stop.is_none() && !self.run.is_back && started.elapsed() < REPEAT {
            self.listen(TICK)?;
        }
        Ok(())
    }

    /// Stops the program.
    pub fn break_in(&mut self) -> Result<()> {
        let started = Instant::now();
        while self.run.stop.is_none() {
            if self.run.is_back {
                bail!("the board has reset itself");
            } else if started.elapsed() >= PATIENCE {
                bail!(
                    "no core answers the break-in, so each has its interrupts masked or has failed"
                );
            }
            self.knock()?;
        }
        Ok(())
    }

    /// Sends `request` once, and waits at most `wait` for its reply.
    fn attempt(&mut self, request: Message<'_>, wait: Duration) -> Result<Option<Reply>> {
        send(self.port, self.run.tag, request)?;
        let started = Instant::now();
        while self.run.reply.is_none() && !self.run.is_back && started.elapsed() < wait {
            self.listen(TICK)?;
        }
        Ok(self.run.reply.take())
    }

    /// Sends the request that `make` gives for a limit on its data, until it is answered. Doing a
    /// request twice does no harm. Returns the limit too.
    fn ask_within<'m>(&mut self, make: impl Fn(usize) -> Message<'m>) -> Result<(Reply, usize)> {
        let (started, mut last) = (Instant::now(), None);
        for attempt in 1.. {
            let limit = MAX_DATA >> self.run.caution;
            let request = make(limit);
            if last.replace(request) != Some(request) {
                (self.run.tag, self.run.reply) = (self.run.tag.wrapping_add(1), None);
            }
            // Repeats that come faster than a slow line answers would pile up in front of the next.
            let wait = (2 * self.run.latency).clamp(REPEAT, PATIENCE / 2) * attempt;
            if let Some(reply) = self.attempt(request, wait)? {
                self.run.latency = started.elapsed();
                return Ok((reply, limit));
            } else if self.run.is_back {
                bail!("the board has reset itself");
            } else if started.elapsed() >= 2 * PATIENCE {
                break;
            }
            self.run.caution = (self.run.caution + u32::from(attempt % 3 == 0)).min(3);
        }
        bail!("the monitor on the board has stopped answering")
    }

    /// Makes a request that only has an effect, and returns whether it was carried out.
    pub fn order(&mut self, request: Message<'_>) -> Result<bool> {
        Ok(matches!(self.ask_within(|_| request)?.0, Reply::Done))
    }

    /// Changes memory, and returns whether all of it was writable.
    pub fn write(&mut self, mut address: u64, mut rest: &[u8]) -> Result<bool> {
        while !rest.is_empty() {
            let part = |limit: usize| &rest[..limit.min(rest.len())];
            let (Reply::Done, limit) = self.ask_within(|limit| Message::Write {
                address,
                bytes: part(limit),
            })?
            else {
                return Ok(false);
            };
            (address, rest) = (
                address.wrapping_add(limit as u64),
                &rest[part(limit).len()..],
            );
        }
        Ok(true)
    }

    /// What the monitor says of `core`, if the board has it.
    pub fn status(&mut self, core: usize) -> Result<Option<Status>> {
        Ok(match self.ask_within(|_| Message::Core(core as u64))?.0 {
            Reply::Status(status) => Some(status),
            _ => None,
        })
    }

    /// The same of every core, once those that can stop have done so. Cores that `were` running
    /// through the last stop are not waited for.
    pub fn statuses(&mut self, were: &[Status]) -> Result<Vec<Status>> {
        let (mut started, mut all) = (Stopwatch::start(), Vec::new());
        while let Some(status) = self.status(all.len())? {
            let was_running = were
                .get(all.len())
                .is_some_and(|it| it.state == State::Running);
            if status.state != State::Running || was_running || started.elapsed() >= STRAGGLERS {
                all.push(status);
            }
        }
        Ok(all)
    }

    /// Ends the stop, if there is one.
    pub fn resume(&mut self, core: usize, how: How) -> Result<()> {
        let Some(stop) = self.run.stop.take() else {
            return Ok(());
        };
        let order = Message::Resume {
            stop: stop.number,
            core: core as u64,
            how,
        };
        self.run.resumed = Some((order, 0));
        send(self.port, 0, order)
    }

    /// Resets a board that is in a stop, and returns whether it is known to have done so.
    pub fn reset(&mut self) -> bool {
        self.run.stop.is_some() && (self.order(Message::Reset).unwrap_or(false) || self.run.is_back)
    }
}

impl Stopped for Link<'_> {
    fn cores(&mut self) -> Result<Vec<Core>> {
        let core = |link: &mut Self, status: Status| {
            let registers = match status.state {
                State::Off => return Ok(Core::Off),
                State::Running => None,
                _ => link.read(status.registers, TARGET.debug.interrupt_mask.0 + 1)?,
            };
            Ok(registers.map_or(Core::Masked, Core::Stopped))
        };
        self.statuses(&[])?
            .into_iter()
            .map(|status| core(self, status))
            .collect()
    }

    fn base(&mut self, _: &[u8], _: &[Core]) -> Result<u64> {
        Ok(self.run.stop.map_or(0, |stop| stop.base))
    }

    fn read(&mut self, address: u64, size: usize) -> Result<Option<Vec<u8>>> {
        let mut all = Vec::new();
        while let left @ 1.. = size.saturating_sub(all.len()) {
            let address = address.wrapping_add(all.len() as u64);
            match self
                .ask_within(|limit| Message::Read {
                    address,
                    size: left.min(limit) as u64,
                })?
                .0
            {
                Reply::Bytes(bytes) if !bytes.is_empty() => all.extend(bytes),
                _ => return Ok(None),
            }
        }
        all.truncate(size);
        Ok(Some(all))
    }
}
