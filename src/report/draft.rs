//! Findings as drafts of research notes.

use std::collections::BTreeSet;

use super::text::{self, format_markdown};
use crate::grade::{Finding, FindingKind, split_revision};
use crate::registry::{Citation, CitedSelector, LineRange, Note, Proposal, canonicalize_row_id, quote_scalar};

/// The registry's limit, which its validator counts in characters.
const MAX_SUMMARY_LENGTH: usize = 280;

pub struct NoteDraft {
    pub id: String,
    pub text: String,
}

/// A draft for each finding that none of `notes` covers. `url` is where the client's code is published.
pub fn draft_notes(proposal: &Proposal, title: &str, url: &str, notes: &[Note]) -> Vec<NoteDraft> {
    let mut drafts: Vec<NoteDraft> = Vec::new();
    let mut ids = BTreeSet::new();
    for finding in &proposal.read.findings {
        let row = list_top_level_rows(finding).into_iter().next().unwrap_or_default();
        let stem =
            format_note_id(&format!("{} {} {}", proposal.id, finding.kind, row.rsplit('/').next().unwrap_or_default()));
        let numbered = (1..).map(|number| if number == 1 { stem.clone() } else { format!("{stem}-{number}") });
        let id = numbered.into_iter().find(|id| ids.insert(id.clone())).unwrap_or(stem);
        if !notes.iter().any(|note| note.id == id || covers_finding(note, proposal.id, finding)) {
            drafts.push(NoteDraft { text: render_note(&id, proposal, title, url, finding), id });
        }
    }
    drafts
}

/// The finding's top-level rows, each once.
fn list_top_level_rows(finding: &Finding) -> Vec<String> {
    let mut seen = BTreeSet::new();
    finding.rows.iter().map(|row| split_revision(row).1.to_owned()).filter(|row| seen.insert(row.clone())).collect()
}

/// A note on the client covers a finding if it is about one of its rows, and is of the same kind or cites one of its
/// files. Where neither names a row, it must cite the same code.
fn covers_finding(note: &Note, client: &str, finding: &Finding) -> bool {
    let rows = list_top_level_rows(finding);
    let shares_a_row = note.capabilities.iter().any(|row| rows.contains(&canonicalize_row_id(row)));
    let cites = |citation: &Citation| {
        finding.evidence.iter().any(|link| {
            let range = LineRange { start: link.path.line, end: link.path.end };
            citation.cited.parts.iter().filter(|part| part.file == link.path.file).any(|part| match &part.selector {
                CitedSelector::Lines(ranges) if !shares_a_row => ranges.iter().any(|lines| lines.overlaps(range)),
                _ => true,
            })
        })
    };
    let is_on_topic = shares_a_row || rows.is_empty() && note.capabilities.is_empty();
    let is_same_kind = shares_a_row && note.get_field("kind") == get_note_kind(finding.kind);
    note.clients.iter().any(|id| id == client) && is_on_topic && (is_same_kind || note.citations.iter().any(cites))
}

fn get_note_kind(kind: FindingKind) -> &'static str {
    match kind {
        FindingKind::EraGated | FindingKind::AheadOfSdk | FindingKind::NotModelInitiated => "nuance",
        _ => "idiosyncrasy",
    }
}

fn render_note(id: &str, proposal: &Proposal, client: &str, url: &str, finding: &Finding) -> String {
    let rows = list_top_level_rows(finding);
    let about = if rows.is_empty() { "a capability".into() } else { rows.join(", ") };
    let kind = get_note_kind(finding.kind);
    let title = match finding.kind {
        FindingKind::ModernFirst => format!("{client} tries server/discover before initialize"),
        FindingKind::EraGated => format!("{client} supports {about} on one protocol era only"),
        FindingKind::DeadHandler => format!("{client} routes {about} to a handler that nothing supplies"),
        FindingKind::DeclaredNotServed => format!("{client} declares {about} and does not serve it"),
        FindingKind::ConditionalDeclaration => format!("{client} declares {about} per server"),
        FindingKind::AheadOfSdk => format!("{client} speaks {about} through wire types of its own"),
        FindingKind::NotModelInitiated => format!("{client} gives the model no tool for {about}"),
        FindingKind::SinglePage => format!("{client} lists one page of {about}"),
        FindingKind::DisplacedField => format!("{client} sends the model either content or structuredContent"),
    };
    let revisions: BTreeSet<&str> = finding.rows.iter().filter_map(|row| split_revision(row).0).collect();
    let mut paths = BTreeSet::new();
    let locations = finding.evidence.iter().map(|link| (&link.path.file, proposal.format_citation(&link.path)));
    let sources = locations.filter(|(_, path)| paths.insert(path.clone())).map(|(file, path)| {
        let package = proposal.release.map(|it| format!("{} {}, ", it.name(), it.version())).unwrap_or_default();
        let commit = proposal
            .get_short_commit()
            .map(|commit| format!("    commit: {}\n", quote_scalar(commit)))
            .unwrap_or_default();
        let (title, path) = (format_scalar(&format!("{package}{file}")), text::escape_line(path));
        format!(
            "url: {}\n    title: {title}\n{commit}    path: {path}\n    date: {}",
            text::escape_line(url),
            proposal.today
        )
    });
    let message = text::escape_line(finding.message.split_whitespace().collect::<Vec<_>>().join(" "));
    let summary: String = match message.chars().count() {
        ..=MAX_SUMMARY_LENGTH => message,
        _ => message.chars().take(MAX_SUMMARY_LENGTH - 1).chain(['…']).collect(),
    };
    let front = [
        format!("id: {id}\ntitle: {}\nkind: {kind}\nsummary: {}", format_scalar(&title), quote_scalar(&summary)),
        format_list("capabilities", rows.iter().map(|row| format_scalar(row))),
        format_list("clients", [format_scalar(proposal.id)]),
        format_list("specVersions", revisions.into_iter().map(format_scalar)),
        format_list("sources", sources),
        format!("status: needs-review\nlastVerified: {}", proposal.today),
    ];
    let locations = finding
        .evidence
        .iter()
        .map(|link| format!("- {}: {}\n", text::format_markdown_code(&link.path), format_markdown(&link.note)));
    format!(
        "---\n{}\n---\n\n# {}\n\n{}\n\n{}\nDrafted by mcp-evidence from a `{}` finding. Check it, then set its status.\n",
        front.join("\n"),
        format_markdown(title),
        format_markdown(&finding.message),
        locations.collect::<String>(),
        finding.kind,
    )
}

fn format_scalar(words: &str) -> String {
    quote_scalar(&text::escape_line(words))
}

fn format_list(key: &str, items: impl IntoIterator<Item = String>) -> String {
    let items: String = items.into_iter().map(|item| format!("\n  - {item}")).collect();
    format!("{key}:{}", if items.is_empty() { " []" } else { &items })
}

fn format_note_id(words: &str) -> String {
    let mut spaced = String::new();
    for (letter, before) in words.chars().zip(" ".chars().chain(words.chars())) {
        spaced.extend((letter.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.push(letter.to_ascii_lowercase());
    }
    spaced.split(|it: char| !it.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}
