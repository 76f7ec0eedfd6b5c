//! Reads litmus tests into scopewise programs.
