//! The backward search through the call graph, from a site to an entry point.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::Analysis;
use super::bounds::{Activation, GapKind, Reachability};
use super::call_graph::Resolution;
use super::graph::{BestPath, find_best_path};
use crate::index::Node;
use crate::syntax::ir::Expr;

/// A definition, and the index of the next candidate file to search for its references.
type Cursor<'p> = (Node<'p>, usize);

#[derive(Clone, Copy)]
enum CallerEdge<'p> {
    Fixed(Reachability<'p>),
    Reference(Node<'p>, Resolution<'p>),
}

/// Remembers, for each function, what it takes to run and the reference on its best chain.
#[derive(Default)]
pub struct CallerSearch<'p> {
    results: RefCell<FxHashMap<Node<'p>, Reachability<'p>>>,
    best_callers: RefCell<FxHashMap<Node<'p>, Node<'p>>>,
}

impl<'p> CallerSearch<'p> {
    /// What it takes for the function around `site` to run. `evaluate_site` gives the requirement of one reference.
    pub fn evaluate(
        &self,
        analysis: &Analysis<'p>,
        site: Node<'p>,
        evaluate_site: &dyn Fn(Node<'p>) -> Reachability<'p>,
    ) -> Reachability<'p> {
        get_enclosing_definition(site)
            .map_or(Reachability::DEFAULT, |start| self.evaluate_definition(analysis, start, evaluate_site))
    }

    /// What it takes for the function `start` to run, or for the class `start` to be used.
    pub fn evaluate_definition(
        &self,
        analysis: &Analysis<'p>,
        start: Node<'p>,
        evaluate_site: &dyn Fn(Node<'p>) -> Reachability<'p>,
    ) -> Reachability<'p> {
        if let Some(reachability) = self.results.borrow().get(&start) {
            return *reachability;
        }
        let mut is_refuted_by_guard = false;
        let mut evaluate = |edge: &CallerEdge<'p>| match *edge {
            CallerEdge::Fixed(reachability) => reachability,
            CallerEdge::Reference(_, Resolution::Guess(gap)) => Reachability::from(gap),
            CallerEdge::Reference(node, _) => {
                let reachability = evaluate_site(node);
                is_refuted_by_guard |= reachability.is_never();
                reachability
            }
        };
        // Only a function that seems dead is worth a search of every file that has a one-word name on its way.
        let mut search = |is_complete| {
            find_best_path((start, 0), |cursor| self.get_edges(analysis, *cursor, is_complete), &mut evaluate)
        };
        let BestPath { mut reachability, steps, visited } =
            Some(search(false)).filter(|path| path.reachability.is_possible()).unwrap_or_else(|| search(true));
        let mut results = self.results.borrow_mut();
        for ((definition, _), edge) in steps {
            if let CallerEdge::Reference(reference, _) = edge {
                self.best_callers.borrow_mut().entry(definition).or_insert(reference);
            }
            if reachability.is_default() {
                results.insert(definition, reachability);
            }
        }
        if reachability.is_never() {
            let outermost = visited
                .iter()
                .filter(|(_, file_index)| *file_index == 0)
                .filter_map(|(definition, _)| definition.assignment_target())
                .next_back();
            reachability.cause = reachability.cause.filter(|_| is_refuted_by_guard).or(outermost);
            results.extend(visited.into_iter().map(|(definition, _)| (definition, reachability)));
        }
        results.insert(start, reachability);
        reachability
    }

    pub fn get_known(&self, site: Node<'p>) -> Option<Reachability<'p>> {
        self.results.borrow().get(&get_enclosing_definition(site)?).copied()
    }

    /// The references that lead from `site` to an entry point, nearest first.
    pub fn get_chain(&self, site: Node<'p>) -> Vec<Node<'p>> {
        let best_callers = self.best_callers.borrow();
        let mut chain = indexmap::IndexSet::new();
        while let Some(caller) =
            get_enclosing_definition(*chain.last().unwrap_or(&site)).and_then(|own| best_callers.get(&own))
            && chain.insert(*caller)
        {}
        chain.into_iter().collect()
    }

    /// Forgets the results that a new entry point could improve.
    pub fn invalidate(&self) {
        self.results.borrow_mut().retain(|_, reachability| reachability.is_default());
    }

    fn get_edges(
        &self,
        analysis: &Analysis<'p>,
        (definition, file_index): Cursor<'p>,
        is_complete: bool,
    ) -> Vec<(Option<Cursor<'p>>, CallerEdge<'p>)> {
        let entry_points = analysis.entry_points();
        let free = CallerEdge::Fixed(Reachability::DEFAULT);
        let mut edges = Vec::new();
        if !analysis.consume_step() {
            return vec![(None, CallerEdge::Fixed(Reachability::from_gap(GapKind::Budget, definition)))];
        }
        if file_index == 0 {
            if let Some(reachability) = self.results.borrow().get(&definition) {
                return vec![(None, CallerEdge::Fixed(*reachability))];
            }
            if entry_points.is_entry_point(definition) {
                return vec![(None, free)];
            }
            if entry_points.is_public_api(definition) {
                let name = definition.assignment_target().unwrap_or(definition);
                edges.push((None, CallerEdge::Fixed(Reachability::new(Activation::Application, name))));
            }
            let class = analysis.resolver.resolve_impl_target(definition);
            if class != definition {
                return vec![(Some((class, 0)), free)];
            }
            let activators =
                entry_points.find_activating_class(definition).or(entry_points.find_dispatch_table(definition));
            let is_constructor = definition.is_constructor();
            let injected =
                definition.enclosing_class().filter(|class| is_constructor && entry_points.is_registered(*class));
            edges.extend(activators.or(injected).map(|activator| (Some((activator, 0)), free)));
            if entry_points.escapes_as_callback(definition) {
                edges.push(get_reference_edge(definition, Resolution::Static));
            }
        }
        let Some(references) = analysis.call_graph().get_references_at(definition, file_index) else { return edges };
        // A decorated class may be built by a framework wherever its type is named.
        let is_built_by_type = definition
            .as_class()
            .is_some_and(|class| definition.with_ids(&class.decorators).any(|decorator| decorator.text().is_none()));
        let mut found: Vec<_> = references
            .iter()
            .filter(|reference| {
                is_built_by_type
                    || !reference.node.is_type_or_alias_use()
                    || reference
                        .node
                        .ancestors()
                        .take(2)
                        .any(|call| analysis.builtins.service_registrations.matches_call(call))
                    || matches!(reference.resolution, Resolution::Guess(_))
            })
            .map(|reference| get_reference_edge(reference.node, reference.resolution))
            .collect();
        found.sort_by_key(|(caller, _)| caller.is_some_and(|(caller, _)| !self.results.borrow().contains_key(&caller)));
        for (caller, edge) in found {
            let is_unread =
                matches!(edge, CallerEdge::Reference(_, Resolution::Guess(gap)) if gap.kind == GapKind::UnreadFile);
            edges.push((caller.filter(|_| !is_unread), edge));
        }
        let has_next = is_complete || file_index + 1 < analysis.call_graph().count_likely_files(definition);
        edges.extend(has_next.then_some((Some((definition, file_index + 1)), free)));
        edges
    }
}

fn get_reference_edge<'p>(reference: Node<'p>, resolution: Resolution<'p>) -> (Option<Cursor<'p>>, CallerEdge<'p>) {
    (
        get_enclosing_definition(reference).map(|definition| (definition, 0)),
        CallerEdge::Reference(reference, resolution),
    )
}

/// The function, or the class whose header or field initialiser holds `site`, that must run for `site` to run.
pub fn get_enclosing_definition(site: Node<'_>) -> Option<Node<'_>> {
    let get_class = |ancestor: Node<'_>| match ancestor.expr() {
        Expr::Write(write) => write.class,
        Expr::Class(_) => Some(ancestor.id),
        _ => None,
    };
    site.enclosing_function().or_else(|| site.ancestors().find_map(get_class).map(|class| site.with_id(class)))
}
