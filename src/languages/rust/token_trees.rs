//! Recovers paths, calls and keyed values from macro arguments, which the grammar leaves as flat tokens.

use super::cfg::Predicate;
use crate::syntax::ir::{Expr, NodeId};
use crate::syntax::lower::{Lowerer, strip_quotes};
use crate::syntax::tags::{Tag, TaggedNode};

pub fn is_diverging_macro(name: &str) -> bool {
    matches!(name, "bail" | "panic" | "unreachable" | "todo" | "unimplemented")
}

pub fn lower_macro_call(lowerer: &mut Lowerer, node: &TaggedNode, name: &TaggedNode, arguments: &TaggedNode) -> NodeId {
    let callee = lowerer.lower_expression(name);
    lower_token_call(lowerer, node, callee, arguments, true)
}

fn lower_token_call(
    lowerer: &mut Lowerer,
    node: &TaggedNode,
    callee: NodeId,
    arguments: &TaggedNode,
    is_macro: bool,
) -> NodeId {
    if is_macro && lowerer.get_spelling(callee) == "cfg" {
        return Predicate::parse(lowerer, arguments).emit(lowerer, node).unwrap_or(callee);
    }
    let args = lower_token_items(lowerer, arguments);
    let expr = match (lowerer.get_spelling(callee), args.as_slice()) {
        ("Some" | "Ok", [value]) => return *value,
        ("Err", _) => Expr::Throw(args),
        _ if !is_macro => Expr::Call { callee, args, types: None },
        ("json", [value]) => return *value,
        ("vec", _) => Expr::List(args),
        ("format" | "formatdoc" | "write" | "writeln" | "concat", _) => Expr::Template(args),
        ("matches", [subject, patterns @ ..]) => Expr::InstanceOf(*subject, patterns.to_vec()),
        (name, _) if is_diverging_macro(name) => Expr::Throw(args),
        _ => Expr::Call { callee, args, types: None },
    };
    lowerer.emit(&node.bytes, expr)
}

pub fn lower_token_tree(lowerer: &mut Lowerer, node: &TaggedNode) -> NodeId {
    let items = lower_token_items(lowerer, node);
    let expr = if lowerer.get_source(node).starts_with('{') { Expr::Record(items) } else { Expr::List(items) };
    lowerer.emit(&node.bytes, expr)
}

fn lower_token_items(lowerer: &mut Lowerer, tree: &TaggedNode) -> Vec<NodeId> {
    let mut items: Vec<NodeId> = Vec::new();
    let (mut pending, mut previous_end) = (None, tree.bytes.start);
    for token in &tree.children {
        let separator =
            lowerer.text.get(previous_end..token.bytes.start).unwrap_or_default().trim().trim_start_matches('?');
        let separator = separator.trim_start().trim_start_matches(".await").trim_start_matches('?').trim_start();
        previous_end = token.bytes.end;
        let continues_item = match token.tag {
            Tag::Name | Tag::Number => matches!(separator, "." | "::"),
            Tag::Tokens => {
                separator == "!" || separator.is_empty() && lowerer.get_source(token).starts_with(['(', '['])
            }
            _ => false,
        };
        let item = match items.pop_if(|_| continues_item) {
            Some(object) if token.tag != Tag::Tokens => {
                lowerer.emit_member(&token.bytes, object, lowerer.get_source(token))
            }
            Some(object) if separator.is_empty() && lowerer.get_source(token).starts_with('[') => {
                match lower_token_items(lowerer, token).as_slice() {
                    [key] => lowerer.emit_index(&token.bytes, object, *key),
                    _ => lowerer.emit(&token.bytes, Expr::Element(object)),
                }
            }
            Some(callee) => lower_token_call(lowerer, token, callee, token, separator == "!"),
            None => {
                finish_operation(lowerer, token, pending.take(), &mut items);
                let operator = separator.trim_end_matches(['&', '*', '%', '?', ' ']);
                if matches!(operator, ":" | "=" | "==" | "!=") {
                    pending = items.pop().map(|left| (left, operator));
                }
                lower_token(lowerer, token)
            }
        };
        items.push(item);
    }
    finish_operation(lowerer, tree, pending, &mut items);
    items
}

/// Joins the last of `items` to the left operand and operator in `pending`, as a comparison or an entry.
fn finish_operation(lowerer: &mut Lowerer, node: &TaggedNode, pending: Option<(NodeId, &str)>, items: &mut [NodeId]) {
    let (Some((left, operator)), Some(right)) = (pending, items.last_mut()) else { return };
    *right = match operator {
        "==" => lowerer.emit(&node.bytes, Expr::Equals(left, *right)),
        "!=" => {
            let equality = lowerer.emit(&node.bytes, Expr::Equals(left, *right));
            lowerer.emit(&node.bytes, Expr::Not(equality))
        }
        _ => return finish_entry(lowerer, node, left, right),
    };
}

/// Replaces `value` with an entry that has `key` as its key.
fn finish_entry(lowerer: &mut Lowerer, node: &TaggedNode, mut key: NodeId, value: &mut NodeId) {
    if let Expr::Name(name, _) = lowerer.get_expr(key) {
        key = lowerer.emit(&node.bytes, Expr::StringLiteral(name.clone()));
    }
    let line = lowerer.ir.nodes[*value].line;
    *value = lowerer.emit(&node.bytes, Expr::Entry(key, *value));
    for id in [key, *value] {
        let node = &mut lowerer.ir.nodes[id];
        (node.line, node.last_line) = (line, line);
    }
}

/// Lowers one token. A format string reads the variables that it names in braces.
fn lower_token(lowerer: &mut Lowerer, token: &TaggedNode) -> NodeId {
    let value = lowerer.lower_expression(token);
    if token.tag != Tag::String {
        return value;
    }
    let placeholders =
        strip_quotes(lowerer.get_source(token)).split('{').skip(1).filter_map(|rest| rest.split(['}', ':']).next());
    let names = placeholders.filter(|name| !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_'));
    let parts: Vec<_> = [value].into_iter().chain(names.map(|name| lowerer.emit_name(&token.bytes, name))).collect();
    if parts.len() == 1 { value } else { lowerer.emit(&token.bytes, Expr::Template(parts)) }
}
