//! What `verify` and `stale` leave to do, as one ranked list behind the Markdown, GitHub and SARIF formats.
//!
//! Only a [`WorkItemKind`] holds the tool's own words. Every string may come from a client or a registry, and stays text.

pub mod annotations;
pub mod markdown;
pub mod sarif;

use std::collections::HashSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::audit::stale::Priority;
use crate::digest::compute_digest;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WorkList {
    /// What was checked, a line for each client or file.
    pub summary: Vec<String>,
    pub items: Vec<WorkItem>,
}

/// One unit of review.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct WorkItem {
    /// Stable across runs, for as long as the problem exists.
    pub id: String,
    pub kind: WorkItemKind,
    /// A `low` item is collapsed in a report. It still needs a verdict.
    #[serde(default)]
    pub priority: Priority,
    /// The client, note or file that it is about.
    pub subject: String,
    /// The location or the row.
    pub title: String,
    /// Why, and what rests on it, a line each.
    pub details: Vec<String>,
    pub diff: Option<String>,
    /// A permalink to the code.
    pub url: Option<String>,
    /// The locations to annotate, the primary one first.
    pub locations: Vec<AnnotationLocation>,
    /// It predates `--changed-since`, or the tracking issue had it already.
    pub known: bool,
}

/// A file of the repository that the workflow runs in.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct AnnotationLocation {
    /// From the repository's root.
    pub file: String,
    /// The first and the last line.
    pub lines: Option<(u32, u32)>,
}

impl AnnotationLocation {
    pub fn from_line(file: impl Into<String>, line: u32) -> Self {
        Self { file: file.into(), lines: Some((line, line)) }
    }
}

/// The category of an item, most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum WorkItemKind {
    MalformedFile,
    BrokenCitation,
    RowDiffers,
    FactDiffers,
    RowChanged,
    FactChanged,
    Released,
    CodeChanged,
    RelatedCodeChanged,
    Unchecked,
    Rederived,
    /// Informational: no action is needed.
    Notice,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    Error,
    Warning,
    Notice,
}

impl WorkItemKind {
    pub fn get_heading(self) -> &'static str {
        match self {
            Self::MalformedFile => "The file cannot be read",
            Self::BrokenCitation => "The citation is broken",
            Self::RowDiffers => "The row differs from the source",
            Self::FactDiffers => "The recorded fact differs from the source",
            Self::RowChanged => "The row changed",
            Self::FactChanged => "The SDK, wire name or revision changed",
            Self::Released => "A release contains what the claim calls unreleased",
            Self::CodeChanged => "The code changed, and the source cannot settle the claim",
            Self::RelatedCodeChanged => "Related code changed",
            Self::Unchecked => "The check could not be made",
            Self::Rederived => "The code changed, and the row still derives the same",
            Self::Notice => "Also worth knowing",
        }
    }

    pub fn get_severity(self) -> Severity {
        match self {
            Self::MalformedFile | Self::BrokenCitation | Self::RowDiffers | Self::FactDiffers => Severity::Error,
            Self::RowChanged | Self::FactChanged => Severity::Error,
            Self::Released | Self::CodeChanged | Self::RelatedCodeChanged | Self::Unchecked => Severity::Warning,
            Self::Rederived | Self::Notice => Severity::Notice,
        }
    }
}

impl WorkItem {
    /// Creates an item whose `id` is a hash of `kind`, `subject` and `title`.
    pub fn new(kind: WorkItemKind, subject: impl Into<String>, title: impl Into<String>) -> Self {
        let (subject, title) = (subject.into(), title.into());
        let id = compute_digest(&format!("{kind}\n{subject}\n{title}"));
        Self {
            id,
            kind,
            priority: Priority::High,
            subject,
            title,
            details: vec![],
            diff: None,
            url: None,
            locations: vec![],
            known: false,
        }
    }

    /// Adds `more`, such as a claim and a commit, to the hash in `id`.
    pub fn with_discriminator(self, more: &str) -> Self {
        Self { id: compute_digest(&format!("{}\n{more}", self.id)), ..self }
    }

    pub fn is_collapsed(&self) -> bool {
        self.priority == Priority::Low || self.kind == WorkItemKind::Rederived
    }

    pub fn get_severity(&self) -> Severity {
        if self.is_collapsed() { Severity::Notice } else { self.kind.get_severity() }
    }

    /// Items with equal keys are listed under one heading, and a smaller key comes first.
    pub fn get_group_key(&self) -> (bool, bool, WorkItemKind) {
        (self.is_collapsed(), self.known, self.kind)
    }

    /// Returns the heading of a group of `count` items such as this one.
    pub fn format_group_heading(&self, count: usize) -> String {
        let is_low = self.is_collapsed() && !matches!(self.kind, WorkItemKind::Rederived | WorkItemKind::Notice);
        let (priority, age) = (if is_low { ", low priority" } else { "" }, if self.known { ", as before" } else { "" });
        format!("{}{priority}{age} ({count})", self.kind.get_heading())
    }

    /// The subject and title, then the details, a line each.
    fn format_message(&self) -> String {
        let lines = [format!("{}: {}", self.subject, self.title)].into_iter().chain(self.details.iter().cloned());
        lines.map(super::text::escape_line).collect::<Vec<_>>().join("\n")
    }
}

impl WorkList {
    /// Appends another run's list, without the items whose `id` is already present.
    pub fn merge_list(&mut self, other: Self) {
        let ids: HashSet<String> = self.items.iter().map(|item| item.id.clone()).collect();
        self.items.extend(other.items.into_iter().filter(|item| !ids.contains(&item.id)));
        self.summary.extend(other.summary);
    }

    pub fn mark_known(&mut self, ids: &HashSet<String>) {
        for item in &mut self.items {
            item.known |= ids.contains(&item.id);
        }
    }

    /// The items that someone must act on.
    pub fn iter_open_items(&self) -> impl Iterator<Item = &WorkItem> {
        self.items.iter().filter(|item| item.kind != WorkItemKind::Notice)
    }

    /// Sorts by priority, then new items before known ones, then by kind.
    pub fn get_ranked_items(&self) -> Vec<&WorkItem> {
        let mut items: Vec<&WorkItem> = self.items.iter().collect();
        items.sort_by_key(|item| item.get_group_key());
        items
    }
}
