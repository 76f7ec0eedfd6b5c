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

#[test]
fn output_is_written_whole_or_not_at_all_and_may_be_a_descriptor() {
    let project = Project::new();
    let ptx = crate::ptx("st.global.u32 [%rd2], %r2;") + &"// padding\n".repeat(100);
    project.write("long.ptx", &ptx);
    project.write("out.ptx", "earlier");
    on_a_full_disk(&project, &["fix", "long.ptx", "--block=2", "--output=out.ptx"]).expect(2, &["too large"]);
    let out = project.0.path().join("out.ptx");
    assert_eq!(fs::read_to_string(&out).unwrap(), "earlier");

    let args = [&["fix", "long.ptx", "--block=2", "--output=/dev/stdout"][..], &ARGS].concat();
    let piped = project.call(&args).stdout;
    assert!(piped.starts_with(&ptx) && piped.contains("ok: long.ptx"), "{piped}");
    assert!(project.scopewise(&args).stdout(fs::File::create(&out).unwrap()).status().unwrap().success());
    assert_eq!(fs::read_to_string(&out).unwrap(), piped);
}
