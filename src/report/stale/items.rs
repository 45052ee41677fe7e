//! Converts the items of each client into the work list that `verify` shares.

use indexmap::IndexSet;

use super::{build_notices, summarize_client};
use crate::audit::selection::Selection;
use crate::audit::stale::{ClientStatus, Priority, StaleItem, StaleItemKind};
use crate::grade::SourceRange;
use crate::registry::RegistryLocation;
use crate::report::link::Permalinks;
use crate::report::text::shorten_commit;
use crate::report::worklist::{AnnotationLocation, WorkItem, WorkItemKind, WorkList};

/// The commits to a client's MCP code that its notice lists.
const MAX_COMMITS: usize = 15;

/// Items point at the registry's files, or with `in_client` at the client's.
pub fn build_work_list(clients: &[ClientStatus], selection: &Selection, in_client: bool) -> WorkList {
    let earlier = selection.before.as_ref().map(|before| before.problems.as_slice()).unwrap_or_default();
    let malformed = selection.registry.problems.iter().map(|problem| WorkItem {
        known: earlier.iter().any(|it| (&it.location.file, &it.cause) == (&problem.location.file, &problem.cause)),
        locations: if in_client { Vec::new() } else { vec![convert_location(&problem.location)] },
        ..WorkItem::new(WorkItemKind::MalformedFile, &problem.location.file, &problem.cause)
    });
    let of_clients = clients.iter().flat_map(|client| {
        ItemConverter { client, selection, in_client, item_counts: client.count_items_by_citation() }.convert_all()
    });
    let notices =
        build_notices(clients).into_iter().map(|notice| WorkItem::new(WorkItemKind::Notice, "catalog", notice));
    WorkList {
        summary: clients.iter().map(summarize_client).collect(),
        items: malformed.chain(of_clients).chain(notices).collect(),
    }
}

struct ItemConverter<'a> {
    client: &'a ClientStatus<'a>,
    selection: &'a Selection<'a>,
    in_client: bool,
    item_counts: Vec<usize>,
}

impl ItemConverter<'_> {
    fn convert_all(&self) -> Vec<WorkItem> {
        let failure = self.client.failure.as_deref();
        let repeats_failure = |item: &StaleItem| {
            let reason = item.citations.first().and_then(|&index| self.client.citations[index].find_reason());
            item.kind == StaleItemKind::Unchecked && failure.zip(reason).is_some_and(|(cause, it)| cause.ends_with(it))
        };
        let items = self.client.items.iter().filter(|item| !repeats_failure(item)).map(|item| self.convert_item(item));
        let failure = failure.map(|cause| self.build_failure_item(cause));
        failure.into_iter().chain(items).chain(self.build_commit_notice()).collect()
    }

    /// Whether the entry had the same pin at `--changed-since`.
    fn has_known_pin(&self) -> bool {
        let previous = self.selection.find_previous_entry(self.client.entry);
        previous.and_then(|entry| entry.pin.as_ref()?.commit.as_deref()) == Some(self.client.pin())
    }

    fn build_failure_item(&self, cause: &str) -> WorkItem {
        let location = convert_location(&self.client.entry.locate_keys(&["metadata", "source", "checkedCommit"]));
        let title = if self.client.head.is_some() { "its rows were not compared" } else { "its head was not found" };
        WorkItem {
            details: vec![cause.into()],
            known: self.has_known_pin(),
            locations: if self.in_client { Vec::new() } else { vec![location] },
            ..WorkItem::new(WorkItemKind::Unchecked, &self.client.entry.id, title)
        }
    }

    fn build_commit_notice(&self) -> Option<WorkItem> {
        let commits = &self.client.commits;
        let newest =
            commits.iter().take(MAX_COMMITS).map(|it| format!("{} {}", shorten_commit(&it.commit), it.subject));
        let rest =
            commits.get(MAX_COMMITS).map(|_| format!("and {} more; see --format json", commits.len() - MAX_COMMITS));
        (!commits.is_empty() && !self.in_client).then(|| WorkItem {
            details: newest.chain(rest).collect(),
            priority: Priority::Low,
            ..WorkItem::new(WorkItemKind::Notice, &self.client.entry.id, "commits to its MCP code since the pin")
        })
    }

    fn convert_item(&self, item: &StaleItem) -> WorkItem {
        let ClientStatus { entry, diff, citations, .. } = self.client;
        let describe_row = |&index: &usize| {
            let change = &diff.changes[index];
            format!("{}: {} → {}", change.row, change.was, change.now)
        };
        let describe_fact = |&index: &usize| {
            let change = &diff.facts[index];
            let [was, now] = [&change.was, &change.now].map(|value| value.as_deref().unwrap_or("none"));
            format!("{}: {was} → {now}", change.fact)
        };
        let changes = item.rows.iter().map(describe_row).chain(item.facts.iter().map(describe_fact));
        let path = self.find_only_cited_part(item).unwrap_or_else(|| item.path.clone());
        let (kind, title) = match item.kind {
            StaleItemKind::Row => (WorkItemKind::RowChanged, changes.collect::<Vec<_>>().join(", ")),
            StaleItemKind::Fact => (WorkItemKind::FactChanged, changes.collect::<Vec<_>>().join(", ")),
            StaleItemKind::Note => (WorkItemKind::RowChanged, format!("note {}", item.claims[0])),
            StaleItemKind::Release => (WorkItemKind::Released, item.claims[0].clone()),
            StaleItemKind::Cited => (WorkItemKind::CodeChanged, path),
            StaleItemKind::Uncited => (WorkItemKind::RelatedCodeChanged, item.path.clone()),
            StaleItemKind::Unchecked => (WorkItemKind::Unchecked, path),
            StaleItemKind::Rederived => (WorkItemKind::Rederived, path),
        };
        let place = (item.location.is_some() && title != item.path).then(|| format!("in {}", item.path));
        let reasons = item.reasons.iter().skip(item.facts.len()).cloned();
        let cited = || item.citations.iter().map(|&index| citations[index].citation);
        let is_old_claim = |id: &String| {
            let before = self.selection.before.as_ref();
            self.selection.registry.find_note(id).is_none() || before.is_some_and(|it| it.find_note(id).is_some())
        };
        let commit = cited().next().and_then(|citation| citation.commit.as_deref()).unwrap_or_default();
        let is_remainder = item.priority == Priority::Low && item.kind != StaleItemKind::Rederived;
        WorkItem {
            priority: item.priority,
            details: place.into_iter().chain(reasons).chain(item.describe_origin()).collect(),
            diff: (!item.diff.is_empty()).then(|| item.diff.clone()),
            url: self.build_url(item),
            locations: self.locate_item(item),
            known: cited().all(|citation| self.selection.is_inherited(citation))
                && (item.dependents.is_empty() || self.has_known_pin() && item.dependents.iter().all(is_old_claim)),
            ..WorkItem::new(kind, &entry.id, title)
                .with_discriminator(&[commit, if is_remainder { " low" } else { "" }].concat())
        }
    }

    /// Returns the place as the first citation of `item` names it, if that citation has no other change. Users know
    /// the item by it, and so do the ids that a tracking issue stores.
    fn find_only_cited_part(&self, item: &StaleItem) -> Option<String> {
        let index = *item.citations.first().filter(|&&index| self.item_counts[index] == 1)?;
        let mut stale = self.client.citations[index].results.iter().filter(|result| !result.state.is_fresh());
        stale.next().filter(|_| stale.next().is_none()).map(|result| result.was.to_string())
    }

    fn build_url(&self, item: &StaleItem) -> Option<String> {
        let links = Permalinks::new(&self.client.entry.repo()?.home, &self.client.head.as_ref()?.id)?;
        let is_gone = !item.citations.is_empty()
            && item.citations.iter().all(|&it| self.client.citations[it].get_current_path().is_none());
        match item.location.clone()? {
            (file, Some(lines)) => {
                Some(links.build_range_url(&SourceRange { file, line: lines.start, end: lines.end }))
            }
            (file, None) => (!is_gone).then(|| links.build_file_url(&file)),
        }
    }

    fn locate_item(&self, item: &StaleItem) -> Vec<AnnotationLocation> {
        if self.in_client {
            let location = item.location.iter().cloned();
            return location
                .map(|(file, lines)| AnnotationLocation { file, lines: lines.map(|it| (it.start, it.end)) })
                .collect();
        }
        let entry = self.client.entry;
        let locate_claim = |id: &String| match (entry.find_row(id), self.selection.registry.find_note(id)) {
            (Some(row), _) => row.location.clone(),
            (None, Some(note)) => note.locate_field("capabilities"),
            (None, None) => entry.locate_keys(&id.split('.').collect::<Vec<_>>()),
        };
        let (derived, dependents) = (&item.claims[..item.rows.len() + item.facts.len()], &item.dependents);
        let cited = item.citations.iter().map(|&index| self.client.citations[index].citation.location.clone());
        let locations = derived.iter().map(locate_claim).chain(cited).chain(dependents.iter().map(locate_claim));
        let distinct: IndexSet<_> = locations.map(|it| (it.file, it.line)).collect();
        distinct.into_iter().map(|(file, line)| AnnotationLocation::from_line(file, line)).collect()
    }
}

fn convert_location(location: &RegistryLocation) -> AnnotationLocation {
    AnnotationLocation::from_line(&location.file, location.line)
}
