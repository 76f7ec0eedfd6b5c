//! What the hardware did, as data, text and JSON.

use crate::report::count;
use crate::text::{list, message, title};
use crate::{Report, Verdict};
use annotate_snippets::{Group, Level};
use serde_json::{Map, Value, json};
use std::fmt;

/// After n independent tries without a success, a rate above this many in n is ruled out with 95% confidence.
const RULE_OF_THREE: f64 = 3.0;
/// How many rows of a histogram the text shows.
const MAX_ROWS: usize = 64;

/// What a report adds for a run on hardware.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    /// The machine, such as `NVIDIA H100 80GB HBM3`.
    pub device: String,
    /// How many instances or launches gave an outcome.
    pub observations: u64,
    /// How long they took.
    pub seconds: f64,
    /// Each outcome that showed, and with a count of 0 each allowed one that did not.
    pub histogram: Vec<Bin>,
    /// The instances that are not observations: a key for JSON, their number, and the reason as a clause.
    pub uncounted: Vec<(&'static str, u64, &'static str)>,
    /// The seed of its random choices, if it made any.
    pub seed: Option<u64>,
    /// The values of `--parameters` that repeat it.
    pub parameters: Vec<String>,
    /// The other options that repeat it, each with its value.
    pub options: Vec<String>,
    /// What else the reader should know, each as a clause in lower case.
    pub notes: Vec<String>,
}

/// One outcome of a [`Run`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bin {
    /// Each value with its name.
    pub outcome: Vec<(String, i64)>,
    /// How often it showed.
    pub count: u64,
    /// What the model and the platform say of it.
    pub standing: Standing,
    /// Whether it alone settles a litmus test's condition.
    pub settles: bool,
}

/// What the model and the platform say of an outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The model allows it.
    Allowed,
    /// The model allows it, though no interleaving of the threads gives it.
    Weak,
    /// The model forbids it, but counts on an atomicity that the hardware does not guarantee.
    NotGuaranteed,
    /// The model and the platform forbid it.
    Forbidden,
    /// The search did not find it, but was not complete.
    Undecided,
    /// No model was asked.
    Unjudged,
}

impl Standing {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Standing::Allowed => "allowed",
            Standing::Weak => "weak",
            Standing::NotGuaranteed => "not-guaranteed",
            Standing::Forbidden => "forbidden",
            Standing::Undecided => "undecided",
            Standing::Unjudged => "unjudged",
        }
    }

    fn allowed(self) -> Option<bool> {
        match self {
            Standing::Allowed | Standing::Weak | Standing::NotGuaranteed => Some(true),
            Standing::Forbidden => Some(false),
            Standing::Undecided | Standing::Unjudged => None,
        }
    }

    pub(crate) fn label(self) -> &'static str {
        match self {
            Standing::Weak => "allowed, weak",
            Standing::NotGuaranteed => "forbidden by the model, but not guaranteed against here",
            Standing::Forbidden => "FORBIDDEN",
            Standing::Unjudged => "",
            Standing::Allowed | Standing::Undecided => self.name(),
        }
    }
}

impl fmt::Display for Bin {
    /// The outcome, as in `P1:r0=1 x=2`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pair = |(name, value): &(String, i64)| format!("{name}={value}");
        f.write_str(&self.outcome.iter().map(pair).collect::<Vec<_>>().join(" "))
    }
}

impl Run {
    /// What the chance of an outcome that never showed is below.
    fn rate_bound(&self) -> Option<f64> {
        (self.observations > 0).then(|| (RULE_OF_THREE / self.observations as f64).min(1.0))
    }

    pub(crate) fn settling(&self) -> u64 {
        self.histogram.iter().filter(|bin| bin.settles).map(|bin| bin.count).sum()
    }

    pub(crate) fn add_json(&self, object: &mut Value) {
        object["device"] = json!(self.device);
        object["observations"] = json!(self.observations);
        object["seconds"] = json!(self.seconds);
        object["histogram"] = self.histogram.iter().map(|bin| self.bin_json(bin)).collect();
        for &(key, number, _) in &self.uncounted {
            object[key] = json!(number);
        }
        if let Some(seed) = self.seed {
            object["seed"] = json!(seed);
            object["parameters"] = json!(self.parameters);
        }
        if let Some(condition) = object.get_mut("condition") {
            condition["witnesses"] = json!(self.settling());
        }
        object["notes"] = json!(self.notes);
    }

    fn bin_json(&self, bin: &Bin) -> Value {
        let outcome: Map<_, _> = bin.outcome.iter().map(|(name, value)| (name.clone(), json!(value))).collect();
        let (allowed, standing) = (bin.standing.allowed(), bin.standing.name());
        let mut object = json!({"outcome": outcome, "count": bin.count, "allowed": allowed, "standing": standing});
        if bin.count == 0 {
            object["rate_below"] = json!(self.rate_bound());
        }
        object
    }

    /// The options that run it again.
    pub(crate) fn repeat(&self) -> Option<String> {
        let parameters: String =
            self.parameters.iter().map(|parameters| format!(" --parameters {parameters}")).collect();
        let options: String = self.options.iter().map(|option| format!("{option} ")).collect();
        self.seed.map(|seed| format!("{options}--seed {seed}{parameters}"))
    }

    /// The rows of the histogram for people. If some must go, those that matter least do.
    pub(crate) fn shown(&self) -> Vec<&Bin> {
        let mut shown: Vec<(usize, &Bin)> = self.histogram.iter().enumerate().collect();
        shown.sort_by_key(|(_, bin)| (bin.standing != Standing::Forbidden, !bin.settles, std::cmp::Reverse(bin.count)));
        shown.truncate(MAX_ROWS);
        shown.sort_by_key(|&(index, _)| index);
        shown.into_iter().map(|(_, bin)| bin).collect()
    }

    fn rows(&self) -> Vec<String> {
        let shown = self.shown();
        let digits = shown.iter().map(|bin| grouped(bin.count).len()).max().unwrap_or(0);
        let width = shown.iter().map(|bin| bin.to_string().chars().count()).max().unwrap_or(0);
        let row = |bin: &&Bin| {
            let (mark, label) = (if bin.settles { '*' } else { ' ' }, bin.standing.label());
            let never = if bin.count == 0 { "; never seen" } else { "" };
            let row = format!("{:>digits$} {mark} {:width$}  {label}{never}", grouped(bin.count), bin.to_string());
            row.trim_end().to_owned()
        };
        let left_out = self.histogram.len() - shown.len();
        let more = (left_out > 0).then(|| format!("... and {left_out} more, which `--format json` lists"));
        shown.iter().map(row).chain(more).collect()
    }

    pub(crate) fn remarks(&self) -> Vec<String> {
        let unseen = self.histogram.iter().filter(|bin| bin.count == 0).count() as u64;
        let silence = self.rate_bound().filter(|_| unseen > 0).map(|bound| {
            format!(
                "{} never showed, which proves nothing: if instances were independent, which they are not, the rate \
                 of each would be below {bound:.1e} an observation with 95% confidence, in this harness on this machine",
                count(unseen, "allowed outcome")
            )
        });
        let uncounted = self.uncounted.iter().filter(|(_, number, _)| *number > 0);
        let uncounted = uncounted.map(|(_, number, why)| format!("{} more not counted: {why}", grouped(*number)));
        silence.into_iter().chain(uncounted).chain(self.notes.iter().cloned()).collect()
    }
}

impl Report {
    /// The verdict on a run, its histogram, and how to repeat it.
    pub(crate) fn run_group(&self, run: &Run) -> Group<'static> {
        let verdict = self.verdict();
        let level = match verdict {
            Verdict::Ok => Level::NOTE,
            Verdict::Inconclusive => Level::WARNING,
            Verdict::Fault | Verdict::Error => Level::ERROR,
        };
        let heading = format!("{}: {}", self.file, self.result());
        let (ran, condition, repeat) = (self.subject(), self.condition(), run.repeat());
        let histogram = count(run.histogram.len() as u64, "outcome");
        let assumptions = &self.findings.assumptions;
        let bullets = assumptions.iter().map(|assumption| format!("- {assumption}"));
        title(level.with_name(verdict.name()), &heading)
            .element(message(Level::INFO.with_name("ran"), &ran))
            .elements(condition.map(|text| message(Level::INFO.with_name("condition"), &text)))
            .elements(
                (!run.histogram.is_empty()).then(|| list(Level::INFO.with_name("histogram"), &histogram, run.rows())),
            )
            .elements(self.final_memory.as_ref().and_then(|memory| memory.message(run.observations)))
            .elements(run.remarks().iter().map(|remark| message(Level::NOTE, remark)))
            .elements((!assumptions.is_empty()).then(|| list(Level::NOTE, "this assumes that", bullets)))
            .elements(repeat.map(|options| message(Level::INFO.with_name("repeat"), &options)))
    }
}

/// `1,234,567`.
pub(crate) fn grouped(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", grouped(thousands), number % 1000),
    }
}
