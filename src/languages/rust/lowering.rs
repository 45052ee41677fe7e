//! Rust's attributes, paths, visibility and `Option` and `Result` constructors.

use std::ops::Range;

use super::{Rust, cfg, items, token_trees};
use crate::syntax::ir::{Expr, GuardKind, NodeId};
use crate::syntax::lower::{Lowerer, LoweringHooks, NameKind, Semantics, TypeKind, VariantKind};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

#[rustfmt::skip]
const PRIMITIVE_TYPES: &[&str] = &[
    "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "str", "u8", "u16", "u32", "u64", "u128", "usize",
];

impl LoweringHooks for Rust {
    fn semantics(&self) -> Semantics {
        Semantics {
            has_block_scope: true,
            declares_in_order: true,
            hoists_functions: true,
            exports_top_level: true,
            ..Semantics::default()
        }
    }

    fn lower_node(&self, lowerer: &mut Lowerer, node: &TaggedNode) -> Option<NodeId> {
        let source = lowerer.get_source(node);
        match (node.tag, node.children.as_slice()) {
            // An inner attribute guards the rest of its module.
            (Tag::Macro, _) if source.starts_with("#!") => push_cfg_guard(lowerer, node),
            (Tag::Macro, [name, arguments]) => {
                return Some(token_trees::lower_macro_call(lowerer, node, name, arguments));
            }
            (Tag::Tokens, _) => return Some(token_trees::lower_token_tree(lowerer, node)),
            (Tag::Operation, [operand]) if source.starts_with('*') => return Some(lowerer.lower_expression(operand)),
            (Tag::Name, _) if source == "super" && lowerer.context.module_depth > 0 => {
                return Some(lowerer.emit_import(&node.bytes, "self"));
            }
            (Tag::Use, [tree]) => items::lower_use_tree(lowerer, tree, None, !node.has_modifier(Modifier::Public)),
            (Tag::Module, [name, ..]) => items::lower_module(lowerer, node, name),
            _ => return None,
        }
        Some(lowerer.emit(&node.bytes, Expr::Null))
    }

    fn lower_builtin_call(
        &self,
        lowerer: &mut Lowerer,
        node: &TaggedNode,
        callee: NodeId,
        args: &[NodeId],
    ) -> Option<NodeId> {
        let expr = match (lowerer.get_expr(callee), lowerer.get_spelling(callee), args) {
            (Expr::Name(..), "Some" | "Ok", [value]) => return Some(*value),
            (Expr::Name(..), "Err", _) => Expr::Throw(args.to_vec()),
            (Expr::Member(receiver, _), "eq_ignore_ascii_case", [other]) => Expr::Equals(*receiver, *other),
            _ => return None,
        };
        Some(lowerer.emit(&node.bytes, expr))
    }

    fn lower_decorator(&self, lowerer: &mut Lowerer, decorator: &TaggedNode) -> Option<NodeId> {
        match decorator.children.as_slice() {
            [name, _] if lowerer.get_source(name) == "cfg" => {
                push_cfg_guard(lowerer, decorator);
                None
            }
            [name, arguments] if arguments.tag == Tag::Tokens => {
                Some(token_trees::lower_macro_call(lowerer, decorator, name, arguments))
            }
            [name, value] => {
                let entry = Expr::Entry(
                    lowerer.emit_string(&name.bytes, lowerer.get_source(name)),
                    lowerer.lower_expression(value),
                );
                Some(lowerer.emit(&decorator.bytes, entry))
            }
            parts => Some(lowerer.lower_expression(parts.first()?)),
        }
    }

    fn classify_name(&self, lowerer: &Lowerer, bytes: &Range<usize>, name: &str) -> NameKind {
        let after = lowerer.text.get(bytes.end..).unwrap_or_default().trim_start();
        let starts_path = after.strip_prefix("::").is_some_and(|rest| !rest.trim_start().starts_with('<'));
        match name {
            _ if starts_path && is_module_name(name) => NameKind::PathRoot,
            "None" => NameKind::Null,
            "self" | "Self" => NameKind::This,
            _ => NameKind::Variable,
        }
    }

    fn classify_type(&self, name: &str) -> TypeKind {
        if name == "Option" { TypeKind::Optional } else { TypeKind::Named }
    }

    fn classify_variant(&self, name: &str) -> VariantKind {
        match name {
            "Some" => VariantKind::NonNull,
            "Ok" => VariantKind::Transparent,
            "Err" => VariantKind::Error,
            _ => VariantKind::Fields,
        }
    }

    fn normalize_name<'n>(&self, name: &'n str) -> &'n str {
        name.strip_prefix("r#").unwrap_or(name)
    }

    fn is_ignored(&self, lowerer: &Lowerer, _statement: &TaggedNode, decorators: &[TaggedNode]) -> bool {
        decorators.iter().any(|attribute| {
            let name = attribute.children.first().and_then(|path| lowerer.get_source(path).rsplit("::").next());
            name == Some("test")
                || cfg::parse_attribute(lowerer, attribute).is_some_and(|predicate| predicate.is_test_only())
        })
    }

    fn is_tail_expression(&self, lowerer: &Lowerer, statement: &TaggedNode) -> bool {
        let after =
            lowerer.text[statement.bytes.end..].trim_start().trim_start_matches(".await").trim_start_matches('?');
        !after.starts_with(';') && !lowerer.get_source(statement).ends_with(';')
    }

    fn is_exit(&self, lowerer: &Lowerer, node: &TaggedNode) -> bool {
        let path = node.children.first().filter(|_| node.tag == Tag::Macro);
        path.and_then(|path| lowerer.get_source(path).rsplit("::").next()).is_some_and(token_trees::is_diverging_macro)
    }

    /// The items of a trait, of a trait's `impl` and of an enum variant are as visible as their parent.
    fn is_private(&self, lowerer: &Lowerer, definition: &TaggedNode) -> bool {
        let class =
            lowerer.context.class.filter(|_| lowerer.context.in_class_body).map(|class| lowerer.get_expr(class));
        let inherits_visibility = matches!(class, Some(Expr::Class(class)) if class.is_interface || !class.bases.is_empty() || lowerer.context.in_variant);
        !inherits_visibility && !definition.has_modifier(Modifier::Public)
    }
}

pub fn is_module_name(name: &str) -> bool {
    !name.starts_with(char::is_uppercase) && !PRIMITIVE_TYPES.contains(&name)
}

fn push_cfg_guard(lowerer: &mut Lowerer, attribute: &TaggedNode) {
    if let Some(test) =
        cfg::parse_attribute(lowerer, attribute).and_then(|predicate| predicate.emit(lowerer, attribute))
    {
        lowerer.push_guard(Some(test), true, GuardKind::Branch);
    }
}
