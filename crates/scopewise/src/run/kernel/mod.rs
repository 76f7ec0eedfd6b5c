//! Launches a kernel again and again.
//!
//! A fault in device code leaves the driver unusable for the rest of the process, and only the end of a process ends a
//! kernel. So each file gets a worker process, and this one never makes a context for a kernel.

mod collect;
mod faults;
mod memory;
mod protocol;
mod supervise;
mod tally;
pub mod worker;

use super::Settings;
use crate::batch::Job;
use protocol::{Ending, Request};
use scopewise_program::InputError;
use scopewise_ptx::{LaunchOptions, Module};
use scopewise_report::{Failure, Gap, LaunchSummary, Progress, Report, Source};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

/// Without `--time-limit`, how long past `--seconds` the last launch may take.
const DEFAULT_OVERTIME: Duration = Duration::from_secs(10);
/// How long one block is emulated, to see whether a made-up buffer is really a number.
const EMULATION_TIME: Duration = Duration::from_millis(200);
const EMULATION_STACK_BYTES: usize = 256 << 20;

pub fn run_cuda(settings: &Settings<'_>, job: &Job, report: &mut Report) -> Result<(), Failure> {
    let options = settings.args.launch.parse()?;
    super::driver()?;
    let Some(compiled) = settings.args.nvcc.compile(&job.path, &job.progress)? else {
        report.findings.stopped = true;
        return Ok(());
    };
    report.sources.input = Source { name: format!("<PTX of {}>", report.file), text: compiled.ptx };
    report.findings.assumptions = compiled.assumptions;
    run(settings, &options, job, report)
}

/// Runs the PTX in `report.sources.input`.
pub fn run_ptx(settings: &Settings<'_>, job: &Job, report: &mut Report) -> Result<(), Failure> {
    let options = settings.args.launch.parse()?;
    super::driver()?;
    run(settings, &options, job, report)
}

fn run(settings: &Settings<'_>, options: &LaunchOptions, job: &Job, report: &mut Report) -> Result<(), Failure> {
    let module = Module::parse(&report.sources.input.text)?;
    let launch = module.device_launch(options)?;
    report.launch = Some(LaunchSummary { kernel: launch.name.clone(), grid: options.grid, block: options.block });
    if options.args.is_empty() && !launch.buffers.is_empty() {
        misused_buffer(&module, options).map_or(Ok(()), Err)?;
    }

    let seconds = settings.args.seconds;
    let limit = settings.args.batch.time_limit().unwrap_or(seconds.saturating_add(DEFAULT_OVERTIME));
    let request = Request::new(&report.sources.input.text, options, seconds.min(limit));
    let watched = supervise::run(&request, limit, job)?;
    let summary = watched.summary;
    report.findings.executions = summary.run.observations;
    report.findings.assumptions.extend(summary.assumptions);
    report.kernel_run = Some(summary.run);

    let findings = &mut report.findings;
    summary.overflows.iter().for_each(|overflow| faults::overflow(overflow, findings));
    match summary.ending {
        Ending::Done => {}
        Ending::Stopped => {
            findings.gaps.push(gap(format!("{} before `--seconds` were up", cause(watched.timed_out, limit)), None))
        }
        Ending::Overran { launch, seconds } => {
            let launch = launch.map_or("a launch".to_owned(), |number| format!("launch {number}"));
            let message = format!(
                "{} with {launch} still running after {seconds:.1} s, so the kernel was ended",
                cause(watched.timed_out, limit)
            );
            let help = "if the kernel is only slow, raise `--time-limit`; `scopewise check` shows whether it can hang";
            findings.gaps.push(gap(message, Some(help)));
        }
        Ending::Died(death) => faults::death(&death, &watched.driver_output, &launch, findings),
    }
    Ok(())
}

fn cause(timed_out: bool, limit: Duration) -> String {
    if timed_out { format!("the time limit of {} s ran out", limit.as_secs_f64()) } else { "interrupted".to_owned() }
}

fn gap(message: String, help: Option<&str>) -> Gap {
    Gap { message, culprits: Vec::new(), help: help.map(str::to_owned) }
}

/// The error that `check` gives when a parameter without `--arg` is used as a number. A GPU would take the address for
/// a huge count, and then fault or never end.
fn misused_buffer(module: &Module, options: &LaunchOptions) -> Option<InputError> {
    let mut one_block = options.clone();
    one_block.grid = [1; 3];
    let (program, progress) = (&module.launch(&one_block).ok()?.program, &Progress::default());
    let (sender, receiver) = mpsc::channel();
    thread::scope(|scope| {
        let search = move || sender.send(scopewise_fast::search(program, &Default::default(), progress).error);
        thread::Builder::new().stack_size(EMULATION_STACK_BYTES).spawn_scoped(scope, search).ok()?;
        let error = receiver.recv_timeout(EMULATION_TIME);
        progress.stop();
        error.ok()?
    })
}
