//! The card's first table, "At a glance".

use indexmap::IndexSet;
use serde_json::Value;

use super::markup::{format_autolink, format_code_array, format_code_list, format_link, format_table, get_text};
use super::matrix::list_nodes;
use super::overlays;
use crate::registry::{Overlay, REPLAY_KEY, collect_strings};
use crate::report::reading::format_title;
use crate::report::text::{self, format_markdown, format_markdown_cell_code as format_code};

/// The repository of the curated list that the registry's `declared` records cite.
const CURATED_LIST: &str = "apify/mcp-client-capabilities";

pub fn render(id: &str, entry: &Value, overlays: &[&Overlay]) -> String {
    let metadata = &entry["metadata"];
    let format_text = |value: &Value| format_markdown(get_text(value));
    let format_url = |value: &Value| value.as_str().map(format_autolink).unwrap_or_default();
    let wire_names = format_code_array(&entry["clientInfoNames"]);
    let read_date = metadata["source"].get("checkedAt").unwrap_or(&metadata["lastVerified"]);
    let facts = [
        ("Registry id", format_code(id)),
        ("Vendor", format_text(&metadata["vendor"])),
        ("Curated declarations", format_curated_links(entry)),
        ("Kind", describe_kind(entry["kind"].as_str().unwrap_or("host"))),
        ("Speaks MCP via", describe_adapter(&entry["speaksMcpVia"])),
        ("Category", format_text(&entry["category"])),
        ("Platforms", format_markdown(collect_strings(&entry["platforms"]).join(", "))),
        ("Licence", describe_license(metadata)),
        ("Source", format_url(&metadata["sourceUrl"])),
        ("Home", format_url(&entry["url"])),
        ("Scope", format_code_array(&metadata[REPLAY_KEY]["scope"])),
        ("Wire names", if wire_names.is_empty() { "not recorded".into() } else { wire_names }),
        ("SDK", describe_sdk(&metadata["sdk"]).unwrap_or_default()),
        ("Prefers", entry["preferredProtocolVersion"].as_str().map(format_code).unwrap_or_default()),
        ("Speaks", format_code_array(&entry["protocolVersions"])),
        ("Rows describe", describe_revisions(entry).unwrap_or_default()),
        ("Source last updated", format_markdown(text::truncate_to_date(get_text(&metadata["source"]["commitDate"])))),
        ("Last read", format_text(read_date)),
    ];
    let facts = facts.into_iter().chain(overlays::list_summary_rows(overlays));
    format_table(["", ""], facts.filter(|(_, value)| !value.is_empty()).map(|(label, value)| [label.into(), value]))
}

/// Each member of `byProtocolVersion`, the newest first.
pub fn list_overrides(entry: &Value) -> Vec<(&String, &Value)> {
    let mut overrides: Vec<_> = entry["byProtocolVersion"].as_object().into_iter().flatten().collect();
    overrides.sort_by_key(|(revision, _)| std::cmp::Reverse(*revision));
    overrides
}

fn format_curated_links(entry: &Value) -> String {
    let nodes = list_nodes(entry);
    let records = nodes.iter().flat_map(|node| node.get_records()).filter(|record| record["source"] == CURATED_LIST);
    let format_record = |record: &Value| {
        let commit = record["commit"].as_str()?;
        let file =
            format!("https://github.com/{CURATED_LIST}/blob/{commit}/src/mcp_client_capabilities/mcp-clients.json");
        Some(format_link(
            &format_markdown(format!("{CURATED_LIST} at {commit}")),
            record["url"].as_str().unwrap_or(&file),
        ))
    };
    Vec::from_iter(records.filter_map(format_record).collect::<IndexSet<_>>()).join(", ")
}

fn describe_kind(kind: &str) -> String {
    let meaning = match kind {
        "framework" => "A library that applications embed. Its rows describe a default install.",
        "adapter" => "A package that connects a framework to MCP. Its rows describe the package itself.",
        "sdk" => "An MCP SDK. Its rows are the defaults of the clients built on it.",
        _ => "An application. Its rows describe what it ships with.",
    };
    format!("{}. {meaning}", format_markdown(kind))
}

fn describe_adapter(adapter: &Value) -> String {
    let kind = adapter["kind"].as_str().map(|kind| format!(" ({})", format_markdown(kind))).unwrap_or_default();
    adapter["name"].as_str().map(|name| format_code(name) + &kind).unwrap_or_default()
}

fn describe_license(metadata: &Value) -> String {
    match (metadata["openSource"] == false, metadata["license"].as_str().map(format_markdown)) {
        (true, Some(license)) => format!("closed source ({license})"),
        (true, None) => "closed source".into(),
        (false, license) => license.unwrap_or_default(),
    }
}

fn describe_sdk(sdk: &Value) -> Option<String> {
    let resolved = sdk["resolved"].as_str().map(|version| format!(" {}", format_markdown(version))).unwrap_or_default();
    let language = sdk["language"].as_str().map(|language| {
        let official = if sdk["official"] == true { "official " } else { "" };
        format!("{official}{} SDK", format_markdown(format_title(language)))
    });
    let parts = [
        Some(format_code(sdk["name"].as_str()?) + &resolved),
        sdk["declared"].as_str().filter(|it| sdk["resolved"] != *it).map(|it| format!("declares {}", format_code(it))),
        language,
        Some(if sdk["patched"] == true { "**patched**" } else { "unpatched" }.into()),
        sdk["pinsProtocolVersion"].as_str().map(|revision| format!("pins {}", format_code(revision))),
    ];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
}

fn describe_revisions(entry: &Value) -> Option<String> {
    let newest = format_code(collect_strings(&entry["protocolVersions"]).into_iter().filter(|it| it != "draft").max()?);
    Some(match format_code_list(list_overrides(entry).into_iter().map(|(revision, _)| revision)) {
        older if older.is_empty() => format!("{newest}, the newest revision it speaks"),
        older => format!("{newest}. The rows that differ on {older} are listed below"),
    })
}
