//! Quotes lines of the user's files, safely for a terminal.

use crate::Source;
use annotate_snippets::{Annotation, AnnotationKind, Snippet};
use std::ops::Range;

/// Longer lines are cut.
pub(crate) const MAX_LINE_CHARS: usize = 400;

/// Whether a terminal would obey `c` rather than show it: control characters, and those that reorder text.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` as one line, with U+FFFD for each character that a terminal would obey rather than show.
pub fn printable(text: &str) -> String {
    text.replace('\t', "    ").replace(is_unprintable, "\u{fffd}")
}

/// Words attached to a line.
pub(crate) struct Label<'a> {
    pub source: &'a Source,
    /// From 1; see [`has_line`].
    pub line: u32,
    pub text: String,
}

/// Whether `source` has something to point at on this line.
pub(crate) fn has_line(source: &Source, line: u32) -> bool {
    line.checked_sub(1).and_then(|index| source.text.lines().nth(index as usize)).is_some_and(|l| !l.trim().is_empty())
}

/// One snippet for each file, in the order of their first labels. The very first label is the primary one.
pub(crate) fn snippets(labels: &[Label<'_>]) -> Vec<Snippet<'static, Annotation<'static>>> {
    let mut files: Vec<Vec<(usize, &Label<'_>)>> = Vec::new();
    for (index, label) in labels.iter().enumerate() {
        match files.iter_mut().find(|file| file[0].1.source.name == label.source.name) {
            Some(file) => file.push((index, label)),
            None => files.push(vec![(index, label)]),
        }
    }
    files.iter().map(|file| snippet(file)).collect()
}

fn snippet(labels: &[(usize, &Label<'_>)]) -> Snippet<'static, Annotation<'static>> {
    let source = labels[0].1.source;
    let lines = || labels.iter().map(|(_, label)| label.line as usize);
    let (first, last) = (lines().min().unwrap_or(1), lines().max().unwrap_or(1));
    let mut text = String::new();
    let mut annotations = Vec::new();
    for (number, line) in (1..=last).zip(source.text.lines()).skip(first - 1) {
        let line: String = printable(line).chars().take(MAX_LINE_CHARS).collect();
        let code = code_span(&line);
        for (index, label) in labels.iter().filter(|(_, label)| label.line as usize == number) {
            let kind = if *index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
            let words = (!label.text.is_empty()).then(|| printable(&label.text));
            annotations.push(kind.span(text.len() + code.start..text.len() + code.end).label(words));
        }
        text.push_str(&line);
        text.push('\n');
    }
    Snippet::source(text).path(printable(&source.name)).line_start(first).annotations(annotations)
}

/// A line without its indentation and its comment. Compilers count columns after preprocessing, so those are no guide.
pub fn code_span(line: &str) -> Range<usize> {
    let code = line.trim_start();
    let start = line.len() - code.len();
    start..start + code.split_once(" //").map_or(code, |(before, _)| before).trim_end().len()
}
