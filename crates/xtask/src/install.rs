//! Installs scopewise as its users do, and checks a kernel with it outside the checkout.

use serde_json::Value;
use std::env;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use xtask::{Label, Result, files, root, summary};

/// A faulty kernel and its twin. They use libcu++, whose headers are a wheel of their own.
const KERNELS: [&str; 2] = ["tests/kernels/spsc_queue.bad.cu", "tests/kernels/spsc_queue.good.cu"];

#[derive(clap::Args)]
pub struct Options {
    /// The maturin that builds the wheel
    #[arg(long, default_value = "maturin")]
    maturin: PathBuf,
    /// Also try `pip install --user` and `--target`, the sdist, and `cargo install --git` of the last commit
    #[arg(long)]
    full: bool,
    /// Build without the release profile, which takes minutes
    #[arg(long)]
    debug: bool,
}

/// A directory outside the checkout.
struct Scratch<'a>(&'a Path);

pub fn run(options: &Options) -> Result<()> {
    let directory = tempfile::tempdir()?;
    let scratch = Scratch::new(directory.path())?;
    let profile = if options.debug { "--profile=dev" } else { "--profile=release" };
    execute(
        Command::new(&options.maturin).current_dir(root()).args(["build", profile, "--out"]).arg(scratch.at("dist")),
    )?;
    let wheel = format!("{}[nvcc]", files(&scratch.at("dist"), &["whl"])?[0].display());

    execute(Command::new("python3").args(["-m", "venv", "--without-pip"]).arg(scratch.at("venv")))?;
    execute(pip(Some(&scratch.at("venv/bin/python"))).arg(&wheel))?;
    scratch.prove("a new virtual environment", "venv/bin/scopewise", None)?;
    // As pipx and uv do.
    symlink(scratch.at("venv/bin/scopewise"), scratch.at("link"))?;
    let report = scratch.check(scratch.command("link").env("PATH", scratch.at("nowhere")), KERNELS[0])?;
    if !summary(&report).contains("needs a host C++ compiler") {
        return Err(format!("through a link, without gcc: {}", summary(&report)).into());
    }
    println!("through a link, without gcc: {}", summary(&report));
    if options.full { full(options, &scratch, &wheel) } else { Ok(()) }
}

fn full(options: &Options, scratch: &Scratch<'_>, wheel: &str) -> Result<()> {
    execute(pip(None).arg("--target").arg(scratch.at("packages")).arg(wheel))?;
    scratch.prove("--target", "packages/bin/scopewise", None)?;
    execute(pip(None).env("PYTHONUSERBASE", scratch.at("user")).args(["--user", "--ignore-installed", wheel]))?;
    scratch.prove("--user", "user/bin/scopewise", None)?;

    // Whatever the build reads must be in the sdist.
    execute(Command::new(&options.maturin).current_dir(root()).args(["sdist", "--out"]).arg(scratch.at("dist")))?;
    let sdist = &files(&scratch.at("dist"), &["gz"])?[0];
    fs::create_dir(scratch.at("sdist"))?;
    execute(Command::new("tar").current_dir(scratch.at("sdist")).args(["--strip-components=1", "-xzf"]).arg(sdist))?;
    execute(scratch.cargo("sdist").args(["check", "--quiet", "--locked", "--package=scopewise"]))?;

    let url = format!("file://{}", root().canonicalize()?.display());
    let mut install = scratch.cargo("");
    install.args(["install", "--quiet", "--locked", "--git", &url, "scopewise", "--root"]).arg(scratch.at("cargo"));
    execute(install.args(options.debug.then_some("--debug")))?;
    if fs::read_dir(scratch.at("cargo/bin"))?.count() != 1 {
        return Err("`cargo install` installed more than the one binary".into());
    }
    scratch.prove("cargo install --git", "cargo/bin/scopewise", Some(&scratch.at("packages/nvidia/cu13")))
}

impl<'a> Scratch<'a> {
    fn new(directory: &'a Path) -> Result<Self> {
        // The machine's own PATH may have an nvcc, so the one that is used has nothing but gcc.
        let path = env::var_os("PATH").unwrap_or_default();
        let gcc = env::split_paths(&path).map(|at| at.join("gcc")).find(|gcc| gcc.is_file()).ok_or("no gcc on PATH")?;
        fs::create_dir(directory.join("path"))?;
        symlink(gcc, directory.join("path/gcc"))?;
        Ok(Scratch(directory))
    }

    fn at(&self, path: &str) -> PathBuf {
        self.0.join(path)
    }

    fn cargo(&self, directory: &str) -> Command {
        let mut command = Command::new(env!("CARGO"));
        command.current_dir(self.at(directory)).env("CARGO_TARGET_DIR", self.at("target"));
        command.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0").env("CARGO_PROFILE_DEV_DEBUG", "0");
        command
    }

    fn command(&self, binary: &str) -> Command {
        let mut command = Command::new(self.at(binary));
        command.current_dir(self.0).env_clear().env("PATH", self.at("path"));
        command
    }

    fn check(&self, command: &mut Command, kernel: &str) -> Result<Value> {
        fs::copy(root().join(kernel), self.at("kernel.cu"))?;
        command.args(["check", "kernel.cu", "--format=json"]).args(Label::read(&self.at("kernel.cu"))?.options);
        Ok(serde_json::from_slice(&command.output()?.stdout)?)
    }

    /// Fails unless `binary` gives each kernel its verdict. No variable is set but PATH, and CUDA_HOME to `toolkit`.
    fn prove(&self, what: &str, binary: &str, toolkit: Option<&Path>) -> Result<()> {
        for kernel in KERNELS {
            let report = self.check(self.command(binary).envs(toolkit.map(|path| ("CUDA_HOME", path))), kernel)?;
            let label = Label::read(&root().join(kernel))?;
            if !label.accepts(&report) {
                return Err(format!("{what}: {kernel}: expected {}, got {}", label.expect, summary(&report)).into());
            }
            println!("{what}: {kernel}: as expected ({})", label.expect);
        }
        Ok(())
    }
}

/// `pip install`, for `python` or else for the one on PATH.
fn pip(python: Option<&Path>) -> Command {
    let mut command = Command::new("python3");
    command.args(["-m", "pip", "--quiet", "--disable-pip-version-check"]).env("PIP_ROOT_USER_ACTION", "ignore");
    if let Some(python) = python {
        command.arg("--python").arg(python);
    }
    command.args(["install", "--no-warn-script-location"]);
    command
}

fn execute(command: &mut Command) -> Result<()> {
    let start = Instant::now();
    let status = command.status().map_err(|error| format!("{}: {error}", command.get_program().display()))?;
    if !status.success() {
        return Err(format!("{command:?} failed ({status})").into());
    }
    let words: Vec<_> = command.get_args().map(|word| word.to_string_lossy()).collect();
    println!("{:5.1} s  {} {}", start.elapsed().as_secs_f64(), command.get_program().display(), words.join(" "));
    Ok(())
}
