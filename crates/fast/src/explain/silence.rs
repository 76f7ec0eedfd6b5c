//! Why two accesses race whose threads have not heard from each other since the first.

use super::draft::{Draft, Moment};
use crate::Assumption;
use crate::agent::Status;
use crate::graph::EventId;
use crate::memory::Stamp;
use crate::race::Race;
use crate::search::Search;
use scopewise_program::{BarrierMode, Completion, Members, Op, Scope};
use scopewise_report::Lack;

impl Search<'_> {
    pub(super) fn explain_silence(&self, fault: &mut Draft, race: &Race, distance: Scope) {
        let (first, second) = (race.first.stamp.thread, race.second.stamp.thread);
        let (note, help) = self.cause_of_silence(race, distance);
        fault.notes.push(note.into());
        fault.help = Some(help.into());
        fault.missing.extend((distance == Scope::Cta).then(|| (fault.culprits[0].clone(), Lack::Barrier)));
        if self.agents[first].status() == Status::Exited && distance == Scope::Cta {
            let later_barrier = self.agents[first].record.epoch == race.first.stamp.epoch
                && self.agents[second].record.epoch > race.first.stamp.epoch;
            fault.notes.extend(
                later_barrier.then(|| "a barrier does not order the accesses of a thread that has exited".into()),
            );
        }
        if [race.first, race.second].iter().all(|party| party.writes && !party.access.is_strong()) {
            let is_replicated = distance == Scope::Cta && race.first.stamp.pc == race.second.stamp.pc;
            if !self.options.assumes(Assumption::SameValueWrites) {
                fault.notes.push("if both write one value on purpose, pass `--assume same-value-writes`".into());
            }
            if is_replicated && !self.options.assumes(Assumption::ReplicatedWrites) {
                let note = "if both write one value that is not known exactly, as in Triton's reductions, pass \
                            `--assume replicated-writes`";
                fault.notes.push(note.into());
            }
        }

        let own =
            self.strong_reads.iter().rev().filter(|read| read.stamp.thread == second).filter_map(|read| read.event);
        let reads: Vec<EventId> = own.filter(|read| read.index() < race.second.stamp.time as usize).take(2).collect();
        fault.steps.extend(fault.culprits.iter().rev().cloned());
        self.add_reads(fault, &reads);
        fault.order_steps();
        if let Some([flag, access]) = self.early_flag(fault, &reads) {
            fault
                .notes
                .push(format!("step {flag} comes before step {access} in its thread, so it cannot hand it over"));
        }
    }

    /// The note and the help.
    fn cause_of_silence(&self, race: &Race, distance: Scope) -> (&'static str, &'static str) {
        let (first, second) = (race.first.stamp.thread, race.second.stamp.thread);
        let launch = |thread| self.instruction(thread, 0);
        if launch(first) != launch(second) {
            (
                "nothing orders the two launches, and no release and acquire connects the two accesses",
                "put them in one stream, or order them by an event or a `sync`; or hand the data over through an atomic flag",
            )
        } else if distance > Scope::Cta {
            (
                "the threads are in different blocks, and no release and acquire connects the two accesses",
                "hand the data over through an atomic flag with a release and an acquire, or make both accesses atomic",
            )
        } else if self.options.is_amdgpu() {
            (
                "no barrier with a release fence before it and an acquire fence after it lies between the two; a barrier or \
                 a fence alone orders nothing, even within a wavefront",
                "put `__syncthreads()` between the accesses or, within a wavefront, `__builtin_amdgcn_wave_barrier()` between \
                 two such fences; or make both atomic",
            )
        } else if matches!(race.first.access.completion, Some(Completion::Group | Completion::BulkGroup)) {
            (
                "the thread that issued the copy waits for it, but no barrier lies between that wait and the other access",
                "put `__syncthreads()` after the wait: a barrier before it does not cover the copy",
            )
        } else if [race.first, race.second].iter().any(|party| self.has_only_arrived(&party.stamp)) {
            (
                "one access comes after a `bar.arrive`, which does not wait for the other threads, and hands over only \
                 what comes before it",
                "move that access before the arrival, or wait there with `bar.sync`",
            )
        } else if self.blocks.warp_of(first) != self.blocks.warp_of(second) {
            (
                "no barrier that both threads take part in lies between the two",
                "put `__syncthreads()` between the accesses, or make both atomic",
            )
        } else {
            let note = if self.options.assumes(Assumption::OrderingCollectives) {
                "no barrier, shuffle or vote lies between the two; the lanes of a warp are independent threads"
            } else {
                "no barrier lies between the two; the lanes of a warp are independent threads, and shuffles and votes do \
                 not order memory unless `--assume ordering-collectives` is given"
            };
            (note, "put `__syncwarp()` or `__syncthreads()` between the accesses, or make both atomic")
        }
    }

    /// Whether the last barrier before an access is one of its block at which the thread did not wait.
    fn has_only_arrived(&self, access: &Stamp) -> bool {
        let passed = self.passed_by(access.thread, 0..access.passed as usize).rev();
        let last = passed.map(|index| self.passed_op(access.thread, index)).find(|op| !matches!(op, Op::Fence(_)));
        matches!(last, Some(Op::Barrier { mode: BarrierMode::Arrive, members, .. }) if *members != Members::Cluster)
    }

    /// The numbers of a write that one of `reads` saw and of the first access, if its thread makes them in that order.
    fn early_flag(&self, fault: &Draft, reads: &[EventId]) -> Option<[usize; 2]> {
        let first = &fault.culprits[1];
        let access = fault.steps.iter().position(|step| step.is(first))?;
        let source = |&read: &EventId| self.graph.message(self.graph.event(read).message).write;
        let seen: Vec<_> = reads.iter().filter_map(source).map(|write| self.whole(write)).collect();
        let is_flag =
            |step: &Moment| step.stamp.thread == first.stamp.thread && step.event.is_some_and(|id| seen.contains(&id));
        fault.steps[..access].iter().rposition(is_flag).map(|flag| [flag + 1, access + 1])
    }
}
