//! Local repositories and directories as sources.

use std::assert_matches;
use std::path::Path;

use mcp_evidence::testing::{BlobError, BranchLookup, FetchOptions, Snapshot, Source, TreeEntry, limits};

use crate::support::{RunOutput, Sandbox, TestRepo, build_git_command};

const CLIENT: &str = "from mcp import ClientSession\n";
const ONLINE: FetchOptions = FetchOptions { offline: false, quiet: true };
const OFFLINE: FetchOptions = FetchOptions { offline: true, quiet: true };

fn load_snapshot(path: &Path, access: FetchOptions) -> Snapshot {
    Source::open_path(path, access).unwrap().load_snapshot(None).unwrap()
}

fn list_paths(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.files().iter().map(|file| file.path.as_str()).collect()
}

fn create_upstream(sandbox: &Sandbox) -> TestRepo {
    let repo = sandbox.create_repo("upstream");
    repo.run_git(&["config", "uploadpack.allowFilter", "true"]);
    repo.commit_files(&[("app/client.py", "old")]);
    repo.commit_files(&[("app/client.py", CLIENT), ("app.txt", "a"), ("b.txt", "b")]);
    repo
}

/// Commits one tree, given in the form that `git mktree -z` reads.
fn commit_tree(repo: &TestRepo, listing: &[u8]) {
    repo.write_file(".git/listing", listing);
    let input = std::fs::File::open(repo.path.join(".git/listing")).unwrap();
    let tree = RunOutput::capture(build_git_command(&repo.path).args(["mktree", "-z"]).stdin(input))
        .assert_exit_code(0)
        .stdout;
    repo.run_git(&["update-ref", "HEAD", &repo.run_git(&["commit-tree", "-m", "Commit", tree.trim()])]);
}

#[test]
fn every_kind_of_clone_gives_the_same_files() {
    let sandbox = Sandbox::new();
    let repo = create_upstream(&sandbox);
    let kinds = ["--bare", "--mirror", "--depth=1", "--filter=blob:none", "--filter=tree:0", "--sparse"];
    for (index, kind) in kinds.iter().enumerate() {
        sandbox.run_git(&["clone", "-q", "--no-checkout", kind, &repo.to_file_url(), &index.to_string()]);
    }
    repo.run_git(&["worktree", "add", "-q", "--detach", "../linked"]);
    repo.write_file("app/client.py", "an edit").write_file("new.py", "not committed");
    for directory in (0..kinds.len()).map(|index| index.to_string()).chain([
        "linked".into(),
        "upstream".into(),
        "upstream/.git".into(),
    ]) {
        let snapshot = load_snapshot(&sandbox.get_path(&directory), ONLINE);
        assert_eq!(list_paths(&snapshot), ["app.txt", "app/client.py", "b.txt"], "{directory}");
        assert_eq!(snapshot.read_text("app/client.py").as_deref(), Some(CLIENT), "{directory}");
    }
}

#[test]
fn a_sha256_repository_is_read() {
    let sandbox = Sandbox::new();
    sandbox.run_git(&["init", "-q", "--object-format=sha256", "repo"]);
    let repo = sandbox.create_repo("repo");
    let commit = repo.commit_files(&[("client.py", CLIENT)]);
    assert_eq!(commit.len(), 64);
    for source in ["repo", &repo.to_file_url()] {
        assert_eq!(
            sandbox
                .run_cli(&["read", source, "--rev", &commit[..8], "--format", "json"])
                .assert_exit_code(0)
                .parse_json()["commit"],
            commit
        );
    }
    assert_eq!(load_snapshot(&repo.path, OFFLINE).read_text("client.py").as_deref(), Some(CLIENT));
}

#[test]
fn missing_blobs_come_in_one_batch_or_are_reported() {
    let sandbox = Sandbox::new();
    let repo = create_upstream(&sandbox);
    sandbox.run_git(&["clone", "-q", "--no-checkout", "--filter=blob:none", &repo.to_file_url(), "clone"]);
    let clone = sandbox.get_path("clone");
    let offline = load_snapshot(&clone, OFFLINE);
    assert_eq!(offline.read_bytes(&offline.files()[0]), Err(BlobError::Missing));

    let online = load_snapshot(&clone, ONLINE);
    online.prefetch_blobs(online.files());
    std::fs::rename(&repo.path, sandbox.get_path("gone")).unwrap();
    assert!(offline.files().iter().all(|file| offline.read_bytes(file).is_ok()));
    assert!(sandbox.run_git(&["-C", "clone", "count-objects", "-v"]).contains("\npacks: 2\n"));

    let earlier = Source::open_path(&clone, ONLINE).unwrap().load_snapshot(Some("HEAD~1")).unwrap();
    assert_eq!(earlier.read_bytes(&earlier.files()[0]), Err(BlobError::Missing));
}

#[test]
fn fetching_a_head_leaves_local_branches_and_the_work_tree_unchanged() {
    let sandbox = Sandbox::new();
    let repo = create_upstream(&sandbox);
    let old = repo.run_git(&["rev-parse", "HEAD"]);
    sandbox.run_git(&["clone", "-q", &repo.to_file_url(), "clone"]);
    sandbox.run_git(&["clone", "-q", "--mirror", &repo.to_file_url(), "mirror"]);
    let new = repo.commit_files(&[("c.txt", "c")]);
    for directory in ["clone", "mirror"] {
        let head = |access, reference, tip| {
            Source::open_path(&sandbox.get_path(directory), access)?
                .get_repository()?
                .resolve_head(reference, tip)
                .map(|commit| commit.id)
        };
        assert_eq!(head(OFFLINE, Some("main"), BranchLookup::Remote).unwrap(), old);
        assert_eq!(head(ONLINE, None, BranchLookup::Remote).unwrap(), new);
        assert_eq!(head(OFFLINE, Some("main"), BranchLookup::Remote).unwrap(), new);
        assert_eq!(head(ONLINE, Some("main"), BranchLookup::Local).unwrap(), old);
        assert!(head(ONLINE, Some("--upload-pack=false"), BranchLookup::Remote).is_err());
        assert_eq!(sandbox.run_git(&["-C", directory, "rev-parse", "HEAD", "main"]), format!("{old}\n{old}"));
    }
    assert_eq!(sandbox.run_git(&["-C", "clone", "status", "--porcelain"]), "");

    let tagged = repo.commit_files(&[]);
    repo.run_git(&["tag", "-a", "-m", "Release", "v1"]);
    let source = Source::open_path(&sandbox.get_path("clone"), ONLINE).unwrap();
    assert_eq!(source.get_repository().unwrap().resolve_head(Some("v1"), BranchLookup::Remote).unwrap().id, tagged);
    std::fs::rename(&repo.path, sandbox.get_path("gone")).unwrap();
    assert!(source.get_repository().unwrap().resolve_head(Some("main"), BranchLookup::Remote).is_err());
}

#[test]
fn a_listed_clone_fetches_a_missing_commit_and_a_given_one_does_not() {
    let sandbox = Sandbox::new();
    let repo = create_upstream(&sandbox);
    let oldest = repo.run_git(&["rev-parse", "HEAD~1"]);
    sandbox.run_git(&["clone", "-q", "--depth=1", &repo.to_file_url(), "clone"]);
    let newest = repo.commit_files(&[]);
    for rev in [&newest[..8], &oldest] {
        assert!(Source::open_path(&sandbox.get_path("clone"), ONLINE).unwrap().load_snapshot(Some(rev)).is_err());
        let snapshot =
            Source::open_clone(&sandbox.get_path("clone"), ONLINE).unwrap().load_snapshot(Some(rev)).unwrap();
        assert!(snapshot.commit.unwrap().id.starts_with(rev));
    }
}

#[test]
fn a_directory_is_part_of_a_repository_only_if_that_tracks_it() {
    let sandbox = Sandbox::new();
    let repo = create_upstream(&sandbox);
    let inside = Source::open_path(&repo.path.join("app"), OFFLINE).unwrap();
    assert_eq!((inside.subdirectory(), inside.load_snapshot(None).unwrap().files().len()), (Some("app"), 3));

    for path in ["client.py", "node_modules/x/index.js", "env/pyvenv.cfg", "env/lib/x.py", "dist/index.js"] {
        repo.write_file(&format!("loose/{path}"), CLIENT);
    }
    #[cfg(unix)]
    for (link, target) in [("loop", "."), ("outside.py", "../b.txt")] {
        std::os::unix::fs::symlink(target, repo.path.join("loose").join(link)).unwrap();
    }
    let loose = load_snapshot(&repo.path.join("loose"), OFFLINE);
    assert_eq!((list_paths(&loose), &loose.commit), (vec!["client.py", "dist/index.js"], &None));
    assert_eq!(loose.read_text("client.py").as_deref(), Some(CLIENT));
}

#[test]
fn special_entries_are_listed_or_skipped_but_never_followed() {
    let sandbox = Sandbox::new();
    let repo = sandbox.create_repo("repo");
    repo.write_file("huge", vec![b' '; limits::MAX_FILE_BYTES + 1]);
    let commit =
        repo.commit_files(&[("plain", CLIENT), ("lfs", "version https://git-lfs.github.com/spec/v1\nsize 1\n")]);
    let directory = sandbox.get_path("plain");
    sandbox.run_git(&["-C", "repo", "checkout-index", "-a", &format!("--prefix={}/", directory.display())]);
    for snapshot in [load_snapshot(&repo.path, OFFLINE), load_snapshot(&directory, OFFLINE)] {
        let problems: Vec<_> = snapshot.files().iter().map(|file| snapshot.read_bytes(file).err()).collect();
        assert_eq!(problems, [Some(BlobError::TooLarge), Some(BlobError::InLfs), None]);
    }

    let blob = repo.run_git(&["rev-parse", "HEAD:plain"]);
    let listing = format!(
        "120000 blob {blob}\tlink.py\x00160000 commit {commit}\tvendor\x00100644 blob {blob}\ta\nb.py\x00100755 blob {blob}\t"
    );
    commit_tree(&repo, &[listing.as_bytes(), b"caf\xe9.py\0"].concat());
    let snapshot = load_snapshot(&repo.path, OFFLINE);
    assert_eq!(list_paths(&snapshot), ["a\nb.py", "caf\u{fffd}.py"]);
    assert_eq!(snapshot.submodules, ["vendor"]);
    assert!(sandbox.run_cli(&["read", "repo"]).assert_exit_code(0).stdout.contains("Submodules are not read: vendor."));
}

#[test]
fn a_tree_past_the_limits_is_refused() {
    let sandbox = Sandbox::new();
    let repo = sandbox.create_repo("repo");
    repo.commit_files(&[("x", "x")]);
    let nest = |names: &[String]| {
        let tree = repo.run_git(&["rev-parse", "HEAD^{tree}"]);
        commit_tree(
            &repo,
            names.iter().map(|name| format!("040000 tree {tree}\t{name}\0")).collect::<String>().as_bytes(),
        );
    };
    (0..3).for_each(|_| nest(&(0..101).map(|name| name.to_string()).collect::<Vec<_>>()));
    sandbox.run_cli(&["read", "repo"]).assert_error(&["limit of 1000000 files"]);
    (0..2).for_each(|_| nest(&["n".repeat(3000)]));
    sandbox.run_cli(&["read", "repo"]).assert_error(&["limit of 4096 bytes"]);
}

#[test]
fn history_follows_first_parents_and_compares_trees() {
    let sandbox = Sandbox::new();
    let repo = sandbox.create_repo("repo");
    let first = repo.commit_files(&[("same/a", "a"), ("edited/b", "b"), ("kind", "a file"), ("old/deep/c", "c")]);
    repo.run_git(&["tag", "-a", "-m", "Release", "v1"]);
    repo.run_git(&["checkout", "-q", "-b", "side"]);
    repo.remove_file("kind").remove_file("old/deep/c").commit_files(&[("edited/b", "B"), ("kind/d", "d")]);
    repo.run_git(&["checkout", "-q", "main"]);
    repo.run_git(&["merge", "-q", "--no-ff", "-m", "Merge", "side"]);

    let source = Source::open_path(&repo.path, OFFLINE).unwrap();
    let repository = source.get_repository().unwrap();
    let commits = repository.list_first_parents(&repository.resolve_commit("main").unwrap()).unwrap();
    assert_eq!((commits.len(), &commits[1].id, commits[1].date.as_str()), (2, &first, "2026-01-01T12:00:00Z"));
    let changes = repository.diff_commits(&commits[1], &commits[0]).unwrap();
    let mut advanced = source.load_snapshot(Some(&first)).unwrap();
    advanced.apply_changes(&commits[0], &changes);
    assert_eq!(advanced.files(), source.load_snapshot(None).unwrap().files());
    let changes: Vec<_> =
        changes.iter().map(|it| (it.path.as_str(), it.before.is_some(), it.after.is_some())).collect();
    assert_eq!(
        changes,
        [("edited/b", true, true), ("kind", true, false), ("kind/d", false, true), ("old/deep/c", true, false)]
    );
    assert_eq!(repository.list_tags().unwrap()[0].commit.id, first);
    assert_matches!(repository.find_tree_entry(&commits[0], "kind").unwrap(), Some(TreeEntry::Directory(_)));
    for absent in ["old", "../repo/same/a", "same/a/b", "/same/a"] {
        assert_eq!(repository.find_tree_entry(&commits[0], absent).unwrap(), None, "{absent}");
    }
}

#[test]
fn the_origin_is_a_uri_without_credentials() {
    let sandbox = Sandbox::new();
    let repo = create_upstream(&sandbox);
    for (remote, origin) in [
        ("https://me:hush@github.com/acme/app.git", Some("https://github.com/acme/app.git")),
        ("git@github.com:acme/app.git", Some("https://github.com/acme/app.git")),
        ("git@host.invalid:app", Some("ssh://git@host.invalid/app")),
        ("../elsewhere", None),
    ] {
        repo.run_git(&["config", "remote.origin.url", remote]);
        assert_eq!(load_snapshot(&repo.path, OFFLINE).origin.as_deref(), origin);
    }
}

#[test]
fn invalid_sources_and_revisions_give_a_hint() {
    let sandbox = Sandbox::new();
    let repo = create_upstream(&sandbox);
    sandbox.create_repo("empty");
    sandbox.write_file("plain/client.py", CLIENT);
    sandbox.write_file("broken/.git", "gitdir: nowhere");
    repo.run_git(&["branch", "both", "HEAD~1"]);
    repo.run_git(&["tag", "both"]);
    let read = |args: &[&str]| sandbox.run_cli(&[&["read", "--offline"], args].concat());
    read(&["absent"]).assert_error(&["absent does not exist", "pypi:NAME@VERSION"]);
    read(&["plain/absent"]).assert_error(&["plain/absent does not exist"]);
    read(&["plain/client.py"]).assert_error(&["is a file", "name the directory"]);
    read(&["plain", "--rev", "main"]).assert_error(&["plain directory"]);
    read(&["empty"]).assert_error(&["empty has no commits"]);
    read(&["broken"]).assert_error(&["cannot open the repository at broken"]);
    read(&["upstream", "--rev", "mian"]).assert_error(&["no revision mian", "such as main"]);
    read(&["upstream", "--rev", "abcdef12"]).assert_error(&["no revision abcdef12", "git fetch"]);
    read(&["upstream", "--rev", "both"]).assert_error(&["ambiguous", "refs/tags/both"]);
}

#[test]
fn a_short_id_of_two_commits_is_ambiguous() {
    let sandbox = Sandbox::new();
    let repo = sandbox.create_repo("repo");
    let commits = (0..900)
        .map(|index| format!("commit refs/heads/main\ncommitter t <t@example.invalid> {index} +0000\ndata 0\n"));
    sandbox.write_file("commits", commits.collect::<String>());
    RunOutput::capture(
        build_git_command(&repo.path)
            .arg("fast-import")
            .stdin(std::fs::File::open(sandbox.get_path("commits")).unwrap()),
    )
    .assert_exit_code(0);
    let mut ids: Vec<_> = repo.run_git(&["rev-list", "main"]).lines().map(str::to_owned).collect();
    ids.sort();
    let [first, second] = ids.array_windows().find(|[a, b]| a[..4] == b[..4]).unwrap();
    sandbox.run_cli(&["read", "repo", "--rev", &first[..4]]).assert_error(&["ambiguous", first, second]);
}
