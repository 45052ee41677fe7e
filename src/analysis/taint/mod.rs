//! Forward data flow from one source, with access paths. Function summaries match each return to its call.

mod structured;
mod successors;

use std::collections::VecDeque;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

pub use self::structured::{CallModel, Schema, is_same_key};
use super::Analysis;
use super::bounds::{Gap, GapKind, Reachability};
use super::graph::FlowGraph;
use super::reachability::ReachabilityAnalysis;
use crate::index::Node;

/// A value that is nested deeper is taken to fill the innermost field that is kept.
const MAX_PATH_LENGTH: usize = 4;

/// A search that finds more facts has lost its value in general-purpose code, and reports a gap.
const MAX_FACT_COUNT: usize = 40_000;

/// Which operations pass a value on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Propagation {
    /// Copies, and storage in containers.
    Exact,
    /// Those, and calls into other packages, which may wrap it.
    Wrapped,
    /// Those, and whatever is computed from it.
    Derived,
}

/// The source's value is at `path` in the value of `node`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Fact<'p> {
    pub node: Node<'p>,
    /// The outermost field is last.
    pub path: SmallVec<&'p str, 2>,
    pub is_truncated: bool,
    /// It has been converted to text.
    pub is_text: bool,
    /// Which part of the source it is, as a [`Schema`] numbers them.
    pub part: u8,
    /// The summary that is being computed, if a call with a known caller passed the value to this function.
    summary: Option<usize>,
}

impl<'p> Fact<'p> {
    pub fn new(node: Node<'p>, path: &[&'p str]) -> Self {
        Self {
            node,
            path: path.iter().rev().copied().collect(),
            is_truncated: false,
            is_text: false,
            part: 0,
            summary: None,
        }
    }

    pub fn outermost_field(&self) -> Option<&'p str> {
        self.path.last().copied()
    }

    /// Whether its path has the maximum length, and so may have lost fields.
    pub fn is_widened(&self) -> bool {
        self.path.len() >= MAX_PATH_LENGTH
    }

    pub fn with_node(&self, node: Node<'p>) -> Self {
        Self { node, ..self.clone() }
    }

    fn with_field(mut self, name: &'p str) -> Self {
        self.path.push(name);
        if self.path.len() > MAX_PATH_LENGTH {
            self.path.remove(0);
        }
        self
    }
}

/// What a client of the engine makes of a fact.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Propagate,
    Discard,
    /// It is propagated once no other fact is left.
    Postpone,
    /// It is reported and not propagated.
    Sink,
}

/// What a function does with a value that arrives in one parameter.
#[derive(Default)]
struct FunctionSummary<'p> {
    /// The vertices that it returns.
    results: Vec<usize>,
    /// The calls that pass such a value, each with the vertex that it passes.
    calls: Vec<(Node<'p>, usize)>,
}

/// The node that must run for an edge to be taken.
#[derive(Clone, Copy)]
struct Edge<'p> {
    node: Node<'p>,
    /// The edge does not stay in, or descend from, the function of its source.
    is_remote: bool,
    gap: Option<Gap<'p>>,
    /// For a return: the fact that the call passed.
    argument: Option<usize>,
}

/// An edge into a fact.
#[derive(Clone, Copy)]
pub struct Predecessor {
    pub source: usize,
    pub is_guess: bool,
    /// For a return: the fact that the call passed.
    pub argument: Option<usize>,
}

/// A breadth-first search that yields sinks one at a time.
pub struct TaintSearch<'a, 'p> {
    analysis: &'a Analysis<'p>,
    propagation: Propagation,
    /// Reading a member of the source gives a value that is derived from it.
    has_parts: bool,
    max_fact_count: usize,
    schema: Option<&'a dyn Schema>,
    graph: FlowGraph<Fact<'p>, Edge<'p>>,
    worklist: VecDeque<usize>,
    postponed: VecDeque<usize>,
    /// With a schema: the facts on unlikely routes, which wait for [`Self::resume`].
    deferred: Vec<usize>,
    summaries: IndexMap<Fact<'p>, FunctionSummary<'p>, FxBuildHasher>,
    gap: Option<Gap<'p>>,
}

impl<'a, 'p> TaintSearch<'a, 'p> {
    pub fn new(analysis: &'a Analysis<'p>, source: Fact<'p>, propagation: Propagation) -> Self {
        let (graph, worklist) = (FlowGraph::new(source), VecDeque::from([0]));
        Self {
            analysis,
            propagation,
            has_parts: true,
            max_fact_count: MAX_FACT_COUNT,
            schema: None,
            graph,
            worklist,
            postponed: VecDeque::new(),
            deferred: Vec::new(),
            summaries: IndexMap::default(),
            gap: None,
        }
    }

    /// Says whether the source has members, unlike a string.
    pub fn with_parts(self, has_parts: bool) -> Self {
        Self { has_parts, ..self }
    }

    pub fn with_max_fact_count(self, max_fact_count: usize) -> Self {
        Self { max_fact_count, ..self }
    }

    /// Propagates until `classify` reports a fact, and returns that fact with its index.
    pub fn find_next(&mut self, mut classify: impl FnMut(&Fact<'p>) -> Verdict) -> Option<(usize, Fact<'p>)> {
        while let Some(index) = self.pop_fact() {
            let fact = self.graph.vertices()[index].clone();
            if !self.analysis.consume_step() || index > self.max_fact_count {
                self.gap = Some(Gap { kind: GapKind::Budget, node: fact.node });
                return None;
            }
            let verdict = classify(&fact);
            match verdict {
                Verdict::Propagate => self.propagate(index, &fact),
                Verdict::Postpone => self.postponed.push_back(index),
                Verdict::Sink => return Some((index, fact)),
                Verdict::Discard => {}
            }
        }
        None
    }

    /// Whether it follows whatever is computed from a value without structure.
    fn is_text_search(&self) -> bool {
        self.propagation == Propagation::Derived && self.schema.is_none()
    }

    fn pop_fact(&mut self) -> Option<usize> {
        while self.worklist.is_empty()
            && let Some(index) = self.postponed.pop_front()
        {
            self.propagate(index, &self.get_fact(index).clone());
        }
        self.worklist.pop_front()
    }

    /// Why the search so far may have missed a flow.
    pub fn gap(&self) -> Option<Gap<'p>> {
        self.gap
    }

    /// The facts that were found so far.
    pub fn facts(&self) -> impl Iterator<Item = &Fact<'p>> {
        self.graph.vertices().iter()
    }

    pub fn get_fact(&self, index: usize) -> &Fact<'p> {
        &self.graph.vertices()[index]
    }

    pub fn find_index(&self, fact: &Fact<'p>) -> Option<usize> {
        self.graph.vertices().get_index_of(fact)
    }

    /// The edges into the fact at `index`.
    pub fn iter_predecessors(&self, index: usize) -> impl Iterator<Item = Predecessor> {
        let edges = self.graph.get_predecessors(index).iter();
        edges.map(|(source, edge)| Predecessor {
            source: *source,
            is_guess: edge.gap.is_some(),
            argument: edge.argument,
        })
    }

    /// Whether the edge from `source` to `target` passes an argument to a function.
    pub fn is_entry(&self, source: usize, target: usize) -> bool {
        let (source, target) = (self.get_fact(source), self.get_fact(target));
        target.summary.is_some_and(|summary| {
            self.summaries.get_index(summary).is_some_and(|(entry, _)| entry.node == target.node)
        }) && source.node != target.node
    }

    /// What it takes for the value to reach the fact at `index` once the source runs, and the nodes on the best route.
    pub fn evaluate_route(
        &self,
        index: usize,
        reachability: &ReachabilityAnalysis<'_, 'p>,
    ) -> (Reachability<'p>, Vec<Node<'p>>) {
        self.find_route(index, |edge| match edge.is_remote {
            true => reachability.evaluate(edge.node),
            false => reachability.conditions.evaluate_path_condition(edge.node),
        })
    }

    /// As [`Self::evaluate_route`], whatever the guards on the route.
    pub fn evaluate_unguarded_route(&self, index: usize) -> (Reachability<'p>, Vec<Node<'p>>) {
        self.find_route(index, |edge| {
            if edge.is_remote { self.analysis.get_unguarded_reachability(edge.node) } else { Reachability::DEFAULT }
        })
    }

    fn find_route(
        &self,
        index: usize,
        evaluate: impl Fn(&Edge<'p>) -> Reachability<'p>,
    ) -> (Reachability<'p>, Vec<Node<'p>>) {
        let (reachability, route) = self.graph.find_best_route(index, |edge| match edge.gap {
            Some(gap) => Reachability::from(gap).and(evaluate(edge)),
            None => evaluate(edge),
        });
        (reachability, route.into_iter().map(|index| self.graph.vertices()[index].node).collect())
    }

    /// Adds `fact` as a successor of the vertex at `source`.
    pub fn add_local_fact(&mut self, source: usize, fact: Fact<'p>) {
        self.add_fact(source, Edge { node: fact.node, is_remote: false, gap: None, argument: None }, fact);
    }

    /// Adds a fact in a function that the flow did not call, such as a reader of a field.
    fn add_remote_fact(&mut self, source: usize, fact: Fact<'p>, gap: Option<Gap<'p>>) {
        self.add_fact(
            source,
            Edge { node: fact.node, is_remote: true, gap, argument: None },
            Fact { summary: None, ..fact },
        );
    }

    fn add_fact(&mut self, source: usize, edge: Edge<'p>, fact: Fact<'p>) {
        let previous = self.get_fact(source);
        // Text that has lost a field of its path is somewhere in the value, which proves no read of it.
        let has_lost_field =
            self.is_text_search() && previous.is_widened() && fact.is_widened() && previous.path != fact.path;
        let edge =
            Edge { gap: edge.gap.or(has_lost_field.then_some(Gap { kind: GapKind::Budget, node: fact.node })), ..edge };
        let (index, is_new) = self.graph.add_edge(source, fact, edge);
        match is_new.then(|| self.schema.is_some() && edge.gap.is_some()) {
            Some(true) => self.deferred.push(index),
            Some(false) => self.worklist.push_back(index),
            None => {}
        }
    }

    /// Passes `argument`, a fact at a parameter of a callee of `call`, and applies what is known of that callee.
    fn enter_function(&mut self, source: usize, call: Node<'p>, argument: Fact<'p>) {
        let entry = self.summaries.entry(Fact { summary: None, ..argument.clone() });
        let index = entry.index();
        let summary = entry.or_default();
        summary.calls.push((call, source));
        for result in summary.results.clone() {
            self.add_call_result(result, call, source);
        }
        let is_detour =
            self.schema.is_some() && !structured::is_value_used(call) && call.path() != argument.node.path();
        self.defer_if(is_detour, |search| search.add_local_fact(source, Fact { summary: Some(index), ..argument }));
    }

    /// Records that the function of `summary` returns the fact at `result`, and passes that to its callers.
    fn leave_function(&mut self, result: usize, summary: usize) {
        self.summaries[summary].results.push(result);
        for (call, argument) in self.summaries[summary].calls.clone() {
            self.add_call_result(result, call, argument);
        }
    }

    fn add_call_result(&mut self, result: usize, call: Node<'p>, argument: usize) {
        let fact = Fact { node: call, summary: self.get_fact(argument).summary, ..self.get_fact(result).clone() };
        self.add_fact(result, Edge { node: call, is_remote: false, gap: None, argument: Some(argument) }, fact);
    }

    /// The function whose parameter the flow of `summary` entered.
    fn get_entered_function(&self, summary: usize) -> Option<Node<'p>> {
        self.summaries.get_index(summary)?.0.node.enclosing_function()
    }
}
