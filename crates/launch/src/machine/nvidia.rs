//! NVIDIA's architectures, from the programming guide's table of compute capabilities and `cuda_occupancy.h`.

use super::{Machine, Multiprocessor};
use crate::Vendor;

/// ptxas refuses more static shared memory, unless the target is specific to one architecture, as `sm_90a` is.
const PORTABLE_STATIC_BYTES: u64 = 48 << 10;
/// Older code runs on nothing older than this with a driver of today.
const OLDEST: u32 = 50;

/// The number in `sm_90a` or `compute_90`.
fn number(arch: &str) -> Option<u32> {
    let number = arch.strip_prefix("sm_").or_else(|| arch.strip_prefix("compute_"))?;
    number.trim_end_matches(['a', 'f']).parse().ok()
}

pub(super) fn is_specific(arch: &str) -> bool {
    arch.ends_with('a')
}

/// Whether PTX for `target` can be assembled for `gpu`.
pub(super) fn runs_on(target: &str, gpu: &str) -> bool {
    number(target).zip(number(gpu)).is_some_and(|(wanted, has)| match target.chars().last() {
        Some('a') => has == wanted,
        Some('f') => has >= wanted && has / 10 == wanted / 10,
        _ => has >= wanted,
    })
}

pub(super) fn machine(arch: &str) -> Machine {
    let number = number(arch).map_or(u32::MAX, |number| number.max(OLDEST));
    // KiB of shared memory for a multiprocessor and for a block; then the warps and blocks of a multiprocessor.
    let (shared, of_block, warps, blocks) = match number {
        50 | 53 | 60 | 62 => (64, 48, 64, 32),
        52 | 61 => (96, 48, 64, 32),
        70 | 72 => (96, 96, 64, 32),
        75 => (64, 64, 32, 16),
        80 => (164, 163, 64, 32),
        86 | 88 => (100, 99, 48, 16),
        87 => (164, 163, 48, 16),
        89 | 120 | 121 => (100, 99, 48, 24),
        101 | 110 => (228, 227, 48, 24),
        _ => (228, 227, 64, 32),
    };
    let (model, multiprocessors) = match number {
        60 => (Some("a P100"), 56..=56),
        70 => (Some("a V100"), 80..=80),
        80 => (Some("an A100"), 108..=108),
        90 => (Some("an H100"), 132..=132),
        100 => (Some("a B200"), 148..=148),
        50 => (None, 2..=5),
        52 => (None, 6..=24),
        53 | 62 => (None, 1..=2),
        61 => (None, 2..=30),
        72 => (None, 6..=8),
        75 => (None, 6..=72),
        86 => (None, 6..=84),
        87 => (None, 4..=16),
        89 => (None, 12..=142),
        103 => (None, 144..=160),
        101 | 110 => (None, 8..=20),
        120 => (None, 14..=188),
        121 => (None, 48..=48),
        _ => (None, 1..=u32::MAX),
    };
    let multiprocessor = Multiprocessor {
        warps,
        blocks,
        barriers: (number >= 90).then_some(if blocks == 32 { 2 * blocks } else { blocks }),
        shared_bytes: shared << 10,
        reserved_bytes: if number >= 80 { 1 << 10 } else { 0 },
        shared_unit: if number >= 80 { 128 } else { 256 },
    };
    Machine {
        vendor: Vendor::Nvidia,
        arch: arch.replace("compute_", "sm_"),
        model,
        multiprocessors,
        multiprocessor,
        shared_bytes: of_block << 10,
        static_shared_bytes: if is_specific(arch) { of_block << 10 } else { PORTABLE_STATIC_BYTES },
        has_clusters: number >= 90,
    }
}
