//! What the reads at both commits add to `stale` and `repin`.

use serde_json::{Value, json};

use super::{Scenario, join_fields};

const CLIENT: &str = "\
import asyncio

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client


async def main():
    async with stdio_client(StdioServerParameters(command='server')) as (read, write):
        async with ClientSession(read, write) as session:
            await session.initialize()
            await session.list_tools()
            await session.call_tool('echo', {})


asyncio.run(main())
";

fn build_lockfile(version: &str) -> String {
    format!("version = 1\n\n[[package]]\nname = \"mcp\"\nversion = \"{version}\"\n")
}

fn create_scenario() -> Scenario {
    let manifest = "[project]\nname = \"app\"\nversion = \"1\"\ndependencies = [\"mcp\"]\n";
    let files = [("app/main.py", CLIENT), ("pyproject.toml", manifest), ("uv.lock", &build_lockfile("1.20.0"))];
    let scenario = Scenario::new(&files, &[]);
    let package = json!({"tier": "read", "source": "python-sdk", "path": "mcp/types.py", "note": "mcp 1.20.0."});
    scenario.record_entry(json!({
        "tools": scenario.build_row("full", "app/main.py:11-12"),
        "prompts": scenario.build_row("unsupported", "app/main.py:10"),
        "completions": scenario.build_row("unsupported", "app"),
        "metadata": {"sdk": {"name": "mcp", "evidence": [package]}},
    }));
    scenario
}

fn read_cited_commit(scenario: &Scenario, row: &str) -> Value {
    scenario.read_clients()["app"][row]["evidence"][0]["commit"].clone()
}

#[test]
fn a_new_capability_is_detected_with_no_cited_line_changed() {
    let scenario = create_scenario();
    scenario.write_note("a-note", "prompts", "app/main.py:10");
    let calls = "            await session.list_prompts()\n            await session.get_prompt('a')\n\n\nasyncio";
    let head = scenario.client.commit_files(&[("app/main.py", &CLIENT.replace("\n\nasyncio", calls))]);
    let report = scenario.run_stale(1);
    assert_eq!(join_fields(&report["rows"], &["client", "row", "was", "now"]), ["app prompts unsupported full"]);
    assert_eq!(join_fields(&report["citations"], &["state"]), ["unchanged"; 5]);
    assert_eq!(join_fields(&report["notes"], &["note"]), ["a-note"]);

    scenario.run_cli(&["repin", "--write", "--accept-rederived"]).assert_exit_code(1);
    assert_eq!(
        [read_cited_commit(&scenario, "tools"), read_cited_commit(&scenario, "prompts")],
        [&head[..8], &scenario.pin[..8]]
    );
    assert!(scenario.sandbox.read_file("registry/research/a-note.md").contains(&scenario.pin[..8]));
    assert_eq!(scenario.read_pin(), scenario.pin);

    scenario.write_review(|item| item["verdict"] = "holds".into());
    scenario.run_cli(&["repin", "--write", "--accept", "review.json"]).assert_exit_code(0);
    assert_eq!((read_cited_commit(&scenario, "prompts"), scenario.read_pin()), (head[..8].into(), head));
}

#[test]
fn changed_code_whose_row_derives_the_same_is_collapsed_and_accepted_at_once() {
    let scenario = create_scenario();
    let head = scenario.client.commit_files(&[("app/main.py", &CLIENT.replace("'echo'", "'ping'"))]);
    let markdown = scenario.run_cli(&["stale", "--format", "markdown"]).assert_exit_code(1).stdout;
    assert!(
        markdown.contains("<details><summary>The code changed, and the row still derives the same (1)"),
        "{markdown}"
    );
    scenario.run_cli(&["repin", "--write"]).assert_exit_code(1);
    scenario.run_cli(&["repin", "--write", "--accept-rederived"]).assert_exit_code(0);
    assert_eq!(scenario.read_pin(), head);
}

#[test]
fn a_directory_cited_for_an_absence_is_judged_by_its_row() {
    let scenario = create_scenario();
    scenario.client.commit_files(&[("app/other.py", "x = 1\n")]);
    scenario.run_stale(0);
    scenario
        .client
        .commit_files(&[("app/main.py", &CLIENT.replace("{})\n", "{})\n            await session.complete(1, 2)\n"))]);
    assert_eq!(join_fields(&scenario.run_stale(1)["citations"], &["path", "state"])[2], "app changed");
}

#[test]
fn a_package_citation_is_stale_when_the_sdk_version_changes() {
    let scenario = create_scenario();
    let head = scenario.client.commit_files(&[("uv.lock", &build_lockfile("1.21.0"))]);
    let report = scenario.run_stale(1);
    assert_eq!(join_fields(&report["facts"], &["fact", "was", "now"]), ["metadata.sdk.resolved 1.20.0 1.21.0"]);
    assert_eq!(join_fields(&report["citations"], &["path", "state"])[3], "mcp/types.py changed");
    scenario.run_cli(&["repin", "--accept-rederived"]).assert_exit_code(1);
    scenario.write_review(|item| item["verdict"] = "holds".into());
    scenario.run_cli(&["repin", "--write", "--accept", "review.json"]).assert_exit_code(0);
    assert_eq!(scenario.read_pin(), head);
    assert_eq!(scenario.read_clients()["app"]["metadata"]["sdk"]["evidence"][0]["commit"], Value::Null);
}

#[test]
fn an_sdk_newer_than_the_catalog_is_reported_once() {
    let scenario = create_scenario();
    let mut clients = scenario.read_clients();
    clients["twin"] = clients["app"].clone();
    scenario.save_clients(&clients);
    scenario.client.commit_files(&[("uv.lock", &build_lockfile("99.0.0"))]);
    let markdown = scenario.run_cli(&["stale", "--format", "markdown"]).stdout;
    assert_eq!(markdown.matches("is newer than the catalog").count(), 1, "{markdown}");
}

#[test]
fn an_equal_status_does_not_accept_hand_written_prose() {
    let scenario = create_scenario();
    let mut clients = scenario.read_clients();
    clients["app"]["tools"]["notes"] = "Only the first page is shown.".into();
    scenario.save_clients(&clients);
    scenario.client.commit_files(&[("app/main.py", &CLIENT.replace("'echo'", "'ping'"))]);
    assert_eq!(join_fields(&scenario.run_stale(1)["items"], &["priority", "kind"]), ["low cited"]);
    scenario.run_cli(&["repin", "--write", "--accept-rederived"]).assert_exit_code(1);
    assert_eq!(scenario.read_clients()["app"]["tools"], clients["app"]["tools"]);
}

#[test]
fn a_changed_row_has_a_place_and_a_diff_until_the_entry_records_it() {
    let scenario = create_scenario();
    let calls = "            await session.list_prompts()\n            await session.get_prompt('a')\n\n\nasyncio";
    scenario.client.commit_files(&[("app/main.py", &CLIENT.replace("\n\nasyncio", calls))]);
    let item = &scenario.run_stale(1)["items"][0];
    assert_eq!(
        (&item["kind"], &item["path"], &item["claims"][0]),
        (&json!("row"), &json!("app/main.py:main"), &json!("prompts"))
    );
    assert!(item["diff"].as_str().unwrap().contains("+            await session.list_prompts()"), "{item}");
    let mut clients = scenario.read_clients();
    clients["app"]["prompts"]["status"] = "full".into();
    scenario.save_clients(&clients);
    assert_eq!(scenario.run_cli(&["stale", "--format", "json"]).parse_json()["rows"], json!([]));
}

#[test]
fn without_a_client_at_the_pin_only_rows_that_contradict_the_entry_change() {
    let scenario = Scenario::new(&[("app/main.py", "import vendored\n"), ("requirements.txt", "mcp==1.20.0\n")], &[]);
    scenario.record_entry(json!({"tools": {"status": "full"}, "prompts": {"status": "full"}}));
    scenario.client.commit_files(&[("app/main.py", CLIENT)]);
    assert_eq!(join_fields(&scenario.run_stale(1)["rows"], &["row", "was", "now"]), ["prompts untested unsupported"]);
}

#[test]
fn a_new_proof_has_high_priority_only_for_a_row_that_says_more_than_its_status() {
    let scenario = create_scenario();
    let moved = CLIENT.replace("await session.list_tools()", "await send_request(session, 'tools/list')").replace(
        "asyncio.run(",
        "async def send_request(session, method):\n    await session.send_request({'method': method})\n\n\nasyncio.run(",
    );
    scenario.client.commit_files(&[("app/main.py", &moved)]);
    let has_high_priority = |row: Value| {
        scenario.record_entry(json!({"tools": row}));
        join_fields(&scenario.run_stale(1)["items"], &["priority"]).contains(&"high".to_owned())
    };
    assert!(has_high_priority(json!({"status": "full", "notes": "Unusual wording."})));
    assert!(!has_high_priority(json!({"status": "full"})));
}

#[test]
fn a_lockfile_edit_is_listed_only_if_it_changes_the_sdk() {
    let scenario = create_scenario();
    let evidence = &scenario.build_row("full", "uv.lock")["evidence"];
    scenario.record_entry(json!({"metadata": {"sdk": {"name": "mcp", "evidence": evidence}}}));
    let write_lockfile = |version: &str| {
        let other = "\n[[package]]\nname = \"rich\"\nversion = \"14.0.0\"\n";
        scenario.client.commit_files(&[("uv.lock", &(build_lockfile(version) + other))])
    };
    let head = write_lockfile("1.20.0");
    scenario.run_stale(0);
    scenario.run_cli(&["repin", "--write"]).assert_exit_code(0);
    assert_eq!(scenario.read_pin(), head);
    write_lockfile("1.21.0");
    let items = &scenario.run_stale(1)["items"];
    assert_eq!(join_fields(items, &["priority", "kind", "path"]), ["high fact uv.lock"]);
    assert!(items[0]["diff"].as_str().unwrap().contains("+version = \"1.21.0\""), "{items}");
}

/// A scenario whose client gains the device grant after the pin. Its entry has the OAuth row `oauth`.
fn create_grant_scenario(oauth: Value) -> Scenario {
    let main = include_str!("../../../fixtures/python/own-detail-rows/main.py");
    let sign_in = include_str!("../../../fixtures/python/own-detail-rows/oauth.py");
    let earlier = sign_in.replace("urn:ietf:params:oauth:grant-type:device_code", "refresh_token");
    let scenario = Scenario::new(&[("main.py", main), ("oauth.py", &earlier)], &[]);
    scenario.record_entry(json!({"authentication": {"oauth": oauth}}));
    scenario.client.commit_files(&[("oauth.py", sign_in)]);
    scenario
}

#[test]
fn a_new_grant_is_a_changed_fact_and_its_list_stays_a_list() {
    let scenario = create_grant_scenario(json!({"status": "full", "grantTypes": ["refresh_token"]}));
    let report = scenario.run_stale(1);
    assert_eq!(report["rows"], json!([]));
    assert_eq!(join_fields(&report["facts"], &["fact"]), ["authentication.oauth.grantTypes"]);

    let before = scenario.read_clients();
    scenario.write_review(|item| (item["verdict"], item["newStatus"]) = ("changed".into(), "full".into()));
    scenario.run_cli(&["repin", "--accept", "review.json", "--write"]).assert_error(&["grantTypes", "--take"]);
    assert_eq!(scenario.read_clients(), before);
    scenario.write_review(|item| item["verdict"] = "holds".into());
    let warnings = scenario.run_cli(&["repin", "--accept", "review.json"]).stderr;
    assert!(warnings.contains("device_code") && warnings.contains("does not record"), "{warnings}");

    scenario.run_cli(&["read", "app/", "--id", "app", "--write", "--take", "grantTypes"]).assert_exit_code(0);
    let grants = json!(["refresh_token", "authorization_code", "client_credentials", "device_code"]);
    assert_eq!(scenario.read_clients()["app"]["authentication"]["oauth"]["grantTypes"], grants);
    scenario.run_stale(0);
}

#[test]
fn a_correction_keeps_the_shape_that_an_oauth_feature_may_have() {
    let scenario = create_grant_scenario(json!({"status": "full", "pkce": true, "dynamicRegistration": true}));
    let sign_in = scenario.sandbox.read_file("app/oauth.py");
    let lines = sign_in.lines().map(|line| if line.contains("registration_endpoint") { "        pass" } else { line });
    let sign_in = lines.collect::<Vec<_>>().join("\n").replace("code_challenge", "state");
    scenario.client.commit_files(&[("oauth.py", &sign_in)]);
    let repin = |pkce_status: &str| {
        scenario.write_review(|item| match item["capability"].as_str().unwrap_or_default() {
            "authentication.oauth.pkce" => {
                (item["verdict"], item["newStatus"]) = ("changed".into(), pkce_status.into())
            }
            "authentication.oauth.dynamicRegistration" => {
                (item["verdict"], item["newNotes"]) = ("changed".into(), "A plugin registers.".into())
            }
            _ => {}
        });
        scenario.run_cli(&["repin", "--accept", "review.json", "--write"])
    };
    repin("opt-in").assert_error(&["pkce", "only a boolean"]);
    repin("unsupported").assert_exit_code(1);
    let registration = json!({"status": "full", "notes": "A plugin registers."});
    assert_eq!(
        scenario.read_clients()["app"]["authentication"]["oauth"],
        json!({"status": "full", "pkce": false, "dynamicRegistration": registration})
    );
}

#[test]
fn a_verdict_at_another_head_is_reported_although_its_item_is_closed() {
    let scenario = create_scenario();
    let reviewed = scenario.client.commit_files(&[("uv.lock", &build_lockfile("1.21.0"))]);
    scenario.write_review(|item| item["verdict"] = "holds".into());
    scenario.client.run_git(&["reset", "-q", "--hard", &scenario.pin]);
    let warnings = scenario.run_cli(&["repin", "--accept", "review.json"]).stderr;
    assert_eq!(warnings.matches(&format!("pass --head {}", &reviewed[..8])).count(), 1, "{warnings}");
}

#[test]
fn verify_counts_a_shared_notes_citation_for_the_selected_client() {
    let scenario = create_scenario();
    let mut clients = scenario.read_clients();
    clients["other"] = json!({"title": "Other"});
    scenario.save_clients(&clients);
    scenario.write_note("a-note", "roots", "a.py");
    let note = scenario.sandbox.read_file("registry/research/a-note.md");
    let note = note.replace("  - app", "  - other\n  - app").replace("acme/app", "acme/library");
    scenario.registry.write_file("research/a-note.md", note);
    let run = scenario.run_cli(&["verify", "--client", "app", "--citations-only", "--offline", "-v"]);
    assert!(run.stdout.contains("acme/library") && !run.stdout.contains(" other "), "{}", run.stdout);
}
