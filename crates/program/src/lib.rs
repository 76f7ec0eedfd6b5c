//! The program form that every front end produces, and the interpreter that turns one of its threads into events.
//!
//! Nothing here knows a memory model or a schedule.

pub mod alu;
mod caveat;
mod code;
mod coverage;
mod deps;
mod event;
mod fingerprint;
mod garbage;
mod instr;
pub mod mbarrier;
pub mod memory;
mod program;
mod semantics;
mod source;
mod sync;
mod thread;
mod timer;
mod value;
mod word;

pub use caveat::*;
pub use code::{Anonymity, Code, Role};
pub use coverage::Coverage;
pub use deps::{Dep, Deps, Marks, Usage};
pub use event::*;
pub use fingerprint::Fingerprint;
pub use garbage::*;
pub use instr::*;
pub use program::*;
pub use semantics::*;
pub use source::*;
pub use sync::*;
pub use thread::{Course, Thread};
pub use timer::{Decision, Terms};
pub use value::*;
pub use word::{Extent, Word};
