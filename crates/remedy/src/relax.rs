//! What can be weakened together, and why the rest cannot.

use crate::draft::{Dialect, Purpose};
use crate::knob::{self, Kind, Knob, Settings, Spelling};
use crate::launches::{self, WARP, size};
use crate::strength::Strength;
use crate::trial::{Patience, Trial, Trials, fails, passes};
use crate::wording;
use scopewise_program::{Order, Scope};
use scopewise_report::{Fault, FaultKind, Findings, Kept, Remedy, shape_name};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// A weakening whose search takes longer is not advised.
const PROBE: Patience = Patience(20, 5.0);
const WIDER_LAUNCH_SECONDS: f64 = 3.0;
/// So many lines that never run are named.
const MAX_NAMED: usize = 8;

const BY_VALUE: &str = "an order that only decides what one racing atomic reads of another is kept only if an assertion \
                        or a race depends on it";
const OUTSIDE: &str = "system scope is weakened on the word of this launch alone: if the host, another launch or \
                       another GPU takes part, relax a scenario instead";
const TWINS: &str = "the PTX does not tell apart the unrolled copies of some lines, which are therefore weakened together \
                     or not at all";
const AS_DATA: &str = "a volatile or atomic access that was ordered in every execution counts as data here: unordered, \
                       it could see or leave a stale value";

struct Search<'t, 'a> {
    trials: &'t mut Trials<'a>,
    knobs: &'a [Knob],
    /// What is advised.
    settings: Settings,
    /// What stands in for an atomic access that never races, so that to let it race is a fault.
    pins: BTreeMap<usize, Strength>,
}

/// Returns the settings, and what the check finds with them.
pub fn search(trials: &mut Trials, original: Findings, remedy: &mut Remedy) -> (Settings, Findings) {
    let draft = trials.draft;
    if !passes(&original) {
        let note = "only code that passes can be relaxed; `scopewise fix` looks for a repair";
        remedy.notes.extend(fails(&original).then(|| note.to_owned()));
        return (draft.unchanged(), original);
    }
    let mut has_one_warp_at_most = false;
    remedy.notes = launches::widen(draft, &mut |shape| {
        let findings = trials.try_launch(shape, &draft.unchanged(), WIDER_LAUNCH_SECONDS);
        has_one_warp_at_most |= findings.error.is_some() && draft.launch.is_some_and(|given| given.0 == shape.0);
        findings
    });
    let mut search = Search { trials, knobs: &draft.knobs, settings: draft.unchanged(), pins: BTreeMap::new() };
    let mut open: Vec<usize> = (0..draft.knobs.len()).filter(|&knob| !search.weaker(knob).is_empty()).collect();
    if draft.dialect == Dialect::Ptx {
        let unreached = search.unreached(&open, remedy);
        open.retain(|&number| {
            let knob = &draft.knobs[number];
            let never = unreached.contains(&number).then_some("it never runs at these launches");
            let why =
                never.or_else(|| search.untested(knob, has_one_warp_at_most)).or_else(|| search.unrepeated(number));
            remedy
                .kept
                .extend(why.into_iter().flat_map(|why| kept(knob, knob.current, &format!("stays: {why}"), None)));
            why.is_none()
        });
        let atomics = draft.knobs.iter().enumerate().filter(|(_, knob)| knob.is_access() && knob.current.is_atomic());
        atomics.filter(|(number, _)| !unreached.contains(number)).for_each(|(number, _)| search.pin(number));
    }
    open.sort_by_key(|&number| {
        Reverse((draft.knobs[number].cost(draft.knobs[number].current), draft.knobs[number].reluctance))
    });
    search.descend(&open);
    for &number in &open {
        remedy.kept.extend(search.steps_down(number).into_iter().flat_map(|weaker| search.explain(number, weaker)));
    }
    remedy.kept.sort_by_key(|kept| knob::position(&kept.site));

    let findings = search.trials.run(&search.settings, Purpose::Result, None).findings;
    if !passes(&findings) || search.trials.checker.stopped() {
        remedy.kept.clear();
        return (
            draft.unchanged(),
            Findings { stopped: findings.stopped || passes(&findings), faults: Vec::new(), ..doubt(findings) },
        );
    }
    let mut changed = draft.knobs.iter().zip(&search.settings).filter(|(knob, strength)| knob.current != **strength);
    if draft.dialect == Dialect::Ptx && changed.clone().next().is_some() {
        let is_alone = draft.program.extent() < Scope::Sys;
        remedy
            .notes
            .extend((is_alone && changed.any(|(knob, _)| knob.current.scope() == Scope::Sys)).then(|| OUTSIDE.into()));
        remedy.notes.push(BY_VALUE.into());
    }
    (search.settings, findings)
}

/// The last check is of the very text that is advised. If that fails, the fault is not the user's.
fn doubt(mut findings: Findings) -> Findings {
    if !findings.faults.is_empty() || findings.error.take().is_some() {
        let message = "the weakenings passed one by one, but the final check did not confirm them".to_owned();
        let help = Some("this is a bug in scopewise: please report it with this file and command".to_owned());
        findings.gaps.push(scopewise_report::Gap { message, culprits: Vec::new(), help });
    }
    findings
}

fn kept(knob: &Knob, strength: Strength, why: &str, fault: Option<Fault>) -> Vec<Kept> {
    let message = format!("{} {why}", wording::subject(knob, strength));
    knob.sites().map(|site| Kept { site: site.clone(), message: message.clone(), fault: fault.clone() }).collect()
}

impl Search<'_, '_> {
    /// The choices below what is advised so far, from the cheapest. An atomic stays one, and `volatile` has no knob.
    fn weaker(&self, number: usize) -> Vec<Strength> {
        let (knob, now) = (&self.knobs[number], self.settings[number]);
        let is_fixed = knob.is_new || knob.spelling == Spelling::Volatile;
        let is_offered =
            |it: &Strength| !is_fixed && *it != now && now.includes(*it) && (!knob.is_access() || it.is_atomic());
        let mut weaker: Vec<Strength> = knob.choices.iter().copied().filter(is_offered).collect();
        weaker.sort_by_key(|&it| knob.cost(it));
        weaker
    }

    fn run(&self, number: usize, strength: Strength, is_pinned: bool) -> Trial {
        let mut settings = self.settings.clone();
        settings[number] = strength;
        for (&knob, &pin) in self.pins.iter().filter(|_| is_pinned) {
            settings[knob] = settings[knob] & pin;
        }
        self.trials.run(&settings, Purpose::Result, Some(PROBE))
    }

    /// Those of `open`, and of the accesses, that no execution reaches. Says which lines never run.
    fn unreached(&self, open: &[usize], remedy: &mut Remedy) -> Vec<usize> {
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
    fn untested(&self, knob: &Knob, has_one_warp_at_most: bool) -> Option<&'static str> {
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
    fn unrepeated(&self, number: usize) -> Option<&'static str> {
        let knob = &self.knobs[number];
        let runs_again = || fails(&self.trials.run(&self.settings, Purpose::TrapAgain(number), Some(PROBE)).findings);
        (knob.is_looped && !knob.is_access() && !runs_again())
            .then_some("its loop does not go round twice at these launches")
    }

    /// Atomics do not race, so a check without assertions would let them lose all order. One that can be made plain or
    /// narrower as things stand is therefore checked as such from here on.
    fn pin(&mut self, number: usize) {
        let knob = &self.knobs[number];
        let keeps_order = |it: &Strength| *it == Strength::PLAIN || it.order() == knob.current.order();
        let is_lower = |it: &Strength| *it != knob.current && knob.current.includes(*it) && keeps_order(it);
        let mut lower: Vec<Strength> = knob.choices.iter().copied().filter(is_lower).collect();
        lower.sort_by_key(|&it| knob.cost(it));
        let pin = lower.into_iter().find(|&it| passes(&self.run(number, it, true).findings));
        self.pins.extend(pin.map(|pin| (number, pin)));
    }

    /// Removes what can go, from the most costly, and then gives each of the others its cheapest strength.
    fn descend(&mut self, open: &[usize]) {
        let mut refused: Vec<(usize, Strength)> = Vec::new();
        for is_removal in [true, false] {
            for &number in open {
                for strength in self.weaker(number).into_iter().filter(|&it| !is_removal || it == Strength::NONE) {
                    if self.trials.checker.stopped() {
                        return;
                    } else if refused.iter().any(|it| it.0 == number && it.1.includes(strength)) {
                        continue;
                    } else if passes(&self.run(number, strength, true).findings) {
                        self.settings[number] = strength;
                        break;
                    }
                    refused.push((number, strength));
                }
            }
        }
    }

    /// The next steps down from what is advised. A fence that could only be narrower or one-way is asked about whole.
    fn steps_down(&self, number: usize) -> Vec<Strength> {
        let (knob, weaker) = (&self.knobs[number], self.weaker(number));
        let is_step = |it: &Strength| match knob.kind {
            Kind::Fence if self.settings[number].order() != Order::SeqCst => *it == Strength::NONE,
            _ => weaker.iter().all(|other| other == it || !other.includes(*it)),
        };
        weaker.iter().copied().filter(is_step).collect()
    }

    /// What goes wrong at this strength, with all the other weakenings made.
    fn explain(&self, number: usize, weaker: Strength) -> Vec<Kept> {
        let (knob, now) = (&self.knobs[number], self.settings[number]);
        let mut trial = self.run(number, weaker, false);
        let mut notes = Vec::new();
        if !fails(&trial.findings) && !self.pins.is_empty() {
            trial = self.run(number, weaker, true);
            notes.push(AS_DATA.to_owned());
        }
        notes.extend(trial.shape.map(|shape| format!("this is at {}", shape_name(shape))));
        notes.extend((!knob.twins.is_empty()).then(|| TWINS.to_owned()));
        let need = wording::need(knob, now, weaker);
        let Some(mut fault) = trial.findings.faults.into_iter().next() else {
            let why = trial.findings.gaps.first().map_or("the search takes too long", |gap| &gap.message);
            return kept(knob, now, &format!("is not shown to be able to {need}: {why}"), None);
        };
        fault.notes.splice(..0, notes);
        fault.help = None;
        kept(knob, now, &format!("cannot {need}"), Some(fault))
    }
}
