//! Lists and looks up the paths of a commit.

use std::path::Path;

use anyhow::Result;
use git2::{ErrorCode, Oid};

use super::limits::EntryCounter;
use super::revision::find_git_commit;
use super::{Commit, Repository, SnapshotFile};

/// What a path names in a commit.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TreeEntry {
    File(SnapshotFile),
    /// With the id of its tree, which changes when anything below it does.
    Directory(Oid),
    /// A symbolic link or a submodule.
    Link,
}

const MODE_TYPE_MASK: i32 = 0o170000;
const MODE_FILE: i32 = 0o100000;
const MODE_DIRECTORY: i32 = 0o040000;
const MODE_SYMLINK: i32 = 0o120000;
const MODE_SUBMODULE: i32 = 0o160000;

impl TreeEntry {
    pub(super) fn new(path: String, mode: i32, id: Oid) -> Self {
        match mode & MODE_TYPE_MASK {
            MODE_FILE => Self::File(SnapshotFile { path, id }),
            MODE_DIRECTORY => Self::Directory(id),
            _ => Self::Link,
        }
    }
}

/// Adds a name to `prefix`, which is empty or ends in `/`.
pub(super) fn append_name(prefix: &str, name: &[u8]) -> String {
    [prefix, &String::from_utf8_lossy(name)].concat()
}

impl Repository {
    /// What `path` names in `commit`, without listing the whole tree.
    pub fn find_tree_entry(&self, commit: &Commit, path: &str) -> Result<Option<TreeEntry>> {
        self.with_handle(|git| {
            let root = self.get_tree_id(git, commit)?;
            if path.is_empty() {
                return Ok(Some(TreeEntry::Directory(root)));
            }
            match git.find_tree(root)?.get_path(Path::new(path)) {
                Ok(entry) => Ok(Some(TreeEntry::new(path.into(), entry.filemode(), entry.id()))),
                Err(error) if error.code() == ErrorCode::NotFound && error.class() == git2::ErrorClass::Odb => {
                    Err(error.into())
                }
                Err(_) => Ok(None),
            }
        })
    }

    /// The files of `commit`, sorted by path, its symbolic links and its submodules.
    pub(super) fn list_files(&self, commit: &Commit) -> Result<(Vec<SnapshotFile>, Vec<SnapshotFile>, Vec<String>)> {
        self.with_handle(|git| {
            let (mut files, mut submodules, mut entry_counter) = (Vec::new(), Vec::new(), EntryCounter::default());
            let mut links = Vec::new();
            // Depth first and in git's order, which is the order of whole paths.
            let mut stack = vec![(String::new(), git.find_tree(self.get_tree_id(git, commit)?)?, 0)];
            while let Some((prefix, tree, next_index)) = stack.last_mut() {
                let Some((path, mode, id)) = tree
                    .get(*next_index)
                    .map(|entry| (append_name(prefix, entry.name_bytes()), entry.filemode(), entry.id()))
                else {
                    stack.pop();
                    continue;
                };
                *next_index += 1;
                entry_counter.count_entry(&path)?;
                match mode & MODE_TYPE_MASK {
                    MODE_SUBMODULE => submodules.push(path),
                    MODE_DIRECTORY => stack.push((path + "/", git.find_tree(id)?, 0)),
                    MODE_FILE => files.push(SnapshotFile { path, id }),
                    MODE_SYMLINK => links.push(SnapshotFile { path, id }),
                    _ => {}
                }
            }
            files.sort_by(|a, b| a.path.cmp(&b.path));
            Ok((files, links, submodules))
        })
    }

    /// The id of the commit's tree, which a treeless clone fetches here.
    pub(super) fn get_tree_id(&self, git: &git2::Repository, commit: &Commit) -> Result<Oid> {
        let id = find_git_commit(git, commit)?.tree_id();
        self.fetch_objects([id]);
        Ok(id)
    }
}
