//! The exact search: every execution of a small program under any cat model.
