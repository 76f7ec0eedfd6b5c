//! Kernels, whose behaviour the mock takes from their names.

use crate::{Machine, expect, reports};
use serde_json::{Value, json};
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

impl Machine {
    /// Writes `NAME.ptx`, whose `body` is on line 7.
    fn kernel(self, name: &str, body: &str) -> Machine {
        let ptx = format!(
            ".version 8.0\n.target sm_90\n.address_size 64\n.global .u32 calls; .extern .shared .b8 dynamic[];\n\
             .visible .entry {name}(.param .u64 out) {{\n.reg .b64 %a; .reg .pred %p; ld.param.u64 %a, [out];\n\
             {body}\nret;\n}}\n"
        );
        self.write(&format!("{name}.ptx"), &ptx);
        self
    }

    #[track_caller]
    fn run(&self, arguments: &str, status: i32) -> Vec<Value> {
        reports(&expect(&mut self.command(&format!("run --format=json {arguments}")), status)[0])
    }

    /// Starts `hangs.ptx`, and returns once it hangs, with the worker's directory under /proc.
    fn hang(&self) -> (Child, PathBuf) {
        let mut command = self.command("run --format=json --time-limit=600 hangs.ptx");
        let child = command.stdout(Stdio::piped()).spawn().unwrap();
        eventually(|| self.0.path().join("worker").exists());
        (child, self.worker())
    }

    fn worker(&self) -> PathBuf {
        PathBuf::from("/proc").join(fs::read_to_string(self.0.path().join("worker")).unwrap())
    }
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    assert!((0..6000).any(|_| condition() || (sleep(Duration::from_millis(10)), false).1));
}

#[track_caller]
fn mentions(value: &Value, words: &str) {
    assert!(value.to_string().contains(words), "no `{words}` in {value}");
}

#[test]
fn a_page_has_a_bar_for_each_final_contents() {
    let machine = Machine::new().kernel("adds", "red.global.add.u32 [calls], 2;");
    machine.run("adds.ptx --arg=buf:i32:10=iota --seconds=0.5 --report=run.html", 0);
    let page = fs::read_to_string(machine.0.path().join("run.html")).unwrap();
    assert_eq!(page.matches(r#"class="solid blue"/>"#).count(), 2, "{page}");
    assert!(page.contains(">arg0[8..10] = 8 11</tspan>") && page.contains("calls = 42"), "{page}");
}

#[test]
fn each_launch_starts_from_the_initial_contents_and_its_result_is_counted() {
    let machine = Machine::new().kernel("adds", "red.global.add.u32 [calls], 2;");
    let report = &machine.run("adds.ptx --arg=buf:i32:10=iota --seconds=0.5", 0)[0];
    let launches = report["observations"].as_u64().unwrap();
    let entry = |value: i32, count: u64| {
        let outcome = json!({"arg0[8]": 8, "arg0[9]": value, "calls": 42});
        json!({"outcome": outcome, "count": count, "allowed": null, "standing": "unjudged"})
    };
    let expected = [entry(10, launches - launches / 3), entry(11, launches / 3)];
    assert_eq!(report["histogram"], json!(expected[..if launches < 3 { 1 } else { 2 }]));
    assert!(report["seconds"].as_f64().unwrap() >= 0.5);
    mentions(&report["notes"], "this proves nothing");
}

#[test]
fn what_is_made_up_is_stated() {
    let machine = Machine::new().kernel("measures", "st.shared.u8 [dynamic], 0;");
    let report = &machine.run("measures.ptx --seconds=0.01", 0)[0];
    assert_eq!(report["histogram"][0]["outcome"]["arg0[0]"], 99_000);
    mentions(&report["assumptions"], "its own zeroed buffer of 1048576 bytes");
    mentions(&report["assumptions"], "as large as the hardware allows (99000 bytes)");
    let report = &machine.run("measures.ptx --seconds=0.01 --shared=7 --arg=buf:u8:5=uninit", 0)[0];
    let outcome = json!({"arg0[0]": 7, "arg0[1]": 0, "arg0[2]": 0, "arg0[3]": 0, "arg0[4]": 0xa5});
    assert_eq!(report["histogram"][0]["outcome"], outcome);
    assert_eq!(report["assumptions"], json!(["each byte of `arg0` starts as 0xa5"]));
}

#[test]
fn a_file_as_people_save_it_runs() {
    let machine = Machine::new().kernel("k", "// Größe");
    let ptx = fs::read_to_string(machine.0.path().join("k.ptx")).unwrap() + r#".file 1 "é\"\\""#;
    machine.write("saved.PTX", &format!("\u{feff}{}", ptx.replace('\n', "\r\n")));
    machine.run("saved.PTX --seconds=0.01", 0);
}

#[test]
fn faults_are_located_and_do_not_spoil_later_files() {
    let machine = Machine::new().kernel("asserts", "").kernel("traps", "trap;").kernel("misaligns", "");
    let machine = machine.kernel("quiet", "");
    let reports = machine.run("asserts.ptx traps.ptx misaligns.ptx quiet.ptx --arg=buf:4", 1);
    let faults: Vec<_> = reports.iter().map(|report| &report["faults"][0]).collect();
    let kinds: Vec<_> = faults.iter().map(|fault| fault["kind"].as_str()).collect();
    assert_eq!(kinds, [Some("assertion"), Some("assertion"), Some("undefined"), None]);
    let location = json!({"file": "k.cu", "line": 2, "thread": "block 0, thread 3", "action": "fails it"});
    assert_eq!(faults[0]["locations"], json!([location]));
    mentions(faults[0], "in launch 5,");
    assert_eq!(faults[1]["locations"][0]["line"], 7);
    assert_eq!(reports[3]["verdict"], "ok");
}

#[test]
fn a_write_past_the_end_is_a_fault_only_if_the_size_is_the_users() {
    let machine = Machine::new().kernel("overflows", "");
    mentions(&machine.run("overflows.ptx --seconds=0.01", 3)[0]["gaps"], "past the 1048576 bytes that were made up");
    mentions(&machine.run("overflows.ptx --seconds=0.01 --arg=buf:1048576", 1)[0]["faults"], "outside `arg0`");
    machine.run("overflows.ptx --seconds=0.01 --arg=buf:1048580", 0);
}

#[test]
fn what_cannot_run_is_an_error_with_its_cause() {
    let machine = Machine::new().kernel("k", "").kernel("bad", "frobnicate;").kernel("too_big", "");
    let machine = machine.kernel("crashes", "");
    for (arguments, words) in [
        ("bad.ptx", r#"known instruction","locations":[{"file":"bad.ptx","line":7}],"help":"this GPU is sm_90"#),
        ("too_big.ptx", "the GPU refuses this launch"),
        ("crashes.ptx", "ended without a result (signal: 6"),
        ("k.ptx --shared=99001", "more than the 99000 bytes"),
        ("k.ptx --arg=buf:2000000000", "at most 1 GiB"),
        ("k.ptx --arg=1 --arg=2", "takes 1 argument"),
        ("k.ptx --block=1025", "CUDA allows"),
        ("k.ptx --kernel=other", "there is no kernel `other`"),
        ("k.toml", "cannot be run"),
    ] {
        mentions(&machine.run(arguments, 2)[0]["error"], words);
    }
}

#[test]
fn a_kernel_that_overruns_is_ended_and_later_files_still_run() {
    let machine = Machine::new().kernel("hangs", "").kernel("quiet", "").kernel("blocks", "");
    let reports = machine.run("hangs.ptx quiet.ptx blocks.ptx --time-limit=0.3", 3);
    mentions(&reports[0]["gaps"], "the time limit of 0.3 s ran out with launch 1 still running");
    assert!(!machine.worker().exists());
    assert_eq!(reports[1]["verdict"], "ok", "a limit below `--seconds` only shortens the run");
    mentions(&reports[2]["gaps"], "with a launch still running, so the kernel was ended");
}

#[test]
fn an_interrupt_ends_the_kernel_and_is_reported() {
    let machine = Machine::new().kernel("hangs", "");
    let (child, worker) = machine.hang();
    // A terminal signals both.
    let kill = format!("kill -INT {} {}", child.id(), worker.file_name().unwrap().display());
    Command::new("sh").args(["-c", &kill]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    mentions(&reports(str::from_utf8(&output.stdout).unwrap())[0]["gaps"], "interrupted with launch 1 still running");
    assert!(!worker.exists());
}

#[test]
fn a_kernel_does_not_outlive_a_killed_scopewise() {
    let machine = Machine::new().kernel("hangs", "");
    let (mut child, worker) = machine.hang();
    child.kill().unwrap();
    child.wait().unwrap();
    // A zombie has no working directory.
    eventually(|| !worker.join("cwd").exists());
}

#[test]
fn a_cluster_reaches_the_driver_with_the_attribute_that_its_size_needs() {
    let machine = Machine::new().kernel("clusters", "");
    let ptx = fs::read_to_string(machine.0.path().join("clusters.ptx")).unwrap();
    machine.write("fixed.ptx", &ptx.replace(") {", ") .reqnctapercluster 16 {"));
    for (arguments, blocks) in [("clusters.ptx --cluster=8", 8), ("clusters.ptx --cluster=16", 16), ("fixed.ptx", 16)] {
        let report = &machine.run(&format!("{arguments} --grid=16 --arg=buf:4 --seconds=0.01"), 0)[0];
        assert_eq!(report["histogram"][0]["outcome"]["arg0[0]"], blocks);
        assert_eq!(report["assumptions"].to_string().contains("NonPortable"), blocks > 8);
    }
}

#[test]
fn newer_ptx_and_leaked_tensor_memory_are_explained() {
    let machine = Machine::new().kernel("leaks", "");
    let fault = &machine.run("leaks.ptx", 1)[0]["faults"][0];
    assert_eq!(fault["kind"], "undefined");
    mentions(&fault["help"], "tcgen05.dealloc");

    machine.write("new.ptx", ".version 99.0\n.target sm_90\n.address_size 64\n.entry k() { ret; }");
    let help = &machine.run("new.ptx", 2)[0]["error"]["help"];
    ["update the driver", "its driver is for CUDA 12.4"].iter().for_each(|words| mentions(help, words));
}

#[test]
fn text_has_the_sources_names_and_json_keeps_its_keys() {
    let machine = Machine::new().kernel("adds", ".file 1 \"k.cu\" .loc 1 1 1 red.global.add.u32 [%a], 2;");
    machine.write("k.cu", "extern \"C\" __global__ void adds(int *sums) { atomicAdd(sums, 2); }");
    let [text, _] = expect(&mut machine.command("run adds.ptx --seconds=0.01"), 0);
    assert!(text.contains("sums[8..16] =") && !text.contains("arg0"), "{text}");
    assert_eq!(machine.run("adds.ptx --seconds=0.01", 0)[0]["histogram"][0]["outcome"]["arg0[8]"], 0);
    assert_eq!(machine.run("adds.ptx --seconds=0.01 --arg=a=buf", 0)[0]["histogram"][0]["outcome"]["a[8]"], 0);
}
