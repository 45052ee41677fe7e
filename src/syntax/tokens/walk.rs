//! Turns a syntax tree into tokens.

mod context;
mod literals;

use std::hash::Hash;
use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::kinds::{self, NodeShape};
use super::{Token, TokenBoundary, hash_value, spelling};
use crate::syntax::definitions::{get_first_line, get_last_line};
use crate::syntax::grammar::Grammar;

/// A file that nests deeper is compared as text.
const MAX_DEPTH: usize = 500;

/// Synthetic tokens for structure, which equal no source text.
#[derive(Hash)]
enum StructureMarker {
    Open,
    Close,
    OpenTuple,
}

/// A node with its position in its parent.
#[derive(Clone)]
struct ChildNode<'a> {
    node: Node<'a>,
    kind: &'a str,
    field: &'a str,
    parent: &'a str,
    /// The index range of its tokens, set once it is visited.
    tokens: Range<usize>,
}

struct Tokenizer<'a> {
    grammar: Grammar,
    text: &'a str,
    output: Vec<Token>,
    /// What the next token starts.
    lead: TokenBoundary,
    opens_clause: bool,
    level: u32,
    depth: usize,
}

/// `None` if the tree is too deep.
pub fn tokenize_tree(grammar: Grammar, tree: &Tree, text: &str) -> Option<Vec<Token>> {
    let mut tokenizer = Tokenizer {
        grammar,
        text,
        output: vec![],
        lead: TokenBoundary::Statement,
        opens_clause: false,
        level: 0,
        depth: 0,
    };
    let node = tree.root_node();
    tokenizer.visit_node(&ChildNode { node, kind: node.kind(), field: "", parent: "", tokens: 0..0 })?;
    Some(tokenizer.output)
}

fn collect_children<'a>(of: &ChildNode<'a>) -> Vec<ChildNode<'a>> {
    let mut cursor = of.node.walk();
    let mut children = Vec::with_capacity(of.node.child_count() as usize);
    let mut has_next = cursor.goto_first_child();
    while has_next {
        let (node, field) = (cursor.node(), cursor.field_name().unwrap_or_default());
        children.push(ChildNode { node, kind: node.kind(), field, parent: of.kind, tokens: 0..0 });
        has_next = cursor.goto_next_sibling();
    }
    children
}

impl ChildNode<'_> {
    fn get_shape(&self) -> NodeShape {
        if self.node.is_named() { kinds::get_shape(self.kind) } else { NodeShape::Other }
    }

    /// It is neither punctuation nor a comment.
    fn is_element(&self) -> bool {
        self.node.is_named() && self.get_shape() != NodeShape::Comment
    }
}

impl<'a> Tokenizer<'a> {
    fn get_source(&self, bytes: Range<usize>) -> &'a str {
        self.text.get(bytes).unwrap_or_default()
    }

    fn is_python(&self) -> bool {
        self.grammar == Grammar::Python
    }

    fn is_script(&self) -> bool {
        matches!(self.grammar, Grammar::TypeScript | Grammar::Tsx)
    }

    fn raise_lead(&mut self, lead: TokenBoundary) {
        self.lead = self.lead.max(lead);
    }

    fn push_token(&mut self, spelling: impl Hash, line: u32, end: u32) {
        let level = self.level + u32::from(std::mem::take(&mut self.opens_clause));
        let lead = std::mem::take(&mut self.lead);
        self.output.push(Token { key: hash_value(spelling), boundary: lead, level, line, end, ..Token::default() });
    }

    fn push_node(&mut self, spelling: impl Hash, node: Node) {
        self.push_token(spelling, get_first_line(node), get_last_line(node));
    }

    /// Pushes a name, a keyword or punctuation.
    fn push_leaf(&mut self, text: &str, node: Node) {
        if matches!(text, ")" | "]" | "}") {
            self.raise_lead(TokenBoundary::Item);
        }
        self.push_node(text, node);
        if let Some(token) = self.output.last_mut().filter(|_| spelling::is_name(text)) {
            token.word = node.byte_range();
        }
        if matches!(text, "(" | "[" | "{") {
            self.raise_lead(TokenBoundary::Item);
        }
    }

    fn visit_node(&mut self, current: &ChildNode<'a>) -> Option<()> {
        let (node, text) = (current.node, self.get_source(current.node.byte_range()));
        if current.get_shape() == NodeShape::Comment {
            if kinds::is_directive(text) {
                let lead = self.lead;
                self.push_node(text.trim_end(), node);
                self.lead = lead;
            }
        } else if node.is_error() {
            self.push_unparsed(node);
        } else if text.is_empty() || self.try_push_literal(current) {
        } else if node.child_count() == 0 && (current.parent, current.field) == ("arrow_function", "parameter") {
            ["(", text, ")"].into_iter().for_each(|text| self.push_leaf(text, node));
        } else if node.child_count() == 0 {
            self.push_leaf(text, node);
        } else {
            self.depth = Some(self.depth + 1).filter(|&depth| depth < MAX_DEPTH)?;
            match current.kind {
                "string" | "concatenated_string" => self.visit_python_string(current),
                "jsx_element" => self.visit_jsx(current),
                _ => self.visit_branch(current),
            }?;
            self.depth -= 1;
        }
        Some(())
    }

    /// What the grammar cannot read is kept line by line, with its indentation.
    fn push_unparsed(&mut self, node: Node) {
        let start = node.start_byte() - node.start_position().column;
        let is_first = self.get_source(start..node.start_byte()).trim().is_empty();
        let text = self.get_source(if is_first { start } else { node.start_byte() }..node.end_byte());
        for (content, line) in text.lines().zip(get_first_line(node)..) {
            self.push_token(content.trim_end_matches('\r'), line, line);
        }
    }

    fn visit_branch(&mut self, current: &ChildNode<'a>) -> Option<()> {
        let mut children = collect_children(current);
        let (start, node) = (self.output.len(), current.node);
        let shape = self.get_contextual_shape(current, &children);
        match shape {
            NodeShape::Operator => self.push_token(StructureMarker::Open, get_first_line(node), get_first_line(node)),
            NodeShape::Tuple => {
                self.push_token(StructureMarker::OpenTuple, get_first_line(node), get_first_line(node));
                self.lead = TokenBoundary::Item;
            }
            NodeShape::Clause => (self.lead, self.opens_clause) = (TokenBoundary::Statement, true),
            NodeShape::Block => self.level += 2,
            _ => {}
        }
        self.visit_all(current, shape, &mut children)?;
        match shape {
            NodeShape::Operator | NodeShape::Tuple => {
                self.lead = if shape == NodeShape::Tuple { TokenBoundary::Item } else { TokenBoundary::Nothing };
                self.push_token(StructureMarker::Close, get_last_line(node), get_last_line(node));
            }
            NodeShape::Decorator => {
                self.output[start..].iter_mut().for_each(|token| token.is_decorator = true);
                self.lead = TokenBoundary::Statement;
            }
            NodeShape::Block => self.level -= 2,
            _ => {}
        }
        self.add_context(current, &children, start);
        Some(())
    }

    /// Returns the shape of a node, given its children. `Parentheses` are those that can be dropped.
    fn get_contextual_shape(&self, current: &ChildNode, children: &[ChildNode]) -> NodeShape {
        let elements = || children.iter().filter(|child| child.is_element());
        let only = elements().next().filter(|_| elements().nth(1).is_none());
        match (current.get_shape(), current.kind) {
            (NodeShape::Parentheses, _) if only.is_some_and(|inner| self.are_parentheses_redundant(current, inner)) => {
                NodeShape::Parentheses
            }
            (NodeShape::Parentheses, _) => NodeShape::Other,
            (NodeShape::Tuple, _) if !self.is_python() => NodeShape::Other,
            (NodeShape::Tuple, _) if only.is_some() && children.iter().all(|child| child.kind != ",") => {
                NodeShape::Parentheses
            }
            (_, "union_type" | "intersection_type") if only.is_some() => NodeShape::Parentheses,
            (_, "import_from_statement" | "future_import_statement" | "with_clause") => NodeShape::Parentheses,
            (_, "arguments" | "argument_list")
                if matches!(current.parent, "new_expression" | "class_definition") && elements().next().is_none() =>
            {
                NodeShape::Parentheses
            }
            (shape, _) => shape,
        }
    }

    fn are_parentheses_redundant(&self, parentheses: &ChildNode, inner: &ChildNode) -> bool {
        let is_syntax = self.is_script() && parentheses.parent.ends_with("_statement") && !parentheses.field.is_empty();
        let is_callee = matches!(parentheses.field, "function" | "constructor");
        // `(a?.b).c` ends an optional chain, `(a.f)()` calls a field in Rust, and `new (f())` calls first.
        let changes_access = parentheses.field == "constructor"
            || is_callee && self.grammar == Grammar::Rust
            || (is_callee || parentheses.field == "object") && self.get_source(inner.node.byte_range()).contains("?.");
        match inner.get_shape() {
            _ if is_syntax && parentheses.parent != "export_statement" => false,
            NodeShape::Operator | NodeShape::Tuple => true,
            NodeShape::Atom | NodeShape::Parentheses => !changes_access,
            _ => false,
        }
    }

    fn visit_all(&mut self, current: &ChildNode<'a>, shape: NodeShape, children: &mut [ChildNode<'a>]) -> Option<()> {
        let last_element = children.iter().rposition(ChildNode::is_element);
        let is_single = children.iter().filter(|child| child.kind == ",").count() == 1;
        let makes_tuple = is_single
            && (kinds::allows_singleton_tuple(current.kind, current.parent)
                || self.grammar == Grammar::Rust && matches!(current.kind, "tuple_type" | "tuple_pattern"));
        // Elsewhere a semicolon only ends a statement, which the next one's lead says too.
        let keeps_semicolons = !self.is_python() && !self.is_script() && self.grammar != Grammar::Go
            || matches!(current.kind, "for_statement" | "for_clause")
            || current.parent == "for_statement" && current.field != "body";
        let (mut covered, mut previous) = (current.node.start_byte(), "");
        for index in 0..children.len() {
            let child = children[index].clone();
            self.push_hidden_text(covered..child.node.start_byte(), child.node);
            let start = self.output.len();
            let next = || {
                children[index + 1..].iter().find(|next| next.get_shape() != NodeShape::Comment).map(|next| next.kind)
            };
            match child.kind {
                "(" | ")" if matches!(shape, NodeShape::Parentheses | NodeShape::Tuple) => {}
                "|" | "&" if shape == NodeShape::Parentheses => {}
                ";" if !keeps_semicolons => {}
                // A hole in an array.
                "," if matches!(previous, "," | "[") => self.push_leaf(",", child.node),
                "," if last_element > Some(index) || !matches!(next(), None | Some(")" | "]" | "}" | ">" | ";")) => {
                    self.raise_lead(TokenBoundary::Item);
                }
                "," if !makes_tuple => {}
                _ => {
                    let is_member = child.is_element() && child.field != "value" || child.kind == "}";
                    let is_statement = shape == NodeShape::Block && is_member;
                    if is_statement && child.kind != "empty_statement" {
                        self.lead = TokenBoundary::Statement;
                    }
                    self.visit_node(&child)?;
                }
            }
            children[index].tokens = start..self.output.len();
            covered = child.node.end_byte();
            previous = if child.get_shape() == NodeShape::Comment { previous } else { child.kind };
        }
        Some(())
    }

    /// Keeps the text of a token that the grammar gives no node.
    fn push_hidden_text(&mut self, bytes: Range<usize>, next: Node) {
        let text = self.get_source(bytes).trim_matches(|c: char| c.is_whitespace() || matches!(c, '\\' | '\u{feff}'));
        if !text.is_empty() {
            self.push_token(text, get_first_line(next), get_first_line(next));
        }
    }
}
