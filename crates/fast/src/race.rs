//! Data races (PTX ISA §8.7.1): conflicting accesses that are neither morally strong nor ordered by causality.

use crate::Assumption;
use crate::fault::Problem;
use crate::fence_sc::Unordered;
use crate::graph::{Event, LocationId, MessageId, Strength};
use crate::memory::{List, Span, Stamp, Touch};
use crate::search::Search;
use scopewise_program::{Access, Class, Data, Dep, Mbarrier, Op, Pc, Proxy, Request};

/// Marks the tag of a watched weak read in a dependency. Any other tag is an index into `Search::strong_reads`.
pub(crate) const WATCHED: u32 = 1 << 31;

/// One of the two accesses of a conflict.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Party {
    pub(crate) stamp: Stamp,
    pub(crate) access: Access,
    pub(crate) writes: bool,
    /// What it read or wrote, if it is an event of a location.
    pub(crate) message: Option<MessageId>,
    /// Its tag, if it is a weak read whose uses are watched. For a write, the name of its value.
    pub(crate) tag: Option<u32>,
}

impl From<&Event> for Party {
    fn from(event: &Event) -> Party {
        Party {
            stamp: event.stamp,
            access: event.access,
            writes: event.writes,
            message: Some(event.message),
            tag: None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Race {
    pub(crate) first: Party,
    pub(crate) second: Party,
    /// The address of the second.
    pub(crate) address: u64,
}

impl Race {
    /// Whether one side is `ld.global.nc`, which no ordering helps.
    pub(crate) fn is_non_coherent(&self) -> bool {
        [self.first, self.second].iter().any(|party| party.access.class == Class::NonCoherent)
    }
}

/// A weak read at an instruction that has been seen to race. Compilers speculate loads, so it counts only if used.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct WatchedRead {
    used: bool,
    race: Option<Race>,
}

/// A plain write's address, size and value; and its block and instruction, if only their writes count as the same.
pub(crate) type WrittenValue = (u64, u8, Data, Option<(u32, Pc)>);

impl Search<'_> {
    /// Whether `old` needs a proxy fence to come before `new`. Each block has an async proxy of its own (ISA §8.9.5).
    pub(crate) fn crosses_proxies(&self, old: Stamp, new: &Party) -> bool {
        let block = |stamp: Stamp| self.program.placement(stamp.thread).cta;
        new.access.proxy == Proxy::Async
            && (self.access_at(old).proxy != Proxy::Async || block(old) != block(new.stamp))
    }

    /// The earlier accesses that conflict with `new` and that nothing but Fence-SC order could order with it.
    ///
    /// `own` is its location, if it has one.
    pub(crate) fn conflicts(&self, new: Party, span: Span, own: Option<LocationId>) -> Vec<Party> {
        let mut found = Vec::new();
        let strength = Strength::new(new.stamp.thread, new.access);
        let cached = |access: Access, reader, writer| {
            access.class == Class::NonCoherent && self.may_cache_across(reader, writer)
        };
        let uncached = |old: Stamp| cached(new.access, new.stamp.thread, old.thread);
        let reads = new.writes.then(|| self.memory.touches(span, List::Reads)).into_iter().flatten();
        for &touch in self.memory.touches(span, List::Writes).chain(reads) {
            let (stamp, writes, tag) = match touch {
                Touch::Write(stamp, value) => (stamp, true, value),
                Touch::Read(stamp, tag) => (stamp, false, tag),
                Touch::Strong(id) => {
                    let location = self.graph.location(id);
                    let same = location.span == span;
                    if same && own.is_some() && location.is_strong_with(strength, self.program) {
                        continue;
                    }
                    let conflicting = self.graph.accesses_of(id).filter(|event| event.writes || new.writes);
                    let weak = conflicting.filter(|e| !(same && e.strength().morally_strong(strength, self.program)));
                    found.extend(weak.map(Party::from).filter(|old| match self.crosses_proxies(old.stamp, &new) {
                        true => !self.causes(old).any(|cause| self.is_proxied(&cause, new.stamp.thread, span)),
                        false => !self.is_ordered(old, &new),
                    }));
                    let mut events = self.graph.events_of(id).take_while(|_| new.access.class == Class::NonCoherent);
                    found.extend(events.find(|event| event.writes && uncached(event.stamp)).map(Party::from));
                    continue;
                }
            };
            let ordered = match self.crosses_proxies(stamp, &new) {
                true => self.is_proxied(&stamp, new.stamp.thread, span),
                false => stamp.precedes(new.stamp.thread, new.stamp.clock, &self.clocks),
            } || (matches!(self.op_at(stamp), Op::Mbarrier { op: Mbarrier::Init, .. })
                && new.access.class == Class::Mbarrier
                && self.is_init_released(&stamp, new.stamp.clock));
            if ordered && writes && !uncached(stamp) {
                continue;
            }
            let old = Party { stamp, access: self.access_at(stamp), writes, message: None, tag };
            if !ordered || uncached(stamp) || cached(old.access, stamp.thread, new.stamp.thread) {
                found.push(old);
            }
        }
        found
    }

    /// The access as its instruction has it.
    pub(crate) fn access_at(&self, stamp: Stamp) -> Access {
        self.op_at(stamp).access().expect("only accesses are recorded")
    }

    fn op_at(&self, stamp: Stamp) -> &Op {
        &self.program.launch(stamp.thread).code.instrs()[stamp.pc as usize].op
    }

    /// An access and, if it is a write, the reads that observe it. What follows any of them follows it in PTX.
    pub(crate) fn causes(&self, party: &Party) -> impl Iterator<Item = Stamp> {
        let written = party.message.filter(|_| party.writes && !self.options.is_amdgpu());
        let observers = written.into_iter().flat_map(|message| self.graph.observers(message, self.program));
        std::iter::once(party.stamp).chain(observers.map(|read| read.stamp))
    }

    fn is_ordered(&self, old: &Party, new: &Party) -> bool {
        let precedes = |a: Stamp, b: Stamp| a.precedes(b.thread, b.clock, &self.clocks);
        // A promised write is observed before it is made.
        let earlier = |read: Stamp| read.time < old.stamp.time && precedes(read, old.stamp);
        self.causes(old).any(|cause| precedes(cause, new.stamp)) || self.causes(new).skip(1).any(earlier)
    }

    /// Whether some Fence-SC order leaves the two accesses unordered.
    pub(crate) fn is_real(&mut self, race: &Race) -> bool {
        if race.is_non_coherent() || self.crosses_proxies(race.first.stamp, &race.second) || self.sc_fences.len() < 2 {
            return true;
        }
        let [first, second] = [race.first, race.second].map(|party| self.causes(&party).collect::<Vec<_>>());
        self.sc_order_exists(&[
            Unordered { first: &first, second: race.second.stamp },
            Unordered { first: &second, second: race.first.stamp },
        ])
    }

    /// Whether a race that was found while promises were open is one now that they are kept.
    pub(crate) fn is_still_real(&mut self, race: &Race) -> bool {
        race.is_non_coherent()
            || self.crosses_proxies(race.first.stamp, &race.second)
            || (!self.is_ordered(&race.first, &race.second) && self.is_real(race))
    }

    /// Looks for races between `new` and all that came before.
    pub(crate) fn check_races(&mut self, new: Party, address: u64, span: Span, own: Option<LocationId>) {
        if self.path.rehearsal {
            return;
        }
        if let Some(block) = span
            .block()
            .filter(|&block| new.access.proxy == Proxy::Async || block != self.program.placement(new.stamp.thread).cta)
        {
            self.visit_block(new, address, block);
        }
        for old in self.conflicts(new, span, own) {
            let excuses = [Assumption::SameValueWrites, Assumption::ReplicatedWrites];
            if excuses.into_iter().any(|excuse| self.options.assumes(excuse))
                && self.may_write_alike(&old, &new, address)
            {
                continue;
            }
            let race = Race { first: old, second: new, address };
            let weak_read = [old, new].into_iter().find(|party| !party.writes && party.message.is_none());
            let weak_read = weak_read.filter(|_| !self.options.every_read_counts);
            let watched = weak_read.and_then(|read| read.tag).map(|tag| (tag & !WATCHED) as usize);
            if watched.is_some_and(|index| self.watched_reads[index].race.is_some()) || self.abandoned {
                continue;
            }
            if !self.is_real(&race) {
                // Fence-SC order brought the two together, as a read of a strong write would have.
                let theirs = self.porf_of(old.stamp.thread);
                self.follow(new.stamp.thread, theirs);
                self.note_side_channel(new.stamp.thread, theirs);
                continue;
            }
            match (weak_read, watched) {
                (None, _) => self.fault(Problem::Race(race)),
                (Some(_), Some(index)) if self.watched_reads[index].used => self.fault(Problem::Race(race)),
                (Some(_), Some(index)) => self.watched_reads.edit(index).race = Some(race),
                (Some(read), None) => {
                    self.restart |= self.knowledge.watched.insert(self.instruction(read.stamp.thread, read.stamp.pc));
                }
            }
        }
    }

    /// A number that writes share if the assumptions let them race. Memory is then the same whichever comes last.
    pub(crate) fn name_value(&mut self, stamp: Stamp, request: &Request, value: Data) -> Option<u32> {
        let writers = if value.unknown == 0 && self.options.assumes(Assumption::SameValueWrites) {
            None
        } else if self.options.assumes(Assumption::ReplicatedWrites) {
            Some((self.program.placement(stamp.thread).cta, stamp.pc))
        } else {
            return None;
        };
        let next = self.written_values.len() as u32;
        Some(*self.written_values.entry((request.address, request.access.bytes, value, writers)).or_insert(next))
    }

    /// Whether two plain writes are of one value, or the search starts again to find that out.
    fn may_write_alike(&mut self, old: &Party, new: &Party, address: u64) -> bool {
        let plain = |it: &Party| {
            it.writes && it.message.is_none() && it.access.class == Class::Plain && it.access.completion.is_none()
        };
        if !(plain(old) && plain(new)) {
            return false;
        }
        self.restart |= self.knowledge.rewritten.insert(address / 16);
        self.restart || (old.tag.is_some() && old.tag == new.tag)
    }

    /// Starts to watch a weak read, if its instruction has raced before. Returns its tag, and the set of just it.
    pub(crate) fn watch(&mut self, stamp: Stamp) -> Option<(u32, Dep)> {
        let watched = &self.knowledge.watched;
        (!watched.is_empty() && watched.contains(&self.instruction(stamp.thread, stamp.pc))).then(|| {
            let tag = self.watched_reads.push(WatchedRead::default()) as u32 | WATCHED;
            (tag, self.deps.watched(tag))
        })
    }

    /// Whether a watched read was just used for the first time, in a step that is only being tried.
    pub(crate) fn has_new_use(&mut self) -> bool {
        let mut new = false;
        while let Some(dep) = self.deps.take_used() {
            self.deps.for_each_watched(dep, |tag| new |= !self.watched_reads[(tag & !WATCHED) as usize].used);
        }
        new
    }

    /// Takes note of the watched reads whose values were just used.
    pub(crate) fn note_uses(&mut self) {
        while let Some(dep) = self.deps.take_used() {
            let mut indices = Vec::new();
            self.deps.for_each_watched(dep, |tag| indices.push((tag & !WATCHED) as usize));
            for index in indices {
                if !self.watched_reads[index].used {
                    self.watched_reads.edit(index).used = true;
                    self.watched_reads[index].race.inspect(|&race| self.fault(Problem::Race(race)));
                }
            }
        }
    }
}
