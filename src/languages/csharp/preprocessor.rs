//! Conditional compilation.

use std::borrow::Cow;

/// Blanks the branches of `#if` that a release build omits. Branches on any other symbol all stay.
pub fn remove_debug_code(text: &str) -> Cow<'_, str> {
    if !text.contains("#if") {
        return text.into();
    }
    let mut output = String::with_capacity(text.len());
    // For each open `#if`: whether its current branch is omitted, and whether a branch was certainly taken.
    let (mut branches, mut omitted_count) = (Vec::<(bool, bool)>::new(), 0);
    for line in text.split_inclusive('\n') {
        let directive = line.trim_start().strip_prefix('#').map(|rest| rest.split("//").next().unwrap_or(rest).trim());
        let (keyword, condition) =
            directive.map_or(("", ""), |directive| directive.split_once(' ').unwrap_or((directive, "")));
        let is_directive = matches!(keyword, "if" | "elif" | "else" | "endif");
        if is_directive {
            let (was_omitted, was_taken) = if keyword == "if" { None } else { branches.pop() }.unwrap_or_default();
            omitted_count -= usize::from(was_omitted);
            let value = evaluate_condition(condition.trim());
            if keyword != "endif" {
                let is_omitted = was_taken || value == Some(false);
                branches.push((is_omitted, was_taken || value == Some(true)));
                omitted_count += usize::from(is_omitted);
            }
        }
        output += if is_directive || omitted_count > 0 { &line[line.trim_end_matches('\n').len()..] } else { line };
    }
    output.into()
}

fn evaluate_condition(condition: &str) -> Option<bool> {
    match condition {
        "DEBUG" | "TEST" | "false" | "!RELEASE" => Some(false),
        "!DEBUG" | "RELEASE" | "true" => Some(true),
        _ => (condition.starts_with("DEBUG &&") && !condition.contains("||")).then_some(false),
    }
}
