//! Follows a value to where a pattern requires it to end: a prompt, a screen, a request or a pipe.

mod prompt;
mod screen;

use super::comparisons::is_compared_with_data;
use super::detector::SignalDetector;
use super::signal::Signal;
use crate::analysis::{Fact, Gap, Propagation, Reachability, TaintSearch, Value, Verdict};
use crate::catalog::{SignalKind, Sink, Verb};
use crate::index::Node;
use crate::syntax::ir::Expr;

/// Prompts and screens are everywhere, so a route to one that takes more facts passes through unrelated code.
const MAX_OUTPUT_FACT_COUNT: usize = 8_000;

impl<'p> SignalDetector<'_, 'p> {
    pub(super) fn trace_to_sink(&self, sink: Sink, signal: Signal<'p>) {
        match sink {
            Sink::Prompt => self.trace_to_prompt(signal),
            Sink::Screen => self.trace_to_screen(signal),
            Sink::Listen => {
                let listens = self.find_signals(SignalKind::LISTEN);
                let is_parameter = |fact: &Fact<'p>| {
                    listens.iter().any(|listen| fact.node.parent().is_some_and(|parent| is_request_of(listen, parent)))
                };
                self.trace_to_use(sink, signal, is_parameter, "it never reaches a subscriptions/listen request");
            }
            Sink::Request => {
                let is_argument = |fact: &Fact<'p>| self.is_request_argument(fact.node);
                self.trace_to_use(sink, signal, is_argument, "it never reaches an HTTP request");
            }
            Sink::Comparison => {
                let is_operand = |fact: &Fact<'p>| fact.path.is_empty() && is_compared_with_data(fact.node);
                self.trace_to_use(sink, signal, is_operand, "it is never compared");
            }
            Sink::Pipe if has_input_stream(signal.site) => self.add_signal(signal),
            Sink::Pipe => {
                let is_written = |fact: &Fact<'p>| fact.path.is_empty() && self.is_stdin_used(fact.node);
                self.trace_to_use(sink, signal, is_written, "nothing writes to this process");
            }
        }
    }

    /// Traces the value of `signal` to the facts that satisfy `is_use`, or rejects it with `reason`.
    fn trace_to_use(&self, sink: Sink, signal: Signal<'p>, is_use: impl Fn(&Fact<'p>) -> bool, reason: &str) {
        let is_url = sink == Sink::Request;
        let mut search = self.start_search(&signal, if is_url { Propagation::Derived } else { Propagation::Wrapped });
        let mut is_served = false;
        let classify = |fact: &Fact<'p>| {
            is_served |= is_url && is_challenge_header(fact.node);
            match fact {
                _ if is_served || (is_url && fact.path.len() > 1) => Verdict::Discard,
                _ if is_use(fact) => Verdict::Sink,
                _ => Verdict::Propagate,
            }
        };
        if !self.add_arrivals(sink, &signal, &mut search, classify) {
            self.record_unreached_sink(signal, search.gap(), reason);
        }
    }

    fn start_search(&self, signal: &Signal<'p>, propagation: Propagation) -> TaintSearch<'_, 'p> {
        let source = signal.site.entry().map(|(_, value)| value).or(signal.site.written_value()).unwrap_or(signal.site);
        TaintSearch::new(self.analysis, Fact::new(source, &[]), propagation)
    }

    /// Adds a signal for each sink that `classify` reports, until one needs nothing. Returns whether any is possible.
    fn add_arrivals(
        &self,
        sink: Sink,
        signal: &Signal<'p>,
        search: &mut TaintSearch<'_, 'p>,
        mut classify: impl FnMut(&Fact<'p>) -> Verdict,
    ) -> bool {
        let is_output = |node: Node| self.analysis.builtins.is_log_call(node) || matches!(node.expr(), Expr::Throw(_));
        let mut classify =
            |fact: &Fact<'p>| if fact.node.ancestors().any(is_output) { Verdict::Discard } else { classify(fact) };
        let mut has_arrived = false;
        while let Some((index, fact)) = search.find_next(&mut classify) {
            let (requirement, route) = match sink {
                Sink::Prompt | Sink::Screen | Sink::Listen => search.evaluate_route(index, &self.reachability),
                Sink::Request | Sink::Pipe | Sink::Comparison => search.evaluate_unguarded_route(index),
            };
            let is_truncated = fact.is_truncated && signal.kind.verb == Verb::Reads;
            let kind = if is_truncated { signal.kind.with_verb(Verb::Truncates) } else { signal.kind };
            has_arrived |= !requirement.is_never();
            self.add_signal(Signal { route, ..signal.with_kind(kind) }.with_requirement(requirement));
            // For `Sink::Pipe`, stop at the first write that is possible.
            if (requirement.is_default() && !is_truncated) || (sink == Sink::Pipe && requirement.is_possible()) {
                break;
            }
        }
        has_arrived
    }

    /// Records that the value of `signal` reached no sink: with `gap` it may have, and otherwise `reason` rejects it.
    fn record_unreached_sink(&self, signal: Signal<'p>, gap: Option<Gap<'p>>, reason: &str) {
        match gap {
            Some(gap) => self.add_signal(signal.with_requirement(Reachability::from(gap))),
            None => self.reject(signal.kind, signal.site, reason),
        }
    }

    fn is_displayed(&self, node: Node<'p>) -> bool {
        [node].into_iter().chain(node.ancestors()).any(|around| self.analysis.builtins.is_display(around))
    }

    /// Whether code uses the standard input of the process `child`.
    fn is_stdin_used(&self, child: Node<'p>) -> bool {
        let is_stdin = |name: &str| {
            name.to_lowercase().starts_with("stdin") || self.analysis.builtins.stdin_members.contains(name)
        };
        let mut members = self.analysis.consumers.find(child).into_iter();
        members.any(|member| member.receiver() == Some(child) && is_stdin(member.word()))
    }

    /// Whether `node` is passed to an HTTP request, as opposed to a server's route, which has a handler.
    fn is_request_argument(&self, node: Node<'p>) -> bool {
        node.parent().is_some_and(|call| {
            call.callee() != Some(node)
                && self.is_request(call)
                && !call.items().any(|item| item.as_function().is_some())
                && call.parent().and_then(Node::as_function).is_none()
        })
    }

    /// Whether `call` makes an HTTP request, by a known function or by one that stands in for it.
    fn is_request(&self, call: Node<'p>) -> bool {
        let functions = &self.analysis.builtins.request_functions;
        let is_known = |value: &Value| {
            value
                .as_external_path()
                .and_then(|path| path.rsplit('.').next())
                .is_some_and(|name| functions.contains(name))
        };
        let is_lookup = || {
            let receivers =
                call.callee().and_then(Node::receiver).map(|receiver| self.analysis.points_to().get_values(receiver));
            let is_sent =
                |link: Node| link.items().next().is_none() && self.analysis.builtins.request_senders.matches_call(link);
            receivers.is_some_and(|values| {
                values.iter().any(|value| matches!(value, Value::Container(..) | Value::Instance(_)))
            }) && !std::iter::successors(Some(call), |link| link.as_method_receiver()).any(is_sent)
        };
        (functions.matches_call(call) && !(self.analysis.builtins.lookup_methods.matches_call(call) && is_lookup()))
            || call
                .callee()
                .filter(|callee| callee.variable().is_some())
                .is_some_and(|callee| self.conditions().trace(callee).values().any(is_known))
    }
}

/// Whether `node` is the call or the record that makes `request`, or is directly inside it.
fn is_request_of<'p>(request: &Signal<'p>, node: Node<'p>) -> bool {
    let owner = if node.entry().is_some() { node.parent().unwrap_or(node) } else { node };
    owner == request.site
        || request
            .route
            .iter()
            .chain([&request.site])
            .take(4)
            .any(|name| name.ancestors().take(2).any(|around| around == owner))
}

/// Whether `value` is set as the `WWW-Authenticate` header, in which a server names a URL of its own.
fn is_challenge_header(value: Node) -> bool {
    let key = value.assignment_target().or_else(|| value.parent()?.items().next()).filter(|key| *key != value);
    key.is_some_and(|key| key.word().eq_ignore_ascii_case("www-authenticate"))
}

/// Whether the options of `call`, which starts a process, give it a stream as its standard input.
fn has_input_stream(call: Node) -> bool {
    let nested = call.items().flat_map(Node::items);
    let mut options = nested.clone().chain(nested.flat_map(Node::items)).filter_map(Node::entry);
    options.any(|(key, value)| key.word() == "stdin" && matches!(value.expr(), Expr::Record(_)))
}
