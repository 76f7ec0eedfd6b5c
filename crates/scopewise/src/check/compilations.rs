//! Lets the launches of a source share one compilation.

use crate::nvcc;
use scopewise_report::Failure;
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// All that can differ between the compilations of one call.
#[derive(PartialEq, Eq, Hash)]
struct Key {
    source: PathBuf,
    includes: Vec<OsString>,
    defines: Vec<OsString>,
    arch: Option<String>,
    platform_arch: Option<String>,
}

/// What a compiler wrote, and what that assumes. `None` if it was interrupted.
type Outcome = Result<Option<(String, Vec<String>)>, Failure>;

#[derive(Default)]
pub struct Compilations(Mutex<HashMap<Key, Arc<OnceLock<Outcome>>>>);

impl Compilations {
    /// Calls `compile`, unless another job has done the same or is doing it.
    pub fn once(
        &self,
        source: &Path,
        options: &nvcc::Options,
        platform_arch: Option<&str>,
        compile: impl FnOnce() -> Outcome,
    ) -> Outcome {
        let key = Key {
            source: source.to_owned(),
            includes: options.includes.clone(),
            defines: options.defines.clone(),
            arch: options.arch.clone(),
            platform_arch: platform_arch.map(str::to_owned),
        };
        let cell = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        cell.get_or_init(compile).clone()
    }
}
