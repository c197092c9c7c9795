//! The description that the compilers give of a frame's variables.
//!
//! It is their count, and for each its offset, its size, the length of its name, and that name, which
//! may end in a colon and a line. Spaces stand between all of those.

use core::ops::Range;

/// One variable.
#[derive(Debug, PartialEq, Eq)]
pub struct Variable<'a> {
    /// Its bytes, counted from the start of the frame.
    pub bytes: Range<usize>,
    /// Its name.
    pub name: &'a [u8],
}

/// The variable that holds the byte at `offset`, or else the nearest.
pub fn nearest(mut description: &[u8], offset: usize) -> Option<Variable<'_>> {
    let count = number(&mut description)?;
    let variables = (0..count).map_while(|_| {
        let (start, size) = (number(&mut description)?, number(&mut description)?);
        let length = number(&mut description)?;
        let name = description.split_off(..length)?;
        description.split_off_first();
        let colon = name.iter().rposition(|byte| !byte.is_ascii_digit());
        Some(Variable {
            bytes: start..start.checked_add(size)?,
            name: &name[..colon.filter(|&at| name[at] == b':').unwrap_or(length)],
        })
    });
    variables.min_by_key(|it| offset.abs_diff(offset.clamp(it.bytes.start, it.bytes.end)))
}

fn number(text: &mut &[u8]) -> Option<usize> {
    let word = text.split_off(..=text.iter().position(|&byte| byte == b' ')?)?;
    str::from_utf8(word).ok()?.trim_end().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn the_nearest_variable_is_found_with_or_without_its_line() {
        let text = b"3 32 40 4 a:12 112 4 9 <unknown> 128 8 5 a b 2";
        let found = |offset| nearest(text, offset).map(|it| (it.name, it.bytes));
        assert_eq!(found(0), Some((&b"a"[..], 32..72)));
        assert_eq!(found(72), Some((&b"a"[..], 32..72)));
        assert_eq!(found(111), Some((&b"<unknown>"[..], 112..116)));
        assert_eq!(found(999), Some((&b"a b 2"[..], 128..136)));
        for damaged in ["", "1", "1 32 40 9 a", "x 1 1 1 a"] {
            assert_eq!(nearest(damaged.as_bytes(), 0), None, "{damaged}");
        }
    }
}
