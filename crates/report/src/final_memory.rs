//! What repeated launches of a kernel left in memory.

use crate::Standing;
use crate::report::count;
use crate::run::grouped;
use crate::text::list;
use annotate_snippets::{Level, Message};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value, json};
use std::collections::BTreeMap;

/// How many final contents the text lists, and how many lines it gives each buffer of one.
const MAX_LISTED: usize = 10;
const MAX_LINES: usize = 8;

/// What a kernel's [`Run`](crate::Run) has in place of a histogram.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FinalMemory {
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
    /// For each buffer that has its name from the source, the name that the JSON keeps, such as `arg0`.
    pub keys: BTreeMap<String, String>,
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
    /// For each of [`FinalMemory::rows`], its numbers as text.
    pub values: Vec<Vec<String>>,
}

impl FinalMemory {
    /// The table of contents, of which the run counted `observations`.
    pub(crate) fn message(&self, observations: u64) -> Option<Message<'static>> {
        let heading = self.heading();
        (observations > 0).then(|| list(Level::INFO.with_name("final contents"), &heading, self.lines(observations)))
    }

    pub(crate) fn heading(&self) -> String {
        let over = if self.more_distinct { "over " } else { "" };
        format!("{over}{} distinct, in the rows that changed", grouped(self.distinct))
    }

    /// How often the most frequent contents showed, each named by the first row that tells it from the others.
    pub(crate) fn tallies(&self, observations: u64) -> Vec<(String, u64)> {
        let listed = &self.outcomes[..self.outcomes.len().min(MAX_LISTED)];
        let tally = |outcome: &FinalContents| {
            let differs = |&row: &usize| match outcome == &listed[0] {
                true => listed.len() == 1 || listed.iter().any(|other| other.values[row] != outcome.values[row]),
                false => outcome.values[row] != listed[0].values[row],
            };
            let mut rows = (0..self.rows.len()).filter(differs);
            let name = match rows.next() {
                Some(row) => self.rows[row].line(&outcome.values[row]).trim_start().to_owned(),
                None if outcome == &listed[0] => "the most frequent contents".to_owned(),
                None => "other bytes differ".to_owned(),
            };
            (name + if rows.next().is_some() { ", …" } else { "" }, outcome.count)
        };
        let rest = observations - listed.iter().map(|outcome| outcome.count).sum::<u64>();
        listed.iter().map(tally).chain((rest > 0).then(|| ("all other contents".to_owned(), rest))).collect()
    }

    /// The most frequent contents in full, and the others where they differ from it.
    pub(crate) fn lines(&self, observations: u64) -> Vec<String> {
        let mut lines = Vec::new();
        let listed = &self.outcomes[..self.outcomes.len().min(MAX_LISTED)];
        let differs = |row: usize, outcome: &FinalContents| outcome.values[row] != listed[0].values[row];
        for (rank, outcome) in listed.iter().enumerate() {
            let relation = if rank == 0 { "" } else { ", as the first but for" };
            lines.push(format!("{}{relation}:", launches(outcome.count, observations)));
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
        let rest = observations - listed.iter().map(|outcome| outcome.count).sum::<u64>();
        lines.extend((rest > 0).then(|| format!("{} left other contents", launches(rest, observations))));
        lines
    }

    pub(crate) fn add_json(&self, object: &mut Value) {
        let entry = |outcome: &FinalContents| {
            let elements = self.rows.iter().zip(&outcome.values).flat_map(|(row, values)| {
                let row = MemoryRow { name: self.keys.get(&row.name).unwrap_or(&row.name).clone(), ..*row };
                (0..).zip(values).map(move |(position, text)| (row.element(position), number(text)))
            });
            let elements: Map<_, _> = elements.collect();
            json!({"outcome": elements, "count": outcome.count, "allowed": null, "standing": Standing::Unjudged.name()})
        };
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

/// `1,000 launches (2.5%)`.
fn launches(number: u64, all: u64) -> String {
    let share = match 100.0 * number as f64 / all as f64 {
        _ if number == all => "all".to_owned(),
        percent if percent < 0.1 => "under 0.1%".to_owned(),
        percent if percent > 99.9 => "over 99.9%".to_owned(),
        percent => format!("{percent:.1}%"),
    };
    format!("{} launch{} ({share})", grouped(number), if number == 1 { "" } else { "es" })
}

/// JSON has no infinity and no NaN, so those stay text.
fn number(text: &str) -> Value {
    text.parse::<Number>().map_or_else(|_| json!(text), Value::Number)
}
