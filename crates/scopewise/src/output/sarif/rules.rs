//! The kinds of result.

use crate::explain::{PAGES, Page};
use serde_json::{Value, json};

pub const ERROR: &str = "error";
pub const FIX: &str = "fix";
pub const RELAX: &str = "relax";

/// The rules that `explain` has no page for: the name, the level, a summary and the help.
const OTHERS: [[&str; 4]; 3] = [
    [
        ERROR,
        "error",
        "the input could not be checked",
        "The input, its launch or the call is wrong, so nothing is known about this code. The message has the cause.",
    ],
    [
        FIX,
        "note",
        "an edit that repairs a fault",
        "`scopewise fix` checked the code with all of its edits made. Make them together, and then check again.",
    ],
    [
        RELAX,
        "note",
        "synchronisation that can be weakened",
        "`scopewise relax` checked the code with all of its edits made, at the launches that the message lists. \
     Another launch may need what they take away.",
    ],
];

/// Every rule, whatever was found, since GitHub expects the same ones from each run.
pub fn all() -> Vec<Value> {
    // `inconclusive` is an error too, since a pull request's check passes with warnings.
    let explained = PAGES.iter().map(|page: &&Page| {
        let meaning = page.meaning.split_whitespace().collect::<Vec<_>>().join(" ");
        rule([page.name, "error", page.summary, &meaning], &page.text())
    });
    explained.chain(OTHERS.map(|other| rule(other, other[3]))).collect()
}

fn rule([name, level, summary, description]: [&str; 4], help: &str) -> Value {
    json!({
        "id": name,
        "name": name.split('-').map(capital).collect::<String>(),
        "shortDescription": {"text": sentence(summary)},
        "fullDescription": {"text": description},
        "help": {"text": help, "markdown": help},
        "defaultConfiguration": {"level": level},
        "properties": {
            "tags": ["correctness", "concurrency"],
            "precision": "very-high",
            "problem.severity": if level == "note" { "recommendation" } else { level },
        },
    })
}

fn capital(text: &str) -> String {
    let mut chars = text.chars();
    chars.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(chars).collect()
}

/// A clause of a report, as the sentence that SARIF wants.
pub fn sentence(clause: &str) -> String {
    capital(clause) + if clause.ends_with(['.', '?']) { "" } else { "." }
}
