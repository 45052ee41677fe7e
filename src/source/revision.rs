//! Finds the commit that a revision names, fetching it where that is allowed.

use anyhow::{Context, Result, bail, ensure};
use git2::{ErrorCode, Oid};

use super::repository::FetchPolicy;
use super::{Commit, Repository};
use crate::names::find_closest_name;

/// Which ref a branch name resolves to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BranchLookup {
    /// Fetched from the remote. Offline, the remote-tracking branch, else the local one.
    Remote,
    /// The local branch, else the remote-tracking one. Nothing is fetched.
    Local,
}

impl Repository {
    /// The commit that a branch, tag or full or short id names. It lists no tree.
    ///
    /// A local id or tag needs no network access. A branch of a cached clone is updated first.
    pub fn resolve_commit(&self, rev: &str) -> Result<Commit> {
        let mut found = self.resolve_local(rev)?;
        match &self.fetch_policy {
            _ if self.fetch_options.offline => {}
            FetchPolicy::Mirror(_) if found.is_none() || self.is_mutable_revision(rev) => match self.update_mirror() {
                Ok(()) => found = self.resolve_local(rev)?,
                Err(error) if found.is_some() => {
                    self.fetch_options.print_warning(&format!("reading {rev} as it was last fetched: {error}"))
                }
                Err(error) => return Err(error),
            },
            // A short id cannot be fetched, but is probably reachable from the default branch.
            FetchPolicy::Tracking if found.is_none() && !is_full_id(rev) => {
                let name = if is_hex_id(rev) { "HEAD" } else { rev };
                self.fetch_tip(name).with_context(|| format!("{} has no revision {rev}", self.name))?;
                found = self.resolve_local(rev)?;
            }
            _ => {}
        }
        if found.is_none()
            && is_full_id(rev)
            && !self.fetch_options.offline
            && !matches!(self.fetch_policy, FetchPolicy::Never)
        {
            self.fetch_commit(rev).with_context(|| format!("{} has no commit {rev}", self.name))?;
            found = self.resolve_local(rev)?;
        }
        found.with_context(|| self.format_unknown_revision(rev))
    }

    /// The tip of a branch or tag, or of the default branch. A fetch that fails is an error.
    pub fn resolve_head(&self, reference: Option<&str>, tip: BranchLookup) -> Result<Commit> {
        let name = reference.unwrap_or("HEAD");
        let name = name.strip_prefix("refs/heads/").unwrap_or(name);
        if tip == BranchLookup::Remote && !self.fetch_options.offline {
            if matches!(self.fetch_policy, FetchPolicy::Mirror(_)) {
                self.update_mirror()?;
            } else if let Some(id) = self.fetch_tip(name)? {
                return self.resolve_commit(&id);
            } else if self.remote.is_some() && self.is_mutable_revision(name) {
                bail!("the remote of {} has no branch or tag {name}; name another", self.name);
            }
        }
        let tracking = self.get_tracking_ref(name).filter(|_| tip == BranchLookup::Remote);
        for candidate in tracking.into_iter().chain([format!("refs/heads/{name}"), name.into()]) {
            if let Some(commit) = self.resolve_local(&candidate)? {
                return Ok(commit);
            }
        }
        if tip == BranchLookup::Remote { self.resolve_commit(name) } else { bail!(self.format_unknown_revision(name)) }
    }

    /// Whether `rev` starts from a branch, and so may resolve to another commit after a fetch.
    fn is_mutable_revision(&self, rev: &str) -> bool {
        let name = rev.split(['~', '^']).next().unwrap_or(rev);
        let is_branch = |git: &git2::Repository| Ok(!git.resolve_reference_from_short_name(name)?.is_tag());
        name == "HEAD" || self.with_handle(is_branch).unwrap_or(false)
    }

    fn get_tracking_ref(&self, branch: &str) -> Option<String> {
        Some(format!("refs/remotes/{}/{branch}", self.remote.as_ref()?.name))
    }

    fn resolve_local(&self, rev: &str) -> Result<Option<Commit>> {
        self.with_handle(|git| {
            let lookup = |spec: &str| git.revparse_single(spec)?.peel_to_commit();
            let [branch, tag] =
                ["heads", "tags"].map(|kind| git.find_reference(&format!("refs/{kind}/{rev}"))?.peel_to_commit());
            if let (Ok(branch), Ok(tag)) = (branch, tag) {
                let name = &self.name;
                ensure!(
                    branch.id() == tag.id(),
                    "{rev} is ambiguous in {name}; name refs/heads/{rev} or refs/tags/{rev}"
                );
            }
            let found = match lookup(rev) {
                Err(error) if error.code() == ErrorCode::Ambiguous => self.resolve_id_prefix(git, rev)?,
                found => found.ok().or_else(|| lookup(&self.get_tracking_ref(rev)?).ok()),
            };
            found.as_ref().map(convert_commit).transpose()
        })
    }

    /// A short id may be shared with a blob or a tree, and still name one commit.
    fn resolve_id_prefix<'a>(&self, git: &'a git2::Repository, prefix: &str) -> Result<Option<git2::Commit<'a>>> {
        let mut walk = git.revwalk()?;
        walk.push_glob("*")?;
        let lowercase = prefix.to_ascii_lowercase();
        let ids: Vec<_> = walk.flatten().map(|id| id.to_string()).filter(|id| id.starts_with(&lowercase)).collect();
        match ids.as_slice() {
            [id] => Ok(git.revparse_single(id)?.into_commit().ok()),
            [first, second, ..] => {
                bail!("{prefix} is ambiguous in {}; give more digits, as in {first} or {second}", self.name)
            }
            [] if prefix.len() < 4 => bail!("{prefix} is ambiguous in {}; give at least four digits", self.name),
            [] => Ok(None),
        }
    }

    /// Formats the error message for an unknown `rev`, with a hint.
    fn format_unknown_revision(&self, rev: &str) -> String {
        let names = |git: &git2::Repository| {
            Ok(git
                .references()?
                .flatten()
                .filter_map(|reference| Some(reference.shorthand().ok()?.to_owned()))
                .collect())
        };
        let names: Vec<String> = self.with_handle(names).unwrap_or_default();
        let nearest = find_closest_name(rev, names.iter().map(String::as_str));
        let hint = match (nearest, &self.fetch_policy) {
            (None, _) => {
                return format!("{} has no commits; commit the client's code, or name another source", self.name);
            }
            (Some(_), FetchPolicy::Mirror(_) | FetchPolicy::Tracking) if self.fetch_options.offline => {
                "run without --offline to fetch it".into()
            }
            (Some(name), _) if !is_hex_id(rev) => format!("name a branch, tag or commit, such as {name}"),
            (Some(_), FetchPolicy::Mirror(_)) => {
                "check the id; a commit on no branch or tag needs all its digits".into()
            }
            (Some(_), _) if self.is_shallow() => {
                "the clone is shallow, so check the id or run `git fetch --unshallow`".into()
            }
            (Some(_), _) => "check the id, or run `git fetch` there".to_owned(),
        };
        format!("{} has no revision {rev}; {hint}", self.name)
    }
}

fn is_hex_id(rev: &str) -> bool {
    rev.len() >= 4 && rev.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_full_id(rev: &str) -> bool {
    is_hex_id(rev) && matches!(rev.len(), 40 | 64)
}

pub(super) fn find_git_commit<'a>(git: &'a git2::Repository, commit: &Commit) -> Result<git2::Commit<'a>> {
    Ok(git.find_commit(Oid::from_str_ext(&commit.id, git.object_format())?)?)
}

pub(super) fn convert_commit(commit: &git2::Commit) -> Result<Commit> {
    let date = jiff::Timestamp::from_second(commit.time().seconds())
        .with_context(|| format!("commit {} has no valid date", commit.id()))?;
    Ok(Commit { id: commit.id().to_string(), date: date.to_string() })
}
