//! The card's tables of rows, for an entry or for one of its revisions.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use super::markup::{NOT_RECORDED, format_code_list, format_status, format_table};
use crate::grade::Status;
use crate::registry::{ROW_KEYS, collect_strings, is_row_key};
use crate::report::reading::format_title;
use crate::report::text::{self, format_markdown};

/// The extensions that every card lists, recorded or not.
const TRACKED_EXTENSIONS: [&str; 4] = [
    "io.modelcontextprotocol/ui",
    "io.modelcontextprotocol/tasks",
    "io.modelcontextprotocol/skills",
    "io.modelcontextprotocol/events",
];
const TIER_ORDER: [&str; 4] = ["read", "verified", "observed", "declared"];
const HEADER: [&str; 4] = ["Capability", "Status", "Known by", "At"];

/// A row or a group of rows.
pub struct RowNode<'a> {
    pub keys: Vec<&'a str>,
    pub value: &'a Value,
    /// The records of the nearest ancestor that has any.
    inherited_records: &'a [Value],
}

impl<'a> RowNode<'a> {
    pub fn format_id(&self) -> String {
        self.keys.join(".")
    }

    pub fn get_status(&self) -> Option<Status> {
        Status::deserialize(self.value.get("status").unwrap_or(self.value)).ok()
    }

    pub fn get_records(&self) -> &'a [Value] {
        self.value["evidence"].as_array().map_or(&[], Vec::as_slice)
    }

    fn get_effective_records(&self) -> &'a [Value] {
        if self.get_records().is_empty() { self.inherited_records } else { self.get_records() }
    }

    fn push_descendants(&self, nodes: &mut Vec<Self>) {
        for (key, value) in self.value.as_object().into_iter().flatten().filter(|(key, _)| is_row_key(&self.keys, key))
        {
            let keys = [&self.keys[..], &[key.as_str()]].concat();
            let child = Self { keys, value, inherited_records: self.get_effective_records() };
            if value.is_object() || child.get_status().is_some() {
                let index = nodes.len();
                child.push_descendants(nodes);
                nodes.insert(index, child);
            }
        }
    }

    fn format_cells(&self) -> [String; 4] {
        let name = format_name(&self.keys);
        let Some(status) = self.get_status() else { return [name, String::new(), String::new(), String::new()] };
        let records = self.get_effective_records();
        let tiers = TIER_ORDER.into_iter().filter(|tier| records.iter().any(|record| record["tier"] == *tier));
        let marker = if self.get_records().is_empty() && !records.is_empty() { " ⇧" } else { "" };
        let revisions: BTreeSet<&str> = records.iter().filter_map(|record| record["at"].as_str()).collect();
        [name, format_status(status), tiers.collect::<Vec<_>>().join(", ") + marker, format_code_list(revisions)]
    }
}

/// The rows and groups below `rows`, which is an entry or one revision of it, parents first.
pub fn list_nodes(rows: &Value) -> Vec<RowNode<'_>> {
    let mut nodes = Vec::new();
    RowNode { keys: Vec::new(), value: rows, inherited_records: &[] }.push_descendants(&mut nodes);
    nodes
}

/// The top-level rows, with a line for each customary one that is not recorded.
pub fn render_capabilities(entry: &Value) -> String {
    let nodes = list_nodes(entry);
    let mut lines = list_lines(&nodes);
    let customary = ROW_KEYS.iter().filter(|key| !matches!(**key, "protocol" | "tasks")).map(|key| vec![*key]);
    let tracked = TRACKED_EXTENSIONS.into_iter().filter(|name| !name.ends_with("/tasks") || entry["tasks"].is_null());
    for keys in customary.chain(tracked.map(|name| vec!["extensions", name])) {
        if nodes.iter().all(|node| node.keys != keys) {
            let cells = match keys[..] {
                ["extensions"] => [format_name(&keys), String::new()],
                _ => [format_name(&keys).replace("**", ""), NOT_RECORDED.into()],
            };
            let [name, status] = cells;
            lines.push((keys, [name, status, String::new(), String::new()]));
        }
    }
    let legend = text::STATUSES.map(|status| format!("`{}` {status}", text::get_glyph(status))).join("  ");
    format!(
        "{}\n\n{legend}  `—` not recorded  `⇧` rests on the parent capability's evidence\n\n\
         Untested and not recorded both mean that the question is open. Neither claims that support is absent.",
        render_lines(lines)
    )
}

/// The rows of one member of `byProtocolVersion`.
pub fn render_overrides(rows: &Value) -> String {
    render_lines(list_lines(&list_nodes(rows)))
}

type TableLine<'a> = (Vec<&'a str>, [String; 4]);

fn list_lines<'a>(nodes: &[RowNode<'a>]) -> Vec<TableLine<'a>> {
    let build_line = |node: &RowNode<'a>| {
        let mut cells = node.format_cells();
        // `jsonSchema` has no status. With nothing but `notes`, it was reviewed and not settled.
        if node.keys == ["jsonSchema"] && node.value.as_object().is_some_and(|it| it.keys().eq(["notes"])) {
            cells[1] = format_status(Status::Untested);
        }
        (node.keys.clone(), cells)
    };
    nodes.iter().map(build_line).collect()
}

/// Sorts by top-level key, `protocol` first, then by tracked extension. Other siblings keep the entry's order.
fn render_lines(mut lines: Vec<TableLine>) -> String {
    let find_rank = |order: &[&str], key: &str| order.iter().position(|it| *it == key).unwrap_or(order.len());
    lines.sort_by_key(|(keys, _)| {
        let extension_rank = keys.get(1).map(|name| find_rank(&TRACKED_EXTENSIONS, name));
        (keys[0] != "protocol", find_rank(ROW_KEYS, keys[0]), extension_rank.filter(|_| keys[0] == "extensions"))
    });
    format_table(HEADER, lines.into_iter().map(|(_, cells)| cells))
}

fn format_name(keys: &[&str]) -> String {
    match keys {
        [key] => format!("**{}**", format_markdown(format_title(key))),
        _ => format!("{}↳ {}", "&nbsp;&nbsp;".repeat(keys.len() - 1), format_markdown(keys[keys.len() - 1])),
    }
}

/// The lists of `bonusFeatures.deferredToolLoading`. Empty if it has none.
pub fn render_tool_deferral(entry: &Value) -> String {
    const FIELDS: [(&str, &str); 4] = [
        ("upfront", "Model sees first"),
        ("startsWhen", "Starts"),
        ("searchedBy", "Search run by"),
        ("calledAs", "Found tool called"),
    ];
    let row = &entry["bonusFeatures"]["deferredToolLoading"];
    if FIELDS.iter().all(|(key, _)| collect_strings(&row[key]).is_empty()) {
        return String::new();
    }
    let rows = FIELDS.map(|(key, label)| {
        let values: Vec<String> = collect_strings(&row[key]).iter().map(|it| describe_deferral_value(it)).collect();
        [label.into(), if values.is_empty() { "not known".into() } else { values.join(", ") }]
    });
    format!(
        "Several values in a cell mean that it depends on the model or a setting.\n\n{}",
        format_table(["", ""], rows)
    )
}

fn describe_deferral_value(value: &str) -> String {
    match value {
        "tool-descriptions" => "names and descriptions".into(),
        "size" => "past a size".into(),
        "tool-count" => "from a number of tools".into(),
        "provider" => "model provider".into(),
        "none" => "no search".into(),
        "direct" => "as an ordinary tool".into(),
        "call-tool" => "through a call tool".into(),
        "script" => "from a script".into(),
        _ => format_markdown(value.replace('-', " ")),
    }
}
