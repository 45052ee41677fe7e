//! The files of a plain directory, outside any commit.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use rustc_hash::FxHashMap;
use walkdir::{DirEntry, WalkDir};

use super::limits::{self, EntryCounter};
use super::{BlobError, BlobId, SnapshotFile};

/// Each file's path on disk, and its size.
pub struct DirectoryListing(FxHashMap<BlobId, (PathBuf, u64)>);

impl DirectoryListing {
    /// Lists the regular files below `root`, sorted by path, and the symbolic links, which it does not follow.
    pub fn read(root: &Path) -> Result<(Self, Vec<SnapshotFile>, Vec<SnapshotFile>)> {
        let root = root.canonicalize()?;
        let (mut locations, mut files, mut entry_counter) = (FxHashMap::default(), Vec::new(), EntryCounter::default());
        let mut links = Vec::new();
        for entry in WalkDir::new(&root)
            .min_depth(1)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(|entry| !is_generated_directory(entry))
        {
            let entry = entry?;
            let segments: Vec<_> =
                entry.path().strip_prefix(&root)?.iter().map(|part| part.to_string_lossy()).collect();
            let path = segments.join("/");
            entry_counter.count_entry(&path)?;
            if entry.file_type().is_file() || entry.path_is_symlink() {
                // Hashing the path, size and modification time identifies the content without reading it.
                let metadata = entry.metadata()?;
                let state = format!("{:?} {} {:?}", entry.path(), metadata.len(), metadata.modified().ok());
                let id = BlobId::hash_object(git2::ObjectType::Blob, state.as_bytes())?;
                if entry.path_is_symlink() { &mut links } else { &mut files }.push(SnapshotFile { path, id });
                locations.insert(id, (entry.into_path(), metadata.len()));
            }
        }
        files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok((Self(locations), files, links))
    }

    /// The content of a symbolic link is its target, as in git.
    pub fn read_bytes(&self, file: &SnapshotFile) -> Result<Vec<u8>, BlobError> {
        let (path, size) = self.0.get(&file.id).ok_or(BlobError::Missing)?;
        if *size > limits::MAX_FILE_BYTES as u64 {
            return Err(BlobError::TooLarge);
        }
        if let Ok(target) = fs::read_link(path) {
            return Ok(target.into_os_string().into_encoded_bytes());
        }
        BlobError::reject_lfs_pointer(fs::read(path).map_err(|_| BlobError::Missing)?)
    }
}

/// Whether `entry` is a generated directory: `.git`, installed packages, a virtual environment or a build cache.
fn is_generated_directory(entry: &DirEntry) -> bool {
    entry.file_type().is_dir()
        && (matches!(entry.file_name().to_str(), Some(".git" | "node_modules"))
            || ["pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|marker| entry.path().join(marker).exists()))
}

/// Whether `path` resolves outside `root` through a symbolic link. A registry and its rules are untrusted input.
pub fn resolves_outside(root: &Path, path: &Path) -> bool {
    matches!((path.canonicalize(), root.canonicalize()), (Ok(real), Ok(root)) if !real.starts_with(&root))
}
