//! Writes the prose and statuses that a reviewer's verdicts carry.

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::audit::review::ReviewClaim;
use crate::audit::stale::SDK_CLAIM;
use crate::grade::Status;
use crate::registry::{
    Entry, RegistryEdit, get_status, is_boolean_row, list_unstated_parents, set_boolean_row, set_value, split_row_id,
};

/// The registry's schema limits a note's `summary` to this many characters.
const MAX_SUMMARY_CHARS: usize = 280;
const NOTE_STATUSES: [&str; 3] = ["current", "needs-review", "stale"];

/// The values written so far, by claim and field, so that two verdicts cannot overwrite each other.
#[derive(Default)]
pub struct Corrections(FxHashMap<String, String>);

impl Corrections {
    /// Applies the corrections of `claim`, which is a note or belongs to `entry`. `is_fact` if it is a changed fact.
    pub fn apply(&mut self, edit: &mut RegistryEdit, entry: &Entry, claim: &ReviewClaim, is_fact: bool) -> Result<()> {
        let subject = claim.get_id().join(" ").trim().to_owned();
        let fields = [
            ("status", "newStatus", &claim.new_status),
            ("notes", "newNotes", &claim.new_notes),
            ("summary", "newSummary", &claim.new_summary),
        ];
        for (field, key, value) in fields {
            let Some(value) = value else { continue };
            let previous = self.0.insert(format!("{subject} {field}"), value.clone());
            ensure!(previous.is_none_or(|it| it == *value), "two verdicts give {subject} different values of {key}");
            match claim.note.as_str() {
                "" => set_row_field(edit, entry, &claim.capability, is_fact, field, value),
                note => set_note_field(edit, note, field, value),
            }
            .with_context(|| format!("cannot write the {key} of {subject}"))?;
        }
        Ok(())
    }
}

fn set_row_field(
    edit: &mut RegistryEdit,
    entry: &Entry,
    id: &str,
    is_fact: bool,
    field: &str,
    value: &str,
) -> Result<()> {
    ensure!(!is_fact && !id.is_empty(), "it is not a row; change a fact with `read --write --take`");
    ensure!(field != "summary", "only a note has a summary; use newNotes");
    let (keys, target) = (split_row_id(entry.find_own_row(id).map_or(id, |row| &row.id)), &mut edit.clients[&entry.id]);
    match (field, id) {
        ("status", SDK_CLAIM) => bail!("it has no status"),
        ("status", _) => return set_row_status(target, &keys, Status::deserialize(Value::from(value))?),
        (_, SDK_CLAIM) => {}
        _ => {
            ensure!(!is_boolean_row(&keys), "the registry allows only true or false there");
            let status = get_status(target, &keys).context("the row is not recorded; add newStatus")?;
            // A boolean or a bare status becomes an object, which can hold notes.
            set_value(target, &[&keys[..], &["status"]].concat(), json!(status));
        }
    }
    set_value(target, &[&keys[..], &[field]].concat(), value.into());
    Ok(())
}

fn set_row_status(entry: &mut Value, keys: &[&str], status: Status) -> Result<()> {
    if is_boolean_row(keys) {
        ensure!(set_boolean_row(entry, keys, status), "the registry allows only a boolean: give full or unsupported");
        return Ok(());
    }
    let row = (keys, status);
    for (keys, status) in list_unstated_parents(entry, keys).into_iter().chain([row]) {
        set_value(entry, &[keys, &["status"]].concat(), json!(status));
    }
    Ok(())
}

fn set_note_field(edit: &mut RegistryEdit, id: &str, field: &str, value: &str) -> Result<()> {
    match field {
        "status" => ensure!(NOTE_STATUSES.contains(&value), "it must be one of: {}", NOTE_STATUSES.join(", ")),
        _ => ensure!(field == "summary", "a note takes newSummary; edit its body by hand"),
    }
    let is_valid = value.chars().count() <= MAX_SUMMARY_CHARS && !value.contains(char::is_control);
    ensure!(is_valid, "it must be one line of at most {MAX_SUMMARY_CHARS} characters");
    edit.set_note_field(id, field, value)
}
