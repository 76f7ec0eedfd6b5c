//! Checks scenarios from their sources, through the real compilers.

use crate::conformance::Suite;
use std::fs;
use xtask::{Label, Result, check, read, root, summary};

/// Its `assert` fails unless the header is found, and the macro and the architecture arrive unchanged.
const KERNEL: &str = "#include <cassert>\n#include \"size.h\"\n\
    __global__ void k() { assert(sizeof TEXT == SIZE && __CUDA_ARCH__ == 800); }\n";
const SCENARIO: &str = r#"source = "k.cu"
includes = ["a b,$HOME"]
defines = ['TEXT="`echo`,$x"']
arch = "sm_80"
step = [{ launch = "k" }]
"#;

/// What a scenario says to the compiler stays text, and gives way to the command line.
fn compiler_keys(suite: &Suite) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    fs::create_dir(scratch.path().join("a b,$HOME"))?;
    for (name, text) in [("k.cu", KERNEL), ("s.toml", SCENARIO), ("a b,$HOME/size.h", "#define SIZE 10\n")] {
        fs::write(scratch.path().join(name), text)?;
    }
    for (options, expect) in [(&[][..], "ok"), (&["--arch=sm_90"], "assertion")] {
        let report = &check(&suite.binary, &[scratch.path().join("s.toml")], options)?[0];
        if !(Label { options: Vec::new(), expect: expect.to_owned() }).accepts(report) {
            return Err(format!("compiler keys with {options:?}: expected {expect}, got {}", summary(report)).into());
        }
    }
    println!("a scenario's compiler keys reach nvcc");
    Ok(())
}

pub fn run(suite: &Suite) -> Result<()> {
    let (directory, page) = (suite.shared.join("scenarios"), read(&root().join("docs/scenarios.md"))?);
    let table = read(&directory.join("expected.tsv"))?;
    let rows: Vec<_> = table.lines().skip(1).filter(|line| !line.trim().is_empty()).collect();
    let mut wrong = 0;
    for row in &rows {
        let [scenario, platform, expect] = row.trim().split('\t').collect::<Vec<_>>()[..] else {
            return Err(format!("expected.tsv: cannot read the row `{row}`").into());
        };
        let label = Label { options: vec![format!("--platform={platform}")], expect: expect.to_owned() };
        let report = &check(&suite.binary, &[directory.join(scenario)], &label.options)?[0];
        let result = if !label.accepts(report) {
            format!("WRONG: expected {expect}, got {}", summary(report))
        } else if !page.contains(&format!("$ scopewise check {scenario} --platform {platform}\n")) {
            "WRONG: it is not a worked example in the docs".to_owned()
        } else {
            format!("as expected ({expect})")
        };
        wrong += usize::from(result.starts_with("WRONG"));
        println!("{scenario:24} {platform:24} {result}");
    }
    println!("{} of {} scenarios get their verdict", rows.len() - wrong, rows.len());
    compiler_keys(suite)?;
    if wrong == 0 && !rows.is_empty() { Ok(()) } else { Err("the scenario suite failed".into()) }
}
