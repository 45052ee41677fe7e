//! What `verify` found, as a work list and as text for a terminal.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::text::{self, BOLD, DIM, ERROR, LINK, PLAIN, SUCCESS, Text, WARN};
use super::worklist::{AnnotationLocation, Severity, WorkItem, WorkItemKind, WorkList};
use crate::audit::verify::{CheckResult, CitationCheck, CitationState, Verification};
use crate::registry::{self, Agreement, FactCheck, RowCheck};

/// The links of a chain that are listed under a difference.
const MAX_CHAIN_LINKS: usize = 8;
/// The lines of detail under an item without `--verbose`.
const MAX_BRIEF_DETAILS: usize = 2;

pub fn build_work_list(verification: &Verification) -> WorkList {
    let summary = count_by_client(verification).into_iter().map(|(client, tally)| format!("{client}: {tally}"));
    WorkList { summary: summary.collect(), items: build_items(verification) }
}

/// What needs action, the worst first, then a line for each other client, then the totals.
///
/// Without `verbose`, long chains are cut, and the notices that need no action are only counted.
pub fn render_table(verification: &Verification, verbose: bool) -> Text {
    let mut items: BTreeMap<String, Vec<WorkItem>> = BTreeMap::new();
    let mut hidden_count = 0;
    for mut item in build_items(verification) {
        if !verbose
            && item.kind == WorkItemKind::Notice
            && !["overruled", "missing"].iter().any(|it| item.title.starts_with(it))
        {
            hidden_count += 1;
            continue;
        }
        item.details.truncate(if verbose || item.known { usize::MAX } else { MAX_BRIEF_DETAILS });
        items.entry(item.subject.clone()).or_default().push(item);
    }
    let unchecked = verification.citations.iter().filter(|it| it.result.state == CitationState::Unchecked);
    let incomplete: BTreeSet<&String> = unchecked.map(|it| get_subject(&it.result)).collect();
    let mut groups: Vec<_> = count_by_client(verification)
        .into_iter()
        .map(|(client, counts)| (items.remove(&client).unwrap_or_default(), client, counts))
        .collect();
    groups.extend(items.into_iter().map(|(file, items)| (items, file, String::new())));
    let get_worst_kind = |items: &[WorkItem]| items.iter().map(|item| item.kind).min().unwrap_or(WorkItemKind::Notice);
    groups.sort_by_key(|(items, subject, _)| (get_worst_kind(items), !incomplete.contains(subject)));

    let mut out = Text::new();
    for (items, subject, counts) in &groups {
        let (style, mark) = match get_worst_kind(items).get_severity() {
            Severity::Error => (ERROR, "✗"),
            Severity::Notice if !incomplete.contains(subject) => (SUCCESS, "✓"),
            _ => (WARN, "?"),
        };
        out.push(style, mark).push(BOLD, format_args!(" {subject}  ")).push_wrapped_at_column(PLAIN, counts);
        write_items(&mut out, items);
    }
    if !verification.skipped.is_empty() {
        out.push_wrapped(
            0,
            DIM,
            format_args!("Skipped, since they name no source: {}", verification.skipped.join(", ")),
        );
    }
    if out.is_empty() {
        out.push_line(PLAIN, "There is nothing to verify.");
    } else if !groups.is_empty() {
        write_totals(&mut out, verification, hidden_count);
    }
    out
}

fn write_totals(out: &mut Text, verification: &Verification, hidden_count: usize) {
    out.push_heading("Summary");
    for counts in format_counts(&list_outcomes(verification).collect::<Vec<_>>()) {
        out.push_wrapped(2, PLAIN, counts);
    }
    if hidden_count > 0 {
        let notices = text::format_count(hidden_count, "notice");
        out.push_wrapped(
            2,
            DIM,
            format_args!("{notices} on overlays and on third-party code left unchecked; -v lists them"),
        );
    }
    let (style, verdict) =
        match (verification.has_errors(), verification.needs_attention(), verification.is_incomplete()) {
            (true, ..) => (ERROR, "A file cannot be read."),
            (_, true, _) => (ERROR, "The items marked ✗ need action."),
            (.., true) => (WARN, "Nothing is known to be wrong, but a client's own code could not be checked."),
            _ => (SUCCESS, "Nothing needs action."),
        };
    out.push_wrapped(2, style, verdict);
}

/// Adds each item under the registry's file and line.
pub fn write_items(out: &mut Text, items: &[WorkItem]) {
    for item in items {
        let style = match item.kind.get_severity() {
            Severity::Error => ERROR,
            Severity::Warning => WARN,
            Severity::Notice => DIM,
        };
        out.pad_to(2);
        if let Some(AnnotationLocation { file, lines: Some((line, _)) }) = item.locations.first() {
            let after = out.push(LINK, format_args!("{file}:{line}")).width() + 2;
            if after + Text::plain(&item.title).width() > text::WIDTH {
                out.push_newline().pad_to(4);
            } else {
                out.pad_to(after);
            }
        }
        out.push_wrapped_at_column(style, &item.title);
        for detail in &item.details {
            out.push_wrapped(6, PLAIN, detail);
        }
    }
}

/// The result of one check: its client, what was checked, and how that ended.
type CheckOutcome<'a> = (&'a String, &'static str, String);

fn list_outcomes(verification: &Verification) -> impl Iterator<Item = CheckOutcome<'_>> {
    let Verification { citations, rows, facts, .. } = verification;
    let citations = citations.iter().map(|it| (get_subject(&it.result), "citations", it.result.state.to_string()));
    let rows = rows.iter().map(|it| (&it.result.client, "rows", it.result.agreement.to_string()));
    citations.chain(rows).chain(facts.iter().map(|it| (&it.result.client, "facts", it.result.agreement.to_string())))
}

/// `rows: 3 agree, 1 differs`, and the same for citations and facts, where there are any.
fn format_counts(outcomes: &[CheckOutcome]) -> Vec<String> {
    let format_noun = |noun: &str| {
        let names = ["ok", "broken", "unchecked", "agrees", "differs", "overruled", "undecided"];
        let counts = names.into_iter().filter_map(|name| {
            let count = outcomes.iter().filter(|outcome| outcome.1 == noun && outcome.2 == name).count();
            (count > 0).then(|| format!("{count} {}", if count == 1 { name } else { name.trim_end_matches('s') }))
        });
        Some(counts.collect::<Vec<_>>().join(", ")).filter(|it| !it.is_empty()).map(|it| format!("{noun}: {it}"))
    };
    ["citations", "rows", "facts"].into_iter().filter_map(format_noun).collect()
}

/// A line for each client, in the order that they were checked.
fn count_by_client(verification: &Verification) -> Vec<(String, String)> {
    let mut outcomes: IndexMap<&String, Vec<CheckOutcome>> = IndexMap::new();
    for outcome in list_outcomes(verification) {
        outcomes.entry(outcome.0).or_default().push(outcome);
    }
    outcomes.into_iter().map(|(client, outcomes)| (client.clone(), format_counts(&outcomes).join(" · "))).collect()
}

/// A note about no client stands for itself.
fn get_subject(citation: &CitationCheck) -> &String {
    if citation.client.is_empty() { &citation.claim } else { &citation.client }
}

fn build_item(kind: WorkItemKind, subject: &str, title: String, location: &registry::RegistryLocation) -> WorkItem {
    WorkItem {
        locations: vec![AnnotationLocation::from_line(&location.file, location.line)],
        ..WorkItem::new(kind, subject, title)
    }
}

fn build_items(verification: &Verification) -> Vec<WorkItem> {
    let Verification { citations, rows, facts, contradictions, unread, problems, .. } = verification;
    let mut items = Vec::new();
    let mut add = |item: Option<WorkItem>, inherited: bool| {
        items.extend(item.map(|mut item| {
            item.known = inherited;
            item.details.extend(inherited.then(|| "This was so before the change, and fails nothing.".into()));
            item
        }));
    };
    for CheckResult { result: it, inherited } in problems {
        add(
            Some(build_item(WorkItemKind::MalformedFile, &it.location.file, it.cause.clone(), &it.location)),
            *inherited,
        );
    }
    // One cause, such as a missing clone, can leave many citations unchecked.
    let mut unchecked: BTreeMap<_, Vec<&CitationCheck>> = BTreeMap::new();
    for CheckResult { result: it, inherited } in citations {
        match it.state {
            CitationState::Ok => {}
            CitationState::Broken => add(Some(describe_broken_citation(it)), *inherited),
            CitationState::Unchecked => {
                unchecked.entry((get_subject(it), !it.own || *inherited, &it.reason)).or_default().push(it)
            }
        }
    }
    rows.iter().for_each(|row| add(describe_row_difference(&row.result), row.inherited));
    facts.iter().for_each(|fact| add(describe_fact_difference(&fact.result), fact.inherited));
    for it in unread {
        let title = "unchecked: the rows could not be derived".into();
        add(
            Some(WorkItem {
                details: vec![it.reason.clone()],
                ..build_item(WorkItemKind::Unchecked, &it.client, title, &it.location)
            }),
            false,
        );
    }
    for ((subject, is_harmless, reason), group) in unchecked {
        let title = match group.as_slice() {
            [only] => format!("unchecked: {} cites {} in {}", only.claim, only.path, only.source),
            many => format!("unchecked: {} into {}", text::format_count(many.len(), "citation"), many[0].source),
        };
        let item = build_item(
            if is_harmless { WorkItemKind::Notice } else { WorkItemKind::Unchecked },
            subject,
            title,
            &group[0].location,
        );
        let details: Vec<String> = reason.iter().cloned().collect();
        let item = item.with_discriminator(&details.concat());
        add(Some(WorkItem { details, ..item }), false);
    }
    for it in &verification.missing_paths {
        let title = format!("missing: {} lists {}, which the pinned commit lacks", it.claim, it.path);
        let details = it.hint.iter().map(|hint| format!("hint: {hint}")).collect();
        add(Some(WorkItem { details, ..build_item(WorkItemKind::Notice, &it.client, title, &it.location) }), false);
    }
    for it in contradictions {
        let (row, recorded, tier, observed, revision) = (&it.row, it.recorded, it.tier, it.observed, &it.revision);
        let title = format!("contradicted: {row} is recorded as {recorded}; the {tier} shows {observed} at {revision}");
        add(Some(build_item(WorkItemKind::Notice, &it.client, title, &it.location)), false);
    }
    items
}

fn describe_broken_citation(citation: &CitationCheck) -> WorkItem {
    let title = format!("broken: {} cites {}", citation.claim, citation.path);
    let commit =
        citation.commit.as_deref().map(|commit| format!(" at {}", text::shorten_commit(commit))).unwrap_or_default();
    let reason = citation.reason.iter().map(|reason| format!("{}{commit}: {reason}", citation.source));
    let details = reason.chain(citation.hint.iter().map(|hint| format!("hint: {hint}"))).collect();
    WorkItem {
        details,
        ..build_item(WorkItemKind::BrokenCitation, get_subject(citation), title, &citation.location)
            .with_discriminator(&commit)
    }
}

/// With the chain that the derived status rests on.
pub fn describe_row_difference(row: &RowCheck) -> Option<WorkItem> {
    let title =
        format!("{}: {} is recorded as {}; the source gives {}", row.agreement, row.row, row.recorded, row.derived);
    let mut item =
        build_item(get_difference_kind(row.agreement, WorkItemKind::RowDiffers)?, &row.client, title, &row.location);
    let chain = row.chain.iter().take(MAX_CHAIN_LINKS).map(|link| format!("{} {}", link.path, link.note));
    item.details = match &row.because {
        Some(because) => vec![format!("kept because: {because}")],
        None => row.reason.iter().cloned().chain(chain).collect(),
    };
    Some(item)
}

pub fn describe_fact_difference(fact: &FactCheck) -> Option<WorkItem> {
    let FactCheck { agreement, recorded, derived, .. } = fact;
    let title = format!("{agreement}: {} is recorded as {recorded}; the source gives {derived}", fact.fact);
    let details = fact.because.iter().map(|because| format!("kept because: {because}")).collect();
    Some(WorkItem {
        details,
        ..build_item(get_difference_kind(*agreement, WorkItemKind::FactDiffers)?, &fact.client, title, &fact.location)
    })
}

fn get_difference_kind(agreement: Agreement, kind: WorkItemKind) -> Option<WorkItemKind> {
    agreement.is_difference().then_some(if agreement == Agreement::Overruled { WorkItemKind::Notice } else { kind })
}
