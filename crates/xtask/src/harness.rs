//! Checks what `run` generates for litmus tests, as far as that can be done without a GPU.

use crate::conformance::Suite;
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use xtask::{Result, files, reports, root, summary};

/// Between them: every instruction on a CPU, a CPU's loop, and several GPUs.
const REPRODUCED: [&str; 3] = ["every-instruction", "cpu-message", "peers-message"];

/// Our own tests for the GPU.
pub fn own_tests() -> Result<Vec<PathBuf>> {
    files(&root().join("tests/hardware"), &["litmus"])
}

/// What the runner says that it cannot express, if that is why a test did not run.
pub fn refusal(report: &Value) -> Option<&str> {
    report["error"]["message"].as_str()?.strip_prefix("the hardware runner cannot express ")
}

pub fn run(suite: &Suite) -> Result<()> {
    let required = [own_tests()?, files(&suite.shared.join("litmus/hardware"), &["litmus"])?].concat();
    let tests = [&required[..], &suite.dartagnan_tests()?].concat();
    let share = tests.len().div_ceil(thread::available_parallelism()?.get());
    let results: Vec<_> = thread::scope(|scope| {
        let one = |test: &PathBuf| assemble(suite, test).map_err(|error| format!("{}: {error}", test.display()));
        let workers: Vec<_> =
            tests.chunks(share).map(|tests| scope.spawn(move || tests.iter().map(one).collect::<Vec<_>>())).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("assembling does not panic")).collect()
    });
    let assembled = results.into_iter().collect::<std::result::Result<Vec<bool>, String>>()?;
    if let Some((test, _)) = required.iter().zip(&assembled).find(|(_, assembled)| !**assembled) {
        return Err(format!("{} is refused", test.display()).into());
    }
    let count = assembled.iter().filter(|&&assembled| assembled).count();
    println!("ptxas assembles {count} of {} tests; the runner refuses the others by name", tests.len());

    let scratch = tempfile::tempdir()?;
    for name in REPRODUCED {
        build_reproducer(suite, &root().join(format!("tests/hardware/{name}.litmus")), scratch.path())?;
        println!("the reproducer of {name} compiles");
    }
    Ok(())
}

fn emit(suite: &Suite, test: &Path, to: &Path) -> Result<Value> {
    Ok(reports(&suite.binary, "run", &[test.into()], &["--emit".as_ref(), to.as_os_str()])?.remove(0))
}

/// `false` if the test is refused.
fn assemble(suite: &Suite, test: &Path) -> Result<bool> {
    let scratch = tempfile::tempdir()?;
    let ptx = scratch.path().join("test.ptx");
    let report = emit(suite, test, &ptx)?;
    if report["verdict"] != "ok" {
        return refusal(&report).map(|_| false).ok_or_else(|| summary(&report).into());
    }
    ptxas(&ptx, &["-arch=sm_90"]).map(|()| true)
}

/// Has ptxas assemble a file, beside itself.
pub fn ptxas(ptx: &Path, options: &[&str]) -> Result<()> {
    let mut ptxas = Command::new(crate::nvcc().with_file_name("ptxas"));
    succeed(ptxas.args(options).args(["-Werror", "-o"]).arg(ptx.with_extension("cubin")).arg(ptx))
}

/// Returns the program, which is in `directory`.
pub fn build_reproducer(suite: &Suite, test: &Path, directory: &Path) -> Result<PathBuf> {
    let source = directory.join("reproducer.cu");
    let report = emit(suite, test, &source)?;
    if report["verdict"] != "ok" {
        return Err(format!("{}: {}", test.display(), summary(&report)).into());
    }
    build(&source, directory, &["-Werror=all-warnings", "-Xcompiler=-Wall,-Wextra"])
}

/// Compiles and links a program into `directory`.
pub fn build(source: &Path, directory: &Path, flags: &[&str]) -> Result<PathBuf> {
    let (nvcc, program) = (crate::nvcc(), directory.join(source.file_stem().ok_or("a source must be a file")?));
    let mut command = Command::new(&nvcc);
    // The toolkit's Python packages keep the runtime in `lib`, where nvcc does not look.
    command.arg("-L").arg(nvcc.with_file_name("../lib"));
    succeed(command.args(["-O2", "-arch=sm_90"]).args(flags).arg(source).arg("-o").arg(&program)).map(|()| program)
}

fn succeed(command: &mut Command) -> Result<()> {
    let output = command.output().map_err(|error| format!("{}: {error}", command.get_program().display()))?;
    if output.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&output.stderr).into()) }
}
