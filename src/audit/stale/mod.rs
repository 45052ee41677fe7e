//! What has become of a client's claims at its head: each citation followed, and each row derived again.

mod claims;
mod collect;
mod commits;
mod comparison;
mod excerpt;
mod items;
mod links;
mod manifests;
mod reads;
mod terms;
mod unreleased;
mod work_list;

use anyhow::{Context, Result};
use rayon::prelude::*;

pub use claims::is_retired;
pub use commits::CommitSummary;
pub use comparison::Comparison;
pub use items::{Priority, StaleItem, StaleItemKind};

use super::clones::Clones;
use super::diff::ReadDiff;
use super::follow::{TrackingResult, TrackingState, join_new_paths};
use super::selection::Selection;
use crate::catalog::Catalog;
use crate::registry::{Citation, Entry, Note};
use crate::source::{Commit, Source};

/// The claim of the citations behind an entry's SDK facts.
pub const SDK_CLAIM: &str = "metadata.sdk";

pub struct StaleCheck<'a, 'b> {
    pub selection: &'b Selection<'a>,
    pub clones: &'b Clones,
    pub catalog: &'b Catalog,
    /// `None` is the tip of each entry's branch.
    pub head: Option<&'b str>,
    /// Keeps to what was still fresh at this revision.
    pub base: Option<&'b str>,
}

/// One client's claims at its head.
pub struct ClientStatus<'a> {
    pub entry: &'a Entry,
    /// `None` if it could not be had.
    pub head: Option<Commit>,
    /// Why the rows could not be compared.
    pub failure: Option<String>,
    /// The head is older than the pin.
    pub is_behind: bool,
    pub citations: Vec<TrackedCitation<'a>>,
    /// Between the reads at the pin and at the head.
    pub diff: ReadDiff,
    /// Each note about a row that changed, with those rows.
    pub notes: Vec<(&'a Note, Vec<String>)>,
    /// The name and version of its SDK at the head, if that is newer than the catalog.
    pub newer_sdk: Option<String>,
    /// What needs a verdict, most urgent first.
    pub items: Vec<StaleItem>,
    /// The commits since the pin that touch its MCP code, newest first.
    pub commits: Vec<CommitSummary>,
}

/// One citation at the head.
pub struct TrackedCitation<'a> {
    pub citation: &'a Citation,
    /// One for each place that it lists.
    pub results: Vec<TrackingResult>,

    /// It cites the client at a commit that the head does not precede or equal.
    pub can_advance: bool,
    /// It was stale before the pin, so the pin does not pass it by moving on.
    pub is_behind_pin: bool,
}

impl TrackedCitation<'_> {
    pub fn get_state(&self) -> TrackingState {
        self.results.iter().map(|result| result.state).max().unwrap_or(TrackingState::Unknown)
    }

    /// Its path at the head, in the registry's own spelling if that still holds.
    pub fn get_current_path(&self) -> Option<String> {
        let stays = self.results.iter().all(|result| result.now.as_ref() == Some(&result.was));
        if stays {
            Some(self.citation.path.clone())
        } else {
            join_new_paths(&self.results).map(|path| path.to_string())
        }
    }

    pub fn find_reason(&self) -> Option<&str> {
        self.results
            .iter()
            .filter(|result| result.state == self.get_state())
            .find_map(|result| result.reason.as_deref())
    }

    /// The hunks of each changed place, under a line that names it.
    pub fn format_diff(&self) -> String {
        let changed = self.results.iter().filter(|result| !result.hunks.is_empty());
        changed.map(|result| format!("--- {}\n{}", result.was, result.hunks)).collect()
    }
}

impl<'a> ClientStatus<'a> {
    /// `checkedCommit`, as recorded.
    pub fn pin(&self) -> &'a str {
        self.entry.pin.as_ref().and_then(|pin| pin.commit.as_deref()).unwrap_or_default()
    }

    /// Returns, for each of `citations`, the number of items that it is in.
    pub fn count_items_by_citation(&self) -> Vec<usize> {
        let mut counts = vec![0; self.citations.len()];
        self.items.iter().flat_map(|item| &item.citations).for_each(|&index| counts[index] += 1);
        counts
    }

    pub fn needs_attention(&self) -> bool {
        self.items.iter().any(|item| item.kind != StaleItemKind::Unchecked)
    }

    /// A check could not be made.
    pub fn is_incomplete(&self) -> bool {
        self.failure.is_some() || self.citations.iter().flat_map(|it| &it.results).any(|result| result.is_unchecked)
    }
}

impl<'a> StaleCheck<'a, '_> {
    /// The selected entries that have a source, and those that a selected note is about.
    pub fn list_entries(&self) -> Vec<&'a Entry> {
        let (entries, notes) = (self.selection.list_entries(), self.selection.list_notes());
        let is_selected = |entry: &Entry| {
            entries.iter().any(|selected| selected.id == entry.id)
                || self.selection.has_client(&entry.id) && notes.iter().any(|note| note.clients.contains(&entry.id))
        };
        self.selection.registry.entries.iter().filter(|entry| entry.pin.is_some() && is_selected(entry)).collect()
    }

    /// Finds the heads together, then checks one client at a time, which keeps memory to that of one.
    pub fn run(&self, entries: &[&'a Entry], on_progress: impl Fn()) -> Vec<ClientStatus<'a>> {
        let heads: Vec<_> = entries.par_iter().map(|entry| self.find_head(entry)).collect();
        let (selected, citations, notes) =
            (self.selection.list_entries(), self.selection.list_citations(), self.selection.list_notes());
        let check = |(&entry, head): (&&'a Entry, Result<(Source, Commit)>)| {
            let citations: Vec<_> = citations.iter().copied().filter(|it| it.client == entry.id).collect();
            let notes: Vec<_> = notes.iter().copied().filter(|note| note.clients.contains(&entry.id)).collect();
            let has_rows = selected.iter().any(|it| it.id == entry.id);
            let client = head.and_then(|(source, head)| {
                let comparison = Comparison::new(entry, &source, self.catalog, &citations, &notes)?;
                self.check_client(&comparison, &head, has_rows)
            });
            let client =
                client.unwrap_or_else(|error| build_unavailable_status(entry, &citations, format!("{error:#}")));

            on_progress();
            client
        };
        entries.iter().zip(heads).map(check).collect()
    }

    fn find_head(&self, entry: &Entry) -> Result<(Source, Commit)> {
        let source = self.clones.open_entry_source(entry)?;
        let branch = entry.pin.as_ref().and_then(|pin| pin.branch.as_deref());
        let head = source.get_repository()?.resolve_head(self.head.or(branch), self.clones.get_tip(&entry.id))?;
        Ok((source, head))
    }

    fn check_client(&self, comparison: &Comparison<'a, '_>, head: &Commit, has_rows: bool) -> Result<ClientStatus<'a>> {
        let mut client = comparison.compare_at(head);
        let resolve_base = |base| comparison.repository.resolve_head(Some(base), self.clones.get_tip(&client.entry.id));
        let base = self.base.map(resolve_base).transpose().context("cannot find --base")?;
        if let Some(base) = &base {
            client.remove_stale_at_base(&comparison.compare_at(base));
        }
        if !has_rows {
            client.diff = ReadDiff::default();
        }
        comparison.add_work_list(&mut client, has_rows, base.as_ref())?;
        Ok(client)
    }
}

impl ClientStatus<'_> {
    /// A check that could not be made at the base does not show that anything was stale there.
    fn remove_stale_at_base(&mut self, base: &ClientStatus) {
        let mut earlier = base.citations.iter();
        let was_stale =
            |it: &TrackedCitation| it.results.iter().any(|result| !result.state.is_fresh() && !result.is_unchecked);
        self.citations.retain(|_| !earlier.next().is_some_and(was_stale));
        let is_new = |row: &String| base.diff.changes.iter().all(|change| change.row != *row);
        self.diff.changes.retain(|change| is_new(&change.row));
        self.diff.facts.retain(|change| base.diff.facts.iter().all(|it| it.fact != change.fact));
        let findings = &base.diff.findings;
        self.diff.findings.retain(|it| {
            findings.iter().all(|was| (was.finding.kind, &was.finding.rows) != (it.finding.kind, &it.finding.rows))
        });
        self.notes.retain(|(_, rows)| rows.iter().any(is_new));
        self.failure = self.failure.take().or_else(|| base.failure.clone());
    }
}

/// A client whose clone or head could not be had.
fn build_unavailable_status<'a>(entry: &'a Entry, citations: &[&'a Citation], cause: String) -> ClientStatus<'a> {
    let unknown = |&citation: &&'a Citation| TrackedCitation {
        citation,
        results: citation.cited.parts.iter().map(|part| TrackingResult::unchecked(part, &cause)).collect(),

        can_advance: false,
        is_behind_pin: false,
    };
    ClientStatus {
        entry,
        head: None,
        citations: citations.iter().map(unknown).collect(),
        failure: Some(cause),
        is_behind: false,
        diff: ReadDiff::default(),
        notes: Vec::new(),
        newer_sdk: None,
        items: Vec::new(),
        commits: Vec::new(),
    }
}
