//! The long notes that `sources.json` pins: `verify`, `show`, `stale` and `repin` cover what their prose cites.

use serde_json::{Value, json};

use crate::sample::{APP, APP_PATH, URL, create_client};
use crate::support::{RunOutput, Sandbox, TestRepo};

const INDEX: &str = "research/tool-results/sources.json";
const NOTE: &str = "research/tool-results/notes-results.md";
const RESULTS: &str = "def render_result(result):\n    return result.content\n\n\ndef log_result(result):\n    pass\n";
const PROSE: &str = "# How notes handles results

File references are relative to `notes/`.

`render_result` in `mcp/results.py` reads `result.content` after `tools/call`. The entry point is `app.py:main`.

The SDK parses it in `mcp/types.py`. It was in `mcp/old.py`. A run is in `probe/runs/1.json`, and `module.py:name` is a form.

What has changed since:

- The limit is in `mcp/limit.py`.
";

fn set_up(prose: &str) -> (Sandbox, TestRepo) {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    let commit = repo.commit_files(&[("notes/mcp/results.py", RESULTS)]);
    let entry = json!({"title": "Notes", "metadata": {"source": {"repo": URL, "checkedCommit": commit}}});
    sandbox.write_file("data/clients.json", format!("{:#}\n", json!({"notes": entry})));
    let index = json!({
        "notes-app": {"commit": commit[..7], "note": "notes-results.md", "repo": "https://github.com/acme/notes"},
        "closed": {"note": "closed.md", "observed": "2026-01-01"},
    });
    sandbox.write_file(INDEX, format!("{index:#}\n"));
    sandbox.write_file(NOTE, prose);
    (sandbox, repo)
}

fn run_command(sandbox: &Sandbox, args: &[&str]) -> RunOutput {
    sandbox.run_cli(&[args, &["--offline", "--repo", "notes=notes"]].concat())
}

fn list_checks(run: &RunOutput) -> Vec<String> {
    let format_check =
        |it: &Value| format!("{} {} {}", it["location"]["line"], it["path"], it["state"]).replace('"', "");
    run.parse_json()["citations"].as_array().unwrap().iter().map(format_check).collect()
}

fn read_pin(sandbox: &Sandbox) -> String {
    serde_json::from_str::<Value>(&sandbox.read_file(INDEX)).unwrap()["notes-app"]["commit"].as_str().unwrap().into()
}

#[test]
fn only_spans_that_clearly_cite_the_pinned_commit_are_checked() {
    let expected = ["5 notes/mcp/results.py:render_result ok", "5 notes/app.py:main ok"];
    for prose in [PROSE.to_owned(), format!("\u{feff}{}", PROSE.replace('\n', "\r\n"))] {
        let (sandbox, _repo) = set_up(&prose);
        assert_eq!(list_checks(&run_command(&sandbox, &["verify", "--format", "json"]).assert_exit_code(0)), expected);
        assert_eq!(list_checks(&run_command(&sandbox, &["verify", NOTE, "--format", "json"])), expected);
        let shown = run_command(&sandbox, &["show", "notes", "notes-results"]).assert_exit_code(0).stdout;
        assert!(shown.contains("def render_result(result):"), "{shown}");
    }
}

#[test]
fn a_missing_file_or_symbol_is_broken() {
    for (original, replacement, expected) in [
        ("mcp/results.py", "mcp/result.py", "5 notes/mcp/result.py broken"),
        ("`render_result`", "`format_result`", "5 notes/mcp/results.py:format_result broken"),
        ("app.py:main", "app.py:start", "5 notes/app.py:start broken"),
    ] {
        let (sandbox, _repo) = set_up(&PROSE.replace(original, replacement));
        let checks = list_checks(&run_command(&sandbox, &["verify", "--format", "json"]).assert_exit_code(1));
        assert!(checks.contains(&expected.into()), "{checks:?}");
    }
}

#[test]
fn a_source_read_without_its_clone_or_its_file_does_not_pass() {
    let (sandbox, _repo) = set_up(PROSE);
    let run = sandbox.run_cli(&["verify", "--offline", "--citations-only", "--format", "json"]).assert_exit_code(2);
    assert_eq!(list_checks(&run), ["3  unchecked"]);
    std::fs::remove_file(sandbox.get_path(NOTE)).unwrap();
    assert!(run_command(&sandbox, &["verify"]).assert_exit_code(2).stderr.contains(NOTE));
}

#[test]
fn changed_since_fails_only_on_new_sentences() {
    let broken = PROSE.replace("app.py:main", "app.py:start");
    let (sandbox, _repo) = set_up(&broken);
    for args in [&["init", "-q"][..], &["add", "data", "research"], &["commit", "-qm", "Start"]] {
        sandbox.run_git(args);
    }
    for (addition, code) in [("", 0), ("See `app.py:run`.", 0), ("See `app.py:stop`.", 1)] {
        sandbox.write_file(NOTE, format!("{broken}\n{addition}"));
        run_command(&sandbox, &["verify", "--changed-since", "HEAD"]).assert_exit_code(code);
    }
}

#[test]
fn the_pin_moves_only_while_all_cited_code_is_unchanged() {
    let (sandbox, repo) = set_up(PROSE);
    let fresh = repo.commit_files(&[("notes/mcp/results.py", &RESULTS.replace("pass", "print(result)"))]);
    run_command(&sandbox, &["stale"]).assert_exit_code(0);
    run_command(&sandbox, &["repin", "--write"]).assert_exit_code(0);
    assert_eq!((read_pin(&sandbox), sandbox.read_file(NOTE)), (fresh[..8].into(), PROSE.into()));

    let head = repo.commit_files(&[(APP_PATH, APP), ("notes/mcp/results.py", &RESULTS.replace("content", "data"))]);
    let listed = run_command(&sandbox, &["stale", "--verbose"]).assert_exit_code(1).stdout;
    assert!(listed.contains("render_result") && listed.contains("notes-results"), "{listed}");
    run_command(&sandbox, &["repin", "--write", "--accept-rederived"]).assert_exit_code(1);
    assert_eq!(read_pin(&sandbox), fresh[..8]);
    assert!(sandbox.read_file("data/clients.json").contains(&head), "the entry has its own pin");
}
