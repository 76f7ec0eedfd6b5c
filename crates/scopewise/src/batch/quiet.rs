//! Runs one job for a program that uses the library: its signals and its output are left alone.

use super::{Job, MAX_THREADS, Options, STACK_BYTES, TICK};
use scopewise_report::{Progress, Report, Stop};
use std::io;
use std::path::Path;
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

/// Has `work` fill in the report on `path`. It fails only if no thread can be started.
pub fn run_quietly(path: &Path, options: &Options, work: impl Fn(&Job, &mut Report) + Sync) -> io::Result<Report> {
    let job = &Job {
        path: path.to_owned(),
        progress: Progress::default(),
        threads: options.jobs().get().min(MAX_THREADS),
        started: OnceLock::new(),
        stop: OnceLock::new(),
    };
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
            if let Some((limit, start)) = options.time_limit.zip(job.started.get())
                && start.elapsed() >= limit
            {
                job.stop(Stop::TimeLimit(limit));
            }
        }
    })
}
