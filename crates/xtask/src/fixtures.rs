//! The committed PTX: nvcc's output, less what is bulky or particular to one machine.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::thread;
use xtask::{EXPLAIN_DIRECTORY, FIXTURE_DIRECTORIES, Result, UNLABELLED_DIRECTORIES, files, read, root};

/// Where the fixtures say that the toolkit is.
const TOOLKIT_INCLUDE: &str = "/usr/local/cuda/include/";
/// Stands for the mangled name of every inlined function; those names are most of the output.
const NO_NAME: &str = "$L__info_string0";
/// In the names of internal variables, these come before eight digits of a hash of the source's absolute path.
const HASHED_PREFIXES: [&str; 2] = ["_INTERNAL_", "_GLOBAL__N__"];

pub fn run(check: bool, only: &str) -> Result<()> {
    let mut sources = Vec::new();
    for directory in FIXTURE_DIRECTORIES.into_iter().chain(UNLABELLED_DIRECTORIES).chain([EXPLAIN_DIRECTORY]) {
        sources.extend(files(&root().join(directory), &["cu"])?);
    }
    sources.retain(|source| source.strip_prefix(root()).is_ok_and(|path| path.starts_with(only)));
    let mut stale = Vec::new();
    for batch in sources.chunks(thread::available_parallelism()?.get()) {
        let compiled: Vec<_> = thread::scope(|scope| {
            let spawn = |source| scope.spawn(move || compile(source).map_err(|error| error.to_string()));
            let compilers: Vec<_> = batch.iter().map(|source| spawn(source)).collect();
            compilers.into_iter().map(|compiler| compiler.join().expect("compiling does not panic")).collect()
        });
        for (source, ptx) in batch.iter().zip(compiled) {
            let (fixture, ptx) = (source.with_extension("ptx"), compact(&ptx?));
            if read(&fixture).ok().as_ref() != Some(&ptx) {
                stale.push(fixture.strip_prefix(root())?.display().to_string());
                if !check {
                    fs::write(&fixture, ptx)?;
                }
            }
        }
    }
    if check && !stale.is_empty() {
        return Err(format!("stale fixtures; run `cargo xtask fixtures`: {}", stale.join(", ")).into());
    }
    println!("{} fixtures, {} rewritten", sources.len(), stale.len());
    Ok(())
}

/// Compiles from the source's own directory, so that `assert` embeds no more than the file's name.
pub fn compile(source: &Path) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let ptx = scratch.path().join("out.ptx");
    let (directory, name) = source.parent().zip(source.file_name()).ok_or("a source must be a file")?;
    let output = Command::new(crate::nvcc())
        .current_dir(directory)
        .args(["-ptx", "-lineinfo", "-arch=sm_90"])
        .arg(name)
        .arg("-o")
        .arg(&ptx)
        .output()
        .map_err(|error| format!("cannot run nvcc; set CUDACXX to its absolute path: {error}"))?;
    if !output.status.success() {
        return Err(format!("{}: {}", source.display(), String::from_utf8_lossy(&output.stderr)).into());
    }
    read(&ptx)
}

fn compact(ptx: &str) -> String {
    let (code, names) = ptx.split_once("\t.section\t.debug_str").unwrap_or((ptx, ""));
    let lines = code.lines().map(str::trim_end).filter(|line| !line.is_empty() && !line.ends_with("inline asm"));
    let mut text: String = lines.map(|line| portable(line) + "\n").collect();
    if !names.is_empty() {
        text += &format!("\t.section\t.debug_str\n\t{{\n{NO_NAME}:\n.b8 0\n\t}}\n");
    }
    text
}

fn portable(line: &str) -> String {
    if let Some((directive, path)) = line.split_once('"').filter(|_| line.starts_with("\t.file")) {
        return match path.split_once("/include/") {
            Some((_, header)) => format!("{directive}\"{TOOLKIT_INCLUDE}{header}"),
            None => format!("{directive}\"{}", path.rsplit('/').next().unwrap_or(path)),
        };
    }
    if let Some((place, rest)) = line.split_once("function_name ")
        && let Some((_, caller)) = rest.split_once(',')
    {
        return format!("{place}function_name {NO_NAME},{caller}");
    }
    let mut unhashed = line.to_owned();
    for (index, prefix) in HASHED_PREFIXES.iter().flat_map(|prefix| line.match_indices(prefix)) {
        unhashed.replace_range(index + prefix.len()..index + prefix.len() + 8, "00000000");
    }
    unhashed
}
