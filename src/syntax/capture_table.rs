//! Runs a query of simple patterns by table lookup, which needs no compilation and one pass over the tree.
//!
//! A simple pattern is `NODES @capture…` or `(parent field: NODES @capture…)`. The field is optional, and `NODES` is
//! `(kind)`, `"token"` or a list of those in brackets; under a parent it may also be `(_)`.

use std::iter::Peekable;
use std::num::NonZeroU16;
use std::ops::Range;

use tree_sitter::{Language, Node, Tree};

use super::tags::{Capture, MAX_MATCH_DEPTH};

pub struct CaptureTable {
    /// Indexed by node kind. The last row is that of `ERROR`, whose id is out of range.
    rows: Vec<KindPatterns>,
}

#[derive(Default, Clone)]
struct KindPatterns {
    captures: Vec<Capture>,
    child_patterns: Vec<ChildPattern>,
}

#[derive(Clone)]
struct ChildPattern {
    field: Option<NonZeroU16>,
    /// `None` matches any named node.
    kind: Option<u16>,
    capture: Capture,
}

impl CaptureTable {
    /// Returns `None` unless every pattern of the query `source` is simple and valid for `grammar`.
    pub fn parse(grammar: &Language, source: &str) -> Option<Self> {
        let mut table = Self { rows: vec![KindPatterns::default(); grammar.node_kind_count() + 1] };
        let mut parser = PatternParser { grammar, tokens: split_tokens(source).peekable() };
        while parser.tokens.peek().is_some() {
            let mut lookahead = parser.tokens.clone();
            if lookahead.next() == Some("(") && lookahead.nth(1) != Some(")") {
                let (parent, patterns) = parser.parse_child_pattern()?;
                table.get_row_mut(parent).child_patterns.extend(patterns);
            } else {
                let (kinds, captures) = (parser.parse_nodes()?, parser.parse_captures()?);
                for kind in kinds {
                    table.get_row_mut(kind?).captures.extend(&captures);
                }
            }
        }
        Some(table)
    }

    fn get_row_index(&self, kind: u16) -> usize {
        usize::from(kind).min(self.rows.len() - 1)
    }

    fn get_row_mut(&mut self, kind: u16) -> &mut KindPatterns {
        let index = self.get_row_index(kind);
        &mut self.rows[index]
    }

    /// Returns the captures of `tree` in preorder. On one node, those that name its parent come first.
    pub fn collect_captures(&self, tree: &Tree) -> Vec<(Range<usize>, Capture)> {
        let mut captures = Vec::with_capacity(tree.root_node().end_byte() / 6);
        let mut ancestor_patterns: Vec<&[ChildPattern]> = Vec::new();
        let mut cursor = tree.walk();
        loop {
            let node = cursor.node();
            let kind = node.kind_id();
            for pattern in ancestor_patterns.last().copied().unwrap_or_default() {
                if pattern.matches_kind(node, kind)
                    && pattern.field.is_none_or(|field| cursor.field_id() == Some(field))
                {
                    captures.push((node.byte_range(), pattern.capture));
                }
            }
            let row = &self.rows[self.get_row_index(kind)];
            captures.extend(row.captures.iter().map(|capture| (node.byte_range(), *capture)));
            if ancestor_patterns.len() < MAX_MATCH_DEPTH && cursor.goto_first_child() {
                ancestor_patterns.push(&row.child_patterns);
                continue;
            }
            while !cursor.goto_next_sibling() {
                if ancestor_patterns.pop().is_none() {
                    return captures;
                }
                cursor.goto_parent();
            }
        }
    }
}

impl ChildPattern {
    fn matches_kind(&self, node: Node, kind: u16) -> bool {
        self.kind.map_or_else(|| node.is_named() && !node.is_error(), |expected| expected == kind)
    }
}

struct PatternParser<'a, I: Iterator> {
    grammar: &'a Language,
    tokens: Peekable<I>,
}

impl<'a, I: Iterator<Item = &'a str>> PatternParser<'a, I> {
    /// Returns the kind of the parent, and one pattern for each kind of child and each capture.
    fn parse_child_pattern(&mut self) -> Option<(u16, Vec<ChildPattern>)> {
        let parent = self.tokens.nth(1)?;
        let field = match self.tokens.next_if(|token| token.ends_with(':')) {
            Some(field) => Some(self.grammar.field_id_for_name(field.trim_end_matches(':'))?),
            None => None,
        };
        let (kinds, captures) = (self.parse_nodes()?, self.parse_captures()?);
        self.tokens.next_if_eq(&")")?;
        let patterns = kinds
            .into_iter()
            .flat_map(|kind| captures.iter().map(move |capture| ChildPattern { field, kind, capture: *capture }));
        Some((self.get_kind(parent, true)?, patterns.collect()))
    }

    fn parse_nodes(&mut self) -> Option<Vec<Option<u16>>> {
        if self.tokens.next_if_eq(&"[").is_none() {
            return Some(vec![self.parse_node()?]);
        }
        let mut kinds = Vec::new();
        while self.tokens.next_if_eq(&"]").is_none() {
            kinds.push(self.parse_node()?);
        }
        Some(kinds)
    }

    /// The inner `None` is the wildcard.
    fn parse_node(&mut self) -> Option<Option<u16>> {
        match self.tokens.next()? {
            "(" => {
                let name = self.tokens.next()?;
                self.tokens.next_if_eq(&")")?;
                if name == "_" { Some(None) } else { self.get_kind(name, true).map(Some) }
            }
            token => {
                self.get_kind(token.strip_circumfix('"', '"').filter(|text| !text.contains('\\'))?, false).map(Some)
            }
        }
    }

    fn parse_captures(&mut self) -> Option<Vec<Capture>> {
        std::iter::from_fn(|| self.tokens.next_if(|token| token.starts_with('@')))
            .map(|token| Capture::from_name(&token[1..]))
            .collect()
    }

    /// Returns `None` for an unknown kind, and for a supertype, which no node has as its kind.
    fn get_kind(&self, name: &str, is_named: bool) -> Option<u16> {
        let kind = self.grammar.id_for_node_kind(name, is_named);
        (kind == u16::MAX || kind != 0 && !self.grammar.node_kind_is_supertype(kind)).then_some(kind)
    }
}

/// Splits a query into brackets, quoted strings and words, without its comments.
fn split_tokens(mut source: &str) -> impl Iterator<Item = &str> + Clone {
    let tokens = std::iter::from_fn(move || {
        source = source.trim_start();
        let length = match source.chars().next()? {
            '(' | ')' | '[' | ']' => Some(1),
            ';' => source.find('\n'),
            '"' => source[1..].find('"').map(|offset| offset + 2),
            _ => source.find(|c: char| c.is_whitespace() || "()[];\"".contains(c)),
        };
        let token;
        (token, source) = source.split_at(length.unwrap_or(source.len()));
        Some(token)
    });
    tokens.filter(|token| !token.starts_with(';'))
}
