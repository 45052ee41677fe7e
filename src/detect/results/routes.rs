//! Solves the scenarios in which each fact holds, and finds the routes that show them.

use std::collections::VecDeque;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::guards::GuardEvaluator;
use super::schema::{AssumptionLevel, Part, Scenario, ScenarioSet, get_part};
use super::search::ResultSearch;
use super::{Arrival, Field};
use crate::analysis::iter_tests;
use crate::index::Node;
use crate::syntax::ir::GuardKind;

/// A test may depend on what earlier tests let through. This many evaluations settle real converters.
const MAX_ROUND_COUNT: usize = 6;
/// The states that the search for one route visits. Beyond it, the route is only its last fact.
const MAX_STATE_COUNT: usize = 4_000;

/// Whether a test inside a loop decides if `node` runs.
fn is_tested_in_loop(node: Node) -> bool {
    let mut guards = node.iter_guards().map(|(_, guard)| guard).skip_while(|guard| guard.test.is_none());
    guards.next().is_some() && guards.any(|guard| guard.kind == GuardKind::Loop)
}

impl<'p> ResultSearch<'_, 'p> {
    /// The facts from which one of `sinks` can be reached.
    pub(super) fn collect_slice(&self, sinks: impl Iterator<Item = usize>) -> FxHashSet<usize> {
        let (mut slice, mut pending) = (FxHashSet::default(), sinks.collect::<Vec<_>>());
        while let Some(index) = pending.pop() {
            if slice.insert(index) {
                pending.extend(self.search.iter_predecessors(index).map(|edge| edge.source));
            }
        }
        slice
    }

    /// Computes the scenarios in which each fact holds.
    pub(super) fn solve(&self, guards: &mut GuardEvaluator<'_, 'p>) {
        let fact_count = guards.masks.len();
        // By each fact that an edge depends on.
        let mut dependents = vec![Vec::new(); fact_count];
        for (target, edge) in
            (0..fact_count).flat_map(|index| self.search.iter_predecessors(index).map(move |edge| (index, edge)))
        {
            edge.argument.into_iter().chain([edge.source]).for_each(|index| dependents[index].push((target, edge)));
        }
        for _ in 0..MAX_ROUND_COUNT {
            let (mut masks, mut pending) = (vec![ScenarioSet::NONE; fact_count], VecDeque::from([0]));
            masks[0] = ScenarioSet::ALL;
            while let Some(index) = pending.pop_front() {
                for (target, edge) in dependents[index].iter().copied() {
                    let mask = masks[target] | guards.evaluate_flow(&masks, edge, target);
                    pending.extend((std::mem::replace(&mut masks[target], mask) != mask).then_some(target));
                }
            }
            let is_stable = masks == guards.masks;
            guards.set_masks(masks);
            if is_stable {
                return;
            }
        }
    }

    /// The shortest route from a source to `target` in one scenario, as fact indices. Each return matches its call.
    pub(super) fn find_route(
        &self,
        guards: &GuardEvaluator<'_, 'p>,
        target: usize,
        level: AssumptionLevel,
        scenario: Scenario,
    ) -> Vec<usize> {
        // A state is a fact and the arguments of the calls that the search has entered backward. Its value is its successor.
        let mut states = IndexMap::from([((target, Vec::new()), 0)]);
        for next in 0..MAX_STATE_COUNT {
            let Some(((index, arguments), _)) = states.get_index(next).map(|(state, own)| (state.clone(), *own)) else {
                break;
            };
            if index == 0 {
                let route = std::iter::successors(Some(next), |state| (*state != 0).then(|| states[*state]));
                return route.skip(1).filter_map(|state| Some(states.get_index(state)?.0.0)).collect();
            }
            for edge in self.search.iter_predecessors(index) {
                let mut arguments: Vec<usize> = arguments.clone();
                let is_matched =
                    !self.search.is_entry(edge.source, index) || arguments.pop().is_none_or(|own| own == edge.source);
                arguments.extend(edge.argument);
                if is_matched && guards.evaluate_flow(&guards.masks, edge, index).contains(level, scenario) {
                    states.entry((edge.source, arguments)).or_insert(next);
                }
            }
        }
        vec![target]
    }

    pub(super) fn describe_route(&self, guards: &GuardEvaluator<'_, 'p>, route: &[usize]) -> Arrival<'p> {
        let facts = || route.iter().map(|index| self.search.get_fact(*index));
        let mut tests: Vec<_> = facts().flat_map(|fact| iter_tests(fact.node)).collect();
        tests.retain(|(test, holds)| guards.evaluate(*test, 0).get_mask(*holds) != ScenarioSet::ALL);
        tests.dedup();
        Arrival {
            route: facts().map(|fact| fact.node).collect(),
            setting: tests
                .iter()
                .find(|(test, holds)| {
                    guards.evaluate(*test, 0).get_mask(*holds) == ScenarioSet::from_level(AssumptionLevel::Configured)
                })
                .map(|(test, _)| *test),
            tests,
            is_traced: true,
            is_filtered: facts().any(|fact| {
                get_part(fact) == Part::Meta && !fact.is_text && fact.path.is_empty() && is_tested_in_loop(fact.node)
            }),
            is_in_envelope: facts().all(|fact| get_part(fact) == Part::Whole),
            ..Arrival::default()
        }
    }

    /// The route to the last fact of `slice` that still has `field`.
    pub(super) fn describe_drop(
        &self,
        guards: &GuardEvaluator<'_, 'p>,
        field: Field,
        slice: &FxHashSet<usize>,
    ) -> Arrival<'p> {
        let carrier = if field == Field::Media { Field::EncodedMedia } else { field };
        let get_mask = |index: &usize| guards.masks[*index] & carrier.get_mask(get_part(self.search.get_fact(*index)));
        let last = slice.iter().filter_map(|index| Some((*index, get_mask(index).iter().next()?)));
        let route = last
            .max_by_key(|(index, _)| *index)
            .map(|(index, (level, scenario))| self.find_route(guards, index, level, scenario));
        let facts = route.into_iter().flatten().map(|index| self.search.get_fact(index).node);
        Arrival { route: facts.collect(), ..Arrival::default() }
    }
}
