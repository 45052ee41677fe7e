//! What a handler does with a server's message: it acts, logs, refuses, or does nothing.

use indexmap::IndexSet;

use super::detector::SignalDetector;
use super::signal::Signal;
use crate::analysis::{
    Activation, Fact, GapKind, Propagation, Reachability, TaintSearch, Value, Verdict, Vertex, dominates, find_branch,
    find_effects, find_results,
};
use crate::catalog::{SignalKind, Verb};
use crate::index::Node;
use crate::syntax::ir::{Expr, GuardKind};

impl<'p> SignalDetector<'_, 'p> {
    /// Grades the handlers that are registered for one kind of message.
    pub(super) fn grade_handler(&self, signal: Signal<'p>) {
        if signal.handlers.is_empty() || signal.requirement.is_never() {
            self.emit_modes(&signal);
            return self.add_signal(signal);
        }
        let regions: Vec<_> =
            signal.handlers.iter().map(|handler| (*handler, handler.descendants().collect())).collect();
        self.grade_regions(signal, &regions);
    }

    /// Grades the branch that a catch-all handler takes when `test` finds one kind of message.
    pub(super) fn grade_branch(&self, signal: Signal<'p>, test: Node<'p>) {
        // A function that only maps the method to a constant leaves the handling to its callers.
        let is_classifier = |region: &[Node<'p>], function: Node<'p>| {
            let is_constant = |result: &Node| matches!(result.expr(), Expr::Member(..) | Expr::StringLiteral(_));
            function.descendants().all(|node| node.callee().is_none())
                && find_results(region, function).iter().any(is_constant)
        };
        let is_conversion = |region: &[Node<'p>]| {
            let callee =
                self.find_only_call(region).and_then(Node::callee).filter(|callee| callee.word().ends_with("Request"));
            let values = callee.map(|callee| self.analysis.points_to().get_values(callee)).unwrap_or_default();
            values.iter().filter_map(Value::as_external_path).any(|path| self.sdks.contains_path(path))
        };
        match find_branch(test, true).zip(test.enclosing_function()) {
            Some((region, _)) if is_conversion(&region) => {
                self.reject(signal.kind, signal.site, "it is only converted to another of the SDK's request types")
            }
            Some((region, function)) if is_classifier(&region, function) => {
                self.add_signal(signal.with_requirement(Reachability::from_gap(GapKind::UnknownGuard, test)))
            }
            Some((region, function)) => {
                self.grade_regions(Signal { handlers: vec![function], ..signal }, &[(function, region)])
            }
            // A predicate leaves the handling to its callers. Any other test that guards nothing proves none.
            None if test
                .ancestors()
                .find(|around| !matches!(around.expr(), Expr::And(..) | Expr::Or(..)))
                .is_some_and(|exit| exit.is_return())
                && test.enclosing_function().is_some_and(|function| function.assignment_target().is_some()) =>
            {
                self.add_signal(signal)
            }
            None => self.add_signal(signal.with_requirement(Reachability::from_gap(GapKind::UnknownGuard, test))),
        }
    }

    fn grade_regions(&self, signal: Signal<'p>, regions: &[(Node<'p>, Vec<Node<'p>>)]) {
        let is_notification = signal.kind.is_notification();
        let effects: Vec<_> = regions
            .iter()
            .filter(|_| is_notification)
            .map(|(_, region)| find_effects(self.conditions(), region))
            .collect();
        let mut acts = match is_notification {
            true => Reachability::any(effects.iter().map(|effects| effects.acts)),
            false => {
                Reachability::any(regions.iter().map(|(function, region)| self.evaluate_answer(region, *function)))
            }
        };
        let region = if let [(_, region)] = regions { &region[..] } else { &[] };
        let delegate = self.find_supplied_delegate(region);
        if let Some(delegate) = delegate {
            acts = Reachability::new(Activation::Application, delegate);
        } else if is_notification && let Some(name) = self.find_unread_event_name(region) {
            acts = acts.and(Reachability::from_gap(GapKind::UnknownGuard, name));
        }
        if signal.is_user_provided {
            acts = acts.or(Reachability::new(Activation::Application, signal.site));
        }
        if !acts.is_default() && effects.iter().any(|effects| effects.logs) {
            self.add_signal(signal.with_kind(signal.kind.with_verb(Verb::Logs)));
        }
        let unsupplied = effects.iter().find_map(|effects| effects.unsupplied_callee);
        if acts.is_never() {
            let reason = match unsupplied {
                Some(callee) => {
                    format!("its handler forwards to `{}`, which shipped code never supplies", callee.word())
                }
                None if is_notification => "its handler changes nothing".to_owned(),
                None => "its handler always refuses".to_owned(),
            };
            self.idle_handlers.borrow_mut().extend(signal.handlers.iter().filter(|_| is_notification));
            return self.reject(signal.kind, signal.site, reason);
        }
        // A branch that is not taken by default refuses nothing.
        let is_entered = || {
            region
                .first()
                .is_none_or(|first| self.conditions().evaluate_path_condition(*first).upper == Activation::Default)
        };
        if !is_notification && delegate.is_none() && acts.upper < Activation::Default && is_entered() {
            self.add_signal(signal.with_kind(signal.kind.with_verb(Verb::Refuses)));
        }
        let signal = signal.with_requirement(acts);
        self.emit_modes(&signal);
        self.add_signal(signal);
    }

    /// What it takes for `region` of `function` to give an answer that is no refusal.
    fn evaluate_answer(&self, region: &[Node<'p>], function: Node<'p>) -> Reachability<'p> {
        let conditions = self.conditions();
        let results = find_results(region, function);
        // The value of a branch may be stored, and sent once the branches have joined.
        let is_stored = |node: &Node<'p>| {
            let branches = node
                .parent()
                .filter(|parent| matches!(parent.expr(), Expr::Conditional(_)) && !region.contains(parent));
            branches.is_some_and(|branches| branches.assignment_target().is_some())
        };
        let is_answer = |value: &Node<'p>| {
            let mut exits = region.iter().filter(|exit| matches!(exit.expr(), Expr::Throw(_) | Expr::Return(_)));
            !matches!(value.expr(), Expr::Null)
                && !exits.any(|exit| exit.enclosing_function() == Some(function) && dominates(*exit, *value))
        };
        if let Some(stored) = region.iter().copied().filter(is_stored).find(is_answer) {
            return conditions.evaluate_path_condition(stored);
        }
        let is_failure = |node: &Node<'p>| matches!(node.expr(), Expr::Throw(_)) || self.is_refusal_name(node.word());
        if results.is_empty() && !region.iter().any(is_failure) {
            return find_effects(conditions, region).acts;
        }
        Reachability::any(results.into_iter().map(|result| {
            let answer = conditions.search_values(result, |value| *value != Value::Null && !self.is_refusal(value));
            answer.and(conditions.evaluate_path_condition(result))
        }))
    }

    /// Whether the request is always refused once `test` has the truth value `holds`.
    pub(super) fn returns_refusal_when(&self, test: Node<'p>, holds: bool) -> bool {
        self.exits_when(test, holds, |value, _| self.is_refusal(value))
    }

    /// As [`Self::returns_refusal_when`], and also true if the branch returns null and calls nothing.
    pub(super) fn is_refused_when(&self, test: Node<'p>, holds: bool) -> bool {
        let is_idle = |region: &[Node]| region.iter().all(|node| node.callee().is_none());
        self.exits_when(test, holds, |value, region| {
            self.is_refusal(value) || (*value == Value::Null && is_idle(region))
        })
    }

    /// Whether the branch for `test` always exits, and each value that it returns `is_accepted` for that branch.
    fn exits_when(&self, test: Node<'p>, holds: bool, is_accepted: impl Fn(&Value<'p>, &[Node<'p>]) -> bool) -> bool {
        let test = std::iter::successors(Some(test), |inner| inner.as_method_receiver()).last().unwrap_or(test);
        let Some((region, function)) = find_branch(test, holds).zip(test.enclosing_function()) else { return false };
        let get_depth =
            |node: &Node| node.iter_guards().filter(|(_, guard)| guard.kind != GuardKind::AfterExit).count();
        let outermost = region.iter().map(get_depth).min();
        let unconditional: Vec<_> = region.iter().copied().filter(|node| Some(get_depth(node)) == outermost).collect();
        let exits = unconditional.iter().any(|node| matches!(node.expr(), Expr::Throw(_)))
            || !find_results(&unconditional, function).is_empty();
        exits
            && find_results(&region, function)
                .into_iter()
                .all(|result| self.conditions().trace(result).values().all(|value| is_accepted(value, &region)))
    }

    fn is_refusal_name(&self, path: &str) -> bool {
        path.split(['.', '(', ')'])
            .rev()
            .filter(|name| !name.is_empty())
            .take(2)
            .any(|name| self.protocol.refusals.iter().any(|refusal| refusal == name))
    }

    fn is_refusal(&self, result: &Value<'p>) -> bool {
        let names_refusal = |value: &Value<'p>| {
            value.as_str().or(value.as_external_path()).is_some_and(|name| self.is_refusal_name(name))
        };
        let has_refusing_action = |path| {
            let actions = self.conditions().trace(Vertex::from_member(result.clone(), path));
            actions.values().next().is_some() && actions.values().all(names_refusal)
        };
        names_refusal(result)
            || (matches!(result, Value::Container(..) | Value::External(_, Some(_)))
                && ["action", "Action", "0"].into_iter().any(has_refusing_action))
    }

    /// The callees to which handlers of notifications forward, and which shipped code never supplies.
    pub fn find_unsupplied_callees(&self) -> Vec<Node<'p>> {
        self.find_signals(SignalKind::DISPATCH);
        let signals = self
            .signals
            .borrow()
            .clone()
            .into_iter()
            .filter(|signal| signal.kind == SignalKind::DISPATCH || signal.kind.is_notification());
        let handlers: Vec<_> =
            signals.flat_map(|signal| signal.handlers).chain(self.idle_handlers.borrow().clone()).collect();
        let callees =
            self.find_handler_code(&handlers).into_iter().flat_map(Node::descendants).filter_map(Node::callee);
        let is_unsupplied =
            |values: &[Value<'p>]| !values.is_empty() && values.iter().all(|value| *value == Value::Null);
        let may_be_null = |callee: &Node<'p>| {
            self.analysis.points_to().get_values(*callee).contains(&Value::Null)
                && !self.analysis.builtins.is_builtin_method(callee.word())
        };
        callees
            .filter(may_be_null)
            .filter(|callee| is_unsupplied(&self.conditions().find_possible_values(*callee)))
            .collect()
    }

    /// The functions that handlers of a server's requests pass the request to.
    pub(super) fn find_request_handler_code(&self) -> Vec<Node<'p>> {
        let requests = self.protocol.messages.iter().filter(|message| message.from == crate::catalog::Sender::Server);
        let kinds = requests
            .map(|message| SignalKind::new(Verb::Serves, &message.method))
            .filter(|kind| !kind.is_notification());
        let handlers: Vec<_> =
            kinds.flat_map(|kind| self.find_signals(kind)).flat_map(|signal| signal.handlers).collect();
        self.find_handler_code(&handlers)
    }

    /// Whether `value` is given to a field, by keyword, in a call that builds an instance of one of the program's classes.
    pub(super) fn is_field_initializer(&self, value: Node<'p>) -> bool {
        let entry = value.parent().filter(|entry| entry.entry().is_some());
        let callees = entry
            .and_then(Node::parent)
            .and_then(Node::callee)
            .map(|callee| self.analysis.points_to().get_values(callee));
        callees.is_some_and(|callees| callees.iter().any(|value| matches!(value, Value::Class(_))))
    }

    /// `handlers`, and the functions that they pass a parameter, or a part of one, to.
    pub fn find_handler_code(&self, handlers: &[Node<'p>]) -> Vec<Node<'p>> {
        let mut functions: IndexSet<_> = handlers.iter().copied().collect();
        for parameter in handlers.iter().copied().flat_map(Node::parameters) {
            let mut search = TaintSearch::new(self.analysis, Fact::new(parameter, &[]), Propagation::Exact);
            search.find_next(|fact| {
                let is_returned = fact.node.parent().is_some_and(|exit| exit.is_return());
                let is_stored = fact.node.assignment_target().is_some_and(|target| target.receiver().is_some());
                if fact.path.len() > 1 || is_returned || is_stored || self.is_field_initializer(fact.node) {
                    Verdict::Discard
                } else {
                    Verdict::Propagate
                }
            });
            functions.extend(search.facts().filter_map(|fact| fact.node.enclosing_function()));
        }
        functions.into_iter().collect()
    }
}
