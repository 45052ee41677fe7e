//! What it takes for a node to run: its guards, and those of the best chain of callers from an entry point.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::Analysis;
use super::bounds::Reachability;
use super::callers::CallerSearch;
use super::conditions::Conditions;
use super::fixpoint::memoize;
use super::models::{LibraryModel, is_compound};
use super::preconditions::Preconditions;
use super::variables::{iter_required_equalities, iter_tests, list_conjuncts};
use crate::index::{Node, SourceFile};
use crate::paths::get_parent_directory;
use crate::syntax::ir::Expr;

pub struct ReachabilityAnalysis<'a, 'p> {
    pub conditions: Conditions<'a, 'p>,
    pub(super) analysis: &'a Analysis<'p>,
    pub(super) callers: CallerSearch<'p>,
    pub(super) instantiations: RefCell<FxHashMap<Node<'p>, Reachability<'p>>>,
    pub(super) preconditions: Preconditions<'p>,
    file_gates: RefCell<FxHashMap<&'p str, Reachability<'p>>>,
}

impl<'a, 'p> ReachabilityAnalysis<'a, 'p> {
    pub fn new(analysis: &'a Analysis<'p>, library: &'a dyn LibraryModel<'p>) -> Self {
        let conditions = Conditions::new(analysis, library);
        Self {
            conditions,
            analysis,
            callers: CallerSearch::default(),
            instantiations: RefCell::default(),
            preconditions: Preconditions::default(),
            file_gates: RefCell::default(),
        }
    }

    pub fn evaluate(&self, node: Node<'p>) -> Reachability<'p> {
        let unguarded = self.analysis.get_unguarded_reachability(node);
        if unguarded.is_never() {
            return unguarded;
        }
        let own = self.evaluate_site(node).and(self.evaluate_constructions(node));
        if own.is_never() {
            own
        } else {
            own.and(self.callers.evaluate(self.analysis, node, &|site| self.evaluate_site(site)))
        }
    }

    /// Whether each chain of callers of `node` passes a test that a string starts with one of `prefixes`.
    pub fn requires_prefix(&self, node: Node<'p>, prefixes: &[String]) -> bool {
        let is_prefix_test = |(test, holds): (Node<'p>, bool)| {
            let mut strings = test.items().flat_map(|argument| self.analysis.points_to().get_strings(argument));
            holds
                && self.analysis.builtins.prefix_tests.matches_call(test)
                && strings.any(|text| prefixes.iter().any(|prefix| text.starts_with(prefix)))
        };
        let evaluate_site = |site| match iter_tests(site).flat_map(list_conjuncts).any(is_prefix_test) {
            true => Reachability::NEVER,
            false => Reachability::DEFAULT,
        };
        let search = CallerSearch::default();
        let is_restricted = |site: Node<'p>| {
            evaluate_site(site).is_never()
                || !search.evaluate(self.analysis, site, &evaluate_site).is_possible()
                    && self.analysis.get_unguarded_reachability(site).is_possible()
        };
        let senders = self.find_command_senders(node);
        is_restricted(node) || (!senders.is_empty() && senders.into_iter().all(is_restricted))
    }

    /// The references that lead from `node` to an entry point, nearest first.
    pub fn get_callers(&self, node: Node<'p>) -> Vec<Node<'p>> {
        Some(self.callers.get_chain(node))
            .filter(|chain| !chain.is_empty())
            .unwrap_or_else(|| self.analysis.unguarded_callers.get_chain(node))
    }

    /// What it takes for `site` to run once its function does.
    pub fn evaluate_site(&self, site: Node<'p>) -> Reachability<'p> {
        let local = self.evaluate_locally(site);
        if local.is_never() {
            local
        } else {
            local.and(self.evaluate_instantiation(site)).and(self.evaluate_command(site))
        }
    }

    /// If `site` is in a branch of a library's dispatcher, what it takes for its command to be sent.
    fn evaluate_command(&self, site: Node<'p>) -> Reachability<'p> {
        let senders = if self.analysis.is_library { self.find_command_senders(site) } else { Vec::new() };
        Reachability::any(senders.into_iter().map(|sender| self.analysis.get_unguarded_reachability(sender)))
            .or_default_if_unproved()
    }

    fn evaluate_locally(&self, site: Node<'p>) -> Reachability<'p> {
        let local = self.evaluate_file(site.file).and(self.conditions.evaluate_path_condition(site));
        if local.is_never() { local } else { local.and(self.preconditions.evaluate(&self.conditions, site)) }
    }

    /// If `site` is in an extension point, what it takes to build its class: a virtual call reaches it only then.
    fn evaluate_instantiation(&self, site: Node<'p>) -> Reachability<'p> {
        let method = site.enclosing_functions().last().filter(|method| {
            !self.analysis.entry_points().is_entry_point(*method) && self.is_extension_point(*method, |path| path)
        });
        let Some(class) =
            method.and_then(Node::enclosing_class).map(|block| self.analysis.resolver.resolve_impl_target(block))
        else {
            return Reachability::DEFAULT;
        };
        if let Some(known) = self.instantiations.borrow().get(&class) {
            return *known;
        }
        // A class that builds itself, or that nothing is known to build, restricts nothing.
        self.instantiations.borrow_mut().insert(class, Reachability::DEFAULT);
        // Asking in turn what builds each class on the way would search the whole program.
        let evaluate_site =
            |site| if self.names_nested_class(site, class) { Reachability::NEVER } else { self.evaluate_locally(site) };
        let result = self.callers.evaluate_definition(self.analysis, class, &evaluate_site).or_default_if_unproved();
        self.instantiations.borrow_mut().insert(class, result);
        result
    }

    /// Whether `site` only qualifies the name of a class that is nested in `outer`.
    fn names_nested_class(&self, site: Node<'p>, outer: Node<'p>) -> bool {
        let path =
            site.parent().filter(|path| path.receiver() == Some(site) && outer.class_name() == Some(site.word()));
        path.into_iter().flat_map(|path| self.analysis.resolver.find_definitions(path)).any(|member| {
            member.as_write().is_some_and(|write| !write.is_variant)
                && member.written_value().is_some_and(|value| value.as_class().is_some())
        })
    }

    /// What the guards around the places that build the class of `site` require. Its callers hold an instance from there.
    fn evaluate_constructions(&self, site: Node<'p>) -> Reachability<'p> {
        let class = site.enclosing_class().map(|block| self.analysis.resolver.resolve_impl_target(block));
        let Some(class) = class.filter(|class| !self.analysis.entry_points().is_entry_point(*class)) else {
            return Reachability::DEFAULT;
        };
        let references = (0..).map_while(|file_index| self.analysis.call_graph().get_references_at(class, file_index));
        let uses =
            references.flat_map(|found| found.to_vec()).filter(|reference| !reference.node.is_type_or_alias_use());
        Reachability::any(uses.map(|reference| self.conditions.evaluate_path_condition(reference.node)))
            .or_default_if_unproved()
    }

    /// What it takes for `file` to be compiled: the declaration of its module may be for tests or for a feature.
    fn evaluate_file(&self, file: &'p SourceFile) -> Reachability<'p> {
        memoize(&self.file_gates, &*file.path, || {
            let Some((parent, name)) = self.analysis.index.find_module_declaration(file) else {
                return Reachability::DEFAULT;
            };
            let writes = self.analysis.index.find_mentions(parent, name).into_iter().filter_map(Node::as_target);
            let declarations = writes
                .filter(|write| write.written_value().is_some_and(|value| matches!(value.expr(), Expr::Import(_))));
            Reachability::any(declarations.map(|declaration| self.conditions.evaluate_path_condition(declaration)))
        })
    }

    /// Whether `method` overrides a declaration whose path has a different `get_scope` value.
    pub(super) fn is_extension_point(&self, method: Node<'p>, get_scope: fn(&str) -> &str) -> bool {
        let is_constructor = method.is_constructor();
        let declarations = method
            .enclosing_class()
            .filter(|_| !is_constructor)
            .zip(method.assignment_target())
            .map(|(class, name)| self.analysis.resolver.find_members(class, name.word()));
        declarations
            .is_some_and(|all| all.iter().any(|declaration| get_scope(declaration.path()) != get_scope(method.path())))
    }

    /// The calls beside a dispatcher that pass the command which a comparison above `site` tests for.
    pub fn find_command_senders(&self, site: Node<'p>) -> Vec<Node<'p>> {
        let comparisons = iter_required_equalities(site).filter_map(|test| test.children().find_map(Node::text));
        let index = self.analysis.index;
        let find_senders = |command: &'p str| -> Vec<_> {
            let is_beside = |file: &&SourceFile| {
                is_compound(command) && get_parent_directory(&file.path) == get_parent_directory(site.path())
            };
            let is_sender = |node: &Node<'p>| {
                node.text().is_some()
                    && node.parent().is_some_and(|call| call.callee().is_some() && call.items().next() == Some(*node))
            };
            index
                .find_candidate_files(command)
                .into_iter()
                .filter(is_beside)
                .flat_map(|file| index.find_mentions(file, command))
                .filter(is_sender)
                .collect()
        };
        comparisons.flat_map(find_senders).collect()
    }
}
