use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::summary::FileSummary;
use super::testing::{with_directory_index, with_index};
use super::word_filter::{WordHashes, is_word_byte};
use super::{ImportTarget, Node, OccurrenceFilter, SourceIndex};
use crate::syntax::ir::Expr;
use crate::syntax::lower::Outline;

/// Resolves `specifier` in the first of `files`, and describes the target.
fn resolve(files: &[(&str, &str)], specifier: &str) -> String {
    with_index(files, |index| match index.resolve_import(index.get_file(files[0].0).unwrap(), specifier) {
        ImportTarget::Module(module) => index.get_module_files(&module).iter().map(|file| file.path.as_str()).collect(),
        ImportTarget::Package(name) => format!("package {name}"),
        ImportTarget::Unresolved => "unresolved".to_owned(),
    })
}

fn list_paths(files: &[(&str, &str)]) -> Vec<String> {
    with_index(files, |index| index.files().iter().map(|file| file.path.clone()).collect())
}

#[test]
fn python_imports_resolve() {
    let files = [
        ("src/app/a.py", ""),
        ("src/app/__init__.py", ""),
        ("src/app/b/__init__.py", ""),
        ("examples/x/mcp.py", ""),
        ("examples/x/setup.py", ""),
    ];
    assert_eq!(resolve(&files, "app.b"), "src/app/b/__init__.py");
    assert_eq!(resolve(&files, "."), "src/app/__init__.py");
    assert_eq!(resolve(&files, "app.generated"), "unresolved");
    assert_eq!(resolve(&files, "mcp"), "package mcp");
}

#[test]
fn src_with_an_init_file_stays_a_python_root() {
    let files = [("src/app/a.py", ""), ("src/__init__.py", ""), ("src/app/__init__.py", ""), ("src/app/b.py", "")];
    assert_eq!(resolve(&files, "app.b"), "src/app/b.py");
    assert_eq!(resolve(&files, "src.app.b"), "src/app/b.py");
}

#[test]
fn skills_templates_and_dot_directories_do_not_ship() {
    let unshipped = [".agents/a.py", "apps/templates/a/b.ts", "apps/a-bench/b.py", "a/skill/scripts/b.py"];
    let files = ["SKILL.md", "a/skill/SKILL.md", "cli/SKILL.md", "cli/package.json", "cli/a.ts", "main.py"];
    let files: Vec<_> = files.into_iter().chain(unshipped).map(|path| (path, "")).collect();
    assert_eq!(list_paths(&files), ["cli/a.ts", "main.py"]);
}

#[test]
fn typescript_imports_resolve() {
    let files = [
        ("src/a.ts", "import { Client } from 'peer/client'"),
        ("src/b/index.tsx", ""),
        ("src/c.ts", ""),
        ("src/C.vue", ""),
        ("src/data.json", "{}"),
        ("package.json", r#"{"dependencies": {"peer": "npm:@scope/sdk@^1.2"}}"#),
        ("deno.json", r#"{"imports": {"std/": "jsr:/@std/io@1/", "own/": "./src/"}}"#),
    ];
    for (specifier, expected) in [
        ("./b", "src/b/index.tsx"),
        ("./c.js", "src/c.ts"),
        ("./C.vue", "src/C.vue"),
        ("./data.json", ""),
        ("./missing", "unresolved"),
        ("@/missing", "unresolved"),
        ("own/c.ts", "src/c.ts"),
        ("node:fs", "package fs"),
        ("peer/client", "package @scope/sdk/client"),
        ("std/read", "package @std/io/read"),
        ("npm:@scope/sdk@1.2.0/client/index.js", "package @scope/sdk/client/index.js"),
    ] {
        assert_eq!(resolve(&files, specifier), expected);
    }
    with_index(&files, |index| {
        assert!(index.may_import(index.get_file("src/a.ts").unwrap(), "@scope/sdk"));
        assert!(!index.may_import(index.get_file("src/a.ts").unwrap(), "client"));
    });
}

#[test]
fn rust_imports_resolve() {
    let files = [
        ("app/src/net/a.rs", "use peer::Client;"),
        ("app/src/net/mod.rs", "#[cfg(feature = \"x\")]\n/// Docs.\npub mod a;\nmod b;"),
        ("app/src/net/b.rs", ""),
        ("app/src/main.rs", "mod net;"),
        (
            "app/Cargo.toml",
            "[package]\nname = 'app'\n[dependencies]\npeer = { package = 'x-sdk' }\nmy-core = { path = '../core' }",
        ),
        ("core/Cargo.toml", "[package]\nname = 'my-core'\n[lib]\npath = 'src/engine.rs'"),
        ("core/src/engine.rs", ""),
    ];
    assert_eq!(resolve(&files, "crate"), "app/src/main.rs");
    assert_eq!(resolve(&files, "super"), "app/src/net/mod.rs");
    assert_eq!(resolve(&files, "b"), "app/src/net/b.rs");
    assert_eq!(resolve(&files, "my_core"), "core/src/engine.rs");
    assert_eq!(resolve(&files, "peer"), "package x_sdk");
    with_index(&files, |index| {
        let find_declaration = |path| index.find_module_declaration(index.get_file(path).unwrap());
        assert_eq!(
            find_declaration("app/src/net/a.rs").map(|(file, name)| (&*file.path, name)),
            Some(("app/src/net/mod.rs", "a"))
        );
        assert!(find_declaration("app/src/net/b.rs").is_none());
        assert!(index.may_import(index.get_file("app/src/net/a.rs").unwrap(), "x_sdk"));
    });
}

#[test]
fn imported_files_ship_whatever_their_names() {
    let python = [
        ("a.py", "from testing import b\n'''\nimport tests.d\n'''"),
        ("testing/b.py", "from . import c"),
        ("testing/c.py", ""),
        ("tests/d.py", ""),
    ];
    assert_eq!(list_paths(&python), ["a.py", "testing/b.py", "testing/c.py"]);
    let typescript =
        [("a.ts", "import './link-test.js'"), ("a.vitest.ts", ""), ("link-test.ts", ""), ("src/content/docs/b.ts", "")];
    assert_eq!(list_paths(&typescript), ["a.ts", "link-test.ts"]);
    let rust = [
        ("src/lib.rs", "mod self_test;\n#[cfg(all(test, unix))]\nmod tests;"),
        ("src/self_test.rs", ""),
        ("src/tests.rs", ""),
    ];
    assert_eq!(list_paths(&rust), ["src/lib.rs", "src/self_test.rs"]);
}

#[test]
fn only_certain_comments_are_skipped() {
    let text =
        "// first\n/**\n * second\n */\nconst a = 2\n  * third;\nconst b = `\n// ${fourth}\n`;\n/* c */ fifth();";
    with_index(&[("a.ts", text)], |index| {
        let found =
            ["first", "second", "third", "fourth", "fifth"].map(|word| index.contains_word(&index.files()[0], word));
        assert_eq!(found, [false, false, true, true, true]);
    });
}

#[cfg(unix)]
#[test]
fn imports_follow_links_within_the_snapshot_only() {
    let outer = tempfile::tempdir().unwrap();
    let root = outer.path().join("root");
    for path in ["root/app/a.py", "root/shared/lib/b.py", "secret/b.py"].map(|path| outer.path().join(path)) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "").unwrap();
    }
    for (link, target) in [("inside", "../shared/lib"), ("outside", "../../secret"), ("cycle", "cycle")] {
        std::os::unix::fs::symlink(target, root.join("app").join(link)).unwrap();
    }
    super::testing::with_directory_index(&root, |index| {
        let resolve = |specifier| match index.resolve_import(&index.files()[0], specifier) {
            ImportTarget::Module(module) => Some(index.get_module_files(&module)[0].path.as_str()),
            _ => None,
        };
        assert_eq!(["inside.b", ".outside.b", ".cycle.b"].map(resolve), [Some("shared/lib/b.py"), None, None]);
    });
}

#[test]
fn candidate_files_are_exactly_those_with_the_word() {
    let sources: Vec<_> = (0..150).map(|number| (format!("{number:03}.py"), format!("word_{}", number % 70))).collect();
    let files: Vec<_> = sources.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    with_index(&files, |index| {
        let paths: Vec<_> = index.find_candidate_files("word_3").iter().map(|file| file.path.as_str()).collect();
        assert_eq!(paths, ["003.py", "073.py", "143.py"]);
        assert_eq!(index.find_candidate_files("*").len(), files.len());
    });
}

/// Describes each node of each file by what does not depend on its id.
fn describe_nodes(index: &SourceIndex) -> Vec<String> {
    let describe = |node: Node| {
        let lines = |nodes: &mut dyn Iterator<Item = Node>| nodes.map(|it| it.ir_node().line).collect::<Vec<_>>();
        let guards: Vec<_> = node.iter_guards().map(|(_, it)| (it.kind, it.test.map(|id| node.with_id(id)))).collect();
        let is_found = node.word().is_empty() || node.filter_mentions(node.word(), &|_| true).contains(&node);
        format!(
            "{node:?}-{} {:?} {is_found} in {:?} {:?} if {guards:?}; {:?} {:?}; {:?} {} {} {} {:?}",
            node.ir_node().last_line,
            std::mem::discriminant(node.expr()),
            node.parent(),
            node.enclosing_function(),
            lines(&mut node.variable_reads()),
            lines(&mut node.variable_writes()),
            lines(&mut node.returns()),
            node.has_body(),
            node.falls_through(),
            node.descendants().count(),
            node.as_class().map(|_| node.find_self_calls()),
        )
    };
    index.files().iter().flat_map(|file| index.iter_nodes(file)).map(describe).collect()
}

#[test]
fn deferred_bodies_give_the_ir_of_the_whole_file_in_every_fixture() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    let expected = with_directory_index(&fixtures, |index| {
        index.parse_all_files();
        describe_nodes(index)
    });
    with_directory_index(&fixtures, |index| {
        let actual = describe_nodes(index);
        assert!(index.files().iter().map(|file| file.get_bodies().len()).sum::<usize>() > 500);
        assert_eq!(actual.iter().zip(&expected).find(|(actual, expected)| actual != expected), None);
        assert_eq!(actual.len(), expected.len());
    });
}

#[test]
fn occurrence_filters_admit_every_member_in_every_fixture() {
    with_directory_index(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures"), |index| {
        for node in index.files().iter().flat_map(|file| index.iter_nodes(file)) {
            let is_admitted = |filter: OccurrenceFilter| node.filter_mentions(node.word(), filter).contains(&node);
            if !matches!(node.expr(), Expr::Member(_, name) if name.bytes().all(is_word_byte)) {
                continue;
            }
            assert!(is_admitted(&|text| text.may_be_member()), "{node:?}");
            assert!(node.as_target().is_none() || is_admitted(&|text| text.may_be_assigned_member()), "{node:?}");
            let access = node.parent().filter(|access| access.receiver() == Some(node));
            if let Some(access) = access.filter(|access| access.as_target().or(access.as_callee()).is_some()) {
                assert!(is_admitted(&|text| text.may_receive_store(|name| name == access.word())), "{node:?}");
            }
        }
    });
}

#[test]
fn prefetching_opens_no_file() {
    with_index(&[("a.py", "def a():\n    first()\n")], |index| {
        let file = &index.files()[0];
        assert!(index.parse_file(file, false).is_some());
        assert!(index.get_read_set(&[]).opened_paths.is_empty());
        index.get_ir(file);
        assert_eq!(Vec::from_iter(index.get_read_set(&[]).opened_paths), ["a.py"]);
    });
}

#[test]
fn text_that_only_looks_like_a_body_stays_in_the_outline() {
    let files = [
        ("a.ts", "function a() {\n  return '{';\n}\nfunction b() {\n  return '}';\n}\n"),
        ("b.ts", "const code = `\nfunction a() {\n  run();\n}\n`;\ntype F = () => {\n  key: string;\n};\n"),
        ("c.py", "def a():\n    text = '''\ndef b():\n    run()\n'''\n    return f(\n1)\n"),
        ("d.rs", "macro_rules! m {\n    () => {\n        fn a() {\n            run();\n        }\n    };\n}\nm!();\n"),
    ];
    let expected = with_index(&files, |index| {
        index.parse_all_files();
        describe_nodes(index)
    });
    assert_eq!(with_index(&files, describe_nodes), expected);
}

#[test]
fn a_search_parses_only_the_bodies_that_contain_its_word() {
    with_index(&[("a.py", "def a():\n    first()\n\ndef b():\n    second()\n")], |index| {
        let file = &index.files()[0];
        assert_eq!(index.find_mentions(file, "second")[0].function_name(), "b");
        assert_eq!([0, 1].map(|body| file.get_parsed().unwrap().is_body_loaded(body)), [false, true]);
    });
}

const LINES: &str = "def a(x):|async def b(|):|class C:|fn a(x: T) {|impl C {|function a(x) {|b = (x) => {|}|});|x = y(|)|\
    return x|'''|`|\"{\"|global x|use a::b;|/*|é|";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 100, ..Default::default() })]

    #[test]
    fn any_layout_keeps_each_node_findable_and_on_a_line_of_its_file(
        lines in prop::collection::vec((0..3usize, prop::sample::select(LINES.split('|').collect::<Vec<_>>())), 0..14)
    ) {
        let text: String = lines.iter().map(|(depth, code)| format!("{}{code}\n", "  ".repeat(*depth))).collect();
        with_index(&[("a.py", &text), ("a.ts", &text), ("a.rs", &text)], |index| {
            for node in index.files().iter().flat_map(|file| index.iter_nodes(file)) {
                assert!((1..=lines.len() + 1).contains(&(node.ir_node().line as usize)), "{node:?}");
                assert!(node.word().is_empty() || node.filter_mentions(node.word(), &|_| true).contains(&node), "{node:?}");
            }
        });
    }

    #[test]
    fn any_bytes_decode_without_a_panic(bytes in prop::collection::vec(prop_oneof![0..4u8, any::<u8>()], 0..200)) {
        let needle = WordHashes::new("word");
        prop_assert!(FileSummary::decode(&bytes).is_none_or(|summary| summary.words.get_usage(&needle) < 256));
        prop_assert!(postcard::from_bytes::<Outline>(&bytes).map_or(true, |outline| outline.text.len() < bytes.len()));
    }
}
