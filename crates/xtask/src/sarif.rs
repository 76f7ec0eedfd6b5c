//! Validates SARIF logs of every kind against the official schema.

use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use xtask::{EXPLAIN_DIRECTORY, Result, root};

/// Calls that need no compiler, from the examples of `explain`.
const CALLS: [&str; 9] = [
    "check --project ../../../../../examples/scopewise.toml",
    "check race.ptx assertion.ptx hang.ptx race.ptx race_fixed.ptx inconclusive.ptx --grid 2",
    "check undefined.ptx --block 32",
    "check ../../../../../examples/reduce.ptx --grid 2 --block 64",
    "check /no/such/file.ptx größer[1].ptx in_order.cat counterexample.toml",
    "fix race.ptx --grid 2",
    "relax race_fixed.ptx --grid 2",
    "mapping counterexample.toml --ops 4",
    "mapping cuda-12.9.0 --ops 4 --source rc11",
];
/// The rules that those calls must give results for.
const RULES: [&str; 9] =
    ["race", "assertion", "hang", "undefined", "counterexample", "inconclusive", "error", "fix", "relax"];

#[derive(clap::Args)]
pub struct Suite {
    /// OASIS's sarif-schema-2.1.0.json
    schema: PathBuf,
    /// The binary under test
    #[arg(long, default_value = crate::RELEASE_BINARY)]
    binary: PathBuf,
}

impl Suite {
    pub fn run(&self) -> Result<()> {
        let (binary, scratch) = (std::path::absolute(&self.binary)?, tempfile::tempdir()?);
        let (mut logs, mut missing) = (Vec::new(), BTreeSet::from(RULES));
        for (index, call) in CALLS.iter().enumerate() {
            let mut command = Command::new(&binary);
            command.current_dir(root().join(EXPLAIN_DIRECTORY)).args(call.split(' ')).arg("--format=sarif");
            let text = command.output()?.stdout;
            let log: Value = serde_json::from_slice(&text).map_err(|error| format!("`{call}`: {error}"))?;
            for result in log["runs"][0]["results"].as_array().into_iter().flatten() {
                missing.remove(result["ruleId"].as_str().unwrap_or_default());
            }
            logs.push(scratch.path().join(format!("{index}.json")));
            fs::write(&logs[index], text)?;
        }
        if !missing.is_empty() {
            return Err(format!("no log has a result for {missing:?}").into());
        }
        let mut validator = Command::new("python3");
        validator.args(["-m", "check_jsonschema", "--schemafile"]).arg(&self.schema).args(&logs);
        if validator.status()?.success() { Ok(()) } else { Err("check-jsonschema did not accept the logs".into()) }
    }
}
