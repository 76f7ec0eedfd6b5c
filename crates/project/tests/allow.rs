//! `scopewise: allow` in each language, and in a project file.

use scopewise_project::{Allow, At, Project, Setting, Syntax, allowed};
use scopewise_report::FaultKind;

/// `@` stands for a directive that allows a race.
fn lines(syntax: Syntax, text: &str) -> Vec<u32> {
    let read = |text: &str| allowed(&text.replace('@', "scopewise: allow(race)"), syntax).unwrap();
    let found = read(text);
    assert_eq!(found, read(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), "{text}");
    found.into_iter().map(|at| at.line).collect()
}

#[test]
fn a_comment_is_for_its_own_line_or_the_next_with_code() {
    for (text, expected) in [
        ("a; // @\nb;", &[1][..]),
        ("a;\n// @\nb;\nc;", &[3]),
        ("// @\n// why\n\n\tb;", &[4]),
        ("/* @ */ a;\nb;", &[1]),
        ("/* why\n * @\n */\nb;", &[4]),
        ("a; /* @\n*/\nb;", &[1]),
        ("// why \\\n@\nb;", &[3]),
        ("a;\n// @", &[]),
        ("// scopewise: allows it, see scopewise: a tool\na;", &[]),
    ] {
        assert_eq!(lines(Syntax::Cpp, text), expected, "{text}");
    }
}

#[test]
fn a_string_is_no_comment_and_hides_none() {
    for (syntax, code) in [
        (Syntax::Cpp, r#"f("// @", "\"// @", '"', '\'', 1'000, R"x(")// @)x", u8R"(\)"); // @"#),
        (Syntax::Ptx, r#".file 1 "a// @" // @"#),
        (Syntax::LlvmIr, r#"c"; @\" ; @"#),
        (Syntax::Rust, r##"f::<'a>("// @", r#""// @"#, '"', '\'', br"\"); /* /* */ " @ */"##),
        (Syntax::Python, r##"f(a // 2, "# @", '# @', """ " # @""", '\'') # @"##),
        (Syntax::Toml, r##"a = ['# @\', "\"# @"] # @"##),
    ] {
        assert_eq!(lines(syntax, code), [1], "{code}");
    }
    assert_eq!(lines(Syntax::Python, "'''\n# @\n'''\na # @"), [4]);
    assert_eq!(lines(Syntax::Rust, "\"\n// @\n\"\na // @"), [4]);
    assert_eq!(lines(Syntax::Cpp, "#error don't\na; // @"), [2]);
    assert_eq!(allowed("a\rb // scopewise: allow(hang)\rc", Syntax::Ptx).unwrap()[0].line, 2);
}

#[test]
fn kinds_are_listed_with_commas_and_must_exist() {
    let read = |list: &str| allowed(&format!("a;\nb; // scopewise:allow {list}\n()"), Syntax::Cpp);
    let kinds = [FaultKind::Hang, FaultKind::NotAtomic].map(|value| At { line: 2, value });
    assert_eq!(read("( hang,not-atomic, ): a reason").unwrap(), kinds);
    for (list, words) in
        [("(races)", "`races` is not"), ("()", "needs a kind"), ("(race", "not closed"), ("(counterexample)", "is not")]
    {
        let error = read(list).unwrap_err();
        assert!(error.line == Some(2) && error.message.contains(words), "{list}: {error}");
    }
}

#[test]
fn a_projects_comment_is_for_the_nearest_table() {
    let text = "# scopewise: allow(hang)\n[[check]]\nfile = 'k.cu'\n\n# scopewise: allow(race)\n[[check.launch]]\n\
                [[check.launch]]\ngrid = 2 # scopewise: allow(undefined)\nallow = { kind = 'race', file = 'a.h', line = 3 }";
    let entry = Project::parse(text).unwrap().entries.remove(0);
    let allows = |settings: &[At<Setting>]| -> Vec<Allow> {
        settings
            .iter()
            .filter_map(|at| if let Setting::Allow(allow) = &at.value { Some(allow.clone()) } else { None })
            .collect()
    };
    let anywhere = |kind| Allow { kind, place: None };
    assert_eq!(allows(&entry.settings), [anywhere(FaultKind::Hang)]);
    assert_eq!(allows(&entry.launches[0].value), [anywhere(FaultKind::Race)]);
    let placed = Allow { kind: FaultKind::Race, place: Some(("a.h".into(), 3)) };
    assert_eq!(allows(&entry.launches[1].value), [anywhere(FaultKind::Undefined), placed]);
    for (text, line, words) in [
        ("format = 1 # scopewise: allow(race)\n[[check]]\nfile = 'k.cu'", 1, "no launch"),
        ("[[check]]\nfile = 'k.cu'\nallow = 'rase'", 3, "`rase` is not"),
        ("[[check]]\nfile = 'k.cu'\nallow = [{ kind = 'race', line = 2 }]", 3, "needs `file`"),
        ("[[check]]\nfile = 'k.cu'\nallow = 3", 3, "kinds of fault"),
    ] {
        let error = Project::parse(text).unwrap_err();
        assert!(error.line == Some(line) && error.message.contains(words), "{text}: {error}");
    }
}
