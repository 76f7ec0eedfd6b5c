//! The README and the pages of `docs`, and the commands that they show. `docs/testing.md` has the rules.

mod session;

pub use session::{Tally, Tools};

use crate::{Result, files, read, root};
use std::path::PathBuf;

/// A Markdown file.
pub struct Page {
    /// Where it is.
    pub path: PathBuf,
    /// What it says.
    pub text: String,
}

/// What a reader would do with a block of code.
#[derive(Debug, PartialEq)]
pub enum Step {
    /// Save a block that is marked `file=NAME`.
    Save {
        /// The file.
        name: String,
        /// Its contents.
        text: String,
    },
    /// Run what follows a `$`.
    Run {
        /// For the shell.
        command: String,
        /// The lines under it.
        shown: Vec<String>,
    },
    /// Adapt a `scopewise` command that has no `$`, since it names the reader's own files.
    Adapt(String),
}

impl Page {
    /// The README, and then each page of `docs`.
    pub fn all() -> Result<Vec<Page>> {
        let paths = [root().join("README.md")].into_iter().chain(files(&root().join("docs"), &["md"])?);
        paths.map(|path| Ok(Page { text: read(&path)?, path })).collect()
    }

    /// The file's name, without `.md`.
    pub fn name(&self) -> String {
        self.path.file_stem().unwrap_or_default().display().to_string()
    }

    /// The lines that are outside fenced blocks.
    pub fn prose(&self) -> impl Iterator<Item = &str> {
        let mut fenced = false;
        self.text.lines().filter(move |line| {
            let is_fence = line.starts_with("```");
            fenced ^= is_fence;
            !fenced && !is_fence
        })
    }

    /// In the order of the page.
    pub fn steps(&self) -> Vec<Step> {
        let (mut steps, mut lines) = (Vec::new(), self.text.lines().peekable());
        while let Some(line) = lines.next() {
            if let Some(info) = line.strip_prefix("```") {
                let block: Vec<_> = lines.by_ref().take_while(|line| !line.starts_with("```")).collect();
                match info.split_once("file=") {
                    Some((_, name)) => steps.push(Step::Save { name: name.to_owned(), text: block.join("\n") + "\n" }),
                    None => steps.extend(commands(&block)),
                }
            } else if line.starts_with("    ") {
                let rest = std::iter::from_fn(|| lines.next_if(|line| line.starts_with("    ")));
                steps.extend(commands(&[line].into_iter().chain(rest).map(|line| &line[4..]).collect::<Vec<_>>()));
            }
        }
        steps
    }
}

fn commands(block: &[&str]) -> Vec<Step> {
    let mut steps = Vec::new();
    for line in block.join("\n").replace("\\\n", "").lines() {
        match (line.trim_start().strip_prefix("$ "), steps.last_mut()) {
            (Some(command), _) => steps.push(Step::Run { command: command.to_owned(), shown: Vec::new() }),
            (None, Some(Step::Run { shown, .. })) => shown.push(line.trim().to_owned()),
            // A synopsis has brackets, and a line of Cargo.toml braces.
            _ if line.starts_with("scopewise ") && !line.contains(['[', '{']) => {
                steps.push(Step::Adapt(line.to_owned()))
            }
            _ => {}
        }
    }
    steps
}

/// Whether `output` starts with the first line shown and has the others in order. `...` stands for any text.
fn prints(output: &str, shown: &[String]) -> bool {
    let mut parts = shown.iter().flat_map(|line| line.split("...")).map(str::trim);
    let start = output.trim_start().strip_prefix(parts.next().unwrap_or_default());
    start.and_then(|start| parts.try_fold(start, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_kinds_of_block_give_their_steps() {
        let text = "a\n\n    $ one \\\n      -x\n    out\n\n    scopewise two\n    scopewise [THREE]\n\n\
            ```console\n$ four\na\n\n b\n$ five\n```\n$ prose\n```c file=f.c\n$ six\n```\n";
        let run = |command: &str, shown: &[&str]| Step::Run {
            command: command.into(),
            shown: shown.iter().map(|&line| line.into()).collect(),
        };
        let expected = [
            run("one   -x", &["out"]),
            Step::Adapt("scopewise two".into()),
            run("four", &["a", "", "b"]),
            run("five", &[]),
            Step::Save { name: "f.c".into(), text: "$ six\n".into() },
        ];
        assert_eq!(Page { path: PathBuf::new(), text: text.into() }.steps(), expected);
    }

    #[test]
    fn output_must_start_as_shown_and_keep_the_order() {
        let accepts = |shown: &str| prints("ok: a\n  b c\nd\n", &shown.lines().map(String::from).collect::<Vec<_>>());
        assert!(["ok:", "ok: a\nd", "...\nb c", "ok...c\n\nd"].into_iter().all(accepts));
        assert!(!["b c", "ok:\nd\nb", "ok: a\ne", "fault:"].into_iter().any(accepts));
    }
}
