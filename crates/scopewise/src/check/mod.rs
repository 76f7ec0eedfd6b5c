//! `scopewise check`.

mod kernel;
mod litmus;

use crate::batch::{self, Job};
use crate::model::{self, Choice};
use crate::{files, launch, nvcc};
pub use litmus::quantifier;
use scopewise_program::InputError;
use scopewise_ptx::LaunchOptions;
use scopewise_report::{Failure, Report, Verdict};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 ok, 1 fault, 2 error, 3 inconclusive. With several files, the first of 2, 1, 3, 0."
)]
pub struct Args {
    /// CUDA C++ (.cu), PTX (.ptx) or litmus tests (.litmus)
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The memory model: ptx, ptx-6.0, or a .cat file
    #[arg(long, value_name = "MODEL", default_value = model::DEFAULT)]
    model: String,
    /// The machine: single-gpu
    #[arg(long, value_name = "PLATFORM")]
    platform: Option<String>,
    /// Search a litmus test fully, but do not list its outcomes
    #[arg(long)]
    no_outcomes: bool,
    #[command(flatten)]
    batch: batch::Options,
    #[command(flatten)]
    launch: launch::Options,
    #[command(flatten)]
    nvcc: nvcc::Options,
}

/// What the options mean, worked out once for all files.
struct Settings<'a> {
    model: Choice,
    launch: LaunchOptions,
    nvcc: &'a nvcc::Options,
    list_outcomes: bool,
}

pub fn run(args: &Args) -> Verdict {
    let settings = settings(args);
    batch::run(&args.files, &args.batch, |job, report| {
        report.sources.input.name = report.file.clone();
        report.failure = settings.as_ref().map_err(Failure::clone).and_then(|s| check(s, job, report)).err();
        // Only a compiler's line table is relative to the input.
        let beside = job.path.parent().filter(|_| report.failure.is_none());
        files::add_sources(report, beside.unwrap_or(Path::new("")));
    })
}

fn settings(args: &Args) -> Result<Settings<'_>, Failure> {
    if let Some(platform) = args.platform.as_deref().filter(|&platform| platform != "single-gpu") {
        let error = InputError::new(format!("the platform `{platform}` is not supported"));
        return Err(error.help("the only platform so far is `single-gpu`").into());
    }
    Ok(Settings {
        model: Choice::load(&args.model)?,
        launch: args.launch.parse()?,
        nvcc: &args.nvcc,
        list_outcomes: !args.no_outcomes,
    })
}

fn check(settings: &Settings<'_>, job: &Job, report: &mut Report) -> Result<(), Failure> {
    report.model = Some(settings.model.name.clone());
    let extension = job.path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let refuse = |cause: String| InputError::new(cause).help("`check` reads .cu, .ptx and .litmus files").into();
    match extension.as_str() {
        "cu" => kernel::check_cuda(settings, job, report),
        "ptx" => {
            report.sources.input.text = files::read_text(&job.path)?;
            kernel::check_ptx(settings, job, report, Vec::new())
        }
        "litmus" => {
            report.sources.input.text = files::read_text(&job.path)?;
            litmus::check(settings, job, report)
        }
        "hip" | "ll" | "toml" => Err(refuse(format!(".{extension} files are not supported yet"))),
        _ if job.path.is_dir() => Err(refuse("this is a directory, not a file".to_owned())),
        _ => Err(refuse("the file's extension does not say what it holds".to_owned())),
    }
}
