//! Memoises mutually recursive queries. A cycle is iterated to a fixpoint before any of its results is final.

use std::cell::{Cell, RefCell};
use std::hash::Hash;

use rustc_hash::FxHashMap;

/// Queries are not all monotone, so a cycle could oscillate. Real cycles converge in two or three iterations.
const MAX_ITERATIONS: usize = 6;

/// The table of a query that [`memoize`] or [`Solver::memoize_final`] runs.
pub type MemoTable<K, V> = RefCell<FxHashMap<K, V>>;

/// The results of one kind of query, each with its slot in the [`Solver`].
pub struct QueryTable<K, V>(RefCell<FxHashMap<K, (usize, V)>>);

impl<K, V> Default for QueryTable<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K, V> QueryTable<K, V> {
    pub fn retain(&self, is_kept: impl Fn(&V) -> bool) {
        self.0.borrow_mut().retain(|_, (_, value)| is_kept(value));
    }
}

#[derive(Clone, Copy)]
enum SlotState {
    /// Its value is from an earlier iteration.
    Stale,
    /// On the component stack at `position`. `is_read` means that a query has used its provisional value.
    Provisional {
        position: usize,
        is_read: bool,
    },
    Final,
}

/// Finds cycles among queries with Tarjan's algorithm.
#[derive(Default)]
pub struct Solver {
    slots: RefCell<Vec<SlotState>>,
    component_stack: RefCell<Vec<usize>>,
    /// The lowest stack position that the current query depends on.
    low_link: Cell<Option<usize>>,
    /// A provisional value of the current component changed after it was read.
    is_unstable: Cell<bool>,
}

impl Solver {
    /// Returns the result of `compute` for `key`. A cyclic query first sees `bottom`.
    pub fn solve<K: Hash + Eq + Clone, V: Clone + PartialEq>(
        &self,
        table: &QueryTable<K, V>,
        key: K,
        bottom: impl FnOnce() -> V,
        compute: impl Fn() -> V,
    ) -> V {
        let known = table.0.borrow().get(&key).cloned();
        let (slot, mut value) = known.unwrap_or_else(|| {
            self.slots.borrow_mut().push(SlotState::Stale);
            (self.slots.borrow().len() - 1, bottom())
        });
        match &mut self.slots.borrow_mut()[slot] {
            SlotState::Final => return value,
            SlotState::Provisional { position, is_read } => {
                *is_read = true;
                self.add_dependency(*position);
                return value;
            }
            SlotState::Stale => {}
        }
        let (outer_link, outer_is_unstable) = (self.low_link.get(), self.is_unstable.get());
        let position = self.component_stack.borrow().len();
        table.0.borrow_mut().insert(key.clone(), (slot, value.clone()));
        for iteration in 1.. {
            self.component_stack.borrow_mut().push(slot);
            self.slots.borrow_mut()[slot] = SlotState::Provisional { position, is_read: false };
            self.low_link.set(None);
            self.is_unstable.set(false);
            let previous = std::mem::replace(&mut value, stacker::maybe_grow(256 << 10, 8 << 20, &compute));
            table.0.borrow_mut().insert(key.clone(), (slot, value.clone()));
            let is_read = matches!(self.slots.borrow()[slot], SlotState::Provisional { is_read: true, .. });
            let is_unstable = self.is_unstable.get() || (is_read && previous != value);
            if let Some(link) = self.low_link.get().filter(|link| *link < position) {
                self.low_link.set(outer_link);
                self.add_dependency(link);
                self.is_unstable.set(outer_is_unstable || is_unstable);
                return value;
            }
            let is_final = !is_unstable || iteration == MAX_ITERATIONS;
            for member in self.component_stack.borrow_mut().drain(position..) {
                self.slots.borrow_mut()[member] = if is_final { SlotState::Final } else { SlotState::Stale };
            }
            if is_final {
                break;
            }
        }
        self.low_link.set(outer_link);
        self.is_unstable.set(outer_is_unstable);
        value
    }

    /// Memoises `compute` once it has read only final results. Unlike [`Self::solve`], it takes part in no cycle.
    pub fn memoize_final<K: Hash + Eq, V: Clone>(
        &self,
        table: &MemoTable<K, V>,
        key: K,
        compute: impl FnOnce() -> V,
    ) -> V {
        if let Some(value) = table.borrow().get(&key) {
            return value.clone();
        }
        let outer_link = self.low_link.take();
        let value = compute();
        if self.low_link.get().is_none() {
            table.borrow_mut().insert(key, value.clone());
        }
        outer_link.into_iter().for_each(|position| self.add_dependency(position));
        value
    }

    fn add_dependency(&self, position: usize) {
        self.low_link.set(Some(self.low_link.get().map_or(position, |link| link.min(position))));
    }
}

/// Memoises a query that never depends on itself.
pub fn memoize<K: Hash + Eq, V: Clone>(table: &MemoTable<K, V>, key: K, compute: impl FnOnce() -> V) -> V {
    if let Some(value) = table.borrow().get(&key) {
        return value.clone();
    }
    let value = compute();
    table.borrow_mut().insert(key, value.clone());
    value
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn find_reachable(
        solver: &Solver,
        table: &QueryTable<usize, BTreeSet<usize>>,
        edges: &[(usize, usize)],
        start: usize,
    ) -> BTreeSet<usize> {
        solver.solve(table, start, BTreeSet::new, || {
            let successors = edges.iter().filter(|(from, _)| *from == start);
            successors.flat_map(|(_, to)| find_reachable(solver, table, edges, *to)).chain([start]).collect()
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn cyclic_queries_give_the_transitive_closure(edges in prop::collection::vec((0..6usize, 0..6usize), 0..14)) {
            let (solver, table) = (Solver::default(), QueryTable::default());
            for start in 0..6 {
                let mut expected = BTreeSet::from([start]);
                for _ in 0..6 {
                    let successors: Vec<_> = edges.iter().filter(|(from, _)| expected.contains(from)).collect();
                    expected.extend(successors.into_iter().map(|(_, to)| to));
                }
                prop_assert_eq!(find_reachable(&solver, &table, &edges, start), expected);
            }
        }
    }
}
