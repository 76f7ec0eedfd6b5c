//! How each relation is drawn, and what that means.

use super::shapes::Stroke;
use super::words::{Size, Words};
use crate::Relation;
use crate::markup::Markup;

const SAMPLE: i32 = 34;
const ARROW: [bool; 2] = [false, true];

pub(super) const PROGRAM_ORDER: Stroke = Stroke { colour: "grey", pattern: "thin", heads: ARROW };

pub(super) struct Look {
    pub stroke: Stroke,
    pub label: &'static str,
    /// The class of the label.
    pub ink: &'static str,
    meaning: &'static str,
}

pub(super) fn look(relation: Relation) -> Look {
    let (colour, ink, pattern, label, meaning) = match relation {
        Relation::ReadsFrom => ("blue", "solid blue middle", "", "is read by", "a write, and a read of its value"),
        Relation::Synchronises => {
            ("green", "solid green middle", "thick", "synchronises with", "a release, and an acquire that reads it")
        }
        Relation::ReadsThrough => (
            "blue",
            "solid blue middle",
            "mixed",
            "via other atomics",
            "a write, and a read of what atomics made of it",
        ),
        Relation::Misses => {
            ("amber", "solid amber middle", "dotted", "does not see", "a read of an older value, and the newer write")
        }
        Relation::Polls => {
            ("violet", "solid violet middle", "mixed", "keeps spinning", "the last write, and a loop that polls it")
        }
        Relation::Barrier => ("green", "solid green middle", "thick", "barrier", "one round of a barrier"),
        Relation::Awaited => {
            ("green", "solid green middle", "", "is awaited by", "an arrival at a barrier, and a wait for it")
        }
        Relation::Issues => {
            ("grey", "muted middle", "dashed", "issues", "an asynchronous access, and where it is issued")
        }
        Relation::HappensBefore => {
            ("green", "solid green middle", "dotted", "happens before", "ordered by steps that are not shown")
        }
        Relation::Unordered => ("red", "solid red bold middle", "thick dashed", "not ordered", "the race"),
        Relation::NotAtomic => {
            ("red", "solid red bold middle", "thick dashed", "not atomic", "not atomic against each other")
        }
    };
    let heads = match relation {
        Relation::Barrier => [false; 2],
        Relation::Unordered | Relation::NotAtomic => [true; 2],
        _ => ARROW,
    };
    Look { stroke: Stroke { colour, pattern, heads }, label, ink, meaning }
}

/// Explains these relations between `left` and `right`, and returns where it ends.
pub(super) fn draw(out: &mut Markup, relations: &[Relation], in_order: bool, [left, right]: [i32; 2], top: i32) -> i32 {
    let order = in_order.then_some((PROGRAM_ORDER, "program order; time goes down"));
    let (mut x, mut y, mut bottom) = (left, top, top);
    for (stroke, meaning) in order.into_iter().chain(relations.iter().map(|&it| (look(it).stroke, look(it).meaning))) {
        let words = Words::sentence(meaning, Size::Small, "muted");
        if x > left && x + SAMPLE + 6 + words.width() > right {
            (x, y) = (left, bottom);
        }
        stroke.draw(out, &[(x, y + 7), (x + SAMPLE, y + 7)]);
        words.draw(out, x + SAMPLE + 6, y);
        (x, bottom) = (x + SAMPLE + 6 + words.width() + 18, y + words.height() + 4);
    }
    bottom
}
