//! A read in the terminal.

use super::reading::{self, OutlineLine, ReportContext, write_citation};
use super::text::{self, BOLD, DIM, PLAIN, Text, WARN, WIDTH};
use crate::grade::{AnalysisReport, Finding, Lead, Row, Status};

/// Where the values of the first block start.
const VALUE_COLUMN: usize = 14;
/// Where a row's status starts, and then its evidence.
const STATUS_COLUMN: usize = 29;
const EVIDENCE_COLUMN: usize = 45;

/// With `verbose`, every row has its reason and all its evidence, and the leads are listed.
pub fn render_table(reading: &ReportContext, verbose: bool) -> Text {
    let read = reading.read;
    let mut out = Text::new();
    out.push_heading(reading.id);
    for (label, value) in reading.summarize_facts() {
        out.pad_to(2).push(DIM, label).push_wrapped(VALUE_COLUMN, PLAIN, value);
    }
    if let Some(revision) = reading.revision() {
        out.push_newline().push(BOLD, "Capability").pad_to(STATUS_COLUMN).push(BOLD, format_args!("On {revision}"));
        out.pad_to(EVIDENCE_COLUMN).push_line(BOLD, "Evidence");
        for line in reading.build_outline() {
            write_matrix_line(&mut out, reading, &line, verbose);
        }
        write_status_counts(&mut out, reading);
    }
    write_findings(&mut out, read, &read.findings.iter().collect::<Vec<_>>(), if verbose { usize::MAX } else { 1 });
    if verbose {
        write_leads(&mut out, read, &read.leads.iter().collect::<Vec<_>>());
    }
    write_clients(&mut out, read, verbose);
    write_notices(&mut out, read, verbose);
    out
}

fn write_matrix_line(out: &mut Text, reading: &ReportContext, line: &OutlineLine, verbose: bool) {
    let indent = 2 * line.depth;
    out.pad_to(indent).push(PLAIN, line.format_label());
    match line.row {
        Some(row) => write_status(out, reading, row, verbose),
        None => _ = out.push_newline(),
    }
    for row in &line.revision_overrides {
        out.pad_to(indent + 2).push(DIM, format_args!("on {}", row.revision));
        write_status(out, reading, row, verbose);
    }
}

/// Ends a line with the row's status and first location, and adds what that leaves unsaid.
fn write_status(out: &mut Text, reading: &ReportContext, row: &Row, verbose: bool) {
    let read = reading.read;
    out.push(PLAIN, " ").pad_to(STATUS_COLUMN).append(&text::format_status(row.status));
    if row.inferred {
        out.push(WARN, " *");
    }
    let gap = row.gaps.first().filter(|_| !verbose).map(|gap| format!("Gap: {}.", gap.kind));
    let reason =
        [Some(&row.reason), gap.as_ref(), row.question.as_ref()].into_iter().flatten().cloned().collect::<Vec<_>>();
    let reason = reason.join(" ");
    if verbose {
        out.push_wrapped(EVIDENCE_COLUMN.max(out.width() + 1), PLAIN, reason);
        if row.gaps.is_empty() {
            row.evidence.iter().for_each(|evidence| write_citation(out, STATUS_COLUMN + 2, read, evidence));
        }
        for gap in reading::cite_gaps(row) {
            write_citation(out, STATUS_COLUMN + 2, read, &gap);
            if let Some(excerpt) = reading.build_excerpt(&gap.path, 1) {
                out.append(&excerpt.render_text(STATUS_COLUMN + 2));
            }
        }
    } else if let Some(first) = row.evidence.first().filter(|_| row.status != Status::Unsupported) {
        // A path is never cut, so that it can be opened: a long one moves left, onto a line of its own.
        let place = reading::format_range(read, &first.path);
        let start = EVIDENCE_COLUMN.min(WIDTH.saturating_sub(place.width()));
        if start <= out.width() {
            out.push_newline();
        }
        out.pad_to(start).append(&place).push_newline();
        if row.status != Status::Full {
            out.push_wrapped(EVIDENCE_COLUMN, DIM, reason);
        }
    } else {
        out.push_wrapped(EVIDENCE_COLUMN.max(out.width() + 1), DIM, reason);
    }
}

fn write_status_counts(out: &mut Text, reading: &ReportContext) {
    out.push_newline();
    for (status, rows) in reading.count_statuses() {
        out.append(&text::format_status(status)).push(PLAIN, format_args!(" {rows}    "));
    }
    out.push_newline();
    if reading.read.rows.iter().any(|row| row.inferred) {
        out.push(WARN, "*")
            .push_line(DIM, " inferred: a distinctive call's receiver, or a tool's result, is traced only in part");
    }
}

/// A section of findings, with at most `max_locations` of each one's evidence.
pub(super) fn write_findings(out: &mut Text, read: &AnalysisReport, findings: &[&Finding], max_locations: usize) {
    if !findings.is_empty() {
        out.push_heading("Findings");
    }
    for finding in findings {
        out.pad_to(2).push(WARN, finding.kind).push(PLAIN, "  ").push_wrapped_at_column(DIM, finding.rows.join(", "));
        out.push_wrapped(4, PLAIN, &finding.message);
        finding.evidence.iter().take(max_locations).for_each(|evidence| write_citation(out, 4, read, evidence));
    }
}

pub(super) fn write_leads(out: &mut Text, read: &AnalysisReport, leads: &[&Lead]) {
    if !leads.is_empty() {
        out.push_heading("Questions for a reader");
    }
    for lead in leads {
        out.pad_to(2).push_line(WARN, &lead.topic).push_wrapped(4, PLAIN, &lead.question);
        lead.evidence.iter().for_each(|evidence| write_citation(out, 4, read, evidence));
    }
}

/// Lists the clients where there is a choice among them.
fn write_clients(out: &mut Text, read: &AnalysisReport, verbose: bool) {
    if !verbose && read.clients.iter().all(|client| client.package == read.clients[0].package) {
        return;
    }
    let mut listed = Vec::new();
    for client in &read.clients {
        let key = (&client.package, &client.sdk, &client.version);
        if listed.is_empty() {
            out.push_heading("Clients");
        }
        if !listed.contains(&key) {
            let directory = if client.package.is_empty() { "." } else { &client.package };
            let sdk = format!("{} {}", client.sdk, client.version.as_deref().unwrap_or_default());
            out.pad_to(2).push(PLAIN, format_args!("--path {directory}  ")).push_line(DIM, sdk.trim_end());
        } else if !verbose {
            continue;
        }
        listed.push(key);
        out.pad_to(4).append(&reading::format_range(read, &client.path)).push_newline();
    }
}

fn write_notices(out: &mut Text, read: &AnalysisReport, verbose: bool) {
    let shown = if verbose { read.skipped.len() } else { read.skipped.len().min(5) };
    let mut notes = read.notices.clone();
    notes.extend(read.skipped[..shown].iter().map(|skipped| format!("Skipped {}: {}", skipped.file, skipped.reason)));
    if shown < read.skipped.len() {
        notes.push(format!("Skipped {}; -v lists them.", text::format_count(read.skipped.len() - shown, "more file")));
    }
    if !verbose && !read.leads.is_empty() {
        notes.push(format!("{} for a reader; -v lists the places.", text::format_count(read.leads.len(), "question")));
    }
    if !notes.is_empty() {
        out.push_heading("Notes");
    }
    for note in notes {
        out.pad_to(2).push(DIM, "-").push_wrapped(4, PLAIN, note);
    }
}
