//! What `sweep` prints.

use schemars::JsonSchema;
use serde::Serialize;

use super::text::{self, DIM, ERROR, LINK, PLAIN, SUCCESS, Text, WARN};
use super::write_summary::push_cards_reminder;
use crate::audit::search::{Search, SearchedClient};
use crate::audit::sweep::{Sweep, SweptClient};
use crate::registry::Agreement;

/// The matches of one client and one kind of file that a terminal shows without `--verbose`.
const MAX_MATCHES: usize = 3;

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
pub enum SweepJson<'a> {
    Row(&'a Sweep),
    /// With `--search`.
    Search(&'a Search),
}

pub fn render_table(sweep: &Sweep, verbose: bool) -> Text {
    let line = |it: &SweptClient| {
        let agreement = match it.agreement {
            _ if it.error.is_some() => Text::styled(WARN, "unchecked"),
            _ if it.written => Text::styled(SUCCESS, "written"),
            Agreement::Differs => Text::styled(ERROR, it.agreement),
            _ => Text::styled(DIM, it.agreement),
        };
        let location =
            it.evidence.first().filter(|_| it.derived.is_supported()).map(|link| Text::styled(LINK, &link.path));
        vec![
            Text::plain(&it.client),
            text::format_status(it.recorded),
            text::format_status(it.derived),
            agreement,
            location.unwrap_or_default(),
        ]
    };
    let header = ["client", "recorded", "derived"].map(|name| Text::styled(DIM, name)).to_vec();
    let mut out = Text::new();
    out.push_heading(&sweep.row)
        .push_table(2, &[header].into_iter().chain(sweep.clients.iter().map(line)).collect::<Vec<_>>());
    for it in sweep.clients.iter().filter(|it| verbose || it.agreement == Agreement::Differs || it.error.is_some()) {
        out.push_heading(&it.client).push_wrapped(2, PLAIN, it.error.as_ref().unwrap_or(&it.reason));
        for link in &it.evidence {
            out.pad_to(2).push(LINK, format_args!("{}  ", link.path)).push_wrapped(4, DIM, &link.note);
        }
    }
    push_skipped(&mut out, &sweep.skipped);
    if sweep.clients.iter().any(|client| client.written) {
        push_cards_reminder(&mut out);
    }
    out
}

pub fn render_search(search: &Search, verbose: bool) -> Text {
    let format_counts = |it: &SearchedClient| {
        let counts = [it.counts.code, it.counts.settings, it.counts.changelog].map(|count| match count {
            _ if it.error.is_some() => Text::styled(WARN, "?"),
            0 => Text::styled(DIM, 0),
            _ => Text::plain(count),
        });
        [Text::plain(&it.client)].into_iter().chain(counts).collect()
    };
    let header = ["client", "code", "settings", "changelog"].map(|name| Text::styled(DIM, name)).to_vec();
    let rows: Vec<_> = [header].into_iter().chain(search.clients.iter().map(format_counts)).collect();
    let mut out = Text::new();
    out.push_heading(search.patterns.join(" | ")).push_table(2, &rows);
    for client in
        search.clients.iter().filter(|it| !it.matches.is_empty() || it.error.is_some() || !it.unread_files.is_empty())
    {
        out.push_heading(&client.client);
        let unread =
            (!client.unread_files.is_empty()).then(|| format!("Not searched: {}", client.unread_files.join(", ")));
        for problem in client.error.iter().chain(&unread) {
            out.push_wrapped(2, WARN, problem);
        }
        let groups = client.matches.chunk_by(|a, b| a.kind == b.kind);
        for found in groups.flat_map(|group| group.iter().take(if verbose { usize::MAX } else { MAX_MATCHES })) {
            out.pad_to(2).push_line(LINK, &found.path);
            out.pad_to(4).push_line(PLAIN, text::truncate_to_width(&found.text, text::WIDTH - 4));
        }
    }
    push_skipped(&mut out, &search.skipped);
    out
}

fn push_skipped(out: &mut Text, ids: &[String]) {
    if !ids.is_empty() {
        out.push_newline().push_wrapped(0, DIM, format_args!("Skipped, since they name no source: {}", ids.join(", ")));
    }
}
