//! An entry that release 0.1.0 wrote for the sample client opens with its scope, overrule, drafts and edited notes.
//!
//! The files in `released/` record a published format. Never regenerate them.

use serde_json::{Value, json};

use crate::sample::{APP_PATH, GET_PROMPT, LIST_PROMPTS, build_app_source, create_client};
use crate::support::{Sandbox, TestRepo};

const CLIENTS: &str = "data/clients.json";
const RELEASED_CLIENTS: &str = include_str!("released/clients-0.1.0.json");
const RELEASED_PIN: &str = "2eb585ebbf7d9edac2804ddbf4816f0045761fea";

fn create_registry() -> (Sandbox, TestRepo) {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    let commit = repo.run_git(&["rev-parse", "HEAD"]);
    sandbox
        .write_file(CLIENTS, RELEASED_CLIENTS.replace(RELEASED_PIN, &commit).replace(&RELEASED_PIN[..8], &commit[..8]));
    (sandbox, repo)
}

fn parse_entry(clients: &str) -> Value {
    serde_json::from_str::<Value>(clients).unwrap()["notes"].take()
}

#[test]
fn verify_resolves_its_citations_and_applies_its_overrule() {
    let (sandbox, _repo) = create_registry();
    let table = sandbox.run_cli(&["verify", "--offline", "--repo", "notes=notes"]).assert_exit_code(0).stdout;
    assert!(table.contains("The plugin is in another repository."), "{table}");
}

#[test]
fn read_applies_its_scope() {
    let (sandbox, _repo) = create_registry();
    let report =
        sandbox.run_cli(&["read", "./notes", "--offline", "--format", "json"]).assert_exit_code(0).parse_json();
    assert_eq!(report["scope"], json!(["notes"]));
}

#[test]
fn an_update_keeps_manual_edits_and_rewrites_drafts() {
    let (sandbox, repo) = create_registry();
    let head = repo.commit_files(&[(APP_PATH, &build_app_source(&[LIST_PROMPTS, GET_PROMPT]))]);
    sandbox.run_cli(&["read", "./notes", "--offline", "--write", "--take", "prompts"]).assert_exit_code(0);

    let (before, after) = (parse_entry(RELEASED_CLIENTS), parse_entry(&sandbox.read_file(CLIENTS)));
    let preserved = [
        "/tools/notes",
        "/logging/status",
        "/logging/notes",
        "/metadata/mcp-evidence/scope",
        "/metadata/mcp-evidence/overrules",
    ];
    for pointer in preserved {
        assert_eq!(after.pointer(pointer), Some(before.pointer(pointer).unwrap()), "{pointer}");
    }
    assert_eq!(after["prompts"]["status"], "full");
    assert_ne!(after["prompts"]["notes"], before["prompts"]["notes"]);
    assert_eq!(after["metadata"]["source"]["checkedCommit"], head);
}
