//! Finds the changes that bear on one client's claims: in cited code, in derived proofs, and around both.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::claims::{Claim, ClaimSet};
use super::commits::WatchedPaths;
use super::links::{ChangeGraph, Relation};
use super::manifests::ManifestFilter;
use super::reads::ReadPair;
use super::{ClientStatus, Comparison, SDK_CLAIM};
use crate::audit::diff::find_missing_links;
use crate::audit::follow::{ChangedRegion, CitationTracker, CitedRegion, TrackingResult, TrackingState};
use crate::grade::{Evidence, Role, Row};
use crate::manifest::Manifests;
use crate::registry::{CitedPart, CitedPath, CitedSelector, LineRange, canonicalize_row_id};
use crate::source::Commit;

pub struct ChangeCollector<'a, 'b> {
    pub comparison: &'a Comparison<'b, 'b>,
    pub client: &'a ClientStatus<'a>,
    pub claims: &'a ClaimSet<'a>,
    pub reads: Option<&'a ReadPair<'a>>,
    pub head: &'a Commit,
}

impl ChangeCollector<'_, '_> {
    /// Links each claim to the changes inside its stale citations.
    pub fn add_cited_changes(&self, graph: &mut ChangeGraph) {
        let mut groups: BTreeMap<Option<&str>, Vec<(usize, usize, &TrackingResult)>> = BTreeMap::new();
        for (claim_index, claim) in self.claims.all.iter().enumerate().filter(|(_, claim)| !claim.is_retired()) {
            for &index in &claim.citations {
                let tracked = &self.client.citations[index];
                let stale = tracked.results.iter().filter(|result| !result.state.is_fresh());
                let commit = tracked.citation.commit.as_deref().filter(|_| tracked.citation.is_own());
                groups.entry(commit).or_default().extend(stale.map(|result| (claim_index, index, result)));
            }
        }
        for (commit, results) in groups.into_iter().filter(|(_, results)| !results.is_empty()) {
            let split = |tracker: Option<&CitationTracker>| -> Vec<_> {
                results.par_iter().map(|(_, _, result)| self.find_cited_regions(tracker, result)).collect()
            };
            let from = self.comparison.find_commit(commit).filter(|_| commit.is_some());
            let regions =
                from.and_then(|from| self.comparison.with_tracker(from, self.head, |it| split(Some(it))).ok());
            for (&(claim, citation, result), regions) in results.iter().zip(regions.unwrap_or_else(|| split(None))) {
                regions.iter().for_each(|cited| self.link_cited_region(graph, claim, citation, result, cited));
            }
        }
    }

    fn find_cited_regions(&self, tracker: Option<&CitationTracker>, result: &TrackingResult) -> Vec<CitedRegion> {
        match tracker {
            Some(_) if result.state == TrackingState::Changed && Manifests::is_manifest(&result.was.file) => {
                Vec::from_iter(self.filter_manifest(result).map(|region| CitedRegion { region, is_enclosed: true }))
            }
            Some(tracker) => tracker.find_cited_regions(result),
            None => vec![CitedRegion { region: Arc::new(ChangedRegion::from_result(result)), is_enclosed: false }],
        }
    }

    fn link_cited_region(
        &self,
        graph: &mut ChangeGraph,
        claim: usize,
        citation: usize,
        result: &TrackingResult,
        cited: &CitedRegion,
    ) {
        let (is_external, reason) = (!self.client.citations[citation].citation.is_own(), result.reason.as_deref());
        // Citations that failed for one cause are one change, wherever they point.
        let index = graph.insert_region(&cited.region, reason.filter(|_| is_external || result.is_unchecked));
        let change = &mut graph.changes[index];
        change.description.get_or_insert_with(|| format!("{}: {}", result.state, reason.unwrap_or_default()));
        (change.is_unchecked, change.is_external) = (result.is_unchecked, is_external);
        let relation = match result.state {
            TrackingState::Gone => Relation::CitesDeleted,
            _ if cited.is_enclosed => Relation::CitesContainer,
            _ => Relation::Cites,
        };
        graph.add_link(index, claim, relation, Some(citation));
    }

    /// Returns the edits to a manifest that concern the SDK or the prose of a claim that cites it, if there are any.
    fn filter_manifest(&self, result: &TrackingResult) -> Option<Arc<ChangedRegion>> {
        let derived = self.reads.iter().flat_map(|reads| reads.was.sdk.iter().chain(&reads.now.sdk));
        let recorded = self.client.entry.value["metadata"]["sdk"]["name"].as_str();
        let sdk_names: Vec<&str> = derived.map(|sdk| sdk.name.as_str()).chain(recorded).collect();
        let cites_file = |claim: &&Claim| {
            let mut parts = claim.citations.iter().flat_map(|&it| &self.client.citations[it].citation.cited.parts);
            parts.any(|part| part.file == result.was.file)
        };
        let claims: Vec<&Claim> = self.claims.all.iter().filter(cites_file).filter(|it| it.id != SDK_CLAIM).collect();
        let is_sdk_unchanged = self.reads.is_some_and(ReadPair::is_sdk_unchanged);
        let prose = claims.iter().flat_map(|claim| claim.prose.iter().copied());
        let filter = ManifestFilter::new(&sdk_names, is_sdk_unchanged, prose);
        // With no SDK to compare, or with lines cited for another purpose, no edit can be ruled out.
        let keeps_all = sdk_names.is_empty() || !claims.is_empty() && result.was.selector != CitedSelector::Whole;
        let mut region = ChangedRegion::from_result(result);
        region.hunks.retain(|hunk| keeps_all || filter.matches(hunk));
        (keeps_all || !region.hunks.is_empty()).then(|| Arc::new(region))
    }

    /// Finds the code behind each changed row, proof and fact, between `pin` and the head. Proofs are not compared
    /// if there is a `base`, since they may have changed before it.
    pub fn add_derived_changes(&self, graph: &mut ChangeGraph, pin: &Commit, base: Option<&Commit>) -> Result<()> {
        let Some(reads) = self.reads else { return Ok(()) };
        self.comparison.with_tracker(pin, self.head, |tracker| {
            for (index, change) in self.client.diff.changes.iter().enumerate() {
                let [was, now] = [&reads.was, &reads.now].map(|read| list_proof_links(read.row(&change.row)));
                let files = now.iter().chain(&was).map(|link| link.path.file.as_str());
                let region = (find_linked_regions(tracker, &change.gained, &change.lost).into_iter().next())
                    .or_else(|| find_linked_regions(tracker, &now, &was).into_iter().next())
                    .or_else(|| files.flat_map(|file| tracker.diff_file(file)).next());
                if let Some(region) = region {
                    let change = graph.insert_region(&region, None);
                    graph.changes[change].rows.push(index);
                }
            }
            if base.is_none() {
                self.add_proof_changes(graph, reads, tracker, pin);
            }
            for region in self.find_fact_regions(reads, tracker) {
                let change = graph.insert_region(&region, None);
                graph.changes[change].explains_facts = true;
            }
        })
    }

    /// Links each supported row whose status is unchanged to the changes by which its proof differs.
    fn add_proof_changes(&self, graph: &mut ChangeGraph, reads: &ReadPair, tracker: &CitationTracker, pin: &Commit) {
        for (index, claim) in self.claims.all.iter().enumerate().filter(|(_, claim)| claim.note.is_none()) {
            let is_supported = reads.get_rederived_status(claim.id).is_some_and(|status| status.is_supported());
            if !is_supported || self.find_baseline(claim, pin) == self.head {
                continue;
            }
            let [was, now] = [&reads.was, &reads.now].map(|read| read.row(&canonicalize_row_id(claim.id)));
            let [gained, lost] = [find_missing_links(now, was), find_missing_links(was, now)]
                .map(|links| links.into_iter().filter(|link| link.role != Role::Caller).collect::<Vec<_>>());
            for region in find_linked_regions(tracker, &gained, &lost) {
                let change = graph.insert_region(&region, None);
                graph.add_link(change, index, Relation::Proof, None);
            }
        }
    }

    /// Returns the SDK's edits in its manifests, and the edits to proof files that contain a fact's new or old value.
    fn find_fact_regions(&self, reads: &ReadPair, tracker: &CitationTracker) -> Vec<Arc<ChangedRegion>> {
        let (mut manifests, mut values) = (BTreeSet::new(), Vec::new());
        for change in &self.client.diff.facts {
            if change.fact.starts_with(SDK_CLAIM) {
                let evidence = reads.was.sdk.iter().flat_map(|sdk| &sdk.evidence).chain(&change.evidence);
                manifests.extend(evidence.map(|link| &link.path.file).filter(|file| Manifests::is_manifest(file)));
            } else {
                let [was, now] = [&change.was, &change.now].map(|it| it.iter().flat_map(|list| list.split(", ")));
                let (was, now): (BTreeSet<_>, BTreeSet<_>) = (was.collect(), now.collect());
                values.extend(was.symmetric_difference(&now).flat_map(|it| [format!("\"{it}\""), format!("'{it}'")]));
            }
        }
        let track_file = |file: &String| {
            tracker.track_path(&CitedPath {
                parts: vec![CitedPart { file: file.clone(), selector: CitedSelector::Whole }],
            })
        };
        let results = manifests.into_iter().flat_map(track_file).filter(|it| it.state == TrackingState::Changed);
        let files: BTreeSet<_> = [&reads.was, &reads.now].into_iter().flat_map(|read| &read.paths).collect();
        let sources = files.into_iter().filter(|file| !values.is_empty() && !Manifests::is_manifest(file));
        let has_value = |it: &Arc<ChangedRegion>| it.iter_edits().any(|line| values.iter().any(|it| line.contains(it)));
        let regions = sources.flat_map(|file| tracker.diff_file(file)).filter(has_value);
        results.filter_map(|result| self.filter_manifest(&result)).chain(regions).collect()
    }

    /// Links each claim to the changes since `earliest` in its callers, its callees and the client's `watched` code.
    pub fn add_uncited_changes(
        &self,
        graph: &mut ChangeGraph,
        earliest: &Commit,
        watched: &WatchedPaths,
    ) -> Result<()> {
        let mut groups: BTreeMap<&str, (&Commit, Vec<usize>)> = BTreeMap::new();
        let is_followed = |claim: &Claim| !claim.is_retired() && !claim.is_source_read() && claim.id != SDK_CLAIM;
        for (index, claim) in self.claims.all.iter().enumerate().filter(|(_, claim)| is_followed(claim)) {
            let baseline = self.find_baseline(claim, earliest);
            groups.entry(&baseline.id).or_insert((baseline, Vec::new())).1.push(index);
        }
        for (baseline, claims) in groups.into_values().filter(|(baseline, _)| *baseline != self.head) {
            let list_parts = |&claim: &usize| {
                let citations = self.claims.all[claim].citations.iter().map(|&it| &self.client.citations[it]);
                let results = citations.filter(|it| it.citation.is_own()).flat_map(|it| &it.results);
                results.filter_map(move |result| Some((claim, result.now.as_ref()?)))
            };
            let (owners, parts): (Vec<usize>, Vec<&CitedPart>) = claims.iter().flat_map(list_parts).unzip();
            let changes = self.comparison.with_tracker(baseline, self.head, |tracker| {
                tracker.find_dependency_changes(&parts, |path| watched.contains(path))
            })?;
            graph.add_dependencies(&changes, &owners, &claims);
        }
        Ok(())
    }

    /// The commits of the citations that `claim` rests on.
    pub fn list_cited_commits(&self, claim: &Claim) -> Vec<&Commit> {
        let indices = &claim.parent.map_or(claim, |parent| &self.claims.all[parent]).citations;
        let citations = indices.iter().map(|&it| self.client.citations[it].citation).filter(|it| it.is_own());
        let ids: BTreeSet<_> = citations.map(|citation| citation.commit.as_deref()).collect();
        ids.into_iter().filter_map(|id| self.comparison.find_commit(id)).collect()
    }

    /// Returns the commit up to which `claim` was checked: its oldest cited commit, if that is later than `earliest`.
    fn find_baseline<'c>(&'c self, claim: &Claim, earliest: &'c Commit) -> &'c Commit {
        let is_older = |a: &Commit, b: &Commit| self.comparison.is_older_than(a, b);
        let oldest = self.list_cited_commits(claim).into_iter().reduce(|a, b| if is_older(b, a) { b } else { a });
        let baseline = oldest.filter(|oldest| is_older(earliest, oldest)).unwrap_or(earliest);
        if is_older(self.head, baseline) { self.head } else { baseline }
    }
}

fn list_proof_links(row: Option<&Row>) -> Vec<Evidence> {
    row.iter().flat_map(|row| row.evidence.iter().chain(&row.chain)).cloned().collect()
}

/// Returns the changed regions around `new_links`, at the later commit, and around `old_links`, at the earlier one.
fn find_linked_regions(
    tracker: &CitationTracker,
    new_links: &[Evidence],
    old_links: &[Evidence],
) -> Vec<Arc<ChangedRegion>> {
    let find_regions = |link: &Evidence, overlaps: fn(&ChangedRegion, LineRange) -> bool| {
        let lines = LineRange { start: link.path.line, end: link.path.end };
        let regions = if Manifests::is_manifest(&link.path.file) { vec![] } else { tracker.diff_file(&link.path.file) };
        let overlapping = regions.into_iter().filter(|region| overlaps(region, lines));
        overlapping.min_by_key(|region| region.lines.map(|it| it.end - it.start))
    };
    let new = new_links.iter().filter_map(|link| find_regions(link, ChangedRegion::overlaps_new_lines));
    new.chain(old_links.iter().filter_map(|link| find_regions(link, ChangedRegion::overlaps_old_lines))).collect()
}
