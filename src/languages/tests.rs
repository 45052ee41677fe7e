use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::index::testing::{EXTRACTOR, with_index};
use crate::syntax::ir::{Expr, FileIr, NodeId, Parameter};
use crate::syntax::tags::TagQuery;

/// Formats the IR with one line per node that has no parent, after its source line and path condition.
pub fn format_ir(path: &str, text: &str) -> String {
    let ir = EXTRACTOR.extract_ir(path, text).unwrap();
    let mut output = String::new();
    for (id, node) in (0..).zip(ir.nodes.iter()).filter(|(_, node)| node.parent.is_none()) {
        if matches!(&node.expr, Expr::Null) || matches!(&node.expr, Expr::Opaque(parts) if parts.is_empty()) {
            continue;
        }
        write!(output, "{}: #{id} {}", node.line, format_node(&ir, id)).unwrap();
        for guard in std::iter::successors(node.guard, |guard| ir.guards[*guard].outer) {
            let guard = ir.guards[guard];
            let test =
                guard.test.map_or(String::new(), |test| format!(" {}#{test}", if guard.holds { "" } else { "!" }));
            write!(output, " <{:?}{test}>", guard.kind).unwrap();
        }
        output.push('\n');
    }
    let mut exports: Vec<_> = ir.globals.iter().filter(|(_, variable)| ir.variables[**variable].exported).collect();
    exports.sort();
    let exports: Vec<_> = exports.into_iter().map(|(name, _)| name).collect();
    output + &format!("exports: {exports:?}\nglobs: {:?}\nbroken: {:?}\n", ir.globs, ir.broken)
}

fn format_node(ir: &FileIr, id: NodeId) -> String {
    let expr = &ir.nodes[id].expr;
    let children = expr.children().into_iter().map(|child| format_node(ir, child)).collect::<Vec<_>>().join(", ");
    let flags = |flags: &[(bool, &str)]| {
        flags.iter().filter(|(is_set, _)| *is_set).map(|(_, name)| format!(":{name}")).collect::<String>()
    };
    let head = match expr {
        Expr::Name(name, Some(variable)) => return format!("{name}@{variable}"),
        Expr::Name(name, None) | Expr::Number(name) => return name.to_string(),
        Expr::StringLiteral(text) => return format!("{text:?}"),
        Expr::Member(_, name) => return format!("{children}.{name}"),
        Expr::Parameter(it) => {
            let is_keyword = it.position == usize::MAX;
            let name = is_keyword.then_some("keyword").or((it.position == Parameter::RECEIVER).then_some("receiver"));
            let position = name.map_or_else(|| it.position.to_string(), str::to_owned);
            format!("Parameter:{position}{}", flags(&[(it.rest, "rest"), (it.optional, "optional")]))
        }
        Expr::Type(it) => {
            format!("Type{}", flags(&[(it.is_union, "union"), (it.optional, "optional"), (it.callable, "callable")]))
        }
        Expr::Class(it) => format!("Class{}", flags(&[(it.is_interface, "interface")])),
        Expr::Function(it) => format!(
            "Function{}",
            flags(&[
                (it.is_constructor, "constructor"),
                (it.is_implicit, "implicit"),
                (it.is_getter, "getter"),
                (!it.has_body, "bodiless")
            ])
        ),
        Expr::Write(it) => format!(
            "Write{}",
            flags(&[
                (it.class.is_some(), "member"),
                (it.is_alias, "alias"),
                (it.is_private, "private"),
                (it.is_variant, "variant"),
                (it.is_update, "update")
            ])
        ),
        _ if children.is_empty() => return format!("{expr:?}"),
        _ => format!("{expr:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
    };
    format!("{head}({children})")
}

/// Each sample is a path, and the text of the file of that name in `samples/`.
const SAMPLES: [(&str, &str); 10] = [
    ("python.py", include_str!("samples/python.txt")),
    ("typescript.ts", include_str!("samples/typescript.txt")),
    ("commonjs.js", include_str!("samples/commonjs.txt")),
    ("vue.vue", include_str!("samples/vue.txt")),
    ("svelte.svelte", include_str!("samples/svelte.txt")),
    ("rust.rs", include_str!("samples/rust.txt")),
    ("rust_macros.rs", include_str!("samples/rust_macros.txt")),
    ("go.go", include_str!("samples/go.txt")),
    ("csharp.cs", include_str!("samples/csharp.txt")),
    ("java.java", include_str!("samples/java.txt")),
];

#[test]
fn samples_lower_to_their_snapshots() {
    for (path, text) in SAMPLES {
        let ir = format_ir(path, text);
        assert_eq!(format_ir(path, &text.replace('\n', "\r\n")), ir, "{path} with CRLF");
        insta::assert_snapshot!(path.split('.').next().unwrap(), ir);
    }
}

#[test]
fn word_filters_admit_every_symbol_of_the_ir() {
    with_index(&SAMPLES, |index| {
        for (file, node) in index.files().iter().flat_map(|file| index.iter_nodes(file).map(move |node| (file, node))) {
            let is_key = node.parent().and_then(|parent| parent.entry()).is_some_and(|(key, _)| key == node);
            // A decorator that desugaring adds is never searched for.
            let is_decorator = node
                .parent()
                .and_then(|parent| parent.as_write())
                .is_some_and(|write| write.decorators.contains(&node.id));
            if matches!(node.expr(), Expr::Member(..) | Expr::StringLiteral(_)) && !is_decorator {
                assert!(index.may_access(file, node.word()), "{node:?}");
                assert!(!is_key && node.as_target().is_none() || index.may_write(file, node.word()), "{node:?}");
            }
        }
    });
}

#[test]
fn capture_tables_agree_with_tree_sitter_on_every_fixture() {
    let files = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures")).into_iter().map(Result::unwrap);
    let fixtures =
        files.filter_map(|file| Some((file.path().to_str()?.to_owned(), std::fs::read_to_string(file.path()).ok()?)));
    let sources: Vec<_> = fixtures.chain(SAMPLES.map(|(path, text)| (path.to_owned(), text.to_owned()))).collect();
    for dialect in super::Language::ALL.into_iter().flat_map(|language| language.support().dialects()) {
        let (grammar, source) =
            (dialect.grammar.language(), dialect.queries.iter().map(|(_, text)| *text).collect::<String>());
        let (table, engine) =
            (TagQuery::new(&grammar, &source).unwrap(), TagQuery::compile_with_tree_sitter(&grammar, &source).unwrap());
        assert!(table.uses_table(), "the query of {:?} has a pattern that is not simple", dialect.grammar);
        for (path, text) in sources.iter().filter(|(path, _)| dialect.matches(path)) {
            let tree = dialect.grammar.parse(text).unwrap();
            assert!(table.build_tagged_tree(&tree, text) == engine.build_tagged_tree(&tree, text), "{path}");
        }
    }
}

#[test]
fn long_elif_chain_is_one_conditional() {
    let ir = EXTRACTOR.extract_ir("a.py", &format!("if a: b\n{}else: c\n", "elif a: b\n".repeat(5000))).unwrap();
    assert!(matches!(&ir.nodes.iter().last().unwrap().expr, Expr::Conditional(values) if values.len() == 5002));
}

const TOKENS: &str = "a self B . :: ( ) [ ] { } , : ; = => -> ? ! && | * < > \"s\" 1 \n \n\t if else elif match case \
    switch for in def fn function class impl struct enum let const import from use mod export default return as with try \
    #[cfg(a)] @ é macro_rules! $a :expr select! cfg_if! a! <script> </script> module.exports \
    func type interface range select := <- & ... nil err append new var is not ?. this get set out using namespace partial \
    record public instanceof yield null Equals equals #if #endif";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 400, ..Default::default() })]

    #[test]
    fn any_text_lowers_to_valid_node_ids(
        tokens in prop::collection::vec(prop::sample::select(TOKENS.split(' ').collect::<Vec<_>>()), 0..40)
    ) {
        let text = tokens.join(" ");
        for path in ["a.py", "a.ts", "a.tsx", "a.vue", "a.rs", "a.go", "a.cs", "a.java"] {
            let ir = EXTRACTOR.extract_ir(path, &text).unwrap();
            prop_assert!(ir.nodes.iter().flat_map(|node| node.expr.children()).all(|child| ir.nodes.ids().contains(&child)));
            super::Language::from_path(path).unwrap().support().scan_imports(&text);
        }
    }
}
