//! The state of a clone's `HEAD` and work tree.

use anyhow::Result;
use git2::{Status, StatusOptions};

use super::{Commit, Repository};

impl Repository {
    /// The files below `directories` that differ from `commit` in the work tree or the index, if it is checked out.
    pub fn list_uncommitted_files(&self, commit: &Commit, directories: &[&str]) -> Result<Vec<String>> {
        self.with_handle(|git| {
            let is_checked_out = git.refname_to_id("HEAD").is_ok_and(|id| id.to_string() == commit.id);
            // A clone made with `--no-checkout` has an empty index, and would report every file as deleted.
            if git.is_bare() || !is_checked_out || git.index()?.is_empty() {
                return Ok(Vec::new());
            }
            let mut options = StatusOptions::new();
            options.include_untracked(true).recurse_untracked_dirs(true).exclude_submodules(true);
            for directory in directories.iter().filter(|_| !directories.contains(&"")) {
                options.pathspec(*directory)?;
            }
            let (statuses, index) = (git.statuses(Some(&mut options))?, git.index()?);
            let is_sparse = |path: &str| {
                let flags = index.get_path(path.as_ref(), 0).map_or(0, |entry| entry.flags_extended);
                git2::IndexEntryExtendedFlag::from_bits_truncate(flags).is_skip_worktree()
            };
            let entries =
                statuses.iter().map(|entry| (String::from_utf8_lossy(entry.path_bytes()).into_owned(), entry.status()));
            Ok(entries
                .filter(|(path, status)| *status != Status::WT_DELETED || !is_sparse(path))
                .map(|(path, _)| path)
                .collect())
        })
    }

    /// The remote's name for the branch at `HEAD`. `None` if `HEAD` is detached, or on a branch that the remote lacks.
    pub fn find_head_branch(&self) -> Result<Option<String>> {
        self.with_handle(|git| {
            let head = git.head()?;
            let name = String::from_utf8_lossy(head.name_bytes());
            let Some(name) = name.strip_prefix("refs/heads/") else { return Ok(None) };
            let is_fetched = git.references_glob("refs/remotes/*")?.next().is_some();
            let is_published = git.references_glob(&format!("refs/remotes/*/{name}"))?.next().is_some();
            Ok((is_published || !is_fetched).then(|| name.into()))
        })
    }
}
