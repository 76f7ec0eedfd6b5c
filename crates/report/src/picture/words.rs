//! Sets text in SVG, which neither measures nor wraps it.

use crate::markup::{Markup, put, spans};
use crate::snippet::printable;

/// A size of type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Size {
    Small = 11,
    Normal = 13,
    Large = 16,
}

/// Characters, each with whether it is set as code.
type Glyphs = [(char, bool)];

/// Lines of text in one style.
#[derive(Clone)]
pub(super) struct Words {
    lines: Vec<Vec<(char, bool)>>,
    size: Size,
    class: &'static str,
}

/// The most that the fonts of the style sheet give a character, in hundredths of the size.
fn advance((c, is_code): (char, bool), is_bold: bool) -> i32 {
    let regular = match c {
        '\u{1100}'.. => return 130,
        _ if is_code => return 57,
        'i' | 'j' | 'l' | 'f' | 't' | 'I' | ' ' | '.' | ',' | ':' | ';' | '/' | '[' | ']' | '\'' | '|' | '!' => 29,
        'r' | '(' | ')' | '-' | '·' => 34,
        'm' | 'w' | 'M' | 'W' | '%' | '@' => 96,
        'A'..='Z' | '&' | '\u{80}'.. => 78,
        _ => 57,
    };
    if is_bold { regular + 6 } else { regular }
}

impl Words {
    /// A sentence, with what it has in backticks as code.
    pub fn sentence(text: &str, size: Size, class: &'static str) -> Words {
        let text = printable(text);
        let glyphs = spans(&text).into_iter().flat_map(|(part, is_code)| part.chars().map(move |c| (c, is_code)));
        Words { lines: vec![glyphs.collect()], size, class }
    }

    pub fn code(text: &str, size: Size, class: &'static str) -> Words {
        Words { lines: vec![printable(text).chars().map(|c| (c, true)).collect()], size, class }
    }

    fn measure(&self, glyphs: &Glyphs) -> i32 {
        let is_bold = self.class.contains("bold");
        let hundredths: i64 = glyphs.iter().map(|&glyph| i64::from(advance(glyph, is_bold))).sum();
        ((hundredths * self.size as i64 + 99) / 100).min(i32::MAX.into()) as i32
    }

    /// Breaks it into at most `limit` lines of this width, and ends it with an ellipsis if that is too few.
    pub fn wrap(mut self, width: i32, limit: usize) -> Words {
        let all = self.lines.concat();
        let (mut rest, mut lines) = (&all[..], Vec::new());
        while !rest.is_empty() && lines.len() < limit {
            let fitting =
                |width| (1..=rest.len()).take_while(|&end| self.measure(&rest[..end]) <= width).count().max(1);
            let mut end = fitting(width);
            let is_cut = end < rest.len() && lines.len() + 1 == limit;
            if is_cut {
                end = fitting(width - self.measure(&[('…', false)]));
            } else if end < rest.len() {
                let after =
                    |breaks: &str| rest[..end].iter().rposition(|glyph| breaks.contains(glyph.0)).map(|at| at + 1);
                let blank = rest[..=end].iter().rposition(|glyph| glyph.0 == ' ').filter(|&at| at > end / 2);
                end = blank.or(after("(,./_:<[").filter(|&at| at > end * 2 / 3)).unwrap_or(end);
            }
            lines.push(rest[..end].iter().copied().chain(is_cut.then_some(('…', false))).collect());
            rest = &rest[end..];
            rest = &rest[rest.iter().take_while(|glyph| glyph.0 == ' ').count()..];
        }
        self.lines = lines;
        self
    }

    pub fn width(&self) -> i32 {
        self.lines.iter().map(|line| self.measure(line)).max().unwrap_or(0)
    }

    pub fn height(&self) -> i32 {
        self.lines.len() as i32 * self.leading()
    }

    fn leading(&self) -> i32 {
        self.size as i32 + 4
    }

    /// Sets it below `top`. Its class says whether `x` is its start, its middle or its end.
    pub fn draw(&self, out: &mut Markup, x: i32, top: i32) {
        let size = match self.size {
            Size::Small => "small ",
            Size::Normal => "",
            Size::Large => "large ",
        };
        let class = format!("{size}{}", self.class);
        for (row, line) in (0..).zip(&self.lines) {
            let y = top + row * self.leading() + self.size as i32;
            put!(out, r#"<text x="{}" y="{}" class="{}">"#, x, y, class.trim_end());
            for run in line.chunk_by(|a, b| a.1 == b.1) {
                let text: String = run.iter().map(|glyph| glyph.0).collect();
                if run[0].1 { put!(out, r#"<tspan class="code">{}</tspan>"#, text) } else { put!(out, "{}", text) }
            }
            put!(out, "</text>\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Size, Words};

    #[test]
    fn no_line_is_wider_than_asked_and_nothing_is_lost_silently() {
        let texts = ["reads `a`".to_owned(), "W".repeat(90), "語".repeat(40), "a `b::c<d>` e, ".repeat(9)];
        for (text, width) in texts.iter().flat_map(|text| [40, 97, 230].map(|width| (text, width))) {
            let shown = |words: &Words| words.lines.concat().iter().map(|glyph| glyph.0).collect::<String>();
            let [all, cut] = [usize::MAX, 2].map(|limit| Words::sentence(text, Size::Normal, "").wrap(width, limit));
            assert!(all.width() <= width && cut.width() <= width && cut.lines.len() <= 2, "{text} in {width}");
            assert_eq!(shown(&all).replace(' ', ""), text.replace([' ', '`'], ""));
            assert_eq!(shown(&cut).ends_with('…'), all.lines.len() > 2);
        }
    }
}
