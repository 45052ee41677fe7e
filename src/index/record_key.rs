//! The keys of cached records.

use super::pack_file::{KEY_BYTES, RecordKey};
use crate::source::{BlobId, SnapshotFile};

#[derive(Clone, Copy)]
pub enum RecordKind {
    Summary,
    Outline,
    /// An outline that defers no body.
    WholeFile,
    /// With its index in the outline.
    Body(usize),
    Report,
    Definitions,
    Tokens,
}

impl RecordKind {
    /// The extension of `file` is part of the key, because it decides how the blob is parsed.
    pub fn get_key(self, file: &SnapshotFile) -> RecordKey {
        self.join_key(file.id, file.path.rsplit('.').next().unwrap_or_default())
    }

    pub fn join_key(self, id: BlobId, extension: &str) -> RecordKey {
        let number = match self {
            Self::Summary => 0,
            Self::Outline => 1,
            Self::WholeFile => 2,
            Self::Report => 3,
            Self::Definitions => 4,
            Self::Tokens => 5,
            Self::Body(index) => 6 + index as u32,
        };
        let bytes = number.to_le_bytes().into_iter().chain(extension.bytes()).chain([0]);
        let mut key = [0; KEY_BYTES];
        key.iter_mut().zip(bytes.chain(id.as_bytes().iter().copied())).for_each(|(slot, byte)| *slot = byte);
        key
    }
}
