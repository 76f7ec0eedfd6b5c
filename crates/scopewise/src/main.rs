//! Proves or refutes the synchronisation of GPU kernels.

fn main() {}
