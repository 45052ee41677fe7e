//! One client's entry: its rows, its citations, and what it takes to read the client the same way again.

use serde::Deserialize;
use serde_json::{Value, json};

use super::json::{self, JsonOutline};
use super::layout::{canonicalize_row_id, is_row_key, parse_status};
use super::{
    Citation, CitationHolder, CitationTarget, REPLAY_KEY, RegistryLocation, RegistryProblem, ReplayMetadata, Repo,
    SIGNATURE, TextFile,
};
use crate::grade::{Kind, Options, Status, split_revision};
use crate::source::PackageRelease;

const TIERS: &[&str] = &["read", "declared", "verified", "observed"];

#[derive(Debug, Clone)]
pub struct Entry {
    pub id: String,
    /// The whole entry.
    pub value: Value,
    pub location: RegistryLocation,
    /// Its `metadata.source`. A closed-source client has none.
    pub pin: Option<Pin>,
    pub kind: Kind,
    pub replay: ReplayMetadata,
    /// Every row that has a status, parents first, those of other revisions too.
    pub rows: Vec<RecordedRow>,
    pub citations: Vec<Citation>,
    outline: JsonOutline,
}

#[derive(Debug, Clone)]
pub struct Pin {
    /// `None` if `repo` is not an https or ssh address.
    pub repo: Option<Repo>,
    /// `ref`: the branch or tag to follow.
    pub branch: Option<String>,
    /// `checkedCommit`.
    pub commit: Option<String>,
    /// The files, directories and globs to watch.
    pub paths: Vec<String>,
}

#[derive(Debug, Clone)]
pub struct RecordedRow {
    /// Dotted, as the registry spells it. See [`canonicalize_row_id`].
    pub id: String,
    pub status: Status,
    /// It is an OAuth feature recorded as `true` (`full`) or `false` (`unsupported`).
    pub is_boolean: bool,
    pub notes: Option<String>,
    /// The `at` of its first evidence record.
    pub at: Option<String>,
    /// Its JSON Pointer inside the entry.
    pub pointer: String,
    /// The line of its status.
    pub location: RegistryLocation,
}

/// The strings of a JSON array.
pub fn collect_strings(value: &Value) -> Vec<String> {
    value.as_array().into_iter().flatten().filter_map(|item| item.as_str().map(String::from)).collect()
}

impl Entry {
    /// Returns the id and repository of each entry that records one.
    pub fn list_repos(entries: &[Self]) -> Vec<(&String, &Repo)> {
        entries.iter().filter_map(|entry| Some((&entry.id, entry.repo()?))).collect()
    }

    /// The entries of a file. An error inside one goes to `problems`, and the rest of that entry still counts.
    pub fn parse_all(file: &TextFile, problems: &mut Vec<RegistryProblem>) -> Result<Vec<Self>, RegistryProblem> {
        let (Value::Object(entries), outline) = json::parse_with_outline(file)? else {
            return Err(file.locate_line(1).into_problem("is not an object with one entry for each client id"));
        };
        let entries = entries.into_iter().zip(outline.members).filter(|((id, _), _)| !id.starts_with('$'));
        Ok(entries.map(|((id, value), outline)| Self::new(id, value, outline, file, problems)).collect())
    }

    pub(super) fn new(
        id: String,
        value: Value,
        outline: JsonOutline,
        file: &TextFile,
        problems: &mut Vec<RegistryProblem>,
    ) -> Self {
        let source = &value["metadata"]["source"];
        let text = |key: &str| source[key].as_str().map(String::from);
        let pin = source.is_object().then(|| Pin {
            repo: text("repo").and_then(|url| Repo::parse(&url)),
            branch: text("ref"),
            commit: text("checkedCommit"),
            paths: collect_strings(&source["paths"]),
        });
        let mut visitor = EntryVisitor {
            id: &id,
            file,
            own: pin.as_ref().and_then(|pin| pin.repo.as_ref()),
            language: value["metadata"]["sdk"]["language"].as_str(),
            rows: Vec::new(),
            citations: Vec::new(),
            problems,
        };
        if !value.is_object() {
            visitor.report_problem(&outline, "the entry is not an object");
        }
        visitor.visit_members(&value, &outline, &[], true);
        let metadata = outline.get_member("metadata");
        let kind = visitor.deserialize_optional(&value["kind"], outline.get_member("kind"));
        let replay: ReplayMetadata =
            visitor.deserialize_optional(&value["metadata"][REPLAY_KEY], metadata.get_member(REPLAY_KEY));
        if replay.version > ReplayMetadata::VERSION {
            visitor.report_problem(
                metadata.get_member(REPLAY_KEY),
                "a newer mcp-evidence wrote this entry; upgrade to check it",
            );
        }
        if !source["repo"].is_null() && visitor.own.is_none() {
            visitor.report_problem(
                metadata.get_member("source").get_member("repo"),
                "metadata.source.repo must be an https or ssh address",
            );
            for citation in visitor.citations.iter_mut().filter(|it| matches!(it.target, CitationTarget::Other(_))) {
                citation.target = CitationTarget::Unknown(text("repo").unwrap_or_default());
            }
        }
        let EntryVisitor { rows, citations, .. } = visitor;
        Self { id, location: file.locate_line(outline.line), value, pin, kind, replay, rows, citations, outline }
    }

    pub fn repo(&self) -> Option<&Repo> {
        self.pin.as_ref()?.repo.as_ref()
    }

    /// The package that this tool read, for an entry that has no repository to read.
    pub fn find_release(&self) -> Option<&PackageRelease> {
        let signed = self.citations.iter().filter(|it| it.note.as_ref().is_some_and(|note| note.contains(SIGNATURE)));
        signed.filter(|_| self.pin.is_none()).find_map(|citation| match &citation.target {
            CitationTarget::Package(release) => Some(release),
            _ => None,
        })
    }

    /// Whether `checkedCommit` is this full id, or short for it.
    pub fn is_pinned_at(&self, commit: &str) -> bool {
        self.pin.iter().flat_map(|pin| &pin.commit).any(|pin| super::is_commit(pin) && commit.starts_with(pin))
    }

    /// Whether the entry names code to read.
    pub fn has_source(&self) -> bool {
        self.pin.is_some() || self.find_release().is_some()
    }

    /// The options that repeat the entry's read. A language that is not analysed selects no binding.
    pub fn build_read_options(&self) -> Options {
        let language = self.value["metadata"]["sdk"]["language"].as_str().and_then(|name| name.parse().ok());
        Options { kind: Some(self.kind), paths: self.replay.scope.clone(), language, ..Options::default() }
    }

    /// The row with this id in any of its spellings, if the entry itself holds it.
    pub fn find_own_row(&self, id: &str) -> Option<&RecordedRow> {
        let canonical = canonicalize_row_id(id);
        let find = |predicate: &dyn Fn(&str) -> bool| self.rows.iter().find(|row| predicate(&row.id));
        find(&|it| it == id).or_else(|| find(&|it| canonicalize_row_id(it) == canonical))
    }

    /// As [`Self::find_own_row`], but a revision's row that is left out is the top-level one.
    pub fn find_row(&self, id: &str) -> Option<&RecordedRow> {
        self.find_own_row(id).or_else(|| self.find_own_row(split_revision(id).1))
    }

    /// The citations that a row rests on: its own, else those of its nearest ancestor that has any.
    pub fn find_row_citations(&self, row: &str) -> Vec<&Citation> {
        let of = |claim: &str| self.citations.iter().filter(|citation| citation.claim == claim).collect::<Vec<_>>();
        let ancestors = std::iter::successors(Some(row), |row| row.rsplit_once('.').map(|(parent, _)| parent));
        ancestors.map(of).find(|citations| !citations.is_empty()).unwrap_or_default()
    }

    /// Each item of `metadata.source.paths`, as a citation at the pin.
    pub fn list_watched_paths(&self) -> Vec<Citation> {
        let Some(Pin { repo: Some(repo), commit: Some(commit), paths, .. }) = &self.pin else { return Vec::new() };
        let keys = ["metadata", "source", "paths"];
        let cite = |path: &String| {
            let record = json!({ "source": repo.url, "commit": commit, "path": path });
            let citation = Citation::from_record(&record, Some(repo), None)?;
            Some(Citation {
                client: self.id.clone(),
                claim: keys.join("."),
                location: self.locate_keys(&keys),
                ..citation
            })
        };
        paths.iter().filter_map(cite).collect()
    }

    /// The line of the value at `keys`, or of the nearest one above it.
    pub fn locate_keys(&self, keys: &[&str]) -> RegistryLocation {
        let line = keys.iter().fold(&self.outline, |outline, key| outline.get_member(key)).line;
        RegistryLocation { file: self.location.file.clone(), line }
    }
}

/// Collects one entry's rows and citations.
struct EntryVisitor<'a> {
    id: &'a str,
    file: &'a TextFile,
    own: Option<&'a Repo>,
    language: Option<&'a str>,
    rows: Vec<RecordedRow>,
    citations: Vec<Citation>,
    problems: &'a mut Vec<RegistryProblem>,
}

impl EntryVisitor<'_> {
    fn report_problem(&mut self, outline: &JsonOutline, cause: impl std::fmt::Display) {
        self.problems.push(self.file.locate_line(outline.line).into_problem(format!("{}: {cause}", self.id)));
    }

    fn deserialize_optional<T: Default + for<'de> Deserialize<'de>>(
        &mut self,
        value: &Value,
        outline: &JsonOutline,
    ) -> T {
        Option::<T>::deserialize(value)
            .map_err(|error| self.report_problem(outline, error))
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    /// Finds the evidence at any depth below `value`, and the rows too if `may_hold_rows`.
    fn visit_members(&mut self, value: &Value, outline: &JsonOutline, keys: &[&str], may_hold_rows: bool) {
        for (key, member) in value.as_object().into_iter().flatten() {
            if key == "evidence" && (member.is_array() || may_hold_rows || keys == ["metadata", "sdk"]) {
                self.visit_evidence(value, outline, keys);
                continue;
            }
            let may_be_row = may_hold_rows && (is_row_key(keys, key) || key == "byProtocolVersion");
            let (outline, keys) = (outline.get_member(key), [keys, &[key]].concat());
            if may_be_row {
                self.visit_row(member, outline, &keys);
            }
            self.visit_members(member, outline, &keys, may_be_row);
        }
    }

    /// Records `value` as a row if it has a status.
    fn visit_row(&mut self, value: &Value, outline: &JsonOutline, keys: &[&str]) {
        let status = match value {
            Value::Object(_) => self.deserialize_optional(&value["status"], outline.get_member("status")),
            _ => parse_status(value, keys),
        };
        if let Some(status) = status {
            self.rows.push(RecordedRow {
                id: keys.join("."),
                status,
                is_boolean: value.is_boolean(),
                notes: value["notes"].as_str().map(String::from),
                at: value["evidence"][0]["at"].as_str().map(String::from),
                pointer: build_pointer(keys),
                location: self.file.locate_line(outline.get_member("status").line),
            });
        }
    }

    fn visit_evidence(&mut self, holder: &Value, outline: &JsonOutline, keys: &[&str]) {
        let outline = outline.get_member("evidence");
        let records = match &holder["evidence"] {
            Value::Null => return,
            Value::Array(records) if records.iter().all(Value::is_object) => records,
            _ => return self.report_problem(outline, "`evidence` is not a list of records"),
        };
        let pointer = json::join_pointer("", self.id) + &build_pointer(keys);
        for (index, (record, outline)) in records.iter().zip(&outline.members).enumerate() {
            if record["tier"].as_str().is_some_and(|tier| !TIERS.contains(&tier)) {
                self.report_problem(outline.get_member("tier"), format!("`tier` must be one of: {}", TIERS.join(", ")));
            }
            self.citations.extend(Citation::from_record(record, self.own, self.language).map(|citation| Citation {
                client: self.id.into(),
                claim: keys.join("."),
                location: self.file.locate_line(outline.get_member("path").line),
                holder: CitationHolder::Record(format!("{pointer}/evidence/{index}")),
                ..citation
            }));
        }
    }
}

fn build_pointer(keys: &[&str]) -> String {
    keys.iter().fold(String::new(), |parent, key| json::join_pointer(&parent, key))
}
