//! What the reads at a client's pin and at its head say about its claims.

use std::sync::Arc;

use serde_json::Value;

use crate::audit::diff::{FactChange, ReadDiff, RowChange, format_list};
use crate::grade::{AnalysisReport, GRANT_TYPES, Status, parse_grant_type, split_revision};
use crate::registry::{Agreement, Entry, Note, RowCheck, canonicalize_row_id, collect_strings, compare_facts};

pub struct ReadPair<'a> {
    entry: &'a Entry,
    pub was: Arc<AnalysisReport>,
    pub now: Arc<AnalysisReport>,
    diff: ReadDiff,
}

impl<'a> ReadPair<'a> {
    pub fn new(entry: &'a Entry, was: Arc<AnalysisReport>, now: Arc<AnalysisReport>) -> Self {
        let mut diff = ReadDiff::from_reports(&was, &now);
        // If the read at the pin found no client, only the entry's record shows that a row changed.
        diff.changes.retain(|change| {
            change.was != Status::Untested || RowCheck::new(entry, &now, &change.row).agreement.is_difference()
        });
        Self { entry, diff, was, now }
    }

    /// Returns the differences between the reads, without those whose new value the entry records or overrules.
    pub fn find_unrecorded_changes(&self) -> ReadDiff {
        let mut diff = self.diff.clone();
        diff.changes.retain(|change| parse_grant_type(&change.row).is_none() && !self.is_row_recorded(change));
        diff.facts.extend(self.find_grant_types_change());
        diff.facts.retain(|change| !self.is_fact_recorded(change));
        diff
    }

    /// An entry records the grants as one fact. It changed if a grant was gained or lost, and the list does not say so.
    fn find_grant_types_change(&self) -> Option<FactChange> {
        let recorded = collect_strings(self.get_recorded_fact(GRANT_TYPES));
        let is_unrecorded = |change: &&RowChange| {
            let is_supported = change.now.is_supported();
            let grant = parse_grant_type(&change.row).filter(|_| split_revision(&change.row).0.is_none());
            change.was.is_supported() != is_supported
                && grant.is_some_and(|grant| recorded.iter().any(|it| it == grant) != is_supported)
        };
        let change = self.diff.changes.iter().find(is_unrecorded)?;
        let [was, now] = [&self.was, &self.now].map(|read| format_list(&read.grant_types));
        let evidence = change.gained.clone();
        Some(FactChange { commit: change.commit.clone(), fact: GRANT_TYPES.into(), was, now, evidence })
    }

    fn get_recorded_fact(&self, fact: &str) -> &Value {
        fact.split('.').fold(&self.entry.value, |value, key| &value[key])
    }

    fn is_row_recorded(&self, change: &RowChange) -> bool {
        let check = RowCheck::new(self.entry, &self.now, &change.row);
        check.agreement == Agreement::Overruled || check.recorded == change.now
    }

    fn is_fact_recorded(&self, change: &FactChange) -> bool {
        let recorded = self.get_recorded_fact(&change.fact);
        let text = match recorded {
            Value::Array(_) => format_list(&collect_strings(recorded)),
            Value::Bool(true) => Some("true".into()),
            _ => recorded.as_str().map(String::from),
        };
        let mut checks = compare_facts(self.entry, &self.now).into_iter();
        text.is_some() && text == change.now
            || checks.any(|check| check.fact == change.fact && check.agreement == Agreement::Overruled)
    }

    pub fn find_changed_rows(&self, note: &Note) -> Vec<String> {
        let is_listed =
            |row: &&String| note.capabilities.iter().any(|it| canonicalize_row_id(it) == split_revision(row).1);
        self.diff.changes.iter().map(|change| &change.row).filter(is_listed).cloned().collect()
    }

    /// Returns the status of `row` if both reads derive it and the entry records it.
    pub fn get_rederived_status(&self, row: &str) -> Option<Status> {
        let id = canonicalize_row_id(row);
        let (was, now) = (self.was.row(&id)?.status, self.now.row(&id)?.status);
        let is_recorded = self.entry.find_row(row)?.status.agrees_with(now);
        (was == now && now != Status::Untested && is_recorded).then_some(now)
    }

    /// Whether `row` is still unsupported, and no row that rests on its citations changed.
    pub fn is_still_absent(&self, row: &str) -> bool {
        self.get_rederived_status(row) == Some(Status::Unsupported)
            && !self.diff.changes.iter().any(|change| rests_on(self.entry, &change.row, row))
    }

    /// Whether both reads found the same release of an SDK, declared in the same way.
    pub fn is_sdk_unchanged(&self) -> bool {
        self.now.sdk.is_some() && !self.diff.facts.iter().any(|change| change.fact.starts_with(super::SDK_CLAIM))
    }

    /// The SDK's version at the pin and at the head, if they differ.
    pub fn get_sdk_version_change(&self) -> Option<(&str, &str)> {
        let [was, now] = [&self.was, &self.now].map(|read| {
            read.sdk.as_ref().and_then(|sdk| sdk.resolved.as_deref().or(sdk.read_as.as_deref())).unwrap_or("none")
        });
        (was != now).then_some((was, now))
    }
}

/// Whether the derived `row` rests on the citations of `claim`: as its own, or as its nearest ancestor's.
fn rests_on(entry: &Entry, row: &str, claim: &str) -> bool {
    entry
        .find_row(row)
        .is_some_and(|recorded| entry.find_row_citations(&recorded.id).iter().any(|it| it.claim == claim))
}
