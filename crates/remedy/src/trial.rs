//! Checks the text at some settings.

use crate::Checker;
use crate::draft::{Draft, Purpose};
use crate::knob::{Kind, Settings};
use scopewise_report::{FaultKind, Findings, Shape};
use std::time::{Duration, Instant};

pub fn passes(findings: &Findings) -> bool {
    findings.faults.is_empty() && findings.gaps.is_empty() && !findings.stopped && findings.error.is_none()
}

pub fn fails(findings: &Findings) -> bool {
    !findings.faults.is_empty() && findings.error.is_none()
}

/// A launch that advice must hold for.
#[derive(Clone, Copy)]
pub struct Launch {
    /// `None` is the one that the user gave.
    pub shape: Option<Shape>,
    /// How long its first check took.
    pub took: Duration,
}

/// How long a check may take: so many times as long as the first at its launch, and at least so many seconds.
#[derive(Clone, Copy)]
pub struct Patience(pub u32, pub f64);

impl Patience {
    pub fn longer(self) -> Patience {
        Patience(self.0.saturating_mul(4), (4.0 * self.1).min(u32::MAX.into()))
    }
}

pub struct Trial {
    pub findings: Findings,
    /// The launch that it did not pass at.
    pub shape: Option<Shape>,
    /// The added barrier that is itself the fault, since not all threads come to it.
    pub misplaced: Option<usize>,
}

pub struct Trials<'a> {
    pub draft: &'a Draft<'a>,
    pub checker: &'a dyn Checker,
    pub launches: Vec<Launch>,
}

impl<'a> Trials<'a> {
    /// Checks the text as it stands.
    pub fn start(draft: &'a Draft<'a>, checker: &'a dyn Checker) -> (Self, Findings) {
        let start = Instant::now();
        let findings = checker.check(draft.text, None, None);
        (Trials { draft, checker, launches: vec![Launch { shape: None, took: start.elapsed() }] }, findings)
    }

    /// Checks every launch, up to the first that does not pass. If all do, the findings are those of the user's.
    pub fn run(&self, settings: &Settings, purpose: Purpose, patience: Option<Patience>) -> Trial {
        self.run_at(&self.launches, settings, purpose, patience)
    }

    pub fn run_at(
        &self,
        launches: &[Launch],
        settings: &Settings,
        purpose: Purpose,
        patience: Option<Patience>,
    ) -> Trial {
        let edited = self.draft.edit(settings, purpose);
        let mut first = None;
        for &Launch { shape, took } in launches {
            let patience = patience.map(|Patience(times, least)| (took * times).max(Duration::from_secs_f64(least)));
            let mut findings = self.checker.check(&edited.text, shape, patience);
            if passes(&findings) {
                first.get_or_insert(findings);
                continue;
            }
            let stuck = findings.faults.iter().filter(|fault| fault.kind != FaultKind::Race);
            let added = stuck.flat_map(|fault| &fault.culprits).filter_map(|step| edited.origin(&step.site)?.added_by);
            let barriers = added.filter(|&(knob, _)| self.draft.knobs[knob].kind == Kind::Barrier);
            let misplaced = barriers.min_by_key(|&(_, rank)| rank).map(|(knob, _)| knob);
            edited.restore(&mut findings);
            return Trial { findings, shape, misplaced };
        }
        Trial { findings: first.unwrap_or_default(), shape: None, misplaced: None }
    }

    /// Checks one more launch, and keeps it if it passes.
    pub fn try_launch(&mut self, shape: Shape, settings: &Settings, seconds: f64) -> Findings {
        let (mut launch, start) = (Launch { shape: Some(shape), ..self.launches[0] }, Instant::now());
        let findings = self.run_at(&[launch], settings, Purpose::Result, Some(Patience(8, seconds))).findings;
        launch.took = start.elapsed();
        self.launches.extend(passes(&findings).then_some(launch));
        findings
    }
}
