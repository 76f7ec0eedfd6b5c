//! What can go wrong.

use std::fmt;

/// `CUDA_ERROR_UNSUPPORTED_PTX_VERSION`.
const UNSUPPORTED_PTX_VERSION: i32 = 222;

/// The result of a call to the driver.
pub type Result<T> = std::result::Result<T, Error>;

/// Why the driver did not do something. It prints as a clause in lower case.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The driver's library is missing or does not start, for this reason.
    NoDriver(String),
    /// There is a driver, but it sees no GPU.
    NoDevice,
    /// The driver lacks an entry point.
    TooOld {
        /// The entry point.
        call: &'static str,
    },
    /// The driver refused PTX or a cubin.
    Jit {
        /// The `CUresult`.
        code: i32,
        /// The driver's description of its status.
        description: String,
        /// What its compiler printed, which may be nothing.
        log: String,
    },
    /// A call failed. After a [fault](Error::fault), every call of the process does.
    Call {
        /// The entry point.
        call: &'static str,
        /// The `CUresult`.
        code: i32,
        /// Its name, such as `CUDA_ERROR_OUT_OF_MEMORY`.
        name: String,
        /// The driver's description of it.
        description: String,
    },
    /// The request was refused before it reached the driver, for this reason.
    Invalid(String),
}

/// How a kernel died.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceFault {
    /// An `assert` failed. The driver prints which on standard error.
    Assertion,
    /// The driver's "unspecified launch failure", which is what `trap` gives, among other things.
    Exception,
    /// A load or store at an address that is not mapped.
    IllegalAddress,
    /// A load or store at an address that is not aligned to its size.
    MisalignedAddress,
    /// An instruction was given an address in a state space that it does not support.
    InvalidAddressSpace,
    /// An illegal instruction.
    IllegalInstruction,
    /// A jump to something that is not code.
    InvalidProgramCounter,
    /// The call stack overflowed or was corrupted.
    Stack,
    /// The display's watchdog ended the kernel.
    Watchdog,
    /// The kernel ended with tensor memory that it had not freed.
    TensorMemoryLeak,
}

impl DeviceFault {
    /// The fault that a `CUresult` stands for, if any.
    pub fn from_code(code: i32) -> Option<DeviceFault> {
        Some(match code {
            700 => DeviceFault::IllegalAddress,
            702 => DeviceFault::Watchdog,
            710 => DeviceFault::Assertion,
            714 => DeviceFault::Stack,
            715 => DeviceFault::IllegalInstruction,
            716 => DeviceFault::MisalignedAddress,
            717 => DeviceFault::InvalidAddressSpace,
            718 => DeviceFault::InvalidProgramCounter,
            719 => DeviceFault::Exception,
            721 => DeviceFault::TensorMemoryLeak,
            _ => return None,
        })
    }
}

impl Error {
    /// The fault in device code that this error reports, if it does.
    pub fn fault(&self) -> Option<DeviceFault> {
        DeviceFault::from_code(self.code()?)
    }

    /// The `CUresult` of a failed call.
    pub fn code(&self) -> Option<i32> {
        match self {
            Error::Call { code, .. } => Some(*code),
            _ => None,
        }
    }

    /// What the user can do about it.
    pub fn help(&self) -> Option<&'static str> {
        match self {
            Error::NoDriver(_) => Some("`run` and `probe` need an NVIDIA GPU and its driver; `check` needs neither"),
            Error::NoDevice => Some("see whether `nvidia-smi` lists one, and whether CUDA_VISIBLE_DEVICES hides it"),
            Error::TooOld { .. } => Some("install a driver for CUDA 12 or later"),
            Error::Jit { code: UNSUPPORTED_PTX_VERSION, .. } => Some(
                "the PTX is from a newer toolkit than the driver: update the driver, or compile with a toolkit that \
                 is no newer than it",
            ),
            _ => None,
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::NoDriver(cause) => write!(f, "this machine has no working CUDA driver ({cause})"),
            Error::NoDevice => write!(f, "the CUDA driver sees no GPU"),
            Error::TooOld { call } => write!(f, "the CUDA driver is too old: it has no `{call}`"),
            Error::Jit { description, log, .. } => {
                write!(f, "the CUDA driver cannot load the code: {description}")?;
                log.lines().next().map_or(Ok(()), |line| write!(f, " ({line})"))
            }
            Error::Call { call, name, description, .. } => write!(f, "`{call}` failed: {description} ({name})"),
            Error::Invalid(cause) => f.write_str(cause),
        }
    }
}

impl std::error::Error for Error {}
