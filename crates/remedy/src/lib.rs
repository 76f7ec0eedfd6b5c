//! Searches for the cheapest edits that make a check pass, and for what can be weakened while it still does.
//!
//! Edits are made to the text, and each edited text is judged from scratch by a [`Checker`]. So nothing here knows a
//! memory model, and a mistake here can lose an edit but cannot make a faulty text pass.

mod cover;
mod draft;
mod fix;
mod knob;
mod launches;
mod litmus;
mod opcode;
mod ptx;
mod relax;
mod strength;
mod trial;
mod wording;

pub use draft::Draft;
use draft::Purpose;
use knob::Settings;
use scopewise_report::{Findings, Goal, Remedy, Shape};
use std::time::Duration;
use trial::Trials;

/// Judges texts as `check` does.
pub trait Checker {
    /// Searches `text`, at another launch if one is given, and stops once `patience` has run out.
    fn check(&self, text: &str, launch: Option<Shape>, patience: Option<Duration>) -> Findings;

    /// Whether the user wants no more checks.
    fn stopped(&self) -> bool;
}

/// Searches for edits that reach `goal`. The findings are those of the edited text, with the lines of the original.
pub fn advise(goal: Goal, draft: &Draft, checker: &dyn Checker) -> (Remedy, Findings) {
    let (mut trials, original) = Trials::start(draft, checker);
    let mut remedy = Remedy::new(goal);
    let (settings, findings) = match goal {
        Goal::Fix => fix::search(&mut trials, original, &mut remedy),
        Goal::Relax => relax::search(&mut trials, original, &mut remedy),
    };
    remedy.edits = edits(draft, &settings);
    if trial::passes(&findings) {
        remedy.launches = trials.launches.iter().filter_map(|launch| launch.shape.or(draft.launch)).collect();
    }
    remedy.text = draft.edit(&settings, Purpose::Result).text;
    (remedy, findings)
}

fn edits(draft: &Draft, settings: &Settings) -> Vec<scopewise_report::Edit> {
    let mut changed: Vec<_> =
        draft.knobs.iter().zip(settings).filter(|(knob, strength)| knob.current != **strength).collect();
    changed.sort_by_key(|(knob, _)| (knob.position(), !knob.is_new));
    changed.into_iter().map(|(knob, &strength)| wording::edit(draft.dialect, knob, strength)).collect()
}
