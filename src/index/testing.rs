//! Builds an index from inline sources, for unit tests.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use super::{BlobCache, SourceIndex};
use crate::languages::Extractor;
use crate::source::{FetchOptions, Source};

/// Shared between tests, so that each query is compiled once.
pub static EXTRACTOR: LazyLock<Extractor> = LazyLock::new(|| Extractor::new(None).unwrap());

/// Calls `check` with the index of `files`, each a path and its text.
pub fn with_index<T>(files: &[(&str, &str)], check: impl FnOnce(&SourceIndex) -> T) -> T {
    let directory = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let path = directory.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    with_directory_index(directory.path(), check)
}

/// Calls `check` with the index of the files in `directory`.
pub fn with_directory_index<T>(directory: &Path, check: impl FnOnce(&SourceIndex) -> T) -> T {
    let snapshot = Source::open_path(directory, FetchOptions::default()).unwrap().load_snapshot(None).unwrap();
    check(&SourceIndex::new(&snapshot, &BlobCache::new(&EXTRACTOR), &[]))
}
