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
mod fault;
mod fence_sc;
mod graph;
mod journal;
mod memory;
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

/// What a search has found out about a program that makes it search differently. It only ever grows.
#[derive(Debug, Default)]
struct Knowledge {
    /// The weak loads that have raced, by launch and instruction. Their values are followed to their uses.
    watched: FxHashSet<(u32, Pc)>,
    /// The strong reads that might be part of load buffering. Each is a window of its own.
    buffered: FxHashSet<(u32, Pc)>,
    /// How many laps of a cycle, beyond one, other threads have been able to tell apart.
    extra_laps: u32,
    /// Whether this is the pass in which `activemask` finds its warp divided.
    divided: bool,
    /// Whether an `activemask` was met by lanes that could have been divided.
    divisible: bool,
}

/// Searches every execution of `program`, and stops at the first that is faulty.
pub fn search(program: &Program, options: &Options, progress: &Progress) -> Findings {
    run(program, options, progress).0
}

/// The same as a model would have it, with every racing read a fault, and with the execution of the race.
///
/// This is how the two searches are compared.
#[doc(hidden)]
pub fn search_with_witness(program: &Program, options: &Options, progress: &Progress) -> (Findings, Option<Witness>) {
    run(program, &Options { every_read_counts: true, trace: true, ..*options }, progress)
}

fn run(program: &Program, options: &Options, progress: &Progress) -> (Findings, Option<Witness>) {
    let mut knowledge = Knowledge::default();
    let mut earlier = Findings::default();
    earlier.assumptions.push("all blocks are resident at once, and every thread is scheduled fairly".into());
    loop {
        let mut search = Search::new(program, options, progress, &mut knowledge);
        search.findings = earlier.clone();
        search.explore();
        let Search { findings, witness, restart, .. } = search;
        if findings.stopped || findings.error.is_some() || !findings.faults.is_empty() {
            return (findings, witness);
        }
        if !restart {
            if knowledge.divided || !knowledge.divisible {
                return (findings, witness);
            }
            (knowledge.divided, earlier) = (true, findings);
        }
    }
}
