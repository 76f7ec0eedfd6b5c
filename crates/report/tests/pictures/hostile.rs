//! Whatever a user calls something, it stays text.

use crate::{failure, kernel_run, parse, race, run, words};
use scopewise_report::*;
use std::collections::BTreeSet;

const NAMES: [&str; 7] = [
    "<script>alert(1)</script>",
    "\"><img src=x onerror=alert(1)>",
    "' onload='alert(1)",
    "]]></style></title></svg><!--",
    "&lt;&#0;&amp",
    "\u{0}\u{1b}[2J\u{7f}\u{9b}\u{202e}\u{fffe}\u{ffff}",
    "`<b>`{}`",
];

fn reports(name: &str) -> Vec<Report> {
    let text = || name.to_owned();
    let mut litmus = race(name);
    let fault = litmus.findings.faults.remove(0);
    let (columns, forbidden_by) = (Some(vec![text()]), vec![(text(), Some(text()))]);
    litmus.litmus =
        Some(Litmus { quantifier: Quantifier::Exists, condition: text(), witnessed: true, columns, forbidden_by });
    litmus.findings.gaps.push(Gap { message: text(), culprits: fault.culprits, help: Some(text()) });
    litmus.witness = Some(fault.execution);
    let (fault, mut remedy) = (race(name).findings.faults.remove(0), Remedy::new(Goal::Fix));
    let site = fault.culprits[0].site.clone();
    remedy.edits.push(Edit { site: site.clone(), message: text(), checked_as: Some(text()), earliest: None });
    remedy.kept.push(Kept { site, message: text(), fault: Some(fault.clone()) });
    (remedy.repaired, remedy.notes, remedy.output) = (vec![fault], vec![text()], Some(text()));
    let advised = Report { remedy: Some(remedy), ..race(name) };
    let extracted = Some(ExtractedTable { kernels: 1, toml: text(), differences: Vec::new() });
    let counterexample = Some([text(), text()]);
    let mapping = Mapping { source_model: text(), result: text(), extracted, counterexample, ..Mapping::default() };
    vec![
        race(name),
        run(name),
        kernel_run(name),
        failure(name),
        litmus,
        advised,
        Report { mapping: Some(mapping), ..race(name) },
    ]
}

/// The names of all elements and attributes.
fn vocabulary(markup: &str) -> BTreeSet<String> {
    let document = parse(markup);
    let attributes = document.descendants().flat_map(|node| node.attributes()).map(|attribute| attribute.name());
    document.descendants().map(|node| node.tag_name().name()).chain(attributes).map(str::to_owned).collect()
}

#[test]
fn no_name_adds_an_element_or_an_attribute() {
    for render in [to_html, to_svg] {
        let plain = vocabulary(&render(&reports("plain")));
        assert!(["script", "img", "src", "link"].iter().all(|name| !plain.contains(*name)));
        for name in NAMES {
            let markup = render(&reports(name));
            assert!(vocabulary(&markup).is_subset(&plain), "{name}");
            assert!(!markup.contains(|c: char| c.is_control() && !"\n\t".contains(c) || c == '\u{202e}'), "{name}");
            assert!(!markup.contains("]]>") && !markup.contains("<!--"), "{name}");
        }
    }
}

#[test]
fn names_and_source_lines_read_as_they_were_written() {
    for name in &NAMES[..5] {
        let shown = words(&to_html(&[race(name)]));
        for text in [format!("{name}.cu"), format!("kernel {name}, grid 2"), format!("use(*{name});")] {
            assert!(shown.contains(&text), "no {text} in {shown}");
        }
    }
}
