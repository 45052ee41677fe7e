//! A clone's remote, and the `git` commands that reach it.

use std::env;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock};

use anyhow::{Result, anyhow, ensure};

use super::subprocess::{self, FetchOptions};
use super::url::{GitUrl, strip_credentials};

/// A clone's git remote.
pub(super) struct Remote {
    pub name: String,
    /// As configured.
    pub url: String,
    /// The result of this run's single update of the cached clone.
    pub mirror_update_result: OnceLock<Result<(), String>>,
    /// The same URL with the credentials from the command line. They are never stored.
    pub authenticated_url: Option<String>,
    /// The clone is partial, and no request for its objects has failed yet.
    pub is_promisor: AtomicBool,
    pub fetch_lock: Mutex<()>,
}

impl Remote {
    /// `origin`, else the first remote.
    pub fn from_config(git: &git2::Repository, input_url: Option<&GitUrl>) -> Result<Option<Self>> {
        let config = git.config()?.snapshot()?;
        let remotes = git.remotes()?;
        let others = remotes.iter_bytes().map(String::from_utf8_lossy);
        Ok(std::iter::once("origin".into()).chain(others).find_map(|name| {
            let is_partial = config.get_bool(&format!("remote.{name}.promisor")).unwrap_or(false)
                || config.get_string("extensions.partialclone").is_ok();
            Some(Self {
                url: config.get_string(&format!("remote.{name}.url")).ok()?,
                name: name.into(),
                mirror_update_result: OnceLock::new(),
                authenticated_url: input_url.and_then(GitUrl::get_authenticated_url).map(str::to_owned),
                is_promisor: is_partial.into(),
                fetch_lock: Mutex::default(),
            })
        }))
    }
}

/// Makes a bare, blobless clone.
pub(super) fn clone_blobless(url: &GitUrl, directory: &Path, fetch_options: FetchOptions) -> Result<()> {
    let public_url = url.to_string();
    let mut command = build_git_command(&public_url, url.get_authenticated_url());
    command.args(["clone", "--bare", "--filter=blob:none", "--progress", "--origin=origin", "--template=", "--"]);
    run_git(command.arg(&public_url).arg(directory), "", &public_url, fetch_options).map(drop)
}

const GIT_CONFIG: [&str; 8] = [
    "protocol.version=2",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.writeCommitGraph=false",
    // A transfer that stalls for two minutes fails.
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=120",
];

pub(super) fn build_git_command(url: &str, authenticated_url: Option<&str>) -> Command {
    let mut command = Command::new("git");
    command.args(GIT_CONFIG.iter().flat_map(|setting| ["-c", setting]));
    // A hook that runs this program leaves these set to its own repository.
    for name in
        ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_COMMON_DIR", "GIT_NAMESPACE"]
    {
        command.env_remove(name);
    }
    command.env("GIT_TERMINAL_PROMPT", env::var_os("GIT_TERMINAL_PROMPT").unwrap_or("0".into()));
    if let Some(authenticated_url) = authenticated_url {
        let count: usize = env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
        command.env(format!("GIT_CONFIG_KEY_{count}"), format!("url.{authenticated_url}.insteadOf"));
        command.env(format!("GIT_CONFIG_VALUE_{count}"), url).env("GIT_CONFIG_COUNT", (count + 1).to_string());
    }
    command
}

pub(super) fn run_git(command: &mut Command, input: &str, url: &str, fetch_options: FetchOptions) -> Result<String> {
    let url = strip_credentials(url);
    let output = subprocess::run_command(command, input, &url, fetch_options)?;
    let output = output.ok_or_else(|| anyhow!("fetching {url} needs `git`, which is not on the PATH; install it"))?;
    ensure!(
        output.succeeded,
        "cannot fetch {url}: {}; check the URL, your access to it, the network and free disk space",
        output.error_message
    );
    Ok(output.stdout)
}
