//! Reports use the names of the source, and no number is taken for a buffer.

use crate::Project;

/// `k.ptx`, compiled from line 2 of `k.cu`, with its two parameters in `%a` and `%b`.
fn project(symbol: &str, source: Option<&str>, body: &str) -> Project {
    let project = Project::new();
    let ptx = format!(
        ".version 8.0\n.target sm_90\n.address_size 64\n.global .u32 total;\n\
         .visible .entry {symbol}(.param .u64 a, .param .u64 b) {{\n.reg .b64 %a, %b; .reg .b32 %t; .reg .pred %p;\n\
         .loc 1 2 0\nld.param.u64 %a, [a]; ld.param.u64 %b, [b]; mov.u32 %t, %tid.x;\n{body}\nret;\n}}\n.file 1 \"k.cu\"\n"
    );
    project.write("k.ptx", ptx);
    source
        .inspect(|list| project.write("k.cu", format!("void k(int *other, int *overload) {{}}\nvoid k({list}) {{}}")));
    project
}

#[test]
fn a_buffer_has_the_name_of_its_parameter_unless_that_is_unsure_or_taken() {
    let race = "st.global.u32 [%b], %t; red.global.add.u32 [total], 1;";
    for (source, args, name) in [
        (Some("int *in, int *out"), "", "`out`"),
        (Some("int *in, int *out"), "--arg=buf --arg=buf:8", "`out`"),
        (Some("int *in, int *out"), "--arg=buf --arg=mine=buf", "`mine`"),
        (Some("int *in, int *out"), "--arg=buf --arg=in", "no argument is a buffer named `in`"),
        (Some("int *in, int *out"), "--arg=buf --arg=arg1=buf", "`arg1`"),
        (Some("int *in, int *out"), "--arg=out=buf --arg=buf", "`arg1`"),
        (Some("int *in, int *total"), "", "`arg1`"),
        (Some("PARAMETERS"), "", "`arg1`"),
        (Some("long changed, int *since"), "", "`arg1`"),
        (None, "", "`arg1`"),
    ] {
        let args: Vec<_> = ["k.ptx", "--block=2"].into_iter().chain(args.split_terminator(' ')).collect();
        project("_Z1kPiS_", source, race).check(&args).expect(if name.starts_with('`') { 1 } else { 2 }, &[name]);
    }
}

#[test]
fn a_number_is_never_given_a_buffer() {
    let (store, test) = ("st.global.u64 [%a], %b;", "setp.eq.u64 %p, %b, 0; @%p ret;");
    let both = format!("{test} {store}");
    for (symbol, source, body, status, words) in [
        ("_Z1kPmm", None, store, 2, "arg1 is an integer of 64 bits"),
        ("k", Some("size_t *out, size_t n"), store, 2, "`out` is a pointer, `n` is an integer of 64 bits"),
        ("k", None, &both, 2, "--arg"),
        ("k", None, store, 0, "no fault"),
        ("_Z1kPPiS_", None, &both, 0, "no fault"),
        ("k", Some("int **slot, int *p"), &both, 0, "no fault"),
    ] {
        let project = project(symbol, source, body);
        project.check(&["k.ptx"]).expect(status, &[words]);
        project.check(&["k.ptx", "--arg=buf", "--arg=buf"]).expect(0, &[]);
    }
}

#[test]
fn a_rust_trace_is_at_the_users_line() {
    let project =
        project("k", None, ".loc 2 51 33\nst.global.u32 [%b], %t;\n.file 2 \"/rustc/1/library/core/src/ptr/mod.rs\"");
    project.write("k.ptx", std::fs::read_to_string(project.0.path().join("k.ptx")).unwrap().replace("k.cu", "k.rs"));
    project.write("k.rs", "\nfn k(_: *mut u32, out: *mut u32) {\n    let value = id();\n    out.write(value);\n}\n");
    project
        .check(&["k.ptx", "--block=2"])
        .expect(1, &["--> k.rs:4:5", "writes `out`", "through core/src/ptr/mod.rs:51"]);
}

#[test]
fn a_repair_of_rust_knows_which_line_makes_the_atomic() {
    let project = Project::new();
    let ptx = ".version 8.0\n.target sm_90\n.address_size 64\n.global .u32 data[2], tickets;\n.entry k() {\n\
        .reg .b32 %b, %r; .reg .b64 %a; .reg .pred %p;\n.loc 1 2 5\nmov.u32 %b, %ctaid.x; mov.u64 %a, data;\n\
        mad.wide.u32 %a, %b, 4, %a;\nst.global.u32 [%a], 1;\n.loc 2 51 33\natom.release.gpu.add.u32 %r, [tickets], 1;\n\
        .loc 1 3 8\nsetp.ne.u32 %p, %r, 1;\n@%p bra END;\n.loc 1 4 9\nld.global.u32 %r, [data];\n\
        st.global.u32 [data+4], %r;\nEND: ret;\n}\n.file 1 \"k.rs\"\n.file 2 \"/x/crates/atomic/src/target/nvptx.rs\"\n";
    project.write("k.ptx", ptx);
    project.write("k.rs", "fn k() {\n    data[b] = 1;\n    if tickets.fetch_add(1, Release) == 1 {\n        data[1] = data[0];\n    }\n}\n");
    let run = project.call(&["fix", "k.ptx", "--grid", "2"]);
    run.expect(0, &["edit: make this atomic", "--> k.rs:3:"]);
}
