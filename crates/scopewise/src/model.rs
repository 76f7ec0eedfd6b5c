//! Turns `--model` into a model.

use scopewise_program::InputError;
use scopewise_report::Failure;

pub const DEFAULT: &str = "ptx";

pub struct Choice {
    /// As the user gave it.
    pub name: String,
}

impl Choice {
    pub fn load(name: &str) -> Result<Choice, Failure> {
        if !["ptx", "ptx-6.0"].contains(&name) {
            return Err(InputError::new(format!("there is no model `{name}`")).into());
        }
        Ok(Choice { name: name.to_owned() })
    }
}
