//! Shared variables have the alignment that ptxas gives them. The offsets here are those of ptxas 13.0.

use crate::machine::{HEADER, launch};

/// The offset of each variable modulo 1,024, in order, given what comes before `.shared g1`, `.func` and `.entry`.
fn offsets([variable, function, entry]: [&str; 3]) -> String {
    let touch =
        |names: &str| -> String { names.split(' ').map(|name| format!("st.shared.u8 [{name}], 1; ")).collect() };
    let text = format!(
        "{HEADER}// .visible {{\n{variable} .shared .align 1 .b8 g1[3];\n{variable} .shared .align 8 .b8 g2[24];\n\
         {variable} .shared .align 4 .b8 g3[12];\n.extern .shared .align 4 .b8 dyn[];\n\
         {function} .func f() {{\n.shared .align 2 .b8 f1[14];\n.shared .align 4 .b8 f2[20];\n{}}}\n\
         {entry}\n.entry k() {{\n.shared .align 4 .b8 a[264];\n.shared .align 1 .b8 c[5];\n.shared .align 4 .b8 unused[100];\n\
         .shared .align 4 .b8 b[40];\n.shared .align 16 .b8 v[20];\n.shared .align 8 .b8 d[24];\n\
         .shared .align 4 .b8 e[404];\n{} call f; }}",
        touch("f2 f1"),
        touch("dyn g3 e a c b v d g2 g1"),
    );
    let mut regions = launch(&text, "").unwrap().program.regions;
    assert!(
        regions.windows(2).all(|pair| pair[1].base - pair[0].base > pair[0].bytes + 4096),
        "an overrun must hit nothing"
    );
    regions.sort_by_key(|region| region.base % 1024);
    regions.iter().map(|region| format!("{}={} ", region.name, region.base % 1024)).collect()
}

#[test]
fn exported_declarations_come_first_and_dynamic_memory_last() {
    for (linkage, expected) in [
        (["", "", ".visible"], "a=0 c=264 b=272 v=320 d=344 e=368 g1=772 g2=776 g3=800 f1=812 f2=828 dyn=848 "),
        ([".weak", "", ".visible"], "g1=0 g2=8 g3=32 a=44 c=308 b=316 v=368 d=392 e=416 f1=820 f2=836 dyn=864 "),
        (["", ".weak", ".visible"], "f1=0 f2=16 a=36 c=300 b=308 v=352 d=376 e=400 g1=804 g2=808 g3=832 dyn=848 "),
        (["", "", ""], "g1=0 g2=8 g3=32 f1=44 f2=60 a=80 c=344 b=352 v=400 d=424 e=448 dyn=864 "),
    ] {
        assert_eq!(offsets(linkage), expected, "{linkage:?}");
    }
}

#[test]
fn dynamic_memory_is_well_aligned_if_it_is_alone_or_says_so() {
    let offset = |align: u32, body: &str| {
        let text = format!(
            "{HEADER}.extern .shared .align {align} .b8 dyn[];\n.entry k() {{ {body} st.shared.u8 [dyn], 1; }}"
        );
        launch(&text, "").unwrap().program.regions.iter().find(|region| region.name == "dyn").unwrap().base % 1024
    };
    let before = ".shared .b8 s[5]; st.shared.u8 [s], 1;";
    assert_eq!([offset(4, ""), offset(4, before), offset(128, before), offset(1024, before)], [0, 16, 128, 0]);
}
