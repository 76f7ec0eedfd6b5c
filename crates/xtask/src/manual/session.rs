//! Follows a page as its reader would, in a copy of the checkout's examples and tests.

use super::{Page, Step, prints};
use crate::{Result, root};
use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Ends a command that would otherwise hold up the suite.
const SECONDS: &str = "300";

/// What the commands may use.
#[derive(Default)]
pub struct Tools {
    /// The `scopewise` under test.
    pub binary: PathBuf,
    /// The real nvcc and clang. Without them, a page is followed up to the first source that has no committed output.
    pub compilers: Option<[PathBuf; 2]>,
    /// Whether they compile every source, and `mapping` searches six operations where a page says so, and not five.
    pub thorough: bool,
    /// Whether Python has Triton and pytest.
    pub triton: bool,
}

/// What became of the commands.
#[derive(Debug, Default)]
pub struct Tally {
    /// Those that ran, and printed what their page shows.
    pub ran: usize,
    /// Those of which only the options were checked.
    pub parsed: usize,
    /// Those that did something else.
    pub wrong: Vec<String>,
}

struct Session<'a> {
    tools: &'a Tools,
    directory: PathBuf,
    /// The stand-in for the compilers makes this file when it lacks one.
    uncompiled: PathBuf,
}

impl Tools {
    /// Follows each page, side by side.
    pub fn follow(&self, pages: &[Page]) -> Tally {
        let follow = |page: &Page| {
            let mut tally = Tally::default();
            if let Err(error) = self.follow_page(page, &mut tally) {
                tally.wrong.push(error.to_string());
            }
            tally.wrong.iter_mut().for_each(|wrong| *wrong = format!("{}.md: {wrong}", page.name()));
            tally
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = pages.iter().map(|page| scope.spawn(move || follow(page))).collect();
            threads.into_iter().map(|thread| thread.join().expect("it returns its errors")).fold(
                Tally::default(),
                |all, one| Tally {
                    ran: all.ran + one.ran,
                    parsed: all.parsed + one.parsed,
                    wrong: [all.wrong, one.wrong].concat(),
                },
            )
        })
    }

    fn follow_page(&self, page: &Page, tally: &mut Tally) -> Result<()> {
        let steps = page.steps();
        if steps.is_empty() {
            return Ok(());
        }
        let scratch = tempfile::tempdir()?;
        let (directory, uncompiled) = (scratch.path().join("checkout"), scratch.path().join("uncompiled"));
        for name in ["examples", "tests"] {
            copy(&root().join(name), &directory.join(name))?;
        }
        // What a command that needs Triton would have written.
        let own = root().join("tests/docs").join(page.name());
        if own.is_dir() && !self.triton {
            copy(&own, &directory)?;
        }
        let mut session = Session { tools: self, directory, uncompiled };
        steps.iter().try_for_each(|step| session.take(step, tally))
    }
}

impl Session<'_> {
    fn take(&mut self, step: &Step, tally: &mut Tally) -> Result<()> {
        let (command, shown) = match step {
            Step::Save { name, text } => return Ok(fs::write(self.directory.join(name), text)?),
            Step::Adapt(command) => return self.parse(command, tally),
            Step::Run { command, shown } => (command, shown),
        };
        let lacks_triton = command.ends_with("# needs Triton") && !self.tools.triton;
        if command.ends_with("# needs a GPU") || lacks_triton || self.uncompiled.exists() {
            return self.parse(command, tally);
        }
        if let Some(directory) = command.strip_prefix("cd ") {
            self.directory = self.directory.join(directory).canonicalize()?;
            return Ok(());
        }
        let shorten = !self.tools.thorough && command.contains("--ops 6");
        let quick = |text: &String| match shorten {
            true => text.replace("--ops 6", "--ops 5").replace("up to 6", "up to 5"),
            false => text.clone(),
        };
        let (succeeded, output) = self.shell(&quick(command))?;
        if self.uncompiled.exists() {
            return self.parse(command, tally);
        }
        let shown: Vec<_> = shown.iter().filter(|line| !line.is_empty()).map(quick).collect();
        if if shown.is_empty() { succeeded } else { prints(&output, &shown) } {
            tally.ran += 1;
        } else {
            tally.wrong.push(format!("`{command}` should print\n{}\nbut prints\n{output}", shown.join("\n")));
        }
        Ok(())
    }

    /// A wrong option is an error before `--help` is reached.
    fn parse(&self, command: &str, tally: &mut Tally) -> Result<()> {
        if command.starts_with("scopewise ") {
            let call =
                [" #", " >", " |", " &&"].iter().fold(command, |call, end| call.split(end).next().unwrap_or(call));
            match self.shell(&format!("{call} --help"))? {
                (true, _) => tally.parsed += 1,
                (false, output) => tally.wrong.push(format!("`{command}` cannot be parsed:\n{output}")),
            }
        }
        Ok(())
    }

    fn shell(&self, line: &str) -> Result<(bool, String)> {
        let binary = std::path::absolute(&self.tools.binary)?;
        let inherited = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths(binary.parent().map(PathBuf::from).into_iter().chain(env::split_paths(&inherited)))?;
        let mut command = Command::new("timeout");
        command.args([SECONDS, "sh", "-c", &format!("exec 2>&1; {line}")]).current_dir(&self.directory);
        command.env("PATH", path).env("MANUAL_ROOT", root()).env("MANUAL_UNCOMPILED", &self.uncompiled);
        command.envs(["CUDACXX", "HIPCXX"].map(|name| (name, root().join("tests/docs/compiler"))));
        let names = if self.tools.thorough { ["CUDACXX", "HIPCXX"] } else { ["MANUAL_NVCC", "MANUAL_CLANG"] };
        let output = command.envs(names.into_iter().zip(self.tools.compilers.iter().flatten())).output()?;
        // On a busy machine there are lines of progress, such as `[1/2] a.cu: preparing`.
        let is_progress = |line: &str| line.strip_prefix('[').is_some_and(|rest| rest.starts_with(char::is_numeric));
        let text = String::from_utf8_lossy(&output.stdout);
        Ok((output.status.success(), text.split_inclusive('\n').filter(|line| !is_progress(line)).collect()))
    }
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        match entry.file_type()?.is_dir() {
            true if entry.file_name() == "target" => {}
            true => copy(&entry.path(), &to.join(entry.file_name()))?,
            false => drop(fs::copy(entry.path(), to.join(entry.file_name()))?),
        }
    }
    Ok(())
}
