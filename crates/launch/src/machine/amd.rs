//! AMD's architectures. A multiprocessor is what HIP counts as one: a compute unit, or from gfx10 on a pair of them.

use super::{Machine, Multiprocessor};
use crate::Vendor;

pub(super) fn machine(arch: &str) -> Machine {
    // A target may have features after it, as in `gfx90a:xnack+`.
    let arch = arch.split(':').next().unwrap_or_default();
    let is = |prefixes: &[&str]| prefixes.iter().any(|prefix| arch.starts_with(prefix));
    let multiprocessors = match arch {
        "gfx900" => 56..=64,
        "gfx906" => 60..=64,
        "gfx908" => 120..=120,
        "gfx90a" => 104..=110,
        "gfx942" => 80..=304,
        "gfx950" => 128..=256,
        "gfx1030" => 27..=40,
        "gfx1100" => 35..=48,
        "gfx1200" => 14..=16,
        "gfx1201" => 24..=32,
        _ => 1..=u32::MAX,
    };
    let shared_bytes = if arch == "gfx950" { 160 << 10 } else { 64 << 10 };
    // Each has four SIMDs, which hold 8 to 20 wavefronts.
    let (warps, units) = match arch {
        _ if is(&["gfx90a", "gfx94", "gfx95"]) => (32, 1),
        _ if is(&["gfx8", "gfx9"]) => (40, 1),
        _ if is(&["gfx103", "gfx11", "gfx120"]) => (64, 2),
        _ => (80, 2),
    };
    let multiprocessor = Multiprocessor {
        warps,
        blocks: warps,
        barriers: None,
        shared_bytes: shared_bytes * units,
        reserved_bytes: 0,
        shared_unit: if arch == "gfx950" { 1280 } else { 512 },
    };
    Machine {
        vendor: Vendor::Amd,
        arch: arch.to_owned(),
        model: None,
        multiprocessors,
        multiprocessor,
        shared_bytes,
        static_shared_bytes: shared_bytes,
        has_clusters: false,
    }
}
