//! Checks kernels with the fast search.

use super::{Settings, remedy};
use crate::batch::Job;
use crate::{clang, files, nvcc};
use scopewise_launch::{FrontEnd, Launched, Vendor};
use scopewise_platform::Platform;
use scopewise_program::{InputError, Program};
use scopewise_remedy::Draft;
use scopewise_report::{Failure, Findings, Gap, Goal, LaunchSummary, Report, Shape, Source};
use scopewise_scenario::{check_cooperative, check_vendor, place_launch};
use std::path::Path;

const PTX_LEVEL: &str = "the compiled PTX is what runs: the verdict is about it, not about the C++ or other source";
const ALREADY_COMPILED: &str =
    "the file is already compiled as wanted: `-D`, `-I`, `--arch` and flags do not change it";
const ONLY_THESE_ARGUMENTS: &str =
    "it holds only for the arguments given: choose them so that every loop repeats and every queue wraps round";
const NO_AMD_PLATFORM: &str =
    "every atomic does what it says, which on AMD depends on the machine and the memory: `--platform` checks that";

/// What a file of kernels is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Cuda,
    Ptx,
    Hip,
    LlvmIr,
}

impl Language {
    pub fn of(path: &Path) -> Option<Language> {
        match super::extension(path).as_str() {
            "cu" => Some(Language::Cuda),
            "ptx" => Some(Language::Ptx),
            "hip" => Some(Language::Hip),
            "ll" => Some(Language::LlvmIr),
            _ => None,
        }
    }

    pub fn vendor(self) -> Vendor {
        match self {
            Language::Cuda | Language::Ptx => Vendor::Nvidia,
            Language::Hip | Language::LlvmIr => Vendor::Amd,
        }
    }

    pub fn is_compiled(self) -> bool {
        matches!(self, Language::Cuda | Language::Hip)
    }
}

/// A file of kernels, parsed.
pub struct Kernels {
    pub front_end: Box<dyn FrontEnd>,
    /// What is assumed about how it was made.
    pub assumptions: Vec<String>,
}

/// Compiles `path` if need be, and leaves what the front end read in `report.sources.input`. `None` if it was stopped.
pub fn load(
    (path, language): (&Path, Language),
    (compiler, clang): (&nvcc::Options, &clang::Options),
    platform: Option<&Platform>,
    job: &Job,
    report: &mut Report,
) -> Result<Option<Kernels>, Failure> {
    let name = path.to_string_lossy().into_owned();
    let mut assumptions = vec![PTX_LEVEL.to_owned()];
    report.sources.input = Source { name: name.clone(), text: String::new() };
    match language {
        Language::Cuda => {
            let compile = || Ok(compiler.compile(path, &job.progress)?.map(|it| (it.ptx, it.assumptions)));
            let Some((text, assumed)) = job.compilations.once(path, compiler, None, compile)? else {
                report.findings.stopped = true;
                return Ok(None);
            };
            report.sources.input = Source { name: format!("<PTX of {name}>"), text };
            assumptions.extend(assumed);
        }
        Language::Ptx => report.sources.input.text = files::read_text(path)?,
        Language::Hip | Language::LlvmIr => {
            return super::amd::load((path, language), (compiler, clang), platform, job, report);
        }
    }
    job.start_clock();
    let front_end = Box::new(files::parse_ptx(&report.sources.input.text, path)?);
    Ok(Some(Kernels { front_end, assumptions }))
}

/// Checks the one launch that the options describe.
pub fn check(settings: &Settings<'_>, language: Language, job: &Job, report: &mut Report) -> Result<(), Failure> {
    let (vendor, platform) = (language.vendor(), settings.platform.as_ref());
    let model = model(settings, vendor, report)?;
    platform.map_or(Ok(()), |platform| check_vendor(vendor, platform))?;
    remedy::check_language(settings, language)?;
    let fits = |grid| if settings.launch.cooperative { check_cooperative(grid, settings.resident) } else { Ok(()) };
    fits(settings.launch.grid)?;
    let Some(kernels) = load((&job.path, language), (settings.nvcc, settings.clang), platform, job, report)? else {
        return Ok(());
    };
    let names = files::source_names(&*kernels.front_end, &settings.launch, &job.path)?;
    let mut launched = launch(&*kernels.front_end, None, settings)?;
    names.apply(&mut launched.program);
    report.launch = launched.program.launches.first().map(|launch| LaunchSummary {
        kernel: launch.name.clone(),
        grid: launch.grid,
        block: launch.block,
        cluster: launch.cluster,
    });
    if let Some(goal) = settings.goal {
        let sources = |name: &str| Some(files::find_source(name, job.path.parent()?)?.1);
        let draft = Draft::kernel(&report.sources.input.text, launched.program, &sources)?;
        let check: remedy::Check = &|text, variant, job| {
            let shape = variant.map(|variant| variant.shape);
            shape.map_or(Ok(()), |(grid, _)| fits(grid))?;
            let mut launched = launch(&files::parse_ptx(text, &job.path)?, shape, settings)?;
            names.apply(&mut launched.program);
            variant.inspect(|variant| variant.fill(&mut launched.program));
            Ok(search_counting(&launched.program, model, settings, job, variant.is_some_and(|it| it.counts_every_read)))
        };
        (report.remedy, report.findings) = match (goal, language) {
            (Goal::Fix, Language::Cuda) => remedy::repair(&draft, settings, job, &sources, check),
            _ => remedy::advise(goal, &draft, job, check),
        };
        let has_arguments = !settings.launch.args.is_empty();
        if let Some(remedy) = report.remedy.as_mut().filter(|remedy| has_arguments && !remedy.edits.is_empty()) {
            remedy.notes.insert(0, ONLY_THESE_ARGUMENTS.to_owned());
        }
    } else {
        report.findings = search(&launched.program, model, settings, job);
    }
    report.findings.assumptions.splice(..0, kernels.assumptions.into_iter().chain(launched.assumptions));
    if !language.is_compiled() && (settings.nvcc.shapes_code() || !settings.clang.flags.is_empty()) {
        report.findings.assumptions.push(ALREADY_COMPILED.to_owned());
    }
    Ok(())
}

/// The launch that the options describe, with another grid and block if `shape` gives them.
pub fn launch(front_end: &dyn FrontEnd, shape: Option<Shape>, settings: &Settings<'_>) -> Result<Launched, InputError> {
    let mut options = settings.launch.clone();
    (options.grid, options.block) = shape.unwrap_or((options.grid, options.block));
    let mut launched = scopewise_launch::launch(front_end, &options)?;
    match &settings.platform {
        Some(platform) => place_launch(&mut launched, platform)?,
        None => launched.assumptions.extend((front_end.vendor() == Vendor::Amd).then(|| NO_AMD_PLATFORM.to_owned())),
    }
    Ok(launched)
}

/// The name of the model for this vendor's code, which the report is told too.
pub fn model<'a>(settings: &Settings<'a>, vendor: Vendor, report: &mut Report) -> Result<&'a str, InputError> {
    let (own, foreign): (_, &[_]) = match vendor {
        Vendor::Nvidia => ("ptx", &["amdgpu"]),
        Vendor::Amd => ("amdgpu", &["ptx", "ptx-6.0"]),
    };
    let model = settings.named_model.unwrap_or(own);
    if foreign.contains(&model) {
        return Err(InputError::new(format!("the model `{model}` is for another vendor's code"))
            .help(format!("leave `--model` out, which here means `{own}`")));
    }
    report.model = Some(model.to_owned());
    Ok(model)
}

pub fn search(program: &Program, model: &str, settings: &Settings<'_>, job: &Job) -> Findings {
    search_counting(program, model, settings, job, false)
}

fn search_counting(program: &Program, model: &str, settings: &Settings<'_>, job: &Job, every_read: bool) -> Findings {
    let options = match model {
        "ptx" => scopewise_fast::Options::default(),
        "ptx-6.0" => scopewise_fast::Options::ptx_6_0(),
        "amdgpu" => scopewise_fast::Options::amdgpu(),
        _ => {
            let gap = Gap {
                message: format!("a kernel cannot be searched under `{model}`: that search has its axioms built in"),
                culprits: Vec::new(),
                help: Some(
                    "use `--model ptx`, `ptx-6.0` or `amdgpu`, or reduce the kernel to a litmus test".to_owned(),
                ),
            };
            return Findings { gaps: vec![gap], ..Findings::default() };
        }
    };
    let options = settings.assumptions.iter().copied().fold(options, scopewise_fast::Options::assume);
    let options = options.progress(settings.progress).every_read_counts(every_read);
    // A trial of `fix` or `relax` is settled by its first fault.
    let options = options.strict(settings.strict || every_read).first_fault_only(settings.goal.is_some());
    scopewise_fast::search(program, &options.jobs(job.threads), &job.progress)
}
