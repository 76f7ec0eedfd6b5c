//! What a kernel's attributes say about the GPU that it is for.

use crate::syntax::Function;

/// Processors that have the same atomic instructions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// gfx8, and gfx9 without what the next three add.
    Gfx9,
    Gfx908,
    Gfx90a,
    /// With gfx950.
    Gfx942,
    Gfx10,
    Gfx11,
    /// gfx120x.
    Gfx12,
    /// None is named, or one that is not listed here.
    Other,
}

#[derive(Clone, Copy, Debug)]
pub struct Target {
    pub family: Family,
    /// The size of a wavefront.
    pub lanes: u8,
    pub has_clusters: bool,
}

fn starts(cpu: &str, prefixes: &[&str]) -> bool {
    cpu.strip_prefix("gfx").is_some_and(|model| prefixes.iter().any(|prefix| model.starts_with(prefix)))
}

impl Family {
    pub fn of(cpu: &str) -> Family {
        match cpu {
            "gfx908" => Family::Gfx908,
            "gfx90a" => Family::Gfx90a,
            "gfx940" | "gfx941" | "gfx942" | "gfx950" | "gfx9-4-generic" => Family::Gfx942,
            _ if starts(cpu, &["8", "90", "9-generic"]) => Family::Gfx9,
            _ if starts(cpu, &["10"]) => Family::Gfx10,
            _ if starts(cpu, &["110", "115", "11-generic"]) => Family::Gfx11,
            _ if starts(cpu, &["120", "12-generic"]) => Family::Gfx12,
            _ => Family::Other,
        }
    }
}

impl Target {
    pub fn of(kernel: &Function) -> Target {
        let cpu = kernel.attribute("target-cpu").unwrap_or_default();
        let has = |feature| kernel.attribute("target-features").is_some_and(|all| all.split(',').any(|f| f == feature));
        let narrow = has("+wavefrontsize32") || starts(cpu, &["1"]) && !has("+wavefrontsize64");
        Target {
            family: Family::of(cpu),
            lanes: if narrow { 32 } else { 64 },
            has_clusters: starts(cpu, &["125", "13"]),
        }
    }
}
