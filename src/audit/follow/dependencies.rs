//! Finds changed code that cited code refers to, or that refers to it.
//!
//! References are matched by name, so this works in every language that has definitions. A false match only adds an
//! item to review.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::CitationTracker;
use super::edits::CONTEXT_LINES;
use super::files::{TokenizedFile, get_language};
use super::regions::{ChangedRegion, resolve_part};
use crate::index::{get_module_name, is_shipped};
use crate::paths::get_parent_directory;
use crate::registry::{CitedPart, LineRange};
use crate::source::SnapshotFile;
use crate::syntax::definitions::{Definition, DefinitionKind};
use crate::syntax::grammar::Grammar;

/// A changed definition, with the cited code that is linked to it.
pub struct DependencyChange {
    pub region: Arc<ChangedRegion>,
    /// The indices of the cited parts that refer to it: it is their callee, constant or type.
    pub referrers: Vec<usize>,
    /// The indices of the cited parts that it refers to in or beside an edit: it is their caller.
    pub referents: Vec<usize>,
}

type Names<'a> = FxHashSet<&'a str>;

/// A file at the later commit, with the code that is cited in it.
struct CitedModule<'a> {
    file: &'a TokenizedFile,
    words: Names<'a>,
    /// The indices of the parts that refer to each name.
    references: FxHashMap<&'a str, Vec<usize>>,
    /// The indices of the parts that define each name.
    definitions: FxHashMap<&'a str, Vec<usize>>,
}

impl CitationTracker<'_> {
    /// Returns the changed definitions in shipped code that are linked to `parts`, which are locations at the later
    /// commit, and all those in the files that satisfy `is_watched`. Some may be cosmetic.
    pub fn find_dependency_changes(
        &self,
        parts: &[&CitedPart],
        is_watched: impl Fn(&str) -> bool + Sync,
    ) -> Vec<DependencyChange> {
        let (modules, from, to) = (self.index_cited_code(parts), self.files.from, self.files.to);
        let languages: FxHashSet<_> = modules.iter().map(|module| get_language(module.file.path())).collect();
        let is_candidate = |file: &&SnapshotFile| {
            from.get_file(&file.path) != Some(file)
                && Grammar::from_path(&file.path).is_some()
                && is_shipped(&file.path)
                && (languages.contains(&get_language(&file.path)) || is_watched(&file.path))
        };
        let candidates: Vec<&SnapshotFile> = to.files().iter().filter(is_candidate).collect();
        self.files.prefetch_paths(candidates.iter().map(|file| file.path.clone()));
        candidates
            .par_iter()
            .flat_map_iter(|file| self.link_file(&file.path, &modules, is_watched(&file.path)))
            .collect()
    }

    fn index_cited_code(&self, parts: &[&CitedPart]) -> Vec<CitedModule<'_>> {
        let mut modules: Vec<CitedModule> = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let path = part.normalize_path().filter(|path| Grammar::from_path(path).is_some());
            let Some(file) = path.and_then(|path| self.files.get_new_file(&path).ok()?) else { continue };
            let position = modules.iter().position(|module| module.file.path() == file.path()).unwrap_or_else(|| {
                let (references, definitions) = Default::default();
                modules.push(CitedModule { file, words: collect_words(&file.file.text), references, definitions });
                modules.len() - 1
            });
            let module = &mut modules[position];
            for range in resolve_part(file, part).iter().filter(|range| !range.is_container()) {
                for name in file.get_text(range.lines).flat_map(split_identifiers).collect::<Names>() {
                    module.references.entry(name).or_default().push(index);
                }
                if let Some(definition) = range.definition.or_else(|| find_enclosing_definition(file, range.lines)) {
                    module.definitions.entry(&definition.name).or_default().push(index);
                }
            }
        }
        modules
    }

    fn link_file(&self, path: &str, modules: &[CitedModule], is_watched: bool) -> Vec<DependencyChange> {
        let Some(text) = self.files.to.read_text(path) else { return Vec::new() };
        let old_text = self.files.from.read_text(path).unwrap_or_default();
        let modules: Vec<_> = modules.iter().filter(|it| get_language(it.file.path()) == get_language(path)).collect();
        let importers: Vec<_> = modules.iter().filter(|it| may_import(it.file.path(), &it.words, path)).collect();
        let words = collect_words(&text);
        let imported: Vec<_> = modules.iter().filter(|it| may_import(path, &words, it.file.path())).collect();
        // A name of one word, such as `new`, is linked across files only if its type is named too.
        let find_referrers = |name: &str, owner: Option<&str>| -> Vec<usize> {
            let is_resolved = |it: &CitedModule| {
                it.file.path() == path
                    || is_distinctive_name(name)
                    || owner.is_some_and(|owner| it.words.contains(owner))
            };
            let indices = importers.iter().filter(|it| is_resolved(it)).filter_map(|it| it.references.get(name));
            indices.flatten().copied().collect()
        };
        let find_referents = |name: &str| -> Vec<usize> {
            let modules = imported.iter().filter(|it| it.file.path() == path || is_distinctive_name(name));
            modules.filter_map(|it| it.definitions.get(name)).flatten().copied().collect()
        };
        let may_be_linked = |text: &str, other_text: &str| {
            let edits = EditSummary::new(text, other_text);
            let owners = || edits.header_names.iter().filter(|name| name.starts_with(char::is_uppercase));
            let is_referred_to = |name: &&str| {
                importers.iter().any(|it| it.references.contains_key(name))
                    && owners().map(|it| Some(*it)).chain([None]).any(|it| !find_referrers(name, it).is_empty())
            };
            edits.header_names.iter().any(is_referred_to)
                || edits.nearby_names.iter().any(|name| !find_referents(name).is_empty())
        };
        let has_imports = !importers.is_empty() || !imported.is_empty();
        if !(is_watched || has_imports && (may_be_linked(&text, &old_text) || may_be_linked(&old_text, &text))) {
            return Vec::new();
        }
        let lines: Vec<&str> = text.lines().collect();
        let link_region = |region: Arc<ChangedRegion>| {
            let name = get_referable_name(&region, &lines)?;
            let owner = region.definition.as_ref().and_then(|it| it.owner.as_deref());
            let referrers = if name.starts_with("__") { Vec::new() } else { find_referrers(name, owner) };
            let names: Names = region.hunks.iter().flat_map(|hunk| split_identifiers(&hunk.text)).collect();
            let callees = names.into_iter().filter(|it| *it != name && !it.starts_with("__"));
            let mut referents: Vec<usize> = callees.flat_map(find_referents).collect();
            referents.sort_unstable();
            let is_selected = is_watched || !referrers.is_empty() || !referents.is_empty();
            is_selected.then(|| DependencyChange { region: region.clone(), referrers, referents })
        };
        self.files.diff_regions(path, path).into_iter().filter_map(link_region).collect()
    }
}

/// Returns the name that other code uses for `region`: its definition's, or that of a top-level variable that it
/// assigns. `None` for a test, and for other top-level code.
fn get_referable_name<'a>(region: &'a ChangedRegion, lines: &[&str]) -> Option<&'a str> {
    let Some(definition) = &region.definition else {
        let assigned = region.iter_edits().filter_map(|line| line[1..].split_once('=')?.0.split(':').next());
        return assigned.map(str::trim_end).find(|name| !name.is_empty() && name.chars().all(is_identifier_char));
    };
    let attributes = lines.get(definition.first as usize - 1..definition.line as usize - 1).unwrap_or_default();
    let is_test = attributes.iter().any(|line| split_identifiers(line).any(|word| word == "test"));
    (!is_test).then_some(&definition.name)
}

fn find_enclosing_definition(file: &TokenizedFile, lines: LineRange) -> Option<&Definition> {
    let encloses = |it: &&Definition| it.first <= lines.start && lines.end <= it.end;
    file.definitions().iter().filter(|it| it.kind == DefinitionKind::Plain).rfind(encloses)
}

/// The names around the lines of one version of a file that the other version lacks. It decides, without parsing,
/// that most changed files are linked to no cited code.
#[derive(Default)]
struct EditSummary<'a> {
    /// From the lines that an edit is indented under, which name its enclosing definitions, and from unindented edits.
    header_names: Names<'a>,
    /// From the edits and their context lines.
    nearby_names: Names<'a>,
}

impl<'a> EditSummary<'a> {
    fn new(text: &'a str, other_text: &str) -> Self {
        let mut unmatched_counts: FxHashMap<&str, usize> = FxHashMap::default();
        other_text.lines().for_each(|line| *unmatched_counts.entry(line).or_default() += 1);
        let (lines, mut summary) = (text.lines().collect::<Vec<_>>(), Self::default());
        // Each header's indentation, with its text until that has been summarised.
        let mut headers: Vec<(usize, &str)> = Vec::new();
        let mut summarized_end = 0;
        for (index, line) in lines.iter().enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            let (content, indentation) = (line.trim_start(), line.len() - line.trim_start().len());
            if !content.starts_with([')', ']', '{', '}']) && content != "where" {
                headers.truncate(headers.partition_point(|(outer, _)| *outer < indentation));
                headers.push((indentation, content));
            }
            if let Some(count @ 1..) = unmatched_counts.get_mut(line) {
                *count -= 1;
                continue;
            }
            for (_, header) in headers.iter_mut().take(MAX_DEFINITION_DEPTH) {
                summary.header_names.extend(split_identifiers(std::mem::take(header)));
            }
            let start = index.saturating_sub(CONTEXT_LINES).max(summarized_end);
            summarized_end = (index + CONTEXT_LINES + 1).min(lines.len());
            summary.nearby_names.extend(lines[start..summarized_end].iter().flat_map(|line| split_identifiers(line)));
        }
        summary
    }
}

/// The indentation levels at which a definition is expected: a namespace, a type and a member.
const MAX_DEFINITION_DEPTH: usize = 3;

/// Whether the file `importer`, which contains `words`, may use definitions of the file `path`.
fn may_import(importer: &str, words: &Names, path: &str) -> bool {
    let directory = get_parent_directory(path);
    let has_package_scope = matches!(Grammar::from_path(path), Some(Grammar::Go | Grammar::CSharp | Grammar::Java));
    let is_named = |module: &str| words.contains(module) || words.contains(module.replace('-', "_").as_str());
    importer == path
        || has_package_scope && get_parent_directory(importer) == directory
        || is_named(get_module_name(path))
        || is_named(get_module_name(directory))
}

/// Returns the identifiers of `text`, and its hyphenated words, which may be module names.
fn collect_words(text: &str) -> Names<'_> {
    let mut words = Names::default();
    for word in text.split(|c| !is_identifier_char(c) && c != '-').filter(|word| !word.is_empty()) {
        if words.insert(word) {
            words.extend(word.split('-').filter(|piece| !piece.is_empty()));
        }
    }
    words
}

fn split_identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_identifier_char(c)).filter(|word| !word.is_empty())
}

fn is_identifier_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// Whether `name` has several words, or is a constant's, and so is unlikely to be defined twice.
fn is_distinctive_name(name: &str) -> bool {
    name.trim_matches('_').contains('_') || name.chars().skip(1).any(|c| c.is_ascii_uppercase())
}
