//! Writes HTML and XML so that text stays text.

use crate::snippet::is_unprintable;
use std::fmt::{self, Display, Write};

/// Appends to some [`Markup`] as `format!` would. The pattern is markup, and every argument is escaped.
macro_rules! put {
    ($out:expr, $pattern:literal $(, $argument:expr)* $(,)?) => {
        // `concat!` keeps the pattern from capturing a variable, which would not be escaped.
        $out.put(format_args!(concat!($pattern) $(, $crate::markup::Escaped(&$argument))*))
    };
}
pub(crate) use put;

/// Displays a value as text, in an element or in a quoted attribute.
pub(crate) struct Escaped<'a, T: ?Sized>(pub &'a T);

impl<T: Display + ?Sized> Display for Escaped<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_string().chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\'' => f.write_str("&#39;"),
            '\n' | '\t' => f.write_char(c),
            // XML has no way to write these two, nor most control characters.
            c if is_unprintable(c) || matches!(c, '\u{fffe}' | '\u{ffff}') => f.write_char('\u{fffd}'),
            c => f.write_char(c),
        })
    }
}

/// Markup that is well-formed as HTML and as XML.
#[derive(Default)]
pub(crate) struct Markup(String);

impl Markup {
    /// For [`put`] alone.
    pub fn put(&mut self, escaped: fmt::Arguments<'_>) {
        self.0.write_fmt(escaped).expect("a string takes any text");
    }

    pub fn append(&mut self, other: &Markup) {
        self.0.push_str(&other.0);
    }

    /// A sentence of a report, with what it has in backticks as code.
    pub fn sentence(&mut self, text: &str) {
        for (part, is_code) in spans(text) {
            if is_code { put!(self, "<code>{}</code>", part) } else { put!(self, "{}", part) }
        }
    }

    pub fn finish(self) -> String {
        self.0
    }
}

/// The parts of a sentence, each with whether it is in backticks. One that has no partner makes them all text.
pub(crate) fn spans(text: &str) -> Vec<(&str, bool)> {
    if text.matches('`').count() % 2 == 1 {
        return vec![(text, false)];
    }
    text.split('`').zip([false, true].into_iter().cycle()).filter(|(part, _)| !part.is_empty()).collect()
}
