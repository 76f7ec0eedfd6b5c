//! Every execution of a large C litmus test under the built-in C++ models. `docs/c-search.md` has the method.
//!
//! The models are built in, and a differential test holds them to the cat files. Where the search would not be
//! complete it gives no answer, and the exact search is the one to ask.

mod buffering;
mod code;
mod describe;
mod explore;
mod graph;
mod pool;
mod seq_cst;
mod set;
mod spin;
mod tally;
mod thread;

use code::Code;
use explore::Halt;
use graph::Axioms;
use pool::Goal;
use scopewise_litmus::Test;
use scopewise_report::{Execution, Findings, Progress};

/// The most races that are described.
const MAX_RACES: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Model {
    Rc11,
    CudaCpp,
    CudaCpp11,
}

/// How to search.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// How many threads to use. The result does not depend on it.
    pub jobs: usize,
    /// Whether to list the outcomes. Without them, memory does not grow with the number of executions.
    pub outcomes: bool,
}

/// What a search found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    /// Races, a hang, and the outcomes that pass the test's `filter`. A violated condition is not among the faults.
    pub findings: Findings,
    /// The least outcome that satisfies an `exists` or violates a `~exists` or a `forall`.
    pub settling: Option<Vec<i64>>,
    /// An execution that has it.
    pub execution: Execution,
}

/// Whether a weaker model allows an outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// It does, or it does not.
    Known(bool),
    /// Finding out takes too long.
    TooLong,
    /// This search does not cover that model.
    NotCovered,
}

/// A test, and the model to search it under.
pub struct Search<'t> {
    code: Code<'t>,
}

impl<'t> Search<'t> {
    /// `None` unless `model` names a built-in C++ model and the test is in C, or if load buffering could matter.
    pub fn new(test: &'t Test, model: &str) -> Option<Self> {
        let model = match model {
            "rc11" => Model::Rc11,
            "cuda-cpp" => Model::CudaCpp,
            "cuda-cpp11" => Model::CudaCpp11,
            _ => return None,
        };
        let code = Code::new(test, model)?;
        (model == Model::Rc11 || !buffering::is_possible(&code)).then_some(Search { code })
    }

    /// Covers every execution, and goes on past faults. `None` if it meets what it does not decide: an access out of
    /// bounds, an unknown value, a spin that could race, a loop with no end in sight, or too many events.
    pub fn run(&self, options: Options, progress: &Progress) -> Option<Found> {
        let (test, axioms) = (self.code.test, Axioms { coherence: true, seq_cst: true });
        let goal = if options.outcomes { Goal::Outcomes } else { Goal::Verdict };
        let (tally, halt) = pool::search(&self.code, axioms, goal, options.jobs, progress);
        if halt > Some(Halt::Stopped) {
            return None;
        }
        let mut races = Vec::from_iter(tally.races);
        races.sort_unstable_by_key(|&(instructions, _)| instructions);
        let races = races.iter().take(MAX_RACES).map(|(_, witness)| describe::race(test, witness));
        let findings = Findings {
            executions: tally.executions,
            faults: races.chain(tally.hang.iter().map(|witness| describe::hang(test, witness))).collect(),
            stopped: halt.is_some(),
            outcomes: tally.outcomes.into_iter().collect(),
            ..Findings::default()
        };
        let (settling, trace) = tally.settling.unzip();
        Some(Found {
            findings,
            settling,
            execution: trace.map(|trace| describe::execution(test, &trace)).unwrap_or_default(),
        })
    }

    /// For a test in which [`run`](Self::run) found no settling outcome: whether there is one if the model has only the
    /// axioms whose names `keeps` accepts.
    pub fn settles_with(&self, keeps: &dyn Fn(&str) -> bool, progress: &Progress) -> Answer {
        let code = &self.code;
        let axioms = Axioms { coherence: keeps("Coherence"), seq_cst: keeps("SC") || !code.has_seq_cst };
        // An update is one event here, and a lap is left out, on the strength of these axioms.
        if code.has_updates && !(axioms.coherence && keeps("Atomicity")) || code.has_loops && !axioms.coherence {
            return Answer::NotCovered;
        }
        let is_whole = axioms.coherence && axioms.seq_cst;
        match if is_whole { None } else { pool::search(code, axioms, Goal::AnySettling, 1, progress).1 } {
            Some(Halt::Found) => Answer::Known(true),
            Some(Halt::Stopped) => Answer::TooLong,
            Some(Halt::Overflow | Halt::Declined) => Answer::NotCovered,
            None if code.model == Model::Rc11 && keeps("No-Thin-Air") => Answer::Known(false),
            None if axioms.coherence && !buffering::is_possible(code) => Answer::Known(false),
            None if !axioms.coherence && !buffering::is_possible_without_coherence(code) => Answer::Known(false),
            None => Answer::NotCovered,
        }
    }
}
