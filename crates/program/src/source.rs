//! Where instructions and errors come from.

use std::fmt;
use std::sync::Arc;

/// A position in a source file.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The path as the compiler recorded it.
    pub file: Arc<str>,
    /// Counted from 1.
    pub line: u32,
    /// Counted from 1; 0 if not known.
    pub column: u32,
}

/// The origin of an instruction.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Site {
    /// Its line in the text that the front end read, from 1.
    pub line: u32,
    /// Its opcode as written, such as `ld.acquire.gpu.b32`.
    pub opcode: Arc<str>,
    /// The source lines it was compiled from, innermost call first. Empty without line information.
    pub frames: Arc<[Place]>,
}

/// An index into the sites of one [`Code`](crate::Code).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct SiteId(pub u32);

/// The input or the call is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputError {
    /// The line at fault, from 1; `None` if no line is to blame.
    pub line: Option<u32>,
    /// The cause, in lower case and without a full stop.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

impl InputError {
    /// An error that belongs to no line.
    pub fn new(message: impl Into<String>) -> Self {
        Self { line: None, message: message.into(), help: None }
    }

    /// An error at `line`.
    pub fn at(line: u32, message: impl Into<String>) -> Self {
        Self { line: Some(line), ..Self::new(message) }
    }

    /// Adds advice.
    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "line {line}: {}", self.message),
            None => f.write_str(&self.message),
        }
    }
}

impl std::error::Error for InputError {}
