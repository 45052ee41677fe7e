//! Summaries and IR by blob id: from memory, else from the disk cache, else computed.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::disk_cache::{DiskCache, lock};
use super::pack_file::RecordKey;
use super::parsed_file::ParsedFile;
use super::record_key::RecordKind;
use super::summary::FileSummary;
use crate::languages::{Extractor, FrontEnd, Language};
use crate::source::{BlobId, Snapshot, SnapshotFile};
use crate::syntax::lower::Outline;

pub(super) type ParseResult = Result<Arc<ParsedFile>, String>;
pub(super) type SummaryResult = Result<Arc<FileSummary>, String>;

/// The estimated memory of one IR node, with its share of the other tables.
const BYTES_PER_NODE: usize = 200;
/// The estimated memory for one byte of deferred source, of which a part gets parsed.
const BYTES_PER_BODY_BYTE: usize = 5;

pub struct BlobCache<'a> {
    extractor: &'a Extractor,
    summaries: Mutex<GenerationalCache<Arc<FileSummary>>>,
    parsed_files: Mutex<GenerationalCache<ParseResult>>,
    /// The disk cache of the repository that was read last, with its git directory.
    disk_cache: Mutex<Option<(PathBuf, Arc<DiskCache>)>>,
}

impl<'a> BlobCache<'a> {
    pub fn new(extractor: &'a Extractor) -> Self {
        Self { extractor, summaries: Mutex::default(), parsed_files: Mutex::default(), disk_cache: Mutex::default() }
    }

    /// Called between reads, so that one read never evicts what the next will use again.
    pub(super) fn evict_unused(&self) {
        lock(&self.summaries).evict_if_full();
        lock(&self.parsed_files).evict_if_full();
    }

    /// `None` for a plain directory, whose file ids are not hashes of the content.
    fn get_disk_cache(&self, snapshot: &Snapshot) -> Option<Arc<DiskCache>> {
        let git_directory = snapshot.git_directory()?;
        let mut current = lock(&self.disk_cache);
        if current.as_ref().is_none_or(|(directory, _)| directory != git_directory) {
            current.iter().for_each(|(_, cache)| cache.flush());
            *current =
                DiskCache::open(git_directory, self.extractor).map(|cache| (git_directory.into(), Arc::new(cache)));
        }
        current.as_ref().map(|(_, cache)| cache.clone())
    }

    /// Returns the cached summary of each of `files`, without reading a blob.
    pub(super) fn find_summaries(&self, snapshot: &Snapshot, files: &[&SnapshotFile]) -> Vec<Option<Arc<FileSummary>>> {
        let keys: Vec<_> = files.iter().map(|file| RecordKind::Summary.get_key(file)).collect();
        let mut memory = lock(&self.summaries);
        let mut summaries: Vec<_> = keys.iter().map(|key| memory.get(key)).collect();
        let (indices, keys): (Vec<_>, Vec<_>) =
            keys.into_iter().enumerate().filter(|(index, _)| summaries[*index].is_none()).unzip();
        if let Some(disk_cache) = self.get_disk_cache(snapshot) {
            disk_cache.read_records(&keys, |index, payload| {
                let Some(summary) = FileSummary::decode(payload).map(Arc::new) else { return };
                memory.insert(keys[index], summary.clone(), payload.len());
                summaries[indices[index]] = Some(summary);
            });
        }
        summaries
    }

    pub(super) fn compute_summary(&self, snapshot: &Snapshot, file: &SnapshotFile) -> SummaryResult {
        let summary =
            Arc::new(with_text(snapshot, file, |text| FileSummary::new(text, Language::from_path(&file.path)))?);
        let key = RecordKind::Summary.get_key(file);
        lock(&self.summaries).insert(key, summary.clone(), size_of_val(&*summary.words.slots));
        if let Some(disk_cache) = self.get_disk_cache(snapshot)
            && let Some(payload) = summary.encode()
        {
            disk_cache.insert(key, payload);
        }
        Ok(summary)
    }

    pub(super) fn get_summary(&self, snapshot: &Snapshot, file: &SnapshotFile) -> SummaryResult {
        self.find_summaries(snapshot, &[file]).pop().flatten().map_or_else(|| self.compute_summary(snapshot, file), Ok)
    }

    /// Unless `is_whole`, the function bodies of `file` are parsed on demand.
    pub(super) fn get_parsed_file(&self, snapshot: &Snapshot, file: &SnapshotFile, is_whole: bool) -> ParseResult {
        let key = if is_whole { RecordKind::WholeFile } else { RecordKind::Outline }.get_key(file);
        if let Some(parsed) = lock(&self.parsed_files).get(&key) {
            return parsed;
        }
        let (front_end, disk_cache) = (self.extractor.get_front_end(&file.path)?, self.get_disk_cache(snapshot));
        let outline = match DiskCache::load_value(disk_cache.as_deref(), key) {
            Some(outline) => outline,
            None => {
                let extract = if is_whole { FrontEnd::extract_whole } else { FrontEnd::extract_outline };
                let outline = with_text(snapshot, file, |text| extract(front_end, &file.path, text))?;
                DiskCache::store_value(disk_cache.as_deref(), key, outline.map_err(str::to_owned))
            }
        };
        let estimate_size = |outline: &Outline| {
            outline.ir.nodes.ids().len() * BYTES_PER_NODE + outline.text.len() * BYTES_PER_BODY_BYTE
        };
        let size = outline.as_ref().map_or(0, estimate_size);
        let parsed =
            outline.map(|outline| Arc::new(ParsedFile::new(outline, file.clone(), front_end.clone(), disk_cache)));
        lock(&self.parsed_files).insert(key, parsed.clone(), size);
        parsed
    }

    /// Returns the encoded report whose inputs have the hash `inputs`.
    pub fn load_report(&self, snapshot: &Snapshot, inputs: BlobId) -> Option<Vec<u8>> {
        self.get_disk_cache(snapshot)?.read_record(RecordKind::Report.join_key(inputs, ""))
    }

    pub fn store_report(&self, snapshot: &Snapshot, inputs: BlobId, encode: impl FnOnce() -> Option<Vec<u8>>) {
        if let Some(disk_cache) = self.get_disk_cache(snapshot)
            && let Some(payload) = encode()
        {
            disk_cache.insert(RecordKind::Report.join_key(inputs, ""), payload);
        }
    }
}

impl Drop for BlobCache<'_> {
    /// Frees the IR on another thread, which a process that is about to exit does not wait for.
    fn drop(&mut self) {
        lock(&self.disk_cache).iter().for_each(|(_, cache)| cache.flush());
        let entries = (std::mem::take(&mut self.summaries), std::mem::take(&mut self.parsed_files));
        // A task of the pool would wait for as long as every worker has a client to read.
        let _ = std::thread::Builder::new().spawn(move || drop(entries));
    }
}

/// Calls `process` with the text of `file`, which is UTF-8 unless a byte order mark says otherwise, less its tests.
pub(super) fn with_text<T>(
    snapshot: &Snapshot,
    file: &SnapshotFile,
    process: impl FnOnce(&str) -> T,
) -> Result<T, String> {
    let bytes = snapshot.read_bytes(file).map_err(|error| error.to_string())?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    Ok(match Language::from_path(&file.path) {
        Some(language) => process(&language.support().remove_test_code(&text)),
        None => process(&text),
    })
}

/// A cache that evicts what was not used while it last filled up, so that a long history takes bounded memory.
struct GenerationalCache<V> {
    young: FxHashMap<RecordKey, V>,
    old: FxHashMap<RecordKey, V>,
    /// The size of the values that were inserted since the last eviction.
    inserted_bytes: usize,
}

impl<V> Default for GenerationalCache<V> {
    fn default() -> Self {
        Self { young: FxHashMap::default(), old: FxHashMap::default(), inserted_bytes: 0 }
    }
}

impl<V: Clone> GenerationalCache<V> {
    const GENERATION_BYTES: usize = 48 << 20;

    fn get(&mut self, key: &RecordKey) -> Option<V> {
        self.young.extend(self.old.remove_entry(key));
        self.young.get(key).cloned()
    }

    fn insert(&mut self, key: RecordKey, value: V, size: usize) {
        self.inserted_bytes += size;
        self.young.insert(key, value);
    }

    fn evict_if_full(&mut self) {
        if self.inserted_bytes > Self::GENERATION_BYTES {
            (self.old, self.inserted_bytes) = (std::mem::take(&mut self.young), 0);
        }
    }
}
