//! Walks commits and compares their trees. No blob is read.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::limits::EntryCounter;
use super::revision::{convert_commit, find_git_commit};
use super::tree::{self, TreeEntry};
use super::{Commit, Repository, SnapshotFile};

/// A file that differs between two commits. A rename is one removal and one addition.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TreeChange {
    pub path: String,
    /// `None` if it was added.
    pub before: Option<SnapshotFile>,
    /// `None` if it was removed.
    pub after: Option<SnapshotFile>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitTag {
    /// Without `refs/tags/`.
    pub name: String,
    pub commit: Commit,
}

impl Repository {
    /// `tip` and its first parents, newest first, up to the shallow boundary.
    pub fn list_first_parents(&self, tip: &Commit) -> Result<Vec<Commit>> {
        self.with_handle(|git| {
            let ancestors = std::iter::successors(Some(find_git_commit(git, tip)?), |commit| commit.parent(0).ok());
            ancestors.map(|commit| convert_commit(&commit)).collect()
        })
    }

    /// Whether the clone's history is truncated, so that its first commit may not be the root commit.
    pub fn is_shallow(&self) -> bool {
        self.with_handle(|git| Ok(git.is_shallow())).unwrap_or(false)
    }

    /// The files that differ between two commits, sorted by path. Skips subtrees with equal ids.
    pub fn diff_commits(&self, from: &Commit, to: &Commit) -> Result<Vec<TreeChange>> {
        self.with_handle(|git| {
            let mut changes = Vec::new();
            let mut entry_counter = EntryCounter::default();
            let mut pending =
                vec![(String::new(), [Some(self.get_tree_id(git, from)?), Some(self.get_tree_id(git, to)?)])];
            while let Some((prefix, [old, new])) = pending.pop() {
                let [old, new] = [old, new].map(|id| id.map(|id| git.find_tree(id)).transpose());
                for (name, states) in diff_tree_entries(old?.as_ref(), new?.as_ref()) {
                    let path = tree::append_name(&prefix, &name);
                    entry_counter.count_entry(&path)?;
                    let states = states.map(|state| state.map(|(mode, id)| TreeEntry::new(path.clone(), mode, id)));
                    let directories = states
                        .each_ref()
                        .map(|state| if let Some(TreeEntry::Directory(id)) = state { Some(*id) } else { None });
                    let [before, after] =
                        states.map(|state| if let Some(TreeEntry::File(file)) = state { Some(file) } else { None });
                    if directories[0] != directories[1] {
                        pending.push((format!("{path}/"), directories));
                    }
                    if before != after {
                        changes.push(TreeChange { path, before, after });
                    }
                }
            }
            changes.sort_by(|a, b| a.path.cmp(&b.path));
            Ok(changes)
        })
    }

    /// The tags that name a commit, oldest commit first.
    pub fn list_tags(&self) -> Result<Vec<GitTag>> {
        self.with_handle(|git| {
            let mut tags = Vec::new();
            for reference in git.references_glob("refs/tags/*")?.flatten() {
                if let Ok(commit) = reference.peel_to_commit() {
                    let name = String::from_utf8_lossy(reference.shorthand_bytes()).into_owned();
                    tags.push((commit.time().seconds(), GitTag { name, commit: convert_commit(&commit)? }));
                }
            }
            tags.sort_by(|a, b| (a.0, &a.1.name).cmp(&(b.0, &b.1.name)));
            Ok(tags.into_iter().map(|(_, tag)| tag).collect())
        })
    }

    /// Whether `commit` is `descendant` or one of its ancestors.
    pub fn is_ancestor(&self, commit: &Commit, descendant: &Commit) -> Result<bool> {
        self.with_handle(|git| {
            let (old, new) = (find_git_commit(git, commit)?.id(), find_git_commit(git, descendant)?.id());
            Ok(old == new || git.graph_descendant_of(new, old)?)
        })
    }

    /// The commits of `head` that `base` lacks, except merges, each after its parent, oldest first.
    pub fn list_commits_between(&self, base: &Commit, head: &Commit) -> Result<Vec<(Commit, Commit)>> {
        self.with_handle(|git| {
            let mut walk = git.revwalk()?;
            walk.set_sorting(git2::Sort::TOPOLOGICAL | git2::Sort::TIME | git2::Sort::REVERSE)?;
            walk.push(find_git_commit(git, head)?.id())?;
            walk.hide(find_git_commit(git, base)?.id())?;
            let mut pairs = Vec::new();
            for id in walk {
                let commit = git.find_commit(id?)?;
                if let (1, Ok(parent)) = (commit.parent_count(), commit.parent(0)) {
                    pairs.push((convert_commit(&parent)?, convert_commit(&commit)?));
                }
            }
            Ok(pairs)
        })
    }

    /// The commit whose id starts with `prefix`, if the clone has exactly one. Nothing is fetched.
    pub fn find_local_commit(&self, prefix: &str) -> Option<Commit> {
        self.with_handle(|git| convert_commit(&git.find_commit_by_prefix(prefix)?)).ok()
    }

    /// The first line of the commit's message.
    pub fn get_commit_subject(&self, commit: &Commit) -> Result<String> {
        self.with_handle(|git| {
            Ok(String::from_utf8_lossy(find_git_commit(git, commit)?.summary_bytes().unwrap_or_default()).into())
        })
    }
}

/// A tree entry's mode and id.
type EntryState = Option<(i32, git2::Oid)>;

/// The names whose entries differ between two trees.
fn diff_tree_entries(old: Option<&git2::Tree>, new: Option<&git2::Tree>) -> FxHashMap<Vec<u8>, [EntryState; 2]> {
    let mut differences = FxHashMap::<_, [EntryState; 2]>::default();
    for (tree_index, (tree, other)) in [(old, new), (new, old)].into_iter().enumerate() {
        for (index, entry) in tree.into_iter().flatten().enumerate() {
            let name = entry.name_bytes();
            let same_index_entry =
                other.and_then(|other| other.get(index)).filter(|counterpart| counterpart.name_bytes() == name);
            let counterpart = same_index_entry.or_else(|| other?.get_name_bytes(name));
            if counterpart
                .is_none_or(|counterpart| (counterpart.id(), counterpart.filemode()) != (entry.id(), entry.filemode()))
            {
                differences.entry(name.to_vec()).or_default()[tree_index] = Some((entry.filemode(), entry.id()));
            }
        }
    }
    differences
}
