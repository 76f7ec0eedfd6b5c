//! Proves the kernels of `tests/atomic/proofs.rs`, and refutes every weakening of those named after a primitive.

use crate::{Result, check, fault_kinds, summary};
use serde_json::Value;
use std::fs;
use std::path::Path;

const PRIMITIVES: [&str; 4] = ["barrier", "latch", "semaphore", "mutex"];

/// What is in an instruction, and what weakens it. `mbarrier.arrive.noComplete` has no weaker form.
const WEAKENINGS: [(&str, &str); 13] = [
    ("ld.acquire", "ld.relaxed"),
    ("st.release", "st.relaxed"),
    ("atom.acquire", "atom.relaxed"),
    ("atom.release", "atom.relaxed"),
    ("atom.acq_rel", "atom.acquire"),
    ("atom.acq_rel", "atom.release"),
    ("fence.", "// fence."),
    ("mbarrier.arrive.shared", "mbarrier.arrive.relaxed.cta.shared"),
    ("mbarrier.arrive_drop", "mbarrier.arrive_drop.relaxed.cta"),
    ("_wait.shared", "_wait.relaxed.cta.shared"),
    ("acquire.gpu", "acquire.cta"),
    ("release.gpu", "release.cta"),
    ("acq_rel.gpu", "acq_rel.cta"),
];

/// How much [`verify`] did.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Kernels proved.
    pub kernels: usize,
    /// Weakenings refuted.
    pub weakenings: usize,
    /// Weakenings of instructions that no execution reaches.
    pub unreached: usize,
}

/// Splits a module into what precedes its kernels, and each kernel's name and text.
pub fn kernels(ptx: &str) -> (&str, Vec<(&str, &str)>) {
    const ENTRY: &str = ".visible .entry ";
    let starts: Vec<usize> = ptx.match_indices(ENTRY).map(|(start, _)| start).chain([ptx.len()]).collect();
    let texts = starts.windows(2).map(|ends| &ptx[ends[0]..ends[1]]);
    let named = texts.filter_map(|text| Some((text[ENTRY.len()..].split_once('(')?.0, text)));
    (&ptx[..starts[0]], named.collect())
}

/// Checks the module `ptx` with `binary`.
pub fn verify(binary: &Path, ptx: &str) -> Result<Tally> {
    let (preamble, kernels) = kernels(ptx);
    let (scratch, mut tally, mut wrong) = (tempfile::tempdir()?, Tally::default(), Vec::new());
    let file = [scratch.path().join("kernel.ptx")];
    for (name, text) in kernels {
        let launches: &[(u32, u32)] = match name.rsplit('_').next() {
            Some("global") => &[(3, 1), (1, 3)],
            Some("shared") => &[(1, 3)],
            Some("local") => &[(1, 1)],
            _ => return Err(format!("the name {name} gives no launch").into()),
        };
        let judge = |text: &str| -> Result<Vec<Value>> {
            fs::write(&file[0], format!("{preamble}{text}"))?;
            let sizes = launches.iter().map(|(grid, block)| [format!("--grid={grid}"), format!("--block={block}")]);
            sizes.map(|sizes| Ok(check(binary, &file, &sizes)?.remove(0))).collect()
        };
        if let Some(report) = judge(text)?.iter().find(|report| report["verdict"] != "ok") {
            wrong.push(format!("{name}: {}", summary(report)));
            continue;
        }
        let kind = if name.ends_with("local") { "undefined" } else { "race" };
        for Weakening { change, at, text: weakened } in weakenings(name, text) {
            if judge(&weakened)?.iter().any(|report| fault_kinds(report).contains(&kind)) {
                tally.weakenings += 1;
                continue;
            }
            // The compiler copies polls, and a copy may be reached only after a counter has wrapped.
            let line = text[..at].rfind('\n').unwrap_or(0);
            let trapping = format!("{}\ntrap;{}", &text[..line], &text[line..]);
            if judge(&trapping)?.iter().all(|report| report["verdict"] == "ok") {
                tally.unreached += 1;
            } else {
                wrong.push(format!("{name} has no {kind} with {change}"));
            }
        }
        tally.kernels += 1;
    }
    if wrong.is_empty() { Ok(tally) } else { Err(wrong.join("\n").into()) }
}

struct Weakening {
    change: String,
    /// Where in the kernel's text it starts.
    at: usize,
    text: String,
}

/// Each single weakening of a kernel. For one on the stack, that is the loss of its guard.
fn weakenings(name: &str, text: &str) -> Vec<Weakening> {
    if name.ends_with("local") {
        let unguard =
            |at| Weakening { change: "no guard".into(), at, text: text.replace("isspacep.local", "isspacep.shared") };
        return Vec::from_iter(text.find("isspacep.local").map(unguard));
    }
    let mut found = Vec::new();
    for (strong, weak) in WEAKENINGS.iter().filter(|_| PRIMITIVES.iter().any(|prefix| name.starts_with(prefix))) {
        for (index, (at, _)) in text.match_indices(strong).enumerate() {
            let change = format!("`{weak}` for `{strong}` number {}", index + 1);
            found.push(Weakening { change, at, text: format!("{}{weak}{}", &text[..at], &text[at + strong.len()..]) });
        }
    }
    found
}
