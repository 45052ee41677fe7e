//! `mcp-evidence read`.

use anyhow::Result;

use super::target::{self, ReadTarget};
use super::values::Format;
use super::{GlobalOptions, Outcome, write};
use crate::registry::{Merge, MergeDecisions, MergeResult, Overlays, Proposal};
use crate::report::card::Card;
use crate::report::reading::ReportContext;
use crate::report::{html, json, table, write_summary};

const FORMATS: &[Format] = &[Format::Table, Format::Json, Format::Registry, Format::Card, Format::Html];

/// Read a client at a commit and propose its registry entry
///
/// Grades each capability as full, partial, opt-in, unsupported or untested, and cites the lines that show it. The
/// client's code is parsed, never run. What the source cannot settle is untested, with the question left to answer.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  mcp-evidence read pypi:fast-agent-mcp@0.10.10
  mcp-evidence read cline/cline --rev main --format html > cline.html
  mcp-evidence read ../my-client --id my-client --write")]
pub struct Args {
    #[command(flatten)]
    target: target::Args,
    /// What to print
    #[arg(long, default_value = "table", value_parser = Format::build_parser(FORMATS))]
    format: Format,
    #[command(flatten)]
    writing: write::Args,
}

pub fn run(args: &Args, global: &GlobalOptions) -> Result<Outcome> {
    let mut target = ReadTarget::open(&args.target, global)?;
    let snapshot = target.open_snapshot(target.rev.as_deref())?;
    let mut read = target.read_snapshot(&target.create_reader(), &snapshot)?;
    if let Some(notice) = target.describe_uncommitted_edits(&read) {
        if args.writing.write || args.format != Format::Table {
            global.print_warning(&notice);
        }
        read.notices.push(notice);
    }
    if args.writing.write {
        target.lock_registry()?;
    }
    let reading = target.build_report_context(&read, &snapshot);
    let proposal = || args.writing.build_proposal(&target, &read, &snapshot);
    let written = args.writing.write.then(|| args.writing.run(&target, &proposal(), global)).transpose()?;
    let summary = written.as_ref().map(write_summary::render_table);
    if let Some(summary) = summary.as_ref().filter(|_| args.format != Format::Table) {
        global.print_note(anstream::adapter::strip_str(&summary.to_string()));
    }
    match args.format {
        Format::Registry => {
            read.notices.iter().filter(|_| read.rows.is_empty()).for_each(|notice| global.print_warning(notice));
            global.print(json::to_pretty_string(&serde_json::json!({ &target.id: proposal().build_entry() }))?)?;
        }
        Format::Card => global.print(render_card(&target, &reading, &proposal(), global)?)?,
        Format::Html => global.print(html::render_page(&reading)?)?,
        Format::Json => global.print_json(&reading.to_json())?,
        _ => global.print(summary.unwrap_or_else(|| table::render_table(&reading, global.verbose)))?,
    }
    Ok(Outcome::from_checks(written.is_some_and(|it| it.has_conflicts() || it.hold.is_some()), false))
}

fn render_card(
    target: &ReadTarget,
    context: &ReportContext,
    proposal: &Proposal,
    global: &GlobalOptions,
) -> Result<String> {
    let registry = target.registry.as_ref();
    let overlays = registry.map(Overlays::load).unwrap_or_default();
    for problem in registry.iter().flat_map(|registry| &registry.problems).chain(&overlays.problems) {
        global.print_warning(problem);
    }
    let merged = match target.find_entry() {
        Some(entry) => Merge::new(entry, proposal, &MergeDecisions::default())?.preview(),
        None => MergeResult::from_new_entry(proposal.build_entry()),
    };
    Ok(Card { context, merged: &merged, registry, overlays: overlays.filter_by_client(&target.id).collect() }.render())
}
