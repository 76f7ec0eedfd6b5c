//! Finds the paths that a glob stands for.

use crate::files;
use ::glob::Pattern;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, DirEntry};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

/// What a glob stands for.
#[derive(Default)]
pub struct Expansion {
    /// Its files and directories.
    pub paths: BTreeSet<PathBuf>,
    /// The directories that might hold more and cannot be read, with the cause.
    pub unreadable: BTreeMap<PathBuf, String>,
}

/// What `pattern` names from `directory`. As in a shell, a wildcard passes over names that start with a dot.
pub fn expand(directory: &Path, pattern: &str) -> Result<Expansion, String> {
    let mut found = Expansion { paths: [directory.to_owned()].into(), ..Expansion::default() };
    let parts: Vec<_> = Path::new(pattern).components().filter(|&part| part != Component::CurDir).collect();
    // A file may really be called `x[1].cu`.
    let literal = Some(directory.join(PathBuf::from_iter(&parts))).filter(|path| on_disk(path).exists());
    for part in parts {
        let (text, parents) = (part.as_os_str().to_string_lossy(), std::mem::take(&mut found.paths));
        if text == "**" {
            found.add_descendants(parents);
        } else if matches!(part, Component::Normal(_)) && is_pattern(&text) {
            match Pattern::new(&text) {
                Ok(pattern) => parents.iter().for_each(|parent| found.add_children(parent, &pattern)),
                Err(_) if literal.is_some() => {}
                Err(error) => return Err(format!("`{text}` is not a glob: {}", error.msg)),
            }
        } else {
            for parent in parents {
                let path = parent.join(part);
                let is_there = found.look(&parent, path.symlink_metadata()).is_some();
                found.paths.extend(is_there.then_some(path));
            }
        }
    }
    found.paths.extend(literal);
    Ok(found)
}

pub fn is_pattern(text: &str) -> bool {
    text.contains(['*', '?', '['])
}

/// The working directory is the empty path, which the system does not take.
fn on_disk(path: &Path) -> PathBuf {
    Path::new(".").join(path)
}

pub fn entries(directory: &Path) -> io::Result<Vec<DirEntry>> {
    fs::read_dir(on_disk(directory))?.collect()
}

fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

impl Expansion {
    /// What a look into `directory` gave. Only what is surely not there is passed over without a word.
    fn look<T>(&mut self, directory: &Path, result: io::Result<T>) -> Option<T> {
        if let Err(error) = &result
            && !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
        {
            self.unreadable.insert(directory.to_owned(), files::describe(error));
        }
        result.ok()
    }

    fn add_children(&mut self, parent: &Path, pattern: &Pattern) {
        let entries = self.look(parent, entries(parent)).unwrap_or_default();
        let visible = entries.iter().filter(|entry| pattern.as_str().starts_with('.') || !is_hidden(entry));
        let names = visible.map(DirEntry::file_name).filter(|name| pattern.matches(&name.to_string_lossy()));
        self.paths.extend(names.map(|name| parent.join(name)));
    }

    /// Adds the paths themselves, and every directory below them. Each link is followed once, unless it leads upwards.
    fn add_descendants(&mut self, mut pending: BTreeSet<PathBuf>) {
        let mut followed = BTreeSet::new();
        while let Some(parent) = pending.pop_first() {
            for entry in self.look(&parent, entries(&parent)).iter().flatten().filter(|entry| !is_hidden(entry)) {
                let path = parent.join(entry.file_name());
                let Some(kind) = self.look(&path, entry.file_type()) else { continue };
                let link = kind.is_symlink().then(|| self.look(&path, outward_link(entry))).flatten().flatten();
                if kind.is_dir() || link.is_some_and(|link| followed.insert(link)) {
                    pending.insert(path);
                }
            }
            self.paths.insert(parent);
        }
    }
}

/// Where a link really is, if it leads to a directory that does not hold it.
fn outward_link(entry: &DirEntry) -> io::Result<Option<PathBuf>> {
    let target = entry.path().canonicalize()?;
    let link = entry.path().with_file_name(".").canonicalize()?.join(entry.file_name());
    Ok((target.is_dir() && !link.starts_with(target)).then_some(link))
}
