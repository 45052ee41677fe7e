//! Line differences between two versions of a file.

use similar::{Algorithm, DiffTag, capture_diff_slices, group_diff_ops};

use super::files::TokenizedFile;
use crate::registry::LineRange;

pub(super) const CONTEXT_LINES: usize = 3;

/// Maps `lines` of `old` to the corresponding lines of `new`. `None` if they were deleted.
pub fn project_lines(
    lines: LineRange,
    old: (&TokenizedFile, LineRange),
    new: (&TokenizedFile, LineRange),
) -> Option<LineRange> {
    let [before, after] = [old, new].map(|(code, within)| code.get_text(within).map(str::trim).collect::<Vec<_>>());
    let cited = (lines.start - old.1.start) as usize..(lines.end + 1 - old.1.start) as usize;
    let edits = capture_diff_slices(Algorithm::Patience, &before, &after);
    let overlapping = edits.iter().map(|edit| edit.as_tag_tuple());
    let overlapping = overlapping.filter(|(_, from, _)| from.start < cited.end && cited.start < from.end);
    let mut projected = overlapping.filter_map(|(tag, from, to)| match tag {
        DiffTag::Delete => None,
        _ if from.len() == to.len() => {
            Some(to.start + cited.start.saturating_sub(from.start)..to.end - from.end.saturating_sub(cited.end))
        }
        _ => Some(to),
    });
    let first = projected.next()?;
    let span = first.start..projected.next_back().unwrap_or(first).end;
    let is_text = |&index: &usize| !after[index].is_empty();
    let (start, end) = (span.clone().find(is_text)?, span.rev().find(is_text)?);
    Some(LineRange { start: new.1.start + start as u32, end: new.1.start + end as u32 })
}

/// Returns the unified hunks from the lines `was` to the lines `now`; a deletion if `now` is `None`.
pub fn format_hunks(old: &TokenizedFile, was: LineRange, now: Option<(&TokenizedFile, LineRange)>) -> String {
    let before: Vec<&str> = old.get_text(was).collect();
    let after: Vec<&str> = now.iter().flat_map(|(new, lines)| new.get_text(*lines)).collect();
    let new_start = now.map_or(0, |(_, lines)| lines.start as usize);
    let mut output = String::new();
    for hunk in group_diff_ops(capture_diff_slices(Algorithm::Patience, &before, &after), CONTEXT_LINES) {
        let (first, last) = (hunk[0], hunk[hunk.len() - 1]);
        let from = first.old_range().start..last.old_range().end;
        let to = first.new_range().start..last.new_range().end;
        output += &format!(
            "@@ -{},{} +{},{} @@\n",
            was.start as usize + from.start,
            from.len(),
            new_start + to.start,
            to.len()
        );
        for change in hunk.iter().flat_map(|edit| edit.iter_changes(&before, &after)) {
            output += &format!("{}{}\n", change.tag(), change.value());
        }
    }
    output
}
