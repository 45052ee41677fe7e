//! A file in a normal form that comments and formatters do not change: equal tokens mean equal syntax.
//!
//! Separators become a flag on the next token. Grouping parentheses are dropped, and every operator
//! expression is bracketed instead. Literals are normalised. A file with no grammar has one token per line.

mod kinds;
mod spelling;
mod token;
mod walk;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::{Deserialize, Serialize};

use super::grammar::Grammar;
use token::hash_value;
pub use token::{Token, TokenBoundary};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tokens {
    pub all: Vec<Token>,
    /// The tokens are lines: the file has no grammar, or is past the parser's limits.
    pub are_lines: bool,
}

impl Tokens {
    pub fn from_source(path: &str, text: &str) -> Self {
        let parsed = Grammar::from_path(path)
            .and_then(|grammar| walk::tokenize_tree(grammar, &grammar.parse(&mask_import_types(text))?, text));
        parsed.map_or_else(|| Self::from_lines(text), |all| Self { all, are_lines: false })
    }

    /// A line's guard is the lines that it is indented under.
    pub fn from_lines(text: &str) -> Self {
        let (mut start, mut ancestors) = (0, Vec::<(usize, u64)>::new());
        let token = |(whole, line): (&str, u32)| {
            let content = whole.trim_start_matches('\u{feff}');
            let from = start + whole.len() - content.len();
            let content = content.trim_end_matches(['\r', '\n']);
            start += whole.len();
            let word = from..from + content.trim_end().len();
            let (key, indent, mut guard) = (hash_value(content), content.len() - content.trim_start().len(), 0);
            if !word.is_empty() {
                ancestors.truncate(ancestors.partition_point(|&(outer, _)| outer < indent));
                guard = ancestors.last().map_or(0, |&(_, guard)| guard);
                ancestors.push((indent, hash_value((guard, key))));
            }
            Token { key, boundary: TokenBoundary::Statement, guard, line, end: line, word, ..Token::default() }
        };
        Self { all: text.split_inclusive('\n').zip(1..).map(token).collect(), are_lines: true }
    }

    /// The tokens that touch the lines from `start` to `end`.
    pub fn find_on_lines(&self, start: u32, end: u32) -> Range<usize> {
        let first = self.all.partition_point(|token| token.end < start);
        first..self.all.partition_point(|token| token.line <= end).max(first)
    }
}

/// Whether two runs of tokens are the same code, at whatever depth each starts.
pub fn has_same_tokens(a: &[Token], b: &[Token]) -> bool {
    let is_equal = |(x, y): (&Token, &Token)| {
        (x.key, x.boundary, x.level + b[0].level) == (y.key, y.boundary, y.level + a[0].level)
    };
    a.len() == b.len() && a.iter().zip(b).all(is_equal)
}

/// Replaces each `typeof import("…")`, which the TypeScript grammar can misparse, with an identifier of equal length.
fn mask_import_types(text: &str) -> Cow<'_, str> {
    static IMPORT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"typeof import\(["'][A-Za-z0-9_@:./-]+["']\)"#).expect("a valid pattern"));
    if !text.contains("typeof import(") {
        return text.into();
    }
    IMPORT.replace_all(text, |found: &Captures| "_".repeat(found[0].len()))
}

#[cfg(test)]
mod tests;
