//! `scopewise: allow`, and the project file's `allow` and `strict`.

use crate::project::listing;
use crate::{Project, ptx};

const RACE: &str = "st.global.u32 [%rd1], %r2;";

/// A racing store that was compiled from line 2 of `source`.
fn compiled_from(source: &str) -> String {
    ptx(&format!(".loc 1 2 1\n{RACE}")) + &format!(".file 1 \"{source}\"\n")
}

#[test]
fn a_comment_in_ptx_allows_its_own_kind_at_its_own_line() {
    let project = Project::new();
    let second = "st.global.u32 [%rd1+4], %r2;";
    for (body, status) in [
        (format!("{RACE} // scopewise: allow(race)"), 0),
        (format!("// scopewise: allow(hang, race)\n{RACE}"), 0),
        (format!("{RACE} // scopewise: allow(hang)"), 1),
        (format!("{RACE} // scopewise: allow(race)\n{second}"), 1),
    ] {
        project.write("k.ptx", ptx(&body));
        project.launch(&["k.ptx"]).expect(status, &[]);
    }
    project.write("k.ptx", ptx(&format!("{RACE} // scopewise: allow(rase)")));
    project.launch(&["k.ptx"]).expect(2, &["k.ptx:10", "did you mean `race`?"]);
}

#[test]
fn a_comment_in_the_source_is_read_in_its_language() {
    let project = Project::new();
    for (name, opening) in [("k.cu", "//"), ("k.cuh", "//"), ("k.rs", "//"), ("k.py", "#")] {
        project.write("k.ptx", compiled_from(name));
        project.write(name, format!("a\nb {opening} scopewise: allow(race)\n"));
        let run = project.launch(&["k.ptx", "--format=json"]);
        assert_eq!((run.status, &run.reports()[0]["waived"][0]["kind"]), (Some(0), &"race".into()), "{run:#?}");
        project.write(name, format!("a\nb(\"{opening} scopewise: allow(race)\")\n"));
        project.launch(&["k.ptx"]).expect(1, &[]);
        project.write(name, format!("a\nb\nc {opening} scopewise: allow(all)\n"));
        project.launch(&["k.ptx"]).expect(2, &[&format!("{name}:3"), "`all` is not a kind"]);
    }
}

#[test]
fn scenarios_and_fix_heed_a_waiver() {
    let project = Project::new();
    project.write("s.toml", "source = 'k.ptx'\n[buffers]\na = { bytes = 8, memory = 'gpu0' }\n[[step]]\nlaunch = 'k'\nblock = 2\nargs = ['a', 0]");
    for (comment, status) in [("// scopewise: allow(race)", 0), ("", 1)] {
        project.write("k.ptx", ptx(&format!("{RACE} {comment}")));
        project.check(&["s.toml"]).expect(status, &[]);
        let report =
            project.call(&["fix", "k.ptx", "--block=2", "--arg=buf", "--arg=0", "--format=json"]).reports().remove(0);
        assert_eq!(report["verdict"] == "ok" && report["edits"] == serde_json::json!([]), status == 0, "{report}");
    }
}

#[test]
fn a_project_allows_a_kind_at_a_line_or_in_a_launch() {
    let at = |file: &str, line: u32| format!("{{ allow = {{ kind = 'race', file = '{file}', line = {line} }} }}");
    let project = listing(&[
        "file = 'race.ptx'; launch = [; {},; { allow = 'race' },; {}, # scopewise: allow(race); { allow = ['hang'] },; ]",
        &format!("file = 'race.ptx'; launch = [{}, {}]", at("race.ptx", 10), at("race.ptx", 9)),
        &format!("file = 'k.ptx'; launch = [{}, {}]", at("src/k.cu", 2), at("race.ptx", 2)),
    ]);
    project.write("k.ptx", compiled_from("src/k.cu"));
    project.write("src/k.cu", "a\nb\n");
    assert_eq!(
        project.check(&["--format=json"]).verdicts(),
        ["fault", "ok", "ok", "fault", "ok", "fault", "ok", "fault"]
    );
    listing(&[&format!("file = 'race.ptx'; launch = [{}]", at("gone.cu", 1))])
        .check(&[])
        .expect(2, &["no file `gone.cu`"]);
}

#[test]
fn strict_reaches_the_search_from_the_option_the_key_and_the_library() {
    let same = ptx("st.global.u32 [%rd1], 1;");
    let project = listing(&["file = 'same.ptx'; launch = [{}, { strict = true }]"]);
    project.write("same.ptx", &same);
    assert_eq!(project.check(&["--format=json"]).verdicts(), ["ok", "fault"]);
    assert_eq!(project.check(&["--format=json", "--strict"]).verdicts(), ["fault", "fault"]);
    let check = scopewise::Check::text("k.ptx", same).block(2).arg("buf").arg(0);
    check.run().assert_ok();
    check.strict().run().assert_fault(scopewise::FaultKind::Race);
}
