//! What `read --write` did, for a terminal.

use super::text::{self, BOLD, DIM, LINK, PLAIN, SUCCESS, Text, WARN};
use super::verify::{describe_fact_difference, describe_row_difference, write_items};
use crate::audit::repin_blocker::RepinBlocker;
use crate::registry::{Agreement, CLIENTS, MergeResult};

/// The held citations that are listed.
const MAX_LISTED_CITATIONS: usize = 10;

pub struct WriteSummary {
    pub client: String,
    pub is_new: bool,
    pub merged: MergeResult,
    pub hold: Option<RepinBlocker>,
    /// The files that changed, from the registry's root.
    pub files: Vec<String>,
}

impl WriteSummary {
    pub fn has_conflicts(&self) -> bool {
        let MergeResult { rows, facts, .. } = &self.merged;
        rows.iter().any(|it| it.agreement == Agreement::Differs)
            || facts.iter().any(|it| it.agreement == Agreement::Differs)
    }
}

pub fn render_table(written: &WriteSummary) -> Text {
    let WriteSummary { client, merged, files, .. } = written;
    let mut out = Text::new();
    match (written.is_new, files.iter().any(|file| file == CLIENTS)) {
        (true, _) => out.push_line(SUCCESS, format_args!("Added {client} to {CLIENTS}.")),
        (false, true) => out.push_line(SUCCESS, format_args!("Updated {client} in {CLIENTS}.")),
        (false, false) => out.push_line(BOLD, format_args!("The entry of {client} is unchanged.")),
    };
    let notes: Vec<String> = files.iter().filter(|file| *file != CLIENTS).cloned().collect();
    let lists = [
        ("Added", &merged.added),
        ("Taken from the tool", &merged.taken),
        ("Cited anew", &merged.refreshed),
        ("Removed from metadata.source.paths, since the commit lacks them", &merged.removed_paths),
        ("Check the notes of these, which were written for another value", &merged.to_reword),
        ("Drafted, to review", &notes),
    ];
    for (label, items) in lists.into_iter().filter(|(_, items)| !items.is_empty()) {
        out.push_wrapped(2, PLAIN, format_args!("{label}: {}", items.join(", ")));
    }
    let differences = merged
        .rows
        .iter()
        .filter_map(describe_row_difference)
        .chain(merged.facts.iter().filter_map(describe_fact_difference));
    let mut differences: Vec<_> = differences.collect();
    if !differences.is_empty() {
        // Their lines are those of the file before it was written.
        differences.iter_mut().for_each(|item| item.locations.clear());
        write_items(out.push_heading("The record is kept where the tool disagrees"), &differences);
    }
    if written.has_conflicts() {
        out.push_wrapped(2, DIM, "Settle each with --take ROW, or with --keep ROW --because TEXT.");
    }
    if let Some(RepinBlocker { pin, reason, citations }) = &written.hold {
        let pin = if crate::registry::is_commit(pin) { text::shorten_commit(pin) } else { pin };
        out.push_newline().push_wrapped(0, WARN, format_args!("The pin stays at {pin}: {reason}."));
        for citation in citations.iter().take(MAX_LISTED_CITATIONS) {
            out.pad_to(2).push(PLAIN, format_args!("{}  ", citation.claim)).push_line(LINK, &citation.path);
        }
        if citations.len() > MAX_LISTED_CITATIONS {
            out.push_wrapped(2, DIM, format_args!("and {} more", citations.len() - MAX_LISTED_CITATIONS));
        }
    }
    if !files.is_empty() {
        push_cards_reminder(&mut out);
    }
    out
}

/// Ends the output of a command that wrote to the registry.
pub fn push_cards_reminder(out: &mut Text) {
    let reminder = "The registry's own cards need regenerating: run its scripts/build-cards.js.";
    out.push_newline().push_wrapped(0, PLAIN, reminder);
}
