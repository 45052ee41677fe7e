//! The layout of Python's functions.

use std::ops::Range;

use crate::languages::bodies::{BodySyntax, Line, LineScanner};

const TRIPLE_QUOTES: [&str; 2] = ["\"\"\"", "'''"];

pub const BODY_SYNTAX: BodySyntax = BodySyntax {
    find_body,
    list_eager_markers: |_| vec!["import *".to_owned()],
    receiver_names: &["self", "cls", "Self", "super"],
    pattern_keywords: Some(&["case ", "import "]),
    may_truncate: true,
    header: "def f():\n",
    footer: "\n",
};

fn find_body(scanner: &mut LineScanner, index: usize) -> Option<Range<usize>> {
    let Line { indent, code, .. } = scanner.get_line(index);
    let ends_header = code.split("  #").next()?.ends_with(':');
    let start = ends_header.then(|| scanner.find_statement_start(index))??;
    if !start.starts_with("def ") && !start.starts_with("async def ") {
        return None;
    }
    let line_count = scanner.line_count();
    let is_end = |line: Line| line.indent <= indent;
    // Without a later statement, the body ends with the last line.
    let end = scanner.find_line(index + 1..line_count, is_end).unwrap_or(line_count);
    let last = scanner.find_line((index + 1..end).rev(), |line| !line.code.starts_with('#'))?;
    let lines = index + 1..last + 1;
    let body = scanner.get_text(&lines);
    let ends_outside_string = TRIPLE_QUOTES.iter().all(|quotes| body.matches(quotes).count().is_multiple_of(2));
    (ends_outside_string && !is_stub(body)).then_some(lines)
}

/// Whether `body` has nothing but a docstring, `...` or `pass`, which makes an abstract method a declaration.
fn is_stub(body: &str) -> bool {
    let quotes = TRIPLE_QUOTES.into_iter().find(|quotes| body.trim_start().trim_start_matches('r').starts_with(quotes));
    let code = quotes.and_then(|quotes| body.splitn(3, quotes).nth(2)).unwrap_or(body);
    let is_statement =
        |line: &str| line.starts_with(|c: char| c.is_alphabetic() || c == '_') && !line.starts_with("pass");
    !code.lines().map(str::trim_start).any(is_statement)
}
