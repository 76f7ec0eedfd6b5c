//! What a verdict leaves out: the lines that never ran, and the faults that were waived.

use crate::report::count;
use crate::{Fault, Report, Step, Verdict};

/// How many lines that never ran are listed in text.
const MAX_UNREACHED: usize = 10;

impl Report {
    /// The first unreached instruction of each line that a report shows, by file and line. Many instructions of a
    /// library stand for one line of the user's.
    pub(crate) fn unreached(&self) -> Vec<&Step> {
        let mut steps: Vec<&Step> = self.findings.unreached.iter().collect();
        steps.sort_by_key(|step| self.sources.position(&step.site));
        steps.dedup_by_key(|step| self.sources.position(&step.site));
        steps
    }

    /// The lines that an `ok` says nothing about. Under any other verdict, the search may only have ended before them.
    pub(crate) fn never_ran(&self) -> Vec<&Step> {
        if self.verdict() == Verdict::Ok { self.unreached() } else { Vec::new() }
    }

    /// What the headline adds, starting with its separator. It may be empty.
    pub(crate) fn omissions(&self) -> String {
        let (lines, faults) = (self.never_ran().len() as u64, self.findings.waived.len() as u64);
        let waived = format!("; {} {} waived", count(faults, "fault"), if faults == 1 { "was" } else { "were" });
        let never_ran = format!("; {} never ran", count(lines, "line"));
        [(faults, waived), (lines, never_ran)].into_iter().filter(|(n, _)| *n > 0).map(|(_, text)| text).collect()
    }

    /// A line of text for each of the first few lines that never ran.
    pub(crate) fn never_ran_lines(&self) -> Vec<String> {
        let steps = self.never_ran();
        let line = |step: &&Step| match self.sources.position(&step.site) {
            Some((file, line)) => format!("{file}:{line}: {}", step.action),
            None => step.action.clone(),
        };
        let more = steps.len().saturating_sub(MAX_UNREACHED);
        let more = (more > 0).then(|| format!("... and {more} more, which `--format json` lists"));
        steps.iter().take(MAX_UNREACHED).map(line).chain(more).collect()
    }

    /// A line of text for each waived fault: its kind, its headline and its places.
    pub(crate) fn waived_lines(&self) -> Vec<String> {
        let line = |fault: &Fault| {
            let mut places = Vec::new();
            for (file, line) in fault.culprits.iter().filter_map(|step| self.sources.position(&step.site)) {
                places.extend(Some(format!("{file}:{line}")).filter(|place| !places.contains(place)));
            }
            let places = if places.is_empty() { String::new() } else { format!(" ({})", places.join(", ")) };
            format!("{}: {}{places}", fault.kind.name(), fault.message)
        };
        self.findings.waived.iter().map(line).collect()
    }
}
