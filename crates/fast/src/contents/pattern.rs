//! The contents that are tried. Compiled code does not say whether a buffer holds integers or floats, so both are.

use scopewise_program::Fingerprint;
use scopewise_program::memory::Fill;

/// A pattern repeats after at least and at most so many elements.
const PERIOD: [usize; 2] = [1 << 12, 1 << 20];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Pattern {
    Ones,
    Ascending,
    /// Runs of equal values, of another length in each buffer.
    Steps,
    Floats,
    Strided,
    Bits,
    Digits,
    SignedFloats,
    MinusOnes,
    Signed,
    Descending,
    WideFloats,
    Random,
    /// These bits, those just above and below them, and zero.
    Near(Vec<u64>),
}

/// When a pattern is worth its search.
#[derive(Clone, Copy)]
pub(super) enum Need {
    Always,
    /// Some branch or selection on the data has gone only one way.
    UntriedWay,
    /// The kernel can take values that are in no order.
    Disorder,
    UntriedWayAndDisorder,
}

impl Pattern {
    pub(super) const ALL: [Pattern; 13] = {
        use Pattern::*;
        [
            Ones,
            Ascending,
            Steps,
            Floats,
            Strided,
            Bits,
            Digits,
            SignedFloats,
            MinusOnes,
            Signed,
            Descending,
            WideFloats,
            Random,
        ]
    };

    pub(super) fn need(&self) -> Need {
        use Pattern::*;
        match self {
            Ones | Ascending | Steps | Floats => Need::Always,
            Strided | MinusOnes | Near(_) => Need::UntriedWay,
            Bits | Digits | SignedFloats => Need::Disorder,
            Signed | Descending | WideFloats | Random => Need::UntriedWayAndDisorder,
        }
    }

    pub(super) fn text(&self) -> &'static str {
        match self {
            Pattern::Ones => "ones",
            Pattern::Ascending => "1, 2, 3 and so on",
            Pattern::Steps => "short runs of equal, rising numbers",
            Pattern::Floats => "rising floats",
            Pattern::Strided => "0, 9, 18 and so on",
            Pattern::Bits => "a mixture of zeroes and ones",
            Pattern::Digits => "numbers from 0 to 7",
            Pattern::SignedFloats => "floats from -4 to 4",
            Pattern::MinusOnes => "all bits set",
            Pattern::Signed => "numbers from -128 to 127",
            Pattern::Descending => "falling numbers",
            Pattern::WideFloats => "floats of all sizes and both signs",
            Pattern::Random => "random bits",
            Pattern::Near(_) => "numbers that the code compares with",
        }
    }

    /// The contents of the `ordinal`-th buffer, whose elements have so many bytes, for a launch of so many threads.
    pub(super) fn fill(&self, bytes: u8, ordinal: usize, threads: usize) -> Fill {
        let (period, ordinal) = ((4 * threads).clamp(PERIOD[0], PERIOD[1]) as u64, ordinal as u64);
        let seed = Fingerprint::of(self).with(ordinal);
        let element = |index: u64| {
            let random = seed.with(index).short();
            let signed = random as i64 as f64 / i64::MAX as f64;
            match self {
                Pattern::Ones => 1,
                Pattern::Ascending => index + 1,
                Pattern::Steps => (index + ordinal) / (2 + ordinal),
                Pattern::Floats => float(0.6 + 0.37 * index as f64 + 0.11 * ordinal as f64, bytes),
                Pattern::Strided => 9 * index,
                Pattern::Bits => random % 2,
                Pattern::Digits => random % 8,
                Pattern::SignedFloats => float(4.0 * signed, bytes),
                Pattern::MinusOnes => u64::MAX,
                Pattern::Signed => i64::from(random as i8) as u64,
                Pattern::Descending => 63 - index % 64,
                Pattern::WideFloats => float(signed * 2f64.powi((random % 61) as i32 - 30), bytes),
                Pattern::Random => random,
                Pattern::Near(_) if random % 6 == 5 => 0,
                Pattern::Near(all) => all[(random / 6) as usize % all.len()].wrapping_add(random % 6).wrapping_sub(2),
            }
        };
        Fill::Repeat(
            (0..period).flat_map(|index| element(index).to_le_bytes().into_iter().take(bytes.into())).collect(),
        )
    }
}

/// The top bytes of a `float` are a float of about that size in each narrower format.
fn float(value: f64, bytes: u8) -> u64 {
    if bytes == 8 { value.to_bits() } else { u64::from((value as f32).to_bits() >> (32 - 8 * bytes)) }
}
