//! Runs a litmus test on the GPU.

use super::Settings;
use crate::batch::Job;
use scopewise_litmus::Test;
use scopewise_program::InputError;
use scopewise_report::{Failure, Report};

#[derive(clap::Args)]
#[group(id = "litmus")]
#[command(next_help_heading = "Litmus tests")]
pub struct Options {}

/// Runs the test in `report.sources.input`.
pub fn run(settings: &Settings<'_>, job: &Job, report: &mut Report) -> Result<(), Failure> {
    report.model = Some(settings.model.name.clone());
    Test::parse(&report.sources.input.text)?;
    super::driver()?;
    job.start_clock();
    Err(InputError::new("litmus tests cannot be run yet").into())
}
