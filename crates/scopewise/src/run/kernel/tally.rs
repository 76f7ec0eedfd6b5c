//! Counts final contents, and picks the parts of them that are worth showing.

use super::memory::{Image, Region};
use super::protocol::Overflow;
use scopewise_report::{FinalContents, FinalMemory, MemoryRow};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

/// How many different contents are counted, and how many are kept to be shown if they fit in so many bytes.
const MAX_COUNTED: usize = 1 << 16;
const MAX_KEPT: usize = 64;
const KEPT_BYTES: usize = 512 << 20;
/// The elements of a row, and the rows shown of one region.
const ROW_ELEMENTS: usize = 8;
const MAX_ROWS: usize = 128;

pub struct Tally<'a> {
    image: &'a Image,
    observations: u64,
    counts: HashMap<u64, u64>,
    more_distinct: bool,
    /// Hashes with their contents, in the order in which they came.
    kept: Vec<(u64, Vec<u8>)>,
    /// By region, the offset of a byte that changed in its margins.
    overflows: BTreeMap<usize, i64>,
}

impl<'a> Tally<'a> {
    pub fn new(image: &'a Image) -> Self {
        let (counts, kept, overflows) = Default::default();
        Tally { image, observations: 0, counts, more_distinct: false, kept, overflows }
    }

    pub fn observations(&self) -> u64 {
        self.observations
    }

    /// Counts one launch. `contents` is called only if they are new.
    pub fn add<E>(&mut self, hash: u64, contents: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<(), E> {
        if let Some(count) = self.counts.get_mut(&hash) {
            *count += 1;
        } else {
            let contents = contents()?;
            self.check_margins(&contents);
            if self.kept.len() < (KEPT_BYTES / self.image.initial.len().max(1)).clamp(2, MAX_KEPT) {
                self.kept.push((hash, contents));
            }
            if self.counts.len() < MAX_COUNTED {
                self.counts.insert(hash, 1);
            } else {
                self.more_distinct = true;
            }
        }
        self.observations += 1;
        Ok(())
    }

    fn check_margins(&mut self, contents: &[u8]) {
        for (index, Region { inside, watched, .. }) in self.image.regions.iter().enumerate() {
            let mut outwards = (inside.end..watched.end).chain((watched.start..inside.start).rev());
            if let Some(at) = outwards.find(|&at| contents[at] != self.image.initial[at]) {
                self.overflows.entry(index).or_insert(at as i64 - inside.start as i64);
            }
        }
    }

    pub fn overflows(&self) -> Vec<Overflow> {
        let overflow = |(&index, &offset): (&usize, &i64)| {
            let Region { name, inside, made_up, .. } = &self.image.regions[index];
            Overflow { buffer: name.clone(), bytes: inside.len(), made_up: *made_up, offset }
        };
        self.overflows.iter().map(overflow).collect()
    }

    pub fn summary(&self) -> FinalMemory {
        let mut kept: Vec<(u64, &[u8])> = self.kept.iter().map(|(hash, bytes)| (self.counts[hash], &**bytes)).collect();
        kept.sort_by_key(|&(count, _)| Reverse(count));
        let mut memory = FinalMemory {
            distinct: self.counts.len() as u64,
            more_distinct: self.more_distinct,
            outcomes: kept.iter().map(|&(count, _)| FinalContents { count, values: Vec::new() }).collect(),
            ..FinalMemory::default()
        };
        let contents: Vec<&[u8]> = kept.into_iter().map(|(_, bytes)| bytes).collect();
        for region in &self.image.regions {
            let (shown, changed) = self.rows_to_show(region, &contents);
            memory.hidden_rows += (changed - shown.len()) as u64;
            let size = region.element.bytes();
            let is_scalar = region.is_variable && region.inside.len() <= size;
            for row in shown {
                let index = (!is_scalar).then_some((row * ROW_ELEMENTS) as u64);
                memory.rows.push(MemoryRow { name: region.name.clone(), index });
                for (outcome, bytes) in memory.outcomes.iter_mut().zip(&contents) {
                    let elements = bytes[row_bytes(region, row)].chunks(size);
                    outcome.values.push(elements.map(|element| region.element.text(element)).collect());
                }
            }
        }
        memory
    }

    /// Which rows of `region` to show, and how many changed in any of `contents`.
    fn rows_to_show(&self, region: &Region, contents: &[&[u8]]) -> (BTreeSet<usize>, usize) {
        let differ = |row: usize, a: &[u8], b: &[u8]| a[row_bytes(region, row)] != b[row_bytes(region, row)];
        let rows = 0..region.inside.len().div_ceil(ROW_ELEMENTS * region.element.bytes());
        let changed: Vec<usize> =
            rows.filter(|&row| contents.iter().any(|bytes| differ(row, bytes, &self.image.initial))).collect();
        let changed_rows = || changed.iter().copied();
        // First a row that sets each apart from the most frequent, then the other disputed ones, then the rest.
        let telling = contents.iter().filter_map(|bytes| changed_rows().find(|&row| differ(row, bytes, contents[0])));
        let disputed = changed_rows().filter(|&row| contents.iter().any(|bytes| differ(row, bytes, contents[0])));
        let mut shown = BTreeSet::new();
        for row in telling.chain(disputed).chain(changed_rows()) {
            shown.insert(row);
            if shown.len() == MAX_ROWS {
                break;
            }
        }
        (shown, changed.len())
    }
}

fn row_bytes(region: &Region, row: usize) -> Range<usize> {
    let bytes = ROW_ELEMENTS * region.element.bytes();
    let start = region.inside.start + row * bytes;
    start..region.inside.end.min(start + bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use scopewise_ptx::Element;

    fn image(bytes: usize) -> Image {
        let mut image = Image::default();
        image.add("a", Element::Unsigned(1), &vec![0; bytes], 8);
        image
    }

    /// Counts a launch that set these bytes of the first region.
    fn add(tally: &mut Tally<'_>, hash: u64, changes: impl IntoIterator<Item = (i64, u8)>) {
        let mut contents = tally.image.initial.clone();
        changes.into_iter().for_each(|(offset, byte)| contents[(8 + offset) as usize] = byte);
        tally.add(hash, || Ok::<_, ()>(contents)).unwrap();
    }

    #[test]
    fn only_changed_rows_are_shown_and_the_most_frequent_contents_come_first() {
        let image = image(19);
        let mut tally = Tally::new(&image);
        add(&mut tally, 1, [(1, 5)]);
        (0..2).for_each(|_| add(&mut tally, 2, [(18, 7)]));
        let memory = tally.summary();
        assert_eq!(memory.rows.iter().map(|row| row.index).collect::<Vec<_>>(), [Some(0), Some(16)]);
        let outcomes: Vec<_> = memory.outcomes.iter().map(|o| (o.count, o.values.concat().concat())).collect();
        assert_eq!(outcomes, [(2, "00000000007".to_owned()), (1, "05000000000".to_owned())]);
        assert_eq!(tally.overflows(), []);
    }

    #[test]
    fn one_differing_element_among_many_changed_ones_is_shown() {
        let image = image(8000);
        let mut tally = Tally::new(&image);
        let all = || (0..8000).map(|offset| (offset, 1));
        add(&mut tally, 1, all());
        add(&mut tally, 2, all().chain([(7001, 2)]));
        let memory = tally.summary();
        assert_eq!(
            (memory.rows.len(), memory.hidden_rows, memory.rows[MAX_ROWS - 1].index),
            (MAX_ROWS, 872, Some(7000))
        );
        assert_eq!(memory.outcomes[1].values[MAX_ROWS - 1].concat(), "12111111");
    }

    #[test]
    fn what_is_kept_and_counted_is_bounded() {
        let image = image(1);
        let mut tally = Tally::new(&image);
        (0..MAX_COUNTED as u64 + 5).chain([3]).for_each(|hash| add(&mut tally, hash, []));
        let memory = tally.summary();
        assert_eq!((tally.observations(), memory.distinct), (MAX_COUNTED as u64 + 6, MAX_COUNTED as u64));
        assert_eq!((memory.more_distinct, memory.outcomes.len(), memory.outcomes[0].count), (true, MAX_KEPT, 2));
    }

    #[test]
    fn a_write_on_either_side_of_a_buffer_is_an_overflow() {
        for (offset, expected) in [(-1, vec![-1]), (0, vec![]), (4, vec![]), (5, vec![5]), (15, vec![15])] {
            let image = image(5);
            let mut tally = Tally::new(&image);
            add(&mut tally, 1, [(offset, 0xff)]);
            assert_eq!(tally.overflows().iter().map(|overflow| overflow.offset).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn an_overflow_is_found_in_contents_that_are_neither_kept_nor_counted() {
        let image = image(5);
        let mut tally = Tally::new(&image);
        (0..MAX_COUNTED as u64).for_each(|hash| add(&mut tally, hash, []));
        add(&mut tally, u64::MAX, [(5, 0xff)]);
        assert_eq!(tally.overflows().iter().map(|overflow| overflow.offset).collect::<Vec<_>>(), [5]);
    }
}
