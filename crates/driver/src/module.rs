//! Compiling and loading code.

use crate::api::{Handle, call, status};
use crate::{Context, Error, Launch, Result, Span};
use std::ffi::{CStr, CString, c_int, c_uint, c_void};
use std::sync::Arc;
use std::{ptr, slice};

/// `CU_JIT_ERROR_LOG_BUFFER` and `CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES`.
const ERROR_LOG_OPTIONS: [c_uint; 2] = [5, 6];
const LOG_BYTES: usize = 16 << 10;
/// `CU_JIT_INPUT_PTX`.
const INPUT_PTX: c_uint = 1;

/// Loaded code. A clone is the same module.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    context: Context,
    handle: Handle,
}

/// A kernel. It keeps its module loaded.
#[derive(Clone)]
pub struct Function {
    module: Module,
    pub(crate) handle: Handle,
}

/// `CUfunction_attribute`, under the header's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum FunctionAttribute {
    MaxThreadsPerBlock = 0,
    SharedSizeBytes = 1,
    LocalSizeBytes = 3,
    NumRegs = 4,
    BinaryVersion = 6,
    MaxDynamicSharedSizeBytes = 8,
    PreferredSharedMemoryCarveout = 9,
    RequiredClusterWidth = 11,
    RequiredClusterHeight = 12,
    RequiredClusterDepth = 13,
    NonPortableClusterSizeAllowed = 14,
}

impl Context {
    /// Compiles PTX for this GPU and loads it.
    pub fn load_ptx(&self, ptx: &str) -> Result<Module> {
        self.load(c_string(ptx)?.as_bytes_with_nul())
    }

    /// Loads a cubin from [`compile`](Self::compile) or ptxas. The driver is told no size and trusts its headers.
    pub fn load_cubin(&self, cubin: &[u8]) -> Result<Module> {
        if !cubin.starts_with(b"\x7fELF") {
            return Err(Error::Invalid("the cubin is not an ELF file".to_owned()));
        }
        self.load(cubin)
    }

    fn load(&self, image: &[u8]) -> Result<Module> {
        let (api, mut handle) = (self.enter()?, Handle::default());
        // SAFETY: the image is a C string or an ELF file, and `with_log` vouches for the options.
        with_log(|count, options, values| unsafe {
            call!(api, cuModuleLoadDataEx(&mut handle, image.as_ptr().cast(), count, options, values))
        })?;
        Ok(Module(Arc::new(Loaded { context: self.clone(), handle })))
    }

    /// The cubin that the driver's compiler and linker make of PTX for this GPU.
    pub fn compile(&self, ptx: &str) -> Result<Vec<u8>> {
        let api = self.enter()?;
        let mut text = c_string(ptx)?.into_bytes_with_nul();
        let (data, length, name) = (text.as_mut_ptr().cast(), text.len(), c"input".as_ptr());
        // SAFETY: the options and the text outlive the link state, and the cubin, which that owns, is copied before the
        // state is destroyed. The other pointers are to writable locals.
        with_log(|count, options, values| unsafe {
            let (mut state, mut cubin, mut bytes) = (Handle::default(), ptr::null_mut(), 0);
            call!(api, cuLinkCreate_v2(count, options, values, &mut state))?;
            let linked =
                call!(api, cuLinkAddData_v2(state, INPUT_PTX, data, length, name, 0, ptr::null_mut(), ptr::null_mut()))
                    .and_then(|()| call!(api, cuLinkComplete(state, &mut cubin, &mut bytes)))
                    .map(|()| slice::from_raw_parts(cubin.cast::<u8>(), bytes).to_vec());
            let destroyed = call!(api, cuLinkDestroy(state));
            linked.and_then(|cubin| destroyed.map(|()| cubin))
        })
    }
}

/// Runs `compile` with JIT options, valid until it returns, that collect the error log.
fn with_log<T>(compile: impl FnOnce(c_uint, *mut c_uint, *mut *mut c_void) -> Result<T>) -> Result<T> {
    let mut log = vec![0u8; LOG_BYTES + 1];
    let mut options = ERROR_LOG_OPTIONS;
    let mut values = [log.as_mut_ptr().cast(), ptr::without_provenance_mut(LOG_BYTES)];
    compile(options.len() as c_uint, options.as_mut_ptr(), values.as_mut_ptr()).map_err(|error| match error {
        Error::Call { code, description, .. } if error.fault().is_none() => {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().into_owned();
            Error::Jit { code, description, log }
        }
        error => error,
    })
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| Error::Invalid("the CUDA driver cannot be given text with a NUL in it".to_owned()))
}

impl Module {
    /// The kernel with this mangled name.
    pub fn function(&self, name: &str) -> Result<Function> {
        let (name, mut handle) = (c_string(name)?, Handle::default());
        // SAFETY: the module is loaded, `name` is a C string and `handle` is writable.
        unsafe { call!(self.0.context.enter()?, cuModuleGetFunction(&mut handle, self.0.handle, name.as_ptr())) }?;
        Ok(Function { module: self.clone(), handle })
    }

    /// The `.global` or `.const` variable with this mangled name; `None` if there is none, or the compiler dropped it.
    pub fn global(&self, name: &str) -> Result<Option<Span<'_>>> {
        let (api, name, mut address, mut bytes) = (self.0.context.enter()?, c_string(name)?, 0, 0);
        // SAFETY: the module is loaded, `name` is a C string and the results are writable.
        match unsafe { call!(api, cuModuleGetGlobal_v2(&mut address, &mut bytes, self.0.handle, name.as_ptr())) } {
            Err(error) if error.code() == Some(status::NOT_FOUND) => Ok(None),
            result => result.map(|()| Some(Span::new(address, bytes))),
        }
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: no function or span of the module is left.
        self.context.free(|api| unsafe { call!(api, cuModuleUnload(self.handle)) });
    }
}

impl Function {
    /// An attribute's value.
    pub fn attribute(&self, attribute: FunctionAttribute) -> Result<i32> {
        let mut value = 0;
        // SAFETY: the module is loaded and `value` is writable.
        unsafe { call!(self.context().enter()?, cuFuncGetAttribute(&mut value, attribute as u32, self.handle)) }?;
        Ok(value)
    }

    /// Sets an attribute. More than 48 KiB of shared memory needs [`FunctionAttribute::MaxDynamicSharedSizeBytes`].
    pub fn set_attribute(&self, attribute: FunctionAttribute, value: i32) -> Result<()> {
        // SAFETY: the module is loaded.
        unsafe { call!(self.context().enter()?, cuFuncSetAttribute(self.handle, attribute as u32, value)) }
    }

    /// How many blocks of this size can be resident on one multiprocessor.
    pub fn blocks_per_multiprocessor(&self, threads: u32, dynamic_shared_bytes: u32) -> Result<u32> {
        let (api, mut blocks) = (self.context().enter()?, 0);
        let (threads, shared) = (threads as c_int, dynamic_shared_bytes as usize);
        // SAFETY: the module is loaded and `blocks` is writable.
        unsafe { call!(api, cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, self.handle, threads, shared)) }?;
        Ok(blocks as u32)
    }

    /// How many clusters of this launch can be resident on the GPU.
    pub fn resident_clusters(&self, launch: &Launch) -> Result<u32> {
        let (api, mut clusters) = (self.context().enter()?, 0);
        // SAFETY: the module is loaded, `clusters` is writable, and `with_config` vouches for the configuration.
        launch.with_config(Handle::default(), |config| unsafe {
            call!(api, cuOccupancyMaxActiveClusters(&mut clusters, self.handle, config))
        })?;
        Ok(clusters as u32)
    }

    fn context(&self) -> &Context {
        &self.module.0.context
    }
}
