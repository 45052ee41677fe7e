//! Which clients and commits `stale` looks at, and how it ends.

use serde_json::json;

use super::{Scenario, TWO_FUNCTIONS, create_half_stale_scenario, join_fields};

#[test]
fn an_unmoved_head_and_a_fresh_one_exit_0() {
    let scenario = Scenario::new(&[("a.py", TWO_FUNCTIONS)], &[("kept", "a.py:1-2")]);
    assert_eq!(
        join_fields(&scenario.run_stale(0)["citations"], &["client", "claim", "state"]),
        ["app bonusFeatures.kept unchanged"]
    );
    scenario.client.commit_files(&[("a.py", &format!("# New.\n{TWO_FUNCTIONS}"))]);
    assert!(scenario.run_cli(&["stale"]).assert_exit_code(0).stdout.contains("nothing needs a look"));
}

#[test]
fn one_edit_is_one_item_with_every_claim_on_it() {
    let scenario =
        Scenario::new(&[("a.py", TWO_FUNCTIONS)], &[("one", "a.py:5-6"), ("two", "a.py:edit"), ("three", "a.py:6")]);
    scenario.write_note("a-note", "roots", "a.py:6");
    scenario.client.commit_files(&[("a.py", &TWO_FUNCTIONS.replace('2', "3"))]);
    let table = scenario.run_cli(&["stale"]).assert_exit_code(1).stdout;
    assert!(table.contains("cited for bonusFeatures.one, bonusFeatures.two, bonusFeatures.three, a-note"), "{table}");
    assert!(table.contains("-    return 2\n") && table.contains("1 item to look at"), "{table}");
}

#[test]
fn the_head_is_refetched_unless_it_is_specified() {
    let (scenario, head) = create_half_stale_scenario();
    let run = |more: &[&str]| {
        scenario.sandbox.run_cli(&[&["stale", "--registry", "registry", "--format", "json"], more].concat())
    };
    assert_eq!(run(&[]).assert_exit_code(1).parse_json()["clients"][0]["head"], head);
    let later = scenario.client.commit_files(&[("a.py", TWO_FUNCTIONS)]);
    assert_eq!(run(&["--offline"]).assert_exit_code(1).parse_json()["clients"][0]["head"], head);
    assert_eq!(run(&[]).assert_exit_code(0).parse_json()["clients"][0]["head"], later);
    run(&["--head", &head[..8]]).assert_exit_code(1);
    assert!(run(&["--head", "no-such"]).assert_exit_code(2).stderr.contains("no-such"));
}

#[test]
fn a_missing_pinned_commit_or_a_failed_fetch_is_unknown_for_that_client_only() {
    let (scenario, _) = create_half_stale_scenario();
    let mut clients = scenario.read_clients();
    let text = clients["app"].to_string();
    clients["lost"] = serde_json::from_str(&text.replace(&scenario.pin[..8], "deadbeef")).unwrap();
    clients["away"] = serde_json::from_str(&text.replace("acme/app", "acme/away")).unwrap();
    clients["closed"] = json!({"title": "No source"});
    scenario.save_clients(&clients);
    let states = join_fields(&scenario.run_stale(1)["citations"], &["client", "state"]);
    assert_eq!(states, ["app moved", "app changed", "lost unknown", "lost unknown", "away unknown", "away unknown"]);
    for client in ["lost", "away"] {
        assert!(
            scenario
                .run_cli(&["stale", "--client", client])
                .assert_exit_code(2)
                .stderr
                .contains(&format!("error: {client}: "))
        );
    }
    scenario.run_cli(&["stale", "--client", "ap"]).assert_error(&["unknown client `ap`", "app"]);
}

#[test]
fn base_filters_to_one_change_and_annotates_the_client() {
    let (scenario, base) = create_half_stale_scenario();
    scenario.client.commit_files(&[("b.py", "")]);
    scenario.run_cli(&["stale", "--base", &base]).assert_exit_code(0);
    scenario.client.commit_files(&[("a.py", "import os\ndef keep():\n    return 0\n")]);
    let report = scenario.run_cli(&["stale", "--base", &base, "--format", "json"]).assert_exit_code(1).parse_json();
    assert_eq!(join_fields(&report["citations"], &["claim", "state"]), ["bonusFeatures.kept changed"]);
    let annotations = scenario.run_cli(&["stale", "--base", &base, "--format", "github"]).stdout;
    assert!(annotations.contains(",file=a.py,line=2,endLine=3::"), "{annotations}");
    scenario.run_cli(&["stale", "--base", "no-such"]).assert_exit_code(2);
}

#[test]
fn changed_since_filters_to_modified_citations() {
    let (scenario, _) = create_half_stale_scenario();
    scenario.registry.commit_files(&[]);
    let since = || scenario.run_cli(&["stale", "--changed-since", "HEAD", "--format", "json"]);
    assert_eq!(since().assert_exit_code(0).parse_json()["citations"], json!([]));
    scenario.write_note("a-note", "roots", "a.py:6");
    assert_eq!(join_fields(&since().assert_exit_code(1).parse_json()["citations"], &["claim"]), ["a-note"]);
}

#[test]
fn a_malformed_note_is_an_error_and_the_rest_is_still_checked() {
    let (scenario, _) = create_half_stale_scenario();
    scenario.registry.write_file("research/bad.md", "---\ntitle: no id\n---\n");
    let run = scenario.run_cli(&["stale", "--format", "json"]).assert_exit_code(2);
    assert!(run.stderr.contains("research/bad.md:1"), "{}", run.stderr);
    assert_eq!(join_fields(&run.parse_json()["citations"], &["state"]), ["moved", "changed"]);
    scenario.run_cli(&["repin", "--write"]).assert_error(&["research/bad.md:1"]);
}
