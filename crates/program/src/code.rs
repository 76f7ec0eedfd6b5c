//! A thread body, prepared for interpretation.

use crate::{Instr, Pc, Reg, Site};
use std::ops::Range;

/// A thread body.
#[derive(Clone, Debug)]
pub struct Code {
    instrs: Vec<Instr>,
    sites: Vec<Site>,
}

impl Code {
    /// Prepares `instrs`, whose registers may be numbered sparsely and freely.
    ///
    /// `locals` are the offsets that the variables in local memory take up, and `results` the registers whose final
    /// values are wanted.
    pub fn new(instrs: Vec<Instr>, sites: Vec<Site>, _locals: Vec<Range<u32>>, _results: &[Reg]) -> Code {
        Code { instrs, sites }
    }

    /// The origin of the instruction at `pc`.
    pub fn site(&self, pc: Pc) -> &Site {
        &self.sites[self.instrs[pc as usize].site.0 as usize]
    }
}
