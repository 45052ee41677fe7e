//! Whether a member access means a definition: by its receiver's values, or else by what its name allows.

use indexmap::IndexSet;

use super::use_filter::{UseFilter, find_variant};
use super::{CallGraph, Reference, Resolution, accepts_argument_count};
use crate::analysis::bounds::{Gap, GapKind};
use crate::analysis::fixpoint::memoize;
use crate::analysis::models::is_compound;
use crate::analysis::resolve::find_own_members;
use crate::analysis::value::Value;
use crate::index::{Node, SourceFile};
use crate::syntax::ir::Expr;

impl<'p> CallGraph<'_, 'p> {
    /// The accesses in `file` that may mean the member `name`.
    pub(super) fn find_member_uses(self, name: Node<'p>, file: &'p SourceFile) -> Vec<Reference<'p>> {
        let class = get_declaring_class(name);
        let is_method = name.assigned_value().is_some_and(|value| value.as_function().is_some());
        // Where a field and a method share a name, a call means the method.
        let is_function = |member: Node<'p>| member.written_value().is_some_and(|value| value.as_function().is_some());
        let has_name_collision = class
            .is_some_and(|class| find_own_members(class, name.word()).any(|member| is_function(member) != is_method));
        let resolve = |mention: Node<'p>| {
            let call = mention.as_callee();
            if (has_name_collision && call.is_some() != is_method)
                || call.zip(name.assigned_value()).is_some_and(|(call, method)| !accepts_argument_count(method, call))
            {
                return None;
            }
            let lookup = mention.parent().filter(|call| self.analysis.builtins.lookup_methods.matches_call(*call));
            let (node, receiver) = match (mention.expr(), lookup) {
                _ if mention.as_target().is_some()
                    || mention.is_type_or_alias_use() && mention.assignment_target().is_none() =>
                {
                    return None;
                }
                (Expr::Member(receiver, _), _) => (mention, mention.with_id(*receiver)),
                (Expr::StringLiteral(_), Some(call)) => (call, call.callee()?.receiver()?),
                // Compiled decorators name their method: `__decorate([…], Class.prototype, "method")`.
                (Expr::StringLiteral(_), None)
                    if is_method
                        && std::ptr::eq(file, name.file)
                        && mention.parent().is_some_and(|call| {
                            call.items().any(|item| self.analysis.builtins.prototype_members.contains(item.word()))
                        }) =>
                {
                    return Some(Reference { node: mention, resolution: Resolution::Virtual });
                }
                (Expr::StringLiteral(_), None) if is_method => {
                    let mut receivers = self.find_computed_accesses(mention).into_iter().filter_map(Node::receiver);
                    let resolution =
                        receivers.find_map(|receiver| self.resolve_access(mention, receiver, name, class))?;
                    return Some(Reference { node: mention, resolution });
                }
                _ => return None,
            };
            Some(Reference { node, resolution: self.resolve_access(mention, receiver, name, class)? })
        };
        let mut mentions = UseFilter::new(self.analysis, name).find_mentions(file);
        if find_variant(name).is_some() {
            let functions: IndexSet<_> = mentions.into_iter().filter_map(Node::enclosing_function).collect();
            let nodes = functions.into_iter().flat_map(|function| {
                function.descendants().filter(move |node| node.enclosing_function() == Some(function))
            });
            mentions = nodes.filter(|node| node.word() == name.word()).collect();
        }
        mentions.into_iter().filter_map(resolve).collect()
    }

    /// Whether `access` on `receiver` means the member `definition`, of `class` or else of a record.
    pub(super) fn resolve_access(
        self,
        access: Node<'p>,
        receiver: Node<'p>,
        definition: Node<'p>,
        class: Option<Node<'p>>,
    ) -> Option<Resolution<'p>> {
        let (resolver, builtins, name) = (&self.analysis.resolver, self.analysis.builtins, access.word());
        // `super.method()` is not dispatched, so it never means the method of a subclass or a sibling.
        if matches!(receiver.callee().unwrap_or(receiver).expr(), Expr::Super(_))
            && let Some((own, class)) = access.enclosing_class().zip(class)
            && let ancestors @ [_, _, ..] = &resolver.get_ancestor_classes(own)[..]
            && !ancestors.contains(&class)
            && !own.language().runtime_semantics().has_impl_blocks
        {
            return None;
        }
        let values = self.analysis.points_to().get_values(receiver);
        let record = definition.parent().and_then(Node::parent);
        let function = definition.assigned_value().and_then(Node::as_function);
        let is_owner = |value: &Value<'p>| match (value, class) {
            (Value::Instance(other) | Value::Class(other), Some(class)) => {
                resolver.are_related(*other, class)
                    || (receiver.is_this() && resolver.is_mixed_with(*other, class, name))
            }
            (Value::Container(other, _), _) => Some(*other) == record,
            _ => false,
        };
        if values.iter().any(is_owner)
            || definition.assigned_value().is_some_and(|method| self.accepts_receiver(method, receiver))
        {
            return Some(Resolution::Virtual);
        }
        let is_other = |value: &Value<'p>| match value {
            Value::Instance(other) | Value::Class(other) => {
                !other.is_interface() && (receiver.is_this() || !resolver.find_members(*other, name).is_empty())
            }
            Value::External(path, _) => {
                self.analysis.library.owns(path)
                    || (!builtins.is_standard(path) && !is_compound(name))
                    || !path.contains("()")
            }
            Value::Modelled(_) | Value::Module(_) | Value::String(..) => true,
            _ => false,
        };
        let is_traced = |value: &Value| matches!(value, Value::Container(..) | Value::Null);
        let is_interface = class.is_some_and(Node::is_interface);
        if values.iter().any(is_other)
            || (values.iter().all(is_traced) && values.iter().any(|value| *value != Value::Null) && !is_interface)
        {
            return None;
        }
        let has_shape =
            values.iter().filter_map(Value::as_class).any(|shape| !resolver.find_members(shape, name).is_empty());
        let excludes_class = |value: &Value<'p>| {
            value.as_class().zip(class).is_some_and(|(shape, class)| self.lacks_method_of(class, shape))
        };
        // A private member with a one-word name matches no untraced receiver in another file.
        let is_private = definition.as_target().and_then(Node::as_write).is_some_and(|write| write.is_private);
        let is_hidden = is_private && !is_compound(name) && access.path() != definition.path();
        if is_hidden || (has_shape && values.iter().all(|value| *value == Value::Null || excludes_class(value))) {
            return None;
        }
        let is_related =
            self.is_related_file(access.file, definition, class) && !self.is_ambiguous_in_bundle(access, definition);
        let is_used_as_object = access.parent().is_some_and(|outer| {
            outer.receiver() == Some(access) && outer.as_callee().is_some() && !builtins.is_builtin_method(outer.word())
        });
        // A value of which a field is read is no method.
        let is_read_as_record =
            access.parent().is_some_and(|outer| outer.receiver() == Some(access) && outer.as_callee().is_none());
        if function.is_some_and(|function| !function.is_getter) && is_read_as_record {
            return None;
        }
        // An untraced value with a one-word field is data, not an instance whose getter is read.
        if function.is_some_and(|function| function.is_getter)
            && !has_shape
            && !is_compound(name)
            && access.text().is_none()
            && access.as_callee().is_none()
            && !is_used_as_object
        {
            return None;
        }
        let is_same_member = |other: Node<'p>| {
            let get_family = |class| resolver.find_members(class, name).last().copied();
            get_declaring_class(other).zip(class).map_or(other == definition || class.is_none(), |(left, right)| {
                resolver.are_related(left, right)
                    || get_family(left).is_some_and(|family| Some(family) == get_family(right))
            })
        };
        let is_sole = || match function.is_some() {
            true => self.find_sole_definition(access).is_some_and(is_same_member),
            false => {
                is_compound(name)
                    && memoize(&self.tables.sole_fields, (name, definition, class), || {
                        self.iter_definitions(access).all(|(other, _)| is_same_member(other))
                    })
            }
        };
        if builtins.is_builtin_method(name) && !has_shape && !(is_related && class.is_some()) {
            None
        } else if (is_related && !builtins.is_builtin_method(name)) || is_sole() {
            Some(Resolution::Virtual)
        } else {
            Some(Resolution::Guess(Gap { kind: GapKind::NameMatch, node: access }))
        }
    }

    /// Whether `class`, all of whose members are known, lacks a method that the interface `shape` requires.
    fn lacks_method_of(self, class: Node<'p>, shape: Node<'p>) -> bool {
        let resolver = &self.analysis.resolver;
        let class = resolver.resolve_impl_target(class);
        let is_required = |member: &Node<'p>| {
            member.as_write().is_some_and(|write| !write.optional)
                && member.written_value().and_then(Node::as_function).is_some_and(|method| !method.has_body)
        };
        let mut required = shape.members().filter(is_required);
        shape.is_interface()
            && !class.is_interface()
            && resolver.get_external_bases(class).is_empty()
            && required.any(|method| resolver.find_members(class, method.written_name()).is_empty())
    }

    /// Whether `access` and `definition` share a file that may join many modules, in which the name has other meanings.
    fn is_ambiguous_in_bundle(self, access: Node<'p>, definition: Node<'p>) -> bool {
        let (builtins, name) = (self.analysis.builtins, access.word());
        let is_other_method = |other: &Node<'p>| {
            let method = other.assigned_value().filter(|method| method.has_body() && other.variable().is_none());
            *other != definition && method.is_some_and(|method| !access.enclosing_functions().any(|own| own == method))
        };
        access.path() == definition.path()
            && builtins.is_bundle(access.path())
            && (builtins.is_builtin_method(name)
                || self.analysis.index.find_mentions(access.file, name).iter().any(is_other_method))
    }
}

/// The class of which `name` declares or assigns a member.
pub(super) fn get_declaring_class(name: Node<'_>) -> Option<Node<'_>> {
    let write = name.as_target()?.as_write()?;
    match name.receiver().map(Node::expr) {
        Some(Expr::This(class)) => Some(name.with_id(*class)),
        Some(_) => None,
        None => write.class.map(|class| name.with_id(class)),
    }
}
