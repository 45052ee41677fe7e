//! What a handler, or one branch of it, does.

use rustc_hash::FxHashMap;

use super::bounds::Reachability;
use super::conditions::Conditions;
use super::value::Value;
use super::variables::iter_tests;
use crate::index::Node;
use crate::syntax::ir::Expr;

#[derive(Debug, Clone, Copy)]
pub struct Effects<'p> {
    /// What it takes for it to change state or to notify someone.
    pub acts: Reachability<'p>,
    pub logs: bool,
    /// A callee that shipped code never supplies.
    pub unsupplied_callee: Option<Node<'p>>,
}

/// The nodes that run only when `test` has the truth value `holds`, or `None` if it guards nothing.
pub fn find_branch<'p>(test: Node<'p>, holds: bool) -> Option<Vec<Node<'p>>> {
    let get_operator = |(operand, holds): &(Node<'p>, bool)| {
        let operator =
            operand.parent().filter(|parent| matches!(parent.expr(), Expr::Not(_) | Expr::And(..) | Expr::Or(..)))?;
        Some((operator, holds ^ matches!(operator.expr(), Expr::Not(_))))
    };
    let conditions: Vec<_> = std::iter::successors(Some((test, holds)), get_operator).collect();
    let find_guarded = |condition: &(Node<'p>, bool)| -> Vec<_> {
        let body = test.enclosing_function().into_iter().flat_map(Node::descendants);
        body.filter(|node| iter_tests(*node).any(|own| own == *condition)).collect()
    };
    // A case with a filter is guarded by its pattern, and the next case by their conjunction.
    let mut branches = conditions.iter().rev().map(find_guarded);
    conditions.last()?.0.is_guard_test().then(|| branches.find(|branch| !branch.is_empty()).unwrap_or_default())
}

/// The expressions in `region` that `function` returns.
pub fn find_results<'p>(region: &[Node<'p>], function: Node<'p>) -> Vec<Node<'p>> {
    let is_conditional = |node: &Node| matches!(node.expr(), Expr::Conditional(_));
    let is_result = |node: &Node<'p>| {
        let consumer = node.ancestors().find(|ancestor| !is_conditional(ancestor));
        node.enclosing_function() == Some(function)
            && !is_conditional(node)
            && consumer.is_some_and(|exit| exit.is_return())
    };
    region.iter().copied().filter(is_result).collect()
}

/// The effects of `region` and of all that it calls.
pub fn find_effects<'p>(conditions: &Conditions<'_, 'p>, region: &[Node<'p>]) -> Effects<'p> {
    let analysis = conditions.analysis;
    let builtins = analysis.builtins;
    let mut effects = Effects { acts: Reachability::NEVER, logs: false, unsupplied_callee: None };
    let mut entered: FxHashMap<Node<'p>, Reachability<'p>> = FxHashMap::default();
    let mut worklist = vec![(region.to_vec(), Reachability::DEFAULT)];
    while let Some((region, entry)) = worklist.pop() {
        let is_output = |node: Node| builtins.is_log_call(node) || builtins.is_display(node);
        for node in region.into_iter().filter(|node| !node.ancestors().any(is_output)) {
            if effects.acts.is_default() {
                return effects;
            }
            let evaluate_gate = || entry.and(conditions.evaluate_path_condition(node));
            if is_output(node) {
                effects.logs = true;
            } else if node.written_target().is_some_and(|target| !is_local_variable(target)) {
                effects.acts = effects.acts.or(evaluate_gate());
            } else if let Some(callee) = node.callee() {
                let values = analysis.points_to().get_values(callee);
                let functions = analysis.call_graph().get_callees(node);
                // A variable, or a field of the program, may hold a callback or nothing.
                let is_stored = callee.receiver().is_none_or(|receiver| {
                    analysis.points_to().get_values(receiver).iter().any(|value| {
                        value.as_class().is_some_and(|class| {
                            !analysis.resolver.find_members(class, callee.word()).is_empty() || receiver.is_this()
                        }) || matches!(value, Value::Null | Value::UserProvided)
                    })
                });
                let is_fixed = !is_stored
                    || (values.len() == 1
                        && !matches!(values[0], Value::Null | Value::UserProvided | Value::RuntimeInput));
                let is_pure = functions.is_empty()
                    && (builtins.is_pure_method(callee.word()) && !builtins.cell_types.contains(callee.word())
                        || callee.receiver().is_some_and(is_local_container));
                let is_inert = |value: &Value| match value {
                    Value::External(path, _) => {
                        builtins.is_standard(path) && !path.contains("()") && node.parent().is_some()
                    }
                    _ => matches!(value, Value::Null | Value::Class(_)),
                };
                if is_pure || (is_fixed && values.iter().all(is_inert)) {
                    continue;
                }
                let trace = (!is_fixed).then(|| conditions.trace(callee));
                if trace.as_ref().is_some_and(|trace| {
                    trace.values().next().is_some() && trace.values().all(|value| *value == Value::Null)
                }) {
                    effects.unsupplied_callee.get_or_insert(callee);
                }
                let evaluate_callee = |is_accepted: &dyn Fn(&Value<'p>) -> bool| match &trace {
                    Some(trace) => evaluate_gate().and(conditions.evaluate_values(trace, is_accepted)),
                    None if values.iter().any(is_accepted) || !functions.is_empty() => evaluate_gate(),
                    None => Reachability::NEVER,
                };
                for function in &functions {
                    let gate = evaluate_callee(&|value| {
                        value.as_function().is_none_or(|own| own == *function || !own.has_body())
                            && *value != Value::Null
                    });
                    if !gate.is_never() && entered.get(function).is_none_or(|known| !known.dominates(gate)) {
                        entered.entry(*function).and_modify(|known| *known = known.or(gate)).or_insert(gate);
                        worklist.push((function.descendants().collect(), gate));
                    }
                }
                if functions.is_empty() || trace.is_some() {
                    let is_opaque = |value: &Value<'p>| {
                        !is_inert(value) && value.as_function().is_none_or(|_| functions.is_empty())
                    };
                    effects.acts = effects.acts.or(evaluate_callee(&is_opaque));
                }
            }
        }
    }
    effects
}

fn is_local_variable(name: Node) -> bool {
    let declaration = name.variable_writes().next();
    declaration.is_some_and(|declaration| declaration.enclosing_function() == name.enclosing_function())
}

/// Whether `name` is a local variable that holds a container which its function builds.
fn is_local_container(name: Node) -> bool {
    let mut values = name.variable_writes().filter_map(Node::written_value);
    is_local_variable(name) && values.all(|value| matches!(value.expr(), Expr::List(_) | Expr::Record(_)))
}
