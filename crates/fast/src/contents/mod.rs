//! Keeps the contents that we make up for buffers from deciding an `ok`.
//!
//! A buffer that the user did not describe starts as zeroes. If what is read from one steers anything, the program is
//! searched again with other contents. Those that the kernel rejects, by an assertion or by running out of bounds, are
//! not valid input and do not count.

mod pattern;

use crate::attempt::{self, Attempt, Inquiry};
use crate::ledger::{Closure, Limits};
use crate::unreached;
use pattern::{Need, Pattern};
use scopewise_program::memory::Fill;
use scopewise_program::{Coverage, Marks, Op, Program};
use scopewise_report::{FaultKind, Gap};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// An execution that takes more work than this, and so many times that of the first contents, has a size for a value.
const LONG: u64 = 200_000;
const LONGER: u64 = 32;
/// How many lines that need other data are shown.
const MAX_LINES: usize = 6;

const GIVE_DATA: &str = "give the buffers data with `--arg`, as in `--arg buf:i32=3,1,4`";

/// How the made-up buffers are used, by the indices of their regions.
pub(crate) struct Survey {
    uses: Vec<AtomicU8>,
    /// Whether what is read from each has the mark [`Marks::INVENTED`].
    marked: Vec<bool>,
}

/// The low bits of a use are the sizes of its reads.
const SIZES: u8 = 0x1f;
const WRITTEN: u8 = 1 << 5;
/// It holds flags, locks or counters, for which zero is the value that every program starts with.
const SYNCHRONISES: u8 = 1 << 6;

impl Survey {
    pub(crate) fn new(program: &Program) -> Survey {
        let uses = program.regions.iter().map(|_| AtomicU8::new(0)).collect();
        Survey { uses, marked: program.regions.iter().map(|region| region.invented).collect() }
    }

    /// Notes an access to a made-up buffer. True if it reads a value that is to be marked.
    pub(crate) fn note(&self, region: usize, bytes: u8, writes: bool, synchronises: bool) -> bool {
        let uses = if synchronises {
            SYNCHRONISES
        } else if writes {
            WRITTEN
        } else {
            bytes
        };
        if self.uses[region].load(Relaxed) & uses == 0 {
            self.uses[region].fetch_or(uses, Relaxed);
        }
        uses & SIZES != 0 && self.marked[region]
    }

    /// The buffers of data that are read, and `written` or not, each with the size of its elements.
    fn buffers(&self, written: bool) -> BTreeMap<usize, u8> {
        let uses = self.uses.iter().map(|uses| uses.load(Relaxed)).enumerate();
        let wanted = uses.filter(|(_, uses)| uses & SIZES != 0 && uses & !SIZES == if written { WRITTEN } else { 0 });
        // A copy of 16 bytes says nothing of the elements.
        wanted
            .map(|(region, uses)| (region, Some(1 << uses.trailing_zeros()).filter(|&it| it < 16).unwrap_or(4)))
            .collect()
    }

    fn synchronises(&self, region: usize) -> bool {
        self.uses[region].load(Relaxed) & SYNCHRONISES != 0
    }
}

/// The searches of one program, and what those with valid contents have found.
struct Trials<'p> {
    program: &'p mut Program,
    inquiry: Inquiry<'p>,
    /// The buffers that are only read, each with the size of its elements.
    inputs: BTreeMap<usize, u8>,
    /// The ways that threads went on valid contents, and what the inputs steered.
    coverage: Vec<Arc<Coverage>>,
    valid: Option<Attempt>,
}

/// Searches `program` with as many contents as can matter.
pub(crate) fn search(program: &mut Program, inquiry: Inquiry) -> Attempt {
    let first = inquiry.attempt(program);
    let (inputs, state) = (inquiry.survey.buffers(false), inquiry.survey.buffers(true));
    let is_steered = first.coverage.iter().any(|it| it.steered_by(Marks::INVENTED).next().is_some());
    if !is_steered || first.outcome.is_over() || first.closure == Some(Closure::ManyExecutions) {
        return first;
    }
    let execution = Some(LONG + LONGER * first.longest);
    let limits = Limits { repeats: Some(attempt::BOUND), execution, has_fault: false };
    let (coverage, inquiry) = (attempt::new_coverage(program), Inquiry { limits, ..inquiry });
    let mut trials = Trials { program, inquiry, inputs, coverage, valid: None };
    if state.is_empty() {
        trials.note_steering(&first);
    }
    let rejects = first.entries.iter().any(|it| !it.is_waived && it.may_be_bad_input && it.is_steered_by_input);
    let rejected = if rejects && !trials.inputs.is_empty() { Some(first) } else { (None, trials.accept(first)).0 };

    for pattern in Pattern::ALL {
        if trials.is_needed(pattern.need()) {
            trials.try_inputs(pattern);
        }
    }
    for pattern in [Pattern::Ascending, Pattern::Floats] {
        if !state.is_empty() && trials.valid.as_ref().is_some_and(|valid| !valid.has_fault()) && trials.goes_on() {
            trials.try_state(pattern, &state);
        }
    }
    trials.conclude(rejected)
}

impl Trials<'_> {
    fn note_steering(&self, attempt: &Attempt) {
        self.coverage.iter().zip(&attempt.coverage).for_each(|(all, it)| all.add_steering(it, Marks::INVENTED));
    }

    fn accept(&mut self, attempt: Attempt) {
        self.coverage.iter().zip(&attempt.coverage).for_each(|(all, it)| all.add_ways(it));
        self.inquiry.limits.has_fault |= attempt.has_fault();
        match &mut self.valid {
            Some(valid) => valid.absorb(attempt),
            None => self.valid = Some(attempt),
        }
    }

    fn goes_on(&self) -> bool {
        let is_over = |valid: &Attempt| {
            valid.outcome.is_over()
                || valid.closure == Some(Closure::ManyExecutions)
                || (valid.has_fault() && self.inquiry.options.first_fault_only)
        };
        !self.inquiry.progress.stopped() && !self.valid.as_ref().is_some_and(is_over)
    }

    /// Whether the inputs steer an instruction of which `wanted` holds.
    fn steers(&self, wanted: impl Fn(&Op, bool) -> bool) -> bool {
        self.program.launches.iter().zip(&self.coverage).any(|(launch, coverage)| {
            let mut steered = coverage.steered_by(Marks::INVENTED);
            steered.any(|pc| wanted(&launch.code.instrs()[pc as usize].op, coverage.is_one_sided(pc)))
        })
    }

    fn is_needed(&self, need: Need) -> bool {
        if self.inputs.is_empty() || !self.goes_on() {
            return false;
        }
        // Offsets in no order make ranges overlap, and a kernel that writes by them is entitled to better.
        let places_writes = || self.steers(|op, _| matches!(op, Op::Store { .. }));
        let is_stuck = || self.valid.is_none() || !unreached::kept_by_data(self.program, &self.coverage).is_empty();
        let has_untried_way = || self.steers(|_, is_one_sided| is_one_sided);
        match need {
            Need::Always => true,
            _ if self.inquiry.limits.has_fault => false,
            Need::UntriedWay => has_untried_way() || is_stuck(),
            Need::Disorder => !places_writes() || is_stuck(),
            Need::UntriedWayAndDisorder => (has_untried_way() && !places_writes()) || is_stuck(),
        }
    }

    fn attempt(&mut self, pattern: Pattern, buffers: &BTreeMap<usize, u8>) -> (Attempt, Survey) {
        let mut survey = Survey::new(self.program);
        survey.marked = (0..survey.marked.len()).map(|region| self.inputs.contains_key(&region)).collect();
        for (ordinal, (&region, &bytes)) in buffers.iter().enumerate() {
            self.program.regions[region].fill = pattern.fill(bytes, ordinal, self.program.threads.len());
        }
        let mut attempt = Inquiry { survey: &survey, ..self.inquiry }.attempt(self.program);
        buffers.keys().for_each(|&region| self.program.regions[region].fill = Fill::Repeat(vec![0]));
        attempt.annotate(&format!("this is with {} in {}, which we made up", pattern.text(), self.names(buffers)));
        (attempt, survey)
    }

    fn names(&self, buffers: &BTreeMap<usize, u8>) -> String {
        buffers.keys().map(|&region| format!("`{}`", self.program.regions[region].name)).collect::<Vec<_>>().join(", ")
    }

    fn is_valid(attempt: &Attempt) -> bool {
        attempt.closure != Some(Closure::LongExecution) && !attempt.entries.iter().any(|it| it.may_be_bad_input)
    }

    fn try_inputs(&mut self, pattern: Pattern) {
        let mut seen = self.inputs.clone();
        let attempt = loop {
            let (attempt, survey) = self.attempt(pattern, &self.inputs.clone());
            // Other contents may lead to buffers that no thread has touched so far, or show what one is for.
            let before = self.inputs.clone();
            self.inputs.retain(|&region, _| !survey.synchronises(region));
            let is_new = |(region, bytes): &(usize, u8)| {
                self.inquiry.survey.uses[*region].load(Relaxed) == 0 && seen.insert(*region, *bytes).is_none()
            };
            self.inputs.extend(survey.buffers(false).into_iter().filter(is_new).collect::<Vec<_>>());
            if self.inputs == before || attempt.outcome.is_over() {
                break attempt;
            }
        };
        self.note_steering(&attempt);
        if Trials::is_valid(&attempt) || attempt.outcome.is_over() {
            self.accept(attempt);
        }
    }

    /// A buffer that the launch also writes may have to start as zeroes. So only writes that were equal by our doing are a
    /// fault here; any other race asks for data.
    fn try_state(&mut self, pattern: Pattern, state: &BTreeMap<usize, u8>) {
        let buffers = self.inputs.iter().chain(state).map(|(&region, &bytes)| (region, bytes)).collect();
        let (mut attempt, _) = self.attempt(pattern, &buffers);
        if !Trials::is_valid(&attempt) && !attempt.outcome.is_over() {
            return;
        }
        let cause = format!("contents other than zeroes in {}", self.names(state));
        let doubtful = attempt.entries.extract_if(.., |it| !it.is_waived && !it.is_between_writes);
        let races = doubtful.filter(|entry| entry.fault.kind == FaultKind::Race).collect::<Vec<_>>();
        attempt.outcome.findings.gaps.extend(races.into_iter().map(|it| attempt::doubt(it.fault, &cause, GIVE_DATA)));
        attempt.closure.take_if(|closure| *closure == Closure::Faults);
        self.accept(attempt);
    }

    fn conclude(mut self, rejected: Option<Attempt>) -> Attempt {
        let names = self.names(&self.inputs);
        let Some(mut all) = self.valid.take() else {
            let mut all = rejected.expect("the first contents are valid or rejected");
            let failures: Vec<_> = all.entries.extract_if(.., |it| !it.is_waived && it.may_be_bad_input).collect();
            let cause = format!("no contents that we made up for {names} are accepted, and zeroes");
            all.outcome
                .findings
                .gaps
                .extend(failures.into_iter().map(|it| attempt::doubt(it.fault, &cause, GIVE_DATA)));
            all.outcome.findings.stopped |= self.inquiry.progress.stopped();
            return all;
        };
        all.outcome.findings.stopped |= self.inquiry.progress.stopped();
        let mut culprits = unreached::kept_by_data(self.program, &self.coverage);
        if !culprits.is_empty() && !all.has_fault() && all.outcome.findings.gaps.is_empty() && all.closure.is_none() {
            culprits.truncate(MAX_LINES);
            let message = format!("no contents that we made up for {names} bring a thread here");
            all.outcome.findings.gaps.push(Gap { message, culprits, help: Some(GIVE_DATA.to_owned()) });
        }
        if !self.inputs.is_empty() {
            let tried =
                format!("what {names} may hold matters no more than zeroes and the other contents that were tried");
            all.outcome.findings.assumptions.push(tried);
        }
        Attempt { coverage: self.coverage, ..all }
    }
}
