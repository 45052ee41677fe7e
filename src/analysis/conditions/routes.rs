//! What it takes for a value to pass the gates between its origin and an expression.

use std::ops::ControlFlow;

use super::{Conditions, Depth, Predicate};
use crate::analysis::bounds::{Activation, GapKind, Reachability};
use crate::analysis::points_to::{Gate, Mode, Trace, ValueSource, Vertex};
use crate::analysis::value::Value;
use crate::analysis::variables::iter_required_equalities;
use crate::index::Node;

/// A guard on run-time data depends on more run-time data, without end. Past this nesting, such data passes its guards.
pub(super) const MAX_LENIENT_DEPTH: u8 = 1;

impl<'p> Conditions<'_, 'p> {
    /// Traces `start` to its origins.
    pub fn trace(&self, start: impl Into<Vertex<'p>>) -> Trace<'p> {
        self.analysis.points_to().trace_all(start.into(), Mode::Origins, self.library)
    }

    /// What it takes for `node` to have a value that `is_accepted`. It stops at the first that needs nothing.
    pub fn search_values(&self, node: Node<'p>, is_accepted: impl Fn(&Value<'p>) -> bool) -> Reachability<'p> {
        let mut is_proved = false;
        let trace = self.analysis.points_to().trace(node.into(), Mode::Origins, self.library, |trace, index, value| {
            is_proved = !matches!(value, Value::Unknown(_))
                && is_accepted(value)
                && self.evaluate_route(trace, index).0.is_default();
            if is_proved { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        if is_proved { Reachability::DEFAULT } else { self.evaluate_values(&trace, is_accepted) }
    }

    /// The values of `node` whose routes are not refuted.
    pub fn find_possible_values(&self, node: Node<'p>) -> Vec<Value<'p>> {
        let trace = self.trace(node);
        trace
            .origins()
            .filter(|(index, _)| !self.evaluate_route(&trace, *index).0.is_never())
            .map(|(_, value)| value.clone())
            .collect()
    }

    /// What it takes for the traced expression to have a value that `is_accepted`.
    pub fn evaluate_values(&self, trace: &Trace<'p>, is_accepted: impl Fn(&Value<'p>) -> bool) -> Reachability<'p> {
        self.evaluate_origins(trace, |value| match value {
            Value::Unknown(gap) if is_accepted(value) && gap.kind == GapKind::Budget => Reachability::from(*gap),
            _ if is_accepted(value) => Reachability::DEFAULT,
            _ => Reachability::NEVER,
        })
    }

    fn evaluate_origins(&self, trace: &Trace<'p>, test: impl Fn(&Value<'p>) -> Reachability<'p>) -> Reachability<'p> {
        let origins =
            trace.origins().map(|(index, value)| (index, test(value))).filter(|(_, result)| !result.is_never());
        Reachability::any(origins.map(|(index, result)| result.and(self.evaluate_route(trace, index).0)))
    }

    /// What it takes for the origin at `index` to reach the traced expression, and the expressions on the best route.
    pub fn evaluate_route(&self, trace: &Trace<'p>, index: usize) -> (Reachability<'p>, Vec<Node<'p>>) {
        self.evaluate_route_with(trace, index, false)
    }

    /// With `is_lenient`, any call that passes the value counts, and any write in a function that is not dead.
    pub(super) fn evaluate_route_with(
        &self,
        trace: &Trace<'p>,
        index: usize,
        is_lenient: bool,
    ) -> (Reachability<'p>, Vec<Node<'p>>) {
        let vertices = trace.graph.vertices();
        let is_function = matches!(vertices[index].source, ValueSource::Value(Value::Function(..)));
        let is_absence = matches!(vertices[index].source, ValueSource::Value(Value::Null | Value::Bool(false)));
        let depth = self.depth.get();
        let ignores_guards = is_lenient && depth.lenient == MAX_LENIENT_DEPTH;
        let evaluate = |gate: &Gate<'p>| match gate {
            Gate::Local(..) | Gate::Remote(_) | Gate::Test(..) | Gate::Equal(..) | Gate::Null(..) if ignores_guards => {
                Reachability::DEFAULT
            }
            Gate::Remote(site) if is_lenient && (is_absence || site.as_write().is_none()) => Reachability::DEFAULT,
            Gate::Remote(site) if is_function && let Some(command) = find_command(*site) => {
                self.evaluate_gate(gate).and(Reachability::new(Activation::Setting, command))
            }
            _ => self.evaluate_gate(gate),
        };
        let lenient = depth.lenient + u8::from(is_lenient && !ignores_guards);
        let (reachability, route) =
            self.at_depth(Depth { lenient, ..depth }, || trace.graph.find_best_route(index, evaluate));
        (reachability, route.into_iter().filter_map(|index| vertices[index].as_expression()).collect())
    }

    pub(super) fn evaluate_gate(&self, gate: &Gate<'p>) -> Reachability<'p> {
        match *gate {
            Gate::Open => Reachability::DEFAULT,
            Gate::Local(node, context) => self.evaluate_guards(node, context),
            Gate::Remote(node) => {
                let unguarded = self.analysis.get_unguarded_reachability(node);
                if unguarded.is_never() { unguarded } else { unguarded.and(self.evaluate_path_condition(node)) }
            }
            Gate::Test(test, holds, context) => self.evaluate_test(test, holds, context),
            Gate::Equal(left, right, context) => self.evaluate_equality(left, right, true, context),
            Gate::Null(node, context) => {
                self.evaluate_predicate(node, context, Predicate::Equals(vec![Value::Null], true))
            }
            Gate::Fixed(activation, cause) => Reachability::new(activation, cause),
            Gate::Option => Reachability { cause: None, ..Reachability::DEFAULT.map(|_| Activation::Setting) },
            Gate::Guess(gap) => Reachability::from(gap).and(self.analysis.get_unguarded_reachability(gap.node)),
        }
    }
}

/// The slash command that a user must type for `site` to run.
fn find_command(site: Node<'_>) -> Option<Node<'_>> {
    let mut operands = iter_required_equalities(site).flat_map(Node::children);
    operands.find(|operand| operand.text().is_some_and(|text| text.starts_with('/')))
}
