//! Litmus tests, and models from files.

use crate::Project;
use serde_json::{Value, json};

const STALE: &str = r"(P1:r0 == 1 /\ P1:r1 == 0)";
const NOT_STALE: &str = r"(P1:r0 == 0 \/ P1:r1 == 1)";

/// Message passing between two blocks, with a release and an acquire at `scope`.
fn project(scope: &str, condition: &str) -> Project {
    let project = Project::new();
    let code = format!("st.weak x, 1 | ld.acquire.{scope} r0, y ;\nst.release.{scope} y, 1 | ld.weak r1, x ;");
    project.write(
        "t.litmus",
        format!("PTX MP\n{{ x=0; y=0; }}\nP0@cta 0,gpu 0 | P1@cta 1,gpu 0 ;\n{code}\n{condition}\n"),
    );
    project
}

fn report(project: &Project, options: &[&str]) -> Value {
    project.check(&[&["t.litmus", "--format=json"], options].concat()).reports().remove(0)
}

#[test]
fn exists_is_a_question_and_the_others_are_assertions() {
    for (scope, condition, holds, verdict) in [
        ("gpu", format!("exists {STALE}"), false, "ok"),
        ("cta", format!("exists {STALE}"), true, "ok"),
        ("gpu", format!("~exists {STALE}"), true, "ok"),
        ("cta", format!("~exists {STALE}"), false, "fault"),
        ("gpu", format!("forall {NOT_STALE}"), true, "ok"),
        ("cta", format!("forall {NOT_STALE}"), false, "fault"),
    ] {
        let report = report(&project(scope, &condition), &[]);
        assert_eq!((&report["condition"]["holds"], &report["verdict"]), (&json!(holds), &json!(verdict)), "{report}");
        assert_eq!(xtask::fault_kinds(&report), if verdict == "fault" { vec!["assertion"] } else { vec![] });
    }
}

#[test]
fn outcomes_are_listed_unless_declined() {
    let project = project("gpu", &format!("exists {STALE}"));
    let outcomes = json!([{"P1:r0": 0, "P1:r1": 0}, {"P1:r0": 0, "P1:r1": 1}, {"P1:r0": 1, "P1:r1": 1}]);
    assert_eq!(report(&project, &[])["outcomes"], outcomes);
    let brief = report(&project, &["--no-outcomes"]);
    assert_eq!((brief.get("outcomes"), &brief["condition"]["holds"]), (None, &json!(false)));
    project.check(&["t.litmus"]).expect(0, &["P1:r0=1 P1:r1=1", "forbidden by the axiom", "Causality"]);
}

#[test]
fn a_model_includes_the_files_beside_it() {
    let project = project("cta", &format!("exists {STALE}"));
    project.write(
        "models/sc.cat",
        "\"SC\"\ninclude \"cos.cat\"\ninclude \"com.cat\"\nacyclic po | communication as sequential\n",
    );
    project.check(&["t.litmus", "--model", "models/sc.cat"]).expect(2, &["models/sc.cat:3", "com.cat"]);
    project.write("models/com.cat", "\u{feff}let communication = rf | co | fr\r\n");
    project.check(&["t.litmus", "--model", "models/sc.cat"]).expect(0, &["does not hold", "sequential"]);
}

/// The assumptions of a report that say how hardware differs.
fn differences(report: &Value) -> Vec<&str> {
    let assumptions = report["assumptions"].as_array().unwrap().iter().filter_map(Value::as_str);
    assumptions.filter(|it| it.contains("hardware is known to differ")).collect()
}

fn holding(path: &str) -> Project {
    let project = Project::new();
    project.write("t.litmus", std::fs::read_to_string(xtask::root().join(path)).unwrap());
    project
}

#[test]
fn an_atomic_that_has_to_release_what_it_acquires_is_pointed_out() {
    for name in ["one-atom", "one-atom-sc", "load-then-store", "atom-then-store", "block-atom-then-store", "wide-fence"]
    {
        let project = holding(&format!("tests/hardware/relay-{name}.litmus"));
        for model in ["ptx", "ptx-6.0"] {
            let report = report(&project, &["--model", model]);
            assert_eq!((&report["verdict"], &report["condition"]["holds"]), (&json!("ok"), &json!(false)), "{name}");
            let told = differences(&report);
            assert_eq!(told.len(), usize::from(name.starts_with("one-atom")), "{name}");
            assert!(told.iter().all(|it| it.contains("P1:r0=1 P2:r1=2 P2:r2=0, which satisfies")), "{told:?}");
        }
    }
    let project = holding("tests/hardware/relay-one-atom.litmus");
    project.write("kernel.cat", "include \"ptx-kernel.cat\"");
    assert_eq!(report(&project, &["--model", "kernel.cat"])["condition"]["holds"], true);
}

#[test]
fn so_it_is_in_a_c_test() {
    let project = holding("examples/mapping/B-mixed-scopes.litmus");
    assert_eq!(differences(&report(&project, &["--no-outcomes"])).len(), 1);
    let wide =
        include_str!("../../../../examples/mapping/B-mixed-scopes.litmus").replace("scope_block", "scope_system");
    project.write("t.litmus", wide);
    assert!(differences(&report(&project, &[])).is_empty());
}

#[test]
fn a_failed_cas_that_can_undo_a_write_is_pointed_out() {
    let project = Project::new();
    for (store, told) in [("weak", true), ("relaxed.cta", true), ("relaxed.gpu", false)] {
        project.write(
            "t.litmus",
            format!("PTX t\n{{}} P0 | P1; st.{store} x, 1 | atom.gpu.cas r0, x, 5, 6; forall (x == 1)"),
        );
        let report = report(&project, &[]);
        assert_eq!((&report["verdict"], differences(&report).len()), (&json!("ok"), usize::from(told)), "{store}");
        assert!(
            differences(&report).iter().all(|it| it.contains("old value back") && it.contains("x=0, which violates"))
        );
    }
}

#[test]
fn relax_does_not_narrow_a_release_that_one_atomic_would_have_to_pass_on() {
    let project = holding("tests/hardware/relay-wide-fence.litmus");
    project.call(&["relax", "t.litmus", "--output", "relaxed.litmus"]).expect(0, &[]);
    let relaxed = project.check(&["relaxed.litmus", "--format=json"]).reports().remove(0);
    assert_eq!((&relaxed["condition"]["holds"], differences(&relaxed)), (&json!(false), vec![]));
}
