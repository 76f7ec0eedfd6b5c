//! Proves or refutes the synchronisation of GPU kernels.

mod batch;
mod check;
mod clang;
mod cli;
mod files;
mod launch;
mod mapping;
mod model;
mod nvcc;
mod output;
mod platform;
mod probe;
mod run;

#[doc(hidden)]
pub use cli::main;
