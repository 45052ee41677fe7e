//! `verify` and `show` on a small registry, with each kind of fault planted in turn.

use serde_json::{Value, json};

use crate::sample::{self, APP_PATH, URL};
use crate::support::{RunOutput, Sandbox, TestRepo};

const CLIENTS: &str = "data/clients.json";

/// A registry in the working directory with one entry, whose clone is in `notes`.
struct TestRegistry {
    sandbox: Sandbox,
    repo: TestRepo,
    commit: String,
}

impl TestRegistry {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let repo = sample::create_client(&sandbox, &[]);
        let commit = repo.commit_files(&[
            ("README.md", "# Notes\n## For example, on Linux\ntext\n## R1: Risks\n"),
            ("web/client.ts", "export class Client {\n  connect() {}\n  close() {}\n}\n"),
            ("Main.kt", "fun main() {}\n"),
        ]);
        let scenario = Self { sandbox, repo, commit };
        scenario.cite_paths(&["notes/app.py:13"]);
        scenario
    }

    fn build_evidence(&self, path: &str) -> Value {
        json!({"tier": "read", "source": "acme/notes", "date": "2026-01-02", "commit": &self.commit[..8], "path": path})
    }

    fn cite_paths(&self, paths: &[&str]) {
        let evidence: Vec<Value> = paths.iter().map(|path| self.build_evidence(path)).collect();
        self.save_clients(&json!({"$comment": "x", "notes": {
            "title": "Notes",
            "clientInfoNames": ["notes-app"],
            "url": "https://notes.example",
            "protocolVersions": ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"],
            "tools": {"status": "full", "notes": "Lists and calls.", "evidence": evidence},
            "prompts": "unsupported",
            "metadata": {"source": {"repo": URL, "ref": "main", "checkedCommit": self.commit}},
        }}));
    }

    fn save_clients(&self, clients: &Value) {
        self.sandbox.write_file(CLIENTS, format!("{clients:#}\n"));
    }

    fn edit_entry(&self, change: impl FnOnce(&mut Value)) {
        let mut clients: Value = serde_json::from_str(&self.sandbox.read_file(CLIENTS)).unwrap();
        change(&mut clients["notes"]);
        self.save_clients(&clients);
    }

    fn build_note(&self, title: &str, path: &str) -> String {
        let source =
            format!("  - url: {URL}\n    title: {title}\n    commit: \"{}\"\n    path: {path}\n", &self.commit[..8]);
        format!(
            "---\nid: a-note\ntitle: A: b\nsummary: S.\ncapabilities:\n  - tools\nclients:\n  - notes\nsources:\n{source}---\n"
        )
    }

    fn run_cli(&self, args: &[&str]) -> RunOutput {
        self.sandbox.run_cli(&[args, &["--offline", "--repo", "notes=notes"]].concat())
    }

    fn run_verify(&self, args: &[&str]) -> RunOutput {
        self.run_cli(&[&["verify", "--format", "json"], args].concat())
    }
}

fn collect_states(run: &RunOutput) -> Vec<String> {
    run.parse_json()["citations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["state"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn every_form_of_citation_resolves() {
    let scenario = TestRegistry::new();
    let paths = [
        "notes/app.py",
        "notes",
        "notes/",
        "notes/app.py:1,8-14",
        "notes/app.py:20-23",
        "notes/app.py:run,main",
        "web/client.ts:Client.connect,close",
        "README.md:For example,on Linux,R1: Risks",
        "notes/app.py, web/client.ts",
        "notes/app.py:3, web/client.ts:Client",
        "Main.kt:1",
    ];
    scenario.cite_paths(&paths);
    let run = scenario.run_verify(&[]).assert_exit_code(0);
    assert_eq!(collect_states(&run), ["ok"; 11]);
    assert_eq!(run.parse_json()["citations"][0]["commit"], scenario.commit);
    assert_eq!(run.parse_json()["rows"][0]["agreement"], "agrees");
}

#[test]
fn each_broken_citation_is_located_and_has_a_hint() {
    let scenario = TestRegistry::new();
    let cases = [
        ("notes/app.py:20-24", "ends at line 22"),
        ("notes/app.py:23", "ends at line 22"),
        ("notes/app.py:0", "count up from 1"),
        ("src/app.py:1", "there is notes/app.py"),
        ("notes/apps.py", "the nearest file is notes/app.py"),
        ("web/client.ts:Client.conect", "the nearest symbol is `Client.connect`"),
        ("web/client.ts:Server.close", "`Client.close`"),
        ("README.md:Risks and more", "has no `Risks and more`"),
        ("notes:1", "is a directory"),
        ("../data/clients.json", "leads out of the repository"),
        ("notes/app.py, web/gone.ts", "there is no web/gone.ts"),
    ];
    for (path, expected_text) in cases {
        scenario.cite_paths(&["notes/app.py", path]);
        let line = scenario
            .sandbox
            .read_file(CLIENTS)
            .lines()
            .position(|it| it.ends_with(&format!("\"path\": \"{path}\"")))
            .unwrap();
        let table = scenario.run_cli(&["verify", "--citations-only"]).assert_exit_code(1).stdout;
        assert!(table.contains(expected_text) && table.contains(&format!("{CLIENTS}:{}", line + 1)), "{path}: {table}");
    }
}

#[test]
fn a_citation_is_checked_at_its_own_commit() {
    let scenario = TestRegistry::new();
    scenario.cite_paths(&["web/client.ts"]);
    let first = scenario.repo.run_git(&["rev-parse", "--short=8", "HEAD~"]);
    for (commit, state, code) in [(&*first, "broken", 1), ("0123abcd", "unchecked", 2), ("--help", "broken", 1)] {
        scenario.edit_entry(|entry| entry["tools"]["evidence"][0]["commit"] = json!(commit));
        assert_eq!(collect_states(&scenario.run_verify(&[]).assert_exit_code(code)), [state]);
    }
}

#[test]
fn what_cannot_be_checked_fails_only_in_the_clients_own_repository() {
    let scenario = TestRegistry::new();
    let absent = scenario.sandbox.run_cli(&["verify", "--offline", "--format", "json"]).assert_exit_code(2);
    assert_eq!(collect_states(&absent), ["unchecked"]);
    assert_eq!(absent.parse_json()["rows"][0]["agreement"], "undecided");

    scenario.edit_entry(|entry| entry["tools"]["evidence"][0]["source"] = json!("other/research"));
    assert_eq!(collect_states(&scenario.run_verify(&[]).assert_exit_code(0)), ["unchecked"]);

    scenario.cite_paths(&["Main.kt:main"]);
    assert_eq!(collect_states(&scenario.run_verify(&[]).assert_exit_code(2)), ["unchecked"]);
}

#[test]
fn a_package_is_named_by_its_page_or_by_prose() {
    let scenario = TestRegistry::new();
    let records = json!([
        {"tier": "read", "source": "a/python-sdk", "path": "mcp/x.py:1", "note": "mcp-types 2.0.0. Why."},
        {"tier": "read", "source": "a/b", "path": "dist/x.js", "url": "https://packages.example/package/@a/sdk/v/1.30.0"},
        {"tier": "read", "source": "a/b", "path": "x.py", "url": "https://packages.example/project/mcp/2.0.0rc1/"},
    ]);
    scenario.edit_entry(|entry| entry["tools"]["evidence"] = records);
    let citations = scenario.run_verify(&[]).assert_exit_code(0).parse_json()["citations"].take();
    let sources: Vec<_> = (0..3).map(|index| citations[index]["source"].as_str().unwrap()).collect();
    assert_eq!(sources, ["pypi:mcp-types@2.0.0", "npm:@a/sdk@1.30.0", "pypi:mcp@2.0.0rc1"]);
}

#[test]
fn a_registry_cannot_name_a_local_repository() {
    let scenario = TestRegistry::new();
    for address in [scenario.repo.to_file_url(), scenario.repo.as_argument().to_owned()] {
        scenario.edit_entry(|entry| entry["metadata"]["source"]["repo"] = json!(address));
        let run = scenario.sandbox.run_cli(&["verify", "--offline", "--format", "json"]).assert_exit_code(2);
        assert_eq!(collect_states(&run), ["unchecked"]);
        assert!(run.stderr.contains("must be an https or ssh address"), "{}", run.stderr);
    }
}

#[test]
fn clones_are_matched_by_url_and_else_fetched() {
    let scenario = TestRegistry::new();
    scenario.sandbox.run_git(&["clone", "-q", "notes", "clones/other-name"]);
    scenario.sandbox.write_file("clones/repos.tsv", "\u{feff}other-name\thttps://github.com/Acme/Notes/\r\n\r\n");
    scenario.sandbox.run_cli(&["verify", "--offline", "--clones", "clones"]).assert_exit_code(0);
    RunOutput::capture(
        scenario.sandbox.build_command().args(["verify", "--offline"]).env("CANIMCP_CLIENTS_DIR", "clones"),
    )
    .assert_exit_code(0);

    scenario.sandbox.publish_repo(&scenario.repo, URL);
    scenario.sandbox.run_cli(&["verify"]).assert_exit_code(0);
    scenario.sandbox.run_cli(&["verify", "--offline"]).assert_exit_code(0);
}

#[test]
fn a_false_status_or_fact_differs() {
    let scenario = TestRegistry::new();
    scenario.edit_entry(|entry| entry["tools"]["status"] = json!("unsupported"));
    let row = scenario.run_verify(&[]).assert_exit_code(1).parse_json()["rows"][0].take();
    assert_eq!(
        (&row["recorded"], &row["derived"], &row["agreement"]),
        (&json!("unsupported"), &json!("full"), &json!("differs"))
    );
    assert!(row["chain"][0]["path"].as_str().unwrap().starts_with(APP_PATH));
    assert!(
        scenario
            .run_cli(&["verify", "--format", "github"])
            .assert_exit_code(1)
            .stdout
            .contains(",file=data/clients.json,line=")
    );

    scenario.cite_paths(&[APP_PATH]);
    scenario.edit_entry(|entry| entry["clientInfoNames"] = json!(["other"]));
    let fact = scenario.run_verify(&[]).assert_exit_code(1).parse_json()["facts"][0].take();
    assert_eq!((&fact["derived"], &fact["agreement"]), (&json!("notes-app"), &json!("differs")));
}

#[test]
fn an_overlay_that_contradicts_a_row_is_reported_and_exits_0() {
    let scenario = TestRegistry::new();
    let observed = |index: &str| json!({"evidence": [{"tier": "verified", "status": "full", "at": index}]});
    for (index, count) in [("2025-11-25", 1), ("2026-07-28", 0)] {
        let overlay = json!({"client": "n", "registryId": "notes", "capabilities": {"prompts": observed(index), "tools": observed(index)}});
        scenario.sandbox.write_file("data/verified/n.json", overlay.to_string());
        assert_eq!(
            scenario.run_verify(&[]).assert_exit_code(0).parse_json()["contradictions"].as_array().unwrap().len(),
            count
        );
    }
}

#[test]
fn cited_lines_must_touch_or_mention_the_symbols_in_a_title() {
    let scenario = TestRegistry::new();
    let cases = [
        ("notes/app.py, run", "notes/app.py:13", 0),
        ("app.py, stdio_client and ClientSession", "notes/app.py:3-4", 0),
        ("app.py, the main way in", "notes/app.py:13", 0),
        ("notes/app.py, main", "notes/app.py:13", 1),
        ("notes/app.py, run and list_prompts", "notes/app.py:13", 0),
        ("notes/app.py, the entry point that calls `main`", "notes/app.py:13", 0),
        ("notes/app.py, run and main", "notes/app.py:run", 0),
    ];
    for (title, path, code) in cases {
        scenario.sandbox.write_file("research/a-note.md", scenario.build_note(title, path));
        scenario.run_verify(&["--citations-only"]).assert_exit_code(code);
    }
}

#[test]
fn notes_verify_as_files_with_or_without_a_registry() {
    let scenario = TestRegistry::new();
    let commit = &scenario.commit[..8];
    let head = "A title\nKind: nuance · Status: current · Clients: notes · Revisions: 2025-11-25\nBody.\nSources\n";
    let copied = format!(
        "{head}- app.py, run, commit\n{commit},notes/app.py:9,13, 2026-01-02 - app.py, commit\n{commit},notes/app.py:99, 2026-01-02"
    );
    let marked = format!(
        "{head}- [app.py, run]({URL}), commit `{commit}`, `notes/app.py:9,13`, 2026-01-02\n- [Spec](https://spec.example/a)\n"
    );
    scenario.sandbox.write_file("copied.txt", copied.replace('\n', "\r\n"));
    scenario.sandbox.write_file("marked.md", marked);
    scenario.sandbox.write_file("note.md", scenario.build_note("app.py", "notes/app.py:main"));
    for _ in 0..2 {
        let run = scenario.run_verify(&["copied.txt", "marked.md", "note.md"]).assert_exit_code(1);
        assert_eq!(collect_states(&run), ["ok", "broken", "ok", "ok"]);
        assert_eq!(run.parse_json()["citations"][0]["path"], "notes/app.py:9,13");
        let _ = std::fs::remove_file(scenario.sandbox.get_path(CLIENTS));
    }
}

#[test]
fn a_card_verifies_until_it_is_falsified() {
    let scenario = TestRegistry::new();
    let card = scenario.sandbox.run_cli(&["read", "./notes", "--format", "card"]).assert_exit_code(0).stdout;
    scenario.sandbox.write_file("card.md", &card);
    let checked = scenario.run_verify(&["card.md"]).assert_exit_code(0).parse_json();
    assert!(checked["rows"].as_array().unwrap().iter().filter(|row| row["agreement"] == "agrees").count() > 15);

    scenario.sandbox.write_file("card.md", card.replace("**Prompts** | ○ unsupported", "**Prompts** | ● full"));
    assert!(
        scenario.run_cli(&["verify", "card.md"]).assert_exit_code(1).stdout.contains("prompts is recorded as full")
    );
    scenario.sandbox.write_file("card.md", card.replace("- `notes/app.py`", "- `notes/gone.py`"));
    assert!(scenario.run_cli(&["verify", "card.md"]).assert_exit_code(1).stdout.contains("cites notes/gone.py"));
}

#[test]
fn a_malformed_file_is_named_and_the_rest_are_checked() {
    let scenario = TestRegistry::new();
    scenario.sandbox.write_file("research/a-note.md", scenario.build_note("app.py", APP_PATH));
    scenario.sandbox.write_file("research/README.md", "# About these notes\n");
    scenario.sandbox.write_file("research/bad.md", "---\nid: bad\nsummary: >\n  folded\n---\n");
    let run = scenario.run_verify(&[]).assert_exit_code(2);
    assert_eq!(collect_states(&run), ["ok", "ok"]);
    assert_eq!(
        run.stderr.trim(),
        "error: research/bad.md:3: malformed front matter: a value takes one line, without `|` or `>`"
    );

    scenario.sandbox.write_file(CLIENTS, "{\n  \"a\": {},\n}\n");
    let run = scenario.run_verify(&[]).assert_exit_code(2);
    assert_eq!(collect_states(&run).len(), 1);
    assert!(run.stderr.contains("data/clients.json:3: malformed JSON: trailing comma"), "{}", run.stderr);

    scenario.sandbox.write_file("empty.md", "Nothing is cited here.\n");
    assert!(scenario.run_verify(&["empty.md"]).assert_exit_code(2).stderr.contains("empty.md:1: holds no citation"));
}

#[test]
fn a_file_past_the_size_limit_is_refused() {
    let scenario = TestRegistry::new();
    let file = std::fs::File::create(scenario.sandbox.get_path(CLIENTS)).unwrap();
    file.set_len(mcp_evidence::testing::MAX_FILE_BYTES + 1).unwrap();
    assert!(scenario.run_verify(&[]).assert_exit_code(2).stderr.contains("larger than the limit of 32 MiB"));
}

#[test]
fn changed_since_fails_only_on_new_errors() {
    let scenario = TestRegistry::new();
    scenario.cite_paths(&["notes/gone.py"]);
    scenario.sandbox.write_file("research/a-note.md", scenario.build_note("app.py", APP_PATH));
    for args in [&["init", "-q"][..], &["add", "data", "research"], &["commit", "-qm", "Start"]] {
        scenario.sandbox.run_git(args);
    }
    let since = ["--changed-since", "HEAD"];
    assert!(collect_states(&scenario.run_verify(&since).assert_exit_code(0)).is_empty());
    scenario.cite_paths(&["notes/gone.py", APP_PATH]);
    assert_eq!(collect_states(&scenario.run_verify(&since).assert_exit_code(0)), ["broken", "ok"]);
    scenario.cite_paths(&["notes/gone.py", "notes/lost.py"]);
    scenario.run_verify(&since).assert_exit_code(1);
    scenario.run_verify(&["--changed-since", "nowhere"]).assert_error(&["nowhere"]);
}

#[test]
fn changed_since_works_in_a_blobless_clone_of_the_registry() {
    let scenario = TestRegistry::new();
    let registry = scenario.sandbox.create_repo("upstream");
    registry.commit_files(&[(CLIENTS, &scenario.sandbox.read_file(CLIENTS))]);
    scenario.cite_paths(&["notes/gone.py"]);
    registry.commit_files(&[(CLIENTS, &scenario.sandbox.read_file(CLIENTS))]);
    registry.run_git(&["config", "uploadpack.allowFilter", "true"]);
    scenario.sandbox.run_git(&["clone", "-q", "--filter=blob:none", &registry.to_file_url(), "blobless"]);
    let verify = "verify --registry blobless --repo notes=notes --changed-since HEAD~1 --format json";
    assert_eq!(
        collect_states(&scenario.sandbox.run_cli(&Vec::from_iter(verify.split(' '))).assert_exit_code(1)),
        ["broken"]
    );
}

#[test]
fn show_prints_the_statuses_and_the_code() {
    let scenario = TestRegistry::new();
    scenario.sandbox.write_file("research/a-note.md", scenario.build_note("app.py", "notes/app.py:main"));
    let row = scenario.run_cli(&["show", "notes", "tools"]).assert_exit_code(0).stdout;
    let permalink = format!("https://github.com/acme/notes/blob/{}/notes/app.py#L13", scenario.commit);
    for expected in ["Lists and calls.", "● full    ● full", "13 ▶ tools = await session.list_tools()", &permalink]
    {
        assert!(row.contains(expected), "{expected} is not in:\n{row}");
    }
    let note = scenario.run_cli(&["show", "notes", "a-note", "--format", "json"]).assert_exit_code(0).parse_json();
    assert_eq!(note["citations"][0]["code"][0]["text"], "def main():\n    asyncio.run(run())");
    scenario.run_cli(&["show", "notes", "tols"]).assert_error(&["tols", "tools"]);
    scenario.run_cli(&["show", "note", "tools"]).assert_error(&["`note`", "notes"]);
}

#[test]
fn sweep_puts_derived_beside_recorded_for_every_client() {
    let scenario = TestRegistry::new();
    let mut clients: Value = serde_json::from_str(&scenario.sandbox.read_file(CLIENTS)).unwrap();
    clients["closed"] = json!({"title": "Closed", "prompts": "full"});
    clients["absent"] = clients["notes"].clone();
    scenario.save_clients(&clients);
    let sweep = |jobs: &str| scenario.run_cli(&["sweep", "prompts", "--format", "json", "--jobs", jobs]);
    let swept = sweep("1").assert_exit_code(2);
    assert_eq!(swept.stdout, sweep("3").stdout);
    let swept = swept.parse_json();
    assert_eq!(
        (&swept["clients"][0]["derived"], &swept["clients"][1]["derived"]),
        (&json!("unsupported"), &json!("untested"))
    );
    assert_eq!(swept["skipped"], json!(["closed"]));

    scenario.edit_entry(|entry| entry["prompts"] = json!("full"));
    assert!(scenario.run_cli(&["sweep", "prompts"]).assert_exit_code(1).stdout.contains("differs"));
    scenario.run_cli(&["sweep", "promts"]).assert_error(&["promts", "prompts"]);
}

#[test]
fn rows_and_evidence_are_found_under_any_key() {
    let world = TestRegistry::new();
    let row = json!({"status": "full", "evidence": [world.build_evidence("notes/gone.py")]});
    world.edit_entry(|entry| {
        entry["protocol"] = json!({"mrtr": row});
        entry["nextGroup"] = json!({"inner": {"leaf": row}});
        entry["byProtocolVersion"] = json!({"2025-06-18": {"nextGroup": {"leaf": row}}});
        entry["metadata"]["audit"] = row.clone();
    });
    let run = world.run_verify(&[]).assert_exit_code(1);
    assert_eq!(collect_states(&run).iter().filter(|state| *state == "broken").count(), 4);
    let rows = run.parse_json()["rows"].to_string();
    assert!(rows.contains("nextGroup.inner.leaf") && !rows.contains("metadata"), "{rows}");
}

#[test]
fn a_directory_that_cannot_be_listed_is_an_error() {
    for directory in ["research", "data/verified"] {
        let world = TestRegistry::new();
        world.sandbox.write_file(directory, "");
        let stderr = world.run_verify(&[]).assert_exit_code(2).stderr;
        assert!(stderr.contains(&format!("{directory}:1: cannot be listed")), "{stderr}");
    }
}

#[test]
fn a_citation_of_the_registry_itself_resolves_in_its_checkout() {
    let world = TestRegistry::new();
    for args in [&["init", "-q"][..], &["add", "data"], &["commit", "-qm", "Start"]] {
        world.sandbox.run_git(args);
    }
    let commit = world.sandbox.run_git(&["rev-parse", "HEAD"]);
    let records = [CLIENTS, "gone.md"].map(|path| json!({"source": "acme/registry", "commit": commit, "path": path}));
    world.edit_entry(|entry| entry["tools"]["evidence"] = json!(records));
    assert_eq!(collect_states(&world.run_verify(&[])), ["ok", "broken"]);
}

#[test]
fn the_table_leads_with_what_needs_action_and_ends_with_totals() {
    let world = TestRegistry::new();
    let build_entry = |source: &str, path: &str| {
        let record = json!({"source": source, "commit": world.commit, "path": path});
        json!({"tools": {"status": "full", "evidence": [record]}, "metadata": {"source": {"repo": URL}}})
    };
    world.save_clients(&json!({
        "fine": build_entry("acme/notes", APP_PATH),
        "third": build_entry("other/research", "a.md"),
        "wrong": build_entry("acme/notes", "gone.py"),
    }));
    world.sandbox.write_file("repos.tsv", format!("notes\t{URL}\n"));
    let table = world.sandbox.run_cli(&["verify", "--offline", "--citations-only", "--clones", "."]).stdout;
    let marks: Vec<_> = table.lines().filter_map(|line| line.split_once("  citations")).map(|(mark, _)| mark).collect();
    assert_eq!(marks, ["✗ wrong", "? third", "✓ fine", ""]);
    assert!(table.contains("Summary\n  citations: 1 ok, 1 broken, 1 unchecked\n"), "{table}");
}

#[test]
fn two_spellings_of_a_fact_agree() {
    let world = TestRegistry::new();
    for (declared, revisions, code) in [
        ("== 1.25.0 (git rev 0123abcd)", ["2025-06-18", "2025-11-25"], 0),
        ("==1.24.0", ["2025-06-18", "2025-11-25"], 1),
        ("==1.25.0", ["2025-03-26", "2025-06-18"], 1),
    ] {
        world.edit_entry(|entry| {
            entry["metadata"]["sdk"] = json!({"name": "mcp", "declared": declared});
            entry["protocolVersions"] = json!(revisions);
        });
        world.run_verify(&[]).assert_exit_code(code);
    }
}

#[test]
fn cited_text_cannot_become_a_workflow_command() {
    let world = TestRegistry::new();
    let padding = "x".repeat(95);
    world.cite_paths(&[&format!("a\n{padding}\n::error::b ##[error]c.py")]);
    for format in ["table", "markdown", "json", "sarif", "github"] {
        let output = world.run_cli(&["verify", "--citations-only", "--format", format]).assert_exit_code(1).stdout;
        let is_forged = |line: &str| line.trim_start().starts_with("::error::") || line.contains("##[");
        assert!(!output.lines().any(is_forged), "{output}");
    }
    assert!(world.run_verify(&[]).parse_json()["citations"][0]["path"].as_str().unwrap().ends_with("##[error]c.py"));
}
