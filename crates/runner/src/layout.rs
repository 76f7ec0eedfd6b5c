//! The buffers, grids and arguments of a round.
//!
//! A *team* is the blocks that one instance needs, and a *crew* is one warp for each seat in them. In each iteration a
//! crew runs [`Plan::width`] instances side by side.

use crate::parameters::{Knob, Parameters};
use crate::plan::{Plan, WARP_SIZE};
use crate::tally;
use scopewise_litmus::Memory;

/// Control memory starts with a word for each GPU, which counts the blocks that are done. Then each crew has a line in
/// which its parties announce their iterations, and a line with its starting time.
pub const CONTROL_BYTES: u32 = 256;
pub const TALLY_THREADS: u32 = 1024;
const MAX_BLOCK_WARPS: u32 = 32;
/// What a multiprocessor of any GPU can hold.
const MAX_RESIDENT_BLOCKS: u32 = 16;
const MAX_CREWS: u32 = 1 << 13;
/// As many lines as `stress-lines` can ask for.
const SCRATCH_BYTES: usize = 128 << 16;
/// A launch ends soon even if every loop runs into its bound.
const MAX_SPINS_IN_A_LAUNCH: u32 = 1 << 12;

/// The kernels' 32-bit parameters, in order. The seed comes before them.
pub const WORDS: [&str; 22] = [
    "counting",
    "teams",
    "warps",
    "iterations",
    "instances",
    "even",
    "odd",
    "warm",
    "meet",
    "period",
    "stagger",
    "late",
    "lag",
    "jitter",
    "clog",
    "cloggers",
    "clog_op",
    "stress_op",
    "stress_lines",
    "spins",
    "crews",
    "chunks",
];

/// An allocation. Every kernel takes all of them: first one for each location, then those of [`Plan::buffers`].
pub struct Buffer {
    pub name: String,
    /// Never `Shared`.
    pub memory: Memory,
    pub bytes: usize,
}

/// The size of a round.
#[derive(Clone, Debug)]
pub struct Layout {
    /// As they take effect.
    pub parameters: Parameters,
    pub teams: u32,
    pub crews: u32,
    pub instances: u32,
    /// For each GPU that has threads: its number, its blocks and their size.
    pub grids: Vec<(u32, u32, u32)>,
}

impl Plan {
    fn is_on_host(&self) -> bool {
        let mut locations = self.test.locations.iter();
        self.spans_devices() || locations.any(|location| matches!(location.memory, Memory::Mapped | Memory::Managed))
    }

    /// The length of a row of results.
    pub(crate) fn max_instances(&self) -> u32 {
        if self.is_on_host() { 1 << 16 } else { 1 << 22 }
    }

    fn location_words(&self) -> u32 {
        if self.is_on_host() { 1 << 19 } else { (1 << 26) / self.test.locations.len().max(4) as u32 }
    }

    pub(crate) fn buffers(&self) -> Vec<Buffer> {
        let buffer = |name: &str, memory, bytes| Buffer { name: name.to_owned(), memory, bytes };
        let locations = self.test.locations.iter().enumerate().map(|(index, location)| {
            let memory = if location.memory == Memory::Shared { Memory::Gpu(0) } else { location.memory };
            buffer(&format!("location{index}"), memory, 4 * self.location_words() as usize)
        });
        let common = if self.spans_devices() { Memory::Mapped } else { Memory::Gpu(0) };
        let rows = self.test.columns.len() + self.spinners.len();
        let own = [
            buffer("results", common, 4 * rows.max(1) * self.max_instances() as usize),
            buffer("control", common, (CONTROL_BYTES * (MAX_CREWS + 1)) as usize),
            buffer("table", Memory::Gpu(0), tally::table_bytes(self.test.columns.len())),
        ];
        let scratch =
            (0..self.gpus() as u32).map(|gpu| buffer(&format!("scratch{gpu}"), Memory::Gpu(gpu), SCRATCH_BYTES));
        locations.chain(own).chain(scratch).collect()
    }

    /// The indices of the results, the control memory and the table among the buffers.
    pub(crate) fn own_buffers(&self) -> [usize; 3] {
        [0, 1, 2].map(|index| self.test.locations.len() + index)
    }

    /// Fits `parameters` to the test and to GPUs with so many multiprocessors. Fitting them again changes nothing.
    pub(crate) fn layout(&self, parameters: &Parameters, multiprocessors: u32) -> Layout {
        let mut p = parameters.clone();
        let has_cpu = self.cpu_threads().next().is_some();
        let seats = self.footprints.iter().map(|footprint| footprint.warps).max().unwrap_or(0).max(1);
        p[Knob::Sms] = if p[Knob::Sms] == 0 { multiprocessors } else { p[Knob::Sms].min(multiprocessors) };
        p[Knob::Warps] = p[Knob::Warps].min(MAX_BLOCK_WARPS / seats);
        if self.spans_devices() {
            // Devices share no clock, and start at different times.
            p[Knob::Period] = 0;
            p[Knob::Meet] = p[Knob::Meet].max(1);
        }
        if p[Knob::Clog] > 0 {
            // Clogging needs a spare word beside each location.
            (p[Knob::Even], p[Knob::Odd]) = (p[Knob::Even].max(2), p[Knob::Odd].max(2));
        }
        if self.spinners.is_empty() {
            p[Knob::Spins] = Parameters::default()[Knob::Spins];
        } else {
            p[Knob::Iterations] = p[Knob::Iterations].min((MAX_SPINS_IN_A_LAUNCH / p[Knob::Spins]).max(1));
        }

        p = p.tidied(self.seats.len() as u32, self.test.locations.len() as u32);

        // Threads overlap only if all blocks are resident, even when several of the test's GPUs are one device.
        let warps = p[Knob::Warps];
        p[Knob::Threads] = p[Knob::Threads].max(seats * warps * WARP_SIZE);
        let mut blocks = p[Knob::Sms] * (p[Knob::Threads] / (seats * warps * WARP_SIZE)).min(MAX_RESIDENT_BLOCKS);
        if self.footprints.iter().any(|footprint| footprint.blocks > 1) {
            blocks = blocks * 3 / 4;
        }
        let stress = blocks * p[Knob::Stress] / 8;
        let team_blocks: u32 = self.footprints.iter().map(|footprint| footprint.clusters * footprint.blocks).sum();
        let chunks = self.max_instances().min(self.location_words() / p[Knob::Even].max(p[Knob::Odd])) / self.width;
        // A CPU thread plays its part for every crew in turn, and can keep up with few.
        let most = if has_cpu { 1 } else { chunks.min(MAX_CREWS) / warps };
        let teams = ((blocks - stress) / team_blocks.max(1)).clamp(1, most);
        let crews = teams * warps;
        p[Knob::Iterations] = p[Knob::Iterations].min(chunks / crews);

        let used = (0..).zip(&self.footprints).filter(|(_, footprint)| footprint.clusters > 0);
        let grids = used.map(|(gpu, footprint)| {
            let clusters = teams * footprint.clusters + stress / self.gpus() as u32 / footprint.blocks;
            (gpu, clusters * footprint.blocks, footprint.warps * warps * WARP_SIZE)
        });
        let instances = crews * p[Knob::Iterations] * self.width;
        Layout { grids: grids.collect(), teams, crews, instances, parameters: p }
    }
}

impl Layout {
    /// The values of [`WORDS`]. Without `counting`, the tally kernel only resets.
    pub fn words(&self, counting: bool) -> [u32; WORDS.len()] {
        use Knob::*;
        let p = &self.parameters;
        [
            counting.into(),
            self.teams,
            p[Warps],
            p[Iterations],
            self.instances,
            p[Even],
            p[Odd],
            p[Warm],
            p[Meet],
            p[Period],
            p[Stagger],
            p[Late],
            p[Lag],
            p[Jitter],
            p[Clog],
            p[Cloggers],
            p[ClogOp],
            p[StressOp],
            p[StressLines],
            p[Spins],
            self.crews,
            self.chunks(),
        ]
    }

    /// A chunk is what one crew runs in one iteration.
    pub fn chunks(&self) -> u32 {
        self.crews * self.parameters[Knob::Iterations]
    }

    /// The words from one instance of a location to the next.
    pub fn stride(&self, location: usize) -> u32 {
        self.parameters[if location.is_multiple_of(2) { Knob::Even } else { Knob::Odd }]
    }

    pub fn tally_blocks(&self) -> u32 {
        self.instances.div_ceil(TALLY_THREADS).min(2 * self.parameters[Knob::Sms])
    }
}

/// The odd number by which a round's seed is multiplied to choose one thing, such as a location's rotation.
pub fn multiplier(thing: usize) -> u32 {
    0x9e37_79b9_u32.wrapping_mul(2 * thing as u32 + 1)
}

/// By how many chunks a location's instances are rotated in its buffer. The kernels compute the same.
pub fn rotation(seed: u32, location: usize, chunks: u32) -> u32 {
    ((u64::from(seed.wrapping_mul(multiplier(location))) * u64::from(chunks)) >> 32) as u32
}
