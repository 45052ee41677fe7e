//! A row whose bounds differ is shown with its gap, and is never recorded or reported as a status.

use serde_json::{Value, json};

use crate::fixtures::iter_array;
use crate::sample::{APP_PATH, GET_PROMPT, LIST_PROMPTS, build_app_source, create_client};
use crate::support::{RunOutput, Sandbox, TestRepo};

const CLIENTS: &str = "data/clients.json";
/// The client goes to a package with no model, at line 14.
const ESCAPE: [&str; 2] = ["from palette_kit import mount", "await mount(session)"];

/// Returns a registry that records `prompts` as `full`, and its client, whose head leaves that row undecided.
fn set_up_gap_after_pin() -> (Sandbox, TestRepo) {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[LIST_PROMPTS, GET_PROMPT]);
    write_new_entry(&sandbox);
    repo.commit_files(&[(APP_PATH, &build_app_source(&ESCAPE))]);
    (sandbox, repo)
}

fn write_new_entry(sandbox: &Sandbox) {
    sandbox.write_file(CLIENTS, "{}\n");
    sandbox.run_cli(&["read", "./notes", "--offline", "--write"]).assert_exit_code(0);
}

fn run_on_registry(sandbox: &Sandbox, args: &[&str]) -> RunOutput {
    sandbox.run_cli(&[args, &["--offline", "--repo", "notes=notes"]].concat())
}

fn read_clients(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read_file(CLIENTS)).unwrap()
}

#[test]
fn every_format_shows_the_bounds_and_the_gap() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &ESCAPE);
    let run = |args: &[&str]| sandbox.run_cli(args).assert_exit_code(0);
    let row = run(&["explain", "notes", "prompts", "--format", "json"]).parse_json()["rows"][0].take();
    assert_eq!(row["bounds"], json!(["unsupported", "full"]));
    assert_eq!(row["gaps"], json!([{"kind": "unmodelled-library", "path": "notes/app.py:14"}]));

    let (location, code) = ("notes/app.py:14", ESCAPE[1]);
    for (args, expected) in [
        (
            &["explain", "notes", "prompts"][..],
            ["at least ○ unsupported, at most ● full", "unmodelled-library gap", code],
        ),
        (&["read", "notes"], ["unsupported or full", "Gap: unmodelled-library.", location]),
        (&["read", "notes", "-v"], ["unsupported or full", "unmodelled-library gap", code]),
        (
            &["read", "notes", "--format", "html"],
            ["<b>Bounds.</b> At least", "unmodelled-library gap", r#"cited" data-n="14""#],
        ),
    ] {
        let output = run(args).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(expected.iter().all(|text| output.contains(text)), "{args:?} lacks one of {expected:?}: {output}");
    }
}

#[test]
fn a_new_entry_records_neither_bound_and_verify_disputes_neither() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &ESCAPE);
    write_new_entry(&sandbox);
    let mut clients = read_clients(&sandbox);
    assert_eq!(clients["notes"]["prompts"]["status"], "untested");
    for status in ["unsupported", "full"] {
        clients["notes"]["prompts"]["status"] = status.into();
        sandbox.write_file(CLIENTS, format!("{clients:#}\n"));
        let report = run_on_registry(&sandbox, &["verify", "--format", "json"]).assert_exit_code(0).parse_json();
        let check = iter_array(&report["rows"]).find(|check| check["row"] == "prompts").unwrap();
        assert_eq!((&check["recorded"], &check["agreement"]), (&json!(status), &json!("undecided")));
    }
}

#[test]
fn write_keeps_a_recorded_status_that_the_read_cannot_decide() {
    let (sandbox, _repo) = set_up_gap_after_pin();
    let recorded = read_clients(&sandbox)["notes"]["prompts"].take();
    assert_eq!(recorded["status"], "full");
    let output = sandbox.run_cli(&["read", "./notes", "--offline", "--write", "--format", "json"]).parse_json();
    assert!(iter_array(&output["rows"]).any(|row| row["row"] == "prompts" && row["status"] == "untested"));
    assert_eq!(read_clients(&sandbox)["notes"]["prompts"], recorded);
}

#[test]
fn stale_lists_the_changed_code_and_no_changed_status() {
    let (sandbox, _repo) = set_up_gap_after_pin();
    let report = run_on_registry(&sandbox, &["stale", "--format", "json"]).assert_exit_code(1).parse_json();
    assert_eq!(report["rows"], json!([]));
    assert!(iter_array(&report["items"]).flat_map(|item| iter_array(&item["claims"])).any(|claim| claim == "prompts"));
}
