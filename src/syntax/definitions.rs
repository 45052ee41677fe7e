//! The symbols of one file that a citation can name: definitions in code, headings in Markdown.
//!
//! Each `queries/<language>/definitions.scm` tags a `@name` inside a `@type`, a `@definition` or a `@minor` one,
//! and any `@decoration` that stands before a definition.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tree_sitter::{Node, Query, QueryCursor, StreamingIterator, Tree};

use super::grammar::Grammar;

/// Definitions nested deeper than this many nodes are not sought, since query time is quadratic in depth.
const MAX_DEPTH: u32 = 100;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    pub name: String,
    /// The nearest type around it.
    pub owner: Option<String>,
    pub kind: DefinitionKind,
    /// The first line of its decorators or attributes, else `line`. Lines count from 1.
    pub first: u32,
    /// The line that names it.
    pub line: u32,
    pub end: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum DefinitionKind {
    /// A class, struct, enum, trait, interface or `impl`.
    Type,
    /// A function, method or constant.
    Plain,
    Heading,
    /// A field or a local. It answers to a name only when nothing else does, and is never proposed.
    Minor,
}

impl Definition {
    /// `Owner.name`, as a citation spells it.
    pub fn format_qualified_name(&self) -> String {
        self.owner.as_ref().map_or_else(|| self.name.clone(), |owner| format!("{owner}.{}", self.name))
    }

    fn matches_symbol(&self, symbol: &str) -> bool {
        if self.kind == DefinitionKind::Heading {
            let plain = |heading: &str| heading.replace(", ", ",").replace('`', "");
            return plain(&self.name) == plain(symbol);
        }
        let symbol = symbol.trim_end_matches("()");
        if !symbol.ends_with(&self.name) {
            return false;
        }
        let (owner, name) = symbol.rsplit_once('.').or_else(|| symbol.rsplit_once("::")).unwrap_or(("", symbol));
        self.name == name.trim_start_matches('#')
            && (owner.is_empty() || owner.rsplit(['.', ':']).next() == self.owner.as_deref())
    }
}

/// A file's definitions, in the order that they start.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Definitions {
    pub all: Vec<Definition>,
    /// The file has a syntax error, which may hide a definition.
    pub incomplete: bool,
}

impl Definitions {
    /// `None` for a file that has no grammar and is not Markdown, or that is past the parser's limits.
    pub fn parse(path: &str, text: &str) -> Option<Self> {
        if is_markdown(path) {
            return Some(Self { all: parse_headings(text), incomplete: false });
        }
        let grammar = Grammar::from_path(path)?;
        Some(Self::from_tree(grammar, &grammar.parse(text)?, text))
    }

    pub fn from_tree(grammar: Grammar, tree: &Tree, text: &str) -> Self {
        let query = get_query(grammar);
        let mut found = Vec::new();
        let mut decorations = FxHashMap::default();
        let mut cursor = QueryCursor::new();
        let mut matches = cursor.set_max_start_depth(Some(MAX_DEPTH)).matches(query, tree.root_node(), text.as_bytes());
        while let Some(matched) = matches.next() {
            let (mut name, mut whole) = (None, None);
            for capture in matched.captures() {
                let node = capture.node;
                match query.capture_names()[capture.index as usize] {
                    "name" => name = Some(node),
                    "type" => whole = Some((node, DefinitionKind::Type)),
                    "definition" => whole = Some((node, DefinitionKind::Plain)),
                    "minor" => whole = Some((node, DefinitionKind::Minor)),
                    _ if ends_its_line(node, text) => {
                        decorations.insert(get_last_line(node), get_first_line(node));
                    }
                    _ => {}
                }
            }
            if let (Some(name), Some((node, kind))) = (name, whole) {
                found.push((name, node, kind));
            }
        }
        found.sort_by_key(|(name, node, kind)| (node.start_byte(), Reverse(node.end_byte()), name.start_byte(), *kind));
        found.dedup_by_key(|(name, ..)| name.start_byte());

        let mut types: Vec<(Range<usize>, String)> = Vec::new();
        let mut all = Vec::with_capacity(found.len());
        for (name, node, kind) in found {
            while types.pop_if(|(bytes, _)| bytes.end <= node.start_byte()).is_some() {}
            let owner = types.last().map(|(_, name)| name.clone());
            let mut first = get_first_line(node);
            while let Some(&above) = decorations.get(&(first - 1)) {
                first = above;
            }
            let line = get_first_line(name);
            let name = text.get(name.byte_range()).unwrap_or_default().trim_matches(['#', '"', '\'']).to_owned();
            if kind == DefinitionKind::Type {
                types.push((node.byte_range(), name.clone()));
            }
            all.push(Definition { name, owner, kind, first, line, end: get_last_line(node) });
        }
        Self { all, incomplete: tree.root_node().has_error() }
    }

    /// Every definition that `symbol` names. A bare name matches at any depth.
    pub fn find_by_name(&self, symbol: &str) -> Vec<&Definition> {
        let (minor, major): (Vec<_>, Vec<_>) =
            self.all.iter().filter(|it| it.matches_symbol(symbol)).partition(|it| it.kind == DefinitionKind::Minor);
        if major.is_empty() { minor } else { major }
    }

    /// The symbols that stand for some lines: the innermost definition around them, else those that start in them.
    pub fn find_covering(&self, line: u32, end: u32) -> Vec<&Definition> {
        let major = || self.all.iter().filter(|it| it.kind != DefinitionKind::Minor);
        match major().rfind(|it| it.first <= line && end <= it.end) {
            Some(innermost) => vec![innermost],
            None => major().filter(|it| (line..=end).contains(&it.line)).take(3).collect(),
        }
    }
}

pub fn is_markdown(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| matches!(extension, "md" | "mdx" | "markdown"))
}

/// As in the registry's own scripts, a `#` line inside a code fence counts too.
fn parse_headings(text: &str) -> Vec<Definition> {
    let mut all: Vec<Definition> = Vec::new();
    let mut open: Vec<(usize, usize)> = Vec::new();
    for (content, line) in text.trim_start_matches('\u{feff}').lines().zip(1..) {
        let title = content.trim_start_matches('#');
        let level = content.len() - title.len();
        if (1..=6).contains(&level) && title.starts_with([' ', '\t']) {
            open.retain(|&(above, _)| above < level);
            open.push((level, all.len()));
            let name = title.trim().to_owned();
            all.push(Definition { name, owner: None, kind: DefinitionKind::Heading, first: line, line, end: line });
        }
        for &(_, at) in &open {
            all[at].end = line;
        }
    }
    all
}

fn get_query(grammar: Grammar) -> &'static Query {
    static QUERIES: [OnceLock<Query>; Grammar::COUNT] = [const { OnceLock::new() }; Grammar::COUNT];
    let source = match grammar {
        Grammar::Python => include_str!("../../queries/python/definitions.scm"),
        Grammar::TypeScript | Grammar::Tsx => include_str!("../../queries/typescript/definitions.scm"),
        Grammar::Rust => include_str!("../../queries/rust/definitions.scm"),
        Grammar::Go => include_str!("../../queries/go/definitions.scm"),
        Grammar::Zig => include_str!("../../queries/zig/definitions.scm"),
        Grammar::CSharp => include_str!("../../queries/c-sharp/definitions.scm"),
        Grammar::Java => include_str!("../../queries/java/definitions.scm"),
    };
    QUERIES[grammar as usize].get_or_init(|| Query::new(&grammar.language(), source).expect("an embedded query"))
}

/// Whether no code follows the node on its last line, so that it decorates the next.
fn ends_its_line(node: Node, text: &str) -> bool {
    let rest = text.get(node.end_byte()..).unwrap_or_default().trim_start_matches([' ', '\t']);
    rest.starts_with(['\r', '\n', '/']) || rest.starts_with("# ")
}

pub(super) fn get_first_line(node: Node) -> u32 {
    node.start_position().row as u32 + 1
}

pub(super) fn get_last_line(node: Node) -> u32 {
    let end = node.end_position();
    (end.row as u32 + u32::from(end.column > 0)).max(get_first_line(node))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn assert_definition_lines(path: &str, text: &str, expected: &[(&str, &str)]) {
        for text in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let definitions = Definitions::parse(path, &text).unwrap();
            for (symbol, lines) in expected {
                let found: Vec<_> =
                    definitions.find_by_name(symbol).iter().map(|it| format!("{}-{}", it.first, it.end)).collect();
                assert_eq!(found.join(","), *lines, "{path}:{symbol}");
            }
        }
    }

    #[test]
    fn finds_python_definitions() {
        let text = "LIMIT = 3\nclass A:\n    mode = 1\n    @cached\n    def run(self):\n        def inner(): pass\n\ndef run(): pass\n";
        let expected = [("LIMIT", "1-1"), ("A", "2-6"), ("A.run", "4-6"), ("run", "4-6,8-8"), ("A.inner", "6-6")];
        assert_definition_lines("a.py", text, &expected);
        assert_definition_lines("a.py", text, &[("A.mode", "3-3"), ("B.run", ""), ("cached", "")]);
    }

    #[test]
    fn finds_typescript_and_javascript_definitions() {
        let text = "export class A {\n  #go() {}\n  stop = () => {\n  };\n}\nexport const make = () => {\n  const x = 1;\n};\nuse(x);\non(x, {\n});\n";
        for path in ["a.ts", "a.js"] {
            assert_definition_lines(
                path,
                text,
                &[("A.go", "2-2"), ("A.stop", "3-4"), ("make", "6-8"), ("x", "7-7"), ("use", ""), ("on", "10-11")],
            );
        }
    }

    #[test]
    fn finds_rust_definitions() {
        let text = "#[derive(Debug)]\nstruct A<T>(T);\nimpl<T> Run for A<T> {\n    fn run() {}\n}\nconst N: u8 = 1;\n";
        assert_definition_lines(
            "a.rs",
            text,
            &[("A", "1-2,3-5"), ("A.run", "4-4"), ("A::run", "4-4"), ("N", "6-6"), ("Run.run", "")],
        );
    }

    #[test]
    fn finds_go_zig_c_sharp_and_java_definitions() {
        assert_definition_lines(
            "a.go",
            "package a\ntype A struct{}\nfunc (a *A) Run() {\n}\n",
            &[("A", "2-2"), ("Run", "3-4")],
        );
        let zig = "pub const A = struct {\n    pub fn run() void {}\n};\nconst n = other;\n";
        assert_definition_lines("a.zig", zig, &[("A", "1-3"), ("A.run", "2-2"), ("n", "4-4"), ("other", "")]);
        assert_definition_lines("a.cs", "class A {\n  [Fact]\n  void Run() {}\n}\n", &[("A", "1-4"), ("A.Run", "2-3")]);
        assert_definition_lines(
            "a.java",
            "class A {\n  @Override\n  void run() {}\n}\n",
            &[("A", "1-4"), ("A.run", "2-3")],
        );
    }

    #[test]
    fn a_local_is_a_symbol() {
        assert_definition_lines(
            "a.cs",
            "await using var link = new Link(\n  1);\nUse(link);\n",
            &[("link", "1-2"), ("Use", "")],
        );
        assert_definition_lines("a.java", "class A {\n  void f() {\n    var link = 1;\n  }\n}\n", &[("link", "3-3")]);
        assert_definition_lines("a.go", "package a\nfunc f() {\n  link, err := dial()\n}\n", &[("link", "3-3")]);
    }

    #[test]
    fn headings_end_at_the_next_of_their_level() {
        let text = "# Top\n## One, two\ntext\n### Deep\n## R1: Risk\n#tag\n";
        assert_definition_lines("a.md", text, &[("Top", "1-6"), ("One,two", "2-4"), ("R1: Risk", "5-6"), ("tag", "")]);
    }

    #[test]
    fn deep_nesting_hides_no_outer_definition() {
        let text = format!("function f() {{ return {}1{}; }}\n", "g(".repeat(20_000), ")".repeat(20_000));
        assert_definition_lines("a.ts", &text, &[("f", "1-1")]);
    }
}
