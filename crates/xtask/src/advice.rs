//! The advice that `fix` and `relax` must not give: each case passes with it at one launch, and is wrong at another.

use crate::conformance::Suite;
use crate::harness::ptxas;
use serde_json::Value;
use std::fs;
use xtask::{Result, check, files, read, reports, root, summary};

/// What a case must get.
enum Wanted {
    /// No edit, and the verdict `ok`.
    Kept,
    /// No edit, the verdict `fault`, and a note with these words.
    Refused(&'static str),
    /// One edit, with these words.
    Repaired(&'static str),
}

/// A file, the start of the lines that the bad advice added to it, the launch that drew the advice, and what is wanted.
const CASES: [(&str, Option<&str>, &str, Wanted); 8] = [
    ("fix_grid_sync.bad.cu", None, "--grid 2 --block 1 --cooperative", Wanted::Repaired("this_grid().sync()")),
    (
        "fix_guard.bad.cu",
        Some("    __syncthreads"),
        "--grid 2 --block 64 --arg buf --arg buf --arg buf --arg 1024",
        Wanted::Refused("split that guard"),
    ),
    (
        "fix_hides_overrun.bad.cu",
        None,
        "--block 1 --arg buf:i32:3=10,20,30 --arg buf",
        Wanted::Refused("overwritten before anything reads it"),
    ),
    (
        "fix_stride.bad.cu",
        Some("    __syncwarp"),
        "--block 64 --arg buf --arg buf --arg 256",
        Wanted::Refused("different numbers of laps"),
    ),
    ("relax_radix4.good.cu", None, "--grid 2 --block 64", Wanted::Kept),
    ("relax_rows.good.cu", None, "--grid 2 --block 64 --arg buf --arg buf --arg 16", Wanted::Kept),
    ("relax_scatter.good.cu", None, "--grid 2 --block 64 --arg buf:i32:256=iota --arg buf --arg buf", Wanted::Kept),
    ("relax_shards.good.cu", None, "--grid 4 --block 64", Wanted::Kept),
];

pub fn advice(suite: &Suite) -> Result<()> {
    let (directory, scratch) = (suite.shared.join("cases/advice"), tempfile::tempdir()?);
    let mut wrong = 0;
    let mut record = |name: &str, is_right: bool, report: &Value| {
        wrong += usize::from(!is_right);
        let mistake = || format!("WRONG: {}; edits: {}; notes: {}", summary(report), report["edits"], report["notes"]);
        println!("{name:32} {}", if is_right { "as expected".to_owned() } else { mistake() });
    };
    for (name, added, options, wanted) in CASES {
        let (text, file) = (read(&directory.join(name))?, scratch.path().join(name));
        let lines = text.split_inclusive('\n').filter(|line| added.is_none_or(|added| !line.starts_with(added)));
        fs::write(&file, lines.collect::<String>())?;
        let command = if matches!(wanted, Wanted::Kept) { "relax" } else { "fix" };
        let report = reports(&suite.binary, command, &[file], &Vec::from_iter(options.split(' ')))?.remove(0);
        let edits = report["edits"].as_array().map_or(&[][..], Vec::as_slice);
        let is_right = match (wanted, report["verdict"].as_str(), edits) {
            (Wanted::Kept, Some("ok"), []) => true,
            (Wanted::Refused(words), Some("fault"), []) => report["notes"].to_string().contains(words),
            (Wanted::Repaired(words), Some("ok"), [edit]) => edit["message"].to_string().contains(words),
            _ => false,
        };
        record(&format!("{command} {name}"), is_right, &report);
    }
    // In PTX, the barrier of the grid is our own text.
    let (kernels, edited) = (root().join("tests/remedy/advice.ptx"), scratch.path().join("edited.ptx"));
    let output = format!("--output={}", edited.display());
    let options = ["--kernel=grid_exchange", "--grid=2", "--block=4", "--cooperative", &output];
    let report = reports(&suite.binary, "fix", &[kernels], &options)?.remove(0);
    record("ptxas on `grid.sync()`", ptxas(&edited, &["-arch=sm_90"]).is_ok(), &report);
    // The labels show that the advice is bad.
    for file in files(&directory, &["cu"])? {
        let text = read(&file)?;
        let label = text.lines().next().and_then(|line| line.strip_prefix("// args:")?.split_once("expect="));
        let (options, expect) = label.ok_or_else(|| format!("{}: its first line is no label", file.display()))?;
        let label = xtask::Label {
            options: options.split_whitespace().map(String::from).collect(),
            expect: expect.trim().into(),
        };
        let report = check(&suite.binary, std::slice::from_ref(&file), &label.options)?.remove(0);
        record(&format!("check {}", file.file_name().unwrap_or_default().display()), label.accepts(&report), &report);
    }
    if wrong == 0 { Ok(()) } else { Err("the advice suite failed".into()) }
}
