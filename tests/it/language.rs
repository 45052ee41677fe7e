//! `--language`, and the binding that an entry's `metadata.sdk.language` selects.

use serde_json::{Value, json};

use crate::fixtures::{collect_statuses, iter_array};
use crate::sample::{APP_PATH, GET_PROMPT, LIST_PROMPTS, build_app_source, create_client};
use crate::support::{Sandbox, TestRepo};

const CLIENTS: &str = "data/clients.json";
const NODE_MANIFEST: &str =
    r#"{"name": "notes", "bin": "main.ts", "dependencies": {"@modelcontextprotocol/sdk": "1.25.0"}}"#;
const NODE_APP: &str = r#"import { Client } from "@modelcontextprotocol/sdk/client/index.js";

const client = new Client({ name: "notes-node", version: "1" });
await client.listTools();
await client.callTool({ name: "echo" });
"#;

/// Returns a repository with a TypeScript client, and a Python one that also lists prompts.
fn create_bindings(sandbox: &Sandbox) -> TestRepo {
    let repo = create_client(sandbox, &[LIST_PROMPTS]);
    repo.commit_files(&[("node/package.json", NODE_MANIFEST), ("node/main.ts", NODE_APP)]);
    repo
}

fn complete_python_prompts(repo: &TestRepo) {
    repo.commit_files(&[(APP_PATH, &build_app_source(&[LIST_PROMPTS, GET_PROMPT]))]);
}

fn run_json(sandbox: &Sandbox, args: &[&str]) -> Value {
    sandbox.run_cli(&[args, &["--offline", "--format", "json"]].concat()).assert_exit_code(0).parse_json()
}

#[test]
fn the_option_selects_the_binding_of_each_command() {
    let sandbox = Sandbox::new();
    let repo = create_bindings(&sandbox);
    complete_python_prompts(&repo);
    let default = run_json(&sandbox, &["read", "notes"]);
    assert_eq!((&default["sdk"]["language"], &*collect_statuses(&default)["prompts"]), (&json!("python"), "full"));

    let run = |args: &[&str]| run_json(&sandbox, &[args, &["--language", "typescript"]].concat());
    assert_eq!(run(&["read", "notes"])["wireNames"], json!(["notes-node"]));
    assert_eq!(collect_statuses(&run(&["explain", "notes", "prompts"]))["prompts"], "unsupported");
    assert_eq!(run(&["diff", "notes", "HEAD~1", "HEAD"])["changes"], json!([]));
    assert_eq!(run(&["history", "notes", "--since", "HEAD~1"])["changes"], json!([]));
}

#[test]
fn a_language_without_a_client_gives_a_notice_and_an_unknown_one_an_error() {
    let sandbox = Sandbox::new();
    create_bindings(&sandbox);
    let read = run_json(&sandbox, &["read", "notes", "--language", "rust"]);
    assert_eq!(read["rows"], json!([]));
    assert!(read["notices"].to_string().contains("No MCP client was found in the rust files"), "{read}");
    let error = sandbox.run_cli(&["read", "notes", "--language", "kotlin"]).assert_exit_code(2).stderr;
    assert!(error.contains("python, typescript, rust"), "{error}");
}

#[test]
fn registry_commands_read_the_recorded_language_if_it_is_analysed() {
    let sandbox = Sandbox::new();
    let repo = create_bindings(&sandbox);
    sandbox.write_file(CLIENTS, "{}\n");
    run_json(&sandbox, &["read", "./notes", "--language", "typescript", "--write"]);
    let run = |args: &[&str]| run_json(&sandbox, &[args, &["--repo", "notes=notes"]].concat());
    assert_eq!(run(&["read", "./notes"])["sdk"]["language"], "typescript");
    assert_eq!(run(&["read", "./notes", "--language", "python"])["sdk"]["language"], "python");
    assert!(iter_array(&run(&["verify"])["rows"]).any(|row| row["row"] == "prompts" && row["agreement"] == "agrees"));
    assert_eq!(run(&["sweep", "prompts"])["clients"][0]["derived"], "unsupported");

    complete_python_prompts(&repo);
    let stale = sandbox.run_cli(&["stale", "--offline", "--repo", "notes=notes", "--format", "json"]).parse_json();
    assert_eq!(stale["rows"], json!([]));

    sandbox.write_file(CLIENTS, sandbox.read_file(CLIENTS).replace(r#""typescript""#, r#""kotlin""#));
    assert_eq!(run(&["read", "./notes"])["sdk"]["language"], "python");
}

#[test]
fn a_clone_that_shares_only_a_name_with_an_entry_does_not_take_its_language() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &[]);
    sandbox.write_file(CLIENTS, "{}\n");
    run_json(&sandbox, &["read", "./notes", "--write"]);
    sandbox.create_repo("other/notes").commit_files(&[("package.json", NODE_MANIFEST), ("main.ts", NODE_APP)]);
    let run = sandbox.run_cli(&["read", "./other/notes", "--format", "json"]).assert_exit_code(0);
    assert_eq!(run.parse_json()["sdk"]["language"], "typescript");
    assert!(run.stderr.contains("the entry notes is not used"), "{}", run.stderr);

    let notices = run_json(&sandbox, &["read", "./other/notes", "--id", "notes"])["notices"].to_string();
    assert!(["of the entry notes", "--language", "--id"].iter().all(|text| notices.contains(text)), "{notices}");
}
