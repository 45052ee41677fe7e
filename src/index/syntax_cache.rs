//! Keeps the definitions and tokens of files between runs, so that checking or following a citation again parses nothing.

use std::path::Path;

use super::disk_cache::DiskCache;
use super::record_key::RecordKind;
use crate::source::SnapshotFile;
use crate::syntax::definitions::Definitions;
use crate::syntax::tokens::Tokens;

/// A pack of its own for one repository, which opens faster than the one with the IR.
pub struct SyntaxCache(DiskCache);

impl SyntaxCache {
    /// `None` if the cache is off.
    pub fn open(git_directory: &Path) -> Option<Self> {
        DiskCache::open(git_directory, &env!("BUILD_HASH")).map(Self)
    }

    /// Returns [`Definitions::parse`] of `text`, which is the content of `file`.
    pub fn get_definitions(&self, file: &SnapshotFile, text: &str) -> Option<Definitions> {
        let key = RecordKind::Definitions.get_key(file);
        DiskCache::get_or_compute(Some(&self.0), key, || Definitions::parse(&file.path, text))
    }

    /// Returns [`Tokens::from_source`] of `text`, which is the content of `file`.
    pub fn get_tokens(&self, file: &SnapshotFile, text: &str) -> Tokens {
        let key = RecordKind::Tokens.get_key(file);
        DiskCache::get_or_compute(Some(&self.0), key, || Tokens::from_source(&file.path, text))
    }
}

impl Drop for SyntaxCache {
    fn drop(&mut self) {
        self.0.flush();
    }
}
