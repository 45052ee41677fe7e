//! Turns linked changes into the work list: one item for each changed place, with a priority.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::claims::{Claim, ClaimSet};
use super::commits::CommitSummary;
use super::excerpt::render_excerpt;
use super::links::{ChangeLink, LinkedChange, Relation};
use super::reads::ReadPair;
use super::terms::extract_terms;
use super::{ClientStatus, SDK_CLAIM};
use crate::audit::follow::ChangedRegion;
use crate::registry::{CitedPart, CitedSelector, LineRange};

const MAX_SPECIFIC_CLAIM_COUNT: usize = 3;
const MAX_HIGH_PRIORITY_DIFF_BYTES: usize = 3_000;
const MAX_LOW_PRIORITY_DIFF_BYTES: usize = 1_000;
/// An item with more changed symbols is named by its file.
const MAX_PATH_SYMBOLS: usize = 4;
const MAX_QUOTED_TERMS: usize = 8;

/// How likely it is that an item makes its claims false. Every item needs a verdict.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Priority {
    #[default]
    High,
    Low,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum StaleItemKind {
    /// A row's derived status changed.
    Row,
    /// The SDK, a wire name or a revision changed.
    Fact,
    /// A note is about a row that changed.
    Note,
    /// A release contains what the prose calls unreleased.
    Release,
    /// Cited code changed.
    #[default]
    Cited,
    /// Code changed that the claims do not cite.
    Uncited,
    /// The check could not be made.
    Unchecked,
    /// Code changed, and each claim is a row that derives as before and has no hand-written prose.
    Rederived,
}

#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
pub struct StaleItem {
    /// The same in every run that finds the same change.
    pub id: String,
    pub client: String,
    pub priority: Priority,
    pub kind: StaleItemKind,
    /// Row ids, note ids and the dotted keys of facts.
    pub claims: Vec<String>,
    /// The changed place at the head, as the registry would cite it.
    pub path: String,
    /// What changed, and how each claim depends on it.
    pub reasons: Vec<String>,
    /// The hunks that are most relevant to the claims. A line that starts with `…` marks a cut. No other item has them.
    pub diff: String,
    /// The commit since the pin that completed the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<CommitSummary>,
    /// The first release tag that contains the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    /// The client's file and lines at the head.
    #[serde(skip)]
    pub location: Option<(String, Option<LineRange>)>,
    /// Indices into the client's `citations`, `diff.changes` and `diff.facts`.
    #[serde(skip)]
    pub citations: BTreeSet<usize>,
    #[serde(skip)]
    pub rows: Vec<usize>,
    #[serde(skip)]
    pub facts: Vec<usize>,
    /// The claims that are affected otherwise than through a stale citation of their own.
    #[serde(skip)]
    pub dependents: Vec<String>,
    /// Indices of the changes whose diff it has.
    #[serde(skip)]
    pub(super) changes: Vec<usize>,
}

impl StaleItem {
    /// Names the commit of the change and its first release.
    pub fn describe_origin(&self) -> Option<String> {
        let CommitSummary { commit, subject, .. } = self.commit.as_ref()?;
        let release = self.release.as_ref().map_or("in no release".into(), |tag| format!("first in {tag}"));
        Some(format!("{} ({release}): {subject}", &commit[..8]))
    }
}

/// The part of one change that goes into an item.
struct ChangeShare<'a> {
    index: usize,
    links: Vec<&'a ChangeLink>,
    /// Otherwise a high-priority item has the diff.
    has_diff: bool,
}

pub struct ItemBuilder<'a> {
    pub client: &'a ClientStatus<'a>,
    pub claims: &'a ClaimSet<'a>,
    pub reads: Option<&'a ReadPair<'a>>,
    pub changes: &'a [LinkedChange],
}

impl<'a> ItemBuilder<'a> {
    /// Returns an item for the facts, one for each change that is cited directly or has high priority, and one for
    /// the remaining changes and claims of each file.
    pub fn build_items(&self) -> Vec<StaleItem> {
        let mut groups: Vec<(Priority, Vec<ChangeShare>)> = Vec::new();
        let (mut fact_shares, mut remainders) = (Vec::new(), IndexMap::<&str, Vec<ChangeShare>>::new());
        let has_facts = !self.client.diff.facts.is_empty();
        for (index, change) in self.changes.iter().enumerate() {
            let share = |links, has_diff| ChangeShare { index, links, has_diff };
            let is_direct = |link: &ChangeLink| !link.citations.is_empty() && link.relation <= Relation::Cites;
            let is_specific = self.is_specific(change);
            let is_of_facts = change.rows.is_empty()
                && (change.explains_facts || has_facts && change.is_external && !change.is_unchecked);
            let is_high = !change.rows.is_empty() || change.links.iter().any(|link| self.is_high(change, link));
            let (promoted, demoted): (Vec<_>, Vec<_>) = change.links.iter().partition(|link| match is_of_facts {
                true => self.is_high(change, link) || self.claims.all[link.claim].id == SDK_CLAIM,
                false => {
                    self.is_high(change, link)
                        || self.is_changed_row(change, link)
                        || is_high && is_specific && !link.citations.is_empty()
                }
            });
            if is_of_facts {
                fact_shares.push(share(promoted, true));
            } else if is_high {
                groups.push((Priority::High, vec![share(promoted, true)]));
            }
            let remainder = share(demoted, !is_high && !is_of_facts || change.is_external);
            if remainder.has_diff && remainder.links.iter().any(|link| is_direct(link)) {
                groups.push((Priority::Low, vec![remainder]));
            } else if !remainder.links.is_empty() {
                remainders.entry(&change.region.part.file).or_default().push(remainder);
            }
        }
        groups.extend(remainders.into_values().map(|shares| (Priority::Low, shares)));
        let mut items: Vec<_> =
            groups.par_iter().map(|(priority, shares)| self.build_item(*priority, shares)).collect();
        items.extend(has_facts.then(|| self.build_fact_item(&fact_shares)));
        let explained: BTreeSet<usize> = items.iter().flat_map(|item| item.rows.iter().copied()).collect();
        items.extend(
            (0..self.client.diff.changes.len()).filter(|it| !explained.contains(it)).map(|it| self.build_row_item(it)),
        );
        items.extend(self.client.notes.iter().map(|(note, rows)| StaleItem {
            kind: StaleItemKind::Note,
            path: note.file.name.clone(),
            reasons: vec![format!("it is about rows that changed: {}", rows.join(", "))],
            ..self.build_claim_item([note.id.clone()])
        }));
        items
    }

    /// Whether `change` explains a new status of the row that `link` leads to.
    fn is_changed_row(&self, change: &LinkedChange, link: &ChangeLink) -> bool {
        change.rows.iter().any(|&row| self.client.diff.changes[row].row == self.claims.all[link.claim].id)
    }

    /// Whether `change` is the only one in its file, and few claims with prose cite it. They then share its item.
    fn is_specific(&self, change: &LinkedChange) -> bool {
        let has_prose =
            |link: &&ChangeLink| !link.citations.is_empty() && !self.claims.all[link.claim].prose.is_empty();
        change.links.iter().filter(has_prose).count() <= MAX_SPECIFIC_CLAIM_COUNT
            && self.changes.iter().filter(|other| other.region.part.file == change.region.part.file).nth(1).is_none()
    }

    /// Whether the row derives as recorded at both commits, and that confirms all that `claim` says.
    fn is_confirmed(&self, claim: &Claim) -> bool {
        !claim.has_manual_prose && self.reads.is_some_and(|reads| reads.get_rederived_status(claim.id).is_some())
    }

    fn is_high(&self, change: &LinkedChange, link: &ChangeLink) -> bool {
        let claim = &self.claims.all[link.claim];
        match link.relation {
            _ if change.is_unchecked => true,
            // A source read describes its own commit, which no later change makes false.
            _ if change.is_external || claim.is_source_read() => false,
            // A row with neither citations nor hand-written prose states only its status, which still derives.
            Relation::Proof => !(claim.citations.is_empty() && self.is_confirmed(claim)),
            Relation::CitesDeleted if change.region.hunks.is_empty() || self.is_confirmed(claim) => true,
            _ if self.is_confirmed(claim) => false,
            // Without prose, nothing shows that a change to cited code is harmless.
            _ => link.is_significant() || claim.prose.is_empty() && !link.citations.is_empty(),
        }
    }

    pub fn build_claim_item(&self, claims: impl IntoIterator<Item = String>) -> StaleItem {
        let claims: Vec<String> = claims.into_iter().collect();
        StaleItem { client: self.client.entry.id.clone(), dependents: claims.clone(), claims, ..StaleItem::default() }
    }

    fn build_item(&self, priority: Priority, shares: &[ChangeShare]) -> StaleItem {
        let get_change = |share: &ChangeShare| &self.changes[share.index];
        let links: Vec<&ChangeLink> = shares.iter().flat_map(|share| share.links.iter().copied()).collect();
        let claims: BTreeSet<usize> = links.iter().map(|link| link.claim).collect();
        let get_id = |claim: usize| self.claims.all[claim].id.to_owned();
        let dependents: BTreeSet<usize> =
            links.iter().filter(|it| it.citations.is_empty()).map(|it| it.claim).collect();
        let shown: Vec<&ChangeShare> = shares.iter().filter(|share| share.has_diff).collect();
        let regions: Vec<&ChangedRegion> = shown.iter().map(|share| &*get_change(share).region).collect();
        let max_bytes =
            if priority == Priority::High { MAX_HIGH_PRIORITY_DIFF_BYTES } else { MAX_LOW_PRIORITY_DIFF_BYTES };
        let get_score = |lines: &[&str]| {
            let terms = extract_terms(lines.iter().copied());
            claims.iter().map(|&claim| self.claims.compute_relevance(claim, &terms).score).sum()
        };
        let first = shown.first().copied().or(shares.first()).map(get_change);
        let mut item = StaleItem {
            priority,
            claims: claims.iter().copied().map(get_id).collect(),
            path: format_path(shares.iter().map(|share| &get_change(share).region.part)),
            reasons: self.describe_shares(shares),
            diff: render_excerpt(&regions, max_bytes, get_score),
            location: first
                .filter(|it| !it.is_external)
                .and_then(|it| Some((it.region.part.normalize_path()?, it.region.lines))),
            citations: links.iter().flat_map(|link| link.citations.iter().copied()).collect(),
            changes: shown.iter().map(|share| share.index).collect(),
            ..self.build_claim_item(dependents.into_iter().map(get_id))
        };
        // Code with no new location gives a repin nothing to cite.
        let can_move = item.citations.iter().all(|&it| self.client.citations[it].get_current_path().is_some());
        item.kind = match priority {
            _ if first.is_some_and(|it| it.is_unchecked) => StaleItemKind::Unchecked,
            Priority::Low
                if can_move
                    && item.location.is_some()
                    && claims.iter().all(|&it| self.is_confirmed(&self.claims.all[it])) =>
            {
                StaleItemKind::Rederived
            }
            _ if item.citations.is_empty() => StaleItemKind::Uncited,
            _ => StaleItemKind::Cited,
        };
        shown.iter().flat_map(|share| &get_change(share).rows).rev().for_each(|&row| self.add_row(&mut item, row));
        item
    }

    fn describe_shares(&self, shares: &[ChangeShare]) -> Vec<String> {
        let changes = shares.iter().map(|share| &self.changes[share.index]);
        let mut reasons: IndexSet<String> = changes.filter_map(|change| change.description.clone()).collect();
        let mut links: Vec<&ChangeLink> = shares.iter().flat_map(|share| share.links.iter().copied()).collect();
        links.sort_by_key(|link| (link.relation, link.claim));
        let mut seen = BTreeSet::new();
        let closest: Vec<_> = links.iter().filter(|link| seen.insert(link.claim)).collect();
        for group in closest.chunk_by(|a, b| a.relation.describe() == b.relation.describe()) {
            let ids: Vec<&str> = group.iter().map(|link| self.claims.all[link.claim].id).collect();
            reasons.insert(format!("{} {}", group[0].relation.describe(), ids.join(", ")));
        }
        let terms: IndexSet<&str> =
            links.iter().flat_map(|it| &it.relevance.verbatim_terms).map(String::as_str).collect();
        let terms: Vec<&str> = terms.into_iter().take(MAX_QUOTED_TERMS).collect();
        reasons.extend((!terms.is_empty()).then(|| format!("the prose and the edits both have {}", terms.join(", "))));
        let elsewhere = shares.iter().filter(|share| !share.has_diff).map(|it| &self.changes[it.index].region.part);
        reasons.extend(elsewhere.map(|part| format!("the diff of {part} is in its high-priority item")));
        reasons.into_iter().collect()
    }

    /// Makes `item` the item of the row change at `index`.
    fn add_row(&self, item: &mut StaleItem, index: usize) {
        let change = &self.client.diff.changes[index];
        let recorded = self.client.entry.find_row(&change.row);
        let record = recorded.map_or("not recorded".into(), |row| format!("recorded as {}", row.status));
        item.reasons
            .insert(0, format!("{}: {} → {} ({record}): {}", change.row, change.was, change.now, change.reason));
        let own_id = self.client.entry.find_own_row(&change.row).map_or(&change.row, |row| &row.id);
        for ids in [&mut item.claims, &mut item.dependents] {
            ids.retain(|id| id != own_id);
            ids.insert(0, own_id.clone());
        }
        item.rows.insert(0, index);
        item.kind = StaleItemKind::Row;
    }

    /// Builds the item of a row change that no edit to its proof explains, as after an upgrade of the SDK.
    fn build_row_item(&self, index: usize) -> StaleItem {
        let (change, mut item) = (&self.client.diff.changes[index], self.build_claim_item([]));
        let evidence =
            self.reads.and_then(|reads| reads.now.row(&change.row)).into_iter().flat_map(|row| &row.evidence);
        if let Some(range) = change.gained.iter().chain(evidence).map(|link| &link.path).next() {
            item.location = Some((range.file.clone(), Some(LineRange { start: range.line, end: range.end })));
            item.path = range.to_string();
        }
        item.reasons.push("no file of its proof changed, so the cause is in the SDK or in other code".into());
        self.add_row(&mut item, index);
        item
    }

    fn build_fact_item(&self, shares: &[ChangeShare]) -> StaleItem {
        let facts = &self.client.diff.facts;
        let mut item = self.build_item(Priority::High, shares);
        let descriptions = facts.iter().map(|change| {
            let [was, now] = [&change.was, &change.now].map(|value| value.as_deref().unwrap_or("none"));
            format!("{}: {was} → {now}", change.fact)
        });
        item.reasons.splice(..0, descriptions);
        item.claims.splice(..0, facts.iter().map(|change| change.fact.clone()));
        item.dependents.extend(facts.iter().any(|it| it.fact.starts_with(SDK_CLAIM)).then(|| SDK_CLAIM.into()));
        let own = shares.iter().map(|share| &self.changes[share.index]).filter(|change| !change.is_external);
        let evidence = facts.iter().flat_map(|change| &change.evidence).map(|link| &link.path);
        let client = self.reads.and_then(|reads| reads.now.clients.first()).map(|client| &client.path);
        item.path = format_path(own.clone().map(|change| &change.region.part));
        item.location = own.map(|change| (change.region.part.file.clone(), change.region.lines)).next();
        if let Some(range) = evidence.chain(client.filter(|_| item.path.is_empty())).next() {
            item.location = Some((range.file.clone(), Some(LineRange { start: range.line, end: range.end })));
            item.path = if item.path.is_empty() { range.to_string() } else { item.path };
        }
        StaleItem { kind: StaleItemKind::Fact, facts: (0..facts.len()).collect(), ..item }
    }
}

/// Names `parts` as one citation would: each file with its symbols, if they are few.
fn format_path<'a>(parts: impl Iterator<Item = &'a CitedPart>) -> String {
    let mut files: IndexMap<&str, IndexSet<&CitedPart>> = IndexMap::new();
    parts.for_each(|part| _ = files.entry(&part.file).or_default().insert(part));
    let format_file = |(file, parts): (&str, IndexSet<&CitedPart>)| {
        let get_symbols = |part: &&CitedPart| match &part.selector {
            CitedSelector::Names(names) => Some(names.join(",")),
            _ => None,
        };
        match parts.iter().map(get_symbols).collect::<Option<Vec<_>>>() {
            _ if parts.len() == 1 => parts[0].to_string(),
            Some(symbols) if symbols.len() <= MAX_PATH_SYMBOLS => format!("{file}:{}", symbols.join(",")),
            _ => file.into(),
        }
    };
    files.into_iter().map(format_file).collect::<Vec<_>>().join(", ")
}
