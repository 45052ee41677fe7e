//! Moves citations and pins to the head, and never past something that needs a verdict.

mod approvals;
mod corrections;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

pub use approvals::Approvals;
use corrections::Corrections;

use super::clones::Clones;
use super::follow::TrackingState;
use super::review::{ClientReview, ReviewItem};
use super::stale::{ClientStatus, StaleItem, StaleItemKind, TrackedCitation, is_retired};
use super::verify::{self, check_citations};
use crate::registry::{
    Citation, CitedPath, METADATA_ORDER, Registry, RegistryEdit, SOURCE_ORDER, format_today, insert_ordered,
};
use crate::source::Commit;

/// What a repin does for one client.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RepinOutcome {
    pub client: String,
    /// The full id. Null if it could not be had.
    pub head: Option<String>,
    pub pin_moved: bool,
    pub citations_moved: usize,
    /// The claims whose prose or status a verdict corrected.
    pub corrected: Vec<String>,
    /// What still needs a look.
    pub waiting: Vec<String>,
    /// A check could not be made.
    pub incomplete: bool,
}

pub struct RepinPlan<'a> {
    pub edit: RegistryEdit<'a>,
    pub clients: Vec<RepinOutcome>,
    pub warnings: Vec<String>,
    registry: &'a Registry,
    clones: &'a Clones,
    approvals: &'a Approvals,
    corrections: Corrections,
    today: String,
    /// The notes with a source that moved, and those with anything left to settle.
    moved_notes: BTreeSet<&'a str>,
    unresolved_notes: BTreeSet<&'a str>,
}

impl<'a> RepinPlan<'a> {
    /// Gathers the edits in memory. Nothing is written.
    pub fn plan(
        registry: &'a Registry,
        clients: &'a [ClientStatus<'a>],
        clones: &'a Clones,
        approvals: &'a Approvals,
    ) -> Result<Self> {
        let mut repin = Self {
            edit: RegistryEdit::new(registry)?,
            clients: Vec::new(),
            warnings: Vec::new(),
            registry,
            clones,
            approvals,
            corrections: Corrections::default(),
            today: format_today(),
            moved_notes: BTreeSet::new(),
            unresolved_notes: BTreeSet::new(),
        };
        for client in clients {
            let outcome = repin.plan_client(client)?;
            repin.clients.push(outcome);
        }
        repin.warnings.dedup();
        let is_checked = |id: &str| clients.iter().any(|client| client.entry.id == id && client.head.is_some());
        for note in repin.moved_notes.difference(&repin.unresolved_notes).filter_map(|id| registry.find_note(id)) {
            if note.citations.iter().all(|citation| !citation.is_own() || is_checked(&citation.client)) {
                repin.edit.set_note_field(&note.id, "lastVerified", &repin.today)?;
            }
        }
        Ok(repin)
    }

    fn plan_client(&mut self, client: &'a ClientStatus<'a>) -> Result<RepinOutcome> {
        let mut outcome = RepinOutcome {
            client: client.entry.id.clone(),
            head: client.head.as_ref().map(|head| head.id.clone()),
            pin_moved: false,
            citations_moved: 0,
            corrected: Vec::new(),
            waiting: Vec::new(),
            incomplete: client.head.is_none(),
        };
        let Some(head) = &client.head else { return Ok(outcome) };
        self.warnings.extend(self.approvals.describe_other_heads(client.entry, head));
        if client.is_behind {
            self.warnings.push(format!("{}: the head is older than the pin, so nothing was moved", outcome.client));
            return Ok(outcome);
        }
        let review = ClientReview::new(client, self.registry);
        let verdicts: Vec<_> = review.items.iter().map(|item| self.approvals.find_approvals(item, head)).collect();
        for (item, verdicts) in review.items.iter().zip(&verdicts) {
            self.warnings.extend(self.approvals.describe_unused_verdicts(item, head));
            self.apply_corrections(client, item, verdicts, &mut outcome.corrected)?;
        }
        outcome.incomplete = client.failure.is_some() && verdicts[0].is_empty();
        let are_rows_unproven = outcome.incomplete;

        let mut blocks_pin = outcome.incomplete;
        let (mut held_claims, mut held_citations, mut waiting) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for (item, requirements) in client.items.iter().zip(&review.requirements) {
            let is_unanswered = |index: &usize| verdicts[*index].is_empty();
            let is_accepted = self.approvals.accepts_rederived && item.kind == StaleItemKind::Rederived;
            if is_accepted || !requirements.iter().any(is_unanswered) {
                continue;
            }
            match item.kind {
                StaleItemKind::Unchecked => outcome.incomplete = true,
                _ => waiting.extend(requirements.iter().copied().filter(is_unanswered)),
            }
            let citations = item.citations.iter().copied().filter(|it| is_unanswered(&review.by_citation[it]));
            held_citations.extend(citations.clone());
            held_claims.extend(list_dependent_claims(client, item));
            let mut citations = citations.map(|index| &client.citations[index]);
            blocks_pin |= !item.dependents.is_empty()
                || citations.any(|it| !it.is_behind_pin && !it.citation.is_in_source_read());
        }
        outcome.waiting.extend(waiting.into_iter().map(|index| review.items[index].describe_subject()));
        self.unresolved_notes.extend(&held_claims);

        let mut moves = Vec::new();
        for (index, tracked) in client.citations.iter().enumerate() {
            let (citation, item) = (tracked.citation, review.by_citation.get(&index));
            let verdicts = item.map_or(&[][..], |&item| &verdicts[item]);
            let note = self.registry.find_note(&citation.claim).filter(|_| citation.is_in_note());
            let is_held = held_citations.contains(&index)
                || !tracked.get_state().is_fresh() && note.is_some_and(is_retired)
                || tracked.can_advance
                    && (held_claims.contains(citation.claim.as_str()) || are_rows_unproven && verdicts.is_empty());
            if is_held {
                self.mark_unresolved(citation);
            } else if tracked.can_advance {
                // The review file starts with the tool's own suggestion as `newPath`.
                let mut new_paths = verdicts.iter().filter_map(|verdict| verdict.new_path.as_deref());
                moves.push((tracked, new_paths.find(|path| Some(*path) != tracked.get_current_path().as_deref())));
            }
        }
        outcome.citations_moved = self.move_citations(&moves, head, &mut outcome.waiting)?;
        outcome.pin_moved = !blocks_pin && (client.pin().len() < 7 || !head.id.starts_with(client.pin()));
        if outcome.pin_moved {
            self.move_pin(&client.entry.id, head)?;
            for change in &client.diff.changes {
                let (id, row, now) = (&client.entry.id, &change.row, change.now);
                let recorded = client
                    .entry
                    .find_row(row)
                    .map(|it| it.status)
                    .filter(|was| *was == change.was && !outcome.corrected.contains(row));
                self.warnings.extend(recorded.map(|was| {
                    format!("{id}: {row} is recorded as {was}, and is {now} at the new pin; see `read --write --take`")
                }));
            }
            self.warnings.extend(client.diff.facts.iter().map(|change| {
                let (id, fact, now) = (&client.entry.id, &change.fact, change.now.as_deref().unwrap_or("none"));
                format!(
                    "{id}: {fact} is {now} at the new pin, which the entry does not record; see `read --write --take`"
                )
            }));
        }
        Ok(outcome)
    }

    /// Applies the corrections that `verdicts` give for the claims of `item`, and adds their ids to `corrected`.
    fn apply_corrections(
        &mut self,
        client: &ClientStatus,
        item: &ReviewItem,
        verdicts: &[&ReviewItem],
        corrected: &mut Vec<String>,
    ) -> Result<()> {
        let claims = verdicts.iter().flat_map(|verdict| verdict.iter_claims()).filter(|claim| claim.has_corrections());
        for claim in claims.filter(|claim| item.iter_claims().any(|it| it.get_id() == claim.get_id())) {
            let is_fact = client.diff.facts.iter().any(|change| change.fact == claim.capability);
            self.corrections.apply(&mut self.edit, client.entry, claim, is_fact)?;
            let id = if claim.note.is_empty() { &claim.capability } else { &claim.note };
            corrected.extend((!corrected.contains(id)).then(|| id.clone()));
        }
        Ok(())
    }

    fn mark_unresolved(&mut self, citation: &'a Citation) {
        self.unresolved_notes.extend(citation.is_in_note().then_some(citation.claim.as_str()));
    }

    /// Moves each citation, to the reviewer's path if there is one, unless `verify` would then call it broken.
    fn move_citations(
        &mut self,
        moves: &[(&TrackedCitation<'a>, Option<&str>)],
        head: &Commit,
        waiting: &mut Vec<String>,
    ) -> Result<usize> {
        let at_head = |(tracked, new_path): &(&TrackedCitation, Option<&str>)| {
            let path = new_path.map(String::from).or_else(|| tracked.get_current_path());
            let path = path.unwrap_or_else(|| tracked.citation.path.clone());
            Citation { commit: Some(head.id.clone()), cited: CitedPath::parse(&path), path, ..tracked.citation.clone() }
        };
        let moved: Vec<Citation> = moves.iter().map(at_head).collect();
        let checks = check_citations(&moved.iter().collect::<Vec<_>>(), self.clones);
        let (mut count, mut fresh_counts) = (0, BTreeMap::new());
        for (((tracked, new_path), moved), check) in moves.iter().zip(&moved).zip(checks) {
            let citation = tracked.citation;
            let is_gone = new_path.is_none() && tracked.get_state() == TrackingState::Gone;
            let problem = if is_gone {
                tracked.find_reason().map(String::from)
            } else {
                check.reason.filter(|_| check.state == verify::CitationState::Broken)
            };
            match (problem, new_path) {
                (Some(problem), Some(path)) => {
                    bail!("the newPath {path} of {} is broken at the head: {problem}", citation.path)
                }
                (Some(problem), None) => {
                    let (at, path) = (&citation.location, &citation.path);
                    self.warnings
                        .push(format!("{at}: {path} keeps its commit, since at the head {problem}; cite it anew"));
                    waiting.extend(is_gone.then(|| format!("{} {path}", citation.claim)));
                    self.mark_unresolved(citation);
                }
                (None, _) if citation.is_in_source_read() && moved.path != citation.path => {
                    waiting.push(format!("{} {}, which is now {}", citation.claim, citation.path, moved.path));
                }
                (None, _) if citation.is_in_source_read() => *fresh_counts.entry(&citation.claim).or_insert(0) += 1,
                (None, _) => {
                    self.edit.set_citation(citation, "commit", &head.id[..8])?;
                    self.edit.set_citation(citation, "date", &self.today)?;
                    if moved.path != citation.path {
                        self.edit.set_citation(citation, "path", &moved.path)?;
                    }
                    self.moved_notes.extend(citation.is_in_note().then_some(citation.claim.as_str()));
                    count += 1;
                }
            }
        }
        // A source read has one pin, which moves only if all of its citations can.
        for (id, fresh_count) in fresh_counts {
            if self.registry.find_note(id).is_some_and(|note| note.citations.len() == fresh_count) {
                self.edit.set_source_read_commit(id, &head.id[..8])?;
                count += fresh_count;
            }
        }
        Ok(count)
    }

    fn move_pin(&mut self, client: &str, head: &Commit) -> Result<()> {
        let metadata = self.edit.clients[client]["metadata"].as_object_mut().context("the entry has no metadata")?;
        insert_ordered(metadata, "lastVerified", self.today.clone().into(), METADATA_ORDER);
        let source = metadata.get_mut("source").and_then(Value::as_object_mut).context("the entry has no source")?;
        for (key, value) in [("checkedCommit", &head.id), ("commitDate", &head.date), ("checkedAt", &self.today)] {
            insert_ordered(source, key, value.as_str().into(), SOURCE_ORDER);
        }
        Ok(())
    }
}

/// Returns the claims that depend on `item` without citing it, and those whose citations they rest on.
fn list_dependent_claims<'a>(client: &'a ClientStatus, item: &'a StaleItem) -> impl Iterator<Item = &'a str> {
    item.dependents.iter().flat_map(|id| {
        let citations = client.entry.find_row(id).map(|row| client.entry.find_row_citations(&row.id));
        let parent = citations.and_then(|citations| Some(citations.first()?.claim.as_str()));
        parent.into_iter().chain([id.as_str()])
    })
}
