//! Decides what a problem in one execution means for the verdict.

use crate::agent::Status;
use crate::explore::ChoiceKind;
use crate::memory::Stamp;
use crate::race::Race;
use crate::search::Search;
use scopewise_program::{Caveat, CaveatId, InputError, Op, Pc, ThreadId};
use scopewise_report::{Gap, Step};

/// How many more steps are spent looking for a fault once the verdict cannot be `ok`.
const PATIENCE: u64 = 20_000_000;
/// How many reasons for `inconclusive` are listed.
const MAX_GAPS: usize = 8;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Undefined {
    /// With the generic address, as in the next three.
    OutOfBounds(u64),
    ReadOnly(u64),
    Misaligned(u64, u32),
    Mbarrier(&'static str, u64),
    Remote(&'static str, u64),
    InFlight(u64),
    LocalAtomic,
    Operands(&'static str),
    /// The platform drops the access to this address, or cannot make it.
    Platform(CaveatId, u64),
    /// With the other thread involved, and where it is.
    Barrier(&'static str, Option<(ThreadId, Pc)>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Problem {
    Race(Race),
    /// The thread is stopped at a failure.
    Failure(ThreadId),
    Undefined(Stamp, Undefined),
    Hang,
}

impl Search<'_> {
    fn stop(&mut self, thread: ThreadId) {
        self.note_move(thread);
        self.agents.set_status(thread, Status::Stopped);
        self.path.stopped += 1;
    }

    /// Ends `thread` with a fault.
    pub(crate) fn fail(&mut self, thread: ThreadId, problem: Problem) {
        self.fault(problem);
        let is_access = matches!(problem, Problem::Undefined(_, what) if !matches!(what, Undefined::Barrier(..)));
        if !is_access || (self.path.promises == 0 && !self.path.rehearsal) {
            return self.stop(thread);
        }
        // A later write of this thread may be what makes the execution real.
        let agent = self.agents.edit(thread);
        agent.sleep = None;
        agent.thread.pass(&[], &mut self.deps);
        if agent.status() != Status::Runnable {
            self.wake(thread);
        }
    }

    pub(crate) fn fault(&mut self, problem: Problem) {
        let is_race = matches!(problem, Problem::Race(_));
        if self.path.rehearsal || self.abandoned {
            return;
        }
        if self.path.promises > 0 {
            return self.suspects.push(problem);
        }
        // The search is about to start again, and may then find the race that is the cause of this.
        if self.restart && !is_race {
            return;
        }
        if self.findings.faults.is_empty()
            && (self.doubt_pools()
                || self.doubt_platform(problem)
                || self.doubt_clocks(problem)
                || !self.is_beyond_guesses(problem))
        {
            return;
        }
        // A race that is not sure to be real cannot explain the fault before it. The literal pass finds that one again.
        if is_race && self.doubt_pools() {
            return self.findings.faults.clear();
        } else if self.undecided_caveat(problem).is_some() {
            self.abandoned = true;
            return;
        }
        if is_race || self.findings.faults.is_empty() {
            let fault = self.explain(problem);
            self.findings.faults.insert(0, fault);
        }
        if let Problem::Race(race) = problem {
            self.witness = self.options.trace.then(|| self.witness(&race));
            self.abandoned = true;
        }
    }

    fn undecided_caveat(&self, problem: Problem) -> Option<&Caveat> {
        let caveat = match problem {
            Problem::Race(race) => self.narrowing(&race),
            Problem::Undefined(_, Undefined::Platform(id, _)) => Some(self.program.caveat(id)),
            _ => None,
        };
        caveat.filter(|caveat| caveat.undecided)
    }

    /// Whether the problem is only the worst case of something that is not known about the platform.
    fn doubt_platform(&mut self, problem: Problem) -> bool {
        let Some(Caveat { reason, remedy, .. }) = self.undecided_caveat(problem).cloned() else { return false };
        let fault = self.explain_in_words(problem);
        let message = format!("{reason}, so it may be that {}", fault.message);
        self.gap(message, fault.culprits, &remedy.unwrap_or_default());
        self.abandoned |= matches!(problem, Problem::Race(_));
        true
    }

    pub(crate) fn assume_caveat(&mut self, id: CaveatId) {
        let program = self.program;
        program.caveat(id).assumption.as_deref().inspect(|assumption| self.assume(assumption));
    }

    /// Whether the execution may rest on two branches on one clock reading that contradict each other.
    fn doubt_clocks(&mut self, problem: Problem) -> bool {
        if self.path.contradictory {
            let help = "the value of a clock is not followed from one branch to the next; check an optimised build";
            self.gap_for(problem, "two branches on one reading of a clock", help);
            self.abandoned = true;
        }
        self.path.contradictory
    }

    pub(crate) fn gap_for(&mut self, problem: Problem, cause: &str, help: &str) {
        let fault = self.explain_in_words(problem);
        self.gap(format!("{cause} may lead to this {}: {}", fault.kind.name(), fault.message), fault.culprits, help);
    }

    /// Whether there is a fault whichever way the guesses go. If that is not yet known, goes back to try another.
    fn is_beyond_guesses(&mut self, problem: Problem) -> bool {
        for index in (0..self.choices.len()).rev() {
            let ChoiceKind::Guess(faults) = &mut self.choices[index].kind else { continue };
            *faults += 1;
            if *faults < 2 {
                self.gap_for(problem, "a branch on an unknown value", UNKNOWN_VALUES);
                self.choices.truncate(index + 1);
                self.abandoned = true;
                return false;
            }
        }
        true
    }

    /// Reports the faults that were found while promises were open, once all are kept.
    pub(crate) fn confirm_suspects(&mut self) {
        while self.path.promises == 0 && self.path.confirmed < self.suspects.len() {
            let problem = self.suspects[self.path.confirmed];
            self.path.confirmed += 1;
            if !matches!(problem, Problem::Race(race) if !self.is_still_real(&race)) {
                self.fault(problem);
            }
        }
    }

    /// Makes the verdict `inconclusive`, unless a fault is found.
    pub(crate) fn gap(&mut self, message: String, culprits: Vec<Step>, help: &str) {
        // The value that is missing may be one that the search chose to forget.
        if self.path.widened {
            (self.knowledge.counts_exactly, self.restart, self.abandoned) = (true, true, true);
        }
        if self.path.widened || (self.path.rounded && self.doubt_pools()) {
            return;
        }
        self.give_up_at.get_or_insert(self.work + PATIENCE);
        let gaps = &mut self.findings.gaps;
        if gaps.len() < MAX_GAPS && gaps.iter().all(|gap| gap.message != message) {
            gaps.push(Gap { message, culprits, help: (!help.is_empty()).then(|| help.to_owned()) });
        }
    }

    /// Ends `thread` at something that is not modelled.
    pub(crate) fn give_up_on(&mut self, thread: ThreadId, message: String, help: &str) {
        let step = self.step(thread, self.agents[thread].thread.pc(), "gets here".into());
        self.gap(message, vec![step], help);
        self.stop(thread);
    }

    pub(crate) fn unsupported(&mut self, thread: ThreadId) {
        let Op::Unsupported(what) = self.agents[thread].thread.op() else { unreachable!("the thread said so") };
        let help = "check a launch or a build that does not get there";
        self.give_up_on(thread, format!("{what} is not modelled"), help);
    }

    pub(crate) fn unknown_operand(&mut self, thread: ThreadId, what: &str) {
        self.give_up_on(thread, format!("the {what} is an unknown value"), UNKNOWN_VALUES);
    }

    pub(crate) fn needs_argument(&mut self, thread: ThreadId, param: u8) {
        let site = self.program.site(thread, self.agents[thread].thread.pc());
        let place = site.frames.last().map(|place| format!(" ({}:{})", place.file, place.line)).unwrap_or_default();
        let message = format!("parameter {param} was taken for a pointer, but the kernel uses it as a number{place}");
        let help = "give `--arg` once for each parameter";
        self.findings.error = Some(InputError::at(site.line, message).help(help));
        self.stop(thread);
    }

    pub(crate) fn assume(&mut self, assumption: &str) {
        if !self.findings.assumptions.iter().any(|known| known == assumption) {
            self.findings.assumptions.push(assumption.to_owned());
        }
    }
}

const UNKNOWN_VALUES: &str = "unknown values come from memory that was never written, from lanes that are not there, and \
                              from approximate arithmetic; initialise the value or keep it out of addresses and branches";
