//! Tells flags, which may be made atomic, from data, which may not.

use super::Body;
use super::terms::Term;
use scopewise_program::{Op, Pc, Rmw};

impl Body {
    /// Whether the access at `pc` reads one word over and over, and changes nothing, until another thread lets it go on.
    pub fn polls(&self, pc: usize) -> bool {
        let Some(blocks) = self.graph.loop_around(self.graph.block_of[pc]) else { return false };
        let is_inside = |block: usize| blocks.binary_search(&block).is_ok();
        let changes = |term| match term {
            Term::Merge(block, _) => is_inside(block),
            Term::Result(pc, _) => is_inside(self.graph.block_of[pc]),
            _ => false,
        };
        let is_only_read = |pc: usize| match self.op(pc) {
            Op::Atomic { rmw: Rmw::Alu(_), .. } => self.terms.constant(self.terms.operands[pc][1]) == Some(0),
            op => matches!(op, Op::Load { .. }),
        };
        let is_lock = |pc: usize| matches!(self.op(pc), Op::Atomic { rmw: Rmw::Exchange | Rmw::CompareExchange, .. });
        let works = |pc: usize| {
            self.writes(pc) && !is_only_read(pc) && !is_lock(pc) || matches!(self.op(pc), Op::Barrier { .. })
        };
        let only_waits = || !blocks.iter().flat_map(|&it| self.graph.blocks[it].clone()).any(works);
        self.code.is_in_waiting_loop(pc as Pc)
            && self.is_read_for_value(pc)
            && !self.terms.any(&self.terms.operands[pc], changes)
            && (is_lock(pc) || is_only_read(pc) && only_waits())
    }

    fn is_read_for_value(&self, pc: usize) -> bool {
        let used: Vec<_> =
            self.terms.operands.iter().flatten().chain(self.terms.guards.iter().flatten()).copied().collect();
        self.terms.any(&used, |term| matches!(term, Term::Result(read, _) if read == pc))
    }

    /// Whether what the access at `pc` reads does nothing but decide branches.
    pub fn only_steers(&self, pc: usize) -> bool {
        let used: Vec<_> = self.accesses().flat_map(|it| self.terms.operands[it].clone()).collect();
        !self.terms.any(&used, |term| matches!(term, Term::Result(read, _) if read == pc))
    }

    /// Whether `pc` stores something that was computed from a load of the same address, as `+=` does.
    pub fn is_update(&self, pc: usize) -> bool {
        let is_own = |term| matches!(term, Term::Result(read, _) if self.has_same_address(read, pc));
        matches!(self.op(pc), Op::Store { .. }) && self.terms.any(&self.terms.operands[pc][1..], is_own)
    }
}
