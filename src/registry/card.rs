//! Reads a generated card back into the entry that it shows.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::citation::compile_pattern;
use super::json::JsonOutline;
use super::{Citation, CitationHolder, Entry, REPLAY_KEY, RegistryProblem, SIGNATURE, TextFile, layout};
use crate::grade::{Status, format_revision_row_id};

/// The claim of a card's citations under "Paths read".
const PROVENANCE: &str = "provenance";

pub(super) fn is_card(file: &TextFile) -> bool {
    file.body().lines().filter_map(parse_heading).any(|section| matches!(&*section, "ataglance" | "provenance"))
}

/// The name of the section that `line` opens, in lower case and without spaces or markup.
fn parse_heading(line: &str) -> Option<String> {
    let title = line.trim_start().strip_prefix("##").filter(|title| !title.starts_with('#'))?;
    Some(title.replace("&nbsp;", "").replace(|it: char| !it.is_alphanumeric() && it != '-', "").to_lowercase())
}

/// `line` with each run of white space outside its code spans as one space.
fn normalize_spaces(line: &str) -> String {
    static SPACES: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"(`[^`]*`)|\s+"));
    SPACES.replace_all(line.trim(), |found: &Captures| found.get(1).map_or(" ", |code| code.as_str()).to_owned()).into()
}

/// What a card leaves out, such as overrules, comes from the client's entry among `entries`.
pub(super) fn parse(file: &TextFile, entries: &[Entry]) -> Result<Entry, RegistryProblem> {
    let mut card = CardParser {
        file,
        id: String::new(),
        value: json!({}),
        outline: JsonOutline::default(),
        row_keys: vec![],
        cited: vec![],
    };
    card.outline.line = 1;
    let lines: Vec<String> = file.body().trim_end().lines().map(normalize_spaces).collect();
    let is_generated_by_tool = lines.last().is_some_and(|line| line.contains("by mcp-evidence"));
    let (mut section, mut lists_paths) = (String::new(), false);
    for (text, line) in lines.iter().map(String::as_str).zip(1..) {
        if let Some(heading) = parse_heading(text) {
            section = heading;
            continue;
        }
        let cells: Vec<&str> = text.trim_matches('|').split('|').map(str::trim).collect();
        let item = text.strip_prefix("- ").or(text.strip_prefix("* "));
        let revision = section.strip_prefix("on").filter(|name| name.starts_with(char::is_numeric) || *name == "draft");
        match (section.as_str(), cells.as_slice(), item) {
            ("ataglance", [label, _, ..], _) => card.parse_fact(label, &cells[1..].join("|").replace("\\|", "|"), line),
            (_, [name, status, ..], _)
                if text.starts_with('|') && (section == "capabilities" || revision.is_some()) =>
            {
                card.parse_row(revision, name, status, line)?;
            }
            ("provenance", _, Some(path)) if lists_paths => {
                card.cited
                    .extend(extract_code_spans(path).into_iter().take(1).map(|path| (PROVENANCE.into(), path, line)));
            }
            ("provenance", ..) if text.starts_with("Read ") => card.parse_provenance(text, line),
            ("provenance", ..) if text.starts_with("Paths read") => lists_paths = true,
            ("provenance", ..) if is_generated_by_tool && text.starts_with("**SDK.**") => {
                card.parse_locations("metadata.sdk", text, line)
            }
            (_, _, Some(item)) if is_generated_by_tool && (section == "whatthetableflattens" || revision.is_some()) => {
                let row = unescape_markdown(item.split("**").nth(1).unwrap_or_default());
                card.parse_locations(
                    &revision.map_or(row.clone(), |revision| format_revision_row_id(revision, &row)),
                    item,
                    line,
                );
            }
            ("researchnotes", _, Some(item)) if is_generated_by_tool && item.starts_with('*') => {
                card.parse_locations(item.split('*').nth(1).unwrap_or_default(), item, line);
            }
            _ => {}
        }
    }
    let has_rows = lines.iter().any(|line| line.starts_with('|') && line.contains('↳'));
    if has_rows && !lines.iter().filter_map(|line| parse_heading(line)).any(|section| section == "capabilities") {
        return Err(file.locate_line(1).into_problem("the card has rows, and no heading \"## Capabilities\""));
    }
    card.finish(entries, is_generated_by_tool)
}

struct CardParser<'a> {
    file: &'a TextFile,
    id: String,
    value: Value,
    outline: JsonOutline,
    /// The keys of the last row of the table.
    row_keys: Vec<String>,
    /// Each claim, path and line.
    cited: Vec<(String, String, u32)>,
}

impl CardParser<'_> {
    fn set_value(&mut self, keys: &[&str], value: Value, line: u32) {
        layout::set_value(&mut self.value, keys, value);
        self.outline.record_line(keys, line);
    }

    fn parse_fact(&mut self, label: &str, text: &str, line: u32) {
        let spans = extract_code_spans(text);
        match label {
            "Registry id" => self.id = spans.into_iter().next().unwrap_or_else(|| text.into()),
            "Kind" => {
                self.set_value(&["kind"], json!(text.split([' ', '.']).next().map(|it| it.trim_matches('`'))), line)
            }
            "Scope" => self.set_value(&["metadata", REPLAY_KEY, "scope"], json!(spans), line),
            "Wire names" => self.set_value(&["clientInfoNames"], json!(spans), line),
            "Prefers" => self.set_value(&["preferredProtocolVersion"], json!(spans.first()), line),
            "Speaks" => self.set_value(&["protocolVersions"], json!(spans), line),
            "SDK" => {
                let parts: Vec<String> =
                    text.split(" · ").map(|part| unescape_markdown(&part.replace('`', ""))).collect();
                let mut words = parts[0].split_whitespace();
                let (name, resolved) =
                    (words.next(), words.next().filter(|it| it.trim_start_matches('v').starts_with(char::is_numeric)));
                let language = parts.iter().find_map(|part| part.strip_suffix(" SDK")?.rsplit(' ').next());
                let language = language.map(|name| name.to_lowercase().replace('#', "sharp"));
                let declared = parts.iter().find_map(|part| part.strip_prefix("declares "));
                for (key, value) in
                    [("name", name), ("resolved", resolved), ("declared", declared), ("language", language.as_deref())]
                {
                    self.set_value(&["metadata", "sdk", key], json!(value), line);
                }
            }
            _ => {}
        }
    }

    fn parse_row(
        &mut self,
        revision: Option<&str>,
        name: &str,
        status: &str,
        line: u32,
    ) -> Result<(), RegistryProblem> {
        if name == "Capability" || name.chars().all(|it| "-:".contains(it)) {
            return Ok(());
        }
        let (margin, name) = name.split_once('↳').unwrap_or(("", name));
        let name = unescape_markdown(name.trim().trim_matches('*'));
        let depth = margin.matches("&nbsp;").count().div_ceil(2).min(4);
        self.row_keys.truncate(depth);
        self.row_keys.push(match name.as_str() {
            _ if depth > 0 => name,
            "JSON Schema" => "jsonSchema".into(),
            "Beyond the spec" => "bonusFeatures".into(),
            _ => name.chars().take(1).flat_map(char::to_lowercase).chain(name.chars().skip(1)).collect(),
        });
        if self.row_keys[0] == "jsonSchema" || status.is_empty() || status.contains("not recorded") {
            return Ok(());
        }
        let known = status.split_whitespace().find_map(|word| serde_json::from_value::<Status>(json!(word)).ok());
        let status =
            known.ok_or_else(|| self.file.locate_line(line).into_problem(format!("`{status}` is not a status")))?;
        let row_keys = self.row_keys.clone();
        let prefix = revision.into_iter().flat_map(|revision| ["byProtocolVersion", revision]);
        self.set_value(
            &prefix.chain(row_keys.iter().map(String::as_str)).chain(["status"]).collect::<Vec<_>>(),
            json!(status),
            line,
        );
        Ok(())
    }

    fn parse_provenance(&mut self, text: &str, line: u32) {
        static READ: LazyLock<Regex> = LazyLock::new(|| {
            let source = r"^Read (?:at `(?<commit>[^`]*)` )?on [^,.]+(?:, from (?:`[^`]*` of )?(?<from>\S+))?";
            Regex::new(source).expect("a valid pattern")
        });
        let Some(found) = READ.captures(text) else { return };
        let from = found.name("from").map(|it| it.as_str().trim_end_matches('.').trim_matches(['`', '<', '>']));
        let from = from.filter(|from| from.contains([':', '/']));
        match found.name("commit") {
            Some(commit) => {
                self.set_value(
                    &["metadata", "source"],
                    json!({ "repo": from, "checkedCommit": commit.as_str() }),
                    line,
                );
            }
            None => self.set_value(&["metadata", "package"], json!(from), line),
        }
    }

    /// This tool's own cards end a line with its source locations, in parentheses.
    fn parse_locations(&mut self, claim: &str, text: &str, line: u32) {
        let list =
            text.rfind(" ([`").or(text.rfind(" (`")).filter(|_| text.ends_with(')')).map_or("", |at| &text[at..]);
        let is_location = |span: &String| span.rsplit_once(':').is_some_and(|(_, at)| at.starts_with(char::is_numeric));
        self.cited
            .extend(extract_code_spans(list).into_iter().filter(is_location).map(|path| (claim.into(), path, line)));
    }

    fn finish(mut self, entries: &[Entry], is_generated_by_tool: bool) -> Result<Entry, RegistryProblem> {
        if self.id.is_empty() {
            return Err(self.file.locate_line(1).into_problem("the card has no `Registry id` under \"At a glance\""));
        }
        let recorded = entries.iter().find(|entry| entry.id == self.id);
        let metadata = self.value["metadata"].clone();
        if let Some(repo) =
            recorded.and_then(Entry::repo).filter(|_| metadata["source"].get("repo") == Some(&Value::Null))
        {
            layout::set_value(&mut self.value, &["metadata", "source", "repo"], json!(repo.url));
        }
        let states_kind = self.value["kind"].is_string();
        let mut problems = Vec::new();
        let mut entry = Entry::new(self.id, self.value, self.outline, self.file, &mut problems);
        if let Some(problem) = problems.into_iter().next() {
            return Err(problem);
        }
        if let Some(recorded) = recorded {
            entry.replay.overrules = recorded.replay.overrules.clone();
            if !states_kind {
                entry.kind = recorded.kind;
            }
            // Only this tool's cards have a line for the scope.
            if !is_generated_by_tool {
                entry.replay.scope = recorded.replay.scope.clone();
            }
        }
        let commit = &metadata["source"]["checkedCommit"];
        let source = entry.repo().map_or(metadata["package"].clone(), |repo| json!(repo.url));
        for (claim, path, line) in self.cited {
            let record = json!({ "source": source, "commit": commit, "path": path, "note": SIGNATURE });
            let Some(citation) = Citation::from_record(&record, entry.repo(), None) else { continue };
            let (client, location) = (entry.id.clone(), self.file.locate_line(line));
            entry.citations.push(Citation { client, claim, location, holder: CitationHolder::Page, ..citation });
        }
        // The card of a closed-source client names no source, and is skipped like its entry.
        if !entry.has_source() && (is_generated_by_tool || self.file.body().contains("\nRead ")) {
            return Err(self
                .file
                .locate_line(1)
                .into_problem("the card cites no commit or package, so there is nothing to check"));
        }
        Ok(entry)
    }
}

fn extract_code_spans(text: &str) -> Vec<String> {
    let code = |event| if let pulldown_cmark::Event::Code(code) = event { Some(code.to_string()) } else { None };
    pulldown_cmark::Parser::new(text).filter_map(code).collect()
}

fn unescape_markdown(text: &str) -> String {
    text.replace('\\', "")
}
