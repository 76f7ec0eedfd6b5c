//! What a kernel's run shows of memory.

use scopewise_report::{FinalContents, FinalMemory, LaunchSummary, MemoryRow, Report, Run, Style};
use serde_json::{Value, json};

/// `rows` of `out` and the variable `sum`. Each outcome has its count, the second element of the last row, and `sum`.
fn report(rows: u64, outcomes: &[(u64, &str, &str)], others: u64) -> Report {
    let names = (0..rows).map(|row| ("out", Some(2 * row))).chain([("sum", None)]);
    let contents = |&(count, last, sum): &(u64, &str, &str)| {
        let out = (1..=rows).map(|row| vec!["1".to_owned(), if row == rows { last } else { "-2" }.to_owned()]);
        FinalContents { count, values: out.chain([vec![sum.to_owned()]]).collect() }
    };
    let memory = FinalMemory {
        keys: Default::default(),
        distinct: outcomes.len() as u64 + others,
        rows: names.map(|(name, index)| MemoryRow { name: name.to_owned(), index }).collect(),
        outcomes: outcomes.iter().map(contents).collect(),
        ..FinalMemory::default()
    };
    let observations = outcomes.iter().map(|outcome| outcome.0).sum::<u64>() + others;
    Report {
        file: "k.cu".to_owned(),
        launch: Some(LaunchSummary { kernel: "k".to_owned(), grid: [2, 1, 1], block: [8, 1, 1], cluster: [1; 3] }),
        run: Some(Run { device: "a GPU".to_owned(), observations, seconds: 1.0, ..Run::default() }),
        final_memory: Some(memory),
        ..Report::default()
    }
}

#[test]
fn rarer_contents_are_shown_where_they_differ_from_the_commonest() {
    let report = report(12, &[(9000, "3", "1.5"), (990, "4", "1.5"), (3, "3", "inf")], 7);
    insta::assert_snapshot!(report.to_text(Style::Plain));
}

#[test]
fn json_names_each_element_and_keeps_numbers_exact() {
    let report = report(1, &[(5, "18446744073709551615", "0.1"), (1, "-7", "nan(0x7fc00000)")], 0);
    let object: Value = serde_json::from_str(&report.to_json()).unwrap();
    assert_eq!(object["histogram"][0]["outcome"], json!({"out[0]": 1, "out[1]": u64::MAX, "sum": 0.1}));
    assert_eq!(object["histogram"][1]["outcome"], json!({"out[0]": 1, "out[1]": -7, "sum": "nan(0x7fc00000)"}));
    assert_eq!((&object["observations"], &object["distinct"]), (&json!(6), &json!(2)));
}
