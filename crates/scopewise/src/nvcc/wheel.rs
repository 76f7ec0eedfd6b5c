//! Finds the nvcc of NVIDIA's wheels, which the extra `scopewise[nvcc]` installs.

use std::env;
use std::path::{Path, PathBuf};

/// Where the wheel puts it, in a directory of Python packages.
const NVCC: &str = "nvidia/cu13/bin/nvcc";

/// The nvcc that is installed beside this program, or else in the active virtual environment.
pub fn find() -> Option<PathBuf> {
    // pipx and uv put a link on PATH, and keep the program in `bin` of an environment of its own.
    let program = env::current_exe().and_then(|program| program.canonicalize()).ok();
    let own = program.as_deref().and_then(|program| program.parent()?.parent());
    let active = env::var_os("VIRTUAL_ENV").filter(|value| !value.is_empty()).map(PathBuf::from);
    let packages = own.into_iter().chain(active.as_deref()).flat_map(package_directories);
    packages.map(|directory| directory.join(NVCC)).find(|nvcc| nvcc.is_file())
}

/// Where packages may be whose programs are in `prefix/bin`. With `pip install --target`, that is `prefix` itself.
fn package_directories(prefix: &Path) -> Vec<PathBuf> {
    let pythons = ["lib", "lib64"].into_iter().flat_map(|lib| entries(&prefix.join(lib), "py"));
    let sites = pythons.flat_map(|python| ["site-packages", "dist-packages"].map(|site| python.join(site)));
    let mut directories: Vec<_> = sites.chain([prefix.to_owned()]).collect();
    // Several versions of Python can share a prefix, and the one that has scopewise comes first.
    directories.sort_by_cached_key(|directory| (entries(directory, "scopewise-").is_empty(), directory.clone()));
    directories
}

fn entries(directory: &Path, start: &str) -> Vec<PathBuf> {
    let all = directory.read_dir().into_iter().flatten().flatten();
    all.filter(|entry| entry.file_name().to_string_lossy().starts_with(start)).map(|entry| entry.path()).collect()
}
