//! Whether a merge may move an entry's pin to the commit that was read.

use anyhow::{Context, Result};

use super::stale::Comparison;
use crate::catalog::Catalog;
use crate::grade::AnalysisReport;
use crate::registry::{Citation, Entry, Merge};
use crate::source::Source;

/// Why a pin cannot move.
#[derive(Debug)]
pub struct RepinBlocker {
    pub pin: String,
    pub reason: String,
    /// The citations that need review.
    pub citations: Vec<Citation>,
}

impl RepinBlocker {
    pub fn from_conflicts(pin: String) -> Self {
        Self { pin, reason: "the differences above are not settled".into(), citations: Vec::new() }
    }
}

/// Checks the citations that `merge` keeps, as `repin` would.
pub fn find_repin_blocker(
    entry: &Entry,
    merge: &Merge,
    source: &Source,
    read: &AnalysisReport,
    catalog: &Catalog,
) -> Result<Option<RepinBlocker>> {
    let head = read.commit.as_ref().context("the read has no commit")?;
    let pin = entry.pin.as_ref().and_then(|pin| pin.commit.clone());
    let Some(pin) = pin.filter(|_| !entry.is_pinned_at(&head.id)) else { return Ok(None) };
    let standing = merge.list_retained_citations();
    let client = Comparison::new(entry, source, catalog, &standing, &[])?.compare_at(head);
    let blocking =
        client.citations.iter().filter(|it| !it.get_state().is_fresh() && !it.is_behind_pin && !client.is_behind);
    let citations: Vec<Citation> = blocking.map(|tracked| tracked.citation.clone()).collect();
    let reason = match client.failure {
        _ if client.is_behind => "the commit that was read is older".into(),
        Some(failure) if !citations.is_empty() => failure,
        _ if !citations.is_empty() => "cited code has changed; review it with `stale`, then `repin --accept`".into(),
        _ if merge.has_conflicts() => return Ok(Some(RepinBlocker::from_conflicts(pin))),
        _ => return Ok(None),
    };
    Ok(Some(RepinBlocker { pin, reason, citations }))
}
