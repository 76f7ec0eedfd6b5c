//! Runs a litmus test on real GPUs, millions of instances at a time. Nothing here knows a memory model.
//!
//! A [`Plan`] says who runs what, and makes the PTX and the reproducer without a driver. A [`Harness`] runs it in
//! rounds. In a round the test kernels and the CPU threads run every instance once, each on locations of its own; then
//! the tally kernel counts the outcomes and resets the locations. Kernel boundaries order the two, so the test kernels
//! need no fence besides the test's.

mod barriers;
mod cpu;
mod harness;
mod layout;
mod parameters;
mod plan;
mod ptx;
mod reproducer;
mod tally;
#[cfg(test)]
mod tests;
mod tune;

pub use harness::{Error, Harness};
pub use parameters::Parameters;
pub use plan::Plan;
pub use tally::Tally;
pub use tune::{Goal, Measurement, Schedule};
