//! Markdown building blocks of a card.

use serde_json::Value;

use crate::grade::Status;
use crate::registry::collect_strings;
use crate::report::text::{self, format_markdown_cell_code as format_code, format_markdown_prose};

pub const NOT_RECORDED: &str = "— not recorded";

/// A JSON string's text, or nothing.
pub fn get_text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn format_status(status: Status) -> String {
    format!("{} {status}", text::get_glyph(status))
}

/// Escapes prose at the start of a paragraph, where it could otherwise open a list or a rule.
pub fn escape_paragraph(sentence: &str) -> String {
    let mut sentence = format_markdown_prose(sentence);
    let digit_count = sentence.bytes().take_while(u8::is_ascii_digit).count();
    if sentence[digit_count..].starts_with(if digit_count == 0 { ['-', '+'] } else { ['.', ')'] }) {
        sentence.insert(digit_count, '\\');
    }
    sentence
}

/// Whether `url` is a web address that cannot contain Markdown.
pub fn is_plain_url(url: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-._~:/?#@=&%+".contains(c);
    (url.starts_with("https://") || url.starts_with("http://")) && url.chars().all(is_plain)
}

pub fn format_autolink(url: &str) -> String {
    if is_plain_url(url) { format!("<{url}>") } else { format_code(url) }
}

/// `label`, which is Markdown already, linked to `url` if that is safe.
pub fn format_link(label: &str, url: &str) -> String {
    if is_plain_url(url) { format!("[{label}]({url})") } else { label.into() }
}

pub fn format_code_list(items: impl IntoIterator<Item: AsRef<str>>) -> String {
    items.into_iter().map(|item| format_code(item.as_ref())).collect::<Vec<_>>().join(", ")
}

/// The strings of a JSON array, as code spans.
pub fn format_code_array(array: &Value) -> String {
    format_code_list(collect_strings(array))
}

/// Joins the `parts` that are not empty.
pub fn join_paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

pub fn format_bullets(items: impl IntoIterator<Item = String>) -> String {
    items.into_iter().map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

/// The cells are Markdown already.
pub fn format_table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let header: String = header.map(|cell| if cell.is_empty() { "| ".into() } else { format!("| {cell} ") }).concat();
    let rows = rows.into_iter().map(|cells| format!("\n| {} |", cells.join(" | ")));
    format!("{header}|\n{}|{}", "|---".repeat(N), rows.collect::<String>())
}
