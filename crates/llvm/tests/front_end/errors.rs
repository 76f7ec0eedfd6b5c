use crate::{TRIPLE, kernel, program};

#[test]
fn an_error_has_its_line_and_cause() {
    let body = |body: &str| kernel("gfx90a", body, "");
    let cases = [
        ("\ntarget triple = \"x86_64-pc-linux-gnu\"".to_owned(), 2, "`x86_64-pc-linux-gnu`"),
        ("target triple = \"nvptx64-nvidia-cuda\"".to_owned(), 1, "only LLVM IR for `amdgcn`"),
        (String::new(), 1, "no `target triple`"),
        (format!("{TRIPLE}int main() {{}}"), 2, "expected LLVM assembly"),
        (format!("{TRIPLE}define void @f() {{\nret void"), 3, "the end of the file"),
        (body("%a = add i32 %b, 1"), 3, "`%b` is not defined"),
        (body("br label %nowhere\nnext:"), 3, "`%nowhere` is not defined"),
        (body("call void @f()"), 3, "`@f` is not declared"),
        (body("%a = alloca %T, addrspace(5)"), 3, "`%T` is not defined"),
        (body("%a = add i32 %a, 1"), 3, "not defined on every way"),
        (body("fence sometimes"), 3, "expected an ordering"),
        (body(&format!("store {}", "[1 x ".repeat(100_000))), 3, "nested"),
    ];
    for (text, line, cause) in cases {
        let error = program(&text).unwrap_err();
        assert!(error.line == Some(line) && error.message.contains(cause), "{text:.200}: {error}");
    }
}

#[test]
fn a_type_that_contains_itself_is_refused() {
    let error = program(&kernel("", "", "%T = type { %T }")).unwrap_err();
    assert!(error.line == Some(6) && error.message.contains("contains itself"), "{error}");
}

#[test]
fn the_initialisers_of_all_variables_share_one_limit() {
    let variable = |name: &str, zeroes: u32| {
        format!("@{name} = global {{ [{zeroes} x i8], i8 }} {{ [{zeroes} x i8] zeroinitializer, i8 1 }}\n")
    };
    let variables = variable("a", 1 << 20) + &variable("b", 255 << 20);
    let error = program(&kernel("gfx90a", "store i8 1, ptr @a\nstore i8 1, ptr @b", &variables)).unwrap_err();
    assert!(error.line == Some(8) && error.message.contains("`@b` is too large"), "{error}");
}

#[test]
fn an_instruction_with_a_billion_scalars_is_refused() {
    let call = format!("call void @f({}i32 1)", "[4096 x i8] undef, ".repeat(250_000));
    let error = program(&kernel("gfx90a", &call, "declare void @f(...)")).unwrap_err();
    assert!(error.line == Some(3) && error.message.contains("too large"), "{error}");
}

#[test]
fn damaged_input_never_panics() {
    let mut random = fastrand::Rng::with_seed(1);
    let text = include_str!("../../../../tests/hip/divergent_ballot.good.clang16.ll");
    let words: Vec<&str> = text.split_inclusive([' ', '\n']).collect();
    let odd =
        ["i1 ", "i128 ", "i4000 ", "void ", "<3 x i7> ", "{} ", "half ", "ptr ", "-1 ", "undef ", "4294967296 ", ""];
    let mut errors = 0;
    for _ in 0..200 {
        let mut damaged = words.clone();
        let at = random.usize(..words.len());
        damaged[at] = if random.bool() { words[random.usize(..words.len())] } else { odd[random.usize(..odd.len())] };
        errors += usize::from(program(&damaged.concat()).is_err());
    }
    assert!((30..200).contains(&errors), "{errors}");
}
