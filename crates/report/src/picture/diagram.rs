//! An execution: a column for each thread, with time going down.

use super::cards::{self, BADGE, Card, PADDING};
use super::columns::Columns;
use super::legend::{self, PROGRAM_ORDER, look};
use super::routes::{Cell, Port, Route, Routes};
use super::shapes::{Rect, Stroke};
use super::words::{Size, Words};
use super::{Figure, Link};
use crate::markup::{Markup, put};
use crate::{Edge, Execution, Relation, Sources};

/// The distances between rows, between edges in a gutter, and between edges at a card.
const ROW_GAP: i32 = 16;
const LANE: i32 = 12;
const PORT: i32 = 20;
/// The room that a gutter keeps beside its lanes, for arrowheads.
const VERGE: i32 = 24;
/// The room that a label needs beside the last column.
const LABEL: i32 = 110;

const LIFELINE: Stroke = Stroke { colour: "faint", pattern: "dotted", heads: [false; 2] };

struct Layout<'a> {
    execution: &'a Execution,
    columns: Columns<'a>,
    routes: Routes,
    /// Each card with its place, row by row.
    rows: Vec<Vec<(Card, Rect)>>,
    /// The place of each event.
    rects: Vec<Rect>,
    width: i32,
    bottom: i32,
}

/// `None` if there is nothing to draw.
pub(crate) fn draw(execution: &Execution, sources: &Sources, link: Link<'_>) -> Option<Figure> {
    let layout = (!execution.events.is_empty()).then(|| Layout::new(execution, sources))?;
    let mut body = Markup::default();
    let bottom = layout.columns.draw(&mut body, layout.bottom);
    let in_order = layout.draw_threads(&mut body);
    layout.draw_barriers(&mut body);
    layout.routes.routes.iter().for_each(|route| layout.draw_edge(&mut body, route));
    layout.rows.iter().flatten().for_each(|(card, rect)| layout.draw_card(&mut body, card, *rect, link));
    layout.routes.routes.iter().for_each(|route| layout.draw_label(&mut body, route));

    let mut relations: Vec<Relation> = execution.edges.iter().map(|edge| edge.relation).collect();
    relations.sort_unstable();
    relations.dedup();
    let height = legend::draw(&mut body, &relations, in_order, [4, layout.width], bottom + 12);
    Some(Figure { width: layout.width, height, body })
}

impl<'a> Layout<'a> {
    fn new(execution: &'a Execution, sources: &Sources) -> Self {
        let mut columns = Columns::new(execution);
        let rows = cards::rows(execution, sources, columns.width);
        let mut cells = vec![Cell::default(); execution.events.len()];
        for (row, card) in rows.iter().enumerate().flat_map(|(row, cards)| cards.iter().map(move |card| (row, card))) {
            card.event.inspect(|&event| cells[event] = Cell { row, column: columns.of_actor[card.actor] });
        }
        let is_routed = |edge: &Edge| cells[edge.from].row != cells[edge.to].row;
        let routes = Routes::new(execution.edges.iter().copied().filter(is_routed), &cells, execution.actors.len());
        let room = |&lanes: &usize| if lanes == 0 { 0 } else { 2 * VERGE + (lanes as i32 - 1) * LANE };
        let mut gutters: Vec<i32> = routes.lanes.iter().map(room).collect();
        gutters.last_mut().filter(|last| **last > 0).into_iter().for_each(|last| *last += LABEL);
        let width = columns.place(&gutters);

        let (mut rects, mut bottom) = (vec![Rect::default(); cells.len()], columns.top() - ROW_GAP / 2);
        let place = |cards: Vec<Card>| {
            let height = |card: &Card| {
                let ports = card.event.map_or(0, |event| routes.ports[event][0].max(routes.ports[event][1]));
                let text: i32 = card.paragraphs.iter().map(|words| words.height() + 1).sum();
                (text + 2 * PADDING - 2).max(ports as i32 * PORT)
            };
            let (y, height) = (bottom + ROW_GAP, cards.iter().map(height).max().unwrap_or(0));
            bottom = y + height;
            let place = |card: Card| {
                let rect = Rect { x: columns.left[columns.of_actor[card.actor]], y, width: columns.width, height };
                card.event.inspect(|&event| rects[event] = rect);
                (card, rect)
            };
            cards.into_iter().map(place).collect()
        };
        let rows = rows.into_iter().map(place).collect();
        Layout { execution, columns, routes, rows, rects, width, bottom }
    }

    /// Joins the cards of each column. Returns whether any two are in program order.
    fn draw_threads(&self, out: &mut Markup) -> bool {
        let mut in_order = false;
        for (index, actor) in self.execution.actors.iter().enumerate() {
            let mut last = None;
            for (_, rect) in self.rows.iter().flatten().filter(|(card, _)| card.actor == index) {
                let is_ordered = last.is_some() && !actor.asynchronous;
                let points = [(rect.middle(), last.unwrap_or(self.columns.top())), (rect.middle(), rect.y)];
                if is_ordered { PROGRAM_ORDER } else { LIFELINE }.draw(out, &points);
                (last, in_order) = (Some(rect.bottom()), in_order || is_ordered);
            }
        }
        in_order
    }

    fn draw_barriers(&self, out: &mut Markup) {
        for row in &self.rows {
            let mut rects: Vec<Rect> = row.iter().map(|&(_, rect)| rect).collect();
            rects.sort_by_key(|rect| rect.x);
            for pair in rects.windows(2) {
                let y = pair[0].y + pair[0].height / 2;
                look(Relation::Barrier).stroke.draw(out, &[(pair[0].right(), y), (pair[1].x, y)]);
            }
        }
    }

    fn port(&self, event: usize, Port { is_right, rank }: Port) -> (i32, i32) {
        let (rect, count) = (self.rects[event], self.routes.ports[event][usize::from(is_right)] as i32);
        let y = rect.y + (rect.height - (count - 1) * PORT) / 2 + rank as i32 * PORT;
        (if is_right { rect.right() } else { rect.x }, y)
    }

    fn lane(&self, &Route { gutter, lane, .. }: &Route) -> i32 {
        let (left, lanes) = (self.columns.left[gutter - 1] + self.columns.width, self.routes.lanes[gutter] as i32);
        let spare = self.columns.left.get(gutter).map_or(2 * VERGE, |right| right - left - (lanes - 1) * LANE);
        left + spare / 2 + lane as i32 * LANE
    }

    fn draw_edge(&self, out: &mut Markup, route: &Route) {
        let (from, to) = (self.port(route.edge.from, route.ports[0]), self.port(route.edge.to, route.ports[1]));
        let x = self.lane(route);
        look(route.edge.relation).stroke.draw(out, &[from, (x, from.1), (x, to.1), to]);
    }

    /// Names an edge at its last corner, on the side where its row is empty.
    fn draw_label(&self, out: &mut Markup, route: &Route) {
        let look = look(route.edge.relation);
        let words = Words::sentence(look.label, Size::Small, look.ink);
        let (width, y) = (words.width() + 12, self.port(route.edge.to, route.ports[1]).1 - 9);
        let x = self.lane(route) - if route.ports[1].is_right { 8 } else { width - 8 };
        let pill = Rect { x, y, width, height: 18 };
        pill.draw(out, 9, "ground");
        pill.draw(out, 9, &format!("line thin {}", look.stroke.colour));
        words.draw(out, pill.middle(), y + 2);
    }

    fn draw_card(&self, out: &mut Markup, card: &Card, rect: Rect, link: Link<'_>) {
        let event = card.event.map(|event| &self.execution.events[event]);
        let target = event.and_then(|event| link(&event.step.site));
        match &target {
            Some(target) => put!(out, r##"<a href="#{}">"##, target),
            None => put!(out, "<g>"),
        }
        if let Some(event) = event {
            put!(out, "<title>{}</title>", crate::text::sentence(&event.step));
        }
        rect.draw(out, 6, card.class);
        let (mut y, mut indent) = (rect.y + PADDING - 1, 0);
        if let Some((event, number)) = event.and_then(|event| Some((event, event.number?))) {
            let badge = Rect { x: rect.x + PADDING - 3, y, width: BADGE - 2, height: 16 };
            badge.draw(out, 8, if event.is_culprit { "solid red" } else { "solid grey" });
            Words::sentence(&number.to_string(), Size::Small, "bold middle reversed").draw(out, badge.middle(), y + 1);
            indent = BADGE;
        }
        for words in &card.paragraphs {
            words.draw(out, rect.x + PADDING + std::mem::take(&mut indent), y);
            y += words.height() + 1;
        }
        if target.is_some() { put!(out, "</a>\n") } else { put!(out, "</g>\n") }
    }
}
