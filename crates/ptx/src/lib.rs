//! Reads PTX and a launch into a scopewise program.

pub mod arith;
