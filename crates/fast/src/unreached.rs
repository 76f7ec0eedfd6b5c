//! The lines with a write, an atomic, a barrier or something that is not modelled, and that no thread ran.

use rustc_hash::FxHashSet;
use scopewise_program::{Code, Collective, Coverage, Fingerprint, Marks, Op, Place, Program, Site, Space};
use scopewise_report::Step;
use std::sync::Arc;

/// What to call an instruction that matters to a verdict.
fn noun(op: &Op) -> Option<&'static str> {
    match op {
        Op::Store { address, .. } if address.space != Space::Local => Some("write"),
        Op::Atomic { .. } => Some("atomic"),
        Op::Barrier { .. } | Op::Mbarrier { .. } | Op::Warp { op: Collective::Barrier, .. } => Some("barrier"),
        Op::Unsupported(_) => Some("instruction, which is not modelled,"),
        _ => None,
    }
}

/// The statements of the user's that `site` belongs to, innermost first, each with its index among the frames.
///
/// A compiler makes many instructions of one statement, of which a launch needs only some.
fn statements(site: &Site) -> Vec<(usize, Fingerprint)> {
    let index = |place: &Place| site.frames.iter().position(|frame| std::ptr::eq(frame, place)).unwrap_or(0);
    let own: Vec<_> = site.own_frames().map(|place| (index(place), Fingerprint::of(place))).collect();
    match site.frames.first() {
        _ if !own.is_empty() => own,
        Some(place) if place.line > 0 => vec![(0, Fingerprint::of(place))],
        _ => vec![(0, Fingerprint::of(&site.line))],
    }
}

/// Of the instructions that `candidates` marks, one for each line that has a statement which never ran.
fn lines(
    program: &Program,
    coverage: &[Arc<Coverage>],
    candidates: impl Fn(&Coverage, &Code) -> Vec<bool>,
) -> Vec<Step> {
    let mut seen = FxHashSet::default();
    let launches = program.launches.iter().map(|launch| &*launch.code).zip(coverage);
    let codes: Vec<_> = launches.filter(|(code, _)| seen.insert(std::ptr::from_ref(*code))).collect();
    fn effects(code: &Code, marked: Vec<bool>) -> impl Iterator<Item = (&Site, &'static str)> {
        let marked = (0..).zip(code.instrs()).filter(move |&(pc, _)| marked[pc as usize]);
        marked.filter_map(|(pc, instr)| Some((code.site(pc), noun(&instr.op)?)))
    }
    let reached = codes.iter().flat_map(|(code, coverage)| effects(code, coverage.reached(code)));
    let reached: FxHashSet<Fingerprint> = reached.flat_map(|(site, _)| statements(site)).map(|it| it.1).collect();

    let (mut listed, mut steps) = (FxHashSet::default(), Vec::new());
    for (site, noun) in codes.iter().flat_map(|(code, coverage)| effects(code, candidates(coverage, code))) {
        let Some((frame, _)) = statements(site).into_iter().find(|it| !reached.contains(&it.1)) else { continue };
        let place = site.frames.get(frame).filter(|place| place.line > 0);
        if listed.insert(place.map_or((None, site.line), |place| (Some(&place.file), place.line))) {
            let site = Site { frames: site.frames[frame..].into(), ..site.clone() };
            steps.push(Step { site, thread: String::new(), action: format!("this {noun} never runs") });
        }
    }
    steps
}

/// All of them.
pub(crate) fn all(program: &Program, coverage: &[Arc<Coverage>]) -> Vec<Step> {
    lines(program, coverage, |_, code| vec![true; code.instrs().len()])
}

/// Those to which a branch on made-up data would lead, had it gone the other way.
pub(crate) fn kept_by_data(program: &Program, coverage: &[Arc<Coverage>]) -> Vec<Step> {
    lines(program, coverage, |coverage, code| coverage.reachable_with_other(Marks::INVENTED, code))
}
