//! A research note.

use serde_json::{Value, json};

use super::front_matter::{FrontMatter, has_front_matter};
use super::{Citation, CitationHolder, Entry, RegistryLocation, RegistryProblem, TextFile, collect_strings};

#[derive(Debug, Clone)]
pub struct Note {
    pub id: String,
    pub file: TextFile,
    /// Dotted ids, as the note spells them.
    pub capabilities: Vec<String>,
    pub clients: Vec<String>,
    pub citations: Vec<Citation>,
    /// Set for a source read, which has no front matter.
    pub source_read_pin: Option<SourceReadPin>,
    front_matter: FrontMatter,
}

/// Whether a file among the notes is about the directory, or a template, and not a note.
pub(super) fn is_guide(file: &TextFile) -> bool {
    let name = file.name.rsplit('/').next().unwrap_or_default();
    name.starts_with('_') || name.starts_with(char::is_uppercase) && !has_front_matter(file)
}

/// The item of a `sources.json` that pins a source read.
#[derive(Debug, Clone)]
pub struct SourceReadPin {
    /// The `sources.json`, from the registry's root.
    pub index_file: String,
    pub key: String,
    /// The whole repository at the pinned commit.
    pub citation: Citation,
}

impl Note {
    /// `entries` tell which of its sources cite a client's own repository.
    pub fn parse(file: TextFile, entries: &[Entry]) -> Result<Self, RegistryProblem> {
        let front_matter = FrontMatter::parse(&file)?;
        let at = |pointer: &str| file.locate_line(front_matter.find_line(pointer).unwrap_or(1));
        let id = front_matter.value["id"]
            .as_str()
            .ok_or_else(|| at("/id").into_problem("its front matter has no `id`"))?
            .to_owned();
        for key in ["capabilities", "clients", "sources"] {
            if !matches!(front_matter.value[key], Value::Null | Value::Array(_)) {
                let cause = format!("malformed front matter: `{key}` must be a list, one indented `- item` a line");
                return Err(at(&format!("/{key}")).into_problem(cause));
            }
        }
        let clients = collect_strings(&front_matter.value["clients"]);
        let mut citations = Vec::new();
        for (index, source) in front_matter.value["sources"].as_array().into_iter().flatten().enumerate() {
            let item = at(&format!("/sources/{index}"));
            if !source["url"].is_string() {
                return Err(item.into_problem("malformed front matter: this source has no `url`"));
            }
            let location =
                front_matter.find_line(&format!("/sources/{index}/path")).map_or(item, |line| file.locate_line(line));
            let (claim, holder) = (id.clone(), CitationHolder::NoteSource(index));
            let citation = Citation::from_note_source(source, &clients, &Entry::list_repos(entries));
            citations.extend(citation.map(|citation| Citation { claim, location, holder, ..citation }));
        }
        Ok(Self {
            id,
            capabilities: collect_strings(&front_matter.value["capabilities"]),
            clients,
            citations,
            file,
            source_read_pin: None,
            front_matter,
        })
    }

    /// The note's first heading stands for its `title` and `summary`.
    pub(super) fn from_source_read(id: String, file: TextFile, clients: Vec<String>, pin: SourceReadPin) -> Self {
        let title = file.body().lines().find_map(|line| line.strip_prefix("# ")).unwrap_or(&id);
        let front_matter = FrontMatter::from_value(json!({ "title": title, "summary": title }));
        let citations = vec![pin.citation.clone()];
        Self { id, file, capabilities: Vec::new(), clients, citations, source_read_pin: Some(pin), front_matter }
    }

    /// A one-line field of the front matter, such as `title`, `kind`, `summary` or `status`. Empty if it is absent.
    pub fn get_field(&self, key: &str) -> &str {
        self.front_matter.value[key].as_str().unwrap_or_default()
    }

    /// The line of a field of the front matter, else the first.
    pub fn locate_field(&self, key: &str) -> RegistryLocation {
        self.file.locate_line(self.front_matter.find_line(&format!("/{key}")).unwrap_or(1))
    }
}
