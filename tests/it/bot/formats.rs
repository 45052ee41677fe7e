//! The work list as Markdown, annotations and SARIF: untrusted text is escaped, and GitHub's limits hold.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{Scenario, create_half_stale_scenario};
use crate::support::RunOutput;

const MARKUP: &str = "@octocat [x](https://a.invalid) <img> ``` 100% {0}";

/// Its file's name, its claim and its code all hold markup.
fn create_markup_scenario() -> Scenario {
    let (file, code) = ("a `b` @c%.txt", format!("```\n::error::{MARKUP}\n</details>\u{1b}[31m\n"));
    let scenario = Scenario::new(&[(file, &code)], &[(&format!("{MARKUP}\n::warning::x"), file)]);
    scenario.client.commit_files(&[(file, &format!("{code}````\n# {MARKUP}\n"))]);
    scenario
}

/// A scenario with `n` changed files, each with a long diff.
pub fn create_large_scenario(n: usize) -> Scenario {
    let names: Vec<String> = (0..n).map(|index| format!("{index}-{}.txt", "x".repeat(100))).collect();
    let [before, after] = ["é", "ü"].map(|letter| format!("{}\n", letter.repeat(200)).repeat(30));
    let files = |text| names.iter().map(|name| (name.as_str(), text)).collect::<Vec<(&str, &str)>>();
    let scenario =
        Scenario::new(&files(&before), &names.iter().map(|it| (it.as_str(), it.as_str())).collect::<Vec<_>>());
    scenario.client.commit_files(&files(&after));
    scenario
}

#[test]
fn untrusted_text_is_always_code_in_markdown() {
    let markdown = create_markup_scenario().run_cli(&["stale", "--format", "markdown"]).assert_exit_code(1).stdout;
    let (mut is_code, mut outside) = (false, String::new());
    for event in Parser::new_ext(&markdown, Options::all()) {
        match event {
            Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => is_code = !is_code,
            Event::Start(Tag::Link { dest_url, .. }) => {
                assert!(dest_url.starts_with("https://github.com/acme/app/blob/"))
            }
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) if !is_code => outside += &text,
            _ => {}
        }
    }
    assert!(markdown.contains("@octocat") && !markdown.contains('\u{1b}'), "{markdown}");
    assert!(!outside.contains(['@', '%', '`']) && outside.matches("</details>").count() == 1, "{outside}");
}

#[test]
fn an_annotation_is_one_line_and_points_to_the_registry_line() {
    let (scenario, head) = create_half_stale_scenario();
    let line = scenario
        .sandbox
        .read_file("registry/data/clients.json")
        .lines()
        .position(|it| it.contains("a.py:5-6"))
        .unwrap()
        + 1;
    let expected = format!(
        "::warning title=The code changed%2C and the source cannot settle the claim,file=data/clients.json,line={line},\
         endLine={line}::app: a.py:5-6%0Ain a.py:edit%0Achanged: the code changed%0Acited for bonusFeatures.edited\
         %0A{} (in no release): Commit 2\nmcp-evidence: 1 item to look at\n",
        &head[..8]
    );
    assert_eq!(scenario.run_cli(&["stale", "--format", "github"]).assert_exit_code(1).stdout, expected);
    let scenario = create_markup_scenario();
    let unusual = scenario.run_cli(&["stale", "--format", "github", "--base", &scenario.pin]).stdout;
    assert!(
        unusual.lines().count() == 2 && unusual.contains("file=a `b` @c%25.txt::") && unusual.contains("100%25"),
        "{unusual}"
    );
}

#[test]
fn sarif_has_a_rule_and_a_location_for_each_result_and_no_links() {
    let scenario = create_markup_scenario();
    let sarif =
        scenario.run_cli(&["stale", "--format", "sarif", "--base", &scenario.pin]).assert_exit_code(1).parse_json();
    let (run, result) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    assert_eq!((&sarif["version"], &result["ruleId"]), (&"2.1.0".into(), &run["tool"]["driver"]["rules"][0]["id"]));
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "a%20%60b%60%20%40c%25.txt");
    let message = result["message"]["text"].as_str().unwrap();
    assert!(message.contains(r"\[x\](") && message.contains("{{0}}"), "{message}");
}

#[test]
fn annotations_and_the_summary_are_truncated_to_github_limits() {
    let scenario = create_large_scenario(60);
    scenario.sandbox.write_file("summary.md", "An earlier step.\n".repeat(55_000));
    let path = scenario.sandbox.get_path("summary.md");
    let stdout =
        RunOutput::capture(scenario.build_command(&["stale", "--format", "github"]).env("GITHUB_STEP_SUMMARY", path))
            .assert_exit_code(1)
            .stdout;
    assert!(stdout.matches("::warning ").count() == 10 && stdout.contains("50 annotations left out"), "{stdout}");
    let summary = scenario.sandbox.read_file("summary.md");
    assert!(summary.len() <= 1 << 20 && summary.contains("Left out to fit GitHub's limit"));
    assert_eq!(summary.matches("cited for").count(), 60);
}
