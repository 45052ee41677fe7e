//! Normalises the literals that formatters rewrite.

/// The content of a quoted string, whichever quotes it had. Escapes other than those of quotes stay as written.
pub fn normalize_string(content: &str, is_raw: bool) -> String {
    let content = content.replace("\r\n", "\n");
    if is_raw {
        return content.replace('\\', r"\\");
    }
    let mut output = String::with_capacity(content.len());
    let mut chars = content.chars();
    while let Some(c) = chars.next() {
        match (c, if c == '\\' { chars.next() } else { None }) {
            (_, Some(quote @ ('"' | '\''))) => output.push(quote),
            (_, Some('\n')) => {}
            (_, escaped) => output.extend([c].into_iter().chain(escaped)),
        }
    }
    output
}

/// A docstring without the indentation and padding that formatters change.
pub fn normalize_docstring(content: &str) -> String {
    content.trim().lines().map(str::trim).collect::<Vec<_>>().join("\n")
}

/// `keeps_fraction`: the language tells `1.0` from `1`.
pub fn normalize_number(text: &str, keeps_fraction: bool) -> String {
    let text = text.to_lowercase().replace('_', "");
    match text.parse::<f64>().ok().filter(|_| text.contains(['.', 'e'])) {
        Some(value) if keeps_fraction => format!("{value:?}"),
        Some(value) => value.to_string(),
        None => text,
    }
}

/// Text between JSX tags as it renders: a line break is a space between words, and nothing beside a tag.
pub fn normalize_jsx_text(text: &str) -> String {
    let is_space = |c: char| c.is_ascii_whitespace();
    let edge = |space: &str| if space.is_empty() || space.contains('\n') { "" } else { " " };
    let words: Vec<&str> = text.split_ascii_whitespace().collect();
    if words.is_empty() {
        return edge(text).into();
    }
    let before = &text[..text.len() - text.trim_start_matches(is_space).len()];
    format!("{}{}{}", edge(before), words.join(" "), edge(&text[text.trim_end_matches(is_space).len()..]))
}

pub fn is_name(text: &str) -> bool {
    let starts_name = |c: char| c.is_alphabetic() || matches!(c, '_' | '$');
    text.starts_with(starts_name) && text.chars().all(|c| starts_name(c) || c.is_ascii_digit())
}
