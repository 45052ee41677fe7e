//! Finds the comparison that a node is an operand of.

use crate::index::Node;
use crate::syntax::ir::Expr;

/// Whether `node` is tested for equality with a value that is no literal.
pub(super) fn is_compared_with_data(node: Node) -> bool {
    let is_data = |operand: Node| !matches!(operand.expr(), Expr::StringLiteral(_) | Expr::Null | Expr::Bool(_));
    let is_equals_method =
        |call: Node| call.callee().is_some_and(|callee| callee.word().eq_ignore_ascii_case("equals"));
    node.ancestors().take(2).any(is_equals_method)
        || node.parent().is_some_and(|test| matches!(test.expr(), Expr::Equals(..)) && test.children().all(is_data))
}

/// The comparison that `node` is an operand of.
pub(super) fn find_comparison(node: Node<'_>) -> Option<Node<'_>> {
    let consumer = node.ancestors().find(|parent| !matches!(parent.expr(), Expr::List(_) | Expr::Conditional(_)));
    consumer.filter(|test| matches!(test.expr(), Expr::Equals(..) | Expr::InstanceOf(..) | Expr::In(..)))
}
