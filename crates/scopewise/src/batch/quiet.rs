//! Runs one job for a program that uses the library: its signals and its output are left alone.

use super::{Job, MAX_THREADS, Options, STACK_BYTES, TICK, Task};
use scopewise_report::Report;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

/// Has `work` fill in the report on `path`. It fails only if no thread can be started.
pub fn run_quietly(path: &Path, options: &Options, work: impl Fn(&Job, &mut Report) + Sync) -> io::Result<Report> {
    let task = Task { time_limit: options.time_limit, ..path.to_owned().into() };
    let job = &Job::new(task, options.jobs().get().min(MAX_THREADS), Arc::default());
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        let work = &work;
        thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn_scoped(scope, move || sender.send(job.report(work)).is_ok())?;
        loop {
            match receiver.recv_timeout(TICK) {
                Ok(report) => return Ok(report),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("it ended without its report")),
            }
            job.stop_if_overdue();
        }
    })
}
