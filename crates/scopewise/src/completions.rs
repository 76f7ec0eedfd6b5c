//! `scopewise completions`.

use crate::{explain, output};
use clap::builder::PossibleValuesParser;
use clap::{Arg, Command, ValueHint};
use clap_complete::Shell;
use scopewise_mapping::Table;
use scopewise_model::Model;
use scopewise_platform::Platform;
use scopewise_report::Verdict;

#[derive(clap::Args)]
#[command(after_help = "For bash, put `source <(scopewise completions bash)` in ~/.bashrc.")]
pub struct Args {
    /// The shell to print a script for
    #[arg(value_enum)]
    shell: Shell,
}

pub fn run(args: &Args, cli: &Command) -> Verdict {
    let visible = cli.get_subcommands().filter(|command| !command.is_hide_set());
    let commands = visible.map(|command| command.clone().mut_args(with_hint));
    let mut cli = Command::new("scopewise").version(env!("CARGO_PKG_VERSION")).subcommands(commands);
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, "scopewise", &mut script);
    let script = String::from_utf8_lossy(&script).into_owned();
    output::print(&built_ins().iter().fold(script, |script, (_, names)| with_files(args.shell, script, names)))
}

/// The values that are a built-in name or a path, by what the help calls them.
fn built_ins() -> [(&'static str, Vec<&'static str>); 3] {
    [
        ("MODEL", Model::BUILTIN.to_vec()),
        ("PLATFORM", Platform::builtin_names().collect()),
        ("TABLE", Table::built_in_names().collect()),
    ]
}

/// The real parser cannot list these names, since it takes paths as well and words its own errors.
fn with_hint(arg: Arg) -> Arg {
    let names = match arg.get_value_names().and_then(|names| names.first()).map_or("", |name| name.as_str()) {
        "DIR" => return arg.value_hint(ValueHint::DirPath),
        "KIND" => explain::PAGES.iter().map(|page| page.name).collect(),
        value if let Some((_, names)) = built_ins().into_iter().find(|(name, _)| *name == value) => names,
        _ => return arg,
    };
    arg.value_parser(PossibleValuesParser::new(names))
}

/// clap offers names or files, never both. Only bash falls back on files by itself.
fn with_files(shell: Shell, script: String, names: &[&str]) -> String {
    let (first, all) = (names[0], names.join(" "));
    match shell {
        Shell::Zsh => script.replace(&format!(":({all})'"), &format!(":{{compadd {all}; _files}}'")),
        Shell::Fish => script.replace(&format!(" -f -a \"{first}\\t"), &format!(" -F -a \"{first}\\t")),
        _ => script,
    }
}
