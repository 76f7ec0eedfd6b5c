//! `scopewise probe`, and this machine's platform for `run`.

use crate::{files, output};
use scopewise_driver::{self as driver, AtomicCapabilities, Attribute, Device, Driver, PeerAttribute};
use scopewise_platform::{AtomicForm, AtomicOperation, Gpu, NativeAtomics, Peer, Platform, Vendor};
use scopewise_report::Verdict;
use std::io::{self, ErrorKind, Write};

const COMMENT: &str = "# Written by `scopewise probe`. A key that is left out is unknown.";

const OPERATIONS: [(driver::AtomicOperation, AtomicOperation); 13] = {
    use {AtomicOperation as Key, driver::AtomicOperation as Query};
    [
        (Query::IntegerAdd, Key::IntegerAdd),
        (Query::IntegerMin, Key::IntegerMin),
        (Query::IntegerMax, Key::IntegerMax),
        (Query::IntegerIncrement, Key::IntegerIncrement),
        (Query::IntegerDecrement, Key::IntegerDecrement),
        (Query::And, Key::And),
        (Query::Or, Key::Or),
        (Query::Xor, Key::Xor),
        (Query::Exchange, Key::Exchange),
        (Query::Cas, Key::Cas),
        (Query::FloatAdd, Key::FloatAdd),
        (Query::FloatMin, Key::FloatMin),
        (Query::FloatMax, Key::FloatMax),
    ]
};

pub fn run() -> Verdict {
    let platform = match Driver::load().and_then(|driver| platform(&driver)) {
        Ok(platform) => platform,
        Err(error) => return output::error_with_help(&error.to_string(), error.help()),
    };
    match write!(io::stdout(), "{COMMENT}\n{}", platform.to_toml()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            output::error(&format!("cannot write the platform: {}", files::describe(&error)))
        }
        _ => Verdict::Ok,
    }
}

/// This machine, as its driver describes it. No context is made.
pub fn platform(driver: &Driver) -> driver::Result<Platform> {
    let (devices, (major, minor)) = (driver.devices()?, driver.version()?);
    let mut platform = Platform::new(Vendor::Nvidia);
    platform.driver = Some(format!("{major}.{minor}"));
    for device in &devices {
        platform.gpus.push(gpu(device)?);
        for owner in devices.iter().filter(|owner| owner.ordinal() != device.ordinal()) {
            platform.peers.push(peer(device, owner)?);
        }
    }
    Ok(platform)
}

fn gpu(device: &Device) -> driver::Result<Gpu> {
    let flag = |attribute| device.attribute(attribute).map(truth);
    let (major, minor) = device.compute_capability()?;
    let mut gpu = Gpu::default();
    gpu.name = Some(device.name()?);
    gpu.arch = Some(format!("sm_{major}{minor}"));
    gpu.multiprocessors = device.attribute(Attribute::MultiprocessorCount)?;
    gpu.integrated = flag(Attribute::Integrated)?;
    gpu.cooperative_launch = flag(Attribute::CooperativeLaunch)?;
    gpu.cluster_launch = flag(Attribute::ClusterLaunch)?;
    gpu.can_map_host_memory = flag(Attribute::CanMapHostMemory)?;
    gpu.managed_memory = flag(Attribute::ManagedMemory)?;
    gpu.concurrent_managed_access = flag(Attribute::ConcurrentManagedAccess)?;
    gpu.pageable_memory_access = flag(Attribute::PageableMemoryAccess)?;
    gpu.pageable_memory_access_uses_host_page_tables = flag(Attribute::PageableMemoryAccessUsesHostPageTables)?;
    gpu.host_native_atomic_supported = flag(Attribute::HostNativeAtomicSupported)?;
    gpu.only_partial_host_native_atomic_supported = flag(Attribute::OnlyPartialHostNativeAtomicSupported)?;
    if gpu.only_partial_host_native_atomic_supported == Some(true) {
        gpu.host_native_atomics = native_atomics(|operation| device.host_atomics(operation))?;
    }
    Ok(gpu)
}

fn peer(device: &Device, owner: &Device) -> driver::Result<Peer> {
    let flag = |attribute| device.peer_attribute(attribute, owner).map(truth);
    let mut peer = Peer::default();
    (peer.from, peer.to) = (device.ordinal(), owner.ordinal());
    peer.access_supported = flag(PeerAttribute::AccessSupported)?;
    peer.native_atomic_supported = flag(PeerAttribute::NativeAtomicSupported)?;
    peer.only_partial_native_atomic_supported = flag(PeerAttribute::OnlyPartialNativeAtomicSupported)?;
    if peer.only_partial_native_atomic_supported == Some(true) {
        peer.native_atomics = native_atomics(|operation| device.peer_atomics(operation, owner))?;
    }
    Ok(peer)
}

fn truth(value: Option<u32>) -> Option<bool> {
    value.map(|value| value != 0)
}

fn native_atomics(
    query: impl Fn(driver::AtomicOperation) -> driver::Result<Option<AtomicCapabilities>>,
) -> driver::Result<Option<NativeAtomics>> {
    let mut table = NativeAtomics::new();
    for (operation, key) in OPERATIONS {
        let Some(can) = query(operation)? else { continue };
        let forms = [
            (can.signed, AtomicForm::Signed),
            (can.unsigned, AtomicForm::Unsigned),
            (can.reduction, AtomicForm::Reduction),
            (can.scalar_32, AtomicForm::Scalar32),
            (can.scalar_64, AtomicForm::Scalar64),
            (can.scalar_128, AtomicForm::Scalar128),
            (can.vector_32x4, AtomicForm::Vector32x4),
        ];
        table.insert(key, forms.into_iter().filter_map(|(native, form)| native.then_some(form)).collect());
    }
    Ok(Some(table).filter(|table| !table.is_empty()))
}
