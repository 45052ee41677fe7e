//! How one citation is tracked to a later commit.

use mcp_evidence::testing::Tokens;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::{Scenario, join_fields};
use crate::support::build_proptest_config;

/// Commits `before` and then just `after`. Each case is a path, then its state and its new location.
#[track_caller]
fn check_tracking(before: &[(&str, &str)], after: &[(&str, &str)], cases: &[(&str, &str)]) {
    let cited: Vec<_> = cases.iter().map(|(path, _)| (*path, *path)).collect();
    let scenario = Scenario::new(before, &cited);
    scenario.client.run_git(&["rm", "-rq", "."]);
    scenario.client.commit_files(after);
    let report = scenario.run_cli(&["stale", "--format", "json"]).parse_json();
    let expected: Vec<String> = cases.iter().map(|(path, state)| format!("{path} {state}")).collect();
    assert_eq!(join_fields(&report["citations"], &["path", "state", "now"]), expected);
}

#[track_caller]
fn check_file_tracking(name: &str, before: &str, after: &str, cases: &[(&str, &str)]) {
    check_tracking(&[(name, before)], &[(name, after)], cases);
}

const CLIENT: &str = "\
class Client:
    @retry(3)
    def connect(self, url):
        session = open_session(url, timeout=5)
        return session

    def close(self):
        self.session.close()
";

#[test]
fn code_that_only_shifts_is_moved() {
    let cases = [("a.py:4", "moved a.py:6"), ("a.py:4,7-9", "moved a.py:6,9-10"), ("a.py:Client.close", "unchanged")];
    check_file_tracking("a.py", CLIENT, &format!("import os\n\n{CLIENT}"), &cases);
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let saved = format!("\u{feff}{}", CLIENT.replace('\n', "\r\n"));
    check_file_tracking(
        "a.py",
        CLIENT,
        &saved,
        &[("a.py:1-4", "unchanged"), ("a.py:Client", "unchanged"), ("a.py", "unchanged")],
    );
}

#[test]
fn a_reformat_is_cosmetic_and_gives_the_new_lines() {
    let after = CLIENT.replace("(url, timeout=5)", "(\n            url,  # where\n            timeout=5,\n        )");
    let cases = [("a.py:4", "cosmetic a.py:4-7"), ("a.py:connect", "cosmetic a.py:connect"), ("a.py", "cosmetic a.py")];
    check_file_tracking("a.py", CLIENT, &after, &cases);
}

#[test]
fn decorators_belong_to_their_definition() {
    let cases = [("a.py:connect", "changed a.py:connect"), ("a.py:3-5", "changed a.py:2-5"), ("a.py:4", "unchanged")];
    check_file_tracking("a.py", CLIENT, &CLIENT.replace("retry(3)", "retry(0)"), &cases);
    let added = CLIENT.replace("    def close", "    @unused\n    def close");
    check_file_tracking("a.py", CLIENT, &added, &[("a.py:7-8", "changed a.py:7-9")]);
    let cases = [("a.rs:1", "changed a.rs:1-4"), ("a.rs:run", "changed a.rs:run")];
    check_file_tracking("a.rs", "fn run() { go(); }\n", "#[cfg(test)]\nfn run() {\n    go();\n}\n", &cases);
}

#[test]
fn lines_that_span_a_definition_or_a_block_end_where_it_does() {
    let after = format!("{CLIENT}        self.session = None\n");
    check_file_tracking("a.py", CLIENT, &after, &[("a.py:7-8", "changed a.py:7-9"), ("a.py:8", "unchanged")]);
    check_file_tracking(
        "a.py",
        "if a:\n    b()\n",
        "if a:\n    b()\nelse:\n    c()\n",
        &[("a.py:1-2", "changed a.py:1-4")],
    );
}

#[test]
fn a_new_or_altered_condition_changes_the_lines_under_it() {
    let before = "function f() {\n  send(roots);\n  if (a) {\n    log(1);\n  }\n  done();\n}\n";
    let after = "function f() {\n  if (on) {\n  send(roots);\n  }\n  if (a && b) {\n    log(1);\n  }\n  done();\n}\n";
    let cases = [("a.ts:2", "changed a.ts:3"), ("a.ts:4", "changed a.ts:6"), ("a.ts:6", "moved a.ts:8")];
    check_file_tracking("a.ts", before, after, &cases);
    let swapped = "if a:\n    pass\nelse:\n    def f(): pass\n";
    check_file_tracking("a.py", "if a:\n    def f(): pass\n", swapped, &[("a.py:f", "changed a.py:f")]);
}

#[test]
fn code_added_to_either_end_of_a_line_is_a_change() {
    let before = "from m import a\nf(\n    x=b,\n    y=c,\n)\nrun()\n";
    let after = "from m import a, z\nf(\n    x=b.c,\n    y=c, w=1,\n)\nv = run()\n";
    let cases = [1, 3, 4, 6].map(|line| (format!("a.py:{line}"), format!("changed a.py:{line}")));
    check_file_tracking("a.py", before, after, &cases.each_ref().map(|(path, state)| (path.as_str(), state.as_str())));
}

#[test]
fn duplicate_code_is_not_matched_to_the_citation() {
    let before = "def f():\n    a()\n    flush()\n    b()\n    flush()\n    c()\n\ndef g():\n    flush()\n";
    let after = before.replacen("    flush()\n", "", 1);
    check_file_tracking(
        "a.py",
        before,
        &after,
        &[("a.py:3", "gone"), ("a.py:5", "moved a.py:4"), ("a.py:9", "moved a.py:8")],
    );
    let (kept, other) = (("b.py", CLIENT), format!("{CLIENT}x = 1\n"));
    check_tracking(
        &[("a.py", CLIENT), kept],
        &[("a.py", ""), ("b.py", &other)],
        &[("a.py:close", "gone"), ("a.py:4", "gone")],
    );
    let commented = CLIENT.replace("        session = open", "        # session = open");
    check_file_tracking("a.py", CLIENT, &commented, &[("a.py:4", "changed a.py:4")]);
}

#[test]
fn renames_are_followed() {
    let cases = [
        ("old/a.py:4", "moved new/b.py:4"),
        ("old/a.py:close", "moved new/b.py:close"),
        ("old/a.py", "moved new/b.py"),
    ];
    check_tracking(&[("old/a.py", CLIENT)], &[("new/b.py", CLIENT)], &cases);
    let edited = CLIENT.replace("timeout=5", "timeout=6");
    check_tracking(
        &[("a.py", CLIENT)],
        &[("b.py", &edited)],
        &[("a.py:4", "changed b.py:4"), ("a.py:8", "moved b.py:8")],
    );
    check_tracking(&[("old/a.py", CLIENT)], &[("new/a.py", CLIENT)], &[("old/", "moved new")]);
    check_tracking(&[("a.py", CLIENT)], &[("tests/a.py", CLIENT)], &[("a.py:4", "gone"), ("a.py:Client", "gone")]);
    check_tracking(&[("a.py", CLIENT)], &[("a.py.off", CLIENT)], &[("a.py:4", "gone"), ("a.py", "gone")]);
    let cases = [("a.py:4", "unchanged"), ("a.py:connect", "gone")];
    check_file_tracking("a.py", CLIENT, &CLIENT.replace("def connect", "def start"), &cases);
}

#[test]
fn a_split_file_is_followed_into_its_parts() {
    let before = format!("LIMIT = 3\n\ndef main():\n    pass\n\n{CLIENT}");
    let after =
        [("a.py", "from b import Client\n\ndef main():\n    pass\n"), ("b.py", CLIENT), ("c.py", "LIMIT = 3\n")];
    let cases = [
        ("a.py:10", "moved b.py:5"),
        ("a.py:1", "moved c.py:1"),
        ("a.py:main,Client.close", "moved a.py:main, b.py:Client.close"),
    ];
    check_tracking(&[("a.py", &before)], &after, &cases);
}

#[test]
fn other_files_are_compared_as_text() {
    let before = "{\n  \"dependencies\": {\n    \"a\": \"1\",\n    \"b\": \"2\"\n  }\n}\n";
    let after = before.replace("{\n  \"dep", "{\n  \"x\": 1,\n  \"dep").replace("\"b\": ", "\"b\":");
    check_file_tracking("p.json", before, &after, &[("p.json:3", "moved p.json:4"), ("p.json:4", "changed p.json:5")]);
    check_file_tracking("p.json", before, &before.replace("dependencies", "dev"), &[("p.json:3", "changed p.json:3")]);
    check_file_tracking("a.kt", "fun f() {}\n", "fun f() { }\n", &[("a.kt:f", "changed a.kt:f")]);
    let cases = [("a.md:One, two", "unchanged"), ("a.md:Three", "changed a.md:Three")];
    check_file_tracking("a.md", "# One, two\na\n# Three\nb\n", "# New\n# One, two\na\n# Three\nc\n", &cases);
    let cases = [("a.py:1", "moved a.py:2"), ("a.py:2", "changed a.py:3")];
    check_file_tracking("a.py", "# one\n# two\nx = 1\n", "y = 1\n# one\n# three\nx = 1\n", &cases);
}

#[test]
fn a_directory_is_as_fresh_as_its_files() {
    let before = [("d/a.py", "x = 'a'\n"), ("e/a.py", "x = 1\n"), ("f/a.py", "y = 1\n")];
    let after = [("d/a.py", "x = \"a\"\n"), ("e/a.py", "x = 1\n"), ("e/b.py", "z = 2\n")];
    check_tracking(&before, &after, &[("d", "cosmetic d"), ("e/", "changed e/"), ("f", "gone")]);
}

#[test]
fn a_citation_that_was_broken_is_never_fresh() {
    let cases = [("a.py:99", "unknown"), ("a.py:nothing", "unknown"), ("../a.py", "unknown"), ("z.py:1", "unknown")];
    check_tracking(&[("a.py", CLIENT)], &[("a.py", CLIENT), ("b.py", "")], &cases);
}

#[test]
fn files_past_the_limits_are_compared_as_text() {
    let deep = format!("x = {}1{}\n", "(".repeat(50_000), ")".repeat(50_000));
    check_file_tracking("a.py", &deep, &format!("y = 1\n{deep}"), &[("a.py:1", "moved a.py:2")]);
    let chain = format!("x{};\n", ".f()".repeat(50_000));
    check_file_tracking("a.ts", &chain, &format!("y();\n{chain}"), &[("a.ts:1", "moved a.ts:2")]);
}

proptest! {
    #![proptest_config(build_proptest_config())]

    /// Lookups by line rely on the order, and a word is sliced from the text.
    #[test]
    fn the_tokens_of_any_text_are_in_order(
        path in select(&["a.py", "a.tsx", "a.rs", "a.go", "a.txt"][..]),
        pieces in vec(select(PIECES), 0..40),
    ) {
        let text = pieces.concat();
        let tokens = Tokens::from_source(path, &text).all;
        prop_assert!(tokens.is_sorted_by_key(|token| token.line) && tokens.is_sorted_by_key(|token| token.end));
        prop_assert!(tokens.iter().all(|token| token.line <= token.end && text.get(token.word.clone()).is_some()));
    }
}

const PIECES: &[&str] = &[
    "\n", "\r\n", "    ", "(", ")", "{", "}", ",", ";", ":", "'", "\"\"\"", "f'{é}'", "`", "#", "//", "\\", "é", "x",
    " = ", "if x", "else", "def f():", "@d", " => ", "<a>", "</a>", "{\" \"}", " and ", "\u{feff}",
];
