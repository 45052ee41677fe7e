//! Properties of the registry's parsers and edits, on seeded random input.

use mcp_evidence::testing::CitedFile;
use mcp_evidence::testing::{
    CLIENTS, CitedPart, CitedPath, CitedSelector, InputDocument, LineRange, Note, Registry, RegistryEdit, TextFile,
    quote_scalar,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::Sandbox;

const NOTE: &str = "---\nid: a\ntitle: T: t\nclients:\n  - c\nsources:\n  - url: https://github.com/o/n\n    title: f.py, g\n    \
                    commit: 0123abcd\n    path: f.py:1-2\nlastVerified: 2026-01-01\n---\n# T\ncommit: prose\n";
const CARD: &str = "# C\n## At a glance\n| Registry id | `c` |\n| SDK | `mcp` 2.0.0 · declares `==2` |\n## Capabilities\n\
                    | **Tools** | ● full | read |\n| &nbsp;&nbsp;↳ listChanged | ○ unsupported | read |\n## Provenance\n\
                    Read at `0123abcd` on 2026-01-01, from `main` of https://github.com/o/n.git.\nPaths read:\n- `f.py`\n";
const COPIED: &str =
    "T\nKind: gap · Clients: c\nSources\n- f.py, g, commit\n0123abcd,f.py:1, 2026-01-01 - mcp 2.0.0, m/x.py,\nm/x.py:5";
const ENTRIES: &str = r#"{"c": {"tools": {"status": "full", "evidence": [{"source": "o/n", "commit": "0123abcd", "path": "f.py"}]},
                        "metadata": {"source": {"repo": "https://github.com/o/n"}, "mcp-evidence": {"version": 1}}}}"#;

fn build_text_file(text: &str) -> TextFile {
    TextFile { name: "f".into(), text: text.into() }
}

fn arbitrary_part() -> impl Strategy<Value = CitedPart> {
    let lines = (1..500u32, 0..20u32).prop_map(|(start, more)| LineRange { start, end: start + more });
    let selector = prop_oneof![
        Just(CitedSelector::Whole),
        prop::collection::vec(lines, 1..4).prop_map(CitedSelector::Lines),
        prop::collection::vec("[A-Za-z_]{1,6}(\\.[a-z_]{1,6})?", 1..4).prop_map(CitedSelector::Names),
    ];
    ("([a-z@._-]{1,6}/){1,3}[a-z]{1,6}\\.(py|ts|rs)", selector)
        .prop_map(|(file, selector)| CitedPart { file, selector })
}

fn arbitrary_value() -> impl Strategy<Value = Value> {
    let leaf =
        prop_oneof![Just(Value::Null), any::<i8>().prop_map(Value::from), "[a\"\\\\é\n]{0,3}".prop_map(Value::from)];
    leaf.prop_recursive(3, 24, 4, |inner| {
        let object = prop::collection::vec(("[a-c/~]", inner.clone()), 0..4).prop_map(Value::from_iter);
        prop_oneof![prop::collection::vec(inner, 0..4).prop_map(Value::from), object]
    })
}

/// One of the samples, with a few runs of its characters replaced.
fn arbitrary_corrupt_page() -> impl Strategy<Value = String> {
    let edits = prop::collection::vec(
        (any::<prop::sample::Index>(), 0..6usize, "[-:,`|#*\" \n\t\r↳é\u{a0}a0\\[\\]{}]{0,3}"),
        1..5,
    );
    (prop::sample::select(vec![NOTE, CARD, COPIED, ENTRIES]), edits).prop_map(|(sample, edits)| {
        let mut text: Vec<char> = sample.chars().collect();
        for (index, removed, added) in edits {
            let index = index.index(text.len());
            text.splice(index..text.len().min(index + removed), added.chars());
        }
        text.into_iter().collect()
    })
}

fn rewrite_clients(before: &str, after: &Value) -> String {
    let sandbox = Sandbox::new();
    sandbox.write_file(CLIENTS, before);
    let registry = Registry::open(&sandbox.get_path("")).unwrap();
    let mut edit = RegistryEdit::new(&registry).unwrap();
    edit.clients = after.clone();
    edit.compute_changes().unwrap().pop().map_or(before.into(), |change| change.after)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_citation_reads_back_as_it_was_written(parts in prop::collection::vec(arbitrary_part(), 1..4)) {
        let path = CitedPath { parts };
        prop_assert_eq!(CitedPath::parse(&path.to_string()), path);
    }

    #[test]
    fn any_citation_resolves_inside_the_file_or_not_at_all(text in "[a-c0-3:,./ –-]{0,14}") {
        let cited = CitedFile::new("a.py", b"def a():\n    pass\nclass b:\n    def c(): pass\n");
        for part in CitedPath::parse(&text).parts {
            prop_assert!(part.normalize_path().is_none_or(|path| !path.starts_with('/') && path.split('/').all(|it| it != "..")));
            for lines in cited.resolve_selector(&part.selector).unwrap_or_default() {
                prop_assert!(1 <= lines.start && lines.start <= lines.end && lines.end <= 4);
            }
        }
    }

    #[test]
    fn a_rewrite_holds_the_new_value_in_the_old_form(old in arbitrary_value(), new in arbitrary_value()) {
        let (old, new) = (json!({"$a": old, "$z": 1}), json!({"$a": new, "$z": 1}));
        let forms: [fn(&Value) -> String; 2] =
            [|it| it.to_string(), |it| format!("\u{feff}{it:#}\n").replace("  ", "\t").replace('\n', "\r\n")];
        for form in forms {
            let text = rewrite_clients(&form(&old), &new);
            let read: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap();
            prop_assert_eq!(&read, &new);
            prop_assert_eq!(text, form(&read));
        }
    }

    #[test]
    fn a_corrupt_page_gives_citations_or_an_error_on_one_of_its_lines(text in arbitrary_corrupt_page()) {
        let lines: Vec<u32> = match InputDocument::parse(build_text_file(&text), &[]) {
            Ok(page) if page.is_card && !page.entries[0].has_source() => vec![page.entries[0].location.line],
Ok(page) => { let citations = page.entries.iter().flat_map(|entry| &entry.citations).chain(&page.citations);
                citations.map(|it| it.location.line).chain(page.problems.iter().map(|it| it.location.line)).collect()
            }
            Err(problem) => vec![problem.location.line],
        };
        prop_assert!(!lines.is_empty() && lines.iter().all(|line| (1..=text.split('\n').count() as u32).contains(line)));
    }

    #[test]
    fn any_text_round_trips_as_one_front_matter_value(expected_text in "[a0-9\"'|>\\[\\]: #-]{0,8}(\nid: b)?") {
        let note = Note::parse(build_text_file(&NOTE.replace("T: t", &quote_scalar(&expected_text))), &[]).unwrap();
        prop_assert_eq!((note.get_field("title").to_owned(), &*note.id), (expected_text.replace('\n', " ").trim().to_owned(), "a"));
    }
}

fn create_registry_with_note(note: &str) -> (Sandbox, Registry) {
    let sandbox = Sandbox::new();
    sandbox.write_file(CLIENTS, ENTRIES);
    sandbox.write_file("research/a.md", note);
    let registry = Registry::open(&sandbox.get_path("")).unwrap();
    (sandbox, registry)
}

fn repin_citations(registry: &Registry) -> RegistryEdit<'_> {
    let mut edit = RegistryEdit::new(registry).unwrap();
    for citation in registry.iter_citations() {
        edit.set_citation(citation, "commit", "12345678").unwrap();
        edit.set_citation(citation, "date", "2026-02-02").unwrap();
    }
    edit
}

#[test]
fn an_edit_touches_only_its_values() {
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let (sandbox, registry) = create_registry_with_note(&saved(NOTE));
    repin_citations(&registry).write().unwrap();
    let note = NOTE.replace("0123abcd", "\"12345678\"").replace("1-2\n", "1-2\n    date: 2026-02-02\n");
    assert_eq!(sandbox.read_file("research/a.md"), saved(&note));
    let entries = sandbox.read_file(CLIENTS).replace("\":\"2026", "\": \"2026").replace(",\"date", ", \"date");
    assert_eq!(
        entries,
        ENTRIES.replace("\"commit\": \"0123abcd\"", "\"date\": \"2026-02-02\", \"commit\": \"12345678\"")
    );
}

#[test]
fn no_file_is_written_once_one_has_changed() {
    let (sandbox, registry) = create_registry_with_note(NOTE);
    sandbox.write_file("research/a.md", "Edited meanwhile.");
    let error = format!("{:#}", repin_citations(&registry).write().unwrap_err());
    assert!(error.contains("research/a.md: it changed since it was read"), "{error}");
    assert_eq!(
        (sandbox.read_file(CLIENTS), sandbox.read_file("research/a.md")),
        (ENTRIES.into(), "Edited meanwhile.".into())
    );
    assert_eq!(std::fs::read_dir(sandbox.get_path("data")).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_registry_is_not_followed() {
    let (outside, _) = create_registry_with_note(NOTE);
    let sandbox = Sandbox::new();
    sandbox.write_file(CLIENTS, ENTRIES);
    std::os::unix::fs::symlink(outside.get_path("research"), sandbox.get_path("research")).unwrap();
    let registry = Registry::open(&sandbox.get_path("")).unwrap();
    assert!(registry.notes.is_empty() && registry.problems[0].cause.contains("leads out of the registry"));
    let mut edit = RegistryEdit::new(&registry).unwrap();
    edit.create_note("research/b.md", NOTE);
    assert!(edit.write().is_err() && !outside.get_path("research/b.md").exists());
}
