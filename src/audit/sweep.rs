//! One row across many clients.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use super::clones::Clones;
use super::diff::read_or_empty;
use crate::catalog::Catalog;
use crate::grade::{AnalysisReport, Evidence, Reader, Status, split_revision};
use crate::registry::{
    Agreement, CiteStyle, Entry, Merge, MergeDecisions, Proposal, Registry, RowCheck, canonicalize_row_id,
};
use crate::source::Snapshot;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Sweep {
    pub row: String,
    pub clients: Vec<SweptClient>,
    /// Entries that name no source.
    pub skipped: Vec<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SweptClient {
    pub client: String,
    /// `untested` where the entry leaves the row out.
    pub recorded: Status,
    /// `untested` too where the client could not be read.
    pub derived: Status,
    pub agreement: Agreement,
    pub commit: Option<String>,
    pub reason: String,
    pub evidence: Vec<Evidence>,
    /// Why the client could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// With `--write`: the row was added to the entry.
    pub written: bool,
    /// The entry with the row added.
    #[serde(skip)]
    pub updated_entry: Option<Value>,
}

/// Reads each entry at its pin, and calls `on_progress` after each. With `destination`, it also prepares each
/// entry that lacks the row with the status that was proved.
pub fn sweep_row(
    row: &str,
    entries: &[&Entry],
    clones: &Clones,
    catalog: &Catalog,
    destination: Option<&Registry>,
    on_progress: impl Fn() + Sync,
) -> Sweep {
    let (entries, skipped): (Vec<&Entry>, Vec<&Entry>) = entries.iter().partition(|entry| entry.has_source());
    let clients = super::parallel::map_bounded(&entries, |entry| {
        let result = clones.open_pinned_snapshot(entry).and_then(|snapshot| {
            clones.close_all();
            let read = read_or_empty(&Reader::new(catalog), &snapshot, &entry.build_read_options())?;
            let client = SweptClient::new(entry, row, &read);
            let is_new = client.recorded == Status::Untested && client.derived != Status::Untested;
            let update = destination.filter(|_| is_new).map(|registry| add_row(registry, entry, row, &read, &snapshot));
            let updated_entry = update.transpose()?.flatten();
            Ok(SweptClient { written: updated_entry.is_some(), updated_entry, ..client })
        });
        on_progress();
        result.unwrap_or_else(|error| SweptClient {
            error: Some(format!("{error:#}")),
            ..SweptClient::new(entry, row, &AnalysisReport::default())
        })
    });
    Sweep { row: row.into(), clients, skipped: skipped.iter().map(|entry| entry.id.clone()).collect() }
}

/// Returns `entry` with the row `id` of `read` added, and nothing else. `None` if a merge would not add it, as below
/// a parent whose recorded status differs.
fn add_row(
    registry: &Registry,
    entry: &Entry,
    id: &str,
    read: &AnalysisReport,
    snapshot: &Snapshot,
) -> Result<Option<Value>> {
    let mut proposal = Proposal::new(&entry.id, read, snapshot);
    proposal.repo = entry.repo().cloned().or(proposal.repo);
    proposal.release = entry.find_release();
    proposal.style = CiteStyle::detect(registry, Some(entry));
    let mut selected = read.clone();
    selected.rows.retain(|row| row.row == id || split_revision(&row.row).1 == id);
    let merged = Merge::new(entry, &proposal, &MergeDecisions::default())?.keep_pin(&selected);
    Ok((!merged.added.is_empty()).then_some(merged.entry))
}

impl SweptClient {
    fn new(entry: &Entry, id: &str, read: &AnalysisReport) -> Self {
        let RowCheck { client, recorded, derived, agreement, .. } = RowCheck::new(entry, read, id);
        let row = read.row(&canonicalize_row_id(id));
        let reason = row.map_or_else(|| read.notices.join(" "), |row| row.reason.clone());
        let evidence = row.map(|row| row.evidence.clone()).unwrap_or_default();
        let commit = read.commit.as_ref().map(|it| it.id.clone());
        Self {
            client,
            recorded,
            derived,
            agreement,
            commit,
            reason,
            evidence,
            error: None,
            written: false,
            updated_entry: None,
        }
    }
}
