//! Graphs whose edges have requirements, and the search for the path that requires least.

use std::collections::BTreeMap;
use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::bounds::Reachability;

/// The best path that a search found.
pub struct BestPath<'p, V, E> {
    pub reachability: Reachability<'p>,
    /// Each vertex with the edge that leaves it, from the start to the goal.
    pub steps: Vec<(V, E)>,
    /// The vertices that the search entered.
    pub visited: Vec<V>,
}

/// Searches depth first from `start`, best bounds first, and stops at a path that is proved to need nothing.
/// An edge to `None` reaches the goal. `evaluate` runs only on edges that could improve the result.
pub fn find_best_path<'p, V: Hash + Eq + Clone, E: Clone>(
    start: V,
    mut get_edges: impl FnMut(&V) -> Vec<(Option<V>, E)>,
    mut evaluate: impl FnMut(&E) -> Reachability<'p>,
) -> BestPath<'p, V, E> {
    struct Pending<'p, V, E> {
        source: usize,
        target: Option<V>,
        edge: E,
        reachability: Reachability<'p>,
        is_evaluated: bool,
    }
    let mut entered: Vec<(V, Option<(usize, E)>)> = Vec::new();
    let mut bounds: FxHashMap<V, Reachability> = FxHashMap::default();
    let mut queue: BTreeMap<_, Vec<Pending<V, E>>> = BTreeMap::new();
    let (mut best, mut last_step) = (Reachability::NEVER, None);
    let mut next = Some((start, None, Reachability::DEFAULT));
    while !best.is_default() {
        if let Some((vertex, predecessor, reachability)) = next.take() {
            let source = entered.len();
            let edges = get_edges(&vertex).into_iter().rev();
            let pending =
                edges.map(|(target, edge)| Pending { source, target, edge, reachability, is_evaluated: false });
            queue.entry((reachability.lower, reachability.upper)).or_default().extend(pending);
            bounds.entry(vertex.clone()).and_modify(|known| *known = known.or(reachability)).or_insert(reachability);
            entered.push((vertex, predecessor));
        }
        let Some(mut bucket) = queue.last_entry() else { break };
        let Some(mut pending) = bucket.get_mut().pop() else {
            bucket.remove();
            continue;
        };
        let known = pending.target.as_ref().and_then(|target| bounds.get(target));
        if known.into_iter().chain([&best]).any(|known| known.dominates(pending.reachability)) {
            continue;
        }
        if !pending.is_evaluated {
            pending.reachability = pending.reachability.and(evaluate(&pending.edge));
            pending.is_evaluated = true;
            if pending.reachability.is_never() {
                best = best.or(pending.reachability);
            }
            queue.entry((pending.reachability.lower, pending.reachability.upper)).or_default().push(pending);
        } else if let Some(target) = pending.target {
            next = Some((target, Some((pending.source, pending.edge)), pending.reachability));
        } else {
            last_step.get_or_insert((pending.source, pending.edge));
            best = best.or(pending.reachability);
        }
    }
    let steps = std::iter::successors(last_step, |(source, _)| entered[*source].1.clone());
    let mut steps: Vec<_> = steps.map(|(source, edge)| (entered[source].0.clone(), edge)).collect();
    steps.reverse();
    BestPath { reachability: best, steps, visited: entered.into_iter().map(|(vertex, _)| vertex).collect() }
}

/// The part of a flow graph that a traversal from vertex 0 has discovered.
pub struct FlowGraph<V, E> {
    vertices: IndexSet<V, FxBuildHasher>,
    predecessors: Vec<Vec<(usize, E)>>,
}

impl<V: Hash + Eq, E: Clone> FlowGraph<V, E> {
    pub fn new(start: V) -> Self {
        Self { vertices: IndexSet::from_iter([start]), predecessors: vec![Vec::new()] }
    }

    /// Returns the index of `target`, and whether it is new.
    pub fn add_edge(&mut self, source: usize, target: V, edge: E) -> (usize, bool) {
        let (index, is_new) = self.vertices.insert_full(target);
        self.predecessors.resize_with(self.vertices.len(), Vec::new);
        self.predecessors[index].push((source, edge));
        (index, is_new)
    }

    pub fn vertices(&self) -> &IndexSet<V, FxBuildHasher> {
        &self.vertices
    }

    pub fn get_predecessors(&self, index: usize) -> &[(usize, E)] {
        &self.predecessors[index]
    }

    /// Finds the route from vertex 0 to `target` that requires least, as vertex indices.
    pub fn find_best_route<'p>(
        &self,
        target: usize,
        mut evaluate: impl FnMut(&E) -> Reachability<'p>,
    ) -> (Reachability<'p>, Vec<usize>) {
        let get_edges = |index: &usize| match index {
            0 => vec![(None, None)],
            _ => self.predecessors[*index].iter().map(|(source, edge)| (Some(*source), Some(edge))).collect(),
        };
        let path = find_best_path(target, get_edges, |edge| edge.map_or(Reachability::DEFAULT, &mut evaluate));
        (path.reachability, path.steps.into_iter().rev().map(|(index, _)| index).collect())
    }
}
