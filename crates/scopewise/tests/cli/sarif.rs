//! `--format sarif`. Every log is held to what GitHub requires; `cargo xtask sarif` holds logs to the schema.

use crate::project::listing;
use crate::{ARGS, Project, Run};
use serde_json::{Value, json};
use xtask::{read, root};

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The one run of the log that was printed.
fn log(run: Run) -> Value {
    let log: Value = serde_json::from_str(&run.stdout).unwrap();
    let is_text = |value: &Value, limit| value.as_str().is_some_and(|text| (1..=limit).contains(&text.len()));
    assert!(log["version"] == "2.1.0" && is_text(&log["$schema"], 255) && list(&log["runs"]).len() == 1);
    let (invocation, rules) = (&log["runs"][0]["invocations"][0], list(&log["runs"][0]["tool"]["driver"]["rules"]));
    assert_eq!(invocation["exitCode"], json!(run.status));
    for rule in rules {
        assert!(is_text(&rule["id"], 255) && is_text(&rule["name"], 255) && is_text(&rule["help"]["text"], 1 << 16));
        assert!(is_text(&rule["shortDescription"]["text"], 1024) && is_text(&rule["fullDescription"]["text"], 1024));
    }
    let results = log["runs"][0]["results"].as_array().unwrap();
    assert!(run.status == Some(0) || results.iter().any(|result| result["level"] == "error"), "it looks like a pass");
    for result in results {
        assert_eq!(rules[result["ruleIndex"].as_u64().unwrap() as usize]["id"], result["ruleId"]);
        assert!(is_text(&result["partialFingerprints"]["primaryLocationLineHash"], 32));
        let (message, related) = (result["message"]["text"].as_str().unwrap(), list(&result["relatedLocations"]));
        assert!(related.iter().all(|location| message.contains(&format!("]({})", location["id"]))), "{message}");
        let steps = list(&result["codeFlows"][0]["threadFlows"]).iter().flat_map(|flow| list(&flow["locations"]));
        for location in [&result["locations"][0]].into_iter().chain(related).chain(steps.map(|it| &it["location"])) {
            let region = &location["physicalLocation"]["region"];
            assert!(
                ["startLine", "startColumn", "endLine", "endColumn"].iter().all(|it| region[it].as_u64() > Some(0))
            );
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._~%/:".contains(c);
            assert!(place(location).chars().all(is_allowed), "{location}");
        }
    }
    log["runs"][0].clone()
}

fn place(location: &Value) -> String {
    let physical = &location["physicalLocation"];
    format!("{}:{}", physical["artifactLocation"]["uri"].as_str().unwrap(), physical["region"]["startLine"])
}

/// Each result's rule and place.
fn results(run: &Value) -> Vec<String> {
    let result = |result: &Value| format!("{} {}", result["ruleId"].as_str().unwrap(), place(&result["locations"][0]));
    list(&run["results"]).iter().map(result).collect()
}

/// A checkout with the example reduction in `directory`, whose source `edit` changes without moving its lines.
fn reduction(directory: &str, edit: impl Fn(String) -> String) -> Project {
    let project = Project::new();
    project.write(".git/HEAD", "");
    let example = |name: &str| read(&root().join("examples").join(name)).unwrap();
    project.write(&format!("{directory}/reduce.ptx"), example("reduce.ptx"));
    project.write(&format!("{directory}/reduce.cu"), edit(example("reduce.cu")));
    project
}

fn check_reduction(project: &Project, directory: &str) -> Value {
    let mut command = project.command(&["reduce.ptx", "--grid=2", "--block=64", "--format=sarif"]);
    log(command.current_dir(project.0.path().join(directory)).output().unwrap().into())
}

#[test]
fn a_race_is_at_the_users_lines_from_the_repositorys_root_with_a_flow_for_each_thread() {
    let run = check_reduction(&reduction("a b/#größer", |text| text), "a b/#größer");
    let file = "a%20b/%23gr%C3%B6%C3%9Fer/reduce.cu";
    assert_eq!(results(&run), [format!("race {file}:29")]);
    let result = &run["results"][0];
    let region = json!({"startLine": 29, "startColumn": 7, "endLine": 29, "endColumn": 32});
    assert_eq!(result["locations"][0]["physicalLocation"]["region"], region);
    assert_eq!(place(&result["relatedLocations"][1]), format!("{file}:23"));
    let flows = list(&result["codeFlows"][0]["threadFlows"]);
    let orders = |flow: &Value| list(&flow["locations"]).iter().map(|step| step["executionOrder"].clone()).collect();
    assert_eq!(flows.iter().map(orders).collect::<Vec<Value>>(), [json!([1, 2]), json!([3, 4])]);
    assert_eq!(flows[1]["message"]["text"], "block 1, thread 0");
    let help = run["tool"]["driver"]["rules"][0]["help"]["markdown"].as_str().unwrap();
    assert_eq!(help, Project::new().call(&["explain", "race"]).stdout);
}

#[test]
fn fingerprints_survive_another_checkout_other_line_ends_and_moved_lines() {
    let prints = |project: &Project| check_reduction(project, "k")["results"][0]["partialFingerprints"].clone();
    let original = prints(&reduction("k", |text| text));
    let saved = |text: String| format!("\u{feff}{}", text.replace("  ", "\t").replace('\n', "\r\n"));
    assert_eq!(prints(&reduction("k", saved)), original);
    let changed = prints(&reduction("k", |text| text.replace("result += ", "result -= ")));
    assert!(["primaryLocationLineHash", "scopewise/v1"].iter().all(|key| changed[key] != original[key]));

    let project = Project::new();
    let before = log(project.launch(&["race.ptx", "--format=sarif"]));
    project.write("race.ptx", format!("// new\n\n{}", read(&project.0.path().join("race.ptx")).unwrap()));
    let after = log(project.launch(&["race.ptx", "--format=sarif"]));
    assert_eq!([results(&before), results(&after)], [["race race.ptx:10"], ["race race.ptx:12"]]);
    assert_eq!(before["results"][0]["partialFingerprints"], after["results"][0]["partialFingerprints"]);
}

#[test]
fn without_its_source_a_fault_is_in_the_ptx() {
    let project = reduction("k", |text| text);
    std::fs::remove_file(project.0.path().join("k/reduce.cu")).unwrap();
    assert!(results(&check_reduction(&project, "k"))[0].starts_with("race k/reduce.ptx:"));
}

#[test]
fn ok_has_no_result_and_says_what_was_checked() {
    let run = Project::new().launch(&["ok.ptx", "--format=sarif"]);
    assert_eq!(run.stderr, "");
    let run = log(run);
    let check = &run["properties"]["checks"][0];
    assert!(results(&run).is_empty() && check["verdict"] == "ok" && !list(&check["assumptions"]).is_empty());
}

#[test]
fn what_was_not_decided_is_a_result_and_a_notification() {
    let project = Project::new();
    for (file, result, level, successful) in [
        ("unknown.ptx", "inconclusive unknown.ptx:10", "warning", true),
        ("error.ptx", "error error.ptx:1", "error", false),
        ("{0}[a](1).ptx", "error %7B0%7D%5Ba%5D%281%29.ptx:1", "error", false),
    ] {
        let run = project.launch(&[file, "ok.ptx", "--format=sarif"]);
        assert!(run.stderr.contains(file), "CI's own log has it too");
        let run = log(run);
        assert_eq!(results(&run), [result]);
        let invocation = &run["invocations"][0];
        assert!(invocation["toolExecutionNotifications"][0]["level"] == level);
        assert!(invocation["executionSuccessful"] == successful);
        let message = run["results"][0]["message"]["text"].as_str().unwrap();
        assert!(!message.contains("[a](1)") && !message.replace("{{", "").contains('{'), "{message}");
    }
}

#[test]
fn a_project_gives_one_log_in_which_launches_share_a_result() {
    let project = listing(&["file = 'race.ptx'; launch = [{}, { block = 1 }, { grid = 1 }]", "file = '*.cu'"]);
    project.write("below/x", "");
    let mut command = project.command(&["--format=sarif"]);
    let run = log(command.current_dir(project.0.path().join("below")).output().unwrap().into());
    assert_eq!(results(&run), ["race race.ptx:10", "error scopewise.toml:8"]);
    assert_eq!((&run["results"][0]["occurrenceCount"], list(&run["properties"]["checks"]).len()), (&json!(2), 4));
    project.write("scopewise.toml", "\n[[chek]]");
    assert_eq!(results(&log(project.check(&["--format=sarif"]))), ["error scopewise.toml:2"]);
}

#[test]
fn a_file_outside_the_repository_has_an_absolute_uri() {
    let (here, there) = (Project::new(), Project::new());
    let path = there.0.path().join("race.ptx");
    let run = log(here.check(&[&ARGS[..], &[path.to_str().unwrap(), "--block=2", "--format=sarif"]].concat()));
    assert!(results(&run)[0].starts_with("race file:///"));
}

#[test]
fn mapping_and_run_give_logs_too() {
    let project = listing(&[]);
    project.write("table.toml", "format = 1\nbase = 'asplos19'\n[store]\nrelease = 'st.relaxed'");
    let run = log(project.call(&["mapping", "table.toml", "--ops=3", "--format=sarif"]));
    assert_eq!(results(&run), ["counterexample table.toml:1"]);
    assert!(run["results"][0]["message"]["text"].as_str().unwrap().contains("Its lowering: PTX"));
    assert_eq!(results(&log(project.call(&["run", "s.toml", "--format=sarif"]))), ["error s.toml:1"]);
}

#[test]
fn edits_are_notes_and_what_they_repair_is_still_a_fault() {
    let project = Project::new();
    for name in ["race.cu", "race.ptx", "race_fixed.cu", "race_fixed.ptx"] {
        project.write(name, read(&root().join(xtask::EXPLAIN_DIRECTORY).join(name)).unwrap());
    }
    for (command, file, faults) in [("fix", "race.ptx", &["race race.cu:8"][..]), ("relax", "race_fixed.ptx", &[])] {
        let report = &project.call(&[command, file, "--grid=2", "--format=json"]).reports()[0];
        let edit = |edit: &Value| format!("{command} {}:{}", edit["file"].as_str().unwrap(), edit["line"]);
        let edits: Vec<_> = list(&report["edits"]).iter().map(edit).collect();
        let run = log(project.call(&[command, file, "--grid=2", "--format=sarif"]));
        assert!(!edits.is_empty() && results(&run)[..faults.len()] == *faults, "{:?}", results(&run));
        assert_eq!(results(&run)[faults.len()..], edits);
        let first = &run["results"][faults.len()];
        assert!(first["level"] == "note" && first["message"]["text"].as_str().unwrap().contains("Launches: grid 2"));
    }
}

#[test]
fn one_fault_at_two_addresses_is_one_result_and_two_errors_on_a_line_have_two_fingerprints() {
    let project = listing(&["file = 'k.ptx'; launch = [{ args = ['buf', 1] }, { args = ['buf', 2] }]"]);
    project.write("k.ptx", crate::ptx("mad.wide.u32 %rd2, %r1, 4, %rd1; st.global.u32 [%rd2], %r2;"));
    let run = log(project.check(&["--format=sarif"]));
    let message = run["results"][0]["message"]["text"].as_str().unwrap();
    assert!(results(&run) == ["race k.ptx:10"] && message.contains("+4 ") && message.contains("+8 "), "{message}");

    let run =
        log(listing(&["file = 'ok.ptx'; launch = [{ kernel = 'a' }, { kernel = 'b' }]"]).check(&["--format=sarif"]));
    let [first, second] = list(&run["results"]) else { panic!("{run}") };
    assert_ne!(first["partialFingerprints"]["scopewise/v1"], second["partialFingerprints"]["scopewise/v1"]);
    assert!(!first["message"]["text"].as_str().unwrap().contains("Checked"), "{first}");
}
