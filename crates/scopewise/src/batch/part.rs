//! One of the several searches of a job, which can be given up without the job.

use super::{Job, TICK};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

impl Job {
    pub fn has_time_limit(&self) -> bool {
        self.time_limit.is_some()
    }

    /// Runs `work` as a job that stops when this one does, or once `patience` has run out.
    pub fn part<T>(&self, patience: Option<Duration>, work: impl FnOnce(&Job) -> T) -> T {
        let part = &Job::new(self.path.clone().into(), self.threads, Arc::clone(&self.compilations));
        let (start, before) = (Instant::now(), self.progress.executions());
        let (working, done) = mpsc::channel::<()>();
        let watch = move || {
            loop {
                let is_over = done.recv_timeout(TICK) != Err(RecvTimeoutError::Timeout);
                self.progress.set_executions(before + part.progress.executions());
                if is_over {
                    break;
                } else if self.progress.stopped() || patience.is_some_and(|patience| start.elapsed() >= patience) {
                    part.progress.stop();
                }
            }
        };
        thread::scope(|scope| {
            scope.spawn(watch);
            let _working = working;
            work(part)
        })
    }
}
