//! The code behind citations: one repository at one commit, or one package.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Context;
use rustc_hash::FxHashMap;

use super::clones::{Clones, validate_commit_id};
use super::resolve::{CitedFile, ResolveError, contains_identifier};
use crate::index::SyntaxCache;
use crate::names::{find_closest_name, find_similar_names};
use crate::paths::get_file_name;
use crate::registry::{Citation, CitationTarget, CitedPart, CitedSelector, LineRange};
use crate::source::{Commit, Snapshot, SnapshotFile, Source, TreeEntry};
use crate::syntax::definitions::DefinitionKind;

pub struct CitedSource {
    source: Source,
    /// `None` for a package.
    pub commit: Option<Commit>,
    /// Listed on first use.
    snapshot: OnceCell<Result<Snapshot, ResolveError>>,
    files: FxHashMap<String, Arc<CitedFile>>,
    syntax_cache: Option<Arc<SyntaxCache>>,
}

/// What one part of a citation names.
pub enum ResolvedPart {
    /// A directory, a glob, or a file cited whole, which is not read.
    Exists,
    Lines(Arc<CitedFile>, Vec<LineRange>),
}

impl CitedSource {
    pub fn open(citation: &Citation, clones: &Clones) -> Result<Self, ResolveError> {
        let unchecked = |error: anyhow::Error| ResolveError::Unchecked(format!("{error:#}"));
        let id = citation
            .commit
            .as_deref()
            .map(validate_commit_id)
            .transpose()
            .map_err(|error| ResolveError::broken(error.to_string()))?;
        let source = clones.open_citation_source(citation).map_err(unchecked)?;
        let (commit, snapshot) = match citation.target {
            CitationTarget::Package(_) => (None, OnceCell::from(Ok(source.load_snapshot(None).map_err(unchecked)?))),
            _ => {
                let commit =
                    id.context("it names no commit").and_then(|id| source.get_repository()?.resolve_commit(id));
                (Some(commit.map_err(unchecked)?), OnceCell::new())
            }
        };
        let syntax_cache = source
            .get_repository()
            .ok()
            .and_then(|repository| SyntaxCache::open(repository.git_directory()))
            .map(Arc::new);
        Ok(Self { source, commit, snapshot, files: FxHashMap::default(), syntax_cache })
    }

    /// Fetches, in one batch, the files that checking `citations` will read.
    pub fn prefetch_blobs<'a>(&self, citations: impl IntoIterator<Item = &'a Citation>) {
        let parts = citations.into_iter().flat_map(|citation| &citation.cited.parts);
        let paths: BTreeSet<_> =
            parts.filter(|part| part.selector != CitedSelector::Whole).filter_map(CitedPart::normalize_path).collect();
        self.prefetch_paths(paths.iter().map(String::as_str));
    }

    pub fn prefetch_paths<'a>(&self, paths: impl Iterator<Item = &'a str>) {
        let find_file =
            |path| if let Ok(Some(TreeEntry::File(file))) = self.find_entry(path) { Some(file) } else { None };
        if let Ok(repository) = self.source.get_repository() {
            repository.prefetch_blobs(&paths.filter_map(find_file).collect::<Vec<_>>());
        }
    }

    /// Whether every part resolves, and to code that bears out the symbols in its title. A broken part is the worst.
    pub fn check_citation(&mut self, citation: &Citation) -> Result<(), ResolveError> {
        let (mut found, mut unchecked) = (Vec::new(), Ok(()));
        for part in &citation.cited.parts {
            match self.resolve_part(part) {
                Ok(ResolvedPart::Exists) => {}
                Ok(ResolvedPart::Lines(file, lines)) => found.push((file, lines)),
                Err(error @ ResolveError::Unchecked(_)) => unchecked = Err(error),
                Err(broken) => return Err(broken),
            }
        }
        let is_all_lines = citation.cited.parts.iter().all(|part| matches!(part.selector, CitedSelector::Lines(_)));
        unchecked.and(citation.title.iter().filter(|_| is_all_lines).try_for_each(|title| check_title(title, &found)))
    }

    pub fn resolve_part(&mut self, part: &CitedPart) -> Result<ResolvedPart, ResolveError> {
        let path = part
            .normalize_path()
            .ok_or_else(|| ResolveError::broken(format!("{} leads out of the repository", part.file)))?;
        let path = if self.commit.is_none() { self.locate_in_package(path)? } else { path };
        if part.selector != CitedSelector::Whole {
            let file = self.read_file(&path)?;
            file.resolve_selector(&part.selector).map(|lines| ResolvedPart::Lines(file, lines))
        } else if path.is_empty() {
            self.get_snapshot().map(|_| ResolvedPart::Exists)
        } else if self.find_entry(&path)?.is_some() || self.matches_glob(&path)? {
            Ok(ResolvedPart::Exists)
        } else {
            Err(self.build_missing_file_error(&path))
        }
    }

    /// A package is often cited by the paths of its repository, such as `src/mcp/types.py` for `mcp/types.py`.
    fn locate_in_package(&self, path: String) -> Result<String, ResolveError> {
        let snapshot = self.get_snapshot()?;
        let Some((top_directory, _)) = path.split_once('/') else { return Ok(path) };
        if top_directory.contains('*') || !snapshot.list_files_in(top_directory).is_empty() {
            return Ok(path);
        }
        let mut suffixes = path.match_indices('/').map(|(index, _)| &path[index + 1..]);
        suffixes
            .find(|suffix| suffix.contains('/') && snapshot.get_file(suffix).is_some())
            .map(String::from)
            .ok_or_else(|| {
                ResolveError::Unchecked(format!(
                    "the package has no {top_directory}/, so {path} may be in a related package"
                ))
            })
    }

    pub fn read_file(&mut self, path: &str) -> Result<Arc<CitedFile>, ResolveError> {
        if let Some(file) = self.files.get(path) {
            return Ok(Arc::clone(file));
        }
        match self.find_entry(path)? {
            Some(TreeEntry::File(file)) => self.load_file(&file),
            Some(TreeEntry::Directory(_)) => {
                Err(ResolveError::broken(format!("{path} is a directory, which has no lines")))
            }
            Some(TreeEntry::Link) => Err(ResolveError::broken(format!("{path} is a link or submodule, not a file"))),
            None => Err(self.build_missing_file_error(path)),
        }
    }

    pub fn get_snapshot(&self) -> Result<&Snapshot, ResolveError> {
        let load = || {
            let snapshot = self.source.load_snapshot(self.commit.as_ref().map(|commit| &*commit.id));
            snapshot.map_err(|error| ResolveError::Unchecked(format!("{error:#}")))
        };
        self.snapshot.get_or_init(load).as_ref().map_err(Clone::clone)
    }

    fn find_entry(&self, path: &str) -> Result<Option<TreeEntry>, ResolveError> {
        if path.contains('\0') {
            return Ok(None);
        }
        if let Some(commit) = &self.commit {
            let entry = self.source.get_repository().and_then(|repository| repository.find_tree_entry(commit, path));
            return entry.map_err(|error| ResolveError::Unchecked(format!("{error:#}")));
        }
        let snapshot = self.get_snapshot()?;
        let directory = || snapshot.list_files_in(path).first().map(|file| TreeEntry::Directory(file.id));
        Ok(snapshot.get_file(path).cloned().map(TreeEntry::File).or_else(directory))
    }

    fn load_file(&mut self, file: &SnapshotFile) -> Result<Arc<CitedFile>, ResolveError> {
        let bytes = match self.source.get_repository() {
            Ok(repository) => repository.read_bytes(file),
            Err(_) => self.get_snapshot()?.read_bytes(file),
        };
        let bytes = bytes.map_err(|why| ResolveError::Unchecked(format!("{} cannot be read: {why}", file.path)))?;
        let loaded = Arc::new(CitedFile::from_blob(file, &bytes, self.syntax_cache.clone()));
        self.files.insert(file.path.clone(), Arc::clone(&loaded));
        Ok(loaded)
    }

    fn list_paths(&self) -> impl Iterator<Item = &str> {
        self.get_snapshot().into_iter().flat_map(Snapshot::files).map(|file| file.path.as_str())
    }

    fn matches_glob(&self, path: &str) -> Result<bool, ResolveError> {
        let Some(Ok(glob)) = path.contains('*').then(|| globset::Glob::new(path)) else { return Ok(false) };
        let matcher = glob.compile_matcher();
        Ok(self.get_snapshot()?.files().iter().any(|file| matcher.is_match(&file.path)))
    }

    fn build_missing_file_error(&self, path: &str) -> ResolveError {
        let split = |path| str::rsplit_once(path, '/').unwrap_or(("", path));
        let (directory, name) = split(path);
        let same_named = self.list_paths().filter(|other| split(other).1 == name).take(200);
        let hint = match find_closest_name(path, same_named) {
            Some(other) => Some(format!("there is {other}")),
            None => {
                let siblings = self.list_paths().map(split).filter(|other| other.0 == directory).map(|other| other.1);
                find_similar_names(name, siblings)
                    .first()
                    .map(|near| format!("the nearest file is {}{near}", &path[..path.len() - name.len()]))
            }
        };
        let scope = if self.commit.is_some() { "at that commit" } else { "in that package" };
        ResolveError::Broken { reason: format!("there is no {path} {scope}"), hint }
    }
}

/// Detects line numbers that have drifted from the definitions which a title lists, as in `config.py, load and save`.
///
/// Any other title is prose, and its words need not be in the cited lines.
fn check_title(title: &str, found: &[(Arc<CitedFile>, Vec<LineRange>)]) -> Result<(), ResolveError> {
    let is_file = |word: &&str| word.contains('/') || found.iter().any(|(file, _)| get_file_name(&file.path) == *word);
    let pieces = title.split(',').flat_map(|piece| piece.split(" and ")).map(|piece| piece.trim().trim_matches('`'));
    let pieces: Vec<&str> = pieces.collect();
    // Whatever comes before the last file named is about the package or the file.
    let symbols = pieces.rsplit(is_file).next().unwrap_or_default();
    for symbol in symbols.iter().filter(|_| symbols.iter().all(|piece| !piece.contains(' '))) {
        let name = symbol.trim_end_matches("()").rsplit(['.', ':', '#']).next().unwrap_or(symbol);
        let (mut hint, mut is_cited) = (None, false);
        for (file, cited) in found {
            is_cited |=
                cited.iter().flat_map(|&lines| file.get_lines(lines)).any(|line| contains_identifier(line, name));
            let definitions = file.definitions().map(|all| all.find_by_name(symbol)).unwrap_or_default();
            for definition in definitions.iter().filter(|definition| definition.kind != DefinitionKind::Minor) {
                let lines = LineRange { start: definition.first, end: definition.end };
                is_cited |= cited.iter().any(|cited| cited.overlaps(lines));
                hint.get_or_insert_with(|| format!("`{symbol}` is at {}:{lines}", file.path));
            }
        }
        if hint.is_some() && !is_cited {
            let reason = format!("the title names `{symbol}`, and the cited lines miss it");
            return Err(ResolveError::Broken { reason, hint });
        }
    }
    Ok(())
}
