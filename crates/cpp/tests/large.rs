//! Tests whose numbers of executions are known, and what the search must leave to the exact one.

use scopewise_cpp::{Found, Options, Search};
use scopewise_litmus::Test;
use scopewise_report::{FaultKind, Progress};

fn parse(threads: &[String], condition: &str) -> Test {
    let threads = threads.iter().enumerate().map(|(number, body)| format!("P{number} () {{ {body} }}\n"));
    let locations = String::from_iter((0..16).map(|number| format!("x{number}; ")));
    let text = format!("C t\n{{ x; y; int a[2]; {locations} }}\n{}{condition}", String::from_iter(threads));
    Test::parse(&text.replace("MO_", "memory_order_")).unwrap()
}

fn search(model: &str, threads: &[impl ToString], condition: &str) -> Option<Found> {
    let test = parse(&Vec::from_iter(threads.iter().map(ToString::to_string)), condition);
    Search::new(&test, model)?.run(Options { jobs: 3, outcomes: true }, &Progress::default())
}

fn kinds(found: &Found) -> Vec<FaultKind> {
    found.findings.faults.iter().map(|fault| fault.kind).collect()
}

fn ring(threads: usize, order: &str) -> Vec<String> {
    let thread = |own| {
        let next = (own + 1) % threads;
        format!("atomic_store_explicit(x{own}, 1, MO_{order}); r0 = atomic_load_explicit(x{next}, MO_{order});")
    };
    (0..threads).map(thread).collect()
}

#[test]
fn seq_cst_forbids_one_execution_of_a_ring() {
    let zeros = Vec::from_iter((0..14).map(|thread| format!("{thread}:r0=0"))).join(" /\\ ");
    for (order, executions) in [("relaxed", 1 << 14), ("seq_cst", (1 << 14) - 1)] {
        let found = search("cuda-cpp", &ring(14, order), &format!("exists ({zeros})")).unwrap();
        assert_eq!((found.findings.executions, found.findings.outcomes.len() as u64), (executions, executions));
        assert_eq!(found.settling.is_some(), order == "relaxed");
    }
}

#[test]
fn updates_come_in_every_order() {
    let found = search("rc11", &["atomic_fetch_add(x, 1);"; 7], "forall (x=7)").unwrap();
    assert_eq!((found.findings.executions, found.settling), (5040, None));
}

#[test]
fn a_lock_protects_a_counter_unless_it_is_relaxed_or_kept() {
    let lock = |order, unlocked| {
        let acquire = format!("while (atomic_exchange_explicit(x, 1, MO_{order})) {{}}");
        let thread = format!("{acquire} *y = *y + 1; atomic_store_explicit(x, {unlocked}, MO_release);");
        search("rc11", &vec![thread; 4], "forall (y=4)").unwrap()
    };
    let good = lock("acquire", 0);
    assert_eq!((good.findings.executions, kinds(&good), good.settling), (24, vec![], None));
    let relaxed = lock("relaxed", 0);
    assert!(kinds(&relaxed).contains(&FaultKind::Race) && !kinds(&relaxed).contains(&FaultKind::Hang));
    assert_eq!((relaxed.settling, relaxed.execution.events.len()), (Some(vec![1]), 16));
    assert_eq!(kinds(&lock("acquire", 1)), [FaultKind::Hang]);
}

#[test]
fn long_executions_take_wider_sets() {
    for stores in [100, 400] {
        let writer = format!("for (int i = 1; i <= {stores}; i++) atomic_store(x, i);");
        let found = search("rc11", &[&writer, "r0 = atomic_load(x);"], "exists (1:r0=0)").unwrap();
        assert_eq!((found.findings.executions, found.findings.outcomes.len() as u64), (stores + 1, stores + 1));
    }
}

#[test]
fn a_race_that_the_filter_rejects_does_not_count() {
    let threads = ["*y = 1; atomic_store(x, 1);", "r0 = atomic_load(x); r1 = *y;"];
    let kinds = |flag| kinds(&search("rc11", &threads, &format!("filter (1:r0={flag}) exists (1:r1=0)")).unwrap());
    assert_eq!((kinds(0), kinds(1)), (vec![FaultKind::Race], vec![]));
}

#[test]
fn load_buffering_is_declined_where_the_model_allows_it() {
    let covers = |model, load, store| {
        let thread =
            |a, b| format!("r0 = atomic_load_explicit({a}, MO_{load}); atomic_store_explicit({b}, 1, MO_{store});");
        search(model, &[thread("x", "y"), thread("y", "x")], "exists (0:r0=1 /\\ 1:r0=1)").is_some()
    };
    assert!(covers("rc11", "relaxed", "relaxed") && covers("cuda-cpp", "acquire", "release"));
    assert!(!covers("cuda-cpp", "acquire", "relaxed") && !covers("cuda-cpp11", "relaxed", "release"));
    assert!(!covers("rc11.cat", "acquire", "release"));
}

#[test]
fn what_it_does_not_decide_is_declined() {
    for body in [
        "r0 = a[atomic_load(x) + 1];",
        "r0 = 1 / atomic_load(x);",
        "r0 = 0; while (1) {}",
        "r0 = 0; while (!atomic_load(x)) r0++;",
        "r0 = 0; while (!*x) {}",
    ] {
        assert_eq!(search("rc11", &["atomic_store(x, 1);", body], "exists (1:r0=0)"), None, "{body}");
    }
}

#[test]
fn a_search_that_is_stopped_says_so() {
    let (test, progress) = (parse(&ring(16, "relaxed"), "exists (x=1)"), Progress::default());
    progress.stop();
    let found = Search::new(&test, "rc11").unwrap().run(Options { jobs: 2, outcomes: false }, &progress).unwrap();
    assert!(found.findings.stopped && found.findings.executions < 1 << 16);
}
