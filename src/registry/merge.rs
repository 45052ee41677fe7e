//! Merges a proposal into an existing entry, preserving manual edits.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use indexmap::IndexSet;
use serde_json::{Value, json};

use super::agreement::list_derived_facts;
use super::layout::{self, split_row_id};
use super::replay::{compute_digest, is_signed};
use super::{
    Agreement, Citation, Entry, FactCheck, Overrule, Proposal, REPLAY_KEY, ReplayMetadata, RowCheck, SIGNATURE,
    canonicalize_row_id, collect_strings, compare_facts, compare_rows,
};
use crate::grade::{AnalysisReport, GRANT_TYPES, Row, Status, split_revision};
use crate::names::build_unknown_name_error;
use crate::paths::is_within;

/// How a maintainer settles differences. Each is a canonical row id, or the dotted key of a fact.
#[derive(Debug, Default)]
pub struct MergeDecisions {
    pub take: Vec<String>,
    /// With the reason.
    pub keep: Vec<(String, String)>,
}

pub struct Merge<'a> {
    entry: &'a Entry,
    proposal: &'a Proposal<'a>,
    decisions: &'a MergeDecisions,
    rows: Vec<RowCheck>,
    facts: Vec<FactCheck>,
}

#[derive(Debug, Default)]
pub struct MergeResult {
    pub entry: Value,
    /// Rows and facts that the entry did not state.
    pub added: Vec<String>,
    /// Rows whose evidence was written anew.
    pub refreshed: Vec<String>,
    pub taken: Vec<String>,
    /// Taken rows that keep a person's notes, which may now be untrue.
    pub to_reword: Vec<String>,
    /// The items of `metadata.source.paths` that name nothing at the pin.
    pub removed_paths: Vec<String>,
    /// The differences that remain, overruled or not.
    pub rows: Vec<RowCheck>,
    pub facts: Vec<FactCheck>,
    /// The digests of the rows that this merge worded.
    drafted: BTreeSet<String>,
}

impl MergeResult {
    pub fn from_new_entry(entry: Value) -> Self {
        Self { entry, ..Self::default() }
    }
}

impl<'a> Merge<'a> {
    pub fn new(entry: &'a Entry, proposal: &'a Proposal<'a>, decisions: &'a MergeDecisions) -> Result<Self> {
        let (mut rows, mut facts) = (compare_rows(entry, proposal.read), compare_facts(entry, proposal.read));
        rows.retain(|row| row.agreement.is_difference() && !decisions.takes_row(entry, &row.row));
        facts.retain(|fact| fact.agreement.is_difference() && !decisions.is_taken(&fact.fact));
        for (id, because) in &decisions.keep {
            ensure!(!because.trim().is_empty(), "--because needs a reason for keeping `{id}`");
            let of_rows = rows.iter_mut().map(|it| (canonicalize_row_id(&it.row), &mut it.agreement, &mut it.because));
            let of_facts = facts.iter_mut().map(|it| (it.fact.clone(), &mut it.agreement, &mut it.because));
            let Some((_, agreement, reason)) = of_rows.chain(of_facts).find(|(it, ..)| it == id) else {
                bail!("--keep {id}: the tool does not disagree with a record there, so there is nothing to overrule");
            };
            (*agreement, *reason) = (Agreement::Overruled, Some(because.clone()));
        }
        Ok(Self { entry, proposal, decisions, rows, facts })
    }

    pub fn has_conflicts(&self) -> bool {
        let agreements = self.rows.iter().map(|row| row.agreement).chain(self.facts.iter().map(|fact| fact.agreement));
        agreements.into_iter().any(|agreement| agreement == Agreement::Differs)
    }

    /// The citations that the merge leaves in place, and that a new pin would vouch for.
    pub fn list_retained_citations(&self) -> Vec<&'a Citation> {
        let is_rewritten = |citation: &Citation| {
            citation.note.as_ref().is_some_and(|note| note.contains(SIGNATURE))
                && (citation.claim == "metadata.sdk" && self.proposal.read.sdk.is_some()
                    || self.is_draft(&citation.claim) && self.get_writable_row(&citation.claim).is_some())
        };
        let is_settled = |citation: &Citation| self.decisions.is_taken(&citation.claim) || is_rewritten(citation);
        self.entry.citations.iter().filter(|citation| !is_settled(citation)).collect()
    }

    /// The merge that a write would make, without checking whether the retained citations allow the pin to move.
    pub fn preview(self) -> MergeResult {
        match &self.proposal.read.commit {
            None if self.entry.pin.is_some() => {
                let read = self.proposal.read;
                self.keep_pin(read)
            }
            Some(commit)
                if self.has_conflicts()
                    && self.entry.pin.as_ref().is_some_and(|pin| pin.commit.is_some())
                    && !self.entry.is_pinned_at(&commit.id) =>
            {
                self.keep_pin(&AnalysisReport::default())
            }
            _ => self.advance_pin(),
        }
    }

    /// Merges and moves the pin to the commit that was read.
    pub fn advance_pin(self) -> MergeResult {
        let mut merged = self.apply_rows(None);
        self.update_pin(&mut merged);
        self.finish(merged)
    }

    /// Merges, and leaves the pin where `pinned` was read. Only what is also true there is added.
    pub fn keep_pin(self, pinned: &AnalysisReport) -> MergeResult {
        let merged = self.apply_rows(Some(pinned));
        self.finish(merged)
    }

    fn is_draft(&self, id: &str) -> bool {
        self.entry.replay.is_draft(layout::get_value(&self.entry.value, &split_row_id(id)))
    }

    /// The derived row that may be written at `id`: no difference stands there, and no status becomes `untested`.
    fn get_writable_row(&self, id: &str) -> Option<&'a Row> {
        let row = self.proposal.read.row(&canonicalize_row_id(id))?;
        let check = RowCheck::new(self.entry, self.proposal.read, id);
        let is_settled = !check.agreement.is_difference() || self.decisions.takes_row(self.entry, id);
        let is_below_a_difference = self.entry.find_own_row(id).is_none()
            && self
                .rows
                .iter()
                .any(|it| split_revision(id).1.starts_with(&format!("{}.", canonicalize_row_id(&it.row))));
        let adds_information =
            row.status != Status::Untested || check.recorded == Status::Untested && self.is_draft(id);
        (is_settled && adds_information && !is_below_a_difference).then_some(row)
    }

    fn apply_rows(&self, pinned: Option<&AnalysisReport>) -> MergeResult {
        let (entry, read) = (self.entry, self.proposal.read);
        let mut merged = MergeResult { entry: entry.value.clone(), ..MergeResult::default() };
        // A row is not added below a parent that the entry spells in an older way.
        let has_renamed_parent = |id: &str| {
            id.rsplit_once('.')
                .is_some_and(|(parent, _)| entry.find_own_row(parent).is_some_and(|row| row.id != parent))
        };
        // Even an implied row is needed where the entry would inherit a top-level status in its place.
        let stated = read.rows.iter().filter(|row| read.is_entry_row(row) || entry.find_row(&row.row).is_some());
        let unrecorded =
            stated.map(|row| row.row.as_str()).filter(|id| entry.find_own_row(id).is_none() && !has_renamed_parent(id));
        for id in entry.rows.iter().map(|row| row.id.as_str()).chain(unrecorded) {
            let Some(row) = self.get_writable_row(id) else { continue };
            let recorded = entry.find_row(id).map_or(Status::Untested, |row| row.status);
            let get_pinned_status =
                |pinned: &AnalysisReport| pinned.row(&canonicalize_row_id(id)).map(|row| row.status);
            let top = || layout::get_status(&merged.entry, &split_row_id(split_revision(id).1));
            let stated = entry.find_own_row(id).map(|row| row.status).or_else(top);
            let is_taken = self.decisions.takes_row(entry, id) && stated != Some(row.status);
            let is_added = recorded == Status::Untested && row.status != Status::Untested;
            let is_redundant = row.status == Status::Unsupported
                && !stated.is_some_and(Status::is_supported)
                && has_unsupported_parent(&merged.entry, id);
            if is_added && !is_taken && is_redundant {
                continue;
            }
            if is_taken || is_added && pinned.is_none_or(|pinned| get_pinned_status(pinned) == Some(row.status)) {
                if self.write_row(&mut merged, id, row, true) {
                    (if is_added { &mut merged.added } else { &mut merged.taken }).push(id.into());
                }
            } else if pinned.is_none()
                && entry.find_own_row(id).is_some()
                && self.write_row(&mut merged, id, row, false)
            {
                merged.refreshed.push(id.into());
            }
        }
        self.write_open_revisions(&mut merged);
        self.write_facts(&mut merged, pinned.is_none());
        merged
    }

    /// A top-level status holds on every revision, so one that was just set is limited where the read is undecided.
    fn write_open_revisions(&self, merged: &mut MergeResult) {
        for row in self.proposal.read.iter_entry_rows().filter(|row| row.status == Status::Untested) {
            let (Some(_), top) = split_revision(&row.row) else { continue };
            let is_set = merged.added.iter().chain(&merged.taken).any(|id| canonicalize_row_id(id) == top);
            if is_set && self.entry.find_own_row(&row.row).is_none() {
                self.write_row(merged, &row.row, row, true);
            }
        }
    }

    /// A draft is replaced. A person's row keeps its words and records, and gains the tool's records only with a new
    /// status or where it cites no source. Returns whether anything changed.
    fn write_row(&self, merged: &mut MergeResult, id: &str, row: &Row, sets_status: bool) -> bool {
        let keys = split_row_id(id);
        let old = layout::get_value(&merged.entry, &keys).clone();
        if old.is_boolean() && !sets_status {
            return false;
        }
        if layout::is_boolean_row(&keys) {
            return sets_status && layout::set_boolean_row(&mut merged.entry, &keys, row.status);
        }
        let mut new = self.proposal.build_row(row, id);
        let is_draft = self.entry.replay.is_draft(&old) || compute_digest(&old).is_none() && sets_status;
        let old_records = old["evidence"].as_array().map(Vec::as_slice).unwrap_or_default();
        let is_cited = [id, split_revision(id).1].iter().any(|row| !self.entry.find_row_citations(row).is_empty());
        if !is_draft && !sets_status && is_cited {
            return false;
        }
        let records = merge_records(old_records, &new["evidence"], is_draft);
        if let Some(fields) = new.as_object_mut() {
            fields.retain(|key, _| key == "status" && sets_status || key == "notes" && is_draft);
            if !records.is_empty() || !old_records.is_empty() {
                fields.insert("evidence".into(), records.into());
            }
        }
        if sets_status && !is_draft && old["notes"].is_string() {
            merged.to_reword.push(id.into());
        }
        let repeated = self.proposal.repeat_parents(&mut merged.entry, id);
        merged.drafted.extend(repeated.iter().filter_map(compute_digest));
        layout::set_fields(layout::ensure_row(&mut merged.entry, &keys), new);
        let new = layout::get_value(&merged.entry, &keys);
        merged.drafted.extend(compute_digest(new).filter(|_| is_draft));
        *new != old
    }

    fn write_facts(&self, merged: &mut MergeResult, advances: bool) {
        let sdk = self.proposal.build_sdk();
        let old_sdk = &self.entry.value["metadata"]["sdk"];
        if let Some(sdk) = sdk.as_ref().filter(|_| old_sdk.is_null() && advances) {
            layout::set_value(&mut merged.entry, &["metadata", "sdk"], sdk.clone());
            merged.added.push("metadata.sdk".into());
        }
        for (fact, mut derived) in list_derived_facts(self.proposal.read) {
            let recorded = layout::get_value(&merged.entry, &split_row_id(fact));
            if fact == GRANT_TYPES {
                derived = self.merge_grant_types(recorded);
            }
            let is_applicable = fact != GRANT_TYPES || is_oauth_supported(&merged.entry);
            let is_added = advances && is_applicable && (recorded.is_null() || *recorded == json!([]));
            if is_added || self.decisions.is_taken(fact) && *recorded != derived {
                layout::set_value(&mut merged.entry, &split_row_id(fact), derived);
                (if is_added { &mut merged.added } else { &mut merged.taken }).push(fact.into());
            }
        }
        let Some(sdk) = sdk else { return };
        if merged.taken.iter().any(|fact| fact.starts_with("metadata.sdk.")) {
            for key in ["language", "official", "pinsProtocolVersion"].into_iter().filter(|key| !sdk[key].is_null()) {
                layout::set_value(&mut merged.entry, &["metadata", "sdk", key], sdk[key].clone());
            }
        }
        if merged.taken.iter().any(|fact| fact == "metadata.sdk.name") {
            // What the read does not replace describes the previous SDK.
            if let Some(fields) = merged.entry["metadata"]["sdk"].as_object_mut() {
                let release_keys = ["declared", "resolved", "patched", "pinsProtocolVersion"];
                fields.retain(|key, _| !release_keys.contains(&key.as_str()) || !sdk[key].is_null());
            }
            layout::set_value(&mut merged.entry, &["metadata", "sdk", "patched"], sdk["patched"].clone());
            merged.to_reword.extend(old_sdk["notes"].is_string().then(|| "metadata.sdk".into()));
        }
        if let Some(old) = old_sdk["evidence"].as_array().filter(|old| advances && old.iter().any(is_signed)) {
            let records = merge_records(old, &sdk["evidence"], true);
            layout::set_value(&mut merged.entry, &["metadata", "sdk", "evidence"], records.into());
        }
    }

    /// The `recorded` grants that the read does not refute, then the others that it proves.
    fn merge_grant_types(&self, recorded: &Value) -> Value {
        let read = self.proposal.read;
        let is_refuted = |grant: &String| {
            read.row(&format!("{GRANT_TYPES}.{grant}")).is_some_and(|it| it.status == Status::Unsupported)
        };
        let kept = collect_strings(recorded).into_iter().filter(|grant| !is_refuted(grant));
        kept.chain(read.grant_types.iter().cloned()).collect::<IndexSet<_>>().into_iter().collect()
    }

    fn update_pin(&self, MergeResult { entry, removed_paths, .. }: &mut MergeResult) {
        let Some(source) = self.proposal.build_source() else { return };
        let old = &self.entry.value["metadata"]["source"];
        let moves = !self.entry.is_pinned_at(source["checkedCommit"].as_str().unwrap_or_default());
        let mut paths = collect_strings(&old["paths"]);
        removed_paths.extend(paths.extract_if(.., |path| self.proposal.is_missing_path(path)));
        if !moves && *entry == self.entry.value && removed_paths.is_empty() {
            return;
        }
        for (key, value) in source.as_object().cloned().into_iter().flatten() {
            let is_maintainer_owned = matches!(key.as_str(), "repo" | "ref") && old.is_object();
            if moves && !is_maintainer_owned {
                layout::set_value(entry, &["metadata", "source", &key], value);
            }
        }
        for file in &self.proposal.read.paths {
            if !paths.iter().any(|watched| is_within(file, watched.trim_end_matches('/'))) {
                paths.push(file.clone());
            }
        }
        layout::set_value(entry, &["metadata", "source", "paths"], paths.into());
        if moves {
            layout::set_value(entry, &["metadata", "lastVerified"], json!(self.proposal.today));
        }
    }

    /// Records how to repeat the read. An overrule whose difference is gone goes with it.
    fn finish(self, mut merged: MergeResult) -> MergeResult {
        let (read, old) = (self.proposal.read, &self.entry.replay);
        if read.kind != self.entry.kind {
            layout::set_value(&mut merged.entry, &["kind"], json!(read.kind));
        }
        let mut replay = ReplayMetadata { scope: read.scope.clone(), ..old.clone() };
        let commit = |entry: &Value| entry["metadata"]["source"]["checkedCommit"].clone();
        let is_of_pin = read
            .commit
            .as_ref()
            .map_or(self.entry.pin.is_none(), |it| self.entry.is_pinned_at(&it.id) || commit(&merged.entry) == it.id);
        let is_undecided = |id: &str| read.row(id).is_some_and(|row| row.status == Status::Untested);
        replay.overrules.retain(|id, _| (!is_of_pin || is_undecided(id)) && !self.decisions.is_taken(id));
        let of_rows = self.rows.iter().map(|it| (canonicalize_row_id(&it.row), it.derived.to_string(), &it.because));
        let of_facts = self.facts.iter().map(|it| (it.fact.clone(), it.derived.clone(), &it.because));
        for (id, derived, because) in of_rows.chain(of_facts) {
            replay.overrules.extend(because.clone().map(|because| (id, Overrule { derived, because })));
        }
        let is_drafted =
            |row: &Value| old.is_draft(row) || compute_digest(row).is_some_and(|it| merged.drafted.contains(&it));
        if merged.entry != self.entry.value || replay != *old || old.version == 0 {
            replay.set_drafts(&merged.entry, is_drafted);
            let ReplayMetadata { version, tool, .. } = ReplayMetadata::current();
            layout::set_value(
                &mut merged.entry,
                &["metadata", REPLAY_KEY],
                json!(ReplayMetadata { version, tool, ..replay }),
            );
        }
        MergeResult { rows: self.rows, facts: self.facts, ..merged }
    }
}

impl MergeDecisions {
    /// Checks that each name is a row or fact that the read decides. `metadata.sdk` stands for each of its facts.
    pub fn validate_row_ids(&self, read: &AnalysisReport) -> Result<()> {
        let facts: Vec<&str> =
            list_derived_facts(read).into_iter().map(|(fact, _)| fact).chain(["metadata.sdk"]).collect();
        for id in self.take.iter().chain(self.keep.iter().map(|(id, _)| id)) {
            match read.row(id) {
                Some(row) => ensure!(row.status != Status::Untested, "the tool cannot decide `{id}`; edit it by hand"),
                None if facts.contains(&id.as_str()) => {}
                None => {
                    return Err(build_unknown_name_error(
                        "row",
                        id,
                        read.rows.iter().map(|row| row.row.as_str()).chain(facts),
                    ));
                }
            }
        }
        match self.keep.iter().find(|(id, _)| self.is_taken(id)) {
            Some((id, _)) => bail!("`{id}` is given to both --take and --keep; choose one"),
            None => Ok(()),
        }
    }

    /// Taking a row also takes it on each revision for which the entry has no row of its own.
    fn takes_row(&self, entry: &Entry, id: &str) -> bool {
        self.is_taken(id) || entry.find_own_row(id).is_none() && self.is_taken(split_revision(id).1)
    }

    fn is_taken(&self, id: &str) -> bool {
        let id = canonicalize_row_id(id);
        self.take.iter().any(|taken| *taken == id || taken == "metadata.sdk" && id.starts_with("metadata.sdk."))
    }
}

/// `old` with the tool's `new` records, which `replace` its earlier ones. One that is only newer keeps its date.
fn merge_records(old: &[Value], new: &Value, replace: bool) -> Vec<Value> {
    let new = new.as_array().map(Vec::as_slice).unwrap_or_default();
    let same = |a: &Value, b: &Value| ["commit", "path", "note", "source", "at"].iter().all(|key| a[key] == b[key]);
    let kept = old.iter().filter(|record| !(replace && is_signed(record)) || new.iter().any(|it| same(it, record)));
    kept.chain(new.iter().filter(|record| !old.iter().any(|it| same(it, record)))).cloned().collect()
}

/// Whether a row above `id` is `unsupported` on the revision of `id`, which already says the same of its children.
fn has_unsupported_parent(entry: &Value, id: &str) -> bool {
    let (keys, top_level_keys) = (split_row_id(id), split_row_id(split_revision(id).1));
    let prefix_length = keys.len() - top_level_keys.len();
    (1..top_level_keys.len()).any(|depth| {
        let status = layout::get_status(entry, &keys[..prefix_length + depth]);
        status.or_else(|| layout::get_status(entry, &top_level_keys[..depth])) == Some(Status::Unsupported)
    })
}

fn is_oauth_supported(entry: &Value) -> bool {
    layout::get_status(entry, &["authentication", "oauth"]).is_some_and(Status::is_supported)
}
