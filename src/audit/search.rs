//! Searches every client's shipped code, settings and changelogs for a feature's name.

use anyhow::{Result, bail};
use rayon::prelude::*;
use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::Serialize;

use super::clones::Clones;
use crate::index::is_shipped;
use crate::paths::{get_file_name, is_within};
use crate::registry::Entry;
use crate::source::{BlobError, Snapshot, SnapshotFile};
use crate::syntax::grammar::Grammar;

/// The matching lines that are kept for one client and one kind of file. All are counted.
const MAX_MATCHES: usize = 50;
/// The bytes of a line that are kept before a match; twice as many are kept from its start.
const CONTEXT_BYTES: usize = 100;

#[derive(Debug, Serialize, JsonSchema)]
pub struct Search {
    pub patterns: Vec<String>,
    pub clients: Vec<SearchedClient>,
    /// Entries that name no source.
    pub skipped: Vec<String>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchedClient {
    pub client: String,
    pub commit: Option<String>,
    pub counts: MatchCounts,
    /// The first 50 matching lines of each kind, those in files with `mcp` in their path first.
    pub matches: Vec<SearchMatch>,
    /// Files that are too large or are stored in Git LFS.
    pub unread_files: Vec<String>,
    /// Why the client could not be searched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// The number of matching lines in each kind of file.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct MatchCounts {
    pub code: usize,
    pub settings: usize,
    pub changelog: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct SearchMatch {
    pub kind: SearchedFileKind,
    /// `file:line`.
    pub path: String,
    /// The part of the line around the match.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum SearchedFileKind {
    Code,
    Settings,
    Changelog,
}

impl SearchedFileKind {
    /// `None` for tests, examples, documentation, lockfiles and assets.
    fn from_path(path: &str) -> Option<Self> {
        let name = get_file_name(path).to_lowercase();
        let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
        let is_listed = |list: &str, word: &str| list.split(' ').any(|it| it == word);
        let is_changelog = |name: &str| {
            is_listed("changelog changelogs changes history news releases release-notes release_notes .changeset", name)
        };
        let is_prose = matches!(extension, "" | "md" | "mdx" | "rst" | "txt");
        match extension {
            _ if is_prose && (is_changelog(stem) || !extension.is_empty() && path.split('/').any(is_changelog)) => {
                Some(Self::Changelog)
            }
            _ if !is_shipped(path)
                || stem.ends_with("-lock")
                || stem.ends_with(".lock")
                || stem.starts_with("pylock") =>
            {
                None
            }
            _ if Grammar::from_path(path).is_some() => Some(Self::Code),
            _ if is_listed("c cc cpp dart ex h hpp kt lua php proto rb scala svelte swift vue", extension) => {
                Some(Self::Code)
            }
            _ => is_listed("cfg conf env ini json json5 jsonc properties toml xml yaml yml", extension)
                .then_some(Self::Settings),
        }
    }
}

/// Searches each entry at its pin, within its recorded scope, and calls `on_progress` after each.
pub fn search_clients(patterns: &[Regex], entries: &[&Entry], clones: &Clones, on_progress: impl Fn()) -> Search {
    let (entries, skipped): (Vec<&Entry>, Vec<&Entry>) = entries.iter().partition(|entry| entry.has_source());
    let search_entry = |entry: &Entry| {
        let snapshot = clones.open_pinned_snapshot(entry);
        clones.close_all();
        let result = snapshot.and_then(|snapshot| search_snapshot(&snapshot, &entry.replay.scope, patterns));
        let result =
            result.unwrap_or_else(|error| SearchedClient { error: Some(format!("{error:#}")), ..Default::default() });
        on_progress();
        SearchedClient { client: entry.id.clone(), ..result }
    };
    Search {
        patterns: patterns.iter().map(Regex::to_string).collect(),
        clients: entries.into_iter().map(search_entry).collect(),
        skipped: skipped.iter().map(|entry| entry.id.clone()).collect(),
    }
}

fn search_snapshot(snapshot: &Snapshot, scope: &[String], patterns: &[Regex]) -> Result<SearchedClient> {
    let is_in_scope = |path: &str| scope.is_empty() || scope.iter().any(|directory| is_within(path, directory));
    let mut files: Vec<_> =
        snapshot.files().iter().filter_map(|file| Some((SearchedFileKind::from_path(&file.path)?, file))).collect();
    files.retain(|(kind, file)| *kind != SearchedFileKind::Code || is_in_scope(&file.path));
    files.sort_by_cached_key(|(kind, file)| (*kind, !crate::paths::mentions_mcp(&file.path)));
    snapshot.prefetch_blobs(files.iter().map(|(_, file)| *file));
    let search_file =
        |(_, file): &(_, &SnapshotFile)| snapshot.read_bytes(file).map(|bytes| find_lines(&bytes, patterns));
    let results: Vec<_> = files.par_iter().map(search_file).collect();

    let mut client = SearchedClient { commit: snapshot.commit.as_ref().map(|it| it.id.clone()), ..Default::default() };
    for ((kind, file), result) in files.into_iter().zip(results) {
        let count = match kind {
            SearchedFileKind::Code => &mut client.counts.code,
            SearchedFileKind::Settings => &mut client.counts.settings,
            SearchedFileKind::Changelog => &mut client.counts.changelog,
        };
        match result {
            Err(BlobError::Missing) => bail!("{} cannot be read: {}", file.path, BlobError::Missing),
            Err(_) => client.unread_files.push(file.path.clone()),
            Ok((line_count, lines)) => {
                let kept = lines.into_iter().take(MAX_MATCHES.saturating_sub(*count));
                client.matches.extend(kept.map(|(line, text)| SearchMatch {
                    kind,
                    path: format!("{}:{line}", file.path),
                    text,
                }));
                *count += line_count;
            }
        }
    }
    Ok(client)
}

/// Returns the number of lines of `bytes` that match any of `patterns`, and the first of them with their numbers.
fn find_lines(bytes: &[u8], patterns: &[Regex]) -> (usize, Vec<(usize, String)>) {
    if !patterns.iter().any(|pattern| pattern.is_match(bytes)) {
        return (0, Vec::new());
    }
    let mut lines = bytes.split(|byte| *byte == b'\n').zip(1..).filter_map(|(line, number)| {
        let found = patterns.iter().find_map(|pattern| pattern.find(line))?;
        let context = found.start().saturating_sub(CONTEXT_BYTES)..line.len().min(found.start() + 2 * CONTEXT_BYTES);
        Some((number, String::from_utf8_lossy(&line[context]).trim().into()))
    });
    let kept: Vec<_> = lines.by_ref().take(MAX_MATCHES).collect();
    (kept.len() + lines.count(), kept)
}
