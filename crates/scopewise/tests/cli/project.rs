//! Project files.

use crate::{Project, Run, ptx};
use serde_json::{Value, json};
use xtask::{read, root};

const DEFAULTS: &str = "[defaults]\nblock = 2\nargs = ['buf', -5]\n";

/// A project whose entries start on line 4. Each one's keys are separated by `; `.
pub fn listing(entries: &[&str]) -> Project {
    let project = Project::new();
    let entries: String = entries.iter().map(|entry| format!("[[check]]\n{}\n", entry.replace("; ", "\n"))).collect();
    project.write("scopewise.toml", format!("{DEFAULTS}{entries}"));
    project.write("t.litmus", read(&root().join("examples/message_passing.litmus")).unwrap());
    project.write("s.toml", "source = 'ok.ptx'\nplatform = 'pcie-peers'\n[buffers]\na = { bytes = 8, memory = 'gpu1' }\n[[step]]\nlaunch = 'k'\ngpu = 1\nargs = ['a', 0]");
    project
}

fn json(project: &Project, args: &[&str]) -> Run {
    project.check(&[args, &["--format=json"]].concat())
}

fn field(run: &Run, pointer: &str) -> Value {
    run.reports().iter().map(|report| report.pointer(pointer).cloned().unwrap_or_default()).collect()
}

#[test]
fn every_launch_is_checked_in_order_and_counted() {
    let project =
        listing(&["file = 'race.ptx'; launch = [; { block = 1 },; {},; ]", "file = ['unknown.ptx', '*.litmus']"]);
    let run = json(&project, &[]);
    assert_eq!(run.status, Some(1));
    assert_eq!(run.verdicts(), ["ok", "fault", "inconclusive", "ok"]);
    assert_eq!(field(&run, "/project/line"), json!([7, 8, 10, 10]));
    let text = project.check(&[]);
    text.expect(1, &["block 2, model ptx, from scopewise.toml:8"]);
    assert!(text.stdout.ends_with("\nfault: scopewise.toml: 4 checks of 3 files: 2 ok, 1 inconclusive, 1 fault\n"));
}

#[test]
fn the_file_is_found_above_or_named_and_its_paths_start_beside_it() {
    let project = listing(&["file = 'ok.ptx'; platform = 'one.toml'", "file = 't.litmus'; model = 'm.cat'"]);
    project.write("one.toml", "format = 1\nvendor = 'nvidia'\n[[gpu]]\n");
    project.write("m.cat", "SC\ninclude \"cos.cat\"\nacyclic po | rf | co | fr as sc\n");
    project.write("a/b/ok.ptx", "not this one");
    for args in [&[][..], &["../../scopewise.toml"], &["--project", "../../scopewise.toml"]] {
        let run = Run::from(project.command(args).current_dir(project.0.path().join("a/b")).output().unwrap());
        run.expect(0, &["ok: ../../ok.ptx", "model ../../m.cat", "2 checks of 2 files: 2 ok"]);
    }
    project.check(&["race.ptx", "--arg=buf", "--arg=0", "--block=1"]).expect(0, &["block 1"]);
    project.check(&["t.litmus", "scopewise.toml"]).expect(2, &["a project file, not a scenario", "--project"]);
    project.check(&["--project", "s.toml"]).expect(2, &["a scenario, not a project"]);
    project.check(&["--project", "gone.toml"]).expect(2, &["gone.toml", "no such file"]);
    project.write("scopewise.toml", read(&project.0.path().join("s.toml")).unwrap());
    project.check(&["scopewise.toml"]).expect(0, &["ok: scopewise.toml: no fault"]);
}

#[test]
fn files_choose_among_the_checks_of_a_named_project() {
    let project = listing(&["file = ['race.ptx', 'ok.ptx']", "file = 'ok.ptx'; block = 3"]);
    let run = json(&project, &["--project=scopewise.toml", "./ok.ptx"]);
    assert_eq!((run.status, field(&run, "/launch/block/0")), (Some(0), json!([2, 3])));
    project.check(&["--project=scopewise.toml", "ok.ptx", "t.litmus"]).expect(2, &["does not list `t.litmus`"]);
    let run =
        json(&listing(&["file = 'ok.ptx'", "file = 'o[.ptx'; block = 3"]), &["--project=scopewise.toml", "ok.ptx"]);
    assert_eq!(run.verdicts(), ["ok", "error"]);
}

#[test]
fn another_checkouts_project_is_not_taken_for_this_ones() {
    let project = listing(&["file = 'ok.ptx'"]);
    project.write("inner/.git", "");
    let run = Run::from(project.command(&[]).current_dir(project.0.path().join("inner")).output().unwrap());
    run.expect(2, &["no such project file"]);
}

#[test]
#[cfg(unix)]
fn globs_follow_links_and_say_where_they_cannot_look() {
    let check = |entry: &str, links: &[(&str, &str)]| {
        let project = listing(&[entry]);
        ["k/a/b.ptx", "other/b.ptx"].iter().for_each(|name| project.write(name, ptx("")));
        for (link, target) in links {
            std::os::unix::fs::symlink(target, project.0.path().join(link)).unwrap();
        }
        let run = json(&project, &[]);
        (run.status.unwrap(), field(&run, "/file"))
    };
    for pattern in ["k/*/b.ptx", "k/**/b.ptx", "k/*/*.ptx"] {
        let entry = format!("file = '{pattern}'");
        let links = [("k/linked", "../other"), ("k/dangling", "gone")];
        assert_eq!(check(&entry, &links), (0, json!(["k/a/b.ptx", "k/linked/b.ptx"])));
        // Unlike a mode of 0, a link to itself stops root too.
        assert_eq!(check(&entry, &[("k/shut", "shut")]), (2, json!([pattern, "k/a/b.ptx"])));
        assert_eq!(check(&format!("{entry}; exclude = 'k/shut'"), &[("k/shut", "shut")]), (0, json!(["k/a/b.ptx"])));
    }
    let mutual = [("k/a/there", "../../other"), ("other/back", "../k/a")];
    assert_eq!(check("file = 'k/**/b.ptx'", &mutual).0, 0);
}

#[test]
fn globs_are_sorted_and_pass_over_what_is_hidden_or_excluded() {
    let project = listing(&["file = ['k/**/*.ptx', 'k/b.ptx', 'x[1].ptx']; exclude = ['k/old', '**/*.bad.ptx']"]);
    for name in ["k/b", "k/a/deep/c", "k/.d", "k/.git/e", "k/old/f", "k/a/g.bad", "x[1]", "x1"] {
        project.write(&format!("{name}.ptx"), ptx(""));
    }
    #[cfg(unix)]
    std::os::unix::fs::symlink("..", project.0.path().join("k/a/loop")).unwrap();
    assert_eq!(field(&json(&project, &[]), "/file"), json!(["k/a/deep/c.ptx", "k/b.ptx", "x1.ptx", "x[1].ptx"]));
    assert_eq!(field(&json(&listing(&["file = ['*.toml', 'ok.ptx']"]), &[]), "/file"), json!(["s.toml", "ok.ptx"]));
}

#[test]
fn a_wrong_entry_is_an_error_at_its_line_and_the_others_are_still_checked() {
    for (entry, line, words) in [
        ("file = '*.cu'", 5, "matches no file"),
        ("file = 'rice.ptx'", 5, "did you mean `race.ptx`?"),
        ("file = '.'", 5, "names no file"),
        ("file = '[.ptx'", 5, "is not a glob"),
        ("file = 'ok.ptx'; exclude = '*.ptx'", 5, "leaves nothing"),
        ("file = 'ok.ptx'; exclude = '*.old'", 6, "matches no file"),
        ("file = 't.litmus'; grid = 2", 6, "is a litmus test"),
        ("file = 's.toml'; launch = [; { grid = 2 }]", 7, "is a scenario"),
        ("file = 'ok.ptx'; defines = ['A']", 6, "needs no compiler"),
        ("file = 'ok.ptx'; kernel = 'j'", 4, "no kernel `j`"),
    ] {
        let project = listing(&[entry, "file = 'race.ptx'"]);
        let reports = json(&project, &[]).reports();
        assert_eq!(reports[0]["error"]["locations"], json!([{"file": "scopewise.toml", "line": line}]), "{entry}");
        assert_eq!(reports.last().unwrap()["verdict"], "fault");
        let text = project.check(&[]);
        text.expect(2, &[&format!("--> scopewise.toml:{line}"), words]);
        assert!(text.stdout.lines().last().unwrap().starts_with("error: scopewise.toml: "), "{text:?}");
    }
}

#[test]
fn an_error_in_the_code_names_its_launch_and_the_key_to_change() {
    let run = listing(&["file = 'ok.ptx'; args = []"]).check(&[]);
    run.expect(2, &["--> ok.ptx:4", "the check is from scopewise.toml:4", "`--arg` is the key `args`"]);
}

#[test]
fn a_wrong_project_is_one_error() {
    let project = Project::new();
    project.write("t.litmus", "");
    project.check(&[]).expect(2, &["no such project file"]);
    let entry = |rest: &str| format!("[[check]]\nfile = 'ok.ptx'\n{rest}");
    for (text, line, words) in [
        ("# nothing yet".into(), 1, "nothing to check"),
        (entry("blok = 2"), 3, "did you mean `block`?"),
        (entry("assume = 'whole-vector'"), 3, "did you mean `whole-vectors`?"),
        (entry("progress = 'none'"), 3, "`fair` or `cuda`"),
        (entry("model = 'sc'"), 3, "no model `sc`"),
        (entry("platform = 'h100'"), 3, "no platform `h100`"),
        (entry("args = ['1.2.3']"), 3, "cannot read the argument"),
        (entry("includes = ['gone']"), 3, "no directory `gone`"),
        (entry(""), 1, "neither `grid` nor `block`"),
        ("[defaults]\ngrid = 2\n[[check]]\nfile = 't.litmus'".into(), 2, "applies to none"),
    ] {
        project.write("scopewise.toml", &text);
        project.check(&[]).expect(2, &[&format!("--> scopewise.toml:{line}"), words]);
        assert_eq!(json(&project, &[]).verdicts(), ["error"]);
    }
}

#[test]
fn the_command_line_has_the_last_word_or_is_refused() {
    let project = listing(&["file = 'race.ptx'; model = 'ptx-6.0'", "file = 't.litmus'"]);
    assert_eq!(field(&json(&project, &[]), "/model"), json!(["ptx-6.0", "ptx"]));
    assert_eq!(field(&json(&project, &["--model=ptx"]), "/model"), json!(["ptx", "ptx"]));
    assert_eq!(json(&project, &["--progress=cuda", "--assume=whole-vectors"]).verdicts(), ["fault", "ok"]);
    assert_eq!(field(&json(&project, &["--no-outcomes"]), "/outcomes"), json!([null, null]));
    for option in ["--kernel=k", "--grid=1", "--block=1", "--cluster=1", "--arg=1", "--shared=0", "--cooperative"] {
        project.check(&[option]).expect(2, &[option.split('=').next().unwrap(), "does not apply to a project"]);
    }
    for option in ["-DA", "-Ia", "--nvcc-flag=-G", "--clang-flag=-O0"] {
        project.check(&[option]).expect(2, &["applies to none"]);
    }
}

#[test]
fn each_key_reaches_the_search_and_an_inner_one_overrides_it() {
    let barrier = "atom.add.u32 %r3, [%rd1], 1;\nL: ld.volatile.u32 %r3, [%rd1]; setp.lt.u32 %p, %r3, 2; @%p bra L;";
    let dynamic =
        ptx("st.shared.u32 [words+4], 1;").replace(".visible", ".extern .shared .align 4 .b8 words[];\n.visible");
    let launches = "{}, { progress = 'cuda' }, { progress = 'cuda', cooperative = true }, { resident = 1 }";
    let project = listing(&[
        &format!("file = 'barrier.ptx'; grid = 2; block = 1; launch = [{launches}, {{ cluster = 3 }}]"),
        "file = 'same.ptx'; strict = true; assume = 'same-value-writes'; launch = [{}, { assume = [] }]",
        "file = 'dynamic.ptx'; block = 1; shared = 8; launch = [{}, { shared = 4 }]",
    ]);
    project.write("barrier.ptx", ptx(barrier));
    project.write("same.ptx", ptx("st.global.u32 [%rd1], 1;"));
    project.write("dynamic.ptx", dynamic);
    assert_eq!(json(&project, &[]).verdicts(), ["ok", "fault", "ok", "fault", "error", "ok", "fault", "ok", "fault"]);
    let verdicts = json(&project, &["--progress=fair", "--resident=2", "--assume=same-value-writes"]).verdicts();
    assert_eq!(verdicts, ["ok", "ok", "ok", "ok", "error", "ok", "ok", "ok", "fault"]);
}

#[test]
fn a_time_limit_is_for_one_launch() {
    let project = listing(&["file = 'tickets.ptx'; launch = [{ block = 20, time_limit = 0.05 }, {}]"]);
    project.write("tickets.ptx", ptx("atom.add.u32 %r3, [%rd1], 1; xor.b32 %r3, %r3, %r2; st.u32 [%rd2+4], %r3;"));
    project.check(&[]).expect(3, &["the time limit of 0.05 s", "1 ok, 1 inconclusive"]);
    project.check(&["--time-limit=0.06"]).expect(3, &["the time limit of 0.06 s"]);
}

#[test]
fn a_scenarios_own_platform_beats_a_default_but_not_its_entry() {
    let project = listing(&[]);
    for (text, status) in [
        ("[defaults]\nplatform = 'single-gpu'\n[[check]]\nfile = 's.toml'", 0),
        ("[[check]]\nfile = 's.toml'\nplatform = 'single-gpu'", 2),
    ] {
        project.write("scopewise.toml", text);
        project.check(&[]).expect(status, &[if status == 0 { "pcie-peers" } else { "no GPU 1" }]);
    }
}

#[cfg(unix)]
#[test]
fn a_source_is_compiled_once_for_each_way_of_compiling_it() {
    let launches = "launch = [{}, { block = 3 }, { defines = ['N=2'], includes = ['b'] }, { arch = 'sm_80' }]";
    let entry = format!("file = 'k.cu'; defines = ['N=1', 'M']; includes = ['a']; {launches}");
    let project = listing(&[&entry, "file = 'k.cu'; block = 4; defines = ['N=1', 'M']; includes = ['a']"]);
    ["k.cu", "a/h", "b/h"].into_iter().for_each(|name| project.write(name, ""));
    // It records its architecture and its response file, and compiles `N=2` to a race.
    let script = r#"call=$3; for out; do case $out in @*) while read -r flag; do call="$call $flag"; done < "${out#@}";; esac; done
        echo "$call" >> calls; case $call in *N=2*) ptx=race.ptx;; *) ptx=ok.ptx;; esac
        while read -r line; do echo "$line"; done < $ptx > "$out""#;
    crate::compiler::install(&project, "nvcc", script);
    assert_eq!(json(&project, &["--nvcc=./nvcc", "-DX", "--jobs=4"]).verdicts(), ["ok", "ok", "fault", "ok", "ok"]);
    let calls = read(&project.0.path().join("calls")).unwrap().replace('"', "");
    let mut calls: Vec<_> = calls.lines().collect();
    calls.sort();
    let expected =
        ["-arch=sm_80 -I./a -DN=1 -DM -DX", "-arch=sm_90 -I./a -DN=1 -DM -DX", "-arch=sm_90 -I./b -I./a -DM -DN=2 -DX"];
    assert_eq!(calls, expected);
}

#[test]
fn the_manual_has_every_key_and_its_projects_parse() -> xtask::Result<()> {
    let page = read(&root().join("docs/ci.md"))?;
    for block in page.split("```toml\n").skip(1) {
        scopewise_project::Project::parse(block.split("```").next().unwrap())?;
    }
    assert!(scopewise_project::KEYS.iter().all(|key| page.contains(&format!("`{key}`"))));
    Ok(())
}
