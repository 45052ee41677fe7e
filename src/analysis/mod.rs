//! Static analysis of the files in a [`SourceIndex`]. It knows no protocol and names no language.
//!
//! Each part uses only those above it, except that `points_to`, `call_graph` and `entry_points` call one another:
//!
//! 1. `resolve`: names, types and the class hierarchy.
//! 2. `points_to` and `call_graph`: what an expression may be, and what refers to a definition.
//! 3. `entry_points` and `callers`: whether shipped code runs a function.
//! 4. `conditions`, `preconditions` and `reachability`: what it takes, at both bounds, for a node to run.
//! 5. `taint` and `effects`: where a value goes, and what a handler does.

mod bounds;
mod call_graph;
mod callers;
mod conditions;
mod effects;
mod entry_points;
mod fixpoint;
mod graph;
mod main_path;
mod models;
mod points_to;
mod preconditions;
mod reachability;
mod resolve;
mod slice;
mod taint;
#[cfg(test)]
mod tests;
mod value;
mod variables;

use std::cell::Cell;

pub use bounds::{Activation, Gap, GapKind, Reachability, SearchResult};
pub use call_graph::CallGraph;
pub use conditions::Conditions;
pub use effects::{find_branch, find_effects, find_results};
pub use entry_points::EntryPoints;
pub use models::{BuiltinModel, LibraryModel, NameSet, get_package_name, is_compound, is_position};
pub use points_to::{PointsTo, Step, Trace, ValueSource, Vertex};
pub use reachability::ReachabilityAnalysis;
pub use resolve::{GLOBAL, Resolver};
pub use slice::collect_components;
pub use taint::{CallModel, Fact, Predecessor, Propagation, Schema, TaintSearch, Verdict, is_same_key};
pub use value::{ContextId, Value};
pub use variables::{dominates, find_reaching_writes, find_stores, get_constant_value, iter_tests, list_conjuncts};

use crate::index::{Node, SourceFile, SourceIndex};
use crate::paths::is_within;

/// The steps that one row, or the search for one signal, may take. Real clients need a small fraction of this.
const STEP_BUDGET: u32 = 1_000_000;

/// The parts of the analysis that evaluate no guard, and so serve every configuration of a program.
pub struct Analysis<'p> {
    pub index: &'p SourceIndex<'p>,
    pub builtins: &'p BuiltinModel,
    pub resolver: Resolver<'p>,
    /// Applications call the public API.
    pub is_library: bool,
    /// The paths that hold a library. Code elsewhere in the snapshot is an application of it. Empty means all.
    library_paths: &'p [String],
    library: &'p dyn LibraryModel<'p>,
    solver: fixpoint::Solver,
    points_to: points_to::Tables<'p>,
    call_graph: call_graph::Tables<'p>,
    entry_points: entry_points::Tables<'p>,
    unguarded_callers: callers::CallerSearch<'p>,
    variables: variables::Tables<'p>,
    pub consumers: variables::Consumers<'p>,
    remaining_steps: Cell<u32>,
}

impl<'p> Analysis<'p> {
    /// `library_paths` is `None` for an application.
    pub fn new(
        index: &'p SourceIndex<'p>,
        builtins: &'p BuiltinModel,
        library: &'p dyn LibraryModel<'p>,
        library_paths: Option<&'p [String]>,
    ) -> Self {
        Self {
            index,
            builtins,
            resolver: Resolver::new(index, library, builtins),
            is_library: library_paths.is_some(),
            library_paths: library_paths.unwrap_or_default(),
            library,
            solver: fixpoint::Solver::default(),
            points_to: points_to::Tables::default(),
            call_graph: call_graph::Tables::default(),
            entry_points: entry_points::Tables::default(),
            unguarded_callers: callers::CallerSearch::default(),
            variables: variables::Tables::default(),
            consumers: variables::Consumers::default(),
            remaining_steps: Cell::new(STEP_BUDGET),
        }
    }

    pub fn points_to(&self) -> PointsTo<'_, 'p> {
        PointsTo { analysis: self, tables: &self.points_to }
    }

    pub fn call_graph(&self) -> CallGraph<'_, 'p> {
        CallGraph { analysis: self, tables: &self.call_graph }
    }

    pub fn entry_points(&self) -> EntryPoints<'_, 'p> {
        EntryPoints { analysis: self, tables: &self.entry_points }
    }

    /// What it takes for the function around `node` to run, whatever the guards on the way.
    pub fn get_unguarded_reachability(&self, node: Node<'p>) -> Reachability<'p> {
        self.unguarded_callers.evaluate(self, node, &|_| Reachability::DEFAULT)
    }

    /// As [`Self::get_unguarded_reachability`], if that has been computed.
    pub fn get_cached_unguarded_reachability(&self, node: Node<'p>) -> Option<Reachability<'p>> {
        self.unguarded_callers.get_known(node)
    }

    /// Whether `file` is part of the program that `node` is in.
    fn is_in_program(&self, file: &SourceFile, node: Node) -> bool {
        let is_selected = |path: &str| self.library_paths.iter().any(|selected| is_within(path, selected));
        file.language == node.file.language && (is_selected(&file.path) || !is_selected(node.path()))
    }

    /// Starts the step budget of a new row, or of the search for a new signal.
    pub fn reset_budget(&self) {
        self.remaining_steps.set(STEP_BUDGET);
    }

    /// Returns false once the budget is spent.
    fn consume_step(&self) -> bool {
        self.remaining_steps.replace(self.remaining_steps.get().saturating_sub(1)) > 0
    }
}
