//! `probe`, and `run` on kernels, against a mock of the CUDA driver.

#![cfg(target_os = "linux")]

mod kernels;
mod probe;

use serde_json::Value;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};
use tempfile::TempDir;

const LIBRARY: &str = "libcuda.so.1";

/// The directory that holds the mock. It is renamed into place, since other processes may be using the last one.
static MOCK: LazyLock<PathBuf> = LazyLock::new(|| {
    let directory = Path::new(env!("CARGO_TARGET_TMPDIR")).join("mock-driver");
    fs::create_dir_all(&directory).unwrap();
    let scratch = TempDir::new_in(&directory).unwrap();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/gpu_commands/mock_driver.rs");
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--edition=2024", "--crate-type=cdylib", "-O", "-Dwarnings"]).arg(source);
    assert!(rustc.arg("-o").arg(scratch.path().join(LIBRARY)).status().unwrap().success());
    fs::rename(scratch.path().join(LIBRARY), directory.join(LIBRARY)).unwrap();
    directory
});

/// A working directory on a machine whose driver is the mock.
struct Machine(TempDir);

impl Machine {
    fn new() -> Machine {
        Machine(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, contents: &str) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    /// The arguments have no blanks in them.
    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scopewise"));
        command.env_clear().env("LD_LIBRARY_PATH", &*MOCK).current_dir(&self.0).args(arguments.split(' '));
        command
    }
}

/// Asserts the exit status, and returns standard output and standard error.
#[track_caller]
fn expect(command: &mut Command, expected: i32) -> [String; 2] {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let streams = [stdout, stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(status.code(), Some(expected), "{}", streams.concat());
    streams
}

fn reports(stdout: &str) -> Vec<Value> {
    stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn without_a_driver_or_a_gpu_both_commands_say_so() {
    let machine = Machine::new();
    // A library that cannot be loaded hides a real one.
    machine.write(LIBRARY, "");
    machine.write("k.cu", "");
    machine.write("k.ptx", ".version 8.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }");
    for (variable, value, words) in [
        ("LD_LIBRARY_PATH", ".", "this machine has no working CUDA driver ("),
        ("MOCK_INIT", "34", "no working CUDA driver (libcuda.so.1 is only the toolkit's stub)"),
        ("MOCK_INIT", "803", "no working CUDA driver (`cuInit` failed: it went wrong"),
        ("MOCK_INIT", "100", "the CUDA driver sees no GPU"),
    ] {
        for arguments in ["probe", "run k.cu", "run k.ptx"] {
            let [stdout, stderr] = expect(machine.command(arguments).env(variable, value), 2);
            assert!(stdout.is_empty() && stderr.contains(words) && stderr.contains("help: "), "{arguments}: {stderr}");
        }
        let [stdout, _] = expect(machine.command("run k.ptx --format=json").env(variable, value), 2);
        assert!(reports(&stdout)[0]["error"]["message"].as_str().unwrap().contains(words));
    }
}
