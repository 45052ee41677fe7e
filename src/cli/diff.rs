//! `mcp-evidence diff`.

use anyhow::{Result, ensure};

use super::target::{self, ReadTarget};
use super::{Format, GlobalOptions, Outcome};
use crate::audit::diff::{ReadDiff, read_or_empty};
use crate::report::changes::{self, DiffJson};

/// Show the rows, facts and findings that differ between two revisions
///
/// Reads the client at both, and gives each change with its cause: the links that its chain gained and lost. Code that
/// only moved makes no difference. Exits 1 if a row or a recorded fact differs.
#[derive(clap::Args)]
#[command(mut_arg("rev", |rev| rev.hide(true)), after_long_help = "Examples:
  mcp-evidence diff . v1.0.0 main
  mcp-evidence diff evalstate/fast-agent 1b58e686 main --format json")]
pub struct Args {
    #[command(flatten)]
    target: target::Args,
    /// The earlier branch, tag or commit id
    from: String,
    /// The later branch, tag or commit id
    to: String,
    /// What to print
    #[arg(long, default_value = "table", value_parser = Format::build_parser(Format::TABLE_OR_JSON))]
    format: Format,
}

pub fn run(args: &Args, global: &GlobalOptions) -> Result<Outcome> {
    ensure!(args.target.rev.is_none(), "`diff` reads FROM and TO; leave out --rev");
    let target = ReadTarget::open(&args.target, global)?;
    let repository = target.source.get_repository()?;
    let (from, to) = (repository.resolve_commit(&args.from)?.id, repository.resolve_commit(&args.to)?.id);
    // A --path must match on one side: the client may have been added or removed in between.
    target.open_snapshot(Some(&to)).or_else(|error| target.open_snapshot(Some(&from)).map_err(|_| error))?;
    let reader = target.create_reader();
    let read = |commit| read_or_empty(&reader, &target.source.load_snapshot(Some(commit))?, &target.options);
    let (was, now) = (read(&from)?, read(&to)?);
    if was.rows.is_empty() && now.rows.is_empty() {
        now.notices.iter().for_each(|notice| global.print_warning(notice));
    }
    let diff = ReadDiff::from_reports(&was, &now);
    let result = DiffJson { from: &from, to: &to, diff: &diff };
    global.print_as(args.format, &result, |result| {
        changes::render_diff(&target.id, result, &was, &now, global.verbose)
    })?;
    Ok(if diff.needs_attention() { Outcome::Attention } else { Outcome::Done })
}
