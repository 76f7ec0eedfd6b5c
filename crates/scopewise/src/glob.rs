//! Finds the paths that a glob stands for.

use crate::files;
use ::glob::Pattern;
use std::collections::BTreeSet;
use std::fs::{self, DirEntry};
use std::path::{Component, Path, PathBuf};

/// The files and directories that `pattern` names from `directory`, sorted. As in a shell, a wildcard passes over
/// names that start with a dot, and `**` follows no link. A directory that cannot be read is an error, since it might
/// hold a match.
pub fn expand(directory: &Path, pattern: &str) -> Result<BTreeSet<PathBuf>, String> {
    let mut paths = BTreeSet::from([directory.to_owned()]);
    let parts: Vec<_> = Path::new(pattern).components().filter(|&part| part != Component::CurDir).collect();
    let literal = directory.join(PathBuf::from_iter(&parts));
    if on_disk(&literal).exists() {
        return Ok([literal].into());
    }
    for part in parts {
        let text = part.as_os_str().to_string_lossy();
        paths = if text == "**" {
            descendants(paths)?
        } else if matches!(part, Component::Normal(_)) && is_pattern(&text) {
            children(&paths, &text)?
        } else {
            paths.iter().map(|path| path.join(part)).filter(|path| path.symlink_metadata().is_ok()).collect()
        };
    }
    Ok(paths)
}

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// The working directory is the empty path, which the system does not take.
fn on_disk(path: &Path) -> PathBuf {
    Path::new(".").join(path)
}

/// What is in `path`, if that is a directory.
pub fn entries(path: &Path) -> Result<Vec<DirEntry>, String> {
    let path = on_disk(path);
    if !path.is_dir() {
        return Ok(Vec::new());
    }
    let entries = fs::read_dir(&path).and_then(Iterator::collect);
    entries.map_err(|error| format!("cannot read `{}`: {}", path.display(), files::describe(&error)))
}

fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

fn children(parents: &BTreeSet<PathBuf>, text: &str) -> Result<BTreeSet<PathBuf>, String> {
    let pattern = Pattern::new(text).map_err(|error| format!("`{text}` is not a glob: {}", error.msg))?;
    let mut found = BTreeSet::new();
    for parent in parents {
        let visible = entries(parent)?.into_iter().filter(|entry| text.starts_with('.') || !is_hidden(entry));
        let names = visible.map(|entry| entry.file_name()).filter(|name| pattern.matches(&name.to_string_lossy()));
        found.extend(names.map(|name| parent.join(name)));
    }
    Ok(found)
}

/// The paths themselves, and every directory below them.
fn descendants(mut found: BTreeSet<PathBuf>) -> Result<BTreeSet<PathBuf>, String> {
    let mut pending: Vec<_> = found.iter().cloned().collect();
    while let Some(parent) = pending.pop() {
        for entry in entries(&parent)? {
            let path = parent.join(entry.file_name());
            if !is_hidden(&entry) && entry.file_type().is_ok_and(|kind| kind.is_dir()) && found.insert(path.clone()) {
                pending.push(path);
            }
        }
    }
    Ok(found)
}
