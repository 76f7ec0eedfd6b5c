//! Proves or refutes the synchronisation of GPU kernels.
//!
//! [`Check`] is `scopewise check` for a Rust test. It needs no GPU, and a compiler only for `.cu` and `.hip` files.
//!
//! ```
//! use scopewise::{Check, FaultKind};
//! # std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../..")).unwrap();
//!
//! Check::file("examples/reduce_fixed.ptx").grid(2).block(64).run().assert_ok();
//!
//! let report = Check::file("examples/reduce.ptx").grid(2).block(64).run();
//! let race = report.assert_fault(FaultKind::Race);
//! assert_eq!(race.locations()[0].line(), Some(29));
//! ```

mod api;
mod batch;
mod check;
mod clang;
mod cli;
mod completions;
mod explain;
mod files;
mod glob;
mod launch;
mod mapping;
mod model;
mod nvcc;
mod output;
mod picture;
mod platform;
mod probe;
mod run;

pub use api::{Arg, Check, Dim3, Fault, FaultKind, Location, Report, Verdict};
#[doc(hidden)]
pub use cli::main;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/api.md")]
struct Manual;
