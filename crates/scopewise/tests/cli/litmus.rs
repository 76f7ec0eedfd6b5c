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
