//! Which modes of a request a handler serves, such as form and URL elicitation.

use super::comparisons::find_comparison;
use super::detector::SignalDetector;
use super::signal::Signal;
use crate::analysis::{Activation, Reachability, Value, find_branch};
use crate::catalog::{RequestMode, SignalKind, Verb};
use crate::index::{Node, SourceFile};
use crate::syntax::ir::Expr;

pub const UNDECLARED_MODE: &str = "the client does not declare this mode";

impl<'p> SignalDetector<'_, 'p> {
    /// Emits a signal for each mode of the request that the handlers of `signal` serve.
    pub(super) fn emit_modes(&self, signal: &Signal<'p>) {
        let modes = self.protocol.modes.iter().filter(|mode| mode.of == signal.kind.subject);
        let Some(code) = modes.clone().next().map(|_| self.find_handler_code(&signal.handlers)) else { return };
        for mode in modes.clone() {
            let mut served = signal.with_kind(SignalKind::new(Verb::Serves, &mode.name));
            if mode.assumed {
                self.add_signal(served);
                continue;
            }
            let tests = self.find_mode_tests(mode, &code);
            let other_tests = modes
                .clone()
                .filter(|other| other.assumed && tests.is_empty())
                .flat_map(|other| self.find_mode_tests(other, &code));
            let mut refusals = tests.iter().map(|test| (*test, true)).chain(other_tests.map(|test| (test, false)));
            if let Some((test, _)) =
                refusals.find(|(test, holds)| !is_conjunct(*test, *holds) && self.returns_refusal_when(*test, *holds))
            {
                self.reject(served.kind, test, "the branch for this mode always refuses");
                continue;
            }
            let is_left_open =
                signal.handlers.is_empty() || signal.is_user_provided || self.forwards_to_application(&signal.handlers);
            let reads_field = || {
                code.iter()
                    .flat_map(|function| function.descendants())
                    .any(|node| node.receiver().is_some() && node.word().eq_ignore_ascii_case(&mode.value))
            };
            if tests.is_empty() && !is_left_open && !reads_field() {
                continue;
            }
            let declarations = self.find_signals(SignalKind::new(Verb::Declares, &mode.name));
            let declared = Reachability::any(declarations.iter().map(|declaration| self.evaluate(declaration)));
            served.route.extend(tests.first());
            if declared.is_never() {
                self.reject(served.kind, tests.first().copied().unwrap_or(signal.site), UNDECLARED_MODE);
            } else if tests.is_empty() && signal.is_user_provided {
                self.add_signal(
                    served.with_requirement(declared.and(Reachability::new(Activation::Application, signal.site))),
                );
            } else {
                self.add_signal(served.with_requirement(declared));
            }
        }
    }

    /// The tests for a mode: in the handlers' `code`, else any for the SDK's type of it, or one in a file about this request.
    fn find_mode_tests(&self, mode: &'p RequestMode, code: &[Node<'p>]) -> Vec<Node<'p>> {
        let is_mode_type =
            |node: &Node<'p>| mode.types.iter().any(|name| name == node.word()) && !node.is_type_or_alias_use();
        let is_mode_value = |node: &Node<'p>| {
            let compares_field = |test: Node<'p>| {
                test.children().any(|operand| {
                    self.conditions().trace(operand).expressions().any(|part| {
                        part.word().eq_ignore_ascii_case(&mode.field)
                            || part.items().any(|key| key.word().eq_ignore_ascii_case(&mode.field))
                    })
                })
            };
            node.text() == Some(&mode.value) && find_comparison(*node).is_some_and(compares_field)
        };
        let is_branch = |test: &Node<'p>| find_branch(*test, true).is_some();
        let nodes = code.iter().flat_map(|function| function.descendants());
        let mut tests: Vec<_> = nodes
            .filter(|node| is_mode_type(node) || is_mode_value(node))
            .filter_map(find_comparison)
            .filter(is_branch)
            .collect();
        if tests.is_empty() && !mode.assumed && !code.is_empty() {
            let find_mentions = |word: &'p str, files: Vec<&'p SourceFile>| {
                files.into_iter().flat_map(move |file| self.index.find_mentions(file, word))
            };
            let mut beside: Vec<_> = mode.near.iter().flat_map(|word| self.find_language_files(word)).collect();
            beside.retain(|file| self.index.may_access(file, &mode.field));
            let typed = mode.types.iter().flat_map(|name| find_mentions(name, self.find_language_files(name)));
            let mut others = typed
                .chain(find_mentions(&mode.value, beside).filter(is_mode_value))
                .filter_map(find_comparison)
                .filter(is_branch);
            tests.extend(others.find(|test| !self.analysis.get_unguarded_reachability(*test).is_never()));
        }
        tests
    }

    fn forwards_to_application(&self, handlers: &[Node<'p>]) -> bool {
        let mut callees = handlers.iter().flat_map(|handler| handler.descendants()).filter_map(Node::callee);
        self.analysis.is_library
            && callees.any(|callee| self.conditions().trace(callee).values().any(|value| *value == Value::UserProvided))
    }
}

/// Whether a branch needs more than `test` having the truth value `holds`, and so refuses only some requests of a mode.
fn is_conjunct(test: Node, holds: bool) -> bool {
    test.parent().is_some_and(|parent| matches!((parent.expr(), holds), (Expr::And(..), true) | (Expr::Or(..), false)))
}
