//! Scoped atomics and synchronisation for GPU kernels, and for the host code that shares memory with them.
//!
//! [`Atomic`], [`Barrier`], [`Latch`], [`Semaphore`] and [`Mutex`] each take a [`Scope`], which says which threads may
//! use the object together, and a [`Space`], which says what memory it is in. The defaults, [`System`] and
//! [`Anywhere`], are always right. The others are faster.
//!
//! ```
//! use scopewise_atomic::{Atomic, Device, Ordering};
//!
//! static TICKETS: Atomic<u32, Device> = Atomic::new(0);
//!
//! assert_eq!(TICKETS.fetch_add(1, Ordering::AcqRel), 0);
//! ```
//!
//! Every type has the same layout on every target and in every space, but for [`Packed`] bytes and the contents of a
//! hardware [`Barrier`].
//!
//! # Targets
//!
//! | Target | Needs | Built on |
//! |---|---|---|
//! | `nvptx64-nvidia-cuda` | Nightly Rust, `-Ctarget-cpu=sm_70` or later, and PTX 6.3. 128 bits need PTX 8.4. `-Ctarget-feature=+ptx86` gives the best code | Inline PTX |
//! | `amdgcn-amd-amdhsa` | Nightly Rust. It has no 128-bit atomics | `core`, with only the operations that PCIe carries: add, swap and compare-exchange |
//! | 64-bit hosts | Stable Rust. 128 bits need x86-64 with `cmpxchg16b`, or AArch64 | `core` |
//!
//! # Mixing scopes
//!
//! The orderings mean what they do in CUDA C++, with one exception on NVIDIA's GPUs. An `AcqRel` or `SeqCst`
//! read-modify-write does not release what its own read acquires, so it does not carry another thread's release beyond
//! the scope of that release. Give a release the scope of its last reader, or acquire and release with two operations.
//!
//! # Waiting
//!
//! Every wait polls. It ends only if the threads that it waits for get to run. NVIDIA promises that
//! within a block or a cluster, and among blocks only for a cooperative launch. The lanes of an AMD wavefront do not
//! run independently, so one must never wait for another, nor two for the same [`Mutex`] or [`Semaphore`].
//!
//! # Sharing with the CPU
//!
//! Use [`System`] scope, in memory where the platform makes it atomic. On NVIDIA that is:
//!
//! | Memory | Device attribute that must be 1 |
//! |---|---|
//! | Managed | `concurrentManagedAccess` |
//! | From the system's allocator | `pageableMemoryAccess` |
//! | Mapped (pinned) | `hostNativeAtomicSupported`, or none if both sides only load, store and wait on an [`Atomic`] that is not [`Packed`] |
//!
//! On AMD it is fine-grained memory, over a link with atomics. Elsewhere updates are silently lost.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(asm_experimental_arch))]
#![cfg_attr(
    any(target_arch = "nvptx64", target_arch = "amdgpu"),
    feature(link_llvm_intrinsics),
    allow(internal_features)
)]
#![allow(unsafe_code, reason = "this crate is the boundary to the hardware")]
#![warn(clippy::undocumented_unsafe_blocks)]

#[cfg(not(target_pointer_width = "64"))]
compile_error!("scopewise-atomic needs a 64-bit target");

mod atomic;
mod backoff;
mod barrier;
mod fetch;
mod latch;
mod mutex;
mod scope;
mod semaphore;
mod space;
mod target;
mod value;

pub use atomic::{Atomic, fence};
pub use barrier::{Arrival, Barrier, Completion};
#[doc(no_inline)]
pub use core::sync::atomic::Ordering;
pub use latch::Latch;
pub use mutex::{Mutex, MutexGuard};
pub use scope::{Block, Cluster, Device, Scope, System, Thread};
pub use semaphore::Semaphore;
pub use space::{Anywhere, Global, Packed, Shared, Space};
pub use value::{Bitwise, Number, Value};
