//! Memory models in the cat language, and their interpreter.
