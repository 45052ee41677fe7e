//! An edit to a client moves exactly the rows that it should.

use std::fs;

use regex::{Captures, Regex};
use serde_json::Value;

use crate::fixtures::{Fixture, as_str, collect_statuses, iter_array};

const PYTHON: &str = "python/notes-agent";
const TYPESCRIPT: &str = "typescript/editor";
const RUST: &str = "rust/terminal";
const GO: &str = "go/assistant";
const CSHARP: &str = "csharp/assistant";
const JAVA: &str = "java/assistant";

/// The rows that differ, each as `row: new status`.
fn diff_statuses(before: &Value, after: &Value) -> Vec<String> {
    let (before, after) = (collect_statuses(before), collect_statuses(after));
    let gone = before.keys().filter(|row| !after.contains_key(*row)).map(|row| format!("{row}: no row"));
    let changed = after.iter().filter(|(row, status)| before.get(*row) != Some(status) && *row != "protocol.mrtr");
    changed.map(|(row, status)| format!("{row}: {status}")).chain(gone).collect()
}

/// An edit, as a file, a text in it and what replaces that text; then the rows that it moves.
type Mutation<'a> = (&'a str, &'a str, &'a str, &'a [&'a str]);

fn check_mutations(name: &str, mutations: &[Mutation]) {
    let fixture = Fixture::new(name);
    let before = fixture.commit_and_read();
    let mut mismatches = Vec::new();
    for (file, old, new, expected) in mutations {
        let source = fixture.read_source(file);
        fixture.replace_text(file, old, new);
        let actual = diff_statuses(&before, &fixture.commit_and_read());
        mismatches.extend(
            (actual != *expected).then(|| format!("{file}: {old:?} to {new:?}: got {actual:?}, expected {expected:?}")),
        );
        fixture.repo.write_file(file, source);
    }
    assert!(mismatches.is_empty(), "\n{}\n", mismatches.join("\n"));
}

#[test]
fn python_mutations_change_the_expected_rows() {
    let [config, connection, chat] = ["config", "connection", "chat"].map(|name| format!("src/notes_agent/{name}.py"));
    let sampling = "sampling_callback=answer_sampling if settings.allow_sampling else None,";
    let uncalled = "async def daily(client: Client) -> None:\n    await client.get_prompt('daily')\n\n\ndef main(";
    check_mutations(
        PYTHON,
        &[
            (&connection, sampling, "", &["sampling: unsupported"]),
            (&config, "allow_sampling: bool = True", "allow_sampling: bool = False", &["sampling: opt-in"]),
            (&config, "share_notebook: bool = False", "share_notebook: bool = True", &["roots: full"]),
            (&chat, "await show_notes(client)", "pass", &["resources: unsupported"]),
            (&chat, "\\n{client.instructions or ''}", "", &["instructions: unsupported"]),
            (&chat, "def main(", uncalled, &[]),
            (
                &chat,
                "# Picking one would need client.get_prompt().",
                "await client.get_prompt('a')",
                &["prompts: full"],
            ),
            ("tests/test_templates.py", "assert template.messages", "await client.send_roots_list_changed()", &[]),
        ],
    );
}

#[test]
fn typescript_mutations_change_the_expected_rows() {
    let (hub, main) = ("src/mcp/hub.ts", "src/main.ts");
    let wiring = "this.client.setNotificationHandler(ToolListChangedNotificationSchema, () => this.refreshTools());";
    let uncalled = "louder() { return this.client.setLoggingLevel('debug'); }\n  async runTool(";
    let tested = "test('level', () => new Hub()['client'].setLoggingLevel('debug'));\ntest(";
    check_mutations(
        TYPESCRIPT,
        &[
            (hub, wiring, "", &["tools.listChanged: unsupported"]),
            (hub, "() => this.refreshTools()", "() => console.log('changed')", &["tools.listChanged: partial"]),
            (hub, "() => this.refreshTools()", "() => {}", &["tools.listChanged: unsupported"]),
            ("src/settings.ts", "allowSampling: false", "allowSampling: true", &["sampling: full"]),
            (main, "folder: (uri) => hub.addFolder(uri),", "", &["roots.listChanged: unsupported"]),
            (main, "  documents:", "  open: (uri) => hub.openDocument(uri),\n  documents:", &["resources: full"]),
            (hub, "async runTool(", uncalled, &[]),
            ("src/mcp/hub.test.ts", "test(", tested, &[]),
        ],
    );
}

#[test]
fn rust_mutations_change_the_expected_rows() {
    let (main, session) = ("src/main.rs", "src/session.rs");
    let uncalled =
        "async fn announce(&self) { self.service.notify_roots_list_changed().await; }\n pub async fn run_tool(";
    let tested = "mod tests {\n async fn announce(s: super::Session) { s.service.notify_roots_list_changed().await; }";
    let unserved = ["logging: unsupported", "roots: unsupported", "tools.listChanged: unsupported"];
    check_mutations(
        RUST,
        &[
            ("src/handler.rs", "impl ClientHandler for Pane", "impl Pane", &unserved),
            ("Cargo.toml", "default = []", "default = [\"snippets\"]", &["prompts: full"]),
            (main, "session.show_files().await?", "{}", &["resources: unsupported"]),
            (main, "tool =>", "\"debug\" => session.be_verbose().await?,\n tool =>", &["logging: full"]),
            (session, "pub async fn run_tool(", uncalled, &[]),
            (session, "mod tests {", tested, &[]),
        ],
    );
}

#[test]
fn go_mutations_change_the_expected_rows() {
    let (main, pool) = ("main.go", "internal/pool/pool.go");
    check_mutations(
        GO,
        &[
            (
                main,
                "pool.WithToolListener(",
                "pool.WithPromptListener(",
                &["prompts.listChanged: full", "tools.listChanged: unsupported"],
            ),
            (
                main,
                "chat(ctx, connection)",
                "chat(ctx, connection)\nconnection.ExpandTemplate(ctx, \"a\")",
                &["prompts: full"],
            ),
            (main, "openai.SystemMessage(server.Guidance())", "server.Guidance()", &["instructions: unsupported"]),
            (pool, "if config.AllowSampling", "if !config.AllowSampling", &["sampling: full"]),
            ("suggest.go", "go:build suggest", "go:build !suggest", &["completions: full"]),
            ("suggest.go", "go:build suggest", "go:build ignore", &["completions: unsupported"]),
        ],
    );
}

#[test]
fn csharp_mutations_change_the_expected_rows() {
    let (chat, connection) = ("src/Chat.cs", "src/Servers/Connection.cs");
    check_mutations(
        CSHARP,
        &[
            (connection, "AllowSampling { get; set; }", "AllowSampling { get; set; } = true;", &["sampling: full"]),
            (connection, "#if DEBUG", "#if !DEBUG", &["resources.subscribe: full"]),
            (connection, "TransportMode = HttpTransportMode.StreamableHttp,", "", &["transports.sse: full"]),
            (
                chat,
                "client.PrintFilesAsync()",
                "client.ExpandTemplateAsync(\"a\")",
                &["prompts: full", "resources: unsupported"],
            ),
        ],
    );
}

#[test]
fn java_mutations_change_the_expected_rows() {
    let [properties, controller] =
        ["ServerProperties", "ChatController"].map(|name| format!("src/main/java/com/example/assistant/{name}.java"));
    check_mutations(
        JAVA,
        &[
            (&properties, "boolean allowSampling;", "boolean allowSampling = true;", &["sampling: full"]),
            (
                &controller,
                "client.listPrompts()",
                "List.of(client.listPrompts(), connection.expandTemplate(\"a\"))",
                &["prompts: full"],
            ),
            (
                &controller,
                "var client =",
                "connection.onPromptChange(() -> { cache.clear(); });\nvar client =",
                &["prompts.listChanged: full"],
            ),
            (&controller, "SystemMessage.from(", "System.out.println(", &["instructions: unsupported"]),
        ],
    );
}

/// Renames each of `names` wherever it is a whole word, in paths and in files.
fn check_renaming(name: &str, names: &str) {
    let fixture = Fixture::new(name);
    let before = fixture.commit_and_read();
    let names: Vec<_> = names.split_whitespace().collect();
    // The SDK's own paths are matched whole, so that they stay as they are.
    let pattern = Regex::new(r#"@modelcontextprotocol/[^"]*|from mcp\S*|use rmcp[^;]*|\w+"#).unwrap();
    let rename_word = |word: &Captures| match names.iter().position(|name| *name == &word[0]) {
        Some(index) if word[0].starts_with(char::is_uppercase) => format!("Zq{index}"),
        Some(index) => format!("zq{index}"),
        None => word[0].to_owned(),
    };
    for file in fixture.repo.run_git(&["ls-files"]).lines() {
        let source = fixture.read_source(file);
        fixture
            .repo
            .remove_file(file)
            .write_file(&pattern.replace_all(file, rename_word), &*pattern.replace_all(&source, rename_word));
    }
    assert_eq!(diff_statuses(&before, &fixture.commit_and_read()), [""; 0]);
}

#[test]
fn renaming_in_a_python_client_moves_nothing() {
    check_renaming(
        PYTHON,
        "notes_agent config connection handlers watch chat Settings settings load_settings allow_sampling \
         share_notebook open_transport connect Inbox inbox Listener listener receive answer_sampling list_notebooks \
         ask_model keep_fresh client answer show_notes show_templates follow_note main http listing",
    );
}

#[test]
fn renaming_in_a_typescript_client_moves_nothing() {
    check_renaming(
        TYPESCRIPT,
        "mcp hub Hub transport settings Settings DEFAULTS loadSettings allowSampling openTransport client start main \
         refreshTools runTool insertSnippet documentNames openDocument addFolder folders commands askModel",
    );
}

#[test]
fn renaming_in_a_rust_client_moves_nothing() {
    check_renaming(
        RUST,
        "handler session Session Pane palette service open show_tools run_tool show_files show_snippets be_verbose \
         snippets server context",
    );
}

#[test]
fn renaming_in_a_go_csharp_or_java_client_moves_nothing() {
    check_renaming(
        GO,
        "pool backend ToolNames Guidance Config AllowSampling Connection onTools Option Open decorator chat",
    );
    check_renaming(
        CSHARP,
        "Assistant Servers Connection IConnection ServerOptions AllowSampling OpenAsync Watch AskAsync Chat",
    );
    check_renaming(
        JAVA,
        "Connection ServerProperties allowSampling isAllowSampling createTransport storeTools ChatController",
    );
}

/// Every row's status with the lines that it cites.
fn describe_citations(read: &Value) -> Vec<String> {
    let describe = |row: &Value| {
        let locations: Vec<_> =
            iter_array(&row["chain"]).chain(iter_array(&row["evidence"])).map(|link| as_str(&link["path"])).collect();
        format!("{} {} {locations:?}", row["row"], row["status"])
    };
    iter_array(&read["rows"]).map(describe).collect()
}

#[test]
fn the_way_a_file_is_saved_changes_no_row_and_no_line() {
    for (name, extension, comment, indent) in [
        (PYTHON, ".py", "#", "    "),
        (TYPESCRIPT, ".ts", "//", "  "),
        (RUST, ".rs", "//", "    "),
        (GO, ".go", "//", "\t"),
        (CSHARP, ".cs", "//", "    "),
        (JAVA, ".java", "//", "    "),
    ] {
        let fixture = Fixture::new(name);
        let before = describe_citations(&fixture.commit_and_read());
        let listing = fixture.repo.run_git(&["ls-files"]);
        let files = listing.lines().filter(|file| file.ends_with(extension));
        let sources: Vec<_> = files.map(|file| (file, fixture.read_source(file))).collect();
        let check_form = |form: &str, save: &dyn Fn(&str) -> Vec<u8>| {
            for (file, source) in &sources {
                fs::write(fixture.repo.path.join(file), save(source)).unwrap();
            }
            assert_eq!(describe_citations(&fixture.commit_and_read()), before, "{name} with {form}");
        };
        check_form("CRLF", &|source| source.replace('\n', "\r\n").into());
        check_form("a BOM", &|source| format!("\u{feff}{source}").into());
        check_form("tabs", &|source| source.replace(indent, "\t").into());
        check_form("a Latin-1 byte", &|source| {
            let (first, rest) = source.split_once('\n').unwrap();
            [format!("{first} {comment} caf").as_bytes(), b"\xe9\n", rest.as_bytes()].concat()
        });
    }
}

#[test]
fn explain_says_why_a_line_does_or_does_not_count() {
    let fixture = Fixture::new(PYTHON);
    for (file, code, pattern) in [
        ("src/notes_agent/chat.py", "# Picking one", "comments"),
        ("tests/test_templates.py", "client.get_prompt", "is a test"),
        ("src/notes_agent/chat.py", "client.subscribe_resource", "does not count for resources.subscribe"),
        ("src/notes_agent/chat.py", "client.call_tool", "counts for tools (full)"),
    ] {
        let line = fixture.read_source(file).lines().position(|line| line.contains(code)).unwrap() + 1;
        let run = fixture
            .sandbox
            .run_cli(&["explain", "client", &format!("{file}:{line}"), "--format", "json"])
            .assert_exit_code(0);
        let reasons = run.parse_json()["reasons"].to_string();
        assert!(reasons.contains(pattern), "{code}: {reasons}");
    }
}
