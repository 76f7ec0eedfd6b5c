//! The larger launches that keep a small one from making too much look safe.

use crate::draft::Draft;
use crate::trial::passes;
use scopewise_report::{Findings, Shape, shape_name};

pub const WARP: u64 = 32;

pub fn size(extent: [u32; 3]) -> u64 {
    extent.iter().map(|&length| u64::from(length)).product()
}

/// The least multiple of `extent` along x that has at least so many.
fn at_least(extent: [u32; 3], wanted: u64) -> [u32; 3] {
    [extent[0] * wanted.div_ceil(size(extent)) as u32, extent[1], extent[2]]
}

/// Offers `check` two blocks of two warps, parts of that if it does not pass, and three blocks. Returns notes on
/// those that did not pass.
pub fn widen(draft: &Draft, check: &mut dyn FnMut(Shape) -> Findings) -> Vec<String> {
    let Some(given @ (grid, block)) = draft.launch else { return Vec::new() };
    let cluster = size(draft.program.launches[0].cluster);
    let (two, warps) = (at_least(grid, 2 * cluster), at_least(block, 2 * WARP));
    let (mut tried, mut notes) = (vec![(given, true)], Vec::new());
    let mut holds = |shape: Shape| {
        if let Some(&(_, passed)) = tried.iter().find(|it| it.0 == shape) {
            return passed;
        }
        let findings = check(shape);
        notes.extend((!passes(&findings)).then(|| (shape, left_out(shape, &findings))));
        tried.push((shape, passes(&findings)));
        passes(&findings)
    };
    if !holds((two, warps)) && !(holds((two, block)) & holds((grid, warps))) {
        let _ = holds((two, at_least(block, 2))) || holds((grid, at_least(block, 2)));
    }
    // Some orders matter only when a third party passes a flag on.
    if size(grid) < 3 * cluster {
        let three = if grid[1..] == [1, 1] { [3 * cluster as u32, 1, 1] } else { at_least(grid, 3 * cluster) };
        holds((three, block));
    }
    // More blocks, and more warps, each say more than both at once.
    let has = |shape| notes.iter().any(|it| it.0 == shape);
    let noted =
        if has((two, block)) || has((grid, warps)) { vec![(two, block), (grid, warps)] } else { vec![(two, warps)] };
    notes.into_iter().filter(|it| noted.contains(&it.0)).map(|it| it.1).collect()
}

fn left_out(shape: Shape, findings: &Findings) -> String {
    let why = match (&findings.error, findings.faults.first(), findings.gaps.first()) {
        (Some(error), ..) => error.message.clone(),
        (_, Some(fault), _) => format!("it has a fault there ({}: {})", fault.kind.name(), fault.message),
        (.., Some(gap)) => gap.message.clone(),
        _ => "its search takes too long".to_owned(),
    };
    format!("nothing is claimed for {}: {why}", shape_name(shape))
}
