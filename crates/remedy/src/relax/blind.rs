//! What the launches at hand cannot see, and which would therefore only look needless.

use super::{PROBE, Search};
use crate::draft::Purpose;
use crate::knob::{self, Kind, Knob};
use crate::launches::{WARP, size};
use crate::trial::fails;
use scopewise_program::Scope;
use scopewise_report::{FaultKind, Remedy};

/// So many lines that never run are named.
const MAX_NAMED: usize = 8;

impl Search<'_, '_> {
    /// Those of `open`, and of the accesses, that no execution reaches. Says which lines never run.
    pub(super) fn unreached(&self, open: &[usize], remedy: &mut Remedy) -> Vec<usize> {
        let mut left: Vec<usize> =
            (0..self.knobs.len()).filter(|it| open.contains(it) || self.knobs[*it].is_access()).collect();
        let mut reached = Vec::new();
        while !left.is_empty() {
            let findings = self.trials.run(&self.settings, Purpose::Trap(&left), Some(PROBE)).findings;
            let trapped = findings.faults.iter().filter(|fault| fault.kind == FaultKind::Assertion);
            let Some(step) = trapped.flat_map(|fault| &fault.culprits).next() else { break };
            let count = left.len();
            reached.extend(left.extract_if(.., |knob| self.knobs[*knob].lines.contains(&step.site.line)));
            // Of plain accesses it is enough to know that their line runs.
            let is_known = |knob: &Knob| reached.iter().any(|&it| self.knobs[it].position() == knob.position());
            left.retain(|&knob| {
                self.knobs[knob].current.is_atomic() || open.contains(&knob) || !is_known(&self.knobs[knob])
            });
            if left.len() == count {
                break;
            }
        }
        let runs = |position: &_| {
            reached.iter().flat_map(|&it| self.knobs[it].sites()).any(|it| knob::position(it) == *position)
        };
        let mut lines: Vec<_> = left.iter().map(|&knob| self.knobs[knob].position()).filter(|it| !runs(it)).collect();
        lines.sort();
        lines.dedup();
        if !lines.is_empty() {
            let named = lines.iter().take(MAX_NAMED).map(|(file, line)| match file.rsplit(['/', '\\']).next() {
                Some("") | None => format!("line {line}"),
                Some(name) => format!("{name}:{line}"),
            });
            let more = (lines.len() > MAX_NAMED).then(|| format!("{} more", lines.len() - MAX_NAMED));
            let all = named.chain(more).collect::<Vec<_>>().join(", ");
            remedy
                .notes
                .push(format!("some code never runs at these launches, so what only it needs looks needless: {all}"));
        }
        left
    }

    /// Why these launches cannot tell whether the knob is needed, if they cannot.
    pub(super) fn untested(&self, knob: &Knob, has_one_warp_at_most: bool) -> Option<&'static str> {
        let program = &self.trials.draft.program;
        let cluster = program.launches.iter().map(|launch| size(launch.cluster)).max().unwrap_or(1);
        let given = program.launches.iter().map(|launch| (launch.grid, launch.block));
        let shapes = given.chain(self.trials.launches.iter().filter_map(|launch| launch.shape));
        let (blocks, threads) = shapes.fold((0, 0), |most, it| (size(it.0).max(most.0), size(it.1).max(most.1)));
        match (knob.kind, knob.current.scope()) {
            (Kind::ProxyFence, _) => None,
            (_, Scope::Sys) if program.extent() == Scope::Sys => None,
            (_, Scope::Gpu | Scope::Sys) if blocks <= cluster && cluster > 1 => {
                Some("no launch with two clusters passes")
            }
            (_, Scope::Gpu | Scope::Sys) => (blocks < 2).then_some("no launch with two blocks passes"),
            (Kind::Barrier, Scope::Cta) if !has_one_warp_at_most => {
                (threads <= WARP).then_some("no launch with two warps in a block passes")
            }
            _ => (threads < 2 && cluster < 2).then_some("no launch with two threads in a block passes"),
        }
    }

    /// A fence or a barrier in a loop often orders one lap before the next, which a single lap does not show.
    pub(super) fn unrepeated(&self, number: usize) -> Option<&'static str> {
        let knob = &self.knobs[number];
        let runs_again = || fails(&self.trials.run(&self.settings, Purpose::TrapAgain(number), Some(PROBE)).findings);
        (knob.is_looped && !knob.is_access() && !runs_again())
            .then_some("its loop does not go round twice at these launches")
    }
}
