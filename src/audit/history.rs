//! The first-parent commits at which a client's rows changed.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;

use schemars::JsonSchema;
use serde::Serialize;

use super::diff::{ReadDiff, RowChange, needs_new_read, prefetch_read_inputs};
use super::releases::{PackageIdentity, Releases};
use crate::grade::{AnalysisReport, Options, Reader, Status, split_revision};
use crate::manifest::Manifests;

use crate::source::{Commit, Repository, Snapshot, Source, TreeChange};

/// The commits whose changed files a blobless clone fetches in one request.
const FETCH_BATCH_SIZE: usize = 512;
/// The runs of consecutive commits that a batch is split into. Each costs one more read, of its parent.
const MAX_SEGMENT_COUNT: usize = 4;
const MIN_SEGMENT_LENGTH: usize = 32;

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct History {
    /// The oldest commit looked at.
    pub start: HistoryStep,
    /// The rows at that commit.
    pub rows: Vec<InitialRow>,
    /// The later commits at which something changed, oldest first.
    pub steps: Vec<HistoryStep>,
    #[serde(flatten)]
    pub diff: ReadDiff,
    /// How many commits were looked at.
    pub commits: usize,
    /// How many of them touched a file that matters, and so were read.
    pub commits_read: usize,
}

#[derive(Serialize, JsonSchema)]
pub struct HistoryStep {
    /// The full id.
    pub commit: String,
    pub date: String,
    pub subject: String,
    /// The first release tag of the client's package that contains the commit.
    pub tag: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct InitialRow {
    pub row: String,
    pub status: Status,
}

/// Walks one client's history. The shared `reader` parses each blob once.
pub struct HistoryWalker<'a> {
    pub source: &'a Source,
    pub reader: &'a Reader<'a>,
    pub options: &'a Options,
    /// Restricts the result to this row, on every revision, or to the rows of this group.
    pub row: Option<&'a str>,
    /// Reads every commit, whatever it touched.
    pub read_each: bool,
}

/// A commit with its changes against its first parent.
struct CommitEdge<'a> {
    parent: &'a Commit,
    commit: &'a Commit,
    changes: Vec<TreeChange>,
}

/// A commit that was read, with its differences from the previous read.
struct CommitDiff<'a> {
    commit: &'a Commit,
    diff: ReadDiff,
    package: PackageIdentity,
}

impl HistoryWalker<'_> {
    /// `later` are the commits after `start`, oldest first. `on_progress` is called after each.
    pub fn walk_commits(&self, start: &Commit, later: &[Commit], on_progress: impl Fn() + Sync) -> Result<History> {
        let repository = self.source.get_repository()?;
        let releases = Releases::load(repository)?;
        let snapshot = self.source.load_snapshot(Some(&start.id))?;
        let first = self.read_snapshot(&snapshot)?;
        let rows = first.rows.iter().filter(|row| self.is_selected(&first, &row.row));
        let mut history = History {
            start: build_step(repository, &releases, start, &identify_package(&first, &snapshot))?,
            rows: rows.map(|row| InitialRow { row: row.row.clone(), status: row.status }).collect(),
            steps: Vec::new(),
            diff: ReadDiff::default(),
            commits: later.len() + 1,
            commits_read: 1,
        };
        let pairs: Vec<(&Commit, &Commit)> = std::iter::once(start).chain(later).zip(later).collect();
        let mut open_gaps = BTreeMap::new();
        for batch in pairs.chunks(FETCH_BATCH_SIZE) {
            let edges = batch.par_iter().map(|&(parent, commit)| {
                repository.diff_commits(parent, commit).map(|changes| CommitEdge { parent, commit, changes })
            });
            let edges = edges.collect::<Result<Vec<_>>>()?;
            prefetch_read_inputs(repository, edges.iter().flat_map(|edge| &edge.changes));
            let segments =
                Vec::from_iter(edges.chunks(edges.len().div_ceil(MAX_SEGMENT_COUNT).max(MIN_SEGMENT_LENGTH)));
            let diffs = super::parallel::map_bounded(&segments, |segment| self.diff_segment(segment, &on_progress));
            for CommitDiff { commit, mut diff, package } in
                diffs.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten()
            {
                history.commits_read += 1;
                diff.changes =
                    diff.changes.into_iter().filter_map(|change| bridge_gap(change, &mut open_gaps)).collect();
                if !diff.is_empty() {
                    history.steps.push(build_step(repository, &releases, commit, &package)?);
                    history.diff.extend(diff);
                }
            }
        }
        Ok(history)
    }

    /// Returns each commit of `segment` that had to be read, with its diff.
    fn diff_segment<'c>(&self, segment: &[CommitEdge<'c>], on_progress: impl Fn()) -> Result<Vec<CommitDiff<'c>>> {
        let mut snapshot = self.source.load_snapshot(Some(&segment[0].parent.id))?;
        let mut last = self.read_snapshot(&snapshot)?;
        let mut diffs = Vec::new();
        for CommitEdge { commit, changes, .. } in segment {
            snapshot.apply_changes(commit, changes);
            if self.read_each || needs_new_read(self.reader, self.options, &last, &snapshot, changes) {
                let read = self.read_snapshot(&snapshot)?;
                let diff = self.diff_reads(&last, &read);
                let with_client = if read.clients.is_empty() { &last } else { &read };
                let package =
                    if diff.is_empty() { Default::default() } else { identify_package(with_client, &snapshot) };
                diffs.push(CommitDiff { commit, diff, package });
                last = read;
            }
            on_progress();
        }
        Ok(diffs)
    }

    fn read_snapshot(&self, snapshot: &Snapshot) -> Result<AnalysisReport> {
        super::diff::read_or_empty(self.reader, snapshot, self.options)
    }

    fn diff_reads(&self, was: &AnalysisReport, now: &AnalysisReport) -> ReadDiff {
        let mut diff = ReadDiff::from_reports_with_gaps(was, now);
        if self.row.is_some() {
            diff.changes.retain(|change| self.is_selected(if now.rows.is_empty() { was } else { now }, &change.row));
            diff.facts.clear();
            diff.findings.clear();
        }
        diff
    }

    fn is_selected(&self, read: &AnalysisReport, id: &str) -> bool {
        let top = split_revision(id).1;
        self.row
            .is_none_or(|row| row == id || row == top || read.row(row).is_none() && top.starts_with(&format!("{row}.")))
    }
}

/// Compares the statuses before and after the commits at which a row is undecided. `open_gaps` has, for each such row,
/// the change by which it became undecided.
fn bridge_gap(change: RowChange, open_gaps: &mut BTreeMap<String, RowChange>) -> Option<RowChange> {
    if !change.is_gap {
        open_gaps.remove(&change.row);
        return Some(change);
    }
    if change.now == Status::Untested {
        open_gaps.insert(change.row.clone(), change);
        return None;
    }
    let opening = open_gaps.remove(&change.row).filter(|opening| opening.was != change.now)?;
    Some(RowChange { was: opening.was, ..change })
}

fn identify_package(read: &AnalysisReport, snapshot: &Snapshot) -> PackageIdentity {
    let client = read.clients.first();
    client
        .map(|client| {
            PackageIdentity::from_file(&client.path.file, &Manifests::new(snapshot, crate::languages::is_shipped))
        })
        .unwrap_or_default()
}

fn build_step(
    repository: &Repository,
    releases: &Releases,
    commit: &Commit,
    package: &PackageIdentity,
) -> Result<HistoryStep> {
    Ok(HistoryStep {
        commit: commit.id.clone(),
        date: commit.date.clone(),
        subject: repository.get_commit_subject(commit)?,
        tag: releases.find_first(commit, package).map(String::from),
    })
}
