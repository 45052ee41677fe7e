//! Snapshots of each command's output on the sample client. Run with `INSTA_UPDATE=always` to accept a change.

use regex::Regex;

use crate::sample::{APP_PATH, LIST_PROMPTS, build_app_source, create_client};
use crate::support::Sandbox;

/// Creates a registry pinned to the sample client's first commit, and a second commit that edits a cited line.
fn create_sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let repo = create_client(&sandbox, &[]);
    sandbox.write_file("data/clients.json", "{}\n");
    sandbox.run_cli(&["read", "./notes", "--offline", "--write"]).assert_exit_code(0);
    let source = build_app_source(&[LIST_PROMPTS]).replace("list_tools()", "list_tools(cursor=None)");
    repo.commit_files(&[(APP_PATH, &source)]);
    sandbox
}

/// Compares the stdout of `command` with the snapshot `name`, after redacting today's date and the tool's version.
#[track_caller]
fn assert_output(name: &str, command: &str, exit_code: i32) {
    let args: Vec<_> = command.split(' ').chain(["--offline"]).collect();
    let stdout = create_sandbox().run_cli(&args).assert_exit_code(exit_code).stdout;
    let stdout =
        Regex::new(r"(` on|last-updated:|Last read \|) \d{4}-\d\d-\d\d").unwrap().replace_all(&stdout, "$1 [today]");
    let stdout = stdout.replace(concat!("mcp-evidence ", env!("CARGO_PKG_VERSION")), "mcp-evidence [version]");
    insta::with_settings!({ prepend_module_to_snapshot => false }, {
        insta::assert_snapshot!(name, stdout, command);
    });
}

/// Defines one test for each `name: command => exit code`.
macro_rules! snapshot_tests {
    ($($name:ident: $command:literal => $exit_code:literal,)*) => {$(
        #[test]
        fn $name() {
            assert_output(stringify!($name), $command, $exit_code);
        }
    )*};
}

snapshot_tests! {
    read_table: "read ./notes" => 0,
    read_card: "read ./notes --format card" => 0,
    explain_supported_row: "explain ./notes tools" => 0,
    explain_absent_row: "explain ./notes sampling" => 0,
    diff_table: "diff ./notes HEAD~1 HEAD" => 1,
    history_table: "history ./notes prompts" => 0,
    verify_table: "verify --repo notes=notes" => 0,
    show_table: "show notes tools --repo notes=notes" => 0,
    sweep_table: "sweep tools --repo notes=notes" => 0,
    stale_table: "stale --repo notes=notes --head main" => 1,
    stale_markdown: "stale --repo notes=notes --head main --format markdown" => 1,
}
