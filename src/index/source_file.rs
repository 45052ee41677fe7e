//! One shipped file, and the parts of its IR that have been loaded.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::vec;

use super::blob_cache::{ParseResult, SummaryResult};
use super::node::Node;
use super::occurrence::OccurrenceFilter;
use super::parsed_file::ParsedFile;
use super::prefetch::{PrefetchQueue, Urgency};
use super::word_filter::Usage;
use crate::languages::Language;
use crate::source::{BlobId, SnapshotFile};
use crate::syntax::ir::FileIr;
use crate::syntax::lower::DeferredBody;

pub struct SourceFile {
    pub path: String,
    /// `None` for a file that is only searched.
    pub language: Option<Language>,
    id: BlobId,
    pub(super) summary: SummaryResult,
    /// The text without comment lines, once a search has needed it.
    pub(super) code: OnceLock<String>,
    pub(super) parsed: OnceLock<ParseResult>,
    /// A query has needed the IR. Without that, `parsed` is only prefetched.
    pub(super) is_opened: AtomicBool,
    prefetch_queue: Arc<PrefetchQueue>,
    /// Why a function body that a query needed has no IR.
    body_failure: OnceLock<String>,
}

impl SourceFile {
    pub(super) fn new(file: &SnapshotFile, summary: SummaryResult, prefetch_queue: Arc<PrefetchQueue>) -> Self {
        Self {
            path: file.path.clone(),
            language: Language::from_path(&file.path),
            id: file.id,
            summary,
            code: OnceLock::new(),
            parsed: OnceLock::new(),
            is_opened: AtomicBool::default(),
            prefetch_queue,
            body_failure: OnceLock::new(),
        }
    }

    /// Returns why the file could not be searched, or could not be parsed when its IR was needed.
    pub fn get_failure(&self) -> Option<&str> {
        let failure = self.summary.as_ref().err().or_else(|| self.get_parse_result()?.as_ref().err());
        failure.or(self.body_failure.get()).map(String::as_str)
    }

    /// Whether it is a page or a service definition, which names analysed functions and is no program itself.
    pub fn is_template(&self) -> bool {
        self.language.is_none() && [".astro", ".proto"].iter().any(|extension| self.path.ends_with(extension))
    }

    pub fn is_unsearched(&self) -> bool {
        self.summary.is_err()
    }

    pub(super) fn to_snapshot_file(&self) -> SnapshotFile {
        SnapshotFile { path: self.path.clone(), id: self.id }
    }

    pub(super) fn get_parse_result(&self) -> Option<&ParseResult> {
        self.parsed.get().filter(|_| self.is_opened.load(Ordering::Relaxed))
    }

    /// `None` until `SourceIndex::get_ir` has loaded the file.
    pub(super) fn get_parsed(&self) -> Option<&Arc<ParsedFile>> {
        self.get_parse_result()?.as_ref().ok()
    }

    pub(super) fn get_outline(&self) -> Option<&FileIr> {
        Some(&self.get_parsed()?.outline.ir)
    }

    pub(super) fn get_bodies(&self) -> &[DeferredBody] {
        self.get_parsed().map_or(&[], |parsed| &parsed.outline.bodies)
    }

    pub(super) fn find_bodies(&self, word: &str, usage: Usage) -> Vec<usize> {
        self.get_parsed().map(|parsed| parsed.find_bodies(word, usage)).unwrap_or_default()
    }

    pub(super) fn filter_bodies(&self, word: &str, filter: OccurrenceFilter) -> Vec<usize> {
        self.get_parsed().map(|parsed| parsed.filter_bodies(word, filter)).unwrap_or_default()
    }

    pub(super) fn load_body(&self, index: usize) -> Option<&FileIr> {
        let record_failure = |reason: &&String| _ = self.body_failure.set(reason.to_string());
        self.get_parsed()?.load_body(index).inspect_err(record_failure).ok()
    }

    /// Loads the bodies at `indices`, with the help of other threads.
    pub(super) fn load_bodies(&self, indices: &[usize]) -> impl Iterator<Item = &FileIr> {
        self.prefetch_bodies(indices);
        indices.iter().filter_map(|index| self.load_body(*index))
    }

    pub(super) fn prefetch_bodies(&self, indices: &[usize]) {
        let Some(parsed) = self.get_parsed() else { return };
        if indices.iter().filter(|index| !parsed.is_body_loaded(**index)).nth(1).is_some() {
            self.prefetch_queue.add_bodies(parsed, indices, Urgency::Certain);
        }
    }

    /// The nodes of `ir`, which is this file's outline or one of its bodies.
    pub(super) fn iter_arena<'p>(&'p self, ir: &'p FileIr) -> impl Iterator<Item = Node<'p>> {
        ir.nodes.ids().map(move |id| Node::new(self, ir, id))
    }

    /// Returns the outline or the body that has the node, guard or variable `id`.
    pub(super) fn find_arena(&self, id: u32) -> Option<&FileIr> {
        let count = self.get_bodies().partition_point(|body| body.get_first_id() <= id);
        count.checked_sub(1).map_or_else(|| self.get_outline(), |index| self.load_body(index))
    }

    /// Returns the nodes whose symbol is `word`, in the outline and in the bodies at the indices `bodies`.
    pub(super) fn find_mentions(&self, word: &str, bodies: &[usize]) -> Vec<Node<'_>> {
        let mut mentions = Vec::new();
        for ir in self.get_outline().into_iter().chain(self.load_bodies(bodies)) {
            mentions.extend(ir.find_mentions(word).map(|id| Node::new(self, ir, id)));
        }
        mentions.sort_by_key(|mention| mention.position());
        mentions
    }

    pub(super) fn find_global_writes(&self, name: &str) -> vec::IntoIter<Node<'_>> {
        let find_target = || {
            let ir = self.get_outline()?;
            Node::new(self, ir, *ir.variables[*ir.globals.get(name)?].write_ids.first()?).written_target()
        };
        find_target().map(Node::variable_writes).unwrap_or_default()
    }
}
