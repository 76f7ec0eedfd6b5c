//! The table that the tally kernel fills, and its decoding.
//!
//! It is a hash table of outcomes: [`SLOTS`] 64-bit fingerprints, a 64-bit count for each slot and two more, and then
//! the values of each slot's outcome.

use std::collections::BTreeMap;

pub const SLOTS: usize = 2048;
/// The count of the instances in which a thread gave up a loop.
pub const UNFINISHED: usize = SLOTS;
/// The count of those whose outcome found no free slot.
pub const UNRECORDED: usize = SLOTS + 1;
pub const COUNTS_AT: usize = 8 * SLOTS;
pub const VALUES_AT: usize = COUNTS_AT + 8 * (SLOTS + 2);

pub fn table_bytes(columns: usize) -> usize {
    VALUES_AT + 4 * SLOTS * columns
}

/// What became of some instances.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tally {
    /// How often each outcome showed. An outcome has a value for each of the test's columns.
    pub outcomes: BTreeMap<Vec<i64>, u64>,
    /// The instances in which a loop reached its bound. They have no outcome.
    pub unfinished: u64,
    /// The instances whose outcome is lost, because there were too many different ones.
    pub unrecorded: u64,
}

impl Tally {
    pub(crate) fn decode(table: &[u8], columns: usize) -> Tally {
        let counts = table[COUNTS_AT..VALUES_AT].as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
        let (counts, values): (Vec<u64>, _) = (counts.collect(), table[VALUES_AT..].as_chunks().0);
        let outcome = |slot: usize| values[slot * columns..][..columns].iter().map(|&it| i32::from_le_bytes(it).into());
        let used = (0..SLOTS).filter(|&slot| counts[slot] > 0);
        let outcomes = used.map(|slot| (outcome(slot).collect(), counts[slot])).collect();
        Tally { outcomes, unfinished: counts[UNFINISHED], unrecorded: counts[UNRECORDED] }
    }

    pub(crate) fn add(&mut self, other: &Tally) {
        for (outcome, count) in &other.outcomes {
            *self.outcomes.entry(outcome.clone()).or_default() += count;
        }
        self.unfinished += other.unfinished;
        self.unrecorded += other.unrecorded;
    }

    pub(crate) fn instances(&self) -> u64 {
        self.outcomes.values().sum::<u64>() + self.unfinished + self.unrecorded
    }
}
