//! The call graph, built on demand: the functions that a call runs, and the places that refer to a definition.

mod accesses;
mod candidates;
mod dispatch;
mod references;
mod use_filter;

use std::rc::Rc;

use indexmap::IndexSet;

pub use self::dispatch::{accepts_argument_count, find_receiver_parameter};
use super::Analysis;
use super::bounds::{Gap, GapKind};
use super::fixpoint::{MemoTable, QueryTable, memoize};
use super::models::is_compound;
use super::value::Value;
use crate::index::{Node, Occurrence, Urgency};
use crate::syntax::ir::Expr;

/// The name of the member that runs when an instance is called.
pub const CALL_OPERATOR: &str = "()";

/// How a reference is known to mean a definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Resolution<'p> {
    /// By scopes and imports.
    Static,
    /// By its receiver's type, or as the only definition of its name.
    Virtual,
    /// It raises the upper bound only.
    Guess(Gap<'p>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reference<'p> {
    pub node: Node<'p>,
    pub resolution: Resolution<'p>,
}

impl Reference<'_> {
    pub fn is_resolved(&self) -> bool {
        !matches!(self.resolution, Resolution::Guess(_))
    }
}

#[derive(Default)]
pub struct Tables<'p> {
    candidates: MemoTable<Node<'p>, Rc<candidates::Candidates<'p>>>,
    uses: QueryTable<(Node<'p>, usize), Rc<[Reference<'p>]>>,
    external_writes: QueryTable<(Node<'p>, &'p str), Vec<Reference<'p>>>,
    possible_uses: MemoTable<(Node<'p>, *const crate::index::SourceFile), bool>,
    sole_definitions: MemoTable<&'p str, Option<Node<'p>>>,
    extension_methods: MemoTable<&'p str, Vec<Node<'p>>>,
    implementations: MemoTable<Node<'p>, Vec<Node<'p>>>,
    callees: MemoTable<Node<'p>, Vec<Node<'p>>>,
    constructions: MemoTable<Node<'p>, Vec<Node<'p>>>,
    references: MemoTable<Node<'p>, Vec<Reference<'p>>>,
    reads: MemoTable<Node<'p>, Vec<Reference<'p>>>,
    constructor_references: MemoTable<(Node<'p>, usize), Option<Rc<[Reference<'p>]>>>,
    own_writes: MemoTable<(Node<'p>, &'p str), Vec<Node<'p>>>,
    supplying_entries: MemoTable<Node<'p>, Vec<Reference<'p>>>,
    /// By a field's name, its definition and its class: whether every definition of that name is the same member.
    sole_fields: MemoTable<(&'p str, Node<'p>, Option<Node<'p>>), bool>,
}

#[derive(Clone, Copy)]
pub struct CallGraph<'a, 'p> {
    pub(super) analysis: &'a Analysis<'p>,
    pub(super) tables: &'a Tables<'p>,
}

impl<'p> CallGraph<'_, 'p> {
    /// The functions with a body that `call` may run.
    pub fn get_callees(self, call: Node<'p>) -> Vec<Node<'p>> {
        self.analysis.solver.memoize_final(&self.tables.callees, call, || self.search_callees(call))
    }

    fn search_callees(self, call: Node<'p>) -> Vec<Node<'p>> {
        let Some(callee) = call.callee() else { return Vec::new() };
        let values = self.analysis.points_to().get_values(callee);
        let mut functions: Vec<_> = values.iter().flat_map(|value| self.get_functions(value)).collect();
        if functions.is_empty() {
            functions = self.find_extension_methods(callee);
        }
        if functions.is_empty() && values.iter().any(|value| matches!(value, Value::RuntimeInput | Value::UserProvided))
        {
            functions.extend(self.resolve_by_name(callee));
        }
        let is_super_call =
            callee.receiver().is_some_and(|of| matches!(of.callee().unwrap_or(of).expr(), Expr::Super(_)));
        let dispatch = |function| if is_super_call { vec![function] } else { self.find_implementations(function) };
        let implementations = functions
            .into_iter()
            .flat_map(dispatch)
            .filter(|function| function.has_body() && accepts_argument_count(*function, call));
        implementations.collect::<IndexSet<_>>().into_iter().collect()
    }

    /// The functions that calling `value` runs.
    pub fn get_functions(self, value: &Value<'p>) -> Vec<Node<'p>> {
        match value {
            Value::Function(function, _) => vec![*function],
            Value::Class(class) => self.find_constructors(*class),
            Value::Instance(class) => {
                let operators = self.analysis.resolver.find_members(*class, CALL_OPERATOR);
                operators.first().and_then(|operator| operator.written_value()).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    /// The constructors with parameters of the nearest class that has any, among `class` and its ancestors.
    pub fn find_constructors(self, class: Node<'p>) -> Vec<Node<'p>> {
        let is_constructor =
            |function: &Node| function.as_function().is_some_and(|f| f.is_constructor && !f.parameters.is_empty());
        let find_in = |class: Node<'p>| -> Vec<_> {
            let members = class.members();
            members.filter_map(Node::written_value).filter(is_constructor).collect()
        };
        let mut constructors = self.analysis.resolver.get_ancestor_classes(class).into_iter().map(find_in);
        constructors.find(|constructors| !constructors.is_empty()).unwrap_or_default()
    }

    /// `method` and its overrides. For a method of an interface that nothing names, the only definition of its name.
    pub fn find_implementations(self, method: Node<'p>) -> Vec<Node<'p>> {
        let class = method.as_function().filter(|method| !method.is_constructor).and_then(|method| method.class);
        let (Some(class), Some(name)) = (class.map(|id| method.with_id(id)), method.assignment_target()) else {
            return vec![method];
        };
        if class.as_class().is_some_and(|block| block.extends.is_some()) {
            return vec![method];
        }
        memoize(&self.tables.implementations, method, || {
            if class.language().runtime_semantics().has_structural_interfaces {
                return [method].into_iter().chain(self.find_structural_implementations(class, name.word())).collect();
            }
            let overrides = self
                .analysis
                .resolver
                .find_overrides(class, name.word())
                .into_iter()
                .filter_map(Node::written_value)
                .filter(|value| value.as_function().is_some());
            let mut all: Vec<_> = [method].into_iter().chain(overrides).collect();
            if class.is_interface() && !all.iter().any(|function| function.has_body()) {
                all.extend(
                    self.find_sole_definition(name).and_then(Node::assigned_value).filter(|value| value.has_body()),
                );
            }
            all
        })
    }

    /// The method that `callee` means although its receiver is not traced, because no other has its name.
    pub fn resolve_by_name(self, callee: Node<'p>) -> Option<Node<'p>> {
        let is_modelled = |receiver| {
            self.analysis.points_to().get_values(receiver).iter().any(|value| matches!(value, Value::Modelled(_)))
        };
        let is_candidate =
            is_compound(callee.word()) && callee.receiver().is_some_and(|receiver| !is_modelled(receiver));
        let definition = is_candidate.then(|| self.find_sole_definition(callee)).flatten()?;
        let method = definition.assigned_value().filter(|value| value.as_function().is_some())?;
        // A wrapper that calls a method of its own name calls another type's.
        (callee.enclosing_function() != Some(method)).then_some(method)
    }

    /// The name or key that defines the member which `access` names, if all such definitions override one another.
    fn find_sole_definition(self, access: Node<'p>) -> Option<Node<'p>> {
        if self.analysis.builtins.is_builtin_method(access.word()) {
            return None;
        }
        memoize(&self.tables.sole_definitions, access.word(), || {
            let mut definitions = self.iter_definitions(access);
            let (first, family) = definitions.next()?;
            let root = family.written_target().filter(|name| name.assigned_value().is_some());
            definitions.all(|(_, other)| other == family).then(|| root.unwrap_or(first))
        })
    }

    /// The names that define a method, or assign a field, called as `access` is. Each has the definition that it overrides.
    fn iter_definitions(self, access: Node<'p>) -> impl Iterator<Item = (Node<'p>, Node<'p>)> {
        let (index, resolver, name) = (self.analysis.index, &self.analysis.resolver, access.word());
        let mut files = index.find_candidate_files(name);
        files.retain(|file| {
            file.language == access.file.language && (index.may_define(file, name) || index.may_assign(file, name))
        });
        let mentions = files.into_iter().flat_map(move |file| index.find_written_mentions(file, name));
        mentions.filter_map(move |mention| match accesses::get_declaring_class(mention) {
            Some(class) if class.is_interface() && !mention.assigned_value().is_some_and(Node::has_body) => None,
            Some(class) => Some((mention, resolver.find_members(class, name).last().copied().unwrap_or(class))),
            None => (mention.text().is_some() && mention.assigned_value()?.has_body()).then_some((mention, mention)),
        })
    }

    /// The parameters that receive `argument`, an item of `call`.
    pub fn find_parameters(self, call: Node<'p>, argument: Node<'p>) -> Vec<Node<'p>> {
        let position = call.items().position(|item| item == argument);
        let keyword = argument.entry().map(|(key, _)| key.word());
        let find_in = |function: Node<'p>| {
            let parameters = function.parameters();
            let named = parameters.clone().find(|node| match (node.as_parameter(), keyword) {
                (Some(parameter), Some(keyword)) => !parameter.rest && parameter.name.as_deref() == Some(keyword),
                (Some(parameter), None) => Some(parameter.position) == position,
                (None, _) => false,
            });
            named.or_else(|| parameters.rev().find(|node| node.as_parameter().is_some_and(|parameter| parameter.rest)))
        };
        self.get_callees(call).into_iter().filter_map(find_in).collect()
    }

    /// The calls that a reference to a function makes: directly, or through variables and parameters.
    pub fn find_calls_through(self, reference: Node<'p>) -> Vec<Node<'p>> {
        if let Some(call) = reference.as_callee() {
            return vec![call];
        }
        let copies = self.find_copies(reference).into_iter();
        // `C[T](…)` calls `C`.
        let skip_type_arguments = |copy: Node<'p>| {
            copy.parent()
                .filter(|index| matches!(index.expr(), Expr::Index(generic, _) if *generic == copy.id))
                .unwrap_or(copy)
        };
        let is_functional = reference.language().runtime_semantics().has_functional_interfaces;
        let get_method_call = |copy: Node<'p>| copy.as_method_receiver().filter(|_| is_functional);
        copies.filter_map(|copy| skip_type_arguments(copy).as_callee().or_else(|| get_method_call(copy))).collect()
    }

    /// `start` and the expressions that it is copied to, through local variables and arguments.
    pub fn find_copies(self, start: Node<'p>) -> IndexSet<Node<'p>> {
        let mut copies = IndexSet::from([start]);
        let mut next = 0;
        while let Some(node) = copies.get_index(next).copied().filter(|_| self.analysis.consume_step()) {
            next += 1;
            let Some(parent) = node.parent() else { continue };
            match parent.expr() {
                Expr::Write(_) => {
                    copies.extend(node.assignment_target().into_iter().flat_map(Node::variable_reads));
                }
                Expr::Entry(_, value) if *value == node.id => {
                    copies.extend(parent.parent().into_iter().flat_map(|call| self.find_parameters(call, parent)));
                }
                Expr::Call { callee, .. } if *callee != node.id && !self.analysis.builtins.is_log_call(parent) => {
                    copies.extend(self.find_parameters(parent, node));
                }
                Expr::Conditional(_) | Expr::Coalesce(..) | Expr::Or(..) | Expr::Cast(..) => _ = copies.insert(parent),
                _ => {}
            }
        }
        copies
    }

    /// The member accesses by a computed key, such as `getattr(client, name)`, that the string `key` reaches.
    pub fn find_computed_accesses(self, key: Node<'p>) -> Vec<Node<'p>> {
        let get_access = |copy: Node<'p>| {
            copy.parent().filter(|access| matches!(access.expr(), Expr::Index(_, key) if *key == copy.id))
        };
        let is_called = |access: &Node<'p>| !self.find_calls_through(*access).is_empty();
        self.find_copies(key).into_iter().filter_map(get_access).filter(is_called).collect()
    }

    /// The writes to the field `name` of `this` in `class` and its ancestors.
    pub fn find_own_writes(self, class: Node<'p>, name: &'p str) -> Vec<Node<'p>> {
        let find_in = |block: Node<'p>| {
            let is_own = move |target: &Node| {
                target.receiver().is_some_and(|of| matches!(of.expr(), Expr::This(id) if *id == block.id))
            };
            self.analysis
                .index
                .filter_mentions(block.file, name, &|text| text.may_be_assigned_member())
                .into_iter()
                .filter(is_own)
                .filter_map(Node::as_target)
        };
        memoize(&self.tables.own_writes, (class, name), || {
            self.analysis.resolver.get_ancestor_classes(class).into_iter().flat_map(find_in).collect()
        })
    }

    /// The other writes to the field `name` of an instance of `class`.
    pub fn find_external_writes(self, class: Node<'p>, name: &'p str) -> Vec<Reference<'p>> {
        let search = || self.search_external_writes(class, name);
        self.analysis.solver.solve(&self.tables.external_writes, (class, name), Vec::new, search)
    }

    fn search_external_writes(self, class: Node<'p>, name: &'p str) -> Vec<Reference<'p>> {
        let (index, own_writes) = (self.analysis.index, self.find_own_writes(class, name));
        let mut files = index.find_candidate_files(name);
        files.retain(|file| {
            self.analysis.is_in_program(file, class)
                && (is_compound(name) || self.is_related_file(file, class, Some(class)))
                && index.may_assign(file, name)
        });
        let filter = |text: Occurrence| text.may_be_assigned_member();
        index.prefetch_mentions(&files, name, filter, Urgency::Certain);
        let targets = files.into_iter().flat_map(|file| index.filter_mentions(file, name, &filter));
        let resolve = |target: Node<'p>| {
            let write = target.as_target().filter(|write| !own_writes.contains(write))?;
            Some(Reference {
                node: write,
                resolution: self.resolve_access(target, target.receiver()?, class, Some(class))?,
            })
        };
        targets.filter_map(resolve).collect()
    }

    /// The record entries that may supply `field`, an optional member of an interface.
    pub fn find_supplying_entries(self, field: Node<'p>) -> Vec<Reference<'p>> {
        memoize(&self.tables.supplying_entries, field, || self.search_supplying_entries(field))
    }

    fn search_supplying_entries(self, field: Node<'p>) -> Vec<Reference<'p>> {
        let (index, name) = (self.analysis.index, field.written_name());
        let is_related = |file| self.is_related_file(file, field, field.enclosing_class());
        let mut files = index.find_candidate_files(name);
        files.retain(|file| self.analysis.is_in_program(file, field) && (is_compound(name) || is_related(file)));
        index.prefetch_mentions(&files, name, |text| text.may_be_written(), Urgency::Certain);
        let keys: Vec<_> = files.into_iter().flat_map(|file| index.find_written_mentions(file, name)).collect();
        let is_sole = keys.iter().filter(|key| accesses::get_declaring_class(**key).is_some()).count() == 1;
        let resolve = |key: Node<'p>| {
            let entry = key.parent().filter(|entry| entry.entry().is_some_and(|(own, _)| own == key))?;
            let guess = Resolution::Guess(Gap { kind: GapKind::NameMatch, node: key });
            Some(Reference {
                node: entry,
                resolution: if is_sole || is_related(key.file) { Resolution::Virtual } else { guess },
            })
        };
        keys.into_iter().filter_map(resolve).collect()
    }

    /// The calls that build an instance of `class`, which has no constructor, from its fields.
    pub fn find_constructions(self, class: Node<'p>) -> Vec<Node<'p>> {
        self.analysis.solver.memoize_final(&self.tables.constructions, class, || self.search_constructions(class))
    }

    fn search_constructions(self, class: Node<'p>) -> Vec<Node<'p>> {
        let references = self.find_possible_constructions(class).into_iter().filter(Reference::is_resolved);
        // An `impl` block may be in another file than its type.
        let headers = references
            .clone()
            .filter_map(|reference| reference.node.ancestors().take(3).find(|block| block.as_class().is_some()));
        let blocks: IndexSet<_> =
            self.analysis.resolver.get_ancestor_classes(class).into_iter().chain(headers).collect();
        let blocks = blocks.into_iter();
        let own = blocks
            .filter(|block| self.analysis.resolver.resolve_impl_target(*block) == class)
            .flat_map(Node::find_self_calls);
        let own = own.filter(|node| node.is_this());
        references.map(|reference| reference.node).chain(own).filter_map(Node::as_callee).collect()
    }
}
