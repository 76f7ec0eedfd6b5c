//! The driver's entry points, as `cuda.h` declares them.

use crate::{Error, Result};
use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr;
use std::sync::OnceLock;

const LIBRARY: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// One of the driver's opaque pointers: `CUcontext`, `CUmodule`, `CUstream` and so on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(usize);

/// `CUlaunchConfig`.
#[repr(C)]
pub struct LaunchConfig {
    pub grid: [c_uint; 3],
    pub block: [c_uint; 3],
    pub shared_bytes: c_uint,
    pub stream: Handle,
    pub attributes: *const LaunchAttribute,
    pub attribute_count: c_uint,
}

/// `CUlaunchAttribute`, whose value is a union of 64 bytes.
#[repr(C, align(8))]
pub struct LaunchAttribute {
    pub id: c_uint,
    pub padding: c_uint,
    pub value: [c_uint; 16],
}

macro_rules! entry_points {
    ($($name:ident($($parameter:ty),*);)*) => {
        /// An entry point that the installed driver lacks is `None`, and an error only when it is called.
        #[allow(non_snake_case)]
        pub struct Api {
            $(pub $name: Option<unsafe extern "system" fn($($parameter),*) -> c_int>,)*
            _library: Library,
        }

        impl Api {
            fn resolve(library: Library) -> Api {
                Api {
                    // SAFETY: the types are those of `cuda.h`, and the library lives as long as the pointers.
                    $($name: unsafe { library.get(stringify!($name).as_bytes()) }.ok().map(|symbol| *symbol),)*
                    _library: library,
                }
            }
        }
    };
}

// A symbol keeps its signature for ever: a changed one gets a new suffix.
entry_points! {
    cuInit(c_uint);
    cuDriverGetVersion(*mut c_int);
    cuGetErrorName(c_int, *mut *const c_char);
    cuGetErrorString(c_int, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut c_int, c_int);
    cuDeviceGetName(*mut c_char, c_int, c_int);
    cuDeviceGetAttribute(*mut c_int, c_uint, c_int);
    cuDeviceGetP2PAttribute(*mut c_int, c_uint, c_int, c_int);
    cuDeviceGetHostAtomicCapabilities(*mut c_uint, *const c_uint, c_uint, c_int);
    cuDeviceGetP2PAtomicCapabilities(*mut c_uint, *const c_uint, c_uint, c_int, c_int);
    cuDevicePrimaryCtxRetain(*mut Handle, c_int);
    cuDevicePrimaryCtxRelease_v2(c_int);
    cuCtxSetCurrent(Handle);
    cuCtxEnablePeerAccess(Handle, c_uint);
    cuLinkCreate_v2(c_uint, *mut c_uint, *mut *mut c_void, *mut Handle);
    cuLinkAddData_v2(Handle, c_uint, *mut c_void, usize, *const c_char, c_uint, *mut c_uint, *mut *mut c_void);
    cuLinkComplete(Handle, *mut *mut c_void, *mut usize);
    cuLinkDestroy(Handle);
    cuModuleLoadDataEx(*mut Handle, *const c_void, c_uint, *mut c_uint, *mut *mut c_void);
    cuModuleUnload(Handle);
    cuModuleGetFunction(*mut Handle, Handle, *const c_char);
    cuModuleGetGlobal_v2(*mut u64, *mut usize, Handle, *const c_char);
    cuFuncGetAttribute(*mut c_int, c_uint, Handle);
    cuFuncSetAttribute(Handle, c_uint, c_int);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut c_int, Handle, c_int, usize);
    cuOccupancyMaxActiveClusters(*mut c_int, Handle, *const LaunchConfig);
    cuMemAlloc_v2(*mut u64, usize);
    cuMemAllocManaged(*mut u64, usize, c_uint);
    cuMemFree_v2(u64);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemHostGetDevicePointer_v2(*mut u64, *mut c_void, c_uint);
    cuMemFreeHost(*mut c_void);
    cuMemcpyHtoDAsync_v2(u64, *const c_void, usize, Handle);
    cuMemcpyDtoHAsync_v2(*mut c_void, u64, usize, Handle);
    cuMemcpyAsync(u64, u64, usize, Handle);
    cuMemsetD8Async(u64, u8, usize, Handle);
    cuMemsetD32Async(u64, c_uint, usize, Handle);
    cuStreamCreate(*mut Handle, c_uint);
    cuStreamDestroy_v2(Handle);
    cuStreamQuery(Handle);
    cuStreamSynchronize(Handle);
    cuStreamWaitEvent(Handle, Handle, c_uint);
    cuEventCreate(*mut Handle, c_uint);
    cuEventDestroy_v2(Handle);
    cuEventRecord(Handle, Handle);
    cuEventQuery(Handle);
    cuEventElapsedTime(*mut f32, Handle, Handle);
    cuLaunchKernelEx(*const LaunchConfig, Handle, *mut *mut c_void, *mut *mut c_void);
}

/// Calls an entry point and turns its status into a `Result`. It must stand in an `unsafe` block.
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),*)) => {{
        let api: &$crate::api::Api = $api;
        match api.$name {
            Some(function) => api.check(stringify!($name), function($($argument),*)),
            None => Err($crate::Error::TooOld { call: stringify!($name) }),
        }
    }};
}
pub(crate) use call;

impl Api {
    /// Loads and initialises the driver, once for the process.
    pub fn get() -> Result<&'static Api> {
        static API: OnceLock<Result<Api>> = OnceLock::new();
        API.get_or_init(Api::load).as_ref().map_err(Error::clone)
    }

    fn load() -> Result<Api> {
        // SAFETY: loading runs the library's initialisers, and the driver's have no preconditions.
        let library = unsafe { Library::new(LIBRARY) }.map_err(|error| Error::NoDriver(error.to_string()))?;
        let api = Api::resolve(library);
        // SAFETY: no pointers are passed.
        match unsafe { call!(&api, cuInit(0)) } {
            Ok(()) => Ok(api),
            Err(error) => {
                // A driver that failed to start may have left threads running in its code.
                std::mem::forget(api);
                Err(match error.code() {
                    Some(status::NO_DEVICE) => Error::NoDevice,
                    Some(status::STUB_LIBRARY) => Error::NoDriver(format!("{LIBRARY} is only the toolkit's stub")),
                    _ => Error::NoDriver(error.to_string()),
                })
            }
        }
    }

    pub fn check(&self, call: &'static str, code: c_int) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        let text = |describe: Option<unsafe extern "system" fn(c_int, *mut *const c_char) -> c_int>| {
            let mut text = ptr::null();
            // SAFETY: `text` is writable, and on success it points to a static C string.
            unsafe {
                let known = describe?(code, &mut text) == 0 && !text.is_null();
                known.then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
            }
        };
        Err(Error::Call {
            call,
            code,
            name: text(self.cuGetErrorName).unwrap_or_else(|| format!("error {code}")),
            description: text(self.cuGetErrorString).unwrap_or_else(|| "unknown error".to_owned()),
        })
    }
}

/// The values of `CUresult` that are answers rather than failures.
pub mod status {
    pub const INVALID_VALUE: i32 = 1;
    pub const STUB_LIBRARY: i32 = 34;
    pub const NO_DEVICE: i32 = 100;
    pub const NOT_FOUND: i32 = 500;
    pub const NOT_READY: i32 = 600;
    pub const PEER_ACCESS_ALREADY_ENABLED: i32 = 704;
    pub const NOT_SUPPORTED: i32 = 801;
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::mem::offset_of;

    #[test]
    fn structures_are_laid_out_as_in_the_header() {
        assert_eq!((size_of::<LaunchAttribute>(), offset_of!(LaunchAttribute, value)), (72, 8));
        assert_eq!((size_of::<LaunchConfig>(), offset_of!(LaunchConfig, stream)), (56, 32));
    }
}
