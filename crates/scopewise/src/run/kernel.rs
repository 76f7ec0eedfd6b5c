//! Launches a kernel again and again.

use super::Settings;
use crate::batch::Job;
use scopewise_program::InputError;
use scopewise_report::{Failure, Report};

pub fn run_cuda(settings: &Settings<'_>, job: &Job, report: &mut Report) -> Result<(), Failure> {
    run_ptx(settings, job, report)
}

pub fn run_ptx(settings: &Settings<'_>, _: &Job, _: &mut Report) -> Result<(), Failure> {
    settings.args.launch.parse()?;
    super::driver()?;
    Err(InputError::new("kernels cannot be run yet").into())
}
