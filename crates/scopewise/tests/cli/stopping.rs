//! Searches that do not run to their end.

use crate::{ARGS, Project, Run, ptx};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

/// With 200 threads, `endless.ptx` has 200! executions that all leave different memory.
fn command(project: &Project, args: &[&str]) -> Command {
    project.write("endless.ptx", ptx("atom.global.exch.b32 %r3, [%rd1], %r2;\nst.global.u32 [%rd2+4], %r3;"));
    project.command(&[&ARGS[..], &["--block=200", "--jobs=1", "--format=json"], args].concat())
}

#[test]
fn the_time_limit_is_for_each_file() {
    let project = Project::new();
    let run = Run::from(command(&project, &["endless.ptx", "endless.ptx", "--time-limit=0.2"]).output().unwrap());
    run.expect(3, &[]);
    assert_eq!(run.verdicts(), ["inconclusive", "inconclusive"]);
    for report in run.reports() {
        assert!(report["gaps"].to_string().contains("time limit of 0.2 s"), "{report}");
        assert_eq!(report["launch"]["kernel"], "k");
    }
}

#[cfg(unix)]
#[test]
fn an_interrupt_leaves_the_remaining_files_inconclusive() {
    let project = Project::new();
    let mut child = command(&project, &["ok.ptx", "endless.ptx", "race.ptx"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().contains(r#""verdict":"ok""#));
    // Twice, as `timeout` does.
    Command::new("sh").arg("-c").arg(format!("kill -INT {0}; kill -INT {0}", child.id())).status().unwrap();
    let rest: Vec<String> = lines.collect();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(rest.len(), 2);
    assert!(rest.iter().all(|line| line.contains(r#""verdict":"inconclusive""#) && line.contains("interrupted after")));
}

#[test]
fn a_closed_pipe_ends_the_work_quietly_and_is_not_ok() {
    let project = Project::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let run = Run::from(command(&project, &["ok.ptx", "endless.ptx"]).stdout(writer).output().unwrap());
    assert_eq!((run.status, run.stderr.as_str()), (Some(3), ""));
}
