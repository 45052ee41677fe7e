//! Links each changed region of a client's code to the claims that it may make false.

use std::hash::BuildHasher;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::claims::{ClaimSet, Relevance};
use super::terms::{Terms, extract_terms};
use crate::audit::follow::{ChangedRegion, DependencyChange};
use crate::registry::CitedSelector;

/// How a claim depends on a changed region, from the most direct to the least.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Relation {
    /// The row's derived proof gained or lost a link in the region.
    Proof,
    /// The claim cites code that was deleted.
    CitesDeleted,
    Cites,
    /// The claim cites the file or the type around the region.
    CitesContainer,
    /// The claim has no citations, and its parent cites the region.
    ParentCites,
    /// The cited code refers to the region.
    Callee,
    /// The region refers to the cited code.
    Caller,
    /// The region is MCP code that shares terms with the prose.
    SharesTerms,
}

impl Relation {
    /// The words that precede the ids of the claims with this relation.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Proof => "changes the proof of",
            Self::CitesDeleted | Self::Cites | Self::CitesContainer => "cited for",
            Self::ParentCites => "cited for the parent of",
            Self::Callee => "used by the code behind",
            Self::Caller => "uses the code behind",
            Self::SharesTerms => "shares terms with",
        }
    }
}

/// The relevance from which a change concerns a claim: about one word that only this claim uses, in a change of a
/// few lines.
const MIN_RELEVANCE: f64 = 0.1;
/// The relevance from which a change that is not cited itself has high priority.
const MIN_INDIRECT_RELEVANCE: f64 = 4.0 * MIN_RELEVANCE;

pub struct ChangeLink {
    pub claim: usize,
    pub relation: Relation,
    /// The indices of the claim's stale citations that contain the region.
    pub citations: Vec<usize>,
    pub relevance: Relevance,
}

impl ChangeLink {
    /// Whether the change is likely to make the claim false.
    pub fn is_significant(&self) -> bool {
        match self.relation {
            Relation::Proof => true,
            Relation::CitesDeleted | Relation::Cites | Relation::ParentCites => self.relevance.score >= MIN_RELEVANCE,
            Relation::CitesContainer | Relation::Callee | Relation::Caller => {
                self.relevance.score >= MIN_INDIRECT_RELEVANCE
            }
            Relation::SharesTerms => false,
        }
    }
}

pub struct LinkedChange {
    pub region: Arc<ChangedRegion>,
    /// At most one for each claim.
    pub links: Vec<ChangeLink>,
    /// The state of the cited code, with its cause, if the region is cited.
    pub description: Option<String>,
    /// The indices of the row changes that this region explains.
    pub rows: Vec<usize>,
    /// The region has the edits behind a changed fact.
    pub explains_facts: bool,
    pub is_unchecked: bool,
    /// The region is in a package or a third repository.
    pub is_external: bool,
    terms: Terms,
}

pub struct ChangeGraph<'a> {
    claims: &'a ClaimSet<'a>,
    pub changes: Vec<LinkedChange>,
    /// By a hash of the file and the edits, so that citations of different commits share a change.
    indices: FxHashMap<u64, usize>,
}

impl<'a> ChangeGraph<'a> {
    pub fn new(claims: &'a ClaimSet<'a>) -> Self {
        Self { claims, changes: Vec::new(), indices: FxHashMap::default() }
    }

    /// Returns the index of the change for `region`. Regions without edits are equal if their `cause` is.
    pub fn insert_region(&mut self, region: &Arc<ChangedRegion>, cause: Option<&str>) -> usize {
        let edits: Vec<&str> = region.iter_edits().collect();
        let key = match cause {
            Some(cause) => FxBuildHasher.hash_one(cause),
            None if edits.is_empty() => FxBuildHasher.hash_one(&region.part),
            None if matches!(region.part.selector, CitedSelector::Names(_)) => {
                FxBuildHasher.hash_one((&region.part, &edits))
            }
            None => FxBuildHasher.hash_one((&region.part.file, &edits)),
        };
        *self.indices.entry(key).or_insert_with(|| {
            self.changes.push(LinkedChange {
                region: region.clone(),
                links: Vec::new(),
                description: None,
                rows: Vec::new(),
                explains_facts: false,
                is_unchecked: false,
                is_external: false,
                terms: extract_terms(edits),
            });
            self.changes.len() - 1
        })
    }

    /// Links the change at index `change` to `claim`, keeping the most direct relation.
    pub fn add_link(&mut self, change: usize, claim: usize, relation: Relation, citation: Option<usize>) {
        let LinkedChange { links, terms, .. } = &mut self.changes[change];
        let position = links.iter().position(|link| link.claim == claim).unwrap_or_else(|| {
            let relevance = self.claims.compute_relevance(claim, terms);
            links.push(ChangeLink { claim, relation, citations: Vec::new(), relevance });
            links.len() - 1
        });
        links[position].relation = links[position].relation.min(relation);
        links[position].citations.extend(citation);
    }

    /// Adds the changes around cited code. `owners` gives the claim of each cited part. Each of `claims` that has
    /// hand-written prose is also linked to the one change that is most relevant to it.
    pub fn add_dependencies(&mut self, changes: &[DependencyChange], owners: &[usize], claims: &[usize]) {
        let is_linked = |change: &DependencyChange| !change.referrers.is_empty() || !change.referents.is_empty();
        let linked: Vec<_> = changes.par_iter().filter(|it| is_linked(it) && !it.region.is_cosmetic()).collect();
        for change in linked {
            let index = self.insert_region(&change.region, None);
            for (parts, relation) in [(&change.referrers, Relation::Callee), (&change.referents, Relation::Caller)] {
                parts.iter().for_each(|&part| self.add_link(index, owners[part], relation, None));
            }
        }
        let terms: Vec<Terms> = changes.par_iter().map(|change| extract_terms(change.region.iter_edits())).collect();
        for &claim in claims.iter().filter(|&&claim| self.claims.all[claim].has_manual_prose) {
            let scores = terms.iter().map(|terms| self.claims.compute_relevance(claim, terms).score);
            let mut candidates: Vec<_> = scores.zip(changes).filter(|(score, _)| *score >= MIN_RELEVANCE).collect();
            candidates.sort_by(|a, b| b.0.total_cmp(&a.0));
            if let Some((_, change)) = candidates.iter().find(|(_, change)| !change.region.is_cosmetic()) {
                let index = self.insert_region(&change.region, None);
                self.add_link(index, claim, Relation::SharesTerms, None);
            }
        }
    }

    /// Links each row without citations to those changes of its parent that share terms with it.
    pub fn add_children(&mut self) {
        for (child, parent) in self.claims.all.iter().enumerate().filter_map(|(index, it)| Some((index, it.parent?))) {
            for index in 0..self.changes.len() {
                let LinkedChange { links, terms, .. } = &self.changes[index];
                let relation = match links.iter().find(|link| link.claim == parent).map(|link| link.relation) {
                    None | Some(Relation::SharesTerms) => continue,
                    Some(relation) if relation <= Relation::Cites => Relation::ParentCites,
                    Some(relation) => relation.max(Relation::Callee),
                };
                if self.claims.compute_relevance(child, terms).score >= MIN_RELEVANCE / 2.0 {
                    self.add_link(index, child, relation, None);
                }
            }
        }
    }
}
