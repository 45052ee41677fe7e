//! `mcp-evidence repin`.

use std::path::PathBuf;

use anyhow::{Result, bail};

use super::stale::HeadOptions;
use super::{Format, GlobalOptions, Outcome};
use crate::audit::repin::{Approvals, RepinPlan};
use crate::audit::review::ReviewItem;
use crate::registry::{Citation, Registry, TextFile};
use crate::report::repin::RepinJson;

/// Move fresh citations, and pins, to their client's head
///
/// A citation whose code is unchanged, moved or only reformatted gets the head's commit, its new place and today's
/// date. Whatever needs a look stays, and holds back its client's pin, until a reviewer accepts it. Statuses and prose
/// change only where a verdict corrects them. Without --write the diff is printed. Exits 1 if anything still needs a look.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  mcp-evidence repin
  mcp-evidence repin --client cline --accept review.json --accept-rederived --write")]
pub struct Args {
    #[command(flatten)]
    head_options: HeadOptions,
    /// A file from `stale --format review`, with verdicts added. Repeatable
    #[arg(long, value_name = "REVIEW-FILE")]
    accept: Vec<PathBuf>,
    /// Accept each change whose rows still derive the same and have no hand-written prose
    #[arg(long)]
    accept_rederived: bool,
    /// Change the registry's files: all of them, or none
    #[arg(long)]
    write: bool,
    /// What to print
    #[arg(long, default_value = "table", value_parser = Format::build_parser(Format::TABLE_OR_JSON))]
    format: Format,
}

pub fn run(args: &Args, global: &GlobalOptions) -> Result<Outcome> {
    let mut registry = Registry::open(&Registry::require_root(global.registry.as_deref())?)?;
    if let Some(problem) = registry.problems.first() {
        bail!("{problem}; repair it first, since it may hold a claim that a pin must not pass");
    }
    let mut reviewed = Vec::new();
    for path in &args.accept {
        reviewed.extend(ReviewItem::read_all(&TextFile::read_as(path, &path.display().to_string())?)?);
    }
    let selection =
        args.head_options.clients.select_with_source_reads(&mut registry, None, Citation::is_own, global)?;
    let clones = args.head_options.clients.open_clones(global)?;
    let clients = args.head_options.check_clients(&selection, &clones, None, global)?;
    let approvals = Approvals::new(reviewed, args.accept_rederived);
    let repin = RepinPlan::plan(selection.registry, &clients, &clones, &approvals)?;
    let changes = if args.write { repin.edit.write()? } else { repin.edit.compute_changes()? };
    repin.warnings.iter().for_each(|warning| global.print_warning(warning));
    let outcome = RepinJson::new(repin.clients, &changes, args.write);
    global.print_as(args.format, &outcome, RepinJson::render_table)?;
    Ok(Outcome::from_checks(
        outcome.clients.iter().any(|it| !it.waiting.is_empty()),
        outcome.clients.iter().any(|it| it.incomplete),
    ))
}
