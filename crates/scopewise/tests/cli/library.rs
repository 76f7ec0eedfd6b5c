//! `scopewise::Check`, beside the command that it stands for.

use crate::{Project, ptx};
use scopewise::{Check, FaultKind, Verdict};
use std::panic::catch_unwind;
use std::thread;
use std::time::Duration;
use xtask::root;

fn launch(check: Check) -> Check {
    check.block(2).arg("buf").arg(-5)
}

fn kernel(body: &str) -> Check {
    launch(Check::text("k.ptx", ptx(body)))
}

#[test]
fn a_report_is_what_the_command_prints_for_a_file_and_for_its_text() {
    let project = Project::new();
    for (name, verdict) in [
        ("ok.ptx", Verdict::Ok),
        ("race.ptx", Verdict::Fault),
        ("unknown.ptx", Verdict::Inconclusive),
        ("error.ptx", Verdict::Error),
    ] {
        let path = project.0.path().join(name);
        let text = std::fs::read_to_string(&path).unwrap();
        for (check, typed) in [(Check::file(&path), path.to_str().unwrap()), (Check::text(name, text), name)] {
            let (report, printed) = (launch(check).run(), project.launch(&[typed]));
            let text = printed.stdout + &printed.stderr;
            assert_eq!(report.to_string(), text.split("\nfor an explanation").next().unwrap());
            assert_eq!(report.to_json() + "\n", project.launch(&[typed, "--format=json"]).stdout);
            assert_eq!(report.verdict(), verdict);
            assert!(report.to_json().contains(&format!(r#""verdict":"{verdict}""#)));
            assert_eq!(report.faults().len(), usize::from(verdict == Verdict::Fault));
            assert_eq!(report.reasons().len(), usize::from(matches!(verdict, Verdict::Error | Verdict::Inconclusive)));
            let panic = catch_unwind(|| report.assert_ok()).err().map(|panic| *panic.downcast::<String>().unwrap());
            assert_eq!(panic.is_some_and(|panic| panic.ends_with(&report.to_string())), verdict != Verdict::Ok);
            assert_eq!(catch_unwind(|| report.assert_fault(FaultKind::Race)).is_ok(), verdict == Verdict::Fault);
            assert!(catch_unwind(|| report.assert_fault(FaultKind::Hang)).is_err());
        }
    }
}

#[test]
fn a_fault_has_its_kind_and_its_source_lines() {
    let check = |name: &str| Check::file(root().join("examples").join(name)).kernel("reduce").grid(2).block(64).run();
    let report = check("reduce.ptx");
    let race = report.assert_fault(FaultKind::Race);
    assert_eq!(race.message(), "a write and a read of `partial` are not ordered");
    assert_eq!(race.locations().iter().map(|at| at.line()).collect::<Vec<_>>(), [Some(29), Some(23)]);
    assert!(race.locations()[0].to_string().ends_with("examples/reduce.cu:29"));

    let twin = check("reduce_fixed.ptx");
    twin.assert_ok();
    assert!(twin.executions() > 0 && twin.assumptions().iter().any(|clause| clause.contains("zeroed buffer")));

    for (body, kind) in [
        ("trap;", FaultKind::Assertion),
        ("L: ld.volatile.u32 %r3, [%rd1]; setp.eq.u32 %p, %r3, 0; @%p bra L;", FaultKind::Hang),
        ("st.global.u32 [%rd2+1], 0;", FaultKind::Undefined),
    ] {
        let report = kernel(body).run();
        assert_eq!(report.assert_fault(kind).locations()[0].to_string(), "k.ptx:10");
        assert!(report.to_string().starts_with(&format!("fault[{kind}]")));
    }
}

#[test]
fn scenarios_and_litmus_tests_take_their_platform_and_model() {
    let project = Project::new();
    let scenario = xtask::read(&root().join("examples/scenarios/host_counter.toml")).unwrap();
    let source = root().join("examples/scenarios/handoff.ptx");
    project.write("s.toml", scenario.replace("handoff.cu", source.to_str().unwrap()));
    let on = |platform| Check::file(project.0.path().join("s.toml")).platform(platform).run();
    on("single-gpu").assert_fault(FaultKind::NotAtomic);
    on("grace-hopper").assert_ok();

    let test = xtask::read(&root().join("examples/message_passing.litmus")).unwrap();
    let holds = |text: &str| Check::text("mp.litmus", text).model("ptx-6.0").run().condition_holds();
    assert_eq!([holds(&test), holds(&test.replace("acquire", "relaxed"))], [Some(false), Some(true)]);
    assert_eq!(kernel("").run().condition_holds(), None);
}

#[test]
fn options_reach_the_launch_and_the_last_call_counts() {
    let sized = kernel("").grid(7).grid([2, 2]).cluster(2).block([1, 1, 1]).shared(16).option("--cooperative");
    let json = sized.option("--grid=2").run().to_json();
    assert!(json.contains(r#""grid":[2,1,1],"block":[1,1,1]"#), "{json}");

    let same = kernel("st.global.u32 [%rd1], 1;").strict();
    same.run().assert_fault(FaultKind::Race);
    same.assume("same-value-writes").run().assert_ok();

    let two =
        Check::text("k.ptx", ptx("setp.ne.u32 %p, %r1, 0x40000000; @%p trap;").replace(".s32 n", ".b32 n")).arg("buf");
    two.clone().arg(2.0).run().assert_ok();
    for other in [two.clone().arg(2), two.clone().arg(f32::NAN), two.clone().arg(1e-30), two.arg(true)] {
        other.run().assert_fault(FaultKind::Assertion);
    }
}

#[test]
fn a_wrong_call_is_an_error_that_names_its_cause() {
    for (check, cause) in [
        (Check::file("absent.ptx"), "cannot read the file"),
        (Check::text("../k.ptx", ""), "no directory"),
        (Check::text("", ""), "no directory"),
        (Check::text("k", ""), "extension"),
        (kernel("").grid(0), "--grid"),
        (kernel("").kernel("--block=3"), "no kernel `--block=3`"),
        (kernel("").assume("luck"), "same-value-writes"),
        (kernel("").jobs(0), "--jobs"),
        (kernel("").time_limit(Duration::ZERO), "positive"),
        (kernel("").option("--help"), "--help"),
        (kernel("").option("--report=page.html"), "writes nothing"),
        (Check::file(root().join("examples/scopewise.toml")), "a project file"),
    ] {
        let report = check.run();
        assert_eq!(report.verdict(), Verdict::Error, "{report}");
        assert!(report.reasons()[0].contains(cause), "{report}");
    }
}

#[test]
fn a_time_limit_stops_only_its_own_check() {
    let endless = kernel("atom.global.exch.b32 %r3, [%rd1], %r2;\nst.global.u32 [%rd2+4], %r3;").jobs(1);
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let report = endless.clone().block(200).time_limit(Duration::from_millis(100)).run();
                assert_eq!(report.verdict(), Verdict::Inconclusive);
                assert!(report.reasons().iter().any(|why| why.contains("time limit of 0.1 s")), "{report}");
            });
            scope.spawn(|| endless.clone().block(4).run().assert_ok());
        }
    });
}

#[cfg(unix)]
#[test]
fn the_compiler_gets_its_options_and_a_text_keeps_its_name() {
    let project = Project::new();
    let script = r#"echo "$3"; for word; do case $word in @*) cat "${word#@}";; *.cu) unit=$word;; esac; done
        echo "$(sed -n '1s/.*"\(.*\)"/\1/p' "$unit")(2): error: no"; exit 1"#;
    crate::compiler::install(&project, "nvcc", script);
    let check = Check::text("k.cu", "\nint x = y;\n").option(format!("--nvcc={}/nvcc", project.0.path().display()));
    let text = check.define("A=1").define("B").include("-x").arch("sm_80").run().to_string();
    for part in ["--> k.cu:2", "int x = y;", " k.cu(2): error", "-arch=sm_80", "\"-I-x\"", "\"-DA=1\"", "\"-DB\""] {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}
