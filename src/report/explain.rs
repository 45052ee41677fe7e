//! Why a row has its status, and why a line did or did not count.

use schemars::JsonSchema;
use serde::Serialize;

use super::reading::{self, ReportContext, write_citation};
use super::table;
use super::text::{self, BOLD, DIM, PLAIN, Text, WARN};
use crate::grade::{
    AnalysisReport, Evidence, Finding, Lead, RESULT_ROW, Row, SearchRecord, SourceRange, Status, split_revision,
};

/// The maximum line count of one excerpt, without and with `--verbose`.
const MAX_EXCERPT_LINES: [u32; 2] = [8, 60];
/// The near misses shown as code without `--verbose`. The rest are listed.
const MAX_NEAR_MISS_EXCERPTS: usize = 3;

/// What `explain` prints.
#[derive(Serialize, JsonSchema)]
pub struct Explanation<'a> {
    /// The full id, or null for a plain directory or a package.
    commit: Option<&'a str>,
    /// The line that was asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<SourceRange>,
    /// Why that line did or did not count, or why the row is missing or is another revision's.
    reasons: Vec<String>,
    /// The row that was asked about on each revision, or the rows that cite the line.
    rows: Vec<&'a Row>,
    findings: Vec<&'a Finding>,
    leads: Vec<&'a Lead>,
}

impl<'a> Explanation<'a> {
    /// `id` is a row, on one revision or on all, a group of rows, or a lead's topic.
    pub fn for_row(reading: &ReportContext<'a>, id: &str) -> Self {
        let read = reading.read;
        let (revision, top) = split_revision(id);
        let below = |other: &str| other.strip_prefix(top).is_some_and(|rest| rest.starts_with('.'));
        let group = read.row(top).is_none() || top == RESULT_ROW;
        let is_requested = |other: &str| other == top || (group && below(other));
        let rows = match revision {
            Some(_) => read.row(id).into_iter().collect(),
            None => read.rows.iter().filter(|row| is_requested(split_revision(&row.row).1)).collect(),
        };
        let mut explanation = Self {
            commit: reading.commit(),
            path: None,
            reasons: Vec::from_iter(read.row(id).and_then(|row| row.describe_other_revision(id))),
            rows,
            findings: read
                .findings
                .iter()
                .filter(|f| f.rows.iter().any(|row| is_requested(split_revision(row).1)))
                .collect(),
            leads: read.leads.iter().filter(|lead| lead.topic == top || below(&lead.topic)).collect(),
        };
        if explanation.rows.is_empty() && explanation.leads.is_empty() {
            explanation
                .reasons
                .push(format!("No rule decides {top} for this client, and the read found no code to point at."));
        }
        explanation
    }

    pub fn for_line(reading: &ReportContext<'a>, line: SourceRange, reasons: Vec<String>) -> Self {
        let read = reading.read;
        let cites = |evidence: &[Evidence]| evidence.iter().any(|evidence| ranges_overlap(&evidence.path, &line));
        Self {
            commit: reading.commit(),
            reasons,
            rows: read.rows.iter().filter(|row| find_evidence_at(row, &line).is_some()).collect(),
            findings: read.findings.iter().filter(|finding| cites(&finding.evidence)).collect(),
            leads: read.leads.iter().filter(|lead| cites(&lead.evidence)).collect(),
            path: Some(line),
        }
    }

    pub fn render_text(&self, reading: &ReportContext, verbose: bool) -> Text {
        let mut page = ExplanationWriter { out: Text::new(), reading, verbose };
        match &self.path {
            Some(line) => page.write_source_line(line, &self.reasons, &self.rows),
            None => {
                self.reasons.iter().for_each(|reason| _ = page.out.push_wrapped(0, PLAIN, reason));
                self.rows.iter().for_each(|row| page.write_row(row));
            }
        }
        table::write_findings(&mut page.out, reading.read, &self.findings, usize::MAX);
        table::write_leads(&mut page.out, reading.read, &self.leads);
        page.out
    }
}

fn ranges_overlap(one: &SourceRange, other: &SourceRange) -> bool {
    one.file == other.file && one.line <= other.end && other.line <= one.end
}

/// The link or near miss of `row` that covers `line`. An absence cites the client's construction, which proves nothing.
fn find_evidence_at<'a>(row: &'a Row, line: &SourceRange) -> Option<&'a Evidence> {
    let near_misses = row.receipt.iter().flat_map(|receipt| &receipt.near_misses);
    let evidence = row.evidence.iter().filter(|_| row.status != Status::Unsupported);
    row.chain.iter().chain(near_misses).chain(evidence).find(|link| ranges_overlap(&link.path, line))
}

struct ExplanationWriter<'a> {
    out: Text,
    reading: &'a ReportContext<'a>,
    verbose: bool,
}

impl ExplanationWriter<'_> {
    fn read(&self) -> &AnalysisReport {
        self.reading.read
    }

    fn write_row(&mut self, row: &Row) {
        if !self.out.is_empty() {
            self.out.push_newline().push_line(DIM, "─".repeat(text::WIDTH)).push_newline();
        }
        self.out.push(BOLD, split_revision(&row.row).1).push(PLAIN, "  ").append(&text::format_status(row.status));
        self.out.push_line(DIM, format_args!("  on {}", row.revision)).push_wrapped(2, PLAIN, &row.reason);
        if let Some(inference) = row.describe_inference() {
            self.out.push_wrapped(2, WARN, format_args!("Inferred: {inference}"));
        }
        if let Some(question) = &row.question {
            self.out.push_wrapped(2, WARN, format_args!("To settle: {question}"));
        }
        if let Some([lower, upper]) = row.bounds {
            self.out.pad_to(2).push(PLAIN, "Bounds: at least ").append(&text::format_status(lower));
            self.out.push(PLAIN, ", at most ").append(&text::format_status(upper)).push_newline();
        }
        reading::cite_gaps(row).iter().for_each(|gap| self.write_evidence("?", gap));
        for (number, link) in (1..).zip(reading::get_proof(row)) {
            self.write_evidence(&format!("{number}."), link);
        }
        if let Some(receipt) = &row.receipt {
            self.write_search_record(receipt);
        }
    }

    fn write_search_record(&mut self, receipt: &SearchRecord) {
        self.out.push_heading(format_args!("Searched {} for", text::format_count(receipt.files_searched, "file")));
        self.out.push_wrapped(2, PLAIN, receipt.searched_for.join(", "));
        for skipped in &self.reading.read.skipped {
            self.out.push_wrapped(2, WARN, format_args!("Skipped {}: {}", skipped.file, skipped.reason));
        }
        let shown = receipt.near_misses.len().min(if self.verbose { usize::MAX } else { MAX_NEAR_MISS_EXCERPTS });
        let (shown, listed) = receipt.near_misses.split_at(shown);
        shown.iter().for_each(|miss| self.write_evidence("✗", miss));
        if shown.is_empty() {
            self.out.push_wrapped(2, DIM, "Nothing came near.");
        } else if !listed.is_empty() {
            self.out.push_heading("Also rejected");
            listed.iter().for_each(|miss| write_citation(&mut self.out, 2, self.reading.read, miss));
        }
    }

    fn write_evidence(&mut self, mark: &str, link: &Evidence) {
        self.out.push_newline().push(DIM, format_args!("{mark:>3} ")).push(BOLD, format_args!("{}: ", link.role));
        self.out.push_wrapped_at_column(PLAIN, &link.note);
        self.write_excerpt(4, &link.path);
    }

    fn write_excerpt(&mut self, indent: usize, place: &SourceRange) {
        let link = reading::format_range(self.read(), place);
        self.out.pad_to(indent).append(&link).push_newline();
        if let Some(excerpt) = self.reading.build_excerpt(place, MAX_EXCERPT_LINES[usize::from(self.verbose)]) {
            self.out.append(&excerpt.render_text(indent));
        }
    }

    fn write_source_line(&mut self, line: &SourceRange, reasons: &[String], rows: &[&Row]) {
        self.write_excerpt(0, line);
        self.out.push_newline();
        for reason in reasons {
            self.out.push_wrapped(0, PLAIN, reason);
        }
        if !rows.is_empty() {
            self.out.push_heading("Cited by");
        }
        for (row, link) in rows.iter().filter_map(|row| Some((row, find_evidence_at(row, line)?))) {
            self.out.pad_to(2).push(PLAIN, format_args!("{}  ", row.row)).append(&text::format_status(row.status));
            self.out.push_newline().push_wrapped(4, DIM, format_args!("{}: {}", link.role, link.note));
        }
    }
}
