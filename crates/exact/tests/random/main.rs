//! Checks the search against plainer ways to get the same answers. `SCOPEWISE_SEEDS` sets the number of programs.

mod generate;
mod interleave;

use scopewise_exact::{Options, search};
use scopewise_litmus::Test;
use scopewise_model::Model;
use scopewise_report::{FaultKind, Findings, Progress};
use std::collections::BTreeSet;

const PTX: &str = include_str!("../../../model/models/ptx.cat");

fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SCOPEWISE_SEEDS").map_or(200, |count| count.parse().unwrap())
}

fn run(text: &str, model: &Model, races: bool) -> Findings {
    let mut options = Options::default();
    options.races = races;
    search(&Test::parse(text).unwrap().program(), model, &options, &Progress::default())
}

fn kinds(findings: &Findings) -> BTreeSet<FaultKind> {
    findings.faults.iter().map(|fault| fault.kind).collect()
}

#[test]
fn sequential_consistency_is_interleaving() {
    let axioms = "include \"cos.cat\"  acyclic po | rf | co | fr | po ; bar ; po  empty rmw & (fr ; co)";
    let model = Model::parse(axioms, &|_| None).unwrap();
    let (mut decided, mut hangs) = (0, 0);
    for seed in seeds() {
        let text = generate::test(seed, 6, true);
        let (findings, (outcomes, hangs_too)) =
            (run(&text, &model, false), interleave::explore(&Test::parse(&text).unwrap()));
        let hang = kinds(&findings).contains(&FaultKind::Hang);
        assert!(findings.outcomes.is_subset(&outcomes) && hang <= hangs_too, "{text}");
        if findings.gaps.is_empty() {
            assert_eq!((findings.outcomes, hang), (outcomes, hangs_too), "{text}");
            (decided, hangs) = (decided + 1, hangs + u64::from(hang));
        }
    }
    assert!(decided > seeds().end * 9 / 10 && hangs > decided / 10, "{decided} decided, {hangs} hang");
}

#[test]
fn pruning_loses_nothing() {
    // These definitions change no value, but hide that the relations only grow, so nothing is judged early.
    let opaque = |name| format!("let {name} = {name} \\ ({name} \\ {name})\n");
    let text = [("let STRONG", "rf"), ("let sw", "sc"), ("let fr =", "co")];
    let text =
        text.iter().fold(PTX.to_string(), |text, (before, name)| text.replacen(before, &(opaque(name) + before), 1));
    let (pruned, plain) = (Model::builtin("ptx").unwrap(), Model::parse(&text, &|_| None).unwrap());
    for seed in seeds() {
        let text = generate::test(seed, 6, false);
        let [pruned, plain] = [&pruned, &plain].map(|model| run(&text, model, true));
        assert_eq!((kinds(&pruned), pruned.outcomes, pruned.gaps), (kinds(&plain), plain.outcomes, vec![]), "{text}");
    }
}

#[test]
fn the_two_ptx_models_agree_without_proxies_and_reductions() {
    let models = ["ptx", "ptx-6.0"].map(|name| Model::builtin(name).unwrap());
    for seed in seeds() {
        let text = generate::test(seed, 8, false);
        let [new, old] = models.each_ref().map(|model| run(&text, model, true));
        assert_eq!((kinds(&new), new.outcomes), (kinds(&old), old.outcomes), "{text}");
    }
}

#[test]
fn an_idle_iteration_adds_no_outcome() {
    let model = Model::builtin("ptx").unwrap();
    for seed in seeds() {
        let text = generate::test(seed, 4, true);
        let [without, with] = [false, true].map(|races| run(&text, &model, races));
        if without.gaps.is_empty() && with.gaps.is_empty() {
            let [hangs_without, hangs_with] = [&without, &with].map(|found| kinds(found).contains(&FaultKind::Hang));
            assert_eq!((without.outcomes, hangs_without), (with.outcomes, hangs_with), "{text}");
        }
    }
}
