//! `read` as a table and as JSON, and how it finds its client.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::sample::{APP, APP_PATH, LIST_PROMPTS, MANIFEST, URL, build_app_source, create_client};
use crate::support::{RunOutput, Sandbox};

fn get_status<'a>(read: &'a Value, row: &str) -> &'a Value {
    &read["rows"].as_array().unwrap().iter().find(|it| it["row"] == row).unwrap()["status"]
}

#[test]
fn the_table_prints_glyph_status_and_location_within_100_columns() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &[LIST_PROMPTS]);
    for args in [&["read", "notes"][..], &["read", "notes", "-v"]] {
        let table = sandbox.run_cli(args).assert_exit_code(0).stdout;
        let line = |start: &str| table.lines().find(|line| line.trim_start().starts_with(start)).unwrap();
        assert!(line("Wire names").contains("notes-app") && line("SDK").contains("declares ==1.25.0"), "{table}");
        assert!(line("Prompts").contains("◐ partial") && line("Logging").contains("○ unsupported"), "{table}");
        assert!(line("stdio").contains("● full") && table.contains("notes/app.py:9"), "{table}");
        assert!(table.lines().all(|line| line.chars().count() <= 100 && !line.ends_with(' ')), "{table}");
    }
}

#[test]
fn colour_and_links_are_off_in_a_pipe_unless_asked_for() {
    let sandbox = Sandbox::new();
    let commit = create_client(&sandbox, &[]).run_git(&["rev-parse", "HEAD"]);
    assert!(!sandbox.run_cli(&["read", "notes"]).assert_exit_code(0).stdout.contains('\x1b'));
    let coloured = sandbox.run_cli(&["read", "notes", "--color", "always"]).assert_exit_code(0).stdout;
    assert!(coloured.contains("\x1b[32m● full"), "{coloured}");
    assert!(coloured.contains(&format!("\x1b]8;;https://github.com/acme/notes/blob/{commit}/notes/app.py#L9")));
    let forced = |name| {
        RunOutput::capture(sandbox.build_command().args(["read", "notes"]).env("CLICOLOR_FORCE", "1").env(name, "1"))
    };
    assert!(forced("UNRELATED").stdout.contains('\x1b') && !forced("NO_COLOR").stdout.contains('\x1b'));
}

#[test]
fn every_format_is_the_same_at_any_number_of_jobs() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &[LIST_PROMPTS]);
    for format in ["table", "json", "html"] {
        let output =
            |jobs| sandbox.run_cli(&["read", "notes", "--format", format, "--jobs", jobs]).assert_exit_code(0).stdout;
        assert_eq!(output("1"), output("5"));
    }
    sandbox.run_cli(&["read", "notes", "--jobs", "0"]).assert_error(&["--jobs"]);
}

#[test]
fn control_characters_reach_no_output() {
    let sandbox = Sandbox::new();
    let unusual = "\x1b[2J\u{9b}\x07\u{202e}";
    let app = APP
        .replace("notes-app", &format!("notes{unusual}"))
        .replace("list_tools()", &format!("list_tools() #{unusual}"));
    create_client(&sandbox, &[]).commit_files(&[(APP_PATH, &app)]);
    let reads = ["table", "json", "registry", "card", "html"].map(|format| vec!["read", "notes", "--format", format]);
    let others =
        [vec!["explain", "notes", "tools"], vec!["history", "notes"], vec!["read", "notes", "--path", unusual]];
    for args in reads.iter().chain(&others) {
        let run = sandbox.run_cli(args);
        let output = run.stdout + &run.stderr;
        assert!(output.contains("[2J"), "{args:?}: {output}");
        assert!(!output.contains(['\x1b', '\u{9b}', '\x07', '\u{202e}']), "{args:?}: {output:?}");
    }
    let read = sandbox.run_cli(&["read", "notes", "--format", "json"]).parse_json();
    assert_eq!(read["wireNames"], json!([format!("notes{unusual}")]));
}

#[test]
fn a_closed_pipe_is_a_quiet_exit() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &[]);
    for args in [&["read", "notes"][..], &["read", "notes", "--format", "json"], &["completions", "zsh"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run =
            RunOutput::capture(sandbox.build_command().args(args).stdout(Stdio::from(writer))).assert_exit_code(0);
        assert_eq!(run.stderr, "");
    }
}

#[test]
fn a_plain_directory_and_a_repository_with_no_client_print_a_notice() {
    let sandbox = Sandbox::new();
    sandbox.write_file("plain/pyproject.toml", MANIFEST);
    sandbox.write_file("plain/notes/app.py", APP);
    assert!(sandbox.run_cli(&["read", "plain"]).assert_exit_code(0).stdout.contains("no commit is cited"));
    let read = sandbox.run_cli(&["read", "plain", "--format", "json"]).assert_exit_code(0).parse_json();
    assert_eq!((&read["version"], &read["id"], &read["commit"]), (&json!(1), &json!("plain"), &Value::Null));

    sandbox.create_repo("empty").commit_files(&[("a.py", "print(1)\n")]);
    for format in ["table", "card", "html"] {
        let output = sandbox.run_cli(&["read", "empty", "--format", format]).assert_exit_code(0).stdout;
        assert!(output.to_lowercase().contains("no mcp client") && !output.contains("○ unsupported"), "{output}");
    }
}

#[test]
fn a_directory_inside_a_repository_is_a_path() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &[]);
    let inside = sandbox.run_cli(&["read", "notes/notes", "--format", "json"]).assert_exit_code(0).parse_json();
    assert_eq!(inside["scope"], json!(["notes"]));
    assert_eq!(inside, sandbox.run_cli(&["read", "notes", "--path", "./notes/", "--format", "json"]).parse_json());
    sandbox
        .run_cli(&["read", "notes", "--path", "ntoes"])
        .assert_error(&["--path ntoes matches nothing", "nearest: notes"]);
}

#[test]
fn a_registry_client_is_read_at_its_pin_with_what_its_entry_records() {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    let pin = repo.run_git(&["rev-parse", "HEAD"]);
    let head = repo.commit_files(&[(APP_PATH, &build_app_source(&[LIST_PROMPTS]))]);
    let metadata = json!({"source": {"repo": URL, "checkedCommit": pin}, "mcp-evidence": {"scope": ["notes"]}});
    let entry = json!({"kind": "adapter", "metadata": metadata});
    sandbox.write_file("data/clients.json", json!({"acme-notes": entry}).to_string());
    let read = |args: &[&str]| {
        sandbox.run_cli(&[&["read", "--format", "json"], args].concat()).assert_exit_code(0).parse_json()
    };

    let pinned = read(&["acme-notes", "--clones", "."]);
    assert_eq!((&pinned["commit"], get_status(&pinned, "prompts")), (&json!(pin), &json!("unsupported")));
    assert_eq!((&pinned["kind"], &pinned["scope"]), (&json!("adapter"), &json!(["notes"])));
    let moved = read(&["acme-notes", "--clones", ".", "--rev", "main", "--kind", "host", "--path", "."]);
    assert_eq!((&moved["commit"], &moved["kind"], &moved["scope"]), (&json!(head), &json!("host"), &json!([])));
    let by_remote = read(&["notes"]);
    assert_eq!((&by_remote["id"], &by_remote["kind"]), (&json!("acme-notes"), &json!("adapter")));
    sandbox.run_cli(&["read", "acme-note"]).assert_error(&["unknown client `acme-note`", "acme-notes"]);

    sandbox.write_file("data/clients.json", json!({"one": entry, "two": entry}).to_string());
    sandbox.run_cli(&["read", "notes"]).assert_error(&["one, two", "--id"]);
    let other = json!({"metadata": {"source": {"repo": "https://github.com/other/notes"}}});
    sandbox.write_file("data/clients.json", json!({"notes": other}).to_string());
    assert_eq!(read(&["notes"])["id"], "acme-notes");
}
