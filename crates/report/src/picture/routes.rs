//! Finds each edge a way of its own between the columns.

use crate::Edge;
use std::ops::RangeInclusive;

/// Where an event's card is.
#[derive(Clone, Copy, Default)]
pub(super) struct Cell {
    pub row: usize,
    pub column: usize,
}

/// Where an edge meets a card.
#[derive(Clone, Copy, Default)]
pub(super) struct Port {
    pub is_right: bool,
    /// Counted from the top of the card.
    pub rank: usize,
}

/// An edge leaves its card sideways, goes up or down in the gutter beside its target's column, and turns in.
pub(super) struct Route {
    pub edge: Edge,
    /// Gutter `i` is on the left of column `i`.
    pub gutter: usize,
    pub lane: usize,
    pub ports: [Port; 2],
}

pub(super) struct Routes {
    pub routes: Vec<Route>,
    /// How many lanes each gutter has.
    pub lanes: Vec<usize>,
    /// How many ports each event has on its left and on its right.
    pub ports: Vec<[usize; 2]>,
}

impl Routes {
    pub fn new(edges: impl Iterator<Item = Edge>, cells: &[Cell], columns: usize) -> Routes {
        let span = |edge: &Edge| {
            let (from, to) = (cells[edge.from].row, cells[edge.to].row);
            from.min(to)..=from.max(to)
        };
        let mut edges: Vec<Edge> = edges.collect();
        edges.sort_by_key(|edge| span(edge).count());
        let mut taken: Vec<Vec<Vec<RangeInclusive<usize>>>> = vec![Vec::new(); columns + 1];
        let mut routes = Vec::new();
        for edge in edges {
            let (from, to, rows) = (cells[edge.from], cells[edge.to], span(&edge));
            let gutter = to.column + usize::from(from.column >= to.column);
            let is_free = |lane: &Vec<RangeInclusive<usize>>| {
                lane.iter().all(|other| other.end() < rows.start() || rows.end() < other.start())
            };
            let lanes = &mut taken[gutter];
            let lane = lanes.iter().position(is_free).unwrap_or(lanes.len());
            lanes.resize(lanes.len().max(lane + 1), Vec::new());
            lanes[lane].push(rows);
            let ports = [from, to].map(|cell| Port { is_right: gutter > cell.column, rank: 0 });
            routes.push(Route { edge, gutter, lane, ports });
        }

        // Edges that lead upwards take the upper ports.
        let mut ends: Vec<(usize, usize)> = (0..routes.len()).flat_map(|route| [(route, 0), (route, 1)]).collect();
        let event = |route: &Route, end: usize| [route.edge.from, route.edge.to][end];
        ends.sort_by_key(|&(route, end)| cells[event(&routes[route], 1 - end)].row);
        let mut ports = vec![[0; 2]; cells.len()];
        for (route, end) in ends {
            let route = &mut routes[route];
            let count = &mut ports[event(route, end)][usize::from(route.ports[end].is_right)];
            route.ports[end].rank = *count;
            *count += 1;
        }
        Routes { routes, lanes: taken.iter().map(Vec::len).collect(), ports }
    }
}
