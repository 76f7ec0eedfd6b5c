//! Checks how the binary drives the real nvcc.

use serde_json::{Value, json};
use std::fs;
use std::path::Path;
use std::process::Command;
use xtask::Result;

/// Its `assert`, on line 4, fails unless LIMIT is above 1.
const KERNEL: &str = "#include <cassert>\n#include \"limit.h\"\n__global__ void k() {\n  assert(threadIdx.x < LIMIT);\n}\n\
    int main() { k<<<1, 2>>>(); }\n";
const HEADER: &str = "#ifndef LIMIT\n#define LIMIT 1\n#endif\n";
/// A shell would change this, and nvcc would split it at the comma.
const ODD: &str = "-a b,$HOME `echo c` $(echo d) 'e' \"f\" \\é";

pub fn run(binary: &Path) -> Result<()> {
    let binary = std::path::absolute(binary)?;
    let scratch = tempfile::tempdir()?;
    let directory = scratch.path().join(ODD);
    let (odd_file, odd_include) = (format!("{ODD}.cu"), format!("-I./{ODD}"));
    fs::create_dir_all(directory.join(ODD))?;
    fs::create_dir(directory.join("apart"))?;
    for (name, text) in [
        ("k.cu", KERNEL),
        (&odd_file, KERNEL),
        ("windows.cu", &format!("\u{feff}{}", KERNEL.replace('\n', "\r\n"))),
        ("release.cu", &format!("#define NDEBUG\n{KERNEL}")),
        ("broken.cu", &KERNEL.replace("threadIdx", "nonsense")),
        ("empty.cu", ""),
        ("../assembly.cu", "__global__ void k() { asm volatile(\"fence.nonsense;\"); }"),
        ("limit.h", HEADER),
        ("apart/k.cu", KERNEL),
        (&format!("{ODD}/limit.h"), "#define LIMIT 2\n"),
    ] {
        fs::write(directory.join(name), text)?;
    }

    let mut wrong = 0;
    let mut expect = |file: &str, options: &[&str], pointer: &str, wanted: Value| -> Result<()> {
        let mut command = Command::new(&binary);
        command.current_dir(&directory).args(["check", "--format=json", "--block=2"]).args(options).args(["--", file]);
        let report: Value = serde_json::from_slice(&command.output()?.stdout)?;
        let found = report.pointer(pointer).unwrap_or(&Value::Null);
        let right = matches(found, &wanted);
        wrong += usize::from(!right);
        println!("{file} {options:?}: {}", if right { "as expected".to_owned() } else { format!("WRONG: {report}") });
        Ok(())
    };
    for file in ["k.cu", &odd_file, "windows.cu"] {
        expect(file, &[], "/faults/0/locations/0", json!({"file": file, "line": 4}))?;
    }
    expect("k.cu", &["-D", "LIMIT=2"], "/verdict", json!("ok"))?;
    expect("k.cu", &[r#"-DLIMIT=(0, sizeof "`echo`$x\\" == 10 ? 2 : 0)"#], "/verdict", json!("ok"))?;
    expect("k.cu", &["--nvcc-flag", "-DLIMIT=2"], "/verdict", json!("ok"))?;
    expect("k.cu", &["--arch=sm_80", "-DLIMIT=(__CUDA_ARCH__ == 800 ? 2 : 0)"], "/verdict", json!("ok"))?;
    expect("apart/k.cu", &[&odd_include], "/verdict", json!("ok"))?;
    expect("apart/k.cu", &[], "/error/locations/0", json!({"file": "apart/k.cu", "line": 2}))?;
    expect("broken.cu", &[], "/error/locations/0", json!({"file": "broken.cu", "line": 4}))?;
    expect(&scratch.path().join("assembly.cu").to_string_lossy(), &[], "/error/message", json!("nonsense"))?;
    expect("empty.cu", &[], "/verdict", json!("error"))?;
    expect("k.cu", &["--arch=sm_1"], "/error/message", json!("sm_1"))?;
    expect("k.cu", &["-DNDEBUG"], "/assumptions", json!("NDEBUG"))?;
    expect("release.cu", &[], "/assumptions", json!("NDEBUG"))?;
    if wrong == 0 { Ok(()) } else { Err("the compiler suite failed".into()) }
}

/// Whether `found` has every field of an object `wanted`, or mentions a string `wanted`.
fn matches(found: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields.iter().all(|(name, value)| found[name] == *value),
        _ => wanted.as_str().is_some_and(|text| found.to_string().contains(text)),
    }
}
