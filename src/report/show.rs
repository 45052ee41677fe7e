//! A claim and its cited code, for a terminal.

use super::excerpt::Excerpt;
use super::link::Permalinks;
use super::text::{self, BOLD, DIM, ERROR, LINK, PLAIN, Text, WARN};
use crate::audit::show::{ClaimReport, CodeExcerpt, ObservationGroup, QuotedCitation, RowStatuses};
use crate::audit::verify::CitationState;

/// The lines shown of one range, unless `--verbose`.
const MAX_EXCERPT_LINES: u32 = 120;

pub fn render_table(shown: &ClaimReport, verbose: bool) -> Text {
    let mut out = Text::new();
    out.push_line(BOLD, format_args!("{} · {}", shown.client, shown.claim));
    for paragraph in &shown.text {
        out.push_wrapped(2, PLAIN, paragraph);
    }
    if !shown.rows.is_empty() {
        let header = ["row", "recorded", "derived", "probe", "traffic"].map(|name| Text::styled(DIM, name)).to_vec();
        out.push_newline()
            .push_table(2, &[header].into_iter().chain(shown.rows.iter().map(format_statuses)).collect::<Vec<_>>());
    }
    for row in &shown.rows {
        if let Some(reason) = row.reason.as_ref().filter(|_| shown.rows.len() == 1 || row.agreement.is_difference()) {
            out.push_newline().push_wrapped(2, PLAIN, format_args!("Derived ({}): {reason}", row.agreement));
        }
        if let Some(because) = &row.because {
            out.push_wrapped(2, PLAIN, format_args!("Kept because: {because}"));
        }
    }
    if let Some(reason) = &shown.unread {
        out.push_newline().push_wrapped(2, WARN, format_args!("Not derived: {reason}"));
    }
    for quoted in &shown.citations {
        write_quotation(&mut out, quoted, if verbose { u32::MAX } else { MAX_EXCERPT_LINES });
    }
    if shown.citations.is_empty() {
        out.push_newline().push_wrapped(2, DIM, "It cites no code.");
    }
    out
}

fn format_statuses(row: &RowStatuses) -> Vec<Text> {
    vec![
        Text::plain(&row.row),
        text::format_status(row.recorded),
        text::format_status(row.derived),
        format_observations(&row.probe),
        format_observations(&row.traffic),
    ]
}

fn format_observations(all: &[ObservationGroup]) -> Text {
    let mut out = Text::new();
    for seen in all {
        out.push(PLAIN, if out.is_empty() { "" } else { ", " });
        out.append(
            &seen.status.map_or_else(|| Text::plain(text::format_count(seen.records, "run")), text::format_status),
        );
        out.push(DIM, seen.revision.as_ref().map(|at| format!(" at {at}")).unwrap_or_default());
    }
    if out.is_empty() { Text::styled(DIM, "—") } else { out }
}

fn write_quotation(out: &mut Text, quoted: &QuotedCitation, limit: u32) {
    let check = &quoted.check;
    let commit =
        check.commit.as_deref().map(|commit| format!(" at {}", text::shorten_commit(commit))).unwrap_or_default();
    out.push_heading(&check.path).push_wrapped(
        2,
        DIM,
        format_args!("{}{commit} · cited in {}", check.source, check.location),
    );
    if let Some(note) = &quoted.note {
        out.push_wrapped(2, PLAIN, note);
    }
    if let Some(reason) = &check.reason {
        let hint = check.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
        out.push_wrapped(
            2,
            if check.state == CitationState::Broken { ERROR } else { WARN },
            format_args!("{}: {reason}{hint}", check.state),
        );
    }
    let links =
        quoted.repo.as_ref().zip(check.commit.as_ref()).and_then(|(repo, commit)| Permalinks::new(repo, commit));
    for path in &quoted.whole {
        out.pad_to(2).push_line(
            LINK,
            links.as_ref().map_or_else(|| format!("all of {path}"), |links| links.build_file_url(path)),
        );
    }
    for CodeExcerpt { path, text } in &quoted.code {
        out.pad_to(2)
            .push_line(LINK, links.as_ref().map_or_else(|| path.to_string(), |links| links.build_range_url(path)));
        let padded_source = "\n".repeat(path.line as usize - 1) + text;
        out.append(&Excerpt::new(&padded_source, path.line..=path.end, limit).render_text(2));
    }
}
