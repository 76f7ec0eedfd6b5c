//! Records and resets memory between launches, on the GPU. The host reads a hash for each launch, and a snapshot only
//! when the hash is new.

use super::memory::Memory;
use scopewise_driver::{Context, DeviceMemory, Function, HostMemory, Launch, Params, Result, Span, Stream};
use std::sync::atomic::Ordering::Relaxed;

const PTX: &str = include_str!("collect.ptx");
const THREADS: u32 = 512;
const PIECE_BYTES: usize = 4096;
/// The most launches in flight. The driver's queue is longer, so queueing never waits for a kernel that hangs.
const MAX_SLOTS: usize = 128;
/// What the snapshots of one batch may take.
const SNAPSHOT_BYTES: usize = 256 << 20;

pub struct Collector {
    function: Function,
    shape: Launch,
    pieces: DeviceMemory,
    initial: DeviceMemory,
    slots: usize,
    snapshots: DeviceMemory,
    hashes: DeviceMemory,
    finished: HostMemory,
}

impl Collector {
    pub fn new(context: &Context, stream: &Stream, memory: &Memory) -> Result<Collector> {
        let upload = |bytes: &[u8]| -> Result<DeviceMemory> {
            let allocation = context.device_memory(bytes.len())?;
            stream.write(allocation.span(), bytes).map(|()| allocation)
        };
        let (pieces, bytes) = (pieces(memory), memory.image.initial.len());
        let slots = (SNAPSHOT_BYTES / bytes.max(1)).clamp(1, MAX_SLOTS);
        Ok(Collector {
            function: context.load_ptx(PTX)?.function("scopewise_collect")?,
            shape: Launch::new([pieces.len() as u32, 1, 1], [THREADS, 1, 1]),
            pieces: upload(pieces.as_flattened())?,
            initial: upload(&memory.image.initial)?,
            slots,
            snapshots: context.device_memory(slots * bytes)?,
            hashes: context.device_memory(slots * 8)?,
            finished: context.mapped_memory(8)?,
        })
    }

    /// How many launches a batch can have.
    pub fn slots(&self) -> usize {
        self.slots
    }

    /// Starts a batch.
    pub fn begin(&self, stream: &Stream) -> Result<()> {
        stream.fill(self.hashes.span(), 0)
    }

    /// Queues the work that follows launch number `launch`, which has this slot of its batch.
    pub fn collect(&self, stream: &Stream, slot: usize, launch: u64) -> Result<()> {
        let (snapshot, hash) = (self.slot(slot).address(), self.hashes.span().part(slot * 8, 8).address());
        let values = [self.pieces.address(), self.initial.address(), snapshot, hash, self.finished.address(), launch];
        stream.launch(&self.function, &self.shape, &values.into_iter().fold(Params::new(), Params::u64))
    }

    /// The number of the last launch that ended well. It can be read while a kernel hangs, or after one has faulted.
    pub fn finished(&self) -> u64 {
        self.finished.u64s()[0].load(Relaxed)
    }

    /// For each slot, a hash of the final contents.
    pub fn hashes(&self, stream: &Stream) -> Result<Vec<u64>> {
        stream.read_u64(self.hashes.span())
    }

    /// The final contents, laid out as the image is.
    pub fn snapshot(&self, stream: &Stream, slot: usize) -> Result<Vec<u8>> {
        stream.read(self.slot(slot))
    }

    fn slot(&self, slot: usize) -> Span<'_> {
        let bytes = self.initial.span().bytes();
        self.snapshots.span().part(slot * bytes, bytes)
    }
}

/// The table that `collect.ptx` reads. A grid cannot be empty, so neither is this.
fn pieces(memory: &Memory) -> Vec<[u8; 16]> {
    let mut pieces = Vec::new();
    for (region, &address) in memory.image.regions.iter().zip(&memory.addresses) {
        for offset in region.watched.clone().step_by(PIECE_BYTES) {
            let address = address + (offset - region.watched.start) as u64;
            let bytes = PIECE_BYTES.min(region.watched.end - offset);
            pieces.push((u128::from(address) | (offset as u128) << 64 | (bytes as u128) << 96).to_le_bytes());
        }
    }
    pieces.resize(pieces.len().max(1), [0; 16]);
    pieces
}
