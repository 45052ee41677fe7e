//! Source reads: long notes without front matter, pinned by their directory's `sources.json`.
//!
//! Their prose names files by partial paths, so it takes the cited repository to turn it into citations
//! (`audit::prose`). Until then a source read has one citation, of the whole repository at its pin.

use serde_json::{Value, json};

use super::note::SourceReadPin;
use super::{Citation, CitationHolder, Entry, Note, RegistryProblem, Repo, TextFile, json};
use crate::paths;

/// The source reads that `index` lists. An item without `repo` and `commit` is an observation, and is left out.
pub(super) fn parse_index(
    index: &TextFile,
    entries: &[Entry],
    read_file: impl Fn(&str) -> Result<TextFile, RegistryProblem>,
) -> Vec<Result<Note, RegistryProblem>> {
    let (items, outline) = match json::parse_with_outline(index) {
        Ok((Value::Object(items), outline)) => (items, outline),
        Ok(_) => return vec![Err(index.locate_line(1).into_problem("is not an object with one item for each note"))],
        Err(problem) => return vec![Err(problem)],
    };
    let parse_item = |(key, item): (&String, &Value)| {
        let location = index.locate_line(outline.get_member(key).get_member("commit").line);
        let [Some(name), Some(url), Some(commit)] = ["note", "repo", "commit"].map(|key| item[key].as_str()) else {
            return Err(location.into_problem(format!("{key}: `note`, `repo` and `commit` must all be strings")));
        };
        if name.contains(['/', '\\']) {
            return Err(location.into_problem(format!("{key}: `note` must name a file in this directory")));
        }
        let file = read_file(&paths::join_name(paths::get_parent_directory(&index.name), name))?;
        let id = file.name.trim_start_matches("research/").trim_end_matches(".md").to_owned();
        let client = find_client(key, url, entries);
        let clients = Vec::from_iter(client.map(|entry| entry.id.clone()));
        let repos = Vec::from_iter(client.and_then(|entry| Some((&entry.id, entry.repo()?))));
        let citation = Citation::from_note_source(&json!({ "url": url, "commit": commit }), &clients, &repos);
        let citation = citation.ok_or_else(|| location.clone().into_problem(format!("{key}: it cites nothing")))?;
        let citation = Citation { claim: id.clone(), location, holder: CitationHolder::Prose(0), ..citation };
        let pin = SourceReadPin { index_file: index.name.clone(), key: key.clone(), citation };
        Ok(Note::from_source_read(id, file, clients, pin))
    };
    items.iter().filter(|(_, item)| !item["repo"].is_null() || !item["commit"].is_null()).map(parse_item).collect()
}

/// The entry for the repository at `url`. Among several, the one whose id is `key`, else the first.
fn find_client<'a>(key: &str, url: &str, entries: &'a [Entry]) -> Option<&'a Entry> {
    let repo = Repo::parse(url)?;
    entries.iter().filter(|entry| entry.repo() == Some(&repo)).min_by_key(|entry| entry.id != key)
}
