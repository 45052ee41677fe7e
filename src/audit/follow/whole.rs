//! Tracks a whole file or directory.

use super::files::TokenizedFile;
use super::{CitationTracker, TrackingResult, TrackingState, edits, get_fresh_state, is_same_text};
use crate::audit::resolve::ResolveError;
use crate::registry::CitedPart;
use crate::source::SnapshotFile;
use crate::syntax::tokens::has_same_tokens;

impl CitationTracker<'_> {
    pub(super) fn track_whole_path(&self, part: &CitedPart, path: &str) -> Result<TrackingResult, ResolveError> {
        let files = &self.files;
        let Some(file) = files.from.get_file(path) else { return self.track_directory(part, path) };
        if files.to.get_file(path) == Some(file) {
            return Ok(TrackingResult::new(part, TrackingState::Unchanged));
        }
        let old = files.get_old_file(path)?;
        let Some(new) = files.find_successor(old)? else {
            return Ok(TrackingResult::new(part, TrackingState::Gone).with_reason("the file is gone"));
        };
        let result = if is_same_code(old, new) {
            TrackingResult::new(
                part,
                get_fresh_state(is_same_text(old, old.get_all_lines(), new, new.get_all_lines()), new.path() == path),
            )
        } else {
            let hunks = edits::format_hunks(old, old.get_all_lines(), Some((new, new.get_all_lines())));
            TrackingResult {
                hunks,
                ..TrackingResult::new(part, TrackingState::Changed).with_reason("the file changed")
            }
        };
        Ok(result.with_location(new.path(), None))
    }

    fn track_directory(&self, part: &CitedPart, path: &str) -> Result<TrackingResult, ResolveError> {
        let before = self.files.from.list_files_in(path);
        if before.is_empty() {
            return Err(ResolveError::broken(format!("there is no file or directory {path}")));
        }
        let Some(directory) = self.find_new_directory(path, before)? else {
            return Ok(TrackingResult::new(part, TrackingState::Gone).with_reason("the directory is gone"));
        };
        let after = self.files.to.list_files_in(&directory);
        let counterpart =
            |file: &SnapshotFile| self.files.to.get_file(&format!("{directory}{}", &file.path[path.len()..]));
        let edited: Vec<(&SnapshotFile, &SnapshotFile)> =
            before.iter().filter_map(|old| Some((old, counterpart(old).filter(|new| new.id != old.id)?))).collect();
        let removed = before.iter().filter(|old| counterpart(old).is_none()).map(|old| format!("-{}\n", old.path));
        let is_added = |new: &&SnapshotFile| {
            self.files.from.get_file(&format!("{path}{}", &new.path[directory.len()..])).is_none()
        };
        let mut listing: String =
            removed.chain(after.iter().filter(is_added).map(|new| format!("+{}\n", new.path))).collect();

        let mut is_fresh = listing.is_empty();
        if is_fresh {
            self.files.to.prefetch_blobs(edited.iter().flat_map(|&(old, new)| [old, new]));
        }
        for (old, new) in &edited {
            is_fresh = is_fresh && {
                let old = self.files.get_old_file(&old.path)?;
                self.files.get_new_file(&new.path)?.is_some_and(|new| is_same_code(old, new))
            };
            listing += &format!("!{}\n", new.path);
        }
        let result = match is_fresh {
            true => TrackingResult::new(part, get_fresh_state(edited.is_empty(), directory == path)),
            false => TrackingResult {
                hunks: listing,
                ..TrackingResult::new(part, TrackingState::Changed).with_reason("files in the directory changed")
            },
        };
        Ok(result.with_location(&directory, None))
    }

    /// The directory at the later commit: the same, or else the one that one of its first files was renamed into.
    fn find_new_directory(&self, path: &str, before: &[SnapshotFile]) -> Result<Option<String>, ResolveError> {
        if !self.files.to.list_files_in(path).is_empty() {
            return Ok(Some(path.into()));
        }
        let samples = &before[..before.len().min(5)];
        self.files.from.prefetch_blobs(samples);
        for file in samples {
            let old = self.files.get_old_file(&file.path)?;
            let new = self.files.find_successor(old)?.filter(|_| old.file.line_count > 0);
            if let Some(directory) = new.and_then(|new| new.path().strip_suffix(&file.path[path.len()..])) {
                return Ok(Some(directory.into()));
            }
        }
        Ok(None)
    }
}

/// Invalid UTF-8 decodes to one replacement character, so such files are equal only if their blob ids are.
fn is_same_code(old: &TokenizedFile, new: &TokenizedFile) -> bool {
    let is_text = |code: &TokenizedFile| !code.file.text.contains(char::REPLACEMENT_CHARACTER);
    old.id == new.id || is_text(old) && is_text(new) && has_same_tokens(&old.tokens().all, &new.tokens().all)
}
