//! What `run` does with a litmus test before it needs a GPU, and what `check` says of the tests written for one.

use crate::{Project, Run};
use std::fs;
use std::process::Command;
use xtask::{Label, check, files, root};

const TEST: &str = "PTX t\n{ x=0; }\nP0 | P1;\nst.weak x, 1 | ld.weak r0, x;\nexists (P1:r0 == 1)\n";

fn run(project: &Project, args: &[&str]) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_scopewise"));
    command.current_dir(project.0.path()).arg("run").args(args).output().unwrap().into()
}

fn project() -> Project {
    let project = Project::new();
    project.write("t.litmus", TEST);
    project
}

#[test]
fn a_reproducer_has_the_test_its_parameters_and_its_allowed_outcomes() {
    let project = project();
    run(&project, &["t.litmus", "--emit=r.cu", "--seed=5", "--parameters=sms=3,jitter=77"]).expect(0, &["wrote r.cu"]);
    let program = fs::read_to_string(project.0.path().join("r.cu")).unwrap();
    for part in ["ld.weak r0, x", "ld.weak.global.b32", "SEED = 5u", "// sms=3,jitter=77", "{Outcome{0}, Outcome{1}}"] {
        assert!(program.contains(part), "no `{part}`");
    }
}

#[test]
fn wrong_calls_are_explained() {
    let project = project();
    project.write("proxy.litmus", TEST.replace("ld.weak", "tld.weak"));
    run(&project, &["proxy.litmus"]).expect(2, &["cannot express `tld.weak`", "proxy.litmus:4"]);
    run(&project, &["t.litmus", "--emit=t.litmus"]).expect(2, &["must end in .cu or .ptx"]);
    run(&project, &["ok.ptx", "--emit=r.cu"]).expect(2, &["is for litmus tests"]);
    run(&project, &["t.litmus", "--emit=no/r.cu"]).expect(2, &["cannot write `no/r.cu`"]);
    run(&project, &["t.litmus", "t.litmus", "--emit=r.cu"]).expect(2, &["takes one test"]);
    run(&project, &["t.litmus", "--parameters=warps=99"]).expect(2, &["from 1 to 32"]);
    run(&project, &["t.litmus", "--parameters=warps=2", "--tune=throughput"]).expect(2, &["cannot be used with"]);
}

#[test]
fn check_foresees_just_what_the_hardware_tests_expect_to_see() {
    let tests = files(&root().join("tests/hardware"), &["litmus"]).unwrap();
    let reports = check(env!("CARGO_BIN_EXE_scopewise").as_ref(), &tests, &["--no-outcomes"]).unwrap();
    for (test, report) in tests.iter().zip(reports) {
        let differs = report["assumptions"].to_string().contains("which satisfies the condition");
        let is_possible = report["condition"]["holds"].as_bool().unwrap() || differs;
        assert_eq!(is_possible, Label::read(test).unwrap().expect.starts_with("seen"), "{report}");
    }
}
