//! The registry's Markdown card for an entry with a read merged into it.
//!
//! A merge changes no recorded status, so neither does the card: it lists where the read disagrees.

mod markup;
mod matrix;
mod overlays;
mod summary;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use self::markup::{
    escape_paragraph, format_bullets, format_code_list, format_link, get_text, is_plain_url, join_paragraphs,
};
use self::matrix::{RowNode, list_nodes};
use super::link::{self, Permalinks};
use super::reading::ReportContext;
use super::text::{
    self, format_markdown, format_markdown_cell_code as format_code, format_markdown_prose as format_prose,
};
use crate::grade::{Evidence, Finding, format_revision_row_id};
use crate::registry::{MergeResult, Overlay, Registry, canonicalize_row_id, collect_strings};

pub struct Card<'a> {
    pub context: &'a ReportContext<'a>,
    pub merged: &'a MergeResult,
    pub registry: Option<&'a Registry>,
    /// The overlays about this client.
    pub overlays: Vec<&'a Overlay>,
}

impl Card<'_> {
    pub fn render(&self) -> String {
        let entry = &self.merged.entry;
        let format_section = |(heading, body): (&str, String)| match body.is_empty() {
            true => String::new(),
            false => format!("## {heading}\n\n{body}"),
        };
        let head = [
            format!("# {}", format_markdown(entry["title"].as_str().unwrap_or(self.context.id))),
            escape_paragraph(get_text(&entry["description"])),
            format_section(("At a glance", summary::render(self.context.id, entry, &self.overlays))),
            format_section(("Capabilities", matrix::render_capabilities(entry))),
        ];
        let revisions =
            summary::list_overrides(entry).into_iter().map(|(revision, rows)| self.render_revision(revision, rows));
        let sections = [
            ("How tool deferral works", matrix::render_tool_deferral(entry)),
            ("Web documentation", self.render_web_documentation()),
            ("What the table flattens", self.render_row_notes(entry, None)),
            ("Verified by the probe", overlays::render_probe(&self.overlays)),
            ("Observed in traffic", overlays::render_traffic(&self.overlays, entry)),
            ("Where the evidence disagrees", self.render_disagreements()),
            ("Research notes", self.render_research()),
            ("Provenance", self.render_provenance()),
        ];
        let parts = head.into_iter().chain(revisions).chain(sections.map(format_section));
        join_paragraphs(parts.chain([self.render_footer()])) + "\n"
    }

    fn get_source(&self) -> &Value {
        &self.merged.entry["metadata"]["source"]
    }

    /// Whether the card's provenance names the code that was read, so that the read's lines are valid on it.
    fn is_of_read(&self) -> bool {
        let pin = self.get_source()["checkedCommit"].as_str();
        pin.is_none_or(|pin| self.context.commit().is_some_and(|commit| commit.starts_with(pin)))
    }

    /// Every row and group, with its id. Those of other revisions come last.
    fn list_all_nodes(&self) -> Vec<(String, RowNode<'_>)> {
        let mut nodes: Vec<_> =
            list_nodes(&self.merged.entry).into_iter().map(|node| (node.format_id(), node)).collect();
        for (revision, rows) in summary::list_overrides(&self.merged.entry) {
            nodes.extend(
                list_nodes(rows).into_iter().map(|node| (format_revision_row_id(revision, &node.format_id()), node)),
            );
        }
        nodes
    }

    fn render_revision(&self, revision: &str, rows: &Value) -> String {
        join_paragraphs([
            format!("## On {}", format_markdown(revision)),
            format!("These rows replace those above on a connection that uses {}.", format_code(revision)),
            matrix::render_overrides(rows),
            self.render_row_notes(rows, Some(revision)),
        ])
    }

    /// Each row's `notes`. Where those are the read's reason for a supported row, its locations follow.
    fn render_row_notes(&self, rows: &Value, revision: Option<&str>) -> String {
        format_bullets(list_nodes(rows).iter().filter_map(|node| {
            let (id, notes) = (node.format_id(), node.value["notes"].as_str()?);
            let full_id = revision.map_or_else(|| id.clone(), |revision| format_revision_row_id(revision, &id));
            let derived = self.context.read.row(&canonicalize_row_id(&full_id));
            let derived =
                derived.filter(|row| self.is_of_read() && row.status.is_supported() && notes.starts_with(&row.reason));
            let locations = derived.map(|row| self.format_locations(&row.evidence)).unwrap_or_default();
            Some(format!("**{}** — {}{locations}", format_markdown(id), format_prose(notes)))
        }))
    }

    /// The vendor's pages that the `declared` records of a web-only client cite.
    fn render_web_documentation(&self) -> String {
        if collect_strings(&self.merged.entry["platforms"]) != ["web"] {
            return String::new();
        }
        let mut pages: IndexMap<&str, (&str, IndexSet<String>)> = IndexMap::new();
        for (_, node) in self.list_all_nodes() {
            for record in node.get_records().iter().filter(|it| it["tier"] == "declared" && it["commit"].is_null()) {
                let Some(url) = record["url"].as_str() else { continue };
                pages.entry(url).or_insert((get_text(&record["source"]), IndexSet::new())).1.insert(node.format_id());
            }
        }
        format_bullets(pages.into_iter().map(|(url, (source, rows))| {
            let label = format_markdown(Vec::from_iter(rows).join(", "));
            format!("{} ({})", format_link(&label, url), format_markdown(source))
        }))
    }

    /// The records that contradict their own row, then the differences from the read.
    fn render_disagreements(&self) -> String {
        let mut items = Vec::new();
        for (id, node) in self.list_all_nodes() {
            let Some(status) = node.get_status() else { continue };
            for record in
                node.get_records().iter().filter(|it| it["status"].as_str().is_some_and(|it| it != status.to_string()))
            {
                let [tier, source, date] =
                    ["tier", "source", "date"].map(|key| format_markdown(get_text(&record[key])));
                let [revision, stated] = ["at", "status"].map(|key| format_code(record[key].as_str().unwrap_or("?")));
                let cited = format_code_list(["commit", "path"].into_iter().filter_map(|key| record[key].as_str()));
                items.push(format!(
                    "**{}** — recorded as `{status}`, but a {tier} record at {revision} says {stated}: {source} {cited} ({date}). {}",
                    format_markdown(&id),
                    format_prose(get_text(&record["note"])),
                ));
            }
        }
        let read = self
            .context
            .commit()
            .map_or("this read".into(), |id| format!("the read at `{}`", text::shorten_commit(id)));
        let format_difference =
            |id: &str, recorded: &str, derived: &str, reason: &Option<String>, because: &Option<String>| {
                let kept = because.as_ref().map(|because| format!(" A maintainer keeps the record: {because}"));
                let explanation = format_prose(&(reason.clone().unwrap_or_default() + &kept.unwrap_or_default()));
                let (id, recorded, derived) = (format_markdown(id), format_code(recorded), format_code(derived));
                format!("**{id}** — recorded as {recorded}, but {read} derives {derived}. {explanation}")
            };
        items.extend(self.merged.rows.iter().map(|row| {
            format_difference(&row.row, &row.recorded.to_string(), &row.derived.to_string(), &row.reason, &row.because)
        }));
        items.extend(
            self.merged
                .facts
                .iter()
                .map(|it| format_difference(&it.fact, &it.recorded, &it.derived, &None, &it.because)),
        );
        format_bullets(items.iter().map(|item| item.trim_end().into()))
    }

    /// The notes that the entry links to, the pages that its `read` records link to, then the read's findings.
    fn render_research(&self) -> String {
        let (entry, nodes) = (&self.merged.entry, self.list_all_nodes());
        let mut note_ids = IndexSet::new();
        collect_note_ids(entry, &mut note_ids);
        let notes = note_ids.iter().map(|id| match self.registry.and_then(|registry| registry.find_note(id)) {
            Some(note) => {
                let [title, kind, summary] = ["title", "kind", "summary"].map(|key| format_prose(note.get_field(key)));
                format!("[{title}](../{}) — *{kind}*. {summary}", link::encode_path(&note.file.name))
            }
            None => format!("{} — note missing", format_code(id)),
        });
        let records = nodes.iter().flat_map(|(id, node)| node.get_records().iter().map(move |record| (id, record)));
        let pages =
            records.filter(|(_, record)| record["tier"] == "read" && record["url"].is_string()).map(|(id, record)| {
                let [source, date] = ["source", "date"].map(|key| format_markdown(get_text(&record[key])));
                let page = format_link(
                    &record["path"].as_str().map_or(source.clone(), format_markdown),
                    get_text(&record["url"]),
                );
                let (commit, note) =
                    (format_code(record["commit"].as_str().unwrap_or("?")), format_prose(get_text(&record["note"])));
                format!("{page} — *{}*, read {date} at {commit} in {source}. {note}", format_markdown(id))
                    .trim_end()
                    .into()
            });
        let findings = self.context.read.findings.iter().filter(|_| self.is_of_read());
        format_bullets(notes.chain(pages).chain(findings.map(|finding| self.format_finding(finding))))
    }

    fn format_finding(&self, finding: &Finding) -> String {
        let rows =
            if finding.rows.is_empty() { String::new() } else { format!(" ({})", format_code_list(&finding.rows)) };
        format!(
            "*{}*{rows}. {}{}",
            finding.kind,
            format_prose(&finding.message),
            self.format_locations(&finding.evidence)
        )
    }

    fn render_provenance(&self) -> String {
        let (read, metadata, source) = (self.context.read, &self.merged.entry["metadata"], self.get_source());
        let date = format_markdown(
            source["checkedAt"].as_str().or(metadata["lastVerified"].as_str()).unwrap_or("an unrecorded date"),
        );
        let origin = match source["checkedCommit"].as_str().or(self.context.commit()) {
            Some(commit) => {
                let repo =
                    source["repo"].as_str().map(|url| if is_plain_url(url) { url.into() } else { format_code(url) });
                let repo = repo.unwrap_or_else(|| "a repository with no remote".into());
                let branch =
                    source["ref"].as_str().map(|name| format!("{} of ", format_code(name))).unwrap_or_default();
                let committed = source["commitDate"].as_str().map(|date| format_markdown(text::truncate_to_date(date)));
                let committed = committed.map(|date| format!(" That commit was authored {date}.")).unwrap_or_default();
                format!(
                    "Read at {} on {date}, from {branch}{repo}.{committed}",
                    format_code(text::shorten_commit(commit))
                )
            }
            None => format!("Read on {date}, from {}. No commit is cited.", format_code(self.context.origin)),
        };
        let manifest = read.sdk.as_ref().filter(|_| self.is_of_read()).map(|sdk| self.format_locations(&sdk.evidence));
        let sdk = match (metadata["sdk"]["notes"].as_str(), manifest.filter(|locations| !locations.is_empty())) {
            (Some(notes), _) => format!("**SDK.** {}", format_prose(notes)),
            (None, Some(locations)) => format!("**SDK.** As the source names it{locations}"),
            (None, None) => String::new(),
        };
        let skipped =
            read.skipped.iter().map(|it| format!("Skipped {}: {}.", format_code(&it.file), format_prose(&it.reason)));
        let notices =
            read.notices.iter().map(|notice| escape_paragraph(notice)).chain(skipped).filter(|_| self.is_of_read());
        let paths = if source.is_object() { collect_strings(&source["paths"]) } else { read.paths.clone() };
        let paths =
            (!paths.is_empty()).then(|| format!("Paths read:\n\n{}", format_bullets(paths.iter().map(format_code))));
        let advice = "To reproduce any claim above, run `mcp-evidence verify` on this file.".into();
        join_paragraphs([origin, sdk].into_iter().chain(notices).chain(paths).chain([advice]))
    }

    fn render_footer(&self) -> String {
        let entry = self.registry.and_then(|registry| registry.find_entry(self.context.id));
        let files = entry.map(|entry| &entry.location.file).into_iter().chain(self.overlays.iter().map(|it| &it.file));
        let files =
            Some(format_code_list(files)).filter(|files| !files.is_empty()).map(|files| format!(" and {files}"));
        let version = env!("CARGO_PKG_VERSION");
        format!("---\n\nGenerated from the client's source{} by mcp-evidence {version}.", files.unwrap_or_default())
    }

    /// ` (a.py:1, b.py:2)`, as permalinks where there are any.
    fn format_locations(&self, evidence: &[Evidence]) -> String {
        let permalinks = Permalinks::from_report(self.context.read);
        let format_location = |Evidence { path, .. }: &Evidence| match &permalinks {
            Some(permalinks) => format!("[{}]({})", format_code(path), permalinks.build_range_url(path)),
            None => format_code(path),
        };
        let locations: Vec<String> = evidence.iter().map(format_location).collect();
        if locations.is_empty() { String::new() } else { format!(" ({})", locations.join(", ")) }
    }
}

/// Adds the ids in every `research` list at or below `value`.
fn collect_note_ids(value: &Value, ids: &mut IndexSet<String>) {
    for (key, member) in value.as_object().into_iter().flatten() {
        if key == "research" { ids.extend(collect_strings(member)) } else { collect_note_ids(member, ids) }
    }
}
