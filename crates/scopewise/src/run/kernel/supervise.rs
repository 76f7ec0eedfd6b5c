//! Starts a worker, and sees to it that it ends.

use super::protocol::{Answer, Ending, MARKER, Request, Summary};
use super::worker;
use crate::batch::Job;
use crate::files;
use scopewise_program::InputError;
use scopewise_report::{Failure, KernelRun};
use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

const TICK: Duration = Duration::from_millis(20);
/// How long a worker that was asked to stop has to answer.
pub const GRACE: Duration = Duration::from_secs(5);
/// Every thread of a grid may fail an assertion.
const MAX_DRIVER_LINES: usize = 10_000;

pub struct Watched {
    pub summary: Summary,
    /// Whether it was the time limit that stopped the worker, if anything did.
    pub timed_out: bool,
    /// What the driver printed.
    pub driver_output: Vec<String>,
}

/// A worker that does not outlive this value, and so neither does its kernel.
struct Worker(Child);

impl Drop for Worker {
    fn drop(&mut self) {
        // These fail only if it is gone already.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// `limit` counts from the first launch.
pub fn run(request: &Request, limit: Duration, job: &Job) -> Result<Watched, Failure> {
    let cannot_start = |error| InputError::new(format!("cannot start a worker process: {}", files::describe(&error)));
    let mut worker = start().map_err(cannot_start)?;
    let (mut input, errors) = (worker.0.stdin.take(), worker.0.stderr.take());
    let (sender, lines) = mpsc::channel();
    let forward = move || {
        let lines = errors.into_iter().flat_map(|errors| BufReader::new(errors).split(b'\n').map_while(Result::ok));
        lines.map(|line| String::from_utf8_lossy(&line).into_owned()).try_for_each(|line| sender.send(line))
    };
    thread::Builder::new().spawn(forward).map_err(cannot_start)?;
    if let Some(input) = &mut input {
        // If the worker is dead already, what it printed says more than the broken pipe.
        let _ = input.write_all(format!("{}\n", serde_json::json!(request)).as_bytes());
    }

    let (mut started, mut asked_to_stop) = (None::<Instant>, None::<Instant>);
    let (mut timed_out, mut driver_output) = (false, Vec::new());
    while asked_to_stop.is_none_or(|asked| asked.elapsed() < GRACE) {
        match lines.recv_timeout(TICK).map(|line| (answer(&line), line)) {
            Ok((Some(Answer::Summary(summary)), _)) => return Ok(Watched { summary, timed_out, driver_output }),
            Ok((Some(Answer::Refusal { line, message, help, log }), _)) => {
                return Err(Failure { log, ..InputError { line, message, help }.into() });
            }
            Ok((Some(Answer::Progress(launches)), _)) => {
                started.get_or_insert_with(Instant::now);
                job.start_clock();
                job.progress.set_executions(launches);
            }
            Ok((None, line)) if driver_output.len() < MAX_DRIVER_LINES => driver_output.push(line),
            Ok(_) | Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) if asked_to_stop.is_some() => break,
            Err(RecvTimeoutError::Disconnected) => return Err(crash(&mut worker, &driver_output).into()),
        }
        let overdue = started.is_some_and(|started| started.elapsed() >= limit);
        if (overdue || job.progress.stopped()) && input.take().is_some() {
            (timed_out, asked_to_stop) = (overdue, Some(Instant::now()));
        }
    }
    // It is stuck inside the driver, and its counts are lost.
    let ending = started
        .map_or(Ending::Stopped, |started| Ending::Overran { launch: None, seconds: started.elapsed().as_secs_f64() });
    let summary = Summary { run: KernelRun::default(), ending, overflows: Vec::new(), assumptions: Vec::new() };
    Ok(Watched { summary, timed_out, driver_output })
}

fn start() -> io::Result<Worker> {
    let mut command = Command::new(env::current_exe()?);
    command.arg(worker::COMMAND).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    command.spawn().map(Worker)
}

fn answer(line: &str) -> Option<Answer> {
    serde_json::from_str(line.split_once(MARKER)?.1).ok()
}

fn crash(worker: &mut Worker, output: &[String]) -> InputError {
    let status = worker.0.wait().map_or_else(|error| files::describe(&error), |status| status.to_string());
    let last_words = output.iter().rfind(|line| !line.trim().is_empty());
    let last_words = last_words.map(|line| format!(": {line}")).unwrap_or_default();
    InputError::new(format!("the process that ran the kernel ended without a result ({status}){last_words}"))
}
