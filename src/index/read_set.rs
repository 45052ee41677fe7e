//! The inputs of an analysis, so that a change elsewhere is known not to affect it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::blob_cache::BlobCache;
use super::files::is_source;
use super::summary::FileSummary;
use super::word_filter::WordHashes;
use crate::languages::{SKILL_FILE, get_module_name, is_shipped_in_scope};
use crate::manifest::Manifests;
use crate::source::{Snapshot, SnapshotFile, TreeChange};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ReadSet {
    /// The files whose text or IR was read.
    pub(super) opened_paths: BTreeSet<String>,
    /// What the word filters were searched for.
    pub(super) needles: Vec<WordHashes>,
    /// The names of the modules that an import asked for and the snapshot lacked.
    pub(super) missing_modules: BTreeSet<String>,
    pub(super) scope: Vec<String>,
}

impl ReadSet {
    /// Whether an answer could differ after `change`, which `snapshot` includes.
    pub fn is_invalidated_by(&self, blob_cache: &BlobCache, snapshot: &Snapshot, change: &TreeChange) -> bool {
        let path = &change.path;
        let moves_skill = path.ends_with(SKILL_FILE) && change.before.is_some() != change.after.is_some();
        if moves_skill || self.opened_paths.contains(path) || Manifests::is_manifest(path) {
            return true;
        }
        if !is_source(snapshot, path) {
            return false;
        }
        if change.before.is_none() && self.missing_modules.contains(get_module_name(path)) {
            return true;
        }
        if !is_shipped_in_scope(snapshot, &self.scope, path) {
            return false;
        }
        let get_summary = |file: &Option<SnapshotFile>| {
            file.as_ref()
                .map_or_else(|| Ok(FileSummary::default().into()), |file| blob_cache.get_summary(snapshot, file))
        };
        let (Ok(before), Ok(after)) = (get_summary(&change.before), get_summary(&change.after)) else { return true };
        before.unshipped_imports != after.unshipped_imports
            || before.conditional_modules != after.conditional_modules
            || self.needles.iter().any(|needle| before.words.get_usage(needle) != after.words.get_usage(needle))
    }
}
