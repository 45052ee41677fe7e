//! One token of the normal form.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Token {
    /// A hash of its normal spelling.
    pub key: u64,
    pub boundary: TokenBoundary,
    /// Two for each block around it, and one more if it opens a clause such as `else`.
    pub level: u32,
    /// A hash of the conditions that it runs under, and of the call or key that holds it in its statement.
    pub guard: u64,
    /// A hash of the names of the definitions around it. Zero at the top level.
    pub owner: u64,
    /// It is part of a decorator or an attribute.
    pub is_decorator: bool,
    /// Its first and last line, from 1.
    pub line: u32,
    pub end: u32,
    /// The bytes of a name, which every layout spells alike. Empty for any other token.
    pub word: Range<usize>,
}

/// What a token starts.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum TokenBoundary {
    #[default]
    Nothing,
    /// An argument, an element, or the bracket that closes them.
    Item,
    /// A statement or a member, or the brace that closes them.
    Statement,
}

pub(super) fn hash_value(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
