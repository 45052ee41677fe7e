//! Changes to a registry: gathered in memory, then written to all of their files or to none.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::front_matter::FrontMatter;
use super::transaction::FileChange;
use super::{CLIENTS, Citation, CitationHolder, Registry, TextFile, WriteLock, insert_ordered, json};

/// The date in UTC, as the registry writes it.
pub fn format_today() -> String {
    jiff::Timestamp::now().strftime("%Y-%m-%d").to_string()
}

pub struct RegistryEdit<'a> {
    registry: &'a Registry,
    file: &'a TextFile,
    /// The whole file of entries. Change it freely: what stays equal keeps its bytes.
    pub clients: Value,
    /// New and changed notes and `sources.json` files, by file name.
    notes: BTreeMap<String, TextFile>,
}

impl<'a> RegistryEdit<'a> {
    pub fn new(registry: &'a Registry) -> Result<Self> {
        let file = registry.clients.as_ref().with_context(|| format!("{CLIENTS} does not parse; repair it first"))?;
        Ok(Self { registry, file, clients: serde_json::from_str(file.body())?, notes: BTreeMap::new() })
    }

    /// Sets `commit`, `date`, `path` or another key of the record or source that holds a citation.
    pub fn set_citation(&mut self, citation: &Citation, key: &str, value: &str) -> Result<()> {
        match &citation.holder {
            CitationHolder::Record(pointer) => {
                let record = self.clients.pointer_mut(pointer).and_then(Value::as_object_mut);
                let record = record.with_context(|| format!("{}: the record is gone", citation.location))?;
                insert_ordered(record, key, value.into(), RECORD_ORDER);
                Ok(())
            }
            CitationHolder::NoteSource(index) => {
                self.set_front_matter_field(&citation.location.file, &format!("/sources/{index}"), key, value)
            }
            CitationHolder::Prose(_) => bail!("{}: a source read moves only as a whole", citation.location),
            CitationHolder::Page => bail!("{}: a rendered page cannot be edited", citation.location),
        }
    }

    /// Sets the commit of the source read `id` in its `sources.json`.
    pub fn set_source_read_commit(&mut self, id: &str, commit: &str) -> Result<()> {
        let pin = self.registry.find_note(id).and_then(|note| note.source_read_pin.as_ref());
        let pin = pin.with_context(|| format!("`{id}` is not a source read"))?;
        let file = self.get_current_file(&pin.index_file)?;
        let mut index: Value = serde_json::from_str(file.body())?;
        index[&pin.key]["commit"] = commit.into();
        let file = TextFile { name: file.name.clone(), text: json::rewrite_file(file, &index)? };
        self.notes.insert(file.name.clone(), file);
        Ok(())
    }

    /// Sets a one-line field of a note's front matter, such as `lastVerified`.
    pub fn set_note_field(&mut self, id: &str, key: &str, value: &str) -> Result<()> {
        let note = self.registry.find_note(id).with_context(|| format!("there is no note `{id}`"))?;
        self.set_front_matter_field(&note.file.name, "", key, value)
    }

    fn set_front_matter_field(&mut self, name: &str, parent: &str, key: &str, value: &str) -> Result<()> {
        let file = self.get_current_file(name)?;
        let text = FrontMatter::parse(file)?.set_field(file, parent, key, value);
        self.notes.insert(name.into(), TextFile { name: name.into(), text });
        Ok(())
    }

    /// Adds a note, in the registry's line ends. The write fails if the file exists.
    pub fn create_note(&mut self, name: &str, text: &str) {
        self.notes
            .insert(name.into(), TextFile { name: name.into(), text: text.replace('\n', self.file.detect_newline()) });
    }

    fn get_current_file(&self, name: &str) -> Result<&TextFile> {
        self.notes.get(name).or_else(|| self.get_original_file(name)).with_context(|| format!("{name} is not a note"))
    }

    fn get_original_file(&self, name: &str) -> Option<&'a TextFile> {
        let notes = self.registry.notes.iter().map(|note| &note.file);
        notes.chain(&self.registry.source_indexes).find(|file| file.name == name)
    }

    /// The files that would change.
    pub fn compute_changes(&self) -> Result<Vec<FileChange>> {
        let before = Some(self.file.text.clone());
        let mut changes =
            vec![FileChange { file: CLIENTS.into(), before, after: json::rewrite_file(self.file, &self.clients)? }];
        changes.extend(self.notes.values().map(|TextFile { name, text }| FileChange {
            file: name.clone(),
            before: self.get_original_file(name).map(|file| file.text.clone()),
            after: text.clone(),
        }));
        changes.retain(|change| change.before.as_ref() != Some(&change.after));
        Ok(changes)
    }

    /// Writes every change, or none if one fails or a file is no longer as it was read.
    pub fn write(&self) -> Result<Vec<FileChange>> {
        let changes = self.compute_changes()?;
        match &self.registry.lock {
            _ if changes.is_empty() => {}
            Some(lock) => lock.write_changes(&changes)?,
            None => WriteLock::acquire(&self.registry.root)?.write_changes(&changes)?,
        }
        Ok(changes)
    }
}

const RECORD_ORDER: &[&str] = &["tier", "status", "at", "source", "url", "date", "commit", "path", "note"];
