//! The fast search: every execution of some kernel launches under a built-in model, up to the first fault.
//!
//! `docs/search.md` describes the method and why it is complete.

mod access;
mod agent;
mod barrier;
mod clock;
mod cluster;
mod collective;
mod components;
mod copies;
mod cycle;
mod driver;
mod escape;
mod explain;
mod explore;
mod fairness;
mod fault;
mod fence_sc;
mod graph;
mod journal;
mod knowledge;
mod launches;
mod memory;
mod options;
mod passage;
mod pool;
mod probe;
mod promise;
mod race;
mod residency;
mod schedule;
mod search;
mod seq_cst;
mod share;
mod symmetry;
mod sync;
mod trace;
mod view;
mod visibility;
mod watch;
mod wave;
mod window;

pub use options::{Assumption, ForwardProgress, Options};
use scopewise_program::Program;
use scopewise_report::{Findings, Progress};
pub use trace::Witness;

/// Searches every execution of `program`, and stops at the first that is faulty.
pub fn search(program: &Program, options: &Options, progress: &Progress) -> Findings {
    let [whole_vectors, cluster_mbarriers] =
        [Assumption::WholeVectors, Assumption::ClusterMbarriers].map(|it| options.assumes(it));
    let widened =
        (whole_vectors || cluster_mbarriers).then(|| Program { whole_vectors, cluster_mbarriers, ..program.clone() });
    driver::run(widened.as_ref().unwrap_or(program), options, progress).findings
}

/// The same as a model would have it, with every racing read a fault, and with the execution of the race. Where atomics with
/// unused results are not ordered, it may list outcomes that are not allowed.
///
/// This is how the two searches are compared.
#[doc(hidden)]
pub fn search_with_witness(program: &Program, options: &Options, progress: &Progress) -> (Findings, Option<Witness>) {
    let options = Options { every_read_counts: true, trace: true, trial: 0, ..options.clone() };
    let driver::Outcome { findings, witness, .. } = driver::run(program, &options, progress);
    (findings, witness)
}
