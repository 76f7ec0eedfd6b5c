//! Boxes, lines and arrowheads.

use crate::markup::{Markup, put};

pub(super) type Point = (i32, i32);

/// How long an arrowhead is, and how round the corner of a line.
const HEAD: i32 = 8;
const CORNER: i32 = 6;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rect {
    pub x: i32,
    pub y: i32,
    pub width: i32,
    pub height: i32,
}

impl Rect {
    pub fn right(self) -> i32 {
        self.x + self.width
    }

    pub fn bottom(self) -> i32 {
        self.y + self.height
    }

    pub fn middle(self) -> i32 {
        self.x + self.width / 2
    }

    pub fn draw(self, out: &mut Markup, radius: i32, class: &str) {
        let Rect { x, y, width, height } = self;
        put!(
            out,
            r#"<rect x="{}" y="{}" width="{}" height="{}" rx="{}" class="{}"/>"#,
            x,
            y,
            width,
            height,
            radius,
            class
        );
        put!(out, "\n");
    }
}

/// How a line looks. No two meanings differ in colour alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Stroke {
    pub colour: &'static str,
    pub pattern: &'static str,
    /// Whether its start and its end have an arrowhead.
    pub heads: [bool; 2],
}

/// The point at `distance` from `from`, on the level or upright way to `to`.
fn towards(from: Point, to: Point, distance: i32) -> Point {
    (from.0 + (to.0 - from.0).signum() * distance, from.1 + (to.1 - from.1).signum() * distance)
}

impl Stroke {
    /// A line through at least two points, whose pieces are level or upright.
    pub fn draw(self, out: &mut Markup, points: &[Point]) {
        let last = points.len() - 1;
        let ends = [(points[0], points[1], self.heads[0]), (points[last], points[last - 1], self.heads[1])];
        let [start, end] = ends.map(|(tip, next, head)| towards(tip, next, if head { HEAD - 1 } else { 0 }));
        put!(out, r#"<path d="M{} {}"#, start.0, start.1);
        for corner in points.windows(3) {
            let (before, after) = (towards(corner[1], corner[0], CORNER), towards(corner[1], corner[2], CORNER));
            put!(out, "L{} {}Q{} {} {} {}", before.0, before.1, corner[1].0, corner[1].1, after.0, after.1);
        }
        put!(out, r#"L{} {}" class="line {}"/>"#, end.0, end.1, format!("{} {}", self.colour, self.pattern).trim_end());
        for (tip, next, _) in ends.into_iter().filter(|end| end.2) {
            let (x, y) = towards(tip, next, HEAD);
            let (dx, dy) = ((y - tip.1) / 2, (x - tip.0) / 2);
            put!(out, r#"<path d="M{} {}L{} {}L{} {}Z""#, tip.0, tip.1, x + dx, y + dy, x - dx, y - dy);
            put!(out, r#" class="solid {}"/>"#, self.colour);
        }
        put!(out, "\n");
    }
}
