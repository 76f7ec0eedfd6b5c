//! What identifies a result from one commit to the next.

use std::collections::HashMap;

/// GitHub hashes so many UTF-16 units from the start of a line, as digits in this base.
const WINDOW: usize = 100;
const BASE: u64 = 37;

/// The `primaryLocationLineHash` of each line, as a hash and which of the lines with that hash it is. It is the only
/// fingerprint that GitHub reads, and its upload action warns of a value other than the one that it works out itself.
pub fn line_hashes(text: &str) -> Vec<(u64, u32)> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n").replace([' ', '\t'], "");
    let mut units: Vec<u16> = text.encode_utf16().chain([u16::MAX]).collect();
    let breaks = units.iter().enumerate().filter(|&(_, &unit)| unit == u16::from(b'\n'));
    let starts: Vec<usize> = [0].into_iter().chain(breaks.map(|(index, _)| index + 1)).collect();
    units.extend([0; WINDOW]);
    let mut seen = HashMap::new();
    let hash_from = |start: usize| {
        let digits = units[start..][..WINDOW].iter();
        let hash = digits.fold(0_u64, |hash, &unit| hash.wrapping_mul(BASE).wrapping_add(unit.into()));
        (hash, *seen.entry(hash).and_modify(|count| *count += 1).or_insert(1))
    };
    starts.into_iter().map(hash_from).collect()
}

/// FNV-1a, since the standard library's hash may change between releases.
pub fn hash(text: &str) -> String {
    let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blanks_and_line_ends_do_not_count_but_the_code_that_follows_does() {
        assert_eq!(line_hashes("a = 1;\nb = 2;\n"), line_hashes("\ta=1;\r\n  b = 2;\r\n"));
        assert_ne!(line_hashes("a = 1;\nb = 2;\n")[0], line_hashes("a = 1;\nb = 3;\n")[0]);
    }

    #[test]
    fn lines_that_look_alike_are_numbered() {
        let hashes = line_hashes(&"x++;\n".repeat(50));
        assert_eq!([hashes[0], hashes[1]], [(hashes[0].0, 1), (hashes[0].0, 2)]);
    }

    #[test]
    fn the_hashes_are_the_published_ones() {
        assert_eq!(line_hashes(""), [(0xc129_715d_7a2b_c9a3, 1)]);
        assert_eq!(hash("a"), "af63dc4c8601ec8c");
    }
}
