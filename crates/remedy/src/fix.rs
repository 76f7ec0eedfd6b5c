//! The cheapest repair.
//!
//! Settings that fail are raised as far as they still fail. Any repair must then go past them somewhere, and the
//! cheapest settings that go past all such failures are checked next. The first to pass is the cheapest of all.

use crate::cover::{self, Raise, makes};
use crate::draft::{Dialect, Purpose};
use crate::knob::{Kind, Knob, Settings};
use crate::launches::{self, size};
use crate::strength::Strength;
use crate::trial::{Patience, Trials, fails, passes};
use scopewise_program::{Scope, Site};
use scopewise_report::{Fault, FaultKind, Findings, Remedy};

/// A probe that runs out of time only makes what is learnt weaker.
const PROBE: Patience = Patience(6, 0.4);
/// For a candidate, at first.
const CANDIDATE: Patience = Patience(20, 4.0);
const WIDER_LAUNCH_SECONDS: f64 = 1.5;
/// So many candidates are put aside as undecided before the search gives up, or waits longer.
const MAX_UNDECIDED: usize = 4;
/// More knobs inside source lines than this are not tried.
const MAX_INSIDE_LINES: usize = 400;

const NO_REPAIR: &str = "no stronger order, wider scope, fence, barrier or wait for a copy makes this pass: the code \
                         has to change in another way";

struct Search<'t, 'a> {
    trials: &'t mut Trials<'a>,
    knobs: &'a [Knob],
    /// By knob, the strengths above its own that may be tried.
    offers: Vec<Vec<Strength>>,
    /// The knobs that are held back until nothing else helps.
    dormant: Vec<usize>,
    /// Settings that fail, each with its faults.
    failures: Vec<(Settings, Vec<Fault>)>,
    /// Candidates that neither pass nor are known to fail.
    undecided: Vec<(Settings, Findings)>,
}

enum End {
    Repaired(Settings, Findings),
    Hopeless,
    Undecided,
}

/// Returns the settings, and what the check finds with them.
pub fn search(trials: &mut Trials, original: Findings, remedy: &mut Remedy) -> (Settings, Findings) {
    let draft = trials.draft;
    if !fails(&original) {
        return (draft.unchanged(), original);
    }
    let (offers, dormant, failures, undecided) = Default::default();
    let mut search = Search { trials, knobs: &draft.knobs, offers, dormant, failures, undecided };
    search.offer();
    search.learn(draft.unchanged(), original.faults.clone());
    let (settings, findings) = match search.solve(remedy) {
        End::Repaired(settings, findings) => search.widen(settings, findings, remedy),
        End::Undecided if !search.undecided.is_empty() => search.undecided.swap_remove(0),
        End::Undecided => return (draft.unchanged(), Findings { stopped: true, ..original }),
        End::Hopeless => {
            remedy.notes.push(NO_REPAIR.into());
            let left = search.failures.pop().map(|last| last.1).unwrap_or_default();
            let is_other = |fault: &&Fault| original.faults.iter().all(|known| !is_same(known, fault));
            let note = |it: &Fault| format!("with every such edit made, this is left: {}", it.message);
            remedy.notes.extend(left.iter().find(is_other).map(note));
            let faults = original.faults.iter().map(|fault| without_ordering_help(fault.clone())).collect();
            return (draft.unchanged(), Findings { faults, ..original });
        }
    };
    remedy.repaired = original.faults;
    (settings, findings)
}

fn is_same(a: &Fault, b: &Fault) -> bool {
    a.kind == b.kind && a.message == b.message
}

/// The help of a race proposes the edits that were just found not to be enough.
fn without_ordering_help(fault: Fault) -> Fault {
    Fault { help: fault.help.filter(|_| fault.kind != FaultKind::Race), ..fault }
}

impl Search<'_, '_> {
    fn offer(&mut self) {
        let draft = self.trials.draft;
        for (number, knob) in self.knobs.iter().enumerate() {
            // To make plain data atomic would silence a race and leave the bug. Only a PTX test says what is wanted.
            let is_plain = knob.is_access() && !knob.current.is_atomic() && draft.dialect != Dialect::PtxLitmus;
            let sleeps = is_plain || knob.is_inside_line;
            self.dormant.extend(sleeps.then_some(number));
            self.offers.push(if sleeps { Vec::new() } else { self.useful(knob) });
        }
    }

    /// The stronger choices whose scope can make a difference to these threads.
    fn useful(&self, knob: &Knob) -> Vec<Strength> {
        let program = &self.trials.draft.program;
        let is_alone =
            self.trials.draft.dialect == Dialect::Ptx && program.launches.iter().all(|it| size(it.block) == 1);
        let widest = program.extent().max(knob.current.scope());
        let is_useful = |it: &Strength| {
            let is_idle = is_alone && it.scope() <= Scope::Cta && matches!(knob.kind, Kind::Fence | Kind::Barrier);
            *it != knob.current && it.includes(knob.current) && it.scope() <= widest && !is_idle
        };
        knob.choices.iter().copied().filter(is_useful).collect()
    }

    /// Every raise that is not the sum of smaller ones.
    fn raises(&self) -> impl Iterator<Item = Raise> {
        self.offers.iter().enumerate().flat_map(|(knob, offers)| {
            let below = |it: Strength| offers.iter().copied().filter(move |&other| other != it && it.includes(other));
            let is_sum = move |it| below(it).fold(Strength::NONE, |sum, part| sum | part) == it;
            offers.iter().copied().filter(move |&it| !is_sum(it)).map(move |it| (knob, it))
        })
    }

    fn beyond(&self, settings: &Settings) -> Vec<Raise> {
        self.raises().filter(|raise| !makes(settings, raise)).collect()
    }

    fn solve(&mut self, remedy: &mut Remedy) -> End {
        let mut patience = CANDIDATE;
        while !self.trials.checker.stopped() {
            let needs: Vec<_> = self.failures.iter().map(|failure| self.beyond(&failure.0)).collect();
            let made = |settings| self.raises().filter(|raise| makes(settings, raise)).collect();
            let avoided: Vec<_> = self.undecided.iter().map(|candidate| made(&candidate.0)).collect();
            let cover = cover::cheapest(self.knobs, &needs, &avoided);
            let Some(settings) = cover.settings.filter(|_| self.undecided.len() < MAX_UNDECIDED) else {
                if self.undecided.iter().any(|candidate| candidate.1.stopped) {
                    patience = Patience(4 * patience.0, 4.0 * patience.1);
                    self.undecided.retain(|candidate| !candidate.1.stopped);
                } else if !self.undecided.is_empty() {
                    return End::Undecided;
                } else if !self.wake() {
                    return End::Hopeless;
                }
                continue;
            };
            let has_warp_barrier =
                |(knob, &it): (&Knob, _)| knob.is_new && knob.kind == Kind::Barrier && it == Strength::PLAIN;
            let mut trial = self.trials.run(&settings, Purpose::Trial, Some(patience));
            if passes(&trial.findings) && self.knobs.iter().zip(&settings).any(has_warp_barrier) {
                trial = self.trials.run(&settings, Purpose::Result, Some(patience));
            }
            if let Some(barrier) = trial.misplaced {
                self.withdraw(barrier, settings[barrier]);
            } else if fails(&trial.findings) {
                self.learn(settings, trial.findings.faults);
            } else if passes(&trial.findings) {
                let note = "a cheaper repair may exist: not all of them could be ruled out";
                remedy.notes.extend((!cover.is_exact || !self.undecided.is_empty()).then(|| note.to_owned()));
                return End::Repaired(settings, trial.findings);
            } else if trial.findings.error.is_some() {
                // An edit that the language does not have; those that include it may be of use all the same.
                self.failures.insert(0, (settings, Vec::new()));
            } else {
                self.undecided.push((settings, trial.findings));
            }
        }
        End::Undecided
    }

    /// Takes back a barrier that not all its threads reach, and any wider one at that place.
    fn withdraw(&mut self, barrier: usize, strength: Strength) {
        self.offers[barrier].retain(|offer| !offer.includes(strength));
    }

    /// Raises failing settings as far as they still fail, and records them.
    fn learn(&mut self, settings: Settings, faults: Vec<Fault>) {
        let mut failure = (settings, faults);
        let raises = self.beyond(&failure.0);
        self.absorb(&mut failure, &raises, &mut Vec::new());
        self.failures.push(failure);
    }

    /// Adds those of `raises` to `failure` that leave it failing, by halves. `helpful` are some that do not.
    fn absorb(&mut self, failure: &mut (Settings, Vec<Fault>), raises: &[Raise], helpful: &mut Vec<Raise>) {
        loop {
            let is_open = |raise @ &(knob, strength): &Raise| {
                let includes_helpful = helpful.iter().any(|it| it.0 == knob && strength.includes(it.1));
                self.offers[knob].contains(&strength) && !makes(&failure.0, raise) && !includes_helpful
            };
            let open: Vec<Raise> = raises.iter().copied().filter(is_open).collect();
            if open.is_empty() || self.trials.checker.stopped() {
                return;
            }
            let mut settings = failure.0.clone();
            open.iter().for_each(|&(knob, strength)| settings[knob] = settings[knob] | strength);
            let trial = self.trials.run(&settings, Purpose::Trial, Some(PROBE));
            if let Some(barrier) = trial.misplaced {
                self.withdraw(barrier, settings[barrier]);
                if settings[barrier] == failure.0[barrier] {
                    failure.0[barrier] = Strength::NONE;
                }
                continue;
            } else if fails(&trial.findings) {
                *failure = (settings, trial.findings.faults);
            } else if let [raise] = open[..] {
                helpful.push(raise);
            } else {
                let (first, second) = open.split_at(open.len() / 2);
                self.absorb(failure, first, helpful);
                self.absorb(failure, second, helpful);
            }
            return;
        }
    }

    /// Offers more once all that was on offer fails: first the plain accesses of a flag that is polled, or loads that
    /// are not coherent, and then places inside source lines. False if there is no more.
    fn wake(&mut self) -> bool {
        let Some((settings, faults)) = self.failures.last().cloned() else { return false };
        let racing = faults.iter().filter(|fault| fault.kind == FaultKind::Race).flat_map(|fault| &fault.culprits);
        let sites: Vec<&Site> = racing.map(|step| &step.site).collect();
        let races = |knob: &Knob| knob.is_access() && sites.iter().any(|site| knob.lines.contains(&site.line));
        let is_flag = self.knobs.iter().any(|knob| races(knob) && knob.polls);
        let accesses = |knob: &Knob| races(knob) && (is_flag || knob.current == Strength::NONE);
        let among = |wanted: &dyn Fn(&Knob) -> bool| -> Vec<usize> {
            self.dormant.iter().copied().filter(|&knob| wanted(&self.knobs[knob])).collect()
        };
        let mut woken = among(&accesses);
        if woken.is_empty() {
            woken = Some(among(&|knob| knob.is_inside_line))
                .filter(|all| all.len() <= MAX_INSIDE_LINES)
                .unwrap_or_default();
        }
        self.dormant.retain(|knob| !woken.contains(knob));
        for &knob in &woken {
            self.offers[knob] = self.useful(&self.knobs[knob]);
        }
        if !woken.is_empty() {
            self.learn(settings, faults);
        }
        !woken.is_empty()
    }

    /// Checks a repair at larger launches, and gives its edits the reach that those need.
    fn widen(&mut self, mut settings: Settings, mut findings: Findings, remedy: &mut Remedy) -> (Settings, Findings) {
        let (knobs, trials) = (self.knobs, &mut *self.trials);
        let notes = launches::widen(trials.draft, &mut |shape| {
            let found = trials.try_launch(shape, &settings, WIDER_LAUNCH_SECONDS);
            let mut wider: Settings = knobs.iter().zip(&settings).map(|(knob, &it)| widest(knob, it)).collect();
            if !fails(&found) || wider == settings || !passes(&trials.try_launch(shape, &wider, WIDER_LAUNCH_SECONDS)) {
                return found;
            }
            let check = |settings: &Settings| trials.run(settings, Purpose::Result, Some(CANDIDATE)).findings;
            for knob in 0..knobs.len() {
                let wide = std::mem::replace(&mut wider[knob], settings[knob]);
                if wide != settings[knob] && !passes(&check(&wider)) {
                    wider[knob] = wide;
                }
            }
            let all = check(&wider);
            if !passes(&all) {
                trials.launches.pop();
                return found;
            }
            (settings, findings) = (wider, all.clone());
            all
        });
        remedy.notes.extend(notes);
        (settings, findings)
    }
}

/// An edit with the reach of a whole block, if it is a barrier, or else of the device.
fn widest(knob: &Knob, strength: Strength) -> Strength {
    let wide = strength | Strength::barrier(if knob.kind == Kind::Barrier { Scope::Cta } else { Scope::Gpu });
    if strength != knob.current && knob.choices.contains(&wide) { wide } else { strength }
}
