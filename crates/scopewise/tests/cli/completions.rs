//! `scopewise completions`.

use crate::Project;

#[test]
fn every_shell_gets_the_public_commands() {
    let project = Project::new();
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let run = project.call(&["completions", shell]);
        run.expect(0, &["explain", "time-limit"]);
        assert!(!run.stdout.contains("worker"), "{shell}");
    }
    project.call(&["completions", "zsh"]).expect(0, &["amdgpu; _files}"]);
    project.call(&["completions", "fish"]).expect(0, &["-F -a \"single-gpu"]);
    project.call(&["completions", "csh"]).expect(2, &["bash"]);
}

#[cfg(target_os = "linux")]
#[test]
fn bash_completes_commands_options_names_and_files() {
    let project = Project::new();
    project.write("script", project.call(&["completions", "bash"]).stdout);
    let ask = r#"source ./script; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _scopewise scopewise "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}""#;
    for (typed, offered) in [
        ("exp", "explain"),
        ("explain ra", "race"),
        ("check --coop", "--cooperative"),
        ("check --format s", "sarif"),
        ("check --model ptx-", "ptx-6.0"),
        ("check --platform grace", "grace-hopper"),
        ("check --project rac", "race.ptx"),
        ("mapping asp", "asplos19"),
        // With no offer, bash falls back on the names of files.
        ("check --model my", ""),
    ] {
        let mut bash = std::process::Command::new("bash");
        bash.current_dir(project.0.path()).args(["-c", ask, "bash", "scopewise"]).args(typed.split(' '));
        assert_eq!(crate::Run::from(bash.output().unwrap()).stdout.trim(), offered, "{typed}");
    }
}
