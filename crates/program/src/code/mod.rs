//! A thread body, prepared for interpretation.

mod demand;
mod flow;
mod identity;
mod liveness;
mod operands;
mod params;
mod slice;
mod waiting;

use crate::{Instr, Op, Pc, Reg, Site, SiteId, Space};
use flow::Flow;
pub use identity::Anonymity;
use std::ops::Range;
use std::sync::OnceLock;

/// What becomes of the control dependency that a branch starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rejoin {
    /// Both arms get here, where it ends. A loop that waits for no other thread is taken to end.
    At(Pc),
    /// Both arms surely end the thread.
    AtExit,
    /// An arm may wait or fail, so everything later depends on the branch.
    Never,
}

/// The arms of a branch that no other thread can see.
pub(crate) struct PrivateArms {
    pub(crate) rejoin: Pc,
    /// The registers that they take from before the branch.
    pub(crate) sources: Vec<Reg>,
    /// Whether they store to local memory.
    pub(crate) stores: bool,
    /// Whether they have no loop and no access, so that nothing in them can go wrong.
    pub(crate) plain: bool,
}

/// A thread body.
///
/// It holds only the instructions that can affect an event, on as few registers as it needs. Back-off code (counting
/// tries, reading a timer, sleeping) is thereby gone, so an iteration of a spin loop leaves the thread as it was.
#[derive(Clone, Debug)]
pub struct Code {
    pub(crate) instrs: Vec<Instr>,
    pub(crate) registers: u32,
    /// Each result as the front end numbered it, and as we do.
    pub(crate) results: Vec<(Reg, Reg)>,
    /// The offsets of the parameters that cannot be pointers.
    pub(crate) numbers: Vec<u32>,
    sites: Vec<Site>,
    locals: Vec<Range<u32>>,
    flow: Flow,
    anonymities: Vec<Anonymity>,
    live_in: Vec<Vec<Reg>>,
    live_at: Vec<OnceLock<Box<[Reg]>>>,
    demanded: Vec<OnceLock<u64>>,
    merged_by: Vec<OnceLock<Box<[Reg]>>>,
}

impl Code {
    /// Prepares `instrs`, whose registers may be numbered sparsely and freely.
    ///
    /// `locals` are the offsets that the variables in local memory take up, and `results` the registers whose final
    /// values are wanted. Code that is past a limit of the analysis becomes one [`Op::Unsupported`].
    pub fn new(mut instrs: Vec<Instr>, mut sites: Vec<Site>, locals: Vec<Range<u32>>, results: &[Reg]) -> Code {
        if sites.is_empty() {
            sites.push(Site::default());
        }
        let site = instrs.last().map_or(SiteId(0), |last| last.site);
        instrs.push(Instr { guard: None, op: Op::Exit, site });

        let mut numbered = results.to_vec();
        let mut count = operands::renumber(&mut instrs, &mut numbered);
        identity::hoist_tests(&mut instrs, &mut count);
        let analysed = slice::relevant(instrs, count, &numbered).and_then(|instrs| {
            let flow = Flow::new(&instrs)?;
            Some((liveness::live_in(&instrs, &flow, count, &numbered)?, flow, instrs))
        });
        let Some((mut live_in, flow, mut instrs)) = analysed else {
            let op =
                Op::Unsupported("code with so many nested loops, or so many registers in use across branches".into());
            return Code::new(vec![Instr { guard: None, op, site: SiteId(0) }], sites, locals, results);
        };
        let numbers = params::numbers(&instrs, count);
        let registers = liveness::compact(&mut instrs, &flow, &mut live_in, count, &mut numbered);
        Code {
            registers,
            results: results.iter().copied().zip(numbered).collect(),
            numbers,
            sites,
            locals: disjoint(locals),
            live_in,
            anonymities: identity::anonymities(&instrs, &flow),
            live_at: vec![OnceLock::new(); instrs.len()],
            demanded: vec![OnceLock::new(); instrs.len()],
            merged_by: vec![OnceLock::new(); flow.blocks()],
            flow,
            instrs,
        }
    }

    /// The instructions, by [`Pc`].
    pub fn instrs(&self) -> &[Instr] {
        &self.instrs
    }

    /// The origin of the instruction at `pc`.
    pub fn site(&self, pc: Pc) -> &Site {
        &self.sites[self.instrs[pc as usize].site.0 as usize]
    }

    /// Identifies the outermost loop around `pc`, if there is one.
    pub fn enclosing_loop(&self, pc: Pc) -> Option<u32> {
        self.flow.cycle[self.flow.block_of(pc)]
    }

    /// Which threads the code from `pc` on treats alike. With results, it treats none so.
    pub fn anonymity(&self, pc: Pc) -> Anonymity {
        if self.results.is_empty() { self.anonymities[pc as usize] } else { Anonymity::None }
    }

    /// Whether `pc` is in a loop that goes on or ends as other threads decide.
    pub fn is_in_waiting_loop(&self, pc: Pc) -> bool {
        self.enclosing_loop(pc).is_some_and(|id| self.flow.waiting_loops.contains(&id))
    }

    /// The size of the registers of a thread.
    pub fn thread_bytes(&self) -> usize {
        self.registers as usize * size_of::<crate::Value>()
    }

    pub(crate) fn rejoin(&self, branch: Pc) -> Rejoin {
        self.flow.rejoin(self.flow.block_of(branch))
    }

    /// Whether all of these bytes belong to a local variable.
    pub fn has_local(&self, offset: u32, bytes: u8) -> bool {
        let after = self.locals.partition_point(|local| local.start <= offset);
        self.locals[..after].last().is_some_and(|local| u64::from(offset) + u64::from(bytes) <= u64::from(local.end))
    }

    /// The registers that matter just before `pc`.
    pub(crate) fn live_at(&self, pc: Pc) -> &[Reg] {
        self.live_at[pc as usize].get_or_init(|| {
            let block = self.flow.block_of(pc);
            let mut live = vec![false; self.registers as usize];
            let after = self.flow.successors(block).flat_map(|next| &self.live_in[next]);
            after.chain(self.results.iter().map(|(_, reg)| reg)).for_each(|reg| live[reg.0 as usize] = true);
            for instr in self.instrs[pc as usize..self.flow.range(block).end].iter().rev() {
                if instr.guard.is_none() {
                    instr.for_each_def(|reg| live[reg.0 as usize] = false);
                }
                instr.for_each_use(|reg| live[reg.0 as usize] = true);
            }
            (0..self.registers).map(Reg).filter(|reg| live[reg.0 as usize]).collect()
        })
    }

    /// What the arms of `branch` do, if they touch nothing but the thread's own state.
    pub(crate) fn private_arms(&self, branch: Pc) -> Option<PrivateArms> {
        let (Op::Jump { .. }, Rejoin::At(rejoin)) = (&self.instrs[branch as usize].op, self.rejoin(branch)) else {
            return None;
        };
        let (live, block) = (self.live_at(branch), self.flow.block_of(branch));
        let (mut sources, mut stores, mut plain) = (Vec::new(), false, self.flow.is_sure(block));
        for arm in self.flow.controlled_by(block) {
            for instr in &self.instrs[self.flow.range(arm)] {
                match instr.op {
                    Op::Load { address, .. } | Op::Store { address, .. } if address.space == Space::Local => {
                        (stores, plain) = (stores || matches!(instr.op, Op::Store { .. }), false);
                    }
                    ref op if op.is_pure() || matches!(op, Op::Jump { .. }) => {}
                    _ => return None,
                }
                instr.for_each_use(|reg| sources.extend(live.binary_search(&reg).ok().map(|_| reg)));
            }
        }
        sources.sort_unstable();
        sources.dedup();
        Some(PrivateArms { rejoin, sources, stores, plain })
    }

    /// The registers that an arm of `branch` may set and that matter once the arms have rejoined.
    pub(crate) fn merged_by(&self, branch: Pc) -> &[Reg] {
        let block = self.flow.block_of(branch);
        self.merged_by[block].get_or_init(|| {
            let Rejoin::At(pc) = self.flow.rejoin(block) else { return Box::default() };
            let mut set = vec![false; self.registers as usize];
            for arm in self.flow.controlled_by(block) {
                for instr in &self.instrs[self.flow.range(arm)] {
                    instr.for_each_def(|reg| set[reg.0 as usize] = true);
                }
            }
            self.live_at(pc).iter().copied().filter(|reg| set[reg.0 as usize]).collect()
        })
    }
}

/// Sorts the ranges and merges those that touch, as the frames of sibling calls do.
fn disjoint(mut ranges: Vec<Range<u32>>) -> Vec<Range<u32>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let touches = next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
    ranges
}
