//! A thread's local memory. Nobody else can see it, so it is part of the thread's state and makes no events.

use crate::{Dep, Deps, Fingerprint, Origin, Value};
use std::sync::Arc;

#[derive(Clone, Copy, Debug)]
struct Byte {
    /// `None` if unknown.
    value: Option<u8>,
    origin: Origin,
    dep: Dep,
}

type Word = [Byte; 8];

const UNWRITTEN: Word = [Byte { value: None, origin: Origin::Plain, dep: Dep::NONE }; 8];

/// The words that were written, sorted by offset and shared between copies of the thread.
#[derive(Clone, Debug, Default)]
pub(super) struct Local {
    words: Option<Arc<Vec<(u32, Word)>>>,
    pub(super) fingerprint: Fingerprint,
}

impl Local {
    /// Reads 1 to 8 aligned bytes.
    pub(super) fn load(&self, offset: u32, bytes: u8, deps: &mut Deps) -> Value {
        let words = self.words.as_deref().map_or(&[][..], Vec::as_slice);
        let word = words.binary_search_by_key(&(offset / 8), |word| word.0).map_or(&UNWRITTEN, |i| &words[i].1);
        let part = &word[offset as usize % 8..][..usize::from(bytes)];
        let mut value = Value { origin: part[0].origin, ..Value::known(0) };
        for (i, byte) in part.iter().enumerate() {
            value.bits |= u64::from(byte.value.unwrap_or(0)) << (8 * i);
            value.unknown |= u8::from(byte.value.is_none()) << i;
            value.dep = deps.union(value.dep, byte.dep);
            if byte.origin != value.origin {
                value.origin = Origin::Plain;
            }
        }
        value
    }

    /// What each written byte depends on.
    pub(super) fn deps(&self) -> impl Iterator<Item = Dep> {
        self.words.iter().flat_map(|words| words.iter()).flat_map(|(_, word)| word).map(|byte| byte.dep)
    }

    /// Makes every byte unknown, and dependent on `dep`.
    pub(super) fn blur(&mut self, dep: Dep) {
        let offsets: Vec<u32> = self.words.iter().flat_map(|words| words.iter()).map(|word| word.0 * 8).collect();
        offsets.into_iter().for_each(|offset| self.store(offset, 8, Value { dep, ..Value::UNKNOWN }));
    }

    /// Writes 1 to 8 aligned bytes.
    pub(super) fn store(&mut self, offset: u32, bytes: u8, value: Value) {
        let words = Arc::make_mut(self.words.get_or_insert_default());
        let index = words.binary_search_by_key(&(offset / 8), |word| word.0).unwrap_or_else(|index| {
            words.insert(index, (offset / 8, UNWRITTEN));
            self.fingerprint.toggle(digest(&words[index]));
            index
        });
        self.fingerprint.toggle(digest(&words[index]));
        for (i, byte) in words[index].1[offset as usize % 8..][..usize::from(bytes)].iter_mut().enumerate() {
            let known = (value.unknown >> i & 1 == 0).then_some((value.bits >> (8 * i)) as u8);
            *byte = Byte { value: known, origin: value.origin, dep: value.dep };
        }
        self.fingerprint.toggle(digest(&words[index]));
    }
}

fn digest((index, word): &(u32, Word)) -> Fingerprint {
    let bits = u64::from_le_bytes(word.map(|byte| byte.value.unwrap_or(0)));
    let kinds = word
        .iter()
        .fold(0, |all, byte| all << 2 | u64::from(byte.value.is_none()) << 1 | u64::from(byte.origin == Origin::Clock));
    Fingerprint::default().with(u64::from(*index) << 32 | kinds).with(bits)
}
