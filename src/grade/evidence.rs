//! Turns nodes into citations, and names them in sentences.

use super::report::{Evidence, Role, SourceRange};
use crate::index::Node;
use crate::syntax::ir::Expr;

/// A longer construct is cited by its first line.
const MAX_CITED_LINES: u32 = 16;

pub fn get_source_range(node: Node) -> SourceRange {
    let (line, end) = (node.ir_node().line, node.ir_node().last_line);
    let end = if end.saturating_sub(line) < MAX_CITED_LINES { end.max(line) } else { line };
    SourceRange { file: node.path().to_owned(), line, end }
}

pub fn build_evidence(node: Node, role: Role, note: impl Into<String>) -> Evidence {
    Evidence { path: get_source_range(node), role, note: note.into() }
}

/// The name of a setting, a parameter or a function, for a sentence.
pub fn get_label(node: Node<'_>) -> &str {
    match node.expr() {
        Expr::Parameter(parameter) => parameter.name.as_deref().unwrap_or_default(),
        Expr::Feature(name) => name,
        Expr::Function(_) => node.function_name(),
        Expr::Call { .. } => node.items().find_map(Node::text).or(node.callee().map(Node::word)).unwrap_or_default(),
        _ if node.word().is_empty() => node.children().next().map_or("", get_label),
        _ => node.word(),
    }
}
