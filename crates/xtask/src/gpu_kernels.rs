//! Checks `probe`, and `run` on kernels, on a real GPU of sm_90 or later.

use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use xtask::Result;

const KERNELS: &str = include_str!("../gpu/kernels.cu");
/// How long the kernel `slow` takes if nothing ends it.
const SLOW: Duration = Duration::from_secs(15);
/// A quick kernel, which takes another one's name to follow it in a call. The driver would refuse its comment.
const QUICK: &str = ".version 8.0 // é\n.target sm_90\n.address_size 64\n.visible .entry NAME() { ret; }\n";

struct Suite {
    binary: PathBuf,
    directory: tempfile::TempDir,
    wrong: usize,
}

pub fn run(binary: &Path) -> Result<()> {
    let mut suite = Suite { binary: std::path::absolute(binary)?, directory: tempfile::tempdir()?, wrong: 0 };
    let directory = suite.directory.path();
    fs::write(directory.join("k.cu"), KERNELS)?;
    fs::write(directory.join("quick.ptx"), QUICK.replace("NAME", "slow") + ".visible .entry fails_rarely() { ret; }")?;
    fs::write(directory.join("bad.ptx"), QUICK.replace("NAME", "k").replace("ret;", "\nfrobnicate;"))?;
    let mut nvcc = Command::new(crate::nvcc());
    if !nvcc.current_dir(directory).args(["-ptx", "-lineinfo", "-arch=sm_90", "k.cu"]).status()?.success() {
        return Err("nvcc cannot compile the kernels".into());
    }
    suite.probe()?;
    suite.contents()?;
    suite.faults()?;
    suite.endings()?;
    if suite.wrong == 0 { Ok(()) } else { Err("the GPU's kernel suite failed".into()) }
}

impl Suite {
    fn probe(&mut self) -> Result<()> {
        let text = String::from_utf8(Command::new(&self.binary).arg("probe").output()?.stdout)?;
        let parsed = scopewise_platform::Platform::parse(&text);
        let is_known = parsed.is_ok_and(|platform| platform.gpus[0].host_native_atomic_supported.is_some());
        self.judge("probe", is_known, &text);
        Ok(())
    }

    fn contents(&mut self) -> Result<()> {
        let outcome = |values: Value| json!({"verdict": "ok", "distinct": 1, "histogram": [{"outcome": values}]});
        let reset = json!({
            "arg0[1]": 8, "arg0[2]": 6, "arg2[8]": 1.5, "arg2[9]": 3.0, "calls": 6, "own": 1, "odd[2]": 4, "total": 1.5
        });
        self.expect("k.ptx --kernel=reset --arg=buf:i32=7,8,9 --arg=-3 --arg=buf:f32=fill:1.5", &[outcome(reset)])?;
        self.expect("k.cu --kernel=stack_atomic --block=8", &[outcome(json!({"arg0[0]": 0, "arg0[7]": 8}))])?;
        self.expect("k.ptx --kernel=grid_sync --grid=100", &[outcome(json!({"arg0[0]": 100, "arg0[1]": 100}))])?;
        self.expect("k.ptx --kernel=clustered --grid=4", &[outcome(json!({"arg0[2]": 1, "arg0[3]": 2}))])?;
        self.expect("k.ptx --kernel=prints", &[outcome(json!({"arg0[0]": 1}))])?;
        self.expect("k.ptx --kernel=fills --grid=4096 --block=1024", &[outcome(json!({"arg0[1023]": 1}))])?;
        self.expect("k.ptx --kernel=nothing", &[outcome(json!({}))])?;
        self.expect(
            "k.ptx --kernel=tickets --grid=1000",
            &[json!({"histogram": [{"outcome": {"arg0[0]": 1000}}, {}]})],
        )?;
        self.expect("k.ptx --kernel=last_wins --grid=1000", &[json!({"verdict": "ok", "histogram": [{}, {}]})])
    }

    fn faults(&mut self) -> Result<()> {
        let at = |code: &str| {
            let line = KERNELS.lines().position(|line| line.contains(code)).map(|index| index + 1);
            json!({"faults": [{"kind": "assertion", "locations": [{"file": "k.cu", "line": line}]}]})
        };
        let undefined = |message: &str| json!({"faults": [{"kind": "undefined", "message": message}]});
        let error = |message: &str| json!({"error": {"message": message}});
        self.expect("k.ptx --kernel=fails --grid=2 --block=5", &[at("threadIdx.x < 3")])?;
        self.expect("k.ptx --kernel=traps", &[at("__trap")])?;
        self.expect("k.ptx quick.ptx --kernel=fails_rarely", &[at("fails_rarely"), json!({"verdict": "ok"})])?;
        self.expect("k.ptx --kernel=stores --arg=null --arg=0", &[undefined("illegal memory access")])?;
        self.expect("k.ptx --kernel=stores --arg=buf --arg=1", &[undefined("misaligned")])?;
        self.expect("k.ptx --kernel=stores --arg=buf:8 --arg=8", &[undefined("outside `data`")])?;
        self.expect("k.ptx --kernel=counts", &[error("`n` is an integer")])?;
        self.expect("k.ptx --kernel=clustered --grid=3", &[error("not made of whole clusters")])?;
        self.expect("bad.ptx", &[json!({"error": {"message": "frobnicate", "locations": [{"line": 5}]}})])
    }

    fn endings(&mut self) -> Result<()> {
        let start = Instant::now();
        let ended = json!({"verdict": "inconclusive", "gaps": [{"message": "launch 1 still running"}]});
        self.expect("k.ptx quick.ptx --kernel=slow --time-limit=0.5", &[ended, json!({"verdict": "ok"})])?;
        let elapsed = start.elapsed();
        self.judge("the slow kernel is ended", elapsed < SLOW, &format!("it took {elapsed:?}"));
        Ok(())
    }

    /// Runs with these arguments, which have no blanks in them, and compares the report on each file.
    fn expect(&mut self, arguments: &str, wanted: &[Value]) -> Result<()> {
        let mut command = Command::new(&self.binary);
        command.current_dir(&self.directory).args(["run", "--format=json", "--seconds=0.2"]).args(arguments.split(' '));
        let (start, stdout) = (Instant::now(), String::from_utf8(command.output()?.stdout)?);
        let reports = stdout.lines().map(serde_json::from_str::<Value>).collect::<serde_json::Result<Value>>()?;
        let name = format!("{arguments} ({:.1} s)", start.elapsed().as_secs_f64());
        self.judge(&name, covers(&reports, &json!(wanted)), &stdout);
        Ok(())
    }

    fn judge(&mut self, name: &str, right: bool, found: &str) {
        self.wrong += usize::from(!right);
        println!("{name}: {}", if right { "as expected".to_owned() } else { format!("WRONG: {found:.2000}") });
    }
}

/// Whether `found` has the fields, the first elements and the words of `wanted`.
fn covers(found: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => found.is_object() && fields.iter().all(|(name, value)| covers(&found[name], value)),
        Value::Array(elements) => elements.iter().enumerate().all(|(index, value)| covers(&found[index], value)),
        Value::String(words) => found.as_str().is_some_and(|text| text.contains(words)),
        _ => found == wanted,
    }
}
