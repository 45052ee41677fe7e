//! Where things go in an entry: the keys behind a row's id, and the registry's customary order of keys.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::grade::{Status, format_revision_row_id, split_revision};

/// The customary order of an entry's rows. Rows are found by their shape, under any key.
pub const ROW_KEYS: &[&str] = &[
    "transports",
    "authentication",
    "tools",
    "resources",
    "prompts",
    "completions",
    "sampling",
    "elicitation",
    "roots",
    "logging",
    "instructions",
    "icons",
    "protocol",
    "tasks",
    "jsonSchema",
    "extensions",
    "bonusFeatures",
];

/// The id that a read gives the row which older entries or the overlays call `id`.
pub fn canonicalize_row_id(id: &str) -> String {
    let (revision, row) = split_revision(id);
    let (head, tail) = row.split_at(row.find('.').unwrap_or(row.len()));
    let row = match head {
        "tasks" | "skills" | "events" => format!("extensions.io.modelcontextprotocol/{head}{tail}"),
        "apps" => format!("extensions.io.modelcontextprotocol/ui{tail}"),
        "authentication" if tail == ".headers" => "authentication.header".into(),
        _ => row.into(),
    };
    revision.map_or_else(|| row.clone(), |revision| format_revision_row_id(revision, &row))
}

/// `*` stands for any other key.
pub static ENTRY_ORDER: LazyLock<Vec<&str>> =
    LazyLock::new(|| [DESCRIPTIVE_KEYS, ROW_KEYS, &["*", "research", "byProtocolVersion", "metadata"]].concat());

const DESCRIPTIVE_KEYS: &[&str] = &[
    "title",
    "clientInfoNames",
    "url",
    "description",
    "category",
    "kind",
    "speaksMcpVia",
    "platforms",
    "protocolVersions",
    "preferredProtocolVersion",
];

/// The fields of a row around the children of every row, which never share a parent out of this order.
pub const ROW_ORDER: &[&str] = &[
    "status",
    "notes",
    "stdio",
    "sse",
    "streamableHttp",
    "oauth",
    "header",
    "listChanged",
    "subscribe",
    "result",
    "pkce",
    "tools",
    "context",
    "form",
    "url",
    "io.modelcontextprotocol/ui",
    "io.modelcontextprotocol/tasks",
    "io.modelcontextprotocol/skills",
    "io.modelcontextprotocol/events",
    "poll",
    "push",
    "webhook",
    "*",
    "grantTypes",
    "evidence",
    "research",
];

pub const METADATA_ORDER: &[&str] =
    &["vendor", "openSource", "license", "sourceUrl", "lastVerified", "source", "sdk", "*"];
pub const SOURCE_ORDER: &[&str] = &["repo", "ref", "checkedCommit", "commitDate", "checkedAt", "paths"];
pub const SDK_ORDER: &[&str] = &[
    "name",
    "language",
    "official",
    "declared",
    "resolved",
    "patched",
    "pinsProtocolVersion",
    "notes",
    "evidence",
    "research",
];

/// The keys that lead from an entry to a row. An extension's key, such as `io.example/name`, holds dots.
pub fn split_row_id(id: &str) -> Vec<&str> {
    let mut keys = Vec::new();
    let mut rest = id;
    while !rest.is_empty() {
        let from = if keys.last() == Some(&"extensions") { rest.find('/').unwrap_or(0) } else { 0 };
        let end = rest[from..].find('.').map_or(rest.len(), |dot| from + dot);
        keys.push(&rest[..end]);
        rest = rest.get(end + 1..).unwrap_or_default();
    }
    keys
}

pub(super) fn get_value<'a>(entry: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().fold(entry, |value, key| &value[key])
}

pub fn get_status(entry: &Value, keys: &[&str]) -> Option<Status> {
    parse_status(get_value(entry, keys), keys)
}

/// The keys of each parent of another revision's row that has a status only at the top level, with that status.
pub fn list_unstated_parents<'a>(entry: &Value, keys: &'a [&'a str]) -> Vec<(&'a [&'a str], Status)> {
    let parents = (3..keys.len()).filter(|_| keys[0] == "byProtocolVersion").map(|depth| &keys[..depth]);
    let unstated = parents.filter(|parent| get_status(entry, parent).is_none());
    unstated.filter_map(|parent| Some((parent, get_status(entry, &parent[2..])?))).collect()
}

/// Whether `key`, below `parents`, may hold a row or a group of rows.
pub fn is_row_key(parents: &[&str], key: &str) -> bool {
    match parents {
        [] => !DESCRIPTIVE_KEYS.contains(&key) && !matches!(key, "metadata" | "byProtocolVersion"),
        _ => !matches!(key, "status" | "notes" | "since" | "requests" | "features"),
    }
}

/// Whether the schema allows only a boolean at `keys`.
pub fn is_boolean_row(keys: &[&str]) -> bool {
    keys.ends_with(&["oauth", "pkce"])
}

/// Sets the boolean at `keys` to `status`, and returns whether a boolean can express that.
pub fn set_boolean_row(entry: &mut Value, keys: &[&str], status: Status) -> bool {
    let is_boolean = matches!(status, Status::Full | Status::Unsupported);
    if is_boolean {
        set_value(entry, keys, (status == Status::Full).into());
    }
    is_boolean
}

/// The status of `row`, which stands at `keys`: an object's, a bare one, or that of an OAuth feature's boolean.
pub(super) fn parse_status(row: &Value, keys: &[&str]) -> Option<Status> {
    match (row, keys) {
        (Value::Bool(true), [.., "oauth", _]) => Some(Status::Full),
        (Value::Bool(false), [.., "oauth", _]) => Some(Status::Unsupported),
        _ => Status::deserialize(row.get("status").unwrap_or(row)).ok(),
    }
}

/// The object at `keys`, made in its customary position if it is missing. A bare status becomes a row.
pub(super) fn ensure_row<'a>(entry: &'a mut Value, keys: &[&str]) -> &'a mut Map<String, Value> {
    let mut map = coerce_to_object(entry);
    for (depth, key) in keys.iter().enumerate() {
        if !map.contains_key(*key) {
            insert_ordered(map, key, json!({}), get_key_order(&keys[..depth]));
        }
        map = coerce_to_object(&mut map[*key]);
    }
    map
}

/// Sets the value at `keys`, in its customary position if it is new.
pub fn set_value(entry: &mut Value, keys: &[&str], value: Value) {
    if let Some((key, parents)) = keys.split_last() {
        insert_ordered(ensure_row(entry, parents), key, value, get_key_order(parents));
    }
}

pub(super) fn set_fields(row: &mut Map<String, Value>, fields: Value) {
    for (key, value) in fields.as_object().into_iter().flatten() {
        insert_ordered(row, key, value.clone(), ROW_ORDER);
    }
}

fn get_key_order(parents: &[&str]) -> &'static [&'static str] {
    match parents {
        [] | ["byProtocolVersion", _] => &ENTRY_ORDER,
        ["metadata"] => METADATA_ORDER,
        ["metadata", "source"] => SOURCE_ORDER,
        ["metadata", "sdk"] => SDK_ORDER,
        _ => ROW_ORDER,
    }
}

fn coerce_to_object(value: &mut Value) -> &mut Map<String, Value> {
    if !value.is_object() {
        *value = if value.is_string() { json!({ "status": value }) } else { json!({}) };
    }
    value.as_object_mut().expect("it was just made an object")
}

/// Sets a key. A new one goes before the first key that follows it in `order`, where `*` stands for any other.
pub fn insert_ordered(map: &mut Map<String, Value>, key: &str, value: Value, order: &[&str]) {
    if let Some(old) = map.get_mut(key) {
        return *old = value;
    }
    let rank = |key: &str| order.iter().position(|it| *it == key).or_else(|| order.iter().position(|it| *it == "*"));
    let at = rank(key).and_then(|new| map.keys().position(|other| rank(other) > Some(new)));
    map.shift_insert(at.unwrap_or(map.len()), key.into(), value);
}
