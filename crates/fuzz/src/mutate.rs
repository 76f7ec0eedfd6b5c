//! Damages a text by words and lines, which gets further into a parser than damaging bytes does.

use fastrand::Rng;

/// Where sizes, shifts and conversions overflow.
const NUMBERS: &str = "0 1 2 3 7 8 31 32 33 63 64 65 127 128 129 255 256 1024 65535 65536 2147483647 2147483648 \
    4294967295 4294967296 274877906944 9223372036854775807 9223372036854775808 18446744073709551615 \
    18446744073709551616 170141183460469231731687303715884105727 340282366920938463463374607431768211455 \
    -1 -2147483648 -9223372036854775808 -170141183460469231731687303715884105728";

const ODD: [&str; 8] = ["é", "→", "😀", "\u{a0}", "\t", "\n", "\0", ""];

/// `text` with one change. Some changes take a word or a line from `donor`.
pub fn mutate(text: &str, donor: &str, rng: &mut Rng) -> String {
    let split: fn(&str) -> Vec<&str> =
        if rng.u8(..4) == 0 { |text| text.split_inclusive('\n').collect() } else { words };
    let (mut parts, spare) = (split(text), split(donor));
    if parts.is_empty() {
        return donor.to_owned();
    }
    let (at, other) = (rng.usize(..parts.len()), rng.usize(..parts.len()));
    let starts = |part: &str, test: fn(char) -> bool| part.starts_with(test);
    match rng.u8(..12) {
        0 => drop(parts.drain(at..parts.len().min(at + rng.usize(1..4)))),
        1 => parts.swap(at, other),
        2 => parts.insert(at, ODD[rng.usize(..ODD.len())]),
        3 | 4 => {
            let from = spare.iter().skip(rng.usize(..=spare.len())).take(rng.usize(1..5));
            parts.splice(at..at, from.copied());
        }
        5..8 => {
            let numbers: Vec<_> = NUMBERS.split(' ').collect();
            let at = (at..parts.len()).find(|&at| starts(parts[at], char::is_numeric)).unwrap_or(at);
            parts[at] = numbers[rng.usize(..numbers.len())];
        }
        _ => {
            let at = (at..parts.len()).find(|&at| starts(parts[at], char::is_alphabetic)).unwrap_or(at);
            let mut from = spare.iter().skip(rng.usize(..=spare.len()));
            parts[at] = from.find(|part| starts(part, char::is_alphabetic)).unwrap_or(&"");
        }
    }
    parts.concat()
}

/// Runs of letters, runs of digits, and each other character.
fn words(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = text.chars().next() {
        let end = match first {
            '0'..='9' => text.find(|c: char| !c.is_ascii_digit()),
            'a'..='z' | 'A'..='Z' => text.find(|c: char| !c.is_ascii_alphabetic() && c != '_'),
            _ => Some(first.len_utf8()),
        };
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        words.push(word);
        text = rest;
    }
    words
}
