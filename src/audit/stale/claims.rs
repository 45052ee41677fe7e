//! The claims of one client, and how relevant a change is to the prose of each.

use rustc_hash::FxHashMap;

use super::terms::{Term, Terms, extract_terms};
use super::{SDK_CLAIM, TrackedCitation};
use crate::grade::split_revision;
use crate::registry::{Entry, Note, SIGNATURE, split_row_id};

/// A row, the SDK facts or a note.
pub struct Claim<'a> {
    pub id: &'a str,
    pub note: Option<&'a Note>,
    /// Its notes and evidence notes, or the text of a research note.
    pub prose: Vec<&'a str>,
    /// Some of `prose` was written by a person, so deriving the row again does not confirm it.
    pub has_manual_prose: bool,
    /// The indices of its own citations.
    pub citations: Vec<usize>,
    /// For a row with no citations, the index of the claim whose evidence it rests on.
    pub parent: Option<usize>,
    terms: Terms,
}

impl Claim<'_> {
    pub fn is_retired(&self) -> bool {
        self.note.is_some_and(is_retired)
    }

    pub fn is_source_read(&self) -> bool {
        self.note.is_some_and(|note| note.source_read_pin.is_some())
    }
}

/// Whether the registry already marks `note` as out of date.
pub fn is_retired(note: &Note) -> bool {
    matches!(note.get_field("status"), "stale" | "superseded")
}

pub struct ClaimSet<'a> {
    pub all: Vec<Claim<'a>>,
    indices: FxHashMap<(bool, &'a str), usize>,
    /// The number of claims that contain each term.
    claim_counts: FxHashMap<Term, usize>,
}

/// How much of a change the prose of a claim speaks of.
#[derive(Clone, Default)]
pub struct Relevance {
    pub score: f64,
    /// The identifiers and numbers that both contain.
    pub verbatim_terms: Vec<String>,
}

/// Added to the term count of a change, so that one shared word does not make a short change relevant.
const CHANGE_LENGTH_PRIOR: f64 = 10.0;
/// The term count of a long row. Longer prose shares more words with any change by chance, and is scaled down.
const LONG_PROSE_TERM_COUNT: f64 = 200.0;

impl<'a> ClaimSet<'a> {
    /// Collects `notes` and, if `has_rows`, the rows and the SDK facts of `entry`.
    pub fn new(entry: &'a Entry, has_rows: bool, notes: &[&'a Note], citations: &[TrackedCitation<'a>]) -> Self {
        let mut set = Self { all: Vec::new(), indices: FxHashMap::default(), claim_counts: FxHashMap::default() };
        for row in entry.rows.iter().filter(|_| has_rows) {
            let is_draft = entry.value.pointer(&row.pointer).is_some_and(|value| entry.replay.is_draft(value));
            set.insert(&row.id, None, row.notes.as_deref(), !is_draft);
        }
        if has_rows {
            set.insert(SDK_CLAIM, None, entry.value["metadata"]["sdk"]["notes"].as_str(), true);
        }
        for note in notes {
            let body = note.file.body();
            let text = body.strip_prefix("---").and_then(|rest| rest.split_once("\n---")).map_or(body, |it| it.1);
            let index = set.insert(&note.id, Some(note), Some(note.get_field("summary")), true);
            set.all[index].prose.push(text);
        }
        for (index, citation) in citations.iter().map(|tracked| tracked.citation).enumerate() {
            let known = set.find_index(citation.is_in_note(), &citation.claim);
            // An object without a status, such as `jsonSchema`, can have notes and evidence too.
            let get_notes =
                || split_row_id(&citation.claim).iter().fold(&entry.value, |value, key| &value[key])["notes"].as_str();
            let claim = known.unwrap_or_else(|| set.insert(&citation.claim, None, get_notes(), true));
            set.indices.insert((citation.is_in_note(), &citation.claim), claim);
            let claim = &mut set.all[claim];
            claim.citations.push(index);
            claim.prose.extend(citation.note.as_deref());
            claim.has_manual_prose |= citation.note.as_ref().is_some_and(|note| !note.contains(SIGNATURE));
        }
        for index in 0..set.all.len() {
            set.all[index].parent = set.find_parent(&set.all[index]);
            let claim = &mut set.all[index];
            claim.terms = extract_terms(claim.prose.iter().copied().chain([get_topic(claim.id)]));
            claim.terms.iter().for_each(|term| *set.claim_counts.entry(term.clone()).or_default() += 1);
        }
        set
    }

    fn insert(&mut self, id: &'a str, note: Option<&'a Note>, text: Option<&'a str>, is_manual: bool) -> usize {
        let (prose, has_manual_prose) = (Vec::from_iter(text), is_manual && text.is_some());
        self.indices.insert((note.is_some(), id), self.all.len());
        self.all.push(Claim {
            id,
            note,
            prose,
            has_manual_prose,
            citations: vec![],
            parent: None,
            terms: Terms::new(),
        });
        self.all.len() - 1
    }

    pub fn find_index(&self, is_note: bool, id: &str) -> Option<usize> {
        self.indices.get(&(is_note, id)).copied()
    }

    /// Returns the nearest ancestor that has citations: on the row's own revision, or else at the top level.
    fn find_parent(&self, claim: &Claim) -> Option<usize> {
        let ids = [claim.id, split_revision(claim.id).1].into_iter();
        let ancestors = ids.flat_map(|id| std::iter::successors(Some(id), |id| Some(id.rsplit_once('.')?.0)));
        let mut cited = ancestors.filter_map(|id| self.find_index(false, id));
        cited
            .find(|&it| !self.all[it].citations.is_empty())
            .filter(|_| claim.citations.is_empty() && claim.note.is_none())
    }

    /// Scores a change with `change_terms` against the claim at `index`, as in TF-IDF: each shared term counts
    /// inversely to the number of claims that contain it, and the sum is normalised by the length of the change.
    pub fn compute_relevance(&self, index: usize, change_terms: &Terms) -> Relevance {
        let claim_terms = &self.all[index].terms;
        let shared: Vec<&Term> = claim_terms.intersection(change_terms).collect();
        if shared.len() < 2 && !shared.iter().any(|term| term.is_verbatim()) {
            return Relevance::default();
        }
        let get_weight =
            |term: &&Term| if term.is_verbatim() { 2.0 } else { 1.0 } / (self.claim_counts[*term] + 1) as f64;
        let prose_length = (claim_terms.len() as f64 / LONG_PROSE_TERM_COUNT).max(1.0);
        let norm = (change_terms.len() as f64 + CHANGE_LENGTH_PRIOR).sqrt() * prose_length;
        let verbatim_terms = shared.iter().filter(|term| term.is_verbatim()).map(|term| term.as_str().into()).collect();
        Relevance { score: shared.iter().map(get_weight).sum::<f64>() / norm, verbatim_terms }
    }
}

/// Returns the part of a claim's id that names its subject, without the revision, group or vendor prefix.
fn get_topic(id: &str) -> &str {
    let id = split_revision(id).1;
    id.rsplit('/').next().unwrap_or(id).trim_start_matches("bonusFeatures.").trim_start_matches("metadata.")
}
