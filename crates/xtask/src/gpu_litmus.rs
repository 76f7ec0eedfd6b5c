//! Checks `run` on litmus tests, on a real GPU of sm_90 or later.

use crate::conformance::Suite;
use crate::harness::{build, build_reproducer, own_tests, refusal};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use xtask::{Label, Result, fault_kinds, reports, root, summary};

/// The benchmarks, and whether the model allows the outcome that each asks about.
const BENCHMARKS: [(&str, bool); 5] =
    [("MP", true), ("SB", true), ("LB", true), ("MP+rel+acq.cta", true), ("MP+rel+acq", false)];
const SPEEDUP: f64 = 10.0;
const THROUGHPUT: f64 = 2e9;
const OBSERVATIONS: f64 = 1e7;
const ON_ONE_DEVICE: &str = "--gpus=0,0";

pub fn run(suite: &Suite) -> Result<()> {
    let wrong = own(suite)? + reproducers(suite)? + benchmark(suite)? + dartagnan(suite)?;
    if wrong == 0 { Ok(()) } else { Err("the GPU's litmus suite failed".into()) }
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or(0.0)
}

fn bins(report: &Value) -> impl Iterator<Item = &Value> {
    report["histogram"].as_array().into_iter().flatten()
}

/// Prints a result, and returns 1 if it is wrong.
fn judge(is_right: bool, line: &str) -> usize {
    println!("{}{line}", if is_right { "" } else { "WRONG: " });
    usize::from(!is_right)
}

/// Each test's label says whether its `exists` must show: `seen`, `never`, or `lost` if only the platform allows it.
fn own(suite: &Suite) -> Result<usize> {
    let (tests, mut wrong) = (own_tests()?, 0);
    for (test, report) in tests.iter().zip(reports(&suite.binary, "run", &tests, &["--seconds=0.3", ON_ONE_DEVICE])?) {
        let (witnesses, observations) = (number(&report["condition"]["witnesses"]), number(&report["observations"]));
        let is_right = match Label::read(test)?.expect.split(':').next() {
            Some("seen") => witnesses > 0.0,
            Some("never") => witnesses == 0.0,
            // The report has a note if, and only if, the platform lacks the guarantee.
            Some("lost") if report["notes"][0].is_null() => witnesses == 0.0,
            Some("lost") => bins(&report).any(|bin| bin["standing"] == "not-guaranteed"),
            _ => false,
        };
        let name = test.file_stem().unwrap_or_default().display();
        let line = format!("{name:26} {witnesses:8.2e} of {observations:.2e}: {}", summary(&report));
        wrong += judge(is_right && report["verdict"] == "ok", &line);
    }
    // With a model that is too strong, the hardware must be caught.
    let scratch = tempfile::tempdir()?;
    let model = scratch.path().join("sc.cat");
    std::fs::write(&model, "SC\ninclude \"cos.cat\"\nacyclic po | rf | co | fr\n")?;
    let options = ["--seconds=0.3".as_ref(), "--model".as_ref(), model.as_os_str()];
    let report = reports(&suite.binary, "run", &[benchmark_test(suite, "SB")], &options)?.remove(0);
    let line = format!("SB beside sequential consistency: {}", summary(&report));
    Ok(wrong + judge(fault_kinds(&report) == ["forbidden-outcome"], &line))
}

fn benchmark_test(suite: &Suite, name: &str) -> PathBuf {
    suite.shared.join(format!("litmus/hardware/{name}.litmus"))
}

fn reproducers(suite: &Suite) -> Result<usize> {
    let (scratch, mut wrong) = (tempfile::tempdir()?, 0);
    let own = |name: &str| root().join(format!("tests/hardware/{name}.litmus"));
    for (test, outcome) in [
        (benchmark_test(suite, "MP"), "P1:r0=1 P1:r1=0"),
        (own("every-instruction"), "a0=-9 a1=-9"),
        (own("peers-overlap"), "P0:r0=1 P1:r0=1"),
    ] {
        let output = Command::new(build_reproducer(suite, &test, scratch.path())?).args(["0.2", "0", "0"]).output()?;
        let stdout = String::from_utf8(output.stdout)?;
        let row = stdout.lines().find(|line| line.contains(outcome)).unwrap_or_default().trim();
        let line = format!("the reproducer of {}: {row:.60}", test.file_stem().unwrap_or_default().display());
        wrong += judge(output.status.success() && !row.is_empty() && !row.starts_with("0 "), &line);
    }
    Ok(wrong)
}

/// Both harnesses get a second for each test. Ours spends part of it on its search, and the baseline's best size counts.
fn benchmark(suite: &Suite) -> Result<usize> {
    let scratch = tempfile::tempdir()?;
    let baseline = build(&suite.shared.join("baselines/litmus_baseline.cu"), scratch.path(), &[])?;
    let baseline = String::from_utf8(Command::new(baseline).output()?.stdout)?;
    let best = |test: Option<&str>, unit: &str| -> Result<f64> {
        let rows = baseline.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
        let rows = rows.filter(|words| test.is_none() || words.first().copied() == test);
        let rates = rows.filter_map(|words| words.windows(2).find(|pair| pair[1] == unit)?[0].parse().ok());
        Ok(rates.reduce(f64::max).ok_or_else(|| format!("the baseline printed no {unit}: {baseline}"))?)
    };
    let mut wrong = 0;
    for (name, is_allowed) in BENCHMARKS {
        let report = reports(&suite.binary, "run", &[benchmark_test(suite, name)], &["--seconds=1"])?.remove(0);
        let [ours, all] = [&report["condition"]["witnesses"], &report["observations"]]
            .map(|count| number(count) / number(&report["seconds"]));
        let theirs = best(Some(name), "weak/s")?;
        let is_right = if is_allowed { ours > 0.0 && ours >= SPEEDUP * theirs } else { ours == 0.0 };
        let line = format!("{name:15} {ours:.2e} weak/s of {all:.2e}; baseline {theirs:.2e}; {}", report["parameters"]);
        wrong += judge(is_right && report["verdict"] == "ok", &line);
    }
    let report = reports(&suite.binary, "run", &[benchmark_test(suite, "MP")], &["--tune=throughput"])?.remove(0);
    let (ours, theirs) = (number(&report["observations"]) / number(&report["seconds"]), best(None, "observations/s")?);
    let line = format!("{ours:.2e} observations/s on {}; baseline {theirs:.2e}", report["device"]);
    Ok(wrong + judge(ours >= THROUGHPUT, &line))
}

fn dartagnan(suite: &Suite) -> Result<usize> {
    let (tests, mut wrong) = (suite.dartagnan_tests()?, 0);
    let mut groups: BTreeMap<String, usize> = BTreeMap::new();
    // For tests in one block, on one GPU and on several: of each, how many weak outcomes showed and are allowed.
    let mut weak: [Vec<(usize, usize)>; 3] = Default::default();
    let mut fewest = f64::INFINITY;
    let options = ["--seconds=0.4", "--tune-seconds=0.25", ON_ONE_DEVICE];
    for (test, mut report) in tests.iter().zip(reports(&suite.binary, "run", &tests, &options)?) {
        let is_forbidden =
            |report: &Value| bins(report).any(|bin| bin["standing"] != "allowed" && bin["standing"] != "weak");
        // Where most instances give up a loop, observations are slow to come.
        if (1.0..OBSERVATIONS).contains(&number(&report["observations"])) && !is_forbidden(&report) {
            report =
                reports(&suite.binary, "run", std::slice::from_ref(test), &["--seconds=5", ON_ONE_DEVICE])?.remove(0);
        }
        let observations = number(&report["observations"]);
        let has_outcome = report["outcomes"].as_array().is_some_and(|outcomes| !outcomes.is_empty());
        let is_forbidden = is_forbidden(&report);
        let group = match refusal(&report) {
            Some(what) => format!("refused: {}", what.split_once(", which ").map_or(what, |(_, why)| why)),
            None if !is_forbidden && observations >= OBSERVATIONS => {
                fewest = fewest.min(observations);
                format!("ran, with at least {OBSERVATIONS:e} observations and no forbidden outcome")
            }
            None if !is_forbidden && !has_outcome && number(&report["unfinished"]) > 0.0 => {
                "ran, and never ended, as the model says".to_owned()
            }
            None => {
                wrong +=
                    judge(false, &format!("{}: {observations} observations: {}", test.display(), summary(&report)));
                continue;
            }
        };
        *groups.entry(group).or_default() += 1;
        let counts: Vec<&Value> =
            bins(&report).filter(|bin| bin["standing"] == "weak").map(|bin| &bin["count"]).collect();
        if !counts.is_empty() {
            weak[reach(&xtask::read(test)?)?].push((counts.iter().filter(|&&count| count != 0).count(), counts.len()));
        }
    }
    println!("Of Dartagnan's {} PTX tests (the fewest observations were {fewest:.1e}):", tests.len());
    groups.iter().for_each(|(group, count)| println!("{count:5} {group}"));
    for (place, tests) in ["one block", "several blocks", "several GPUs, played by one"].iter().zip(weak) {
        let (seen, allowed) = tests.iter().fold((0, 0), |sum, test| (sum.0 + test.0, sum.1 + test.1));
        let showing = tests.iter().filter(|(seen, _)| *seen > 0).count();
        println!("On {place}: {seen} of {allowed} allowed weak outcomes showed, in {showing} of {} tests", tests.len());
    }
    Ok(wrong)
}

/// 0 for a test in one block, 1 for one on one GPU, and otherwise 2.
fn reach(text: &str) -> Result<usize> {
    let threads = scopewise_litmus::Test::parse(text)?.threads;
    let on_several_gpus = threads.iter().any(|thread| thread.placement.gpu > 0);
    Ok(usize::from(threads.iter().any(|thread| thread.placement.cta > 0)) + usize::from(on_several_gpus))
}
