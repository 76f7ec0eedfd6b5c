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

const PRELUDE: &str = "#include \"limit.h\"\n#include <outer.h>\n\
    static_assert(LIMIT == 1);\n__global__ void k(int *out) {\n__shared__ int s[128];\n\
    int t = threadIdx.x, v = LIMIT;\ns[t] = t;\n__syncthreads();";
/// Without a barrier before each marked line, nvcc makes PTX that has no place for it.
const NEEDS_BARRIERS: [(&str, &str); 6] = [
    ("a forwarded store", "if (t == 0)\n  s[0] = 7;\nv = s[0]; // <-"),
    ("merged branches", "if (t >= 1)\n  v = s[t - 1];\nif (t >= 1) // <-\n  s[t] += v;\n__syncthreads();\nv = s[t];"),
    (
        "both ways round a loop",
        "for (int d = 1; d < blockDim.x; d *= 2) {\n  if (t >= d) v = s[t - d]; // <-\n  if (t >= d) s[t] += v; // <-\n}",
    ),
    ("a hoisted load", "do {\n  __syncthreads();\n  if (t == 0) --s[3];\n} while (s[3] > 0); // <-"),
    ("two such places", "if (t == 0)\n  s[0] = 7;\nv = s[0]; // <-\nif (t == 1)\n  s[1] = v;\nv = s[1]; // <-"),
    ("merged stores", "#pragma unroll\nfor (int d = 1; d < 8; d *= 2) {\n  v = s[t ^ d]; // <-\n  s[t] += v; // <-\n}"),
];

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
        ("shadowed.h", "#error this is beside the source, and not what outer.h includes\n"),
        ("apart/outer.h", "#include \"shadowed.h\"\n"),
        (&format!("{ODD}/shadowed.h"), ""),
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
    for (name, kernel) in NEEDS_BARRIERS {
        let repaired = repair(&binary, &directory, kernel)?;
        wrong += usize::from(repaired.is_some());
        println!("fix, {name}: {}", repaired.map_or("as expected".to_owned(), |report| format!("WRONG: {report}")));
    }
    if wrong == 0 { Ok(()) } else { Err("the compiler suite failed".into()) }
}

/// The report of `fix`, unless its edits are at the marked lines and the source was compiled with them.
fn repair(binary: &Path, directory: &Path, body: &str) -> Result<Option<Value>> {
    let text = format!("\u{feff}{}\n{body}\nout[blockIdx.x * blockDim.x + t] = v;\n}}", PRELUDE).replace('\n', "\r\n");
    fs::write(directory.join("barriers.cu"), &text)?;
    let mut command = Command::new(binary);
    let output = command
        .current_dir(directory)
        .args(["fix", "barriers.cu", "--format=json", "--block=64", "-Iapart", &format!("-I./{ODD}")])
        .output()?;
    let report: Value = serde_json::from_slice(&output.stdout)?;
    let marked = (1..).zip(text.lines()).filter(|(_, line)| line.ends_with("// <-"));
    let wanted: Vec<Value> = marked.map(|(line, _)| json!({"file": "barriers.cu", "line": line})).collect();
    let edits = report["edits"].as_array().filter(|edits| edits.len() == wanted.len());
    let is_right = edits.is_some_and(|edits| edits.iter().zip(&wanted).all(|(edit, wanted)| matches(edit, wanted)))
        && matches(&report["notes"], &json!("compiled again"))
        && output.status.success();
    Ok((!is_right).then_some(report))
}

/// Whether `found` has every field of an object `wanted`, or mentions a string `wanted`.
fn matches(found: &Value, wanted: &Value) -> bool {
    match wanted {
        Value::Object(fields) => fields.iter().all(|(name, value)| found[name] == *value),
        _ => wanted.as_str().is_some_and(|text| found.to_string().contains(text)),
    }
}
