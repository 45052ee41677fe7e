//! Type annotations and type parameters.

use indexmap::IndexMap;

use super::{Lowerer, TypeKind};
use crate::syntax::ir::{Expr, NodeId, Type, Write};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

impl Lowerer<'_> {
    /// Flattens `parts`, which lie in `node`, to the types that they name.
    pub fn lower_type<'n>(&mut self, node: &TaggedNode, parts: impl IntoIterator<Item = &'n TaggedNode>) -> NodeId {
        let mut ty = Type { is_union: node.has_modifier(Modifier::Union), ..Type::default() };
        self.in_type_context(|this| parts.into_iter().for_each(|part| this.collect_type_parts(part, &mut ty)));
        self.emit(&node.bytes, Expr::Type(ty))
    }

    /// Runs `lower` with each name denoting a type.
    pub fn in_type_context<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.with_saved_context(|this| {
            this.context.in_type = true;
            lower(this)
        })
    }

    fn collect_type_parts(&mut self, node: &TaggedNode, ty: &mut Type) {
        match node.tag {
            Tag::Null => ty.optional = true,
            Tag::Signature => ty.callable = true,
            Tag::String => self.hooks.lower_string_type(self, node, ty),
            Tag::Name | Tag::Member | Tag::Interface | Tag::Call => {
                let part = self.lower_expression(node);
                self.push_type_part(part, ty);
            }
            _ => {
                ty.is_union |= ty.parts.is_empty() && node.has_modifier(Modifier::Union);
                node.children.iter().for_each(|child| self.collect_type_parts(child, ty));
            }
        }
    }

    /// Adds the lowered type name `part` to `ty`, as a flag if the language defines it.
    pub fn push_type_part(&self, part: NodeId, ty: &mut Type) {
        let kind = self.hooks.classify_type(self.get_spelling(part));
        let is_null = matches!(self.get_expr(part), Expr::Null);
        ty.optional |= is_null || matches!(kind, TypeKind::Optional | TypeKind::OptionalUnion);
        ty.is_union |= ty.parts.is_empty() && matches!(kind, TypeKind::Union | TypeKind::OptionalUnion);
        ty.callable |= kind == TypeKind::Callable;
        if kind == TypeKind::Named && !is_null {
            ty.parts.push(part);
        }
    }

    /// Opens a scope in which each type parameter of `node` is a variable whose value is the type of its bounds.
    pub(super) fn declare_type_parameters(&mut self, node: &TaggedNode) {
        let mut parameters = IndexMap::<&str, (&TaggedNode, Vec<&TaggedNode>)>::new();
        for generic in &node.generics {
            let [name, bounds @ ..] = generic.children.as_slice() else { continue };
            if generic.tag == Tag::Generic {
                parameters.insert(self.get_source(name), (generic, Vec::new()));
            }
            if let Some((_, known_bounds)) = parameters.get_mut(self.get_source(name)) {
                known_bounds.extend(bounds);
            }
        }
        if !parameters.is_empty() {
            self.open_scope();
        }
        for (name, (generic, bounds)) in parameters {
            let is_intersection = bounds.iter().filter(|bound| bound.tag != Tag::Type).count() > 1;
            let value = self.lower_type(generic, bounds);
            if let Expr::Type(ty) = &mut self.ir.nodes[value].expr {
                ty.is_union |= is_intersection;
            }
            self.define(&generic.bytes, name, Write { value: Some(value), ..Write::default() });
        }
    }
}
