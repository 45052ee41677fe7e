//! The command line: one file per command.

mod cache;
mod clients;
mod completions;
mod diff;
mod explain;
mod global;
mod history;
mod model;
mod names;
mod outcome;
mod publish;
mod read;
mod repin;
pub(crate) mod schema;
mod show;
mod stale;
mod sweep;
mod target;
mod values;
mod verify;
mod write;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};

use global::GlobalOptions;
use outcome::Outcome;
use values::Format;

const AFTER_HELP: &str = "Examples:
  mcp-evidence read pypi:fast-agent-mcp@0.10.10
  mcp-evidence explain pypi:fast-agent-mcp@0.10.10 logging
  mcp-evidence verify --registry ../canimcp

Exit status:
  0  Done, with nothing to act on
  1  A broken or stale citation, or a row that differs
  2  An error, or a check that could not be made

Environment:
  CANIMCP_CLIENTS_DIR  The default for --clones
  MCP_EVIDENCE_CACHE   Where fetched repositories and packages are kept
  NO_COLOR             Turns colour off";

/// Reads an MCP client's source at a commit and proposes capability rows with file:line provenance
///
/// The rows are those of the canimcp registry. Python, TypeScript, JavaScript, Rust, Go, C# and Java clients are read
/// from git's object store, with no checkout, and their code is never run. A supported row carries its proof, from the
/// SDK to a live caller; an absence carries the search behind it; what the source cannot settle is untested.
///
/// To draft an entry, use read, explain, diff and history. To reproduce the registry's claims, use verify, show and
/// sweep. To keep them fresh as clients move, use stale and repin. To teach it a wrapper library, use model. Nothing
/// is written without --write.
#[derive(Parser)]
#[command(name = "mcp-evidence", version, max_term_width = 100, after_long_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalOptions,
}

#[derive(Subcommand)]
enum Command {
    Read(read::Args),
    Explain(explain::Args),
    Diff(diff::Args),
    History(history::Args),
    Verify(verify::Args),
    Show(show::Args),
    Stale(stale::Args),
    Repin(repin::Args),
    Sweep(sweep::Args),
    Publish(publish::Args),
    Model(model::Args),
    Cache(cache::Args),
    Completions(completions::Args),
    Man(completions::ManArgs),
}

pub fn run() -> ExitCode {
    let Cli { command, global } = Cli::parse();
    global.apply_color();
    let outcome = run_in_thread_pool(command, &global).unwrap_or_else(|error| {
        global.print_error(format_args!("{error:#}"));
        Outcome::Failed
    });
    ExitCode::from(outcome as u8)
}

/// Starts the workers and runs `command` on one of them.
fn run_in_thread_pool(command: Command, global: &GlobalOptions) -> Result<Outcome> {
    let workers = rayon::ThreadPoolBuilder::new().num_threads(global.jobs.map_or(0, usize::from));
    workers
        .stack_size(crate::index::STACK_BYTES)
        .build_global()
        .context("cannot start the worker threads; try fewer --jobs")?;
    rayon::scope(|_| match command {
        Command::Read(args) => read::run(&args, global),
        Command::Explain(args) => explain::run(&args, global),
        Command::Diff(args) => diff::run(&args, global),
        Command::History(args) => history::run(&args, global),
        Command::Verify(args) => verify::run(&args, global),
        Command::Show(args) => show::run(&args, global),
        Command::Stale(args) => stale::run(&args, global),
        Command::Repin(args) => repin::run(&args, global),
        Command::Sweep(args) => sweep::run(&args, global),
        Command::Publish(args) => publish::run(&args, global),
        Command::Model(args) => model::run(&args, global),
        Command::Cache(args) => cache::run(&args, global),
        Command::Man(args) => completions::print_manual(&args, Cli::command(), global),
        Command::Completions(args) => completions::run(&args, Cli::command(), global),
    })
}
