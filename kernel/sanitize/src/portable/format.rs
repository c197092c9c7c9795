//! The strings that a format of `printf`'s reads.

/// The arguments that follow a format.
pub trait Arguments {
    /// Takes an integer or a pointer.
    fn word(&mut self) -> usize;
    /// Passes over a `double`.
    fn skip_double(&mut self);
}

/// Calls `each` with the address of every argument for a `%s`, and the most that is read of it.
///
/// It stops at a `long double`, and at an argument that is named by its position.
pub fn strings(
    mut format: &[u8],
    arguments: &mut impl Arguments,
    mut each: impl FnMut(usize, usize),
) {
    while let Some(start) = format.iter().position(|&byte| byte == b'%') {
        format = &format[start + 1..];
        let (mut precision, mut longs) = (None, 0);
        loop {
            let Some(&byte) = format.split_off_first() else {
                return;
            };
            match (byte, &mut precision) {
                (b'.', _) => precision = Some(0usize),
                (b'0'..=b'9', Some(digits)) => {
                    *digits = digits
                        .saturating_mul(10)
                        .saturating_add(usize::from(byte - b'0'));
                }
                (b'*', _) if format.first().is_some_and(u8::is_ascii_digit) => return,
                (b'*', precision) => {
                    let value = usize::try_from(arguments.word() as i32);
                    *precision = precision.and(value.ok());
                }
                (b'l', _) => longs += 1,
                (b'L' | b'q', _) => longs += 2,
                (
                    b'0'..=b'9' | b'-' | b'+' | b' ' | b'#' | b'\'' | b'h' | b'j' | b'z' | b't',
                    _,
                ) => {}
                (b'%' | b'm', _) => break,
                (b's', _) if longs == 0 => {
                    break each(arguments.word(), precision.unwrap_or(usize::MAX));
                }
                (b'a' | b'A' | b'e'..=b'g' | b'E'..=b'G', _) if longs < 2 => {
                    break arguments.skip_double();
                }
                _ if b"bBcCdinopsSuxX".contains(&byte) => {
                    arguments.word();
                    break;
                }
                _ => return,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::vec::Vec;

    /// Its words are 1, 2, 3 and so on, and a `double` counts as one.
    struct Counting(usize);

    impl super::Arguments for Counting {
        fn word(&mut self) -> usize {
            self.0 += 1;
            self.0
        }

        fn skip_double(&mut self) {
            self.0 += 1;
        }
    }

    #[test]
    fn each_string_is_found_with_its_limit_and_no_other_argument_is_taken_for_one() {
        const ALL: usize = usize::MAX;
        for (format, expected) in [
            ("%s and %-10s", &[(1, ALL), (2, ALL)][..]),
            ("%%s %m %5.12s %.s", &[(1, 12), (2, 0)]),
            ("%*.*s %*s", &[(3, 2), (5, ALL)]),
            ("%llx %ls %.3lf %p %s", &[(5, ALL)]),
            ("%s %Lf %s", &[(1, ALL)]),
            ("%2$s %1$s", &[]),
            ("%*2$s %", &[]),
        ] {
            let mut found = Vec::new();
            super::strings(format.as_bytes(), &mut Counting(0), |at, limit| {
                found.push((at, limit))
            });
            assert_eq!(found, expected, "{format}");
        }
    }
}
