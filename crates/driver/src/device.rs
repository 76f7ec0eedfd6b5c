//! The driver, its devices and what they say about themselves.

use crate::api::{Api, call, status};
use crate::{Context, Error, Result};
use std::ffi::{CStr, c_int};

/// The initialised driver.
#[derive(Clone, Copy)]
pub struct Driver {
    api: &'static Api,
}

impl Driver {
    /// Finds and starts the driver. Later calls cost nothing and give the same answer.
    pub fn load() -> Result<Driver> {
        Ok(Driver { api: Api::get()? })
    }

    /// The newest CUDA version that it supports, as major and minor.
    pub fn version(&self) -> Result<(u32, u32)> {
        let mut version = 0;
        // SAFETY: `version` is writable.
        unsafe { call!(self.api, cuDriverGetVersion(&mut version)) }?;
        Ok((version as u32 / 1000, version as u32 % 1000 / 10))
    }

    /// Every visible GPU, in the driver's order. There is at least one.
    pub fn devices(&self) -> Result<Vec<Device>> {
        let mut count = 0;
        // SAFETY: `count` is writable.
        unsafe { call!(self.api, cuDeviceGetCount(&mut count)) }?;
        if count <= 0 {
            return Err(Error::NoDevice);
        }
        let device = |ordinal| {
            let mut id = 0;
            // SAFETY: `id` is writable.
            unsafe { call!(self.api, cuDeviceGet(&mut id, ordinal)) }?;
            Ok(Device { api: self.api, id, ordinal: ordinal as usize })
        };
        (0..count).map(device).collect()
    }

    /// The GPU at this position in [`devices`](Self::devices).
    pub fn device(&self, ordinal: usize) -> Result<Device> {
        let devices = self.devices()?;
        let missing = || Error::Invalid(format!("there is no GPU {ordinal}: the driver sees {}", devices.len()));
        devices.get(ordinal).copied().ok_or_else(missing)
    }
}

/// `CUdevice_attribute`, under the header's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Attribute {
    MaxThreadsPerBlock = 1,
    MaxSharedMemoryPerBlock = 8,
    WarpSize = 10,
    ClockRate = 13,
    MultiprocessorCount = 16,
    KernelExecTimeout = 17,
    Integrated = 18,
    CanMapHostMemory = 19,
    L2CacheSize = 38,
    MaxThreadsPerMultiprocessor = 39,
    UnifiedAddressing = 41,
    ComputeCapabilityMajor = 75,
    ComputeCapabilityMinor = 76,
    MaxSharedMemoryPerMultiprocessor = 81,
    ManagedMemory = 83,
    HostNativeAtomicSupported = 86,
    PageableMemoryAccess = 88,
    ConcurrentManagedAccess = 89,
    CooperativeLaunch = 95,
    MaxSharedMemoryPerBlockOptin = 97,
    PageableMemoryAccessUsesHostPageTables = 100,
    DirectManagedMemAccessFromHost = 101,
    MaxBlocksPerMultiprocessor = 106,
    ClusterLaunch = 120,
    MemSyncDomainCount = 126,
    MulticastSupported = 132,
    OnlyPartialHostNativeAtomicSupported = 147,
}

/// `CUdevice_P2PAttribute`, under the header's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum PeerAttribute {
    PerformanceRank = 1,
    AccessSupported = 2,
    NativeAtomicSupported = 3,
    OnlyPartialNativeAtomicSupported = 5,
}

/// `CUatomicOperation`, under the header's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum AtomicOperation {
    IntegerAdd = 0,
    IntegerMin = 1,
    IntegerMax = 2,
    IntegerIncrement = 3,
    IntegerDecrement = 4,
    And = 5,
    Or = 6,
    Xor = 7,
    Exchange = 8,
    Cas = 9,
    FloatAdd = 10,
    FloatMin = 11,
    FloatMax = 12,
}

/// `CUatomicOperationCapability`: the forms of an operation that a link does natively.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct AtomicCapabilities {
    pub signed: bool,
    pub unsigned: bool,
    pub reduction: bool,
    pub scalar_32: bool,
    pub scalar_64: bool,
    pub scalar_128: bool,
    pub vector_32x4: bool,
}

impl AtomicCapabilities {
    fn from_mask(mask: u32) -> Self {
        let [signed, unsigned, reduction, scalar_32, scalar_64, scalar_128, vector_32x4] =
            std::array::from_fn(|bit| mask >> bit & 1 == 1);
        AtomicCapabilities { signed, unsigned, reduction, scalar_32, scalar_64, scalar_128, vector_32x4 }
    }
}

/// One GPU. A query gives `None` if the driver is too old to know the question.
#[derive(Clone, Copy)]
pub struct Device {
    pub(crate) api: &'static Api,
    pub(crate) id: c_int,
    ordinal: usize,
}

impl Device {
    /// Its position in [`Driver::devices`].
    pub fn ordinal(&self) -> usize {
        self.ordinal
    }

    /// Its product name.
    pub fn name(&self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: `name` is writable for more than the length given.
        unsafe { call!(self.api, cuDeviceGetName(name.as_mut_ptr().cast(), name.len() as c_int - 1, self.id)) }?;
        Ok(CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned())
    }

    /// An attribute's value.
    pub fn attribute(&self, attribute: Attribute) -> Result<Option<u32>> {
        let mut value = 0;
        // SAFETY: `value` is writable.
        let result = unsafe { call!(self.api, cuDeviceGetAttribute(&mut value, attribute as u32, self.id)) };
        if_known(result, value as u32)
    }

    /// The value of an attribute that the caller cannot do without.
    pub fn require(&self, attribute: Attribute) -> Result<u32> {
        let unknown = || Error::Invalid(format!("the CUDA driver does not report the attribute {attribute:?}"));
        self.attribute(attribute)?.ok_or_else(unknown)
    }

    /// Whether an attribute is known and not zero.
    pub fn supports(&self, attribute: Attribute) -> Result<bool> {
        Ok(self.attribute(attribute)?.is_some_and(|value| value != 0))
    }

    /// Its compute capability, as major and minor.
    pub fn compute_capability(&self) -> Result<(u32, u32)> {
        Ok((self.require(Attribute::ComputeCapabilityMajor)?, self.require(Attribute::ComputeCapabilityMinor)?))
    }

    /// An attribute of the link from this GPU to the memory of another, `owner`.
    pub fn peer_attribute(&self, attribute: PeerAttribute, owner: &Device) -> Result<Option<u32>> {
        let mut value = 0;
        // SAFETY: `value` is writable.
        let result =
            unsafe { call!(self.api, cuDeviceGetP2PAttribute(&mut value, attribute as u32, self.id, owner.id)) };
        if_known(result, value as u32)
    }

    /// What the link to host memory does natively.
    pub fn host_atomics(&self, operation: AtomicOperation) -> Result<Option<AtomicCapabilities>> {
        let (mut mask, operation) = (0, operation as u32);
        // SAFETY: both arrays have the one element that the count says.
        let result = unsafe { call!(self.api, cuDeviceGetHostAtomicCapabilities(&mut mask, &operation, 1, self.id)) };
        if_known(result, AtomicCapabilities::from_mask(mask))
    }

    /// What the link to the memory of another GPU, `owner`, does natively.
    pub fn peer_atomics(&self, operation: AtomicOperation, owner: &Device) -> Result<Option<AtomicCapabilities>> {
        let (mut mask, operation) = (0, operation as u32);
        // SAFETY: both arrays have the one element that the count says.
        let result =
            unsafe { call!(self.api, cuDeviceGetP2PAtomicCapabilities(&mut mask, &operation, 1, self.id, owner.id)) };
        if_known(result, AtomicCapabilities::from_mask(mask))
    }

    /// Its primary context, which all callers share. Making it takes a good part of a second, so keep it.
    pub fn context(&self) -> Result<Context> {
        Context::retain(*self)
    }
}

fn if_known<T>(result: Result<()>, value: T) -> Result<Option<T>> {
    match result {
        Ok(()) => Ok(Some(value)),
        Err(Error::TooOld { .. } | Error::Call { code: status::INVALID_VALUE | status::NOT_SUPPORTED, .. }) => Ok(None),
        Err(error) => Err(error),
    }
}
