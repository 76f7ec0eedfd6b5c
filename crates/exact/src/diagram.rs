//! An execution as the graph that reports have.

use crate::barriers::Point;
use crate::describe::thread_name;
use crate::execution::Execution;
use crate::machine::Kind;
use scopewise_report::{Actor, Event, EventKind, Fault, FaultKind, Relation, Step};

/// A culprit's thread, its operation unless it has stopped short of one, and its words.
pub type Culprit = (usize, Option<usize>, Step);

impl Execution<'_, '_> {
    pub fn culprit(&self, point: Point) -> Culprit {
        (point.0, Some(point.1), self.step(point))
    }

    pub fn fault(&self, kind: FaultKind, message: String, culprits: Vec<Culprit>) -> Fault {
        let mut execution = self.diagram();
        let steps = execution.steps();
        for (thread, index, step) in &culprits {
            let event = match index.and_then(|index| self.event_of((*thread, index))) {
                Some(event) => event,
                None => execution.push(self.actor(*thread, false), Event::default()),
            };
            let event = &mut execution.events[event];
            (event.step, event.is_culprit) = (step.clone(), true);
        }
        let culprits = culprits.into_iter().map(|(.., step)| step).collect();
        Fault { culprits, steps, execution, ..Fault::new(kind, message) }
    }

    /// The index of an operation among the events of the [`diagram`](Self::diagram).
    pub fn event_of(&self, point: Point) -> Option<usize> {
        self.order().iter().position(|&other| other == point)
    }

    /// Every operation; each after the write that it reads and the arrivals that it waited for, where that is possible.
    fn order(&self) -> Vec<Point> {
        let (mut done, mut points) = (vec![0; self.slots.len()], Vec::new());
        loop {
            let left = || (0..done.len()).filter(|&thread| done[thread] < self.slots[thread].len());
            let is_ready = |&thread: &usize| {
                let waited =
                    self.frame.passage.orders.iter().filter(|(_, wait)| (wait.0, wait.1 + 1) == (thread, done[thread]));
                let mut before = waited.map(|&(arrival, _)| arrival).chain(self.slots[thread][done[thread]].source);
                before.all(|(other, index)| index < done[other])
            };
            let Some(thread) = left().find(is_ready).or_else(|| left().next()) else { return points };
            let point = (thread, done[thread]);
            points.extend((self.frame.layout.operation(point).kind != Kind::Spurious(false)).then_some(point));
            done[thread] += 1;
        }
    }

    pub fn diagram(&self) -> scopewise_report::Execution {
        let (points, layout) = (self.order(), self.frame.layout);
        let mut diagram = scopewise_report::Execution::default();
        for (number, &point) in (1..).zip(&points) {
            let (step, operation) = (self.step(point), layout.operation(point));
            let event = match operation.kind {
                Kind::Access { target, reads: true, writes: true } => {
                    Event::access(step, EventKind::Update, target.access)
                }
                Kind::Access { target, reads: true, .. } => Event::access(step, EventKind::Read, target.access),
                Kind::Access { target, .. } => Event::access(step, EventKind::Write, target.access),
                Kind::Fence(fence) => Event::fence(step, fence),
                Kind::Barrier { .. } => Event { step, kind: EventKind::Barrier, ..Event::default() },
                Kind::Result { .. } | Kind::Spurious(_) => Event { step, ..Event::default() },
            };
            let target = operation.read().or(operation.written());
            let asynchronous = target.is_some_and(|target| target.access.completion.is_some());
            diagram.push(self.actor(point.0, asynchronous), Event { number: Some(number), ..event });
        }
        let index = |point: Point| points.iter().position(|&other| other == point);
        for (read, &point) in points.iter().enumerate() {
            let Some(target) = layout.operation(point).read() else { continue };
            if let Some(source) = self.slot(point).source {
                index(source).into_iter().for_each(|write| diagram.reads_from(write, read));
            } else if layout.operation(point).written().is_none() {
                // The initial value is older than every write.
                let writes = layout.writes(target.location).flatten().filter(|write| write.0 != point.0);
                writes
                    .filter_map(index)
                    .min()
                    .into_iter()
                    .for_each(|write| diagram.relate(read, write, Relation::Misses));
            }
        }
        let orders = &self.frame.passage.orders;
        for &(arrival, wait) in orders.iter().filter(|&&(a, b)| a < b || !orders.contains(&(b, a))) {
            let Some((from, to)) = index(arrival).zip(index(wait)) else { continue };
            let is_mutual = orders.contains(&(wait, arrival));
            diagram.relate(from, to, if is_mutual { Relation::Barrier } else { Relation::Awaited });
        }
        diagram
    }

    fn actor(&self, thread: usize, asynchronous: bool) -> Actor {
        let program = self.machine.program;
        Actor { asynchronous, ..Actor::of_test(thread_name(program, thread), program.threads[thread].placement) }
    }
}
