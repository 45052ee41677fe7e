//! `sweep --search` and `sweep --write`.

use serde_json::json;

use super::{Scenario, join_fields};
use crate::sample::{APP, APP_PATH, MANIFEST};

#[test]
fn search_covers_shipped_code_settings_and_changelogs() {
    let files = [
        ("src/a.zig", "const x = 1;\r\nconst lazy_start = true;\r\n"),
        ("config/default.yaml", "lazyStart: true\n"),
        ("CHANGELOG.md", "- Lazy start.\n"),
        ("tests/test_a.py", "lazy_start\n"),
        ("package-lock.json", "\"lazy-start\"\n"),
        ("README.md", "Lazy start.\n"),
    ];
    let scenario = Scenario::new(&files, &[]);
    let args = ["sweep", "--search", "(?i)lazy.?start", "absent", "--format", "json"];
    let client = &scenario.run_cli(&args).assert_exit_code(0).parse_json()["clients"][0];
    let expected = ["code src/a.zig:2", "settings config/default.yaml:1", "changelog CHANGELOG.md:1"];
    assert_eq!(join_fields(&client["matches"], &["kind", "path"]), expected);
    assert_eq!(client["counts"], json!({"code": 1, "settings": 1, "changelog": 1}));
    assert!(scenario.run_cli(&["sweep", "--search", "true;$"]).stdout.contains("const lazy_start = true;\n"));
    scenario.run_cli(&["sweep", "--search", "("]).assert_error(&["unclosed group"]);
    scenario.run_cli(&["sweep"]).assert_error(&["ROW|--search"]);
}

#[test]
fn write_adds_only_the_swept_row_and_replaces_no_record() {
    let scenario = Scenario::new(&[("pyproject.toml", MANIFEST), (APP_PATH, APP)], &[]);
    scenario.record_entry(json!({"prompts": {"status": "full"}}));
    scenario.run_cli(&["sweep", "prompts", "--write"]).assert_exit_code(1);
    let output = scenario.run_cli(&["sweep", "tools", "--write"]).assert_exit_code(0).stdout;
    assert!(output.contains("written") && output.contains("cards need regenerating"), "{output}");
    let entry = &scenario.read_clients()["app"];
    assert_eq!(entry.as_object().unwrap().keys().collect::<Vec<_>>(), ["tools", "prompts", "metadata"]);
    assert_eq!((&entry["tools"]["status"], &entry["prompts"]), (&json!("full"), &json!({"status": "full"})));
    scenario.run_cli(&["verify", "--citations-only"]).assert_exit_code(0);
}

#[test]
fn a_row_without_a_rule_for_the_clients_sdk_is_untested() {
    let app = APP.replace("await session.initialize()", "await session.unsubscribe_resource('file:///a')");
    let scenario = Scenario::new(&[("pyproject.toml", MANIFEST), (APP_PATH, &app)], &[]);
    let message = r#"messages = [{ method = "acme/forget", from = "client", era = "handshake" }]"#;
    scenario.sandbox.write_file("rules/revisions.toml", message);
    scenario
        .sandbox
        .write_file("rules/capabilities.toml", "[\"bonusFeatures.forget\"]\nfull.all = [\"sends acme/forget\"]\n");
    let sweep = || {
        let args = ["sweep", "bonusFeatures.forget", "--rules", "rules", "--write", "--format", "json"];
        scenario.run_cli(&args).assert_exit_code(0).parse_json()["clients"][0].clone()
    };
    assert_eq!((&sweep()["derived"], &sweep()["written"]), (&json!("untested"), &json!(false)));
    let surface = r#"surfaces = [{ on = "client", call = "unsubscribe_resource", sends = "acme/forget" }]"#;
    scenario.sandbox.write_file("rules/sdks/mcp.toml", format!("name = \"mcp\"\n{surface}\n"));
    assert_eq!(sweep()["derived"], "full");
}
