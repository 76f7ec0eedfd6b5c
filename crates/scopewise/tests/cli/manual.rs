//! The README and the pages of `docs` are true to the binary, and to each other.

use serde_json::Value;
use std::collections::BTreeSet;
use std::process::Command;
use xtask::manual::{Page, Tools};
use xtask::{Result, read, root};

const BINARY: &str = env!("CARGO_BIN_EXE_scopewise");

fn tools() -> Tools {
    Tools { binary: BINARY.into(), ..Tools::default() }
}

#[test]
fn every_command_prints_what_its_page_shows() -> Result<()> {
    let tally = tools().follow(&Page::all()?);
    assert!(tally.wrong.is_empty(), "{}", tally.wrong.join("\n\n"));
    assert!(tally.ran >= 50, "{tally:?}");
    Ok(())
}

#[test]
fn a_page_that_is_out_of_date_is_caught() {
    for (block, wrong) in [
        ("$ scopewise check examples/reduce.cu --grid 2 --block 64\nfault[race]", 0),
        ("$ scopewise check examples/reduce.cu --grid 2 --block 64\nok:", 1),
        ("$ scopewise check absent.ptx", 1),
        ("$ scopewise run a.litmus --seed 1  # needs a GPU", 0),
        ("$ scopewise run a.litmus --sed 1  # needs a GPU", 1),
        ("scopewise check a.cu --progress unfair", 1),
    ] {
        let tally = tools().follow(&[Page { path: "page.md".into(), text: format!("```\n{block}\n```\n") }]);
        assert_eq!((tally.wrong.len(), tally.ran + tally.parsed), (wrong, 1 - wrong), "{block}: {tally:?}");
    }
}

/// The targets of `[text](target)` and of `src="target"`, outside code.
fn links(page: &Page) -> Vec<String> {
    let prose = page.prose().filter(|line| !line.starts_with("    ")).collect::<Vec<_>>().join("\n");
    let prose: String = prose.split('`').step_by(2).collect();
    let targets = |open, close| prose.split(open).skip(1).filter_map(move |rest: &str| rest.split(close).next());
    targets("](", ')').chain(targets("src=\"", '"')).map(str::to_owned).collect()
}

/// As GitHub names them.
fn anchors(page: &Page) -> Vec<String> {
    let titles = page.prose().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let kept = |c: &char| c.is_alphanumeric() || "-_".contains(*c);
    titles.map(|title| title.to_lowercase().replace(' ', "-").chars().filter(kept).collect()).collect()
}

#[test]
fn every_link_resolves_and_the_readme_lists_every_page() -> Result<()> {
    let (pages, mut wrong) = (Page::all()?, Vec::new());
    for page in &pages {
        for link in links(page).iter().filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let path = if file.is_empty() { page.path.clone() } else { page.path.with_file_name(file) };
            let resolves = match anchor {
                "" => path.exists(),
                _ => read(&path).is_ok_and(|text| anchors(&Page { path, text }).iter().any(|known| known == anchor)),
            };
            wrong.extend((!resolves).then(|| format!("{}.md links to {link}", page.name())));
        }
    }
    let listed = links(&pages[0]);
    let unlisted = pages[1..].iter().filter(|page| !listed.contains(&format!("docs/{}.md", page.name())));
    wrong.extend(unlisted.map(|page| format!("the README does not list {}.md", page.name())));
    assert!(wrong.is_empty(), "{wrong:#?}");
    Ok(())
}

#[test]
fn every_command_option_and_value_is_in_the_manual() -> Result<()> {
    let help = |command: &str| {
        let output = Command::new(BINARY).args(command.split_terminator(' ')).arg("--help").output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    let words = |text: &str| -> BTreeSet<String> {
        text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').map(str::to_owned).collect()
    };
    let manual = words(&Page::all()?.into_iter().map(|page| page.text).collect::<String>());
    let overview = help("");
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let commands: Vec<_> =
        listed.filter_map(|line| line.split_whitespace().next()).filter(|&it| it != "help").collect();
    assert!(commands.contains(&"check"), "{overview}");
    for command in commands {
        let text = help(command);
        let options = words(&text).into_iter().filter(|word| word.starts_with("--") && word != "--help");
        let values =
            text.lines().filter_map(|line| Some(line.trim().strip_prefix("- ")?.split_once(':')?.0.to_owned()));
        let missing: Vec<_> = options.chain(values).chain([command.into()]).filter(|it| !manual.contains(it)).collect();
        assert!(missing.is_empty(), "no page has {missing:?} of `{command}`");
    }
    Ok(())
}

fn keys(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(keys).collect(),
        // The keys of an outcome are the test's own names.
        Value::Object(fields) => {
            let inner = fields.iter().filter(|(key, _)| *key != "outcomes").flat_map(|(_, value)| keys(value));
            fields.keys().map(String::as_str).chain(inner).collect()
        }
        _ => Vec::new(),
    }
}

#[test]
fn every_key_of_the_json_is_on_its_page() -> Result<()> {
    let page = read(&root().join("docs/json.md"))?;
    for call in [
        "check",
        "check reduce.ptx --grid=2 --block=64 --cluster=2",
        "check reduce.ptx --grid=2 --block=64 --model=rc11",
        "check reduce.cu --nvcc=false",
        "fix reduce.ptx --grid=2 --block=64",
        "relax reduce_fixed.ptx --grid=2 --block=64",
        "mapping cuda-12.9.0",
        "mapping asplos19 --ops=3 --shard=1/2",
    ] {
        let mut command = Command::new(BINARY);
        let output =
            command.current_dir(root().join("examples")).args(call.split(' ')).arg("--format=json").output()?;
        assert!(!output.stdout.is_empty(), "{call}: {output:?}");
        for line in String::from_utf8(output.stdout)?.lines() {
            let report = serde_json::from_str(line)?;
            let missing: Vec<_> = keys(&report).into_iter().filter(|key| !page.contains(&format!("`{key}`"))).collect();
            assert!(missing.is_empty(), "{call}: json.md lacks {missing:?}");
        }
    }
    Ok(())
}
