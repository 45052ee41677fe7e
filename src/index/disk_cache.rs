//! Keeps one repository's summaries, IR and reports between runs. Every failure is a cache miss, and changes no output.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;
use std::{env, fs};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::pack_file::{PackReader, RecordKey, append_records};
use super::word_filter::WordHashes;
use crate::source::cache::CacheSlot;

/// The name under which `mcp-evidence cache` lists all packs.
const SLOT_NAME: &str = "index";
const PACK_EXTENSION: &str = "pack";

/// Sets the total size of the packs, in MiB. 0 turns the cache off.
const LIMIT_VARIABLE: &str = "MCP_EVIDENCE_INDEX_LIMIT";
const DEFAULT_LIMIT_MIB: u64 = 2048;

/// New records are buffered up to this size, so that a pack has few segments.
const MAX_PENDING_BYTES: usize = 2 << 20;

pub struct DiskCache {
    slot: CacheSlot,
    path: PathBuf,
    limit_bytes: u64,
    reader: Option<Mutex<PackReader>>,
    pending: Mutex<PendingRecords>,
}

#[derive(Default)]
struct PendingRecords {
    records: Vec<(RecordKey, Vec<u8>)>,
    byte_count: usize,
}

impl DiskCache {
    /// Opens the pack of the repository at `git_directory` for the records of `producer`. `None` if the cache is off.
    ///
    /// Repositories share no pack: object ids are not verified, so one could forge another's.
    pub fn open(git_directory: &Path, producer: &impl Hash) -> Option<Self> {
        let limit_mib = env::var(LIMIT_VARIABLE).ok().and_then(|limit| limit.parse().ok()).unwrap_or(DEFAULT_LIMIT_MIB);
        let slot = CacheSlot::for_source(SLOT_NAME).ok().filter(|_| limit_mib > 0)?;
        let mut hasher = DefaultHasher::new();
        // The last item detects a change of the hash function that the word filters use.
        (env!("FRONT_END_HASH"), git_directory, producer, WordHashes::new("word/filter")).hash(&mut hasher);
        let path = slot.directory().join(format!("{:016x}.{PACK_EXTENSION}", hasher.finish()));
        // The modification time orders the packs for eviction.
        let _ = fs::File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        let reader = PackReader::open(&path).ok().map(Mutex::new);
        Some(Self { slot, path, limit_bytes: limit_mib.saturating_mul(1 << 20), reader, pending: Mutex::default() })
    }

    /// Calls `visit` with the index in `keys` and the payload of each record that is cached.
    pub fn read_records(&self, keys: &[RecordKey], visit: impl FnMut(usize, &[u8])) {
        if let Some(reader) = &self.reader {
            let _ = lock(reader).read_records(keys, visit);
        }
    }

    pub fn read_record(&self, key: RecordKey) -> Option<Vec<u8>> {
        let mut payload = None;
        self.read_records(&[key], |_, bytes| payload = Some(bytes.to_vec()));
        payload
    }

    /// Returns the value at `key` in `cache`, else that of `compute`, which is then stored.
    pub fn get_or_compute<T: Serialize + DeserializeOwned>(
        cache: Option<&Self>,
        key: RecordKey,
        compute: impl FnOnce() -> T,
    ) -> T {
        Self::load_value(cache, key).unwrap_or_else(|| Self::store_value(cache, key, compute()))
    }

    pub fn load_value<T: DeserializeOwned>(cache: Option<&Self>, key: RecordKey) -> Option<T> {
        postcard::from_bytes(&cache?.read_record(key)?).ok()
    }

    /// Stores `value` at `key`, and returns it.
    pub fn store_value<T: Serialize>(cache: Option<&Self>, key: RecordKey, value: T) -> T {
        if let Some(cache) = cache
            && let Ok(payload) = postcard::to_vec(&value)
        {
            cache.insert(key, payload);
        }
        value
    }

    pub fn insert(&self, key: RecordKey, payload: Vec<u8>) {
        let mut pending = lock(&self.pending);
        pending.byte_count += payload.len();
        pending.records.push((key, payload));
        if pending.byte_count > MAX_PENDING_BYTES {
            drop(pending);
            self.flush();
        }
    }

    /// Writes the buffered records.
    pub fn flush(&self) {
        let records = std::mem::take(&mut *lock(&self.pending)).records;
        if !records.is_empty() {
            let _ = self.write_records(&records);
        }
    }

    fn write_records(&self, records: &[(RecordKey, Vec<u8>)]) -> Result<()> {
        let _lock = self.slot.lock()?;
        self.slot.write_marker()?;
        let result = append_records(&self.path, records);
        self.evict_packs()?;
        Ok(result?)
    }

    /// Keeps the most recently used packs that fit in the limit, and removes the others.
    fn evict_packs(&self) -> Result<()> {
        let entries = fs::read_dir(self.slot.directory())?.flatten();
        let entries =
            entries.filter(|entry| entry.path().extension().is_some_and(|extension| extension == PACK_EXTENSION));
        let mut packs: Vec<_> = entries.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
        packs.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.modified().ok()));
        let mut remaining_bytes = self.limit_bytes;
        for (metadata, path) in packs {
            match remaining_bytes.checked_sub(metadata.len()) {
                Some(rest) => remaining_bytes = rest,
                None => _ = fs::remove_file(path),
            }
        }
        Ok(())
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
