//! Writes several files atomically, under a lock that excludes other writers.
//!
//! A write stages each file's old and new text in a directory, saves a journal there, and renames the new files into
//! position. Removing the journal commits it. Whoever takes the lock and finds a journal rolls that write back.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;
use serde::{Deserialize, Serialize};

use super::{CLIENTS, RESEARCH};
use crate::source::ignore_not_found;

const LOCK_FILE: &str = ".mcp-evidence.lock";
pub(super) const STAGING_DIRECTORY: &str = ".mcp-evidence-write";
const JOURNAL_FILE: &str = "journal.json";

/// One file's text before and after an edit.
#[derive(Debug, Clone)]
pub struct FileChange {
    /// From the registry's root.
    pub file: String,
    /// `None` for a new file.
    pub before: Option<String>,
    pub after: String,
}

/// The exclusive right to write to a registry. The operating system releases it if the process dies.
#[derive(Debug)]
pub struct WriteLock {
    /// Canonical.
    root: PathBuf,
    _locked_file: Handle,
}

#[derive(Serialize, Deserialize)]
struct JournalEntry {
    /// From the registry's root.
    file: String,
    is_new: bool,
    /// The git blob id of the text that the write puts there.
    new_hash: String,
}

impl WriteLock {
    /// Waits for the lock, then rolls back any interrupted write.
    pub fn acquire(root: &Path) -> Result<Self> {
        let lock = Self::wait_for_lock(root).with_context(|| format!("cannot lock {}", root.display()))?;
        lock.roll_back().with_context(|| format!("cannot undo the interrupted write in {STAGING_DIRECTORY}"))?;
        Ok(lock)
    }

    /// As [`Self::acquire`], but only if a write is in progress or was interrupted, so a reader creates no file.
    pub(super) fn acquire_if_written(root: &Path) -> Result<Option<Self>> {
        let is_written = [LOCK_FILE, STAGING_DIRECTORY].iter().any(|name| root.join(name).exists());
        is_written.then(|| Self::acquire(root)).transpose()
    }

    fn wait_for_lock(root: &Path) -> Result<Self> {
        let root = root.canonicalize()?;
        let path = root.join(LOCK_FILE);
        loop {
            ensure!(!path.is_symlink(), "{LOCK_FILE} is a link; remove it");
            let file = File::options().write(true).create(true).truncate(false).open(&path)?;
            file.lock()?;
            let locked_file = Handle::from_file(file)?;
            // The previous holder removes the file on release, so the lock counts only if `path` still names it.
            if ignore_not_found(Handle::from_path(&path))?.is_some_and(|current| current == locked_file) {
                return Ok(Self { root, _locked_file: locked_file });
            }
        }
    }

    /// Applies all of `changes`, or none if one fails or a file differs from its `before`.
    pub(super) fn write_changes(&self, changes: &[FileChange]) -> Result<()> {
        let result = self.stage_changes(changes).and_then(|destinations| {
            for (index, (destination, change)) in destinations.iter().zip(changes).enumerate() {
                self.install_file(index, destination).with_context(|| format!("cannot write {}", change.file))?;
            }
            self.commit_staged_files()
        });
        self.roll_back().with_context(|| format!("cannot clean up {STAGING_DIRECTORY}; the next run retries"))?;
        result.context("no file was changed")
    }

    /// Stages `changes` and saves the journal. Returns the destination of each change.
    fn stage_changes(&self, changes: &[FileChange]) -> Result<Vec<PathBuf>> {
        fs::create_dir(self.get_staged_path(""))?;
        let (mut destinations, mut journal) = (Vec::new(), Vec::new());
        for (index, change) in changes.iter().enumerate() {
            destinations.push(self.stage_file(index, change).with_context(|| format!("cannot write {}", change.file))?);
            let new_hash = hash_contents(change.after.as_bytes())?;
            journal.push(JournalEntry { file: change.file.clone(), is_new: change.before.is_none(), new_hash });
        }
        let partial_journal = self.get_staged_path("journal.partial");
        write_synced(&partial_journal, &serde_json::to_string(&journal)?, None)?;
        fs::rename(partial_journal, self.get_staged_path(JOURNAL_FILE))?;
        sync_directory(&self.get_staged_path(""))?;
        Ok(destinations)
    }

    /// The old text is staged too, so that a rollback needs no space on a full disk.
    fn stage_file(&self, index: usize, change: &FileChange) -> Result<PathBuf> {
        let destination = self.resolve_destination(&change.file)?;
        let current = ignore_not_found(fs::read(&destination))?;
        ensure!(
            current.as_deref() == change.before.as_deref().map(str::as_bytes),
            "it changed since it was read; run this again"
        );
        let permissions = ignore_not_found(fs::metadata(&destination))?.map(|metadata| metadata.permissions());
        if let Some(before) = &change.before {
            write_synced(&self.get_staged_path(&format!("{index}.old")), before, permissions.clone())?;
        }
        write_synced(&self.get_staged_path(&format!("{index}.new")), &change.after, permissions)?;
        Ok(destination)
    }

    fn install_file(&self, index: usize, destination: &Path) -> io::Result<()> {
        fs::rename(self.get_staged_path(&format!("{index}.new")), destination)?;
        destination.parent().map_or(Ok(()), sync_directory)
    }

    fn commit_staged_files(&self) -> Result<()> {
        Ok(fs::remove_file(self.get_staged_path(JOURNAL_FILE))?)
    }

    /// Restores each file that an uncommitted write replaced, unless it was edited since. Removes the staged files.
    fn roll_back(&self) -> Result<()> {
        let staging_directory = self.root.join(STAGING_DIRECTORY);
        ensure!(!staging_directory.is_symlink(), "it is a link; remove it");
        if let Some(journal) = ignore_not_found(fs::read(self.get_staged_path(JOURNAL_FILE)))? {
            for (index, entry) in serde_json::from_slice::<Vec<JournalEntry>>(&journal)?.iter().enumerate() {
                self.restore_file(index, entry).with_context(|| format!("cannot restore {}", entry.file))?;
            }
            self.commit_staged_files()?;
        }
        ignore_not_found(fs::remove_dir_all(staging_directory))?;
        Ok(())
    }

    fn restore_file(&self, index: usize, entry: &JournalEntry) -> Result<()> {
        let destination = self.resolve_destination(&entry.file)?;
        let Some(current) = ignore_not_found(fs::read(&destination))? else { return Ok(()) };
        match entry.is_new {
            _ if hash_contents(&current)? != entry.new_hash => {}
            true => fs::remove_file(destination)?,
            false => fs::rename(self.get_staged_path(&format!("{index}.old")), destination)?,
        }
        Ok(())
    }

    /// The canonical path of the file `name`. A journal is untrusted, so only entries and notes can be named.
    fn resolve_destination(&self, name: &str) -> Result<PathBuf> {
        let relative = Path::new(name);
        let is_normal = relative.components().all(|component| matches!(component, Component::Normal(_)));
        ensure!(is_normal && (name == CLIENTS || relative.starts_with(RESEARCH)), "it is not a file of the registry");
        let path = self.root.join(relative);
        let (directory, file_name) = path.parent().zip(path.file_name()).context("it has no file name")?;
        if directory == self.root.join(RESEARCH) {
            fs::create_dir_all(directory)?;
        }
        let path = match ignore_not_found(path.canonicalize())? {
            Some(path) => path,
            None => directory.canonicalize()?.join(file_name),
        };
        let is_inside = path.starts_with(&self.root) && !path.starts_with(self.root.join(".git"));
        ensure!(is_inside, "a link leads out of the registry");
        Ok(path)
    }

    fn get_staged_path(&self, name: &str) -> PathBuf {
        self.root.join(STAGING_DIRECTORY).join(name)
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        // A lock file that stays is harmless: the next run locks and removes it.
        let _ = fs::remove_file(self.root.join(LOCK_FILE));
    }
}

fn hash_contents(contents: &[u8]) -> Result<String> {
    Ok(git2::Oid::hash_object(git2::ObjectType::Blob, contents)?.to_string())
}

fn write_synced(path: &Path, text: &str, permissions: Option<fs::Permissions>) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    file.write_all(text.as_bytes())?;
    permissions.map_or(Ok(()), |permissions| file.set_permissions(permissions))?;
    file.sync_all()
}

/// Makes the renames in `directory` durable. Only Unix can sync a directory.
fn sync_directory(directory: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(directory)?.sync_all() } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use tempfile::TempDir;

    use super::*;

    const NOTE: &str = "research/old.md";

    fn create_registry() -> (TempDir, [FileChange; 3]) {
        let root = TempDir::new().unwrap();
        let changes = [(CLIENTS, Some("{}")), ("research/new.md", None), (NOTE, Some("old"))].map(|(file, before)| {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            before.inspect(|text| fs::write(path, text).unwrap());
            FileChange { file: file.into(), before: before.map(String::from), after: "new".into() }
        });
        (root, changes)
    }

    fn read_all_files(root: &TempDir) -> Vec<String> {
        let entries = walkdir::WalkDir::new(root.path()).sort_by_file_name().into_iter().map(Result::unwrap);
        entries.filter(|entry| entry.path().is_file()).map(|entry| fs::read_to_string(entry.path()).unwrap()).collect()
    }

    /// Leaves the files as a process does that is killed after `rename_count` renames.
    fn interrupt_write(root: &TempDir, changes: &[FileChange], rename_count: usize) {
        let lock = WriteLock::acquire(root.path()).unwrap();
        for (index, destination) in lock.stage_changes(changes).unwrap().iter().enumerate().take(rename_count) {
            lock.install_file(index, destination).unwrap();
        }
        drop(lock);
        fs::write(root.path().join(LOCK_FILE), "").unwrap();
    }

    #[test]
    fn the_next_run_undoes_a_write_interrupted_at_any_step() {
        for rename_count in 0..=3 {
            let (root, changes) = create_registry();
            interrupt_write(&root, &changes, rename_count);
            WriteLock::acquire_if_written(root.path()).unwrap();
            assert_eq!(read_all_files(&root), ["{}", "old"], "after {rename_count} renames");
            WriteLock::acquire(root.path()).unwrap().write_changes(&changes).unwrap();
            assert_eq!(read_all_files(&root), ["new"; 3]);
        }
    }

    #[test]
    fn a_rollback_keeps_a_file_that_was_edited_since() {
        let (root, changes) = create_registry();
        interrupt_write(&root, &changes, 3);
        fs::write(root.path().join(NOTE), "edited").unwrap();
        WriteLock::acquire(root.path()).unwrap();
        assert_eq!(read_all_files(&root), ["{}", "edited"]);
    }

    #[test]
    fn a_file_that_changed_since_it_was_read_fails_the_whole_write() {
        let (root, changes) = create_registry();
        fs::write(root.path().join(NOTE), "edited").unwrap();
        let error = WriteLock::acquire(root.path()).unwrap().write_changes(&changes).unwrap_err();
        assert!(format!("{error:#}").contains("research/old.md: it changed since it was read"));
        assert_eq!(read_all_files(&root), ["{}", "edited"]);
    }

    #[test]
    fn only_entries_and_notes_are_destinations() {
        let (root, _) = create_registry();
        let lock = WriteLock::acquire(root.path()).unwrap();
        for name in ["scripts/validate.js", "research/../README.md", "../data/clients.json"] {
            assert!(lock.resolve_destination(name).is_err(), "{name}");
        }
    }
}
