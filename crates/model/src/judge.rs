//! Decides which executions of a skeleton a model allows.
//!
//! `rf` and the `with` choices are built up pair by pair. While a variable is *open*, it holds a subset of its final
//! value. A relation that no open variable can shrink is then a subset of its own final value, so an axiom that
//! already fails on it fails in every completion.

use crate::graph::{Choice, NodeId, RF, Test, Variables};
use crate::skeleton::{MAX_EVENTS, Skeleton};
use crate::values::Values;
use crate::{Axiom, Model};
use std::ops::ControlFlow::{self, Break, Continue};

/// Is called with each alternative, and breaks to see no more.
pub type Visit<'a, 'm> = &'a mut dyn FnMut(&mut Judge<'m>) -> ControlFlow<()>;

/// Applies a model to one skeleton after another.
pub struct Judge<'m> {
    model: &'m Model,
    values: Values<'m>,
    open: Variables,
    stop: &'m dyn Fn() -> bool,
}

impl<'m> Judge<'m> {
    /// A judge whose enumerations break off as soon as `stop` says so.
    pub fn new(model: &'m Model, stop: &'m dyn Fn() -> bool) -> Self {
        Judge { model, values: Values::new(&model.graph), open: 0, stop }
    }

    /// Turns to `skeleton`, with nothing read or ordered yet.
    ///
    /// # Panics
    /// If it has more than [`MAX_EVENTS`] events.
    pub fn load(&mut self, skeleton: Skeleton) {
        assert!(skeleton.events.len() <= MAX_EVENTS);
        self.values.load(skeleton);
        self.open = 0;
        for variable in self.model.choices.iter().map(|choice| choice.variable).chain([RF]) {
            self.values.edit(variable).fill(0);
            self.open |= self.model.graph.nodes[variable].grows;
        }
    }

    /// Adds a pair to `rf`, or takes it out again.
    pub fn set_reads_from(&mut self, write: usize, read: usize, related: bool) {
        let size = self.values.size;
        size.set(self.values.edit(RF), write, read, related);
    }

    /// False only if no way to go on satisfies the axioms. Once everything is chosen, it is exact.
    pub fn viable(&mut self) -> bool {
        self.violated().is_none()
    }

    /// Enumerates the part of the coherence order of `location` that must be chosen whatever else is read. Doing so
    /// before its reads are chosen loses nothing, and lets [`viable`](Self::viable) reject far more.
    pub fn each_coherence(&mut self, location: usize, visit: Visit<'_, 'm>) -> ControlFlow<()> {
        match self.model.choices.iter().find(|choice| choice.variable == self.model.co) {
            Some(&choice) => self.extend(choice, Some(location), visit),
            None => visit(self),
        }
    }

    /// Takes `rf` as complete, and enumerates the ways to finish the `with` choices that satisfy every axiom.
    pub fn each_consistent(&mut self, visit: Visit<'_, 'm>) -> ControlFlow<()> {
        self.close(RF, &self.model.choices, visit)
    }

    /// False only if a write follows `write` in the model's `co` however one goes on.
    pub fn is_maximal(&mut self, write: usize) -> bool {
        let size = self.values.size;
        !self.only_grows(self.model.co) || size.row(self.values.get(self.model.co), write).iter().all(|&word| word == 0)
    }

    /// Whether `first` precedes `second` in the model's `co` however one goes on.
    pub fn precedes(&mut self, first: usize, second: usize) -> bool {
        let size = self.values.size;
        self.only_grows(self.model.co) && size.has(self.values.get(self.model.co), first, second)
    }

    /// False only if the model's race flag stays down however one goes on.
    pub fn may_race(&mut self) -> bool {
        self.model.graph.nodes[self.model.race].grows & self.open != 0 || !self.values.is_empty(self.model.race)
    }

    /// The pairs that the model's race flag holds on, each with its lower event first.
    pub fn races(&mut self) -> Vec<(usize, usize)> {
        self.pairs(self.model.race)
    }

    /// The same of the model's relation `unordered`: the conflicting accesses that nothing orders, atomic or not.
    pub fn unordered(&mut self) -> Vec<(usize, usize)> {
        self.pairs(self.model.unordered)
    }

    fn pairs(&mut self, relation: NodeId) -> Vec<(usize, usize)> {
        let size = self.values.size;
        let mut pairs = size.pairs(self.values.get(relation));
        pairs.iter_mut().for_each(|pair| *pair = (pair.0.min(pair.1), pair.0.max(pair.1)));
        pairs.sort_unstable();
        pairs.dedup();
        pairs
    }

    /// An `undefined_unless` check that fails, other than the race flag.
    pub fn undefined(&mut self) -> Option<&'m Axiom> {
        self.model.requirements.iter().find(|(_, test)| self.fails(*test)).map(|(axiom, _)| axiom)
    }

    /// The first axiom that fails whatever is still chosen.
    pub fn violated(&mut self) -> Option<&'m Axiom> {
        self.model.axioms.iter().find(|(_, test)| self.fails(*test)).map(|(axiom, _)| axiom)
    }

    fn only_grows(&self, node: NodeId) -> bool {
        self.model.graph.nodes[node].shrinks & self.open == 0
    }

    fn fails(&mut self, test: Test) -> bool {
        if test.negated {
            self.model.graph.nodes[test.offenders].grows & self.open == 0 && self.values.is_empty(test.offenders)
        } else {
            self.only_grows(test.offenders) && !self.values.is_empty(test.offenders)
        }
    }

    /// Takes `variable` as complete, and goes on to the `rest`.
    fn close(&mut self, variable: NodeId, rest: &[Choice], visit: Visit<'_, 'm>) -> ControlFlow<()> {
        let open = self.open;
        self.open &= !self.model.graph.nodes[variable].grows;
        let flow = match rest.split_first() {
            _ if !self.viable() => Continue(()),
            Some((&next, rest)) => self.extend(next, None, &mut |judge| judge.close(next.variable, rest, visit)),
            None => visit(self),
        };
        self.open = open;
        flow
    }

    /// Enumerates the least extensions of an order that take in what is certain of its base and its pairs, or
    /// only its pairs at `location`.
    fn extend(&mut self, choice: Choice, location: Option<usize>, visit: Visit<'_, 'm>) -> ControlFlow<()> {
        let size = self.values.size;
        let before = self.values.get(choice.variable).to_vec();
        let mut order = before.clone();
        if self.only_grows(choice.base) {
            order.iter_mut().zip(self.values.get(choice.base)).for_each(|(word, base)| *word |= base);
        }
        let grew = order != before;
        if grew {
            size.close(&mut order);
            if (0..size.events).any(|event| size.has(&order, event, event)) {
                return Continue(());
            }
            self.values.edit(choice.variable).copy_from_slice(&order);
        }
        let mut pairs =
            if self.only_grows(choice.pairs) { size.pairs(self.values.get(choice.pairs)) } else { Vec::new() };
        pairs.retain(|&(a, b)| a != b && !size.has(&order, a, b) && !size.has(&order, b, a));
        let events = &self.values.skeleton.events;
        pairs.retain(|&(a, _)| location.is_none() || events[a].action.target().map(|at| at.location) == location);
        // Neighbours in a thread come first: they usually have one viable direction, and it settles many other pairs.
        pairs.sort_by_key(|&(a, b)| {
            if events[a].thread == events[b].thread { (0, a.abs_diff(b)) } else { (a.max(b), a.abs_diff(b)) }
        });
        let flow = if self.viable() { self.orient(choice.variable, &pairs, visit) } else { Continue(()) };
        if grew {
            self.values.edit(choice.variable).copy_from_slice(&before);
        }
        flow
    }

    /// Enumerates the directions of those `pairs` that the order in `variable` does not relate yet.
    fn orient(&mut self, variable: NodeId, pairs: &[(usize, usize)], visit: Visit<'_, 'm>) -> ControlFlow<()> {
        if (self.stop)() {
            return Break(());
        }
        let size = self.values.size;
        let order = self.values.get(variable);
        let Some(next) = pairs.iter().position(|&(a, b)| !size.has(order, a, b) && !size.has(order, b, a)) else {
            return visit(self);
        };
        let (before, (a, b)) = (order.to_vec(), pairs[next]);
        for (first, second) in [(a, b), (b, a)] {
            size.order(self.values.edit(variable), first, second);
            let flow = if self.viable() { self.orient(variable, &pairs[next + 1..], visit) } else { Continue(()) };
            self.values.edit(variable).copy_from_slice(&before);
            flow?;
        }
        Continue(())
    }
}
