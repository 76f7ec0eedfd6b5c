//! Turns `--model` into a model.

use crate::files;
use scopewise_model::Model;
use scopewise_program::InputError;
use scopewise_report::Failure;
use std::cell::OnceCell;
use std::path::Path;

pub const DEFAULT: &str = "ptx";

pub struct Choice {
    /// As the user gave it: a built-in name, or a path that ends in `.cat`.
    pub name: String,
    pub model: Model,
}

impl Choice {
    pub fn load(name: &str) -> Result<Choice, Failure> {
        let path = Path::new(name);
        let model = if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cat")) {
            read(path).map_err(|mut error| {
                error.message = format!("in the model `{name}`: {}", error.message);
                Failure { file: Some(name.to_owned()), ..error.into() }
            })?
        } else {
            Model::builtin(name).ok_or_else(|| {
                InputError::new(format!("there is no model `{name}`"))
                    .help(format!("give {}, or the path of a .cat file", Model::BUILTIN.join(", ")))
            })?
        };
        Ok(Choice { name: name.to_owned(), model })
    }
}

fn read(path: &Path) -> Result<Model, InputError> {
    // An include that exists but cannot be read must not give way to the built-in file of that name.
    let unreadable = OnceCell::new();
    let include = |name: &str| {
        let file = Some(path.with_file_name(name)).filter(|file| file.exists())?;
        let note = |error| unreadable.set(InputError::new(format!("cannot include `{name}`: {error}")));
        files::read_text(&file).map_err(note).ok()
    };
    let model = Model::parse(&files::read_text(path)?, &include);
    unreadable.into_inner().map_or(model, Err)
}
