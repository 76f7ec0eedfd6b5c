//! The two searches check each other on seeded random programs.
//!
//! `SCOPEWISE_SEEDS=FROM..TO` runs other seeds than the quick share.

mod copies;
mod generate;
mod lower;
mod vary;

use generate::Sketch;
use scopewise_fast::Options;
use scopewise_model::Model;
use scopewise_program::Source;
use scopewise_report::{Edge, FaultKind, Findings, Progress, Relation};
use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::Duration;

/// Seeds beyond the quick share that tell a mistake in pools, cycles or chained promises.
const TELLING: [u64; 8] = [5597, 9780, 15735, 21345, 21892, 26380, 81389, 95246];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Agreement {
    Race,
    Hang,
    Assertion,
    Outcomes,
    /// A search was cut short, or the exact one is inconclusive, as it can be for a loop that writes.
    Undecided,
    /// They agree once the exact search is given the assumption about exits that the fast one prints.
    UnderAssumption,
    /// The fast search sees the race but is inconclusive, as only a stale racing read lets that execution come about.
    UnconfirmedRace,
}

fn has(findings: &Findings, kind: FaultKind) -> bool {
    findings.faults.iter().any(|fault| fault.kind == kind)
}

/// Stops a search that runs away, as a few do. The program then counts as undecided.
fn bounded<T>(search: impl FnOnce(&Progress) -> T) -> T {
    let progress = &Progress::default();
    let (running, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || (ended.recv_timeout(Duration::from_secs(2)), progress.stop()));
        (search(progress), drop(running)).0
    })
}

/// The assumption that the fast search prints about exits, as an axiom: a barrier that an exit completes is no earlier
/// than the writes that the thread's acquires observe.
const ACQUIRES_COMPLETE: &str = "let exit = (same-cta & ext & (_ * BARRIER)) \\ (int ; bar)
    irreflexive exit ; po ; (po | bar | acquire | exit ; po)+ as Acquires-Complete";

/// A built-in model, for each search.
struct Pair {
    model: Model,
    assuming: Model,
    options: Options,
}

impl Pair {
    fn new(name: &str, options: Options) -> Pair {
        let acquire = if name == "amdgpu" { "obs ; (po ; [F])? ; [ACQUIRES]" } else { "obs ; acquire-pattern" };
        let assuming =
            Model::parse(&format!("include \"{name}.cat\" let acquire = {acquire} {ACQUIRES_COMPLETE}"), &|_| None);
        Pair { model: Model::builtin(name).expect("built in"), assuming: assuming.expect("well formed"), options }
    }
}

fn compare(sketch: &Sketch, Pair { model, assuming, options }: &Pair, jobs: usize) -> Result<Agreement, String> {
    let options = &options.clone().jobs(jobs);
    // The exact search knows no order of launches, so it gets flags that do the same.
    let (program, flagged) = (&lower::program(sketch, false), &lower::program(sketch, true));
    let mut races = scopewise_exact::Options::default();
    races.races = true;
    let exact = bounded(|progress| scopewise_exact::search(flagged, model, &races, progress));
    let (mut fast, witness) = bounded(|progress| scopewise_fast::search_with_witness(program, options, progress));
    // That search pools atomics, as for a kernel, which must lose no outcome. Without pools it must invent none.
    if fast.faults.is_empty() && fast.outcomes != exact.outcomes && fast.outcomes.is_superset(&exact.outcomes) {
        let plain = bounded(|progress| scopewise_fast::search(program, options, progress));
        (fast.outcomes, fast.stopped) = (plain.outcomes, plain.stopped);
    }

    if let Some(witness) = witness.filter(|_| sketch.in_order.is_empty()) {
        let races = scopewise_exact::validate(program, model, &witness.trace)
            .map_err(|reason| format!("the witness is no execution: {reason}\n{witness:?}"))?;
        let at = |index: usize| (witness.trace[index].thread, witness.trace[index].pc);
        if !races.iter().any(|&(a, b)| witness.race == [at(a), at(b)] || witness.race == [at(b), at(a)]) {
            return Err(format!("the witness does not race\n{witness:?}"));
        }
        let execution = &fast.faults[0].execution;
        let placement = |event: usize| execution.actors[execution.events[event].actor].placement;
        let is_in_witness = |edge: &&Edge| {
            witness.trace.iter().any(|read| {
                let Some(Source::Event(write)) = read.source else { return false };
                let threads = [witness.trace[write].thread, read.thread];
                threads.map(|thread| program.placement(thread)) == [edge.from, edge.to].map(placement)
            })
        };
        let is_read = |edge: &&Edge| matches!(edge.relation, Relation::ReadsFrom | Relation::Synchronises);
        if let Some(edge) = execution.edges.iter().filter(is_read).find(|edge| !is_in_witness(edge)) {
            return Err(format!("the picture has {edge:?}, and the witness does not\n{execution:?}\n{witness:?}"));
        }
    }
    if fast.stopped || ((exact.stopped || !exact.gaps.is_empty()) && !has(&exact, FaultKind::Race)) {
        return Ok(Agreement::Undecided);
    }
    if fast.faults.is_empty() && !fast.gaps.is_empty() {
        let unconfirmed = has(&exact, FaultKind::Race) && fast.gaps[0].message.starts_with("load buffering may lead");
        return unconfirmed
            .then_some(Agreement::UnconfirmedRace)
            .ok_or(format!("inconclusive: {}", fast.gaps[0].message));
    }
    // The fast search stops at its first fault, so after a hang it says nothing of races.
    for (kind, agreement) in [
        (FaultKind::Race, Agreement::Race),
        (FaultKind::Hang, Agreement::Hang),
        (FaultKind::Assertion, Agreement::Assertion),
    ] {
        if has(&fast, kind) && !has(&exact, kind) && exact.stopped {
            return Ok(Agreement::Undecided);
        } else if has(&fast, kind) {
            return has(&exact, kind).then_some(agreement).ok_or(format!("only the fast search finds a {kind:?}"));
        }
    }
    let differs = !exact.faults.is_empty() || fast.outcomes != exact.outcomes;
    let assumes = fast.assumptions.iter().any(|assumption| assumption.starts_with("an acquire is complete"));
    if differs && assumes && fast.outcomes.is_subset(&exact.outcomes) {
        let assumed = bounded(|progress| scopewise_exact::search(flagged, assuming, &races, progress));
        if assumed.faults.is_empty() && assumed.outcomes.is_subset(&fast.outcomes) {
            return Ok(Agreement::UnderAssumption);
        }
    }
    if let Some(fault) = exact.faults.first() {
        return Err(format!("only the exact search finds a {:?}: {:?}", fault.kind, fault.steps));
    }
    if fast.outcomes != exact.outcomes {
        let columns: Vec<&str> = program.observed.iter().map(|column| column.0.as_str()).collect();
        let missed: Vec<_> = exact.outcomes.difference(&fast.outcomes).collect();
        let invented: Vec<_> = fast.outcomes.difference(&exact.outcomes).collect();
        return Err(format!("of {columns:?} the fast search misses {missed:?} and invents {invented:?}"));
    }
    Ok(Agreement::Outcomes)
}

#[test]
fn the_searches_agree_on_ptx() {
    let models = [Pair::new("ptx", Options::default()), Pair::new("ptx-6.0", Options::ptx_6_0())];
    agree(|seed| (generate::sketch(seed), &models[usize::from(seed % 8 == 7)]), &TELLING);
}

#[test]
fn the_searches_agree_on_launches_in_order() {
    let model = Pair::new("ptx", Options::default());
    agree(|seed| (vary::with_launch_order(generate::sketch(seed), seed), &model), &[]);
}

#[test]
fn the_searches_agree_on_twins() {
    let model = Pair::new("ptx", Options::default());
    agree(|seed| (vary::with_twins(generate::sketch(seed), seed), &model), &[]);
}

#[test]
fn the_searches_agree_on_independent_parts() {
    let model = Pair::new("ptx", Options::default());
    agree(|seed| (vary::with_parts(generate::sketch(seed), seed), &model), &[]);
}

#[test]
fn the_searches_agree_on_adds_that_are_used_in_some_bits() {
    let model = Pair::new("ptx", Options::default());
    agree(|seed| (vary::with_masked_adds(generate::sketch(seed), seed), &model), &[]);
}

#[test]
fn the_searches_agree_on_amdgpu() {
    let model = Pair::new("amdgpu", Options::amdgpu());
    agree(|seed| (vary::for_amd(generate::sketch(seed), seed), &model), &[]);
}

fn seeds(quick_share: &str) -> std::ops::Range<u64> {
    let seeds = std::env::var("SCOPEWISE_SEEDS").unwrap_or(quick_share.into());
    let (from, to) = seeds.split_once("..").expect("SCOPEWISE_SEEDS is FROM..TO");
    from.parse().expect("a number")..to.parse().expect("a number")
}

fn agree<'a>(draw: impl Fn(u64) -> (Sketch, &'a Pair), telling: &[u64]) {
    let seeds = seeds("0..1000");
    let mut tally = BTreeMap::new();
    let mut failures = 0;
    for seed in seeds.clone().chain(telling.iter().copied().filter(|seed| !seeds.contains(seed))) {
        let (mut sketch, pair) = draw(seed);
        let check = |sketch: &Sketch| compare(sketch, pair, 1 + seed as usize % 3);
        match check(&sketch) {
            Ok(agreement) => *tally.entry(agreement).or_insert(0) += 1,
            Err(mut reason) => {
                while let Some(smaller) = sketch.smaller().into_iter().find_map(|s| Some((check(&s).err()?, s))) {
                    (reason, sketch) = smaller;
                }
                println!("seed {seed}: {reason}\n  {:?}", (&sketch.in_order, &sketch.amd, sketch.twins, sketch.apart));
                sketch.threads.iter().for_each(|(placement, body)| println!("  {placement:?} {body:?}"));
                failures += 1;
                assert!(failures < 8, "the searches disagree");
            }
        }
    }
    println!("{tally:?}");
    assert_eq!(failures, 0, "the searches disagree");
    let share = |agreement| tally.get(&agreement).copied().unwrap_or(0) * 100 / (seeds.end - seeds.start);
    assert!(share(Agreement::Outcomes) >= 15 && share(Agreement::Race) >= 5, "the programs test too little");
    assert!(share(Agreement::Undecided) < 2, "the searches decide too little");
}
