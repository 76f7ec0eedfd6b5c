//! From text to a [`Project`].

use crate::{At, Entry, KEYS, Project, Setting};
use scopewise_program::InputError;
use scopewise_scenario::reading::{Lines, Parsed, Table, Value, compiler, document, extent, suggest, text_at};
use std::time::Duration;

const VERSION: u64 = 1;
const MAX_BYTES: usize = 1 << 20;
const EXAMPLE: &str = "add a `[[check]]` with, say, `file = \"kernel.cu\"`, `grid = 2` and `block = 64`";

impl Project {
    /// Reads the text of a project file.
    pub fn parse(text: &str) -> Result<Project, InputError> {
        if text.len() > MAX_BYTES {
            return Err(InputError::new(format!("a project file has at most {} MiB", MAX_BYTES >> 20)));
        }
        let lines = Lines::of(text);
        let document = document(text, &lines)?;
        let top = Table::new(&document, 1, &lines);
        if let Some(source) = top.get("source").filter(|_| top.get("check").is_none()) {
            let help = "check it as a file, or list it in a project as `file = \"NAME.toml\"`";
            return Err(source.error("this is a scenario, not a project file").help(help));
        }
        // A newer file is refused for its version and not for its keys.
        if let Some(format) = top.get("format")
            && let version = format.whole(0..=u64::MAX)?
            && version != VERSION
        {
            return Err(format.error(format!("this scopewise reads project format {VERSION}, not {version}")));
        }
        only(&top, &["format", "defaults", "check"], &[], "a project file")?;
        let defaults = top.read("defaults", |table| settings(&table.table()?, &[], "`[defaults]`"))?;
        let entries = top.read("check", |check| tables(check, "[[check]]")?.iter().map(entry).collect())?;
        let entries = entries.ok_or_else(|| InputError::at(1, "the project lists nothing to check").help(EXAMPLE))?;
        Ok(Project { defaults: defaults.unwrap_or_default(), entries })
    }
}

/// A list of at least one table, each of which may be written under `header`.
fn tables<'a>(value: Value<'a>, header: &str) -> Parsed<Vec<Table<'a>>> {
    let help = format!("start each with the line `{header}`");
    match value.as_list() {
        None => Err(value.expected("a list of tables").help(help)),
        Some(list) if list.is_empty() => Err(nothing(value).help(help)),
        Some(list) => list.into_iter().map(Value::table).collect(),
    }
}

fn nothing(value: Value<'_>) -> InputError {
    value.error(format!("`{}` is empty, so nothing would be checked", value.key))
}

fn entry(table: &Table<'_>) -> Parsed<Entry> {
    let own = settings(table, &["file", "exclude", "launch"], "a `[[check]]`")?;
    let file = table.need("file", "a `[[check]]`", "\"kernels/*.cu\"")?;
    let files = texts(file)?;
    if files.is_empty() {
        return Err(nothing(file).help("give a path or a glob, or a list of them"));
    }
    let launch = |table: &Table<'_>| Ok(At { line: table.line, value: settings(table, &[], "a launch")? });
    let launches = table.read("launch", |list| tables(list, "[[check.launch]]")?.iter().map(launch).collect())?;
    Ok(Entry {
        files,
        exclude: table.read("exclude", texts)?.unwrap_or_default(),
        settings: own,
        launches: launches.unwrap_or_else(|| vec![At { line: table.line, value: Vec::new() }]),
    })
}

/// One string, or a list of them.
fn texts(value: Value<'_>) -> Parsed<Vec<At<String>>> {
    value.as_list().unwrap_or_else(|| vec![value]).into_iter().map(text_at).collect()
}

/// Refuses any key that is in neither list. `what` is the table's name in a sentence.
fn only(table: &Table<'_>, own: &[&str], settings: &[&str], what: &str) -> Parsed<()> {
    let known = [own, settings].concat();
    let Some(unknown) = table.entries.iter().find(|entry| !known.contains(&entry.key)) else { return Ok(()) };
    let help = match unknown.key.replace('-', "_").as_str() {
        "nvcc" | "clang" | "compiler" | "flags" | "nvcc_flag" | "nvcc_flags" | "clang_flag" | "clang_flags" => {
            "a project file cannot choose a compiler or its flags, which could run any program: use `defines`, \
             `includes` and `arch`, or `--nvcc`, `--nvcc-flag`, `--clang` and `--clang-flag` on the command line"
        }
        "expect" => "every launch of a project must be `ok`: leave a faulty kernel out, and check it in its own call",
        "jobs" | "no_outcomes" | "report" => "that is an option of the command line only",
        "file" | "exclude" | "launch" => "it belongs directly under a `[[check]]`",
        "format" => "the version of the format comes before the first table; `--format` chooses the output",
        key if settings.is_empty() && KEYS.contains(&key) => "put it under `[defaults]` or in a `[[check]]`",
        "launches" => "did you mean `launch`?",
        _ => &suggest(unknown.key, known).unwrap_or_default(),
    };
    Err(unknown.error(format!("{what} has no key `{}`", unknown.key)).help(help))
}

/// The settings of a table that may have the keys `own` besides.
fn settings(table: &Table<'_>, own: &[&str], what: &str) -> Parsed<Vec<At<Setting>>> {
    only(table, own, &KEYS, what)?;
    let compiler = compiler(table)?.map(|at| at.value).unwrap_or_default();
    let mut settings = Vec::new();
    for &value in &table.entries {
        let text = || text_at(value).map(|text| text.value);
        let setting = match value.key {
            "kernel" => Setting::Kernel(text()?),
            "grid" => Setting::Grid(extent(value)?),
            "block" => Setting::Block(extent(value)?),
            "cluster" => Setting::Cluster(extent(value)?),
            "args" => Setting::Args(value.list()?.into_iter().map(argument).collect::<Parsed<_>>()?),
            "shared" => Setting::Shared(value.whole(0..=u32::MAX.into())?),
            "cooperative" => Setting::Cooperative(value.flag()?),
            "defines" => Setting::Defines(compiler.defines.clone()),
            "includes" => Setting::Includes(compiler.includes.clone()),
            "arch" => Setting::Arch(text()?),
            "model" => Setting::Model(text()?),
            "platform" => Setting::Platform(text()?),
            "assume" => Setting::Assume(texts(value)?.into_iter().map(|name| name.value).collect()),
            "progress" => Setting::Progress(text()?),
            "resident" => Setting::Resident(value.whole(1..=u32::MAX)?),
            "time_limit" => Setting::TimeLimit(seconds(value)?),
            _ => continue,
        };
        settings.push(At { line: value.line, value: setting });
    }
    Ok(settings)
}

fn argument(value: Value<'_>) -> Parsed<String> {
    let text = value.as_number().map(|number| number.to_string()).or(value.as_text().map(str::to_owned));
    text.ok_or_else(|| value.expected("numbers and strings").help("write each as for `--arg`, as in [\"buf:256\", 64]"))
}

fn seconds(value: Value<'_>) -> Parsed<Duration> {
    let number = value.as_number().filter(|_| value.flag().is_err());
    let duration = number.and_then(|number| Duration::try_from_secs_f64(number.to_string().parse().ok()?).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or_else(|| value.expected("a positive number of seconds"))
}
