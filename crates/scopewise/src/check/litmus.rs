//! Checks a litmus test with the exact search.

use super::Settings;
use crate::batch::Job;
use scopewise_program::InputError;
use scopewise_report::{Failure, Report};

pub fn check(settings: &Settings<'_>, _job: &Job, _report: &mut Report) -> Result<(), Failure> {
    let _ = settings.list_outcomes;
    Err(InputError::new("this build cannot read litmus tests").into())
}
