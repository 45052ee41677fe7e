//! Calls that throw unless a condition holds, and so guard the code after them: assertions, and helpers that check.

use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Analysis;
use super::bounds::Reachability;
use super::conditions::Conditions;
use super::fixpoint::memoize;
use super::variables::dominates;
use crate::index::Node;
use crate::syntax::ir::{Expr, GuardKind};

/// The path of a file, and a function in it or `None` for its top level.
type Body<'p> = (&'p str, Option<Node<'p>>);

#[derive(Default)]
pub struct Preconditions<'p> {
    /// The calls that may be preconditions.
    calls: RefCell<FxHashMap<Body<'p>, Rc<[Node<'p>]>>>,
    /// The calls that any use of the program passes.
    assumed_calls: RefCell<FxHashSet<Node<'p>>>,
}

impl<'p> Preconditions<'p> {
    /// Takes the preconditions of `site` as passed.
    pub fn assume(&self, analysis: &Analysis<'p>, site: Node<'p>) {
        self.assumed_calls.borrow_mut().extend(self.find_earlier_calls(analysis, site));
    }

    /// What it takes for none of the calls that always run before `site` to throw.
    pub fn evaluate(&self, conditions: &Conditions<'_, 'p>, site: Node<'p>) -> Reachability<'p> {
        let analysis = conditions.analysis;
        // Each call with the outermost call that passes the same arguments.
        let mut calls: IndexMap<_, _> =
            self.find_earlier_calls(analysis, site).into_iter().map(|call| (call, call)).collect();
        calls.retain(|call, _| !self.assumed_calls.borrow().contains(call));
        let mut requirements = Vec::new();
        let mut next = 0;
        while let Some((&call, &outermost)) = calls.get_index(next) {
            next += 1;
            if analysis.builtins.assertion_functions.matches_call(call) {
                let test = call.items().next();
                requirements.extend(test.map(|test| conditions.evaluate_condition(test, true)));
            } else if let Some(helper) = analysis.call_graph().get_callees(call).first().copied() {
                let context = analysis.points_to().enter_call(helper, outermost);
                let first_return = helper.descendants().find(|node| node.is_return());
                let avoid = |throw| {
                    conditions.evaluate_avoidance(throw, find_earlier_throw_guard(throw, first_return), context)
                };
                requirements.extend(find_guarded_throws(helper).map(avoid));
                let is_forwarded = |call: &Node| call.ir_node().guard == helper.ir_node().guard && is_statement(*call);
                let parameters = helper.as_function().map_or(&[][..], |helper| &helper.parameters);
                let names = helper.with_ids(parameters).map(|parameter| parameter.as_parameter()?.name.as_deref());
                for inner in self.get_calls(analysis, helper, Some(helper)).iter().copied().filter(is_forwarded) {
                    let has_same_arguments =
                        inner.items().map(|argument| argument.variable().map(|_| argument.word())).eq(names.clone());
                    calls.entry(inner).or_insert(if has_same_arguments { outermost } else { inner });
                }
            }
        }
        // A call that seems always to throw is one whose run-time state is not understood.
        Reachability::all(requirements.into_iter().filter(|requirement| !requirement.is_never()))
    }

    fn find_earlier_calls(&self, analysis: &Analysis<'p>, site: Node<'p>) -> Vec<Node<'p>> {
        let calls = self.get_calls(analysis, site, site.enclosing_function());
        calls.iter().copied().filter(|call| call.id < site.id && dominates(*call, site)).collect()
    }

    /// The assertions and the calls of helpers in `function`, or at the top level of the file of `anchor`.
    fn get_calls(&self, analysis: &Analysis<'p>, anchor: Node<'p>, function: Option<Node<'p>>) -> Rc<[Node<'p>]> {
        let is_static =
            |callee: Node| callee.receiver().is_none_or(|of| matches!(of.expr(), Expr::This(_) | Expr::Import(_)));
        let is_validation = |call: Node<'p>| {
            is_statement(call) && analysis.call_graph().get_callees(call).first().is_some_and(|own| is_validator(*own))
        };
        let is_candidate = |call: &Node<'p>| {
            call.enclosing_function() == function
                && (analysis.builtins.assertion_functions.matches_call(*call)
                    || (function.is_some()
                        && call.callee().is_some_and(is_static)
                        && (call.items().all(|argument| argument.text().is_some()) || is_validation(*call))))
        };
        memoize(&self.calls, (anchor.path(), function), || match function {
            Some(function) => function.descendants().filter(is_candidate).collect(),
            None => analysis.index.iter_top_level_nodes(anchor.file).filter(is_candidate).collect(),
        })
    }
}

/// Whether the result of `call` is dropped or returned.
fn is_statement(call: Node) -> bool {
    call.parent().is_none_or(|exit| exit.is_return())
}

/// Whether `function` throws or does nothing: it calls nothing else and returns no value, or only forwards one call.
fn is_validator(function: Node) -> bool {
    let is_thrown = |node: &Node| node.ancestors().any(|around| matches!(around.expr(), Expr::Throw(_)));
    let mut calls = function.descendants().filter(|node| node.callee().is_some() && !is_thrown(node));
    match (calls.next(), calls.next()) {
        (None, _) => function.descendants().all(|node| !matches!(node.expr(), Expr::Return(Some(_)))),
        (Some(call), None) => is_statement(call) && call.items().all(|argument| argument.variable().is_some()),
        _ => false,
    }
}

/// The throws of `function` that only branches decide.
fn find_guarded_throws(function: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    function.descendants().filter(move |node| {
        matches!(node.expr(), Expr::Throw(_))
            && node.enclosing_function() == Some(function)
            && node.ir_node().guard != function.ir_node().guard
            && node.iter_guards().all(|(_, guard)| matches!(guard.kind, GuardKind::Branch | GuardKind::AfterExit))
    })
}

/// The guard that earlier exits put on `throw`, if they all throw too, so that taking one avoids nothing.
fn find_earlier_throw_guard(throw: Node, first_return: Option<Node>) -> Option<u32> {
    let guard = throw.iter_guards().find(|(_, guard)| guard.kind == GuardKind::AfterExit);
    guard.filter(|_| first_return.is_none_or(|exit| exit.id > throw.id)).map(|(index, _)| index)
}
