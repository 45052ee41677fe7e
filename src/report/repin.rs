//! What `repin` prints.

use schemars::JsonSchema;
use serde::Serialize;
use similar::TextDiff;

use super::text::{self, PLAIN, Text};
use super::write_summary::push_cards_reminder;
use crate::audit::repin::RepinOutcome;
use crate::registry::FileChange;

#[derive(Serialize, JsonSchema)]
pub struct RepinJson {
    pub clients: Vec<RepinOutcome>,
    /// The files that change, from the registry's root.
    pub files: Vec<String>,
    /// The changes as a unified diff.
    pub diff: String,
    pub written: bool,
}

impl RepinJson {
    pub fn new(clients: Vec<RepinOutcome>, changes: &[FileChange], written: bool) -> Self {
        let unified = |FileChange { file, before, after }: &FileChange| {
            let diff = TextDiff::from_lines(before.as_deref().unwrap_or_default(), after.as_str());
            diff.unified_diff().header(&format!("a/{file}"), &format!("b/{file}")).to_string()
        };
        let files = changes.iter().map(|change| change.file.clone()).collect();
        Self { clients, files, diff: changes.iter().map(unified).collect(), written }
    }

    /// The diff, unless it was written, then a line for each client.
    pub fn render_table(&self) -> Text {
        let mut out = if self.written { Text::new() } else { Text::from(self.diff.clone()) };
        if !out.is_empty() {
            out.push_newline();
        }
        for client in &self.clients {
            out.push_wrapped(0, PLAIN, summarize_outcome(client));
        }
        match (self.files.len(), self.written) {
            (0, _) => out.push_line(PLAIN, "There is nothing to repin."),
            (n, true) => out.push_line(PLAIN, format_args!("Wrote {}.", text::format_count(n, "file"))),
            (n, false) => {
                out.push_line(PLAIN, format_args!("Pass --write to change {}.", text::format_count(n, "file")))
            }
        };
        if self.written && !self.files.is_empty() {
            push_cards_reminder(&mut out);
        }
        out
    }
}

fn summarize_outcome(outcome: &RepinOutcome) -> String {
    let Some(head) = &outcome.head else { return format!("{}: its head was not found", outcome.client) };
    let pin = if outcome.pin_moved { "the pin moves too" } else { "the pin stays" };
    let moved = text::format_count(outcome.citations_moved, "citation");
    let mut line = format!("{}: {moved} to {}; {pin}", outcome.client, text::shorten_commit(head));
    if !outcome.corrected.is_empty() {
        line += &format!("; corrected {}", outcome.corrected.join(", "));
    }
    if !outcome.waiting.is_empty() {
        line += &format!("; {} to review with `stale --format review`", outcome.waiting.len());
    }
    if outcome.incomplete { line + "; not all could be checked" } else { line }
}
