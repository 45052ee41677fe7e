//! What differs between two reads of one client.

use std::collections::BTreeSet;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::grade::{AnalysisReport, Evidence, Finding, Options, Reader, Row, Status, split_revision};
use crate::manifest::Manifests;
use crate::paths::is_within;
use crate::source::{Repository, Snapshot, TreeChange};
use crate::syntax::grammar::Grammar;

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct ReadDiff {
    /// Capability rows whose status changed.
    pub changes: Vec<RowChange>,
    pub facts: Vec<FactChange>,
    pub findings: Vec<FindingChange>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RowChange {
    /// The full id of the later commit.
    pub commit: Option<String>,
    pub row: String,
    /// `untested` only where the read found no client.
    pub was: Status,
    pub now: Status,
    /// Why the row has its new status.
    pub reason: String,
    /// Links of the new chain that the old one lacks, at the later commit.
    pub gained: Vec<Evidence>,
    /// Links of the old chain that the new one lacks, at the earlier commit.
    pub lost: Vec<Evidence>,
    /// The `untested` side is a gap in the analysis, so the code may not have changed.
    #[serde(skip)]
    pub is_gap: bool,
}

/// A change in something that an entry records beside its rows.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FactChange {
    /// The full id of the later commit.
    pub commit: Option<String>,
    /// Its dotted key in a registry entry: `metadata.sdk.resolved`.
    pub fact: String,
    pub was: Option<String>,
    pub now: Option<String>,
    /// The manifest and lockfile lines behind an SDK fact, or the code behind a new grant, at the later commit.
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FindingChange {
    /// The full id of the later commit.
    pub commit: Option<String>,
    pub change: FindingTransition,
    /// As raised at the later commit, or, once cleared, at the earlier one.
    #[serde(flatten)]
    pub finding: Finding,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum FindingTransition {
    Raised,
    Cleared,
}

impl ReadDiff {
    /// Compares two reads. Code that only moved is not a difference, nor is a row that either read cannot decide.
    pub fn from_reports(was: &AnalysisReport, now: &AnalysisReport) -> Self {
        let mut diff = Self::from_reports_with_gaps(was, now);
        diff.changes.retain(|change| !change.is_gap);
        diff
    }

    /// As [`Self::from_reports`], with the rows that became or ceased to be undecided.
    pub fn from_reports_with_gaps(was: &AnalysisReport, now: &AnalysisReport) -> Self {
        Self {
            changes: find_row_changes(was, now),
            facts: find_fact_changes(was, now),
            findings: find_finding_changes(was, now),
        }
    }

    pub fn extend(&mut self, later: Self) {
        self.changes.extend(later.changes);
        self.facts.extend(later.facts);
        self.findings.extend(later.findings);
    }

    pub fn is_empty(&self) -> bool {
        !self.needs_attention() && self.findings.is_empty()
    }

    /// Whether a row or a recorded fact differs.
    pub fn needs_attention(&self) -> bool {
        !self.changes.is_empty() || !self.facts.is_empty()
    }
}

/// Reads `snapshot`, where the scope's directories may not exist yet, or no longer.
pub fn read_or_empty(reader: &Reader, snapshot: &Snapshot, options: &Options) -> Result<AnalysisReport> {
    let existing = |path: &&String| snapshot.get_file(path).is_some() || !snapshot.list_files_in(path).is_empty();
    let paths: Vec<String> = options.paths.iter().filter(existing).cloned().collect();
    if paths.is_empty() && !options.paths.is_empty() {
        let notices = vec![format!("This commit has no {}.", options.paths.join(" or "))];
        return Ok(AnalysisReport { commit: snapshot.commit.clone(), notices, ..AnalysisReport::default() });
    }
    reader.read(snapshot, &Options { paths, ..options.clone() })
}

/// Whether `changes`, which `snapshot` includes, could make a read with `options` differ from the read `last`.
pub fn needs_new_read(
    reader: &Reader,
    options: &Options,
    last: &AnalysisReport,
    snapshot: &Snapshot,
    changes: &[TreeChange],
) -> bool {
    let missing_paths = || options.paths.iter().filter(|path| !last.scope.contains(path));
    changes.iter().any(|change| {
        missing_paths().any(|path| is_within(&change.path, path)) || reader.could_change(last, snapshot, change)
    })
}

/// Fetches in one batch the source files and manifests that `changes` wrote, if the clone lacks them.
pub fn prefetch_read_inputs<'a>(repository: &Repository, changes: impl Iterator<Item = &'a TreeChange>) {
    let written = changes.filter_map(|change| change.after.as_ref());
    repository.prefetch_blobs(
        written.filter(|it| Grammar::from_path(&it.path).is_some() || Manifests::is_manifest(&it.path)),
    );
}

fn get_commit_id(read: &AnalysisReport) -> Option<String> {
    read.commit.as_ref().map(|commit| commit.id.clone())
}

fn find_row_changes(was: &AnalysisReport, now: &AnalysisReport) -> Vec<RowChange> {
    let status = |read: &AnalysisReport, id: &str| read.row(id).map_or(Status::Untested, |row| row.status);
    let statuses = |id: &str| (status(was, id), status(now, id));
    let mut seen = BTreeSet::new();
    let ids = now.rows.iter().chain(&was.rows).map(|row| row.row.as_str()).filter(|id| seen.insert(*id));
    let changed = ids.filter(|id| {
        let (revision, top) = split_revision(id);
        // Report another revision's row only if the client still supports that revision and the top-level row differs.
        let is_supported_revision = |revision| now.protocol_versions.iter().any(|known| known == revision);
        let (before, after) = statuses(id);
        before != after
            && revision.is_none_or(|revision| is_supported_revision(revision) && statuses(top) != (before, after))
    });
    let change = |id: &str| RowChange {
        commit: get_commit_id(now),
        row: id.into(),
        was: status(was, id),
        now: status(now, id),
        reason: now.row(id).map_or_else(|| now.notices.join(" "), |row| row.reason.clone()),
        gained: find_missing_links(now.row(id), was.row(id)),
        lost: find_missing_links(was.row(id), now.row(id)),
        is_gap: [was, now].iter().any(|read| read.row(id).is_some_and(|row| row.status == Status::Untested)),
    };
    changed.map(change).collect()
}

/// Returns the links of `row` that `other` lacks, ignoring line numbers.
pub fn find_missing_links(row: Option<&Row>, other: Option<&Row>) -> Vec<Evidence> {
    let existing = |link: &Evidence| {
        other.is_some_and(|other| {
            other.chain.iter().any(|existing| existing.role == link.role && existing.note == link.note)
        })
    };
    row.iter().flat_map(|row| &row.chain).filter(|link| !existing(link)).cloned().collect()
}

/// Returns a fact that is a list as text, sorted. `None` if it is empty.
pub fn format_list(items: &[String]) -> Option<String> {
    let mut items = items.to_vec();
    items.sort();
    (!items.is_empty()).then(|| items.join(", "))
}

/// Returns the facts of `read` that an entry records, by dotted key.
pub fn collect_facts(read: &AnalysisReport) -> [(&'static str, Option<String>); 8] {
    let sdk = read.sdk.as_ref();
    [
        ("clientInfoNames", format_list(&read.wire_names)),
        ("protocolVersions", format_list(&read.protocol_versions)),
        ("preferredProtocolVersion", read.preferred_protocol_version.clone()),
        ("metadata.sdk.name", sdk.map(|sdk| sdk.name.clone())),
        ("metadata.sdk.declared", sdk.and_then(|sdk| sdk.declared.clone())),
        ("metadata.sdk.resolved", sdk.and_then(|sdk| sdk.resolved.clone())),
        ("metadata.sdk.patched", sdk.filter(|sdk| sdk.patched).map(|_| "true".into())),
        ("metadata.sdk.pinsProtocolVersion", sdk.and_then(|sdk| sdk.pins_protocol_version.clone())),
    ]
}

fn find_fact_changes(was: &AnalysisReport, now: &AnalysisReport) -> Vec<FactChange> {
    let changed = collect_facts(was).into_iter().zip(collect_facts(now)).filter(|(before, after)| before != after);
    let change = |((fact, before), (_, after)): ((&str, _), (_, _))| {
        let sdk = now.sdk.iter().filter(|_| fact.starts_with("metadata.sdk."));
        let evidence = sdk.flat_map(|sdk| sdk.evidence.clone()).collect();
        FactChange { commit: get_commit_id(now), fact: fact.into(), was: before, now: after, evidence }
    };
    changed.map(change).collect()
}

/// A finding that only gains or loses rows is raised or cleared for those rows alone.
fn find_finding_changes(was: &AnalysisReport, now: &AnalysisReport) -> Vec<FindingChange> {
    let find_only_in =
        |read: &AnalysisReport, other: &AnalysisReport, change: FindingTransition| -> Vec<FindingChange> {
            let unmatched = read.findings.iter().filter_map(|finding| {
                let same_kind = || other.findings.iter().filter(|existing| existing.kind == finding.kind);
                let mut finding = finding.clone();
                finding.rows.retain(|row| same_kind().all(|existing| !existing.rows.contains(row)));
                (!finding.rows.is_empty() || same_kind().next().is_none()).then_some(finding)
            });
            unmatched.map(|finding| FindingChange { commit: get_commit_id(now), change, finding }).collect()
        };
    [find_only_in(now, was, FindingTransition::Raised), find_only_in(was, now, FindingTransition::Cleared)].concat()
}
