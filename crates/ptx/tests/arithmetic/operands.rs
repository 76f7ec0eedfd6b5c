//! Operands: pairs of edge values first, then random ones that favour ties, cancellation and the ends of each range.

use crate::forms::bits;

/// One step of SplitMix64. The recording depends on these very numbers, which a library would be free to change.
pub fn mix(state: u64) -> u64 {
    let z = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

const EDGES: usize = 20;

/// The operands of these types for one case. They have noise above their width.
pub fn of_case(types: &[String], case: usize) -> Vec<u64> {
    let mut random = Random(mix(case as u64));
    let mut operands: Vec<u64> = Vec::new();
    for (i, ty) in types.iter().enumerate() {
        let Some(width) = bits(ty) else {
            operands.push(ty.parse().unwrap());
            continue;
        };
        let edge = (case < EDGES * EDGES && i < 2 && (types.len() > 1 || case < EDGES))
            .then(|| [case, case / EDGES][i] % EDGES);
        let value = match ty.strip_suffix("x2") {
            _ if edge.is_none() && i > 0 && *ty == types[i - 1] && random.below(4) == 0 => {
                (operands[i - 1] ^ random.below(2) << (width - 1)).wrapping_add(random.below(3)).wrapping_sub(1)
            }
            Some(half) => random.value(half, edge) & ones(width / 2) | random.value(half, None) << (width / 2),
            None => random.value(ty, edge),
        };
        operands.push(value & ones(width) | random.next().unbounded_shl(width.max(8)));
    }
    operands
}

fn ones(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = mix(self.0);
        self.0
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    fn value(&mut self, ty: &str, edge: Option<usize>) -> u64 {
        let edge = edge.or_else(|| (self.below(8) == 0).then(|| self.below(EDGES as u64) as usize));
        match ty {
            "pred" | "e4m3" | "e5m2" => self.next(),
            "count" => {
                [self.below(34), self.below(70), self.below(34).wrapping_neg(), self.next()][self.below(7) as usize % 4]
            }
            "f16" => self.float(5, 10, edge),
            "bf16" => self.float(8, 7, edge),
            "f32" => self.float(8, 23, edge),
            "f64" => self.float(11, 52, edge),
            _ => self.integer(bits(ty).unwrap(), edge),
        }
    }

    /// Bits whose low end is often all zeroes, all ones or nearly so.
    fn pattern(&mut self, width: u32) -> u64 {
        let low = ones(self.below(u64::from(width) + 1) as u32);
        let bits = self.next();
        [bits, bits & !low, bits | low, bits & !low | 1][self.below(4) as usize] & ones(width)
    }

    fn integer(&mut self, width: u32, edge: Option<usize>) -> u64 {
        let sign = 1 << (width - 1);
        let edges: [u64; EDGES] = [
            0,
            1,
            2,
            3,
            31,
            32,
            127,
            128,
            255,
            256,
            0x7fff,
            0xffff,
            0x80_0000,
            0xff_ffff,
            0xffff_ffff,
            sign - 1,
            sign,
            sign + 1,
            !1,
            !0,
        ];
        let length = if self.below(2) == 0 { width } else { 1 + self.below(width.into()) as u32 };
        let magnitude = self.pattern(length);
        edge.map_or(if self.below(3) == 0 { magnitude.wrapping_neg() } else { magnitude }, |edge| edges[edge])
    }

    fn float(&mut self, exponent_bits: u32, fraction_bits: u32, edge: Option<usize>) -> u64 {
        let (unit, sign) = (1 << fraction_bits, 1 << (exponent_bits + fraction_bits));
        let (bias, infinity) = (ones(exponent_bits - 1), sign - unit);
        let one = bias * unit;
        if let Some(edge) = edge {
            let magnitudes: [u64; EDGES / 2] =
                [0, 1, unit - 1, unit, one - 1, one, infinity - 1, infinity, infinity + 1, infinity + unit / 2 + 5];
            return magnitudes[edge / 2] | (sign * (edge as u64 % 2));
        }
        // Where a format or an integer type ends.
        let ends = [-1023, -149, -133, -126, -24, -14, -9, -6, 0, 7, 8, 15, 16, 31, 32, 63, 64, 127, 1023];
        let exponent = match self.below(4) {
            0 => self.below(2 * bias + 1) as i64 - bias as i64,
            1 => self.below(25) as i64 - 12,
            _ => ends[self.below(ends.len() as u64) as usize] + self.below(3) as i64 - 1,
        };
        let biased = (exponent + bias as i64).clamp(0, 2 * bias as i64) as u64;
        (sign * self.below(2)) | (biased * unit) | self.pattern(fraction_bits)
    }
}
