//! What the shadow's bytes mean.
//!
//! Each stands for an aligned granule of eight bytes. Zero allows them all, 1 to 7 allow that many at
//! the start, and a byte with its top bit set is poison, which allows none and says why.

use core::ops::Range;

/// The bytes that one byte of the shadow stands for.
pub const GRANULE: usize = 8;

/// The heap's memory that is in no block.
pub const HEAP: u8 = 0xfa;
/// A block that has been freed.
pub const FREED: u8 = 0xfd;
/// The start of a frame, which holds its description. The compilers write this one themselves.
pub const FRAME_START: u8 = 0xf1;
/// Between a frame's variables.
pub const FRAME_MIDDLE: u8 = 0xf2;
/// Behind the last of them.
pub const FRAME_END: u8 = 0xf3;
/// A variable whose scope has ended.
pub const OUT_OF_SCOPE: u8 = 0xf8;
/// Behind a static.
pub const STATIC: u8 = 0xf9;
/// Around a block of `alloca`'s, or an array of variable length.
pub const ALLOCA: u8 = 0xca;
/// What the program has poisoned itself.
pub const BY_PROGRAM: u8 = 0xf7;

/// The numbers of the granules that `range` touches.
pub fn granules(range: &Range<usize>) -> Range<usize> {
    range.start / GRANULE..range.end.div_ceil(GRANULE)
}

/// The first address in `range` that must not be used. `shadow` is that of its [`granules`].
#[inline]
pub fn first_poisoned(shadow: &[u8], range: &Range<usize>) -> Option<usize> {
    let (words, _) = shadow.as_chunks::<8>();
    let clear = 8 * words.iter().take_while(|it| **it == [0; 8]).count();
    // Each byte is read once, since a handler that throws may clear a stack's at any time.
    let mut rest = shadow[clear..].iter().copied().zip(clear..);
    let (byte, index) = rest.find(|&(byte, _)| byte != 0)?;
    let first = (range.start / GRANULE + index) * GRANULE + allowed(byte);
    Some(first.max(range.start)).filter(|first| range.contains(first))
}

/// The byte of a granule that held `byte`, once the bytes at `part` of it are poisoned too. It can
/// only allow a run at its start, so bytes before an allowed one stay allowed.
pub fn with_poison(byte: u8, part: Range<usize>, poison: u8) -> u8 {
    let allowed = allowed(byte);
    match part.start {
        _ if part.is_empty() || part.end < allowed || part.start >= allowed => byte,
        0 => poison,
        start => start as u8,
    }
}

/// The byte of a granule that held `byte`, once at least its first `count` bytes are allowed.
pub fn with_allowed(byte: u8, count: usize) -> u8 {
    match count > allowed(byte) {
        true => (count % GRANULE) as u8,
        false => byte,
    }
}

fn allowed(byte: u8) -> usize {
    match byte as i8 {
        0 => GRANULE,
        count => count.max(0) as usize,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The test that the compilers make of a single byte.
    fn is_bad(byte: u8, address: usize) -> bool {
        byte != 0 && (address & 7) as i8 >= byte as i8
    }

    #[test]
    fn a_range_is_checked_as_each_of_its_bytes_would_be() {
        let mut random = fastrand::Rng::with_seed(27);
        for _ in 0..20_000 {
            let mut shadow = [0; 40];
            for _ in 0..random.usize(..3) {
                shadow[random.usize(..40)] = random.choice([1, 4, 7, HEAP, FREED]).unwrap();
            }
            let start = random.usize(..=320);
            let range = start..random.usize(start..=320);
            let expected = range.clone().find(|&at| is_bad(shadow[at / 8], at));
            let found = first_poisoned(&shadow[granules(&range)], &range);
            assert_eq!(found, expected, "{range:?} of {shadow:x?}");
        }
    }

    #[test]
    fn poison_never_reaches_a_byte_that_was_not_named() {
        for byte in [0, 1, 5, 7, HEAP] {
            for (start, end) in (0..=8).flat_map(|end| (0..=end).map(move |start| (start, end))) {
                let poisoned = with_poison(byte, start..end, BY_PROGRAM);
                let cleared = with_allowed(byte, end);
                for at in 0..8 {
                    let reaches_the_rest = (end..8).all(|at| is_bad(byte, at));
                    let is_named = (start..end).contains(&at) && reaches_the_rest;
                    assert_eq!(is_bad(poisoned, at), is_bad(byte, at) || is_named);
                    assert_eq!(is_bad(cleared, at), is_bad(byte, at) && at >= end);
                }
            }
        }
    }
}
