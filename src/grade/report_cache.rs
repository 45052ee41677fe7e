//! Keeps each report on disk, so that a read of an unchanged input analyses nothing.

use serde::{Deserialize, Serialize};

use super::reader::Options;
use super::report::{AnalysisReport, Evidence};
use crate::catalog::Catalog;
use crate::index::ReadSet;
use crate::source::{BlobId, Snapshot};

/// A report, with the fields that its JSON leaves out.
#[derive(Serialize, Deserialize)]
struct ReportRecord {
    report: AnalysisReport,
    matches: Vec<Evidence>,
    /// Indexed as `report.rows`.
    gates: Vec<Vec<Evidence>>,
    read_set: ReadSet,
}

/// Returns a hash of all that a report depends on: the build, the rules, the options and every path and blob.
pub fn hash_inputs(catalog: &Catalog, snapshot: &Snapshot, options: &Options) -> Option<BlobId> {
    let mut bytes =
        format!("{:?}", (env!("BUILD_HASH"), catalog.rules_hash, options, &snapshot.submodules)).into_bytes();
    let files = snapshot.files().iter().map(|file| (b'f', file));
    for (kind, file) in files.chain(snapshot.links().map(|link| (b'l', link))) {
        [&[kind], file.id.as_bytes(), file.path.as_bytes(), &[0]].iter().for_each(|part| bytes.extend(*part));
    }
    BlobId::hash_object(git2::ObjectType::Blob, &bytes).ok()
}

pub fn encode_report(report: &AnalysisReport) -> Option<Vec<u8>> {
    let record = ReportRecord {
        report: report.clone(),
        matches: report.matches.clone(),
        gates: report.rows.iter().map(|row| row.gates.clone()).collect(),
        read_set: report.read_set.clone(),
    };
    let bytes = serde_json::to_vec(&record).ok()?;
    debug_assert_eq!(format!("{:?}", decode_report(&bytes)), format!("{:?}", Some(report)));
    Some(bytes)
}

pub fn decode_report(bytes: &[u8]) -> Option<AnalysisReport> {
    let ReportRecord { mut report, matches, gates, read_set } = serde_json::from_slice(bytes).ok()?;
    report.rows.iter_mut().zip(gates).for_each(|(row, gates)| row.gates = gates);
    Some(AnalysisReport { matches, read_set, ..report })
}
