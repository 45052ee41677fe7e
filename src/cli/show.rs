//! `mcp-evidence show`.

use anyhow::Result;

use super::values::Format;
use super::{GlobalOptions, Outcome, clients, names};
use crate::audit::clones::Clones;
use crate::audit::prose::resolve_citations;
use crate::audit::show::{ClaimReport, QuotedCitation, RowStatuses};
use crate::audit::verify::{CitationState, read_pinned};
use crate::grade::{AnalysisReport, split_revision};
use crate::registry::{Agreement, Citation, Entry, Note, Overlays, Registry};
use crate::report;

/// Print one claim of the registry with the code that it cites
///
/// Puts the recorded, derived, probe and traffic statuses side by side, then prints each citation's code at its own
/// commit, with line numbers and a permalink. With --verbose, long ranges are printed in full.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  mcp-evidence show fast-agent roots.listChanged
  mcp-evidence show fast-agent fast-agent-never-sends-roots-list-changed")]
pub struct Args {
    /// The client's id in the registry
    #[arg(value_name = "CLIENT")]
    id: String,
    /// A row, metadata.sdk, or the id of a note
    #[arg(value_name = "ROW-OR-NOTE")]
    claim: String,
    #[command(flatten)]
    clones: clients::CloneArgs,
    /// Has no effect. Release 0.1.0 accepted it
    #[arg(long, hide = true)]
    client: Vec<String>,
    /// What to print
    #[arg(long, default_value = "table", value_parser = Format::build_parser(Format::TABLE_OR_JSON))]
    format: Format,
}

struct ShownClaim {
    id: String,
    text: Vec<String>,
    rows: Vec<String>,
    citations: Vec<Citation>,
}

pub fn run(args: &Args, global: &GlobalOptions) -> Result<Outcome> {
    let registry = Registry::open(&Registry::require_root(global.registry.as_deref())?)?;
    args.clones.validate_client_ids(&registry)?;
    let entry = registry.require_entry(&args.id)?;
    let (catalog, clones, overlays) =
        (global.load_catalog()?, args.clones.open_clones(global)?, Overlays::load(&registry));
    registry.problems.iter().chain(&overlays.problems).for_each(|problem| global.print_warning(problem));
    let claim = resolve_claim(&args.claim, entry, &registry, &clones, &catalog.list_row_ids())?;
    let needs_a_read = entry.has_source() && !claim.rows.is_empty();
    let read = if needs_a_read { read_pinned(entry, &clones, &catalog) } else { Ok(AnalysisReport::default()) };
    let unread = read.as_ref().err().map(|error| format!("{error:#}"));
    let read = read.unwrap_or_default();
    let shown = ClaimReport {
        client: entry.id.clone(),
        claim: claim.id,
        text: claim.text,
        rows: claim.rows.iter().map(|row| RowStatuses::new(entry, &read, &overlays, row)).collect(),
        citations: claim.citations.iter().map(|citation| QuotedCitation::new(citation, &clones)).collect(),
        unread,
    };
    global.print_as(args.format, &shown, |shown| report::show::render_table(shown, global.verbose))?;
    let checks = || shown.citations.iter().map(|quoted| &quoted.check);
    Ok(Outcome::from_checks(
        checks().any(|it| it.state == CitationState::Broken)
            || shown.rows.iter().any(|it| it.agreement == Agreement::Differs),
        checks().any(|it| it.own && it.state == CitationState::Unchecked) || shown.unread.is_some(),
    ))
}

/// The note, the row or the group of rows that `name` stands for.
fn resolve_claim(
    name: &str,
    entry: &Entry,
    registry: &Registry,
    clones: &Clones,
    derivable: &[&str],
) -> Result<ShownClaim> {
    if let Some(note) = find_note(name, registry) {
        let mut text = vec![note.get_field("title").to_owned(), note.get_field("summary").to_owned()];
        text.dedup();
        let citations =
            resolve_citations(note, clones).into_iter().filter(|it| !it.is_own() || it.client == entry.id).collect();
        return Ok(ShownClaim { id: note.id.clone(), text, rows: note.capabilities.clone(), citations });
    }
    let recorded = entry.rows.iter().map(|row| row.id.as_str()).chain(entry.citations.iter().map(|it| &*it.claim));
    let mut ids: Vec<&str> = recorded.map(|id| split_revision(id).1).collect();
    ids.extend(derivable.iter().filter(|id| entry.find_own_row(id).is_none()));
    ids.sort_unstable();
    ids.dedup();
    let notes = registry.notes.iter().filter(|note| note.clients.contains(&entry.id)).map(|note| note.id.as_str());
    let id = match entry.find_row(name) {
        Some(_) => name.to_owned(),
        None => names::resolve_row_name(name, &ids)
            .map_err(|_| names::build_unknown_name_error("row or note", name, ids.iter().copied().chain(notes)))?,
    };
    if let Some(row) = entry.find_row(&id) {
        let text = row.notes.iter().cloned().collect();
        return Ok(ShownClaim {
            text,
            rows: vec![id.clone()],
            citations: entry.find_row_citations(&row.id).into_iter().cloned().collect(),
            id,
        });
    }
    let is_within = |claim: &str| claim == id || claim.starts_with(&format!("{id}."));
    let mut rows: Vec<String> = entry.rows.iter().filter(|row| is_within(&row.id)).map(|row| row.id.clone()).collect();
    rows.extend(derivable.contains(&split_revision(&id).1).then(|| id.clone()));
    let notes = entry.value.pointer(&format!("/{}/notes", id.replace('.', "/"))).and_then(|notes| notes.as_str());
    let citations = entry.citations.iter().filter(|citation| is_within(&citation.claim)).cloned().collect();
    Ok(ShownClaim { text: notes.into_iter().map(String::from).collect(), rows, citations, id })
}

/// The note with this id or path. A source read's directory may be left out.
fn find_note<'a>(name: &str, registry: &'a Registry) -> Option<&'a Note> {
    let id = name.trim_start_matches("research/").trim_end_matches(".md");
    registry.find_note(id).or_else(|| registry.notes.iter().find(|note| note.id.rsplit('/').next() == Some(id)))
}
