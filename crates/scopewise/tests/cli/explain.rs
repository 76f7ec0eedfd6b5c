//! `scopewise explain`, and its examples as it prints them.

use crate::Project;
use xtask::manual::{Page, Step};
use xtask::{EXPLAIN_DIRECTORY, Result, read, root};

fn kinds() -> Vec<String> {
    let list = Project::new().call(&["explain"]).stdout;
    list.lines().map_while(|line| Some(line.split_once(' ')?.0.to_owned())).collect()
}

/// The name and the text of each file that a page shows.
fn files(page: &str) -> Vec<(&str, String)> {
    fn file<'a>((before, after): (&'a str, &str)) -> (&'a str, String) {
        let lines = after.lines().take_while(|line| line.is_empty() || line.starts_with("    "));
        let text: Vec<_> = lines.map(|line| line.get(4..).unwrap_or_default()).collect();
        (before.rsplit('`').next().unwrap(), text.join("\n"))
    }
    page.match_indices("`:\n\n").map(|(at, mark)| file((&page[..at], &page[at + mark.len()..]))).collect()
}

#[test]
fn every_example_gets_the_verdict_that_its_page_states() -> Result<()> {
    let (project, directory) = (Project::new(), root().join(EXPLAIN_DIRECTORY));
    let compiled = |text: &str| text.replace(".cu", ".ptx");
    for kind in kinds() {
        let page = project.call(&["explain", &kind]).stdout;
        for (name, text) in files(&page) {
            assert_eq!(text, read(&directory.join(name))?, "the PTX is that of the text shown");
            let is_cuda = name.ends_with(".cu");
            project.write(name, &text);
            project
                .write(&compiled(name), if is_cuda { read(&directory.join(compiled(name)))? } else { compiled(&text) });
        }
        let steps = Page { path: kind.clone().into(), text: compiled(&page) }.steps();
        let [Step::Run { command: faulty, shown: bad }, Step::Run { command: repaired, shown: good }] = &steps[..]
        else {
            panic!("`{kind}` needs two examples");
        };
        assert!([format!("fault[{kind}]"), format!("{kind}:")].iter().any(|start| bad[0].starts_with(start)));
        assert!(good[0].starts_with("ok: "));
        for (command, shown, allowed) in [(faulty, bad, "does not hold"), (repaired, good, "holds: the model allows")] {
            let args: Vec<_> = command.split(' ').skip(1).collect();
            if args[0] == "run" {
                // With no GPU this checks the model's side, and the judge's own tests what it makes of the outcome.
                project.check(&args[1..]).expect(0, &[allowed]);
            } else {
                let run = project.call(&args);
                assert!(run.stdout.starts_with(&shown[0]), "`{command}`: {run:#?}");
            }
        }
    }
    Ok(())
}

#[test]
fn every_kind_of_the_contract_is_listed() {
    let contract = "race assertion hang undefined not-atomic forbidden-outcome counterexample inconclusive";
    assert_eq!(kinds().join(" "), contract);
}

#[test]
fn a_kind_may_be_spelled_loosely_and_a_wrong_one_gets_a_suggestion() {
    let project = Project::new();
    for spelling in ["fault[not-atomic]", "NOT_ATOMIC"] {
        project.call(&["explain", spelling]).expect(0, &["# not-atomic: "]);
    }
    project.call(&["explain", "rase"]).expect(2, &["no kind `rase`", "did you mean `race`?"]);
    project.call(&["explain", "deadlock"]).expect(2, &["`race`, `assertion`, `hang`"]);
}

#[test]
fn text_with_faults_ends_with_one_pointer() {
    let project = Project::new();
    let text = project.launch(&["race.ptx", "race.ptx", "ok.ptx"]).stdout;
    assert!(text.ends_with("run `scopewise explain race`\n") && text.matches("explain").count() == 1, "{text}");
    for args in [&["ok.ptx", "unknown.ptx"], &["race.ptx", "--format=json"]] {
        assert!(!project.launch(args).stdout.contains("explain"));
    }
}
