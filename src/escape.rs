//! Escapes control characters in untrusted text before it is written to a terminal.

use std::fmt::Display;

/// Whether `c` is a control character, a line or paragraph separator, or a bidirectional override.
pub fn is_control_character(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Returns `text` on one line, with its control characters escaped.
pub fn escape_line(text: impl Display) -> String {
    escape_control_characters(&text.to_string(), &[])
}

/// As [`escape_line`], but keeps line breaks and tabs.
pub fn escape_multiline(text: impl Display) -> String {
    escape_control_characters(&text.to_string().replace("\r\n", "\n"), &['\n', '\t'])
}

fn escape_control_characters(text: &str, allowed: &[char]) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_control_character(c) && !allowed.contains(&c) {
            escaped.extend(c.escape_default())
        } else {
            escaped.push(c)
        }
    }
    escaped
}
