//! Throws through seeded random chains of Rust and C++ functions, and prints what each one does.
//!
//! A line is a chain: a letter and a depth for each destructor or handler that ran, then the result.
//! Each of those also shows that its frame's values have survived.

#![no_std]
#![no_main]

extern crate alloc;

mod links;

use alloc::vec::Vec;
use core::arch::asm;

use fastrand::Rng;
use landingpad::{panic, print, println};

const CHAINS: u64 = 300;
const LONGEST: usize = 14;

/// Calls the link of the step after its own, unless it ends a chain.
type Link = unsafe extern "C-unwind" fn(*const Step) -> u64;

#[repr(C)]
struct Step {
    link: Link,
    depth: u64,
    /// Never zero.
    seed: u64,
}

unsafe extern "C" {
    #[link_name = "chain_links"]
    safe static CXX_LINKS: [[Link; 8]; 7];
    #[link_name = "chain_ends"]
    safe static CXX_ENDS: [Link; 2];
}

/// A value for a frame to keep, which its compiler cannot work out.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn chain_value(step: &Step, number: u64) -> u64 {
    core::hint::black_box(step.seed * 8 + number)
}

/// Records `event`, and checks the values that the frame has kept.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn chain_note(step: &Step, event: u8, slot: u64, a: u64, b: u64, x: f64, y: f64) {
    let kept = [slot, a, b, x as u64, y as u64];
    assert_eq!(kept, [0, 1, 2, 3, 4].map(|it| chain_value(step, it)));
    print!("{}{} ", char::from(event), step.depth);
}

fn chain(rng: &mut Rng) -> Vec<Step> {
    let mut chosen = Vec::new();
    for _ in 0..rng.usize(1..=LONGEST) {
        let roles = match rng.bool() {
            true => &rng.choice(&CXX_LINKS).unwrap()[..],
            false => &rng.choice(&links::LINKS).unwrap()[..],
        };
        // The first two roles catch nothing. Favouring them lets an exception go further.
        let among = if rng.bool() { 2 } else { roles.len() };
        chosen.push(roles[rng.usize(..among)]);
    }
    let ends = [&CXX_ENDS[..], &links::ENDS].concat();
    chosen.extend(rng.choice(ends));
    let steps = (0..).zip(chosen).map(|(depth, link)| Step {
        link,
        depth,
        seed: rng.u64(1..1 << 40),
    });
    steps.collect()
}

/// Whether PACIASP changes a return address, which is so only on a core that has it turned on.
fn signs_return_addresses() -> bool {
    (1..=8_u64).any(|address| {
        let signed: u64;
        // SAFETY: This is PACIASP, which changes only x30.
        unsafe { asm!("hint #25", inout("x30") address => signed) };
        signed != address
    })
}

#[landingpad::main]
fn main() {
    println!("signing: {}", signs_return_addresses());
    panic::set_hook(Some(|info| {
        if info.message().as_str() != Some(links::MESSAGE) {
            println!("{info}");
        }
    }));
    for seed in 0..CHAINS {
        let steps = chain(&mut Rng::with_seed(seed));
        // SAFETY: The last step ends the chain.
        match panic::catch_unwind(|| unsafe { (steps[0].link)(steps.as_ptr()) }) {
            Ok(result) => println!("returned {result}"),
            Err(_) => println!("escaped"),
        }
    }
}
