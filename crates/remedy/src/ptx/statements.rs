//! Where the statements of the user's C++ or Rust start. A line table does not say, and nothing can be added inside one.

use crate::draft::Sources;
use scopewise_program::Place;
use std::collections::HashMap;
use std::sync::Arc;

pub struct Statements<'a> {
    sources: Sources<'a>,
    /// By file.
    starts: HashMap<Arc<str>, Vec<u32>>,
}

impl<'a> Statements<'a> {
    pub fn new(sources: Sources<'a>) -> Self {
        Statements { sources, starts: HashMap::new() }
    }

    /// `place` at the first line of its statement, or as it is if there is no source.
    pub fn start_of(&mut self, place: &Place) -> Place {
        let read =
            || (self.sources)(&place.file).filter(|_| !place.file.ends_with(".py")).map(|text| statement_starts(&text));
        let starts = self.starts.entry(place.file.clone()).or_insert_with(|| read().unwrap_or_default());
        let line = place.line.checked_sub(1).and_then(|index| starts.get(index as usize));
        Place { line: *line.unwrap_or(&place.line), ..place.clone() }
    }
}

/// The statement that is being read.
#[derive(Clone, Copy, Default)]
struct Open {
    start: Option<u32>,
    brackets: u32,
    /// Whether its outermost bracket is that of an `if` or a loop, after which another statement starts.
    is_head: bool,
    has_question: bool,
}

/// For each line of `text`, the first line of the statement that it starts in.
pub fn statement_starts(text: &str) -> Vec<u32> {
    let (mut open, mut blocks, mut previous) = (Open::default(), Vec::new(), "");
    let (mut in_comment, mut in_directive) = (false, false);
    let mut starts = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        starts.push(open.start.unwrap_or(number));
        if in_directive || !in_comment && line.trim_start().starts_with('#') {
            in_directive = line.trim_end().ends_with('\\');
            continue;
        }
        for token in tokens(line, &mut in_comment) {
            open.start.get_or_insert(number);
            let is_outermost = open.brackets == 0;
            match token {
                "(" | "[" => {
                    open.is_head |= is_outermost && matches!(previous, "if" | "for" | "while" | "switch" | "constexpr");
                    open.brackets += 1;
                }
                ")" if open.brackets == 1 && open.is_head => open = Open::default(),
                ")" | "]" => open.brackets = open.brackets.saturating_sub(1),
                "{" => {
                    let is_list = matches!(previous, "=" | "," | "(");
                    blocks.push(if is_list || !is_outermost { open } else { Open::default() });
                    open = if is_list { Open { brackets: open.brackets + 1, ..open } } else { Open::default() };
                }
                "}" => open = blocks.pop().unwrap_or_default(),
                "?" => open.has_question = true,
                ":" if open.has_question => {}
                ";" | ":" | "else" | "do" if is_outermost => open = Open::default(),
                _ => {}
            }
            previous = token;
        }
    }
    starts
}

/// The words, literals and signs of a line, without its comments.
fn tokens<'a>(mut rest: &'a str, in_comment: &mut bool) -> Vec<&'a str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    loop {
        if *in_comment {
            let Some((_, after)) = rest.split_once("*/") else { return tokens };
            (rest, *in_comment) = (after, false);
        }
        rest = rest.trim_start();
        let length = match rest.as_bytes() {
            [] | [b'/', b'/', ..] => return tokens,
            [b'/', b'*', ..] => {
                (rest, *in_comment) = (&rest[2..], true);
                continue;
            }
            [b'"', inside @ ..] => {
                let mut is_escaped = false;
                let closes = |&byte: &u8| {
                    let closes = !is_escaped && byte == b'"';
                    is_escaped = !is_escaped && byte == b'\\';
                    closes
                };
                inside.iter().position(closes).map_or(rest.len(), |at| at + 2)
            }
            [b'\'', b'\\', _, b'\'', ..] => 4,
            [b'\'', _, b'\'', ..] => 3,
            [b':', b':', ..] => 2,
            _ if rest.starts_with(is_word) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => rest.ceil_char_boundary(1),
        };
        tokens.push(&rest[..length]);
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_belongs_to_the_statement_that_is_open_at_its_start() {
        for (text, expected) in [
            ("a = b +\n c +\n d;\ne;", &[1, 1, 1, 4][..]),
            ("a = b\n ? c\n : n::d\n + 1;\ne;", &[1, 1, 1, 1, 5]),
            ("if (a &&\n b)\n c;\nelse\n d;", &[1, 1, 3, 4, 5]),
            ("for (a;\n b; f(c))\n d;\ndo\n e;\nwhile (f);\ng;", &[1, 1, 3, 4, 5, 6, 7]),
            ("f(a, [&] {\n b;\n c;\n},\n d);\ne;", &[1, 2, 3, 4, 1, 6]),
            ("T a = {b,\n {c},\n d};\ne;", &[1, 1, 1, 4]),
            ("case 1:\n a;\nagain:\n b;", &[1, 2, 3, 4]),
            ("f(\"(\\\"\", '('); // (\r\n/* (\n*/ é;\n#define A (\\\n (\nb;\nc;", &[1, 2, 3, 4, 5, 6, 7]),
        ] {
            assert_eq!(statement_starts(text), expected, "{text}");
        }
    }
}
