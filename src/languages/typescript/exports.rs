//! ES and CommonJS exports, which become exported top-level variables.

use super::imports::OWN_MODULE;
use crate::syntax::ir::{Expr, NodeId, Write};
use crate::syntax::lower::{Lowerer, strip_quotes};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

pub fn lower_export(lowerer: &mut Lowerer, node: &TaggedNode) {
    let (first_id, parts) = (lowerer.next_id(), node.children.as_slice());
    let is_default = node.has_modifier(Modifier::Default) || lowerer.get_source(node).starts_with("export =");
    match parts {
        [.., last] if is_default => {
            let definition = lowerer.lower_statements(parts);
            let name = last.get_name().filter(|_| matches!(last.tag, Tag::Function | Tag::Class | Tag::Interface));
            if let Some(value) = name.map(|name| lowerer.lower_expression(name)).or(definition) {
                if let Expr::Name(name, _) = lowerer.get_expr(value) {
                    lowerer.mark_exported(&name.clone());
                }
                lowerer.define_alias(&node.bytes, "default", value);
            }
        }
        [module] if module.tag == Tag::String => {
            let import = lowerer.emit_import(&module.bytes, strip_quotes(lowerer.get_source(module)));
            lowerer.ir.globs.push(import);
        }
        [items @ .., module] if module.tag == Tag::String => lowerer.lower_import_items(module, items),
        [first, ..] if first.tag == Tag::ImportItem => {
            for item in parts {
                if let (Some(value), Some(name)) = (item.children.first(), item.children.last()) {
                    export_value(lowerer, name, lowerer.get_source(name), value);
                }
            }
        }
        _ => _ = lowerer.lower_statements(parts),
    }
    for id in first_id..lowerer.next_id() {
        if let Expr::Write(write) = lowerer.get_expr(id)
            && let Expr::Name(name, _) = lowerer.get_expr(write.target)
            && write.class.is_none()
            && lowerer.ir.nodes[id].owner.is_none()
        {
            lowerer.mark_exported(&name.clone());
        }
    }
}

/// The declarations of a namespace join those of the file, so its `name` denotes the file.
pub fn lower_namespace(lowerer: &mut Lowerer, name: &TaggedNode, body: &TaggedNode) -> NodeId {
    let module = lowerer.emit_import(&name.bytes, OWN_MODULE);
    let definition = lowerer.define_alias(&name.bytes, lowerer.get_source(name), module);
    lowerer.lower_statements(&body.children);
    definition
}

/// Returns `x` if `node` is `exports.x` or `module.exports.x`.
pub fn get_commonjs_export_name<'t>(lowerer: &Lowerer<'t>, node: &TaggedNode) -> Option<&'t str> {
    match (node.tag, node.children.as_slice()) {
        (Tag::Member, [object, name]) if matches!(lowerer.get_source(object), "exports" | "module.exports") => {
            Some(lowerer.get_source(name))
        }
        _ => None,
    }
}

/// Lowers `target = value` if `target` is `module.exports` or one of its members.
pub fn lower_commonjs_export(lowerer: &mut Lowerer, target: &TaggedNode, value: &TaggedNode) -> Option<NodeId> {
    if let Some(name) = get_commonjs_export_name(lowerer, target) {
        export_value(lowerer, target, name, value);
    } else if lowerer.get_source(target) != "module.exports" {
        return None;
    } else if value.tag == Tag::Record {
        value.children.iter().for_each(|member| export_record_member(lowerer, member));
        let module = lowerer.emit_import(&target.bytes, OWN_MODULE);
        define_export(lowerer, target, "default", module);
    } else if let Some(id) = export_value(lowerer, target, "default", value)
        && matches!(lowerer.get_expr(id), Expr::Import(_))
    {
        lowerer.ir.globs.push(id);
    }
    Some(lowerer.emit(&target.bytes, Expr::Null))
}

fn export_record_member(lowerer: &mut Lowerer, member: &TaggedNode) {
    match (member.tag, member.children.as_slice()) {
        (Tag::Name, _) => lowerer.mark_exported(lowerer.get_source(member)),
        (Tag::Entry, [key, value]) => _ = export_value(lowerer, key, strip_quotes(lowerer.get_source(key)), value),
        (Tag::Function, [key, ..]) => {
            let function = lowerer.lower_function(member);
            define_export(lowerer, key, strip_quotes(lowerer.get_source(key)), function);
        }
        (Tag::Spread, [operand]) => {
            let module = lowerer.lower_expression(operand);
            lowerer.ir.globs.push(module);
        }
        _ => _ = lowerer.lower_expression(member),
    }
}

/// Exports `value` as `name`, and returns its node unless it is the variable `name` itself.
fn export_value(lowerer: &mut Lowerer, key: &TaggedNode, name: &str, value: &TaggedNode) -> Option<NodeId> {
    if value.tag == Tag::Name {
        lowerer.mark_exported(lowerer.get_source(value));
        if lowerer.get_source(value) == name {
            return None;
        }
    }
    let value = lowerer.lower_expression(value);
    // Compilers declare each export with `exports.x = void 0` before they assign it.
    if !matches!(lowerer.get_expr(value), Expr::Null) {
        define_export(lowerer, key, name, value);
    }
    Some(value)
}

fn define_export(lowerer: &mut Lowerer, key: &TaggedNode, name: &str, value: NodeId) {
    let is_alias = matches!(lowerer.get_expr(value), Expr::Name(..) | Expr::Import(_));
    lowerer.with_saved_context(|lowerer| {
        lowerer.context.scope = 0;
        lowerer.define(&key.bytes, name, Write { value: Some(value), is_alias, ..Write::default() })
    });
    lowerer.mark_exported(name);
}
