//! What `repin` moves, and what it leaves.

use serde_json::{Value, json};

use super::{Scenario, TWO_FUNCTIONS, create_half_stale_scenario, join_fields};

const CLIENTS: &str = "registry/data/clients.json";

/// The commit and path that `claim` cites.
fn read_citation(scenario: &Scenario, claim: &str) -> String {
    join_fields(&scenario.read_clients()["app"]["bonusFeatures"][claim]["evidence"], &["commit", "path"]).concat()
}

fn set_verdict_holds(item: &mut Value) {
    item["verdict"] = "holds".into();
}

#[test]
fn fresh_citations_and_the_pin_move_and_no_other_byte_does() {
    let scenario = Scenario::new(&[("a.py", TWO_FUNCTIONS)], &[("kept", "a.py:1-2")]);
    scenario.write_note("a-note", "roots", "a.py:5-6");
    let unusual = format!("\u{feff}{}", scenario.sandbox.read_file(CLIENTS).replace("  ", "\t").replace('\n', " \r\n"));
    scenario.sandbox.write_file(CLIENTS, &unusual);
    let head = scenario.client.commit_files(&[("a.py", &format!("import os\n{TWO_FUNCTIONS}"))]);

    assert!(scenario.run_cli(&["repin"]).assert_exit_code(0).stdout.contains("+    path: a.py:6-7\n"));
    assert_eq!(scenario.sandbox.read_file(CLIENTS), unusual);

    scenario.run_cli(&["repin", "--write"]).assert_exit_code(0);
    let (written, note) =
        (scenario.sandbox.read_file(CLIENTS), scenario.sandbox.read_file("registry/research/a-note.md"));
    let today = &note.split("lastVerified: ").nth(1).unwrap()[..10];
    let expected =
        (unusual.replace(&scenario.pin, &head).replace(&scenario.pin[..8], &head[..8]).replace("2026-01-01", today))
            .replace("a.py:1-2", "a.py:2-3")
            .replace("\"commitDate\": \"\"", "\"commitDate\": \"2026-01-02T12:00:00Z\"");
    assert_eq!(written, expected);
    assert!(note.contains(&head[..8]) && note.contains("a.py:6-7") && !note.contains("2026-01-01"), "{note}");

    scenario.run_cli(&["verify", "--citations-only"]).assert_exit_code(0);
    assert_eq!(
        scenario.run_cli(&["repin", "--write", "--format", "json"]).assert_exit_code(0).parse_json()["files"],
        json!([])
    );
}

#[test]
fn a_stale_citation_is_unchanged_and_blocks_the_pin() {
    let (scenario, head) = create_half_stale_scenario();
    scenario.write_note("a-note", "roots", "a.py:6");
    let note = scenario.sandbox.read_file("registry/research/a-note.md");
    scenario.run_cli(&["repin", "--write", "--accept-rederived"]).assert_exit_code(1);
    assert_eq!(read_citation(&scenario, "kept"), format!("{} a.py:2-3", &head[..8]));
    assert_eq!(read_citation(&scenario, "edited"), format!("{} a.py:5-6", &scenario.pin[..8]));
    assert_eq!(
        (scenario.read_pin(), scenario.sandbox.read_file("registry/research/a-note.md")),
        (scenario.pin.clone(), note)
    );
}

#[test]
fn the_review_file_has_the_registrys_own_shape() {
    let (scenario, head) = create_half_stale_scenario();
    scenario.write_note("a-note", "roots", "a.py:edit");
    let items = scenario.run_cli(&["stale", "--format", "review"]).assert_exit_code(1).parse_json();
    let details = format!(
        "changed: the code changed; cited for bonusFeatures.edited, a-note; {} (in no release): Commit 2",
        &head[..8]
    );
    let expected = json!({
        "kind": "evidence", "client": "app", "capability": "bonusFeatures.edited", "repo": "acme/app",
        "from": scenario.pin[..8], "head": head[..8], "path": "a.py:5-6", "claim": {"status": "full"},
        "priority": "high", "reason": "the code changed", "now": "a.py:6-7", "newPath": "a.py:6-7",
        "details": [format!("a.py:edit: {details}")],
        "diff": "--- a.py:edit\n@@ -5,2 +6,2 @@\n def edit():\n-    return 2\n+    return 3\n",
    });
    assert_eq!(items[0], expected);
    assert_eq!(join_fields(&items, &["kind", "note"])[1], "note a-note");
    assert_eq!(items[1]["claim"], json!({"summary": "So: it is."}));
}

#[test]
fn a_verdict_of_holds_updates_the_citation_and_the_pin() {
    for (new_path, expected) in [(None, "a.py:6-7"), (Some("a.py:edit"), "a.py:edit")] {
        let (scenario, head) = create_half_stale_scenario();
        scenario.write_review(|item| (item["verdict"], item["newPath"]) = ("holds".into(), new_path.into()));
        scenario.run_cli(&["repin", "--accept", "review.json", "--write"]).assert_exit_code(0);
        assert_eq!(
            (read_citation(&scenario, "edited"), scenario.read_pin()),
            (format!("{} {expected}", &head[..8]), head)
        );
    }
}

#[test]
fn other_verdicts_are_reported_and_block_the_pin() {
    let (scenario, _) = create_half_stale_scenario();
    for (verdict, warning) in [("changed", "it now returns 3"), ("fine", "neither")] {
        scenario.write_review(|item| (item["verdict"], item["finding"]) = (verdict.into(), "it now returns 3".into()));
        assert!(
            scenario
                .run_cli(&["repin", "--accept", "review.json", "--write"])
                .assert_exit_code(1)
                .stderr
                .contains(warning)
        );
        assert_eq!(scenario.read_pin(), scenario.pin);
    }
}

#[test]
fn a_verdict_holds_only_for_the_head_that_was_reviewed() {
    let (scenario, reviewed) = create_half_stale_scenario();
    scenario.write_review(set_verdict_holds);
    scenario.client.commit_files(&[("a.py", &TWO_FUNCTIONS.replace('2', "4"))]);
    let run = scenario.run_cli(&["repin", "--accept", "review.json"]).assert_exit_code(1);
    assert!(run.stderr.contains(&format!("--head {}", &reviewed[..8])), "{}", run.stderr);
    scenario.run_cli(&["repin", "--accept", "review.json", "--head", &reviewed[..8], "--write"]).assert_exit_code(0);
    assert_eq!(scenario.read_pin(), reviewed);
}

#[test]
fn a_bad_review_file_or_new_path_leaves_every_file_as_it_was() {
    let (scenario, _) = create_half_stale_scenario();
    let before = scenario.sandbox.read_file(CLIENTS);
    scenario.write_review(|item| (item["verdict"], item["newPath"]) = ("holds".into(), "a.py:nothing".into()));
    scenario.run_cli(&["repin", "--accept", "review.json", "--write"]).assert_error(&["newPath", "nothing"]);
    scenario.sandbox.write_file("review.json", "{}");
    scenario
        .run_cli(&["repin", "--accept", "review.json", "--write"])
        .assert_error(&["review.json is not a review file"]);
    scenario.run_cli(&["repin", "--accept", "none.json", "--write"]).assert_error(&["none.json"]);
    assert_eq!(scenario.sandbox.read_file(CLIENTS), before);
}

#[test]
fn accepted_deleted_code_keeps_its_commit_and_unblocks_the_pin() {
    let scenario = Scenario::new(&[("a.py", TWO_FUNCTIONS)], &[("edited", "a.py:1-2")]);
    let head = scenario.client.commit_files(&[("a.py", "def edit():\n    return 2\n")]);
    scenario.write_review(set_verdict_holds);
    assert!(scenario.run_cli(&["repin", "--accept", "review.json", "--write"]).stderr.contains("keeps its commit"));
    assert_eq!(
        (read_citation(&scenario, "edited"), scenario.read_pin()),
        (format!("{} a.py:1-2", &scenario.pin[..8]), head)
    );
    let later = scenario.client.commit_files(&[("b.py", "")]);
    scenario.run_cli(&["repin", "--write"]).assert_exit_code(1);
    assert_eq!(scenario.read_pin(), later);
}

#[test]
fn a_missing_pinned_commit_moves_only_once_it_is_accepted() {
    let (scenario, head) = create_half_stale_scenario();
    scenario.sandbox.write_file(CLIENTS, scenario.sandbox.read_file(CLIENTS).replace(&scenario.pin[..8], "deadbeef"));
    assert_eq!(
        scenario.run_cli(&["repin", "--write", "--format", "json"]).assert_exit_code(2).parse_json()["files"],
        json!([])
    );
    scenario.write_review(set_verdict_holds);
    scenario.run_cli(&["repin", "--accept", "review.json", "--write"]).assert_exit_code(0);
    assert_eq!(scenario.read_pin(), head);
}

#[test]
fn the_pin_never_moves_to_an_older_commit() {
    let scenario = Scenario::new(&[("a.py", TWO_FUNCTIONS)], &[("kept", "a.py:1-2")]);
    let head = scenario.client.commit_files(&[("b.py", "")]);
    scenario.run_cli(&["repin", "--write"]).assert_exit_code(0);
    assert!(scenario.run_cli(&["repin", "--write", "--head", &scenario.pin]).stderr.contains("older than the pin"));
    assert_eq!(scenario.read_pin(), head);
    assert!(scenario.run_cli(&["stale", "--head", &scenario.pin]).stderr.contains("older than the pin"));
}

#[test]
fn a_misspelt_or_misplaced_key_of_a_review_item_is_named() {
    let (scenario, _) = create_half_stale_scenario();
    let repin = |keys: Value| {
        scenario.write_review(|item| item.as_object_mut().unwrap().extend(keys.as_object().unwrap().clone()));
        scenario.run_cli(&["repin", "--accept", "review.json", "--write"])
    };
    repin(json!({"verdit": "holds"})).assert_error(&["review.json", "`verdit`", "`verdict`"]);
    repin(json!({"verdict": "changed", "newnotes": "x"})).assert_error(&["bonusFeatures.edited", "`newNotes`"]);
    repin(json!({"verdict": "changed", "claim": {"newNotes": "x"}})).assert_error(&["beside `claim`"]);
    assert!(repin(json!({"verdict": "changed"})).assert_exit_code(1).stderr.contains("add newNotes"));
    assert!(repin(json!({"verdict": "holds", "newNotes": "x"})).assert_exit_code(1).stderr.contains("no corrections"));
    repin(json!({"verdict": "holds", "reviewer": "me", "notes": "Mine."})).assert_exit_code(0);
    assert_eq!(scenario.read_clients()["app"]["bonusFeatures"]["edited"]["notes"], Value::Null);
}

#[test]
fn a_verdict_may_correct_a_row_and_a_note() {
    let (scenario, head) = create_half_stale_scenario();
    scenario.write_note("a-note", "roots", "a.py:5-6");
    let write_review = |status: &str| {
        scenario.write_review(|item| {
            (item["verdict"], item["newStatus"], item["newNotes"]) =
                ("changed".into(), status.into(), "Gives 3.".into());
            item["otherClaims"][0]["newSummary"] = "Now: it gives 3.".into();
        })
    };
    let before = scenario.sandbox.read_file(CLIENTS);
    write_review("great");
    scenario.run_cli(&["repin", "--accept", "review.json", "--write"]).assert_error(&["newStatus", "great"]);
    assert_eq!(scenario.sandbox.read_file(CLIENTS), before);

    write_review("partial");
    scenario.run_cli(&["repin", "--accept", "review.json", "--write"]).assert_exit_code(0);
    let row = &scenario.read_clients()["app"]["bonusFeatures"]["edited"];
    assert_eq!((&row["status"], &row["notes"], scenario.read_pin()), (&json!("partial"), &json!("Gives 3."), head));
    assert!(scenario.sandbox.read_file("registry/research/a-note.md").contains("Now: it gives 3."));
}

#[test]
fn a_review_file_of_release_0_1_0_is_accepted() {
    let (scenario, head) = create_half_stale_scenario();
    let item = json!({
        "kind": "evidence", "client": "app", "capability": "bonusFeatures.edited", "repo": "acme/app",
        "from": scenario.pin[..8], "head": head[..8], "path": "a.py:5-6", "claim": {"status": "full"},
        "reason": "the code changed", "diff": "", "now": "a.py:6-7", "verdict": "holds",
    });
    scenario.sandbox.write_file("review.json", json!([item]).to_string());
    scenario.run_cli(&["repin", "--accept", "review.json", "--write"]).assert_exit_code(0);
    assert_eq!(scenario.read_pin(), head);
}
