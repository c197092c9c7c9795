//! Keeps the last few blocks of files from a source that is slow to ask.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use super::{Question, Source, piece};
use crate::Result;
use crate::errno::ENOMEM;

const MOST_BYTES: usize = 4 << 20;
const MOST_BLOCKS: usize = 1024;

/// A source whose files are fetched in blocks.
pub struct Cached<S> {
    source: S,
    block_size: usize,
    /// Each with its file and its offset. The latest is first.
    blocks: VecDeque<((u64, u64), Vec<u8>)>,
    bytes: usize,
}

impl<S: Source> Cached<S> {
    /// Fetches from `source` in blocks of `block_size` bytes.
    pub fn new(source: S, block_size: usize) -> Self {
        Self {
            source,
            block_size,
            blocks: VecDeque::new(),
            bytes: 0,
        }
    }

    fn block(&mut self, file: u64, offset: u64) -> Result<&[u8]> {
        if let Some(index) = self.blocks.iter().position(|it| it.0 == (file, offset)) {
            return Ok(&self.blocks[index].1);
        }
        while self.bytes + self.block_size > MOST_BYTES || self.blocks.len() == MOST_BLOCKS {
            self.bytes -= self.blocks.pop_back().ok_or(ENOMEM)?.1.len();
        }
        let mut block = Vec::new();
        block.try_reserve_exact(self.block_size).or(Err(ENOMEM))?;
        block.resize(self.block_size, 0);
        let count = (self.source).answer(&Question::Read(file), offset, &mut block)?;
        block.truncate(count);
        block.shrink_to_fit();
        self.bytes += count;
        self.blocks.push_front(((file, offset), block));
        Ok(&self.blocks[0].1)
    }
}

impl<S: Source> Source for Cached<S> {
    fn answer(&mut self, question: &Question, offset: u64, into: &mut [u8]) -> Result<usize> {
        let &Question::Read(file) = question else {
            return self.source.answer(question, offset, into);
        };
        let (size, mut count) = (self.block_size, 0);
        while count < into.len() {
            let at = offset + count as u64;
            let within = at % size as u64;
            let block = self.block(file, at - within)?;
            count += piece(block, within, &mut into[count..]);
            if block.len() < size {
                break;
            }
        }
        Ok(count)
    }
}
