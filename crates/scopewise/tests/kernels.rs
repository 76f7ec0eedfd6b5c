//! The committed PTX of every example and test kernel gets the verdict on its source's first line.

use std::path::Path;
use xtask::{FIXTURE_DIRECTORIES, Label, Result, check, files, root, summary};

#[test]
fn every_kernel_gets_its_labelled_verdict() -> Result<()> {
    let mut wrong = Vec::new();
    for directory in FIXTURE_DIRECTORIES {
        for source in files(&root().join(directory), &["cu"])? {
            let label = Label::read(&source)?;
            let binary = Path::new(env!("CARGO_BIN_EXE_scopewise"));
            let report = &check(binary, &[source.with_extension("ptx")], &label.options)?[0];
            let name = source.file_name().unwrap().display();
            if !label.accepts(report) {
                wrong.push(format!("{name}: expected {}, got {}", label.expect, summary(report)));
            } else if label.expect != "ok" && report["faults"][0]["locations"][0]["file"] != source.to_str().unwrap() {
                wrong.push(format!("{name}: the fault is not shown in the source: {}", report["faults"][0]));
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    Ok(())
}
