//! `mcp-evidence verify`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use same_file::is_same_file;

use super::publish::OutputOptions;
use super::values::Format;
use super::{GlobalOptions, Outcome, clients, names};
use crate::audit::cited::CitedSource;
use crate::audit::clones::Clones;
use crate::audit::prose::resolve_citations;
use crate::audit::verify::{CheckResult, CitationState, Verification, check_citations, read_pinned};

use crate::registry::{Citation, Entry, InputDocument, Note, Overlays, Registry, RowCheck, TextFile};
use crate::report;

const FORMATS: &[Format] = &[Format::Table, Format::Json, Format::Markdown, Format::Github, Format::Sarif];

/// Check that every citation resolves and every row still derives
///
/// Each citation is looked up at its own commit, or in the package that it names. Each entry is read again at its
/// pinned commit, and its rows, SDK, wire names and revisions are compared with the record. Exits 1 for a broken
/// citation or a difference, and 2 for a file that cannot be read or a client whose code cannot be had.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  mcp-evidence verify
  mcp-evidence verify --client cline --clones ../clones --offline
  mcp-evidence verify cards/cline.md research/some-note.md
  mcp-evidence verify --changed-since origin/main --format github")]
pub struct Args {
    /// Notes, cards, notes copied from the site, or files of entries [default: the whole registry]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    clients: clients::Args,
    /// Keep to the entries and notes changed since this revision of the registry, and fail only on what is new
    #[arg(long, value_name = "REGISTRY-REV", conflicts_with = "files")]
    changed_since: Option<String>,
    /// Check only the citations, and derive no rows
    #[arg(long)]
    citations_only: bool,
    /// What to print
    #[arg(long, default_value = "table", value_parser = Format::build_parser(FORMATS))]
    format: Format,
    #[command(flatten)]
    output_options: OutputOptions,
}

pub fn run(args: &Args, global: &GlobalOptions) -> Result<Outcome> {
    let mut run = Verifier { args, global, clones: args.clients.open_clones(global)?, result: Verification::default() };
    if args.files.is_empty() {
        run.verify_registry(&mut Registry::load_lenient(&Registry::require_root(global.registry.as_deref())?))?;
    } else {
        run.verify_files(
            &Registry::find_root(global.registry.as_deref())?
                .map(|root| Registry::load_lenient(&root))
                .unwrap_or_default(),
        )?;
    }
    let result = run.result;
    match args.format {
        Format::Table => global.print(report::verify::render_table(&result, global.verbose))?,
        Format::Json => global.print_json(&result)?,
        _ => {}
    }
    args.output_options.publish_list(
        &report::verify::build_work_list(&result),
        args.format,
        "verify",
        &args.clients.client,
        global,
    )?;
    for problem in result.problems.iter().filter(|problem| !problem.inherited) {
        global.print_error(&problem.result);
    }
    Ok(if result.has_errors() {
        Outcome::Failed
    } else {
        Outcome::from_checks(result.needs_attention(), result.is_incomplete())
    })
}

struct Verifier<'a> {
    args: &'a Args,
    global: &'a GlobalOptions,
    clones: Clones,
    result: Verification,
}

impl Verifier<'_> {
    fn verify_registry(&mut self, registry: &mut Registry) -> Result<()> {
        let changed_since = self.args.changed_since.as_deref();
        let selection = self.args.clients.select_with_source_reads(registry, changed_since, |_| true, self.global)?;
        let registry = selection.registry;
        let overlays = Overlays::load(registry);
        let known = selection.before.as_ref().map(|before| before.problems.as_slice()).unwrap_or_default();
        for it in registry.problems.iter().chain(&overlays.problems).cloned() {
            let inherited = known
                .iter()
                .any(|previous| (&previous.location.file, &previous.cause) == (&it.location.file, &it.cause));
            self.result.problems.push(CheckResult { inherited: inherited && registry.has_entries_file(), result: it });
        }
        self.verify_citations(&selection.list_citations(), |citation| selection.is_inherited(citation));
        // A note's citation of third-party code counts for its first client, which may not be selected.
        for CheckResult { result: check, .. } in &mut self.result.citations {
            let mut clients = registry.find_note(&check.claim).into_iter().flat_map(|note| &note.clients);
            if let Some(client) = clients.find(|id| !selection.has_client(&check.client) && selection.has_client(id)) {
                check.client = client.clone();
            }
        }
        let entries = selection.list_entries();
        entries.iter().for_each(|entry| self.result.add_contradictions(entry, &overlays));
        self.verify_entries(&entries, |entry| selection.find_previous_entry(entry))
    }

    fn verify_files(&mut self, registry: &Registry) -> Result<()> {
        let selected = &self.args.clients.client;
        let is_selected = |client: &String| selected.is_empty() || selected.contains(client);
        let overlays = if registry.has_entries_file() { Overlays::load(registry) } else { Overlays::default() };
        for problem in registry.problems.iter().chain(&overlays.problems) {
            self.global.print_warning(problem);
        }
        let mut named = Vec::new();
        for path in &self.args.files {
            ensure!(!path.is_dir(), "{} is a directory; name files, or a registry with --registry", path.display());
            let mut page = self.load_document(path, registry);
            self.result.problems.extend(page.problems.drain(..).map(|it| CheckResult { result: it, inherited: false }));
            self.attribute_citations(&mut page, &registry.entries);
            named.extend(page.clients.iter().chain(page.entries.iter().map(|entry| &entry.id)).cloned());
            let citations = page.entries.iter().flat_map(|entry| &entry.citations).chain(&page.citations);
            self.verify_citations(
                &citations.filter(|citation| is_selected(&citation.client)).collect::<Vec<_>>(),
                |_| false,
            );
            let entries: Vec<&Entry> = page.entries.iter().filter(|entry| is_selected(&entry.id)).collect();
            entries.iter().for_each(|entry| self.result.add_contradictions(entry, &overlays));
            self.verify_entries(&entries, |_| None)?;
            // An older card has no tables for other revisions, so only the rows that a card shows count.
            let is_shown = |row: &RowCheck| {
                !page.is_card
                    || row.location.file != path.display().to_string()
                    || page.entries.iter().any(|entry| entry.find_own_row(&row.row).is_some())
            };
            self.result.rows.retain(|row| is_shown(&row.result));
        }
        match selected.iter().find(|client| !named.contains(client)) {
            Some(client) => Err(names::build_unknown_name_error("client", client, named.iter().map(String::as_str))),
            None => Ok(()),
        }
    }

    /// A source read of `registry` is recognised by its path, since only `sources.json` has its pin.
    fn load_document(&self, path: &Path, registry: &Registry) -> InputDocument {
        let is_at_path = |note: &&Note| {
            note.source_read_pin.is_some() && is_same_file(path, registry.root.join(&note.file.name)).unwrap_or(false)
        };
        if let Some(note) = registry.notes.iter().find(is_at_path) {
            let citations = resolve_citations(note, &self.clones);
            return InputDocument { citations, clients: note.clients.clone(), ..InputDocument::default() };
        }
        TextFile::read_as(path, &path.display().to_string())
            .and_then(|file| InputDocument::parse(file, &registry.entries))
            .unwrap_or_else(|problem| InputDocument { problems: vec![problem], ..InputDocument::default() })
    }

    /// A copied note does not say whose commit a source cites, so it is that of the first client to have it.
    fn attribute_citations(&self, page: &mut InputDocument, entries: &[Entry]) {
        for citation in page.citations.iter_mut().filter(|it| page.clients.len() > 1 && !it.is_in_note()) {
            let as_of = |client: &String| {
                let mut citation = citation.clone();
                citation.attribute_to(client, &Entry::list_repos(entries));
                citation
            };
            if let Some(found) = page.clients.iter().map(as_of).find(|it| CitedSource::open(it, &self.clones).is_ok()) {
                *citation = found;
            }
        }
    }

    fn verify_citations(&mut self, citations: &[&Citation], is_inherited: impl Fn(&Citation) -> bool) {
        let checks = check_citations(citations, &self.clones).into_iter().zip(citations);
        self.result
            .citations
            .extend(checks.map(|(it, citation)| CheckResult { result: it, inherited: is_inherited(citation) }));
    }

    /// One client at a time, which keeps memory to that of one read.
    fn verify_entries<'e>(&mut self, entries: &[&Entry], earlier: impl Fn(&Entry) -> Option<&'e Entry>) -> Result<()> {
        let (entries, skipped): (Vec<&Entry>, Vec<&Entry>) = entries.iter().partition(|entry| entry.has_source());
        self.result.skipped.extend(skipped.iter().map(|entry| entry.id.clone()));
        let paths: Vec<Citation> = entries.iter().flat_map(|entry| entry.list_watched_paths()).collect();
        let checks = check_citations(&paths.iter().collect::<Vec<_>>(), &self.clones).into_iter();
        self.result.missing_paths.extend(checks.filter(|check| check.state == CitationState::Broken));
        if self.args.citations_only || entries.is_empty() {
            return Ok(());
        }
        let catalog = self.global.load_catalog()?;
        let progress = self.global.create_progress_bar("Deriving rows", entries.len());
        for entry in progress.wrap_iter(entries.into_iter()) {
            self.result.add_entry(entry, read_pinned(entry, &self.clones, &catalog), earlier(entry));
        }
        Ok(())
    }
}
