//! `--rules DIR`, and the page that describes it.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use regex::Regex;

use crate::fixtures::{Fixture, collect_statuses};
use crate::sample::create_client;
use crate::support::Sandbox;

const PAGE: &str = include_str!("../../docs/rules.md");

/// The page's code blocks, each with its language.
fn list_code_blocks() -> Vec<(String, String)> {
    let events: Vec<_> = pulldown_cmark::TextMergeStream::new(Parser::new(PAGE)).collect();
    let block = |pair: &[Event]| match pair {
        [Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))), Event::Text(code)] => {
            Some((language.to_string(), code.to_string()))
        }
        _ => None,
    };
    events.windows(2).filter_map(block).collect()
}

#[test]
fn the_documented_examples_give_the_documented_output() {
    let sandbox = Sandbox::new();
    let file_name = Regex::new(r"\A[#;] (\S+/\S+)\n").unwrap();
    let mut commands = 0;
    for (language, code) in list_code_blocks() {
        if let Some(name) = file_name.captures(&code) {
            sandbox.write_file(&name[1], &code);
        }
        for session in code.split("$ mcp-evidence ").skip(1).filter(|_| language == "console") {
            let (command, documented) = session.split_once('\n').unwrap();
            let output = sandbox.run_cli(&command.split(' ').collect::<Vec<_>>()).assert_exit_code(0).stdout;
            assert!(output.starts_with(documented.trim_end().trim_end_matches('…').trim_end()), "{command}\n{output}");
            commands += 1;
        }
    }
    assert_eq!(commands, 3);
}

#[test]
fn the_page_names_every_key_and_capture() {
    let sandbox = Sandbox::new();
    sandbox.write_file("client/app.py", "");
    sandbox.write_file("rules/sdks/a.toml", "name = 'mcp'\nsurfaces = [{ unheard_of = 1 }]\n");
    let error = sandbox.run_cli(&["read", "client", "--rules", "rules"]).assert_error(&["expected one of"]).stderr;
    let keys = error.split_once("expected one of").unwrap().1.split('`').skip(1).step_by(2).map(str::to_owned);
    let queries = [
        include_str!("../../queries/python/facts.scm"),
        include_str!("../../queries/typescript/facts.scm"),
        include_str!("../../queries/tsx/facts.scm"),
        include_str!("../../queries/rust/facts.scm"),
    ];
    let capture = Regex::new(r"@[a-z][a-z.-]*").unwrap();
    let captures = queries.iter().flat_map(|query| capture.find_iter(query)).map(|name| name.as_str().to_owned());
    let missing: Vec<_> = keys.chain(captures).filter(|name| !PAGE.contains(&format!("`{name}`"))).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn a_row_of_the_same_id_replaces_the_embedded_one() {
    let fixture = Fixture::new("python/notes-agent");
    fixture
        .sandbox
        .write_file("rules/capabilities.toml", "\u{feff}[prompts]\r\nfull.all = [\"sends prompts/list\"]\r\n");
    let mut expected = collect_statuses(&fixture.commit_and_read());
    expected.insert("prompts".into(), "full".into());
    let read = fixture
        .sandbox
        .run_cli(&["read", "client", "--rules", "rules", "--format", "json"])
        .assert_exit_code(0)
        .parse_json();
    assert_eq!(collect_statuses(&read), expected);
}

#[test]
fn an_error_names_its_file_and_line() {
    let cases = [
        ("capabilities.toml", "[a]\n\nfull.all = [\"sends tools/lsit\"]\n", 3, "sends tools/lsit"),
        ("capabilities.toml", "[a]\n\nfull.all = ['sends tools/lsit']\n", 3, "sends tools/lsit"),
        ("capabilities.toml", "[a]\nfulll.all = []\n", 2, "fulll"),
        ("capabilities.toml", "[a]\n\n\nfull.all = = 1\n", 4, ""),
        ("revisions.toml", "\nmessages = [{ method = \"a/b\", from = \"nobody\" }]\n", 2, "nobody"),
        ("leads.toml", "\n[topic]\nwords = []\n", 2, "question"),
        ("sdks/a.toml", "name = \"mcp\"\nsurfaces = [\n  { call = \"a\" },\n]\n", 3, "needs `returns` or a signal"),
        ("sdks/a.toml", "name = \"mcp\"\nsurfaces = [\n  { cal = \"a\" },\n]\n", 3, "cal"),
        ("sdks/a.toml", "name = \"mcp\"\nsurfaces = [\n  { field = \"a\", reads = \"a\" },\n]\n", 3, "need `on`"),
        ("sdks/a.toml", "\nname = \"new\"\n", 2, "needs `language` and `modules`"),
        ("sdks/a.toml", "name = \"new\"\nlanguage = \"rust\"\nmodules = [\"new\"]\nwraps = \"rcmp\"\n", 4, "rcmp"),
        ("sdks/a.toml", "name = 'mcp'\nsurfaces = [\n{ on = 'clint', call = 'a', builds = 'a' }]", 3, "role `clint`"),
        ("sdks/a.toml", "name = 'mcp'\nsurfaces = [\n{ call = 'a', sends = 'tools/lst' }]", 3, "tools/list"),
        ("sdks/a.toml", "name = 'mcp'\nsurfaces = [\n{ call = 'a', declares = 'rots' }]", 3, "roots"),
        ("sdks/a.toml", "name = 'mcp'\nsurfaces = [\n{ signal = 'builds nil', builds = 'a' }]", 3, "builds nil"),
        ("sdks/a.toml", "name = 'mcp'\nsurfaces = [\n{ call = 'a', builds = 'a', versions = 'two' }]", 3, "a range"),
        ("sdks/a.toml", "name = 'mcp'\nreleases = [{ from = '9', to = '9', newest = '2025-11-26' }]", 2, "2025-11-25"),
        ("sdks/a.toml", "name = 'mcp'\nreleases = [{ from = 'nine', to = '9' }]", 2, "not a version"),
        ("capabilities.toml", "\n['a.b']\nneeds = 'nothing'\n", 2, "`a.b` needs a rule"),
        ("capabilities.toml", "\n[tools]\nfull.all = []\n", 2, "`tools` needs a rule"),
        ("leads.toml", "[a]\nquestion = 'q'\ncallers_of = 'sends a/b'\n", 3, "sends a/b"),
        ("models/python.toml", "\nlogers = ['a']\n", 2, "logers"),
        ("results/sinks.toml", "\nencodrs = ['a']\n", 2, "encodrs"),
        ("results/wrappers.toml", "[a]\nsdks = ['mcp']\nfull.contnet = 'a'\n", 3, "content"),
        ("results/wrappers.toml", "[a]\nsdks = ['mpc']\n", 2, "SDK `mpc`"),
        ("queries/python/facts.scm", "\n(no_such_node) @name\n", 2, "no_such_node"),
        ("queries/rust/facts.scm", "\n\n(identifier) @nmae\n", 3, "@nmae"),
    ];
    let mut mismatches = Vec::new();
    for (file, content, line, expected_text) in cases {
        let sandbox = Sandbox::new();
        sandbox.write_file("client/app.py", "");
        sandbox.write_file(&format!("rules/{file}"), content);
        let error = sandbox.run_cli(&["read", "client", "--rules", "rules"]).assert_error(&[expected_text]).stderr;
        mismatches
            .extend((!error.replace('\\', "/").contains(&format!("rules/{file}:{line}:"))).then_some((content, error)));
    }
    assert_eq!(mismatches, []);
}

#[test]
fn a_file_at_a_path_that_is_not_read_gives_a_warning() {
    let cases = [
        ("capability.toml", "capabilities.toml"),
        ("sdk/x.toml", "sdks/x.toml"),
        ("models/pyton.toml", "models/python.toml"),
        ("models/c-sharp.toml", "models/csharp.toml"),
        ("results/sink.toml", "results/sinks.toml"),
        ("queries/csharp/facts.scm", "queries/c-sharp/facts.scm"),
    ];
    let sandbox = Sandbox::new();
    sandbox.write_file("client/app.py", "");
    sandbox.write_file("rules/README.md", "");
    cases.iter().for_each(|(file, _)| sandbox.write_file(&format!("rules/{file}"), ""));
    let run = sandbox.run_cli(&["read", "client", "--rules", "rules"]).assert_exit_code(0);
    let warnings = run.stderr.replace('\\', "/");
    assert_eq!(warnings.lines().count(), cases.len(), "{warnings}");
    for (file, expected) in cases {
        assert!(warnings.lines().any(|line| line.contains(file) && line.ends_with(expected)), "{file}\n{warnings}");
    }
}

#[test]
fn the_embedded_files_pass_the_checks_of_a_users_rules() {
    let sandbox = Sandbox::new();
    sandbox.write_file("client/app.py", "");
    let rules = concat!(env!("CARGO_MANIFEST_DIR"), "/registry");
    assert_eq!(sandbox.run_cli(&["read", "client", "--rules", rules]).assert_exit_code(0).stderr, "");
}

#[test]
fn a_method_that_only_a_row_names_needs_no_message() {
    let sandbox = Sandbox::new();
    create_client(&sandbox, &["await session.forget()"]);
    sandbox.write_file(
        "rules/sdks/a.toml",
        "name = 'mcp'\nsurfaces = [{ on = 'client', call = 'forget', sends = 'a/b' }]",
    );
    sandbox.write_file("rules/capabilities.toml", "[forget]\nfull.all = ['sends a/b']\n");
    let output = sandbox.run_cli(&["explain", "notes", "forget", "--rules", "rules"]).assert_exit_code(0).stdout;
    assert!(output.starts_with("forget  ● full"), "{output}");
}

#[test]
fn a_missing_directory_is_an_error() {
    let sandbox = Sandbox::new();
    sandbox.write_file("client/app.py", "");
    sandbox.run_cli(&["read", "client", "--rules", "nowhere"]).assert_error(&["nowhere", "not a directory"]);
}

#[test]
#[cfg(unix)]
fn a_link_out_of_the_rules_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write_file("client/app.py", "");
    sandbox.write_file("rules/leads.toml", "");
    sandbox.write_file("private.txt", "private words");
    std::os::unix::fs::symlink("../private.txt", sandbox.get_path("rules/capabilities.toml")).unwrap();
    let run =
        sandbox.run_cli(&["read", "client", "--rules", "rules"]).assert_error(&["capabilities.toml", "leads out"]);
    assert!(!run.stderr.contains("private words"));
}
