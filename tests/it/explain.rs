//! `explain` on a row and on a line.

use crate::fixtures::{Fixture, as_str, iter_array};
use crate::sample::{APP, APP_PATH, LIST_PROMPTS, URL, create_client};
use crate::support::Sandbox;

#[test]
fn a_supported_row_shows_its_chain_as_code() {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    let text = sandbox.run_cli(&["explain", "notes", "tools"]).assert_exit_code(0).stdout;
    assert!(text.starts_with("tools  ● full") && text.contains("notes/app.py:13"), "{text}");
    assert!(text.lines().any(|line| line.contains("13 ▶") && line.ends_with("session.list_tools()")), "{text}");

    repo.commit_files(&[(APP_PATH, &format!("\u{feff}{}", APP.replace('\n', "\r\n")))]);
    assert_eq!(sandbox.run_cli(&["explain", "notes", "tools"]).assert_exit_code(0).stdout, text);
}

#[test]
fn an_absence_shows_its_search_record() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &[]);
    let text = sandbox.run_cli(&["explain", "notes", "prompts"]).assert_exit_code(0).stdout;
    assert!(text.starts_with("prompts  ○ unsupported") && text.contains("Searched 1 file for"), "{text}");
}

#[test]
fn a_line_names_the_rows_that_cite_it() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &[LIST_PROMPTS]);
    let cited =
        sandbox.run_cli(&["explain", "notes", "app.py:13", "--format", "json"]).assert_exit_code(0).parse_json();
    assert_eq!((cited["path"].as_str(), cited["rows"][0]["row"].as_str()), (Some("notes/app.py:13"), Some("prompts")));
    assert!(
        sandbox
            .run_cli(&["explain", "notes", "notes/app.py:1"])
            .assert_exit_code(0)
            .stdout
            .contains("No row rests on this line")
    );
    sandbox.run_cli(&["explain", "notes", "app.py:99"]).assert_error(&["notes/app.py has 23 lines"]);
    sandbox.run_cli(&["explain", "notes", "app.py:0"]).assert_error(&["not a line number"]);
    sandbox.run_cli(&["explain", "notes", "notes/ap.py:1"]).assert_error(&["unknown file", "notes/app.py"]);
}

#[test]
fn a_line_that_no_row_cites_says_why() {
    let sandbox = Sandbox::new();
    let spare = "async def spare(session: ClientSession):\n    await session.list_tools()\n\n\nasync def run";
    let app = APP.replace("async def run", spare);
    create_client(&sandbox, &[]).commit_files(&[("examples/tiny/app.py", &app)]);
    let why =
        |line: &str| sandbox.run_cli(&["explain", "notes", line, "--path", "examples/tiny"]).assert_exit_code(0).stdout;
    assert!(why("tiny/app.py:9").contains("shipped code uses `spare`"), "{}", why("tiny/app.py:9"));
    assert!(why("tiny/app.py:1").contains("No row rests on this line"));
}

#[test]
fn a_row_may_be_a_group_or_the_end_of_an_id() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &[]);
    let rows = |name: &str| -> Vec<String> {
        let json = sandbox.run_cli(&["explain", "notes", name, "--format", "json"]).assert_exit_code(0).parse_json();
        json["rows"].as_array().unwrap().iter().map(|row| row["row"].as_str().unwrap().into()).collect()
    };
    assert_eq!(rows("transports"), ["transports.stdio", "transports.sse", "transports.streamableHttp"]);
    assert_eq!(rows("stdio"), ["transports.stdio"]);
    assert_eq!(rows("grantTypes").len(), 4);
    assert_eq!(rows("apps"), ["extensions.io.modelcontextprotocol/ui"]);
    sandbox.run_cli(&["explain", "notes", "samplng"]).assert_error(&["unknown row `samplng`", "sampling"]);
    sandbox.run_cli(&["explain", "notes", "progress"]).assert_error(&["no code", "`progress`"]);
    sandbox.run_cli(&["explain", "notes", "listChanged"]).assert_error(&["tools.listChanged", "roots.listChanged"]);
    sandbox
        .run_cli(&["explain", "notes", "byProtocolVersion.1999-01-01.tools"])
        .assert_error(&["does not speak 1999-01-01"]);
}

#[test]
fn a_chain_of_another_revision_is_marked_as_such() {
    let fixture = Fixture::new("python/own-detail-rows");
    let explain = |revision: &str| {
        let id = format!("byProtocolVersion.{revision}.tools");
        fixture.sandbox.run_cli(&["explain", "client", &id]).assert_exit_code(0).stdout
    };
    assert!(explain("2025-11-25").starts_with("The read gives the same status on 2025-11-25."));
    assert!(explain("2026-07-28").starts_with("tools  ● full"));

    fixture.repo.run_git(&["remote", "add", "origin", URL]);
    let mut entries = fixture.sandbox.run_cli(&["read", "client", "--id", "a", "--format", "registry"]).parse_json();
    entries["a"]["byProtocolVersion"]["2025-11-25"]["tools"] = "unsupported".into();
    fixture.sandbox.write_file("a.json", entries.to_string());
    let output = fixture.sandbox.run_cli(&["verify", "a.json", "--repo", "a=client"]).assert_exit_code(1).stdout;
    assert!(output.contains("The read gives the same status on 2025-11-25."), "{output}");
}

#[test]
fn an_older_revision_has_the_row_of_its_era() {
    let fixture = Fixture::new("python/notes-agent");
    let read = fixture.commit_and_read();
    let row = iter_array(&read["rows"]).find(|row| as_str(&row["row"]).starts_with("byProtocolVersion")).unwrap();
    let id = as_str(&row["row"]).replace("2025-11-25", "2025-06-18");
    let explained = fixture.sandbox.run_cli(&["explain", "client", &id, "--format", "json"]).parse_json();
    assert_eq!(explained["rows"][0]["row"], row["row"]);
}
