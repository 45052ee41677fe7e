//! Tracks a range of lines.

use std::collections::HashSet;

use super::files::TokenizedFile;
use super::symbols::{find_same_definitions, get_definition_lines};
use super::token_span::{CONTEXT_CHANGED_REASON, ContextMatch, TokenSpan, get_lines_with_guards};
use super::{CitationTracker, TrackingResult, TrackingState, edits, get_fresh_state, is_same_text};
use crate::audit::resolve::ResolveError;
use crate::registry::{CitedPart, LineRange};
use crate::syntax::definitions::{Definition, DefinitionKind};
use crate::syntax::tokens::{Token, TokenBoundary, Tokens};

/// The lines around a change that are shown when it lies just outside the cited ones.
const MARGIN_LINES: u32 = 3;

/// Cited lines with their tokens.
struct CitedLines<'a> {
    part: &'a CitedPart,
    old: &'a TokenizedFile,
    lines: LineRange,
    span: TokenSpan<'a>,
    /// The tokenizer used to search a file. Lines that contain only comments are searched as text.
    tokenize: fn(&TokenizedFile) -> &Tokens,
}

impl CitationTracker<'_> {
    pub(super) fn track_lines(
        &self,
        part: &CitedPart,
        old: &TokenizedFile,
        lines: LineRange,
    ) -> Result<TrackingResult, ResolveError> {
        let new = self.files.find_successor(old)?;
        if let Some(new) = new.filter(|new| new.id == old.id) {
            return Ok(TrackingResult::new(part, get_fresh_state(true, new.path() == old.path()))
                .with_location(new.path(), Some(lines)));
        }
        let tokenize = if TokenSpan::from_lines(old.tokens(), lines).is_some() {
            TokenizedFile::tokens
        } else {
            TokenizedFile::line_tokens
        };
        let span = TokenSpan::from_lines(tokenize(old), lines)
            .ok_or_else(|| ResolveError::broken(format!("{part} is empty")))?;
        let cited = CitedLines { part, old, lines, span, tokenize };
        if let Some(result) = new.and_then(|new| cited.find_in_same_context(new)) {
            return Ok(result);
        }
        let new_file = self.find_new_file(&cited, new)?;
        if let Some(result) = new_file.and_then(|new_file| cited.find_in_same_context(new_file)) {
            return Ok(result);
        }
        if let Some(result) = self.find_relocated(&cited, new)? {
            return Ok(result);
        }
        if let Some(result) = self.track_as_definition(part, old, cited.span.lines())? {
            return Ok(result);
        }
        let build_gone_result = || TrackingResult::new(part, TrackingState::Gone).with_reason("its file is gone");
        Ok(new_file.or(new).map_or_else(build_gone_result, |new| cited.build_changed_result(new)))
    }

    /// Returns the other file that the outermost enclosing definition moved to, as when a file is split.
    fn find_new_file(
        &self,
        cited: &CitedLines,
        new: Option<&TokenizedFile>,
    ) -> Result<Option<&TokenizedFile>, ResolveError> {
        if new.is_some_and(|new| !cited.is_owner_missing_in(new)) {
            return Ok(None);
        }
        let lines = cited.span.lines();
        let Some(outer) = cited.old.definitions().iter().find(|it| contains_lines(it, lines)) else { return Ok(None) };
        if new.is_some_and(|new| !find_same_definitions(outer, new).is_empty()) {
            return Ok(None);
        }
        let matches =
            self.files.find_in_changed_files(cited.old, &[&outer.name], |code| find_same_definitions(outer, code))?;
        Ok(matches.first().filter(|_| matches.len() == 1).map(|(new_file, _)| *new_file))
    }

    /// Finds lines whose definition was renamed or left the file, or that left its top level.
    fn find_relocated(
        &self,
        cited: &CitedLines,
        new: Option<&TokenizedFile>,
    ) -> Result<Option<TrackingResult>, ResolveError> {
        let CitedLines { old, span, tokenize, .. } = cited;
        let is_top_level = span.tokens().iter().all(|token| token.owner == 0);
        let is_owner_missing = new.map_or(!is_top_level, |new| cited.is_owner_missing_in(new));
        if !span.is_distinctive() || !is_owner_missing && !is_top_level {
            return Ok(None);
        }
        if let Some(new) = new.filter(|_| is_owner_missing)
            && let Some(found) = span.find_counterpart(&tokenize(new).all, ContextMatch::Guards)
        {
            let earlier = collect_owners(tokenize(old));
            let is_renamed = found.tokens().iter().any(|token| !earlier.contains(&token.owner));
            return Ok(is_renamed.then(|| cited.build_fresh_result(new, &found)));
        }
        // One or two statements, such as imports, are equal in many files.
        if is_top_level && span.tokens().iter().filter(|token| token.boundary != TokenBoundary::Nothing).count() < 3 {
            return Ok(None);
        }
        let words: Vec<&str> = span.tokens().iter().map(|token| &old.file.text[token.word.clone()]).collect();
        let context_match = if is_top_level { ContextMatch::Both } else { ContextMatch::Guards };
        let matches = self
            .files
            .find_in_changed_files(old, &words, |code| span.find_occurrences(&tokenize(code).all, context_match))?;
        let is_only = span.find_occurrences(span.file, context_match).len() == 1;
        Ok(match &matches[..] {
            [(new, found)] if is_only && found.len() == 1 => Some(cited.build_fresh_result(new, &found[0])),
            _ => None,
        })
    }
}

impl CitedLines<'_> {
    /// Whether a definition that encloses some of the lines is missing from `new`.
    fn is_owner_missing_in(&self, new: &TokenizedFile) -> bool {
        let remaining = collect_owners((self.tokenize)(new));
        self.span.tokens().iter().any(|token| token.owner != 0 && !remaining.contains(&token.owner))
    }

    /// Maps the lines onto `new`, within the innermost enclosing definition that remains, or else within the file.
    fn project_onto(&self, new: &TokenizedFile) -> Option<LineRange> {
        let (old, lines) = (self.old, self.lines);
        let enclosing = old.definitions().iter().rev().filter(|it| contains_lines(it, lines));
        let mut remaining = enclosing.filter_map(|was| match find_same_definitions(was, new)[..] {
            [now] => Some((get_definition_lines(was), get_definition_lines(now))),
            _ => None,
        });
        let (was, now) = remaining.next().unwrap_or((old.get_all_lines(), new.get_all_lines()));
        let projected = edits::project_lines(lines, (old, was), (new, now))?;
        // A diff aligns a deleted definition with whatever replaced it, so require similarity.
        let kept: HashSet<&str> = new.get_text(projected).map(str::trim).collect();
        let cited: Vec<&str> = old.get_text(lines).map(str::trim).filter(|line| !line.is_empty()).collect();
        let is_similar = cited.iter().filter(|line| kept.contains(*line)).count() * 2 >= cited.len();
        let owners = collect_owners((self.tokenize)(new));
        let survives = |token: &Token| !token.is_decorator && (token.owner == 0 || owners.contains(&token.owner));
        (is_similar || self.span.tokens().iter().any(survives)).then_some(projected)
    }

    /// Finds the lines in their own definition, under the same conditions.
    fn find_in_same_context(&self, new: &TokenizedFile) -> Option<TrackingResult> {
        let tokens = (self.tokenize)(new);
        let found = self.span.find_counterpart(&tokens.all, ContextMatch::Both)?;
        // Plain text has no definitions to distinguish equal short lines.
        let is_certain = !tokens.are_lines
            || self.span.is_distinctive()
            || self.project_onto(new).is_some_and(|lines| lines.overlaps(found.lines()));
        is_certain.then(|| self.build_fresh_result(new, &found))
    }

    fn build_fresh_result(&self, new: &TokenizedFile, found: &TokenSpan) -> TrackingResult {
        let Self { old, lines, span, .. } = self;
        let uncited = span.tokens().iter().take_while(|token| token.end < lines.start).count();
        let cited = |it: &TokenSpan| LineRange { start: it.tokens()[uncited].line, ..it.lines() };
        let (was, now) = (cited(span), cited(found));
        let shift = |line: u32| (line + now.start).saturating_sub(was.start).max(1);
        let shifted = LineRange { start: shift(lines.start), end: shift(lines.end) };
        if is_same_text(old, *lines, new, shifted) {
            let state = get_fresh_state(true, old.path() == new.path() && shifted == *lines);
            return TrackingResult::new(self.part, state).with_location(new.path(), Some(shifted));
        }
        // Comments and brackets that were cited around the code stay cited, as far as they go.
        let min_line = found.file[..found.range.start + uncited].last().map_or(1, |token| token.end + 1);
        let max_line = found.get_next_token().map_or(new.file.line_count, |token| token.line - 1);
        let start = now.start.saturating_sub(was.start.saturating_sub(lines.start)).max(min_line).min(now.start);
        let end = (now.end + lines.end.saturating_sub(was.end)).min(max_line).max(now.end);
        let count_closing_lines = |code: &TokenizedFile, end: u32, max_line: u32| {
            let is_closer =
                |line: &&str| line.contains(')') && line.trim_matches([')', ',', ';', ' ', '\t']).is_empty();
            code.get_text(LineRange { start: end + 1, end: max_line }).take_while(is_closer).count() as u32
        };
        let uncited = count_closing_lines(
            old,
            lines.end,
            span.get_next_token().map_or(old.file.line_count, |token| token.line - 1),
        );
        let end = end + count_closing_lines(new, end, max_line).saturating_sub(uncited);
        TrackingResult::new(self.part, TrackingState::Cosmetic)
            .with_location(new.path(), Some(LineRange { start, end }))
    }

    fn build_changed_result(&self, new: &TokenizedFile) -> TrackingResult {
        let Self { part, old, lines, span, tokenize } = self;
        if let Some(found) = span.find_counterpart(&tokenize(new).all, ContextMatch::Owner)
            && !span.is_same(&found, ContextMatch::Guards)
        {
            let hunks =
                edits::format_hunks(old, get_lines_with_guards(span), Some((new, get_lines_with_guards(&found))));
            return TrackingResult { state: TrackingState::Changed, hunks, ..self.build_fresh_result(new, &found) }
                .with_reason(CONTEXT_CHANGED_REASON);
        }
        let Some(mut now) = self.project_onto(new) else {
            let hunks = edits::format_hunks(old, *lines, None);
            return TrackingResult {
                hunks,
                ..TrackingResult::new(part, TrackingState::Gone).with_reason("the lines were deleted")
            };
        };
        let widen = |code: &TokenizedFile, margin: u32, LineRange { start, end }| LineRange {
            start: start.saturating_sub(margin).max(1),
            end: (end + margin).min(code.file.line_count),
        };
        if let Some(mut found) = TokenSpan::from_lines(tokenize(new), now).filter(|_| span.get_open_depth() == 0) {
            let base = found.get_base_level();
            let continues_statement = |token: &&Token| {
                token.level > base || token.level == base && token.boundary != TokenBoundary::Statement
            };
            let ends_statement = span.get_next_token().is_none_or(|next| next.boundary == TokenBoundary::Statement);
            found.range.end +=
                found.file[found.range.end..].iter().take_while(|it| ends_statement && continues_statement(it)).count();
            now.end = now.end.max(found.lines().end);
        }
        let hunks = [0, MARGIN_LINES]
            .map(|margin| edits::format_hunks(old, widen(old, margin, *lines), Some((new, widen(new, margin, now)))));
        let hunks = hunks.into_iter().find(|hunks| !hunks.is_empty()).unwrap_or_default();
        TrackingResult {
            hunks,
            ..TrackingResult::new(part, TrackingState::Changed)
                .with_reason("the code changed")
                .with_location(new.path(), Some(now))
        }
    }
}

fn collect_owners(tokens: &Tokens) -> HashSet<u64> {
    tokens.all.iter().map(|token| token.owner).collect()
}

fn contains_lines(definition: &Definition, lines: LineRange) -> bool {
    definition.kind != DefinitionKind::Minor && definition.first <= lines.start && lines.end <= definition.end
}
