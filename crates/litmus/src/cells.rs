//! Where the instructions of a PTX test stand in its text.

use crate::tokens::{Token, Tokens};
use std::ops::Range;

/// An instruction in the table of a PTX test. All positions are in bytes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Cell {
    /// Its column.
    pub thread: usize,
    /// Its line, from 1.
    pub line: u32,
    /// The instruction, without any label.
    pub whole: Range<usize>,
    /// Its opcode.
    pub opcode: Range<usize>,
    /// The `;` of the row above, then each `|` of its own row, and that row's `;`.
    pub borders: Vec<usize>,
}

/// The instructions of a text that [`Test::parse`](crate::Test::parse) reads as a PTX test, row by row.
pub fn cells(text: &str) -> Vec<Cell> {
    let Ok((_, mut tokens, None)) = Tokens::new(text) else { return Vec::new() };
    let start = |token: Token| token.text.as_ptr().addr() - text.as_ptr().addr();
    let end = |token: Token| start(token) + token.text.len();
    for close in ["}", ";"] {
        while !tokens.eat(close) && !tokens.take().text.is_empty() {}
    }
    let mut cells = Vec::new();
    while !tokens.at_condition() {
        let (mut borders, mut row) = (vec![start(tokens.previous())], Vec::new());
        loop {
            while tokens.peek(1).text == ":" {
                tokens.at += 2;
            }
            let first = tokens.peek(0);
            while !matches!(tokens.peek(0).text, "|" | ";" | "") {
                tokens.take();
            }
            if !matches!(first.text, "|" | ";" | "") {
                row.push((borders.len() - 1, first, end(tokens.previous())));
            }
            let border = tokens.take();
            if border.text.is_empty() {
                return cells;
            }
            borders.push(start(border));
            if border.text == ";" {
                break;
            }
        }
        cells.extend(row.into_iter().map(|(thread, first, last)| Cell {
            thread,
            line: first.line,
            whole: start(first)..last,
            opcode: start(first)..end(first),
            borders: borders.clone(),
        }));
    }
    cells
}
