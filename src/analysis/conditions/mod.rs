//! What it takes for a condition to hold. This file takes tests apart; `predicates` and `routes` evaluate their values.

mod predicates;
mod routes;

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashSet;

use self::predicates::Predicate;
use crate::analysis::Analysis;
use crate::analysis::bounds::{Activation, Gap, GapKind, Reachability};
use crate::analysis::fixpoint::{QueryTable, Solver};
use crate::analysis::models::LibraryModel;
use crate::analysis::value::{ContextId, Value};
use crate::analysis::variables::iter_tests;
use crate::index::Node;
use crate::syntax::ir::{Expr, GuardKind};

/// How deeply the guards that are being evaluated nest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Depth {
    /// Those on the routes of run-time data.
    lenient: u8,
    total: u8,
}

pub struct Conditions<'a, 'p> {
    pub analysis: &'a Analysis<'p>,
    /// The model of the configuration that is evaluated.
    library: &'a dyn LibraryModel<'p>,
    solver: Solver,
    predicates: QueryTable<(Node<'p>, ContextId, Predicate<'p>, Depth), Reachability<'p>>,
    depth: Cell<Depth>,
    /// The guards that any use of the program passes.
    assumptions: RefCell<FxHashSet<(Node<'p>, bool)>>,
}

impl<'a, 'p> Conditions<'a, 'p> {
    pub fn new(analysis: &'a Analysis<'p>, library: &'a dyn LibraryModel<'p>) -> Self {
        Self {
            analysis,
            library,
            solver: Solver::default(),
            predicates: QueryTable::default(),
            depth: Cell::default(),
            assumptions: RefCell::default(),
        }
    }

    /// Takes the guards above `sites` as passed, unless they are impossible.
    pub(in crate::analysis) fn assume_guards(&self, sites: impl Iterator<Item = Node<'p>>) {
        self.assumptions.borrow_mut().extend(sites.flat_map(iter_tests));
        self.predicates.retain(|result| result.is_default());
    }

    /// What it takes for control to reach `node` once its function runs.
    pub fn evaluate_path_condition(&self, node: Node<'p>) -> Reachability<'p> {
        self.evaluate_guards(node, ContextId::NONE)
    }

    /// What it takes for `test` to have the truth value `holds`.
    pub fn evaluate_condition(&self, test: Node<'p>, holds: bool) -> Reachability<'p> {
        self.evaluate_test(test, holds, ContextId::NONE)
    }

    fn evaluate_guards(&self, node: Node<'p>, context: ContextId) -> Reachability<'p> {
        Reachability::all(iter_tests(node).map(|(test, holds)| {
            let result = match find_tested_section(node, test).filter(|_| holds) {
                Some(section) => self.search_values(section, |value| {
                    matches!(value, Value::Null | Value::UserProvided | Value::RuntimeInput)
                }),
                None => self.evaluate_test(test, holds, context),
            };
            let is_assumed = !result.is_never() && self.assumptions.borrow().contains(&(test, holds));
            let result = if is_assumed { Reachability::DEFAULT } else { result };
            let result = self.find_correlated_setting(node, test, holds, context).map_or(result, |gap| result.and(gap));
            Reachability { cause: result.cause.or(Some(test)).filter(|_| !result.is_default()), ..result }
        }))
    }

    /// An early exit such as `if x.is_special() && !setting { return }` may make a later branch on `x` need the setting.
    fn find_correlated_setting(
        &self,
        node: Node<'p>,
        test: Node<'p>,
        holds: bool,
        context: ContextId,
    ) -> Option<Reachability<'p>> {
        let (Expr::And(left, right), false) = (test.expr(), holds) else { return None };
        let is_exit =
            node.iter_guards().any(|(_, guard)| guard.test == Some(test.id) && guard.kind == GuardKind::AfterExit);
        let get_subject = |test: Node<'p>| {
            test.callee().and_then(Node::receiver).or_else(|| test.children().next()).and_then(Node::variable)
        };
        let is_branched_on = |operand: Node<'p>| {
            let branches = node.iter_guards().filter(|(_, guard)| guard.holds && guard.kind == GuardKind::Branch);
            let subjects = branches
                .filter_map(|(_, guard)| Some(node.with_id(guard.test?)))
                .filter(|branch| matches!(branch.expr(), Expr::Equals(..) | Expr::InstanceOf(..)));
            subjects
                .filter_map(get_subject)
                .any(|subject| get_subject(operand).is_some_and(|own| std::ptr::eq(own, subject)))
        };
        let operands =
            [(*left, *right), (*right, *left)].map(|(left, right)| (test.with_id(left), test.with_id(right)));
        let (_, other) = operands.into_iter().find(|(operand, _)| is_exit && is_branched_on(*operand))?;
        let setting = Some(self.evaluate_test(other, false, context))
            .filter(|setting| setting.is_possible() && !setting.is_default())?;
        Some(Reachability {
            upper: Activation::Default,
            gap: Some(Gap { kind: GapKind::UnknownGuard, node: test }),
            ..setting
        })
    }

    /// What it takes for the container or flag `node` to hold something.
    pub fn evaluate_non_empty(&self, node: Node<'p>) -> Reachability<'p> {
        self.evaluate_predicate(node, ContextId::NONE, Predicate::NonEmpty)
    }

    pub fn evaluate_test(&self, test: Node<'p>, holds: bool, context: ContextId) -> Reachability<'p> {
        let builtins = self.analysis.builtins;
        let evaluate_operand = |id: &u32| {
            stacker::maybe_grow(128 << 10, 4 << 20, || self.evaluate_test(test.with_id(*id), holds, context))
        };
        let evaluate_null =
            |node, is_null| self.evaluate_predicate(node, context, Predicate::Equals(vec![Value::Null], is_null));
        let method = test
            .callee()
            .filter(|_| test.items().next().is_none())
            .and_then(|callee| Some((callee.word(), callee.receiver()?)));
        match (test.expr(), holds, method) {
            (Expr::Not(operand), ..) => self.evaluate_test(test.with_id(*operand), !holds, context),
            (Expr::And(left, right), true, _) | (Expr::Or(left, right), false, _) => {
                Reachability::all([left, right].into_iter().map(evaluate_operand))
            }
            (Expr::And(left, right), false, _) | (Expr::Or(left, right), true, _) => {
                Reachability::any([left, right].into_iter().map(evaluate_operand))
            }
            (Expr::Reaches(exit), false, _) => {
                self.evaluate_avoidance(test.with_id(*exit), test.ir_node().guard, context)
            }
            (Expr::Equals(left, right), ..) => {
                self.evaluate_equality(test.with_id(*left), test.with_id(*right), holds, context)
            }
            (Expr::In(item, list), true, _) if matches!(test.with_id(*list).expr(), Expr::List(_)) => {
                let items = test.with_id(*list).items();
                Reachability::any(
                    items.map(|candidate| self.evaluate_equality(test.with_id(*item), candidate, true, context)),
                )
            }
            (Expr::InstanceOf(subject, _), true, _) if self.is_stored(test.with_id(*subject)) => {
                evaluate_null(test.with_id(*subject), false)
            }
            (Expr::In(..) | Expr::InstanceOf(..) | Expr::Reaches(_), ..) => Reachability::DEFAULT,
            (Expr::Feature(name), ..) => self.evaluate_feature(test, name, holds),
            (Expr::Member(container, name), true, _) if builtins.length_members.contains(name) => {
                self.evaluate_predicate(test.with_id(*container), context, Predicate::NonEmpty)
            }
            // Only a missing setting is known to be an error by default.
            (_, _, Some((name, receiver))) if builtins.failure_methods.contains(name) => {
                match builtins.environment_functions.matches_call(receiver) {
                    true => evaluate_null(receiver, holds),
                    false => Reachability::DEFAULT,
                }
            }
            (_, _, Some((name, receiver))) if builtins.presence_methods.contains(name) => {
                evaluate_null(receiver, !holds)
            }
            (_, _, Some((name, receiver))) if builtins.absence_methods.contains(name) => evaluate_null(receiver, holds),
            (_, false, Some((name, receiver))) if builtins.empty_methods.contains(name) => {
                self.evaluate_predicate(receiver, context, Predicate::NonEmpty)
            }
            (_, true, Some((name, _))) if builtins.empty_methods.contains(name) => Reachability::DEFAULT,
            _ if holds && test.language().runtime_semantics().is_empty_container_falsy => {
                self.evaluate_predicate(test, context, Predicate::NonEmpty)
            }
            _ => self.evaluate_predicate(test, context, Predicate::Truth(holds)),
        }
    }

    /// Whether `node` reads a field or an optional parameter, which may be absent by default.
    fn is_stored(&self, node: Node<'p>) -> bool {
        let writes = node.variable_writes();
        let is_optional = |value: Node| {
            value.as_parameter().is_some_and(|parameter| parameter.optional || parameter.default.is_some())
        };
        matches!(node.expr(), Expr::Member(..)) && node.word().parse::<u8>().is_err()
            || writes.filter_map(Node::written_value).any(is_optional)
    }

    /// What it takes for control to avoid `exit`, whose guards below `outer_guard` decide that.
    pub(in crate::analysis) fn evaluate_avoidance(
        &self,
        exit: Node<'p>,
        outer_guard: Option<u32>,
        context: ContextId,
    ) -> Reachability<'p> {
        let guards = exit.iter_guards().take_while(|(index, _)| Some(*index) != outer_guard);
        Reachability::any(guards.map(|(_, guard)| {
            guard
                .test
                .map_or(Reachability::DEFAULT, |test| self.evaluate_test(exit.with_id(test), !guard.holds, context))
        }))
    }

    fn evaluate_equality(&self, left: Node<'p>, right: Node<'p>, holds: bool, context: ContextId) -> Reachability<'p> {
        let is_literal = |node: Node| matches!(node.expr(), Expr::StringLiteral(_) | Expr::Bool(_) | Expr::Null);
        let (subject, constant) = if is_literal(left) { (right, left) } else { (left, right) };
        if matches!(constant.expr(), Expr::Number(_)) {
            return Reachability::DEFAULT;
        }
        let values = self.analysis.points_to().get_values_in(constant, context);
        match &*values {
            [literal] if literal.is_literal() && (is_literal(constant) || *literal != Value::Null) => {
                let literal = literal.as_str().map_or(literal.clone(), |text| Value::String(text, None));
                self.evaluate_predicate(subject, context, Predicate::Equals(vec![literal], holds))
            }
            _ if self.analysis.builtins.unset_constants.matches(constant) => {
                self.evaluate_predicate(subject, context, Predicate::Equals(vec![Value::Null], holds))
            }
            _ => Reachability::DEFAULT,
        }
    }

    fn evaluate_feature(&self, test: Node<'p>, name: &str, holds: bool) -> Reachability<'p> {
        let package = self.analysis.index.manifests.find_nearest_package(test.path(), test.language().ecosystem());
        let is_enabled = package
            .and_then(|package| package.features.iter().find(|(own, _)| own == name))
            .map(|(_, is_enabled)| *is_enabled);
        // An ecosystem whose manifests list no features has each one off.
        let is_enabled = is_enabled.or((!test.language().ecosystem().declares_features()).then_some(false));
        if is_enabled == Some(!holds) { Reachability::new(Activation::Setting, test) } else { Reachability::DEFAULT }
    }
}

/// In `if a is None or a.b is None: return True`, the section `a.b`. The holders of a section of settings are absent
/// only before they are loaded, so the constant is a default only if the section itself is absent by default.
fn find_tested_section<'p>(exit: Node<'p>, test: Node<'p>) -> Option<Node<'p>> {
    let (Expr::Return(Some(result)), Expr::Or(left, right)) = (exit.expr(), test.expr()) else { return None };
    let get_subject = |test: Node<'p>| match test.expr() {
        Expr::Not(subject) => Some(test.with_id(*subject)),
        Expr::Equals(subject, null) if matches!(test.with_id(*null).expr(), Expr::Null) => Some(test.with_id(*subject)),
        _ => None,
    };
    let (left, right) = (test.with_id(*left), test.with_id(*right));
    let previous = if let Expr::Or(_, previous) = left.expr() { left.with_id(*previous) } else { left };
    let section = get_subject(right)?;
    let is_nested = section.receiver()?.word() == get_subject(previous)?.word();
    (is_nested && matches!(exit.with_id(*result).expr(), Expr::Bool(true))).then_some(section)
}
