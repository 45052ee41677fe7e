//! What it takes for an expression to have a value with some property.

use std::ops::ControlFlow;

use super::routes::MAX_LENIENT_DEPTH;
use super::{Conditions, Depth};
use crate::analysis::bounds::{Activation, Gap, GapKind, Reachability};
use crate::analysis::points_to::{Gate, Mode, Trace, Vertex};
use crate::analysis::value::{ContextId, Value};
use crate::analysis::variables::find_stores;
use crate::index::Node;
use crate::syntax::ir::Expr;

/// A guard that is nested deeper in the routes to another guard is about data, and passes.
const MAX_GUARD_DEPTH: u8 = 6;

/// The depth that one guard adds if references are nullable, because null checks chain through most of the program.
const NULLABLE_GUARD_COST: u8 = 2;

/// A property of a value.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Predicate<'p> {
    Truth(bool),
    /// It is a container with an item, or any other truthy value.
    NonEmpty,
    /// Whether it equals one of the literals is the boolean.
    Equals(Vec<Value<'p>>, bool),
}

impl Predicate<'_> {
    fn compares_strings(&self) -> bool {
        matches!(self, Self::Equals(literals, _) if literals.iter().any(|literal| literal.as_str().is_some()))
    }
}

impl<'p> Conditions<'_, 'p> {
    pub(super) fn evaluate_predicate(
        &self,
        node: Node<'p>,
        context: ContextId,
        predicate: Predicate<'p>,
    ) -> Reachability<'p> {
        let (depth, is_nullable) = (self.depth.get(), node.language().runtime_semantics().has_nullable_references);
        if depth.total >= MAX_GUARD_DEPTH {
            return Reachability::DEFAULT;
        }
        // Results far from the limit are shared, and those near it are not reused further from it.
        let key = (node, context, predicate.clone(), Depth { total: depth.total.max(MAX_GUARD_DEPTH / 2), ..depth });
        let total = depth.total + if is_nullable { NULLABLE_GUARD_COST } else { 1 };
        let compute = || self.at_depth(Depth { total, ..depth }, || self.search_origins(node, context, &predicate));
        self.solver.solve(&self.predicates, key, || Reachability::NEVER, compute)
    }

    /// Runs `evaluate` with every null check passed, if the language of `node` has nullable references.
    pub fn ignore_null_checks<T>(&self, node: Node<'p>, evaluate: impl FnOnce() -> T) -> T {
        let is_nullable = node.language().runtime_semantics().has_nullable_references;
        let depth = self.depth.get();
        self.at_depth(if is_nullable { Depth { total: MAX_GUARD_DEPTH, ..depth } } else { depth }, evaluate)
    }

    pub(super) fn at_depth<T>(&self, depth: Depth, evaluate: impl FnOnce() -> T) -> T {
        let outer = self.depth.replace(depth);
        let result = evaluate();
        self.depth.set(outer);
        result
    }

    /// Traces `node` until an origin is proved to satisfy `predicate` by default.
    fn search_origins(&self, node: Node<'p>, context: ContextId, predicate: &Predicate<'p>) -> Reachability<'p> {
        let compares_strings = predicate.compares_strings();
        let mode = if compares_strings { Mode::Comparison } else { Mode::Presence };
        let test = |value: &Value<'p>| self.test_value(value, predicate, node);
        let mut result = Reachability::NEVER;
        let evaluate_origin = |trace: &Trace<'p>, index: usize, value: &Value<'p>| {
            // Run-time input passes a guard, and an absence needs no proof.
            let is_lenient = matches!(value, Value::RuntimeInput | Value::External(..) | Value::Instance(_))
                || (!compares_strings && matches!(value, Value::Null | Value::Bool(false)));
            let route = std::iter::once_with(|| self.evaluate_route_with(trace, index, is_lenient).0);
            let result = Reachability::all([test(value)].into_iter().chain(route));
            // Data whose guards are not evaluated does not prove that a library's option is set by default.
            let is_unproved = self.analysis.is_library
                && self.depth.get().lenient == MAX_LENIENT_DEPTH
                && *value == Value::RuntimeInput
                && *predicate == Predicate::Equals(vec![Value::Null], false)
                && trace.values().any(|own| *own == Value::UserProvided);
            if is_unproved { result.and(Reachability::from_gap(GapKind::UnknownGuard, node)) } else { result }
        };
        let visit = |trace: &Trace<'p>, index: usize, value: &Value<'p>| {
            result = result.or(evaluate_origin(trace, index, value));
            let may_be_choice =
                || value.is_literal() && trace.expressions().any(|own| self.is_entry_point_argument(own));
            if result.is_default() && !may_be_choice() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let trace = self.analysis.points_to().trace(Vertex::new(node, context), mode, self.library, visit);
        if trace.values().next().is_none() {
            Reachability::DEFAULT
        } else if result.is_default() {
            let choice = self.find_entry_point_choice(&trace, &test);
            choice.map_or(result, |choice| Reachability::new(Activation::SomeEntryPoints, choice))
        } else {
            // A route that was found after its origin may be better.
            let result = result
                .or(Reachability::any(trace.origins().map(|(index, value)| evaluate_origin(&trace, index, value))));
            // A dropped branch leads into a deep data structure, and a container has contents: both are run-time input.
            if result.is_never() && (trace.is_truncated() || trace.reads_stored_element()) {
                Reachability::DEFAULT
            } else {
                result
            }
        }
    }

    /// Whether `node` is a constant that an entry point passes to a function.
    fn is_entry_point_argument(&self, node: Node<'p>) -> bool {
        let argument = node.parent().filter(|entry| entry.entry().is_some()).unwrap_or(node);
        get_constant(node).is_some()
            && argument.parent().is_some_and(|parent| parent.callee().is_some())
            && node
                .enclosing_function()
                .is_none_or(|function| self.analysis.builtins.entry_points.contains(function.function_name()))
    }

    /// Finds the constant that satisfies `test`, if each entry point passes its own and another one fails it.
    fn find_entry_point_choice(
        &self,
        trace: &Trace<'p>,
        test: &dyn Fn(&Value<'p>) -> Reachability<'p>,
    ) -> Option<Node<'p>> {
        if !trace.values().all(|value| matches!(value, Value::String(_, Some(_)) | Value::Bool(_))) {
            return None;
        }
        let evaluate = |node| Some((node, test(&get_constant(node)?).is_possible()));
        let constants: Vec<_> = trace.expressions().filter_map(evaluate).collect();
        let (chosen, _) = constants.iter().find(|(_, is_chosen)| *is_chosen)?;
        let is_per_entry_point = constants.iter().all(|(constant, is_chosen)| {
            self.is_entry_point_argument(*constant) && (*is_chosen || constant.path() != chosen.path())
        });
        (is_per_entry_point && constants.iter().any(|(_, is_chosen)| !is_chosen)).then_some(*chosen)
    }

    /// What it takes for `value`, an origin of `node`, to satisfy `predicate`.
    fn test_value(&self, value: &Value<'p>, predicate: &Predicate<'p>, node: Node<'p>) -> Reachability<'p> {
        let unknown = |gap| Reachability {
            lower: Activation::Setting,
            upper: Activation::Default,
            cause: Some(node),
            gap: Some(gap),
        };
        let is_presence_test = matches!(predicate, Predicate::Equals(literals, _) if literals[..] == [Value::Null]);
        let is_satisfied = match (value, predicate) {
            (Value::Unknown(gap), _) if !is_presence_test || gap.kind == GapKind::Budget => return unknown(*gap),
            (Value::External(path, Some((call, _))), Predicate::Truth(true) | Predicate::NonEmpty)
                if self.is_external_flag(path, *call) =>
            {
                return unknown(Gap { kind: GapKind::UnmodelledLibrary, node: *call });
            }
            (Value::Container(container, _), Predicate::NonEmpty)
                if container.items().next().is_none() && !matches!(container.expr(), Expr::Record(_)) =>
            {
                return self.evaluate_stores(node, *container);
            }
            (_, Predicate::NonEmpty) => value.can_be(true),
            (_, Predicate::Truth(truth)) => value.can_be(*truth),
            (_, Predicate::Equals(literals, holds)) => {
                // Where a missing value is its type's zero, an unset string is empty.
                let is_zero = *value == Value::Null && node.language().runtime_semantics().reads_missing_keys_as_zero;
                let equals = |literal: &Value<'p>| {
                    if is_zero && literal.as_str() == Some("") { Some(true) } else { value.equals(literal) }
                };
                literals.iter().any(|literal| equals(literal) != Some(!holds))
            }
        };
        if is_satisfied { Reachability::DEFAULT } else { Reachability::NEVER }
    }

    /// Whether `call` asks a package with no model for a value by a constant key, so that its default is not known.
    fn is_external_flag(&self, path: &str, call: Node<'p>) -> bool {
        let is_constant = |argument: Node| argument.text().is_some_and(|key| !key.contains(' '));
        (call.items().count() == 1 || self.analysis.builtins.flag_methods.matches_call(call))
            && call.items().next().is_some_and(is_constant)
            && !self.library.owns(path)
            && (path.matches("()").count() == 1 || self.analysis.builtins.flag_methods.matches_call(call))
    }

    /// What it takes for something to be added to the initially empty `container`, which `reader` reads.
    fn evaluate_stores(&self, reader: Node<'p>, container: Node<'p>) -> Reachability<'p> {
        let holders =
            [reader].into_iter().chain(container.assignment_target()).filter(|holder| !holder.word().is_empty());
        let stores: Vec<_> = holders.flat_map(|holder| find_stores(holder, self.analysis.builtins)).collect();
        let is_variable = container.assignment_target().is_some_and(|holder| {
            holder.text().is_none()
                && holder.as_target().and_then(Node::as_write).is_some_and(|write| write.class.is_none())
        });
        if stores.is_empty() && is_variable {
            return Reachability::DEFAULT;
        }
        Reachability::any(stores.iter().map(|store| self.evaluate_gate(&Gate::Remote(store.site))))
    }
}

/// The value of a string or boolean literal.
fn get_constant(node: Node<'_>) -> Option<Value<'_>> {
    match node.expr() {
        Expr::StringLiteral(text) => Some(Value::String(text, Some(node))),
        Expr::Bool(value) => Some(Value::Bool(*value)),
        _ => None,
    }
}
