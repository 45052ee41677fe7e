//! `mcp-evidence sweep`.

use anyhow::Result;
use regex::bytes::{Regex, RegexBuilder};

use super::values::Format;
use super::{GlobalOptions, Outcome, clients, names};
use crate::audit::search::search_clients;
use crate::audit::sweep::sweep_row;
use crate::grade::split_revision;
use crate::registry::{Agreement, Registry, RegistryEdit, canonicalize_row_id};
use crate::report::sweep::{SweepJson, render_search, render_table};

/// Derive one row for every client of the registry, or search all of them for a name
///
/// Each client is read at its pinned commit. With --rules, the row can be one that the catalog does not hold yet.
/// Exits 1 if a recorded status differs. With --verbose, it gives the reason for every client.
///
/// --search needs no rule: it lists the matching lines of shipped code, settings and changelogs.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("subject").args(["row", "search"]).required(true))]
#[command(after_long_help = "Examples:
  mcp-evidence sweep roots.listChanged
  mcp-evidence sweep bonusFeatures.ping --rules my-rules --write
  mcp-evidence sweep --search 'resources/subscribe' '(?i)subscribe_?resource'")]
pub struct Args {
    /// A dotted row id
    row: Option<String>,
    /// Search for lines that match any of these regular expressions. Start one with (?i) to ignore case
    #[arg(long, value_name = "REGEX", num_args = 1.., value_parser = parse_pattern, conflicts_with = "write")]
    search: Vec<Regex>,
    /// Add the row to each entry that lacks it, where its status is proved
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    clients: clients::Args,
    /// What to print
    #[arg(long, default_value = "table", value_parser = Format::build_parser(Format::TABLE_OR_JSON))]
    format: Format,
}

fn parse_pattern(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).multi_line(true).crlf(true).build()
}

pub fn run(args: &Args, global: &GlobalOptions) -> Result<Outcome> {
    let root = Registry::require_root(global.registry.as_deref())?;
    let registry = if args.write { Registry::open_locked(&root) } else { Registry::open(&root) }?;
    registry.problems.iter().for_each(|problem| global.print_warning(problem));
    let entries = args.clients.select_clients(&registry, None, global)?.list_entries();
    let clones = args.clients.open_clones(global)?;
    let client_count = entries.iter().filter(|entry| entry.has_source()).count();
    let Some(name) = &args.row else {
        let progress = global.create_progress_bar("Searching clients", client_count);
        let result = search_clients(&args.search, &entries, &clones, || progress.inc(1));
        progress.finish_and_clear();
        global.print_as(args.format, &SweepJson::Search(&result), |_| render_search(&result, global.verbose))?;
        return Ok(Outcome::from_checks(false, result.clients.iter().any(|client| client.error.is_some())));
    };
    let catalog = global.load_catalog()?;
    let ids = catalog.list_row_ids();
    let row = names::resolve_row_name(&canonicalize_row_id(name), &ids)?;
    if !ids.contains(&split_revision(&row).1) {
        return Err(names::build_unknown_name_error("row", &row, ids));
    }
    let progress = global.create_progress_bar("Reading clients", client_count);
    let result = sweep_row(&row, &entries, &clones, &catalog, args.write.then_some(&registry), || progress.inc(1));
    progress.finish_and_clear();
    if args.write {
        let mut edit = RegistryEdit::new(&registry)?;
        for (id, entry) in result.clients.iter().filter_map(|it| Some((&it.client, it.updated_entry.clone()?))) {
            edit.clients[id] = entry;
        }
        edit.write()?;
    }
    global.print_as(args.format, &SweepJson::Row(&result), |_| render_table(&result, global.verbose))?;
    Ok(Outcome::from_checks(
        result.clients.iter().any(|client| client.agreement == Agreement::Differs),
        result.clients.iter().any(|client| client.error.is_some()),
    ))
}
