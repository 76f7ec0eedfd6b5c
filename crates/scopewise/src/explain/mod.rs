//! `scopewise explain`.

mod pages;

use crate::output;
pub use pages::{INCONCLUSIVE, PAGES, page_of};
use scopewise_report::Verdict;
use scopewise_scenario::reading::suggest;

#[derive(clap::Args)]
pub struct Args {
    /// A kind of fault, such as race, or inconclusive [default: list them]
    #[arg(value_name = "KIND")]
    kind: Option<String>,
}

/// The explanation of one kind of finding.
pub struct Page {
    pub name: &'static str,
    /// One line, in lower case and without a full stop.
    pub summary: &'static str,
    pub meaning: &'static str,
    why: &'static str,
    faulty: Example,
    repaired: Example,
}

struct Example {
    /// What to notice.
    remark: &'static str,
    /// The name and the text of each file that the page has not shown yet.
    files: &'static [(&'static str, &'static str)],
    /// What follows `scopewise`.
    command: &'static str,
    /// How its output starts.
    prints: &'static str,
}

impl Page {
    /// As Markdown that reads well as it is.
    pub fn text(&self) -> String {
        let Page { name, summary, meaning, why, faulty, repaired } = self;
        let (faulty, repaired) = (faulty.text(), repaired.text());
        format!(
            "# {name}: {summary}\n\n## What it means\n\n{meaning}\n\n## Why it matters\n\n{why}\n\n\
             ## Example\n\n{faulty}\n## Repaired\n\n{repaired}"
        )
    }
}

impl Example {
    fn text(&self) -> String {
        let indent = |line: &str| if line.is_empty() { "\n".to_owned() } else { format!("    {line}\n") };
        let file =
            |(name, text): &(&str, &str)| format!("`{name}`:\n\n{}\n", String::from_iter(text.lines().map(indent)));
        let files: String = self.files.iter().map(file).collect();
        format!("{}\n\n{files}The verdict:\n\n    $ scopewise {}\n    {}\n", self.remark, self.command, self.prints)
    }
}

pub fn run(args: &Args) -> Verdict {
    let Some(kind) = &args.kind else { return output::print(&list()) };
    // As a report prints it, or as another tool would spell it.
    let name = kind.strip_prefix("fault[").and_then(|rest| rest.strip_suffix(']')).unwrap_or(kind).replace('_', "-");
    match PAGES.iter().find(|page| page.name.eq_ignore_ascii_case(&name)) {
        Some(page) => output::print(&page.text()),
        None => {
            let help = suggest(&name, PAGES.iter().map(|page| page.name));
            output::error_with_help(&format!("there is no kind `{kind}`"), help.as_deref())
        }
    }
}

fn list() -> String {
    let width = PAGES.iter().map(|page| page.name.len()).max().unwrap_or(0);
    let rows: String = PAGES.iter().map(|page| format!("{:width$}  {}\n", page.name, page.summary)).collect();
    format!("{rows}\n`scopewise explain KIND` says more, with a faulty example and a repaired one.\n")
}
