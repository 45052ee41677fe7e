//! One read as its table, card and page all present it.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::excerpt::Excerpt;
use super::link::Permalinks;
use super::text::{self, DIM, LINK, Text, WIDTH};
use crate::catalog::Catalog;
use crate::grade::{AnalysisReport, Evidence, Role, Row, RowGap, Sdk, SourceRange, Status, split_revision};
use crate::registry::split_row_id;
use crate::source::Snapshot;

/// A read with what it was made from.
pub struct ReportContext<'a> {
    /// The client's id in the registry.
    pub id: &'a str,
    /// The repository's URL, the package, or else the path that the user gave.
    pub origin: &'a str,
    pub read: &'a AnalysisReport,
    pub snapshot: &'a Snapshot,
    pub catalog: &'a Catalog,
}

/// What `read --format json` prints.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReadJson<'a> {
    /// The client's id in the registry.
    id: &'a str,
    /// The full id, or null for a plain directory or a package.
    commit: Option<&'a str>,
    commit_date: Option<&'a str>,
    #[serde(flatten)]
    read: &'a AnalysisReport,
}

/// One line of the capability matrix.
pub struct OutlineLine<'a> {
    pub id: &'a str,
    /// The last part of the id.
    pub name: &'a str,
    pub depth: usize,
    /// `None` for a group, such as `transports`.
    pub row: Option<&'a Row>,
    /// The same row on each revision where it differs.
    pub revision_overrides: Vec<&'a Row>,
}

impl OutlineLine<'_> {
    /// Its name where there is little room.
    pub fn format_label(&self) -> String {
        if self.depth == 0 {
            format_title(self.name)
        } else {
            self.name.trim_start_matches("io.modelcontextprotocol/").into()
        }
    }
}

impl<'a> ReportContext<'a> {
    pub fn to_json(&self) -> ReadJson<'a> {
        let commit = self.read.commit.as_ref();
        ReadJson { id: self.id, commit: self.commit(), commit_date: commit.map(|c| c.date.as_str()), read: self.read }
    }

    pub fn commit(&self) -> Option<&'a str> {
        self.read.commit.as_ref().map(|commit| commit.id.as_str())
    }

    pub fn build_permalinks(&self) -> Option<Permalinks> {
        Permalinks::from_report(self.read)
    }

    /// The revision that the top-level rows describe.
    pub fn revision(&self) -> Option<&'a str> {
        self.read.rows.first().map(|row| row.revision.as_str())
    }

    /// The newest revision of each era that the client speaks, the newer era first.
    pub fn list_revisions(&self) -> Vec<&'a str> {
        let mut spoken: Vec<&str> = self.read.protocol_versions.iter().rev().map(String::as_str).collect();
        spoken.dedup_by_key(|revision| self.catalog.protocol.get_era(revision));
        let graded = self.read.rows.iter().map(|row| row.revision.as_str());
        let mut seen = BTreeSet::new();
        graded.chain(spoken).filter(|revision| seen.insert(*revision)).collect()
    }

    /// The facts of the card's first table, as label and value.
    pub fn summarize_facts(&self) -> Vec<(&'static str, String)> {
        let read = self.read;
        let commit = read.commit.as_ref().map_or_else(
            || "none: these files are not a commit, so no commit is cited".into(),
            |commit| format!("{} of {}", text::shorten_commit(&commit.id), text::truncate_to_date(&commit.date)),
        );
        let kind = format!("{}{}", read.kind, if read.kind_inferred { " (inferred; --kind sets it)" } else { "" });
        let mut facts = vec![
            ("Source", self.origin.to_owned()),
            ("Commit", commit),
            ("Scope", read.scope.join(", ")),
            ("Kind", if read.rows.is_empty() { String::new() } else { kind }),
            ("Wire names", read.wire_names.join(", ")),
            ("SDK", read.sdk.as_ref().map(describe_sdk).unwrap_or_default()),
            ("Prefers", read.preferred_protocol_version.clone().unwrap_or_default()),
            ("Speaks", read.protocol_versions.join(", ")),
        ];
        facts.retain(|(_, value)| !value.is_empty());
        facts
    }

    /// The top-level rows as a tree, each group before its first row.
    pub fn build_outline(&self) -> Vec<OutlineLine<'a>> {
        let (top, others): (Vec<&Row>, Vec<&Row>) = self
            .read
            .rows
            .iter()
            .filter(|row| !self.read.is_implied(row))
            .partition(|row| split_revision(&row.row).0.is_none());
        let lines = build_outline(top.iter().map(|row| row.row.as_str())).into_iter().map(|(id, name, depth)| {
            let elsewhere = others.iter().copied().filter(|other| split_revision(&other.row).1 == id).collect();
            OutlineLine { id, name, depth, row: self.read.row(id), revision_overrides: elsewhere }
        });
        lines.collect()
    }

    /// How many top-level rows have each status that occurs.
    pub fn count_statuses(&self) -> Vec<(Status, usize)> {
        let top =
            || self.read.rows.iter().filter(|row| split_revision(&row.row).0.is_none() && !self.read.is_implied(row));
        let counts = text::STATUSES.map(|status| (status, top().filter(|row| row.status == status).count()));
        counts.into_iter().filter(|(_, rows)| *rows > 0).collect()
    }

    /// At most `limit` lines of `range`, with their context.
    pub fn build_excerpt(&self, range: &SourceRange, limit: u32) -> Option<Excerpt> {
        Some(Excerpt::new(&self.snapshot.read_text(&range.file)?, range.line..=range.end, limit))
    }
}

/// The evidence that proves `row`. With no chain, an absence has a search record instead, and an abstention its gaps.
pub fn get_proof(row: &Row) -> &[Evidence] {
    if row.chain.is_empty() && row.gaps.is_empty() && row.status != Status::Unsupported {
        &row.evidence
    } else {
        &row.chain
    }
}

/// The gaps of `row`, as citations.
pub fn cite_gaps(row: &Row) -> Vec<Evidence> {
    let cite = |gap: &RowGap| Evidence { path: gap.path.clone(), role: Role::Lead, note: format!("{} gap", gap.kind) };
    row.gaps.iter().map(cite).collect()
}

/// The id, last key and depth of each of `ids` and of the groups that hold them, each below its parent.
fn build_outline<'a>(ids: impl IntoIterator<Item = &'a str>) -> Vec<(&'a str, &'a str, usize)> {
    let mut lines: Vec<(&str, &str, usize)> = Vec::new();
    for id in ids {
        let (mut parent_length, mut index) = (0, lines.len());
        for (depth, key) in split_row_id(id).into_iter().enumerate() {
            let prefix = &id[..parent_length + key.len()];
            parent_length = prefix.len() + 1;
            let position = lines.iter().position(|line| line.0 == prefix).unwrap_or_else(|| {
                lines.insert(index, (prefix, key, depth));
                index
            });
            index = position + 1 + lines[position + 1..].iter().take_while(|line| line.2 > depth).count();
        }
    }
    lines
}

/// The name of a top-level row, a group or a language as the registry's cards print it.
pub fn format_title(name: &str) -> String {
    match name {
        "jsonSchema" => "JSON Schema".into(),
        "typescript" => "TypeScript".into(),
        "csharp" => "C#".into(),
        "bonusFeatures" => "Beyond the spec".into(),
        _ => name.chars().take(1).flat_map(char::to_uppercase).chain(name.chars().skip(1)).collect(),
    }
}

/// `mcp 2.0.0 · declares ==2.0.0 · official Python SDK · unpatched`.
fn describe_sdk(sdk: &Sdk) -> String {
    let language = format_title(&sdk.language);
    if sdk.name == crate::catalog::NO_SDK {
        return format!("none · hand-written in {language}");
    }
    let newer = if sdk.newer_than_catalog { ", the newest known" } else { "" };
    let parts = [
        Some(sdk.resolved.as_ref().map_or_else(|| sdk.name.clone(), |v| format!("{} {v}", sdk.name))),
        sdk.declared.as_ref().map(|declared| format!("declares {declared}")),
        sdk.read_as.as_ref().filter(|_| sdk.read_as != sdk.resolved).map(|v| format!("read as {v}{newer}")),
        Some(if sdk.official { format!("official {language} SDK") } else { format!("{language} library") }),
        Some(if sdk.patched { "patched" } else { "unpatched" }.into()),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// `file:line`, as a terminal link where the commit has a page.
pub fn format_range(read: &AnalysisReport, range: &SourceRange) -> Text {
    Text::styled(LINK, range)
        .with_link(Permalinks::from_report(read).map(|links| links.build_range_url(range)).as_deref())
}

/// Adds the location and note of `evidence`, on one line if they fit.
pub fn write_citation(out: &mut Text, indent: usize, read: &AnalysisReport, evidence: &Evidence) {
    out.pad_to(indent).append(&format_range(read, &evidence.path));
    if out.width() + 2 + Text::plain(&evidence.note).width() <= WIDTH {
        out.push_line(DIM, format_args!("  {}", evidence.note));
    } else {
        out.push_newline().push_wrapped(indent + 2, DIM, &evidence.note);
    }
}
