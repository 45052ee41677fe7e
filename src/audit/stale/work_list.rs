//! Builds one client's work list, and names the commit and the release of each item.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rayon::prelude::*;

use super::claims::{Claim, ClaimSet};
use super::collect::ChangeCollector;
use super::commits::{CommitLog, CommitSummary, WatchedPaths};
use super::items::{ItemBuilder, StaleItem, StaleItemKind};
use super::links::{ChangeGraph, LinkedChange};
use super::unreleased::find_unreleased_statements;
use super::{ClientStatus, Comparison};
use crate::audit::releases::{PackageIdentity, Releases};
use crate::digest::compute_digest;
use crate::manifest::Manifests;
use crate::registry::Citation;
use crate::source::{Commit, Snapshot};

impl Comparison<'_, '_> {
    /// Sets the `items` and `commits` of `client`. `has_rows` selects its rows beside its notes. With `base`, only
    /// what happened since that commit is listed.
    pub fn add_work_list(&self, client: &mut ClientStatus, has_rows: bool, base: Option<&Commit>) -> Result<()> {
        let Some(head) = &client.head else { return Ok(()) };
        let claims = &ClaimSet::new(client.entry, has_rows, self.notes, &client.citations);
        let reads = self.read_pin_and_head(head).ok().flatten();
        let collector = ChangeCollector { comparison: self, client, claims, reads: reads.as_ref(), head };
        let derived_paths = reads.iter().flat_map(|reads| reads.now.rows.iter().flat_map(|row| &row.evidence));
        let recorded_paths = client.entry.pin.iter().flat_map(|pin| &pin.paths);
        let watched = WatchedPaths::new(recorded_paths.chain(derived_paths.map(|link| &link.path.file)));
        let pin = self.get_pin().ok();
        let earliest = base.or(pin).filter(|_| !client.is_behind);

        let mut graph = ChangeGraph::new(claims);
        collector.add_cited_changes(&mut graph);
        pin.map_or(Ok(()), |pin| collector.add_derived_changes(&mut graph, pin, base))?;
        earliest.map_or(Ok(()), |earliest| collector.add_uncited_changes(&mut graph, earliest, &watched))?;
        graph.add_children();
        let builder = ItemBuilder { client, claims, reads: reads.as_ref(), changes: &graph.changes };
        let mut items = builder.build_items();

        let snapshot = &*self.load_snapshot(head)?;
        let client_file = reads.as_ref().and_then(|reads| reads.now.clients.first()).map(|it| it.path.file.as_str());
        let manifests = Manifests::new(snapshot, crate::languages::is_shipped);
        let releases = ClientReleases { releases: Releases::load(self.repository)?, manifests, client_file };
        let mut commits = Vec::new();
        if let Some(earliest) = earliest.filter(|earliest| *earliest != head) {
            let files: BTreeSet<&str> = graph.changes.iter().map(|it| it.region.part.file.as_str()).collect();
            let log =
                CommitLog::load(self.repository, earliest, head, |it| files.contains(it) || watched.contains(it))?;
            add_origins(&mut items, &graph.changes, &log, snapshot, &releases)?;
            commits = log.list_commits_touching(&watched)?;
        }
        let current =
            claims.all.iter().filter(|claim| base.is_none() && !claim.is_retired() && !claim.is_source_read());
        items.extend(current.filter_map(|claim| self.build_release_item(claim, &collector, &builder, &releases)));

        for item in &mut items {
            let edits = item.changes.iter().flat_map(|&it| graph.changes[it].region.iter_edits());
            let subject = [&item.client, &item.path].into_iter().chain(&item.claims).map(String::as_str);
            item.id = compute_digest(
                &[item.kind.to_string(), subject.chain(edits).collect::<Vec<_>>().join("\n")].join("\n"),
            );
        }
        items.sort_by_key(|item| (item.priority, item.kind));
        (client.items, client.commits) = (items, commits);
        Ok(())
    }

    /// Builds an item if `claim` calls something unreleased whose commit is now in a release. That commit is the one
    /// that the sentence names, or else the one that the claim cites.
    fn build_release_item(
        &self,
        claim: &Claim,
        collector: &ChangeCollector,
        builder: &ItemBuilder,
        releases: &ClientReleases,
    ) -> Option<StaleItem> {
        let indices = &claim.parent.map_or(claim, |parent| &collector.claims.all[parent]).citations;
        let citations = || indices.iter().map(|&it| collector.client.citations[it].citation).filter(|it| it.is_own());
        claim.prose.iter().flat_map(|prose| find_unreleased_statements(prose)).find_map(|statement| {
            let named = statement.commit_ids.iter().filter_map(|id| self.repository.find_local_commit(id));
            let mut commits: Vec<Commit> = named.collect();
            let is_named = !commits.is_empty();
            if !is_named {
                let cited = collector.list_cited_commits(claim).into_iter();
                let newest = cited.reduce(|a, b| if self.is_older_than(a, b) { b } else { a });
                commits.extend(newest.or(self.get_pin().ok().filter(|_| claim.note.is_none())).cloned());
            }
            // The citation whose own note has the sentence says best which package is meant.
            let has_sentence = |it: &&Citation| it.note.as_ref().is_some_and(|it| it.contains(statement.sentence));
            let citation = citations().find(has_sentence).or_else(|| citations().next());
            let file = citation.and_then(|citation| citation.cited.parts[0].normalize_path());
            let (commit, release) = commits.iter().find_map(|commit| {
                let release = releases.find_first(commit, file.as_deref().unwrap_or_default())?;
                (!statement.names_release(release)).then_some((commit, release))
            })?;
            Some(StaleItem {
                kind: StaleItemKind::Release,
                path: citation.map(|citation| citation.path.clone()).unwrap_or_default(),
                reasons: vec![format!(
                    "{release} contains {}, and the prose says: {}",
                    &commit.id[..8],
                    statement.sentence
                )],
                commit: CommitSummary::load(self.repository, commit).ok().filter(|_| is_named),
                release: Some(release.into()),
                location: file.map(|file| (file, None)),
                ..builder.build_claim_item([claim.id.into()])
            })
        })
    }
}

struct ClientReleases<'a> {
    releases: Releases<'a>,
    manifests: Manifests<'a>,
    /// The file that builds the MCP client.
    client_file: Option<&'a str>,
}

impl ClientReleases<'_> {
    /// Returns the first release with `commit`: of the package of `file` if that has tags, or else of the client's.
    fn find_first(&self, commit: &Commit, file: &str) -> Option<&str> {
        let files = [file].into_iter().chain(self.client_file);
        let mut packages = files.map(|file| PackageIdentity::from_file(file, &self.manifests));
        self.releases.find_first(commit, &packages.find(|it| self.releases.has_own_tags(it)).unwrap_or_default())
    }
}

/// Sets the `commit` and `release` of each item that has a diff, from the first file of that diff.
fn add_origins(
    items: &mut [StaleItem],
    changes: &[LinkedChange],
    log: &CommitLog,
    head: &Snapshot,
    releases: &ClientReleases,
) -> Result<()> {
    let mut groups: BTreeMap<&str, Vec<&mut StaleItem>> = BTreeMap::new();
    for item in items {
        if let Some(change) = item.changes.iter().map(|&it| &changes[it]).find(|it| !it.region.hunks.is_empty()) {
            groups.entry(&change.region.part.file).or_default().push(item);
        }
    }
    log.prefetch_blobs(|path| groups.contains_key(path));
    groups.into_par_iter().try_for_each(|(path, items)| {
        let list_regions = |item: &&mut StaleItem| -> Vec<_> {
            item.changes.iter().map(|&it| &*changes[it].region).filter(|region| region.part.file == path).collect()
        };
        let regions: Vec<_> = items.iter().map(list_regions).collect();
        for (item, origin) in items.into_iter().zip(log.find_origins(path, head.get_file(path), &regions)) {
            item.commit = origin.map(|commit| CommitSummary::load(log.repository, commit)).transpose()?;
            item.release = origin.and_then(|commit| releases.find_first(commit, path)).map(String::from);
        }
        Ok(())
    })
}
