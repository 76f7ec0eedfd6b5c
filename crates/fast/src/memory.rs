//! The latest value of every byte, and the accesses that a later one could race with.

use crate::clock::Clock;
use crate::graph::LocationId;
use crate::journal::{Journaled, Mark, id};
use rustc_hash::FxHashMap;
use scopewise_program::memory::is_shared;
use scopewise_program::{Data, Dep, Deps, Fingerprint, Pc, Program, ThreadId};

const PAGE_CELLS: u64 = 16;

id! {
    /// An index into [`Memory::links`].
    LinkId
}

/// When and where an access was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) thread: ThreadId,
    /// Whose epoch it has: that of the thread, unless it is asynchronous.
    pub(crate) slot: ThreadId,
    pub(crate) pc: Pc,
    pub(crate) epoch: u32,
    /// What happens before it.
    pub(crate) clock: Clock,
    /// How many strong events the execution had by then.
    pub(crate) time: u32,
    /// How many passages of fences and barriers it had.
    pub(crate) passed: u32,
}

/// What touched some bytes of a cell.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Touch {
    /// With the name of its value, if it may race with writes of the same.
    Write(Stamp, Option<u32>),
    /// With its tag, if its uses are watched.
    Read(Stamp, Option<u32>),
    /// All the events of a location.
    Strong(LocationId),
}

/// An entry of one of a cell's lists.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub(crate) touch: Touch,
    bytes: u8,
    next: Option<LinkId>,
}

/// Which of a cell's lists.
#[derive(Clone, Copy, Debug)]
pub(crate) enum List {
    /// Weak writes and strong locations, which every access must look at.
    Writes,
    /// Weak reads, which only a write must.
    Reads,
}

/// Four bytes. Each `u8` has a bit for each of them.
#[derive(Clone, Copy, Debug, Default)]
struct Cell {
    bits: u32,
    unknown: u8,
    /// The bytes that depend on `dep`.
    dependent: u8,
    dep: Dep,
    mbarrier: bool,
    lists: [Option<LinkId>; 2],
}

/// The bytes of an aligned access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    cell: u32,
    /// The block whose shared memory they are in, or `u32::MAX`.
    block: u32,
    offset: u8,
    pub(crate) bytes: u8,
}

impl Span {
    pub(crate) fn block(self) -> Option<u32> {
        (self.block != u32::MAX).then_some(self.block)
    }

    fn cells(self) -> std::ops::Range<usize> {
        self.cell as usize..self.cell as usize + usize::from(self.bytes.div_ceil(4))
    }

    /// Its bytes within each of its cells.
    fn mask(self) -> u8 {
        (0xf >> 4u8.saturating_sub(self.bytes)) << self.offset
    }

    /// Its bits within each of its cells.
    fn bits(self) -> u32 {
        (u32::MAX >> (8 * 4u8.saturating_sub(self.bytes))) << (8 * self.offset)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Memory {
    /// The first cell of each page that was touched, by block (for shared memory) and page number.
    pages: FxHashMap<(u32, u64), u32>,
    cells: Journaled<Cell>,
    links: Journaled<Link>,
    /// A digest of how the values differ from the initial ones.
    pub(crate) fingerprint: Fingerprint,
}

impl Memory {
    /// The bytes that a thread of block `cta` finds at a generic address.
    pub(crate) fn span(&mut self, program: &Program, cta: u32, address: u64, bytes: u8) -> Span {
        let (page, block) = (address / 4 / PAGE_CELLS, if is_shared(address) { cta } else { u32::MAX });
        let first = *self.pages.entry((block, page)).or_insert_with(|| {
            for cell in page * PAGE_CELLS..(page + 1) * PAGE_CELLS {
                self.cells.discover(initial(program, cell * 4));
            }
            (self.cells.len() as u64 - PAGE_CELLS) as u32
        });
        Span { cell: first + (address / 4 % PAGE_CELLS) as u32, block, offset: (address % 4) as u8, bytes }
    }

    pub(crate) fn load(&self, span: Span) -> Data {
        let mut data = Data::default();
        for (i, cell) in self.cells[span.cells()].iter().enumerate() {
            data.bits |= u128::from((cell.bits & span.bits()) >> (8 * span.offset)) << (32 * i);
            data.unknown |= u16::from((cell.unknown & span.mask()) >> span.offset) << (4 * i);
        }
        data
    }

    /// The reads that the value depends on.
    pub(crate) fn dep(&self, span: Span, deps: &mut Deps) -> Dep {
        let dependent = self.cells[span.cells()].iter().filter(|cell| cell.dependent & span.mask() != 0);
        dependent.fold(Dep::NONE, |dep, cell| deps.union(dep, cell.dep))
    }

    pub(crate) fn store(&mut self, span: Span, data: Data, dep: Dep, deps: &mut Deps) {
        let mask = span.mask();
        for (i, index) in span.cells().enumerate() {
            let cell = self.cells.edit(index);
            let before = (cell.bits, cell.unknown);
            cell.bits = cell.bits & !span.bits() | ((data.bits >> (32 * i)) as u32) << (8 * span.offset) & span.bits();
            cell.unknown = cell.unknown & !mask | ((data.unknown >> (4 * i)) as u8) << span.offset & mask;
            if before != (cell.bits, cell.unknown) {
                for (bits, unknown) in [before, (cell.bits, cell.unknown)] {
                    let digest = Fingerprint::default().with((index as u64) << 4 | u64::from(unknown));
                    self.fingerprint.toggle(digest.with(u64::from(bits)));
                }
            }
            cell.dependent &= !mask;
            if dep != Dep::NONE {
                cell.dep = if cell.dependent == 0 { dep } else { deps.union(cell.dep, dep) };
                cell.dependent |= mask;
            }
        }
    }

    /// Whether any of the bytes belongs to a live mbarrier object.
    pub(crate) fn has_mbarrier(&self, span: Span) -> bool {
        self.cells[span.cells()].iter().any(|cell| cell.mbarrier)
    }

    pub(crate) fn set_mbarrier(&mut self, span: Span, live: bool) {
        span.cells().for_each(|index| self.cells.edit(index).mbarrier = live);
    }

    /// What touched any of the bytes, latest first in each cell. One access may come up once for each cell.
    pub(crate) fn touches(&self, span: Span, list: List) -> impl Iterator<Item = &Touch> {
        let links = move |cell: &Cell| self.chain(cell.lists[list as usize]);
        let all = self.cells[span.cells()].iter().flat_map(links);
        all.filter(move |link| link.bytes & span.mask() != 0).map(|link| &link.touch)
    }

    fn chain(&self, first: Option<LinkId>) -> impl Iterator<Item = &Link> {
        let link = |id: LinkId| &self.links[id.index()];
        std::iter::successors(first.map(link), move |previous| previous.next.map(link))
    }

    /// Adds to the record of the bytes.
    pub(crate) fn add(&mut self, span: Span, list: List, touch: Touch) {
        for index in span.cells() {
            let first = self.cells[index].lists[list as usize];
            let link = Link { touch, bytes: span.mask(), next: first };
            match first.filter(|first| replaces(&link, &self.links[first.index()])) {
                Some(first) => self.links.edit(first.index()).touch = touch,
                None => self.cells.edit(index).lists[list as usize] = Some(LinkId::new(self.links.push(link))),
            }
        }
    }

    /// Makes a weak write the whole record of its bytes. All before it is ordered with whatever it is ordered with.
    pub(crate) fn overwrite(&mut self, span: Span, stamp: Stamp) {
        let mask = span.mask();
        for index in span.cells() {
            let old = self.cells[index].lists;
            let [writes, reads] = old.map(|first| if mask == 0xf { None } else { self.without(first, mask) });
            let link = Link { touch: Touch::Write(stamp, None), bytes: mask, next: writes };
            let id = match old[List::Writes as usize].filter(|_| mask == 0xf) {
                Some(unused) => (unused, *self.links.edit(unused.index()) = link).0,
                None => LinkId::new(self.links.push(link)),
            };
            self.cells.edit(index).lists = [Some(id), reads];
        }
    }

    /// Takes the bytes in `mask` out of each entry of a list, and unlinks the entries that are left with none.
    fn without(&mut self, mut first: Option<LinkId>, mask: u8) -> Option<LinkId> {
        let (mut kept, mut at): (Option<LinkId>, _) = (None, first);
        while let Some(id) = at {
            let Link { bytes, next, .. } = self.links[id.index()];
            match kept {
                _ if bytes & mask == 0 => kept = at,
                _ if bytes & !mask != 0 => (self.links.edit(id.index()).bytes, kept) = (bytes & !mask, at),
                Some(kept) => self.links.edit(kept.index()).next = next,
                None => first = next,
            }
            at = next;
        }
        first
    }

    pub(crate) fn mark(&mut self) -> (Mark, Mark, Fingerprint) {
        (self.cells.mark(), self.links.mark(), self.fingerprint)
    }

    pub(crate) fn undo(&mut self, (cells, links, fingerprint): (Mark, Mark, Fingerprint)) {
        self.cells.undo_edits(cells);
        self.links.undo(links);
        self.fingerprint = fingerprint;
    }

    pub(crate) fn bytes(&self) -> usize {
        self.cells.bytes() + self.links.bytes()
    }
}

/// Whether whatever races with `old` also races with `new`.
fn replaces(new: &Link, old: &Link) -> bool {
    let (a, b) = match (new.touch, old.touch) {
        (Touch::Read(a, None), Touch::Read(b, None)) => (a, b),
        (Touch::Write(a, ours), Touch::Write(b, theirs)) if ours == theirs => (a, b),
        _ => return false,
    };
    (a.slot, a.pc, new.bytes) == (b.slot, b.pc, old.bytes)
}

fn initial(program: &Program, address: u64) -> Cell {
    if let Some(region) = program.region(address, 4) {
        let value = region.initial(address, 4);
        return Cell { bits: value.bits as u32, unknown: value.unknown, ..Cell::default() };
    }
    let mut cell = Cell::default();
    for i in 0..4 {
        if let Some(region) = program.region(address + i, 1) {
            let value = region.initial(address + i, 1);
            cell.bits |= (value.bits as u32) << (8 * i);
            cell.unknown |= value.unknown << i;
        }
    }
    cell
}
