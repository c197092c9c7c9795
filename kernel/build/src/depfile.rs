//! The Make rule in which a compiler lists the files that it has read.

/// The prerequisites of the one rule in `rule`.
pub fn prerequisites(rule: &str) -> Vec<String> {
    let list = rule.split_once(": ").map_or("", |(_, list)| list);
    let mut files = vec![String::new()];
    let mut rest = list.chars().peekable();
    while let Some(next) = rest.next() {
        let literal = match next {
            '\\' if matches!(rest.peek(), Some('\r' | '\n')) => None,
            '\\' => rest.next_if(|c| matches!(c, ' ' | '#')).or(Some(next)),
            '$' => rest.next_if_eq(&'$').or(Some(next)),
            _ => Some(next).filter(|c| !c.is_ascii_whitespace()),
        };
        match (literal, files.last_mut()) {
            (Some(literal), Some(file)) => file.push(literal),
            _ => files.push(String::new()),
        }
    }
    files.retain(|file| !file.is_empty());
    files
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_and_continued_lines_are_undone() {
        let rule = "out/a\\ b.o: src/a\\ b.cpp \\\n  inc/é$$\\#.h \\\r\n c\\d.h\n";
        assert_eq!(
            super::prerequisites(rule),
            ["src/a b.cpp", "inc/é$#.h", "c\\d.h"]
        );
    }
}
