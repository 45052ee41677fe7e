//! Files and commits, as every kind of source describes them.

use schemars::JsonSchema;
use serde::Serialize;

use super::limits;

/// Identifies a file's content: equal ids mean equal bytes.
pub type BlobId = git2::Oid;

/// A regular file. Symbolic links and submodules are never files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SnapshotFile {
    /// From the root, with `/` between its segments.
    pub path: String,
    pub id: BlobId,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Commit {
    /// The full id.
    pub id: String,
    /// The committer's date and time, as RFC 3339.
    pub date: String,
}

/// Why a listed file's bytes cannot be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BlobError {
    Missing,
    TooLarge,
    /// Only a pointer is committed.
    InLfs,
}

impl std::fmt::Display for BlobError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Missing => f.write_str("its blob is missing"),
            Self::TooLarge => write!(f, "it is larger than the limit of {} MiB", limits::MAX_FILE_BYTES >> 20),
            Self::InLfs => f.write_str("it is stored in Git LFS"),
        }
    }
}

impl BlobError {
    /// Returns `bytes`, or `InLfs` if they are a Git LFS pointer.
    pub(super) fn reject_lfs_pointer(bytes: Vec<u8>) -> Result<Vec<u8>, Self> {
        let is_pointer = bytes.len() < 1024 && bytes.starts_with(b"version https://git-lfs.github.com/spec/");
        if is_pointer { Err(Self::InLfs) } else { Ok(bytes) }
    }
}
