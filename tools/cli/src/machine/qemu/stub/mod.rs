//! QEMU's GDB stub, through which a guest is stopped and read with no help from it.
//!
//! It is at the other end of a pair of sockets, so nothing else can reach it.

mod harts;

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use landingpad_isa::{Isa, RISCV64};
use landingpad_linker::HEADER_SIZE;

use crate::machine::Registers;
use crate::machine::{Core, Stopped};

const PATIENCE: Duration = Duration::from_secs(10);
/// An Image lies at a multiple of this, and under UEFI at no larger one.
const ALIGNMENT: u64 = 4096;

/// A packet may have 4,096 characters, and each byte takes two.
const PACKET_BYTES: usize = 2016;
/// How many packets are sent before their replies are read, which must fit the socket meanwhile.
const BATCH: usize = 32;

pub struct Stub(BufReader<UnixStream>, &'static Isa);

/// Whether `args` leave the stub to us. There is only one, and semihosting would call through it.
pub fn is_free(args: &[OsString]) -> bool {
    let mut flags = args
        .iter()
        .filter_map(|arg| arg.to_str()?.strip_prefix('-'));
    !flags.any(|flag| {
        matches!(
            flag.trim_start_matches('-'),
            "s" | "gdb" | "semihosting" | "semihosting-config"
        )
    })
}

impl Stub {
    /// Has QEMU's `command` serve its stub to the result.
    #[expect(
        unsafe_code,
        reason = "there is no safe way to act between fork and exec"
    )]
    pub fn attach(command: &mut Command, isa: &'static Isa) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(PATIENCE))?;
        let device = format!("socket,id=landingpad-stub,fd={}", theirs.as_raw_fd());
        command.args(["-chardev", &device, "-gdb", "chardev:landingpad-stub"]);
        let inherit = move || {
            Ok(rustix::io::fcntl_setfd(
                &theirs,
                rustix::io::FdFlags::empty(),
            )?)
        };
        // SAFETY: The closure makes one system call, and neither allocates nor takes a lock.
        unsafe { command.pre_exec(inherit) };
        Ok(Self(BufReader::new(ours), isa))
    }

    /// Stops the guest.
    pub fn interrupt(&mut self) -> Result<()> {
        // A guest that is halted already does not answer the first byte, and a running one answers
        // twice. The last packet tells where those answers end.
        self.0.get_mut().write_all(b"\x03")?;
        self.send("qC")?;
        while !self.receive()?.starts_with("QC") {}
        Ok(())
    }

    /// Stops the guest, writes each of `pieces` at its address, and lets the guest go on.
    /// If the guest has ended meanwhile, that is for the next read of its output to tell.
    pub fn store(&mut self, pieces: &[(u64, &[u8])]) -> Result<()> {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        self.write_memory(pieces)
            .or_else(|error| match error.downcast_ref().map(io::Error::kind) {
                Some(BrokenPipe | ConnectionReset | UnexpectedEof) => Ok(()),
                _ => Err(error),
            })
    }

    fn write_memory(&mut self, pieces: &[(u64, &[u8])]) -> Result<()> {
        self.interrupt()?;
        let packets = pieces.iter().flat_map(|&(address, bytes)| {
            (bytes.chunks(PACKET_BYTES).enumerate()).map(move |(index, part)| {
                (address.wrapping_add((index * PACKET_BYTES) as u64), part)
            })
        });
        for batch in packets.collect::<Vec<_>>().chunks(BATCH) {
            let write = |&(address, part): &(u64, &[u8])| write_packet(address, part);
            (self.0.get_mut()).write_all(&batch.iter().map(write).collect::<Vec<_>>().concat())?;
            for (address, _) in batch {
                ensure!(
                    !self.receive()?.starts_with('E'),
                    "the program has no memory at {address:#x}"
                );
            }
        }
        Ok(self.send("c")?)
    }

    fn send(&mut self, packet: &str) -> io::Result<()> {
        let sum = packet.bytes().fold(0, u8::wrapping_add);
        self.0
            .get_mut()
            .write_all(format!("${packet}#{sum:02x}").as_bytes())
    }

    fn receive(&mut self) -> Result<String> {
        let mut packet = Vec::new();
        let mut read = || {
            self.0.skip_until(b'$')?;
            self.0.read_until(b'#', &mut packet)?;
            self.0.read_exact(&mut [0; 2])?;
            self.0.get_mut().write_all(b"+")
        };
        read().context("QEMU's GDB stub does not answer")?;
        packet.pop();
        Ok(String::from_utf8_lossy(&packet).into_owned())
    }

    fn ask(&mut self, packet: &str) -> Result<String> {
        self.send(packet)?;
        self.receive()
    }
}

/// The packet that writes `bytes` at `address`.
fn write_packet(address: u64, bytes: &[u8]) -> Vec<u8> {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    let mut packet = format!("$M{address:x},{:x}:", bytes.len()).into_bytes();
    let mut sum = packet[1..].iter().fold(0, |sum, &it| sum + usize::from(it));
    let mut at = packet.len();
    packet.resize(at + 2 * bytes.len(), 0);
    // Megabytes pass through here, and this form is quick in a debug build too.
    let (digits, mut rest) = (&mut packet[..], bytes);
    while let [byte, after @ ..] = rest {
        (digits[at], digits[at + 1]) = (DIGITS[*byte as usize >> 4], DIGITS[*byte as usize & 15]);
        (sum, at, rest) = (
            sum + digits[at] as usize + digits[at + 1] as usize,
            at + 2,
            after,
        );
    }
    packet.extend(format!("#{:02x}", sum as u8).bytes());
    packet
}

/// The bytes in a reply, unless it is an error, which has an odd length.
fn bytes_of(reply: &str) -> Option<Vec<u8>> {
    let byte = |at| u8::from_str_radix(reply.get(at..at + 2)?, 16).ok();
    (0..reply.len()).step_by(2).map(byte).collect()
}

impl Stopped for &mut Stub {
    fn cores(&mut self) -> Result<Vec<Core>> {
        if *self.1 == RISCV64 {
            return harts::read(self);
        }
        let mut cores = Vec::new();
        while self.ask(&format!("Hg{:x}", cores.len() + 1))? == "OK" {
            let registers = bytes_of(&self.ask("g")?).unwrap_or_default();
            ensure!(
                registers.len() > self.1.debug.interrupt_mask.0,
                "QEMU gave too few registers"
            );
            cores.push(Core::Stopped(registers));
        }
        // All cores share one address space, and the first has its MMU on before any other.
        self.ask("Hg1")?;
        Ok(cores)
    }

    fn base(&mut self, image: &[u8], cores: &[Core]) -> Result<u64> {
        // A core that has jumped astray may still have its return address.
        let columns = [Registers::pc, Registers::link];
        for (core, column) in columns
            .iter()
            .flat_map(|column| cores.iter().map(move |core| (core, column)))
        {
            let Core::Stopped(registers) = core else {
                continue;
            };
            let address = column(&Registers::from_bytes(self.1, registers));
            let lowest = address
                .saturating_sub(image.len() as u64)
                .div_ceil(ALIGNMENT);
            for base in (lowest..=address / ALIGNMENT)
                .rev()
                .map(|it| it * ALIGNMENT)
            {
                if self
                    .read(base, HEADER_SIZE)?
                    .is_some_and(|header| image.starts_with(&header))
                {
                    return Ok(base);
                }
            }
        }
        bail!("no core is in the program")
    }

    fn read(&mut self, address: u64, size: usize) -> Result<Option<Vec<u8>>> {
        let reply = self.ask(&format!("m{address:x},{size:x}"))?;
        Ok(bytes_of(&reply).filter(|bytes| bytes.len() == size))
    }
}
