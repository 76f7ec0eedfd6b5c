//! The file format, and every row of NVIDIA's table.

use Guarantee::{No, Unknown, Yes};
use scopewise_platform::{Accesses, Agent, Guarantee, Memory, Platform};

const HEADER: &str = "format = 1\nvendor = \"nvidia\"\n";
const CPU: Agent = Agent::Host;
const G0: Agent = Agent::Gpu(0);
const G1: Agent = Agent::Gpu(1);
const G2: Agent = Agent::Gpu(2);

/// A file as `probe` of format 1 writes it. It must stay readable for ever.
const STORED: &str = r#"format = 1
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

fn platform(body: &str) -> Platform {
    Platform::parse(&format!("{HEADER}{body}")).unwrap()
}

/// The answers for loads and stores, and for read-modify-writes.
fn row(platform: &Platform, memory: Memory, users: &[Agent]) -> [Guarantee; 2] {
    [Accesses::LoadsAndStores { bytes: 4 }, Accesses::ReadModifyWrite]
        .map(|accesses| platform.system_atomicity(memory, users, accesses).guarantee)
}

fn gpu(values: &str) -> Platform {
    platform(&format!("[[gpu]]\n{values}"))
}

fn three_gpus(links: &[(usize, usize, &str)]) -> Platform {
    let links: String =
        links.iter().map(|(from, to, keys)| format!("[[peer]]\nfrom={from}\nto={to}\n{keys}\n")).collect();
    platform(&format!("[[gpu]]\n[[gpu]]\n[[gpu]]\n{links}"))
}

#[test]
fn gpu_memory_needs_one_user_or_native_atomics_towards_the_owner() {
    let (native, plain) =
        ("native_atomic_supported = true", "access_supported = true\nnative_atomic_supported = false");
    let machine = three_gpus(&[(1, 0, native), (0, 1, plain), (2, 0, plain), (2, 1, "access_supported = false")]);
    assert_eq!(row(&machine, Memory::Gpu(0), &[G0, G0]), [Yes, Yes]);
    assert_eq!(row(&machine, Memory::Gpu(0), &[G0, G1]), [Yes, Yes]);
    assert_eq!(row(&machine, Memory::Gpu(1), &[G0, G1]), [No, No], "a link has a direction");
    assert_eq!(row(&machine, Memory::Gpu(0), &[G1, G2]), [No, No], "each user needs its own");
    assert_eq!(row(&machine, Memory::Gpu(0), &[G2]), [Yes, Yes], "the one user need not be the owner");
    assert_eq!(row(&machine, Memory::Gpu(1), &[G2]), [No, No], "but it must reach the memory");
    assert_eq!(row(&machine, Memory::Gpu(2), &[G0]), [Unknown, Unknown]);
    assert_eq!(row(&machine, Memory::Gpu(2), &[G0, G2]), [Unknown, Unknown]);
}

#[test]
fn nothing_covers_the_cpu_in_gpu_memory() {
    assert_eq!(row(&gpu("host_native_atomic_supported = true"), Memory::Gpu(0), &[G0, CPU]), [No, No]);
}

#[test]
fn mapped_memory_exempts_loads_and_stores_up_to_16_bytes() {
    let without = gpu("host_native_atomic_supported = false");
    assert_eq!(row(&gpu("host_native_atomic_supported = true"), Memory::Mapped, &[G0, CPU]), [Yes, Yes]);
    assert_eq!(row(&without, Memory::Mapped, &[G0, CPU]), [Yes, No]);
    assert_eq!(row(&without, Memory::Mapped, &[CPU]), [Yes, Yes]);
    assert_eq!(row(&gpu(""), Memory::Mapped, &[G0, CPU]), [Yes, Unknown]);
    let sized = |bytes| without.system_atomicity(Memory::Mapped, &[G0, CPU], Accesses::LoadsAndStores { bytes });
    assert_eq!([1, 2, 3, 8, 16, 32].map(|bytes| sized(bytes).guarantee), [Yes, Yes, No, Yes, Yes, No]);
}

#[test]
fn managed_and_system_memory_follow_their_attributes() {
    for (memory, key) in [(Memory::Managed, "concurrent_managed_access"), (Memory::System, "pageable_memory_access")] {
        assert_eq!(row(&gpu(&format!("{key} = true")), memory, &[G0, CPU]), [Yes, Yes]);
        assert_eq!(row(&gpu(&format!("{key} = false")), memory, &[G0, CPU]), [No, No]);
        assert_eq!(row(&gpu(""), memory, &[G0, CPU]), [Unknown, Unknown]);
        assert_eq!(row(&gpu(&format!("{key} = true")), memory, &[G0, G1]), [Unknown, Unknown]);
        assert_eq!(row(&gpu(&format!("[[gpu]]\n{key} = false")), memory, &[G0, G1]), [No, No]);
    }
}

#[test]
fn a_mapped_file_needs_the_hosts_page_tables_too() {
    let with = |pageable, tables| {
        let keys = format!("pageable_memory_access={pageable}\npageable_memory_access_uses_host_page_tables={tables}");
        row(&gpu(&keys), Memory::File, &[G0, CPU])
    };
    assert_eq!([with(true, true), with(true, false), with(false, true)], [[Yes, Yes], [No, No], [No, No]]);
    assert_eq!(row(&gpu("pageable_memory_access = true"), Memory::File, &[G0, CPU]), [Unknown, Unknown]);
}

#[test]
fn partial_atomics_guarantee_nothing_and_the_answer_says_why() {
    let stored = Platform::parse(STORED).unwrap();
    assert_eq!(row(&stored, Memory::Gpu(0), &[G0, G1]), [No, No]);
    let answer = stored.system_atomicity(Memory::Mapped, &[CPU, G0], Accesses::ReadModifyWrite);
    assert_eq!((answer.guarantee, answer.reason.as_str()), (No, "`host_native_atomic_supported` is false for GPU 0"));
    assert!(answer.rule.contains("`hostNativeAtomicSupported` is 1"));
}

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
        (format!("{two}name = {}", "[".repeat(100_000)), 5, ""),
    ];
    for (text, line, cause) in cases {
        let error = Platform::parse(&text).unwrap_err();
        assert!(error.line == Some(line) && error.message.contains(cause), "expected {cause:?} at {line}: {error}");
    }
}
