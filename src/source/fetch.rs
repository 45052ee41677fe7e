//! Fetches through the user's `git`, which has partial clone, and their credentials and proxy.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::Ordering;

use anyhow::{Result, anyhow};
use git2::{OdbLookupFlags, Oid};

use super::remote::{Remote, build_git_command, run_git};
use super::repository::{FetchPolicy, Repository, lock_mutex};

impl Repository {
    /// Updates every branch and tag of the cached clone, once per run.
    pub(super) fn update_mirror(&self) -> Result<()> {
        let Some(remote) = &self.remote else { return Ok(()) };
        let update = || {
            self.run_fetch(remote, &["--prune"], || "+refs/heads/*:refs/heads/*\n+refs/tags/*:refs/tags/*\n".into())?;
            // Once the default branch is renamed, `HEAD` is dangling.
            if self.with_handle(|git| Ok(git.head().is_err()))?
                && let Some((branch, _)) = self.find_remote_ref(remote, "HEAD")?
            {
                self.with_handle(|git| Ok(git.set_head(&branch)?))?;
            }
            anyhow::Ok(())
        };
        remote
            .mirror_update_result
            .get_or_init(|| update().map_err(|error| format!("{error:#}")))
            .clone()
            .map_err(|error| anyhow!(error))
    }

    /// Fetches a branch, a tag or `HEAD` into a user's clone, and returns its id. `None` if the remote has no such name.
    pub(super) fn fetch_tip(&self, name: &str) -> Result<Option<String>> {
        let Some(remote) = &self.remote else { return Ok(None) };
        let Some((reference, id)) = self.find_remote_ref(remote, name)? else { return Ok(None) };
        let tracking =
            reference.strip_prefix("refs/heads/").map(|branch| format!("refs/remotes/{}/{branch}", remote.name));
        let get_local_id =
            |git: &git2::Repository| Ok(git.revparse_single(tracking.as_ref().unwrap_or(&id))?.id().to_string());
        if self.with_handle(get_local_id).ok().as_ref() != Some(&id) {
            self.run_fetch(remote, &[], || format!("+{reference}:{}\n", tracking.unwrap_or_default()))?;
        }
        Ok(Some(id))
    }

    /// Fetches a commit by id, even if no branch contains it.
    pub(super) fn fetch_commit(&self, full_id: &str) -> Result<()> {
        let depth: &[&str] = if self.is_shallow() { &["--depth=1"] } else { &[] };
        self.remote.as_ref().map_or(Ok(()), |remote| self.run_fetch(remote, depth, || format!("{full_id}\n")))
    }

    /// Fetches, in one request, those of `ids` that a partial clone lacks. One failure disables later requests.
    pub(super) fn fetch_objects(&self, ids: impl IntoIterator<Item = Oid>) {
        let can_fetch = |remote: &Remote| !self.fetch_options.offline && remote.is_promisor.load(Ordering::Relaxed);
        let Some(remote) = self.remote.as_ref().filter(|remote| can_fetch(remote)) else { return };
        let missing = self.filter_missing(ids.into_iter().collect());
        if missing.is_empty() {
            return;
        }
        // Another thread or run may have fetched them while this one waited for the lock.
        let refspecs =
            || self.filter_missing(missing).iter().filter(|_| can_fetch(remote)).map(|id| format!("{id}\n")).collect();
        if let Err(error) = self.run_fetch(remote, &[BLOBLESS_FILTER], refspecs)
            && remote.is_promisor.swap(false, Ordering::Relaxed)
        {
            self.fetch_options.print_warning(&format!("files that are not fetched yet count as missing: {error:#}"));
        }
    }

    fn filter_missing(&self, mut ids: Vec<Oid>) -> Vec<Oid> {
        // An unreadable object database is reported when a blob is read.
        let _ = self.with_handle(|git| {
            let objects = git.odb()?;
            ids.retain(|id| !objects.exists_ext(*id, OdbLookupFlags::NO_REFRESH));
            if !ids.is_empty() {
                objects.refresh()?;
                ids.retain(|id| !objects.exists_ext(*id, OdbLookupFlags::NO_REFRESH));
            }
            Ok(())
        });
        ids.sort_unstable();
        ids.dedup();
        ids
    }

    /// The full name and id that the remote has for a branch, else for a tag. `HEAD` gives the default branch.
    fn find_remote_ref(&self, remote: &Remote, name: &str) -> Result<Option<(String, String)>> {
        let names = [format!("refs/heads/{name}"), format!("refs/tags/{name}"), name.to_owned()];
        if !git2::Reference::is_valid_name(&names[0]) {
            return Ok(None);
        }
        let mut command = self.build_remote_command(remote);
        command.args(["ls-remote", "--symref", "--", &remote.name, name]);
        let listing = run_git(&mut command, "", &remote.url, self.fetch_options)?;
        let rows: Vec<_> = listing.lines().filter_map(|line| line.split_once('\t')).collect();
        Ok(names.iter().find_map(|name| {
            let values = || rows.iter().filter(|(_, listed)| listed == name).map(|(value, _)| *value);
            let target = values().find_map(|value| value.strip_prefix("ref: "));
            Some((target.unwrap_or(name).into(), values().find(|value| !value.starts_with("ref: "))?.into()))
        }))
    }

    /// Fetches the refspecs or ids that `get_refspecs` returns once the locks are held, and changes no other ref.
    fn run_fetch(&self, remote: &Remote, options: &[&str], get_refspecs: impl FnOnce() -> String) -> Result<()> {
        let _thread_lock = lock_mutex(&remote.fetch_lock);
        let _process_lock = match &self.fetch_policy {
            FetchPolicy::Mirror(slot) => Some(slot.lock().inspect(|_| remove_stale_locks(&self.git_dir))?),
            _ => None,
        };
        let refspecs = get_refspecs();
        if refspecs.is_empty() {
            return Ok(());
        }
        let mut command = self.build_remote_command(remote);
        if options.contains(&BLOBLESS_FILTER) {
            command.args(["-c", "fetch.negotiationAlgorithm=noop"]);
        }
        command.args([
            "fetch",
            "--stdin",
            "--progress",
            "--no-tags",
            "--no-prune",
            "--refmap=",
            "--no-write-fetch-head",
        ]);
        command.arg("--recurse-submodules=no").args(options).args(["--", &remote.name]);
        run_git(&mut command, &refspecs, &remote.url, self.fetch_options).map(drop)
    }

    fn build_remote_command(&self, remote: &Remote) -> Command {
        let mut command = build_git_command(&remote.url, remote.authenticated_url.as_deref());
        // A relative remote starts at the work tree.
        let root = self.git_dir.parent().filter(|_| self.git_dir.ends_with(".git"));
        command.current_dir(root.unwrap_or(&self.git_dir)).arg("--git-dir").arg(&self.git_dir);
        command
    }
}

/// Requests the listed objects and no other blob.
const BLOBLESS_FILTER: &str = "--filter=blob:none";

/// Removes the lock files that a killed git left. The caller holds the clone's lock, so none is in use.
fn remove_stale_locks(git_dir: &Path) {
    let entries = walkdir::WalkDir::new(git_dir).into_iter().filter_entry(|entry| entry.file_name() != "objects");
    for entry in entries.flatten().filter(|entry| entry.path().extension().is_some_and(|suffix| suffix == "lock")) {
        // If the removal fails, git reports the lock file.
        let _ = fs::remove_file(entry.path());
    }
}
