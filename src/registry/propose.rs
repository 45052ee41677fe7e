//! A read, written the way that the registry records one.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use super::layout::{self, split_row_id};
use super::profile::{ClientProfile, is_open_source};
use super::replay::SIGNATURE;
use super::{
    Citation, CitedPart, CitedSelector, Entry, LineRange, REPLAY_KEY, Registry, ReplayMetadata, Repo, format_today,
};
use crate::grade::{AnalysisReport, Evidence, GRANT_TYPES, Row, SourceRange, split_revision};
use crate::manifest::{Manifests, Package};
use crate::paths::{is_within, resolve_relative_path};
use crate::source::{Ecosystem, PackageRelease, Snapshot};
use crate::syntax::definitions::Definitions;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum CiteStyle {
    /// file:10-20
    #[default]
    Lines,
    /// file:Class.method
    Symbols,
}

impl CiteStyle {
    /// The style of most of the entry's citations, else of most of the registry's.
    pub fn detect(registry: &Registry, entry: Option<&Entry>) -> Self {
        let vote = |citation: &Citation| match citation.cited.parts[0].selector {
            CitedSelector::Names(_) if citation.is_own() => 1,
            CitedSelector::Lines(_) if citation.is_own() => -1,
            _ => 0,
        };
        let margin: i64 = match entry.iter().flat_map(|entry| &entry.citations).map(vote).sum() {
            0 => registry.iter_citations().map(vote).sum(),
            margin => margin,
        };
        if margin > 0 { Self::Symbols } else { Self::Lines }
    }
}

pub struct Proposal<'a> {
    pub id: &'a str,
    pub read: &'a AnalysisReport,
    /// The clone's remote, else the repository that the manifests name.
    pub repo: Option<Repo>,
    /// The package that was read, if it was one.
    pub release: Option<&'a PackageRelease>,
    /// The branch to follow.
    pub branch: Option<String>,
    /// The client's home page, if the user gave one.
    pub url: Option<String>,
    pub style: CiteStyle,
    pub today: String,
    snapshot: &'a Snapshot,
    /// The client's own package and the one at the root, in that order unless the root's has the client's name.
    packages: Vec<Package>,
    definitions: RefCell<FxHashMap<String, Option<Definitions>>>,
}

impl<'a> Proposal<'a> {
    pub fn new(id: &'a str, read: &'a AnalysisReport, snapshot: &'a Snapshot) -> Self {
        let manifests = Manifests::new(snapshot, crate::languages::is_shipped);
        let ecosystem = read
            .sdk
            .as_ref()
            .and_then(|sdk| sdk.language.parse().ok())
            .map_or(Ecosystem::Npm, crate::languages::Language::ecosystem);
        let files = read.clients.iter().take(1).map(|client| client.path.file.as_str()).chain([""]);
        let mut packages: Vec<Package> =
            files.filter_map(|file| manifests.find_nearest_package(file, ecosystem).cloned()).collect();
        packages.sort_by_key(|package| package.name.as_deref().and_then(|name| name.rsplit('/').next()) != Some(id));
        let named = packages.iter().filter_map(|package| package.repository.as_deref());
        let repo = read.repo.as_deref().into_iter().chain(named).find_map(Repo::parse_lenient);
        let (style, definitions) = Default::default();
        Self {
            id,
            read,
            repo,
            release: None,
            branch: None,
            url: None,
            style,
            today: format_today(),
            snapshot,
            packages,
            definitions,
        }
    }

    /// The whole entry. It lacks whichever values cannot be had.
    pub fn build_entry(&self) -> Value {
        let (read, profile) = (self.read, ClientProfile::new(self.snapshot, &self.packages));
        let homepage = self.packages.iter().filter_map(|package| package.homepage.as_ref()).find(|url| is_web_url(url));
        let mut entry = remove_nulls(json!({
            "title": profile.find_text(|package| &package.name).as_deref().unwrap_or(self.id),
            "clientInfoNames": read.wire_names,
            "url": self.url.as_ref().or(homepage).or(self.repo.as_ref().map(|repo| &repo.home)),
            "description": profile.find_text(|package| &package.description),
            "category": profile.detect_category(read.kind),
            "kind": read.kind,
            "platforms": profile.detect_platforms(),
            "protocolVersions": read.protocol_versions,
            "preferredProtocolVersion": read.preferred_protocol_version,
        }));
        for row in read.iter_entry_rows() {
            let keys = split_row_id(&row.row);
            if layout::is_boolean_row(&keys) {
                layout::set_boolean_row(&mut entry, &keys, row.status);
            } else {
                self.repeat_parents(&mut entry, &row.row);
                layout::set_fields(layout::ensure_row(&mut entry, &keys), self.build_row(row, &row.row));
            }
        }
        if !read.grant_types.is_empty() {
            layout::set_value(&mut entry, &split_row_id(GRANT_TYPES), json!(read.grant_types));
        }
        let mut replay = ReplayMetadata { scope: read.scope.clone(), ..ReplayMetadata::current() };
        replay.set_drafts(&entry, |_| true);
        let license = profile.detect_license();
        entry["metadata"] = remove_nulls(json!({
            "vendor": profile.detect_vendor(),
            "openSource": license.as_deref().and_then(is_open_source),
            "license": license,
            "sourceUrl": self.repo.as_ref().map(|repo| &repo.home),
            "lastVerified": self.today,
            "source": self.build_source(),
            "sdk": self.build_sdk(),
            REPLAY_KEY: replay,
        }));
        entry
    }

    /// `metadata.source`, which needs both a repository and a commit.
    pub(super) fn build_source(&self) -> Option<Value> {
        let (repo, commit) = self.repo.as_ref().zip(self.read.commit.as_ref())?;
        Some(remove_nulls(json!({
            "repo": repo.to_clone_uri(),
            "ref": self.branch,
            "checkedCommit": commit.id,
            "commitDate": commit.date,
            "checkedAt": self.today,
            "paths": self.read.paths,
        })))
    }

    /// Whether `path`, an item of `metadata.source.paths`, names nothing at the commit. A glob is not checked.
    pub(super) fn is_missing_path(&self, path: &str) -> bool {
        let Some(path) = resolve_relative_path("", path).filter(|path| !path.contains('*')) else { return false };
        let overlaps = |submodule: &String| is_within(&path, submodule) || is_within(submodule, &path);
        !self.snapshot.files().iter().any(|file| is_within(&file.path, &path))
            && !self.snapshot.submodules.iter().any(overlaps)
    }

    pub(super) fn build_sdk(&self) -> Option<Value> {
        let sdk = self.read.sdk.as_ref()?;
        let revision = self.read.rows.first().map(|row| row.revision.as_str());
        Some(remove_nulls(json!({
            "name": sdk.name,
            "language": sdk.language,
            "official": sdk.official,
            "declared": sdk.declared,
            "resolved": sdk.resolved,
            "patched": sdk.patched,
            "pinsProtocolVersion": sdk.pins_protocol_version,
            "evidence": self.build_records(&sdk.evidence, revision),
        })))
    }

    /// The status, notes and evidence of `row`, to stand at `id`, which may be on another revision.
    pub(super) fn build_row(&self, row: &Row, id: &str) -> Value {
        let question = row.question.iter().filter(|question| !row.reason.contains(*question));
        let inferred = row.describe_inference().map(|inference| format!("Inferred: {inference}"));
        let notes: Vec<&str> = [&row.reason].into_iter().chain(question).chain(&inferred).map(String::as_str).collect();
        let evidence = self.build_records(&row.evidence, split_revision(id).0.or(Some(&row.revision)));
        remove_nulls(json!({ "status": row.status, "notes": notes.join(" ").trim(), "evidence": evidence }))
    }

    /// Another revision's row is reached through its parents, which repeat their top-level status. Gives those added.
    pub(super) fn repeat_parents(&self, entry: &mut Value, id: &str) -> Vec<Value> {
        let (keys, mut added) = (split_row_id(id), Vec::new());
        for (parent_keys, status) in layout::list_unstated_parents(entry, &keys) {
            let parent = parent_keys.join(".");
            let derived = self.read.row(&parent).filter(|row| row.status == status);
            let fields = derived.map_or_else(|| json!({ "status": status }), |row| self.build_row(row, &parent));
            layout::set_fields(layout::ensure_row(entry, parent_keys), fields.clone());
            added.push(fields);
        }
        added
    }

    fn build_records(&self, evidence: &[Evidence], at: Option<&str>) -> Option<Vec<Value>> {
        let source = self.release.map(PackageRelease::to_string).or(self.repo.as_ref().map(|repo| repo.name.clone()));
        let prefix = self.release.map(|it| format!("{} {}. ", it.name(), it.version())).unwrap_or_default();
        let mut notes_by_path = Map::new();
        for link in evidence {
            let notes = notes_by_path.entry(self.format_citation(&link.path)).or_insert(json!([]));
            notes.as_array_mut()?.push(link.note.trim_end_matches('.').into());
        }
        let record = |(path, notes): (String, Value)| {
            remove_nulls(json!({
                "tier": "read",
                "at": at.filter(|at| !at.is_empty()),
                "source": source.as_deref().unwrap_or(self.id),
                "date": self.today,
                "commit": self.get_short_commit(),
                "path": path,
                "note": format!("{prefix}{SIGNATURE}: {}.", super::collect_strings(&notes).join("; ")),
            }))
        };
        Some(notes_by_path.into_iter().map(record).collect()).filter(|records: &Vec<_>| !records.is_empty())
    }

    /// The commit, as citations spell it.
    pub fn get_short_commit(&self) -> Option<&str> {
        self.read.commit.as_ref().and_then(|commit| commit.id.get(..8))
    }

    /// Formats `range` as a citation's `path`.
    pub fn format_citation(&self, range: &SourceRange) -> String {
        if self.style == CiteStyle::Lines {
            return range.to_string();
        }
        let mut definitions = self.definitions.borrow_mut();
        let parse = || Definitions::parse(&range.file, &self.snapshot.read_text(&range.file)?);
        let definitions = definitions.entry(range.file.clone()).or_insert_with(parse);
        let lines = LineRange { start: range.line, end: range.end.max(range.line) };
        CitedPart::from_symbols(&range.file, &[lines], definitions.as_ref()).to_string()
    }
}

pub fn is_web_url(url: &str) -> bool {
    url.strip_prefix("https://").or(url.strip_prefix("http://")).is_some_and(|rest| {
        !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_graphic() && !br#""<>\^`{|}"#.contains(&byte))
    })
}

/// An object without its null members.
fn remove_nulls(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}
