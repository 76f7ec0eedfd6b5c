//! `fix` and `relax` on the conformance kernels.

use crate::harness::ptxas;
use serde_json::Value;
use std::path::Path;
use std::time::Instant;
use xtask::{Label, Result, check, read, reports, summary};

/// The faulty kernels whose twin differs only in orders, scopes, fences, waits or added barriers.
const REPAIRABLE: [&str; 12] = [
    "async_copy",
    "block_scope_counter",
    "cub_reduce_reuse",
    "grid_reduce",
    "histogram",
    "last_block_reduce",
    "load_buffering",
    "rust_handoff",
    "smem_reuse_in_loop",
    "spinlock_no_acquire",
    "tma_stage_reuse",
    "triton_lock",
];

/// Repairs or relaxes the kernel called `name`, and says how that went. What is written must pass `check`
/// and assemble.
pub fn try_on(binary: &Path, name: &str, file: &Path, label: &Label) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let output = scratch.path().join("edited.ptx");
    let options = [&label.options[..], &[format!("--output={}", output.display())]].concat();
    let (command, start) = (if label.expect == "ok" { "relax" } else { "fix" }, Instant::now());
    let report = reports(binary, command, &[file.to_owned()], &options)?.remove(0);
    let seconds = start.elapsed().as_secs_f64();
    let pair = name.split('.').next().unwrap_or_default();
    let expected = if command == "relax" || REPAIRABLE.contains(&pair) { "ok" } else { "fault" };
    if report["verdict"] != expected {
        return Err(format!("`{command}` should give {expected}, and gives {}", summary(&report)).into());
    } else if expected == "fault" {
        return Ok(format!("fix {seconds:.2} s, no repair"));
    }
    let again = check(binary, std::slice::from_ref(&output), &label.options)?.remove(0);
    if again["verdict"] != "ok" {
        return Err(format!("what `{command}` wrote is {}", summary(&again)).into());
    }
    // Triton's target is sm_90a, and Rust's panics are left to the linker.
    ptxas(&output, &["-arch=sm_90a", "--compile-only"])?;
    if (command, pair) == ("relax", "last_block_reduce") {
        let text = read(&output)?;
        let (before, after) = text.split_once("atom.").ok_or("the ticket is gone")?;
        if !(before.contains("fence.") && after.contains("fence.")) {
            return Err("`relax` leaves a side of the ticket without a fence".into());
        }
    }
    Ok(format!("{command} {seconds:.2} s, edits: {}", report["edits"].as_array().map_or(0, Vec::<Value>::len)))
}
