//! What `stale` prints: JSON with every citation, and a short list of what needs a look.

mod items;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Serialize;

pub use items::build_work_list;

use super::text::{self, BOLD, DIM, ERROR, LINK, PLAIN, SUCCESS, Text, WARN};
use super::worklist::{Severity, WorkItem, WorkItemKind, WorkList, markdown};
use crate::audit::diff::{FactChange, FindingChange, RowChange};
use crate::audit::follow::TrackingState;
use crate::audit::stale::{ClientStatus, CommitSummary, StaleItem, TrackedCitation};
use crate::registry::{RegistryLocation, RegistryProblem};

/// The lines of a diff that a terminal shows without `--verbose`.
const MAX_DIFF_LINES: usize = 16;

#[derive(Serialize, JsonSchema)]
pub struct StaleJson<'a> {
    /// The work list, most urgent first.
    items: Vec<&'a StaleItem>,
    clients: Vec<ClientJson<'a>>,
    /// One for each evidence record or note source.
    citations: Vec<CitationJson<'a>>,
    /// Capability rows whose derived status changed to one that the entry does not record.
    rows: Vec<WithClient<'a, &'a RowChange>>,
    facts: Vec<WithClient<'a, &'a FactChange>>,
    findings: Vec<WithClient<'a, &'a FindingChange>>,
    /// Notes about a row that changed.
    notes: Vec<WithClient<'a, NoteJson<'a>>>,
    /// Files of the registry that could not be read.
    problems: &'a [RegistryProblem],
    notices: Vec<String>,
}

#[derive(Serialize, JsonSchema)]
struct WithClient<'a, T> {
    client: &'a str,
    #[serde(flatten)]
    it: T,
}

#[derive(Serialize, JsonSchema)]
struct ClientJson<'a> {
    client: &'a str,
    /// `checkedCommit`, as recorded.
    pin: &'a str,
    /// The full id. Null if it could not be had.
    head: Option<&'a str>,
    /// Why the rows could not be compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    /// The commits since the pin that touch its MCP code, newest first, except merges.
    commits: &'a [CommitSummary],
}

#[derive(Serialize, JsonSchema)]
struct CitationJson<'a> {
    client: &'a str,
    /// A row's id or a note's.
    claim: &'a str,
    /// As the registry spells it.
    path: &'a str,
    state: TrackingState,
    /// Its place at the head, unless it is unchanged or has none. For changed code, the likeliest place.
    #[serde(skip_serializing_if = "Option::is_none")]
    now: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "String::is_empty")]
    diff: String,
    /// The repository or package that is cited. Only the client's own moves with it.
    source: String,
    location: &'a RegistryLocation,
}

#[derive(Serialize, JsonSchema)]
struct NoteJson<'a> {
    note: &'a str,
    rows: &'a [String],
}

impl<'a> StaleJson<'a> {
    pub fn new(clients: &'a [ClientStatus], problems: &'a [RegistryProblem]) -> Self {
        fn collect_with_client<'a, T, I>(
            clients: &'a [ClientStatus<'a>],
            list: impl Fn(&'a ClientStatus<'a>) -> I,
        ) -> Vec<WithClient<'a, T>>
        where
            I: IntoIterator<Item = T>,
        {
            clients
                .iter()
                .flat_map(|of| list(of).into_iter().map(|it| WithClient { client: &of.entry.id, it }))
                .collect()
        }
        let client = |it: &'a ClientStatus| ClientJson {
            client: &it.entry.id,
            pin: it.pin(),
            head: it.head.as_ref().map(|head| head.id.as_str()),
            error: it.failure.as_deref(),
            commits: &it.commits,
        };
        let citation = |it: &'a TrackedCitation| CitationJson {
            client: &it.citation.client,
            claim: &it.citation.claim,
            path: &it.citation.path,
            state: it.get_state(),
            now: it.get_current_path().filter(|_| it.get_state() != TrackingState::Unchanged),
            reason: it.find_reason(),
            diff: it.format_diff(),
            source: it.citation.target.to_string(),
            location: &it.citation.location,
        };
        let mut items: Vec<&StaleItem> = clients.iter().flat_map(|client| &client.items).collect();
        items.sort_by_key(|item| (item.priority, item.kind));
        Self {
            items,
            clients: clients.iter().map(client).collect(),
            citations: clients.iter().flat_map(|it| &it.citations).map(citation).collect(),
            rows: collect_with_client(clients, |it| &it.diff.changes),
            facts: collect_with_client(clients, |it| &it.diff.facts),
            findings: collect_with_client(clients, |it| &it.diff.findings),
            notes: collect_with_client(clients, |it| {
                it.notes.iter().map(|(note, rows)| NoteJson { note: &note.id, rows })
            }),
            problems,
            notices: build_notices(clients),
        }
    }
}

/// A line for each SDK release that is newer than the catalog, however many clients use it.
fn build_notices(clients: &[ClientStatus]) -> Vec<String> {
    let mut users: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (sdk, client) in clients.iter().filter_map(|it| Some((it.newer_sdk.as_deref()?, &it.entry.id))) {
        users.entry(sdk).or_default().push(client);
    }
    let notice = |(sdk, ids): (&str, Vec<&str>)| {
        format!("{sdk} is newer than the catalog, and was read as its latest release for {}", ids.join(", "))
    };
    users.into_iter().map(notice).collect()
}

/// A client's two commits, and how many of its citations are in each state.
fn summarize_client(client: &ClientStatus) -> String {
    let mut counts: BTreeMap<TrackingState, usize> = BTreeMap::new();
    for tracked in &client.citations {
        *counts.entry(tracked.get_state()).or_default() += 1;
    }
    let counts: Vec<String> = counts.iter().map(|(state, n)| format!("{n} {state}")).collect();
    let head = client.head.as_ref().map_or("?", |head| text::shorten_commit(&head.id));
    let counts = if counts.is_empty() { "no citations".into() } else { counts.join(", ") };
    format!("{} {} → {head}: {counts}", client.entry.id, text::shorten_commit(client.pin()))
}

/// The work list for a terminal. `verbose` expands the low-priority items, and shows each diff whole.
pub fn render_table(list: &WorkList, verbose: bool) -> Text {
    let mut out = Text::new();
    for line in &list.summary {
        out.push_wrapped(0, PLAIN, line);
    }
    for group in list.get_ranked_items().chunk_by(|a, b| a.get_group_key() == b.get_group_key()) {
        let is_expanded = verbose || !group[0].is_collapsed();
        let style = match group[0].get_severity() {
            Severity::Error => ERROR,
            Severity::Warning => WARN,
            Severity::Notice => DIM,
        };
        out.push_newline().push_line(style.bold(), group[0].format_group_heading(group.len()));
        for item in group {
            out.pad_to(2).push(BOLD, format_args!("{}  ", item.subject)).push_wrapped_at_column(LINK, &item.title);
            if is_expanded {
                render_details(&mut out, item, verbose);
            }
        }
        if !is_expanded {
            let is_rederived = group[0].kind == WorkItemKind::Rederived;
            let hint = if is_rederived { ", and `repin --accept-rederived` takes them all" } else { "" };
            out.push_wrapped(2, DIM, format_args!("--verbose shows the details{hint}."));
        }
    }
    let style = if list.iter_open_items().next().is_none() { SUCCESS } else { BOLD };
    out.push_newline().push_line(style, markdown::format_headline(list));
    out
}

fn render_details(out: &mut Text, item: &WorkItem, verbose: bool) {
    for detail in &item.details {
        out.push_wrapped(4, PLAIN, detail);
    }
    let lines: Vec<&str> = item.diff.iter().flat_map(|diff| diff.lines()).collect();
    let shown = if verbose { lines.len() } else { lines.len().min(MAX_DIFF_LINES) };
    for line in &lines[..shown] {
        out.pad_to(6)
            .push_line(get_diff_style(line), text::truncate_to_width(&line.replace('\t', "    "), text::WIDTH - 6));
    }
    if shown < lines.len() {
        out.push_wrapped(
            6,
            DIM,
            format_args!("… {}; see --verbose", text::format_count(lines.len() - shown, "more line")),
        );
    }
}

fn get_diff_style(line: &str) -> anstyle::Style {
    match line.chars().next() {
        Some('+') => SUCCESS,
        Some('-') => ERROR,
        _ => DIM,
    }
}
