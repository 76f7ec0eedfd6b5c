//! Keeps the contents that we make up for buffers from deciding an `ok`.
//!
//! A buffer that the user did not describe starts as zeroes. If what is read from one steers anything, the program is
//! searched again with other contents. Those that the kernel rejects, by an assertion or by running out of bounds, are
//! not valid input and do not count.

mod pattern;
mod survey;

use crate::attempt::{self, Attempt, Inquiry};
use crate::ledger::{self, Closure, Limits};
use crate::unreached;
use pattern::{Need, Pattern};
use scopewise_program::memory::{Fill, Provenance};
use scopewise_program::{Coverage, Marks, Op, Program};
use scopewise_report::Gap;
use std::sync::Arc;
use survey::Buffers;
pub(crate) use survey::Survey;

/// An execution that takes more work than this, and so many times that of the first contents, has a size for a value.
const LONG: u64 = 200_000;
const LONGER: u64 = 32;
/// How many lines that need other data are shown.
const MAX_LINES: usize = 6;

const GIVE_DATA: &str =
    "give the buffers data with `--arg`, as in `--arg buf:i32=3,1,4`, and a `__constant__` an initial value";

/// The searches of one program, and what those with valid contents have found.
struct Trials<'p> {
    program: &'p mut Program,
    inquiry: Inquiry<'p>,
    /// The made-up buffers that are only read, and those that are also written.
    inputs: Buffers,
    state: Buffers,
    /// The ways that threads went on valid contents, and what the contents steered.
    coverage: Vec<Arc<Coverage>>,
    valid: Option<Attempt>,
    dropped: u32,
}

/// Searches `program` with as many contents as can matter.
pub(crate) fn search(program: &mut Program, inquiry: Inquiry) -> Attempt {
    let first = inquiry.attempt(program);
    let execution = Some(LONG + LONGER * first.longest);
    let limits = Limits { repeats: Some(attempt::BOUND), execution, has_fault: false };
    let further = Inquiry { limits, ..inquiry };
    let is_steered = first.coverage.iter().any(|it| it.steered_by(Marks::INVENTED).next().is_some());
    let goes_on = is_steered && !first.outcome.is_over() && first.closure != Some(Closure::ManyExecutions);
    let mut all = if goes_on { vary(program, further, first) } else { first };
    if all.is_clean() {
        test_equal_writes(program, further, &mut all);
    }
    all
}

fn of(provenance: Provenance, program: &Program, mut buffers: Buffers) -> Buffers {
    buffers.retain(|&region, _| program.regions[region].provenance == provenance);
    buffers
}

fn names(program: &Program, regions: impl IntoIterator<Item = usize>) -> String {
    regions.into_iter().map(|region| format!("`{}`", program.regions[region].name)).collect::<Vec<_>>().join(", ")
}

/// Searches with `pattern` in `buffers`.
fn attempt(program: &mut Program, inquiry: Inquiry, pattern: &Pattern, buffers: &Buffers) -> Attempt {
    for (ordinal, (&region, &bytes)) in buffers.iter().enumerate() {
        program.regions[region].fill = pattern.fill(bytes, ordinal, program.threads.len());
    }
    let mut attempt = inquiry.attempt(program);
    buffers.keys().for_each(|&region| program.regions[region].fill = Fill::Repeat(vec![0]));
    let names = names(program, buffers.keys().copied());
    attempt.annotate(&format!("this is with {} in {names}, which we made up", pattern.text()));
    attempt
}

fn is_valid(attempt: &Attempt) -> bool {
    attempt.closure != Some(Closure::LongExecution) && !attempt.entries.iter().any(|it| it.may_be_bad_input)
}

/// A buffer that the user left blank holds zeroes. But that is no reason to excuse racing writes as being of one value.
fn test_equal_writes(program: &mut Program, inquiry: Inquiry, all: &mut Attempt) {
    let read = [false, true].into_iter().flat_map(|written| inquiry.survey.buffers(written)).collect();
    let blank = of(Provenance::Blank, program, read);
    let excused = |&(launch, pc): &(u32, u32)| all.coverage[launch as usize].equal_writes().any(|it| it == pc);
    if blank.is_empty() || all.coverage.iter().all(|it| it.equal_writes().next().is_none()) {
        return;
    }
    let survey = &Survey::marking(program, &Buffers::new());
    for pattern in [Pattern::Ascending, Pattern::Floats] {
        let mut other = attempt(program, Inquiry { survey, ..inquiry }, &pattern, &blank);
        all.outcome.findings.stopped |= other.outcome.findings.stopped;
        if is_valid(&other) {
            other.entries.retain(|entry| entry.is_between_writes && entry.plain_accesses.iter().any(excused));
            ledger::merge(&mut all.entries, other.entries);
        }
    }
}

fn vary(program: &mut Program, inquiry: Inquiry, first: Attempt) -> Attempt {
    let [inputs, state] = [false, true].map(|it| of(Provenance::Invented, program, inquiry.survey.buffers(it)));
    let coverage = attempt::new_coverage(program);
    let mut trials = Trials { program, inquiry, inputs, state, coverage, valid: None, dropped: 0 };
    trials.note_steering(&first);
    let rejects = first.entries.iter().any(|it| !it.is_waived && it.may_be_bad_input && it.is_steered_by_input);
    let rejected = if rejects && !trials.inputs.is_empty() { Some(first) } else { (None, trials.accept(first)).0 };

    for pattern in Pattern::ALL {
        if !trials.inputs.is_empty() && trials.is_needed(pattern.need()) {
            trials.try_inputs(&pattern);
        }
    }
    for pattern in Pattern::ALL {
        if trials.may_try_state() && trials.is_needed(pattern.need()) && !trials.try_state(&pattern) {
            break;
        }
    }
    let constants = trials.constants();
    if trials.is_about_to_pass() && !constants.is_empty() {
        let pattern = Pattern::Near(constants);
        if !trials.inputs.is_empty() {
            trials.try_inputs(&pattern);
        }
        if trials.may_try_state() {
            trials.try_state(&pattern);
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
        if !self.goes_on() {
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

    fn is_about_to_pass(&self) -> bool {
        self.valid.as_ref().is_some_and(Attempt::is_clean)
            && unreached::kept_by_data(self.program, &self.coverage).is_empty()
    }

    fn may_try_state(&self) -> bool {
        !self.state.is_empty() && self.valid.as_ref().is_some_and(Attempt::is_clean)
    }

    /// What the code compares with just before the branches and selections that the contents have sent only one way.
    fn constants(&self) -> Vec<u64> {
        let mut constants = Vec::new();
        for (launch, coverage) in self.program.launches.iter().zip(&self.coverage) {
            for pc in coverage.steered_by(Marks::INVENTED).filter(|&pc| coverage.is_one_sided(pc)) {
                constants.extend(launch.code.compared_before(pc).filter(|&constant| constant != 0));
            }
        }
        constants.sort_unstable();
        constants.dedup();
        constants
    }

    /// Searches with `pattern` in `buffers`, and notes what is steered by those that are `marked`.
    fn attempt(&mut self, pattern: &Pattern, buffers: &Buffers, marked: &Buffers) -> (Attempt, Survey) {
        let survey = Survey::marking(self.program, marked);
        let attempt = attempt(self.program, Inquiry { survey: &survey, ..self.inquiry }, pattern, buffers);
        self.note_steering(&attempt);
        (attempt, survey)
    }

    fn try_inputs(&mut self, pattern: &Pattern) {
        let mut seen = self.inputs.clone();
        let attempt = loop {
            let before = self.inputs.clone();
            let (attempt, survey) = self.attempt(pattern, &before, &before);
            // Other contents may lead to buffers that no thread has touched so far, or show what one is for.
            self.inputs.retain(|&region, _| !survey.synchronises(region));
            let is_new = |(region, _): &(usize, u8)| !self.inquiry.survey.is_touched(*region);
            let [inputs, state] = [false, true].map(|it| of(Provenance::Invented, self.program, survey.buffers(it)));
            let inputs =
                inputs.into_iter().filter(is_new).filter(|&(region, bytes)| seen.insert(region, bytes).is_none());
            self.inputs.extend(inputs.collect::<Vec<_>>());
            self.state.extend(state.into_iter().filter(is_new).collect::<Vec<_>>());
            if self.inputs == before || attempt.outcome.is_over() {
                break attempt;
            }
        };
        if is_valid(&attempt) || attempt.outcome.is_over() {
            self.accept(attempt);
        } else {
            self.dropped += 1;
        }
    }

    /// A buffer that the launch also writes may have to start as zeroes. So only a race between writes is a fault here,
    /// and any other asks for data. False if what those buffers hold steers nothing.
    fn try_state(&mut self, pattern: &Pattern) -> bool {
        let (state, buffers) =
            (self.state.clone(), self.inputs.clone().into_iter().chain(self.state.clone()).collect());
        let (mut attempt, _) = self.attempt(pattern, &buffers, &state);
        let is_steered = attempt.coverage.iter().any(|it| it.steered_by(Marks::INVENTED).next().is_some());
        if !is_valid(&attempt) && !attempt.outcome.is_over() {
            self.dropped += 1;
            return true;
        }
        let cause = format!("{} in {}", pattern.text(), names(self.program, state.into_keys()));
        let doubtful: Vec<_> = attempt.entries.extract_if(.., |it| !it.is_waived && !it.is_between_writes).collect();
        attempt
            .outcome
            .findings
            .gaps
            .extend(doubtful.into_iter().map(|it| attempt::doubt(it.fault, &cause, GIVE_DATA)));
        attempt.closure.take_if(|closure| *closure == Closure::Faults);
        self.accept(attempt);
        // Ones are as alike as zeroes, and may reach no more code.
        is_steered || *pattern == Pattern::Ones
    }

    fn conclude(mut self, rejected: Option<Attempt>) -> Attempt {
        let is_read = |&region: &usize| {
            self.inputs.contains_key(&region)
                || (self.inquiry.survey.is_read(region)
                    && self.program.regions[region].provenance == Provenance::Invented)
        };
        let names = names(self.program, (0..self.program.regions.len()).filter(is_read));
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
        all.outcome.findings.dropped_contents = self.dropped;
        let mut culprits = unreached::kept_by_data(self.program, &self.coverage);
        if !culprits.is_empty() && !all.has_fault() && all.outcome.findings.gaps.is_empty() && all.closure.is_none() {
            culprits.truncate(MAX_LINES);
            let message = format!("no contents that we made up for {names} bring a thread here");
            all.outcome.findings.gaps.push(Gap { message, culprits, help: Some(GIVE_DATA.to_owned()) });
        }
        if !self.inputs.is_empty() || !self.state.is_empty() {
            let tried =
                format!("what {names} may hold matters no more than zeroes and the other contents that were tried");
            all.outcome.findings.assumptions.push(tried);
        }
        Attempt { coverage: self.coverage, ..all }
    }
}
