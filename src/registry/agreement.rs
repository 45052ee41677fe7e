//! Compares what an entry records with what a read derives.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Entry, RegistryLocation, canonicalize_row_id, collect_strings, layout, split_row_id};
use crate::grade::{AnalysisReport, Evidence, GRANT_TYPES, Status, split_revision};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Agreement {
    Agrees,
    Differs,
    /// It differs, and a maintainer chose to keep the record.
    Overruled,
    /// The record or the read does not say.
    Undecided,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct RowCheck {
    pub client: String,
    /// As the registry spells it.
    pub row: String,
    pub recorded: Status,
    /// `untested` too where the client could not be read.
    pub derived: Status,
    pub agreement: Agreement,
    /// The maintainer's reason for an overrule.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
    /// Why the tool derives its status, where the two differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The proof of the derived status, where the two differ.
    pub chain: Vec<Evidence>,
    pub location: RegistryLocation,
}

/// Something that an entry records beside its rows.
#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct FactCheck {
    pub client: String,
    /// Its dotted key in the entry: `metadata.sdk.resolved`.
    pub fact: String,
    pub recorded: String,
    pub derived: String,
    pub agreement: Agreement,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
    pub location: RegistryLocation,
}

impl Agreement {
    /// With the maintainer's reason, if a difference is overruled.
    fn classify(agrees: Option<bool>, entry: &Entry, id: &str, derived: impl ToString) -> (Self, Option<String>) {
        match (agrees, entry.replay.find_overrule_reason(id, derived)) {
            (None, _) => (Self::Undecided, None),
            (Some(true), _) => (Self::Agrees, None),
            (Some(false), None) => (Self::Differs, None),
            (Some(false), Some(because)) => (Self::Overruled, Some(because.into())),
        }
    }

    pub fn is_difference(self) -> bool {
        matches!(self, Self::Differs | Self::Overruled)
    }
}

impl RowCheck {
    /// A row that either side leaves out is `untested` there.
    pub fn new(entry: &Entry, read: &AnalysisReport, id: &str) -> Self {
        let (record, row) = (entry.find_row(id), read.row(&canonicalize_row_id(id)));
        let recorded = record.map_or(Status::Untested, |row| row.status);
        let derived = row.map_or(Status::Untested, |row| row.status);
        // `true` says that a feature is there, and nothing of its conditions.
        let is_coarse = record.is_some_and(|row| row.is_boolean && row.status == Status::Full)
            && matches!(derived, Status::OptIn | Status::Partial);
        let is_decided = recorded != Status::Untested && derived != Status::Untested && !is_coarse;
        let agrees = is_decided.then(|| recorded.agrees_with(derived));
        let (agreement, because) = Agreement::classify(agrees, entry, id, derived);
        let row = row.filter(|_| agreement.is_difference());
        Self {
            client: entry.id.clone(),
            row: id.into(),
            recorded,
            derived,
            agreement,
            because,
            reason: row.map(|row| match row.describe_other_revision(id) {
                Some(caveat) => format!("{caveat} {}", row.reason),
                None => row.reason.clone(),
            }),
            chain: row
                .map(|row| if row.chain.is_empty() { &row.evidence } else { &row.chain })
                .cloned()
                .unwrap_or_default(),
            location: record.map_or(&entry.location, |row| &row.location).clone(),
        }
    }
}

/// Every recorded row. Another revision's row is there only if it differs from the top-level one on either side.
pub fn compare_rows(entry: &Entry, read: &AnalysisReport) -> Vec<RowCheck> {
    let supported_revisions = collect_strings(&entry.value["protocolVersions"]);
    let is_implied = |id: &&str| {
        let is_supported =
            split_revision(id).0.is_some_and(|revision| supported_revisions.iter().any(|it| it == revision));
        is_supported && entry.find_own_row(id).is_none() && entry.find_row(id).is_some()
    };
    let implied = read.rows.iter().map(|row| row.row.as_str()).filter(is_implied);
    let ids = entry.rows.iter().map(|row| row.id.as_str()).chain(implied);
    let differs_from_top_level = |check: &RowCheck| match split_revision(&check.row) {
        (None, _) => true,
        (Some(_), top) => {
            let top = RowCheck::new(entry, read, top);
            (top.recorded, top.derived) != (check.recorded, check.derived)
        }
    };
    ids.map(|id| RowCheck::new(entry, read, id)).filter(differs_from_top_level).collect()
}

/// What a read derives beside its rows, by dotted key. What it could not tell is left out.
pub(super) fn list_derived_facts(read: &AnalysisReport) -> Vec<(&'static str, Value)> {
    let sdk = read.sdk.as_ref();
    let facts = [
        ("clientInfoNames", json!(read.wire_names)),
        ("protocolVersions", json!(read.protocol_versions)),
        ("preferredProtocolVersion", json!(read.preferred_protocol_version)),
        (GRANT_TYPES, json!(read.grant_types)),
        ("metadata.sdk.name", json!(sdk.map(|sdk| &sdk.name))),
        ("metadata.sdk.declared", json!(sdk.map(|sdk| &sdk.declared))),
        ("metadata.sdk.resolved", json!(sdk.map(|sdk| &sdk.resolved))),
    ];
    facts.into_iter().filter(|(_, value)| !format_fact(value).is_empty()).collect()
}

/// The facts that both sides state.
pub fn compare_facts(entry: &Entry, read: &AnalysisReport) -> Vec<FactCheck> {
    let check = |(fact, derived): (&str, Value)| {
        let recorded = layout::get_value(&entry.value, &split_row_id(fact));
        let agrees = compare_fact(fact, recorded, &derived, read);
        let (recorded, derived) = (format_fact(recorded), format_fact(&derived));
        let (agreement, because) = Agreement::classify(agrees, entry, fact, &derived);
        let (client, location) = (entry.id.clone(), entry.locate_keys(&split_row_id(fact)));
        FactCheck { client, fact: fact.into(), recorded, derived, agreement, because, location }
    };
    list_derived_facts(read).into_iter().map(check).filter(|check| !check.recorded.is_empty()).collect()
}

fn compare_fact(fact: &str, recorded: &Value, derived: &Value, read: &AnalysisReport) -> Option<bool> {
    let is_cargo = read.sdk.as_ref().is_some_and(|sdk| sdk.language == "rust");
    let normalize = |value: &Value| match fact {
        "metadata.sdk.declared" | "metadata.sdk.resolved" => normalize_requirement(&format_fact(value), is_cargo),
        _ => format_fact(value),
    };
    if normalize(recorded) == normalize(derived) {
        return Some(true);
    }
    // A repository's other clients may be on another SDK or release, and an entry records only one.
    let mut others = read.clients.iter().filter(|client| client.package != read.clients[0].package);
    let [recorded_set, derived_set] = [recorded, derived].map(|list| BTreeSet::from_iter(collect_strings(list)));
    match fact {
        // Traffic shows names that are put together at run time, so only a list with none in the source is wrong.
        "clientInfoNames" => {
            match collect_strings(recorded).iter().filter(|name| read.wire_names.contains(name)).count() {
                0 => Some(false),
                found => (found == collect_strings(recorded).len()).then_some(true),
            }
        }
        "metadata.sdk.name" => Some(read.clients.iter().any(|client| *recorded == client.sdk)),
        "metadata.sdk.resolved" => Some(others.any(|client| client.version.as_deref() == recorded.as_str())),
        // One side may list the revisions that the client names, and the other all that its SDK accepts.
        "protocolVersions" if read.sdk.as_ref().is_some_and(|sdk| sdk.name != crate::catalog::NO_SDK) => {
            let is_nested = recorded_set.is_subset(&derived_set) || derived_set.is_subset(&recorded_set);
            Some(is_nested && recorded_set.last() == derived_set.last())
        }
        // A read lists the grants that it proves, and proves no grant absent.
        GRANT_TYPES => (!derived_set.is_subset(&recorded_set)).then_some(false),
        // The requirement is elsewhere in the workspace, and the read has followed the reference.
        "metadata.sdk.declared" if ["catalog:", "workspace"].iter().any(|it| format_fact(recorded).starts_with(it)) => {
            None
        }
        "metadata.sdk.declared" => others.next().is_none().then_some(false),
        _ => Some(false),
    }
}

/// A fact as text. A list's order means nothing.
fn format_fact(value: &Value) -> String {
    let mut items = value.as_str().map_or_else(|| collect_strings(value), |text| vec![text.to_owned()]);
    items.sort();
    items.join(", ")
}

/// One spelling for equal requirements: without a trailing remark, spaces, `v` or Cargo's default `^`, and sorted.
fn normalize_requirement(text: &str, is_cargo: bool) -> String {
    let requirement = text.split_once(" (").map_or(text, |(requirement, _)| requirement).replace([' ', '(', ')'], "");
    let prefixes: &[char] = if is_cargo { &['v', '^'] } else { &['v'] };
    let clauses: BTreeSet<&str> = requirement.split(',').map(|clause| clause.trim_start_matches(prefixes)).collect();
    Vec::from_iter(clauses).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_requirements_have_one_spelling() {
        assert_eq!(normalize_requirement("<2.4, >=1.23", false), normalize_requirement(">=1.23,<2.4", false));
        assert_eq!(normalize_requirement("^3.9", true), normalize_requirement("3.9", true));
        assert_ne!(normalize_requirement("^3.9", false), normalize_requirement("3.9", false));
    }

    #[test]
    fn only_a_grant_that_the_record_lacks_differs() {
        let compare =
            |recorded| compare_fact(GRANT_TYPES, &recorded, &json!(["refresh_token"]), &AnalysisReport::default());
        assert_eq!(compare(json!(["refresh_token"])), Some(true));
        assert_eq!(compare(json!(["device_code", "refresh_token"])), None);
        assert_eq!(compare(json!(["device_code"])), Some(false));
    }
}
