//! The outline of one blob, and its function bodies, each of which is parsed when a query first needs it.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use super::disk_cache::{DiskCache, lock};
use super::occurrence::{Occurrence, OccurrenceFilter};
use super::record_key::RecordKind;
use super::word_filter::{CLASS_KEYWORDS, EXTENDED, PRESENT, Usage, find_offsets};
use crate::languages::FrontEnd;
use crate::source::SnapshotFile;
use crate::syntax::ir::{FileIr, is_synthesized_name};
use crate::syntax::lower::Outline;

/// The occurrences of a word in the body at `index`.
struct BodyMatch {
    index: usize,
    /// Into [`Outline::text`].
    ranges: Box<[Range<usize>]>,
    usage: Usage,
    has_patterns: bool,
}

pub struct ParsedFile {
    pub outline: Outline,
    /// Indexed as `outline.bodies`.
    bodies: Vec<OnceLock<Result<Box<FileIr>, String>>>,
    /// By each word that was searched for.
    searches: Mutex<FxHashMap<Box<str>, Vec<BodyMatch>>>,
    file: SnapshotFile,
    front_end: Arc<FrontEnd>,
    disk_cache: Option<Arc<DiskCache>>,
}

impl ParsedFile {
    pub fn new(
        mut outline: Outline,
        file: SnapshotFile,
        front_end: Arc<FrontEnd>,
        disk_cache: Option<Arc<DiskCache>>,
    ) -> Self {
        outline.ir.build_lookup_tables();
        let bodies = outline.bodies.iter().map(|_| OnceLock::new()).collect();
        Self { outline, bodies, searches: Mutex::default(), file, front_end, disk_cache }
    }

    pub fn is_body_loaded(&self, index: usize) -> bool {
        self.bodies[index].get().is_some()
    }

    /// Returns the IR of the body at `index`, or the reason why it has none.
    pub fn load_body(&self, index: usize) -> Result<&FileIr, &String> {
        let load = || {
            let extract =
                || self.front_end.extract_body(&self.outline, &self.outline.bodies[index]).map_err(str::to_owned);
            let key = RecordKind::Body(index).get_key(&self.file);
            let mut ir = DiskCache::get_or_compute(self.disk_cache.as_deref(), key, extract)?;
            ir.build_lookup_tables();
            Ok(Box::new(ir))
        };
        self.bodies[index].get_or_init(load).as_deref()
    }

    /// Returns the indices of a superset of the bodies whose IR has the symbol `word`, in a way that `usage` covers.
    pub fn find_bodies(&self, word: &str, usage: Usage) -> Vec<usize> {
        if usage == EXTENDED {
            let with_class: FxHashSet<_> =
                CLASS_KEYWORDS.iter().flat_map(|keyword| self.find_bodies(keyword, PRESENT)).collect();
            return self.find_bodies(word, PRESENT).into_iter().filter(|index| with_class.contains(index)).collect();
        }
        self.select_bodies(word, |found| found.usage & usage != 0)
    }

    /// Returns the indices of a superset of the bodies with an occurrence of `word` that `filter` accepts.
    pub fn filter_bodies(&self, word: &str, filter: OccurrenceFilter) -> Vec<usize> {
        self.select_bodies(word, |found| found.ranges.iter().any(|bytes| filter(self.get_occurrence(found, bytes))))
    }

    fn get_occurrence(&self, found: &BodyMatch, bytes: &Range<usize>) -> Occurrence<'_> {
        let (text, start) = (self.outline.text.as_bytes(), self.outline.bodies[found.index].bytes.start);
        Occurrence {
            before: &text[start..bytes.start],
            after: &text[bytes.end..],
            may_be_in_pattern: found.has_patterns,
        }
    }

    fn select_bodies(&self, word: &str, is_selected: impl Fn(&BodyMatch) -> bool) -> Vec<usize> {
        // Only an import or an export, which no deferred body has, synthesises `default`.
        if self.bodies.is_empty() || (word != "default" && is_synthesized_name(word)) {
            return (0..self.bodies.len()).collect();
        }
        let mut searches = lock(&self.searches);
        if !searches.contains_key(word) {
            searches.insert(word.into(), self.search_bodies(word));
        }
        searches[word].iter().filter(|found| is_selected(found)).map(|found| found.index).collect()
    }

    fn search_bodies(&self, word: &str) -> Vec<BodyMatch> {
        let (Outline { bodies, text, .. }, support) = (&self.outline, self.front_end.language.support());
        let (word, keywords) =
            (support.get_source_word(word), support.body_syntax().and_then(|it| it.pattern_keywords));
        let offsets: Vec<_> = find_offsets(text.as_bytes(), word.as_bytes()).collect();
        let find_body = |offset: &usize| bodies.partition_point(|body| body.bytes.end <= *offset);
        let create_match = |offsets: &[usize]| {
            let index = find_body(&offsets[0]);
            let body = &text[bodies.get(index)?.bytes.clone()];
            let has_patterns = keywords.is_none_or(|keywords| keywords.iter().any(|keyword| body.contains(keyword)));
            let ranges = offsets.iter().map(|offset| *offset..offset + word.len()).collect();
            let found = BodyMatch { index, ranges, usage: 0, has_patterns };
            let usage =
                found.ranges.iter().fold(0, |usage, bytes| usage | self.get_occurrence(&found, bytes).get_usage());
            Some(BodyMatch { usage, ..found })
        };
        offsets.chunk_by(|left, right| find_body(left) == find_body(right)).filter_map(create_match).collect()
    }
}
