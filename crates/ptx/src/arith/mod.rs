//! Decodes the instructions that only compute on registers.

use scopewise_program::alu::{Alu, Compare, Ty};

/// How to read a literal that stands as an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Literal {
    /// An integer, or the bits of a `0f` or `0d` literal as they are.
    Bits,
    /// Converted to `f32`.
    F32,
    /// Converted to `f64`.
    F64,
}

/// An operand of a [`Step`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The instruction's destination; index 1 is the `q` of `p|q`. A step that writes an absent one is left out.
    Dst(usize),
    /// Its sources from 0, with `!` already applied.
    Src(usize),
    /// A scratch register.
    Temp(usize),
    /// The thread's carry flag.
    Carry,
    /// A constant.
    Imm(u64),
}

/// `dst = alu(src)`.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub alu: Alu,
    pub dst: Slot,
    pub src: [Slot; 4],
}

/// What an arithmetic instruction does. It is right even if a destination is also a source.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// One entry for each source operand.
    pub sources: Vec<Literal>,
    pub steps: Vec<Step>,
}

/// The recipe for `mnemonic` with these qualifiers (no dots, as written), if it is arithmetic that we know.
///
/// `mov`, `selp` and `cvta` are not handled here.
pub fn decode(mnemonic: &str, qualifiers: &[&str]) -> Option<Recipe> {
    let ty = integer(qualifiers.last()?)?;
    let alu = match (mnemonic, qualifiers[0]) {
        ("add", _) => Alu::Add(ty),
        ("setp", "eq") => Alu::Setp(Compare::Eq, ty),
        ("setp", "ne") => Alu::Setp(Compare::Ne, ty),
        _ => return None,
    };
    let src = [Slot::Src(0), Slot::Src(1), Slot::Imm(0), Slot::Imm(0)];
    Some(Recipe { sources: vec![Literal::Bits; 2], steps: vec![Step { alu, dst: Slot::Dst(0), src }] })
}

/// The operation of an `atom`, `red` or `redux` other than `exch` and `cas`, and how it reads a literal.
///
/// Qualifiers that do not concern arithmetic are ignored.
pub fn reduction(qualifiers: &[&str]) -> Option<(Alu, Literal)> {
    let ty = qualifiers.iter().find_map(|qualifier| integer(qualifier))?;
    qualifiers.contains(&"add").then_some((Alu::Add(ty), Literal::Bits))
}

fn integer(name: &str) -> Option<Ty> {
    match name {
        "u32" | "b32" => Some(Ty::U32),
        "s32" => Some(Ty::S32),
        "u64" | "b64" => Some(Ty::U64),
        "s64" => Some(Ty::S64),
        _ => None,
    }
}
