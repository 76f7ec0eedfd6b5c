//! A GPU's primary context.

use crate::api::{Api, Handle, call, status};
use crate::{Device, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Where modules, memory and streams live. A clone is the same context.
#[derive(Clone)]
pub struct Context(Arc<Retained>);

struct Retained {
    device: Device,
    handle: Handle,
    abandoned: AtomicBool,
}

impl Context {
    pub(crate) fn retain(device: Device) -> Result<Context> {
        let mut handle = Handle::default();
        // SAFETY: `handle` is writable.
        unsafe { call!(device.api, cuDevicePrimaryCtxRetain(&mut handle, device.id)) }?;
        Ok(Context(Arc::new(Retained { device, handle, abandoned: AtomicBool::new(false) })))
    }

    /// Its GPU.
    pub fn device(&self) -> Device {
        self.0.device
    }

    /// Lets this context's kernels reach the device memory of `owner`. On one GPU there is nothing to do.
    pub fn enable_peer_access(&self, owner: &Context) -> Result<()> {
        if self.0.handle == owner.0.handle {
            return Ok(());
        }
        // SAFETY: `owner` keeps its handle valid.
        match unsafe { call!(self.enter()?, cuCtxEnablePeerAccess(owner.0.handle, 0)) } {
            Err(error) if error.code() == Some(status::PEER_ACCESS_ALREADY_ENABLED) => Ok(()),
            result => result,
        }
    }

    /// Gives up on a kernel that does not end. Freeing anything would wait for it, so from now on this context's
    /// objects are leaked. The driver ends the kernel when the process exits, and has no other way to.
    pub fn abandon(&self) {
        self.0.abandoned.store(true, Relaxed);
    }

    /// Makes this the calling thread's context.
    pub(crate) fn enter(&self) -> Result<&'static Api> {
        let api = self.0.device.api;
        // SAFETY: the handle is retained until `self` is dropped.
        unsafe { call!(api, cuCtxSetCurrent(self.0.handle)) }?;
        Ok(api)
    }

    /// Frees an object. That fails only in a context that a fault has killed, and the fault is reported elsewhere.
    pub(crate) fn free(&self, free: impl FnOnce(&'static Api) -> Result<()>) {
        if !self.0.abandoned.load(Relaxed) {
            let _ = self.enter().and_then(free);
        }
    }
}

impl Drop for Retained {
    fn drop(&mut self) {
        if !*self.abandoned.get_mut() {
            // SAFETY: this pairs with the retain, and every object that was made through it is gone.
            let _ = unsafe { call!(self.device.api, cuDevicePrimaryCtxRelease_v2(self.device.id)) };
        }
    }
}
