//! Where in the PTX an instruction lands if the user puts it before a line of the source.

use super::flow::{Flow, is_branch, is_landmark};
use crate::opcode::{is_private, mnemonic};
use scopewise_program::{Place, Site};
use scopewise_report::OwnLines;
use std::collections::HashSet;
use std::sync::Arc;

/// One place in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    pub offset: usize,
    /// Whether that is the end of a statement, rather than the start of one.
    pub follows: bool,
    /// The index of that statement in its function.
    pub statement: usize,
}

/// A place for an instruction, and what the user would call it.
pub struct Point {
    /// Its first frame is the source line that it goes before, if there is one.
    pub site: Site,
    pub spot: Spot,
    /// Whether it is named by its source line rather than by its line of PTX.
    pub starts_line: bool,
}

fn line_of(place: &Place) -> (Arc<str>, u32) {
    (place.file.clone(), place.line)
}

pub fn points(flow: &Flow) -> Vec<Point> {
    let lines: Vec<Vec<&Place>> = flow.statements.iter().map(|it| OwnLines::of(&it.site).places).collect();
    let counts = |index: usize| is_landmark(&flow.statements[index]) && !lines[index].is_empty();
    let branches = (0..lines.len()).filter(|&index| is_branch(&flow.statements[index]));
    let branching: HashSet<_> = branches.filter_map(|index| lines[index].first().copied().map(line_of)).collect();

    let mut points = Vec::new();
    for (index, statement) in flow.statements.iter().enumerate().filter(|(_, it)| is_landmark(it)) {
        points.push(Point { site: statement.site.clone(), spot: before(flow, index), starts_line: false });
        let earlier = if counts(index) { flow.last_before(index, counts) } else { Vec::new() };
        for (depth, &place) in lines[index].iter().enumerate() {
            // The head of a loop is reached again from the lines below it, but what stands before it is not.
            let may_head_loop = branching.contains(&line_of(place));
            let callers = lines[index].len() - depth - 1;
            let is_outside = |last: Option<usize>| {
                let Some(last) = last else { return true };
                let level = lines[last].iter().rev().nth(callers);
                let is_below = level.is_some_and(|it| it.file == place.file && it.line > place.line)
                    && lines[last].iter().rev().zip(lines[index].iter().rev()).take(callers).all(|(a, b)| a == b);
                !(may_head_loop && is_below) && lines[last].iter().all(|it| line_of(it) != line_of(place))
            };
            let spot = match earlier.iter().filter(|&&last| is_outside(last)).count() {
                0 => None,
                all if all == earlier.len() => Some(before(flow, index)),
                _ => before_labels(flow, index, &counts, &is_outside),
            };
            let site = Site { frames: [place.clone()].into(), ..statement.site.clone() };
            points.extend(spot.map(|spot| Point { site, spot, starts_line: true }));
        }
    }
    points
}

/// Just before a statement; nothing may come between a call and the stores of its arguments.
fn before(flow: &Flow, mut index: usize) -> Spot {
    let opcode = |index: usize| &*flow.statements[index].site.opcode;
    if mnemonic(opcode(index)) == "call" {
        while flow.falls_into(index) && mnemonic(opcode(index - 1)) == "st" && is_private(opcode(index - 1)) {
            index -= 1;
        }
    }
    Spot { offset: flow.statements[index].whole.start, follows: false, statement: index }
}

/// For a statement that is also reached from its own line, as in a spin loop: the nearest place above it that is not.
fn before_labels(
    flow: &Flow,
    index: usize,
    counts: &impl Fn(usize) -> bool,
    is_outside: &impl Fn(Option<usize>) -> bool,
) -> Option<Spot> {
    for above in (0..index).rev().take_while(|&above| flow.falls_into(above + 1)) {
        let last = if counts(above) { vec![Some(above)] } else { flow.last_before(above, counts) };
        if last.into_iter().all(is_outside) {
            return Some(Spot { offset: flow.statements[above].whole.end, follows: true, statement: above });
        } else if counts(above) {
            break;
        }
    }
    None
}
