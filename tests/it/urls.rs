//! URLs as sources, and the cache that holds their clones.

use std::path::PathBuf;
use std::process::Command;

use mcp_evidence::testing::{FetchOptions, Source, strip_credentials};
use proptest::prelude::*;

use crate::git_server::GitServer;
use crate::support::{RunOutput, Sandbox, TestRepo};

const CLIENT: &str = "from mcp import ClientSession\n\nClientSession(1, 2).list_tools()\n";

struct RemoteFixture {
    sandbox: Sandbox,
    repo: TestRepo,
    server: GitServer,
    url: String,
    first_commit: String,
}

impl RemoteFixture {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let repo = sandbox.create_repo("served/client");
        let first = repo.commit_files(&[("client.py", CLIENT)]);
        let server = GitServer::start(sandbox.get_path("served"));
        Self { url: server.get_repo_url("client"), sandbox, repo, server, first_commit: first }
    }

    fn build_command(&self, url: &str, options: &[&str]) -> Command {
        let mut command = self.sandbox.build_command();
        command.env("GIT_ALLOW_PROTOCOL", "http").env("no_proxy", "127.0.0.1");
        command.args(["read", url, "--format", "json"]).args(options);
        command
    }

    fn run_read(&self, options: &[&str]) -> RunOutput {
        RunOutput::capture(&mut self.build_command(&self.url, options))
    }

    #[track_caller]
    fn read_commit_id(&self, options: &[&str]) -> String {
        self.run_read(options).assert_exit_code(0).parse_json()["commit"].as_str().unwrap().into()
    }

    fn list_cache_entries(&self) -> Vec<PathBuf> {
        let listing = self.sandbox.run_cli(&["cache", "--format", "json"]).assert_exit_code(0).parse_json();
        let clones = listing["entries"].as_array().unwrap().iter().filter(|entry| entry["source"] != "index");
        clones.map(|entry| entry["folder"].as_str().unwrap().into()).collect()
    }
}

#[test]
fn a_commit_in_the_cache_costs_no_request() {
    let remote = RemoteFixture::new();
    remote.repo.run_git(&["tag", "v1"]);
    remote.repo.commit_files(&[("later.txt", "later")]);
    let run = remote.run_read(&["--rev", &remote.first_commit[..8]]).assert_exit_code(0);
    assert_eq!(run.parse_json()["commit"], remote.first_commit);
    assert!(run.stderr.contains("Fetching"), "{run:?}");

    let requests = remote.server.lock_state().request_count;
    for rev in [&remote.first_commit, &remote.first_commit[..8], "v1"] {
        assert_eq!(remote.read_commit_id(&["--rev", rev]), remote.first_commit);
    }
    assert_eq!(remote.server.lock_state().request_count, requests);
}

#[test]
fn the_clone_is_blobless() {
    let remote = RemoteFixture::new();
    remote.repo.commit_files(&[("picture.png", "never needed")]);
    remote.read_commit_id(&[]);
    let clone = remote.list_cache_entries()[0].join("content");
    let objects =
        remote.sandbox.run_git(&["-C", clone.to_str().unwrap(), "rev-list", "--objects", "--missing=print", "HEAD"]);
    assert!(objects.contains(&format!("?{}", remote.repo.run_git(&["rev-parse", "HEAD:picture.png"]))));
}

#[test]
fn a_branch_is_refetched_unless_offline_or_unreachable() {
    let remote = RemoteFixture::new();
    assert_eq!(remote.read_commit_id(&[]), remote.first_commit);
    let second = remote.repo.commit_files(&[("later.txt", "later")]);
    assert_eq!(remote.read_commit_id(&["--offline"]), remote.first_commit);
    remote.run_read(&["--offline", "--rev", &second]).assert_error(&[&second, "--offline"]);

    remote.server.lock_state().is_down = true;
    let run = remote.run_read(&[]).assert_exit_code(0);
    assert_eq!(run.parse_json()["commit"], remote.first_commit);
    assert!(run.stderr.contains("as it was last fetched"), "{run:?}");

    remote.server.lock_state().is_down = false;
    assert_eq!(remote.read_commit_id(&[]), second);
}

#[test]
fn a_renamed_default_branch_is_followed() {
    let remote = RemoteFixture::new();
    remote.read_commit_id(&[]);
    remote.repo.run_git(&["branch", "-m", "trunk"]);
    let second = remote.repo.commit_files(&[]);
    assert_eq!(remote.read_commit_id(&[]), second);
}

#[test]
fn a_commit_on_no_branch_is_fetched_by_its_full_id() {
    let remote = RemoteFixture::new();
    let proposed = remote.repo.commit_files(&[("proposed.txt", "x")]);
    remote.repo.run_git(&["update-ref", "refs/pull/1/head", &proposed]);
    remote.repo.run_git(&["reset", "-q", "--hard", &remote.first_commit]);
    remote.run_read(&["--rev", &proposed[..8]]).assert_error(&[&proposed[..8], "all its digits"]);
    assert_eq!(remote.read_commit_id(&["--rev", &proposed]), proposed);
    remote.run_read(&["--rev", &"1".repeat(40)]).assert_error(&["has no commit 1111"]);
}

#[test]
fn an_unavailable_url_is_one_error() {
    let remote = RemoteFixture::new();
    remote.run_read(&["--offline"]).assert_error(&[&remote.url, "not in the cache", "--offline"]);
    assert_eq!(remote.server.lock_state().request_count, 0);

    let absent = remote.server.get_repo_url("absent");
    let run = RunOutput::capture(&mut remote.build_command(&absent, &[])).assert_error(&[&absent, "check the URL"]);
    assert_eq!(run.stderr.lines().count(), 1, "{run:?}");
    RunOutput::capture(remote.build_command(&remote.url, &[]).env("PATH", remote.sandbox.get_path("")))
        .assert_error(&["needs `git`"]);
    assert!(remote.list_cache_entries().is_empty());
}

#[test]
fn an_interrupted_fetch_leaves_a_cache_that_works() {
    let remote = RemoteFixture::new();
    remote.server.lock_state().truncates_packs = true;
    remote.run_read(&[]).assert_error(&["cannot fetch"]);
    remote.server.lock_state().truncates_packs = false;
    assert_eq!(remote.read_commit_id(&[]), remote.first_commit);

    // What a kill leaves, during a later fetch and during the first.
    let slot = &remote.list_cache_entries()[0];
    std::fs::write(slot.join("content/refs/heads/main.lock"), "").unwrap();
    let second = remote.repo.commit_files(&[]);
    assert_eq!(remote.read_commit_id(&[]), second);
    std::fs::rename(slot.join("content"), slot.join("partial/1")).unwrap();
    assert_eq!(remote.read_commit_id(&[]), second);
}

#[test]
fn runs_can_share_the_cache() {
    let remote = RemoteFixture::new();
    for _round in 0..2 {
        let tip = remote.repo.commit_files(&[]);
        let commands: Vec<_> = (0..4).map(|_| remote.build_command(&remote.url, &[])).collect();
        let runs: Vec<_> = commands
            .into_iter()
            .map(|mut command| std::thread::spawn(move || RunOutput::capture(&mut command)))
            .collect();
        for run in runs {
            assert_eq!(run.join().unwrap().assert_exit_code(0).parse_json()["commit"], tip);
        }
    }
    assert_eq!(remote.list_cache_entries().len(), 1);
}

#[test]
fn credentials_reach_the_server_and_nothing_else() {
    let remote = RemoteFixture::new();
    remote.server.lock_state().authorization = Some("Basic dXNlcjpodXNoLWh1c2g=");
    let with = |credentials: &str| remote.url.replace("://", &format!("://{credentials}@"));
    let refused =
        RunOutput::capture(&mut remote.build_command(&with("user:hush-wrong"), &[])).assert_error(&[&remote.url]);
    let first = RunOutput::capture(&mut remote.build_command(&with("user:hush-hush"), &[])).assert_exit_code(0);
    let tip = remote.repo.commit_files(&[]);
    let second = RunOutput::capture(&mut remote.build_command(&with("user:hush-hush"), &[])).assert_exit_code(0);
    assert_eq!(second.parse_json()["commit"], tip);

    assert!(!format!("{refused:?}{first:?}{second:?}").contains("hush"));
    for entry in walkdir::WalkDir::new(remote.sandbox.cache_directory()).into_iter().map(Result::unwrap) {
        let content = std::fs::read(entry.path()).unwrap_or_default();
        assert!(!format!("{entry:?}{}", String::from_utf8_lossy(&content)).contains("hush"), "{entry:?}");
    }
}

#[test]
fn owner_and_name_are_on_github() {
    let sandbox = Sandbox::new();
    let repo = sandbox.create_repo("upstream");
    let commit = repo.commit_files(&[("client.py", CLIENT)]);
    sandbox.publish_repo(&repo, "https://github.com/acme/client");
    assert_eq!(
        sandbox.run_cli(&["read", "acme/client", "--format", "json"]).assert_exit_code(0).parse_json()["commit"],
        commit
    );
    let respelled = ["read", "https://github.com/Acme/client.git", "--offline", "--format", "json"];
    assert_eq!(sandbox.run_cli(&respelled).assert_exit_code(0).parse_json()["commit"], commit);
}

#[test]
fn clearing_the_cache_removes_only_what_was_fetched() {
    let remote = RemoteFixture::new();
    assert!(remote.sandbox.run_cli(&["cache"]).assert_exit_code(0).stdout.contains("is empty"));
    remote.read_commit_id(&[]);
    assert!(remote.sandbox.run_cli(&["cache"]).assert_exit_code(0).stdout.contains(&remote.url));

    let foreign = remote.sandbox.cache_directory().join("notes/content");
    std::fs::create_dir_all(&foreign).unwrap();
    assert!(remote.sandbox.run_cli(&["cache", "clear"]).assert_exit_code(0).stdout.contains("Removed 2 items"));
    assert_eq!(std::fs::read_dir(remote.sandbox.cache_directory()).unwrap().count(), 1);
    assert!(foreign.exists());
    assert_eq!(remote.read_commit_id(&[]), remote.first_commit);
}

#[test]
fn a_registry_can_name_only_https_and_ssh() {
    let offline = FetchOptions { offline: true, quiet: true };
    let error = |url| Source::open_untrusted_url(url, offline).err().unwrap().to_string();
    let refused = [
        "/tmp/x",
        "../x",
        "./x",
        "file:///tmp/x",
        "http://host.invalid/x",
        "git://host.invalid/x",
        "ext::true",
        "--help",
        "ssh://-v/x",
        "ssh://-v@host.invalid/x",
        "git@host.invalid:-v",
        "https://host.invalid/x y",
        "https://host.invalid",
        "",
    ];
    for url in refused {
        assert!(error(url).contains("not a plain https or ssh URL"), "{url}");
    }
    for url in
        ["https://host.invalid/a/b.git", "ssh://git@host.invalid:22/a", "git@host.invalid:a/b", "no-such/no-such"]
    {
        assert!(error(url).contains("not in the cache"), "{url}");
    }
}

proptest! {
    #![proptest_config(crate::support::build_proptest_config())]

    #[test]
    fn every_password_is_stripped(password in "[a-z]{1,4}[/@:%#]?Z[a-z]{0,4}", scheme in "https|http|ssh", tail in "(/a|/a@b|:8/a)(\\?t=Z)?") {
        let redacted = strip_credentials(&format!("{scheme}://user:{password}@host{tail}"));
        prop_assert!(!redacted.contains('Z'), "{redacted}");
    }
}
