//! Tracks a cited location from one commit to another, by syntax. An uncertain result is never fresh.

mod dependencies;
mod edits;
mod files;
mod lines;
mod regions;
mod symbols;
mod token_span;
mod whole;

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::resolve::ResolveError;
use crate::registry::{CitedPart, CitedPath, CitedSelector, LineRange};
use crate::source::Snapshot;
pub use dependencies::DependencyChange;
pub use files::FileCache;
use files::{SnapshotPair, TokenizedFile};
pub use regions::{ChangedRegion, CitedRegion, Hunk};

/// The state of cited code at the later commit, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum TrackingState {
    Unchanged,
    /// The same text, on other lines or in another file.
    Moved,
    /// Only comments or layout changed.
    Cosmetic,
    Changed,
    Gone,
    Unknown,
}

impl TrackingState {
    pub fn is_fresh(self) -> bool {
        self <= Self::Cosmetic
    }
}

/// The state of one range, symbol, file or directory at the later commit.
#[derive(Debug, Clone)]
pub struct TrackingResult {
    pub was: CitedPart,
    pub state: TrackingState,
    /// The location at the later commit. For changed code, the most likely one.
    pub now: Option<CitedPart>,
    /// The lines that `now` names.
    pub lines: Option<LineRange>,
    pub reason: Option<String>,
    /// Unified hunks, numbered as in the two files.
    pub hunks: String,
    /// `state` is `Unknown` because data is unavailable, not because the citation is broken.
    pub is_unchecked: bool,
}

impl TrackingResult {
    pub fn new(was: &CitedPart, state: TrackingState) -> Self {
        let now = state.is_fresh().then(|| was.clone());
        Self { was: was.clone(), state, now, lines: None, reason: None, hunks: String::new(), is_unchecked: false }
    }

    pub fn with_reason(self, reason: impl fmt::Display) -> Self {
        Self { reason: Some(reason.to_string()), ..self }
    }

    pub fn unchecked(was: &CitedPart, reason: impl fmt::Display) -> Self {
        Self { is_unchecked: true, ..Self::new(was, TrackingState::Unknown).with_reason(reason) }
    }

    fn from_error(was: &CitedPart, error: ResolveError) -> Self {
        match error {
            ResolveError::Unchecked(reason) => Self::unchecked(was, reason),
            ResolveError::Broken { reason, .. } => {
                Self::new(was, TrackingState::Unknown).with_reason(format!("it is broken at its own commit: {reason}"))
            }
        }
    }

    /// Sets `now` to a location in `file`. Only a line selector is renumbered.
    fn with_location(mut self, file: &str, lines: Option<LineRange>) -> Self {
        let selector = match (&self.was.selector, lines) {
            (CitedSelector::Lines(_), Some(lines)) if self.state != TrackingState::Unchanged => {
                CitedSelector::Lines(vec![lines])
            }
            (selector, _) => selector.clone(),
        };
        let is_same_file = self.was.normalize_path().as_deref() == Some(file);
        self.now = Some(CitedPart { file: if is_same_file { self.was.file.clone() } else { file.into() }, selector });
        Self { lines, ..self }
    }
}

/// Joins the new locations of `results` into one path. `None` if any has no new location.
pub fn join_new_paths(results: &[TrackingResult]) -> Option<CitedPath> {
    let mut parts: Vec<CitedPart> = Vec::new();
    for result in results {
        let now = result.now.clone()?;
        let earlier = parts.iter_mut().find(|part| part.file == now.file).map(|part| &mut part.selector);
        match (earlier, &now.selector) {
            (Some(CitedSelector::Lines(all)), CitedSelector::Lines(more)) => all.extend(more),
            (Some(CitedSelector::Names(all)), CitedSelector::Names(more)) => all.extend_from_slice(more),
            _ => parts.push(now),
        }
    }
    Some(CitedPath { parts })
}

/// Tracks citations between two snapshots. Parses each file once, and is thread-safe.
pub struct CitationTracker<'a> {
    files: SnapshotPair<'a>,
}

impl<'a> CitationTracker<'a> {
    pub fn new(from: &'a Snapshot, to: &'a Snapshot, cache: &'a FileCache) -> Self {
        Self { files: SnapshotPair::new(from, to, cache) }
    }

    /// Fetches the cited files in one batch, if the clone lacks them.
    pub fn prefetch_paths<'p>(&self, paths: impl Iterator<Item = &'p CitedPath>) {
        self.files.prefetch_paths(paths.flat_map(|path| &path.parts).filter_map(CitedPart::normalize_path));
    }

    /// Returns a result for each range, symbol, file or directory of `path`, in citation order.
    pub fn track_path(&self, path: &CitedPath) -> Vec<TrackingResult> {
        path.parts
            .iter()
            .flat_map(|part| {
                self.track_part(part).unwrap_or_else(|error| vec![TrackingResult::from_error(part, error)])
            })
            .collect()
    }

    fn track_part(&self, part: &CitedPart) -> Result<Vec<TrackingResult>, ResolveError> {
        let path = part
            .normalize_path()
            .ok_or_else(|| ResolveError::broken(format!("{} is outside the repository", part.file)))?;
        let with_selector = |selector: CitedSelector| CitedPart { file: part.file.clone(), selector };
        match &part.selector {
            CitedSelector::Whole => Ok(vec![self.track_whole_path(part, &path)?]),
            CitedSelector::Lines(ranges) => {
                let old = self.files.get_old_file(&path)?;
                let within = ranges.iter().zip(old.file.resolve_selector(&part.selector)?);
                within
                    .map(|(&cited, lines)| {
                        self.track_lines(&with_selector(CitedSelector::Lines(vec![cited])), old, lines)
                    })
                    .collect()
            }
            CitedSelector::Names(names) => {
                let old = self.files.get_old_file(&path)?;
                let symbols = match old.file.resolve_symbols(names) {
                    Err(ResolveError::Unchecked(_)) => return Ok(vec![self.track_whole_path(part, &path)?]),
                    symbols => symbols?,
                };
                let symbols = symbols
                    .into_iter()
                    .map(|(name, all)| (with_selector(CitedSelector::Names(vec![name.clone()])), name, all));
                symbols.map(|(part, name, definitions)| self.track_symbol(&part, old, &name, &definitions)).collect()
            }
        }
    }
}

/// Returns the state of code whose tokens are unchanged.
fn get_fresh_state(is_same_text: bool, is_same_location: bool) -> TrackingState {
    match (is_same_text, is_same_location) {
        (true, true) => TrackingState::Unchanged,
        (true, false) => TrackingState::Moved,
        (false, _) => TrackingState::Cosmetic,
    }
}

fn is_same_text(old: &TokenizedFile, was: LineRange, new: &TokenizedFile, now: LineRange) -> bool {
    old.get_text(was).eq(new.get_text(now))
}
