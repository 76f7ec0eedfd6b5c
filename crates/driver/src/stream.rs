//! Streams, the work that goes into them, and events.

use crate::api::{Handle, call, status};
use crate::{Context, Error, Function, Launch, Params, Result, Span};
use std::ffi::c_void;
use std::time::{Duration, Instant};
use std::{ptr, thread};

/// `CU_STREAM_NON_BLOCKING`.
const NON_BLOCKING: u32 = 1;
/// `CU_LAUNCH_PARAM_BUFFER_POINTER` and `CU_LAUNCH_PARAM_BUFFER_SIZE`.
const BUFFER_POINTER: *mut c_void = ptr::without_provenance_mut(1);
const BUFFER_SIZE: *mut c_void = ptr::without_provenance_mut(2);
/// A wait polls without pause for this long, and then naps between polls.
const BUSY_WAIT: Duration = Duration::from_millis(5);
const NAP: Duration = Duration::from_micros(100);

/// A queue of work that waits for no other. Its methods return at once unless they say that they wait.
pub struct Stream {
    context: Context,
    handle: Handle,
}

/// A point in a stream.
pub struct Event {
    context: Context,
    handle: Handle,
}

impl Context {
    /// A new stream.
    pub fn stream(&self) -> Result<Stream> {
        let mut handle = Handle::default();
        // SAFETY: `handle` is writable.
        unsafe { call!(self.enter()?, cuStreamCreate(&mut handle, NON_BLOCKING)) }?;
        Ok(Stream { context: self.clone(), handle })
    }
}

impl Stream {
    /// Launches a kernel of this stream's context.
    pub fn launch(&self, function: &Function, launch: &Launch, params: &Params) -> Result<()> {
        let (api, mut size) = (self.context.enter()?, params.0.len());
        // Unlike an array of pointers, this form tells the driver how much it may read.
        let mut buffer =
            [BUFFER_POINTER, params.0.as_ptr().cast_mut().cast(), BUFFER_SIZE, (&raw mut size).cast(), ptr::null_mut()];
        let extra = if params.0.is_empty() { ptr::null_mut() } else { buffer.as_mut_ptr() };
        // SAFETY: the handles are live, and the driver only reads the parameters, before it returns.
        launch.with_config(self.handle, |config| unsafe {
            call!(api, cuLaunchKernelEx(config, function.handle, ptr::null_mut(), extra))
        })
    }

    /// Sets every byte.
    pub fn fill(&self, span: Span<'_>, byte: u8) -> Result<()> {
        // SAFETY: the span is the driver's memory, and freeing that waits for this work.
        unsafe { call!(self.context.enter()?, cuMemsetD8Async(span.address(), byte, span.bytes(), self.handle)) }
    }

    /// Sets every whole 32-bit word of an aligned span.
    pub fn fill_u32(&self, span: Span<'_>, word: u32) -> Result<()> {
        // SAFETY: as in `fill`.
        unsafe { call!(self.context.enter()?, cuMemsetD32Async(span.address(), word, span.bytes() / 4, self.handle)) }
    }

    /// Copies between spans of one size, in any kind of memory and on any GPU.
    pub fn copy(&self, to: Span<'_>, from: Span<'_>) -> Result<()> {
        same_size(to.bytes(), from.bytes())?;
        // SAFETY: as in `fill`, for both spans.
        unsafe { call!(self.context.enter()?, cuMemcpyAsync(to.address(), from.address(), to.bytes(), self.handle)) }
    }

    /// Copies `bytes` to a span of their size, and waits for the stream without a deadline.
    pub fn write(&self, to: Span<'_>, bytes: &[u8]) -> Result<()> {
        same_size(to.bytes(), bytes.len())?;
        let api = self.context.enter()?;
        // SAFETY: the sizes agree, and the copy is over before the borrow is.
        unsafe { call!(api, cuMemcpyHtoDAsync_v2(to.address(), bytes.as_ptr().cast(), bytes.len(), self.handle)) }?;
        self.wait()
    }

    /// Waits for the stream without a deadline, and returns a span's contents.
    pub fn read(&self, from: Span<'_>) -> Result<Vec<u8>> {
        let (api, mut bytes) = (self.context.enter()?, vec![0u8; from.bytes()]);
        let to = bytes.as_mut_ptr().cast();
        // SAFETY: the sizes agree, and the copy is over before `bytes` is used or dropped.
        unsafe { call!(api, cuMemcpyDtoHAsync_v2(to, from.address(), from.bytes(), self.handle)) }?;
        self.wait()?;
        Ok(bytes)
    }

    /// [`read`](Self::read), as whole 32-bit words.
    pub fn read_u32(&self, from: Span<'_>) -> Result<Vec<u32>> {
        Ok(self.read(from)?.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    /// [`read`](Self::read), as whole 64-bit words.
    pub fn read_u64(&self, from: Span<'_>) -> Result<Vec<u64>> {
        Ok(self.read(from)?.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }

    /// An event that happens when the work queued so far is done.
    pub fn record(&self) -> Result<Event> {
        let (api, mut handle) = (self.context.enter()?, Handle::default());
        // SAFETY: `handle` is writable.
        unsafe { call!(api, cuEventCreate(&mut handle, 0)) }?;
        let event = Event { context: self.context.clone(), handle };
        // SAFETY: both handles are live.
        unsafe { call!(api, cuEventRecord(event.handle, self.handle)) }?;
        Ok(event)
    }

    /// Makes later work wait for an event of any stream, on any GPU.
    pub fn follow(&self, event: &Event) -> Result<()> {
        // SAFETY: both handles are live.
        unsafe { call!(self.context.enter()?, cuStreamWaitEvent(self.handle, event.handle, 0)) }
    }

    /// Whether all its work is done.
    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the handle is live.
        readiness(unsafe { call!(self.context.enter()?, cuStreamQuery(self.handle)) })
    }

    /// Waits for all its work, however long that takes.
    pub fn wait(&self) -> Result<()> {
        // SAFETY: the handle is live.
        unsafe { call!(self.context.enter()?, cuStreamSynchronize(self.handle)) }
    }

    /// Waits for all its work; `false` if the deadline came first. The work then goes on: see [`Context::abandon`].
    /// Another thread that frees or loads something in this context can hold this up until the work is done.
    pub fn wait_until(&self, deadline: Instant) -> Result<bool> {
        poll(deadline, || self.is_done())
    }
}

impl Event {
    /// Whether it has happened.
    pub fn is_done(&self) -> Result<bool> {
        // SAFETY: the handle is live.
        readiness(unsafe { call!(self.context.enter()?, cuEventQuery(self.handle)) })
    }

    /// Waits for it; `false` if the deadline came first.
    pub fn wait_until(&self, deadline: Instant) -> Result<bool> {
        poll(deadline, || self.is_done())
    }

    /// The time on the GPU since an earlier event. Both must have happened.
    pub fn since(&self, start: &Event) -> Result<Duration> {
        let mut milliseconds = 0.0;
        // SAFETY: both handles are live and `milliseconds` is writable.
        unsafe { call!(self.context.enter()?, cuEventElapsedTime(&mut milliseconds, start.handle, self.handle)) }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

fn same_size(to: usize, from: usize) -> Result<()> {
    if to == from { Ok(()) } else { Err(Error::Invalid(format!("cannot copy {from} bytes to {to} bytes"))) }
}

fn readiness(query: Result<()>) -> Result<bool> {
    match query {
        Err(error) if error.code() == Some(status::NOT_READY) => Ok(false),
        result => result.map(|()| true),
    }
}

fn poll(deadline: Instant, is_done: impl Fn() -> Result<bool>) -> Result<bool> {
    let start = Instant::now();
    while !is_done()? {
        let now = Instant::now();
        if now >= deadline {
            return Ok(false);
        }
        if now - start >= BUSY_WAIT {
            thread::sleep(NAP);
        }
    }
    Ok(true)
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and the driver lets queued work finish.
        self.context.free(|api| unsafe { call!(api, cuStreamDestroy_v2(self.handle)) });
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, and the driver keeps what queued work still needs.
        self.context.free(|api| unsafe { call!(api, cuEventDestroy_v2(self.handle)) });
    }
}
