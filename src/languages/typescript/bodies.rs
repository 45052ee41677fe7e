//! The layout of the functions of TypeScript and JavaScript.

use std::ops::Range;

use crate::languages::bodies::{BodySyntax, LineScanner};

/// A statement that starts with one of these has a block, but no function body.
const BLOCK_KEYWORDS: [&str; 12] =
    ["if", "else", "for", "while", "do", "switch", "case", "try", "catch", "class", "interface", "type"];

pub const BODY_SYNTAX: BodySyntax = BodySyntax {
    find_body,
    // A CommonJS export may be assigned anywhere.
    list_eager_markers: |_| vec!["exports".to_owned()],
    receiver_names: &["this", "super"],
    pattern_keywords: None,
    may_truncate: false,
    header: "function f() {\n",
    footer: "}\n",
};

fn find_body(scanner: &mut LineScanner, index: usize) -> Option<Range<usize>> {
    let header = scanner.get_line(index).code.strip_suffix('{')?.trim_ascii_end();
    let start = scanner.find_statement_start(index)?;
    let mut words = start.split([' ', '(']).filter(|word| !["export", "default", "abstract"].contains(word));
    let is_other_block =
        start.starts_with(['/', '*']) || words.next().is_some_and(|word| BLOCK_KEYWORDS.contains(&word));
    let has_return_type = header.contains("):") || header.starts_with(['}', '>']) && start.contains('(');
    let ends_with_type = header.ends_with(|c: char| c.is_alphanumeric() || "]}>".contains(c));
    let ends_header = header.ends_with(')') || header.ends_with("=>") || has_return_type && ends_with_type;
    (ends_header && !is_other_block).then(|| scanner.find_braced_lines(index))?
}
