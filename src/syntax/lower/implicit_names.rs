//! Names that denote the receiver, or one of its members, without saying so.

use std::ops::Range;

use super::{Lowerer, NameKind};
use crate::syntax::ir::{Expr, NodeId};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

/// What a name that is no variable denotes. Each variant holds the class.
#[derive(Clone, Copy)]
pub(super) enum ImplicitName {
    Receiver(NodeId),
    Member(NodeId),
    NestedType(NodeId),
}

impl Lowerer<'_> {
    /// Makes `name` denote the instance of the enclosing class, in the current scope.
    pub fn declare_receiver(&mut self, name: &str) {
        if let Some(class) = self.context.class {
            self.declare_implicit_name(name, ImplicitName::Receiver(class));
        }
    }

    /// Opens a scope in which the members that `body` declares need no receiver.
    pub(super) fn open_class_scope(&mut self, class: NodeId, body: &TaggedNode) {
        self.open_scope();
        for member in body.children.iter().filter(|member| !member.has_modifier(Modifier::Constructor)) {
            let meaning = match member.tag {
                Tag::Class | Tag::Interface => ImplicitName::NestedType(class),
                Tag::Function | Tag::Declare | Tag::Variant => ImplicitName::Member(class),
                _ => continue,
            };
            if let Some(name) = member.get_name() {
                self.declare_implicit_name(self.get_source(name), meaning);
            }
        }
    }

    /// Emits `name` if it denotes a receiver or a member, and else nothing.
    pub(super) fn emit_implicit_name(&mut self, bytes: &Range<usize>, name: &str, kind: NameKind) -> Option<NodeId> {
        let object = match self.find_implicit_name(name, kind == NameKind::Method) {
            Some(ImplicitName::Receiver(class)) => return Some(self.emit(bytes, Expr::This(class))),
            Some(ImplicitName::Member(class)) => self.emit(bytes, Expr::This(class)),
            Some(ImplicitName::NestedType(class)) => {
                let Expr::Class(outer) = self.get_expr(class) else { return None };
                // An inner scope may declare the outer class's name too, so recursion needs a bound.
                let outer_name = outer.name.clone().filter(|outer_name| **outer_name != *name)?;
                self.emit_outer_class(bytes, class, &outer_name)
            }
            None if matches!(kind, NameKind::Member | NameKind::Method)
                && !self.context.in_type
                && !self.is_declared(name) =>
            {
                self.emit_inherited_receiver(bytes)?
            }
            None => return None,
        };
        Some(self.emit_member(bytes, object, name))
    }

    /// Emits the path of `class`, which is called `name`, from the top level.
    fn emit_outer_class(&mut self, bytes: &Range<usize>, class: NodeId, name: &str) -> NodeId {
        if let Some(ImplicitName::NestedType(outer)) = self.find_implicit_name(name, false)
            && outer < class
            && let Expr::Class(definition) = self.get_expr(outer)
            && let Some(outer_name) = definition.name.clone()
        {
            let object = self.emit_outer_class(bytes, outer, &outer_name);
            return self.emit_member(bytes, object, name);
        }
        self.emit_reference(bytes, name, false)
    }

    /// Emits what may hold a member that the file does not declare: a base class, or a class whose members are imported.
    fn emit_inherited_receiver(&mut self, bytes: &Range<usize>) -> Option<NodeId> {
        const MAX_IMPORTED_CLASSES: usize = 8;
        let is_class = |glob: &NodeId| matches!(self.get_expr(*glob), Expr::Member(..));
        let mut receivers: Vec<_> =
            self.ir.globs.iter().rev().take(MAX_IMPORTED_CLASSES).copied().filter(is_class).collect();
        if let Some(class) = self.context.derived_class {
            receivers.push(self.emit(bytes, Expr::This(class)));
        }
        match receivers[..] {
            [] => None,
            [only] => Some(only),
            _ => Some(self.emit(bytes, Expr::Conditional(receivers))),
        }
    }

    /// Whether `name` is a variable or a member of an enclosing class.
    pub fn is_in_scope(&self, name: &str) -> bool {
        self.is_declared(name) || self.find_implicit_name(name, false).is_some()
    }
}
