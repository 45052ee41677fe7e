//! The shipped source files of a snapshot: summarised at once, and parsed on demand.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::blob_cache::BlobCache;
use super::disk_cache::lock;
use super::node::Node;
use super::parsed_file::ParsedFile;
use super::prefetch::PrefetchQueue;
use super::read_set::ReadSet;
use super::search::SearchCache;
use super::source_file::SourceFile;
use super::word_filter::PRESENT;
use crate::languages::{ImportContext, Language, is_build_duplicate, is_shipped_in_scope};
use crate::manifest::Manifests;
use crate::source::{Snapshot, SnapshotFile};
use crate::syntax::ir::{Expr, FileIr};

/// Files that are searched but not analysed: they may call analysed code, or contain a client of their own.
#[rustfmt::skip]
const SEARCHED_EXTENSIONS: &[&str] = &[
    "astro", "c", "cc", "cpp", "dart", "el", "ex", "kt", "lua", "php", "proto", "rb", "scala",
    "swift", "zig",
];

pub struct SourceIndex<'a> {
    pub snapshot: &'a Snapshot,
    pub manifests: Arc<Manifests<'a>>,
    pub(super) import_context: ImportContext<'a>,
    pub(super) searches: SearchCache,
    /// The names of the modules that an import asked for and the snapshot lacks.
    pub(super) missing_modules: Mutex<FxHashSet<String>>,
    /// The files that ship only because a shipped file imports them.
    pub(super) imported_paths: FxHashSet<String>,
    pub(super) prefetch_queue: Arc<PrefetchQueue>,
    blob_cache: &'a BlobCache<'a>,
    files: Vec<SourceFile>,
}

impl<'a> SourceIndex<'a> {
    /// Indexes the files that ship by their path, and all that they import. A path in `scope` always ships.
    pub fn new(snapshot: &'a Snapshot, blob_cache: &'a BlobCache, scope: &[String]) -> Self {
        blob_cache.evict_unused();
        let is_shipped_source =
            |file: &&SnapshotFile| is_source(snapshot, &file.path) && is_shipped_in_scope(snapshot, scope, &file.path);
        let files: Vec<_> = snapshot.files().par_iter().filter(is_shipped_source).collect();
        let manifest_files = snapshot.files().iter().filter(|file| Manifests::is_manifest(&file.path));
        let manifests = Arc::new(Manifests::new(snapshot, crate::languages::is_shipped));
        let mut index = Self {
            snapshot,
            import_context: ImportContext::new(snapshot, manifests.clone()),
            manifests,
            searches: SearchCache::default(),
            missing_modules: Mutex::default(),
            imported_paths: FxHashSet::default(),
            prefetch_queue: Arc::default(),
            blob_cache,
            files: Vec::new(),
        };
        index.files = index.summarize_files(&files, manifest_files.chain(snapshot.links()));
        index.add_imported_files();
        index
    }

    pub(super) fn add_files(&mut self, files: &[&SnapshotFile]) {
        self.files.extend(self.summarize_files(files, std::iter::empty()));
        self.files.sort_by(|a, b| a.path.cmp(&b.path));
    }

    /// Sorted by path.
    pub fn files(&self) -> &[SourceFile] {
        &self.files
    }

    pub fn get_file(&self, path: &str) -> Option<&SourceFile> {
        self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok().map(|index| &self.files[index])
    }

    /// Returns the IR of the outline of `file`. Its nodes lead to those of its function bodies.
    pub fn get_ir<'p>(&'p self, file: &'p SourceFile) -> Option<&'p FileIr> {
        self.open_file(file, false)
    }

    fn open_file<'p>(&'p self, file: &'p SourceFile, is_whole: bool) -> Option<&'p FileIr> {
        file.language?;
        file.is_opened.store(true, Ordering::Relaxed);
        Some(&self.parse_file(file, is_whole)?.outline.ir)
    }

    /// Loads `file` without making it an input of the analysis.
    pub(super) fn parse_file<'p>(&self, file: &'p SourceFile, is_whole: bool) -> Option<&'p Arc<ParsedFile>> {
        let parse = || self.blob_cache.get_parsed_file(self.snapshot, &file.to_snapshot_file(), is_whole);
        file.parsed.get_or_init(parse).as_ref().ok()
    }

    /// Parses every file that is not loaded yet in one piece, so that no function body is deferred.
    pub fn parse_all_files(&self) {
        self.files.par_iter().for_each(|file| _ = self.open_file(file, true));
    }

    /// Every node of `file`, which parses all of its bodies.
    pub fn iter_nodes<'p>(&'p self, file: &'p SourceFile) -> impl Iterator<Item = Node<'p>> {
        self.get_ir(file).into_iter().flat_map(move |ir| {
            let bodies = 0..file.get_bodies().len();
            file.prefetch_bodies(&Vec::from_iter(bodies.clone()));
            Node::new(file, ir, 0).iter_with_bodies(ir.nodes.ids(), bodies)
        })
    }

    /// The nodes of `file` outside every function.
    pub fn iter_top_level_nodes<'p>(&'p self, file: &'p SourceFile) -> impl Iterator<Item = Node<'p>> {
        let nodes = self.get_ir(file).into_iter().flat_map(|ir| file.iter_arena(ir));
        nodes.filter(|node| node.enclosing_function().is_none())
    }

    /// Returns the `Import` nodes of `file` whose statement contains `word`, and some others.
    pub fn find_imports<'p>(&'p self, file: &'p SourceFile, word: &str) -> Vec<Node<'p>> {
        let Some(outline) = self.get_ir(file) else { return Vec::new() };
        let bodies = file.find_bodies(word, PRESENT);
        let nodes = [outline].into_iter().chain(file.load_bodies(&bodies)).flat_map(|ir| file.iter_arena(ir));
        let mut imports: Vec<_> = nodes.filter(|node| matches!(node.expr(), Expr::Import(_))).collect();
        imports.sort_by_key(|import| import.position());
        imports
    }

    /// The writes of the top-level variable `name` of `file`.
    pub fn find_global_writes<'p>(
        &'p self,
        file: &'p SourceFile,
        name: &str,
    ) -> impl Iterator<Item = Node<'p>> + use<'p> {
        self.get_ir(file);
        file.find_global_writes(name)
    }

    /// Returns the first line of a region of `file` that contains `word` and did not parse.
    pub fn find_broken_line(&self, file: &SourceFile, word: &str) -> Option<u32> {
        let outline = self.get_ir(file)?;
        let bodies = file.find_bodies(word, PRESENT);
        let regions = [outline].into_iter().chain(file.load_bodies(&bodies)).flat_map(|ir| &ir.broken);
        regions.filter(|(_, text)| text.contains(word)).map(|(line, _)| *line).min()
    }

    /// Returns the inputs of all the answers so far.
    pub fn get_read_set(&self, scope: &[String]) -> ReadSet {
        let is_opened =
            |file: &&SourceFile| file.get_parse_result().is_some() || file.code.get().is_some() || file.is_unsearched();
        let opened_paths = self.files.iter().filter(is_opened).map(|file| &file.path);
        ReadSet {
            opened_paths: opened_paths.chain(&self.imported_paths).cloned().collect(),
            needles: self.searches.list_needles(),
            missing_modules: lock(&self.missing_modules).iter().cloned().collect(),
            scope: scope.to_vec(),
        }
    }

    /// Loads or computes the summaries of `files`. The blobs that this needs are fetched in one batch with `other_files`.
    fn summarize_files<'s>(
        &self,
        files: &[&'s SnapshotFile],
        other_files: impl Iterator<Item = &'s SnapshotFile>,
    ) -> Vec<SourceFile> {
        let Self { snapshot, blob_cache, prefetch_queue, .. } = self;
        let summaries = blob_cache.find_summaries(snapshot, files);
        let uncached_files =
            files.iter().zip(&summaries).filter(|(_, summary)| summary.is_none()).map(|(file, _)| *file);
        snapshot.prefetch_blobs(uncached_files.chain(other_files));
        let create_file = |(file, summary): (&&SnapshotFile, Option<_>)| {
            SourceFile::new(
                file,
                summary.map_or_else(|| blob_cache.compute_summary(snapshot, file), Ok),
                prefetch_queue.clone(),
            )
        };
        files.par_iter().zip(summaries).with_max_len(8).map(create_file).collect()
    }
}

/// Whether the file at `path` is analysed or searched if it ships.
pub(super) fn is_source(snapshot: &Snapshot, path: &str) -> bool {
    let is_searched = SEARCHED_EXTENSIONS.contains(&crate::paths::get_extension(path));
    (is_searched || Language::from_path(path).is_some()) && !is_build_duplicate(snapshot, path)
}
