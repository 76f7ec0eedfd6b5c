//! Device, mapped and managed memory.

use crate::api::call;
use crate::{Attribute, Context, Error, Result};
use std::marker::PhantomData;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};
use std::{ptr, slice};

/// `CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP`: every GPU can reach it.
const PORTABLE_AND_MAPPED: u32 = 0x01 | 0x02;
/// `CU_MEM_ATTACH_GLOBAL`.
const ATTACH_GLOBAL: u32 = 0x1;

/// Bytes of one allocation or module global, which a [`Stream`](crate::Stream) can fill or copy.
#[derive(Clone, Copy, Debug)]
pub struct Span<'a> {
    address: u64,
    bytes: usize,
    owner: PhantomData<&'a ()>,
}

impl<'a> Span<'a> {
    pub(crate) fn new(address: u64, bytes: usize) -> Self {
        Span { address, bytes, owner: PhantomData }
    }

    /// Its address in device code.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its size.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The `bytes` that start at `offset`. Like a slice, it panics if they are not all inside.
    pub fn part(&self, offset: usize, bytes: usize) -> Span<'a> {
        assert!(offset <= self.bytes && bytes <= self.bytes - offset, "{bytes} bytes at {offset} of {}", self.bytes);
        Span::new(self.address + offset as u64, bytes)
    }
}

/// Memory on a GPU, aligned to 256 bytes.
pub struct DeviceMemory {
    context: Context,
    address: u64,
    bytes: usize,
}

/// Mapped or managed memory, which the CPU can use too. It does so through atomics, since a kernel may be running.
pub struct HostMemory {
    context: Context,
    /// The CPU's address, with its provenance exposed.
    host: usize,
    address: u64,
    bytes: usize,
    managed: bool,
}

impl Context {
    /// Allocates memory on the GPU. It is not initialised.
    pub fn device_memory(&self, bytes: usize) -> Result<DeviceMemory> {
        let mut address = 0;
        // SAFETY: `address` is writable.
        unsafe { call!(self.enter()?, cuMemAlloc_v2(&mut address, bytes.max(1))) }?;
        Ok(DeviceMemory { context: self.clone(), address, bytes })
    }

    /// Allocates zeroed, pinned host memory that every GPU can reach.
    pub fn mapped_memory(&self, bytes: usize) -> Result<HostMemory> {
        let (api, mut host) = (self.enter()?, ptr::null_mut());
        // SAFETY: `host` is writable.
        unsafe { call!(api, cuMemHostAlloc(&mut host, bytes.max(1), PORTABLE_AND_MAPPED)) }?;
        let mut memory =
            HostMemory { context: self.clone(), host: host.expose_provenance(), address: 0, bytes, managed: false };
        // SAFETY: `host` is a new mapped allocation of at least `bytes`, and the address is writable.
        unsafe {
            host.cast::<u8>().write_bytes(0, bytes);
            call!(api, cuMemHostGetDevicePointer_v2(&mut memory.address, host, 0))?;
        }
        Ok(memory)
    }

    /// Allocates zeroed managed memory. A GPU without `concurrentManagedAccess` is refused: there, touching the memory
    /// while any kernel runs would crash the process.
    pub fn managed_memory(&self, bytes: usize) -> Result<HostMemory> {
        if !self.device().supports(Attribute::ConcurrentManagedAccess)? {
            return Err(Error::Invalid("this GPU has no concurrent access to managed memory".to_owned()));
        }
        let mut address = 0;
        // SAFETY: `address` is writable.
        unsafe { call!(self.enter()?, cuMemAllocManaged(&mut address, bytes.max(1), ATTACH_GLOBAL)) }?;
        let host = address as usize;
        // SAFETY: managed memory has the same address on the host, and the allocation has at least `bytes`.
        unsafe { ptr::with_exposed_provenance_mut::<u8>(host).write_bytes(0, bytes) };
        Ok(HostMemory { context: self.clone(), host, address, bytes, managed: true })
    }
}

impl DeviceMemory {
    /// Its address in device code.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// All of it.
    pub fn span(&self) -> Span<'_> {
        Span::new(self.address, self.bytes)
    }
}

impl HostMemory {
    /// Its address in device code.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// All of it.
    pub fn span(&self) -> Span<'_> {
        Span::new(self.address, self.bytes)
    }

    /// Its bytes. CPU threads must not race on one place through views of different widths.
    pub fn u8s(&self) -> &[AtomicU8] {
        self.atomics()
    }

    /// Its whole 32-bit words.
    pub fn u32s(&self) -> &[AtomicU32] {
        self.atomics()
    }

    /// Its whole 64-bit words.
    pub fn u64s(&self) -> &[AtomicU64] {
        self.atomics()
    }

    fn atomics<Atomic>(&self) -> &[Atomic] {
        // SAFETY: the memory is initialised, aligned for any type, and lives as long as `self`. The callers ask for
        // atomic integers, which allow every bit pattern and changes behind a shared reference.
        unsafe { slice::from_raw_parts(ptr::with_exposed_provenance_mut(self.host), self.bytes / size_of::<Atomic>()) }
    }
}

impl Drop for DeviceMemory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, and the driver waits for the work that may still use it.
        self.context.free(|api| unsafe { call!(api, cuMemFree_v2(self.address)) });
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: the allocation is ours, no view of it is left, and the driver waits for the work that may use it.
        self.context.free(|api| unsafe {
            if self.managed {
                call!(api, cuMemFree_v2(self.address))
            } else {
                call!(api, cuMemFreeHost(ptr::with_exposed_provenance_mut(self.host)))
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_relative_to_its_span() {
        let part = Span::new(0x100, 16).part(4, 12).part(8, 4);
        assert_eq!((part.address(), part.bytes()), (0x10c, 4));
    }

    #[test]
    #[should_panic(expected = "bytes at 4 of 16")]
    fn a_part_cannot_wrap_around() {
        Span::new(0x100, 16).part(4, usize::MAX);
    }
}
