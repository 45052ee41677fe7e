//! The paths and blobs of one commit.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::directory::DirectoryListing;
use super::object::{BlobError, Commit, SnapshotFile};
use super::{Repository, TreeChange};
use crate::paths;

/// The most symbolic links that one path may pass through. It ends cycles too.
const MAX_LINK_COUNT: usize = 40;

/// Files at one commit, readable from any thread.
pub struct Snapshot {
    /// `None` for a plain directory or a package.
    pub commit: Option<Commit>,
    /// The repository's URL, without credentials.
    pub origin: Option<String>,
    /// The paths of submodules, whose files are not in the snapshot.
    pub submodules: Vec<String>,
    files: Vec<SnapshotFile>,
    /// The hash of each path of `files`. Most lookups are for a file that an import only might name.
    path_hashes: OnceLock<FxHashSet<u64>>,
    /// The symbolic links by path. The content of each is its target.
    links: BTreeMap<String, SnapshotFile>,
    store: BlobStore,
    has_missed_blob: AtomicBool,
}

enum BlobStore {
    Git(Arc<Repository>),
    Directory(DirectoryListing),
}

impl Snapshot {
    pub(super) fn from_commit(repository: &Arc<Repository>, commit: Commit) -> Result<Self> {
        let (files, links, submodules) =
            repository.list_files(&commit).with_context(|| format!("cannot list commit {}", commit.id))?;
        let origin = repository.origin().map(str::to_owned);
        Ok(Self {
            commit: Some(commit),
            origin,
            submodules,
            files,
            path_hashes: OnceLock::new(),
            links: index_by_path(links),
            store: BlobStore::Git(repository.clone()),
            has_missed_blob: AtomicBool::default(),
        })
    }

    pub(super) fn from_directory(root: &Path) -> Result<Self> {
        let (directory, files, links) =
            DirectoryListing::read(root).with_context(|| format!("cannot list {}", root.display()))?;
        Ok(Self {
            commit: None,
            origin: None,
            submodules: Vec::new(),
            files,
            path_hashes: OnceLock::new(),
            links: index_by_path(links),
            store: BlobStore::Directory(directory),
            has_missed_blob: AtomicBool::default(),
        })
    }

    /// Updates the snapshot to `commit` by applying `changes`, which is cheaper than listing its tree.
    pub fn apply_changes(&mut self, commit: &Commit, changes: &[TreeChange]) {
        let removed: FxHashSet<_> =
            changes.iter().filter(|change| change.after.is_none()).map(|change| &change.path).collect();
        let mut added = Vec::new();
        for file in changes.iter().filter_map(|change| change.after.clone()) {
            match self.find_file_index(&file.path) {
                Some(index) => self.files[index] = file,
                None => added.push(file),
            }
        }
        if !removed.is_empty() || !added.is_empty() {
            self.files.retain(|file| !removed.contains(&file.path));
            self.files.extend(added);
            self.path_hashes.take();
            self.files.sort_by(|a, b| a.path.cmp(&b.path));
        }
        self.commit = Some(commit.clone());
    }

    /// `None` for a plain directory or a package.
    pub fn git_directory(&self) -> Option<&Path> {
        if let BlobStore::Git(repository) = &self.store { Some(&repository.git_dir) } else { None }
    }

    /// Every file, sorted by path.
    pub fn files(&self) -> &[SnapshotFile] {
        &self.files
    }

    pub fn get_file(&self, path: &str) -> Option<&SnapshotFile> {
        let hash_paths = || self.files.iter().map(|file| FxBuildHasher.hash_one(file.path.as_str())).collect();
        let may_exist = self.path_hashes.get_or_init(hash_paths).contains(&FxBuildHasher.hash_one(path));
        Some(&self.files[may_exist.then(|| self.find_file_index(path))??])
    }

    pub fn links(&self) -> impl Iterator<Item = &SnapshotFile> {
        self.links.values()
    }

    /// Returns `path` with its symbolic links replaced by their targets, or `None` if one leads out of the snapshot.
    pub fn resolve_links(&self, path: &str) -> Option<String> {
        let mut path = path.to_owned();
        for _ in 0..MAX_LINK_COUNT {
            let Some(link) = paths::get_directory_and_ancestors(&path).find_map(|prefix| self.links.get(prefix)) else {
                return Some(path);
            };
            let target =
                String::from_utf8(self.read_bytes(link).ok()?).ok().filter(|target| !target.starts_with('/'))?;
            path = paths::resolve_relative_path(
                paths::get_parent_directory(&link.path),
                &(target + &path[link.path.len()..]),
            )?;
        }
        None
    }

    fn find_file_index(&self, path: &str) -> Option<usize> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()
    }

    /// The files below `directory`, which has no final `/` and is empty for the root.
    pub fn list_files_in(&self, directory: &str) -> &[SnapshotFile] {
        let prefix = if directory.is_empty() { String::new() } else { format!("{directory}/") };
        let rest = &self.files[self.files.partition_point(|file| file.path < prefix)..];
        &rest[..rest.partition_point(|file| file.path.starts_with(&prefix))]
    }

    /// Fetches, in one batch, those of `files` that a blobless clone lacks.
    pub fn prefetch_blobs<'a>(&self, files: impl IntoIterator<Item = &'a SnapshotFile>) {
        if let BlobStore::Git(repository) = &self.store {
            repository.prefetch_blobs(files);
        }
    }

    pub fn read_bytes(&self, file: &SnapshotFile) -> Result<Vec<u8>, BlobError> {
        let bytes = match &self.store {
            BlobStore::Git(repository) => repository.read_bytes(file),
            BlobStore::Directory(directory) => directory.read_bytes(file),
        };
        if matches!(bytes, Err(BlobError::Missing)) {
            self.has_missed_blob.store(true, Ordering::Relaxed);
        }
        bytes
    }

    /// Whether [`Self::read_bytes`] has failed because a blob is missing.
    pub fn has_missed_blob(&self) -> bool {
        self.has_missed_blob.load(Ordering::Relaxed)
    }

    /// The text of the file at `path`, without a byte order mark, if it is readable.
    pub fn read_text(&self, path: &str) -> Option<String> {
        Some(encoding_rs::UTF_8.decode(&self.read_bytes(self.get_file(path)?).ok()?).0.into_owned())
    }
}

fn index_by_path(files: Vec<SnapshotFile>) -> BTreeMap<String, SnapshotFile> {
    files.into_iter().map(|file| (file.path.clone(), file)).collect()
}
