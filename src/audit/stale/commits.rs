//! The commits between a client's pin and its head: those that touch its MCP code, and the one behind each change.

use anyhow::Result;
use globset::{Glob, GlobSet};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use schemars::JsonSchema;
use serde::Serialize;

use crate::audit::follow::ChangedRegion;
use crate::index::is_shipped;
use crate::paths::is_within;
use crate::source::{Commit, Repository, SnapshotFile, TreeChange};
use crate::syntax::grammar::Grammar;

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CommitSummary {
    /// The full id.
    pub commit: String,
    pub date: String,
    pub subject: String,
}

impl CommitSummary {
    pub fn load(repository: &Repository, commit: &Commit) -> Result<Self> {
        Ok(Self {
            commit: commit.id.clone(),
            date: commit.date.clone(),
            subject: repository.get_commit_subject(commit)?,
        })
    }
}

/// A client's MCP code: the shipped source files that its entry watches, or that have `mcp` in their path.
pub struct WatchedPaths {
    paths: Vec<String>,
    globs: GlobSet,
}

impl WatchedPaths {
    /// Each of `paths` is a file, a directory or a glob.
    pub fn new<'a>(paths: impl Iterator<Item = &'a String>) -> Self {
        let paths: Vec<String> = paths.map(|path| path.trim_end_matches('/').into()).collect();
        let globs = paths.iter().filter(|path| path.contains('*')).filter_map(|path| Glob::new(path).ok());
        Self { globs: GlobSet::new(globs).unwrap_or_default(), paths }
    }

    pub fn contains(&self, path: &str) -> bool {
        Grammar::from_path(path).is_some()
            && is_shipped(path)
            && (crate::paths::mentions_mcp(path)
                || self.paths.iter().any(|watched| is_within(path, watched))
                || self.globs.is_match(path))
    }
}

/// Commits other than merges, oldest first, each with its changes to the files of interest.
pub struct CommitLog<'a> {
    pub repository: &'a Repository,
    commits: Vec<(Commit, Vec<TreeChange>)>,
}

impl<'a> CommitLog<'a> {
    /// Lists the commits of `head` that `pin` lacks, with their changes to the files that satisfy `is_selected`.
    pub fn load(
        repository: &'a Repository,
        pin: &Commit,
        head: &Commit,
        is_selected: impl Fn(&str) -> bool + Sync,
    ) -> Result<Self> {
        let diff_commit = |(parent, commit): (Commit, Commit)| {
            let mut changes = repository.diff_commits(&parent, &commit)?;
            changes.retain(|change| is_selected(&change.path));
            Ok((commit, changes))
        };
        let commits = repository.list_commits_between(pin, head)?.into_par_iter().map(diff_commit);
        Ok(Self { repository, commits: commits.collect::<Result<_>>()? })
    }

    /// Returns the commits that touch `watched`, newest first.
    pub fn list_commits_touching(&self, watched: &WatchedPaths) -> Result<Vec<CommitSummary>> {
        let touching =
            self.commits.iter().rev().filter(|(_, changes)| changes.iter().any(|it| watched.contains(&it.path)));
        touching.map(|(commit, _)| CommitSummary::load(self.repository, commit)).collect()
    }

    /// Fetches every version of the selected files in one batch, if the clone lacks them.
    pub fn prefetch_blobs(&self, is_selected: impl Fn(&str) -> bool) {
        let changes = self.commits.iter().flat_map(|(_, changes)| changes).filter(|it| is_selected(&it.path));
        self.repository.prefetch_blobs(changes.flat_map(|change| change.before.iter().chain(&change.after)));
    }

    /// Returns, for each of `regions`, the first commit that completes its edits. All are regions of the file at
    /// `path`. An edit is complete once each of its lines occurs as often as at the head.
    pub fn find_origins(
        &self,
        path: &str,
        head_file: Option<&SnapshotFile>,
        regions: &[Vec<&ChangedRegion>],
    ) -> Vec<Option<&Commit>> {
        let edited_lines: Vec<Vec<&[u8]>> = regions
            .iter()
            .map(|group| group.iter().flat_map(|it| it.iter_edits()).map(|line| line.as_bytes()[1..].trim_ascii()))
            .map(|lines| lines.filter(|line| line.len() >= MIN_DISTINCTIVE_LINE_LENGTH).collect())
            .collect();
        let count_lines = |file: Option<&SnapshotFile>| {
            let mut counts: FxHashMap<&[u8], usize> = edited_lines.iter().flatten().map(|line| (*line, 0)).collect();
            let bytes = file.map_or(Ok(Vec::new()), |file| self.repository.read_bytes(file)).ok()?;
            for line in bytes.split(|byte| *byte == b'\n') {
                counts.get_mut(line.trim_ascii()).into_iter().for_each(|count| *count += 1);
            }
            Some(counts)
        };
        let mut origins = vec![None; regions.len()];
        let Some(expected) = count_lines(head_file) else { return origins };
        let is_complete = |counts: &FxHashMap<&[u8], usize>, index: usize| {
            edited_lines[index].iter().all(|line| counts[line] == expected[line])
        };
        for (commit, changes) in &self.commits {
            let Some(change) = changes.iter().find(|change| change.path == path) else { continue };
            let Some(after) = count_lines(change.after.as_ref()) else { continue };
            let completed: Vec<_> =
                (0..regions.len()).filter(|&it| origins[it].is_none() && is_complete(&after, it)).collect();
            let Some(before) = completed.first().and_then(|_| count_lines(change.before.as_ref())) else { continue };
            completed.into_iter().filter(|&it| !is_complete(&before, it)).for_each(|it| origins[it] = Some(commit));
        }
        origins
    }
}

/// Shorter lines, such as closing brackets, are added and removed by unrelated edits too.
const MIN_DISTINCTIVE_LINE_LENGTH: usize = 6;
