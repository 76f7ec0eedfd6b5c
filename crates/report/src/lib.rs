//! What a check found, as data, text and JSON.
//!
//! Nothing here opens a file: the caller hands in the [`Sources`] that a report quotes.

mod finding;
mod json;
mod kernel_run;
mod progress;
mod report;
mod run;
mod snippet;
mod sources;
mod text;

pub use finding::*;
pub use kernel_run::{FinalContents, KernelRun, MemoryRow};
pub use progress::Progress;
pub use report::{Failure, LaunchSummary, Litmus, Quantifier, Report, Stop, Verdict};
pub use run::{Bin, Reading, Run, Standing};
pub use snippet::printable;
pub use sources::{Source, Sources};
pub use text::Style;
