//! Keeps a small launch from making a repair look cheaper than it is.

use super::CANDIDATE;
use crate::draft::Purpose;
use crate::knob::{Kind, Knob, Settings};
use crate::launches::{self, WARP, size};
use crate::strength::Strength;
use crate::trial::{Trials, fails, passes};
use scopewise_program::Scope;
use scopewise_report::{Findings, Remedy};

const WIDER_LAUNCH_SECONDS: f64 = 1.5;

/// Checks a repair at larger launches, and gives its edits the reach that those need.
pub fn widen(
    trials: &mut Trials,
    mut settings: Settings,
    mut findings: Findings,
    remedy: &mut Remedy,
) -> (Settings, Findings) {
    let knobs = &trials.draft.knobs;
    let notes = launches::widen(trials.draft, &mut |variant| {
        let found = trials.try_launch(variant, &settings, WIDER_LAUNCH_SECONDS);
        let mut wider: Settings = knobs.iter().zip(&settings).map(|(knob, &it)| widest(knob, it)).collect();
        if !fails(&found) || wider == settings || !passes(&trials.try_launch(variant, &wider, WIDER_LAUNCH_SECONDS)) {
            return found;
        }
        let check = |settings: &Settings| trials.run(settings, Purpose::Result, Some(CANDIDATE)).findings;
        for knob in 0..knobs.len() {
            let wide = std::mem::replace(&mut wider[knob], settings[knob]);
            if wide != settings[knob] && !passes(&check(&wider)) {
                wider[knob] = wide;
            }
        }
        let all = check(&wider);
        if !passes(&all) {
            trials.launches.pop();
            return found;
        }
        (settings, findings) = (wider, all.clone());
        all
    });
    remedy.notes.extend(notes);
    trials.prune();
    // Where no launch has a second warp, a warp's barrier only looks as good as the block's.
    if trials.shapes().iter().map(|shape| size(shape.1)).max().is_some_and(|threads| threads <= WARP) {
        let widened = |(knob, &it): (&Knob, _)| if knob.kind == Kind::Barrier { widest(knob, it) } else { it };
        let wider: Settings = knobs.iter().zip(&settings).map(widened).collect();
        let found = (wider != settings).then(|| trials.run(&wider, Purpose::Result, Some(CANDIDATE)).findings);
        if let Some(found) = found.filter(passes) {
            return (wider, found);
        }
    }
    (settings, findings)
}

/// An edit with the reach of a whole block, if it is a barrier, or else of the device.
fn widest(knob: &Knob, strength: Strength) -> Strength {
    let wide = strength | Strength::barrier(if knob.kind == Kind::Barrier { Scope::Cta } else { Scope::Gpu });
    if strength != knob.current && knob.choices.contains(&wide) { wide } else { strength }
}
