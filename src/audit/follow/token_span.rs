//! Finds a token sequence in another version of a file, and distinguishes it from duplicates.

use std::cmp::Reverse;
use std::ops::Range;

use crate::registry::LineRange;
use crate::syntax::tokens::{Token, TokenBoundary, Tokens, has_same_tokens};

/// The maximum number of tokens compared on each side of a duplicate.
const MAX_CONTEXT_TOKENS: usize = 200;
/// The token count, or byte count of identifiers, above which a match is not accidental.
const MIN_DISTINCTIVE_SIZE: (usize, usize) = (12, 24);

/// The tokens on some lines, with the decorators of a definition that starts there.
#[derive(Clone)]
pub struct TokenSpan<'a> {
    pub file: &'a [Token],
    pub range: Range<usize>,
}

/// Which context of the tokens must also be equal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ContextMatch {
    Owner,
    Guards,
    Both,
}

impl<'a> TokenSpan<'a> {
    /// `None` if the lines hold no code.
    pub fn from_lines(tokens: &'a Tokens, lines: LineRange) -> Option<Self> {
        let (file, Range { start, end }) = (&tokens.all, tokens.find_on_lines(lines.start, lines.end));
        let decorators = file[..start].iter().rev().take_while(|token| token.is_decorator).count();
        (start < end).then_some(Self { file, range: start - decorators..end })
    }

    pub fn tokens(&self) -> &'a [Token] {
        &self.file[self.range.clone()]
    }

    pub fn lines(&self) -> LineRange {
        LineRange { start: self.file[self.range.start].line, end: self.file[self.range.end - 1].end }
    }

    pub fn get_previous_token(&self) -> Option<&'a Token> {
        self.file[..self.range.start].last()
    }

    pub fn get_next_token(&self) -> Option<&'a Token> {
        self.file.get(self.range.end)
    }

    pub fn is_distinctive(&self) -> bool {
        let name_bytes: usize = self.tokens().iter().map(|token| token.word.len()).sum();
        self.range.len() >= MIN_DISTINCTIVE_SIZE.0 || name_bytes >= MIN_DISTINCTIVE_SIZE.1
    }

    pub fn is_same(&self, other: &TokenSpan, context_match: ContextMatch) -> bool {
        let is_equal = |(a, b): (&Token, &Token)| {
            (context_match == ContextMatch::Owner || a.guard == b.guard)
                && (context_match == ContextMatch::Guards || a.owner == b.owner)
        };
        has_same_tokens(self.tokens(), other.tokens()) && self.tokens().iter().zip(other.tokens()).all(is_equal)
    }

    /// Returns each occurrence of these tokens in `file` that has not been extended at either end.
    pub fn find_occurrences<'b>(&self, file: &'b [Token], context_match: ContextMatch) -> Vec<TokenSpan<'b>> {
        let (first, length) = (self.tokens()[0].key, self.range.len());
        let starts = (0..(file.len() + 1).saturating_sub(length)).filter(|&start| file[start].key == first);
        let candidates = starts.map(|start| TokenSpan { file, range: start..start + length });
        candidates.filter(|other| self.is_same(other, context_match) && self.has_same_boundaries(other)).collect()
    }

    /// An adjacent token must be equal if it continues an expression or shares a line with the span.
    fn has_same_boundaries(&self, other: &TokenSpan) -> bool {
        let key = |token: Option<&Token>| token.map(|token| token.key);
        let lead = |it: &TokenSpan| it.get_next_token().map_or(TokenBoundary::Statement, |next| next.boundary);
        let LineRange { start, end } = other.lines();
        let is_bound_before = self.tokens()[0].boundary == TokenBoundary::Nothing
            || other.get_previous_token().is_some_and(|it| it.end == start);
        let is_bound_after =
            lead(self) == TokenBoundary::Nothing || other.get_next_token().is_some_and(|it| it.line == end);
        (!is_bound_before || key(self.get_previous_token()) == key(other.get_previous_token()))
            && (!is_bound_after || key(self.get_next_token()) == key(other.get_next_token()))
            && lead(self) == lead(other)
            && !other.get_previous_token().is_some_and(|token| token.is_decorator)
            && other.get_open_depth() <= self.get_open_depth()
    }

    /// Returns the depth of the next token in the blocks that start in this span; zero if all of them end in it.
    pub fn get_open_depth(&self) -> u32 {
        self.get_next_token().map_or(0, |next| next.level.saturating_sub(self.get_base_level()))
    }

    /// The level of its outermost block.
    pub fn get_base_level(&self) -> u32 {
        self.tokens().iter().map(|token| token.level & !1).min().unwrap_or(0)
    }

    /// Returns the occurrence in `file` that corresponds to this span, as opposed to a duplicate.
    pub fn find_counterpart<'b>(&self, file: &'b [Token], context_match: ContextMatch) -> Option<TokenSpan<'b>> {
        let (before, after) =
            (self.find_occurrences(self.file, context_match), self.find_occurrences(file, context_match));
        let this = before.iter().position(|it| it.range == self.range)?;
        // Order breaks a tie, but only if the number of occurrences is unchanged.
        let find_closest = |from: &TokenSpan, position: usize, candidates: &[TokenSpan]| {
            let score = |index: usize| from.count_shared_context(&candidates[index]);
            let best = (0..candidates.len()).max_by_key(|&index| (score(index), Reverse(index.abs_diff(position))))?;
            let ties = (0..candidates.len()).filter(|&index| score(index) == score(best)).count();
            (ties == 1 || before.len() == after.len()).then_some(best)
        };
        let found = find_closest(self, this, &after)?;
        (find_closest(&after[found], found, &before)? == this).then(|| after[found].clone())
    }

    fn count_shared_context(&self, other: &TokenSpan) -> usize {
        let is_same = |(a, b): &(&Token, &Token)| a.key == b.key;
        let before = self.file[..self.range.start].iter().rev().zip(other.file[..other.range.start].iter().rev());
        let after = self.file[self.range.end..].iter().zip(&other.file[other.range.end..]);
        before.take(MAX_CONTEXT_TOKENS).take_while(is_same).count()
            + after.take(MAX_CONTEXT_TOKENS).take_while(is_same).count()
    }
}

pub(super) const CONTEXT_CHANGED_REASON: &str = "the code is the same, but the condition or call around it changed";

/// The lines from the outermost condition around some code to the end of that code.
pub(super) fn get_lines_with_guards(span: &TokenSpan) -> LineRange {
    let is_outermost = |token: &&Token| token.guard == 0 && token.boundary == TokenBoundary::Statement;
    let outermost = span.file[..=span.range.start].iter().rfind(is_outermost);
    LineRange { start: outermost.map_or(1, |token| token.line), ..span.lines() }
}
