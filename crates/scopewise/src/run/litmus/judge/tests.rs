use super::*;
use scopewise_platform as platform;
use scopewise_report::{Style, Verdict};
use serde_json::{Value, json};

const MESSAGE: &str = "{} P0 | P1;
st.relaxed.gpu x, 1 | ld.relaxed.gpu r0, y;
st.relaxed.gpu y, 1 | ld.relaxed.gpu r1, x;
exists (P1:r0 == 1 /\\ P1:r1 == 0)";

const ADDS: &str = "{} P0@cpu | P1; red.sys.add x, 1 | red.sys.add x, 1; exists (x == 1)";

/// The report on a machine that showed these outcomes so often.
fn judged(text: &str, native_atomics: bool, shown: &[(&[i64], u64)]) -> Report {
    judged_by(&Model::builtin("ptx").unwrap(), text, native_atomics, shown)
}

fn judged_by(model: &Model, text: &str, native_atomics: bool, shown: &[(&[i64], u64)]) -> Report {
    let text = format!("PTX t\n{text}");
    let test = Test::parse(&text).unwrap();
    let job = Progress::default();
    let mut judge = Judge::new(&test, model, Budget::new(&job, None, Duration::ZERO));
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
fn the_examples_of_explain_get_their_verdicts_where_the_stale_read_shows() {
    let (_, test) = include_str!("../../../explain/examples/message.litmus").split_once('\n').unwrap();
    let in_order = Model::parse(include_str!("../../../explain/examples/in_order.cat"), &|_| None).unwrap();
    let shown: &[(&[i64], u64)] = &[(&[0, 0], 9), (&[1, 0], 1)];
    assert_eq!(kinds(&judged_by(&in_order, test, true, shown)), [FaultKind::ForbiddenOutcome]);
    assert_eq!(judged(test, true, shown).verdict(), Verdict::Ok);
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

/// What is said of one outcome, on a machine without native host atomics.
fn standing(model: &Model, text: &str, outcome: &[i64]) -> Standing {
    let histogram = judged_by(model, text, false, &[(outcome, 1)]).run.unwrap().histogram;
    histogram.iter().find(|bin| bin.count > 0).unwrap().standing
}

#[test]
fn a_failed_cas_may_undo_only_a_write_that_it_races_with() {
    let test = |store, cas| format!("{{}} P0@cpu | P1; st.{store} x, 1 | atom.{cas}.cas r0, x, 5, 6; exists (x == 0)");
    for (store, cas) in [("weak", "gpu"), ("relaxed.sys", "gpu"), ("weak", "sys")] {
        for name in ["ptx", "ptx-6.0"] {
            let standings = [0, 6].map(|x| standing(&Model::builtin(name).unwrap(), &test(store, cas), &[x]));
            assert_eq!(standings, [Standing::NotGuaranteed, Standing::Forbidden], "{name} {store} {cas}");
        }
        let report = judged(&test(store, cas), true, &[(&[0], 1)]);
        assert_eq!(report.verdict(), Verdict::Ok);
        assert!(report.run.unwrap().notes[0].contains("store the old value back"));
    }
    let strong = test("relaxed.sys", "sys");
    assert_eq!(kinds(&judged(&strong, true, &[(&[0], 1)])), [FaultKind::ForbiddenOutcome]);
    assert_eq!(kinds(&judged(&strong, false, &[(&[0], 1)])), []);
    let ordered = "{} P0@cta 0 | P1@cta 0; st x, 1 | bar.sync 0; bar.sync 0 | atom.cas r0, x, 5, 6; exists (x == 0)";
    let report = judged(ordered, true, &[(&[0], 1)]);
    assert_eq!((kinds(&report), report.run.unwrap().notes), (vec![FaultKind::ForbiddenOutcome], vec![]));
}

#[test]
fn what_one_atomic_fails_to_pass_on_is_not_guaranteed_and_has_its_cause() {
    let relay = |scope| {
        format!(
            "{{}} P0@cta 0 | P1@cta 0 | P2@cta 1; st.relaxed.gpu x, 1 | atom.acq_rel.gpu.add r0, y, 1 | ld.acquire.gpu r1, y;
            fence.acq_rel.{scope} | | ld.relaxed.gpu r2, x; st.relaxed.gpu y, 1 | |; exists (P2:r1 == 2 /\\ P2:r2 == 0)"
        )
    };
    let report = judged(&relay("cta"), true, &[(&[2, 0], 1)]);
    assert!(report.verdict() == Verdict::Ok && standings(&report).contains(&Standing::NotGuaranteed));
    assert_eq!(report.run.unwrap().notes, [hardware::EARLY_RELEASE]);
    assert_eq!(kinds(&judged(&relay("cta"), true, &[(&[2, 5], 1)])), [FaultKind::ForbiddenOutcome]);
    let wide = judged(&relay("gpu"), true, &[(&[2, 0], 1)]);
    assert_eq!((kinds(&wide), wide.run.unwrap().notes), (vec![FaultKind::ForbiddenOutcome], vec![]));

    let (_, in_c) = include_str!("../../../../../../examples/mapping/B-mixed-scopes.litmus").split_once('\n').unwrap();
    let report = judged_in_c(in_c, "scopewise", &[2, 0]);
    assert!(kinds(&report).is_empty() && report.run.unwrap().notes.contains(&hardware::EARLY_RELEASE.into()));
}

#[test]
fn a_doubt_excuses_only_what_follows_from_it() {
    let sequential = Model::parse(INTERLEAVINGS, &|_| None).unwrap();
    let test = "{ c @ mapped; } P0 | P1 | P2@cpu | P3;
        st.relaxed.gpu x, 1 | ld.relaxed.gpu r0, y | atom.sys.add r0, c, 1 | atom.sys.add r0, c, 1;
        st.relaxed.gpu y, 1 | ld.relaxed.gpu r1, x | |;
        locations [P1:r0; P1:r1; c]";
    let ordered = test.replace("st.relaxed.gpu y", "st.release.gpu y").replace("relaxed.gpu r0", "acquire.gpu r0");
    for (model, test) in [(&sequential, test), (&Model::builtin("ptx").unwrap(), &ordered)] {
        assert_eq!(standing(model, test, &[1, 1, 1]), Standing::NotGuaranteed);
        for outcome in [[1, 0, 2], [1, 0, 1], [1, 1, 3]] {
            assert_eq!(standing(model, test, &outcome), Standing::Forbidden, "{outcome:?}");
        }
    }
    let alone = judged("{ c @ mapped; } P0; red.sys.add c, 1; exists (c == 0)", false, &[(&[0], 1)]);
    assert_eq!((kinds(&alone), alone.run.unwrap().notes), (vec![FaultKind::ForbiddenOutcome], vec![]));
}

#[test]
fn a_weakened_thread_computes_and_jumps_as_before() {
    let text = "PTX t\n{ x=1; } P0; ld r0, x; atom.cas r0, x, r0, 7; atom.cas r1, x, 0, 9; goto L; red.add x, 100;
        L: atom.exch r2, x, 3; red.sub x, 5; locations [P0:r0; P0:r1; P0:r2; x]";
    let (test, job) = (Test::parse(text).unwrap(), Progress::default());
    let (model, budget) = (Model::builtin("ptx").unwrap(), Budget::new(&job, None, Duration::ZERO));
    assert_eq!(search(&weakened(&test, &[0]).program(), &model, false, budget).outcomes, [vec![1, 7, 7, -2]].into());
}

#[test]
fn a_doubt_whose_reach_is_unknown_leaves_a_forbidden_outcome_undecided() {
    // Only a lost add divides by zero.
    let test =
        "{} P0@cpu | P1; atom.sys.add r0, x, 1 | atom.sys.add r0, x, 1; st.release.sys y, r0 | ld.acquire.sys r1, z;
        st.release.sys z, 1 | beq r1, 0, END; | ld r2, y; | add r2, r2, r0; | div r2, 1, r2; | END:; locations [P1:r2]";
    assert_eq!(kinds(&judged(test, true, &[(&[9], 1)])), [FaultKind::ForbiddenOutcome]);
    let report = judged(test, false, &[(&[9], 1)]);
    assert_eq!((report.verdict(), standings(&report).last()), (Verdict::Inconclusive, Some(&Standing::Undecided)));
    assert_eq!(judged(test, false, &[(&[0], 1)]).verdict(), Verdict::Ok);
}

#[test]
fn the_searches_leave_the_gpu_its_part_of_a_time_limit() {
    let time = |limit, wants| {
        Budget::new(&Progress::default(), Some(Duration::from_secs(limit)), Duration::from_secs(wants)).time.as_secs()
    };
    assert_eq!([time(10, 1), time(10, 60)], [9, 5]);
}

#[test]
fn a_filter_that_rejects_everything_is_named() {
    let report = judged(&MESSAGE.replace("exists", "filter (P1:r0 == 5) exists"), true, &[(&[0, 0], 4)]);
    let text = report.to_text(Style::Plain);
    assert!(
        report.verdict() == Verdict::Inconclusive && text.contains("`filter`") && !text.contains("spins"),
        "{text}"
    );
}

#[test]
fn a_long_histogram_is_cut_in_the_text() {
    let outcomes: Vec<[i64; 2]> = (0..1000).map(|it| [it, 0]).collect();
    let shown: Vec<(&[i64], u64)> = outcomes.iter().map(|outcome| (&outcome[..], 1)).collect();
    let text = judged(MESSAGE, true, &shown).to_text(Style::Plain);
    assert!(text.lines().count() < 100 && text.contains("938 more"), "{text}");
}

#[test]
fn the_line_that_repeats_a_run_has_its_model_and_gpus() {
    use crate::run::litmus::repeated;
    assert!(repeated(None, "cuda-13.0", &[]).is_empty());
    let mut report = judged(MESSAGE, true, &[(&[0, 0], 1)]);
    report.run.as_mut().unwrap().options = repeated(Some("it's.cat"), "cuda-13.0", &[0, 0]);
    assert!(report.to_text(Style::Plain).contains(r"repeat: --model 'it'\''s.cat' --gpus 0,0 --seed 7"));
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

const C_MESSAGE: &str = "{} P0 (int* x, atomic_int* y) { *x = 1; atomic_store(y, 1); }
P1 (int* x, atomic_int* y) { int r0 = atomic_load(y), r1 = -1; if (r0) r1 = *x; } exists (1:r0=1 /\\ 1:r1=0)";

/// The report on a machine that showed one outcome of a C test.
fn judged_in_c(text: &str, mapping: &str, outcome: &[i64]) -> Report {
    let test = Test::parse(&format!("C t\n{text}")).unwrap();
    let (lowered, job) = (super::super::lower::lower(&test, mapping).unwrap(), Progress::default());
    let (budget, [cpp, ptx]) = (Budget::new(&job, None, Duration::ZERO), ["cuda-cpp", "ptx"].map(Model::builtin));
    let mut machine = Platform::new(platform::Vendor::Nvidia);
    machine.gpus.push(platform::Gpu::default());
    machine.gpus[0].host_native_atomic_supported = Some(false);
    let mut target = Judge::new(&lowered, ptx.as_ref().unwrap(), budget);
    target.consult(&machine, &[0]);
    let (mut tally, mut report) = (Tally::default(), Report::default());
    tally.outcomes.extend([(outcome.to_vec(), 1)]);
    Judge::of_source(&test, cpp.as_ref().unwrap(), mapping, target).report(&tally, Run::default(), &mut report);
    report
}

#[test]
fn what_the_source_model_forbids_is_laid_on_the_mapping_if_ptx_allows_it() {
    assert_eq!(judged_in_c(C_MESSAGE, "cuda-13.0", &[1, 1]).verdict(), Verdict::Ok);
    for (mapping, note) in [("cuda-12.9.0", "PTX allows it"), ("cuda-13.0", "PTX forbids it too")] {
        let report = judged_in_c(C_MESSAGE, mapping, &[1, 0]);
        assert_eq!(kinds(&report), [FaultKind::ForbiddenOutcome]);
        let fault = &report.findings.faults[0];
        assert!(fault.message.contains("the source model forbids") && fault.notes[0].contains(note), "{fault:?}");
    }
}

#[test]
fn nothing_is_forbidden_of_a_c_test_that_races_or_lacks_its_atomicity() {
    let racy = judged_in_c(&C_MESSAGE.replace("if (r0) ", ""), "cuda-12.9.0", &[1, 0]);
    assert!(kinds(&racy).is_empty() && racy.run.unwrap().notes.iter().any(|note| note.contains("undefined")));
    let adds = "{ x; } P0@cpu () { atomic_fetch_add(x, 1); } P1 () { atomic_fetch_add(x, 1); } exists (x=1)";
    assert_eq!(standings(&judged_in_c(adds, "cuda-13.0", &[1])), [Standing::NotGuaranteed, Standing::Allowed]);
}
