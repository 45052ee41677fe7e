//! What this tool keeps in an entry's `metadata`, so that a later run reads and merges the same way.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::canonicalize_row_id;

/// In the `note` of every evidence record that this tool writes.
pub const SIGNATURE: &str = "Written by mcp-evidence";

/// The key of an entry's `metadata` that holds its `Replay`.
pub const REPLAY_KEY: &str = "mcp-evidence";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReplayMetadata {
    /// Of this object's layout.
    pub version: u32,
    /// The release of this tool that last changed the entry.
    pub tool: String,
    /// The `--path` arguments.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub scope: Vec<String>,
    /// By canonical row id, or by the dotted key of a fact.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub overrules: BTreeMap<String, Overrule>,
    /// A digest of each row's text as this tool wrote it. A row that matches none was edited manually.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub drafts: String,
}

/// A maintainer's decision to keep a record, which lasts while the tool still derives `derived`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Overrule {
    pub derived: String,
    pub because: String,
}

impl ReplayMetadata {
    pub const VERSION: u32 = 1;

    pub fn current() -> Self {
        Self { version: Self::VERSION, tool: env!("CARGO_PKG_VERSION").into(), ..Self::default() }
    }

    /// Why a maintainer keeps the record of a row or fact though the tool derives `derived`.
    pub fn find_overrule_reason(&self, row: &str, derived: impl ToString) -> Option<&str> {
        let overrule = self.overrules.get(&canonicalize_row_id(row)).filter(|it| it.derived == derived.to_string());
        overrule.map(|it| it.because.as_str())
    }

    /// Whether a row's notes, and those of its signed records, are still as this tool wrote them.
    pub fn is_draft(&self, row: &Value) -> bool {
        compute_digest(row).is_some_and(|digest| self.drafts.split(' ').any(|draft| draft == digest))
    }

    /// Records as drafts the rows below `entry` that `is_draft` accepts.
    pub(super) fn set_drafts(&mut self, entry: &Value, is_draft: impl Fn(&Value) -> bool) {
        let mut digests = BTreeSet::new();
        let mut pending = vec![entry];
        while let Some(row) = pending.pop() {
            pending.extend(row.as_object().into_iter().flat_map(|members| members.values()));
            if row.get("status").is_some() && is_draft(row) {
                digests.extend(compute_digest(row));
            }
        }
        self.drafts = Vec::from_iter(digests).join(" ");
    }
}

pub(super) fn is_signed(record: &Value) -> bool {
    record["note"].as_str().is_some_and(|note| note.contains(SIGNATURE))
}

/// Leaves out paths, commits and dates, which repinning changes.
pub(super) fn compute_digest(row: &Value) -> Option<String> {
    let signed = row["evidence"].as_array().into_iter().flatten().filter(|record| is_signed(record));
    let texts: Vec<&str> =
        [&row["notes"]].into_iter().chain(signed.map(|it| &it["note"])).filter_map(Value::as_str).collect();
    let hash = git2::Oid::hash_object(git2::ObjectType::Blob, texts.join("\n").as_bytes()).ok()?;
    (!texts.is_empty()).then(|| hash.to_string()[..8].to_owned())
}
