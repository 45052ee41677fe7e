//! Tracks a symbol or a heading.

use super::files::TokenizedFile;
use super::token_span::{CONTEXT_CHANGED_REASON, ContextMatch, TokenSpan, get_lines_with_guards};
use super::{CitationTracker, TrackingResult, TrackingState, edits, get_fresh_state, is_same_text};
use crate::audit::resolve::{ResolveError, contains_identifier};
use crate::registry::{CitedPart, CitedSelector, LineRange};
use crate::syntax::definitions::{Definition, DefinitionKind};

impl CitationTracker<'_> {
    /// `was` is every definition that `name` has in `old`.
    pub(super) fn track_symbol(
        &self,
        part: &CitedPart,
        old: &TokenizedFile,
        name: &str,
        was: &[&Definition],
    ) -> Result<TrackingResult, ResolveError> {
        let is_minor = was[0].kind == DefinitionKind::Minor;
        self.track_definitions(part, old, was, |code| {
            let named = code.file.definitions().map(|all| all.find_by_name(name)).unwrap_or_default();
            named.into_iter().filter(|it| is_minor || it.kind != DefinitionKind::Minor).collect()
        })
    }

    /// Tracks `lines` as a definition, if they span exactly one and it still exists.
    pub(super) fn track_as_definition(
        &self,
        part: &CitedPart,
        old: &TokenizedFile,
        lines: LineRange,
    ) -> Result<Option<TrackingResult>, ResolveError> {
        let was =
            old.definitions().iter().find(|it| it.kind != DefinitionKind::Minor && get_definition_lines(it) == lines);
        let Some(was) = was.filter(|was| find_same_definitions(was, old).len() == 1) else { return Ok(None) };
        let result = self.track_definitions(part, old, &[was], |code| find_same_definitions(was, code))?;
        Ok(Some(result).filter(|result| result.state != TrackingState::Gone))
    }

    fn track_definitions<'s>(
        &'s self,
        part: &CitedPart,
        old: &'s TokenizedFile,
        was: &[&Definition],
        find: impl Fn(&'s TokenizedFile) -> Vec<&'s Definition>,
    ) -> Result<TrackingResult, ResolveError> {
        let name = &was[0].name;
        if let Some(new) = self.files.find_successor(old)? {
            if new.id == old.id {
                return Ok(TrackingResult::new(part, get_fresh_state(true, new.path() == old.path()))
                    .with_location(new.path(), Some(get_definition_lines(was[0]))));
            }
            let now = find(new);
            if !now.is_empty() {
                return Ok(compare_definitions(part, old, was, new, &now));
            }
            if new.file.definitions().is_none() && contains_identifier(&new.file.text, name) {
                return Err(ResolveError::Unchecked(format!("{} is past the parser's limits", new.path())));
            }
        }
        let matches = self.files.find_in_changed_files(old, &[name], find)?;
        let mut results: Vec<TrackingResult> =
            matches.iter().map(|(new, now)| compare_definitions(part, old, was, new, now)).collect();
        if results.iter().any(|result| result.state.is_fresh()) {
            results.retain(|result| result.state.is_fresh());
        }
        if results.len() == 1 {
            return Ok(results.remove(0));
        }
        let files: Vec<&str> = results.iter().filter_map(|result| Some(result.now.as_ref()?.file.as_str())).collect();
        let reason = match files[..] {
            [] => format!("`{name}` is no longer defined"),
            _ => format!("`{name}` left its file, and could be the one in any of {}", files.join(", ")),
        };
        let hunks = was.iter().map(|it| edits::format_hunks(old, get_definition_lines(it), None)).collect();
        Ok(TrackingResult { hunks, ..TrackingResult::new(part, TrackingState::Gone).with_reason(reason) })
    }
}

/// The definitions in `code` of the same name, owner and kind.
pub(super) fn find_same_definitions<'a>(of: &Definition, code: &'a TokenizedFile) -> Vec<&'a Definition> {
    code.definitions().iter().filter(|it| (&it.name, &it.owner, it.kind) == (&of.name, &of.owner, of.kind)).collect()
}

/// A definition's lines, with its decorators.
pub(super) fn get_definition_lines(definition: &Definition) -> LineRange {
    LineRange { start: definition.first, end: definition.end }
}

fn compare_definitions(
    part: &CitedPart,
    old: &TokenizedFile,
    was: &[&Definition],
    new: &TokenizedFile,
    now: &[&Definition],
) -> TrackingResult {
    let pairs = || was.iter().zip(now).map(|(was, now)| (get_definition_lines(was), get_definition_lines(now)));
    let get_token_spans =
        |(was, now)| TokenSpan::from_lines(old.tokens(), was).zip(TokenSpan::from_lines(new.tokens(), now));
    let are_all_equal = |context_match: ContextMatch| {
        was.len() == now.len()
            && pairs().all(|pair| get_token_spans(pair).is_some_and(|(a, b)| a.is_same(&b, context_match)))
    };
    let add_location = |result: TrackingResult| result.with_location(new.path(), Some(get_definition_lines(now[0])));
    if are_all_equal(ContextMatch::Guards) {
        let is_by_name = !matches!(part.selector, CitedSelector::Lines(_));
        let is_same_location = old.path() == new.path() && (is_by_name || pairs().all(|(was, now)| was == now));
        return add_location(TrackingResult::new(
            part,
            get_fresh_state(pairs().all(|(was, now)| is_same_text(old, was, new, now)), is_same_location),
        ));
    }
    let is_context_changed = are_all_equal(ContextMatch::Owner);
    let get_displayed_lines = |pair| match get_token_spans(pair).filter(|_| is_context_changed) {
        Some((was, now)) => (get_lines_with_guards(&was), get_lines_with_guards(&now)),
        None => pair,
    };
    let mut hunks: String =
        pairs().map(get_displayed_lines).map(|(was, now)| edits::format_hunks(old, was, Some((new, now)))).collect();
    hunks.extend(was.iter().skip(now.len()).map(|it| edits::format_hunks(old, get_definition_lines(it), None)));
    hunks.extend(
        now.iter()
            .skip(was.len())
            .map(|it| edits::format_hunks(old, LineRange { start: 0, end: 0 }, Some((new, get_definition_lines(it))))),
    );
    let reason = if is_context_changed { CONTEXT_CHANGED_REASON } else { "the code changed" };
    add_location(TrackingResult { hunks, ..TrackingResult::new(part, TrackingState::Changed).with_reason(reason) })
}
