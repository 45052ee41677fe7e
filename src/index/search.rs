//! Searches for words, answered from the word filters where possible.

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use super::blob_cache::with_text;
use super::disk_cache::lock;
use super::files::SourceIndex;
use super::node::Node;
use super::occurrence::{Occurrence, OccurrenceFilter};
use super::signatures::SignatureIndex;
use super::source_file::SourceFile;
use super::summary::find_code_ranges;
use super::word_filter::{
    ACCESSED, ASSIGNED, CALLED, DEFINED, EXTENDED, IMPORTED, PRESENT, Usage, WILDCARD_IMPORT, WRITTEN, WordHashes,
    find_occurrences, find_offsets, is_word_byte,
};
use crate::languages::Language;
use crate::syntax::ir::is_synthesized_name;

/// Each needle that was searched for.
#[derive(Default)]
pub(super) struct SearchCache {
    searches: Mutex<FxHashMap<String, Arc<WordSearch>>>,
    /// Built by the first search of all files, when the list of files is final.
    signatures: OnceLock<SignatureIndex>,
}

struct WordSearch {
    hashes: WordHashes,
    /// Indices into `SourceIndex::files`.
    candidates: OnceLock<Vec<usize>>,
}

impl SearchCache {
    fn get(&self, needle: &str) -> Arc<WordSearch> {
        self.get_or_insert(needle, || WordHashes::new(needle))
    }

    fn get_alias(&self, name: &str) -> Arc<WordSearch> {
        self.get_or_insert(&format!("\0{name}"), || WordHashes::for_alias(name))
    }

    fn get_or_insert(&self, needle: &str, hash: impl FnOnce() -> WordHashes) -> Arc<WordSearch> {
        let mut searches = lock(&self.searches);
        if let Some(search) = searches.get(needle) {
            return search.clone();
        }
        let search = Arc::new(WordSearch { hashes: hash(), candidates: OnceLock::new() });
        searches.entry(needle.to_owned()).or_insert(search).clone()
    }

    pub fn list_needles(&self) -> Vec<WordHashes> {
        lock(&self.searches).values().map(|search| search.hashes.clone()).collect()
    }
}

impl SourceFile {
    pub(super) fn get_usage(&self, needle: &WordHashes) -> Usage {
        self.summary.as_ref().map_or(0, |summary| summary.words.get_usage(needle))
    }
}

impl SourceIndex<'_> {
    /// Returns a superset of the files whose code contains `needle` as whole words.
    pub fn find_candidate_files(&self, needle: &str) -> Vec<&SourceFile> {
        self.list_candidates(&self.searches.get(needle))
    }

    /// False only if no file gives the name `name` to a type or to an import that has another.
    pub fn may_be_alias(&self, name: &str) -> bool {
        !self.list_candidates(&self.searches.get_alias(name)).is_empty()
    }

    fn list_candidates(&self, search: &WordSearch) -> Vec<&SourceFile> {
        let build_signatures = || {
            let filters = self.files().iter().map(|file| file.summary.as_ref().ok().map(|summary| &summary.words));
            SignatureIndex::new(&filters.collect::<Vec<_>>())
        };
        let find_candidates = || {
            let indices = self.searches.signatures.get_or_init(build_signatures).find_candidates(&search.hashes);
            indices.filter(|index| self.files()[*index].get_usage(&search.hashes) != 0).collect()
        };
        search.candidates.get_or_init(find_candidates).iter().map(|index| &self.files()[*index]).collect()
    }

    fn has_usage(&self, file: &SourceFile, needle: &str, usage: Usage) -> bool {
        // The filter records the usage of single words only.
        let usage = if usage == IMPORTED || needle.bytes().all(is_word_byte) { usage } else { PRESENT };
        let usage = match (usage, file.language.map(Language::support)) {
            // The bytes around a name do not show that it is a member, or that it is the receiver of a method.
            (ACCESSED, Some(language)) if language.semantics().has_implicit_members => PRESENT,
            (ASSIGNED, Some(language)) if language.semantics().has_implicit_members => WRITTEN,
            (ASSIGNED, Some(language)) if language.runtime_semantics().has_structural_interfaces => ASSIGNED | WRITTEN,
            (EXTENDED, Some(language)) if language.runtime_semantics().has_structural_interfaces => PRESENT,
            _ => usage,
        };
        file.get_usage(&self.searches.get(needle).hashes) & usage != 0
    }

    /// False only if the code of `file` lacks `needle` as whole words.
    pub fn may_contain(&self, file: &SourceFile, needle: &str) -> bool {
        self.has_usage(file, needle, PRESENT)
    }

    /// False only if `name` is never assigned, a record key, a shorthand property or a keyword argument in `file`.
    pub fn may_write(&self, file: &SourceFile, name: &str) -> bool {
        is_synthesized_name(name) || self.has_usage(file, name, WRITTEN)
    }

    /// False only if `file` never assigns a member `name`.
    pub fn may_assign(&self, file: &SourceFile, name: &str) -> bool {
        self.has_usage(file, name, ASSIGNED)
    }

    /// False only if `file` defines no function or method `name`.
    pub fn may_define(&self, file: &SourceFile, name: &str) -> bool {
        self.has_usage(file, name, DEFINED)
    }

    /// False only if no class or `impl` block in `file` names `name` in its header.
    pub fn may_extend(&self, file: &SourceFile, name: &str) -> bool {
        self.has_usage(file, name, EXTENDED)
    }

    /// False only if each `impl` block in `file` is for another type than `name`, as opposed to naming it in a bound or an argument.
    pub fn may_implement(&self, file: &SourceFile, name: &str) -> bool {
        let may_be_target = |language: Language| {
            self.has_occurrence(file, name, |before, after| language.support().may_be_impl_target(before, after))
        };
        file.language.is_some_and(may_be_target)
    }

    /// False only if `filter` accepts no occurrence of `word` in `file`. Reads the blob, and parses nothing.
    pub fn may_have_mention(&self, file: &SourceFile, word: &str, filter: OccurrenceFilter) -> bool {
        let has_mention = || {
            let code = self.get_code(file).as_bytes();
            find_offsets(code, word.as_bytes()).any(|start| {
                filter(Occurrence {
                    before: &code[..start],
                    after: &code[start + word.len()..],
                    may_be_in_pattern: true,
                })
            })
        };
        is_synthesized_name(word) || (self.may_contain(file, word) && has_mention())
    }

    /// False only if `file` neither calls nor constructs `name`, nor gives it an alias.
    pub fn may_call(&self, file: &SourceFile, name: &str) -> bool {
        let is_explicit =
            file.language.is_some_and(|language| !language.runtime_semantics().has_inferred_constructions);
        self.has_usage(file, name, if is_explicit { CALLED | EXTENDED } else { PRESENT })
    }

    /// False only if `file` has no wildcard import.
    pub fn may_reexport_all(&self, file: &SourceFile) -> bool {
        self.may_contain(file, WILDCARD_IMPORT)
    }

    /// False only if the IR of `file` has neither a member nor a string literal `name`.
    pub fn may_access(&self, file: &SourceFile, name: &str) -> bool {
        is_synthesized_name(name) || self.has_usage(file, name, ACCESSED)
    }

    /// False only if `file` does not import `module`, by that name or by an alias.
    pub fn may_import(&self, file: &SourceFile, module: &str) -> bool {
        let names = file.language.map(|language| self.get_import_names(language, module));
        names.is_some_and(|names| names.iter().any(|name| self.has_usage(file, name, IMPORTED)))
            || self.get_implicit_imports(file).iter().any(|imported| imported.starts_with(module))
    }

    /// Whether the code of `file` contains `needle` as whole words.
    pub fn contains_word(&self, file: &SourceFile, needle: &str) -> bool {
        if is_decided_by_filter(needle) {
            self.may_contain(file, needle)
        } else {
            self.has_occurrence(file, needle, |_, _| true)
        }
    }

    /// Whether `predicate` accepts the text before and after some occurrence of `needle`, on its line. Reads the blob.
    pub fn has_occurrence(&self, file: &SourceFile, needle: &str, predicate: impl Fn(&[u8], &[u8]) -> bool) -> bool {
        self.may_contain(file, needle)
            && find_occurrences(self.get_code(file).as_bytes(), needle).any(|(before, after)| predicate(before, after))
    }

    /// The text of `file` without its comment lines and tests.
    pub(super) fn get_code<'p>(&self, file: &'p SourceFile) -> &'p str {
        let extract_code = |text: &str| {
            Vec::from_iter(find_code_ranges(text, file.language).into_iter().map(|range| &text[range])).concat()
        };
        let load_code = || with_text(self.snapshot, &file.to_snapshot_file(), extract_code).unwrap_or_default();
        file.code.get_or_init(load_code)
    }

    /// Returns each name, member and string literal in `file` whose symbol is `word`.
    pub fn find_mentions<'p>(&'p self, file: &'p SourceFile, word: &str) -> Vec<Node<'p>> {
        self.find_mentions_as(file, word, PRESENT)
    }

    /// Returns those of [`Self::find_mentions`] that are the target of a write or a key, and some others.
    pub fn find_written_mentions<'p>(&'p self, file: &'p SourceFile, word: &str) -> Vec<Node<'p>> {
        self.find_mentions_as(file, word, WRITTEN | ASSIGNED)
    }

    /// Returns those of [`Self::find_mentions`] that may be, or give an alias that is, in the header of a class.
    pub fn find_header_mentions<'p>(&'p self, file: &'p SourceFile, word: &str) -> Vec<Node<'p>> {
        self.find_mentions_as(file, word, EXTENDED)
    }

    /// Returns those of [`Self::find_mentions`] whose text `filter` accepts, and some others.
    pub fn filter_mentions<'p>(&'p self, file: &'p SourceFile, word: &str, filter: OccurrenceFilter) -> Vec<Node<'p>> {
        self.find_mentions_in(file, word, || file.filter_bodies(word, filter))
    }

    fn find_mentions_as<'p>(&'p self, file: &'p SourceFile, word: &str, usage: Usage) -> Vec<Node<'p>> {
        self.find_mentions_in(file, word, || file.find_bodies(word, usage))
    }

    fn find_mentions_in<'p>(
        &'p self,
        file: &'p SourceFile,
        word: &str,
        find_bodies: impl FnOnce() -> Vec<usize>,
    ) -> Vec<Node<'p>> {
        let may_mention = is_synthesized_name(word) || self.may_contain(file, word);
        if may_mention && self.get_ir(file).is_some() { file.find_mentions(word, &find_bodies()) } else { Vec::new() }
    }
}

/// Whether `needle` is one word, or two that a `/` joins, so that a word filter has an entry for all of it.
fn is_decided_by_filter(needle: &str) -> bool {
    needle.splitn(2, '/').all(|word| !word.is_empty() && word.bytes().all(is_word_byte))
}
