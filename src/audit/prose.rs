//! Turns the files and symbols that a source read's prose names into citations of its pinned commit.
//!
//! A span counts only if it is clearly a citation. It must name one file of the commit, or else a missing file of an
//! existing directory in a sentence that speaks of no other revision and no dependency.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use super::cited::{CitedSource, ResolvedPart};
use super::clones::Clones;
use super::resolve::{CitedFile, ResolveError, contains_identifier};
use crate::paths;
use crate::registry::prose::{FileMention, Sentence, find_base_directories, parse_sentences};
use crate::registry::{Citation, CitationHolder, CitedPart, CitedPath, CitedSelector, Note};
use crate::source::Snapshot;
use crate::syntax::definitions::DefinitionKind;

/// The citations of `note`. If the repository of a source read cannot be opened, that is the citation of its pin.
pub fn resolve_citations(note: &Note, clones: &Clones) -> Vec<Citation> {
    let Some(pin) = &note.source_read_pin else { return note.citations.clone() };
    let sentences = parse_sentences(note.file.body());
    let Ok(parts) = resolve_parts(&pin.citation, note, &sentences, clones) else { return vec![pin.citation.clone()] };
    let build_citation = |(index, (sentence, part)): (usize, (&Sentence, CitedPart))| Citation {
        path: part.to_string(),
        cited: CitedPath { parts: vec![part] },
        note: Some(sentence.text.trim().into()),
        location: note.file.locate_line(sentence.line),
        holder: CitationHolder::Prose(index),
        ..pin.citation.clone()
    };
    parts.into_iter().enumerate().map(build_citation).collect()
}

/// Each cited file or symbol once, with the first sentence that names it.
fn resolve_parts<'a>(
    pin: &Citation,
    note: &Note,
    sentences: &'a [Sentence],
    clones: &Clones,
) -> Result<Vec<(&'a Sentence, CitedPart)>, ResolveError> {
    let mut source = CitedSource::open(pin, clones)?;
    let resolver = PathResolver::new(source.get_snapshot()?, note.file.body());
    let mentions = resolver.resolve_all(sentences);
    let paths: IndexSet<&str> = mentions.iter().flatten().map(|(_, path)| path.as_str()).collect();
    source.prefetch_paths(paths.iter().copied());
    // A file that is missing or unreadable is still cited, and checking that citation reports the cause.
    let files: Vec<_> = paths.iter().filter_map(|path| source.read_file(path).ok()).collect();

    let (mut parts, mut seen) = (Vec::new(), IndexSet::new());
    for (sentence, mentions) in sentences.iter().zip(&mentions) {
        let mut candidates = Vec::new();
        for (mention, path) in mentions {
            let file = files.iter().find(|file| file.path == *path);
            let selectors = list_selectors(mention, sentence, file.map(Arc::as_ref)).into_iter();
            let parts = selectors.map(|selector| CitedPart { file: path.clone(), selector });
            let is_resolved = |part: &CitedPart, source: &mut CitedSource| {
                matches!(source.resolve_part(part), Ok(ResolvedPart::Exists | ResolvedPart::Lines(..)))
            };
            candidates
                .extend(parts.filter(|part| {
                    !sentence.may_cite_other_code() || file.is_none() || is_resolved(part, &mut source)
                }));
        }
        for symbol in sentence.symbols.iter().filter(|symbol| is_distinctive(symbol)) {
            if let [file] = files.iter().filter(|file| defines_symbol(file, symbol)).collect::<Vec<_>>()[..] {
                candidates.push(CitedPart { file: file.path.clone(), selector: select_symbol(symbol) });
            }
        }
        parts.extend(candidates.into_iter().filter(|part| seen.insert(part.clone())).map(|part| (sentence, part)));
    }
    Ok(parts)
}

/// What `mention` cites in its file: its own selector, else the symbols of `sentence` that `file` defines, else all.
fn list_selectors(mention: &FileMention, sentence: &Sentence, file: Option<&CitedFile>) -> Vec<CitedSelector> {
    let Some(file) = file.filter(|_| !mention.has_selector()) else { return vec![mention.part.selector.clone()] };
    // A bare file name may be a namesake in a dependency, so only a path can show that a symbol is missing.
    let is_missing = |symbol: &&String| {
        let name = symbol.rsplit(['.', ':', '#']).next().unwrap_or(symbol);
        mention.part.file.contains('/') && file.definitions().is_some() && !contains_identifier(&file.text, name)
    };
    let defined = sentence.symbols.iter().filter(|symbol| defines_symbol(file, symbol));
    let symbols = defined.chain(mention.located_symbol.iter().filter(is_missing));
    let selectors: Vec<_> = symbols.map(|symbol| select_symbol(symbol)).collect();
    if selectors.is_empty() { vec![CitedSelector::Whole] } else { selectors }
}

fn select_symbol(symbol: &str) -> CitedSelector {
    CitedSelector::Names(vec![symbol.replace("::", ".").replace('#', "")])
}

/// Fields, locals and headings share their names with too many words to count.
fn defines_symbol(file: &CitedFile, symbol: &str) -> bool {
    let definitions = file.definitions().map(|definitions| definitions.find_by_name(symbol)).unwrap_or_default();
    definitions.iter().any(|definition| matches!(definition.kind, DefinitionKind::Type | DefinitionKind::Plain))
}

/// Whether `symbol` has several words, and so can be attributed to a file that its sentence does not name.
fn is_distinctive(symbol: &str) -> bool {
    symbol.trim_matches('_').chars().skip(1).any(|character| character.is_uppercase() || "_.:".contains(character))
}

/// Completes partial paths against the files of one commit.
struct PathResolver<'a> {
    snapshot: &'a Snapshot,
    /// The directories that the note's paths are relative to, the root last.
    base_directories: Vec<&'a str>,
    paths_by_file_name: FxHashMap<&'a str, Vec<&'a str>>,
}

impl<'a> PathResolver<'a> {
    fn new(snapshot: &'a Snapshot, markdown: &'a str) -> Self {
        let mut paths_by_file_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for file in snapshot.files() {
            paths_by_file_name.entry(paths::get_file_name(&file.path)).or_default().push(file.path.as_str());
        }
        let base_directories = [find_base_directories(markdown), vec![""]].concat();
        Self { snapshot, base_directories, paths_by_file_name }
    }

    /// For each of `sentences`, the mentions that are citations, with their paths from the root.
    fn resolve_all<'s>(&self, sentences: &'s [Sentence]) -> Vec<Vec<(&'s FileMention, String)>> {
        let mentions = sentences.iter().flat_map(|sentence| &sentence.files);
        let exact_paths: BTreeSet<String> =
            mentions.filter_map(|mention| self.find_exact(&mention.part.file)).collect();
        let resolve_sentence = |sentence: &'s Sentence| {
            let resolve = |mention: &'s FileMention| Some((mention, self.resolve(mention, sentence, &exact_paths)?));
            sentence.files.iter().filter_map(resolve).collect()
        };
        sentences.iter().map(resolve_sentence).collect()
    }

    /// Of several files that end in the mention's path, the one among `exact_paths` is meant.
    fn resolve(&self, mention: &FileMention, sentence: &Sentence, exact_paths: &BTreeSet<String>) -> Option<String> {
        let partial = mention.part.file.as_str();
        if let Some(path) = self.find_exact(partial) {
            return Some(path);
        }
        let suffix = format!("/{partial}");
        let namesakes = self.paths_by_file_name.get(paths::get_file_name(partial)).into_iter().flatten().copied();
        let matches: Vec<&str> = namesakes.filter(|path| path.ends_with(&suffix)).collect();
        let known: Vec<&str> = matches.iter().copied().filter(|path| exact_paths.contains(*path)).collect();
        match (&matches[..], &known[..]) {
            (_, [path]) => Some((*path).into()),
            _ if sentence.may_cite_other_code() => None,
            ([path], _) => Some((*path).into()),
            ([], _) if partial.contains('/') => self.list_candidates(partial).find(|path| self.has_siblings(path)),
            _ => None,
        }
    }

    fn list_candidates(&self, partial: &str) -> impl Iterator<Item = String> {
        self.base_directories.iter().map(move |directory| format!("{directory}{partial}"))
    }

    fn find_exact(&self, partial: &str) -> Option<String> {
        self.list_candidates(partial).find(|path| self.snapshot.get_file(path).is_some())
    }

    /// Whether the directory of `path` holds files with the same extension.
    fn has_siblings(&self, path: &str) -> bool {
        let (directory, extension) = (paths::get_parent_directory(path), path.rsplit('.').next());
        let mut files = self.snapshot.list_files_in(directory).iter();
        files.any(|file| {
            file.path.rsplit('.').next() == extension && paths::get_parent_directory(&file.path) == directory
        })
    }
}
