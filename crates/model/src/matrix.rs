//! Relations as bit matrices, stored row after row in slices of words.

use crate::graph::{Binary, Unary};
use crate::skeleton::MAX_EVENTS;

type Row = [u64; MAX_EVENTS / 64];

/// The dimensions that all relations over one set of events share.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub events: usize,
    /// The length of a row.
    words: usize,
}

/// Calls `visit` with each set bit.
#[inline(always)]
fn each(row: &[u64], mut visit: impl FnMut(usize)) {
    for (index, mut word) in row.iter().copied().enumerate() {
        while word != 0 {
            visit(index * 64 + word.trailing_zeros() as usize);
            word &= word - 1;
        }
    }
}

#[inline(always)]
fn add(row: &mut [u64], more: &[u64]) {
    row.iter_mut().zip(more).for_each(|(word, more)| *word |= more);
}

impl Size {
    pub fn new(events: usize) -> Size {
        Size { events, words: events.div_ceil(64).max(1) }
    }

    /// The length of a matrix.
    pub fn cells(self) -> usize {
        self.events * self.words
    }

    #[inline(always)]
    pub fn has(self, matrix: &[u64], a: usize, b: usize) -> bool {
        matrix[a * self.words + b / 64] >> (b % 64) & 1 != 0
    }

    #[inline(always)]
    pub fn set(self, matrix: &mut [u64], a: usize, b: usize, related: bool) {
        let word = &mut matrix[a * self.words + b / 64];
        *word = *word & !(1 << (b % 64)) | u64::from(related) << (b % 64);
    }

    #[inline(always)]
    pub fn row(self, matrix: &[u64], a: usize) -> &[u64] {
        &matrix[a * self.words..][..self.words]
    }

    #[inline(always)]
    fn row_mut(self, matrix: &mut [u64], a: usize) -> &mut [u64] {
        &mut matrix[a * self.words..][..self.words]
    }

    #[inline(always)]
    fn copy_row(self, matrix: &[u64], a: usize) -> Row {
        let mut row = Row::default();
        add(&mut row, self.row(matrix, a));
        row
    }

    pub fn pairs(self, matrix: &[u64]) -> Vec<(usize, usize)> {
        let mut pairs = Vec::new();
        (0..self.events).for_each(|a| each(self.row(matrix, a), |b| pairs.push((a, b))));
        pairs
    }

    #[inline(always)]
    fn range(self, matrix: &[u64]) -> Row {
        let mut range = Row::default();
        (0..self.events).for_each(|a| add(&mut range, self.row(matrix, a)));
        range
    }

    /// Makes `matrix` transitive.
    #[inline(always)]
    pub fn close(self, matrix: &mut [u64]) {
        each(&self.range(matrix)[..self.words], |via| {
            let onward = self.copy_row(matrix, via);
            if onward[..self.words].iter().any(|&word| word != 0) {
                for row in matrix.chunks_exact_mut(self.words) {
                    let reaches = (row[via / 64 % self.words] >> (via % 64) & 1).wrapping_neg();
                    row.iter_mut().zip(onward).for_each(|(word, onward)| *word |= onward & reaches);
                }
            }
        });
    }

    /// Puts `a` before `b` in a transitive `order`, and keeps it transitive.
    pub fn order(self, order: &mut [u64], a: usize, b: usize) {
        let mut after = self.copy_row(order, b);
        after[b / 64] |= 1 << (b % 64);
        for before in 0..self.events {
            if before == a || self.has(order, before, a) {
                add(self.row_mut(order, before), &after);
            }
        }
    }

    /// Runs `kernel`, which is inlined twice so that the usual rows of one word get code of their own.
    #[inline(always)]
    fn specialise(self, mut kernel: impl FnMut(Size)) {
        if self.words == 1 { kernel(Size { words: 1, ..self }) } else { kernel(self) }
    }

    pub fn unary(self, op: Unary, out: &mut [u64], a: &[u64]) {
        out.fill(0);
        self.specialise(
            #[inline(always)]
            |size| match op {
                Unary::Inverse => (0..size.events).for_each(|x| each(size.row(a, x), |y| size.set(out, y, x, true))),
                Unary::Closure => {
                    out.copy_from_slice(a);
                    size.close(out);
                }
                Unary::Domain => {
                    (0..size.events).for_each(|x| size.set(out, x, x, size.row(a, x).iter().any(|&word| word != 0)));
                }
                Unary::Range => each(&size.range(a), |x| size.set(out, x, x, true)),
                Unary::Cyclic => each(&size.cyclic(a), |x| size.set(out, x, x, true)),
            },
        );
    }

    /// What is left once the events without a successor have been taken away, again and again.
    #[inline(always)]
    fn cyclic(self, matrix: &[u64]) -> Row {
        let (mut left, mut changed) = (self.range(matrix), true);
        while std::mem::take(&mut changed) {
            for x in (0..self.events).rev() {
                let bit = 1 << (x % 64);
                if left[x / 64] & bit != 0 && self.row(matrix, x).iter().zip(left).all(|(word, left)| word & left == 0)
                {
                    left[x / 64] &= !bit;
                    changed = true;
                }
            }
        }
        left
    }

    pub fn binary(self, op: Binary, out: &mut [u64], a: &[u64], b: &[u64]) {
        fn by_word(out: &mut [u64], a: &[u64], b: &[u64], op: impl Fn(u64, u64) -> u64) {
            out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (&a, &b))| *out = op(a, b));
        }
        self.specialise(
            #[inline(always)]
            |size| match op {
                Binary::Union => by_word(out, a, b, |a, b| a | b),
                Binary::Intersection => by_word(out, a, b, |a, b| a & b),
                Binary::Difference => by_word(out, a, b, |a, b| a & !b),
                Binary::Sequence => {
                    for (out, a) in out.chunks_exact_mut(size.words).zip(a.chunks_exact(size.words)) {
                        out.fill(0);
                        each(a, |via| add(out, size.row(b, via)));
                    }
                }
                Binary::Into => {
                    let set = size.range(b);
                    for (out, a) in out.chunks_exact_mut(size.words).zip(a.chunks_exact(size.words)) {
                        by_word(out, a, &set, |a, b| a & b);
                    }
                }
                Binary::Product => {
                    let set = size.range(b);
                    out.fill(0);
                    each(&size.range(a), |x| add(size.row_mut(out, x), &set));
                }
            },
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operations_match_their_definitions() {
        let mut rng = fastrand::Rng::with_seed(1);
        for events in [1, 5, 9, 63, 64, 65, 130] {
            let size = Size::new(events);
            let build = |related: &mut dyn FnMut(usize, usize) -> bool| {
                let mut matrix = vec![0; size.cells()];
                (0..events).for_each(|x| (0..events).for_each(|y| size.set(&mut matrix, x, y, related(x, y))));
                matrix
            };
            let [a, b] = [(); 2].map(|()| build(&mut |_, _| rng.usize(..events + 1) == 0));
            let [s, t] = [(); 2].map(|()| build(&mut |x, y| x == y && rng.bool()));
            let has = |matrix: &[u64], x, y| size.has(matrix, x, y);
            let unary = |op, a: &[u64]| {
                let mut out = vec![!0; size.cells()];
                size.unary(op, &mut out, a);
                out
            };
            let binary = |op, a: &[u64], b: &[u64]| {
                let mut out = vec![!0; size.cells()];
                size.binary(op, &mut out, a, b);
                out
            };
            let sequence = build(&mut |x, y| (0..events).any(|z| has(&a, x, z) && has(&b, z, y)));
            assert_eq!(binary(Binary::Sequence, &a, &b), sequence);
            assert_eq!(binary(Binary::Into, &a, &s), binary(Binary::Sequence, &a, &s));
            assert_eq!(binary(Binary::Product, &s, &t), build(&mut |x, y| has(&s, x, x) && has(&t, y, y)));
            assert_eq!(unary(Unary::Inverse, &a), build(&mut |x, y| has(&a, y, x)));
            assert_eq!(unary(Unary::Domain, &a), build(&mut |x, y| x == y && (0..events).any(|z| has(&a, x, z))));
            assert_eq!(unary(Unary::Range, &a), unary(Unary::Domain, &unary(Unary::Inverse, &a)));
            let closure = (0..8).fold(a.clone(), |c, _| binary(Binary::Union, &c, &binary(Binary::Sequence, &c, &c)));
            assert_eq!(unary(Unary::Closure, &a), closure);
            assert_eq!(size.pairs(&unary(Unary::Cyclic, &a)).is_empty(), (0..events).all(|x| !has(&closure, x, x)));
        }
    }
}
