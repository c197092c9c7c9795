//! Finds the instructions that a return address can follow, and what a throw does at each.

use std::collections::HashSet;

use landingpad_unwind::format::WORD;
use landingpad_unwind::{Row, Rule};

use crate::frames::Function;
use crate::lsda::{Decision, Lsda};
use crate::program::{Program, Section};

/// An instruction that a return address can follow.
pub struct Call<'a> {
    pub address: u32,
    /// `None` if the unwinder must look the function up.
    pub known: Option<(&'a Row, Decision)>,
}

/// Every such instruction, in address order.
///
/// Besides calls, that is wherever hand-written code may point x30 itself: at a label of its own
/// function, into a function that ends the stack, or into code with no call frame information.
pub fn find<'a>(program: &Program, functions: &'a [Function]) -> Vec<Call<'a>> {
    let mut calls = Vec::new();
    let mut functions = functions.iter().peekable();
    for section in &program.code {
        let mut done = section.address.next_multiple_of(WORD);
        let end = section.address + section.data.len() as u32;
        loop {
            let function = functions.next_if(|function| function.start < end);
            let undescribed = instructions(section, done, function.map_or(end, |f| f.start));
            calls.extend(
                undescribed
                    .filter(|&(_, instruction)| !is_padding(instruction))
                    .map(|(address, _)| Call {
                        address,
                        known: None,
                    }),
            );
            let Some(function) = function else { break };
            find_in(program, section, function, &mut calls);
            done = function.end;
        }
    }
    calls
}

fn find_in<'a>(
    program: &Program,
    section: &Section,
    function: &'a Function,
    calls: &mut Vec<Call<'a>>,
) {
    let code = || instructions(section, function.start, function.end);
    let labels: HashSet<u32> = code().filter_map(address_taken).collect();
    let mut lsda = Lsda::open(program, function);
    // The known routines do nothing without an LSDA. Nothing is assumed of any other.
    let passive = function.personality == 0
        || function.lsda == 0 && program.language(function.personality).is_some();
    for (address, instruction) in code() {
        let next_row = function.rows.partition_point(|row| row.0 <= address);
        let row = &function.rows[next_row - 1].1;
        let known = if row.interrupt || row.return_rule() == Rule::Undefined {
            None
        } else if !is_call(instruction) && !labels.contains(&(address + WORD)) {
            continue;
        } else if passive {
            Some((row, Decision::Pass))
        } else {
            let decision = lsda.as_mut().and_then(|lsda| lsda.decide(address));
            decision.map(|decision| (row, decision))
        };
        calls.push(Call { address, known });
    }
}

/// The address and encoding of each instruction from `start` to `end`.
pub fn instructions(section: &Section, start: u32, end: u32) -> impl Iterator<Item = (u32, u32)> {
    let offset = |address: u32| address.wrapping_sub(section.address) as usize;
    let bytes = section.data.get(offset(start)..offset(end));
    let (words, _) = bytes.unwrap_or_default().as_chunks();
    (start..)
        .step_by(WORD as usize)
        .zip(words.iter().copied().map(u32::from_le_bytes))
}

/// BL, or BLR with or without authentication.
pub fn is_call(instruction: u32) -> bool {
    instruction & 0xfc00_0000 == 0x9400_0000 || instruction & 0xfeff_f000 == 0xd63f_0000
}

/// The address that an ADR computes.
fn address_taken((address, instruction): (u32, u32)) -> Option<u32> {
    let high = (instruction << 8).cast_signed() >> 13;
    let low = (instruction >> 29 & 3).cast_signed();
    (instruction & 0x9f00_0000 == 0x1000_0000).then(|| address.wrapping_add_signed(high << 2 | low))
}

/// What assemblers and linkers put between functions: zeros, NOP, or lld's trap.
fn is_padding(instruction: u32) -> bool {
    matches!(instruction, 0 | 0xd503_201f | 0xd4d4_d4d4)
}
