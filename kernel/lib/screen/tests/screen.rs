//! Text, as it ends up in cells and in pixels.

use landingpad_screen::{Font, Layout, Painter, Pixels, Terminal, Transcript};

/// The lines of a terminal of 10 columns and 3 lines, with `|` between them. A NUL pins it.
fn shown(leap: usize, text: impl AsRef<[u8]>) -> String {
    let mut cells = [0; 30];
    let mut terminal = Terminal::new(&mut cells, 10, leap);
    for &byte in text.as_ref() {
        match byte {
            0 => terminal.pin(),
            _ => terminal.push(byte),
        }
    }
    let line =
        |row: usize| String::from_iter((0..10).map(|at| char::from(terminal.cell(10 * row + at))));
    [0, 1, 2]
        .map(|row| line(row).trim_end().to_owned())
        .join("|")
}

#[test]
fn text_wraps_and_scrolls_only_when_it_must() {
    assert_eq!(shown(1, "0123456789\nb\nc\n"), "0123456789|b|c");
    assert_eq!(shown(1, "0123456789ab\nc\nd"), "ab|c|d");
    assert_eq!(shown(1, "a\nb\nc\n\n\nd"), "||d");
    assert_eq!(shown(2, "a\nb\nc\nd"), "c|d|");
    assert_eq!(shown(9, "a\nb\nc\nd"), "d||");
}

#[test]
fn a_pinned_line_never_scrolls_off() {
    assert_eq!(shown(1, "a\nb\n\0c\nd\nelong\nf\ng"), "c|d|g");
    assert_eq!(shown(2, "a\nb\nc\n\0d\ne\nf\ng"), "d|e|g");
}

#[test]
fn controls_move_the_cursor_or_are_left_out() {
    assert_eq!(
        shown(1, "abc\rX\nab\x08\x07c\na\tb\t\t"),
        "Xbc|ac|a       b"
    );
    assert_eq!(shown(1, "\x1b[1;31mred\x1b[0m\x1bc\x1b[\nx"), "red|x|");
}

#[test]
fn what_is_not_latin_1_or_not_utf_8_is_replaced() {
    assert_eq!(shown(1, "é°→𝄞\u{85}z"), "é°\x7f\x7f\x7fz||");
    assert_eq!(shown(1, b"\xe2\x86a\x80\xffb"), "\x7fa\x7f\x7fb||");
}

#[test]
fn the_text_grows_with_the_screen() {
    for (size, expected) in [
        ([640, 480], Some((16, 78, 29))),
        ([800, 600], Some((16, 98, 36))),
        ([1280, 720], Some((24, 104, 29))),
        ([1920, 1080], Some((24, 158, 44))),
        ([3840, 2160], Some((72, 104, 29))),
        ([64, 64], None),
        ([0, 0], None),
    ] {
        let layout = Layout::of(size).map(|it| (it.font.height * it.scale, it.columns, it.rows));
        assert_eq!(layout, expected, "{size:?}");
    }
}

#[test]
fn each_glyph_is_the_fonts_own() {
    let font = |size| Layout::of(size).unwrap().font;
    let (small, large) = (font([640, 480]), font([1920, 1080]));
    let rows = |font: Font, code| Vec::from_iter((0..font.height).map(|row| font.row(code, row)));
    let (glyphs, names) = spleen_font::FONT_12X24[32..].split_at(512 * 48);
    for code in (b'!'..=b'~').chain(0xa1..=0xff) {
        let name = char::from(code);
        let mut lists = names.split(|&byte| byte == 0xff);
        let index = lists.position(|list| str::from_utf8(list).unwrap().contains(name));
        let glyph = glyphs[48 * index.unwrap()..][..48].as_chunks().0;
        let dots = glyph.iter().map(|&row| u16::from_be_bytes(row));
        assert_eq!(rows(large, code), Vec::from_iter(dots), "{name}");
        assert!(rows(small, code).iter().any(|&row| row != 0), "{name}");
    }
    // The first 128 glyphs of the small font are in the order of ASCII.
    let letter = &spleen_font::FONT_8X16[4 + 16 * usize::from(b'g')..][..16];
    assert!(
        rows(small, b'g')
            .iter()
            .map(|row| (row >> 8) as u8)
            .eq(letter.iter().copied())
    );
    assert!(
        [small, large]
            .iter()
            .all(|&it| rows(it, 0x7f).iter().any(|&row| row != 0))
    );
}

struct Canvas {
    width: usize,
    is_lit: Vec<bool>,
    writes: usize,
}

impl Pixels for Canvas {
    fn set(&mut self, x: usize, y: usize, is_lit: bool) {
        assert!(x < self.width);
        self.is_lit[y * self.width + x] = is_lit;
        self.writes += 1;
    }
}

#[test]
fn painting_in_any_steps_between_any_text_ends_in_the_same_pixels() {
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let scale = random.usize(1..3);
        let layout = Layout {
            scale,
            ..Layout::of([100, 90]).unwrap()
        };
        let (font, width) = (layout.font, 200);
        let (mut cells, mut shown) = (vec![0; layout.cells()], vec![0; layout.cells()]);
        let mut text = Terminal::new(&mut cells, layout.columns, random.usize(..3));
        let mut painter = Painter::new(layout, &mut shown);
        let mut canvas = Canvas {
            width,
            is_lit: vec![false; width * 180],
            writes: 0,
        };
        for _ in 0..500 {
            text.push([b'\n', random.u8(..), random.u8(b'a'..=b'z')][random.usize(..8).min(2)]);
            let (budget, before) = (random.usize(..60), canvas.writes);
            painter.paint(&mut text, &mut canvas, budget);
            assert!(canvas.writes - before < budget + scale);
        }
        assert!(painter.paint(&mut text, &mut canvas, usize::MAX));

        for (at, &is_lit) in canvas.is_lit.iter().enumerate() {
            let x = (at % width).wrapping_sub(layout.corner[0]) / scale;
            let y = (at / width).wrapping_sub(layout.corner[1]) / scale;
            let (column, row) = (x / font.width, y / font.height);
            let expected = column < layout.columns && row < layout.rows && {
                let code = text.cell(row * layout.columns + column);
                font.row(code, y % font.height) << (x % font.width) >> 15 != 0
            };
            assert_eq!(is_lit, expected, "seed {seed}, pixel {at}");
        }
    }
}

#[test]
fn a_reader_gets_lines_without_returns_and_skips_what_is_gone() {
    let (transcript, mut position, mut buffer) = (Transcript::new(), 0, [0; 8]);
    for part in ["a\r", "\nb\r", "c\r\r\n"] {
        transcript.add(part.as_bytes());
    }
    assert_eq!(transcript.read(&mut position, &mut buffer), b"a\nb\rc\n");
    assert_eq!(transcript.read(&mut position, &mut buffer), b"");
    transcript.add(b"lost, kept");
    transcript.add(&[b'.'; Transcript::SIZE - 4]);
    assert_eq!(transcript.read(&mut position, &mut buffer), b"kept....");
}

#[test]
fn only_a_recent_panics_message_belongs_to_a_report() {
    let transcript = Transcript::new();
    transcript.add(b"panicked at a\nthread 'main' panicked at b:\nwhy\n");
    assert_eq!(transcript.panic_before(transcript.end()), Some(14));
    assert_eq!(transcript.panic_before(14), Some(0));
    transcript.add(&[b'.'; 2048]);
    assert_eq!(transcript.panic_before(transcript.end()), None);
}
