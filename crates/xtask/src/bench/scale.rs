//! How the cost of a kernel with one synchronisation order grows. `docs/figures.md` has the method.

use super::{Bench, Options};
use std::process::Command;
use xtask::{Result, root};

/// Each kernel of `tests/scale/scale.cu`, with a number of laps that takes long enough to time.
const KERNELS: [(&str, u32); 5] =
    [("stencil", 200), ("histogram", 100), ("copies", 100), ("mbarrier", 5), ("grid_barrier", 100)];

pub fn run(options: &Options) -> Result<()> {
    let directory = tempfile::tempdir()?;
    let (bench, ptx) = (Bench { options, directory: directory.path() }, directory.path().join("scale.ptx"));
    std::fs::write(&ptx, crate::fixtures::compile(&root().join("tests/scale/scale.cu"))?)?;
    println!("| Kernel | Laps | CPU s | MB | 10 × block | 10 × grid | 10 × laps |\n|---|---|---|---|---|---|---|");
    for (kernel, laps) in KERNELS {
        let cost = |[block, grid, laps]: [u32; 3]| {
            let sizes = [format!("--block={block}"), format!("--grid={grid}"), format!("--arg={laps}")];
            let mut command = Command::new(&options.suite.binary);
            bench.least(command.args(["check", "--jobs=1", "--arg=buf", "--kernel", kernel]).args(sizes).arg(&ptx))
        };
        let base = cost([100, 4, laps])?;
        print!("| `{kernel}` | {laps} | {:.3} | {:.0} |", base.cpu, base.megabytes);
        for sizes in [[1000, 4, laps], [100, 40, laps], [100, 4, 10 * laps]] {
            let larger = cost(sizes)?;
            print!(" {:.1}, {:.1} |", larger.cpu / base.cpu, larger.megabytes / base.megabytes);
        }
        println!();
    }
    Ok(())
}
