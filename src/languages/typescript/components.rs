//! Converts a Vue or Svelte component to one script with the same line numbers.

use std::sync::LazyLock;

use regex::Regex;

/// The pseudo-function whose arguments are the member chains on one line of markup.
pub const MARKUP_FUNCTION: &str = "__markup__";

/// Matches a comment, a style block, or a script block with its attributes and code.
static SECTION: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?s)<!--.*?-->|<style[\s>].*?</style\s*>|<script(\s(?:"[^"]*"|'[^']*'|[^>"'])*)?>(.*?)</script\s*>"#)
        .ok()
});

/// Matches a kebab-case tag, or an identifier with its members.
static REFERENCE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"<[a-z]+(?:-[a-z0-9]+)+|[A-Za-z_$][A-Za-z0-9_$]*(?:\??\.[A-Za-z_$][A-Za-z0-9_$]*){0,16}").ok()
});

pub fn convert_to_script(component: &str) -> String {
    let mut script = String::with_capacity(component.len());
    let mut offset = 0;
    for captures in SECTION.iter().flat_map(|regex| regex.captures_iter(component)) {
        let section = captures.get_match();
        push_markup(&mut script, &component[offset..section.start()]);
        let is_data = captures.get(1).is_some_and(|attributes| attributes.as_str().contains("json"));
        let code = captures.get(2).filter(|_| !is_data).map_or(section.end()..section.end(), |code| code.range());
        script.extend(component[section.start()..code.start].matches('\n'));
        script += &component[code.clone()];
        script.extend(component[code.end..section.end()].matches('\n'));
        offset = section.end();
    }
    push_markup(&mut script, &component[offset..]);
    script
}

/// Appends one call of [`MARKUP_FUNCTION`] per line of `markup`. Chains are quoted, since they may start with a keyword.
fn push_markup(script: &mut String, markup: &str) {
    for line in markup.split_inclusive('\n') {
        let references = REFERENCE.iter().flat_map(|regex| regex.find_iter(line));
        let chains: Vec<_> =
            references.map(|reference| format!("\"{}\"", normalize_reference(reference.as_str()))).collect();
        if !chains.is_empty() {
            *script += &format!(";{MARKUP_FUNCTION}({});", chains.join(","));
        }
        script.extend(line.matches('\n'));
    }
}

/// Returns `ToolList` for `<tool-list`, and `a.b` for `a?.b`.
fn normalize_reference(reference: &str) -> String {
    match reference.strip_prefix('<') {
        Some(tag) => tag.split('-').map(|word| word[..1].to_ascii_uppercase() + &word[1..]).collect(),
        None => reference.replace('?', ""),
    }
}
