//! One claim with all that bears on it: its statuses, and the code that it cites.

use schemars::JsonSchema;
use serde::Serialize;

use super::cited::{CitedSource, ResolvedPart};
use super::clones::Clones;
use super::verify::CitationCheck;
use crate::grade::{AnalysisReport, SourceRange, Status, split_revision};
use crate::registry::{
    Agreement, Citation, CitationTarget, Entry, OverlayTier, Overlays, RowCheck, canonicalize_row_id,
};

#[derive(Debug, Serialize, JsonSchema)]
pub struct ClaimReport {
    pub client: String,
    /// A row's id or a note's.
    pub claim: String,
    /// The row's notes, or the note's title and summary.
    pub text: Vec<String>,
    /// The row, or those that the note is about.
    pub rows: Vec<RowStatuses>,
    pub citations: Vec<QuotedCitation>,
    /// Why the rows could not be derived.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unread: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct RowStatuses {
    pub row: String,
    pub recorded: Status,
    pub derived: Status,
    pub agreement: Agreement,
    /// Why the tool derives its status.
    pub reason: Option<String>,
    /// A maintainer's reason for keeping the record.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
    pub probe: Vec<ObservationGroup>,
    pub traffic: Vec<ObservationGroup>,
}

/// Records of an overlay that say the same.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ObservationGroup {
    /// Most runs of the probe carry none.
    pub status: Option<Status>,
    pub revision: Option<String>,
    pub records: usize,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct QuotedCitation {
    #[serde(flatten)]
    pub check: CitationCheck,
    /// The record's note, or the source's title.
    pub note: Option<String>,
    /// The page of the cited repository.
    pub repo: Option<String>,
    /// Files and directories that are cited whole.
    pub whole: Vec<String>,
    pub code: Vec<CodeExcerpt>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct CodeExcerpt {
    pub path: SourceRange,
    pub text: String,
}

impl RowStatuses {
    pub fn new(entry: &Entry, read: &AnalysisReport, overlays: &Overlays, id: &str) -> Self {
        let RowCheck { row, recorded, derived, agreement, because, .. } = RowCheck::new(entry, read, id);
        let id = canonicalize_row_id(id);
        let (revision, top) = split_revision(&id);
        let seen = |tier: OverlayTier| {
            let all = overlays
                .filter_by_client(&entry.id)
                .filter(|overlay| overlay.tier == tier)
                .flat_map(|it| &it.observations);
            let relevant = all.filter(|it| it.row == top && revision.is_none_or(|at| it.at.as_deref() == Some(at)));
            let mut statuses: Vec<_> = relevant.map(|it| (it.status, it.at.clone())).collect();
            statuses.sort();
            let groups = statuses.chunk_by(PartialEq::eq);
            groups
                .map(|it| ObservationGroup { status: it[0].0, revision: it[0].1.clone(), records: it.len() })
                .collect()
        };
        let reason = read.row(&id).map(|row| row.reason.clone());
        Self {
            row,
            recorded,
            derived,
            agreement,
            reason,
            because,
            probe: seen(OverlayTier::Probe),
            traffic: seen(OverlayTier::Traffic),
        }
    }
}

impl QuotedCitation {
    pub fn new(citation: &Citation, clones: &Clones) -> Self {
        let mut cited = CitedSource::open(citation, clones);
        cited.iter().for_each(|cited| cited.prefetch_blobs([citation]));
        let check = CitationCheck::new(citation, cited.as_mut());
        let (mut whole, mut code) = (Vec::new(), Vec::new());
        for part in &citation.cited.parts {
            match cited.as_mut().ok().and_then(|cited| cited.resolve_part(part).ok()) {
                Some(ResolvedPart::Lines(file, ranges)) => code.extend(ranges.into_iter().map(|lines| CodeExcerpt {
                    path: SourceRange { file: file.path.clone(), line: lines.start, end: lines.end },
                    text: file.get_lines(lines).collect::<Vec<_>>().join("\n"),
                })),
                Some(ResolvedPart::Exists) => whole.extend(part.normalize_path()),
                None => {}
            }
        }
        let repo = match &citation.target {
            CitationTarget::Own(repo) | CitationTarget::Other(repo) => Some(repo.home.clone()),
            _ => None,
        };
        Self { check, note: citation.note.clone().or_else(|| citation.title.clone()), repo, whole, code }
    }
}
