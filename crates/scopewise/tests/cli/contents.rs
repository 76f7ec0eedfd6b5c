//! Which buffers get contents that are made up.

use crate::sizes::{check, kernel};

const COPY: &str = "ld.global.u32 %r, [%a+4]; st.global.u32 [%out], %r;";

#[test]
fn zeroes_that_nobody_spelt_out_do_not_make_writes_equal() {
    let text = kernel("", "x=tid.x", COPY);
    check(&text, "--block 8 --arg buf").expect(1, &["two writes", "which we made up"]);
    check(&text, "--block 8 --arg buf:i32=fill:5").expect(0, &[]);
    check(&text.replace("%a+4", "%out+4"), "--block 8 --arg buf").expect(0, &[]);
}

#[test]
fn pointers_are_made_up_if_only_the_numbers_are_given() {
    let body = "ld.param.u32 %y, [n]; ld.global.u32 %r, [%a+4]; setp.gt.u32 %p, %r, %y;\n@%p st.global.u32 [%out], %x;";
    let text = kernel("", "x=tid.x", body).replace(".u64 out)", ".u64 out, .param .u32 n)");
    check(&text, "--block 8").expect(2, &["needs a value from --arg", "only for the numbers"]);
    check(&text, "--block 8 --arg 2").expect(1, &["fault[race]", "which we made up"]);
    check(&text, "--block 8 --arg buf --arg 2").expect(0, &["1 line", "never r"]);
    check(&text, "--block 8 --arg buf").expect(2, &["takes 2 arguments"]);
}

#[test]
fn a_constant_table_is_made_up_unless_it_has_a_value() {
    let body = "mov.u64 %a, w; mad.wide.u32 %a, %x, 4, %a; ld.const.u32 %r, [%a]; st.global.u32 [%out], %r;";
    let text = |table: &str| kernel("", "x=tid.x", body).replace(".visible", &format!("{table}\n.visible"));
    check(&text(".const .u32 w[2];"), "--block 2 --arg buf").expect(1, &["two writes", "in `w`, which we made up"]);
    check(&text(".const .u32 w[2] = {3, 3};"), "--block 2 --arg buf").expect(0, &[]);
}
