//! The work list as SARIF 2.1.0.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{AnnotationLocation, Severity, WorkItem, WorkItemKind, WorkList};
use crate::report::link::encode_path;

/// Code scanning rejects a result that has no location.
const DEFAULT_FILE: &str = "data/clients.json";

pub fn render_sarif(list: &WorkList) -> Value {
    let kinds: BTreeSet<WorkItemKind> = list.items.iter().map(|item| item.kind).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": env!("CARGO_PKG_NAME"),
                "version": env!("CARGO_PKG_VERSION"),
                "rules": kinds.into_iter().map(build_rule).collect::<Value>(),
            }},
            "results": list.get_ranked_items().into_iter().map(build_result).collect::<Value>(),
        }],
    })
}

fn build_rule(kind: WorkItemKind) -> Value {
    json!({"id": kind, "shortDescription": {"text": kind.get_heading()}, "defaultConfiguration": {"level": get_sarif_level(kind.get_severity())}})
}

fn build_result(item: &WorkItem) -> Value {
    let fallback = AnnotationLocation { file: DEFAULT_FILE.into(), lines: None };
    let related = item.locations.iter().enumerate().skip(1);
    json!({
        "ruleId": item.kind,
        "level": get_sarif_level(item.get_severity()),
        "message": {"text": escape_message(&item.format_message())},
        "locations": [{"physicalLocation": build_physical_location(item.locations.first().unwrap_or(&fallback))}],
        "relatedLocations": related.map(|(id, location)| json!({"id": id, "physicalLocation": build_physical_location(location)})).collect::<Value>(),
        "partialFingerprints": {"item/v1": item.id},
    })
}

fn build_physical_location(location: &AnnotationLocation) -> Value {
    let (line, end) = location.lines.unwrap_or((1, 1));
    json!({
        "artifactLocation": {"uri": encode_path(&location.file), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": line.max(1), "endLine": end.max(1)},
    })
}

fn get_sarif_level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Notice => "note",
    }
}

/// In a SARIF message, square brackets make links and braces make placeholders.
fn escape_message(text: &str) -> String {
    text.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}")
}
