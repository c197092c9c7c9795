//! Answers a program's questions about files, while it runs. Nothing here writes to a file.

pub mod grant;
pub mod refusals;

use std::time::Duration;

use anyhow::Result;
use landingpad_files::errno::EINVAL;
use landingpad_files::source::{Folders, Question, Source};
use landingpad_wire::event::ESCAPE;
use landingpad_wire::files::{self, MOST_IN_MEMORY, MOST_ON_LINE, Outcome, Request, way};
use landingpad_wire::input::Excess;
use landingpad_wire::split::{Event, Piece, Splitter};

use crate::link::files::switch;
use crate::machine::{Machine, Received, Stopped};
use grant::Grant;

/// `machine`, on which each program that can ask for files gets those of `grant`. When the result is
/// dropped, it says what was refused.
pub fn serve(machine: Box<dyn Machine>, grant: Option<&Grant>) -> Box<dyn Machine> {
    let Some(grant) = grant.cloned() else {
        return machine;
    };
    Box::new(Serving {
        machine,
        grant,
        folders: None,
        way: 0,
        splitter: Splitter::default(),
        is_in_event: false,
    })
}

struct Serving {
    machine: Box<dyn Machine>,
    grant: Grant,
    /// From the first question on.
    folders: Option<Folders>,
    /// How the running program is answered, or zero if it cannot ask.
    way: u8,
    /// It sees only the lines that may hold an event.
    splitter: Splitter,
    is_in_event: bool,
}

impl Serving {
    fn hear(&mut self, mut bytes: &[u8]) -> Result<()> {
        while let Some(start) = if self.is_in_event {
            Some(0)
        } else {
            memchr::memchr(ESCAPE, bytes)
        } {
            let end = memchr::memchr(b'\n', &bytes[start..]).map(|len| start + len + 1);
            let (line, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
            for piece in self.splitter.push(&line[start..]) {
                if let Piece::Event(Event::File(words)) = piece {
                    Request::parse(&words)
                        .map(|request| self.answer(&request))
                        .transpose()?;
                }
            }
            (bytes, self.is_in_event) = (rest, end.is_none());
            if self.is_in_event {
                break;
            }
        }
        Ok(())
    }

    fn answer(&mut self, request: &Request<&str>) -> Result<()> {
        let folders = match &mut self.folders {
            Some(folders) => folders,
            none => none.insert(self.grant.open()?),
        };
        let most = if self.way == way::MEMORY {
            MOST_IN_MEMORY
        } else {
            MOST_ON_LINE
        };
        let mut piece = vec![0; most.min(request.size as usize)];
        let question = Question::parse(request.question).ok_or(EINVAL);
        let result = question.and_then(|it| folders.answer(&it, request.offset, &mut piece));
        piece.truncate(result.unwrap_or(0));
        let outcome = Outcome {
            tag: request.tag,
            result: result.map(|len| len as u32),
        };
        let ([for_piece, for_outcome], word) = (request.places, u64::from(outcome).to_le_bytes());
        match self.way {
            way::MEMORY => self
                .machine
                .store(&[(for_piece, &piece), (for_outcome, &word)]),
            _ => self.machine.write(&files::frame(outcome, &piece)),
        }
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        if let Some(folders) = &self.folders {
            refusals::tell(folders.refused());
        }
    }
}

#[deny(clippy::missing_trait_methods)]
impl Machine for Serving {
    fn boot(&mut self, image: &[u8], bootargs: &str) -> Result<()> {
        (self.way, self.splitter, self.is_in_event) = (0, Splitter::default(), false);
        let Some(place) = switch(image) else {
            return self.machine.boot(image, bootargs);
        };
        self.way = if self.can_store() {
            way::MEMORY
        } else {
            way::LINE
        };
        let mut image = image.to_vec();
        image[place] = self.way;
        self.machine.boot(&image, bootargs)
    }

    fn read(&mut self, wait: Duration) -> Result<Received> {
        let received = self.machine.read(wait)?;
        if let (Received::Bytes(bytes), 1..) = (&received, self.way) {
            self.hear(bytes)?;
        }
        Ok(received)
    }

    /// Input that is not paced would pile up in front of an answer on the line.
    fn excess_input(&self) -> Excess {
        match self.way {
            way::LINE => Excess::IsLost,
            _ => self.machine.excess_input(),
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.machine.write(bytes)
    }

    fn can_store(&self) -> bool {
        self.machine.can_store()
    }

    fn store(&mut self, pieces: &[(u64, &[u8])]) -> Result<()> {
        self.machine.store(pieces)
    }

    fn slowness(&self) -> u32 {
        self.machine.slowness()
    }

    fn explain_silence(&self) -> String {
        self.machine.explain_silence()
    }

    fn stop(&mut self) -> Result<Box<dyn Stopped + '_>> {
        self.machine.stop()
    }

    fn recover(&mut self) -> Result<()> {
        self.machine.recover()
    }
}
