//! The committed LLVM IR of every HIP test kernel gets the verdict on its source's first line.

use std::path::Path;
use xtask::{HIP_DIRECTORY, HIP_FIXTURES, Label, Result, check, files, root, summary};

#[test]
fn every_hip_kernel_gets_its_labelled_verdict() -> Result<()> {
    let mut wrong = Vec::new();
    for source in files(&root().join(HIP_DIRECTORY), &["hip"])? {
        let (label, name) = (Label::read(&source)?, source.file_name().unwrap().display());
        let fixtures = HIP_FIXTURES.map(|version| source.with_extension(format!("clang{version}.ll")));
        let reports = check(Path::new(env!("CARGO_BIN_EXE_scopewise")), &fixtures, &label.options)?;
        for (report, version) in reports.iter().zip(HIP_FIXTURES).filter(|(report, _)| !label.accepts(report)) {
            wrong.push(format!("{name} from clang {version}: expected {}, got {}", label.expect, summary(report)));
        }
        // The newest fixture has line tables.
        let report = &reports[reports.len() - 1];
        let fault = &report[if report["verdict"] == "inconclusive" { "gaps" } else { "faults" }][0];
        let own = [source.clone(), source.with_file_name("atomic_ref.h")];
        if label.expect != "ok" && !own.iter().any(|file| fault["locations"][0]["file"] == file.to_str().unwrap()) {
            wrong.push(format!("{name}: the fault is not shown in the source: {fault}"));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    Ok(())
}

/// A compiler that knows no gfx942, and writes a fixture for anything else.
#[cfg(unix)]
#[test]
fn an_old_clang_compiles_for_another_architecture_and_the_report_says_so() -> Result<()> {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;
    let directory = tempfile::tempdir()?;
    let [clang, source] = ["clang", "k.hip"].map(|name| directory.path().join(name));
    fs::copy(root().join(HIP_DIRECTORY).join("private_atomic.good.clang16.ll"), directory.path().join("clang.ll"))?;
    let script = "#!/bin/sh\ncase \"$*\" in *gfx942*) echo \"clang: error: invalid target ID 'gfx942'\"; exit 1;; esac\n\
                  for last; do :; done\ncp \"$0.ll\" \"$last\"\n";
    fs::write(&clang, script)?;
    fs::set_permissions(&clang, fs::Permissions::from_mode(0o755))?;
    fs::write(&source, "")?;
    let report = |option: &str| {
        let options = [format!("--clang={}", clang.display()), "--block=8".to_owned(), option.to_owned()];
        check(Path::new(env!("CARGO_BIN_EXE_scopewise")), std::slice::from_ref(&source), &options)
            .map(|all| all[0].clone())
    };
    let fallen_back = report("--platform=mi300x")?;
    assert_eq!(fallen_back["verdict"], "ok", "{fallen_back}");
    assert!(fallen_back["assumptions"].to_string().contains("gfx90a stands for that for the platform's gfx942"));
    assert!(summary(&report("--arch=gfx942")?).contains("clang failed: invalid target ID"));
    assert!(summary(&report("--arch=sm_90")?).contains("not an AMD architecture"));
    Ok(())
}

/// A `float` add is a loop on gfx1030, and on gfx11 an instruction that fine-grained memory drops.
#[test]
fn a_loop_for_one_target_proves_nothing_about_another() -> Result<()> {
    let directory = tempfile::tempdir()?;
    let [code, platform, scenario] = ["k.ll", "machine.toml", "s.toml"].map(|name| directory.path().join(name));
    let ir = r#"target triple = "amdgcn-amd-amdhsa"
        define amdgpu_kernel void @k(ptr addrspace(1) %p) "target-cpu"="gfx1030" {
          atomicrmw fadd ptr addrspace(1) %p, float 1.0 monotonic, !amdgpu.no.fine.grained.memory !1
          ret void
        }
        !llvm.ident = !{!0}
        !0 = !{!"clang version 22.1.0"}
        !1 = !{}"#;
    std::fs::write(code, ir)?;
    let steps = "buffers.sum = { bytes = 4, memory = 'mapped' }\nstep = [{ launch = 'k', args = ['sum'] }]";
    std::fs::write(&scenario, format!("source = 'k.ll'\nplatform = 'machine.toml'\n{steps}"))?;
    for (product, verdict) in [("gfx10", "ok"), ("gfx11", "inconclusive")] {
        let gpu = format!("[[gpu]]\nproduct = '{product}'\npcie_atomics = true");
        std::fs::write(&platform, format!("format = 1\nvendor = 'amd'\n{gpu}"))?;
        let reports =
            check(Path::new(env!("CARGO_BIN_EXE_scopewise")), std::slice::from_ref(&scenario), &["--jobs=1"])?;
        assert_eq!(reports[0]["verdict"], verdict, "{product}: {}", reports[0]);
    }
    Ok(())
}
