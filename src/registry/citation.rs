//! A source location that supports a claim, from an evidence record, a note or a card.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::{CitedPath, RegistryLocation, Repo};
use crate::source::{Ecosystem, PackageRelease};

#[derive(Debug, Clone)]
pub struct Citation {
    /// The entry's id. For a note: the client whose repository is cited, else the first that the note lists, if any.
    pub client: String,
    /// A row's id as the registry spells it, `metadata.sdk`, or a note's id.
    pub claim: String,
    pub target: CitationTarget,
    /// As cited: 7 to 40 digits, if the registry is valid.
    pub commit: Option<String>,
    /// As the registry spells it.
    pub path: String,
    pub cited: CitedPath,
    /// A note source's `title`.
    pub title: Option<String>,
    /// An evidence record's `note`, or the sentence of a source read.
    pub note: Option<String>,
    /// The line of its `path`.
    pub location: RegistryLocation,
    pub holder: CitationHolder,
}

/// Whose code is cited.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum CitationTarget {
    /// The client's own repository. Only these citations move with the client.
    Own(Repo),
    Package(PackageRelease),
    /// A third repository.
    Other(Repo),
    /// Neither a package nor a repository that may be fetched. Holds the text that names it.
    Unknown(String),
}

/// What holds a citation, which is where an edit to it goes.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum CitationHolder {
    /// An evidence record, by its JSON Pointer in the file of entries.
    Record(String),
    /// A source of the note that `claim` names, by its index.
    NoteSource(usize),
    /// A code span of the source read that `claim` names, by its index among the note's citations.
    Prose(usize),
    /// A card or a rendered note.
    Page,
}

impl Citation {
    /// The citation in a `read` evidence record of a client whose repository is `own`.
    pub(super) fn from_record(record: &Value, own: Option<&Repo>, language: Option<&str>) -> Option<Self> {
        let text = |key: &str| record[key].as_str();
        let source = text("source").unwrap_or_default();
        let mut citation =
            Self::parse_common_fields(record).filter(|_| text("tier").is_none_or(|tier| tier == "read"))?;
        let own = own.filter(|own| own.matches_source(source));
        let package = text("url").and_then(parse_release_url).or_else(|| parse_release_spec(source)).or_else(|| {
            parse_release_prose(text("note")?, &[source, &citation.cited.parts[0].file, language.unwrap_or_default()])
        });
        match (package, own) {
            (Some(package), _) if citation.commit.is_none() => citation.target = CitationTarget::Package(package),
            (_, Some(own)) => citation.target = CitationTarget::Own(own.clone()),
            _ => citation
                .set_external_target(text("url").filter(|url| Repo::parse_page_url(url).is_some()).unwrap_or(source)),
        }
        Some(citation)
    }

    /// The citation in a source of a note about `clients`. A source that is only a link holds none.
    /// `repos` lists each entry's id and repository.
    pub(super) fn from_note_source(source: &Value, clients: &[String], repos: &[(&String, &Repo)]) -> Option<Self> {
        let mut citation = Self::parse_common_fields(source)?;
        let url = source["url"].as_str().unwrap_or_default();
        let repo = Repo::parse(url);
        let owner = repos.iter().find(|(id, own)| clients.contains(id) && repo.as_ref() == Some(own));
        citation.client = owner.map(|(id, _)| *id).or(clients.first()).cloned().unwrap_or_default();
        let package = parse_release_url(url)
            .or_else(|| parse_release_prose(citation.title.as_deref()?, &[url, &citation.cited.parts[0].file]));
        match (package, owner.map(|(_, own)| *own)) {
            (Some(package), _) if citation.commit.is_none() => citation.target = CitationTarget::Package(package),
            (_, Some(own)) => citation.target = CitationTarget::Own(own.clone()),
            _ => citation.set_external_target(url),
        }
        Some(citation)
    }

    fn parse_common_fields(record: &Value) -> Option<Self> {
        let text = |key: &str| match &record[key] {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };
        let commit = text("commit");
        let path = text("path").or_else(|| commit.as_ref().map(|_| String::new()))?;
        Some(Self {
            client: String::new(),
            claim: String::new(),
            target: CitationTarget::Unknown(String::new()),
            commit,
            cited: CitedPath::parse(&path),
            path,
            title: text("title"),
            note: text("note"),
            location: RegistryLocation::default(),
            holder: CitationHolder::Page,
        })
    }

    /// Sets `target` to the repository at `address`. A commit URL supplies a missing `commit`.
    fn set_external_target(&mut self, address: &str) {
        let page = Repo::parse_page_url(address);
        if let Some((_, rev)) = page.as_ref().filter(|(_, rev)| is_commit(rev) && !address.contains("/pull/")) {
            self.commit.get_or_insert_with(|| (*rev).to_owned());
        }
        let repo = page.map(|(repo, _)| repo).or_else(|| Repo::parse(address));
        self.target = repo.map_or_else(|| CitationTarget::Unknown(address.into()), CitationTarget::Other);
    }

    pub fn is_own(&self) -> bool {
        matches!(self.target, CitationTarget::Own(_))
    }

    /// Whether it cites a client's code without saying where that is, as a note copied from the site does.
    pub fn is_unattributed(&self) -> bool {
        self.holder == CitationHolder::Page && self.target == CitationTarget::Unknown(String::new())
    }

    /// Takes a citation that names no third repository or package to be of this client's code.
    pub fn attribute_to(&mut self, client: &str, repos: &[(&String, &Repo)]) {
        if self.is_own() || self.is_unattributed() {
            let repo = repos.iter().find(|(id, _)| *id == client).map(|(_, repo)| *repo);
            self.target = repo.cloned().map_or(CitationTarget::Unknown(String::new()), CitationTarget::Own);
            self.client = client.into();
        }
    }

    pub fn is_in_note(&self) -> bool {
        matches!(self.holder, CitationHolder::NoteSource(_) | CitationHolder::Prose(_))
    }

    /// Whether it is in a source read, whose citations share one pin and move together.
    pub fn is_in_source_read(&self) -> bool {
        matches!(self.holder, CitationHolder::Prose(_))
    }
}

/// Whether `text` is a commit id as the registry writes them, and so cannot be taken for an option or an expression.
pub fn is_commit(text: &str) -> bool {
    (7..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

const NAME: &str = r"(?<name>(?:@[A-Za-z0-9][A-Za-z0-9_.-]*/)?[A-Za-z0-9][A-Za-z0-9_.-]*)";
const VERSION: &str = r"(?<version>[0-9]+(?:[.+-]?[0-9A-Za-z])*)";

pub(super) fn compile_pattern(source: &str) -> Regex {
    Regex::new(&source.replace("NAME", NAME).replace("VERSION", VERSION)).expect("a valid pattern")
}

/// Reads `pypi:NAME@VERSION` and its like.
fn parse_release_spec(text: &str) -> Option<PackageRelease> {
    static SPEC: LazyLock<Regex> = LazyLock::new(|| compile_pattern("^(?<kind>pypi|npm|crate):NAME@VERSION$"));
    build_release(&SPEC.captures(text.contains(':').then_some(text)?)?, &[])
}

fn parse_release_url(url: &str) -> Option<PackageRelease> {
    static PAGE: LazyLock<Regex> = LazyLock::new(|| {
        compile_pattern("^https://[^/]+/(?<kind>project|package|crates?)/NAME/(?:v/)?VERSION(?:[/#?]|$)")
    });
    build_release(&PAGE.captures(url)?, &[])
}

/// Reads prose that opens with a name and a version. The first of `ecosystem_hints` that names an ecosystem decides it.
fn parse_release_prose(prose: &str, ecosystem_hints: &[&str]) -> Option<PackageRelease> {
    static PREFIX: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"^`?NAME`?(?: v?|@|==)VERSION"));
    build_release(&PREFIX.captures(prose).filter(|found| found["version"].contains('.'))?, ecosystem_hints)
}

fn build_release(found: &regex::Captures, ecosystem_hints: &[&str]) -> Option<PackageRelease> {
    let name = &found["name"];
    let stated = found.name("kind").map(|kind| kind.as_str()).or(name.starts_with('@').then_some("npm"));
    let ecosystem = stated.iter().chain(ecosystem_hints).find_map(|hint| match hint.rsplit(['/', '.']).next()? {
        "pypi" | "project" | "python" | "python-sdk" | "py" | "pyi" => Some(Ecosystem::Pypi),
        "npm" | "package" | "typescript" | "typescript-sdk" | "ts" | "js" | "mjs" | "cjs" => Some(Ecosystem::Npm),
        "crate" | "crates" | "rust" | "rust-sdk" | "rs" => Some(Ecosystem::Cargo),
        _ => None,
    })?;
    PackageRelease::new(ecosystem, name, &found["version"]).ok()
}

impl fmt::Display for CitationTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Own(repo) | Self::Other(repo) => f.write_str(&repo.name),
            Self::Package(package) => package.fmt(f),
            Self::Unknown(text) => f.write_str(text),
        }
    }
}
