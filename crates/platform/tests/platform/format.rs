//! The file format.

use scopewise_platform::{Platform, Vendor};

const HEADER: &str = "format = 1\nvendor = \"nvidia\"\n";
const AMD: &str = "format = 1\nvendor = \"amd\"\n[[gpu]]\n";

/// A file as `probe` of format 1 writes it. It must stay readable for ever.
pub const STORED: &str = r#"format = 1
vendor = "nvidia"
name = "two cards"
driver = "13.0"

[[gpu]]
name = "first"
arch = "sm_90"
multiprocessors = 132
integrated = false
cooperative_launch = true
cluster_launch = true
can_map_host_memory = true
managed_memory = true
concurrent_managed_access = true
pageable_memory_access = false
pageable_memory_access_uses_host_page_tables = false
host_native_atomic_supported = false
only_partial_host_native_atomic_supported = true

[gpu.host_native_atomics]
integer_add = ["signed", "unsigned", "reduction", "scalar_32", "scalar_64"]
xor = []

[[gpu]]

[[peer]]
from = 1
to = 0
access_supported = true
native_atomic_supported = false
only_partial_native_atomic_supported = true

[peer.native_atomics]
cas = ["scalar_128"]
float_add = ["vector_32x4"]
"#;

#[test]
fn a_file_is_written_as_it_was_read_however_it_was_saved() {
    assert_eq!(Platform::parse(STORED).unwrap().to_toml(), STORED);
    let saved = format!("\u{feff}# Größe\n\n{}", STORED.replace(" = ", "\t=\t")).replace('\n', "\r\n");
    assert_eq!(Platform::parse(&saved), Platform::parse(STORED));
}

#[test]
fn errors_name_their_line_and_cause() {
    let two = format!("{HEADER}[[gpu]]\n[[gpu]]\n");
    let pair = format!("{two}[[peer]]\nfrom = 0\nto = 1\n");
    let cases = [
        (String::new(), 1, "does not give its format"),
        ("\nformat = 2\nnovelty = 1".to_owned(), 2, "reads platform format 1, not 2"),
        ("format = 1\nvendor = \"acme\"".to_owned(), 2, "`acme`"),
        ("format = 1\n[[gpu]]".to_owned(), 1, "missing key `vendor`"),
        (HEADER.to_owned(), 1, "has no GPU"),
        (format!("{HEADER}gpus = 2"), 3, "unknown key `gpus`"),
        (format!("{two}\nhost_native_atomics_supported = true"), 6, "unknown key `host_native_atomics_supported`"),
        (format!("{two}managed_memory = 1"), 5, "expected a boolean"),
        (format!("{two}[gpu.host_native_atomics]\nnand = []"), 6, "`nand`"),
        (format!("{two}[gpu.host_native_atomics]\nxor = [\"scalar_16\"]"), 6, "`scalar_16`"),
        (format!("{two}host_native_atomic_supported=true\nonly_partial_host_native_atomic_supported=true"), 4, "both"),
        (format!("{pair}atomics = true"), 8, "unknown key `atomics`"),
        (format!("{pair}native_atomic_supported = true\nonly_partial_native_atomic_supported = true"), 5, "both"),
        (format!("{pair}[[peer]]\nfrom = 0\nto = 1"), 8, "given twice"),
        (format!("{two}[[peer]]\nfrom = 0"), 5, "missing key `to`"),
        (format!("{two}[[peer]]\nfrom = 0\nto = 2"), 7, "there is no GPU 2"),
        (format!("{two}[[peer]]\nfrom = 1\nto = 1"), 7, "its own peer"),
        (format!("{two}count = 0"), 5, "at least 1"),
        (format!("{two}count = 1024"), 5, "at most 1024 GPUs"),
        (format!("{two}count = 9223372036854775807"), 5, "at most 1024 GPUs"),
        (format!("{two}count = 3\n[[peer]]\nfrom = 4\nto = 3"), 7, "the platform's last is GPU 3"),
        (format!("{two}xnack = true"), 5, "for AMD GPUs only"),
        (format!("{two}[grains]\ngpu = \"fine\""), 5, "only AMD's memory has a grain"),
        (format!("{two}[other_peers]\nfrom = 1"), 6, "unknown key `from`"),
        (format!("{two}[other_peers]\nunconfirmed = [\"access_supported\"]"), 6, "does not set"),
        (format!("{two}managed_memory = true\nunconfirmed = [\"managed\"]"), 6, "names `managed`"),
        (format!("{AMD}arch = \"gfx942\""), 3, "needs `product`"),
        (format!("{AMD}product = \"mi300\""), 4, "`mi300a`"),
        (format!("{AMD}product = \"gfx10\"\nhost_native_atomic_supported = true"), 5, "for NVIDIA GPUs only"),
        (format!("{AMD}product = \"gfx10\"\n[grains]\nmapped = \"medium\""), 6, "`medium`"),
        (format!("{two}name = {}", "[".repeat(100_000)), 5, ""),
        (format!("{two}unconfirmed = ['''\n\n"), 5, "unclosed"),
    ];
    for (text, line, cause) in cases {
        let error = Platform::parse(&text).unwrap_err();
        assert!(error.line == Some(line) && error.message.contains(cause), "expected {cause:?} at {line}: {error}");
    }
}

#[test]
fn inline_tables_and_dotted_keys_are_tables_too() {
    let plain = format!("{HEADER}[[gpu]]\ncount = 2\n[other_peers]\naccess_supported = true");
    for form in ["other_peers = { access_supported = true }", "other_peers.access_supported = true"] {
        assert_eq!(
            Platform::parse(&format!("{HEADER}gpu = [{{}}, {{}}]\n{form}")),
            Ok(Platform::parse(&plain).unwrap())
        );
    }
}

#[test]
fn a_pairs_own_table_replaces_that_of_the_others() {
    let links = "[other_peers]\naccess_supported = true\nnative_atomic_supported = true\n\
                 [[peer]]\nfrom = 2\nto = 0\nnative_atomic_supported = false";
    let platform = Platform::parse(&format!("{HEADER}[[gpu]]\ncount = 3\n{links}")).unwrap();
    let values = |from, to| [platform.link(from, to).access_supported, platform.link(from, to).native_atomic_supported];
    assert_eq!([values(0, 2), values(2, 0)], [[Some(true), Some(true)], [None, Some(false)]]);
}

#[test]
fn the_built_in_platforms_are_files_like_any_other() {
    assert_eq!(Platform::builtin_names().count(), 9);
    for name in Platform::builtin_names() {
        let platform = Platform::builtin(name).unwrap();
        assert_eq!(platform.name.as_deref(), Some(name));
        assert!(platform.vendor == Vendor::Nvidia || platform.gpus.iter().all(|gpu| gpu.arch.is_some()), "{name}");
        assert_eq!(Platform::parse(&platform.to_toml()), Ok(platform));
    }
    let error = Platform::builtin("pcie-peers").unwrap().gpu(8).unwrap_err();
    assert_eq!(error.message, "the platform `pcie-peers` has no GPU 8: its last is GPU 7");
}
