//! What repeated launches of a kernel left in memory.

use crate::report::count;
use crate::text::{extent, list, message, title};
use crate::{Report, Verdict};
use annotate_snippets::{Group, Level};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value, json};

/// How many final contents the text lists, and how many lines it gives each buffer of one.
const MAX_LISTED: usize = 10;
const MAX_LINES: usize = 8;
const PROVES_NOTHING: &str = "this proves nothing: a GPU shows few of the executions that are allowed, and no model \
    judged these contents\n`scopewise check` covers every execution";

/// What a report adds for a kernel that ran on a GPU.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KernelRun {
    /// The GPU's name.
    pub gpu: String,
    /// The launches whose final contents were counted.
    pub observations: u64,
    /// How long the kernel was launched for.
    pub seconds: f64,
    /// How many different final contents were told apart.
    pub distinct: u64,
    /// Whether there were more than could be told apart.
    pub more_distinct: bool,
    /// The parts of memory that are shown: some launch changed each.
    pub rows: Vec<MemoryRow>,
    /// How many more rows some launch changed.
    pub hidden_rows: u64,
    /// The final contents that were kept, the most frequent first.
    pub outcomes: Vec<FinalContents>,
}

/// A few neighbouring elements of a buffer or a variable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryRow {
    /// The buffer or variable.
    pub name: String,
    /// The index of the first element; `None` for a variable that has only one.
    pub index: Option<u64>,
}

/// One state in which launches left memory.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FinalContents {
    /// How many did.
    pub count: u64,
    /// For each of [`KernelRun::rows`], its numbers as text.
    pub values: Vec<Vec<String>>,
}

impl Report {
    /// The verdict on a run, what ran, and what it left in memory.
    pub(crate) fn kernel_run_group(&self, run: &KernelRun) -> Group<'static> {
        let verdict = self.verdict();
        let launches = format!("{} ({:.1} s)", KernelRun::launches(run.observations), run.seconds);
        let (level, result) = match verdict {
            Verdict::Ok => (Level::NOTE, format!("no fault showed in {launches}")),
            Verdict::Inconclusive => (Level::WARNING, format!("no fault showed in the {launches} counted")),
            Verdict::Fault | Verdict::Error => {
                (Level::ERROR, format!("{} showed", count(self.findings.faults.len() as u64, "fault")))
            }
        };
        let gpu = if run.gpu.is_empty() { String::new() } else { format!(", on {}", run.gpu) };
        let subject = self.launch.iter().map(|launch| {
            format!("kernel `{}`, grid {}, block {}{gpu}", launch.kernel, extent(launch.grid), extent(launch.block))
        });
        let contents = Level::INFO.with_name("final contents");
        let assumptions = &self.findings.assumptions;
        let bullets = assumptions.iter().map(|assumption| format!("- {assumption}"));
        title(level.with_name(verdict.name()), &format!("{}: {result}", self.file))
            .elements(subject.map(|subject| message(Level::INFO.with_name("ran"), &subject)))
            .elements((run.observations > 0).then(|| list(contents, &run.heading(), run.lines())))
            .elements((verdict != Verdict::Fault).then(|| message(Level::NOTE, PROVES_NOTHING)))
            .elements((!assumptions.is_empty()).then(|| list(Level::NOTE, "this assumes that", bullets)))
    }
}

impl KernelRun {
    /// `1 launch`, `2 launches`.
    fn launches(number: u64) -> String {
        format!("{number} launch{}", if number == 1 { "" } else { "es" })
    }

    fn heading(&self) -> String {
        let over = if self.more_distinct { "over " } else { "" };
        format!("{over}{} distinct, in the rows that changed", self.distinct)
    }

    /// The most frequent contents in full, and the others where they differ from it.
    fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        let listed = &self.outcomes[..self.outcomes.len().min(MAX_LISTED)];
        let differs = |row: usize, outcome: &FinalContents| outcome.values[row] != listed[0].values[row];
        for (rank, outcome) in listed.iter().enumerate() {
            let relation = if rank == 0 { "" } else { ", as the first but for" };
            lines.push(format!("{} ({}){relation}:", Self::launches(outcome.count), self.share(outcome.count)));
            let rows: Vec<usize> = (0..self.rows.len()).filter(|&row| rank == 0 || differs(row, outcome)).collect();
            if rows.is_empty() {
                lines.push(if rank == 0 { "  nothing changed" } else { "  bytes outside the rows shown" }.to_owned());
            }
            let mut left_out = if rank == 0 { self.hidden_rows } else { 0 };
            for buffer in rows.chunk_by(|&a, &b| self.rows[a].name == self.rows[b].name) {
                // The rows on which launches disagree are the interesting ones.
                let mut shown = buffer.to_vec();
                shown.sort_by_key(|&row| !listed.iter().any(|other| differs(row, other)));
                shown.truncate(MAX_LINES);
                shown.sort_unstable();
                left_out += (buffer.len() - shown.len()) as u64;
                lines.extend(shown.iter().map(|&row| self.rows[row].line(&outcome.values[row])));
            }
            lines.extend((left_out > 0).then(|| format!("  ... and {}", count(left_out, "more row"))));
        }
        let rest = self.observations - listed.iter().map(|outcome| outcome.count).sum::<u64>();
        lines
            .extend((rest > 0).then(|| format!("{} ({}) left other contents", Self::launches(rest), self.share(rest))));
        lines
    }

    fn share(&self, count: u64) -> String {
        match 100.0 * count as f64 / self.observations as f64 {
            _ if count == self.observations => "all".to_owned(),
            percent if percent < 0.1 => "under 0.1%".to_owned(),
            percent if percent > 99.9 => "over 99.9%".to_owned(),
            percent => format!("{percent:.1}%"),
        }
    }

    pub(crate) fn add_json(&self, object: &mut Value) {
        let entry = |outcome: &FinalContents| {
            let elements = self.rows.iter().zip(&outcome.values).flat_map(|(row, values)| {
                (0..).zip(values).map(|(position, text)| (row.element(position), number(text)))
            });
            // No model is asked about a kernel's contents.
            json!({"outcome": elements.collect::<Map<_, _>>(), "count": outcome.count, "allowed": null})
        };
        object["gpu"] = json!(self.gpu);
        object["observations"] = json!(self.observations);
        object["seconds"] = json!(self.seconds);
        object["histogram"] = self.outcomes.iter().map(entry).collect();
        object["distinct"] = json!(self.distinct);
        object["more_distinct"] = json!(self.more_distinct);
        object["hidden_rows"] = json!(self.hidden_rows);
    }
}

impl MemoryRow {
    fn element(&self, position: u64) -> String {
        self.index.map_or(self.name.clone(), |index| format!("{}[{}]", self.name, index + position))
    }

    fn line(&self, values: &[String]) -> String {
        let place = match self.index {
            Some(index) if values.len() > 1 => format!("{}[{index}..{}]", self.name, index + values.len() as u64),
            _ => self.element(0),
        };
        format!("  {place} = {}", values.join(" "))
    }
}

/// JSON has no infinity and no NaN, so those stay text.
fn number(text: &str) -> Value {
    text.parse::<Number>().map_or_else(|_| json!(text), Value::Number)
}
