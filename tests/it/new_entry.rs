//! What a new entry says about its client, and the rows that the registry's schema shapes differently.

use serde_json::{Value, json};

use crate::sample::{APP_PATH, GET_PROMPT, LIST_PROMPTS, MANIFEST, URL, build_app_source, create_client};
use crate::support::Sandbox;

const CLIENTS: &str = "data/clients.json";
const TYPESCRIPT_APP: &str = r#"import { Client } from "@modelcontextprotocol/sdk/client/index.js";
await new Client({ name: "notes", version: "1" }).listTools();
"#;

/// Gives three detail rows the status `full` if the client lists prompts.
const DETAIL_RULES: &str = r#"["authentication.oauth.pkce"]
full.all = ["sends prompts/list"]
["authentication.oauth.dynamicRegistration"]
full.all = ["sends prompts/list"]
["tools.result.nextField"]
full.all = ["sends prompts/list"]
"#;

fn propose_entry(sandbox: &Sandbox, args: &[&str]) -> Value {
    let args = [&["read", "./notes", "--format", "registry"], args].concat();
    sandbox.run_cli(&args).assert_exit_code(0).parse_json()["notes"].take()
}

fn read_entry(sandbox: &Sandbox) -> Value {
    serde_json::from_str::<Value>(&sandbox.read_file(CLIENTS)).unwrap()["notes"].take()
}

fn save_entry(sandbox: &Sandbox, mut entry: Value, commit: &str) {
    entry["metadata"] = json!({"source": {"repo": URL, "checkedCommit": commit}});
    sandbox.write_file(CLIENTS, json!({"notes": entry}).to_string());
}

#[test]
fn an_editor_extension_is_described_from_its_manifest_and_messages() {
    let sandbox = Sandbox::new();
    let manifest = json!({
        "name": "notes", "description": "%extension.description%", "main": "main.ts", "license": "MIT",
        "author": "Acme <team@acme.example>", "engines": {"vscode": "^1.90.0"},
        "dependencies": {"@modelcontextprotocol/sdk": "1.25.0"},
    });
    let repo = sandbox.create_repo("notes");
    repo.commit_files(&[("package.json", &manifest.to_string()), ("main.ts", TYPESCRIPT_APP)]);
    assert_eq!(propose_entry(&sandbox, &[])["description"], Value::Null);

    repo.commit_files(&[("package.nls.json", r#"{"extension.description": "Takes notes."}"#)]);
    let entry = propose_entry(&sandbox, &["--kind", "host"]);
    let (metadata, platforms) = (&entry["metadata"], json!(["windows", "macos", "linux"]));
    assert_eq!(
        json!([
            entry["description"],
            entry["category"],
            entry["platforms"],
            metadata["vendor"],
            metadata["openSource"]
        ]),
        json!(["Takes notes.", "ide", platforms, "Acme", true])
    );
}

#[test]
fn the_licence_and_release_workflow_fill_what_the_manifest_leaves_open() {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    let describe = || {
        let entry = propose_entry(&sandbox, &[]);
        let metadata = &entry["metadata"];
        json!([entry["category"], entry["platforms"], metadata["vendor"], metadata["license"], metadata["openSource"]])
    };
    repo.commit_files(&[(".github/workflows/release.yml", "runs-on: ubuntu-latest\n")]);
    assert_eq!(describe(), json!([null, null, null, null, null]));
    repo.commit_files(&[
        ("pyproject.toml", &MANIFEST.replace("version =", "keywords = [\"CLI\"]\nversion =")),
        ("LICENSE", "MIT License\r\n\r\nCopyright (c) 2024-present Acme, Inc.\r\n"),
        (".github/workflows/release.yml", "target: [x86_64-unknown-linux-gnu, aarch64-apple-darwin]\n"),
    ]);
    assert_eq!(describe(), json!(["cli", ["macos", "linux"], "Acme, Inc.", "MIT", true]));
}

#[test]
fn the_ref_is_the_branch_at_head_if_the_remote_has_it() {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    repo.run_git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
    assert_eq!(propose_entry(&sandbox, &[])["metadata"]["source"]["ref"], "main");
    repo.run_git(&["switch", "-qc", "local"]);
    assert_eq!(propose_entry(&sandbox, &[])["metadata"]["source"]["ref"], Value::Null);
}

#[test]
fn url_names_the_home_page() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &[]);
    assert_eq!(propose_entry(&sandbox, &["--url", "https://notes.example"])["url"], "https://notes.example");
    sandbox.run_cli(&["read", "./notes", "--url", "notes.example"]).assert_error(&["http"]);
}

#[test]
fn detail_rows_take_the_shapes_of_the_schema() {
    let sandbox = Sandbox::new();
    let commit = create_client(&sandbox, &[LIST_PROMPTS]).run_git(&["rev-parse", "HEAD"]);
    sandbox.write_file("mcp-evidence/capabilities.toml", DETAIL_RULES);
    sandbox.write_file(CLIENTS, "{}");
    let entry = propose_entry(&sandbox, &[]);
    let (oauth, result) = (&entry["authentication"]["oauth"], &entry["tools"]["result"]);
    assert_eq!(
        json!([oauth["pkce"], oauth["dynamicRegistration"]["status"], result["status"], result["nextField"]["status"]]),
        json!([true, "full", "untested", "full"])
    );

    let verify = ["verify", "--offline", "--repo", "notes=notes"];
    save_entry(&sandbox, json!({"authentication": {"oauth": {"pkce": false, "dynamicRegistration": true}}}), &commit);
    let differences = sandbox.run_cli(&verify).assert_exit_code(1).stdout;
    assert!(differences.contains("pkce is recorded as unsupported") && !differences.contains("dynamicRegistration"));
    sandbox.run_cli(&["read", "./notes", "--write", "--take", "pkce"]).assert_exit_code(0);
    let oauth = read_entry(&sandbox)["authentication"]["oauth"].take();
    assert_eq!(json!([oauth["pkce"], oauth["dynamicRegistration"]]), json!([true, true]));
    sandbox.run_cli(&verify).assert_exit_code(0);
}

#[test]
fn an_update_adds_no_unsupported_child_below_an_unsupported_parent() {
    let sandbox = Sandbox::new();
    let commit = create_client(&sandbox, &[]).run_git(&["rev-parse", "HEAD"]);
    save_entry(&sandbox, json!({"resources": "unsupported", "tools": "full"}), &commit);
    sandbox.run_cli(&["read", "./notes", "--write"]).assert_exit_code(0);
    let entry = read_entry(&sandbox);
    assert_eq!(json!([entry["resources"]["subscribe"], entry["sampling"]["tools"]]), json!([null, null]));
    assert_eq!(entry["tools"]["listChanged"]["status"], "unsupported");
}

#[test]
fn an_undecided_row_changes_no_recorded_status_and_no_overrule() {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[LIST_PROMPTS, GET_PROMPT]);
    sandbox.write_file(CLIENTS, "{}");
    // A file that cannot be read could hold what the search did not find.
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n";
    let commit = repo.commit_files(&[
        (
            APP_PATH,
            &build_app_source(&["await extra.run(session)"])
                .replace("import asyncio", "import asyncio\nfrom notes import extra"),
        ),
        ("notes/extra.py", pointer),
    ]);
    assert_eq!(propose_entry(&sandbox, &[])["prompts"]["status"], "untested");
    let overrules = json!({"prompts": {"derived": "unsupported", "because": "A plugin does it."}});
    let metadata = json!({"source": {"repo": URL, "checkedCommit": commit}, "mcp-evidence": {"overrules": overrules}});
    sandbox.write_file(CLIENTS, json!({"notes": {"prompts": "full", "metadata": metadata}}).to_string());
    sandbox.run_cli(&["verify", "--offline", "--repo", "notes=notes"]).assert_exit_code(0);
    sandbox.run_cli(&["read", "./notes", "--write"]).assert_exit_code(0);
    let entry = read_entry(&sandbox);
    assert_eq!(json!([entry["prompts"], entry["metadata"]["mcp-evidence"]["overrules"]]), json!(["full", overrules]));
}

#[test]
fn a_read_says_that_it_leaves_out_uncommitted_edits() {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    let commit = repo.run_git(&["rev-parse", "HEAD"]);
    let run_read = |args: &[&str]| sandbox.run_cli(&[&["read", "./notes", "--format", "json"], args].concat());
    repo.write_file("todo.txt", "");
    assert_eq!(run_read(&[]).stderr, "");
    repo.write_file(APP_PATH, build_app_source(&[LIST_PROMPTS]));
    let run = run_read(&[]);
    let expected = format!("commit {}, without the uncommitted edits to {APP_PATH}.", &commit[..8]);
    assert!(run.stderr.contains(&expected) && run.parse_json()["notices"].to_string().contains(&expected));
    assert_eq!(run_read(&["--rev", &commit]).stderr, "");
}

#[test]
fn explain_accepts_a_row_of_the_registry_that_no_rule_decides() {
    let sandbox = Sandbox::new();
    let commit = create_client(&sandbox, &[]).run_git(&["rev-parse", "HEAD"]);
    save_entry(&sandbox, json!({"nextGroup": {"leaf": "full"}}), &commit);
    sandbox.run_cli(&["explain", "./notes", "tools.result"]).assert_exit_code(0);
    let explained = sandbox.run_cli(&["explain", "./notes", "nextGroup.leaf"]).assert_exit_code(0).stdout;
    assert!(explained.contains("No rule decides nextGroup.leaf"), "{explained}");
}
