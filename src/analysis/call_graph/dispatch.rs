//! Dispatch that only some languages have: structural interfaces, overloads and extension methods.

use super::CallGraph;
use super::accesses::get_declaring_class;
use crate::analysis::fixpoint::memoize;
use crate::index::Node;
use crate::syntax::ir::{Expr, Parameter};

impl<'p> CallGraph<'_, 'p> {
    /// The methods called `name` of the classes that satisfy `interface` without naming it.
    pub(super) fn find_structural_implementations(self, interface: Node<'p>, name: &'p str) -> Vec<Node<'p>> {
        let resolver = &self.analysis.resolver;
        let is_implementation = |name: &Node<'p>| {
            get_declaring_class(*name)
                .is_some_and(|block| resolver.satisfies(resolver.resolve_impl_target(block), interface))
        };
        self.find_method_names(interface, name)
            .into_iter()
            .filter(is_implementation)
            .filter_map(Node::assigned_value)
            .collect()
    }

    /// The extension methods that `callee`, a member access, may mean.
    pub fn find_extension_methods(self, callee: Node<'p>) -> Vec<Node<'p>> {
        let is_candidate = callee.language().runtime_semantics().has_extension_methods
            && !self.analysis.builtins.is_builtin_method(callee.word());
        let Some(receiver) = callee.receiver().filter(|_| is_candidate) else { return Vec::new() };
        let (index, name) = (self.analysis.index, callee.word());
        let mut methods = memoize(&self.tables.extension_methods, name, || {
            let mut files = index.find_candidate_files(name);
            files.retain(|file| {
                file.language == callee.file.language
                    && index.may_write(file, name)
                    && index.may_declare_extension(file, name)
            });
            let definitions =
                files.into_iter().flat_map(|file| index.find_mentions(file, name)).filter_map(Node::assigned_value);
            definitions.filter(|method| find_receiver_parameter(*method).is_some()).collect()
        });
        methods.retain(|method| self.accepts_receiver(*method, receiver));
        methods
    }

    /// Whether `method` is an extension method whose receiver parameter may have the type of `receiver`.
    pub(super) fn accepts_receiver(self, method: Node<'p>, receiver: Node<'p>) -> bool {
        let Some(parameter) = find_receiver_parameter(method) else { return false };
        let resolver = &self.analysis.resolver;
        let types = parameter
            .as_parameter()
            .and_then(|parameter| parameter.ty)
            .map(|ty| resolver.get_instances(method.with_id(ty)));
        let expected: Vec<_> = types.iter().flatten().filter_map(|ty| ty.as_class()).collect();
        let values = self.analysis.points_to().get_values(receiver);
        let actual: Vec<_> = values.iter().filter_map(|value| value.as_class()).collect();
        let name = method.assignment_target().map_or("", Node::word);
        actual.iter().all(|class| resolver.find_members(*class, name).is_empty())
            && (actual.is_empty()
                || expected.is_empty()
                || actual.iter().any(|class| expected.iter().any(|other| resolver.are_related(*class, *other))))
    }

    /// The names that define a method `name` with a body, in the language of `near`.
    fn find_method_names(self, near: Node<'p>, name: &'p str) -> Vec<Node<'p>> {
        let index = self.analysis.index;
        let mut files = index.find_candidate_files(name);
        files.retain(|file| file.language == near.file.language && index.may_write(file, name));
        index.prefetch_outlines(&files);
        let mentions = files.into_iter().flat_map(|file| index.find_mentions(file, name));
        mentions.filter(|mention| mention.assigned_value().is_some_and(Node::has_body)).collect()
    }
}

pub fn find_receiver_parameter(function: Node<'_>) -> Option<Node<'_>> {
    let first = function.parameters().next();
    first.filter(|first| first.as_parameter().is_some_and(|parameter| parameter.position == Parameter::RECEIVER))
}

/// False if overloads are told apart by their arguments, and `function` cannot take as many as `call` passes.
pub fn accepts_argument_count(function: Node, call: Node) -> bool {
    let Some(signature) = function.as_function().filter(|_| call.language().runtime_semantics().has_overloads) else {
        return true;
    };
    let parameters: Vec<_> = function.with_ids(&signature.parameters).filter_map(Node::as_parameter).collect();
    let required_count = parameters
        .iter()
        .filter(|own| own.default.is_none() && !own.rest && own.position != Parameter::RECEIVER)
        .count();
    // An entry may be a named argument, or belong to an object initialiser.
    let positional_count = call.items().filter(|item| !matches!(item.expr(), Expr::Entry(..))).count();
    call.items().count() >= required_count
        && (positional_count <= parameters.len() || parameters.iter().any(|own| own.rest))
}
