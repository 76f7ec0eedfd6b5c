//! Checks one launch of a kernel with the fast search.

use super::Settings;
use crate::batch::Job;
use scopewise_program::Program;
use scopewise_ptx::Module;
use scopewise_report::{Failure, Findings, Gap, LaunchSummary, Report, Source};

const LEVEL: &str = "the compiled PTX is what runs: the verdict is about it, not about the C++ or other source";

pub fn check_cuda(settings: &Settings<'_>, job: &Job, report: &mut Report) -> Result<(), Failure> {
    let Some(compiled) = settings.nvcc.compile(&job.path, &job.progress)? else {
        report.findings.stopped = true;
        return Ok(());
    };
    report.sources.input = Source { name: format!("<PTX of {}>", report.file), text: compiled.ptx };
    check_ptx(settings, job, report, compiled.assumptions)
}

/// Checks the PTX in `report.sources.input`. `compilation` is what is assumed about how it was made.
pub fn check_ptx(
    settings: &Settings<'_>,
    job: &Job,
    report: &mut Report,
    compilation: Vec<String>,
) -> Result<(), Failure> {
    job.start_clock();
    let launched = Module::parse(&report.sources.input.text)?.launch(&settings.launch)?;
    report.launch = launched.program.launches.first().map(|launch| LaunchSummary {
        kernel: launch.name.clone(),
        grid: launch.grid,
        block: launch.block,
    });
    report.findings = search(&launched.program, &settings.model.name, job);
    let own = [LEVEL.to_owned()].into_iter().chain(compilation).chain(launched.assumptions);
    report.findings.assumptions.splice(..0, own);
    Ok(())
}

fn search(program: &Program, model: &str, job: &Job) -> Findings {
    let options = match model {
        "ptx" => scopewise_fast::Options::default(),
        "ptx-6.0" => scopewise_fast::Options::ptx_6_0(),
        _ => {
            let gap = Gap {
                message: format!("a kernel cannot be searched under `{model}`: that search has its axioms built in"),
                culprits: Vec::new(),
                help: Some("use `--model ptx` or `--model ptx-6.0`, or reduce the kernel to a litmus test".to_owned()),
            };
            return Findings { gaps: vec![gap], ..Findings::default() };
        }
    };
    scopewise_fast::search(program, &options, &job.progress)
}
