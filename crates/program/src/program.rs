//! A whole program: launches, their threads and their memory.

use crate::memory::Region;
use crate::{Caveats, Class, Code, Coverage, Entitled, Placement, Reg, Scope, Semantics, Site, Value};
use std::sync::Arc;

/// The index of a thread in [`Program::threads`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ThreadId(pub u32);

impl ThreadId {
    /// The index.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Code with its arguments. Each thread of a litmus test is a launch of its own.
#[derive(Clone, Debug)]
pub struct Launch {
    /// The kernel's demangled name, or the likes of `P0`.
    pub name: String,
    /// What its threads run.
    pub code: Arc<Code>,
    /// Blocks in each dimension.
    pub grid: [u32; 3],
    /// Threads of a block in each dimension.
    pub block: [u32; 3],
    /// Blocks of a cluster in each dimension. The blocks of a launch are numbered consecutively, x fastest.
    pub cluster: [u32; 3],
    /// The values that `Special::Param` reads, by offset.
    pub params: Vec<(u32, Value)>,
    /// Earlier launches, by index, that are complete before any thread of this one starts. So are those before them.
    pub after: Vec<u32>,
    /// Whether all its blocks are sure to be resident at once.
    pub cooperative: bool,
    /// How many of its blocks the GPU holds at once; `None` if there is no telling, or no GPU.
    pub occupancy: Option<Occupancy>,
    /// Where its threads record the ways that they go, if anywhere.
    pub coverage: Option<Arc<Coverage>>,
}

/// Bounds on the number of blocks of a launch that are resident at once. They are equal where the number is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// So many surely fit.
    pub least: u32,
    /// No more than these fit.
    pub most: u32,
}

impl Launch {
    /// One thread without parameters, that waits for nothing.
    pub fn new(name: String, code: Arc<Code>) -> Launch {
        Launch {
            name,
            code,
            grid: [1; 3],
            block: [1; 3],
            cluster: [1; 3],
            params: Vec::new(),
            after: Vec::new(),
            cooperative: false,
            occupancy: None,
            coverage: None,
        }
    }
}

/// One thread, before it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadSpec {
    /// An index into [`Program::launches`].
    pub launch: u32,
    /// Where it runs.
    pub placement: Placement,
    /// `%ctaid`.
    pub ctaid: [u32; 3],
    /// `%tid`.
    pub tid: [u32; 3],
}

/// Something whose final value is part of an outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Observed {
    /// A register, numbered as the front end did. It must be among the results given to [`Code::new`].
    Register(ThreadId, Reg),
    /// So many bytes (1 to 8) of global memory at this address.
    Memory(u64, u8),
}

/// What every front end produces and every search takes.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The launches. Those that `after` does not order run at once.
    pub launches: Vec<Launch>,
    /// Every thread.
    pub threads: Vec<ThreadSpec>,
    /// Global and shared memory, sorted by base.
    pub regions: Vec<Region>,
    /// The columns of an outcome, each with its name, such as `P1:r0` or `x`. Empty for a kernel.
    pub observed: Vec<(String, Observed)>,
    /// What the platform does to its accesses.
    pub caveats: Caveats,
    /// What its instructions do beyond the letter.
    pub semantics: Semantics,
}

impl Program {
    /// The ids of all threads.
    pub fn thread_ids(&self) -> impl Iterator<Item = ThreadId> + use<> {
        (0..self.threads.len() as u32).map(ThreadId)
    }

    /// The launch that `thread` belongs to.
    pub fn launch(&self, thread: ThreadId) -> &Launch {
        &self.launches[self.threads[thread.index()].launch as usize]
    }

    /// Where `thread` runs.
    pub fn placement(&self, thread: ThreadId) -> Placement {
        self.threads[thread.index()].placement
    }

    /// The narrowest scope that holds every thread, and at least a block.
    pub fn extent(&self) -> Scope {
        self.threads.iter().map(|spec| spec.placement.distance(self.threads[0].placement)).fold(Scope::Cta, Scope::max)
    }

    /// The number of the block with this rank in the cluster of `thread`, if there is one.
    pub fn block_of_rank(&self, thread: ThreadId, rank: u32) -> Option<u32> {
        let (spec, Launch { grid, cluster, .. }) = (self.threads[thread.index()], self.launch(thread));
        let within = [rank % cluster[0], rank / cluster[0] % cluster[1], rank / cluster[0] / cluster[1]];
        let linear = |[x, y, z]: [u32; 3]| x + grid[0] * (y + grid[1] * z);
        let theirs = std::array::from_fn(|axis| spec.ctaid[axis] / cluster[axis] * cluster[axis] + within[axis]);
        (within[2] < cluster[2]).then(|| spec.placement.cta - linear(spec.ctaid) + linear(theirs))
    }

    /// The origin of the instruction of `thread` at `pc`.
    pub fn site(&self, thread: ThreadId, pc: crate::Pc) -> &Site {
        self.launch(thread).code.site(pc)
    }

    /// Whether the access of `thread` at `pc` is atomic together with those of other sizes of which that holds.
    pub fn mixes_sizes(&self, thread: ThreadId, pc: crate::Pc) -> bool {
        let code = &self.launch(thread).code;
        let access = code.instrs[pc as usize].op.access().filter(|it| it.is_strong() && it.class != Class::Mbarrier);
        access.is_some_and(|access| match self.semantics.whole_vectors {
            Entitled::Nobody => false,
            Entitled::Everybody if access.elements > 1 => true,
            _ => code.is_vendors(pc),
        })
    }

    /// The region that holds all `bytes` bytes at the generic `address`.
    pub fn region(&self, address: u64, bytes: u64) -> Option<&Region> {
        let after = self.regions.partition_point(|region| region.base <= address);
        self.regions[..after].last().filter(|region| region.contains(address, bytes))
    }
}
