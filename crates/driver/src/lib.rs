//! The CUDA driver, found at run time. No other crate calls it, and building this one needs no toolkit.
//!
//! Every object keeps its [`Context`] alive and makes it current for each call, so objects can be used from any thread
//! and dropped in any order. Host memory is only ever lent to the driver for the length of a call. Device code is
//! trusted as a child process would be: nothing checks the addresses that a kernel is given or makes up.
//!
//! ```no_run
//! use scopewise_driver::{Driver, Launch, Params};
//! use std::time::{Duration, Instant};
//!
//! # fn main() -> scopewise_driver::Result<()> {
//! # let ptx = "";
//! let context = Driver::load()?.device(0)?.context()?;
//! let kernel = context.load_ptx(ptx)?.function("count")?;
//! let (stream, counter) = (context.stream()?, context.device_memory(4)?);
//! stream.fill(counter.span(), 0)?;
//! stream.launch(&kernel, &Launch::new([8, 1, 1], [32, 1, 1]), &Params::new().u64(counter.address()))?;
//! if stream.wait_until(Instant::now() + Duration::from_secs(1))? {
//!     println!("{:?}", stream.read_u32(counter.span())?);
//! } else {
//!     context.abandon();
//! }
//! # Ok(())
//! # }
//! ```

#![allow(unsafe_code, reason = "this crate is the boundary to a C library")]
#![warn(clippy::undocumented_unsafe_blocks)]

mod api;
mod context;
mod device;
mod error;
mod launch;
mod memory;
mod module;
mod stream;

pub use context::Context;
pub use device::{AtomicCapabilities, AtomicOperation, Attribute, Device, Driver, PeerAttribute};
pub use error::{DeviceFault, Error, Result};
pub use launch::{Launch, Params};
pub use memory::{DeviceMemory, HostMemory, Span};
pub use module::{Function, FunctionAttribute, Module};
pub use stream::{Event, Stream};
