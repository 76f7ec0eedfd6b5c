//! Lists the paths that each thread can take, if every read may return any value that its location can hold.
//!
//! Those values are found in rounds: round `k` adds the writes that end a chain of `k` dependent writes, each reading
//! from the one before. No chain is longer than the number of dependent writes in an execution, unless it is a cycle.
//!
//! A thread whose state repeats has gone round a cycle. If the cycle is *idle* (it only reads, fences, or writes back
//! what an atomic read), an execution without it has the same outcome, so the path is not followed further. One idle
//! cycle is kept where it could be one end of a race. Other cycles are followed up to a bound.

use crate::machine::{Cursor, Halt, Machine, Operation, Pending, Reads, members};
use rustc_hash::{FxHashMap, FxHashSet};
use scopewise_program::{Data, Effect, Fingerprint, Pc, ThreadId};
use std::mem::discriminant;
use std::ops::Range;

/// The most values of one location, and the most steps of one round.
const MAX_VALUES: usize = 1 << 14;
const MAX_STEPS: usize = 2_000_000;
const MAX_PATHS: usize = 20_000;

/// A superset of some values or locations: one bit stands for all that are equal modulo 128.
pub type Summary = u128;

pub fn summary(bits: u128) -> Summary {
    1 << (bits % 128)
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    Halt(Halt),
    /// The thread is back in the state that it had before the operation with this index.
    Cycle(usize),
    /// It is at this instruction once more than the bound allows. `spare` counts the cycles that it went round with no
    /// effect but stores, to `stored`, that it has since overwritten.
    Bound {
        pc: Pc,
        spare: usize,
        stored: Summary,
    },
}

/// A sequence of operations of one thread, which stands for all the values with which the thread takes it.
pub struct Path {
    pub operations: Vec<Operation>,
    pub ending: Ending,
    /// What each operation can read, and what it can write.
    pub values: Vec<[Summary; 2]>,
}

pub struct Paths {
    pub threads: Vec<Vec<Path>>,
    /// What each location can hold. Those that are never read are missing.
    pub values: Vec<Vec<Data>>,
    /// The atomics that write back what they read in an idle cycle.
    pub write_backs: FxHashSet<(ThreadId, Pc)>,
    /// Whether a path was left out because of its spare cycles.
    pub spared: bool,
}

/// There are too many paths or values, or the search was stopped.
pub struct TooMany;

#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    /// How often a path may come to one instruction.
    pub visits: usize,
    pub races: bool,
    pub stop: &'a dyn Fn() -> bool,
}

impl Paths {
    pub fn new(machine: &mut Machine, bounds: Bounds) -> Result<Paths, TooMany> {
        let mut paths =
            Paths { threads: Vec::new(), values: Vec::new(), write_backs: FxHashSet::default(), spared: false };
        let mut known = FxHashSet::default();
        for round in 0.. {
            let mut written = paths.walk(machine, bounds)?;
            written.retain(|&(location, value, _)| {
                !known.contains(&(location, value)) && value != machine.locations[location].initial
            });
            // The first round is not counted, since it takes only the writes that start a chain.
            if written.is_empty() || round > paths.longest_chain() {
                break;
            }
            for (location, value, dependent) in written {
                if (round > 0 || !dependent) && known.insert((location, value)) {
                    paths.values_of(machine, location).push(value);
                }
            }
            if paths.values.iter().any(|values| values.len() > MAX_VALUES) {
                return Err(TooMany);
            }
        }
        paths.drop_spare_cycles(bounds.races);
        Ok(paths)
    }

    fn values_of(&mut self, machine: &Machine, location: usize) -> &mut Vec<Data> {
        self.values.extend(machine.locations[self.values.len()..].iter().map(|location| vec![location.initial]));
        &mut self.values[location]
    }

    /// Lists the paths anew. Returns what they write where, and whether the write depends on a read.
    fn walk(&mut self, machine: &mut Machine, bounds: Bounds) -> Result<Vec<(usize, Data, bool)>, TooMany> {
        self.threads.clear();
        let (mut written, mut steps) = (FxHashSet::default(), 0);
        for thread in machine.program.thread_ids() {
            self.threads.push(Vec::new());
            let (cursor, size) = (Cursor::new(machine.program, thread), machine.deps.size());
            let (operations, trail, numbers, reached) = Default::default();
            let mut walk = Walk {
                machine,
                paths: self,
                bounds,
                thread,
                written: &mut written,
                steps: &mut steps,
                operations,
                trail,
                numbers,
                reached,
            };
            walk.explore(cursor, 0)?;
            machine.deps.truncate(size);
        }
        Ok(written.into_iter().collect())
    }

    /// The sum over the threads of the most operations that `counts` accepts on one path.
    fn most(&self, counts: impl Fn(&Operation) -> bool) -> usize {
        let count = |path: &Path| path.operations.iter().filter(|operation| counts(operation)).count();
        self.threads.iter().map(|paths| paths.iter().map(count).max().unwrap_or(0)).sum()
    }

    fn longest_chain(&self) -> usize {
        // A value on which a thread stops short holds up its later writes, as if they depended on it.
        let stops = |path: &Path| {
            matches!(path.ending, Ending::Halt(Halt::Fault(..) | Halt::Unmodelled(..)) | Ending::Bound { .. })
        };
        let all = self.threads.iter().flatten().any(stops);
        self.most(|operation| operation.written().is_some() && (all || is_dependent(operation)))
    }

    /// Leaves out the paths at the bound that have more spare cycles than other operations could read from. One of
    /// those cycles is unread in any execution that goes on from there, which is therefore like a shorter one.
    fn drop_spare_cycles(&mut self, races: bool) {
        let is_bounded = |path: &Path| matches!(path.ending, Ending::Bound { .. });
        let reads = |operation: &Operation, of: Summary| {
            operation.read().is_some_and(|read| summary(read.location as u128) & of != 0)
        };
        let mut readers = FxHashMap::default();
        for path in self.threads.iter().flatten() {
            if let Ending::Bound { stored, .. } = path.ending {
                readers.entry(stored).or_insert_with(|| {
                    let unbounded = self.threads.iter().filter(|paths| paths.iter().any(is_bounded)).flatten();
                    let endless = unbounded.flat_map(|path| &path.operations).any(|operation| reads(operation, stored));
                    (!endless).then(|| self.most(|operation| reads(operation, stored)) + usize::from(races))
                });
            }
        }
        for paths in &mut self.threads {
            let before = paths.len();
            paths.retain(|path| !matches!(path.ending, Ending::Bound { spare, stored, .. } if readers[&stored].is_some_and(|readers| spare > readers)));
            self.spared |= paths.len() < before;
        }
    }

    /// Whether some write's value or presence depends on a read.
    pub fn has_dependent_write(&self) -> bool {
        self.most(|operation| operation.written().is_some() && operation.dependencies() != 0) > 0
    }

    /// Whether dependencies lead from a location, through others, back to it.
    pub fn has_dependency_cycle(&self) -> bool {
        let mut edges = FxHashSet::default();
        for operations in self.threads.iter().flatten().map(|path| &path.operations) {
            for (operation, to) in operations.iter().filter_map(|operation| Some((operation, operation.written()?))) {
                let from = members(operation.dependencies()).filter_map(|index| operations[index].read());
                edges.extend(from.map(|from| (from.location, to.location)).filter(|(from, to)| from != to));
            }
        }
        loop {
            let (count, sources): (usize, FxHashSet<usize>) = (edges.len(), edges.iter().map(|edge| edge.0).collect());
            edges.retain(|(_, to)| sources.contains(to));
            if edges.len() == count {
                return count > 0;
            }
        }
    }
}

fn is_dependent(write: &Operation) -> bool {
    write.read().is_some() || write.dependencies() != 0
}

/// What a path records beside each operation.
struct Footstep {
    /// The thread's state before it.
    state: Option<Fingerprint>,
    idle: bool,
}

/// A depth-first walk through the paths of one thread.
struct Walk<'a, 'p> {
    machine: &'a mut Machine<'p>,
    paths: &'a mut Paths,
    bounds: Bounds<'a>,
    thread: ThreadId,
    written: &'a mut FxHashSet<(usize, Data, bool)>,
    steps: &'a mut usize,
    operations: Vec<Operation>,
    trail: Vec<Footstep>,
    numbers: FxHashMap<Vec<Operation>, Vec<usize>>,
    /// The number of the path at each leaf so far.
    reached: Vec<usize>,
}

impl<'p> Walk<'_, 'p> {
    fn end(&mut self, ending: Ending) {
        let paths = &mut self.paths.threads[self.thread.index()];
        let same =
            self.numbers.get(&self.operations).and_then(|all| all.iter().find(|&&path| paths[path].ending == ending));
        self.reached.push(same.copied().unwrap_or(paths.len()));
        if same.is_none() {
            self.numbers.entry(self.operations.clone()).or_default().push(paths.len());
            paths.push(Path {
                operations: self.operations.clone(),
                ending,
                values: vec![[0; 2]; self.operations.len()],
            });
        }
    }

    /// The last operation before `end` that started in `state`.
    fn cycle_start(&self, state: Option<Fingerprint>, end: usize) -> Option<usize> {
        state.and_then(|_| self.trail[..end].iter().rposition(|step| step.state == state))
    }

    /// Follows every path from `cursor`; an idle cycle that ended at `kept` was kept, unless that is 0. Returns the
    /// reads whose values made a difference.
    fn explore(&mut self, mut cursor: Cursor<'p>, mut kept: usize) -> Result<Reads, TooMany> {
        *self.steps += 1;
        if *self.steps > MAX_STEPS || self.paths.threads[self.thread.index()].len() > MAX_PATHS || (self.bounds.stop)()
        {
            return Err(TooMany);
        }
        let next = self.machine.next(&mut cursor);
        let mut used = self.machine.take_used();
        let pending = match next {
            Ok(pending) => pending,
            Err(halt) => {
                self.end(Ending::Halt(halt));
                return Ok(used);
            }
        };
        let (pc, state, index) = (pending.operation.pc, cursor.state(), self.operations.len());
        if let Some(start) = self.cycle_start(state, index) {
            // With other values in the registers, the state might not have repeated.
            used = Reads::MAX;
            if self.operations[start..].iter().all(|operation| operation.barrier().is_none()) {
                self.end(Ending::Cycle(start));
            }
            if self.trail[start..].iter().all(|step| step.idle) && start >= kept {
                let mut write_backs =
                    self.operations[start..].iter().filter(|operation| operation.written().is_some()).peekable();
                let keep = kept == 0 && (self.bounds.races || write_backs.peek().is_some());
                self.paths.write_backs.extend(write_backs.map(|operation| (self.thread, operation.pc)));
                if !keep {
                    return Ok(used);
                }
                kept = index;
            }
        }
        if self.operations.iter().filter(|operation| operation.pc == pc).count() >= self.bounds.visits {
            self.end(self.bound(pc));
            return Ok(Reads::MAX);
        }
        Ok(used | self.branch(&cursor, &pending, state, kept)?)
    }

    /// Does `pending` with each value that it may read.
    fn branch(
        &mut self,
        cursor: &Cursor<'p>,
        pending: &Pending,
        state: Option<Fingerprint>,
        kept: usize,
    ) -> Result<Reads, TooMany> {
        let index = self.operations.len();
        let olds = match pending.operation.read() {
            Some(read) => self.paths.values_of(self.machine, read.location).clone(),
            None => vec![Data::default()],
        };
        let mut used = 0;
        // If the value made no difference, the same paths follow any other with the same kind of effect.
        let mut shared: Vec<(_, Range<usize>)> = Vec::new();
        for old in olds {
            let effect = pending.effect(old);
            let leaves = match shared.iter().find(|(kind, _)| *kind == discriminant(&effect)) {
                Some((_, leaves)) => leaves.clone(),
                None => {
                    let (mut cursor, size, first) = (cursor.clone(), self.machine.deps.size(), self.reached.len());
                    let (operation, new) = self.machine.perform(&mut cursor, pending, old);
                    let writes_back = operation.read().is_some() && new == Some(old);
                    self.trail.push(Footstep {
                        state,
                        idle: operation.barrier().is_none() && (new.is_none() || writes_back),
                    });
                    self.operations.push(operation);
                    let below = self.explore(cursor, kept)?;
                    self.operations.pop();
                    self.trail.pop();
                    self.machine.deps.truncate(size);
                    if below >> index & 1 == 0 {
                        shared.push((discriminant(&effect), first..self.reached.len()));
                    }
                    used |= below;
                    first..self.reached.len()
                }
            };
            let mut new_summary = 0;
            if let (Effect::Write(new), Some(target)) = (effect, pending.operation.written()) {
                self.written.insert((target.location, new, is_dependent(&pending.operation)));
                new_summary = summary(new.bits);
            }
            *self.steps += leaves.len() / 16;
            for &path in &self.reached[leaves] {
                let [reads, writes] = &mut self.paths.threads[self.thread.index()][path].values[index];
                (*reads, *writes) = (*reads | summary(old.bits), *writes | new_summary);
            }
        }
        Ok(used)
    }

    fn bound(&self, pc: Pc) -> Ending {
        let is_spare = |index: usize| {
            let operation = &self.operations[index];
            let overwritten = |target| self.operations[index + 1..].iter().any(|later| later.written() == Some(target));
            operation.barrier().is_none()
                && operation.written().is_none_or(|target| operation.read().is_none() && overwritten(target))
        };
        let (mut spare, mut stored, mut free) = (0, 0, 0);
        for (end, step) in self.trail.iter().enumerate() {
            let Some(start) = self.cycle_start(step.state, end).filter(|&start| start >= free) else { continue };
            let stores = self.operations[start..end].iter().filter_map(Operation::written);
            let stores = stores.fold(0, |all, target| all | summary(target.location as u128));
            if stores != 0 && (start..end).all(is_spare) {
                (spare, stored, free) = (spare + 1, stored | stores, end);
            }
        }
        Ending::Bound { pc, spare, stored }
    }
}
