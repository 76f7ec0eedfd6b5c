use super::*;

/// The parameters of the one `k`: each name or `?`, with `*` after a pointer and `#` after a number.
fn read(language: Language, text: &str, count: usize) -> String {
    let found = definitions(text, language, "k", count);
    assert_eq!(found, definitions(&format!("\u{feff}{}", text.replace('\n', "\r\n")), language, "k", count));
    let [definition] = &found[..] else { panic!("{text}: {found:?}") };
    let show = |param: &Declared| {
        let mark = match param.meaning {
            Meaning::Pointer => "*",
            Meaning::Number => "#",
            Meaning::Unknown => "",
        };
        format!("{}{mark}", param.name.as_deref().unwrap_or("?"))
    };
    definition.params.iter().map(show).collect::<Vec<_>>().join(" ")
}

#[test]
fn cpp_parameters_get_their_own_name_or_none() {
    for (list, count, expected) in [
        ("const float *__restrict__ in, float* out, std::size_t n", 3, "in* out* n#"),
        ("int *a /* , int *b */, // int *c,\n unsigned long long d", 2, "a* d#"),
        ("Pair<int *, Box<(1 > 2), 3>> p, T t, ns::Type", 3, "p t ?"),
        ("int *a = nullptr, int n = f<1, 2>(3, ','), long m = 1'000", 3, "a* n# m#"),
        ("void (*call)(int x, int y), float (*rows)[4], int flat[N], int (&all)[2]", 4, "call* rows* flat* all*"),
        ("const __grid_constant__ Params p, [[maybe_unused]] int *q __attribute__((unused))", 2, "p q*"),
        ("int *, const T, unsigned int, struct S, size_t", 5, "?* ? ?# ? ?#"),
        ("float *RESTRICT a, float *a2 UNUSED, float *RESTRICT, float *b unused, float *A", 5, "a* ?* ?* ?* A*"),
        ("IN(float, x), decltype(*p) y, GLOBAL(int) z", 3, "? y z"),
        ("int *a, MORE", 3, ""),
        ("int *a, Ts... rest", 4, "a*"),
        ("MORE, int *a, Ts... rest", 4, ""),
        ("int a = x < 1, int *b, int c = y > 2", 3, ""),
        ("int *a,\n#if X\n int *b\n#else\n int *c\n#endif\n", 2, ""),
        ("int *defined, long defined2", 2, "?* defined2#"),
    ] {
        let text = format!(
            "#define defined \\\n void k(int *no) {{}}\n__global__ void k(int *declared);\n\
             const char *s = R\"x(\" k(int *raw) {{}})x\", *t = \"\\\" k(int *text) {{}}\";\n\
             template <class T> __global__ void __launch_bounds__(64, 2)\nk({list}) {{ a[0] = '}}'; }}\n\
             void host() {{ k<<<1, 1>>>(x); if (k(y)) {{}} }}"
        );
        assert_eq!(read(Language::Cpp, &text, count), expected, "{list}");
    }
}

#[test]
fn overloads_and_specialisations_have_their_own_lines() {
    let text = "void k(int *a) {\n}\ntemplate <> void k<int, (2 > 1)>(float *b)\n{\n{}\n}";
    let lines: Vec<_> = definitions(text, Language::Cpp, "k", 1).into_iter().map(|it| it.lines).collect();
    assert_eq!(lines, [1..=2, 3..=6]);
}

#[test]
fn rust_parameters() {
    let text = "/* /* fn k(a: u8) {} */ */ const S: &str = r#\"\" fn k(b: u8) {}\"#; const C: char = '\"';\n\
        pub unsafe extern \"ptx-kernel\" fn k<'a, F: Fn(u8) -> u8>(mut out: *mut u32, flag: &'a Atomic<u32, Device>,\n\
        n: usize, _: u64, (x, y): (u8, u8),) { k(out) }";
    assert_eq!(read(Language::Rust, text, 5), "out* flag n# ?# ?");
    assert_eq!(read(Language::Rust, text, 6), "");
}

#[test]
fn triton_parameters_are_named_only_where_none_can_have_been_compiled_away() {
    let text = "@triton.jit\ndef k(x, y,  # z,\n      B: tl.constexpr, bias, out, n=max(1, 2)):\n\
        \x20   \"\"\"def k(a):\ntl.load(bias)\"\"\"\n    ys = y + \\\n n\n    v = tl.load(x + i) + tl.load(ys)\n\
        \x20   if B:\n        v += tl.load(bias + i)\n    tl.store(out + i, v)\n\nk[grid](1)\n";
    assert_eq!(read(Language::Python, text, 7), "x y bias out n");
    assert_eq!(read(Language::Python, text, 6), "x y");
    assert_eq!(read(Language::Python, &text.replace("if B", "for j in range(n)"), 6), "x y bias out");
    assert_eq!(read(Language::Python, &text.replace("tl.load(x + i)", "x.load([i])"), 7), "");
    assert_eq!(definitions(text, Language::Python, "k", 7)[0].lines, 2..=11);
}
