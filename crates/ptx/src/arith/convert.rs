//! Conversion.

use super::Literal;
use super::builder::{A, Builder, integers};
use super::qualifiers::Qualifiers;
use scopewise_program::alu::Alu;

pub(super) fn decode(mnemonic: &str, q: &mut Qualifiers, b: &mut Builder) -> Option<Vec<Literal>> {
    const TYPES: &str = "u8 u16 u32 u64 s8 s16 s32 s64";
    (mnemonic == "cvt").then_some(())?;
    b.op(Alu::Cvt { to: q.integer(TYPES)?, from: q.integer(TYPES)?, sat: q.flag("sat") }, &[A]);
    integers(1)
}
