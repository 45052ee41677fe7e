//! The rows about a tool's result, the notes on behaviour and their findings, in each output.

use serde_json::{Value, json};

use crate::fixtures::{Fixture, as_str, collect_statuses, iter_array};

const MAIN: &str = "main.py";
const LIST_TOOLS: &str = "await session.list_tools()";

fn get_reason<'a>(report: &'a Value, id: &str) -> &'a str {
    as_str(&iter_array(&report["rows"]).find(|row| row["row"] == id).unwrap()["reason"])
}

fn list_finding_kinds(report: &Value) -> Vec<&str> {
    iter_array(&report["findings"]).map(|finding| as_str(&finding["kind"])).collect()
}

#[test]
fn explain_shows_the_route_of_each_field() {
    let fixture = Fixture::new("python/result-structured-first");
    let text = fixture.sandbox.run_cli(&["explain", "client", "tools.result"]).assert_exit_code(0).stdout;
    let get_section = |id: &str| text.split("\n─").find(|section| section.contains(&format!("{id}  "))).unwrap();
    let structured = get_section("tools.result.structuredContent");
    let offsets = ["has the result", "tests `structuredContent`", "hands structuredContent to the model"]
        .map(|note| structured.find(note).unwrap_or_else(|| panic!("{note:?} is not in {structured}")));
    assert!(offsets.is_sorted(), "{structured}");
    assert!(get_section("tools.result._meta").contains("last place on the traced route that has _meta"), "{text}");

    let page = fixture.sandbox.run_cli(&["read", "client", "--format", "html"]).assert_exit_code(0).stdout;
    assert!(page.contains("hands structuredContent to the model"));
}

#[test]
fn a_displaced_field_states_its_condition() {
    let report = Fixture::new("python/result-structured-first").commit_and_read();
    assert_eq!(
        get_reason(&report, "tools.result.content"),
        "Text blocks reach the model only when structuredContent is absent."
    );
    assert_eq!(list_finding_kinds(&report), ["displaced-field"]);
    let report = Fixture::new("python/result-text-first").commit_and_read();
    assert!(get_reason(&report, "tools.result.structuredContent").contains("only when content is empty"));
}

#[test]
fn a_field_behind_a_setting_is_opt_in() {
    let fixture = Fixture::new("python/result-structured-first");
    fixture.replace_text(MAIN, "import json\n", "import json\nimport os\n");
    fixture.replace_text(
        MAIN,
        "if result.structuredContent is",
        "if os.environ.get(\"JSON\") and result.structuredContent is",
    );
    let statuses = collect_statuses(&fixture.commit_and_read());
    assert_eq!([&statuses["tools.result.content"], &statuses["tools.result.structuredContent"]], ["full", "opt-in"]);
}

#[test]
fn a_result_that_reaches_no_model_is_untested() {
    let fixture = Fixture::new("python/result-envelope");
    fixture.replace_text(MAIN, "\"role\": \"tool\", ", "");
    let statuses = collect_statuses(&fixture.commit_and_read());
    for field in ["content", "structuredContent", "isError", "media", "_meta"] {
        assert_eq!(statuses[&format!("tools.result.{field}")], "untested", "{field}");
    }
    assert_eq!(statuses["tools.result.audience"], "unsupported");
}

#[test]
fn a_wrapper_library_converts_the_result() {
    let report = Fixture::new("python/langchain").commit_and_read();
    assert_eq!(collect_statuses(&report)["tools.result.media"], "partial");
    assert!(get_reason(&report, "tools.result.structuredContent").contains("artifact"));
}

#[test]
fn a_note_says_whether_a_list_follows_its_cursor() {
    let first_page = Fixture::new("python/result-envelope");
    first_page.replace_text(MAIN, LIST_TOOLS, "print((await session.list_tools()).tools)");
    let report = first_page.commit_and_read();
    assert!(get_reason(&report, "tools").ends_with("tools/list reads one page and ignores nextCursor."));
    assert_eq!(list_finding_kinds(&report), ["single-page"]);

    let all_pages = Fixture::new("python/result-envelope");
    let statements = [
        "cursor = None",
        "while page := await session.list_tools(cursor):",
        "    print(page.tools)",
        "    cursor = page.nextCursor",
    ];
    all_pages.replace_text(MAIN, LIST_TOOLS, &statements.join("\n            "));
    let report = all_pages.commit_and_read();
    assert!(get_reason(&report, "tools").ends_with("tools/list follows its cursor."));
    assert!(list_finding_kinds(&report).is_empty());
}

#[test]
fn resources_without_a_tool_are_a_finding() {
    let fixture = Fixture::new("python/result-text-only");
    let statements = [LIST_TOOLS, "await session.list_resources()", "await session.list_resource_templates()"];
    fixture.replace_text(MAIN, LIST_TOOLS, &statements.join("\n            "));
    let report = fixture.commit_and_read();
    assert_eq!(list_finding_kinds(&report), ["not-model-initiated"]);
    assert!(get_reason(&report, "resources").contains("Resource templates are listed too. By default only a person"));
}

#[test]
fn sse_in_an_error_handler_is_a_fallback() {
    let report = Fixture::new("typescript/sse-after-streamable-http").commit_and_read();
    assert!(get_reason(&report, "transports.sse").ends_with("It is the fallback when streamable HTTP fails."));
}

#[test]
fn a_hand_written_handshake_may_declare_what_nothing_serves() {
    let fixture = Fixture::new("python/hand-written");
    fixture.replace_text("shell.py", "{\"roots\": {}}", "{\"roots\": {\"listChanged\": True}, \"sampling\": {}}");
    let report = fixture.commit_and_read();
    let unserved = iter_array(&report["findings"]).filter(|finding| finding["kind"] == "declared-not-served");
    assert_eq!(
        unserved.map(|finding| as_str(&finding["rows"][0])).collect::<Vec<_>>(),
        ["sampling", "roots.listChanged"]
    );
}

#[test]
fn an_entry_has_details_in_the_shape_of_the_schema() {
    let read_entry = |name: &str| {
        let args = ["read", "client", "--id", "client", "--format", "registry"];
        Fixture::new(name).sandbox.run_cli(&args).assert_exit_code(0).parse_json()["client"].take()
    };
    let entry = read_entry("python/result-text-first");
    assert_eq!(entry["tools"]["result"]["status"], "full");
    assert_eq!(entry["tools"]["result"]["_meta"]["status"], "partial");
    assert_eq!(entry["authentication"]["oauth"]["status"], "unsupported");
    assert!(entry["authentication"]["oauth"].get("pkce").is_none());

    let oauth = &read_entry("python/fastmcp")["authentication"]["oauth"];
    assert_eq!((&oauth["pkce"], &oauth["grantTypes"]), (&json!(true), &json!(["authorization_code", "refresh_token"])));
}

#[test]
fn a_field_beyond_the_fact_budget_is_untested() {
    let fixture = Fixture::new("python/result-text-only");
    let copies: String = (0..1_000).map(|index| format!("    copy{} = copy{index}\n", index + 1)).collect();
    fixture.replace_text(
        MAIN,
        "    texts = []\n",
        &format!("    copy0 = result.meta\n{copies}    texts = [copy1000]\n"),
    );
    let report = fixture.commit_and_read();
    let row = iter_array(&report["rows"]).find(|row| row["row"] == "tools.result._meta").unwrap();
    assert_eq!((&row["status"], &row["gaps"][0]["kind"]), (&json!("untested"), &json!("budget")));
}

#[test]
fn a_reader_beyond_the_call_depth_is_untested() {
    let fixture = Fixture::new("python/result-text-only");
    let define = |index| {
        format!("def read_resource{}(session, uri):\n    return read_resource{index}(session, uri)\n\n\n", index + 1)
    };
    let callers: String = (0..9).map(define).collect();
    let request = "def read_resource0(session: ClientSession, uri):\n    return session.read_resource(uri)\n\n\n";
    fixture.replace_text(MAIN, "session.read_resource(input())", "read_resource9(session, input())");
    fixture.replace_text(MAIN, "async def main", &format!("{request}{callers}async def main"));
    let report = fixture.commit_and_read();
    let row = iter_array(&report["rows"]).find(|row| row["row"] == "bonusFeatures.modelInitiatedResourceRead").unwrap();
    assert_eq!((&row["status"], &row["gaps"][0]["kind"]), (&json!("untested"), &json!("budget")));
}

#[test]
fn notes_state_a_truncation_limit_and_a_setting() {
    let report = Fixture::new("python/result-in-a-scheduled-converter").commit_and_read();
    assert!(get_reason(&report, "tools.result.content").ends_with("Long text is truncated, with a limit of 20000."));
    let report = Fixture::new("python/result-by-setting").commit_and_read();
    assert!(get_reason(&report, "tools.result._meta").starts_with("Off by default. With `RICH_RESULTS` changed:"));
}
