//! Unmodified kernels of libraries, and the same with one piece of their synchronisation taken out.

use crate::fixtures;
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::time::Instant;
use xtask::{Label, Result, check, read, root, summary};

struct Case {
    scenario: &'static str,
    options: &'static [&'static str],
    expect: &'static str,
    /// A part of the kernel's mangled name.
    kernel: &'static str,
    /// Each of these makes a race: a text, what takes its place, and which of its occurrences in the kernel do.
    needed: &'static [(&'static str, &'static str, &'static [usize])],
}

const PLAIN: Case = Case { scenario: "", options: &[], expect: "ok", kernel: "", needed: &[] };
const REMOVED: &str = "//";

const CASES: [Case; 10] = [
    Case { scenario: "cub_scan", options: &["--strict"], expect: "assertion", ..PLAIN },
    Case { scenario: "cub_scan", options: &["--strict", "--assume=whole-vectors"], ..PLAIN },
    Case {
        scenario: "cub_scan",
        kernel: "DeviceScanKernel",
        needed: &[("bar.sync", REMOVED, &[0, 1, 6]), ("bar.warp.sync", REMOVED, &[0])],
        ..PLAIN
    },
    Case {
        scenario: "cub_histogram",
        kernel: "DeviceHistogramSweepKernel",
        needed: &[("bar.sync", REMOVED, &[0, 1])],
        ..PLAIN
    },
    Case {
        scenario: "grid_sync",
        kernel: "rotate",
        needed: &[("barrier.sync", REMOVED, &[0, 1]), (".release", ".relaxed", &[0]), (".acquire", ".relaxed", &[0])],
        ..PLAIN
    },
    Case {
        scenario: "pipeline",
        kernel: "stream",
        needed: &[("barrier.sync", REMOVED, &[0]), ("cp.async.mbarrier.arrive", REMOVED, &[0])],
        ..PLAIN
    },
    Case { scenario: "pipeline_quit", ..PLAIN },
    Case { scenario: "pipeline_quit", options: &["--strict"], expect: "race", ..PLAIN },
    Case { scenario: "pipeline_quit", options: &["--strict", "--assume=ordering-collectives"], ..PLAIN },
    Case {
        scenario: "triton_matmul",
        kernel: "matmul",
        needed: &[("bar.sync", REMOVED, &[0, 2, 3]), ("cp.async.wait_group", REMOVED, &[0, 4])],
        ..PLAIN
    },
];

pub fn run(binary: &Path) -> Result<()> {
    let (directory, scratch) = (root().join("tests/libraries"), tempfile::tempdir()?);
    let (mut compiled, mut wrong) = (BTreeMap::new(), 0);
    for case in CASES {
        let scenario = read(&directory.join(case.scenario).with_extension("toml"))?;
        let source = scenario.lines().find_map(|line| line.strip_prefix("source = ")).ok_or("no source")?;
        let path = directory.join(source.trim_matches('"'));
        if !compiled.contains_key(&path) {
            let is_ptx = path.extension().is_some_and(|extension| extension == "ptx");
            compiled.insert(path.clone(), if is_ptx { read(&path)? } else { fixtures::compile(&path)? });
        }
        let mut variants = vec![(case.options.join(" "), compiled[&path].clone(), case.expect)];
        for &(from, to, occurrences) in case.needed {
            for &nth in occurrences {
                let weakened = replace(&compiled[&path], case.kernel, (from, to), nth)?;
                variants.push((format!("without `{from}` number {nth}"), weakened, "race"));
            }
        }
        let file = [scratch.path().join("scenario.toml")];
        fs::write(&file[0], scenario.replace(source, "\"kernels.ptx\""))?;
        for (variant, ptx, expect) in variants {
            fs::write(scratch.path().join("kernels.ptx"), ptx)?;
            let start = Instant::now();
            let report = &check(binary, &file, case.options)?[0];
            let mut result = format!("as expected ({expect})");
            if !(Label { options: Vec::new(), expect: expect.into() }).accepts(report) {
                (wrong, result) = (wrong + 1, format!("WRONG: expected {expect}, got {}", summary(report)));
            }
            println!("{:14} {variant:44} {:7.3} s  {result}", case.scenario, start.elapsed().as_secs_f64());
        }
    }
    if wrong == 0 { Ok(()) } else { Err("the library suite failed".into()) }
}

fn replace(ptx: &str, kernel: &str, (from, to): (&str, &str), nth: usize) -> Result<String> {
    let mut parts: Vec<String> = ptx.split(".entry").map(String::from).collect();
    let body = parts.iter_mut().skip(1).find(|part| part.lines().next().is_some_and(|head| head.contains(kernel)));
    let body = body.ok_or(format!("there is no kernel `{kernel}`"))?;
    let (at, _) = body.match_indices(from).nth(nth).ok_or(format!("`{kernel}` has no `{from}` number {nth}"))?;
    body.replace_range(at..at + from.len(), to);
    Ok(parts.join(".entry"))
}
