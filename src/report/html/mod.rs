//! A read as one self-contained page. The template escapes every value but its own style and script.

mod code;

use anyhow::Result;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, HtmlEscape, Value, context};
use serde::Serialize;

use self::code::{EvidenceRenderer, RenderedEvidence};
use super::link;
use super::reading::{self, OutlineLine, ReportContext};
use super::text;
use crate::grade::{Client, Evidence, Role, Row, SearchRecord, Status, split_revision};

#[derive(Serialize)]
struct MatrixLine<'a> {
    id: &'a str,
    name: String,
    depth: usize,
    /// The file name and lines of a supported row's first location.
    first: Option<String>,
    /// One per revision.
    cells: Vec<MatrixCell>,
    /// The top-level row, then those that differ from it. None for a group.
    cases: Vec<RowDetails<'a>>,
}

#[derive(Serialize)]
struct MatrixCell {
    status: Status,
    inferred: bool,
    differs: bool,
}

#[derive(Serialize)]
struct RowDetails<'a> {
    revision: &'a str,
    status: Status,
    inference: Option<&'static str>,
    reason: &'a str,
    question: Option<&'a str>,
    bounds: Option<[Status; 2]>,
    gaps: Vec<RenderedEvidence>,
    chain: Vec<RenderedEvidence>,
    receipt: Option<&'a SearchRecord>,
    near_misses: Vec<RenderedEvidence>,
}

/// A finding or an open question.
#[derive(Serialize)]
struct ListItem<'a> {
    title: String,
    text: &'a str,
    /// Each row that it concerns, with the matrix line that shows it.
    rows: Vec<(&'a str, &'a str)>,
    links: Vec<RenderedEvidence>,
}

pub fn render_page(reading: &ReportContext) -> Result<String> {
    let (read, links) = (reading.read, reading.build_permalinks());
    let listings = EvidenceRenderer::new(reading);
    let revisions = reading.list_revisions();
    let matrix: Vec<_> =
        reading.build_outline().iter().map(|line| build_matrix_line(line, &revisions, &listings)).collect();
    let url = |label| match label {
        "Source" => links.as_ref().map(|links| links.home.clone()),
        "Commit" => links.as_ref().map(|links| links.build_commit_url()),
        _ => None,
    };
    let glance: Vec<_> =
        reading.summarize_facts().into_iter().map(|(label, value)| (label, value, url(label))).collect();
    let file =
        |path: &String| context!(path => path.clone(), url => links.as_ref().map(|links| links.build_file_url(path)));

    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).build()?);
    environment.add_filter("prose", render_prose);
    environment.add_filter("counted", |n: usize, noun: &str| text::format_count(n, noun));
    environment.add_filter("fragment", |id: &str| link::encode_path(id));
    let page = context! {
        id => reading.id,
        version => env!("CARGO_PKG_VERSION"),
        style => include_str!("style.css"),
        script => include_str!("script.js"),
        glance => Serde(glance),
        notices => Serde(&read.notices),
        tally => Serde(reading.count_statuses()),
        revisions => Serde(&revisions),
        matrix => Serde(matrix),
        findings => Serde(list_findings(reading, &listings)),
        questions => Serde(list_questions(reading, &listings)),
        sdk => Serde(read.sdk.as_ref().map(|sdk| listings.render_all(&sdk.evidence))),
        clients => Serde(listings.render_all(&read.clients.iter().map(describe_client_construction).collect::<Vec<_>>())),
        paths => read.paths.iter().map(file).collect::<Vec<_>>(),
        skipped => Serde(&read.skipped),
    };
    Ok(environment.render_named_str("page.html", include_str!("page.html"), page)? + "\n")
}

fn build_matrix_line<'a>(line: &OutlineLine<'a>, revisions: &[&str], listings: &EvidenceRenderer) -> MatrixLine<'a> {
    let cell = |revision: &&str| {
        let other = line.revision_overrides.iter().copied().find(|row| row.revision == *revision);
        let row = other.or(line.row)?;
        Some(MatrixCell { status: row.status, inferred: row.inferred, differs: other.is_some() })
    };
    let case = |row: &'a Row| RowDetails {
        revision: &row.revision,
        status: row.status,
        inference: row.describe_inference(),
        reason: &row.reason,
        question: row.question.as_deref(),
        bounds: row.bounds,
        gaps: listings.render_all(&reading::cite_gaps(row)),
        chain: listings.render_all(reading::get_proof(row)),
        receipt: row.receipt.as_ref(),
        near_misses: row.receipt.as_ref().map(|receipt| listings.render_all(&receipt.near_misses)).unwrap_or_default(),
    };
    let first = line.row.filter(|row| row.status.is_supported()).and_then(|row| row.evidence.first());
    MatrixLine {
        id: line.id,
        name: line.format_label(),
        depth: line.depth,
        first: first.and_then(|first| first.path.to_string().rsplit('/').next().map(String::from)),
        cells: revisions.iter().filter_map(cell).collect(),
        cases: line.row.into_iter().chain(line.revision_overrides.iter().copied()).map(case).collect(),
    }
}

fn pair_with_anchor(row: &str) -> (&str, &str) {
    (row, split_revision(row).1)
}

fn list_findings<'a>(reading: &ReportContext<'a>, listings: &EvidenceRenderer) -> Vec<ListItem<'a>> {
    let findings = reading.read.findings.iter().map(|finding| ListItem {
        title: finding.kind.to_string(),
        text: &finding.message,
        rows: finding.rows.iter().map(|row| pair_with_anchor(row)).collect(),
        links: listings.render_all(&finding.evidence),
    });
    findings.collect()
}

/// The untested rows, then the leads.
fn list_questions<'a>(reading: &ReportContext<'a>, listings: &EvidenceRenderer) -> Vec<ListItem<'a>> {
    let untested = reading.read.rows.iter().filter(|row| row.status == Status::Untested).map(|row| ListItem {
        title: "untested".into(),
        text: row.question.as_ref().unwrap_or(&row.reason),
        rows: vec![pair_with_anchor(&row.row)],
        links: listings.render_all(&row.evidence),
    });
    let leads = reading.read.leads.iter().map(|lead| ListItem {
        title: lead.topic.clone(),
        text: &lead.question,
        rows: Vec::new(),
        links: listings.render_all(&lead.evidence),
    });
    untested.chain(leads).collect()
}

fn describe_client_construction(client: &Client) -> Evidence {
    let note = match (client.sdk.as_str(), &client.version) {
        (crate::catalog::NO_SDK, _) => "a hand-written client".into(),
        (sdk, Some(version)) => format!("a client on `{sdk}` {version}"),
        (sdk, None) => format!("a client on `{sdk}`"),
    };
    Evidence { path: client.path.clone(), role: Role::Surface, note }
}

/// Escapes a sentence, and sets what it has between backticks as code.
fn render_prose(sentence: &str) -> Value {
    let part = |(part, is_code): (&str, bool)| {
        if is_code { format!("<code>{}</code>", HtmlEscape(part)) } else { HtmlEscape(part).to_string() }
    };
    Value::from_safe_string(text::split_code(sentence).map(part).collect())
}
