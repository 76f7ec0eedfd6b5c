//! Finding and calling nvcc, with scripts in its place. `cargo xtask compiler` tries the real one.

use crate::{ARGS, Project, Run};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

fn install(project: &Project, path: &str, script: &str) {
    project.write(path, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(project.0.path().join(path), Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn without_nvcc_the_error_says_how_to_get_it() {
    let project = Project::new();
    project.write("k.cu", "");
    project.check(&["k.cu"]).expect(2, &["needs nvcc", "pip install", "--nvcc"]);
    project.check(&["k.cu", "--nvcc", "./absent"]).expect(2, &["cannot run `./absent`", "pip install"]);
}

#[test]
fn the_flag_comes_before_the_variables_and_those_before_the_path() {
    let project = Project::new();
    project.write("k.cu", "");
    let variables = [("CUDACXX", "a/bin/nvcc"), ("CUDA_HOME", "b"), ("CUDA_PATH", "c"), ("PATH", "d/bin")];
    for name in ["a", "b", "c", "d"] {
        install(&project, &format!("{name}/bin/nvcc"), &format!("echo 'nvcc fatal   : this is {name}'; exit 1"));
    }
    let check = |args, skip| Run::from(project.command(args).envs(variables.into_iter().skip(skip)).output().unwrap());
    check(&["k.cu", "--nvcc", "c/bin/nvcc"], 0).expect(2, &["nvcc failed: this is c"]);
    for (skip, name) in ["a", "b", "c", "d"].into_iter().enumerate() {
        check(&["k.cu"], skip).expect(2, &[&format!("nvcc failed: this is {name}")]);
    }
}

#[test]
fn a_compile_error_is_shown_at_its_line() {
    let project = Project::new();
    project.write("k.cu", "#include \"lib.h\"\n");
    project.write("lib.h", "\nint x = y;\n");
    install(&project, "nvcc", "echo 'lib.h(2): error: identifier \"y\" is undefined' >&2; exit 2");
    project.check(&["k.cu", "--nvcc", "./nvcc"]).expect(2, &["--> lib.h:2", "int x = y;", "\"y\" is undefined"]);
}

#[test]
fn the_ptx_is_checked_and_no_name_is_on_the_command_line() {
    let project = Project::new();
    let name = "-a b $c `d`.cu";
    project.write(name, "");
    let script =
        r#"echo "$@" > call; for out; do :; done; while read -r line; do echo "$line"; done < race.ptx > "$out""#;
    install(&project, "nvcc", script);
    let options = ["--nvcc=./nvcc", "--block=2", "-I$c", "-DA=`d`", "--nvcc-flag", "-std=c++20", "--", name];
    project.check(&[&ARGS[..], &options].concat()).expect(1, &["fault[race]", name]);
    let call = fs::read_to_string(project.0.path().join("call")).unwrap();
    assert!(call.starts_with("-ptx -lineinfo -arch=sm_90 ") && call.contains(" -std=c++20 "), "{call}");
    assert!(!call.contains(['$', '`']), "{call}");
}
