//! Checks a litmus test with the exact search.

use super::Settings;
use crate::batch::Job;
use scopewise_litmus::{Condition, Test};
use scopewise_model::Axiom;
use scopewise_program::Site;
use scopewise_report::{Failure, Fault, FaultKind, Litmus, Quantifier, Report, Step};

pub fn check(settings: &Settings<'_>, job: &Job, report: &mut Report) -> Result<(), Failure> {
    job.start_clock();
    let test = Test::parse(&report.sources.input.text)?;
    let (program, condition, model) = (test.program(), &test.condition, &settings.model.model);
    let quantifier = quantifier(condition);
    let columns: Vec<String> = program.observed.iter().map(|(name, _)| name.clone()).collect();
    let settles = |outcome: &[i64]| condition.matches(outcome) != (quantifier == Quantifier::Forall);

    let mut findings = scopewise_exact::search(&program, model, &scopewise_exact::Options::default(), &job.progress);
    findings.outcomes.retain(|outcome| condition.admits(outcome));
    let settling = findings.outcomes.iter().find(|outcome| settles(outcome));
    let mut axioms = Vec::new();
    match settling {
        Some(outcome) if quantifier != Quantifier::Exists => {
            let steps = scopewise_exact::witness(&program, model, &|other| other == outcome, &job.progress);
            findings.faults.push(violation(condition, &columns, outcome, steps.unwrap_or_default()));
        }
        None if !findings.stopped && findings.gaps.is_empty() => {
            axioms = scopewise_exact::forbidden_by(&program, model, &settles, &job.progress);
        }
        _ => {}
    }
    report.litmus = Some(Litmus {
        quantifier,
        condition: condition.text.clone(),
        witnessed: settling.is_some(),
        columns: settings.list_outcomes.then_some(columns),
        forbidden_by: axioms.into_iter().map(|Axiom { name, citation }| (name, citation)).collect(),
    });
    report.findings = findings;
    Ok(())
}

pub fn quantifier(condition: &Condition) -> Quantifier {
    match condition.quantifier {
        scopewise_litmus::Quantifier::Exists => Quantifier::Exists,
        scopewise_litmus::Quantifier::NotExists => Quantifier::NotExists,
        scopewise_litmus::Quantifier::Forall => Quantifier::Forall,
    }
}

fn violation(condition: &Condition, columns: &[String], outcome: &[i64], steps: Vec<Step>) -> Fault {
    let values: Vec<String> = columns.iter().zip(outcome).map(|(name, value)| format!("{name}={value}")).collect();
    let site = Site { line: condition.line, ..Site::default() };
    Fault {
        kind: FaultKind::Assertion,
        message: "the model allows an outcome that violates the condition".to_owned(),
        culprits: vec![Step { site, thread: String::new(), action: format!("violated by {}", values.join(" ")) }],
        steps,
        notes: Vec::new(),
        help: None,
    }
}
