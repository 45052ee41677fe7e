//! The layout of Rust's functions.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::languages::bodies::{BodySyntax, LineScanner};

/// A file that defines more macros than this keeps every body with a `!` in its outline.
const MAX_MACRO_COUNT: usize = 64;

pub const BODY_SYNTAX: BodySyntax = BodySyntax {
    find_body,
    list_eager_markers,
    receiver_names: &["self", "Self"],
    pattern_keywords: None,
    may_truncate: false,
    header: "fn f() {\n",
    footer: "}\n",
};

fn find_body(scanner: &mut LineScanner, index: usize) -> Option<Range<usize>> {
    let is_header = |start: &str| !start.starts_with('/') && start.split(' ').take(6).any(|word| word == "fn");
    let is_function = scanner.get_line(index).code.ends_with('{') && is_header(scanner.find_statement_start(index)?);
    is_function.then(|| scanner.find_braced_lines(index))?
}

/// A wildcard import counts for the whole file, and a macro is expanded only beside its definition.
fn list_eager_markers(text: &str) -> Vec<String> {
    let definitions = text.split("macro_rules!").skip(1);
    let names =
        definitions.filter_map(|rest| rest.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next());
    let mut names: BTreeSet<_> = names.chain(["macro_rules"]).collect();
    if names.len() > MAX_MACRO_COUNT {
        names = BTreeSet::from([""]);
    }
    names.into_iter().map(|name| format!("{name}!")).chain(["::*", "{*", " *}"].map(str::to_owned)).collect()
}
