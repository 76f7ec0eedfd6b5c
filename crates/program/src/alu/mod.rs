//! Arithmetic on registers.

use crate::Value;

/// The type that an instruction works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "named as in PTX ISA §5.2")]
pub enum Ty {
    U32,
    S32,
    U64,
    S64,
}

/// A comparison of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "named as in the ISA")]
pub enum Compare {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// A pure function of up to four operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "named as in the ISA")]
pub enum Alu {
    Mov,
    Add(Ty),
    Sub(Ty),
    Mul(Ty),
    And(Ty),
    Or(Ty),
    Xor(Ty),
    Min(Ty),
    Max(Ty),
    /// `atom.inc`.
    Inc(Ty),
    /// `atom.dec`.
    Dec(Ty),
    Setp(Compare, Ty),
    /// The low `bytes` bytes of the first operand, with the second above them. `mov` with a vector source.
    Pack {
        bytes: u8,
    },
    /// `bytes` bytes from byte `at` on, extended by zero. `mov` with a vector destination.
    Unpack {
        at: u8,
        bytes: u8,
    },
    /// `isspacep`: whether a generic address is in this space.
    IsSpace(crate::Space),
}

impl Alu {
    /// The result, with its unknown bytes and its origin. Dependencies are the caller's business.
    pub fn eval(self, src: &[Value; 4]) -> Value {
        let ty = match self {
            Alu::Mov => return src[0],
            Alu::Pack { .. } | Alu::Unpack { .. } | Alu::IsSpace(_) => return Value::UNKNOWN,
            Alu::Add(ty) | Alu::Sub(ty) | Alu::Mul(ty) | Alu::And(ty) | Alu::Or(ty) | Alu::Xor(ty) => ty,
            Alu::Min(ty) | Alu::Max(ty) | Alu::Inc(ty) | Alu::Dec(ty) | Alu::Setp(_, ty) => ty,
        };
        let bytes = if matches!(ty, Ty::U32 | Ty::S32) { 4 } else { 8 };
        let (Some(a), Some(b)) = (src[0].get(bytes), src[1].get(bytes)) else { return Value::UNKNOWN };
        let order = match ty {
            Ty::S32 => (a as i32).cmp(&(b as i32)),
            Ty::S64 => (a as i64).cmp(&(b as i64)),
            _ => a.cmp(&b),
        };
        let bits = match self {
            Alu::Mov | Alu::Pack { .. } | Alu::Unpack { .. } | Alu::IsSpace(_) => a,
            Alu::Add(_) => a.wrapping_add(b),
            Alu::Sub(_) => a.wrapping_sub(b),
            Alu::Mul(_) => a.wrapping_mul(b),
            Alu::And(_) => a & b,
            Alu::Or(_) => a | b,
            Alu::Xor(_) => a ^ b,
            Alu::Min(_) => [b, a][usize::from(order.is_lt())],
            Alu::Max(_) => [b, a][usize::from(order.is_gt())],
            Alu::Inc(_) => [a.wrapping_add(1), 0][usize::from(a >= b)],
            Alu::Dec(_) => [a.wrapping_sub(1), b][usize::from(a == 0 || a > b)],
            Alu::Setp(compare, _) => u64::from(match compare {
                Compare::Eq => order.is_eq(),
                Compare::Ne => order.is_ne(),
                Compare::Lt => order.is_lt(),
                Compare::Le => order.is_le(),
                Compare::Gt => order.is_gt(),
                Compare::Ge => order.is_ge(),
            }),
        };
        Value::known(bits).truncate(bytes)
    }

    /// This operation as an atomic does it in global memory, where `add.f32` flushes subnormals.
    pub fn in_global_memory(self) -> Alu {
        self
    }
}
