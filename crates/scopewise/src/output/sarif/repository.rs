//! Lines of files, as SARIF refers to them.

use super::fingerprint;
use crate::files;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use scopewise_report::code_span;
use serde_json::{Value, json};
use std::cell::OnceCell;
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

/// What relative URIs start from.
pub const ROOT: &str = "%SRCROOT%";
/// All but the unreserved characters of RFC 3986.
const ENCODED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub struct Repository {
    root: PathBuf,
    files: HashMap<String, Rc<File>>,
}

struct File {
    uri: String,
    is_inside: bool,
    /// Empty if it cannot be read.
    text: String,
    line_hashes: OnceCell<Vec<(u64, u32)>>,
}

/// A line of a file.
#[derive(Clone)]
pub struct Line {
    file: Rc<File>,
    number: u32,
}

/// GitHub shows nothing at a symbolic link.
fn resolve(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

fn uri(path: &Path) -> String {
    let part = |part: Component<'_>| match part {
        Component::RootDir => None,
        Component::Prefix(drive) => Some(drive.as_os_str().to_string_lossy().replace(r"\\?\", "")),
        _ => Some(percent_encode(part.as_os_str().as_encoded_bytes(), ENCODED).to_string()),
    };
    let parts = path.components().filter_map(part).collect::<Vec<_>>().join("/");
    if path.is_absolute() { format!("file:///{parts}") } else { parts }
}

impl Repository {
    /// The git checkout that `directory` is in, or else that directory.
    pub fn around(directory: &Path) -> Repository {
        let directory = resolve(&Path::new(".").join(directory));
        let root = directory.ancestors().find(|above| above.join(".git").exists()).unwrap_or(&directory);
        Repository { root: root.to_owned(), files: HashMap::new() }
    }

    pub fn uri(&self) -> String {
        let uri = uri(&self.root);
        if uri.ends_with('/') { uri } else { uri + "/" }
    }

    /// That line of the file that a report calls `name`, whether or not there is one.
    pub fn line(&mut self, name: &str, number: u32) -> Line {
        let file = self.files.entry(name.to_owned()).or_insert_with(|| {
            let path = resolve(Path::new(name));
            let relative = path.strip_prefix(&self.root).ok().filter(|relative| !relative.as_os_str().is_empty());
            // A device or a pipe might never end.
            let bytes = path.is_file().then(|| files::read_bytes(&path).ok()).flatten().unwrap_or_default();
            Rc::new(File {
                uri: uri(relative.unwrap_or(&path)),
                is_inside: relative.is_some(),
                text: String::from_utf8_lossy(&bytes).into_owned(),
                line_hashes: OnceCell::new(),
            })
        });
        Line { file: Rc::clone(file), number }
    }
}

impl Line {
    fn text(&self) -> Option<&str> {
        self.file.text.trim_start_matches('\u{feff}').lines().nth(self.number.checked_sub(1)? as usize)
    }

    pub fn exists(&self) -> bool {
        self.text().is_some()
    }

    pub fn is_in_repository(&self) -> bool {
        self.file.is_inside
    }

    pub fn artifact(&self) -> Value {
        let File { uri, is_inside, .. } = &*self.file;
        if *is_inside { json!({"uri": uri, "uriBaseId": ROOT}) } else { json!({"uri": uri}) }
    }

    /// A location that covers the line's code. GitHub wants all four bounds.
    pub fn location(&self) -> Value {
        let text = self.text().unwrap_or_default();
        let code = code_span(text);
        let [start, end] = [code.start, code.end].map(|offset| text[..offset].encode_utf16().count() + 1);
        let region = json!({"startLine": self.number, "startColumn": start, "endLine": self.number, "endColumn": end});
        json!({"physicalLocation": {"artifactLocation": self.artifact(), "region": region}})
    }

    pub fn line_hash(&self) -> String {
        let hashes = self.file.line_hashes.get_or_init(|| fingerprint::line_hashes(&self.file.text));
        let (hash, count) = hashes.get((self.number as usize).saturating_sub(1)).copied().unwrap_or_default();
        format!("{hash:x}:{count}")
    }

    /// The file, the line's code, and how many lines before it have the same. Editing other lines does not change it.
    pub fn identity(&self) -> String {
        let code = |line: &str| line[code_span(line)].split_whitespace().collect::<String>();
        let own = code(self.text().unwrap_or_default());
        let before = self.file.text.lines().take((self.number as usize).saturating_sub(1));
        format!("{} {own} {}", self.file.uri, before.filter(|line| code(line) == own).count())
    }
}
