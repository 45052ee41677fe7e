//! `mcp-evidence history`.

use anyhow::{Context, Result, ensure};

use super::target::{self, ReadTarget};
use super::{Format, GlobalOptions, Outcome, names};
use crate::audit::history::HistoryWalker;
use crate::grade::Options;
use crate::report::{changes, text};

/// Find the commits and releases at which rows changed
///
/// Follows first parents up to --rev, and names each commit at which a row changed, with the first release tag that
/// holds it. Only the commits that touched a file that matters are read.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  mcp-evidence history . elicitation.url
  mcp-evidence history . --since v1.0.0 --format json")]
pub struct Args {
    #[command(flatten)]
    target: target::Args,
    /// A row or a group of rows [default: every row, and facts and findings too]
    row: Option<String>,
    /// Start at this branch, tag or commit id [default: the first commit]
    #[arg(long, value_name = "REV")]
    since: Option<String>,
    /// What to print
    #[arg(long, default_value = "table", value_parser = Format::build_parser(Format::TABLE_OR_JSON))]
    format: Format,
}

pub fn run(args: &Args, global: &GlobalOptions) -> Result<Outcome> {
    let target = ReadTarget::open(&args.target, global)?;
    let row =
        args.row.as_ref().map(|name| names::resolve_row_name(name, &target.catalog.list_row_ids())).transpose()?;
    let repository = target.source.get_repository()?;
    let tip = target.open_snapshot(target.rev.as_deref())?.commit.context("this source has no commits")?;
    let mut commits = repository.list_first_parents(&tip)?;
    commits.reverse();
    if let Some(rev) = &args.since {
        let since = repository.resolve_commit(rev)?;
        // A release tag may sit on a side branch: then the walk starts at the last commit that it holds.
        let contained_count = commits.partition_point(|commit| repository.is_ancestor(commit, &since).unwrap_or(false));
        ensure!(contained_count > 0, "--since {rev} shares no history with {}; name one of its ancestors", tip.id);
        ensure!(
            contained_count < commits.len() || since.id == tip.id,
            "--since {rev} is later than {}, where this history ends; name one of its ancestors, or a later --rev",
            text::shorten_commit(&tip.id)
        );
        commits.drain(..contained_count - 1);
        if commits[0].id != since.id {
            let start = text::shorten_commit(&commits[0].id);
            global.print_note(format_args!("--since {rev} is on another branch, so this history starts at {start}."));
        }
    }
    if repository.is_shallow() && args.since.is_none() {
        global.print_warning("this clone is shallow, so its history starts late; `git fetch --unshallow` completes it");
    }
    if args.target.rev.is_none() && target.rev.is_some() {
        global.print_note("This history ends at the entry's pin; --rev names a later end.");
    }
    let (start, later) = commits.split_first().context("this source has no commits")?;

    let (reader, read_each) = (target.create_reader(), target.options.exhaustive);
    let options = &Options { exhaustive: false, ..target.options.clone() };
    let walker = HistoryWalker { source: &target.source, reader: &reader, options, row: row.as_deref(), read_each };
    let progress = global.create_progress_bar("Reading commits", later.len());
    let history = walker.walk_commits(start, later, || progress.inc(1))?;
    progress.finish_and_clear();
    let table = |history: &_| changes::render_history(&target.id, history, repository.origin(), global.verbose);
    global.print_as(args.format, &history, table)?;
    Ok(Outcome::Done)
}
