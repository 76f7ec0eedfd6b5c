//! Enumerates candidate executions: a path for each thread, the barriers' passage, coherence, reads-from, and values.

use crate::barriers::{Passage, Point, each_passage};
use crate::cycles::{Allowance, cycle_start};
use crate::execution::Execution;
use crate::layout::Layout;
use crate::machine::{Cursor, Machine};
use crate::paths::{Ending, Path, Paths, summary};
use crate::replay::{Replay, Slot};
use scopewise_model::{Judge, MAX_EVENTS};
use std::ops::ControlFlow::{self, Break, Continue};

/// Whoever the executions are for.
pub trait Observer {
    /// Whether executions along these paths could tell it something new.
    fn wants(&mut self, chosen: &[&Path], passage: &Passage) -> bool;

    /// Some paths have more events than a model can judge.
    fn too_large(&mut self);

    /// An execution that the model has not rejected yet. `judge` holds its `rf` and part of its `co`.
    fn candidate(&mut self, execution: &Execution, judge: &mut Judge) -> ControlFlow<()>;
}

pub struct Enumeration<'a, 'p> {
    pub machine: &'a mut Machine<'p>,
    pub paths: &'a Paths,
    /// The locations whose final values are wanted.
    pub observed: &'a [usize],
    /// Whether the paths keep an idle cycle for its races.
    pub races: bool,
    pub observer: &'a mut dyn Observer,
    pub stop: &'a dyn Fn() -> bool,
}

/// A read, and the writes that could give it a value with which its thread keeps to its path.
struct Read {
    point: Point,
    location: usize,
    sources: Vec<Option<Point>>,
}

/// What is fixed while coherence and reads-from are chosen.
#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub chosen: &'a [&'a Path],
    pub passage: &'a Passage,
    pub layout: &'a Layout<'a>,
}

impl Enumeration<'_, '_> {
    pub fn run(&mut self, judge: &mut Judge) -> ControlFlow<()> {
        let (program, all) = (self.machine.program, &self.paths.threads);
        let mut picks = vec![0; all.len()];
        while let Some(chosen) =
            all.iter().zip(&picks).map(|(paths, &pick)| paths.get(pick)).collect::<Option<Vec<_>>>()
        {
            each_passage(program, &chosen, all, &mut |passage| match passage {
                _ if (self.stop)() => Break(()),
                Some(passage) if self.observer.wants(&chosen, passage) => self.combination(&chosen, passage, judge),
                _ => Continue(()),
            })?;
            let Some(next) = (0..all.len()).rfind(|&thread| picks[thread] + 1 < all[thread].len()) else { break };
            picks[next] += 1;
            picks[next + 1..].fill(0);
        }
        Continue(())
    }

    fn combination(&mut self, chosen: &[&Path], passage: &Passage, judge: &mut Judge) -> ControlFlow<()> {
        let layout = &Layout::new(chosen, passage, self.observed.iter().copied());
        if layout.points.len() > MAX_EVENTS {
            self.observer.too_large();
            return Continue(());
        }
        let mut reads = Vec::new();
        for (point, location) in layout.all().filter_map(|(point, operation)| Some((point, operation.read()?.location)))
        {
            let wanted = chosen[point.0].values[point.1][0];
            let initial = summary(self.machine.locations[location].initial.bits);
            let fits = |write: &Option<Point>| {
                write.map_or(initial, |(thread, index)| chosen[thread].values[index][1]) & wanted != 0
            };
            let sources: Vec<_> = layout.writes(location).filter(|&write| write != Some(point)).filter(fits).collect();
            if sources.is_empty() {
                return Continue(());
            }
            reads.push(Read { point, location, sources });
        }
        reads.sort_by_key(|read| read.sources.len());
        let mut slots: Vec<_> = layout.operations.iter().map(|all| vec![Slot::default(); all.len()]).collect();
        judge.load(layout.skeleton(self.machine, passage));
        let frame = Frame { chosen, passage, layout };
        judge.each_coherence(&mut |judge| self.choose_sources(frame, &reads, &mut slots, judge))
    }

    fn choose_sources(
        &mut self,
        frame: Frame,
        reads: &[Read],
        slots: &mut [Vec<Slot>],
        judge: &mut Judge,
    ) -> ControlFlow<()> {
        if (self.stop)() {
            return Break(());
        }
        let Some((read, rest)) = reads.split_first() else { return self.replay(frame, slots, judge) };
        for &source in &read.sources {
            let (write, event) =
                (frame.layout.write_event(read.location, source), frame.layout.first_event(read.point));
            slots[read.point.0][read.point.1].source = source;
            judge.set_reads_from(write, event, true);
            if judge.viable() {
                self.choose_sources(frame, rest, slots, judge)?;
            }
            judge.set_reads_from(write, event, false);
        }
        Continue(())
    }

    fn replay(&mut self, frame: Frame, slots: &mut [Vec<Slot>], judge: &mut Judge) -> ControlFlow<()> {
        let guesses = &|(thread, index): Point| self.paths.written(frame.chosen[thread], index).collect();
        let accept = &mut |point, operation: &_| frame.layout.operation(point) == operation;
        let mut replay = Replay { machine: self.machine, slots, guesses, accept, stop: self.stop };
        replay.run(&mut |machine, cursors, slots| {
            let mut running = (0..cursors.len()).filter(|&thread| frame.passage.stuck[thread].is_none());
            if running.all(|thread| {
                ends_as(&frame.chosen[thread].ending, machine, &mut cursors[thread], &slots[thread], self.races)
            }) {
                self.observer.candidate(&Execution { machine, frame, cursors, slots }, judge)
            } else {
                Continue(())
            }
        })
    }
}

/// Whether a thread that has filled `slots` ends as its path says, and went round no cycle that the walk would cut.
/// Values with which it does so can fit the operations of a path that is there for other values.
fn ends_as(ending: &Ending, machine: &mut Machine, cursor: &mut Cursor, slots: &[Slot], races: bool) -> bool {
    let mut allowance = Allowance::new(races);
    let mut trail = Vec::new();
    if slots.iter().any(|slot| slot.footstep.state.is_some()) {
        trail.extend(slots.iter().map(|slot| slot.footstep));
    }
    (0..trail.len()).all(|index| allowance.admits(&trail[..index], trail[index].state))
        && match (ending, machine.next(cursor)) {
            (Ending::Halt(expected), Err(halt)) => *expected == halt,
            (&Ending::Cycle(start), Ok(_)) => cycle_start(&trail, cursor.state()) == Some(start),
            (&Ending::Bound { pc, .. }, Ok(next)) => {
                next.operation.pc == pc && allowance.admits(&trail, cursor.state())
            }
            _ => false,
        }
}
