//! Classes, interfaces, `impl` blocks and enum variants.

use super::{Lowerer, strip_quotes};
use crate::syntax::ir::{Class, Expr, NodeId, Write};
use crate::syntax::tags::{Tag, TaggedNode};

impl Lowerer<'_> {
    pub fn lower_class(&mut self, node: &TaggedNode) -> NodeId {
        let id = self.emit(&node.bytes, Expr::Null);
        // An anonymous interface has its members as direct children.
        let is_bare_body = node.tag == Tag::Interface && node.find_child(Tag::Block).is_none();
        let mut class = Class {
            name: node.get_name().filter(|_| !is_bare_body).map(|name| self.intern(self.get_source(name))),
            decorators: std::mem::take(&mut self.decorators),
            is_interface: node.tag == Tag::Interface,
            ..Class::default()
        };
        self.with_saved_context(|this| {
            this.context.in_class_body = false;
            this.declare_type_parameters(node);
            if !is_bare_body {
                this.context.in_type = true;
                this.lower_class_header(node, &mut class);
            }
            this.context.in_type = false;
            let has_other_members = !class.bases.is_empty() || class.parts_module.is_some();
            this.context.derived_class = has_other_members.then_some(id).or(this.context.derived_class);
            // The hooks read the header while the members are lowered.
            this.set_expr(id, Expr::Class(Box::new(class)));
            this.context.class = Some(id);
            this.context.in_class_body = true;
            this.context.in_variant = node.tag == Tag::Variant;
            if let Some(body) = if is_bare_body { Some(node) } else { node.find_child(Tag::Block) } {
                if this.semantics.has_implicit_members {
                    this.open_class_scope(id, body);
                }
                this.lower_statements(&body.children);
            } else if let Some(fields) = node.find_child(Tag::Positional) {
                this.lower_positional_fields(fields);
            }
        });
        let inside = id + 1..self.next_id();
        let is_member =
            |member: &NodeId| matches!(self.get_expr(*member), Expr::Write(write) if write.class == Some(id));
        let members = inside.clone().filter(is_member).collect();
        if let Expr::Class(class) = &mut self.ir.nodes[id].expr {
            (class.members, class.inside) = (members, inside);
        }
        id
    }

    fn lower_class_header(&mut self, node: &TaggedNode, class: &mut Class) {
        let name = node.get_name();
        let parts = node
            .children_except(&[Tag::Block, Tag::Positional])
            .filter(|part| name.is_none_or(|name| name.bytes != part.bytes))
            .flat_map(|part| if part.tag == Tag::Bases { &part.children } else { std::slice::from_ref(part) });
        for part in parts {
            if part.tag == Tag::Decorator {
                class.decorators.extend(self.hooks.lower_decorator(self, part));
                continue;
            }
            let value = self.lower_expression(part);
            if part.tag == Tag::Type && node.tag == Tag::Impl {
                // Type arguments become children of the type that they follow.
                self.ir.nodes[value].parent = class.bases.last().copied();
            } else {
                class.bases.push(value);
            }
        }
        if node.tag == Tag::Impl {
            class.extends = class.bases.pop();
            class.name = class.extends.and_then(|target| self.get_expr(target).word().cloned());
        }
        self.hooks.finish_class_header(self, node, class);
    }

    /// Defines the members `0`, `1`, … from the types in `fields`.
    fn lower_positional_fields(&mut self, fields: &TaggedNode) {
        let is_private = self.hooks.is_private(self, fields);
        for (position, field) in fields.children_except(&[Tag::Decorator]).enumerate() {
            let ty = Some(self.lower_expression(field));
            self.define(&field.bytes, &position.to_string(), Write { ty, is_private, ..Write::default() });
        }
    }

    /// Defines an enum variant. Its value is a class if it has fields, else its discriminant.
    pub(super) fn lower_variant(&mut self, node: &TaggedNode) -> NodeId {
        let [name, rest @ ..] = node.children.as_slice() else { return self.lower_opaque(node) };
        let decorators = std::mem::take(&mut self.decorators);
        let value = rest.first().map(|part| match part.tag {
            Tag::Block | Tag::Positional => self.lower_class(node),
            _ => self.lower_expression(part),
        });
        let write = Write { value, decorators, is_variant: true, ..Write::default() };
        self.define(&name.bytes, strip_quotes(self.get_source(name)), write)
    }
}
