//! Compares scopewise's arithmetic with a GPU's, and records the GPU's results. docs/arithmetic.md has the commands.

#[path = "../../src/arith/mod.rs"]
mod arith;
#[path = "../../tests/arithmetic/forms.rs"]
mod forms;
mod kernel;
#[path = "../../tests/arithmetic/operands.rs"]
mod operands;

use forms::Form;
use std::error::Error;
use std::path::Path;
use std::{env, fs};

const USAGE: &str = "usage: record_arithmetic emit FOLDER CASES | record_arithmetic compare FOLDER";

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = env::args().skip(1).collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["emit", folder, cases] => emit(&forms::all(), Path::new(folder), cases.parse()?),
        ["compare", folder] => compare(&forms::all(), Path::new(folder)),
        _ => Err(USAGE.into()),
    }
}

/// The distinct lists of source types. A row of `operands.bin` has the operands of one case for each in turn.
fn signatures(forms: &[Form]) -> Vec<&[String]> {
    let distinct: std::collections::BTreeSet<_> = forms.iter().map(|form| &form.sources[..]).collect();
    distinct.into_iter().collect()
}

fn emit(forms: &[Form], folder: &Path, cases: usize) -> Result<(), Box<dyn Error>> {
    let signatures = signatures(forms);
    let rows = (0..cases).flat_map(|case| signatures.iter().flat_map(move |types| operands::of_case(types, case)));
    fs::create_dir_all(folder)?;
    fs::write(folder.join("operands.bin"), rows.flat_map(u64::to_le_bytes).collect::<Vec<_>>())?;
    fs::write(folder.join("forms.ptx"), kernel::module(forms, &signatures))?;
    fs::write(folder.join("run.cu"), kernel::host_program(forms, &signatures, cases))?;
    Ok(())
}

/// Prints the first difference of each form, and writes `digest.txt` from the GPU's results.
fn compare(forms: &[Form], folder: &Path) -> Result<(), Box<dyn Error>> {
    let file = fs::read(folder.join("results.bin"))?;
    let (words, _) = file.as_chunks();
    let cases = words.len() / forms.len();
    if cases < forms::RECORDED_CASES || words.len() % forms.len() != 0 {
        return Err(format!("results.bin must hold at least {} cases of each form", forms::RECORDED_CASES).into());
    }
    let measured = |form: usize, case: usize| u64::from_le_bytes(words[case * forms.len() + form]);
    let (mut known, mut wrong) = (0, 0);
    for types in signatures(forms) {
        let operands: Vec<_> = (0..cases).map(|case| operands::of_case(types, case)).collect();
        for (index, form) in forms.iter().enumerate().filter(|(_, form)| form.sources == types) {
            let predictions = (0..cases).filter_map(|case| Some((case, form.predict(&operands[case])?)));
            let differences: Vec<_> =
                predictions.inspect(|_| known += 1).filter(|&(case, bits)| bits != measured(index, case)).collect();
            if let Some(&(case, predicted)) = differences.first() {
                let (name, count, gpu) = (&form.name, differences.len(), measured(index, case));
                println!("{name}: {count} differ; {:x?} gives {gpu:x}, not {predicted:x}", operands[case]);
            }
            wrong += differences.len();
        }
    }
    println!("{} forms, {cases} cases each, {known} results known, {wrong} wrong", forms.len());
    fs::write(folder.join("digest.txt"), forms::digest(forms, |form, case, _| measured(form, case)))?;
    if wrong == 0 { Ok(()) } else { Err("the GPU disagrees".into()) }
}
