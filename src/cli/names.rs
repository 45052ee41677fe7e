//! Resolves the names that users type.

use std::collections::BTreeSet;

use anyhow::{Result, bail};

use crate::grade::split_revision;
pub use crate::names::{build_unknown_name_error, find_similar_names};

/// The id that `name` stands for among `ids` and their groups. An id's last parts are enough where they are unique.
pub fn resolve_row_name(name: &str, ids: &[&str]) -> Result<String> {
    let (_, top) = split_revision(name);
    let revision = &name[..name.len() - top.len()];
    if ids.iter().any(|id| *id == top || id.strip_prefix(top).is_some_and(|rest| rest.starts_with('.'))) {
        return Ok(name.into());
    }
    let tail = top.strip_prefix("extensions.").unwrap_or(top);
    let tail = if tail == "apps" { "ui" } else { tail };
    let ends = |id: &&str| id.strip_suffix(tail).is_some_and(|start| start.ends_with(['.', '/']));
    let mut matches: Vec<&str> = ids.iter().copied().filter(ends).collect();
    if matches.is_empty() {
        let groups: BTreeSet<&str> = ids.iter().filter_map(|id| Some(id.rsplit_once('.')?.0)).collect();
        matches.extend(groups.into_iter().filter(ends));
    }
    match matches[..] {
        [] => Err(build_unknown_name_error("row", name, ids.iter().copied())),
        [id] => Ok(format!("{revision}{id}")),
        ref several => bail!("`{name}` could be any of these rows: {}", several.join(", ")),
    }
}
