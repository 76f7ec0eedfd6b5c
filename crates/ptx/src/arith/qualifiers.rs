//! The qualifiers of an instruction. Decoding takes those it understands; any that remain make the form unknown.

use scopewise_program::alu::Ty;

/// The integer types of arithmetic.
pub(super) const NUMBERS: &str = "u16 u32 u64 s16 s32 s64";

/// The qualifiers that are not yet taken, as written.
pub(super) struct Qualifiers<'a>(Vec<&'a str>);

impl<'a> Qualifiers<'a> {
    pub fn new(qualifiers: &[&'a str]) -> Self {
        Qualifiers(qualifiers.to_vec())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Takes the first qualifier that is one of the space-separated `names`.
    pub fn one_of(&mut self, names: &str) -> Option<&'a str> {
        let at = self.0.iter().position(|qualifier| names.split(' ').any(|name| name == *qualifier))?;
        Some(self.0.remove(at))
    }

    /// Takes `name` if it is there.
    pub fn flag(&mut self, name: &str) -> bool {
        self.one_of(name).is_some()
    }

    /// Takes a qualifier that is in `table`, and gives its meaning.
    pub fn choose<T: Copy>(&mut self, table: &[(&str, T)]) -> Option<T> {
        table.iter().find(|(name, _)| self.flag(name)).map(|&(_, meaning)| meaning)
    }

    /// Takes one of these integer types.
    pub fn integer(&mut self, names: &str) -> Option<Ty> {
        integer(self.one_of(names)?)
    }
}

/// The integer type of this name; of one half, if it is a pair.
pub(super) fn integer(name: &str) -> Option<Ty> {
    Some(match name {
        "pred" => Ty::Pred,
        "u8" => Ty::U8,
        "s8" => Ty::S8,
        "u16" | "b16" | "u16x2" => Ty::U16,
        "s16" | "s16x2" => Ty::S16,
        "u32" | "b32" => Ty::U32,
        "s32" => Ty::S32,
        "u64" | "b64" => Ty::U64,
        "s64" => Ty::S64,
        _ => return None,
    })
}

/// The unsigned type of so many bits.
pub(super) fn unsigned(bits: u32) -> Ty {
    match bits {
        8 => Ty::U8,
        16 => Ty::U16,
        32 => Ty::U32,
        _ => Ty::U64,
    }
}
