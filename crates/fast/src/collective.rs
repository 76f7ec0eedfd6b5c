//! Warp collectives. The lanes meet and pass values; only `bar.warp.sync` orders memory.

use crate::Assumption;
use crate::agent::Status;
use crate::barrier::Pooled;
use crate::fault::{Problem, Undefined};
use crate::search::Search;
use scopewise_program::{Collective, Dep, Event, Meeting, Origin, ThreadId, Value};

const CONVERGENCE: &str = "at `activemask`, the lanes that get there are all together, or the first, the last or \
                           the lower half is apart; a GPU may divide them in other ways";
const ELECTION: &str = "`elect.sync` chooses the lowest lane, as the ISA does not say which";

/// In how many ways `activemask` divides the lanes that get to it together.
pub(crate) const DIVISIONS: usize = 3;

/// The operands of each lane that takes part.
type Operands = [Option<[Value; 3]>; 32];

impl Search<'_> {
    pub(crate) fn meeting(&mut self, thread: ThreadId) -> Meeting {
        match self.agents.edit(thread).thread.run(&mut self.deps) {
            Event::Warp(meeting) => meeting,
            event => unreachable!("the thread was at a collective, not at {event:?}"),
        }
    }

    pub(crate) fn meet(&mut self, thread: ThreadId, meeting: Meeting) {
        let lane = 1 << self.lane(thread);
        if u64::from(meeting.mask) & lane == 0 && !matches!(meeting.op, Collective::Wave(_)) {
            let what = Undefined::Barrier("a lane is not in the mask of its own warp collective", None);
            return self.fail(thread, Problem::Undefined(self.stamp(thread), what));
        }
        let warp = self.blocks.warp_of(thread);
        self.agents.set_status(thread, Status::AtCollective);
        self.blocks.warps.edit(warp).at_collective |= lane;
        self.try_meet(warp, meeting);
    }

    /// Looks again at the collectives of a warp, one lane of which has exited.
    pub(crate) fn retry_collectives(&mut self, warp: usize) {
        for (_, thread) in self.blocks.lanes(warp, self.blocks.warps[warp].at_collective) {
            if self.agents[thread].status() == Status::AtCollective {
                let meeting = self.meeting(thread);
                self.try_meet(warp, meeting);
            }
        }
    }

    /// Completes a collective if all the live lanes of its mask are at the same operation with the same mask.
    fn try_meet(&mut self, warp: usize, Meeting { op, mask, .. }: Meeting) {
        if let Collective::Wave(_) = op {
            return self.try_wave(warp);
        }
        let state = self.blocks.warps[warp];
        let present = u64::from(mask) & state.live;
        if present & !state.at_collective != 0 {
            return;
        }
        let lanes = self.blocks.lanes(warp, present);
        let mut operands: Operands = [None; 32];
        for (lane, thread) in lanes.clone() {
            let theirs = self.meeting(thread);
            if (theirs.op, theirs.mask) != (op, mask) {
                return;
            }
            operands[lane as usize] = Some(theirs.src);
        }
        if matches!(op, Collective::Meet | Collective::Route) && present != u64::from(mask) {
            let (_, thread) = lanes.clone().next().expect("a lane is in its own mask");
            let what = Undefined::Barrier("a matrix instruction is reached without all 32 lanes of the warp", None);
            self.fault(Problem::Undefined(self.stamp(thread), what));
        }
        let assumed = !matches!(op, Collective::Elect | Collective::Meet | Collective::Route);
        let orders = op == Collective::Barrier || (assumed && self.options.assumes(Assumption::OrderingCollectives));
        let pooled = self.pool_lanes(warp, present, u64::from(mask) & !present, orders);
        let common = self.common_results(op, &operands, present as u32);
        for (lane, thread) in lanes {
            let results = common.unwrap_or_else(|| self.lane_results(op, &operands, lane));
            self.leave(thread, &pooled, orders, &results);
        }
    }

    /// What the lanes that are `present` at a meeting pass to each other. They would have waited for the `absent`.
    pub(crate) fn pool_lanes(&mut self, warp: usize, present: u64, absent: u64, orders: bool) -> Pooled {
        self.blocks.warps.edit(warp).at_collective &= !present;
        let lanes = self.blocks.lanes(warp, present);
        let mut pooled = Pooled::default();
        self.pool(&mut pooled, lanes.clone().map(|(_, thread)| thread), orders);
        let together = pooled.porf;
        self.pool(&mut pooled, self.blocks.lanes(warp, absent).map(|(_, thread)| thread), false);
        let (_, first) = lanes.clone().next().expect("a lane is in its own mask");
        if !orders || !self.surely_orders(&pooled) || pooled.porf != together {
            self.note_unordered(first, &mut pooled);
        }
        self.note_meeting(first);
        if orders {
            self.note_passage(lanes.map(|(_, thread)| thread));
        }
        pooled
    }

    /// `bits`, computed from the first `bytes` bytes of each of `inputs`.
    pub(crate) fn derived(&mut self, bits: u64, inputs: &[Value], bytes: u8) -> Value {
        let dep = inputs.iter().fold(Dep::NONE, |dep, input| self.deps.union(dep, input.dep));
        let mut unknown = inputs.iter().filter(|input| input.get(bytes).is_none()).peekable();
        let mut value = Value { dep, ..if unknown.peek().is_some() { Value::UNKNOWN } else { Value::known(bits) } };
        if value.unknown != 0 && unknown.all(|input| input.origin == Origin::Clock) {
            value.origin = Origin::Clock;
        }
        let number = inputs.iter().find(|input| matches!(input.origin, Origin::Number(_)));
        Value { origin: number.map_or(value.origin, |input| input.origin), ..value }
    }

    /// The results, if they are the same in every lane.
    fn common_results(&mut self, op: Collective, operands: &Operands, present: u32) -> Option<[Value; 2]> {
        let inputs = || operands.iter().flatten().map(|src| src[0]).collect::<Vec<_>>();
        let ballot = || lanes_where(operands, |value| value.bits as u8 != 0);
        let vote = match op {
            Collective::Barrier => return Some([Value::UNKNOWN; 2]),
            Collective::Meet => return Some([Value { dep: self.derived(0, &inputs(), 1).dep, ..Value::UNKNOWN }; 2]),
            Collective::VoteAll => u32::from(ballot() == present),
            Collective::VoteAny => u32::from(ballot() != 0),
            Collective::VoteUni => u32::from(ballot() == 0 || ballot() == present),
            Collective::VoteBallot => ballot(),
            Collective::MatchAll(bytes) => {
                let inputs = inputs();
                let same = inputs.iter().all(|input| input.get(bytes) == inputs[0].get(bytes));
                return Some(
                    [if same { present } else { 0 }, same.into()].map(|r| self.derived(r.into(), &inputs, bytes)),
                );
            }
            Collective::Redux(alu) => {
                let (inputs, zero) = (inputs(), Value::known(0));
                let folded = inputs.iter().copied().reduce(|a, b| alu.eval(&[a, b, zero, zero]))?;
                return Some([Value { dep: self.derived(0, &inputs, 4).dep, ..folded }; 2]);
            }
            _ => return None,
        };
        Some([self.derived(vote.into(), &inputs(), 1); 2])
    }

    fn lane_results(&mut self, op: Collective, operands: &Operands, lane: u32) -> [Value; 2] {
        let [a, b, c] = operands[lane as usize].expect("the lane takes part");
        match op {
            Collective::MatchAny(bytes) => {
                let inputs: Vec<Value> = operands.iter().flatten().map(|src| src[0]).collect();
                [self.derived(lanes_where(operands, |value| value.get(bytes) == a.get(bytes)).into(), &inputs, bytes);
                    2]
            }
            Collective::Elect => {
                self.assume(ELECTION);
                let leader = lanes_where(operands, |_| true).trailing_zeros();
                [leader, (leader == lane).into()].map(|result| Value::known(result.into()))
            }
            _ => {
                let (source, in_range) = shuffle_source(op, lane, b.bits as u32, c.bits as u32);
                let in_range = self.derived(in_range.into(), &[b, c], 2);
                // A lane that is not there has no value to give.
                let value =
                    operands[source as usize].filter(|_| in_range.unknown == 0).map_or(Value::UNKNOWN, |src| src[0]);
                [Value { dep: self.deps.union(value.dep, in_range.dep), ..value }, in_range]
            }
        }
    }

    /// Answers the `activemask` of `thread`, once no other lane can come to it without a choice.
    pub(crate) fn resolve_mask(&mut self, thread: ThreadId) {
        let (warp, pc) = (self.blocks.warp_of(thread), self.agents[thread].thread.pc());
        let there = |other: ThreadId| {
            let agent = &self.agents[other];
            agent.status() == Status::AtMask && agent.thread.pc() == pc && !agent.is_frozen()
        };
        let lanes = self.blocks.lanes(warp, u64::MAX).filter(|&(_, other)| there(other));
        let all = lanes.fold(0u64, |mask, (lane, _)| mask | 1 << lane);
        if self.blocks.warps[warp].live.count_ones() > 1 {
            self.assume(CONVERGENCE);
        }
        self.knowledge.divisible |= all.count_ones() > 1;
        let apart = [all.count_ones(), 1, all.count_ones() - 1, all.count_ones() / 2][self.knowledge.division];
        let first = self.blocks.lanes(warp, all).take(apart as usize).fold(0, |mask, (lane, _)| mask | 1 << lane);
        for mask in [first, all & !first] {
            for (_, thread) in self.blocks.lanes(warp, mask) {
                self.note_meeting(thread);
                self.agents.edit(thread).thread.pass(&[Value::known(mask)], &mut self.deps);
                self.resume(thread);
            }
        }
    }
}

/// The mask of the lanes whose first operand is `wanted`.
fn lanes_where(operands: &Operands, wanted: impl Fn(Value) -> bool) -> u32 {
    let lanes = operands.iter().zip(0..).filter(|(src, _)| src.is_some_and(|src| wanted(src[0])));
    lanes.fold(0, |mask, (_, lane)| mask | 1 << lane)
}

/// The lane that `shfl.sync` reads, and whether the one asked for was in range (PTX ISA §9.7.9.6).
fn shuffle_source(op: Collective, lane: u32, b: u32, c: u32) -> (u32, bool) {
    let (lane, b, clamp, segment) = (lane as i32, (b & 31) as i32, (c & 31) as i32, (c >> 8 & 31) as i32);
    let last = lane & segment | clamp & !segment;
    let source = match op {
        Collective::ShflUp => lane - b,
        Collective::ShflDown => lane + b,
        Collective::ShflBfly => lane ^ b,
        _ => lane & segment | b & !segment,
    };
    let in_range = if op == Collective::ShflUp { source >= last } else { source <= last };
    (if in_range { source } else { lane } as u32, in_range)
}
