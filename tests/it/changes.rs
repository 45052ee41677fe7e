//! `diff` and `history`.

use serde_json::{Value, json};

use crate::sample::{APP, APP_PATH, GET_PROMPT, LIST_PROMPTS, MANIFEST, build_app_source, create_client};
use crate::support::Sandbox;

fn collect_changes(result: &Value) -> Value {
    let changes = result["changes"].as_array().unwrap().iter();
    changes.map(|it| json!([it["commit"], it["row"], it["was"], it["now"]])).collect()
}

#[test]
fn diff_gives_a_changed_row_with_its_cause() {
    let sandbox = Sandbox::new();
    let to = create_client(&sandbox, &[]).commit_files(&[(APP_PATH, &build_app_source(&[LIST_PROMPTS]))]);
    let diff =
        sandbox.run_cli(&["diff", "notes", "HEAD~1", "main", "--format", "json"]).assert_exit_code(1).parse_json();
    assert_eq!(collect_changes(&diff), json!([[to, "prompts", "unsupported", "partial"]]));
    let text = sandbox.run_cli(&["diff", "notes", "main", "HEAD~1"]).assert_exit_code(1).stdout;
    assert!(text.contains("prompts  ◐ partial → ○ unsupported") && text.contains("- notes/app.py:13"), "{text}");
}

#[test]
fn moved_code_is_no_difference_but_a_recorded_fact_is() {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    repo.commit_files(&[(APP_PATH, &format!("# Moved.\n\n{APP}"))]);
    assert!(
        sandbox
            .run_cli(&["diff", "notes", "HEAD~1", "HEAD"])
            .assert_exit_code(0)
            .stdout
            .contains("No row, fact or finding")
    );
    repo.commit_files(&[("pyproject.toml", &MANIFEST.replace("1.25.0", "1.26.0"))]);
    let diff =
        sandbox.run_cli(&["diff", "notes", "HEAD~1", "HEAD", "--format", "json"]).assert_exit_code(1).parse_json();
    let fact = &diff["facts"][0];
    assert_eq!((collect_changes(&diff), &fact["fact"]), (json!([]), &json!("metadata.sdk.declared")));
    assert_eq!((&fact["was"], &fact["now"]), (&json!("==1.25.0"), &json!("==1.26.0")));
    sandbox.run_cli(&["diff", "notes", "HEAD", "nowhere"]).assert_error(&["nowhere"]);
}

#[test]
fn history_names_first_parent_commits_and_their_first_release() {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    repo.run_git(&["tag", "v1.0.0"]);
    let listed = repo.commit_files(&[(APP_PATH, &build_app_source(&[LIST_PROMPTS]))]);
    repo.run_git(&["tag", "v1.1.0-rc.1"]);
    repo.commit_files(&[("README.md", "Notes\n")]);
    repo.run_git(&["tag", "-a", "-m", "Release", "v1.1.0"]);
    repo.run_git(&["checkout", "-q", "-b", "side"]);
    repo.commit_files(&[(APP_PATH, &build_app_source(&[LIST_PROMPTS, GET_PROMPT]))]);
    repo.run_git(&["checkout", "-q", "main"]);
    repo.run_git(&["merge", "-q", "--no-ff", "--no-commit", "side"]);
    let merged = repo.commit_files(&[]);
    let history = |args: &[&str]| {
        sandbox.run_cli(&[&["history", "notes", "--format", "json"], args].concat()).assert_exit_code(0).parse_json()
    };

    let all = history(&[]);
    let (first, second) =
        (json!([listed, "prompts", "unsupported", "partial"]), json!([merged, "prompts", "partial", "full"]));
    assert_eq!(collect_changes(&all), json!([first, second]));
    assert_eq!((&all["steps"][0]["tag"], &all["steps"][1]["tag"]), (&json!("v1.1.0"), &Value::Null));
    assert_eq!((&all["commits"], &all["commitsRead"]), (&json!(4), &json!(3)));
    assert_eq!(collect_changes(&history(&["prompts", "--since", "v1.1.0"])), json!([second]));
    assert_eq!(collect_changes(&history(&["--rev", "v1.1.0"])), json!([first]));
    assert_eq!(history(&["tools"])["rows"], json!([{"row": "tools", "status": "full"}]));
    let text = sandbox.run_cli(&["history", "notes", "prompts"]).assert_exit_code(0).stdout;
    assert!(text.contains(&format!("{}  2026-01-02  v1.1.0  Commit 2", &listed[..8])), "{text}");
    sandbox.run_cli(&["history", "notes", "promts"]).assert_error(&["unknown row", "prompts"]);
}

#[test]
fn skipping_commits_gives_the_answers_of_reading_each() {
    let sandbox = Sandbox::new();
    let repo = sandbox.create_repo("notes");
    let helper = "async def browse(session):\n    await session.list_resources()\n";
    let passes = APP.replace("import asyncio", "import asyncio\nfrom notes import hooks");
    let passes = passes.replace("await session.initialize()", "await hooks.ready(session)");
    repo.commit_files(&[("README.md", "Notes\n")]);
    repo.commit_files(&[("pyproject.toml", MANIFEST), (APP_PATH, &passes), ("notes/__init__.py", "")]);
    repo.commit_files(&[("notes/helper.py", helper)]);
    // The next files never mention MCP, yet they decide whether the helper is called with a session.
    repo.commit_files(&[(
        "notes/hooks.py",
        "from notes.helper import browse\n\nasync def ready(it):\n    await browse(it)\n",
    )]);
    repo.commit_files(&[("notes/colours.py", "RED = 1\n")]);
    repo.commit_files(&[("notes/hooks.py", "async def ready(it):\n    pass\n")]);
    repo.remove_file(APP_PATH).commit_files(&[]);
    for scope in [".", "notes"] {
        let args = ["history", "notes", "--path", scope, "--format", "json"];
        let (fast, each) = (
            sandbox.run_cli(&args).parse_json(),
            sandbox.run_cli(&[&args[..], &["--exhaustive"]].concat()).parse_json(),
        );
        assert_eq!((collect_changes(&fast), &fast["steps"]), (collect_changes(&each), &each["steps"]));
        assert_eq!(fast["steps"].as_array().unwrap().len(), 4, "{fast:#}");
        assert!(fast["commitsRead"].as_u64() < each["commitsRead"].as_u64());
    }
}

#[test]
fn a_long_history_gives_the_same_bytes_at_any_number_of_jobs() {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    let mut change_commits = Vec::new();
    for number in 1..=70 {
        // Changes on both sides of the points at which the commits are shared out among threads.
        if [1, 32, 33, 64, 70].contains(&number) {
            let statements = if change_commits.len() % 2 == 0 { &[LIST_PROMPTS][..] } else { &[] };
            change_commits.push(json!(repo.commit_files(&[(APP_PATH, &build_app_source(statements))])));
        } else {
            repo.commit_files(&[]);
        }
    }
    let history = |jobs| sandbox.run_cli(&["history", "notes", "--format", "json", "--jobs", jobs]).assert_exit_code(0);
    let one = history("1");
    let found: Vec<Value> =
        one.parse_json()["steps"].as_array().unwrap().iter().map(|step| step["commit"].clone()).collect();
    assert_eq!((found, one.stdout), (change_commits, history("4").stdout));
}

#[test]
fn a_gap_in_the_analysis_is_not_a_changed_status() {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    let app = build_app_source(&["await extra.run(session)"])
        .replace("import asyncio", "import asyncio\nfrom notes import extra");
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n";
    repo.commit_files(&[(APP_PATH, &app), ("notes/extra.py", pointer)]);
    let read = sandbox.run_cli(&["read", "notes", "--format", "json"]).parse_json();
    assert_eq!(
        read["rows"].as_array().unwrap().iter().find(|it| it["row"] == "prompts").unwrap()["status"],
        "untested"
    );
    let diff = sandbox.run_cli(&["diff", "notes", "HEAD~1", "HEAD", "--format", "json"]).assert_exit_code(0);
    assert_eq!(collect_changes(&diff.parse_json()), json!([]));

    let decided = repo.commit_files(&[("notes/extra.py", &format!("async def run(session):\n    {LIST_PROMPTS}\n"))]);
    let history = sandbox.run_cli(&["history", "notes", "--format", "json"]).assert_exit_code(0).parse_json();
    assert_eq!(collect_changes(&history), json!([[decided, "prompts", "unsupported", "partial"]]));
}

#[test]
fn history_names_a_release_of_the_clients_own_package() {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    repo.commit_files(&[(APP_PATH, &build_app_source(&[LIST_PROMPTS]))]);
    repo.run_git(&["tag", "agent==3.0.0"]);
    repo.commit_files(&[("README.md", "Notes\n")]);
    repo.run_git(&["tag", "notes==1.1.0"]);
    assert_eq!(
        sandbox.run_cli(&["history", "notes", "--format", "json"]).parse_json()["steps"][0]["tag"],
        "notes==1.1.0"
    );
}

#[test]
fn a_history_that_starts_after_its_end_is_an_error() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &[]).commit_files(&[(APP_PATH, &build_app_source(&[LIST_PROMPTS]))]);
    sandbox.run_cli(&["history", "notes", "--since", "HEAD", "--rev", "HEAD~1"]).assert_error(&["HEAD is later than"]);
    sandbox.run_cli(&["history", "notes", "--since", "HEAD"]).assert_exit_code(0);
}
