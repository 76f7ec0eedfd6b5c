//! What a report adds for a mapping from C++ atomics to PTX.

use crate::snippet::printable;
use crate::text::{list, message, title};
use crate::{Report, Verdict};
use annotate_snippets::{Group, Level};
use serde_json::{Value, json};

/// What was checked about a mapping. The report's model is that of the target.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mapping {
    /// The name of the source model.
    pub source_model: String,
    /// What the check established, as a clause in lower case.
    pub result: String,
    /// The operations of the one test or of the counter-example; otherwise the bound that was searched completely.
    pub ops: usize,
    /// The bound that was asked for, unless one test was.
    pub bound: Option<usize>,
    /// The part of the search, as `I/N`.
    pub shard: Option<String>,
    /// The one test, as the user named it.
    pub test: Option<String>,
    /// The table that was read off a compiler.
    pub extracted: Option<ExtractedTable>,
    /// The texts of a C test and of its lowering.
    pub counterexample: Option<[String; 2]>,
    /// The rows that the counter-example is blamed on, each with its sequence.
    pub rows_at_fault: Vec<(String, String)>,
}

/// A table that was read off a compiler.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ExtractedTable {
    /// How many kernels it was read from.
    pub kernels: usize,
    /// Its table file.
    pub toml: String,
    /// Where it is not what the ABI recommends.
    pub differences: Vec<AbiDifference>,
}

/// A sequence that is not what the ABI recommends for its row.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AbiDifference {
    /// The row, such as `fetch.acquire`.
    pub row: String,
    /// The scopes at which it is used; none if at all that the table has.
    pub scopes: Vec<String>,
    /// The sequence.
    pub code: String,
    /// What the ABI recommends.
    pub abi: String,
    /// `alternative` or `stronger` if the ABI allows it, or else `outside`.
    pub standing: &'static str,
    /// The kernels that show it.
    pub origin: String,
}

impl AbiDifference {
    fn json(&self) -> Value {
        let AbiDifference { row, scopes, code, abi, standing, origin } = self;
        json!({"row": row, "scopes": scopes, "code": code, "abi": abi, "standing": standing, "origin": origin})
    }

    pub(crate) fn line(&self) -> String {
        let AbiDifference { row, scopes, code, abi, standing, origin } = self;
        let scopes = if scopes.is_empty() { String::new() } else { format!(" at {} scope", scopes.join(", ")) };
        let standing = match *standing {
            "alternative" => "an alternative to",
            "stronger" => "an allowed strengthening; the ABI has",
            _ => "NOT ALLOWED; the ABI has",
        };
        format!("- {row}{scopes}: `{code}` is {standing} `{abi}`\n  from {origin}")
    }
}

/// A file's text, with no margin, so that it can be copied.
fn verbatim(heading: &str, text: &str) -> String {
    text.lines().fold(format!("{}\n\n", printable(heading)), |all, line| all + &printable(line) + "\n")
}

impl Mapping {
    /// Puts the extracted table before the rendered findings, and the two tests between them and the summary.
    pub(crate) fn add_text(&self, target_model: &str, parts: &mut Vec<String>) {
        let summary = parts.pop();
        parts.splice(..0, self.preface());
        parts.extend(self.exhibit(target_model).into_iter().chain(summary));
    }

    fn preface(&self) -> Option<String> {
        let ExtractedTable { kernels, toml, differences } = self.extracted.as_ref()?;
        let lines: Vec<String> = differences.iter().map(AbiDifference::line).collect();
        let differences = match &lines[..] {
            [] => "Every row is the one that the ABI recommends.\n".to_owned(),
            _ => verbatim("How it differs from the recommended rows of the ABI:", &lines.join("\n")),
        };
        Some(format!("{}\n{differences}", verbatim(&format!("The table in {kernels} probe kernels:"), toml)))
    }

    fn exhibit(&self, target_model: &str) -> Option<String> {
        let [source, target] = self.counterexample.as_ref()?;
        let source = verbatim(&format!("The source, whose outcome {} forbids:", self.source_model), source);
        Some(format!("{source}\n{}", verbatim(&format!("Its lowering, whose outcome {target_model} allows:"), target)))
    }

    pub(crate) fn add_json(&self, object: &mut Value) {
        object["ops"] = json!(self.ops);
        object["source_model"] = json!(self.source_model);
        let optional = [("bound", json!(self.bound)), ("shard", json!(self.shard)), ("test", json!(self.test))];
        for (key, value) in optional.into_iter().filter(|(_, value)| !value.is_null()) {
            object[key] = value;
        }
        if let Some([source, target]) = &self.counterexample {
            let rows: Value = self.rows_at_fault.iter().map(|(row, code)| json!({"row": row, "code": code})).collect();
            object["counterexample"] = json!({"source": source, "target": target, "rows": rows});
        }
        if let Some(ExtractedTable { kernels, toml, differences }) = &self.extracted {
            let differences: Value = differences.iter().map(AbiDifference::json).collect();
            object["extracted"] = json!({"kernels": kernels, "table": toml, "differences": differences});
        }
    }
}

impl Report {
    pub(crate) fn mapping_group(&self, mapping: &Mapping) -> Group<'static> {
        let verdict = self.verdict();
        let level = match verdict {
            Verdict::Ok => Level::NOTE,
            Verdict::Inconclusive => Level::WARNING,
            Verdict::Fault | Verdict::Error => Level::ERROR,
        };
        let bullets: Vec<String> =
            self.findings.assumptions.iter().map(|assumption| format!("- {assumption}")).collect();
        title(level.with_name(verdict.name()), &format!("{}: {}", self.file, mapping.result))
            .element(message(Level::INFO.with_name("checked"), &self.subject()))
            .elements((!bullets.is_empty()).then(|| list(Level::NOTE, "this assumes that", bullets)))
    }
}
