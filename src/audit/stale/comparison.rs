//! Compares one client's pinned claims with a later commit.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use rayon::prelude::*;

use super::reads::ReadPair;
use super::{ClientStatus, TrackedCitation, is_retired};
use crate::audit::clones::validate_commit_id;
use crate::audit::diff::{ReadDiff, needs_new_read, prefetch_read_inputs, read_or_empty};
use crate::audit::follow::{CitationTracker, FileCache, TrackingResult, TrackingState};
use crate::audit::once_map::OnceMap;
use crate::catalog::Catalog;
use crate::grade::{AnalysisReport, Reader};
use crate::registry::{Citation, CitationTarget, CitedSelector, Entry, Note};
use crate::source::{BlobError, Commit, Repository, Snapshot, Source};

/// Values by commit id, each computed once.
struct CommitCache<T>(OnceMap<String, Result<Arc<T>, String>>);

impl<T> CommitCache<T> {
    fn get_or_compute(&self, commit: &Commit, compute: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let compute = || compute().map(Arc::new).map_err(|error| format!("{error:#}"));
        self.0.get_or_init(commit.id.clone(), compute).map_err(|error| anyhow!(error))
    }
}

pub struct Comparison<'a, 'b> {
    entry: &'a Entry,
    citations: &'b [&'a Citation],
    pub(super) notes: &'b [&'a Note],
    source: &'b Source,
    pub(super) repository: &'b Repository,
    catalog: &'b Catalog,
    snapshots: CommitCache<Snapshot>,
    reads: CommitCache<AnalysisReport>,
    files: FileCache,
    /// Whether the first commit is an ancestor of the second.
    ancestry: OnceMap<[String; 2], bool>,
    /// Each commit that the entry or a citation names, as written.
    commits: BTreeMap<Option<&'a str>, Result<Commit, String>>,
}

impl<'a, 'b> Comparison<'a, 'b> {
    pub fn new(
        entry: &'a Entry,
        source: &'b Source,
        catalog: &'b Catalog,
        citations: &'b [&'a Citation],
        notes: &'b [&'a Note],
    ) -> Result<Self> {
        let repository = source.get_repository()?;
        let find =
            |id: Option<&str>| repository.resolve_commit(validate_commit_id(id.context("no commit is recorded")?)?);
        let mut commits = BTreeMap::new();
        for id in citations
            .iter()
            .filter(|it| it.is_own())
            .map(|it| it.commit.as_deref())
            .chain([get_pinned_commit_id(entry)])
        {
            commits.entry(id).or_insert_with(|| find(id).map_err(|error| format!("{error:#}")));
        }
        let (snapshots, reads) = (CommitCache(OnceMap::default()), CommitCache(OnceMap::default()));
        Ok(Self {
            entry,
            citations,
            notes,
            source,
            repository,
            catalog,
            snapshots,
            reads,
            files: FileCache::new(repository),
            ancestry: OnceMap::default(),
            commits,
        })
    }

    pub fn compare_at(&self, head: &Commit) -> ClientStatus<'a> {
        let (reads, mut citations) = rayon::join(|| self.read_pin_and_head(head), || self.track_citations(head));
        let failure = reads.as_ref().err().map(|error| format!("{error:#}"));
        let reads = reads.ok().flatten();
        for tracked in &mut citations {
            self.apply_reads(tracked, reads.as_ref(), failure.as_deref());
        }
        let is_written_at_head = |note: &Note| {
            let mut own = citations.iter().filter(|it| it.citation.claim == note.id && it.citation.is_own()).peekable();
            own.peek().is_some() && own.all(|it| self.commits[&it.citation.commit.as_deref()].as_ref() == Ok(head))
        };
        let changed_rows = |&note: &&'a Note| Some((note, reads.as_ref()?.find_changed_rows(note)));
        let notes = self.notes.iter().filter(|note| !is_retired(note)).filter_map(changed_rows);
        let sdk = reads.as_ref().and_then(|reads| reads.now.sdk.as_ref()).filter(|sdk| sdk.newer_than_catalog);
        ClientStatus {
            entry: self.entry,
            head: Some(head.clone()),
            failure,
            is_behind: self.get_pin().is_ok_and(|pin| self.is_older_than(head, pin)),
            notes: notes.filter(|(note, rows)| !rows.is_empty() && !is_written_at_head(note)).collect(),
            newer_sdk: sdk.map(|sdk| {
                format!("{} {}", sdk.name, sdk.resolved.as_deref().or(sdk.declared.as_deref()).unwrap_or_default())
            }),
            diff: reads.as_ref().map_or_else(ReadDiff::default, ReadPair::find_unrecorded_changes),
            citations,
            items: Vec::new(),
            commits: Vec::new(),
        }
    }

    /// Returns the commit that the entry or one of its citations writes as `id`.
    pub(super) fn find_commit(&self, id: Option<&str>) -> Option<&Commit> {
        self.commits.iter().find(|(written, _)| **written == id)?.1.as_ref().ok()
    }

    pub(super) fn with_tracker<T>(
        &self,
        from: &Commit,
        to: &Commit,
        work: impl FnOnce(&CitationTracker) -> T,
    ) -> Result<T> {
        Ok(work(&CitationTracker::new(&*self.load_snapshot(from)?, &*self.load_snapshot(to)?, &self.files)))
    }

    pub(super) fn get_pin(&self) -> Result<&Commit> {
        self.commits[&get_pinned_commit_id(self.entry)]
            .as_ref()
            .map_err(|error| anyhow!("cannot find the pinned commit: {error}"))
    }

    /// Dates spare the walk through history in the usual case.
    pub(super) fn is_older_than(&self, commit: &Commit, other: &Commit) -> bool {
        let time = |commit: &Commit| commit.date.parse::<jiff::Timestamp>().ok();
        let is_ancestor = || self.repository.is_ancestor(commit, other).unwrap_or(false);
        commit != other
            && time(commit) <= time(other)
            && self.ancestry.get_or_init([commit.id.clone(), other.id.clone()], is_ancestor)
    }

    pub(super) fn load_snapshot(&self, commit: &Commit) -> Result<Arc<Snapshot>> {
        self.snapshots.get_or_compute(commit, || self.source.load_snapshot(Some(&commit.id)))
    }

    /// The reads at the pin and at `head`. `None` if those are one commit.
    pub(super) fn read_pin_and_head(&self, head: &Commit) -> Result<Option<ReadPair<'a>>> {
        let pin = self.get_pin()?;
        if pin == head {
            return Ok(None);
        }
        // Both reads share their IR, which is freed before the work list is built.
        let (reader, options) = (&Reader::new(self.catalog), self.entry.build_read_options());
        let read = |commit: &Commit| {
            let read = read_or_empty(reader, &*self.load_snapshot(commit)?, &options)?;
            let missing = read.skipped.iter().find(|it| it.reason.contains(&BlobError::Missing.to_string()));
            ensure!(missing.is_none(), "the clone lacks {} at {}", missing.map_or("", |it| &it.file), commit.id);
            Ok(read)
        };
        let was = self.reads.get_or_compute(pin, || read(pin))?;
        let now = self.reads.get_or_compute(head, || {
            let (snapshot, changes) = (self.load_snapshot(head)?, self.repository.diff_commits(pin, head)?);
            prefetch_read_inputs(self.repository, changes.iter());
            match needs_new_read(reader, &options, &was, &snapshot, &changes) {
                true => read(head),
                false => Ok(AnalysisReport { commit: Some(head.clone()), ..AnalysisReport::clone(&was) }),
            }
        })?;
        Ok(Some(ReadPair::new(self.entry, was, now)))
    }

    fn track_citations(&self, head: &Commit) -> Vec<TrackedCitation<'a>> {
        let build_unchanged = |&citation: &&'a Citation| TrackedCitation {
            citation,
            results: build_uniform_results(citation, TrackingState::Unchanged),

            can_advance: false,
            is_behind_pin: false,
        };
        let mut all: Vec<TrackedCitation> = self.citations.iter().map(build_unchanged).collect();
        for (id, commit) in &self.commits {
            let is_cited = |it: &&mut TrackedCitation| it.citation.is_own() && it.citation.commit.as_deref() == *id;
            let mut group: Vec<&mut TrackedCitation> = all.iter_mut().filter(is_cited).collect();
            let citations: Vec<&Citation> = group.iter().map(|it| it.citation).collect();
            let commit = commit.as_ref().map_err(|error| anyhow!("{error}"));
            let can_advance = !commit.as_ref().is_ok_and(|&commit| commit == head || self.is_older_than(head, commit));
            let is_older =
                commit.as_ref().is_ok_and(|commit| self.get_pin().is_ok_and(|pin| self.is_older_than(commit, pin)));
            let at_pin = commit.as_ref().ok().zip(self.get_pin().ok()).filter(|_| is_older);
            for (tracked, results) in group.iter_mut().zip(self.track_group(&citations, commit.as_deref(), head)) {
                (tracked.results, tracked.can_advance) = (results, can_advance);
            }
            group.retain(|tracked| !tracked.get_state().is_fresh());
            if let Some((commit, pin)) = at_pin {
                let citations: Vec<&Citation> = group.iter().map(|it| it.citation).collect();
                for (tracked, results) in group.iter_mut().zip(self.track_group(&citations, Ok(commit), pin)) {
                    tracked.is_behind_pin =
                        results.iter().any(|result| !result.state.is_fresh() && !result.is_unchecked);
                }
            }
        }
        all
    }

    fn track_group(
        &self,
        citations: &[&Citation],
        from: Result<&Commit, &anyhow::Error>,
        to: &Commit,
    ) -> Vec<Vec<TrackingResult>> {
        if citations.is_empty() || from.is_ok_and(|from| from == to) {
            return citations
                .iter()
                .map(|citation| build_uniform_results(citation, TrackingState::Unchanged))
                .collect();
        }
        let track = |tracker: &CitationTracker| {
            tracker.prefetch_paths(citations.iter().map(|citation| &citation.cited));
            citations.par_iter().map(|citation| tracker.track_path(&citation.cited)).collect()
        };
        from.map_err(|error| anyhow!("{error}")).and_then(|from| self.with_tracker(from, to, track)).unwrap_or_else(
            |error| {
                let build_unchecked = |it: &&Citation| {
                    it.cited.parts.iter().map(|part| TrackingResult::unchecked(part, &error)).collect()
                };
                citations.iter().map(build_unchecked).collect()
            },
        )
    }

    /// Applies what the reads say to a citation whose code has been followed.
    fn apply_reads(&self, tracked: &mut TrackedCitation, reads: Option<&ReadPair>, failure: Option<&str>) {
        let citation = tracked.citation;
        for result in &mut tracked.results {
            match (&citation.target, reads, failure) {
                (CitationTarget::Package(_), _, Some(failure)) => {
                    *result = TrackingResult::unchecked(&result.was, failure)
                }
                (CitationTarget::Package(release), Some(reads), _) => {
                    if let Some((was, now)) =
                        reads.get_sdk_version_change().filter(|(_, now)| *now != release.version())
                    {
                        let reason = format!("it cites {release}, and the client's SDK went from {was} to {now}");
                        *result = TrackingResult::new(&result.was, TrackingState::Changed).with_reason(reason);
                    }
                }
                (CitationTarget::Own(_), Some(reads), _)
                    if (result.state, &result.was.selector) == (TrackingState::Changed, &CitedSelector::Whole)
                        && !citation.is_in_note()
                        && reads.is_still_absent(&citation.claim) =>
                {
                    let state = if result.now.as_ref() == Some(&result.was) {
                        TrackingState::Unchanged
                    } else {
                        TrackingState::Moved
                    };
                    let still =
                        TrackingResult::new(&result.was, state).with_reason("it proves an absence, which still holds");
                    *result = TrackingResult { now: result.now.take(), ..still };
                }
                _ => {}
            }
        }
    }
}

fn get_pinned_commit_id(entry: &Entry) -> Option<&str> {
    entry.pin.as_ref()?.commit.as_deref()
}

fn build_uniform_results(citation: &Citation, state: TrackingState) -> Vec<TrackingResult> {
    citation.cited.parts.iter().map(|part| TrackingResult::new(part, state)).collect()
}
