//! Source that is built to break a parser or an analysis never crashes a read, and never proves an absence.

use std::fs;

use serde_json::Value;

use crate::fixtures::{Fixture, collect_statuses, iter_array};

/// A client with no prompts, and a file that would list them.
struct LanguageCase {
    fixture: &'static str,
    /// A file, and the lines to add to it so that `extra` runs.
    entry: (&'static str, &'static str),
    extra: &'static str,
    /// The extra file's text, with `VALUE` for an expression.
    template: &'static str,
}

const LANGUAGE_CASES: [LanguageCase; 6] = [
    LanguageCase {
        fixture: "python/lookalikes",
        entry: ("planner/__main__.py", "import planner.extra\n"),
        extra: "planner/extra.py",
        template: "from mcp import ClientSession\nvalue = VALUE\nClientSession(value).list_prompts()\n",
    },
    LanguageCase {
        fixture: "typescript/lookalikes",
        entry: ("src/index.ts", "import './extra.js';\n"),
        extra: "src/extra.ts",
        template: "import { Client } from '@modelcontextprotocol/sdk/client/index.js';\n\
                   const value = VALUE;\nnew Client(value).listPrompts();\n",
    },
    LanguageCase {
        fixture: "rust/lookalikes",
        entry: ("Cargo.toml", "[[bin]]\nname = \"extra\"\npath = \"src/extra.rs\"\n"),
        extra: "src/extra.rs",
        template: "use rmcp::{Peer, RoleClient};\n\
                   fn main() { let peer: Peer<RoleClient> = pool::get(); peer.list_prompts(VALUE); }\n",
    },
    LanguageCase {
        fixture: "go/lookalikes",
        entry: ("main.go", ""),
        extra: "extra.go",
        template: "package main\nimport \"github.com/mark3labs/mcp-go/client\"\n\
                   func init() { client.NewClient(nil).ListPrompts(VALUE) }\n",
    },
    LanguageCase {
        fixture: "csharp/lookalikes",
        entry: ("Program.cs", ""),
        extra: "Extra.cs",
        template: "using ModelContextProtocol.Client;\nMcpClient client = Pool.Get();\nclient.ListPromptsAsync(VALUE);\n",
    },
    LanguageCase {
        fixture: "java/lookalikes",
        entry: ("pom.xml", ""),
        extra: "src/main/java/planner/Extra.java",
        template: "import io.modelcontextprotocol.client.McpSyncClient;\n\
                   class Extra { void main(McpSyncClient client) { client.listPrompts(VALUE); } }\n",
    },
];

impl LanguageCase {
    fn build_fixture(&self, content: impl AsRef<[u8]>) -> Fixture {
        let fixture = Fixture::new(self.fixture);
        let (entry, import) = self.entry;
        fixture.repo.write_file(entry, fixture.read_source(entry) + import).write_file(self.extra, content);
        fixture
    }

    #[track_caller]
    fn assert_skipped(&self, read: &Value) {
        let rows = collect_statuses(read);
        assert!(
            iter_array(&read["skipped"]).any(|skipped| skipped["file"] == self.extra),
            "{} is not named",
            self.extra
        );
        assert_eq!((&*rows["tools"], &*rows["prompts"]), ("full", "untested"), "{}", self.extra);
    }
}

fn assert_exceeds_limit(value: &str) {
    for case in LANGUAGE_CASES {
        case.assert_skipped(&case.build_fixture(case.template.replace("VALUE", value)).commit_and_read());
    }
}

#[test]
fn deep_nesting_is_skipped_by_name() {
    assert_exceeds_limit(&format!("{}1{}", "(".repeat(50_000), ")".repeat(50_000)));
}

#[test]
fn deep_nesting_in_a_deferred_body_is_skipped_by_name() {
    let value = format!("{}1{}", "(".repeat(50_000), ")".repeat(50_000));
    let texts = [
        "from mcp import ClientSession\ndef run():\n    ClientSession(VALUE).list_prompts()\nrun()\n",
        "import { Client } from '@modelcontextprotocol/sdk/client/index.js';\n\
         function run() {\n  new Client(VALUE).listPrompts();\n}\nrun();\n",
        "use rmcp::{Peer, RoleClient};\nfn main() {\n    get::<Peer<RoleClient>>().list_prompts(VALUE);\n}\n",
    ];
    for (case, text) in LANGUAGE_CASES.iter().zip(texts) {
        case.assert_skipped(&case.build_fixture(text.replace("VALUE", &value)).commit_and_read());
    }
}

#[test]
fn a_long_chain_of_calls_is_skipped_by_name() {
    assert_exceeds_limit(&format!("a{}", ".b()".repeat(50_000)));
}

#[test]
fn a_huge_line_is_skipped_by_name() {
    assert_exceeds_limit(&format!("[{}]", "a(1),".repeat(2_400_000)));
}

#[test]
fn binary_data_changes_no_supported_row() {
    let noise: Vec<u8> = (0..200_000u32).map(|index| (index.wrapping_mul(2_654_435_761) >> 13) as u8).collect();
    for case in LANGUAGE_CASES {
        let rows = collect_statuses(&case.build_fixture([case.template.as_bytes(), &noise].concat()).commit_and_read());
        assert_eq!((&*rows["tools"], &*rows["transports.stdio"]), ("full", "full"), "{}", case.extra);
    }
}

#[test]
fn a_missing_blob_is_named_and_proves_no_absence() {
    for case in LANGUAGE_CASES {
        let fixture = case.build_fixture(case.template);
        fixture.repo.commit_files(&[]);
        let blob = fixture.repo.run_git(&["rev-parse", &format!("HEAD:{}", case.extra)]);
        fs::remove_file(fixture.repo.path.join(".git/objects").join(&blob[..2]).join(&blob[2..])).unwrap();
        case.assert_skipped(
            &fixture.sandbox.run_cli(&["read", "client", "--format", "json"]).assert_exit_code(0).parse_json(),
        );
    }
}

#[test]
fn a_syntax_error_costs_only_its_region() {
    for (name, file, before, broken) in [
        (
            "python/notes-agent",
            "src/notes_agent/chat.py",
            "async def show_notes(",
            "def broken():\n    x = = 1 ?\n\n\n",
        ),
        ("typescript/editor", "src/mcp/hub.ts", "  async runTool(", "  broken() { const = = ; }\n"),
        ("rust/terminal", "src/session.rs", "    pub async fn run_tool(", "    fn broken() { let = = ; }\n"),
        (
            "go/assistant",
            "internal/pool/requests.go",
            "func (c *Connection) Guidance(",
            "func broken() { x := = 1 }\n\n",
        ),
        (
            "csharp/assistant",
            "src/Servers/Connection.cs",
            "    private IClientTransport",
            "    void Broken() { var = = ; }\n",
        ),
        (
            "java/lookalikes",
            "src/main/java/planner/Main.java",
            "    static Object plan(",
            "    void broken() { int = = ; }\n",
        ),
    ] {
        let fixture = Fixture::new(name);
        let rows = collect_statuses(&fixture.commit_and_read());
        fixture.replace_text(file, before, &format!("{broken}{before}"));
        assert_eq!(collect_statuses(&fixture.commit_and_read()), rows, "{name}");
    }
}

#[test]
fn a_searched_name_in_a_broken_region_proves_no_absence() {
    for case in LANGUAGE_CASES {
        let broken = case.template.replace("VALUE", "1").replace(".list", " ? ) ] . = list");
        assert_ne!(
            collect_statuses(&case.build_fixture(broken).commit_and_read())["prompts"],
            "unsupported",
            "{}",
            case.extra
        );
    }
}

/// Reads the fixture `name` with `files` added, in at most 60 s of processor time and 1 GB of data.
#[cfg(unix)]
fn read_prompts_within_limits(name: &str, files: impl IntoIterator<Item = (String, String)>) -> String {
    let fixture = Fixture::new(name);
    files.into_iter().for_each(|(path, text)| _ = fixture.repo.write_file(&path, text));
    fixture.repo.commit_files(&[]);
    let read =
        fixture.sandbox.run_cli_with_limits("ulimit -t 60; ulimit -d 1000000", &["read", "client", "--format", "json"]);
    collect_statuses(&read.assert_exit_code(0).parse_json())["prompts"].clone()
}

/// Each step is a file with `header` and `step`, in which `{0}` is its index and `{1}` the next. `last` lists prompts.
#[cfg(unix)]
fn assert_long_chain_is_followed(name: &str, path: &str, [header, step, last]: [&str; 3]) {
    const STEP_COUNT: usize = 1_000;
    let build_file = |index: usize| {
        let text = if index == STEP_COUNT { last } else { step };
        let text = text.replace("{0}", &index.to_string()).replace("{1}", &(index + 1).to_string());
        (path.replace("{0}", &index.to_string()), format!("{header}\n{text}\n"))
    };
    assert_eq!(read_prompts_within_limits(name, (0..=STEP_COUNT).map(build_file)), "partial");
}

#[test]
#[cfg(unix)]
fn a_csharp_class_in_many_parts_is_read_within_limits() {
    let texts = [
        "using ModelContextProtocol.Client;",
        "partial class Chain { void Step{0}(McpClient client) { Step{1}(client); } }",
        "partial class Chain {\nvoid Step{0}(McpClient client) { client.ListPromptsAsync(); }\n\
         static void Main() { new Chain().Step0(null); }\n}",
    ];
    assert_long_chain_is_followed("csharp/lookalikes", "Part{0}.cs", texts);
}

#[test]
#[cfg(unix)]
fn a_deep_java_hierarchy_is_read_within_limits() {
    let texts = [
        "package planner;\nimport io.modelcontextprotocol.client.McpSyncClient;",
        "class Level{0} extends Level{1} { void runStep(McpSyncClient client) { super.runStep(client); } }",
        "class Level{0} {\nvoid runStep(McpSyncClient client) { client.listPrompts(); }\n\
         void main() { new Level0().runStep(null); }\n}",
    ];
    assert_long_chain_is_followed("java/lookalikes", "src/main/java/planner/Level{0}.java", texts);
}

#[test]
#[cfg(unix)]
fn deeply_embedded_go_structs_are_read_within_limits() {
    let texts = [
        "package main\nimport \"github.com/mark3labs/mcp-go/client\"",
        "type Level{0} struct{ Level{1} }",
        "type Level{0} struct{ session *client.Client }\nfunc (l Level{0}) RunStep() { l.session.ListPrompts(nil) }\n\
         func init() { Level0{}.RunStep() }",
    ];
    assert_long_chain_is_followed("go/lookalikes", "level{0}.go", texts);
}

#[test]
#[cfg(unix)]
fn an_overload_past_the_limit_proves_no_absence() {
    let overloads: String =
        (0..3_000).map(|index| format!("void runStep(T{index} value) {{ runStep(null); }}\n")).collect();
    let text = format!(
        "import io.modelcontextprotocol.client.McpSyncClient;\nclass Extra {{\nvoid main() {{ runStep(null); }}\n\
         {overloads}void runStep(McpSyncClient client) {{ client.listPrompts(); }}\n}}\n"
    );
    assert_eq!(
        read_prompts_within_limits("java/lookalikes", [("src/main/java/planner/Extra.java".into(), text)]),
        "untested"
    );
}

/// Adds files that import each other, sends the SDK's import through them, and expects the same rows.
fn assert_cycle_changes_no_row(name: &str, (file, import, replacement): (&str, &str, &str), cycle: &[(&str, &str)]) {
    let fixture = Fixture::new(name);
    let rows = collect_statuses(&fixture.commit_and_read());
    fixture.replace_text(file, import, replacement);
    fixture.repo.commit_files(cycle);
    assert_eq!(collect_statuses(&fixture.commit_and_read()), rows);
}

#[test]
fn python_import_cycles_terminate() {
    assert_cycle_changes_no_row(
        "python/notes-agent",
        ("src/notes_agent/connection.py", "from mcp import Client,", "from .a import Client, Loop\nfrom mcp import"),
        &[
            ("src/notes_agent/a.py", "from .b import *\nfrom .b import Knot\nclass Loop(Knot): ...\n"),
            (
                "src/notes_agent/b.py",
                "from .a import *\nfrom mcp import Client\nclass Knot(Loop): ...\nKnot().list_prompts()\n",
            ),
        ],
    );
}

#[test]
fn typescript_re_export_cycles_terminate() {
    assert_cycle_changes_no_row(
        "typescript/editor",
        ("src/mcp/hub.ts", "@modelcontextprotocol/sdk/client/index.js", "./a.js"),
        &[
            ("src/mcp/a.ts", "export * from './b.js';\nexport { Loop } from './b.js';\n"),
            (
                "src/mcp/b.ts",
                "export * from './a.js';\nexport * from '@modelcontextprotocol/sdk/client/index.js';\n\
                 import { Loop } from './a.js';\nexport { Loop };\nnew Loop().listTools();\n",
            ),
        ],
    );
}

#[test]
fn rust_use_cycles_terminate() {
    assert_cycle_changes_no_row(
        "rust/terminal",
        ("src/session.rs", "use rmcp::{RoleClient, ServiceExt};", "mod a;\nmod b;\nuse a::*;"),
        &[
            ("src/session/a.rs", "pub use super::b::*;\npub type Loop = Knot;\n"),
            (
                "src/session/b.rs",
                "pub use super::a::*;\npub use rmcp::{RoleClient, ServiceExt};\npub type Knot = Loop;\n",
            ),
        ],
    );
}
