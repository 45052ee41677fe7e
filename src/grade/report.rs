//! The result of a read.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use crate::analysis::GapKind;
use crate::index::ReadSet;
use crate::source::Commit;

/// The id of the list that the grants' rows form in an entry.
pub const GRANT_TYPES: &str = "authentication.oauth.grantTypes";

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AnalysisReport {
    /// `None` for a plain directory or a package.
    #[serde(skip)]
    pub commit: Option<Commit>,
    pub repo: Option<String>,
    pub kind: Kind,
    /// The kind was guessed from the manifests.
    pub kind_inferred: bool,
    /// The `--path` arguments.
    pub scope: Vec<String>,
    /// The clients found, the main one first. With none, `rows` is empty and `notices` says why.
    pub clients: Vec<Client>,
    /// The main client's SDK.
    pub sdk: Option<Sdk>,
    pub wire_names: Vec<String>,
    /// Oldest first.
    pub protocol_versions: Vec<String>,
    pub preferred_protocol_version: Option<String>,
    /// The OAuth grants that the client uses, as the registry's `grantTypes` spells them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub grant_types: Vec<String>,
    /// Every top-level row in the registry's order, then the rows that differ on another revision.
    pub rows: Vec<Row>,
    pub findings: Vec<Finding>,
    pub leads: Vec<Lead>,
    /// The files that the evidence rests on, sorted.
    pub paths: Vec<String>,
    /// Files that could not be read, and so prove no absence.
    pub skipped: Vec<Skipped>,
    /// Assumptions and limits that the user should know of, a sentence each.
    pub notices: Vec<String>,
    /// The verdict on each match that was examined.
    #[serde(skip)]
    pub matches: Vec<Evidence>,
    #[serde(skip)]
    pub read_set: ReadSet,
}

impl AnalysisReport {
    /// The row with this id. For a revision with no row of its own, that of a later revision, else the top-level one.
    pub fn row(&self, id: &str) -> Option<&Row> {
        let (revision, top) = split_revision(id);
        let find_override = |revision: &str| {
            self.rows.iter().find(|row| {
                let (own, name) = split_revision(&row.row);
                name == top && own.is_some_and(|own| own >= revision)
            })
        };
        revision.and_then(find_override).or_else(|| self.rows.iter().find(|row| row.row == top))
    }

    /// Whether `row` is a detail that only repeats its parent, which is `unsupported` or `untested`. Another revision's
    /// row is implied only if the top-level one is, whose status it would otherwise inherit.
    pub fn is_implied(&self, row: &Row) -> bool {
        let parents = ["authentication.oauth", "extensions.io.modelcontextprotocol/tasks", super::RESULT_ROW];
        let (revision, id) = split_revision(&row.row);
        let detail =
            parents.into_iter().find_map(|parent| id.strip_prefix(parent).filter(|rest| rest.starts_with('.')));
        let parent = detail.and_then(|detail| self.row(row.row.strip_suffix(detail)?));
        !row.status.is_supported()
            && !id.ends_with(".outputSchema")
            && parent.is_some_and(|parent| parent.status == row.status)
            && revision.and_then(|_| self.row(id)).is_none_or(|top| self.is_implied(top))
    }

    /// Whether an entry holds `row` as a row.
    pub fn is_entry_row(&self, row: &Row) -> bool {
        !self.is_implied(row) && parse_grant_type(&row.row).is_none()
    }

    /// The rows that an entry holds as rows.
    pub fn iter_entry_rows(&self) -> impl Iterator<Item = &Row> {
        self.rows.iter().filter(|row| self.is_entry_row(row))
    }

    /// The grants whose rows are supported.
    pub fn list_grant_types(&self) -> Vec<String> {
        let supported = self.rows.iter().filter(|row| row.status.is_supported());
        supported.filter_map(|row| Some(row.row.strip_prefix(GRANT_TYPES)?.strip_prefix('.')?.to_owned())).collect()
    }
}

/// The grant that the row `id` is about, on any revision. An entry lists it in [`GRANT_TYPES`], and has no such row.
pub fn parse_grant_type(id: &str) -> Option<&str> {
    split_revision(id).1.strip_prefix(GRANT_TYPES)?.strip_prefix('.')
}

/// The id of `row` on another revision than the top-level one.
pub fn format_revision_row_id(revision: &str, row: &str) -> String {
    format!("byProtocolVersion.{revision}.{row}")
}

/// The inverse of [`format_revision_row_id`].
pub fn split_revision(id: &str) -> (Option<&str>, &str) {
    let split = id.strip_prefix("byProtocolVersion.").and_then(|rest| rest.split_once('.'));
    split.map_or((None, id), |(revision, row)| (Some(revision), row))
}

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::EnumString,
    strum::VariantNames,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Kind {
    #[default]
    Host,
    Framework,
    Adapter,
    Sdk,
}

/// Ordered from the least support to the most.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    Unsupported,
    Untested,
    OptIn,
    Partial,
    Full,
}

impl Status {
    pub fn is_supported(self) -> bool {
        self >= Self::OptIn
    }

    /// `partial` and `opt-in` agree, since older entries have no `opt-in`.
    pub fn agrees_with(self, other: Self) -> bool {
        self == other || [self, other].iter().all(|status| matches!(status, Self::OptIn | Self::Partial))
    }
}

/// A run of lines in a file, counted from 1. Written `file:line` or `file:line-end`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, JsonSchema)]
#[schemars(with = "String")]
pub struct SourceRange {
    pub file: String,
    pub line: u32,
    pub end: u32,
}

impl fmt::Display for SourceRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        if self.end > self.line { write!(f, "-{}", self.end) } else { Ok(()) }
    }
}

impl Serialize for SourceRange {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for SourceRange {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let range = text.rsplit_once(':').and_then(|(file, lines)| {
            let (line, end) = lines.split_once('-').unwrap_or((lines, lines));
            Some(Self { file: file.to_owned(), line: line.parse().ok()?, end: end.parse().ok()? })
        });
        range.ok_or_else(|| serde::de::Error::custom(format!("`{text}` is not `file:line` or `file:line-end`")))
    }
}

/// One link of a chain.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub path: SourceRange,
    pub role: Role,
    /// What the place shows, as a phrase: "sends tools/list".
    pub note: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    /// A use of the SDK, or a message that a hand-written client sends.
    Surface,
    /// Where a callback or an option is handed over.
    Wiring,
    Handler,
    /// A condition, or the default that decides it.
    Guard,
    Caller,
    Manifest,
    /// Looks like evidence and is not.
    NearMiss,
    /// A place for a reader to look.
    Lead,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    /// Dotted: `roots.listChanged`, `extensions.io.modelcontextprotocol/ui`, `byProtocolVersion.2025-11-25.roots`.
    pub row: String,
    pub revision: String,
    pub status: Status,
    /// Why, in a sentence or two.
    pub reason: String,
    /// The status rests on a receiver that is not traced, whose member only the SDK defines, or on a tool's result
    /// that is traced only in part.
    pub inferred: bool,
    /// The one to four places that a reviewer needs first. For an absence, where the client is built.
    pub evidence: Vec<Evidence>,
    /// The whole proof, from the surface to a live caller.
    pub chain: Vec<Evidence>,
    /// For an `unsupported` or `untested` row.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<SearchRecord>,
    /// For an `untested` row: what a reader must settle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// For an `untested` row: the status that is proved, and the best that is not refuted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bounds: Option<[Status; 2]>,
    /// For an `untested` row: why its bounds differ.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<RowGap>,
    /// For an absence: the conditions that keep its code from running.
    #[serde(skip)]
    pub gates: Vec<Evidence>,
}

impl Row {
    pub fn new(id: &str, revision: &str, status: Status) -> Self {
        Self {
            row: id.to_owned(),
            revision: revision.to_owned(),
            status,
            reason: String::new(),
            inferred: false,
            evidence: Vec::new(),
            chain: Vec::new(),
            receipt: None,
            question: None,
            bounds: None,
            gaps: Vec::new(),
            gates: Vec::new(),
        }
    }

    /// Says that the row's reason and chain are another revision's, if it stands in for the row `id`.
    pub fn describe_other_revision(&self, id: &str) -> Option<String> {
        let revision = split_revision(id).0.filter(|revision| *revision != self.revision)?;
        Some(format!(
            "The read gives the same status on {revision}. It keeps only the reason and the chain for {}, \
             which may name messages that {revision} lacks.",
            self.revision
        ))
    }

    /// What is not traced, if the status is inferred.
    pub fn describe_inference(&self) -> Option<&'static str> {
        self.inferred.then_some(match self.row.starts_with(super::RESULT_ROW) && !self.row.ends_with("outputSchema") {
            true => "the result could not be traced all the way from the request to a model.",
            false => "the receiver could not be traced to the SDK.",
        })
    }

    /// Makes the row `untested`, because `gap` leaves its status between `bounds`.
    pub fn abstain(&mut self, bounds: [Status; 2], gap: RowGap, question: String) {
        self.status = Status::Untested;
        self.reason = format!("The analysis does not settle it: {} or {}.", bounds[0], bounds[1]);
        self.evidence = vec![Evidence { path: gap.path.clone(), role: Role::Lead, note: gap.kind.to_string() }];
        (self.bounds, self.question) = (Some(bounds), Some(question));
        self.gaps.insert(0, gap);
    }
}

/// A place where the analysis could neither prove nor refute a step.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RowGap {
    pub kind: GapKind,
    pub path: SourceRange,
}

/// The search behind an absence.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SearchRecord {
    pub searched_for: Vec<String>,
    pub files_searched: usize,
    /// Each with the reason it was rejected as its note.
    pub near_misses: Vec<Evidence>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub kind: FindingKind,
    pub rows: Vec<String>,
    pub message: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FindingKind {
    ModernFirst,
    EraGated,
    DeadHandler,
    DeclaredNotServed,
    ConditionalDeclaration,
    AheadOfSdk,
    NotModelInitiated,
    SinglePage,
    DisplacedField,
}

/// Places for a question that needs a reader. It carries no status.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Lead {
    /// Dotted like a row: `tools.result.structuredContent`.
    pub topic: String,
    pub question: String,
    pub evidence: Vec<Evidence>,
}

/// A place where the repository builds an MCP client.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Client {
    pub path: SourceRange,
    /// The directory of its package, which `--path` takes.
    pub package: String,
    /// `none` if hand-written.
    pub sdk: String,
    pub version: Option<String>,
}

/// The library that the client's own code calls, as the registry's `metadata.sdk` records it.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Sdk {
    /// `none` for a hand-written client.
    pub name: String,
    /// `python`, `typescript`, `rust`, `go`, `csharp` or `java`.
    pub language: String,
    pub official: bool,
    pub declared: Option<String>,
    /// Only from a lockfile.
    pub resolved: Option<String>,
    /// The release whose surfaces and revisions the read used.
    pub read_as: Option<String>,
    /// The client's release is newer than any in the catalog.
    pub newer_than_catalog: bool,
    pub patched: bool,
    /// The preferred revision, when the SDK decides it.
    pub pins_protocol_version: Option<String>,
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Skipped {
    pub file: String,
    pub reason: String,
}
