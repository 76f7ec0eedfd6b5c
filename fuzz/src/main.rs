//! Hands the target that `FUZZ_TARGET` names to libFuzzer. `fuzz/run` starts it.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_crossover, fuzz_mutator, fuzz_target, fuzzer_mutate};
use scopewise_fuzz::{TARGETS, Target, mutate};
use std::sync::LazyLock;
use std::{env, fs};

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let names: Vec<_> = TARGETS.iter().map(|target| target.name).collect();
    let name = env::var("FUZZ_TARGET").unwrap_or_default();
    Target::named(&name).unwrap_or_else(|| panic!("the targets are {}", names.join(", ")))
});
static WORDS: LazyLock<Vec<String>> = LazyLock::new(|| TARGET.words());

/// Writes `seeds/` and `dictionary` in the working directory, before libFuzzer reads them.
fn prepare() {
    fs::create_dir_all("seeds").unwrap();
    for (index, seed) in (TARGET.seeds)().iter().enumerate() {
        fs::write(format!("seeds/{index}"), seed).unwrap();
    }
    let entry = |word: &String| format!("\"{}\"\n", word.bytes().map(|b| format!("\\x{b:02x}")).collect::<String>());
    fs::write("dictionary", WORDS.iter().map(entry).collect::<String>()).unwrap();
}

/// Returns the length of as much of `text` as fits in `data`.
fn put(text: &str, data: &mut [u8]) -> usize {
    let length = text.floor_char_boundary(data.len());
    data[..length].copy_from_slice(&text.as_bytes()[..length]);
    length
}

fuzz_target!(init: prepare(), |data: &[u8]| -> Corpus {
    // The command line refuses what is not UTF-8 before a parser sees it.
    let Ok(text) = str::from_utf8(data) else { return Corpus::Reject };
    TARGET.check(text);
    Corpus::Keep
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let size = if rng.u8(..3) == 0 { fuzzer_mutate(data, size, max_size) } else { size };
    let mut text = String::from_utf8_lossy(&data[..size]).into_owned();
    if fastrand::Rng::with_seed(seed.into()).u8(..3) != 0 {
        text = mutate(&text, if rng.bool() { &text } else { &WORDS[rng.usize(..WORDS.len())] }, &mut rng);
    }
    put(&text, &mut data[..max_size])
});

fuzz_crossover!(|text: &[u8], donor: &[u8], out: &mut [u8], seed: u32| {
    let [text, donor] = [text, donor].map(String::from_utf8_lossy);
    put(&mutate(&text, &donor, &mut fastrand::Rng::with_seed(seed.into())), out)
});
