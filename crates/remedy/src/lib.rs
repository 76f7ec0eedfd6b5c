//! Searches for the cheapest edits that make a check pass, and for what can be weakened while it still does.
//!
//! Edits are made to the text, and each edited text is judged from scratch by a [`Checker`]. So nothing here knows a
//! memory model, and a mistake here can lose an edit but cannot make a faulty text pass.
//!
//! A check speaks only of its own launch, arguments and data. What must hold of all others is argued from the code.

mod analysis;
mod draft;
mod fix;
mod knob;
mod launches;
mod litmus;
mod opcode;
mod proof;
mod ptx;
mod recompile;
mod relax;
mod statements;
mod strength;
mod trial;
mod wording;

use draft::{Dialect, Purpose};
pub use draft::{Draft, Sources};
use knob::Settings;
pub use launches::Variant;
pub use recompile::{Compiler, repair};
use scopewise_report::{Edit, Findings, Goal, Remedy};
pub use statements::{SourceLine, source_lines};
use std::time::Duration;
use trial::Trials;

const AT_SOURCE: &str = "what was checked is the edited PTX: run `check` again once you have edited the source";

const DEBUG_BUILD: &str = "this is a debug build, in which all callers share a library's code: compile with `-lineinfo` instead of `-G` for better advice";

/// Judges texts as `check` does.
pub trait Checker {
    /// Searches `text`, at another launch if one is given, and stops once `patience` has run out.
    fn check(&self, text: &str, launch: Option<&Variant>, patience: Option<Duration>) -> Findings;

    /// Whether the user wants no more checks.
    fn stopped(&self) -> bool;

    /// Whether that will happen in time, however long the search is.
    fn has_time_limit(&self) -> bool;
}

/// Searches for edits that reach `goal`. The findings are those of the edited text, with the lines of the original.
pub fn advise(goal: Goal, draft: &Draft, checker: &dyn Checker) -> (Remedy, Findings) {
    let (remedy, findings, _) = search(goal, draft, checker, fix::Options::default());
    (remedy, findings)
}

fn search(goal: Goal, draft: &Draft, checker: &dyn Checker, options: fix::Options) -> (Remedy, Findings, Settings) {
    let (mut trials, original) = Trials::start(draft, checker);
    let mut remedy = Remedy::new(goal);
    let (settings, findings) = match goal {
        Goal::Fix => fix::search(&mut trials, original, &mut remedy, options),
        Goal::Relax => relax::search(&mut trials, original, &mut remedy),
    };
    remedy.edits = edits(draft, &settings);
    let is_debug = draft.text.lines().any(|line| line.starts_with(".target") && line.contains("debug"));
    remedy.notes.extend(is_debug.then(|| DEBUG_BUILD.to_owned()));
    if trial::passes(&findings) {
        remedy.notes.extend(remedy.edits.iter().any(|edit| edit.checked_as.is_some()).then(|| AT_SOURCE.to_owned()));
        remedy.launches = trials.shapes();
    }
    remedy.text = draft.edit(&settings, Purpose::Result).text;
    (remedy, findings, settings)
}

fn edits(draft: &Draft, settings: &Settings) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (knob, &strength) in draft.knobs.iter().zip(settings).filter(|(knob, strength)| knob.current != **strength) {
        let edit = wording::edit(draft.dialect, knob, strength);
        edits.extend(knob.sites().map(|site| (knob.is_new, Edit { site: site.clone(), ..edit.clone() })));
    }
    edits.sort_by_key(|(is_new, edit)| (knob::position(&edit.site), !is_new));
    edits.dedup_by(|(_, a), (_, b)| a.message == b.message && knob::position(&a.site) == knob::position(&b.site));
    let (is_new, mut edits): (Vec<bool>, Vec<Edit>) = edits.into_iter().unzip();
    for index in 1..edits.len() {
        if is_new[index - 1]
            && is_new[index]
            && knob::position(&edits[index - 1].site) == knob::position(&edits[index].site)
            && draft.dialect == Dialect::Ptx
        {
            edits[index].message += ", after what the previous edit adds";
        }
    }
    edits
}
