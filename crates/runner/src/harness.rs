//! Runs rounds on the machine.

use crate::layout::{Layout, TALLY_THREADS};
use crate::plan::Plan;
use crate::ptx::{TALLY_KERNEL, test_kernel};
use crate::{Parameters, Tally, cpu};
use fastrand::Rng;
use scopewise_driver::{
    Attribute, Context, DeviceMemory, Function, HostMemory, Launch, Params, PeerAttribute, Span, Stream,
};
use scopewise_litmus::Memory;
use std::fmt;
use std::sync::atomic::AtomicU32;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(100);
/// Every loop is bounded, so only a GPU that is broken or busy with other work takes this many ticks.
const PATIENCE: u32 = 600;
/// The ticks that a round still gets once the run is stopped.
const GRACE: u32 = 20;

/// Why a test did not run.
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The machine lacks something that the test needs, as this clause says.
    Unavailable(String),
    /// The driver refused or failed.
    Driver(scopewise_driver::Error),
    /// A round did not end, or did not account for each of its instances.
    Round(&'static str),
    /// The run was stopped, and its round did not end.
    Stopped,
}

impl From<scopewise_driver::Error> for Error {
    fn from(error: scopewise_driver::Error) -> Self {
        Error::Driver(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Unavailable(what) => f.write_str(what),
            Error::Driver(error) => error.fmt(f),
            Error::Round(what) => f.write_str(what),
            Error::Stopped => f.write_str("the run was stopped in the middle of a round"),
        }
    }
}

impl std::error::Error for Error {}

enum Allocation {
    Device(DeviceMemory),
    Host(HostMemory),
}

impl Allocation {
    /// Empty if the CPU cannot reach it.
    fn words(&self) -> &[AtomicU32] {
        if let Allocation::Host(memory) = self { memory.u32s() } else { &[] }
    }

    fn span(&self) -> Span<'_> {
        match self {
            Allocation::Device(memory) => memory.span(),
            Allocation::Host(memory) => memory.span(),
        }
    }
}

struct Gpu {
    context: Context,
    stream: Stream,
    /// `None` if it only lends its memory.
    kernel: Option<Function>,
}

/// A test, loaded on its GPUs.
pub struct Harness<'a> {
    pub(crate) plan: &'a Plan,
    gpus: Vec<Gpu>,
    /// On the first GPU.
    tally: Function,
    buffers: Vec<Allocation>,
    multiprocessors: u32,
}

impl<'a> Harness<'a> {
    /// Takes a context for each of the [`Plan::gpus`]. One device may stand for several of them.
    pub fn new(plan: &'a Plan, contexts: &[Context]) -> Result<Self, Error> {
        assert_eq!(contexts.len(), plan.gpus(), "one context for each GPU of the test");
        provide(plan, contexts)?;
        let (ptx, mut multiprocessors) = (plan.ptx(), u32::MAX);
        let (mut gpus, mut modules) = (Vec::new(), Vec::new());
        for ((number, context), footprint) in (0..).zip(contexts).zip(&plan.footprints) {
            multiprocessors = multiprocessors.min(context.device().require(Attribute::MultiprocessorCount)?);
            let module = context.load_ptx(&ptx)?;
            let kernel = (footprint.clusters > 0).then(|| module.function(&test_kernel(number))).transpose()?;
            gpus.push(Gpu { context: context.clone(), stream: context.stream()?, kernel });
            modules.push(module);
        }
        let allocate = |memory, bytes| match memory {
            Memory::Gpu(gpu) => contexts[gpu as usize].device_memory(bytes).map(Allocation::Device),
            Memory::Managed => contexts[0].managed_memory(bytes).map(Allocation::Host),
            Memory::Mapped | Memory::Shared => contexts[0].mapped_memory(bytes).map(Allocation::Host),
        };
        let buffers = plan.buffers().iter().map(|it| allocate(it.memory, it.bytes)).collect::<Result<_, _>>()?;
        Ok(Harness { plan, gpus, tally: modules[0].function(TALLY_KERNEL)?, buffers, multiprocessors })
    }

    pub(crate) fn layout(&self, parameters: &Parameters) -> Layout {
        self.plan.layout(parameters, self.multiprocessors)
    }

    /// Runs so many rounds, each with the next seed from `rng`, and waits for them.
    pub(crate) fn run(
        &self,
        layout: &Layout,
        rounds: u32,
        rng: &mut Rng,
        stopped: &dyn Fn() -> bool,
    ) -> Result<Tally, Error> {
        let (first, table) = (&self.gpus[0].stream, self.buffers[self.plan.own_buffers()[2]].span());
        let tally = Launch::new([layout.tally_blocks(), 1, 1], [TALLY_THREADS, 1, 1]);
        first.fill(table, 0)?;
        first.launch(&self.tally, &tally, &self.params(layout, 0, false))?;
        for _ in 0..rounds {
            let seed = rng.u32(..);
            let params = self.params(layout, seed, true);
            // On one GPU the stream orders everything. Otherwise the host does, by waiting before and after.
            if self.plan.spans_devices() {
                self.wait(stopped)?;
            }
            for &(gpu, blocks, threads) in &layout.grids {
                let Gpu { stream, kernel, .. } = &self.gpus[gpu as usize];
                let kernel = kernel.as_ref().expect("a GPU with a grid has a kernel");
                stream.launch(kernel, &Launch::new([blocks, 1, 1], [threads, 1, 1]), &params)?;
            }
            if self.plan.spans_devices() {
                self.run_cpu_threads(layout, seed);
                self.wait(stopped)?;
            }
            first.launch(&self.tally, &tally, &params)?;
        }
        self.wait(stopped)?;
        let tally = Tally::decode(&first.read(table)?, self.plan.test.columns.len());
        if tally.instances() != u64::from(rounds) * u64::from(layout.instances) {
            return Err(Error::Round("the GPU counted more or fewer instances than it ran"));
        }
        Ok(tally)
    }

    fn params(&self, layout: &Layout, seed: u32, counting: bool) -> Params {
        let addresses = self.buffers.iter().fold(Params::new(), |params, buffer| params.u64(buffer.span().address()));
        layout.words(counting).into_iter().fold(addresses.u32(seed), Params::u32)
    }

    fn run_cpu_threads(&self, layout: &Layout, seed: u32) {
        let (plan, buffers) = (self.plan, &self.buffers.iter().map(Allocation::words).collect::<Vec<_>>());
        let mut threads = plan.cpu_threads();
        let Some(own) = threads.next() else { return };
        std::thread::scope(|scope| {
            for thread in threads {
                scope.spawn(move || cpu::run(plan, thread, layout, seed, buffers));
            }
            cpu::run(plan, own, layout, seed, buffers);
        });
    }

    fn wait(&self, stopped: &dyn Fn() -> bool) -> Result<(), Error> {
        for gpu in &self.gpus {
            let result = await_round(|| Ok(gpu.stream.wait_until(Instant::now() + TICK)?), stopped);
            if let Err(Error::Round(_) | Error::Stopped) = result {
                self.gpus.iter().for_each(|gpu| gpu.context.abandon());
            }
            result?;
        }
        Ok(())
    }
}

/// `ends` waits for a tick at most, and says whether the round has ended.
pub(crate) fn await_round(
    mut ends: impl FnMut() -> Result<bool, Error>,
    stopped: &dyn Fn() -> bool,
) -> Result<(), Error> {
    let mut overdue = 0;
    for _ in 0..PATIENCE {
        if ends()? {
            return Ok(());
        }
        overdue += u32::from(stopped());
        if overdue == GRACE {
            return Err(Error::Stopped);
        }
    }
    Err(Error::Round("the GPU did not finish a round within a minute"))
}

/// Makes sure that the machine has what the test needs, and opens the way to peer memory.
fn provide(plan: &Plan, contexts: &[Context]) -> Result<(), Error> {
    let (needed, _, feature) = plan.target();
    for (gpu, context) in (0..).zip(contexts) {
        let device = context.device();
        let ((major, minor), ordinal) = (device.compute_capability()?, device.ordinal());
        if 10 * major + minor < needed {
            return Err(Error::Unavailable(format!(
                "{feature} needs sm_{needed}, and GPU {ordinal} is sm_{major}{minor}"
            )));
        }
        for (index, location) in plan.test.locations.iter().enumerate() {
            let accesses = |(thread, _): (usize, _)| plan.test.threads[thread].accesses(index).next().is_some();
            // The first GPU tallies and resets every location.
            if gpu != 0 && !plan.seated(gpu).any(accesses) {
                continue;
            }
            let lacks = match location.memory {
                Memory::Gpu(owner) if contexts[owner as usize].device().ordinal() != ordinal => {
                    let owner = &contexts[owner as usize];
                    if device.peer_attribute(PeerAttribute::AccessSupported, &owner.device())? == Some(1) {
                        context.enable_peer_access(owner)?;
                        continue;
                    }
                    format!("peer access to GPU {}", owner.device().ordinal())
                }
                Memory::Managed if !device.supports(Attribute::ConcurrentManagedAccess)? => {
                    "concurrent access to managed memory".to_owned()
                }
                Memory::Mapped if !device.supports(Attribute::CanMapHostMemory)? => "mapped memory".to_owned(),
                _ => continue,
            };
            return Err(Error::Unavailable(format!("`{}` needs {lacks}, which GPU {ordinal} lacks", location.name)));
        }
    }
    Ok(())
}
