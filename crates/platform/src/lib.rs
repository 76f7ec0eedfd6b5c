//! Platform files, and the atomicity that a platform guarantees.
//!
//! A platform is data: this crate never asks a driver. A value that a file leaves out is unknown, and a guarantee that
//! needs it is unknown too.

mod atomicity;
mod format;
mod parse;

pub use atomicity::{Accesses, Agent, Atomicity, Guarantee, Memory};
pub use format::{AtomicForm, AtomicOperation, Gpu, NativeAtomics, Peer, Platform, Vendor};
