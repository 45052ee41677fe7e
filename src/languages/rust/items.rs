//! `mod` and `use` items.

use super::expansion::ITEM_GROUP;
use super::lowering::is_module_name;
use crate::syntax::ir::{Expr, NodeId, Write};
use crate::syntax::lower::Lowerer;
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

/// Binds `name` to a module. The items of an inline module join those of the file, so its name denotes the file.
pub fn lower_module(lowerer: &mut Lowerer, node: &TaggedNode, name: &TaggedNode) {
    let spelling = lowerer.get_source(name).trim_start_matches("r#");
    let path_attribute =
        std::mem::take(&mut lowerer.decorators).into_iter().find_map(|id| match lowerer.get_expr(id) {
            Expr::Entry(key, value) if lowerer.get_spelling(*key) == "path" => {
                Some(format!("./{}", lowerer.get_spelling(*value)))
            }
            _ => None,
        });
    let specifier = match node.find_child(Tag::Block) {
        Some(body) => lowerer.with_saved_context(|lowerer| {
            lowerer.context.module_depth += usize::from(spelling != ITEM_GROUP);
            lowerer.lower_statements(&body.children);
            "self".to_owned()
        }),
        None => path_attribute.unwrap_or_else(|| format!("self::{spelling}")),
    };
    if spelling != ITEM_GROUP {
        let value = Some(lowerer.emit_import(&node.bytes, &specifier));
        lowerer.define(
            &name.bytes,
            spelling,
            Write { value, is_private: !node.has_modifier(Modifier::Public), ..Write::default() },
        );
        lowerer.mark_namespace(spelling);
    }
}

/// Binds each name of the use tree `tree`, whose paths continue `prefix`.
pub fn lower_use_tree(lowerer: &mut Lowerer, tree: &TaggedNode, prefix: Option<NodeId>, is_private: bool) {
    let (path, name) = match (tree.tag, tree.children.as_slice()) {
        (Tag::List, items) | (Tag::UsePrefixed, items @ [_]) => {
            return items.iter().for_each(|item| lower_use_tree(lowerer, item, prefix, is_private));
        }
        (Tag::UsePrefixed, [path, list]) => {
            let prefix = lower_use_path(lowerer, path, prefix);
            return lower_use_tree(lowerer, list, prefix, is_private);
        }
        (Tag::ImportAll, path) => {
            let module = path.first().map_or(prefix, |path| lower_use_path(lowerer, path, prefix));
            return lowerer.ir.globs.extend(module);
        }
        (Tag::ImportItem, [path, alias]) => (path, alias),
        (Tag::Member, [.., last]) => (tree, last),
        _ => (tree, tree),
    };
    let Some(value) = lower_use_path(lowerer, path, prefix) else { return };
    let spelling = match lowerer.get_source(name) {
        "self" => lowerer.get_spelling(value).to_owned(),
        name => name.to_owned(),
    };
    let mut root = value;
    while let Expr::Member(object, _) = lowerer.get_expr(root) {
        root = *object;
    }
    // After `use anyhow::anyhow`, a path that starts with `anyhow` still means the crate.
    let shadows_root = lowerer.get_spelling(root) == spelling;
    // The file's items include those of its inline modules, so an import of one of them would be its own value.
    let is_own_item = matches!(lowerer.get_expr(value), Expr::Member(object, member) if **member == *spelling && is_own_module(lowerer, *object));
    if !is_own_item {
        lowerer.define(
            &name.bytes,
            &spelling,
            Write { value: Some(value), is_alias: true, is_private, ..Write::default() },
        );
        if !shadows_root {
            lowerer.mark_namespace(&spelling);
        }
    }
}

fn is_own_module(lowerer: &Lowerer, id: NodeId) -> bool {
    matches!(lowerer.get_expr(id), Expr::Import(specifier) if &**specifier == "self")
        && lowerer.context.module_depth > 0
}

fn lower_use_path(lowerer: &mut Lowerer, path: &TaggedNode, prefix: Option<NodeId>) -> Option<NodeId> {
    match (path.tag, lowerer.get_source(path), prefix) {
        (Tag::Member, ..) => {
            path.children.iter().fold(prefix, |prefix, segment| lower_use_path(lowerer, segment, prefix))
        }
        (_, "self", Some(_)) => prefix,
        (_, name, Some(prefix)) => Some(lowerer.emit_member(&path.bytes, prefix, name)),
        (_, "super", None) if lowerer.context.module_depth > 0 => Some(lowerer.emit_import(&path.bytes, "self")),
        (_, name, None) => Some(lowerer.emit_reference(&path.bytes, name, is_module_name(name))),
    }
}
