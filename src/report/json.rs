//! JSON output.

use schemars::JsonSchema;
use serde::Serialize;

use super::text::is_control_character;

/// What `--format json` prints: a command's result beside the version of its format.
#[derive(Serialize, JsonSchema)]
pub struct Envelope<T> {
    /// Raised when a key is removed or changes its meaning.
    #[schemars(extend("const" = 1))]
    version: u32,
    #[serde(flatten)]
    result: T,
}

impl<T> Envelope<T> {
    pub fn new(result: T) -> Self {
        Self { version: 1, result }
    }
}

/// Indented JSON with a final newline. It also escapes the control characters that JSON lets a string hold,
/// and a CI runner's `##[`.
pub fn to_pretty_string(value: &impl Serialize) -> serde_json::Result<String> {
    let mut out = String::new();
    for c in serde_json::to_string_pretty(value)?.chars() {
        if is_control_character(c) && c != '\n' { out += &format!("\\u{:04x}", u32::from(c)) } else { out.push(c) }
    }
    Ok(out.replace("##[", "##\\u005b") + "\n")
}
