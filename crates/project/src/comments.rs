//! Tells the comments of a source from its code and its strings.

use std::ops::Range;

/// How a language writes comments and strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    /// CUDA C++, HIP and their headers.
    Cpp,
    /// PTX.
    Ptx,
    /// LLVM IR.
    LlvmIr,
    /// Rust.
    Rust,
    /// Python.
    Python,
    /// TOML.
    Toml,
}

impl Syntax {
    /// By a file's extension, in lower case. Headers have many extensions or none, so C++ is the default.
    pub fn of(extension: &str) -> Syntax {
        match extension {
            "ptx" => Syntax::Ptx,
            "ll" => Syntax::LlvmIr,
            "rs" => Syntax::Rust,
            "py" => Syntax::Python,
            "toml" => Syntax::Toml,
            _ => Syntax::Cpp,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Comment,
    /// With strings.
    Code,
}

/// The pieces of `text` other than white space, in order.
pub(crate) fn pieces(text: &str, syntax: Syntax) -> impl Iterator<Item = (Kind, Range<usize>)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = text[at..].trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let (start, first) = (text.len() - rest.len(), rest.chars().next()?);
        let (kind, length) = match comment(rest, syntax) {
            Some(length) => (Kind::Comment, length),
            None => (Kind::Code, string(rest, syntax).or_else(|| word(rest, syntax)).unwrap_or(first.len_utf8())),
        };
        at = start + length;
        Some((kind, start..at))
    })
}

/// The length of the comment that `rest` starts with.
fn comment(rest: &str, syntax: Syntax) -> Option<usize> {
    let opening = match syntax {
        Syntax::Python | Syntax::Toml => "#",
        Syntax::LlvmIr => ";",
        _ if rest.starts_with("/*") => return Some(block_comment(rest, syntax == Syntax::Rust)),
        _ => "//",
    };
    let ends_line = |&(at, end): &(usize, &str)| match syntax {
        Syntax::Ptx => true,
        Syntax::Cpp => end == "\n" && !rest[..at].trim_end_matches('\r').ends_with('\\'),
        _ => end == "\n",
    };
    rest.starts_with(opening).then(|| rest.match_indices(['\r', '\n']).find(ends_line).map_or(rest.len(), |(at, _)| at))
}

fn block_comment(rest: &str, nests: bool) -> usize {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < rest.len() {
        match rest.as_bytes()[at..] {
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            [b'/', b'*', ..] if nests => (at, depth) = (at + 2, depth + 1),
            _ => at += 1,
        }
    }
    at
}

/// The length of the string or character literal that `rest` starts with.
fn string(rest: &str, syntax: Syntax) -> Option<usize> {
    let quote = match (syntax, rest.as_bytes()) {
        (Syntax::Python | Syntax::Toml, [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..]) => &rest[..3],
        (Syntax::Cpp | Syntax::Python | Syntax::Toml, [b'\'', ..]) | (_, [b'"', ..]) => &rest[..1],
        // Any other apostrophe starts a lifetime or a label.
        (Syntax::Rust, [b'\'', next, ..]) if *next == b'\\' || rest.chars().nth(2) == Some('\'') => "'",
        _ => return raw_string(rest, syntax),
    };
    let has_escapes = syntax != Syntax::LlvmIr && !(syntax == Syntax::Toml && quote.starts_with('\''));
    let spans_lines = quote.len() == 3 || syntax == Syntax::Rust;
    let mut characters = rest.char_indices().skip(quote.len()).peekable();
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' if has_escapes => {
                characters.next_if(|&(_, next)| next == '\r');
                characters.next();
            }
            // An apostrophe in `#error` or under `#if 0` is never closed.
            '\n' if !spans_lines => return Some(at),
            _ if rest[at..].starts_with(quote) => return Some(at + quote.len()),
            _ => {}
        }
    }
    Some(rest.len())
}

fn raw_string(rest: &str, syntax: Syntax) -> Option<usize> {
    let (body, closing) = match syntax {
        Syntax::Cpp => {
            let after = ["R\"", "u8R\"", "uR\"", "UR\"", "LR\""].iter().find_map(|prefix| rest.strip_prefix(prefix))?;
            let length = after.bytes().take(17).position(|byte| byte == b'(')?;
            (&after[length + 1..], format!("){}\"", &after[..length]))
        }
        Syntax::Rust => {
            let after = ["r", "br", "cr"].iter().find_map(|prefix| rest.strip_prefix(prefix))?;
            let (hashes, quoted) = after.split_at(after.len() - after.trim_start_matches('#').len());
            (quoted.strip_prefix('"')?, format!("\"{hashes}"))
        }
        _ => return None,
    };
    Some(body.find(&closing).map_or(rest.len(), |at| rest.len() - body.len() + at + closing.len()))
}

/// The length of the name or number that `rest` starts with. C++ puts apostrophes between digits.
fn word(rest: &str, syntax: Syntax) -> Option<usize> {
    let is_number = syntax == Syntax::Cpp && rest.starts_with(|c: char| c.is_ascii_digit());
    let end = rest.find(|c: char| !(c.is_alphanumeric() || c == '_' || is_number && c == '\''));
    Some(end.unwrap_or(rest.len())).filter(|&length| length > 0)
}
