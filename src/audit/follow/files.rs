//! The lazily loaded files of two snapshots, with rename detection.

use std::collections::HashSet;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::regions::{ChangedRegion, diff_regions};
use crate::audit::once_map::OnceMap;
use crate::audit::resolve::{CitedFile, ResolveError};
use crate::index::{SyntaxCache, is_shipped};
use crate::registry::LineRange;
use crate::source::{BlobError, BlobId, Repository, Snapshot, SnapshotFile};
use crate::syntax::definitions::Definition;
use crate::syntax::grammar::Grammar;
use crate::syntax::tokens::Tokens;

/// A file with its normal form.
pub struct TokenizedFile {
    pub file: CitedFile,
    pub id: BlobId,
    tokens: OnceLock<Tokens>,
    line_tokens: OnceLock<Tokens>,
}

impl TokenizedFile {
    fn new(file: CitedFile, id: BlobId) -> Arc<Self> {
        Arc::new(Self { file, id, tokens: OnceLock::new(), line_tokens: OnceLock::new() })
    }

    pub fn path(&self) -> &str {
        &self.file.path
    }

    pub fn tokens(&self) -> &Tokens {
        self.tokens.get_or_init(|| self.file.load_tokens())
    }

    pub fn definitions(&self) -> &[Definition] {
        self.file.definitions().map_or(&[], |definitions| &definitions.all)
    }

    /// A token for each line, comments too.
    pub fn line_tokens(&self) -> &Tokens {
        self.line_tokens.get_or_init(|| Tokens::from_lines(&self.file.text))
    }

    pub fn get_all_lines(&self) -> LineRange {
        LineRange { start: 1, end: self.file.line_count }
    }

    pub fn get_text(&self, lines: LineRange) -> impl Iterator<Item = &str> {
        self.file.get_lines(lines).map(|line| line.trim_start_matches('\u{feff}'))
    }
}

type LoadedFile = Result<Arc<TokenizedFile>, BlobError>;

/// The parsed files and the diffs of one repository, shared by every pair of its commits.
pub struct FileCache {
    syntax_cache: Option<Arc<SyntaxCache>>,
    files: OnceMap<(String, BlobId), LoadedFile>,
    regions: OnceMap<(String, [BlobId; 2]), Vec<Arc<ChangedRegion>>>,
}

impl FileCache {
    pub fn new(repository: &Repository) -> Self {
        let syntax_cache = SyntaxCache::open(repository.git_directory()).map(Arc::new);
        Self { syntax_cache, files: OnceMap::default(), regions: OnceMap::default() }
    }
}

struct SnapshotFiles<'a> {
    snapshot: &'a Snapshot,
    cache: &'a FileCache,
    /// One for each file of the snapshot.
    parsed: Vec<OnceLock<LoadedFile>>,
}

impl<'a> SnapshotFiles<'a> {
    fn new(snapshot: &'a Snapshot, cache: &'a FileCache) -> Self {
        Self { snapshot, cache, parsed: snapshot.files().iter().map(|_| OnceLock::new()).collect() }
    }

    fn load_shared(&self, path: &str) -> Result<Option<&Arc<TokenizedFile>>, ResolveError> {
        let files = self.snapshot.files();
        let Ok(index) = files.binary_search_by(|file| file.path.as_str().cmp(path)) else { return Ok(None) };
        let file = &files[index];
        let load = || {
            let (bytes, cache) = (self.snapshot.read_bytes(file)?, self.cache.syntax_cache.clone());
            Ok(TokenizedFile::new(CitedFile::from_blob(file, &bytes, cache), file.id))
        };
        let loaded = self.parsed[index].get_or_init(|| self.cache.files.get_or_init((path.into(), file.id), load));
        loaded.as_ref().map(Some).map_err(|cause| ResolveError::Unchecked(format!("{path} cannot be read: {cause}")))
    }

    fn load_file(&self, path: &str) -> Result<Option<&TokenizedFile>, ResolveError> {
        Ok(self.load_shared(path)?.map(Arc::as_ref))
    }

    /// Loads the files in the language of `reference_path` that satisfy `predicate`, except those over a size limit.
    fn load_related_files(
        &self,
        reference_path: &str,
        predicate: impl Fn(&SnapshotFile) -> bool,
    ) -> Result<Vec<&TokenizedFile>, ResolveError> {
        let files: Vec<&SnapshotFile> = self
            .snapshot
            .files()
            .iter()
            .filter(|it| predicate(it) && is_move_allowed(&it.path, reference_path))
            .collect();
        self.snapshot.prefetch_blobs(files.iter().copied());
        let is_missing = |file: &SnapshotFile| self.snapshot.read_bytes(file).err() == Some(BlobError::Missing);
        let parsed = |file: &&SnapshotFile| {
            self.load_file(&file.path).or_else(|error| if is_missing(file) { Err(error) } else { Ok(None) })
        };
        files.iter().filter_map(|file| parsed(file).transpose()).collect()
    }
}

pub struct SnapshotPair<'a> {
    pub from: &'a Snapshot,
    pub to: &'a Snapshot,
    old: SnapshotFiles<'a>,
    new: SnapshotFiles<'a>,
    /// The new path of each old file that is gone.
    renames: OnceMap<String, Result<Option<String>, ResolveError>>,
}

impl<'a> SnapshotPair<'a> {
    pub fn new(from: &'a Snapshot, to: &'a Snapshot, cache: &'a FileCache) -> Self {
        Self {
            from,
            to,
            old: SnapshotFiles::new(from, cache),
            new: SnapshotFiles::new(to, cache),
            renames: OnceMap::default(),
        }
    }

    /// Returns the regions that differ between two files. A missing file is empty; an unreadable one has no regions.
    pub fn diff_regions(&self, old_path: &str, new_path: &str) -> Vec<Arc<ChangedRegion>> {
        let (Ok(old), Ok(new)) = (self.old.load_shared(old_path), self.new.load_shared(new_path)) else {
            return Vec::new();
        };
        let [old, new] = [old, new].map(|file| {
            file.cloned().unwrap_or_else(|| TokenizedFile::new(CitedFile::new(new_path, b""), BlobId::ZERO_SHA1))
        });
        let diff = || if old.id == new.id { Vec::new() } else { diff_regions(&old, &new) };
        self.new.cache.regions.get_or_init((new_path.into(), [old.id, new.id]), diff)
    }

    pub fn prefetch_paths(&self, paths: impl Iterator<Item = String>) {
        let versions = |path: String| [self.from.get_file(&path), self.to.get_file(&path)];
        self.to.prefetch_blobs(paths.flat_map(versions).flatten());
    }

    pub fn get_old_file(&self, path: &str) -> Result<&TokenizedFile, ResolveError> {
        self.old.load_file(path)?.ok_or_else(|| ResolveError::broken(format!("there is no file {path}")))
    }

    pub fn get_new_file(&self, path: &str) -> Result<Option<&TokenizedFile>, ResolveError> {
        self.new.load_file(path)
    }

    /// Returns the new version of `old`: the file at the same path, or else the most similar added file.
    pub fn find_successor(&self, old: &TokenizedFile) -> Result<Option<&TokenizedFile>, ResolveError> {
        if let Some(new) = self.new.load_file(old.path())? {
            return Ok(Some(new));
        }
        let renamed = self.renames.get_or_init(old.path().into(), || self.detect_rename(old))?;
        renamed.as_ref().map_or(Ok(None), |path| self.new.load_file(path))
    }

    fn detect_rename(&self, old: &TokenizedFile) -> Result<Option<String>, ResolveError> {
        let is_added = |file: &SnapshotFile| self.from.get_file(&file.path).is_none();
        let get_common_suffix_length =
            |path: &str| path.bytes().rev().zip(old.path().bytes().rev()).take_while(|(a, b)| a == b).count();
        let copies = self
            .to
            .files()
            .iter()
            .filter(|it| it.id == old.id && is_added(it) && is_move_allowed(&it.path, old.path()));
        if let Some(copy) = copies.max_by_key(|file| get_common_suffix_length(&file.path)) {
            return Ok(Some(copy.path.clone()));
        }
        let before = collect_distinct_lines(old);
        // As in git, a rename keeps at least half of the lines.
        let get_similarity = |new: &TokenizedFile| {
            let after = collect_distinct_lines(new);
            before.intersection(&after).count() * 100 / before.len().max(after.len()).max(1)
        };
        let added =
            self.new.load_related_files(old.path(), is_added)?.into_iter().map(|new| (get_similarity(new), new.path()));
        let best = added
            .filter(|(percent, _)| *percent >= 50)
            .max_by_key(|(percent, path)| (*percent, get_common_suffix_length(path)));
        Ok(best.map(|(_, path)| path.into()))
    }

    /// Returns the matches of `find` in files other than `original` that had no match before, so that an existing copy
    /// is never mistaken for the cited code. Only files that contain all of `words` are parsed.
    pub fn find_in_changed_files<'s, T>(
        &'s self,
        original: &TokenizedFile,
        words: &[&str],
        find: impl Fn(&'s TokenizedFile) -> Vec<T>,
    ) -> Result<Vec<(&'s TokenizedFile, Vec<T>)>, ResolveError> {
        let find = |code: &'s TokenizedFile| {
            if words.iter().all(|word| code.file.text.contains(word)) { find(code) } else { Vec::new() }
        };
        let differs =
            |file: &SnapshotFile| file.path != original.path() && self.from.get_file(&file.path) != Some(file);
        let mut matches = Vec::new();
        for new in self.new.load_related_files(original.path(), differs)? {
            let found = find(new);
            if !found.is_empty() && self.load_old_version(new)?.is_none_or(|old| find(old).is_empty()) {
                matches.push((new, found));
            }
        }
        // An added file may be the rename of a file that already had a copy.
        if matches.iter().any(|(new, _)| self.from.get_file(new.path()).is_none()) {
            let is_removed =
                |file: &SnapshotFile| file.path != original.path() && self.to.get_file(&file.path).is_none();
            for other in self
                .old
                .load_related_files(original.path(), is_removed)?
                .into_iter()
                .filter(|old| !find(old).is_empty())
            {
                let successor = self.find_successor(other)?.map(TokenizedFile::path);
                matches.retain(|(new, _)| Some(new.path()) != successor);
            }
        }
        Ok(matches)
    }

    fn load_old_version(&self, new: &TokenizedFile) -> Result<Option<&TokenizedFile>, ResolveError> {
        self.from.prefetch_blobs(self.from.get_file(new.path()));
        self.old.load_file(new.path())
    }
}

fn collect_distinct_lines(code: &TokenizedFile) -> HashSet<&str> {
    code.file.text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

/// Whether code that moves from `from` to `to` can be fresh: the language is the same, and it still ships.
fn is_move_allowed(to: &str, from: &str) -> bool {
    get_language(to) == get_language(from)
        && (get_language(to).is_some() || Path::new(to).extension() == Path::new(from).extension())
        && (is_shipped(to) || !is_shipped(from))
}

/// Returns the grammar of `path`, with one for all of TypeScript and JavaScript.
pub(super) fn get_language(path: &str) -> Option<Grammar> {
    Grammar::from_path(path).map(|it| if it == Grammar::Tsx { Grammar::TypeScript } else { it })
}
