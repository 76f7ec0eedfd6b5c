//! `scopewise mapping`.

use super::{Project, Run};
use serde_json::{Value, json};
use std::process::Command;

const A: &str = "A-release-sequence.litmus";
const B: &str = "B-mixed-scopes.litmus";
const C: &str = "C-message-passing.litmus";
const BASE: &str = "format = 1\nbase = 'asplos19'\n";

fn text(path: &str) -> String {
    xtask::read(&xtask::root().join(path)).unwrap()
}

fn project() -> Project {
    let project = Project::new();
    [A, B, C].iter().for_each(|name| project.write(name, text(&format!("examples/mapping/{name}"))));
    for name in ["nvcc.ptx", "rustc.ptx"] {
        project.write(name, text(&format!("crates/mapping/tests/fixtures/{name}")));
    }
    project
}

impl Project {
    fn mapping(&self, args: &str) -> Run {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scopewise"));
        command.env_clear().current_dir(self.0.path()).arg("mapping").args(args.split(' ')).output().unwrap().into()
    }

    /// The JSON of a fault, once `check` has agreed with both its tests.
    #[track_caller]
    fn refute(&self, args: &str, source: &str) -> Value {
        let run = self.mapping(&format!("{args} --source {source} --format json"));
        run.expect(1, &[]);
        let report = run.reports().remove(0);
        for (side, model, holds) in [("source", source, false), ("target", "ptx", true)] {
            self.write("side.litmus", report["counterexample"][side].as_str().unwrap());
            let checked = self.check(&["side.litmus", "--model", model, "--format=json"]).reports().remove(0);
            assert_eq!(
                (&checked["verdict"], &checked["condition"]["holds"]),
                (&json!("ok"), &json!(holds)),
                "{report}"
            );
            assert!(checked["condition"]["text"].as_str().unwrap().starts_with("exists"));
        }
        report
    }
}

#[test]
fn a_counter_example_is_two_tests_and_a_row() {
    insta::assert_snapshot!(project().mapping(&format!("cuda-12.9.0 --test {C}")).stdout);
}

#[test]
fn check_confirms_the_counter_example_of_a_test() {
    let project = project();
    for (test, source, row) in [(A, "cuda-cpp11", "exchange"), (A, "rc11", "exchange"), (B, "cuda-cpp", "fetch")] {
        let report = project.refute(&format!("cuda-13.0 --test {test}"), source);
        let rows = json!([{"row": format!("{row}.seq_cst"), "code": "fence.sc; atom.acquire"}]);
        assert_eq!((&report["ops"], &report["counterexample"]["rows"]), (&json!(6), &rows));
        assert_eq!(report["faults"][0]["locations"][0]["file"], test);
        project.mapping(&format!("cuda-12.8.1 --test {test} --source {source}")).expect(0, &["is race-free"]);
    }
}

#[test]
fn a_racy_test_shows_nothing() {
    let run = project().mapping(&format!("cuda-13.0 --test {A}"));
    run.expect(3, &["undefined under cuda-cpp", "*x = 1;", "r2 = *x;", "says nothing about the mapping"]);
}

#[test]
fn the_search_refutes_cuda_12_9_at_four_operations() {
    let project = project();
    project.mapping("cuda-12.9.0 --ops 3").expect(0, &["no counter-example of up to 3 operations"]);
    let report = project.refute("cuda-12.9.0 --ops 6", "cuda-cpp");
    assert_eq!((&report["ops"], &report["bound"]), (&json!(4), &json!(6)));
    assert_eq!(report["counterexample"]["rows"][0]["row"], "load.seq_cst");
    project
        .mapping("cuda-12.9.0")
        .expect(1, &["not provable in the published model", "smallest counter-example has 4"]);
}

#[test]
fn the_corners_refute_the_papers_mapping_unless_they_are_excluded() {
    let project = project();
    for (args, kind) in [("--ops 5", "leaves out a thread"), ("--ops 5 --exclude narrow-seq-cst", "have a race")] {
        let report = project.refute(&format!("asplos19 {args}"), "cuda-cpp");
        assert_eq!((&report["ops"], &report["counterexample"]["rows"]), (&json!(5), &json!([])));
        let notes = report["faults"][0]["notes"].to_string();
        assert!(notes.contains(kind) && notes.contains("no counter-example of up to 5 operations"), "{notes}");
    }
    project.mapping("asplos19 --ops 5 --exclude corners").expect(0, &["up to 5 operations", "does not count if"]);
}

#[test]
fn the_search_finds_the_rmw_gap_behind_the_corners() {
    for source in ["cuda-cpp", "cuda-cpp11"] {
        let report = project().refute("cuda-13.0", source);
        assert_eq!(report["counterexample"]["rows"][0]["code"], "fence.sc; atom.acquire");
    }
}

#[test]
fn shards_cover_the_search_whether_counted_from_0_or_1() {
    let project = project();
    let status = |index| project.mapping(&format!("cuda-12.9.0 --ops 4 --shard {index}/3")).status;
    assert!((1..=3).any(|index| status(index) == Some(1)));
    assert_eq!(status(0), status(3));
    project.mapping("asplos19 --ops 3 --shard 2/3").expect(0, &["in shard 2/3", "only if every shard says so"]);
}

#[test]
fn a_search_that_is_cut_short_gives_the_bound_that_it_completed() {
    let run = project().mapping("asplos19 --ops 30 --exclude corners --time-limit 0.2 --jobs 1 --format json");
    run.expect(3, &["the time limit of 0.2 s ran out"]);
    assert!(run.reports()[0]["ops"].as_u64().unwrap() < 8);
}

#[test]
fn a_users_model_can_refute_a_table_but_not_verify_it() {
    let project = project();
    project.write("mine.cat", "C \"mine\"\ninclude \"cuda-cpp.cat\"\n");
    project.refute(&format!("cuda-12.9.0 --test {C}"), "mine.cat");
    project.refute("cuda-12.9.0 --ops 4", "mine.cat");
    project.mapping("asplos19 --ops 3 --source mine.cat").expect(3, &["a complete search needs"]);
    project.mapping("asplos19 --ops 3 --model ptx-6.0").expect(3, &["a complete search needs"]);
}

#[test]
fn a_probe_is_read_compared_and_searched() {
    let project = project();
    project
        .mapping("nvcc.ptx --types u32 --ops 3")
        .expect(0, &["[rmw]", "fence.acquire: `fence.acq_rel` is an allowed"]);
    project
        .mapping("nvcc.ptx --ops 4")
        .expect(1, &["`ld.relaxed` is NOT ALLOWED", "(when it fails, and so is a load)"]);
    let report = project.refute("rustc.ptx", "cuda-cpp");
    assert_eq!(report["counterexample"]["rows"][0]["code"], "atom.relaxed.gpu");

    let printed = project.mapping("rustc.ptx --print").stdout;
    assert!(printed.ends_with(report["extracted"]["table"].as_str().unwrap()));
    project.write("rustc.toml", printed);
    assert_eq!(project.refute("rustc.toml", "cuda-cpp")["counterexample"], report["counterexample"]);
}

#[test]
fn a_kernel_that_cannot_be_read_rules_out_ok() {
    let project = project();
    let extra = ".entry probe_fetch_add_unused_relaxed_device_u32(.param .u64 object) {\n\
        .reg .b64 o; ld.param.u64 o, [object];\nred.add.u32 [o], 1;\n}\n";
    project.write("red.ptx", text("crates/mapping/tests/fixtures/nvcc.ptx") + extra);
    project.mapping("red.ptx --types u32 --ops 2").expect(3, &["uses `red`", "red.add.u32 [o], 1;"]);
    let printed = project.mapping("red.ptx --print");
    assert_eq!((printed.status, printed.stdout.as_str()), (Some(3), ""));
}

#[test]
fn a_test_is_not_ok_while_a_probe_has_other_code_for_it() {
    let project = project();
    let cas =
        "int r0 = 2; atomic_compare_exchange_strong_explicit(y, &r0, 3, memory_order_acquire, memory_order_acquire,";
    let test = text(&format!("examples/mapping/{C}"));
    project.write("cas.litmus", test.replace("int r0 = atomic_load_explicit(y, memory_order_seq_cst,", cas));
    project.mapping("nvcc.ptx --test cas.litmus --types u32").expect(0, &["adds nothing to its 2 outcomes"]);
    project.mapping("nvcc.ptx --test cas.litmus").expect(3, &["all the code of `probe_compare_exchange_acquire"]);
}

#[test]
fn the_probes_say_how_to_compile_them() {
    project().mapping("--probe cuda").expect(0, &["nvcc -ptx", "#include <cuda/atomic>"]);
    project().mapping("--probe rust").expect(0, &["nvptx64-nvidia-cuda", "core::sync::atomic"]);
}

#[test]
fn a_wrong_call_is_an_error() {
    let project = project();
    project.write("bad.toml", format!("{BASE}[load]\nacquire = 'ld.aquire'\n"));
    project.write("system.toml", format!("{BASE}scopes = ['system']\n"));
    project.write("ptx.litmus", text("examples/message_passing.litmus"));
    for (args, words) in [
        ("cuda-13", &["not a table", "cuda-13.0-all"][..]),
        ("missing.toml", &["missing.toml", "cannot read"]),
        ("bad.toml", &["bad.toml:4", "`.aquire`"]),
        ("bad.toml --print", &["bad.toml:4"]),
        ("ok.ptx", &["not a probe", "--probe cuda"]),
        ("probe.cu", &["compile it"]),
        ("asplos19 --types u32", &["--types"]),
        ("asplos19 --ops 0", &["positive"]),
        ("asplos19 --shard 4/3", &["I at most N"]),
        ("asplos19 --source ptx", &["needs a model of C"]),
        ("asplos19 --model rc11", &["needs a model of PTX"]),
        ("asplos19 --test missing.litmus", &["missing.litmus", "cannot read"]),
        ("asplos19 --test ptx.litmus", &["not a C one"]),
        (&format!("asplos19 --test {C} --ops 4"), &["cannot be used with"]),
        (&format!("system.toml --test {C}"), &[&format!("{C}:5"), "at device scope"]),
    ] {
        project.mapping(args).expect(2, words);
    }
}
