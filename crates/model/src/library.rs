//! The cat files that are built in.

/// Files that herd writes with features that are not supported here. A user's copy of one is passed over.
pub const RESERVED: [&str; 2] = ["stdlib.cat", "cross.cat"];

pub fn file(name: &str) -> Option<&'static str> {
    Some(match name {
        "ptx.cat" => include_str!("../models/ptx.cat"),
        "ptx-kernel.cat" => include_str!("../models/ptx-kernel.cat"),
        "ptx-6.0.cat" => include_str!("../models/ptx-6.0.cat"),
        "amdgpu.cat" => include_str!("../models/amdgpu.cat"),
        "rc11.cat" => include_str!("../models/rc11.cat"),
        "cuda-cpp.cat" => include_str!("../models/cuda-cpp.cat"),
        "cuda-cpp11.cat" => include_str!("../models/cuda-cpp11.cat"),
        "scoped-rc11.cat" => include_str!("../models/lib/scoped-rc11.cat"),
        "stdlib.cat" => include_str!("../models/lib/stdlib.cat"),
        "cross.cat" => include_str!("../models/lib/cross.cat"),
        "cos.cat" | "cos-opt.cat" | "cos-no-opt.cat" | "cos-ok-opt.cat" => include_str!("../models/lib/cos.cat"),
        "filters.cat" => include_str!("../models/lib/filters.cat"),
        // It names the fences of CPUs, which no program here has.
        "fences.cat" => "",
        _ => return None,
    })
}
