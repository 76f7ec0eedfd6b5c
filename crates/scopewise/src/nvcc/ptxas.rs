//! Asks ptxas how many registers a kernel gets.

use super::{Options, toolkit_program, wait};
use scopewise_launch::Resources;
use scopewise_report::Progress;
use std::env;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Stdio};

impl Options {
    /// Assembles `kernel` of `ptx` for `arch`. `None` if there is no ptxas, or it fails.
    pub fn assemble(&self, ptx: &str, kernel: &str, arch: &str, progress: &Progress) -> Option<Resources> {
        let scratch = tempfile::Builder::new().prefix("scopewise-").tempdir().ok()?;
        let directory = std::path::absolute(scratch.path()).ok()?;
        let [input, cubin, log] = ["unit.ptx", "unit.cubin", "log"].map(|name| directory.join(name));
        fs::write(&input, ptx).ok()?;
        let mut command;
        if self.flags.is_empty() {
            command = Command::new(self.find_ptxas()?);
            command.arg("--verbose").arg(format!("--entry={kernel}"));
        } else {
            // Only nvcc knows which of its flags reach ptxas, as `-maxrregcount` does.
            command = Command::new(self.find().ok()?);
            command.args(["-cubin", "-Xptxas", "--verbose"]).args(&self.flags);
        }
        let is_word = arch.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        command
            .arg(is_word.then(|| format!("-arch={arch}"))?)
            .arg(&input)
            .arg("-o")
            .arg(&cubin)
            .env("TMPDIR", &directory);
        let log_file = File::create(&log).ok()?;
        command.stdin(Stdio::null()).stdout(log_file.try_clone().ok()?).stderr(log_file);
        wait(&mut command, progress).ok()?.filter(|status| status.success())?;
        resources(&String::from_utf8_lossy(&fs::read(&log).ok()?), kernel)
    }

    /// The one beside nvcc, which is the one that it would run, or else one that is found as nvcc is.
    fn find_ptxas(&self) -> Option<PathBuf> {
        let nvcc = self.find().ok();
        let places = [nvcc.clone(), nvcc.and_then(|nvcc| nvcc.canonicalize().ok())].into_iter().flatten();
        let mut beside = places.map(|nvcc| nvcc.with_file_name(format!("ptxas{}", env::consts::EXE_SUFFIX)));
        beside.find(|ptxas| ptxas.is_file()).or_else(|| toolkit_program("ptxas"))
    }
}

/// Reads `Used 12 registers, used 1 barriers` from the part of the log that is about `kernel`.
fn resources(log: &str, kernel: &str) -> Option<Resources> {
    let (_, about) = log.split_once(&format!("Compiling entry function '{kernel}'"))?;
    let used = about.split("Compiling entry function").next()?.lines().find_map(|line| line.split_once("Used "))?.1;
    let count = |noun| {
        used.split(", ").find_map(|part| part.trim().strip_suffix(noun)?.split_whitespace().last()?.parse().ok())
    };
    Some(Resources { registers: count("registers")?, barriers: count("barriers") })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_has_its_own_counts() {
        let log = "ptxas info    : Compiling entry function 'k2' for 'sm_90'\n\
                   ptxas info    : Used 12 registers, used 1 barriers, 320 bytes smem\n\
                   ptxas info    : Compiling entry function 'silent' for 'sm_90'\n\
                   ptxas info    : Compiling entry function 'k' for 'sm_90'\r\n\
                   ptxas info    : Used 40 registers\r\n";
        assert_eq!(resources(log, "k2"), Some(Resources { registers: 12, barriers: Some(1) }));
        assert_eq!(resources(log, "k"), Some(Resources { registers: 40, barriers: None }));
        assert_eq!([resources(log, "silent"), resources(log, "absent")], [None, None]);
    }
}
