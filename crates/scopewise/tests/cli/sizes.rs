//! The sizes that are chosen where the user gives none.

use crate::{Project, Run};

/// A kernel with one buffer. `%x` and `%b` are only set by `reads`, as in `x=tid.x`, and `%a` is word `%x` of the buffer.
pub fn kernel(directives: &str, reads: &str, body: &str) -> String {
    let reads = reads.split_whitespace().map(|read| format!("mov.u32 %{};", read.replace('=', ", %")));
    format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k(.param .u64 out) {directives} {{\n\
         .reg .b32 %x, %y, %z, %b, %r, %s; .reg .b64 %out, %a; .reg .pred %p; ld.param.u64 %out, [out];\n\
         mov.u32 %x, 0; {} mad.wide.u32 %a, %x, 4, %out;\n{body}\nret;\n}}\n",
        reads.collect::<String>()
    )
}

pub fn check(text: &str, options: &str) -> Run {
    let project = Project::new();
    project.write("k.ptx", text);
    project.check(&["k.ptx"].into_iter().chain(options.split_whitespace()).collect::<Vec<_>>())
}

const OWN: &str = "st.global.u32 [%a], %x;";
const COMMON: &str = "st.global.u32 [%out], %x;";
const OWN_SHARED: &str = "mov.u32 %s, s; mad.lo.u32 %s, %x, 4, %s; st.shared.u32 [%s], %x;";

#[test]
fn each_size_that_the_code_reads_can_matter() {
    for (read, launch) in [
        ("tid.x", "grid 1, block 64,"),
        ("tid.y", "grid 1, block 1,64,"),
        ("tid.z", "grid 1, block 1,1,64,"),
        ("laneid", "grid 1, block 32,"),
        ("ctaid.x", "grid 2, block 1,"),
        ("ctaid.z", "grid 1,1,2, block 1,"),
        ("cluster_ctarank", "grid 2, block 1, cluster 2,"),
        ("clusterid.x", "grid 4, block 1, cluster 2,"),
    ] {
        // The blocks of a cluster share its number.
        let own = if read == "clusterid.x" { "atom.global.add.u32 %r, [%a], 1;" } else { OWN };
        check(&kernel("", &format!("x={read}"), own), "").expect(0, &[launch, "was chosen"]);
        check(&kernel("", &format!("x={read}"), COMMON), "").expect(1, &["fault[race]", launch]);
    }
    let last = "atom.global.add.u32 %r, [%out], %b;";
    check(&kernel("", "b=nctaid.x", last), "").expect(0, &["grid 2, block 1,", "`--grid 2` was chosen"]);
}

#[test]
fn a_size_that_the_code_never_reads_stays_one() {
    let increment = "ld.global.u32 %r, [%out]; add.u32 %r, %r, 1; st.global.u32 [%out], %r;";
    let run = check(&kernel("", "y=tid.x", increment), "");
    run.expect(0, &["grid 1, block 1,"]);
    assert!(!run.stdout.contains("chosen"), "{run:#?}");
    check(&kernel("", "", increment), "--grid 2").expect(1, &["grid 2, block 1,"]);
    check(&kernel("", "", &format!("bar.sync 0; {increment}")), "").expect(1, &["grid 1, block 64,"]);
}

#[test]
fn axes_count_unless_they_are_only_flattened() {
    let rows = "mad.lo.u32 %r, %y, 8, %x; mad.wide.u32 %a, %r, 4, %out; st.global.u32 [%a], %y;";
    check(&kernel("", "x=tid.x y=tid.y", rows), "").expect(0, &["block 8,8,"]);
    check(&kernel("", "x=tid.x y=tid.y", "st.global.u32 [%a], %y;"), "").expect(1, &["block 8,8,"]);
    let first = "add.u32 %r, %x, %y; add.u32 %r, %r, %z; setp.eq.u32 %p, %r, 0; @%p st.global.u32 [%out+4096], 1;";
    check(&kernel("", "x=tid.x y=tid.y z=tid.z", &format!("{OWN} {first}")), "").expect(0, &["block 64,"]);
}

#[test]
fn line_information_tells_the_users_axes_from_a_librarys() {
    let read_in = |file: u32| {
        let body = format!(
            ".loc 1 1 1\nmov.u32 %x, %tid.x;\n.loc {file} 2 1\nmov.u32 %y, %tid.y; mov.u32 %z, %tid.z;\n.loc 1 3 1\n\
             mad.lo.u32 %r, %z, 4, %y; mad.lo.u32 %r, %r, 4, %x; mad.wide.u32 %a, %r, 4, %out; {OWN}"
        );
        check(&(kernel("", "", &body) + ".file 1 \"k.cu\"\n.file 2 \"groups.h\"\n"), "")
    };
    read_in(1).expect(0, &["block 4,4,4,"]);
    read_in(2).expect(0, &["block 64,"]);
}

#[test]
fn what_the_kernel_or_the_user_requires_is_kept() {
    let across = "mov.u32 %r, %cluster_ctarank; atom.global.add.u32 %r, [%out], %r;";
    for (directives, body, options, launch) in [
        (".reqntid 96", OWN, "", "block 96,"),
        (".maxntid 48", OWN, "", "block 32,"),
        (".reqnctapercluster 4", "", "", "grid 4, block 1, cluster 4,"),
        (".explicitcluster", "", "", "grid 2, block 1, cluster 2,"),
        ("", across, "--grid 3", "grid 3, block 1, cluster 3,"),
        ("", across, "--grid 3,2", "cluster 1,2,"),
        ("", across, "--grid 1", "grid 1, block 1, model"),
        (".maxclusterrank 1", across, "--grid 2", "grid 2, block 1, model"),
        ("", OWN, "--block 1", "block 1,"),
    ] {
        check(&kernel(directives, if body == OWN { "x=tid.x" } else { "" }, body), options).expect(0, &[launch]);
    }
    check(&kernel(".reqntid 96", "x=tid.x", OWN), "--block 64").expect(2, &["requires blocks of 96"]);
}

#[test]
fn a_chosen_size_that_overruns_gives_way() {
    let fixed = |bytes: u32, rest: &str| {
        kernel("", "x=tid.x", &format!(".shared .align 4 .b8 s[{bytes}]; {OWN_SHARED} {rest}"))
    };
    check(&fixed(128, ""), "").expect(0, &["block 32,", "with `--block 64`, an access is out of bounds"]);
    check(&fixed(128, COMMON), "").expect(1, &["fault[race]"]);
    check(&fixed(128, ""), "--block 64").expect(1, &["out of bounds"]);
    check(&fixed(4, ""), "").expect(3, &["only `--block 1` could be chosen"]);
    check(&fixed(2, ""), "").expect(1, &["out of bounds", "block 64,"]);

    let index = "mad.lo.u32 %r, %b, %y, %x; mad.wide.u32 %a, %r, 4, %out; st.global.u32 [%a], %r;";
    let whole = kernel("", "x=tid.x y=ntid.x b=ctaid.x", index);
    check(&whole, "--arg buf:i32:64").expect(0, &["grid 2, block 32,"]);
    check(&whole, "--arg buf:i32:64 --block 64").expect(3, &["only `--grid 1` could be chosen"]);
}

#[test]
fn blocks_may_assume_their_size_but_not_ignore_each_other() {
    let strided = |stride: u32| {
        let body = format!("mad.lo.u32 %r, %b, {stride}, %x; mad.wide.u32 %a, %r, 4, %out; st.global.u32 [%a], %b;");
        check(&kernel("", "x=tid.x b=ctaid.x", &body), "")
    };
    strided(32).expect(0, &["grid 2, block 32,"]);
    strided(1).expect(1, &["fault[race]", "grid 2, block 64,"]);
}

#[test]
fn a_kernel_gets_the_size_that_it_asserts_or_waits_for() {
    let asserting = |test: &str| check(&kernel("", "x=tid.x y=ntid.x", &format!("{OWN} {test}; @%p trap;")), "");
    asserting("setp.ne.u32 %p, %y, 256").expect(0, &["block 256,"]);
    asserting("setp.gt.u32 %p, %y, 32").expect(0, &["block 32,"]);
    // This one is about memory, so a smaller block would only hide it.
    asserting("bar.sync 0; ld.global.u32 %r, [%out+160]; setp.ne.u32 %p, %r, 0").expect(1, &["block 64,"]);
    check(&kernel("", "x=tid.x", &format!("{OWN} bar.sync 1, 128;")), "").expect(0, &["block 128,"]);
}

#[test]
fn a_block_fills_an_array_of_any_length() {
    let last = |words: u32, read: u32, rest: &str| {
        let read = format!("bar.sync 0; ld.shared.u32 %r, [s+{}]; st.global.u32 [%a], %r;", 4 * read);
        let body = format!(".shared .align 4 .b8 s[{}]; {OWN_SHARED} {read} {rest}", 4 * words);
        check(&kernel("", "x=tid.x", &body), "")
    };
    last(3, 2, "").expect(0, &["block 3,"]);
    last(96, 95, "").expect(0, &["block 96,"]);
    last(96, 95, "\nst.global.u32 [%out+4096], %x;").expect(1, &["fault[race]", "block 96,"]);
    last(96, 96, "").expect(1, &["out of bounds"]);
}

#[test]
fn a_size_gives_way_where_made_up_data_decide_a_branch_too() {
    let branch = "ld.global.u32 %r, [%a]; setp.eq.u32 %p, %r, 0; @%p bra L; atom.shared.add.u32 %r, [%s], 1; L:";
    let body = format!(".shared .align 4 .b8 s[128]; {OWN_SHARED}\n{branch}");
    check(&kernel("", "x=tid.x", &body), "").expect(0, &["block 32,"]);
}

#[test]
fn a_larger_block_is_taken_if_it_runs_more_lines() {
    let late = |store| kernel("", "x=tid.x", &format!("{OWN} setp.lt.u32 %p, %x, 64; @%p ret;\n{store}"));
    check(&late("st.global.u32 [%a+4096], %x;"), "").expect(0, &["block 128,"]);
    check(&late("st.global.u32 [%out+4096], %x;"), "").expect(1, &["fault[race]", "block 128,"]);
}

#[test]
fn code_for_any_block_is_in_doubt_if_only_a_larger_one_is_right() {
    let body = |value| {
        let read = "bar.sync 0; ld.shared.u32 %r, [s+508];";
        format!(".shared .align 4 .b8 s[512]; {OWN_SHARED} {read} add.u32 %r, %r, {value}; st.global.u32 [%a], %r;")
    };
    check(&kernel("", "x=tid.x", &body("1")), "").expect(0, &["block 128,"]);
    let doubt = "with `--block 64`, but not with `--block 128`, an undefined value";
    check(&kernel("", "x=tid.x y=ntid.x", &body("%y")), "").expect(3, &[doubt]);
}

#[test]
fn code_for_any_block_gets_four_warps_too() {
    let body = |slot| {
        format!(
            "bar.sync 0; and.b32 %r, %x, {slot}; mad.wide.u32 %a, %r, 4, %out; add.u32 %r, %x, %y; st.global.u32 [%a], %r;"
        )
    };
    check(&kernel("", "x=tid.x y=ntid.x", &body(63)), "").expect(1, &["fault[race]", "`--block 128`, which we chose"]);
    check(&kernel("", "x=tid.x y=ntid.x", &body(127)), "").expect(0, &["block 64,"]);
}

#[test]
fn a_loop_that_strides_by_the_grid_gets_one_block_too() {
    let body = |last: &str| {
        let read = "bar.sync 0; xor.b32 %r, %s, 4; ld.shared.u32 %r, [%r]; red.global.add.u32 [%out], %r;";
        let next = "add.u32 %b, %b, %y; setp.lt.u32 %p, %b, 2; @%p bra L;";
        format!(".shared .align 4 .b8 s[256]; L: {OWN_SHARED}\n{read} {last} {next}")
    };
    let reads = "x=tid.x b=ctaid.x y=nctaid.x";
    check(&kernel("", reads, &body("")), "").expect(1, &["fault[race]", "grid 1,"]);
    check(&kernel("", reads, &body("bar.sync 0;")), "").expect(0, &["grid 2,"]);
}
