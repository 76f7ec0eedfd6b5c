//! A thread's choices at a strong read.
//!
//! Reads and fences change nothing that another thread can see. So a run of them, a *window*, is explored for this
//! thread alone, and only its *exits* are choices of the search. A path is dropped when a part of it reaches the same
//! state, since fewer reads allow more. That decides spin loops, however they are unrolled.

use crate::access::Slot;
use crate::graph::{LocationId, MessageId};
use crate::search::Search;
use rustc_hash::FxHashMap;
use scopewise_program::{Access, Dep, Effect, Event, Fence, Fingerprint, Origin, Request, Thread, ThreadId};

/// A window is cut short past this many states, exits or kinds of access. What is left becomes later windows.
const MAX_STATES: usize = 1 << 16;
const MAX_EXITS: usize = 1 << 10;
const MAX_KINDS: usize = 64;

/// A step of a path through a window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Read(Slot),
    Fence,
    /// The outcome of a branch on a clock.
    Decide(bool),
}

/// What a thread has turned down, and when to ask it again.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sleep {
    /// Sorted digests of the exits.
    pub(crate) declined: Vec<u64>,
    /// The locations that its window reads, and the sum of their versions.
    pub(crate) footprint: Vec<LocationId>,
    pub(crate) versions: u64,
    /// The time when a read was left out because it has to wait for a promised release.
    pub(crate) waiting_since: Option<u64>,
    /// Whether it spins for ever if it reads only coherence-last writes.
    pub(crate) trapped: bool,
    /// The promise that was made for it, which is all that it may read.
    pub(crate) owed: Option<MessageId>,
}

/// The result of exploring a window.
pub(crate) struct Window {
    /// The exits that the thread has not turned down.
    pub(crate) exits: Vec<Vec<Step>>,
    /// What it would be to turn down all of them.
    pub(crate) sleep: Sleep,
    /// Whether every path has one step.
    pub(crate) single: bool,
    /// Whether a read in it may write, or has a release to acquire.
    pub(crate) constrains: bool,
}

/// What a step adds to the execution. Steps with equal labels are interchangeable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Label {
    Read(Slot, Access, Option<scopewise_program::Data>),
    Fence(Fence),
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Wrote {
    Nothing,
    /// The value that was there, as a failed exchange on a lock does.
    Silently,
    Something,
}

#[derive(Clone, Copy, Debug)]
struct State {
    /// The state before, and the step from there. The root has none.
    from: Option<(usize, Step, Label)>,
    wrote: Wrote,
    /// A bit for each kind of access on the path, and for each since its last fence.
    touched: u64,
    unfenced: u64,
    /// The bit of the access that it makes next, if that is on the graph.
    next: u64,
    /// Whether the step read a coherence-last write, or nothing.
    latest: bool,
    /// The state that makes this one needless.
    same_as: Option<usize>,
    exit: bool,
    /// An earlier state with the same fingerprint.
    twin: Option<usize>,
}

/// The states of a window, in breadth-first order.
struct Explorer<'p> {
    thread: ThreadId,
    states: Vec<State>,
    /// The thread in each state that is yet to be looked at.
    todo: std::collections::VecDeque<Thread<'p>>,
    by_fingerprint: FxHashMap<Fingerprint, usize>,
    /// The kinds of access: a location, a scope, and whether it may write.
    kinds: Vec<(LocationId, scopewise_program::Scope, bool)>,
    exits: usize,
    constrains: bool,
    sleep: Sleep,
}

impl Explorer<'_> {
    /// The steps to `state`, from the last back.
    fn path(&self, state: usize) -> impl Iterator<Item = (Step, Label)> {
        let edges = std::iter::successors(self.states[state].from, |edge| self.states[edge.0].from);
        edges.map(|(_, step, label)| (step, label))
    }

    /// The messages read on the way to `state`, from the last back.
    fn reads(&self, state: usize) -> impl Iterator<Item = MessageId> {
        self.path(state).filter_map(|(step, _)| match step {
            Step::Read(slot) => Some(slot.after),
            _ => None,
        })
    }

    /// Whether every execution through `b` has one through `a`, at the same thread state, with no more order in it.
    fn dominates(&self, a: usize, b: usize) -> bool {
        let (first, second) = (&self.states[a], &self.states[b]);
        let labels = |state| self.path(state).map(|edge| edge.1).filter(|label| *label != Label::Nothing);
        let mut longer = labels(b);
        // A dropped access could have raced, so the shorter path must make the same kind, no better protected.
        second.touched & !(first.touched | first.next) == 0
            && second.unfenced & !(first.unfenced | first.next) == 0
            && (first.wrote == Wrote::Something) == (second.wrote == Wrote::Something)
            && labels(a).all(|label| longer.any(|other| other == label))
    }

    fn kind(&mut self, location: LocationId, request: &Request) -> Option<u64> {
        let kind = (location, request.access.scope, request.may_write());
        let index = self.kinds.iter().position(|known| *known == kind).unwrap_or(self.kinds.len());
        if index == self.kinds.len() && index < MAX_KINDS {
            self.kinds.push(kind);
        }
        (index < MAX_KINDS).then(|| 1 << index)
    }

    /// For each state, whether an exit can be reached from it by reading only coherence-last writes.
    fn escapes(&self) -> Vec<bool> {
        let mut escapes: Vec<bool> = self.states.iter().map(|state| state.exit).collect();
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (index, state) in self.states.iter().enumerate().rev() {
                let target = state.same_as.unwrap_or(index);
                if let Some((parent, ..)) = state.from.filter(|_| state.latest && escapes[target]) {
                    changed |= !std::mem::replace(&mut escapes[parent], true);
                }
            }
        }
        escapes
    }
}

impl<'p> Search<'p> {
    /// Explores the window that starts at the present event of `thread`, which is legal.
    pub(crate) fn window(&mut self, thread: ThreadId) -> Window {
        let root = State {
            from: None,
            wrote: Wrote::Nothing,
            touched: 0,
            unfenced: 0,
            next: 0,
            latest: true,
            same_as: None,
            exit: false,
            twin: None,
        };
        let before = self.agents[thread].sleep.clone();
        let mut window = Explorer {
            thread,
            states: vec![root],
            todo: [self.agents[thread].thread.clone()].into(),
            by_fingerprint: FxHashMap::default(),
            kinds: Vec::new(),
            exits: 0,
            constrains: false,
            sleep: Sleep { owed: before.as_ref().and_then(|sleep| sleep.owed), ..Sleep::default() },
        };
        let deps = self.deps.size();
        let (mut index, mut closed) = (0, false);
        while let Some(copy) = window.todo.pop_front() {
            self.work += 1;
            if closed {
                window.states[index].exit = true;
            } else {
                closed = !self.visit(&mut window, index, copy);
            }
            index += 1;
        }
        self.deps.truncate(deps);

        // A path into a loop that the latest writes keep going is an exit too, so that the hang is found there.
        let escapes = window.escapes();
        let mut exits = Vec::new();
        for (index, state) in window.states.iter().enumerate().filter(|(_, state)| state.same_as.is_none()) {
            if state.exit || state.from.is_some_and(|(parent, ..)| escapes[parent] && !escapes[index]) {
                let mut steps: Vec<Step> = window.path(index).map(|edge| edge.0).collect();
                steps.reverse();
                let digest = digest(&steps);
                window.sleep.declined.push(digest);
                if before.as_ref().is_none_or(|sleep| sleep.declined.binary_search(&digest).is_err()) {
                    exits.push(steps);
                }
            }
        }
        self.prefer_keeping(thread, &mut exits, |steps| matches!(steps[0], Step::Read(slot) if slot.keeps_promise));
        let mut sleep = window.sleep;
        sleep.declined.sort_unstable();
        sleep.trapped = !escapes[0] && sleep.waiting_since.is_none() && sleep.owed.is_none();
        sleep.versions = self.versions(&sleep.footprint);
        let single = window.states.iter().all(|state| state.from.is_none_or(|(parent, ..)| parent == 0));
        Window { exits, sleep, single, constrains: window.constrains }
    }

    pub(crate) fn versions(&self, footprint: &[LocationId]) -> u64 {
        footprint.iter().map(|&location| u64::from(self.graph.location(location).version)).sum()
    }

    /// Drops, expands or makes an exit of a state. False if it is the root and no path may go past its first step.
    fn visit(&mut self, window: &mut Explorer<'p>, index: usize, mut copy: Thread<'p>) -> bool {
        let state = window.states[index];
        let is_root = index == 0;
        if state.wrote == Wrote::Something && state.from.is_some_and(|edge| edge.0 == 0) && window.states.len() == 2 {
            window.states[index].exit = true;
            return true;
        }
        let event = copy.run(&mut self.deps);
        let target = match event {
            Event::Memory(request) if request.reads() => self
                .admit(window.thread, &request)
                .ok()
                .filter(|&span| self.is_on_graph(&request, span))
                .map(|span| (request, self.location(request.address, span))),
            _ => None,
        };
        let kind = target.and_then(|(request, location)| window.kind(location, &request));
        window.states[index].next = kind.unwrap_or(0);

        let fingerprint = copy.fingerprint();
        let twin = window.by_fingerprint.get(&fingerprint).copied();
        let mut twins = std::iter::successors(twin, |&earlier| window.states[earlier].twin);
        if let Some(dominant) = twins.find(|&earlier| window.dominates(earlier, index)) {
            window.states[index].same_as = Some(dominant);
            return true;
        }
        window.states[index].twin = window.by_fingerprint.insert(fingerprint, index);

        let room = window.states.len() < MAX_STATES && window.exits < MAX_EXITS && state.wrote != Wrote::Something;
        let follow = |window: &mut Explorer<'p>, step, label, copy| {
            let unfenced = if label == Label::Nothing { state.unfenced } else { 0 };
            let from = Some((index, step, label));
            window.states.push(State { from, unfenced, latest: true, twin: None, ..state });
            window.todo.push_back(copy);
        };
        match (event, target.zip(kind)) {
            (Event::Fence(fence), _) if room && self.path.promises == 0 => {
                copy.pass(&[], &mut self.deps);
                follow(window, Step::Fence, Label::Fence(fence), copy);
            }
            (Event::Guess(Origin::Clock), _) if room => {
                for predicate in [true, false] {
                    let mut copy = copy.clone();
                    copy.decide(predicate);
                    follow(window, Step::Decide(predicate), Label::Nothing, copy);
                }
            }
            (_, Some(((request, location), kind))) if is_root => {
                self.expand(window, index, &copy, &request, location, kind);
                return !self.stands_alone(window.thread, &copy, &request, location);
            }
            (_, Some(((request, location), kind)))
                if room
                    && state.wrote == Wrote::Nothing
                    && self.continues(window, index, &copy, &request, location) =>
            {
                self.expand(window, index, &copy, &request, location, kind)
            }
            _ => {
                window.states[index].exit = true;
                window.exits += 1;
            }
        }
        true
    }

    /// Whether a read must really be made whatever follows it: it might race, or be part of load buffering.
    fn stands_alone(&self, thread: ThreadId, copy: &Thread, request: &Request, location: LocationId) -> bool {
        self.knowledge.buffered.contains(&self.instruction(thread, copy.pc()))
            || self.graph.location(location).promises > 0
            || self.might_race(self.stamp(thread), request, location)
    }

    /// Whether the window goes on through this read. It may end anywhere, but must hold a spin loop to decide it.
    fn continues(&self, window: &Explorer, index: usize, copy: &Thread, request: &Request, at: LocationId) -> bool {
        let same = |message: MessageId| self.graph.message(message).location == at;
        let polls = match request.may_write() {
            // Earlier reads are told of an atomic as the window starts, which is only right if it follows no other.
            true => window.reads(index).all(same) && window.reads(index).next().is_some(),
            false => copy.code().enclosing_loop(copy.pc()).is_some() || window.reads(index).any(same),
        };
        let may_wait = self.path.promises > 0 && request.access.order.acquires();
        polls && !may_wait && !self.stands_alone(window.thread, copy, request, at)
    }

    /// Adds a state for each message that the read may take.
    fn expand(
        &mut self,
        window: &mut Explorer<'p>,
        index: usize,
        copy: &Thread<'p>,
        request: &Request,
        location: LocationId,
        kind: u64,
    ) {
        let (thread, state) = (window.thread, window.states[index]);
        if !window.sleep.footprint.contains(&location) {
            window.sleep.footprint.push(location);
        }
        if request.may_write() {
            self.announce_attempt(thread, request, location, copy.pc());
        }
        let floor = window.reads(index).find(|&message| self.graph.message(message).location == location);
        let mut messages: Vec<MessageId> = self.visible(thread, location).collect();
        messages.truncate(messages.iter().position(|&id| Some(id) == floor).map_or(usize::MAX, |at| at + 1));
        for (age, &id) in messages.iter().enumerate() {
            if window.sleep.owed.is_some_and(|owed| owed != id) {
                continue;
            }
            if index == 0 && self.path.promises > 0 && self.acquired_by(thread, request, id).is_none() {
                window.sleep.waiting_since = Some(self.path.time);
                continue;
            }
            window.constrains |= request.may_write() || self.graph.message(id).heads.is_some();
            let old = self.graph.message(id).value;
            let plain = Slot { after: id, keeps_promise: false };
            let (slots, value, wrote) = match request.effect(old) {
                Effect::Read => (vec![plain], None, Wrote::Nothing),
                Effect::Write(value) if value == old && self.path.promises == 0 => {
                    (vec![plain], Some(value), Wrote::Silently)
                }
                Effect::Write(value) => {
                    (self.slots(thread, copy.pc(), id, value).collect(), Some(value), Wrote::Something)
                }
                Effect::Undecided | Effect::Undefined(_) => (vec![plain], None, Wrote::Something),
            };
            for slot in
                slots.into_iter().filter(|slot| value.is_none() || slot.keeps_promise || !self.graph.is_taken(id))
            {
                let mut next = copy.clone();
                next.complete(old, Dep::NONE, &mut self.deps);
                window.todo.push_back(next);
                window.states.push(State {
                    from: Some((index, Step::Read(slot), Label::Read(slot, request.access, value))),
                    wrote,
                    touched: state.touched | kind,
                    unfenced: state.unfenced | kind,
                    latest: age == 0,
                    twin: None,
                    ..state
                });
            }
        }
    }
}

fn digest(steps: &[Step]) -> u64 {
    let word = |step: &Step| match *step {
        Step::Read(slot) => (slot.after.index() as u64) << 3 | u64::from(slot.keeps_promise) << 2 | 3,
        Step::Fence => 2,
        Step::Decide(predicate) => u64::from(predicate),
    };
    steps.iter().fold(Fingerprint::default(), |digest, step| digest.with(word(step))).short()
}
