//! `read --write`: new entries, and updates that lose nothing.

use serde_json::{Value, json};

use crate::fixtures::Fixture;
use crate::sample::{self, APP_PATH, GET_PROMPT, LIST_PROMPTS, MANIFEST, URL, build_app_source};
use crate::support::{RunOutput, Sandbox, TestRepo};

const CLIENTS: &str = "data/clients.json";
const OTHER_ENTRIES: &str =
    "{\n  \"$comment\": \"caf\\u00e9\",\n  \"other\": { \"title\": \"Other\",  \"platforms\": [\"web\"] }\n}\n";

fn set_up_registry(statements: &[&str]) -> (Sandbox, TestRepo) {
    let sandbox = Sandbox::new();
    let repo = sample::create_client(&sandbox, statements);
    sandbox.write_file(CLIENTS, OTHER_ENTRIES);
    (sandbox, repo)
}

fn run_write(sandbox: &Sandbox, args: &[&str]) -> RunOutput {
    sandbox.run_cli(&[&["read", "./notes", "--offline", "--write"], args].concat())
}

fn run_verify(sandbox: &Sandbox) -> RunOutput {
    sandbox.run_cli(&["verify", "--offline", "--repo", "notes=notes"])
}

fn read_entry(sandbox: &Sandbox) -> Value {
    serde_json::from_str::<Value>(sandbox.read_file(CLIENTS).trim_start_matches('\u{feff}')).unwrap()["notes"].take()
}

fn edit_entry(sandbox: &Sandbox, change: impl FnOnce(&mut Value)) {
    let mut clients: Value = serde_json::from_str(&sandbox.read_file(CLIENTS)).unwrap();
    change(&mut clients["notes"]);
    sandbox.write_file(CLIENTS, format!("{clients:#}\n"));
}

fn read_pin(sandbox: &Sandbox) -> Value {
    read_entry(sandbox)["metadata"]["source"]["checkedCommit"].take()
}

#[track_caller]
fn assert_idempotent(sandbox: &Sandbox, args: &[&str], code: i32) {
    let before = sandbox.read_file(CLIENTS);
    assert!(run_write(sandbox, args).assert_exit_code(code).stdout.contains("unchanged"));
    assert_eq!(sandbox.read_file(CLIENTS), before);
}

#[test]
fn a_new_entry_is_complete_and_verifies() {
    let (sandbox, repo) = set_up_registry(&[]);
    assert!(run_write(&sandbox, &[]).assert_exit_code(0).stdout.contains("cards need regenerating"));
    assert!(sandbox.read_file(CLIENTS).starts_with(OTHER_ENTRIES.trim_end_matches("\n}\n")));
    let entry = read_entry(&sandbox);
    let keys: Vec<&str> = entry.as_object().unwrap().keys().map(String::as_str).collect();
    assert_eq!(
        keys[..7],
        ["title", "clientInfoNames", "url", "description", "kind", "protocolVersions", "preferredProtocolVersion"]
    );
    assert_eq!(
        (&entry["url"], &entry["description"]),
        (&json!("https://github.com/acme/notes"), &json!("Takes notes."))
    );
    assert_eq!(entry["metadata"]["source"]["repo"], URL);
    assert_eq!(read_pin(&sandbox), repo.run_git(&["rev-parse", "HEAD"]));
    let record = &entry["tools"]["evidence"][0];
    assert_eq!(record["source"], "acme/notes");
    assert!(record["note"].as_str().unwrap().starts_with("Written by mcp-evidence"));
    run_verify(&sandbox).assert_exit_code(0);
    assert_idempotent(&sandbox, &[], 0);
}

#[test]
fn the_file_keeps_its_line_endings_bom_and_indent() {
    let (sandbox, _repo) = set_up_registry(&[]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    let saved = |text: &str| {
        let lines = text
            .lines()
            .map(|line| "\t".repeat((line.len() - line.trim_start().len()) / 2) + line.trim_start() + "\r\n");
        format!("\u{feff}{}", lines.collect::<String>())
    };
    let expected = saved(&sandbox.read_file(CLIENTS));
    sandbox.write_file(CLIENTS, saved(OTHER_ENTRIES));
    run_write(&sandbox, &[]).assert_exit_code(0);
    assert_eq!(sandbox.read_file(CLIENTS), expected);
}

#[test]
fn an_invalid_entry_writes_nothing() {
    let (sandbox, repo) = set_up_registry(&[]);
    run_write(&sandbox, &["--take", "tols"]).assert_error(&["tols", "tools"]);
    run_write(&sandbox, &["--id", "$comment"]).assert_error(&["$comment", "--id"]);
    repo.run_git(&["remote", "remove", "origin"]);
    run_write(&sandbox, &[]).assert_error(&["nothing was written", "`url`", "git remote add"]);
    assert_eq!(sandbox.read_file(CLIENTS), OTHER_ENTRIES);
    let printed = sandbox.run_cli(&["read", "./notes", "--format", "registry"]).assert_exit_code(0).parse_json();
    assert_eq!(printed["notes"]["tools"]["evidence"][0]["source"], "notes");

    sandbox.write_file(CLIENTS, "{ \"a\": 1, \"a\": 2 }");
    run_write(&sandbox, &[]).assert_error(&["data/clients.json:1", "twice"]);
}

#[test]
fn another_repositorys_entry_is_not_overwritten() {
    let (sandbox, repo) = set_up_registry(&[]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    repo.run_git(&["remote", "set-url", "origin", "https://github.com/else/where"]);
    run_write(&sandbox, &["--id", "notes"]).assert_error(&["acme/notes", "else/where"]);
}

#[test]
fn a_clone_without_a_remote_adds_no_second_entry() {
    let (sandbox, _) = set_up_registry(&[]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    let before = sandbox.read_file(CLIENTS);
    let manifest = format!("{MANIFEST}\n[project.urls]\nRepository = \"https://github.com/acme/notes\"\n");
    let clone = sandbox.create_repo("copy");
    clone.commit_files(&[("pyproject.toml", &manifest), (APP_PATH, &build_app_source(&[]))]);
    sandbox.run_cli(&["read", "./copy", "--offline", "--write"]).assert_error(&["--id notes"]);
    assert_eq!(sandbox.read_file(CLIENTS), before);
}

#[test]
fn an_entry_is_not_overwritten_by_a_sibling_or_same_named_client() {
    let (sandbox, repo) = set_up_registry(&[]);
    repo.commit_files(&[("second/app.py", &build_app_source(&[LIST_PROMPTS]))]);
    run_write(&sandbox, &["--path", "notes", "--id", "notes"]).assert_exit_code(0);
    let before = sandbox.read_file(CLIENTS);
    run_write(&sandbox, &["--path", "second"]).assert_error(&["its own --id"]);

    let namesake = sandbox.create_repo("elsewhere/notes");
    namesake.commit_files(&[("pyproject.toml", MANIFEST), (APP_PATH, &build_app_source(&[GET_PROMPT]))]);
    sandbox.run_cli(&["read", "./elsewhere/notes", "--offline", "--write"]).assert_error(&["no remote", "--id"]);
    assert_eq!(sandbox.read_file(CLIENTS), before);
}

#[test]
fn citations_default_to_the_registry_style() {
    let (sandbox, _repo) = set_up_registry(&[]);
    run_write(&sandbox, &["--cite", "symbols"]).assert_exit_code(0);
    assert_eq!(read_entry(&sandbox)["tools"]["evidence"][0]["path"], "notes/app.py:run");
    assert_idempotent(&sandbox, &[], 0);
    run_verify(&sandbox).assert_exit_code(0);
}

#[test]
fn manual_edits_are_preserved_by_every_update() {
    let (sandbox, repo) = set_up_registry(&[]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    let declared = json!({"tier": "declared", "source": "handshake", "date": "2026-01-01"});
    edit_entry(&sandbox, |entry| {
        entry["title"] = json!("Notes!");
        entry["tools"]["notes"] = json!("My own words.");
        entry["prompts"] =
            json!({"status": "unsupported", "notes": "Mine too.", "evidence": [declared], "research": ["a"]});
        entry["bonusFeatures"] = json!({"x": {"status": "full"}});
        entry.as_object_mut().unwrap().shift_remove("logging");
    });
    let head =
        repo.commit_files(&[("notes/more.py", ""), (APP_PATH, &format!("# A comment.\n{}", build_app_source(&[])))]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    let entry = read_entry(&sandbox);
    assert_eq!((&entry["title"], &entry["tools"]["notes"]), (&json!("Notes!"), &json!("My own words.")));
    assert_eq!((&entry["prompts"]["evidence"][0], &entry["prompts"]["research"]), (&declared, &json!(["a"])));
    assert_eq!(
        (&entry["bonusFeatures"]["x"]["status"], &entry["logging"]["status"]),
        (&json!("full"), &json!("unsupported"))
    );
    assert_eq!(entry["transports"]["stdio"]["evidence"][0]["commit"], head[..8]);
    assert_eq!(read_pin(&sandbox), head);
    run_verify(&sandbox).assert_exit_code(0);
    assert_idempotent(&sandbox, &[], 0);
}

#[test]
fn a_difference_keeps_the_record_and_the_pin_until_it_is_taken() {
    let (sandbox, repo) = set_up_registry(&[]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    let (old, absent) = (read_pin(&sandbox), read_entry(&sandbox)["prompts"]["notes"].take());
    let head = repo.commit_files(&[(APP_PATH, &build_app_source(&[LIST_PROMPTS, GET_PROMPT]))]);
    let output = run_write(&sandbox, &[]).assert_exit_code(1).stdout;
    assert!(
        output.contains("prompts is recorded as unsupported; the source gives full")
            && output.contains("notes/app.py:13"),
        "{output}"
    );
    assert_eq!((read_pin(&sandbox), read_entry(&sandbox)["prompts"]["status"].take()), (old, json!("unsupported")));
    run_verify(&sandbox).assert_exit_code(0);

    run_write(&sandbox, &["--take", "prompts"]).assert_exit_code(0);
    let prompts = read_entry(&sandbox)["prompts"].take();
    assert_eq!((read_pin(&sandbox), &prompts["status"]), (json!(head), &json!("full")));
    assert_ne!(prompts["notes"], absent);
    run_verify(&sandbox).assert_exit_code(0);
    assert_idempotent(&sandbox, &["--take", "prompts"], 0);
}

#[test]
fn an_overrule_lasts_until_the_derived_status_changes() {
    let (sandbox, repo) = set_up_registry(&[]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    edit_entry(&sandbox, |entry| entry["prompts"]["status"] = json!("full"));
    run_verify(&sandbox).assert_exit_code(1);
    run_write(&sandbox, &["--keep", "tools", "--because", "x"]).assert_error(&["nothing to overrule"]);
    run_write(&sandbox, &["--keep", "prompts", "--because", "A plugin does it."]).assert_exit_code(0);
    assert!(run_verify(&sandbox).assert_exit_code(0).stdout.contains("kept because: A plugin does it."));
    assert_idempotent(&sandbox, &[], 0);

    repo.commit_files(&[(APP_PATH, &build_app_source(&[LIST_PROMPTS]))]);
    assert!(run_write(&sandbox, &[]).assert_exit_code(1).stdout.contains("the source gives partial"));
    repo.commit_files(&[(APP_PATH, &build_app_source(&[LIST_PROMPTS, GET_PROMPT]))]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    assert_eq!(read_entry(&sandbox)["metadata"]["mcp-evidence"]["overrules"], Value::Null);
}

#[test]
fn the_pin_does_not_pass_changed_evidence_or_go_back() {
    let (sandbox, repo) = set_up_registry(&[]);
    let first = repo.run_git(&["rev-parse", "HEAD"]);
    let pinned = repo.commit_files(&[("notes/limits.py", "def limit():\n    return 64\n")]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    let record = json!({"tier": "read", "source": "acme/notes", "date": "2026-01-02", "commit": pinned[..8], "path": "notes/limits.py:limit"});
    edit_entry(&sandbox, |entry| {
        entry["bonusFeatures"] = json!({"shortNames": {"status": "full", "evidence": [record]}})
    });
    repo.commit_files(&[("notes/limits.py", "def limit():\n    return 128\n")]);
    assert!(
        run_write(&sandbox, &[]).assert_exit_code(1).stdout.contains("bonusFeatures.shortNames  notes/limits.py:limit")
    );
    assert!(run_write(&sandbox, &["--rev", &first]).assert_exit_code(1).stdout.contains("older"));
    assert_eq!(read_pin(&sandbox), pinned);

    let head = repo.commit_files(&[("notes/limits.py", "import os\n\ndef limit():\n    return 64  # bytes\n")]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    assert_eq!(read_pin(&sandbox), head);
}

#[test]
fn a_changed_sdk_is_a_difference_like_a_row() {
    let (sandbox, repo) = set_up_registry(&[]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    repo.commit_files(&[("pyproject.toml", &MANIFEST.replace("1.25.0", "1.26.0"))]);
    assert!(run_write(&sandbox, &[]).assert_exit_code(1).stdout.contains("metadata.sdk.declared"));
    run_write(&sandbox, &["--take", "metadata.sdk"]).assert_exit_code(0);
    assert_eq!(read_entry(&sandbox)["metadata"]["sdk"]["declared"], "==1.26.0");
    run_verify(&sandbox).assert_exit_code(0);
}

#[test]
fn findings_become_drafts_that_verify_and_are_never_overwritten() {
    let (sandbox, repo) = set_up_registry(&[]);
    let roots = "async def roots(context):\n    return ListRootsResult(roots=[])\n\n\nasync def run():";
    let app = build_app_source(&[])
        .replace("async def run():", roots)
        .replace("client_info=", "list_roots_callback=roots, client_info=");
    repo.commit_files(&[(APP_PATH, &app.replace("import Implementation", "import Implementation, ListRootsResult"))]);
    run_write(&sandbox, &["--notes"]).assert_exit_code(0);
    let id = "notes-declared-not-served-roots-list-changed";
    let file = format!("research/{id}.md");
    assert!(sandbox.read_file(&file).contains("\nstatus: needs-review\n"));
    assert!(sandbox.read_file(&file).contains("\nkind: idiosyncrasy\n"));
    assert_eq!(read_entry(&sandbox)["research"], json!([id, "notes-single-page-tools"]));
    sandbox.run_cli(&["verify", &file, "--offline", "--repo", "notes=notes"]).assert_exit_code(0);

    sandbox.write_file(&file, "Half rewritten.");
    assert_idempotent(&sandbox, &["--notes"], 0);
    assert_eq!(sandbox.read_file(&file), "Half rewritten.");
}

#[test]
fn concurrent_writers_all_land() {
    let (sandbox, _repo) = set_up_registry(&[]);
    let ids = ["a", "b", "c", "d", "e", "f"];
    std::thread::scope(|scope| {
        for id in ids {
            let sandbox = &sandbox;
            scope.spawn(move || run_write(sandbox, &["--id", id]).assert_exit_code(0));
        }
    });
    let clients: Value = serde_json::from_str(&sandbox.read_file(CLIENTS)).unwrap();
    assert!(ids.iter().all(|id| clients[id].is_object()), "{clients}");
    assert_eq!(std::fs::read_dir(sandbox.get_path("")).unwrap().count(), ["data", "notes"].len());
}

#[test]
fn a_detail_row_that_differs_on_a_revision_is_written_below_its_unsupported_parent() {
    let Fixture { sandbox, repo } = Fixture::new("python/own-detail-rows");
    let calls = r#"request("tasks/get", {"capabilities": {"extensions": {"io.modelcontextprotocol/tasks": {}}}})"#;
    repo.commit_files(&[(
        "main.py",
        &sandbox.read_file("client/main.py").replace(r#"request("tasks/list", {})"#, calls),
    )]);
    repo.run_git(&["remote", "add", "origin", URL]);
    std::fs::rename(&repo.path, sandbox.get_path("notes")).unwrap();
    sandbox.write_file(CLIENTS, "{}\n");
    run_write(&sandbox, &[]).assert_exit_code(0);
    run_verify(&sandbox).assert_exit_code(0);

    let pointer = "/byProtocolVersion/2025-11-25/extensions/io.modelcontextprotocol~1tasks";
    let remove_cancel = |entry: &mut Value, pointer: &str| {
        entry.pointer_mut(pointer).unwrap().as_object_mut().unwrap().shift_remove("cancel").unwrap()
    };
    edit_entry(&sandbox, |entry| assert_eq!(remove_cancel(entry, pointer)["status"], "unsupported"));
    run_verify(&sandbox).assert_exit_code(1);
    run_write(&sandbox, &["--take", "byProtocolVersion.2025-11-25.tasks.cancel"]).assert_exit_code(0);
    run_verify(&sandbox).assert_exit_code(0);

    edit_entry(&sandbox, |entry| {
        remove_cancel(entry, pointer);
        remove_cancel(entry, "/extensions/io.modelcontextprotocol~1tasks");
    });
    run_write(&sandbox, &[]).assert_exit_code(0);
    run_verify(&sandbox).assert_exit_code(0);
}

#[test]
fn taking_another_sdk_drops_the_versions_of_the_previous_one() {
    let (sandbox, repo) = set_up_registry(&[]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    edit_entry(&sandbox, |entry| entry["metadata"]["sdk"]["notes"] = json!("On the official SDK."));
    repo.remove_file("pyproject.toml").remove_file(APP_PATH).copy_directory("fixtures/python/own-detail-rows");
    repo.commit_files(&[]);
    assert!(run_write(&sandbox, &["--take", "metadata.sdk"]).stdout.contains("another value: metadata.sdk"));
    let sdk = read_entry(&sandbox)["metadata"]["sdk"].take();
    assert_eq!(sdk["name"], "none");
    assert!(["declared", "resolved", "pinsProtocolVersion"].iter().all(|key| sdk.get(key).is_none()), "{sdk}");
}

#[test]
fn a_watched_path_that_the_pin_lacks_is_listed_and_then_removed() {
    let (sandbox, _repo) = set_up_registry(&[]);
    run_write(&sandbox, &[]).assert_exit_code(0);
    edit_entry(&sandbox, |entry| entry["metadata"]["source"]["paths"] = json!(["notes/", "old.py", "notes/*.py"]));
    assert!(run_verify(&sandbox).assert_exit_code(0).stdout.contains("metadata.source.paths lists old.py"));
    assert!(run_write(&sandbox, &[]).assert_exit_code(0).stdout.contains("lacks them: old.py"));
    assert_eq!(read_entry(&sandbox)["metadata"]["source"]["paths"], json!(["notes/", "notes/*.py", "pyproject.toml"]));
    assert_idempotent(&sandbox, &[], 0);
}
