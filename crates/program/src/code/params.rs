//! Finds the parameters that cannot be pointers.

use crate::alu::Alu;
use crate::{Instr, Op, Operand, Reg, Special};

/// The offsets of the parameters that never become an address and are never handed on whole.
pub(super) fn numbers(instrs: &[Instr], registers: usize) -> Vec<u32> {
    let mut definitions = vec![Vec::new(); registers];
    let mut todo: Vec<Reg> = Vec::new();
    for instr in instrs {
        instr.for_each_def(|reg| definitions[reg.0 as usize].push(instr));
        let mut bare = Instr { guard: None, ..instr.clone() };
        if let Op::Store { access, value, .. } | Op::Atomic { access, value, .. } = &mut bare.op
            && access.bytes < 8
        {
            *value = [Operand::UNUSED; 2];
        }
        if !bare.op.is_pure() {
            bare.for_each_use(|reg| todo.push(reg));
        }
    }
    let mut pointers = Vec::new();
    while let Some(reg) = todo.pop() {
        for instr in std::mem::take(&mut definitions[reg.0 as usize]) {
            match instr.op {
                Op::Special { special: Special::Param(offset), .. } => pointers.push(offset),
                Op::Alu { alu: Alu::Setp(..) | Alu::Rem(_), .. } => {}
                Op::Alu { alu: Alu::And(_), src: [_, Operand::Imm(0..=0xffff_ffff), ..], .. } => {}
                ref op if op.is_pure() => instr.for_each_use(|reg| todo.push(reg)),
                _ => {}
            }
        }
    }
    let params = instrs.iter().filter_map(|instr| match instr.op {
        Op::Special { special: Special::Param(offset), .. } => Some(offset),
        _ => None,
    });
    params.filter(|offset| !pointers.contains(offset)).collect()
}
