//! Checks each citation at its own commit, and each entry against a read of its pin.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;

use super::cited::CitedSource;
use super::clones::Clones;
use super::resolve::ResolveError;
use crate::catalog::Catalog;
use crate::grade::{AnalysisReport, Reader, Status, format_revision_row_id};
use crate::registry::{
    Agreement, Citation, Entry, FactCheck, OverlayTier, Overlays, RegistryLocation, RegistryProblem, RowCheck,
    collect_strings, compare_facts, compare_rows,
};

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Verification {
    pub citations: Vec<CheckResult<CitationCheck>>,
    pub rows: Vec<CheckResult<RowCheck>>,
    pub facts: Vec<CheckResult<FactCheck>>,
    /// Where the probe or traffic says otherwise. These fail nothing.
    pub contradictions: Vec<Contradiction>,
    /// The items of `metadata.source.paths` that name nothing at the pin. These fail nothing.
    #[serde(rename = "missingPaths")]
    pub missing_paths: Vec<CitationCheck>,
    /// Clients whose rows could not be derived.
    pub unread: Vec<UnreadClient>,
    /// Entries that name no source.
    pub skipped: Vec<String>,
    /// Files, or parts of them, that could not be read.
    pub problems: Vec<CheckResult<RegistryProblem>>,
}

/// A result, and whether what it is about predates `--changed-since`.
#[derive(Debug, Serialize, JsonSchema)]
pub struct CheckResult<T> {
    #[serde(flatten)]
    pub result: T,
    /// The registry said the same before, so it is listed and fails nothing.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct CitationCheck {
    pub client: String,
    /// A row's id or a note's.
    pub claim: String,
    /// As the registry spells it.
    pub path: String,
    pub state: CitationState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// The repository or package that is cited.
    pub source: String,
    /// It is the client's own repository.
    pub own: bool,
    /// In full, if it was found.
    pub commit: Option<String>,
    pub location: RegistryLocation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CitationState {
    Ok,
    Broken,
    Unchecked,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Contradiction {
    pub client: String,
    pub row: String,
    pub revision: String,
    pub recorded: Status,
    pub tier: OverlayTier,
    pub observed: Status,
    /// The first record of the overlay that says so.
    pub location: RegistryLocation,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct UnreadClient {
    pub client: String,
    pub reason: String,
    pub location: RegistryLocation,
}

impl CitationCheck {
    pub fn new(citation: &Citation, cited: Result<&mut CitedSource, &mut ResolveError>) -> Self {
        let commit = cited.as_ref().ok().and_then(|cited| Some(cited.commit.as_ref()?.id.clone()));
        let (state, reason, hint) =
            match cited.map_err(|error| error.clone()).and_then(|cited| cited.check_citation(citation)) {
                Ok(()) => (CitationState::Ok, None, None),
                Err(ResolveError::Broken { reason, hint }) => (CitationState::Broken, Some(reason), hint),
                Err(ResolveError::Unchecked(reason)) => (CitationState::Unchecked, Some(reason), None),
            };
        Self {
            client: citation.client.clone(),
            claim: citation.claim.clone(),
            path: citation.path.clone(),
            state,
            reason,
            hint,
            source: if citation.is_unattributed() { citation.client.clone() } else { citation.target.to_string() },
            own: citation.is_own() || citation.is_unattributed(),
            commit: commit.or_else(|| citation.commit.clone()),
            location: citation.location.clone(),
        }
    }
}

/// One result for each citation, in the same order. Each commit is opened once, and each of its files read once.
pub fn check_citations(citations: &[&Citation], clones: &Clones) -> Vec<CitationCheck> {
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (index, citation) in citations.iter().enumerate() {
        let client = (citation.is_own() || citation.is_unattributed()).then_some(&citation.client);
        groups.entry((client, citation.target.to_string(), &citation.commit)).or_default().push(index);
    }
    let check = |group: Vec<usize>| {
        let mut cited = CitedSource::open(citations[group[0]], clones);
        if let Ok(cited) = &cited {
            cited.prefetch_blobs(group.iter().map(|&index| citations[index]));
        }
        group.into_iter().map(move |index| (index, CitationCheck::new(citations[index], cited.as_mut())))
    };
    let mut checks: Vec<_> = Vec::from_iter(groups.into_values()).into_par_iter().flat_map_iter(check).collect();
    checks.sort_by_key(|(index, _)| *index);
    checks.into_iter().map(|(_, check)| check).collect()
}

/// Repeats an entry's read at its pin. Neither its facts nor its clone stay in memory afterwards.
pub fn read_pinned(entry: &Entry, clones: &Clones, catalog: &Catalog) -> Result<AnalysisReport> {
    let snapshot = clones.open_pinned_snapshot(entry)?;
    clones.close_all();
    super::diff::read_or_empty(&Reader::new(catalog), &snapshot, &entry.build_read_options())
}

impl Verification {
    /// Compares an entry with its read. `earlier` is the entry at `--changed-since`.
    pub fn add_entry(&mut self, entry: &Entry, read: Result<AnalysisReport>, earlier: Option<&Entry>) {
        let read = read.unwrap_or_else(|error| {
            let location = entry.locate_keys(&["metadata", "source"]);
            self.unread.push(UnreadClient { client: entry.id.clone(), reason: format!("{error:#}"), location });
            AnalysisReport::default()
        });
        let replay =
            |entry: &Entry| (entry.pin.as_ref().map(|pin| pin.commit.clone()), entry.kind, entry.replay.scope.clone());
        let earlier = earlier.filter(|earlier| replay(earlier) == replay(entry));
        let rows = earlier.map(|earlier| compare_rows(earlier, &read)).unwrap_or_default();
        self.rows.extend(compare_rows(entry, &read).into_iter().map(|it| {
            let inherited = rows.iter().any(|previous| {
                (&previous.row, previous.recorded, previous.agreement) == (&it.row, it.recorded, it.agreement)
            });
            CheckResult { result: it, inherited }
        }));
        let facts = earlier.map(|earlier| compare_facts(earlier, &read)).unwrap_or_default();
        self.facts.extend(compare_facts(entry, &read).into_iter().map(|it| {
            let inherited = facts.iter().any(|previous| {
                (&previous.fact, &previous.recorded, previous.agreement) == (&it.fact, &it.recorded, it.agreement)
            });
            CheckResult { result: it, inherited }
        }));
    }

    /// An overlay is compared only with a row that describes the same revision.
    pub fn add_contradictions(&mut self, entry: &Entry, overlays: &Overlays) {
        let newest = collect_strings(&entry.value["protocolVersions"]).into_iter().filter(|it| it != "draft").max();
        let start = self.contradictions.len();
        for overlay in overlays.filter_by_client(&entry.id) {
            for observation in &overlay.observations {
                let Some((observed, revision)) = observation.status.zip(observation.at.clone()) else { continue };
                let top = entry
                    .find_own_row(&observation.row)
                    .filter(|row| row.at.as_ref().or(newest.as_ref()) == Some(&revision));
                let Some(row) = entry.find_own_row(&format_revision_row_id(&revision, &observation.row)).or(top) else {
                    continue;
                };
                let is_duplicate =
                    |it: &Contradiction| (&it.row, it.tier, it.observed) == (&row.id, overlay.tier, observed);
                let is_decided = ![observed, row.status].contains(&Status::Untested);
                if is_decided
                    && !observed.agrees_with(row.status)
                    && !self.contradictions[start..].iter().any(is_duplicate)
                {
                    let (client, tier, location) = (entry.id.clone(), overlay.tier, observation.location.clone());
                    let (row, recorded) = (row.id.clone(), row.status);
                    self.contradictions.push(Contradiction {
                        client,
                        row,
                        revision,
                        recorded,
                        tier,
                        observed,
                        location,
                    });
                }
            }
        }
    }

    /// A file could not be read.
    pub fn has_errors(&self) -> bool {
        filter_introduced(&self.problems).next().is_some()
    }

    /// A citation is broken, or a row or a fact differs.
    pub fn needs_attention(&self) -> bool {
        filter_introduced(&self.citations).any(|citation| citation.state == CitationState::Broken)
            || filter_introduced(&self.rows).any(|row| row.agreement == Agreement::Differs)
            || filter_introduced(&self.facts).any(|fact| fact.agreement == Agreement::Differs)
    }

    /// A check of a client's own repository could not be made.
    pub fn is_incomplete(&self) -> bool {
        !self.unread.is_empty()
            || filter_introduced(&self.citations)
                .any(|citation| citation.own && citation.state == CitationState::Unchecked)
    }
}

fn filter_introduced<T>(results: &[CheckResult<T>]) -> impl Iterator<Item = &T> {
    results.iter().filter(|result| !result.inherited).map(|result| &result.result)
}
