//! Classes tokens for colouring, by what the grammars' node names have in common.

use std::ops::Range;

use serde::Serialize;
use tree_sitter::Node;

use super::grammar::Grammar;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TokenClass {
    Comment,
    String,
    Constant,
    Keyword,
    Function,
    Type,
}

/// The byte ranges of `source` that have a class, in order. None for a file with no grammar.
pub fn highlight_source(path: &str, source: &str) -> Vec<(Range<usize>, TokenClass)> {
    let mut spans = Vec::new();
    let Some(tree) = Grammar::from_path(path).and_then(|grammar| grammar.parse(source)) else { return spans };
    let mut cursor = tree.walk();
    loop {
        let node = cursor.node();
        match classify_node(node, source) {
            Some(class) => spans.push((node.byte_range(), class)),
            None if cursor.goto_first_child() => continue,
            None => {}
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return spans;
            }
        }
    }
}

fn classify_node(node: Node, source: &str) -> Option<TokenClass> {
    let text = source.get(node.byte_range())?;
    match node.kind() {
        kind if !node.is_named() => kind.bytes().all(|byte| byte.is_ascii_alphabetic()).then_some(TokenClass::Keyword),
        "comment" | "line_comment" | "block_comment" => Some(TokenClass::Comment),
        "string" | "template_string" | "regex" | "string_literal" | "raw_string_literal" | "char_literal" => {
            Some(TokenClass::String)
        }
        "number" | "integer" | "float" | "integer_literal" | "float_literal" | "boolean_literal" => {
            Some(TokenClass::Constant)
        }
        "true" | "false" | "none" | "null" | "undefined" | "this" | "self" => Some(TokenClass::Constant),
        "type_identifier" | "primitive_type" | "predefined_type" => Some(TokenClass::Type),
        "identifier" | "property_identifier" | "field_identifier" => {
            if text.starts_with(char::is_uppercase) {
                Some(if text.contains(char::is_lowercase) { TokenClass::Type } else { TokenClass::Constant })
            } else {
                source[node.end_byte()..].starts_with('(').then_some(TokenClass::Function)
            }
        }
        _ => None,
    }
}
