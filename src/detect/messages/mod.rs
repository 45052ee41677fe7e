//! Follows each name of a message, a string or a type, to where it is sent, compared or given a handler.

mod sources;
mod usages;

use self::usages::Usage;
use crate::analysis::{Fact, Gap, GapKind, Propagation, Reachability, TaintSearch, Value, Verdict};
use crate::catalog::{Era, FileScope, Message, Sender, SignalKind, Verb};
use crate::detect::detector::SignalDetector;
use crate::detect::sdk_set::get_last_segment;
use crate::detect::signal::Signal;
use crate::index::{Node, SourceFile};
use crate::paths::mentions_mcp;
use crate::syntax::ir::Expr;

/// The key of a JSON-RPC message that holds its name, and the key that marks its envelope.
const METHOD_KEY: &str = "method";
const ENVELOPE_KEY: &str = "jsonrpc";

fn is_method_key(key: &str) -> bool {
    key.eq_ignore_ascii_case(METHOD_KEY)
}

impl<'p> SignalDetector<'_, 'p> {
    pub(super) fn search_message(&self, message: &'p Message) {
        let kind =
            SignalKind::new(if message.from == Sender::Client { Verb::Sends } else { Verb::Serves }, &message.method);
        for source in self.find_message_sources(message) {
            let mut search = TaintSearch::new(self.analysis, source.fact.clone(), Propagation::Wrapped);
            let is_input_variant =
                message.input_variant.as_ref().is_some_and(|name| get_last_segment(name) == source.name.word());
            let mut is_used = false;
            while let Some((index, usage)) = self.find_next_usage(&mut search, message) {
                is_used = true;
                let (unguarded, route) = search.evaluate_unguarded_route(index);
                let site = source.marker_use.or_else(|| find_first_use(&route)).unwrap_or(source.fact.node);
                let sdk = self.sdks.sdks.first().copied().filter(|_| source.name.text().is_none());
                let mut signal =
                    Signal { sdk, route: [source.name].into_iter().chain(route).collect(), ..Signal::new(kind, site) };
                match (usage, message.from) {
                    (Usage::SentByHand(envelope), Sender::Client)
                        if !self.files.envelopes.borrow().contains(envelope.path())
                            && !self.is_own_client_file(envelope.file)
                            && !self.is_in_sdk_subclass(envelope) =>
                    {
                        match mentions_mcp(site.path()) && mentions_mcp(envelope.path()) {
                            true => self.add_signal(
                                signal.with_requirement(Reachability::from_gap(GapKind::SideClient, envelope)),
                            ),
                            false => self.reject(
                                kind,
                                site,
                                "it is sent on another connection than the client's tool requests",
                            ),
                        }
                    }
                    (Usage::SentBySdk | Usage::SentByHand(_), Sender::Client) => {
                        // What every request passes on its way to the wire is no condition of this one.
                        let is_proved = unguarded.is_possible();
                        let signal = signal.with_requirement(if is_proved { Reachability::DEFAULT } else { unguarded });
                        for site in self.find_request_sites(site) {
                            self.add_signal(Signal { site, ..signal.clone() });
                        }
                    }
                    (Usage::Handled(handler), Sender::Server) if self.is_in_scope(FileScope::Related, handler.file) => {
                        let trace = self.conditions().trace(handler);
                        signal.requirement = self.conditions().evaluate_values(&trace, |value| value.can_be(true));
                        signal.is_user_provided = trace.values().any(|value| *value == Value::UserProvided);
                        signal.handlers =
                            trace.values().flat_map(|value| self.analysis.call_graph().get_functions(value)).collect();
                        self.grade_handler(signal);
                    }
                    (Usage::Compared(test), Sender::Server)
                        if !is_input_variant && self.receives_messages(test, source.name) =>
                    {
                        self.grade_branch(Signal { site: test, ..signal }, test);
                    }
                    (Usage::Compared(test), Sender::Server)
                        if is_input_variant || (!kind.is_notification() && self.reads_input_requests(test.file)) =>
                    {
                        match self.era {
                            Era::Modern => self.grade_branch(Signal { site: test, ..signal }, test),
                            Era::Handshake => self.reject(
                                kind,
                                site,
                                "it answers input requests, which do not exist on this revision",
                            ),
                        }
                    }
                    // Only a client expects a server's message, so it may arrive here by a route that is not traced.
                    (Usage::Compared(test), Sender::Server)
                        if self.is_run_by_core_file(test) || (!kind.is_notification() && mentions_mcp(test.path())) =>
                    {
                        let signal = Signal { site: test, ..signal }
                            .with_requirement(Reachability::from_gap(GapKind::UnknownGuard, test));
                        self.emit_modes(&signal);
                        self.add_signal(signal);
                    }
                    (Usage::Compared(_), _) => {
                        self.reject(kind, site, "it is only compared, and not where a server's messages arrive")
                    }
                    _ => self.reject(kind, site, "this is a server's half of the message, or another protocol's"),
                }
            }
            let find_lost_request = || {
                search
                    .facts()
                    .filter(|_| !is_used && message.from == Sender::Client)
                    .find_map(|fact| self.find_lost_request(fact))
            };
            if let Some(gap) = search
                .gap()
                .filter(|_| self.is_in_scope(FileScope::Related, source.name.file))
                .or_else(find_lost_request)
            {
                self.add_signal(Signal::new(kind, source.name).with_requirement(Reachability::from(gap)));
            }
        }
    }

    /// A request whose own constructor names it at `site` is sent where its class is built.
    fn find_request_sites(&self, site: Node<'p>) -> Vec<Node<'p>> {
        let is_passed_to_base =
            site.parent().and_then(Node::callee).is_some_and(|callee| matches!(callee.expr(), Expr::Super(_)));
        let class = site.enclosing_class().filter(|_| is_passed_to_base);
        let constructions = class.map(|class| self.analysis.call_graph().find_constructions(class));
        constructions.filter(|calls| !calls.is_empty()).unwrap_or_else(|| vec![site])
    }

    /// The gap, if a request is the only argument of a function that is not traced, which may send it.
    fn find_lost_request(&self, fact: &Fact<'p>) -> Option<Gap<'p>> {
        let has_method = matches!(fact.path[..], [field] if is_method_key(field));
        let call = fact.node.parent().filter(|call| has_method && call.items().eq([fact.node]))?;
        let callee = call.callee().filter(|callee| callee.variable().is_some())?;
        let is_untraced = self
            .analysis
            .points_to()
            .get_values(callee)
            .iter()
            .all(|value| matches!(value, Value::RuntimeInput | Value::Null | Value::External(..)));
        (is_untraced && !self.analysis.builtins.is_log_call(call))
            .then_some(Gap { kind: GapKind::NameMatch, node: callee })
    }

    /// Each literal of a tool request that reaches a JSON-RPC envelope without an SDK, with that envelope.
    pub(super) fn find_own_tool_requests(&self) -> Vec<(Node<'p>, Node<'p>)> {
        let mut requests = Vec::new();
        for message in [SignalKind::CALL_TOOL, SignalKind::LIST_TOOLS]
            .iter()
            .filter_map(|kind| self.protocol.get_message(kind.subject))
        {
            for source in self.find_message_sources(message).into_iter().filter(|source| source.name.text().is_some()) {
                let mut search = TaintSearch::new(self.analysis, source.fact, Propagation::Wrapped);
                while let Some((index, usage)) = self.find_next_usage(&mut search, message) {
                    if let (Usage::SentByHand(envelope), true) =
                        (usage, search.evaluate_unguarded_route(index).0.gap.is_none())
                    {
                        requests.push((source.name, envelope));
                    }
                }
            }
        }
        requests
    }

    fn reads_input_requests(&self, file: &'p SourceFile) -> bool {
        self.protocol.input_request_fields.iter().any(|field| self.index.may_access(file, field))
            && (mentions_mcp(&file.path) || self.is_in_scope(FileScope::Related, file))
    }

    /// Whether `node`, or a call on the way to it, is in a file that builds a client.
    fn is_run_by_core_file(&self, node: Node<'p>) -> bool {
        let is_core = |node: &Node<'p>| self.is_in_scope(FileScope::Core, node.file);
        is_core(&node)
            || (self.analysis.get_unguarded_reachability(node).is_possible()
                && self.reachability.get_callers(node).iter().any(is_core))
    }

    fn is_in_sdk_subclass(&self, node: Node<'p>) -> bool {
        node.enclosing_class()
            .is_some_and(|class| self.analysis.resolver.get_roles(&Value::Instance(class)).contains(&"client"))
    }

    fn is_own_client_file(&self, file: &'p SourceFile) -> bool {
        self.is_in_scope(FileScope::Core, file) && self.is_in_scope(FileScope::Own, file)
    }

    /// Whether `test` runs on what a server sends.
    fn receives_messages(&self, test: Node<'p>, name: Node<'p>) -> bool {
        let dispatchers = self.find_signals(SignalKind::DISPATCH);
        let handlers: Vec<_> = dispatchers.iter().flat_map(|signal| signal.handlers.iter().copied()).collect();
        let is_untraced = dispatchers.iter().any(|signal| signal.handlers.is_empty() && !signal.is_user_provided);
        let is_fed_by_own_client = || {
            let calls = test.enclosing_function().map(|function| {
                let mut search = TaintSearch::new(self.analysis, Fact::new(function, &[]), Propagation::Exact);
                search.find_next(|fact| match fact.path.len() {
                    0 if self.is_in_scope(FileScope::Own, fact.node.file) => Verdict::Sink,
                    0 | 1 => Verdict::Propagate,
                    _ => Verdict::Discard,
                })
            });
            calls.flatten().is_some()
        };
        (name.text().is_none() && (is_untraced || name.language().runtime_semantics().has_impl_blocks))
            || self.is_in_scope(FileScope::Own, test.file)
            || self.is_in_sdk_subclass(test)
            || (!self.files.own.borrow().is_empty()
                && (self.is_in_scope(FileScope::Users, test.file) || is_fed_by_own_client()))
            || self
                .find_handler_code(&handlers)
                .iter()
                .any(|function| test.enclosing_functions().any(|own| own == *function))
    }
}

/// The first node of `route` where code uses a name, as opposed to defining it.
fn find_first_use<'p>(route: &[Node<'p>]) -> Option<Node<'p>> {
    let in_function = route.iter().find(|node| node.enclosing_function().is_some() && node.as_parameter().is_none());
    let is_argument = |node: &Node<'p>| {
        route.windows(2).any(|pair| pair[0] == *node && node.text().is_some() && pair[1].as_parameter().is_some())
    };
    let is_passed = |node: &&Node<'p>| is_argument(node) || node.ancestors().all(|around| around.as_write().is_none());
    let top_level_statement = route
        .iter()
        .take_while(|node| Some(*node) != in_function && node.enclosing_function().is_none())
        .find(is_passed);
    top_level_statement.or(in_function).or(route.last()).copied()
}
