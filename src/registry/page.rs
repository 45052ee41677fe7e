//! A file that a user hands over to be checked: entries, a note, a card, or a note as copied from the site.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::json;

use super::citation::compile_pattern;
use super::front_matter::has_front_matter;
use super::{Citation, CitationHolder, CitationTarget, Entry, Note, RegistryProblem, TextFile, card};

#[derive(Debug, Default)]
pub struct InputDocument {
    pub entries: Vec<Entry>,
    /// Those that are in no entry.
    pub citations: Vec<Citation>,
    /// The clients of a note.
    pub clients: Vec<String>,
    /// A card shows only the top-level rows of its entry.
    pub is_card: bool,
    pub problems: Vec<RegistryProblem>,
}

impl InputDocument {
    /// `entries` are the registry's, which know where a client's code is. A file that cites nothing is refused.
    pub fn parse(file: TextFile, entries: &[Entry]) -> Result<Self, RegistryProblem> {
        let start = file.locate_line(1);
        let mut page = Self::default();
        if file.name.ends_with(".json") || file.body().trim_start().starts_with('{') {
            page.entries = Entry::parse_all(&file, &mut page.problems)?;
        } else if card::is_card(&file) {
            page.entries.push(card::parse(&file, entries)?);
            page.is_card = true;
        } else if has_front_matter(&file) && !file.body().lines().any(|line| CLIENTS.is_match(&strip_markup(line))) {
            let note = Note::parse(file, entries)?;
            (page.clients, page.citations) = (note.clients, note.citations);
        } else {
            page.read_rendered_note(&file, entries)?;
        }
        page.adopt_first_repository(entries);
        let is_empty = page.citations.is_empty() && page.entries.iter().all(|entry| entry.citations.is_empty());
        let is_closed_source = page.is_card && !page.entries.iter().any(Entry::has_source);
        if is_empty && !is_closed_source && page.problems.is_empty() {
            return Err(start.into_problem("holds no citation; expected entries, a card, or a note with its sources"));
        }
        Ok(page)
    }

    /// With no entry to say which repository is a client's own, it is the first that the note cites.
    fn adopt_first_repository(&mut self, entries: &[Entry]) {
        if entries.iter().any(|entry| self.clients.contains(&entry.id)) {
            return;
        }
        let mut own = None;
        for citation in &mut self.citations {
            if let CitationTarget::Other(repo) = &citation.target
                && *own.get_or_insert_with(|| repo.clone()) == *repo
            {
                citation.target = CitationTarget::Own(repo.clone());
            }
        }
    }

    /// The sources follow the last `Sources` heading: each a title, a commit, a path and a date.
    fn read_rendered_note(&mut self, file: &TextFile, entries: &[Entry]) -> Result<(), RegistryProblem> {
        let lines: Vec<(&str, u32)> = file.body().lines().zip(1..).collect();
        let clients = lines.iter().find_map(|(line, _)| Some(CLIENTS.captures(&strip_markup(line))?[1].to_owned()));
        self.clients = clients.iter().flat_map(|ids| ids.split(',')).map(|id| id.trim().to_owned()).collect();
        let name = file.name.rsplit(['/', '\\']).next().unwrap_or_default();
        let claim = name.split('.').next().unwrap_or(name);
        let Some(heading) = lines.iter().rposition(|(line, _)| strip_markup(line) == "Sources") else { return Ok(()) };
        for (line, number) in split_list_items(&lines[heading + 1..]) {
            let url = LINK.captures(&line).map(|link| link[2].to_owned());
            let line = LINK.replace_all(&line, "$1");
            let Some(found) = SOURCES.iter().find_map(|form| form.captures(&line)) else { continue };
            let text =
                |key: &str| found.name(key).map(|it| it.as_str().replace('`', "").replace('\n', " ").trim().to_owned());
            let source = json!({ "url": url, "title": text("title"), "commit": text("commit"), "path": text("path") });
            let Some(mut citation) = Citation::from_note_source(&source, &self.clients, &Entry::list_repos(entries))
            else {
                continue;
            };
            (citation.claim, citation.location, citation.holder) =
                (claim.into(), file.locate_line(number), CitationHolder::Page);
            if citation.is_unattributed() && citation.commit.is_none() && !citation.path.contains(':') {
                continue;
            } else if citation.is_unattributed() {
                citation.attribute_to(self.clients.first().map_or("", String::as_str), &Entry::list_repos(entries));
            }
            self.citations.push(citation);
        }
        Ok(())
    }
}

/// The items of a list, each with its first line. Copying breaks an item before its code, and joins the next to its date.
fn split_list_items(lines: &[(&str, u32)]) -> Vec<(String, u32)> {
    let mut items: Vec<(String, u32)> = Vec::new();
    for &(line, number) in lines.iter().take_while(|(line, _)| !line.starts_with('#')) {
        for piece in JOINED.replace_all(line, "$1\n- ").lines().map(str::trim) {
            match items.last_mut() {
                Some((item, _)) if piece.starts_with(',') || item.ends_with(',') || item.ends_with(", commit") => {
                    *item += &format!("\n{piece}");
                }
                _ => items.push((piece.trim_start_matches(['-', '*', '•']).trim_start().into(), number)),
            }
        }
    }
    items
}

static CLIENTS: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"^Kind:.*·\s*Clients?:([^·]+)"));
static JOINED: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"([0-9]{4}-[0-9]{2}-[0-9]{2}|`|:[0-9,-]+) - "));
static LINK: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"\[([^\]]*)\]\(([^)\s]*)\)"));
/// The path follows the commit. With none, it is what copying set apart, or else the last thing with a directory or a line.
static SOURCES: LazyLock<[Regex; 3]> = LazyLock::new(|| {
    let date = r"(?:,\s*[0-9]{4}-[0-9]{2}-[0-9]{2})?\s*$";
    [
        r"(?<title>.*),\s*commit\s*`?(?<commit>[0-9A-Za-z]+)`?(?:,\s*(?<path>.*?))??",
        r"(?<title>.*),(?:\n|\s*`)(?<path>[^,\s]*[./].*?)",
        r"(?<title>.*),\s+(?<path>[^,\s]*(?:/|:[0-9]).*?)",
    ]
    .map(|form| compile_pattern(&format!("(?s)^{form}{date}")))
});

/// A line without the marks of headings, emphasis, code and links.
fn strip_markup(line: &str) -> String {
    LINK.replace_all(line, "$1").replace(['*', '`', '#'], "").trim().to_owned()
}
