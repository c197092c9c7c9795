//! The names of files: patterns as the shell has them, and the two halves of a path.

/// `FNM_PATHNAME`: only a slash matches a slash.
pub const PATH: i32 = 1;
/// `FNM_NOESCAPE`: a backslash is a character like any other.
pub const NO_ESCAPE: i32 = 2;
/// `FNM_PERIOD`: only a period matches one at the start of a name.
pub const PERIOD: i32 = 4;
/// `FNM_CASEFOLD`.
pub const ANY_CASE: i32 = 16;

fn is_in_class(class: &[u8], byte: u8) -> bool {
    match class {
        b"alnum" => byte.is_ascii_alphanumeric(),
        b"alpha" => byte.is_ascii_alphabetic(),
        b"blank" => matches!(byte, b' ' | b'\t'),
        b"cntrl" => byte.is_ascii_control(),
        b"digit" => byte.is_ascii_digit(),
        b"graph" => byte.is_ascii_graphic(),
        b"lower" => byte.is_ascii_lowercase(),
        b"print" => byte.is_ascii_graphic() || byte == b' ',
        b"punct" => byte.is_ascii_punctuation(),
        b"space" => super::ctype::is_space(byte),
        b"upper" => byte.is_ascii_uppercase(),
        b"xdigit" => byte.is_ascii_hexdigit(),
        _ => false,
    }
}

fn fold(byte: u8, flags: i32) -> u8 {
    if flags & ANY_CASE == 0 {
        byte
    } else {
        byte.to_ascii_lowercase()
    }
}

/// Takes one character, which a backslash may precede, off `pattern`.
fn literal(pattern: &mut &[u8], flags: i32) -> Option<u8> {
    match *pattern.split_off_first()? {
        b'\\' if flags & NO_ESCAPE == 0 => pattern.split_off_first().copied(),
        byte => Some(byte),
    }
    .map(|byte| fold(byte, flags))
}

/// Whether `byte` is in the set that `pattern` has after a `[`, and what follows. It is none without its `]`.
fn set(mut pattern: &[u8], byte: u8, flags: i32) -> Option<(bool, &[u8])> {
    let is_negated = matches!(pattern, [b'!' | b'^', ..]);
    pattern = &pattern[is_negated.into()..];
    let mut is_found = false;
    loop {
        let class = pattern.strip_prefix(b"[:").and_then(|rest| {
            let (class, rest) =
                rest.split_at(rest.iter().take_while(|it| it.is_ascii_lowercase()).count());
            Some((class, rest.strip_prefix(b":]")?))
        });
        if let Some((class, rest)) = class {
            (is_found, pattern) = (is_found || is_in_class(class, byte), rest);
        } else {
            let first = literal(&mut pattern, flags)?;
            let mut last = first;
            if matches!(pattern, [b'-', next, ..] if *next != b']') {
                pattern = &pattern[1..];
                last = literal(&mut pattern, flags)?;
            }
            is_found |= (first..=last).contains(&fold(byte, flags));
        }
        if let [b']', rest @ ..] = pattern {
            return Some((is_found != is_negated, rest));
        }
    }
}

/// Whether `name` fits `pattern`, as `fnmatch` decides.
pub fn matches(mut pattern: &[u8], name: &[u8], flags: i32) -> bool {
    // What no wildcard can stand for.
    let is_special = |at: usize| match name[at] {
        b'/' => flags & PATH != 0,
        b'.' => flags & PERIOD != 0 && (at == 0 || flags & PATH != 0 && name[at - 1] == b'/'),
        _ => false,
    };
    // The pattern after the last star, and where in the name that star ends so far.
    let (mut at, mut star) = (0, None);
    while !pattern.is_empty() || at < name.len() {
        let is_wild = at < name.len() && !is_special(at);
        let step = match (pattern, name.get(at)) {
            ([b'*', ..], Some(b'.')) if !is_wild => None,
            ([b'*', rest @ ..], _) => {
                (pattern, star) = (rest, Some((rest, at)));
                continue;
            }
            ([b'?', rest @ ..], _) => is_wild.then_some(rest),
            ([b'[', rest @ ..], Some(&byte))
                if let Some((is_in, rest)) = set(rest, byte, flags) =>
            {
                (is_in && is_wild).then_some(rest)
            }
            (mut rest, byte) => {
                let wanted = literal(&mut rest, flags);
                (wanted.is_some() && wanted == byte.map(|&it| fold(it, flags))).then_some(rest)
            }
        };
        (pattern, at) = match (step, &mut star) {
            (Some(rest), _) => (rest, at + 1),
            (None, Some((rest, end))) if *end < name.len() && !is_special(*end) => {
                *end += 1;
                (*rest, *end)
            }
            _ => return false,
        };
    }
    true
}

fn without_last_slashes(path: &[u8]) -> &[u8] {
    let len = path.iter().rposition(|&byte| byte != b'/');
    &path[..len.map_or(path.len().min(1), |last| last + 1)]
}

/// The length of what `dirname` gives, or zero for `.`, and the range of what POSIX's `basename` does.
pub fn halves(path: &[u8]) -> (usize, core::ops::Range<usize>) {
    let path = without_last_slashes(path);
    let start = path
        .iter()
        .rposition(|&byte| byte == b'/')
        .map_or(0, |it| it + 1);
    let name = if start == path.len() { 0 } else { start };
    (without_last_slashes(&path[..start]).len(), name..path.len())
}
