//! The work list of `stale`: what becomes an item, which claims it names, and its priority.

use serde_json::{Value, json};

use super::{Scenario, join_fields};

const CLIENT: &str = "\
from app.limits import MAX_RETRIES


class Client:
    def connect(self):
        self.open(MAX_RETRIES, idle_timeout=30)

    def close(self):
        self.log('bye')
";
const MAIN: &str = "from app.client import Client\n\n\ndef main():\n    start_session(Client())\n";

/// Each of `rows` is a row's name under `bonusFeatures`, its cited path and its notes.
fn create_scenario(files: &[(&str, &str)], rows: &[(&str, &str, &str)]) -> Scenario {
    let scenario = Scenario::new(files, &[]);
    let build_row = |path, notes: &str| {
        let mut row = scenario.build_row("full", path);
        row["notes"] = notes.into();
        row
    };
    let rows: Value = rows.iter().map(|(name, path, notes)| (*name, build_row(path, notes))).collect();
    scenario.record_entry(json!({"bonusFeatures": rows}));
    scenario
}

/// Each item as its priority, kind, path and claims.
fn list_items(report: &Value) -> Vec<String> {
    let lines = join_fields(&report["items"], &["priority", "kind", "path"]).into_iter();
    let format_claims = |item: &Value| item["claims"].to_string().replace("bonusFeatures.", "").replace('"', "");
    lines
        .zip(report["items"].as_array().unwrap())
        .map(|(line, item)| format!("{line} {}", format_claims(item)))
        .collect()
}

#[test]
fn a_change_has_high_priority_only_if_the_prose_speaks_of_it() {
    let rows = [
        ("idle", "app/client.py:Client.connect", "Idle sessions end after 30 seconds."),
        ("stop", "app/client.py:Client.close", "It sends DELETE."),
    ];
    let scenario = create_scenario(&[("app/client.py", CLIENT)], &rows);
    scenario.client.commit_files(&[("app/client.py", &CLIENT.replace("30", "60").replace("bye", "adieu"))]);
    let expected = ["high cited app/client.py:Client.connect [idle]", "low cited app/client.py:Client.close [stop]"];
    assert_eq!(list_items(&scenario.run_stale(1)), expected);
    let markdown = scenario.run_cli(&["stale", "--format", "markdown"]).stdout;
    let (expanded, collapsed) = markdown.split_once("<details>").unwrap();
    assert!(expanded.contains("idle_timeout=60") && collapsed.contains("adieu"), "{markdown}");
    scenario.run_cli(&["repin", "--write", "--accept-rederived"]).assert_exit_code(1);
    assert_eq!(scenario.read_clients()["app"]["bonusFeatures"]["stop"]["evidence"][0]["commit"], scenario.pin[..8]);
}

#[test]
fn a_diff_appears_once_however_it_is_cited() {
    let notes = "Sets idle_timeout.";
    let paths =
        ["app/client.py:Client.connect", "app/client.py:Client.connect", "app/client.py:Client", "app/client.py"];
    let rows: Vec<_> = ["a", "b", "c", "d"].into_iter().zip(paths).map(|(name, path)| (name, path, notes)).collect();
    let scenario = create_scenario(&[("app/client.py", CLIENT)], &rows);
    let head = scenario.client.commit_files(&[("app/client.py", &CLIENT.replace("30", "60"))]);
    assert_eq!(scenario.run_stale(1)["items"].to_string().matches("idle_timeout=60").count(), 1);
    let review = scenario.run_cli(&["stale", "--format", "review"]).parse_json();
    assert_eq!(review.to_string().matches("idle_timeout=60").count(), 1);
    assert_eq!(join_fields(&review, &["path"]), paths[1..]);
    assert_eq!(join_fields(&review[0]["otherClaims"], &["capability"]), ["bonusFeatures.b"]);
    scenario.write_review(|item| item["verdict"] = "holds".into());
    scenario.run_cli(&["repin", "--accept", "review.json", "--write"]).assert_exit_code(0);
    assert_eq!(scenario.read_pin(), head);
}

#[test]
fn a_child_or_revision_row_is_named_if_the_change_bears_on_it() {
    let scenario = Scenario::new(&[("app/client.py", CLIENT)], &[]);
    let mut parent = scenario.build_row("full", "app/client.py:Client.connect");
    parent["idle"] = json!({"status": "full", "notes": "Set by idle_timeout."});
    parent["colour"] = json!({"status": "full", "notes": "Always blue."});
    let revision =
        json!({"2025-11-25": {"bonusFeatures": {"pool": {"status": "partial", "notes": "Ends after 30 s."}}}});
    scenario.record_entry(json!({"bonusFeatures": {"pool": parent}, "byProtocolVersion": revision}));
    scenario.client.commit_files(&[("app/client.py", &CLIENT.replace("30", "60"))]);
    let expected = "high cited app/client.py:Client.connect [pool,pool.idle,byProtocolVersion.2025-11-25.pool]";
    assert_eq!(list_items(&scenario.run_stale(1)), [expected]);
}

#[test]
fn an_uncited_constant_holds_back_its_claim_until_there_is_a_verdict() {
    let files = [("app/client.py", CLIENT), ("app/limits.py", "MAX_RETRIES = 3\nOTHER = 1\n"), ("app/main.py", MAIN)];
    let rows = [
        ("retry", "app/client.py:Client.connect", "Tries 3 times (MAX_RETRIES)."),
        ("stop", "app/client.py:Client.close", "Ends."),
    ];
    let scenario = create_scenario(&files, &rows);
    scenario.client.commit_files(&[("app/limits.py", "MAX_RETRIES = 3  # Enough.\nOTHER = 2\n")]);
    scenario.run_stale(0);
    let head = scenario.client.commit_files(&[("app/limits.py", "MAX_RETRIES = 5\nOTHER = 2\n")]);
    let report = scenario.run_stale(1);
    assert_eq!(list_items(&report), ["high uncited app/limits.py:MAX_RETRIES [retry]"]);
    assert_eq!(report["items"][0]["commit"]["commit"], head);

    scenario.run_cli(&["repin", "--write"]).assert_exit_code(1);
    let rows = &scenario.read_clients()["app"]["bonusFeatures"];
    assert_eq!(
        [&rows["retry"]["evidence"][0]["commit"], &rows["stop"]["evidence"][0]["commit"]],
        [&scenario.pin[..8], &head[..8]]
    );
    scenario.write_review(|item| item["verdict"] = "holds".into());
    scenario.run_cli(&["repin", "--accept", "review.json", "--write"]).assert_exit_code(0);
    scenario.run_stale(0);
}

#[test]
fn callers_and_callees_are_followed_in_go_zig_and_c_sharp() {
    let cases = [
        (
            "go",
            "package p\n\nfunc OpenSession() int {\n\treturn pickLimit()\n}\n",
            "package p\n\nfunc pickLimit() int {\n\treturn 7\n}\n\nfunc Run() {\n\tprint(OpenSession(), 7)\n}\n",
            "OpenSession",
            "pickLimit,Run",
        ),
        (
            "zig",
            "const other = @import(\"other.zig\");\n\npub fn openSession() u8 {\n    return other.pickLimit();\n}\n",
            "const cited = @import(\"cited.zig\");\n\npub fn pickLimit() u8 {\n    return 7;\n}\n\npub fn run() u8 {\n    return cited.openSession() + 7;\n}\n",
            "openSession",
            "pickLimit,run",
        ),
        (
            "cs",
            "class A\n{\n    int OpenSession()\n    {\n        return B.PickLimit();\n    }\n}\n",
            "class B\n{\n    int PickLimit()\n    {\n        return 7;\n    }\n\n    int Run(A a)\n    {\n        return a.OpenSession() + 7;\n    }\n}\n",
            "OpenSession",
            "B.PickLimit,B.Run",
        ),
    ];
    for (extension, cited, other, symbol, expected) in cases {
        let [cited_path, other_path] = ["cited", "other"].map(|name| format!("p/{name}.{extension}"));
        let row = ("a", &*format!("{cited_path}:{symbol}"), "Connects.");
        let scenario = create_scenario(&[(&cited_path, cited), (&other_path, other)], &[row]);
        scenario.client.commit_files(&[(&other_path, &other.replace('7', "8"))]);
        assert_eq!(list_items(&scenario.run_stale(1)), [format!("low uncited {other_path}:{expected} [a]")]);
    }
}

#[test]
fn new_mcp_code_is_listed_with_its_commit_and_the_claim_that_it_resembles() {
    let rows = [
        ("skills", "app/client.py:Client.close", "It never sends skills/list."),
        ("other", "app/client.py:Client.close", "Ends."),
    ];
    let scenario = create_scenario(&[("app/client.py", CLIENT)], &rows);
    let added =
        scenario.client.commit_files(&[("app/mcp_more.py", "def fetch(peer):\n    peer.send('skills/list')\n")]);
    scenario.client.commit_files(&[("app/paint.py", "def fetch(peer):\n    peer.send('skills/list')\n")]);
    let report = scenario.run_stale(1);
    assert_eq!(list_items(&report), ["low uncited app/mcp_more.py:fetch [skills]"]);
    assert_eq!(join_fields(&report["clients"][0]["commits"], &["commit", "subject"]), [format!("{added} Commit 2")]);
}

#[test]
fn an_unreleased_claim_is_due_once_its_own_package_is_released() {
    let files = [("client/package.json", r#"{"name": "@acme/client"}"#), ("client/a.ts", "export const a = 1;\n")];
    let scenario = create_scenario(&files, &[("a", "client/a.ts:a", "On main and not yet in a release, it is 1.")]);
    scenario.client.run_git(&["tag", "@acme/agent@2.0.0"]);
    scenario.client.run_git(&["tag", "@acme/client@1.1.0-beta.1"]);
    let unrelated = scenario.client.run_git(&["commit-tree", "-m", "Old", "HEAD^{tree}"]);
    scenario.client.run_git(&["tag", "@acme/client@1.0.0", unrelated.trim()]);
    scenario.run_stale(0);
    scenario.client.commit_files(&[("README.md", "")]);
    scenario.client.run_git(&["tag", "@acme/client@1.1.0"]);
    let report = scenario.run_stale(1);
    assert_eq!(join_fields(&report["items"], &["priority", "kind", "release"]), ["high release @acme/client@1.1.0"]);

    scenario
        .write_review(|item| (item["verdict"], item["newNotes"]) = ("changed".into(), "Since 1.1.0 it is 1.".into()));
    scenario.run_cli(&["repin", "--accept", "review.json", "--write"]).assert_exit_code(0);
    scenario.run_stale(0);
    scenario.client.commit_files(&[("client/a.ts", "export const a = 2;\n")]);
    scenario.client.run_git(&["tag", "@acme/client@1.2.0"]);
    assert_eq!(join_fields(&scenario.run_stale(1)["items"], &["kind", "release"]), ["cited @acme/client@1.2.0"]);
}

#[test]
fn a_long_diff_is_cut_to_the_relevant_lines_and_says_so() {
    let build_source = |step: usize, limit: usize| {
        let lines = (0..600).map(|n| {
            if n == 400 { format!("    page_limit = {limit}\n") } else { format!("    v{n} = {}\n", n * step) }
        });
        format!("def run():\n{}", lines.collect::<String>())
    };
    let scenario = create_scenario(&[("a.py", &build_source(2, 9))], &[("pages", "a.py:run", "Stops at page_limit.")]);
    scenario.client.commit_files(&[("a.py", &build_source(3, 8))]);
    let diff = scenario.run_stale(1)["items"][0]["diff"].as_str().unwrap().to_owned();
    assert!(diff.len() < 5_000 && diff.contains("page_limit") && diff.contains("lines cut]\n"), "{diff}");
}

#[test]
fn a_note_that_is_marked_stale_is_not_listed_and_does_not_move() {
    let scenario = Scenario::new(&[("app/client.py", CLIENT)], &[]);
    scenario.write_note("old", "roots", "app/client.py:Client.connect");
    let note = scenario.sandbox.read_file("registry/research/old.md").replace("status: current", "status: stale");
    scenario.sandbox.write_file("registry/research/old.md", &note);
    scenario.client.commit_files(&[("app/client.py", &CLIENT.replace("30", "60"))]);
    assert_eq!(join_fields(&scenario.run_stale(0)["citations"], &["state"]), ["changed"]);
    scenario.run_cli(&["repin", "--write"]).assert_exit_code(0);
    assert_eq!(scenario.sandbox.read_file("registry/research/old.md"), note);
}
