//! The fast search: every execution of a kernel launch under the PTX model, up to the first fault.
//!
//! `docs/search.md` describes the method and why it is complete.

mod access;
mod agent;
mod barrier;
mod clock;
mod collective;
mod cycle;
mod explain;
mod explore;
mod fairness;
mod fault;
mod fence_sc;
mod graph;
mod journal;
mod memory;
mod pool;
mod promise;
mod race;
mod schedule;
mod search;
mod sync;
mod trace;
mod watch;
mod window;

use rustc_hash::FxHashSet;
use scopewise_program::{Pc, Program};
use scopewise_report::{Findings, Progress};
use search::Search;
pub use trace::Witness;

/// How to search.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// In the model of PTX 6.0, `red` is an `atom` without a result, and so can start an acquire pattern.
    reductions_acquire: bool,
    every_read_counts: bool,
    trace: bool,
}

impl Options {
    /// The model of PTX 6.0 instead of today's.
    pub fn ptx_6_0() -> Options {
        Options { reductions_acquire: true, ..Options::default() }
    }
}

/// What a search has found out about a program that makes it search differently. It then starts again.
#[derive(Debug, Default)]
struct Knowledge {
    /// The weak loads that have raced, by launch and instruction. Their values are followed to their uses.
    watched: FxHashSet<(u32, Pc)>,
    /// The strong reads that might be part of load buffering. Each is a window of its own.
    buffered: FxHashSet<(u32, Pc)>,
    /// Whether atomics are pooled at all, and the instructions that are not, because their order can be told.
    pools: bool,
    ordered: FxHashSet<(u32, Pc)>,
    /// The pooled instructions of an execution whose fault is being confirmed, and whether this pass does that.
    doubted: FxHashSet<(u32, Pc)>,
    literal: bool,
    /// Whether the counter of a spin loop has to be followed however far it goes.
    counts_exactly: bool,
    /// How many laps of a cycle, beyond one, other threads have been able to tell apart.
    extra_laps: u32,
    /// In which of its ways `activemask` divides a warp in this pass; 0 is not at all.
    division: usize,
    /// Whether an `activemask` was met by lanes that could have been divided.
    divisible: bool,
}

/// Searches every execution of `program`, and stops at the first that is faulty.
pub fn search(program: &Program, options: &Options, progress: &Progress) -> Findings {
    run(program, options, progress).0
}

/// The same as a model would have it, with every racing read a fault, and with the execution of the race. Where atomics with
/// unused results are not ordered, it may list outcomes that are not allowed.
///
/// This is how the two searches are compared.
#[doc(hidden)]
pub fn search_with_witness(program: &Program, options: &Options, progress: &Progress) -> (Findings, Option<Witness>) {
    run(program, &Options { every_read_counts: true, trace: true, ..*options }, progress)
}

fn run(program: &Program, options: &Options, progress: &Progress) -> (Findings, Option<Witness>) {
    // Pools allow more outcomes than there are, which matters only if outcomes are wanted.
    let mut knowledge = Knowledge { pools: program.observed.is_empty() || options.trace, ..Knowledge::default() };
    let mut earlier = Findings::default();
    earlier.assumptions.push("all blocks are resident at once, and every thread is scheduled fairly".into());
    loop {
        knowledge.literal = !knowledge.doubted.is_empty();
        let mut search = Search::new(program, options, progress, &mut knowledge);
        search.findings = earlier.clone();
        search.explore();
        let Search { findings, witness, restart, .. } = search;
        if findings.stopped || findings.error.is_some() || !findings.faults.is_empty() {
            return (findings, witness);
        } else if restart {
            continue;
        } else if knowledge.literal {
            knowledge.ordered.extend(knowledge.doubted.drain());
        } else if knowledge.divisible && knowledge.division < collective::DIVISIONS {
            (knowledge.division, earlier) = (knowledge.division + 1, findings);
        } else {
            return (findings, witness);
        }
    }
}
