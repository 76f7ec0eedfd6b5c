//! `--report`: the file that gets a page or a picture.

use crate::files;
use scopewise_report::{Report, SIGNATURE, to_html, to_svg};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

/// How much of an existing file is read to tell what it is.
const HEAD_BYTES: u64 = 1024;

/// A file that is known to be writable, and the reports for it so far.
pub struct Picture {
    path: PathBuf,
    render: fn(&[Report]) -> String,
    reports: Vec<Report>,
}

impl Picture {
    /// Refuses a path now, so that no search is wasted. It changes no file.
    pub fn new<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<Picture, String> {
        let render = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("html" | "htm") => to_html,
            Some("svg") => to_svg,
            _ => return Err(refusal(path, "its name must end in .html for a page, or in .svg for the picture alone")),
        };
        let real = fs::canonicalize(path).ok();
        if real.is_some() && inputs.into_iter().any(|input| fs::canonicalize(input).ok() == real) {
            return Err(refusal(path, "it is an input"));
        }
        check_writable(path).map_err(|error| refusal(path, &files::describe(&error)))?;
        Ok(Picture { path: path.to_owned(), render, reports: Vec::new() })
    }

    pub fn add(&mut self, report: Report) {
        self.reports.push(report);
    }

    pub fn write(self) -> Result<(), String> {
        // The search may have taken long, and `--output` may have written there since.
        check_writable(&self.path)
            .and_then(|()| files::replace(&self.path, &(self.render)(&self.reports)))
            .map_err(|error| refusal(&self.path, &files::describe(&error)))
    }
}

fn refusal(path: &Path, cause: &str) -> String {
    format!("cannot write the report to `{}`: {cause}", path.display())
}

/// Only an empty file or an earlier report is replaced.
fn check_writable(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let directory = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
            if !directory.is_dir() {
                return Err(io::Error::other("its directory does not exist"));
            }
            // The library's own message names the temporary file.
            tempfile::tempfile_in(directory).map(drop).map_err(|error| error.kind().into())
        }
        Err(error) => Err(error),
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not an ordinary file")),
        Ok(_) => {
            let mut head = Vec::new();
            File::options().read(true).write(true).open(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
            let head = String::from_utf8_lossy(&head);
            let first_tag = head.split_inclusive('>').find(|tag| !tag.contains("<!DOCTYPE"));
            if head.is_empty() || first_tag.is_some_and(|tag| tag.ends_with(SIGNATURE)) {
                return Ok(());
            }
            Err(io::Error::other("it exists, and scopewise did not write it; remove it, or choose another name"))
        }
    }
}
