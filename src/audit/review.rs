//! The review file: the work list in the shape that the registry's own review step reads, and a reviewer's verdicts.
//!
//! That step reads items of kind `evidence` and `note`, and matches them by `repo`, `from` and `path`, so there is one
//! for each distinct citation. The other kinds have an empty `path`, which matches nothing.

use anyhow::{Context, Result, bail};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::stale::{ClientStatus, Priority, SDK_CLAIM, StaleItem, StaleItemKind};
use crate::registry::{Registry, TextFile};

/// The keys that a reviewer adds.
const REVIEWER_KEYS: [&str; 6] = ["verdict", "finding", "newPath", "newStatus", "newNotes", "newSummary"];
/// A key within this edit distance of one of those is a misspelling. Any other key is the reviewer's own.
const MAX_KEY_DISTANCE: usize = 2;

/// A claim under review, with the reviewer's corrections.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReviewClaim {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub client: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub capability: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub note: String,
    pub claim: Value,
    #[serde(skip_serializing)]
    pub new_status: Option<String>,
    #[serde(skip_serializing)]
    pub new_notes: Option<String>,
    #[serde(skip_serializing)]
    pub new_summary: Option<String>,
}

impl ReviewClaim {
    pub fn has_corrections(&self) -> bool {
        self.new_status.is_some() || self.new_notes.is_some() || self.new_summary.is_some()
    }

    pub fn get_id(&self) -> [&str; 3] {
        [&self.client, &self.capability, &self.note]
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ReviewItem {
    pub kind: String,
    pub priority: Priority,
    #[serde(flatten)]
    pub subject: ReviewClaim,
    /// The other claims that the verdict covers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_claims: Vec<ReviewClaim>,
    pub repo: String,
    pub from: String,
    pub head: String,
    pub path: String,
    /// For an item without a `path`: the code to read at `head`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub place: String,
    /// For the kinds `change` and `release`: the id of the item in the work list.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub id: String,
    pub reason: String,
    /// For each change in `diff`: its path, its commit and release, and how the claims depend on it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    pub diff: String,
    /// Where the cited code seems to be at `head`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<String>,
    /// The path to cite at `head`. It starts as `now` if that differs from `path`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_path: Option<String>,
    #[serde(skip_serializing_if = "Value::is_null")]
    pub verdict: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finding: Option<String>,
}

impl ReviewItem {
    pub fn read_all(file: &TextFile) -> Result<Vec<Self>> {
        let describe = || format!("{} is not a review file, the array that `stale --format review` prints", file.name);
        let items: Vec<Self> = serde_json::from_str(file.body()).with_context(describe)?;
        for (item, value) in items.iter().zip(serde_json::from_str::<Vec<Value>>(file.body())?) {
            let mut claims = std::iter::once(&value).chain(value["otherClaims"].as_array().into_iter().flatten());
            if let Some(problem) = claims.find_map(find_key_error) {
                bail!("{}: in the item for {}, {problem}", file.name, item.describe_subject());
            }
        }
        Ok(items)
    }

    /// Items with equal keys ask the same question, at whatever head.
    pub fn get_key(&self) -> String {
        let (repo, from) = (self.repo.to_lowercase(), self.from.get(..7).unwrap_or(&self.from));
        let subject = if self.path.is_empty() { self.subject.get_id() } else { [""; 3] };
        let kind = if self.path.is_empty() { &self.kind } else { "" };
        [&repo, from, &self.path, kind, &self.id, &subject.join("\n")].join("\n")
    }

    pub fn iter_claims(&self) -> impl Iterator<Item = &ReviewClaim> {
        std::iter::once(&self.subject).chain(&self.other_claims)
    }

    /// Whether the verdict is `holds` with no corrections, or `changed` with some.
    pub fn is_approved(&self) -> bool {
        self.verdict == if self.iter_claims().any(ReviewClaim::has_corrections) { "changed" } else { "holds" }
    }

    /// What it is about, for a message.
    pub fn describe_subject(&self) -> String {
        let parts = self.subject.get_id().into_iter().chain([self.path.as_str(), &self.place]);
        parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
    }

    /// Among the claims of one citation, a row takes the place of its child as the subject.
    fn add_claim(&mut self, mut claim: ReviewClaim) {
        if self.iter_claims().all(|it| it.get_id() != claim.get_id()) {
            let is_parent =
                self.subject.capability.strip_prefix(&claim.capability).is_some_and(|it| it.starts_with('.'));
            if is_parent && !self.path.is_empty() {
                std::mem::swap(&mut self.subject, &mut claim);
            }
            self.other_claims.push(claim);
        }
    }
}

/// Describes a reviewer's key that is misspelt in `holder`, an item or one of its `otherClaims`, or is inside its `claim`.
fn find_key_error(holder: &Value) -> Option<String> {
    let find_meant_key = |key: &str| {
        let get_distance = |known: &str| strsim::damerau_levenshtein(&key.to_lowercase(), &known.to_lowercase());
        REVIEWER_KEYS.into_iter().find(|known| get_distance(known) <= MAX_KEY_DISTANCE)
    };
    let misspelt = holder.as_object()?.keys().find_map(|key| {
        let meant = find_meant_key(key).filter(|meant| meant != key)?;
        Some(format!("`{key}` is not a key; write `{meant}`"))
    });
    misspelt.or_else(|| {
        let key = holder["claim"].as_object()?.keys().find(|key| find_meant_key(key).is_some())?;
        Some(format!("`{key}` is inside `claim`; move it beside `claim`"))
    })
}

/// The review items of one client.
pub struct ClientReview<'a> {
    /// The item of kind `pin` is first, if there is one.
    pub items: Vec<ReviewItem>,
    /// For each item of the client's work list, the indices of the review items that must all be approved.
    pub requirements: Vec<Vec<usize>>,
    /// The index of the review item of each citation that has one.
    pub by_citation: FxHashMap<usize, usize>,
    by_key: FxHashMap<String, usize>,
    client: &'a ClientStatus<'a>,
    registry: &'a Registry,
}

impl<'a> ClientReview<'a> {
    /// Without a head there is nothing to review.
    pub fn new(client: &'a ClientStatus<'a>, registry: &'a Registry) -> Self {
        let (items, requirements, by_citation, by_key) = Default::default();
        let mut review = Self { items, requirements, by_citation, by_key, client, registry };
        if let Some(cause) = client.failure.as_ref().filter(|_| client.head.is_some()) {
            let subject = ReviewClaim { client: client.entry.id.clone(), claim: json!({}), ..ReviewClaim::default() };
            let item = review.build_item("pin", subject, format!("the rows could not be compared: {cause}"));
            review.insert(ReviewItem { priority: Priority::High, ..item });
        }
        let change_counts = client.count_items_by_citation();
        client.items.iter().for_each(|item| review.add_stale_item(item, &change_counts));
        review
    }

    /// `change_counts` has the number of work-list items of each citation. The narrowest citation gets the diff.
    fn add_stale_item(&mut self, item: &StaleItem, change_counts: &[usize]) {
        let mut citations = Vec::from_iter(item.citations.iter().copied());
        citations.sort_by_key(|&index| change_counts[index]);
        let uncited = self.build_uncited_items(item).into_iter();
        let mut indices: Vec<usize> =
            uncited.map(|it| self.insert(ReviewItem { place: item.path.clone(), ..it })).collect();
        for citation in citations {
            let index = self.insert(self.build_citation_item(citation));
            self.by_citation.insert(citation, index);
            indices.push(index);
        }
        let first = indices[0];
        indices.sort_unstable();
        indices.dedup();
        let owner = self.items[first].describe_subject();
        for &index in &indices {
            let review_item = &mut self.items[index];
            review_item.priority = review_item.priority.min(item.priority);
            if !item.diff.is_empty() {
                let body = if index == first { &item.diff } else { &format!("… [in the item for {owner}]\n") };
                review_item.diff +=
                    &if body.starts_with("--- ") { body.clone() } else { format!("--- {}\n{body}", item.path) };
            }
        }
        let details = item.reasons.iter().cloned().chain(item.describe_origin()).collect::<Vec<_>>().join("; ");
        self.items[first].details.push(format!("{}: {details}", item.path));
        for id in &item.dependents {
            let claim = self.describe_claim(id, self.is_note(id), None);
            self.items[first].add_claim(claim);
        }
        self.requirements.push(indices);
    }

    /// Adds `item`, or adds its claim to the item that has the same key. Returns the index.
    fn insert(&mut self, item: ReviewItem) -> usize {
        let index = *self.by_key.entry(item.get_key()).or_insert(self.items.len());
        match self.items.get_mut(index) {
            Some(existing) => existing.add_claim(item.subject),
            None => self.items.push(item),
        }
        index
    }

    fn build_item(&self, kind: &str, subject: ReviewClaim, reason: String) -> ReviewItem {
        ReviewItem {
            kind: kind.into(),
            priority: Priority::Low,
            subject,
            repo: self.client.entry.repo().map(|repo| repo.to_key()).unwrap_or_default(),
            from: self.client.pin().chars().take(8).collect(),
            head: self.client.head.iter().flat_map(|head| head.id.chars().take(8)).collect(),
            reason,
            ..ReviewItem::default()
        }
    }

    /// Builds the review items for those parts of `item` that no citation stands for.
    fn build_uncited_items(&self, item: &StaleItem) -> Vec<ReviewItem> {
        let diff = &self.client.diff;
        let rows = item.rows.iter().map(|&index| &diff.changes[index]).map(|change| {
            let reason = format!("the row was {} and is now {}: {}", change.was, change.now, change.reason);
            self.build_item("row", self.describe_claim(&change.row, false, None), reason)
        });
        let facts = item.facts.iter().map(|&index| &diff.facts[index]).map(|change| {
            let [was, now] = [&change.was, &change.now].map(|value| value.as_deref().unwrap_or("none"));
            self.build_item(
                "fact",
                self.describe_claim(&change.fact, false, None),
                format!("it was {was} and is now {now}"),
            )
        });
        let build = |kind: &str, id: &str, reason: &str| {
            let subject = self.describe_claim(&item.claims[0], self.is_note(&item.claims[0]), None);
            vec![ReviewItem { id: id.into(), ..self.build_item(kind, subject, reason.into()) }]
        };
        match item.kind {
            StaleItemKind::Row | StaleItemKind::Fact => rows.chain(facts).collect(),
            StaleItemKind::Note => build("note", "", &item.reasons[0]),
            StaleItemKind::Release => build("release", &item.id, &item.reasons[0]),
            _ if item.citations.is_empty() => build("change", &item.id, "related code changed"),
            _ => Vec::new(),
        }
    }

    fn build_citation_item(&self, index: usize) -> ReviewItem {
        let tracked = &self.client.citations[index];
        let citation = tracked.citation;
        let subject = self.describe_claim(&citation.claim, citation.is_in_note(), citation.note.as_deref());
        let kind = if citation.is_in_note() { "note" } else { "evidence" };
        let item = self.build_item(kind, subject, tracked.find_reason().unwrap_or_default().into());
        ReviewItem {
            from: citation.commit.clone().unwrap_or(item.from),
            path: citation.path.clone(),
            new_path: tracked.get_current_path().filter(|now| *now != citation.path),
            now: tracked.get_current_path(),
            ..item
        }
    }

    fn is_note(&self, id: &str) -> bool {
        self.client.entry.find_own_row(id).is_none() && self.registry.find_note(id).is_some()
    }

    fn describe_claim(&self, id: &str, is_note: bool, evidence_note: Option<&str>) -> ReviewClaim {
        let entry = self.client.entry;
        let (row, note) =
            (entry.find_row(id).filter(|_| !is_note), is_note.then(|| self.registry.find_note(id)).flatten());
        let sdk_notes = entry.value["metadata"]["sdk"]["notes"].as_str().filter(|_| id == SDK_CLAIM);
        let fields = [
            ("status", row.map(|row| row.status.to_string())),
            ("notes", row.and_then(|row| row.notes.as_deref()).or(sdk_notes).map(String::from)),
            ("summary", note.map(|note| note.get_field("summary").into())),
            ("evidenceNote", evidence_note.map(String::from)),
        ];
        let claim =
            Value::Object(fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into()))).collect());
        match is_note {
            true => ReviewClaim { note: id.into(), claim, ..ReviewClaim::default() },
            false => ReviewClaim { client: entry.id.clone(), capability: id.into(), claim, ..ReviewClaim::default() },
        }
    }
}
