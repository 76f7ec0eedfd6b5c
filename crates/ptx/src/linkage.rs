//! What decides how ptxas lays out shared memory, and is not in the syntax tree: the whole name of the target, and which
//! declarations other modules can see.

use std::ops::RangeInclusive;

#[derive(Debug, Default)]
pub struct Linkage {
    /// Such as `sm_90a`.
    pub arch: String,
    /// The lines of each `.visible` or `.weak` declaration, with its body, in order.
    exported: Vec<RangeInclusive<u32>>,
}

impl Linkage {
    /// `text` has been parsed already.
    pub fn of(text: &str) -> Linkage {
        let (mut linkage, mut depth, mut start, mut in_target) = (Linkage::default(), 0_usize, None, false);
        for (line, word) in words(text) {
            match word {
                ".target" => in_target = true,
                _ if in_target && (word.starts_with("sm_") || word.starts_with("compute_")) => {
                    (linkage.arch, in_target) = (word.to_owned(), false);
                }
                ".visible" | ".weak" if depth == 0 => start = Some(line),
                "{" => depth += 1,
                "}" | ";" => {
                    depth = depth.saturating_sub(usize::from(word == "}"));
                    linkage.exported.extend(start.take_if(|_| depth == 0).map(|start| start..=line));
                }
                _ => {}
            }
        }
        linkage
    }

    pub fn is_exported(&self, line: u32) -> bool {
        let next = self.exported.partition_point(|lines| *lines.end() < line);
        self.exported.get(next).is_some_and(|lines| lines.contains(&line))
    }
}

/// Each directive, name, string, comment and other character, with its line.
fn words(text: &str) -> impl Iterator<Item = (u32, &str)> {
    let (mut rest, mut line) = (text, 1);
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let until =
            |skip: usize, ends: &dyn Fn(char) -> bool| rest[skip..].find(ends).map_or(rest.len(), |at| skip + at);
        let length = match first {
            '/' if rest.starts_with("//") => until(2, &|c| matches!(c, '\r' | '\n')),
            '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |at| at + 4),
            '"' => rest[1..].find('"').map_or(rest.len(), |at| at + 2),
            '\r' if rest.starts_with("\r\n") => 2,
            '.' | 'a'..='z' | 'A'..='Z' | '_' => until(1, &|c| !c.is_ascii_alphanumeric() && c != '_'),
            _ => first.len_utf8(),
        };
        let (word, at) = (&rest[..length], line);
        rest = &rest[length..];
        if !matches!(first, '.' | ' ' | '\t') {
            line += (word.matches(['\r', '\n']).count() - word.matches("\r\n").count()) as u32;
        }
        Some((at, word))
    })
}
