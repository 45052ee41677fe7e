//! Rewrites macro invocations as plain Rust with the same line numbers.

use std::ops::Range;

use rustc_hash::FxHashMap;
use tree_sitter::{Node, Tree};

use super::macro_rules::{expand_invocation, list_tokens};

/// The name of an inline module that only groups the items of one expansion.
pub const ITEM_GROUP: &str = "__items__";

/// The bytes that the expansions of one pass may add, beyond the length of the text itself.
const EXPANSION_ALLOWANCE: usize = 64 << 10;

/// A source range and its replacement. The line breaks of the range follow the replacement.
type Edit = (Range<usize>, String);

/// Expands the file's own `macro_rules!`, and `cfg_if!`, `select!` and `stream!`. Returns `None` if it has none.
pub fn expand_macros(tree: &Tree, text: &str) -> Option<String> {
    if !["macro_rules!", "cfg_if!", "select!", "select_biased!", "stream!"].iter().any(|name| text.contains(name)) {
        return None;
    }
    let (definitions, invocations) = collect_macros(tree, text);
    let mut edits = Vec::new();
    let mut expansion_counts = FxHashMap::<&str, usize>::default();
    let mut remaining_bytes = text.len() + EXPANSION_ALLOWANCE;
    for (invocation, position) in invocations {
        let (Some(path), Some(arguments)) = (invocation.child(0), list_tokens(invocation).pop()) else { continue };
        let name = text[path.byte_range()].rsplit("::").next().unwrap_or_default();
        let header = invocation.start_byte()..arguments.start_byte() + 1;
        let footer = arguments.end_byte().saturating_sub(1)..arguments.end_byte();
        match (definitions.get(name).map(Vec::as_slice), name) {
            (Some([definition]), _) => {
                let Some(code) = expand_invocation(*definition, arguments, text, &mut remaining_bytes) else {
                    continue;
                };
                *expansion_counts.entry(name).or_default() += 1;
                edits.push((invocation.byte_range(), position.wrap(&code)));
            }
            (None, "cfg_if") => edits.extend(rewrite_cfg_if(header, footer, arguments, text)),
            (None, "select" | "select_biased") => {
                edits.extend([(header, "match () {".to_owned()), (footer, "}".to_owned())]);
                rewrite_select_branches(arguments, text, &mut edits);
            }
            (None, "stream" | "try_stream") => edits.extend([(header, "{".to_owned()), (footer, "}".to_owned())]),
            _ => {}
        }
    }
    // A definition stays while an invocation that was not expanded may need its body.
    let invocation_counts = count_invocations(text);
    for (name, count) in expansion_counts {
        if invocation_counts.get(name) == Some(&count) && !text.contains("macro_export") {
            edits.push((definitions[name][0].byte_range(), Position::Module.wrap("")));
        }
    }
    (!edits.is_empty()).then(|| apply_edits(text, edits))
}

/// Where a macro is invoked.
#[derive(Clone, Copy)]
enum Position {
    Module,
    Impl,
    Expression,
}

impl Position {
    fn wrap(self, code: &str) -> String {
        match self {
            Self::Module => format!("mod {ITEM_GROUP} {{ {code} }}"),
            Self::Impl => code.to_owned(),
            Self::Expression => format!("{{ {code} }}"),
        }
    }
}

type MacroDefinitions<'t> = FxHashMap<&'t str, Vec<Node<'t>>>;

/// Returns the macro definitions by name, and the invocations that are not inside another macro, in source order.
fn collect_macros<'t>(tree: &'t Tree, text: &'t str) -> (MacroDefinitions<'t>, Vec<(Node<'t>, Position)>) {
    let (mut definitions, mut invocations) = (MacroDefinitions::default(), Vec::new());
    let mut pending = vec![(tree.root_node(), Position::Module)];
    let mut cursor = tree.walk();
    while let Some((node, position)) = pending.pop() {
        let inner_position = match node.kind() {
            "macro_definition" => {
                let name = node.child_by_field_name("name").map_or("", |name| &text[name.byte_range()]);
                definitions.entry(name).or_default().push(node);
                continue;
            }
            "macro_invocation" => {
                invocations.push((node, position));
                continue;
            }
            "source_file" | "mod_item" => Position::Module,
            "impl_item" | "trait_item" => Position::Impl,
            "declaration_list" | "expression_statement" => position,
            _ => Position::Expression,
        };
        pending.extend(node.named_children(&mut cursor).map(|child| (child, inner_position)));
    }
    invocations.reverse();
    (definitions, invocations)
}

/// Counts each identifier that `!` follows.
fn count_invocations(text: &str) -> FxHashMap<&str, usize> {
    let mut counts = FxHashMap::default();
    let code_lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    for before in code_lines.flat_map(|line| line.split_inclusive('!')).filter_map(|part| part.strip_suffix('!')) {
        *counts
            .entry(before.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or(before))
            .or_default() += 1;
    }
    counts
}

/// Turns each branch `if #[cfg(p)] { items }` into an item group under `cfg`, with the previous predicate negated.
fn rewrite_cfg_if(header: Range<usize>, footer: Range<usize>, arguments: Node, text: &str) -> Vec<Edit> {
    let mut edits = vec![(footer, String::new())];
    let (mut start, mut previous, mut predicate) = (header.start, String::new(), String::new());
    for token in list_tokens(arguments).into_iter().filter(|token| token.kind() == "token_tree") {
        let source = &text[token.byte_range()];
        if source.starts_with('{') {
            edits.push((start..token.start_byte(), format!("#[cfg(all({previous}{predicate}))] mod {ITEM_GROUP} ")));
            previous = format!("not({}),", std::mem::take(&mut predicate));
            start = token.end_byte();
        } else if let Some(inner) = list_tokens(token).into_iter().find(|inner| inner.kind() == "token_tree") {
            predicate = format!("all{}", text[inner.byte_range()].replace('\n', " "));
        }
    }
    edits
}

/// Turns each branch `pattern = future, if condition => handler` into the arm `_ if let pattern = future && condition => handler`.
fn rewrite_select_branches(arguments: Node, text: &str, edits: &mut Vec<Edit>) {
    let tokens = list_tokens(arguments);
    let get_source = |index: usize| tokens.get(index).map_or("", |token| &text[token.byte_range()]);
    let find_from = |start: usize, token: &str| (start..tokens.len()).find(|index| get_source(*index) == token);
    let mut start = 1;
    if get_source(start) == "biased" && get_source(start + 1) == ";" {
        edits.push((tokens[start].start_byte()..tokens[start + 1].end_byte(), String::new()));
        start += 2;
    }
    while let Some(arrow) = find_from(start, "=>") {
        let first = tokens[start].byte_range();
        edits.push(if arrow == start + 1 {
            (first, "_".to_owned())
        } else {
            (first.start..first.start, "_ if let ".to_owned())
        });
        for comma in (start..arrow).filter(|index| get_source(*index) == "," && get_source(index + 1) == "if") {
            edits.push((tokens[comma].start_byte()..tokens[comma + 1].end_byte(), " && ".to_owned()));
        }
        let is_block = get_source(arrow + 1).starts_with('{') && get_source(arrow + 2) != ",";
        start = if is_block { arrow + 2 } else { find_from(arrow, ",").map_or(tokens.len(), |comma| comma + 1) };
    }
}

fn apply_edits(text: &str, mut edits: Vec<Edit>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut output = String::with_capacity(text.len());
    let mut offset = 0;
    for (range, replacement) in edits {
        let (Some(unchanged), Some(replaced)) = (text.get(offset..range.start), text.get(range.clone())) else {
            continue;
        };
        output.extend([unchanged, &replacement].into_iter().chain(replaced.matches('\n')));
        offset = range.end;
    }
    output + &text[offset..]
}
