//! Comparison.

use super::builder::{A, B, Builder, integers};
use super::qualifiers::Qualifiers;
use super::{Literal, Slot};
use scopewise_program::alu::{Alu, Compare::*};

pub(super) fn decode(mnemonic: &str, q: &mut Qualifiers, b: &mut Builder) -> Option<Vec<Literal>> {
    (mnemonic == "setp").then_some(())?;
    let ty = q.integer("b16 b32 b64 u16 u32 u64 s16 s32 s64")?;
    let (p, not_p) = q.choose(&[
        ("eq", (Eq, Ne)),
        ("ne", (Ne, Eq)),
        ("lt", (Lt, Ge)),
        ("le", (Le, Gt)),
        ("gt", (Gt, Le)),
        ("ge", (Ge, Lt)),
    ])?;
    b.write(Slot::Dst(0), Alu::Setp(p, ty), &[A, B]);
    b.write(Slot::Dst(1), Alu::Setp(not_p, ty), &[A, B]);
    integers(2)
}
