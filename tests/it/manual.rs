//! The README, help, completions, the manual page and the published schemas.

use std::path::Path;

use crate::support::Sandbox;

const COMMANDS: [&str; 12] =
    ["read", "explain", "diff", "history", "verify", "show", "stale", "repin", "sweep", "publish", "model", "cache"];

fn get_doc_path(file: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(file)
}

#[test]
fn every_command_is_in_the_help_the_completions_the_manual_and_the_usage_page() {
    let sandbox = Sandbox::new();
    let output = |args: &[&str]| sandbox.run_cli(args).assert_exit_code(0).stdout;
    let (help, fish, manual) = (output(&["--help"]), output(&["completions", "fish"]), output(&["man"]));
    let usage = std::fs::read_to_string(get_doc_path("usage.md")).unwrap();
    assert!(help.contains("Exit status:") && manual.contains(".TH mcp-evidence 1"));
    for command in COMMANDS {
        assert!(help.contains(&format!("\n  {command} ")) && fish.contains(&format!("-a \"{command}\"")), "{command}");
        assert!(output(&["man", command]).contains(&format!(".TH mcp-evidence-{command} 1")), "{command}");
        assert!(usage.contains(&format!("`{command}")), "{command}");
    }
    sandbox.run_cli(&["man", "raed"]).assert_error(&["unknown command `raed`", "read"]);
}

#[test]
fn the_readme_shows_real_output() {
    let readme = std::fs::read_to_string(get_doc_path("../README.md")).unwrap();
    let documented = readme.split("```text").nth(1).unwrap().split("```").next().unwrap();
    let sandbox = Sandbox::new();
    let client = get_doc_path("../fixtures/python/notes-agent");
    let output = sandbox.run_cli(&["read", client.to_str().unwrap()]).assert_exit_code(0).stdout;
    for line in documented.lines().filter(|line| *line != "…") {
        let (expected_text, location) = line.split_once("fixtures/python/notes-agent/").unwrap_or((line, ""));
        assert!(
            output.lines().any(|real| real.starts_with(expected_text) && real.ends_with(location)),
            "{line}\n{output}"
        );
    }
}

#[test]
fn the_published_schemas_are_current() {
    for (command, schema) in mcp_evidence::testing::generate_schemas() {
        let path = get_doc_path(&format!("schema/{command}.json"));
        let current = serde_json::to_string_pretty(&schema).unwrap() + "\n";
        if std::env::var_os("UPDATE_SCHEMAS").is_some() {
            std::fs::write(&path, &current).unwrap();
        }
        let published = std::fs::read_to_string(&path).unwrap_or_default().replace("\r\n", "\n");
        assert!(published == current, "{} is out of date; run this test with UPDATE_SCHEMAS=1", path.display());
    }
}

#[test]
fn the_help_of_show_lists_no_client_option() {
    let help = Sandbox::new().run_cli(&["show", "--help"]).assert_exit_code(0).stdout;
    assert!(help.contains("--repo") && !help.contains("--client"), "{help}");
}
