//! Tells earlier reads of the writes that they could have read instead.
//!
//! A write that does not follow the read in program order and reads-from is waited for. One that does, but neither
//! depends on the read nor happens after it, makes load buffering: the read takes a *promise* of it, and the execution
//! counts only once a real write has kept that promise.

use crate::agent::Status;
use crate::clock::Clock;
use crate::explore::{Alternative, ChoiceKind, ReadChoice};
use crate::graph::{EventId, LocationId, Message, MessageId, Strength};
use crate::journal::id;
use crate::race::WATCHED;
use crate::search::Search;
use crate::sync::Release;
use crate::window::Sleep;
use rustc_hash::FxHashSet;
use scopewise_program::{Data, Dep, Pc, Request, ThreadId};
use std::rc::Rc;

const DEPENDENCIES_KEPT: &str = "the compiler and the GPU keep the address, data and control dependencies of the PTX, \
                                 which alone rule out load buffering here";

id! {
    /// An index into [`Search::watchers`].
    WatcherId
}

/// A point where values come into a thread from others. Its index is its *tag* in dependencies and clocks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct StrongRead {
    pub(crate) thread: ThreadId,
    /// `None` for a promise, a rehearsal, or a way other than a strong read.
    pub(crate) event: Option<EventId>,
    /// The address read; `None` if the values came some other way.
    address: Option<u64>,
    /// The reads before the source in program order and reads-from.
    source: Clock,
    /// For a promise that has been kept, what its write depends on.
    kept_with: Dep,
}

/// A choice that wants to hear of later writes to a location.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Watcher {
    choice: usize,
    thread: ThreadId,
    tag: u32,
    /// The read that it made there, if the path taken has one.
    read: Option<Taken>,
    next: Option<WatcherId>,
    /// The next one of another thread.
    next_foreign: Option<WatcherId>,
}

#[derive(Clone, Copy, Debug)]
struct Taken {
    pc: Pc,
    value: Data,
    /// The tag of the promise that it read.
    promise: Option<u32>,
}

/// A write that may be promised.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Candidate {
    writer: Strength,
    pc: Pc,
    value: Data,
    heads: Vec<Release>,
    /// The reads before the choice that it depends on, and that it follows in program order and reads-from.
    depends_on: Vec<u32>,
    follows: Vec<u32>,
}

impl Candidate {
    fn covers(&self, other: &Candidate) -> bool {
        (self.writer, self.pc, self.value, &self.heads) == (other.writer, other.pc, other.value, &other.heads)
            && self.depends_on.iter().all(|tag| other.depends_on.contains(tag))
            && other.follows.iter().all(|tag| self.follows.binary_search(tag).is_ok())
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Promise {
    message: MessageId,
    pub(crate) choice: usize,
    pc: Pc,
    tag: u32,
}

/// A write, or an atomic that may become one.
struct News<'a> {
    thread: ThreadId,
    pc: Pc,
    location: LocationId,
    porf: Clock,
    dep: Dep,
    written: Option<&'a Message>,
}

impl Search<'_> {
    /// Names an instruction across threads.
    pub(crate) fn instruction(&self, thread: ThreadId, pc: Pc) -> (u32, Pc) {
        (self.program.threads[thread.index()].launch, pc)
    }

    /// The reads before the present point of `thread` in program order and reads-from.
    pub(crate) fn porf_of(&mut self, thread: ThreadId) -> Clock {
        let record = self.agents[thread].record;
        self.clocks.raise(record.porf, thread, record.last_read)
    }

    pub(crate) fn follow(&mut self, thread: ThreadId, porf: Clock) {
        let record = self.agents.record(thread);
        record.porf = self.clocks.join(record.porf, porf);
    }

    fn add_read(&mut self, thread: ThreadId, event: Option<EventId>, address: Option<u64>, source: Clock) -> u32 {
        self.strong_reads.push(StrongRead { thread, event, address, source, kept_with: Dep::NONE }) as u32
    }

    /// Notes that what follows `source` got to `thread` by a way that need not order memory.
    pub(crate) fn note_side_channel(&mut self, thread: ThreadId, source: Clock) {
        if source != Clock::EMPTY {
            self.path.side_channel = true;
            self.agents.record(thread).last_read = self.add_read(thread, None, None, source) + 1;
        }
    }

    /// Records a strong read of `message`, and returns what its value depends on.
    pub(crate) fn note_read(
        &mut self,
        thread: ThreadId,
        request: &Request,
        message: &Message,
        event: Option<EventId>,
        choice: Option<usize>,
    ) -> Dep {
        let foreign = message.writer.is_some_and(|writer| writer.thread != thread);
        let tag =
            self.add_read(thread, event, Some(request.address), if foreign { message.porf } else { Clock::EMPTY });
        self.follow(thread, message.porf);
        self.agents.record(thread).last_read = tag + 1;
        if let Some(choice) = choice {
            let promise = self.promises.iter().find(|promise| promise.choice == choice).map(|promise| promise.tag);
            let read = Taken { pc: self.agents[thread].thread.pc(), value: message.value, promise };
            self.add_watcher(message.location, choice, thread, tag, Some(read));
        }
        let itself = self.deps.read(tag);
        [message.dep, request.address_dep, request.control_dep].into_iter().fold(itself, |a, b| self.deps.union(a, b))
    }

    fn add_watcher(&mut self, location: LocationId, choice: usize, thread: ThreadId, tag: u32, read: Option<Taken>) {
        let id = WatcherId::new(self.watchers.len());
        let next = self.graph.locations.edit(location.index()).watchers.replace(id);
        let own = next.map(|next| self.watchers[next.index()]).filter(|next| next.thread == thread);
        self.watchers.push(Watcher {
            choice,
            thread,
            tag,
            read,
            next,
            next_foreign: own.map_or(next, |own| own.next_foreign),
        });
    }

    /// Makes a choice watch the locations that its window reads and the path taken does not.
    pub(crate) fn watch_footprint(&mut self, thread: ThreadId, choice: usize) {
        let read = self.read_choice(choice);
        let (sleep, tag) = (read.sleep.clone(), read.first_tag);
        for &location in &sleep.footprint {
            if self.graph.location(location).watchers.is_none_or(|last| self.watchers[last.index()].choice != choice) {
                self.add_watcher(location, choice, thread, tag, None);
            }
        }
    }

    fn read_choice(&mut self, choice: usize) -> &mut ReadChoice {
        match &mut self.choices[choice].kind {
            ChoiceKind::Read(read) => read,
            _ => unreachable!("only reads are watched"),
        }
    }

    /// Tells earlier reads that `thread` has come to an atomic, which may find the write that it wants taken.
    pub(crate) fn announce_attempt(&mut self, thread: ThreadId, request: &Request, location: LocationId, pc: Pc) {
        if self.graph.location(location).watchers.is_some() {
            let dep = self.deps.union(request.address_dep, request.data_dep);
            let (dep, porf) = (self.deps.union(dep, request.control_dep), self.agents[thread].record.porf);
            self.tell(&News { thread, pc, location, porf, dep, written: None });
        }
    }

    /// Tells earlier reads of a write.
    pub(crate) fn announce(&mut self, thread: ThreadId, message: &Message, pc: Pc) {
        let (location, porf, dep) = (message.location, message.porf, message.dep);
        self.tell(&News { thread, pc, location, porf, dep, written: Some(message) });
    }

    fn tell(&mut self, news: &News) {
        let firm = self.agents[news.thread].record.view.firm;
        let mut depends_on = None;
        let mut at = self.graph.location(news.location).watchers;
        while let Some(watcher) = at.map(|id| self.watchers[id.index()]) {
            if watcher.thread == news.thread {
                at = watcher.next_foreign;
                continue;
            }
            at = watcher.next;
            if self.clocks.get(firm, watcher.thread) > watcher.tag {
                continue;
            }
            let follows = self.clocks.get(news.porf, watcher.thread) > watcher.tag;
            // What a promise follows is only an estimate.
            if !follows || self.promises.last().is_some_and(|promise| promise.tag > watcher.tag) {
                self.choices[watcher.choice].postpone();
            }
            let Some(read) = watcher.read.filter(|_| follows && self.leaves_location(&watcher, news)) else { continue };
            let depends_on = depends_on.get_or_insert_with(|| self.reads_behind(news.dep));
            if depends_on.contains(&watcher.tag) || read.promise.is_some_and(|tag| depends_on.contains(&tag)) {
                self.assume(DEPENDENCIES_KEPT);
            } else {
                self.suspect_buffering(&watcher, read, news, depends_on);
            }
        }
    }

    /// Whether a way from the read to the write goes through anything but their location, where no cycle is allowed.
    fn leaves_location(&self, watcher: &Watcher, news: &News) -> bool {
        let address = Some(self.graph.location(news.location).address);
        let mut later =
            self.strong_reads.iter().zip(0..self.strong_reads.len() as u32).skip(watcher.tag as usize + 1).rev();
        (self.graph.locations.len() > 1 || self.path.side_channel)
            && later.any(|(hop, tag)| {
                hop.address != address
                    && self.clocks.get(hop.source, watcher.thread) > watcher.tag
                    && (hop.thread == news.thread || self.clocks.get(news.porf, hop.thread) > tag)
            })
    }

    /// The tags of the strong reads and promises in `dep`, and behind the promises that have been kept.
    pub(crate) fn reads_behind(&mut self, dep: Dep) -> FxHashSet<u32> {
        let (mut tags, mut todo) = (FxHashSet::default(), vec![dep]);
        while let Some(dep) = todo.pop() {
            self.deps.for_each(dep, |tag| {
                if tag & WATCHED == 0 && tags.insert(tag) {
                    todo.push(self.strong_reads[tag as usize].kept_with);
                }
            });
        }
        tags
    }

    fn suspect_buffering(&mut self, watcher: &Watcher, read: Taken, news: &News, depends_on: &FxHashSet<u32>) {
        let choice = self.read_choice(watcher.choice);
        let first_tag = choice.first_tag;
        if !choice.single {
            self.restart |= self.knowledge.buffered.insert(self.instruction(watcher.thread, read.pc));
            return;
        }
        if !std::mem::replace(&mut choice.rehearsed, true) {
            self.choices[watcher.choice].alternatives.push_back(Alternative::Rehearse(read.value));
        }
        let Some((message, writer)) = news.written.and_then(|message| Some((message, message.writer?))) else { return };
        let precedes = |&tag: &u32| self.clocks.get(news.porf, self.strong_reads[tag as usize].thread) > tag;
        let bare = Candidate {
            writer,
            pc: news.pc,
            value: message.value,
            heads: Vec::new(),
            depends_on: depends_on.iter().copied().filter(|&tag| tag < first_tag).collect(),
            follows: (0..first_tag).filter(precedes).collect(),
        };
        // Its releases may differ once it is promised. With none the execution never waits, and shows which they are.
        for candidate in [Candidate { heads: self.releases(message), ..bare.clone() }, bare] {
            let candidates = &mut self.read_choice(watcher.choice).candidates;
            if !candidates.iter().any(|known| known.covers(&candidate)) {
                candidates.push(candidate);
                let alternative = Alternative::Promise(candidates.len() - 1, 0);
                self.choices[watcher.choice].alternatives.push_back(alternative);
            }
        }
    }

    fn releases(&self, message: &Message) -> Vec<Release> {
        let mut releases: Vec<Release> = self.heads(message.heads).map(|head| head.release).collect();
        releases.sort_unstable();
        releases.dedup();
        releases
    }

    /// Lets `thread` go past its read without touching memory, so that the read constrains nothing.
    pub(crate) fn rehearse(&mut self, thread: ThreadId, value: Data, choice: usize) {
        self.path.rehearsal = true;
        self.wake(thread);
        self.agents.edit(thread).sleep = None;
        let request = self.request(thread);
        let message = Message::new(self.read_choice(choice).sleep.footprint[0], value, Dep::NONE);
        let dep = self.note_read(thread, &request, &message, None, Some(choice));
        self.agents.edit(thread).thread.complete(value, dep, &mut self.deps);
    }

    /// Promises a candidate of `choice`, `age` messages from the end of coherence order. False if it cannot go there.
    pub(crate) fn promise(&mut self, thread: ThreadId, choice: usize, index: usize, age: usize) -> bool {
        let read = self.read_choice(choice);
        let (location, candidate) = (read.sleep.footprint[0], read.candidates[index].clone());
        let Some(after) = self.visible(thread, location).nth(age) else { return false };
        self.choices[choice].alternatives.push_front(Alternative::Promise(index, age + 1));
        if self.graph.is_taken(after) {
            return false;
        }

        let tag = self.add_read(candidate.writer.thread, None, None, Clock::EMPTY);
        let mut message = Message::new(location, candidate.value, self.deps.read(tag));
        message.writer = Some(candidate.writer);
        for earlier in candidate.depends_on {
            let earlier = self.deps.read(earlier);
            message.dep = self.deps.union(message.dep, earlier);
        }
        for earlier in candidate.follows {
            message.porf = self.clocks.raise(message.porf, self.strong_reads[earlier as usize].thread, earlier + 1);
        }
        for release in candidate.heads {
            message.heads = self.cons(release, None, message.heads);
        }
        let id = self.graph.insert(message, after);
        self.graph.locations.edit(location.index()).promises += 1;
        self.path.promises += 1;
        self.promises.push(Promise { message: id, choice, pc: candidate.pc, tag });
        self.agents.edit(thread).sleep = Some(Rc::new(Sleep { owed: Some(id), ..Sleep::default() }));
        self.agents.set_status(thread, Status::Reading);
        true
    }

    pub(crate) fn promised_by(&self, message: MessageId) -> &Promise {
        self.promises.iter().find(|promise| promise.message == message).expect("the message was promised")
    }

    /// Whether `id` is an open promise of this write.
    pub(crate) fn is_promised(&self, id: MessageId, thread: ThreadId, pc: Pc, value: Data) -> bool {
        let message = self.graph.message(id);
        message.is_promise()
            && message.writer.is_some_and(|writer| writer.thread == thread)
            && (message.value, self.promised_by(id).pc) == (value, pc)
    }

    /// Makes `real` the write of the promise `id`. False if it differs, or if its value came out of thin air.
    pub(crate) fn keep_promise(&mut self, id: MessageId, real: &Message) -> bool {
        let (promised, tag) = (*self.graph.message(id), self.promised_by(id).tag);
        // A promise that nobody has read yet was not needed: waiting for the write gives the same execution.
        if promised.readers.is_none()
            || self.releases(&promised) != self.releases(real)
            || self.reads_behind(real.dep).contains(&tag)
        {
            return false;
        }
        self.strong_reads.edit(tag as usize).kept_with = real.dep;
        let porf = self.clocks.join(promised.porf, real.porf);
        let Message { readers, earlier, later, dep, .. } = promised;
        *self.graph.messages.edit(id.index()) = Message { readers, earlier, later, dep, porf, ..*real };
        let location = self.graph.locations.edit(real.location.index());
        (location.promises, location.version) = (location.promises - 1, location.version + 1);
        self.path.promises -= 1;
        true
    }
}
