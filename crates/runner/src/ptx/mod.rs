//! Generates the PTX: a test kernel for each GPU, and the tally kernel.

/// Appends a formatted line.
macro_rules! emit {
    ($out:expr, $($format:tt)*) => {{
        $out.push_str(&format!($($format)*));
        $out.push('\n');
    }};
}

mod kernel;
mod tally;
mod thread;

use crate::layout::{WORDS, multiplier};
use crate::plan::Plan;

pub const TALLY_KERNEL: &str = "tally";

pub fn test_kernel(gpu: u32) -> String {
    format!("test{gpu}")
}

impl Plan {
    /// The module that runs the test. It does not depend on the parameters.
    pub fn ptx(&self) -> String {
        let (capability, version, _) = self.target();
        let longest = self.test.threads.iter().map(|thread| thread.instructions.len()).max().unwrap_or(0);
        let mut out = String::new();
        emit!(out, ".version {version}\n.target sm_{capability}\n.address_size 64\n");
        emit!(out, "// The host could change these, so ptxas cannot tell which addresses or operands are equal.");
        emit!(out, ".visible .const .align 8 .u64 zeros[{}];\n", thread::ZEROS_PER_INSTRUCTION * longest + 1);
        for (gpu, _) in (0..).zip(&self.footprints).filter(|(_, footprint)| footprint.clusters > 0) {
            kernel::generate(self, gpu, &mut out);
        }
        tally::generate(self, &mut out);
        out
    }
}

/// Opens a kernel, and loads each parameter into the register of its name.
fn open(plan: &Plan, name: &str, directives: &str, out: &mut String) {
    let buffers = plan.buffers();
    let words = ["seed"].iter().chain(&WORDS).map(|&name| ("u32", name));
    let parameters: Vec<_> = buffers.iter().map(|buffer| ("u64", &*buffer.name)).chain(words).collect();
    let list: Vec<_> = parameters.iter().map(|(ty, name)| format!("  .param .{ty} p_{name}")).collect();
    emit!(out, ".visible .entry {name}(\n{})\n{directives}\n{{", list.join(",\n"));
    for (ty, name) in parameters {
        emit!(out, "  .reg .{ty} %{name}; ld.param.{ty} %{name}, [p_{name}];");
    }
    emit!(out, "  .reg .pred %p, %q;\n  .reg .u32 %t, %u, %instance;\n  .reg .u64 %wide, %result;");
    for location in 0..plan.test.locations.len() {
        emit!(out, "  .reg .u32 %rotation{location};\n  .reg .u64 %address{location};");
        emit!(out, "  mul.lo.u32 %t, %seed, {};\n  mul.hi.u32 %t, %t, %chunks;", multiplier(location));
        emit!(out, "  mul.lo.u32 %rotation{location}, %t, {};", plan.width);
    }
}

/// Finds the locations and the results of `%instance`.
fn locate(plan: &Plan, out: &mut String) {
    for location in (0..plan.test.locations.len()).filter(|&location| plan.keeper(location).is_none()) {
        let stride = if location.is_multiple_of(2) { "%even" } else { "%odd" };
        emit!(out, "  add.u32 %t, %instance, %rotation{location};\n  sub.u32 %u, %t, %instances;");
        emit!(out, "  min.u32 %t, %t, %u;\n  mul.lo.u32 %t, %t, {stride};");
        emit!(out, "  mad.wide.u32 %address{location}, %t, 4, %location{location};");
    }
    emit!(out, "  mad.wide.u32 %result, %instance, 4, %results;");
}

/// The operand for the word of `%instance` in a row of the results.
fn result(plan: &Plan, row: usize) -> String {
    format!("[%result+{}]", 4 * row * plan.max_instances() as usize)
}
