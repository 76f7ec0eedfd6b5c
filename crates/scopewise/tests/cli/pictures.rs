//! `--report`.

use crate::{Project, Run, ptx};
use std::fs;
use std::path::Path;
use std::process::Command;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

impl Project {
    /// Runs a command in the checkout, and returns the report that it writes. The arguments have no blanks in them.
    #[track_caller]
    fn draw(&self, arguments: &str, name: &str, status: i32) -> String {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scopewise"));
        command.env_clear().current_dir(ROOT).args(arguments.split(' ')).arg("--report").arg(self.0.path().join(name));
        Run::from(command.output().unwrap()).expect(status, &[]);
        self.read(name)
    }
}

/// Asserts that the markup is well-formed, and that its text has all of `words` and none of those that start with `!`.
#[track_caller]
fn shows(markup: &str, words: &[&str]) {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(markup, options).unwrap();
    let text: String = document.descendants().filter(|node| node.is_text()).filter_map(|node| node.text()).collect();
    let text = text.replace('\n', " ");
    for word in words {
        assert!(word.strip_prefix('!').map_or(text.contains(word), |absent| !text.contains(absent)), "{word}:\n{text}");
    }
}

#[test]
fn the_picture_in_the_readme_is_current() {
    let arguments = "check examples/reduce.ptx --grid 2 --block 64";
    let committed = fs::read_to_string(Path::new(ROOT).join("docs/images/race.svg")).unwrap().replace('\r', "");
    let drawn = Project::new().draw(arguments, "race.svg", 1).replace('\r', "");
    shows(&drawn, &["__threadfence();", "is read by", "missing: an acquire", "not ordered"]);
    assert!(drawn == committed, "run `cargo run -- {arguments} --report docs/images/race.svg`");
}

#[test]
fn one_page_has_every_input_and_the_output_is_as_without_it() {
    let project = Project::new();
    let files = ["ok.ptx", "race.ptx", "unknown.ptx", "error.ptx", "absent.ptx"];
    for (name, format) in [("all.html", "--format=text"), ("all.SVG", "--format=json")] {
        let files = [&files[..], &[format]].concat();
        assert_eq!(project.launch(&[&files[..], &["--report", name]].concat()), project.launch(&files));
        let verdicts = ["error: 5 inputs", "the search is complete", "two writes of", "frobnicate", "no such file"];
        shows(&project.read(name), &verdicts);
    }
}

#[test]
fn a_file_a_kernel_and_a_source_called_script_stay_text() {
    let project = Project::new();
    // A name in PTX has no brackets, but a template's has once it is demangled.
    let kernel = ptx(".loc 1 1 1\nst.global.u32 [%rd1], %r2;").replace(".entry k(", ".entry _Z1kI6scriptEvPii(");
    let (input, source) = if cfg!(windows) { ("a&b.ptx", "a&b.cu") } else { ("<script>.ptx", "<script>'.cu") };
    project.write(input, format!("{kernel}.file 1 \"{source}\"\n"));
    project.write(source, "*out = 1; /* </pre><script>alert(1)</script> \u{1b} ]]> */\n");
    for name in ["page.html", "picture.svg"] {
        project.launch(&[input, "--report", name]).expect(1, &[]);
        let markup = project.read(name);
        assert!(!markup.contains("<script"), "{markup}");
        shows(&markup, &[input, "k<script>", "*out = 1; /*"]);
    }
}

#[test]
fn a_bad_path_is_refused_before_the_search_and_no_file_is_changed() {
    let project = Project::new();
    project.write("folder.html/file", "");
    project.write("notes.html", "<p>my notes</p>");
    project.write("input.svg", "<svg/>");
    let refused = |name: &str, cause: &str| {
        let run = project.launch(&["race.ptx", "input.svg", "--report", name]);
        run.expect(2, &[&format!("cannot write the report to `{name}`"), cause]);
        assert_eq!(run.stdout, "");
    };
    let race = project.read("race.ptx");
    refused("race.ptx", "must end in .html");
    refused("report", "must end in .html");
    refused("absent/report.html", "its directory does not exist");
    refused("folder.html", "not an ordinary file");
    refused("notes.html", "scopewise did not write it");
    let run = project.launch(&["race.ptx", "ok.ptx", "--report=absent/report.html", "--format=json"]);
    assert_eq!((run.status, run.verdicts()), (Some(2), vec!["error".to_owned(); 2]));
    refused("./input.svg", "it is an input");
    fs::hard_link(project.0.path().join("race.ptx"), project.0.path().join("link.html")).unwrap();
    refused("link.html", "scopewise did not write it");
    assert_eq!(
        ["race.ptx", "notes.html", "input.svg"].map(|name| project.read(name)),
        [&race, "<p>my notes</p>", "<svg/>"]
    );
}

#[test]
fn an_earlier_report_is_replaced() {
    let project = Project::new();
    for name in ["r.html", "r.svg"] {
        project.launch(&["race.ptx", "--report", name]).expect(1, &[]);
        project.launch(&["ok.ptx", "--report", name]).expect(0, &[]);
        shows(&project.read(name), &["ok: ok.ptx", "!race.ptx"]);
    }
    project.write("mine.html", format!("<h1>Notes</h1>{}", project.read("r.svg")));
    project.launch(&["ok.ptx", "--report", "mine.html"]).expect(2, &["did not write it"]);
}

#[test]
fn clusters_are_drawn_when_their_scope_is_too_narrow() {
    let project = Project::new();
    let boxes = |scope: &str, status, words: &[&str]| {
        project.write("k.ptx", ptx(&format!("red.relaxed.{scope}.add.u32 [%rd1], 1;")));
        project.launch(&["k.ptx", "--grid=2", "--report=r.svg"]).expect(status, words);
        project.read("r.svg").matches(">cluster<").count()
    };
    assert_eq!(boxes("cluster", 1, &["the other thread is in another cluster"]), 2);
    assert_eq!(boxes("cta", 1, &["the other thread is in another block"]), 0);
}

#[test]
fn an_exists_that_holds_is_drawn_with_its_threads_where_they_run() {
    let project = Project::new();
    let test = |order: &str| {
        format!(
            "PTX mp\n{{ x=0; y=0; }}\n P0@cta 0,gpu 0 | P1@cpu ;\n st.relaxed.sys x, 1 | ld.acquire.sys r0, y ;\n \
             st.{order}.sys y, 1 | ld.relaxed.sys r1, x ;\nexists (P1:r0 == 1 /\\ P1:r1 == 0)\n"
        )
    };
    project.write("weak.litmus", test("relaxed"));
    project.check(&["weak.litmus", "--report", "r.html"]).expect(0, &[]);
    shows(
        &project.read("r.html"),
        &["witness", "CPU", "GPU", "is read by", "does not see", "Outcomes: 4", "!synchronises"],
    );
    project.write("strong.litmus", test("release"));
    project.check(&["strong.litmus", "--report", "r.html"]).expect(0, &[]);
    shows(&project.read("r.html"), &["!witness", "Outcomes: 3", "Causality", "st.release.sys y, 1"]);
}

#[test]
fn both_searches_of_c_tests_mark_the_same_break() {
    let project = Project::new();
    let good = fs::read_to_string(Path::new(ROOT).join("examples/message_passing_c.litmus")).unwrap();
    let twins = [
        ("memory_order_release", "memory_order_relaxed", ["missing: a release", "!missing: an acquire"]),
        ("memory_order_acquire", "memory_order_relaxed", ["missing: an acquire", "!missing: a release"]),
        ("release, thread_scope_device", "release, thread_scope_block", ["too narrow: block scope", "!missing:"]),
    ];
    for (strong, weak, words) in twins {
        project.write("twin.litmus", good.replace(strong, weak));
        // Only the exact search knows platforms.
        for platform in [&[][..], &["--platform", "single-gpu"]] {
            project.check(&[&["twin.litmus", "--report", "r.svg"], platform].concat()).expect(1, &[]);
            shows(&project.read("r.svg"), &[words[0], words[1], "not ordered", "!synchronises"]);
        }
    }
}

#[test]
fn scenarios_and_mappings_are_drawn() {
    let project = Project::new();
    let scenario = |name: &str, ptx: &str| {
        let read = |name: &str| fs::read_to_string(Path::new(ROOT).join("examples/scenarios").join(name)).unwrap();
        project.write(ptx, read(ptx));
        project.write(name, read(name).replace(".cu\"", ".ptx\""));
        project.check(&[name, "--report", "r.svg"]).expect(1, &[]);
        project.read("r.svg")
    };
    let lost = scenario("host_counter.toml", "handoff.ptx");
    shows(&lost, &["fault[not-atomic]", "CPU", "host thread", "GPU 0", "not atomic"]);
    let hang = scenario("all_reduce_one_set.toml", "all_reduce.ptx");
    shows(&hang, &["fault[hang]", "GPU 1", "keeps spinning", "happens before"]);
    let mapping = project.draw("mapping cuda-13.0 --test examples/mapping/B-mixed-scopes.litmus", "r.html", 1);
    shows(&mapping, &["counterexample", "An execution of the lowering", "program order", "whose outcome ptx allows"]);
}

#[test]
fn advice_is_shown_with_the_executions_that_call_for_it() {
    let project = Project::new();
    for name in ["r.html", "r.svg"] {
        let fix = project.draw("fix examples/reduce.ptx --grid 2 --block 64", name, 0);
        shows(&fix, &["passes after 1 edit", "without the edits", "missing: an acquire", "examples/reduce.cu:2"]);
        let relax = project.draw("relax examples/reduce_fixed.ptx --grid 2 --block 64", name, 0);
        shows(&relax, &["therwise:", "not ordered"]);
    }
}
