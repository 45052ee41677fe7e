//! What `diff` and `history` print.

use schemars::JsonSchema;
use serde::Serialize;

use super::link::Permalinks;
use super::reading::write_citation;
use super::text::{self, BOLD, DIM, ERROR, PLAIN, SUCCESS, Text, WARN};
use crate::audit::diff::{FactChange, FindingChange, FindingTransition, ReadDiff, RowChange};
use crate::audit::history::{History, HistoryStep};
use crate::grade::{AnalysisReport, Evidence, Status};

/// The links listed on each side of a change, without `--verbose`.
const MAX_LINKS: usize = 3;

/// What `diff --format json` prints.
#[derive(Serialize, JsonSchema)]
pub struct DiffJson<'a> {
    /// The full id of the earlier commit.
    pub from: &'a str,
    /// The full id of the later commit.
    pub to: &'a str,
    #[serde(flatten)]
    pub diff: &'a ReadDiff,
}

pub fn render_diff(id: &str, result: &DiffJson, was: &AnalysisReport, now: &AnalysisReport, verbose: bool) -> Text {
    let (from, to, diff) = (text::shorten_commit(result.from), text::shorten_commit(result.to), result.diff);
    let mut output = Text::new();
    output.push(BOLD, id).push_line(DIM, format_args!("  {from} → {to}"));
    if diff.is_empty() {
        output.push_newline().push_line(PLAIN, "No row, fact or finding differs.");
    }
    let limit = if verbose { usize::MAX } else { MAX_LINKS };
    let render_links = |output: &mut Text, transition: FindingTransition, evidence: &[Evidence]| {
        for evidence in evidence.iter().take(limit) {
            output.pad_to(4).append(&format_sign(transition));
            write_citation(output, 6, if transition == FindingTransition::Raised { now } else { was }, evidence);
        }
    };
    render_section(&mut output, "Rows", &diff.changes, |output, change| {
        render_row(output, 2, change);
        render_links(output, FindingTransition::Raised, &change.gained);
        render_links(output, FindingTransition::Cleared, &change.lost);
    });
    render_section(&mut output, "Facts", &diff.facts, |output, change| {
        render_fact(output, 2, change);
        change.evidence.iter().take(limit).for_each(|evidence| write_citation(output, 4, now, evidence));
    });
    render_section(&mut output, "Findings", &diff.findings, |output, change| {
        render_finding(output, 2, change);
        let prefix = if change.change == FindingTransition::Cleared { "Was: " } else { "" };
        output.push_wrapped(4, DIM, format_args!("{prefix}{}", change.finding.message));
        render_links(output, change.change, &change.finding.evidence);
    });
    if !diff.is_empty() {
        output.push_newline().push_line(DIM, format_args!("+ is a place at {to}, - a place at {from}."));
    }
    output
}

/// Newest first, as `git log` is.
pub fn render_history(id: &str, history: &History, origin: Option<&str>, verbose: bool) -> Text {
    let mut output = Text::new();
    let (commits, read) = (text::format_count(history.commits, "first-parent commit"), history.commits_read);
    output.push(BOLD, id).push_line(DIM, format_args!("  {commits}, {read} of them read"));
    for step in history.steps.iter().rev() {
        let is_at_step = |commit: &Option<String>| commit.as_ref() == Some(&step.commit);
        render_header(&mut output, step, origin);
        // Where a client first appears, every row that it lacks changes too.
        let (absent, changes): (Vec<_>, Vec<_>) =
            (history.diff.changes.iter().filter(|change| is_at_step(&change.commit)))
                .partition(|change| !verbose && (change.was, change.now) == (Status::Untested, Status::Unsupported));
        changes.into_iter().for_each(|change| render_row(&mut output, 2, change));
        if !absent.is_empty() {
            output.pad_to(2).append(&text::format_status(Status::Untested)).push(DIM, " → ");
            output.append(&text::format_status(Status::Unsupported)).push(PLAIN, "  ");
            output.push_wrapped_at_column(
                PLAIN,
                absent.iter().map(|change| change.row.as_str()).collect::<Vec<_>>().join(", "),
            );
        }
        history
            .diff
            .facts
            .iter()
            .filter(|change| is_at_step(&change.commit))
            .for_each(|change| render_fact(&mut output, 2, change));
        for change in history.diff.findings.iter().filter(|change| is_at_step(&change.commit)) {
            render_finding(&mut output, 2, change);
        }
    }
    render_header(&mut output, &history.start, origin);
    let start = if history.steps.is_empty() { "No decided status changed since this commit" } else { "At the start" };
    output
        .pad_to(2)
        .push_line(DIM, format_args!("{start}{}", if history.rows.is_empty() { ", no row is graded." } else { ":" }));
    for status in text::STATUSES {
        let rows: Vec<&str> = history.rows.iter().filter(|row| row.status == status).map(|row| &*row.row).collect();
        if !rows.is_empty() {
            output.pad_to(2).append(&text::format_status(status)).push_wrapped(17, PLAIN, rows.join(", "));
        }
    }
    output
}

fn render_header(output: &mut Text, step: &HistoryStep, origin: Option<&str>) {
    let url = origin.and_then(|origin| Permalinks::new(origin, &step.commit)).map(|links| links.build_commit_url());
    output.push_newline().append(&Text::styled(WARN, text::shorten_commit(&step.commit)).with_link(url.as_deref()));
    output.push(PLAIN, format_args!("  {}  ", text::truncate_to_date(&step.date)));
    match &step.tag {
        Some(tag) => output.push(SUCCESS.bold(), tag),
        None => output.push(DIM, "in no release"),
    };
    let available_width = text::WIDTH.saturating_sub(output.width() + 2);
    output.push_line(
        BOLD,
        format_args!("  {}", text::truncate_to_width(&text::escape_line(&step.subject), available_width)),
    );
}

fn render_section<T>(output: &mut Text, title: &str, items: &[T], render_item: impl Fn(&mut Text, &T)) {
    if !items.is_empty() {
        output.push_heading(title);
    }
    items.iter().for_each(|item| render_item(output, item));
}

fn render_row(output: &mut Text, indent: usize, change: &RowChange) {
    output.pad_to(indent).push(PLAIN, format_args!("{}  ", change.row));
    output
        .append(&text::format_status(change.was))
        .push(DIM, " → ")
        .append(&text::format_status(change.now))
        .push_newline();
    output.push_wrapped(indent + 2, DIM, &change.reason);
}

fn render_fact(output: &mut Text, indent: usize, change: &FactChange) {
    let [was, now] = [&change.was, &change.now].map(|value| value.as_deref().unwrap_or("none"));
    output.pad_to(indent).push(PLAIN, format_args!("{}  ", change.fact));
    output.push_wrapped_at_column(PLAIN, format_args!("{was} → {now}"));
}

fn render_finding(output: &mut Text, indent: usize, change: &FindingChange) {
    output.pad_to(indent).push(WARN, change.finding.kind).push(PLAIN, format_args!(" {}  ", change.change));
    output.push_wrapped_at_column(DIM, change.finding.rows.join(", "));
}

fn format_sign(transition: FindingTransition) -> Text {
    match transition {
        FindingTransition::Raised => Text::styled(SUCCESS, "+"),
        FindingTransition::Cleared => Text::styled(ERROR, "-"),
    }
}
