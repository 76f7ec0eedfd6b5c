//! Files are written whole or not at all.

use crate::{ARGS, Project, Run};
use std::fs;
use std::process::Command;

/// Runs scopewise where a write past the first 512 bytes of a file fails, as on a full disk.
fn on_a_full_disk(project: &Project, args: &[&str]) -> Run {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"trap '' XFSZ; ulimit -f 1; exec "$@""#, "sh", env!("CARGO_BIN_EXE_scopewise")]);
    shell.args(args).args(ARGS).current_dir(project.0.path()).output().unwrap().into()
}

#[test]
fn a_failed_write_leaves_the_earlier_report_whole() {
    let project = Project::new();
    project.launch(&["ok.ptx", "--report=page.html"]).expect(0, &[]);
    let state = || (fs::read(project.0.path().join("page.html")).unwrap(), fs::read_dir(&project.0).unwrap().count());
    let before = state();
    on_a_full_disk(&project, &["check", "race.ptx", "--block=2", "--report=page.html"]).expect(2, &["too large"]);
    assert!(state() == before);
    project.launch(&["race.ptx", "--report=page.html"]).expect(1, &[]);
    assert!(state() != before);
}
