//! The program form that every front end produces, and the interpreter that turns one of its threads into events.
//!
//! Nothing here knows a memory model or a schedule.

pub mod alu;
mod code;
mod instr;
pub mod memory;
mod program;
mod source;
mod sync;
mod value;

pub use code::Code;
pub use instr::*;
pub use program::*;
pub use source::*;
pub use sync::*;
pub use value::*;
