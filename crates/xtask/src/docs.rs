//! Runs the manual's commands with the real compilers.

use std::path::PathBuf;
use xtask::Result;
use xtask::manual::{Page, Tools};

#[derive(clap::Args)]
pub struct Options {
    /// Only these pages, such as `tutorial`
    pages: Vec<String>,
    /// The binary under test
    #[arg(long, default_value = crate::RELEASE_BINARY)]
    binary: PathBuf,
    /// The compiler for HIP
    #[arg(long, default_value = "clang-16")]
    clang: PathBuf,
    /// Use no committed compiler output, and shorten no search
    #[arg(long)]
    thorough: bool,
    /// Also run the commands that need Triton and pytest
    #[arg(long)]
    triton: bool,
}

pub fn run(Options { pages: names, binary, clang, thorough, triton }: Options) -> Result<()> {
    let mut pages = Page::all()?;
    pages.retain(|page| names.is_empty() || names.contains(&page.name()));
    let tally = Tools { binary, compilers: Some([crate::nvcc(), clang]), thorough, triton }.follow(&pages);
    tally.wrong.iter().for_each(|wrong| println!("WRONG: {wrong}"));
    println!("{} commands print what their page shows, and {} more are parsed", tally.ran, tally.parsed);
    if tally.wrong.is_empty() && tally.ran > 0 { Ok(()) } else { Err("the manual's suite failed".into()) }
}
