//! Every format gives the same result however a file of it was saved.

use crate::{Project, Run};
use serde_json::Value;
use std::process::Command;

const COMMENT: &str = "Größe → 同期 😀";

macro_rules! text_of {
    ($path:literal) => {
        include_str!(concat!("../../../../", $path))
    };
}

/// Each with what starts a comment in it.
const FILES: [(&str, &str, &str); 11] = [
    ("reduce.ptx", "//", text_of!("examples/reduce.ptx")),
    ("lock.ll", ";", text_of!("tests/hip/spinlock_no_acquire.bad.clang16.ll")),
    ("ptx.litmus", "//", text_of!("examples/message_passing.litmus")),
    ("c.litmus", "//", text_of!("examples/mapping/C-message-passing.litmus")),
    ("model.cat", "//", text_of!("crates/model/models/ptx.cat")),
    ("handoff.ptx", "//", text_of!("examples/scenarios/handoff.ptx")),
    ("scenario.toml", "#", text_of!("examples/scenarios/peer_flag.toml")),
    ("platform.toml", "#", text_of!("crates/platform/platforms/pcie-peers.toml")),
    ("table.toml", "#", text_of!("examples/mapping/relaxed-store.toml")),
    ("probe.ptx", "//", text_of!("crates/mapping/tests/fixtures/nvcc.ptx")),
    ("scopewise.toml", "#", "[[check]]\nfile = \"reduce.ptx\"\nlaunch = [\n  { grid = 2, block = 64 },\n]\n"),
];

const TOPOLOGY: &str = "$ nvidia-smi topo -p2p a\n    GPU0 GPU1\nGPU0 X NS\nGPU1 OK X\n";

/// The results of commands that together read every file, after `save` has had each with its start of a comment.
fn results(save: impl Fn(&str, &str) -> String) -> Vec<(i32, Value)> {
    let project = Project::new();
    for (name, comment, text) in FILES {
        project.write(name, save(&text.replace("handoff.cu", "handoff.ptx").replace('\t', " "), comment));
    }
    // What `nvidia-smi` prints has no comments, but people write around it.
    project.write(
        "topology.txt",
        save("mine\n", "#") + save(TOPOLOGY, "").replace(COMMENT, "").trim_start_matches('\u{feff}'),
    );
    let commands = [
        "check reduce.ptx --grid=2 --block=64",
        "check lock.ll --grid=2",
        "check ptx.litmus --model=model.cat",
        "check c.litmus",
        "check scenario.toml --platform=platform.toml",
        "check",
        "mapping table.toml --test=c.litmus",
        "mapping probe.ptx --test=c.litmus",
        "probe --atomics=topology.txt",
    ];
    let run = |words: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_scopewise"));
        command.env_clear().current_dir(project.0.path()).args(words.split(' '));
        if words.starts_with("probe") {
            let run = Run::from(command.output().unwrap());
            return (run.status.unwrap(), run.stdout.into());
        }
        let run = Run::from(command.arg("--format=json").output().unwrap());
        let report = &run.reports()[0];
        (run.status.unwrap(), ["verdict", "faults", "gaps", "outcomes", "error"].map(|key| report[key].clone()).into())
    };
    commands.map(run).into()
}

#[test]
fn crlf_a_byte_order_mark_tabs_and_comments_change_nothing() {
    let clean = results(|text, _| text.to_owned());
    assert_eq!(clean.iter().map(|result| result.0).collect::<Vec<_>>(), [1, 1, 0, 0, 1, 1, 0, 0, 0], "{clean:#?}");

    // Blanks inside a string or a comment are part of what it says.
    let tabs = |line: &str| {
        let (code, rest) = line.split_at(line.find(['"', '#']).or(line.find("(*")).unwrap_or(line.len()));
        code.replace(' ', "\t") + rest
    };
    assert_eq!(results(|text, _| text.replace('\n', "\r\n")), clean);
    assert_eq!(results(|text, _| format!("\u{feff}{text}")), clean);
    assert_eq!(results(|text, _| text.split_inclusive('\n').map(tabs).collect()), clean);
    assert_eq!(results(|text, comment| text.replace('\n', &format!(" {comment} {COMMENT}\n"))), clean);
}
