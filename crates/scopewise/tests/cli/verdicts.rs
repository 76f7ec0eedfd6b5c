//! Verdicts on kernels, their exit statuses, and the sources that they quote.

use crate::{Project, ptx};
use serde_json::json;

fn example(name: &str) -> String {
    xtask::read(&xtask::root().join("examples").join(name)).unwrap()
}

#[test]
fn the_example_shows_its_fault_in_the_source() {
    let project = Project::new();
    project.write("examples/reduce.ptx", example("reduce.ptx"));
    let check = || project.check(&["examples/reduce.ptx", "--grid", "2", "--block", "64"]);
    check().expect(1, &["fault[race]", "--> examples/reduce.ptx:", "ld.global.u32", "(reduce.cu:29)"]);

    let source = ["partial[blockIdx.x] = sum;", "result += partial[block];"];
    project.write("reduce.cu", example("reduce.cu"));
    check().expect(1, &["--> reduce.cu:", source[0], source[1]]);
    project.write("examples/reduce.cu", example("reduce.cu"));
    check().expect(1, &["--> examples/reduce.cu:", source[0], source[1]]);
}

#[test]
fn ok_states_its_launch_and_assumptions() {
    let run = Project::new().launch(&["ok.ptx", "--grid", "1,1", "--platform", "single-gpu", "--shared", "0"]);
    run.expect(0, &["ok: ok.ptx", "1 execution", "kernel `k`, grid 1, block 2, model ptx", "compiled PTX"]);
    assert_eq!(run.stderr, "");
}

#[test]
fn the_exit_status_is_the_first_of_error_fault_inconclusive_ok() {
    let project = Project::new();
    let files = ["ok.ptx", "unknown.ptx", "race.ptx", "error.ptx"];
    for (count, status) in [(1, 0), (2, 3), (3, 1), (4, 2)] {
        let mut some = files[..count].to_vec();
        project.launch(&some).expect(status, &[]);
        some.reverse();
        project.launch(&some).expect(status, &[]);
    }
}

#[test]
fn json_has_every_file_in_input_order_whatever_the_jobs() {
    let project = Project::new();
    let files = ["error.ptx", "race.ptx", "missing.ptx", "ok.ptx", "unknown.ptx", "race.ptx"];
    let run = |jobs| project.launch(&[&files[..], &["--format", "json", "--jobs", jobs]].concat());
    let serial = run("1");
    assert_eq!(serial, run("4"));
    assert_eq!(serial.verdicts(), ["error", "fault", "error", "ok", "inconclusive", "fault"]);
    let reports = serial.reports();
    for (report, file) in reports.iter().zip(files) {
        assert_eq!(report["file"], file);
        assert!(report["executions"].is_u64() && report["assumptions"].is_array() && report["faults"].is_array());
    }
    assert_eq!(reports[0]["error"]["locations"], json!([{"file": "error.ptx", "line": 1}]));
    let fault = &reports[1]["faults"][0];
    assert_eq!((&fault["kind"], &fault["locations"][0]["line"]), (&json!("race"), &json!(10)));
    assert!(reports[4]["gaps"][0]["message"].as_str().unwrap().contains("frobnicate"));
}

#[test]
fn a_negative_argument_arrives() {
    let project = Project::new();
    project.write("k.ptx", ptx("setp.ne.s32 %p, %r1, -5;\n@%p trap;"));
    project.check(&["--arg", "buf", "--arg", "-5", "k.ptx"]).expect(0, &[]);
    project.check(&["--arg", "buf", "--arg", "5", "k.ptx"]).expect(1, &["fault[assertion]"]);
}

#[test]
fn files_saved_on_windows_give_the_same_report() {
    let project = Project::new();
    let files = [("k.ptx", "reduce.ptx"), ("reduce.cu", "reduce.cu"), ("t.litmus", "message_passing.litmus")];
    let check = |save: fn(String) -> String| {
        files.iter().for_each(|(name, original)| project.write(name, save(example(original))));
        project.check(&["k.ptx", "t.litmus", "--grid", "2", "--block", "64"])
    };
    let clean = check(|text| text);
    clean.expect(1, &["--> reduce.cu:", "ok: t.litmus"]);
    assert_eq!(check(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))), clean);

    project.write("K.PTX", ptx(""));
    project.launch(&["K.PTX"]).expect(0, &[]);
}

#[test]
fn a_kernel_needs_a_built_in_model() {
    let project = Project::new();
    project.launch(&["ok.ptx", "--model", "ptx-6.0"]).expect(0, &["model ptx-6.0"]);
    project.write("ptx.cat", "\"SC\"\ninclude \"cos.cat\"\nacyclic po | rf | co | fr as sc\n");
    project.launch(&["ok.ptx", "--model", "ptx.cat"]).expect(3, &["inconclusive", "ptx.cat", "--model"]);
}

#[test]
fn compiler_options_are_said_not_to_change_ptx() {
    let project = Project::new();
    project.launch(&["ok.ptx", "-DFENCE=0"]).expect(0, &["already compiled"]);
    assert!(!project.launch(&["ok.ptx"]).stdout.contains("already compiled"));
}
