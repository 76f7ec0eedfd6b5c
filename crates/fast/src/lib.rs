//! The fast search: every execution of a kernel launch under the PTX model.
