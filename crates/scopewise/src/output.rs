//! Standard output and standard error.

mod sarif;
mod summary;

use crate::files;
use clap::ValueEnum;
use scopewise_report::{Report, Style, Verdict, printable};
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::time::{Duration, Instant};
use summary::Summary;

/// A search shows progress once it has run this long. On a terminal the line is then redrawn often.
const TERMINAL_DELAY: Duration = Duration::from_secs(1);
const TERMINAL_INTERVAL: Duration = Duration::from_millis(200);
/// Elsewhere each update is a line of its own.
const LOG_INTERVAL: Duration = Duration::from_secs(10);
/// A line that wraps cannot be redrawn.
const STATUS_CHARS: usize = 79;
const ERASE_LINE: &str = "\r\x1b[K";

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Sarif,
}

/// Prints what clap made of a call that runs no command.
pub fn usage(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() {
        let _ = error.print();
        return ExitCode::SUCCESS;
    }
    for line in error.render().to_string().lines() {
        to_stderr(&format!("{}\n", printable(line)));
    }
    ExitCode::from(Verdict::Error.exit_code())
}

/// Prints all that a command has to say.
pub fn print(text: &str) -> Verdict {
    match io::stdout().write_all(text.as_bytes()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            error(&format!("cannot write the output: {}", files::describe(&cause)))
        }
        _ => Verdict::Ok,
    }
}

/// Prints an error that belongs to no input.
pub fn error(message: &str) -> Verdict {
    error_with_help(message, None)
}

pub fn error_with_help(message: &str, help: Option<&str>) -> Verdict {
    let help = help.map(|help| format!("help: {help}\n")).unwrap_or_default();
    to_stderr(&format!("error: {}\n{help}", printable(message)));
    Verdict::Error
}

/// There is nowhere to report that standard error is closed.
pub fn to_stderr(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

fn is_capable(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

fn style(stream: &impl IsTerminal) -> Style {
    let wanted = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    if wanted && is_capable(stream) { Style::Colour } else { Style::Plain }
}

/// Prints reports, and progress between them.
pub struct Printer {
    format: Format,
    summary: Summary,
    sarif: Option<sarif::Log>,
    printed_any: bool,
    redraws: bool,
    status_shown: bool,
    next_status: Instant,
}

impl Printer {
    pub fn new(format: Format) -> Self {
        let redraws = is_capable(&io::stderr());
        let next_status = Instant::now() + if redraws { TERMINAL_DELAY } else { LOG_INTERVAL };
        let sarif = (format == Format::Sarif).then(sarif::Log::new);
        Printer {
            format,
            summary: Summary::default(),
            sarif,
            printed_any: false,
            redraws,
            status_shown: false,
            next_status,
        }
    }

    pub fn report(&mut self, report: &Report) -> io::Result<()> {
        if std::mem::take(&mut self.status_shown) {
            to_stderr(ERASE_LINE);
        }
        self.summary.add(report);
        if let Some(log) = &mut self.sarif {
            log.add(report);
            // The log goes to a file, and whoever reads why CI failed needs only the rest.
            if report.verdict() == Verdict::Ok && report.remedy.as_ref().is_none_or(|it| it.edits.is_empty()) {
                return Ok(());
            }
        }
        let gap = if std::mem::replace(&mut self.printed_any, true) { "\n" } else { "" };
        let mut stdout = io::stdout().lock();
        if self.format == Format::Json {
            writeln!(stdout, "{}", report.to_json())?;
        } else if report.verdict() == Verdict::Error || self.sarif.is_some() {
            to_stderr(&format!("{gap}{}", report.to_text(style(&io::stderr()))));
        } else {
            write!(stdout, "{gap}{}", report.to_text(style(&io::stdout())))?;
        }
        stdout.flush()
    }

    /// Prints what follows the last report.
    pub fn finish(self) -> io::Result<()> {
        let mut stdout = io::stdout().lock();
        if let Some(log) = &self.sarif {
            to_stderr(&self.summary.to_text());
            writeln!(stdout, "{:#}", log.to_json())?;
        } else if self.format == Format::Text {
            write!(stdout, "{}", self.summary.to_text())?;
        }
        stdout.flush()
    }

    /// Shows `status` if it is time for an update.
    pub fn status(&mut self, status: impl FnOnce() -> String) {
        let now = Instant::now();
        if now < self.next_status {
            return;
        }
        let status = printable(&status());
        if self.redraws {
            to_stderr(&format!("{ERASE_LINE}{}", status.chars().take(STATUS_CHARS).collect::<String>()));
            self.status_shown = true;
            self.next_status = now + TERMINAL_INTERVAL;
        } else {
            to_stderr(&format!("{status}\n"));
            self.next_status = now + LOG_INTERVAL;
        }
    }
}
