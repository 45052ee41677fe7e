//! canimcp's files: entries, notes and citations, and edits that leave every other byte alone.

mod agreement;
mod card;
mod citation;
mod cited_path;
mod edit;
mod entry;
mod file;
mod front_matter;
mod json;
mod layout;
mod merge;
mod note;
mod overlay;
mod page;
mod profile;
mod propose;
pub mod prose;
mod replay;
mod repo;
mod source_read;
mod transaction;

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::names::build_unknown_name_error;
use crate::paths;
use crate::source::FetchOptions;

pub use agreement::{Agreement, FactCheck, RowCheck, compare_facts, compare_rows};
pub use citation::{Citation, CitationHolder, CitationTarget, is_commit};
pub use cited_path::{CitedPart, CitedPath, CitedSelector, LineRange};
pub use edit::{RegistryEdit, format_today};
pub use entry::{Entry, Pin, collect_strings};
pub use file::{CLIENTS, MAX_FILE_BYTES, RESEARCH, RegistryLocation, RegistryProblem, TextFile};
pub use front_matter::quote_scalar;
pub use layout::{
    ENTRY_ORDER, METADATA_ORDER, ROW_KEYS, SOURCE_ORDER, canonicalize_row_id, get_status, insert_ordered,
    is_boolean_row, is_row_key, list_unstated_parents, set_boolean_row, set_value, split_row_id,
};
pub use merge::{Merge, MergeDecisions, MergeResult};
pub use note::Note;
pub use overlay::{Observation, Overlay, OverlayTier, Overlays};
pub use page::InputDocument;
pub use propose::{CiteStyle, Proposal, is_web_url};
pub use replay::{Overrule, REPLAY_KEY, ReplayMetadata, SIGNATURE};
pub use repo::Repo;
pub use transaction::FileChange;
pub use transaction::WriteLock;

pub const NO_REGISTRY: &str =
    "no registry: no directory at or above this one holds data/clients.json; use --registry DIR";

#[derive(Debug, Default)]
pub struct Registry {
    pub root: PathBuf,
    /// In the file's order.
    pub entries: Vec<Entry>,
    /// Those with front matter, sorted by file name, then the source reads.
    pub notes: Vec<Note>,
    /// What could not be read. The rest is still loaded.
    pub problems: Vec<RegistryProblem>,
    /// `None` if it does not parse.
    clients: Option<TextFile>,
    /// Each `sources.json` of source reads.
    source_indexes: Vec<TextFile>,
    /// Held from loading to writing, by [`Self::open_locked`].
    lock: Option<WriteLock>,
}

impl Registry {
    /// The directory given, else the nearest one at or above the current one that holds `data/clients.json`.
    pub fn find_root(given: Option<&Path>) -> Result<Option<PathBuf>> {
        if let Some(root) = given {
            ensure!(
                is_registry_root(root)?,
                "{} holds no {CLIENTS}; give --registry the registry's root",
                root.display()
            );
            return Ok(Some(root.to_owned()));
        }
        for directory in std::env::current_dir().context("cannot read the current directory")?.ancestors() {
            if is_registry_root(directory)? {
                return Ok(Some(directory.to_owned()));
            }
        }
        Ok(None)
    }

    /// As [`Self::find_root`], for a command that cannot do without a registry.
    pub fn require_root(given: Option<&Path>) -> Result<PathBuf> {
        Self::find_root(given)?.context(NO_REGISTRY)
    }

    /// Loads the registry, and fails if its file of entries does not parse.
    pub fn open(root: &Path) -> Result<Self> {
        Self::load_lenient(root).require_entries_file()
    }

    /// As [`Self::open`], and no other process writes to the registry until it is dropped.
    pub fn open_locked(root: &Path) -> Result<Self> {
        let lock = WriteLock::acquire(root)?;
        Self { lock: Some(lock), ..Self::load_files(root) }.require_entries_file()
    }

    fn require_entries_file(mut self) -> Result<Self> {
        if self.clients.is_some() { Ok(self) } else { Err(self.problems.swap_remove(0).into()) }
    }

    /// Loads all that can be loaded, and lists the rest in `problems`. An interrupted write is undone first.
    pub fn load_lenient(root: &Path) -> Self {
        let lock = WriteLock::acquire_if_written(root);
        let mut registry = Self::load_files(root);
        let location = RegistryLocation { file: transaction::STAGING_DIRECTORY.into(), line: 1 };
        registry.problems.extend(lock.err().map(|error| location.into_problem(format!("{error:#}"))));
        registry
    }

    fn load_files(root: &Path) -> Self {
        let is_present = |name: &str| root.join(name).try_exists().unwrap_or(true);
        Self::from_files(root, file::list_files(root, RESEARCH, ".md"), is_present, |name| TextFile::read(root, name))
    }

    /// The registry as it was at a revision of its own repository.
    pub fn load_at_revision(&self, rev: &str, access: FetchOptions) -> Result<Self> {
        let mut files = file::read_committed_files(&self.root, rev, access).with_context(|| {
            format!("cannot read the registry at `{rev}`; name a revision of the repository that holds it")
        })?;
        files.entry(CLIENTS.into()).or_insert_with(|| "{}".into());
        let is_note = |name: &&String| paths::get_parent_directory(name) == RESEARCH && name.ends_with(".md");
        let note_names = files.keys().filter(is_note).cloned().collect();
        let read_file = |name: &str| match files.get(name) {
            Some(text) => Ok(TextFile { name: name.into(), text: text.clone() }),
            None => Err(RegistryLocation { file: name.into(), line: 1 }.into_problem("is not in that revision")),
        };
        Ok(Self::from_files(&self.root, Ok(note_names), |name| files.contains_key(name), read_file))
    }

    fn from_files(
        root: &Path,
        note_names: Result<Vec<String>, RegistryProblem>,
        is_present: impl Fn(&str) -> bool,
        read_file: impl Fn(&str) -> Result<TextFile, RegistryProblem>,
    ) -> Self {
        let mut registry = Self { root: root.to_owned(), ..Self::default() };
        match read_file(CLIENTS).and_then(|file| Ok((Entry::parse_all(&file, &mut registry.problems)?, file))) {
            Ok((entries, file)) => (registry.entries, registry.clients) = (entries, Some(file)),
            Err(problem) => registry.problems.push(problem),
        }
        let note_names = match note_names {
            Ok(names) => names,
            Err(problem) => {
                registry.problems.push(problem);
                return registry;
            }
        };
        let files =
            note_names.iter().map(|name| read_file(name)).filter(|file| !file.as_ref().is_ok_and(note::is_guide));
        let mut notes: Vec<_> = files.map(|file| Note::parse(file?, &registry.entries)).collect();
        for name in file::INDEX_FILES.into_iter().filter(|name| is_present(name)) {
            match read_file(name) {
                Ok(index) => {
                    notes.extend(source_read::parse_index(&index, &registry.entries, &read_file));
                    registry.source_indexes.push(index);
                }
                Err(problem) => registry.problems.push(problem),
            }
        }
        for note in notes {
            match note {
                Ok(note) => registry.notes.push(note),
                Err(problem) => registry.problems.push(problem),
            }
        }
        registry
    }

    /// Whether the file of entries was read.
    pub fn has_entries_file(&self) -> bool {
        self.clients.is_some()
    }

    pub fn find_entry(&self, id: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.id == id)
    }

    /// The entry, or an error that names the nearest ids.
    pub fn require_entry(&self, id: &str) -> Result<&Entry> {
        self.find_entry(id)
            .ok_or_else(|| build_unknown_name_error("client", id, self.entries.iter().map(|entry| entry.id.as_str())))
    }

    pub fn find_note(&self, id: &str) -> Option<&Note> {
        self.notes.iter().find(|note| note.id == id)
    }

    /// Every citation: those of the entries, then those of the notes.
    pub fn iter_citations(&self) -> impl Iterator<Item = &Citation> {
        let of_notes = self.notes.iter().flat_map(|note| &note.citations);
        self.entries.iter().flat_map(|entry| &entry.citations).chain(of_notes)
    }
}

fn is_registry_root(directory: &Path) -> Result<bool> {
    let path = directory.join(CLIENTS);
    match path.metadata() {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(false),
        metadata => Ok(metadata.with_context(|| format!("cannot read {}", path.display()))?.is_file()),
    }
}
