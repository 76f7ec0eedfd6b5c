//! What a check found, as data, text and JSON.

mod finding;
mod progress;

pub use finding::*;
pub use progress::Progress;
