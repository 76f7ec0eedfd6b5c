use super::*;
use scopewise_report::{Style, Verdict};
use serde_json::{Value, json};

const MESSAGE: &str = "{} P0 | P1;
st.relaxed.gpu x, 1 | ld.relaxed.gpu r0, y;
st.relaxed.gpu y, 1 | ld.relaxed.gpu r1, x;
exists (P1:r0 == 1 /\\ P1:r1 == 0)";

const ADDS: &str = "{} P0@cpu | P1; red.sys.add x, 1 | red.sys.add x, 1; exists (x == 1)";

/// The report on a machine that showed these outcomes so often.
fn judged(text: &str, native_atomics: bool, shown: &[(&[i64], u64)]) -> Report {
    let text = format!("PTX t\n{text}");
    let test = Test::parse(&text).unwrap();
    let mut judge = Judge::new(&test, &Model::builtin("ptx").unwrap(), &Progress::default());
    let mut machine = Platform::new(platform::Vendor::Nvidia);
    machine.gpus.push(platform::Gpu::default());
    machine.gpus[0].host_native_atomic_supported = Some(native_atomics);
    judge.consult(&machine, &[0]);
    let (mut tally, mut report) = (Tally::default(), Report { file: "t.litmus".into(), ..Report::default() });
    tally.outcomes.extend(shown.iter().map(|&(outcome, count)| (outcome.to_vec(), count)));
    (report.sources.input.name, report.sources.input.text) = (report.file.clone(), text);
    let run =
        Run { device: "a GPU".into(), seconds: 1.0, seed: Some(7), parameters: vec!["sms=2".into()], ..Run::default() };
    judge.report(&tally, run, &mut report);
    report
}

fn standings(report: &Report) -> Vec<Standing> {
    report.run.iter().flat_map(|run| &run.histogram).map(|bin| bin.standing).collect()
}

fn kinds(report: &Report) -> Vec<FaultKind> {
    report.findings.faults.iter().map(|fault| fault.kind).collect()
}

#[test]
fn an_allowed_outcome_that_never_showed_gets_a_bound() {
    let report = judged(MESSAGE, true, &[(&[0, 0], 1_000_000), (&[0, 1], 5), (&[1, 1], 1_999_995)]);
    insta::assert_snapshot!("never_seen", report.to_text(Style::Plain));
    let object: Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!((&object["observations"], &object["seconds"]), (&json!(3_000_000), &json!(1.0)));
    assert_eq!(
        object["histogram"][2],
        json!({"outcome": {"P1:r0": 1, "P1:r1": 0}, "count": 0, "allowed": true, "standing": "weak", "rate_below": 1e-6})
    );
}

#[test]
fn only_a_forbidden_outcome_is_a_fault() {
    let shown: &[(&[i64], u64)] = &[(&[0, 0], 9), (&[1, 0], 1)];
    assert_eq!(judged(MESSAGE, true, shown).verdict(), Verdict::Ok);
    let ordered = MESSAGE.replace("st.relaxed.gpu y", "st.release.gpu y").replace("relaxed.gpu r0", "acquire.gpu r0");
    let report = judged(&ordered, true, shown);
    insta::assert_snapshot!("forbidden", report.to_text(Style::Plain));
    let object: Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!(object["faults"][0]["kind"], "forbidden-outcome");
    assert_eq!(object["histogram"][2]["allowed"], false);
}

#[test]
fn a_claim_fails_only_if_the_hardware_breaks_it() {
    let claim = MESSAGE.replace("exists", "~exists");
    assert_eq!(kinds(&judged(&claim, true, &[(&[1, 0], 1)])), [FaultKind::Assertion]);
    assert_eq!(kinds(&judged(&claim, true, &[(&[1, 1], 1)])), []);
}

#[test]
fn a_lost_add_is_a_fault_only_where_the_platform_promises_atomicity() {
    let report = judged(ADDS, false, &[(&[1], 1)]);
    assert_eq!((report.verdict(), standings(&report)[0]), (Verdict::Ok, Standing::NotGuaranteed));
    assert!(report.to_text(Style::Plain).contains("hostNativeAtomicSupported"));
    assert_eq!(kinds(&judged(ADDS, true, &[(&[1], 1)])), [FaultKind::ForbiddenOutcome]);
    let stores = "{} P0@cpu | P1; st.relaxed.sys x, 2 | st.relaxed.sys x, 3; exists (x == 1)";
    assert_eq!(kinds(&judged(stores, false, &[(&[1], 1)])), [FaultKind::ForbiddenOutcome]);
}

#[test]
fn an_incomplete_search_forbids_nothing() {
    let report = judged("{} P0; ld r0, x; div r0, 1, r0; exists (P0:r0 == 1)", true, &[(&[-1], 1)]);
    assert_eq!((report.verdict(), standings(&report)), (Verdict::Inconclusive, vec![Standing::Undecided]));
}

#[test]
fn a_run_without_observations_is_inconclusive() {
    assert_eq!(judged(MESSAGE, true, &[]).verdict(), Verdict::Inconclusive);
}

#[test]
fn a_filter_hides_allowed_outcomes_but_no_forbidden_one() {
    let filtered = MESSAGE.replace("exists", "filter (P1:r0 == 1) exists");
    let report = judged(&filtered, true, &[(&[0, 0], 4), (&[1, 1], 2), (&[5, 0], 1)]);
    assert_eq!(standings(&report), [Standing::Weak, Standing::Allowed, Standing::Forbidden]);
    let run = report.run.unwrap();
    assert_eq!((run.observations, run.uncounted[1].0, run.uncounted[1].1), (3, "filtered", 4));
}

#[test]
fn what_an_interleaving_gives_through_a_barrier_is_not_weak() {
    let test = "{} P0@cta 0 | P1@cta 0; st x, 1 | bar.sync 0; bar.sync 0 | ld r0, x; exists (P1:r0 == 0)";
    assert_eq!(standings(&judged(test, true, &[(&[1], 1)])), [Standing::Allowed]);
}
