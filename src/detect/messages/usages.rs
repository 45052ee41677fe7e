//! Classifies what code does with a message's name.

use super::{ENVELOPE_KEY, is_method_key};
use crate::analysis::{Fact, TaintSearch, Value, Verdict};
use crate::catalog::{FileScope, Message, Sender};
use crate::detect::comparisons::find_comparison;
use crate::detect::detector::SignalDetector;
use crate::index::Node;
use crate::syntax::ir::Expr;

/// What code does with the name of a message.
#[derive(Clone, Copy)]
pub(super) enum Usage<'p> {
    SentBySdk,
    /// Puts it in this JSON-RPC envelope.
    SentByHand(Node<'p>),
    Compared(Node<'p>),
    Handled(Node<'p>),
}

impl<'p> SignalDetector<'_, 'p> {
    pub(super) fn find_next_usage(
        &self,
        search: &mut TaintSearch<'_, 'p>,
        message: &Message,
    ) -> Option<(usize, Usage<'p>)> {
        let mut usage = None;
        let (index, _) = search.find_next(|fact| {
            usage = self.classify_usage(fact, message);
            let is_beside_method =
                fact.path.first().is_some_and(|field| !is_method_key(field) && field.parse::<u8>().is_err())
                    && fact.path.len() > 1;
            match usage {
                Some(_) => Verdict::Sink,
                None if is_beside_method || fact.path.len() > 2 || self.is_kept_as_data(fact) => Verdict::Discard,
                None => Verdict::Propagate,
            }
        })?;
        Some((index, usage?))
    }

    /// Whether a function stores a name or a message in an object under another key than `method`. A request goes on to the wire.
    fn is_kept_as_data(&self, fact: &Fact<'p>) -> bool {
        let key = fact.node.assignment_target().filter(|key| key.variable().is_none() && !is_method_key(key.word()));
        fact.node.enclosing_function().is_some()
            && key.is_some_and(|key| {
                key.as_target().is_some() || key.text().is_none() || self.is_field_initializer(fact.node)
            })
    }

    fn classify_usage(&self, fact: &Fact<'p>, message: &Message) -> Option<Usage<'p>> {
        let node = fact.node;
        let has_method = fact.path.first().is_some_and(|field| is_method_key(field));
        if (has_method && self.is_envelope(node)) || (fact.path.is_empty() && self.is_stored_in_envelope(node)) {
            return Some(Usage::SentByHand(node));
        }
        // A comparison with another name is about that message, and this name is only its subject.
        let is_message = |name: &str| name.contains('/') || self.protocol.get_message(name).is_some();
        let names_other = |operand: Node<'p>| {
            let strings = self.analysis.points_to().get_strings(operand);
            operand != node && matches!(strings[..], [other] if is_message(other) && other != message.method)
        };
        if let Some(test) =
            find_comparison(node).filter(|test| fact.path.is_empty() && !test.children().any(names_other))
        {
            return Some(Usage::Compared(test));
        }
        if let Some(value) = node
            .assigned_value()
            .filter(|value| fact.path.is_empty() && node.variable().is_none() && self.is_function(*value))
        {
            return Some(Usage::Handled(value));
        }
        let argument = node
            .parent()
            .filter(|entry| entry.entry().is_some() && entry.parent().is_some_and(|call| call.callee().is_some()))
            .unwrap_or(node);
        let parent = argument.parent()?;
        match parent.expr() {
            Expr::Index(_, key) if *key == node.id => {
                parent.assigned_value().filter(|_| message.from == Sender::Server).map(Usage::Handled)
            }
            // A pair of a name and its handler.
            Expr::List(pair) | Expr::Opaque(pair)
                if message.from == Sender::Server && pair.len() == 2 && pair[0] == node.id =>
            {
                Some(parent.with_id(pair[1]))
                    .filter(|handler| fact.path.is_empty() && self.is_function(*handler))
                    .map(Usage::Handled)
            }
            Expr::Call { callee, .. } if *callee != node.id => self.classify_argument(
                parent,
                argument,
                has_method || argument.entry().is_some_and(|(key, _)| is_method_key(key.word())),
                fact,
                message,
            ),
            _ => None,
        }
    }

    /// What `call` does with `argument`, which is a message's name, its type or, with `has_method`, a whole message.
    fn classify_argument(
        &self,
        call: Node<'p>,
        argument: Node<'p>,
        has_method: bool,
        fact: &Fact<'p>,
        message: &Message,
    ) -> Option<Usage<'p>> {
        let (points_to, builtins) = (self.analysis.points_to(), self.analysis.builtins);
        let callee = call.callee().filter(|_| !builtins.is_log_call(call) && (has_method || fact.path.is_empty()))?;
        let is_first = call.items().next() == Some(argument);
        let receivers = callee.receiver().map(|receiver| points_to.get_values(receiver)).unwrap_or_default();
        let is_on_sdk = receivers.iter().any(|value| !self.analysis.resolver.get_roles(value).is_empty());
        let is_external = self.analysis.call_graph().get_callees(call).is_empty();
        if message.from == Sender::Server {
            let last = call.items().next_back().filter(|last| is_first && *last != argument && last.entry().is_none());
            let is_registration = is_external && (is_on_sdk || callee.word().ends_with("Handler"));
            let decorated = call.parent().filter(|function| function.as_function().is_some());
            return last
                .filter(|last| is_registration || (!has_method && self.is_function(*last)))
                .or(decorated)
                .map(Usage::Handled);
        }
        let is_request_method = is_external && self.protocol.request_methods.iter().any(|name| name == callee.word());
        // A field of `this` that is called, and holds no function of the program, holds one that was bound to a client.
        let is_stored_function = has_method && callee.receiver().is_some_and(|receiver| receiver.is_this());
        let is_other_type = |value: &Value| {
            (value.as_class().is_some_and(|class| !class.is_interface()) && !is_stored_function)
                || value
                    .as_external_path()
                    .is_some_and(|path| !builtins.is_standard(path) && !self.sdks.is_client_path(path))
        };
        if !is_external
            || !(has_method || is_first)
            || call.items().skip(1).any(|item| item.as_function().is_some() && !is_request_method)
        {
            None
        } else if is_on_sdk
            || (is_request_method
                && !self.sdks.sdks.is_empty()
                && !receivers.iter().any(is_other_type)
                && (!message.shared || self.is_in_scope(FileScope::Related, call.file)))
        {
            Some(Usage::SentBySdk)
        } else {
            let writes_message =
                has_method && builtins.serializers.matches(callee) && self.index.contains_word(call.file, ENVELOPE_KEY);
            (writes_message || (is_request_method && self.sdks.sdks.is_empty())).then_some(Usage::SentByHand(call))
        }
    }

    /// Whether `node` builds a record or an instance with a `jsonrpc` field.
    fn is_envelope(&self, node: Node<'p>) -> bool {
        let declares_key =
            |value: &Value<'p>| matches!(value, Value::Class(class) if self.declares_envelope_key(*class));
        node.items().filter_map(Node::entry).any(|(key, _)| key.word().eq_ignore_ascii_case(ENVELOPE_KEY))
            || node.callee().is_some_and(|callee| self.analysis.points_to().get_values(callee).iter().any(declares_key))
    }

    fn declares_envelope_key(&self, class: Node<'p>) -> bool {
        let ancestors = self.analysis.resolver.get_ancestor_classes(class).into_iter();
        let mut members = ancestors.flat_map(Node::members);
        members.any(|member| member.written_name().eq_ignore_ascii_case(ENVELOPE_KEY))
    }

    /// Whether a statement stores `value` as the `method` of an object that has a `jsonrpc` field.
    fn is_stored_in_envelope(&self, value: Node<'p>) -> bool {
        let insertion = value.parent().filter(|call| {
            self.analysis.builtins.insert_methods.matches_call(*call) && call.items().nth(1) == Some(value)
        });
        let setter = value
            .parent()
            .and_then(Node::callee)
            .filter(|callee| callee.word().strip_prefix("set").is_some_and(is_method_key) && *callee != value);
        let declares_key = |owner: Node<'p>| {
            let values = self.analysis.points_to().get_values(owner);
            values.iter().filter_map(Value::as_class).any(|class| self.declares_envelope_key(class))
        };
        if let Some(setter) = setter {
            let is_in_envelope = || value.enclosing_class().is_some_and(|class| self.declares_envelope_key(class));
            return setter.receiver().map_or_else(is_in_envelope, declares_key);
        }
        let key = insertion
            .and_then(|call| call.items().next())
            .map(|key| key.callee().and_then(Node::receiver).or(key.items().next()).unwrap_or(key))
            .or(value.assignment_target().filter(|target| target.receiver().is_some()));
        let Some(key) = key.filter(|key| is_method_key(key.word())) else { return false };
        let mut siblings = value.enclosing_function().into_iter().flat_map(Node::descendants);
        key.receiver().is_some_and(declares_key)
            || (insertion.is_some() && siblings.any(|node| node.word().eq_ignore_ascii_case(ENVELOPE_KEY)))
    }

    fn is_function(&self, node: Node<'p>) -> bool {
        self.analysis.points_to().get_values(node).iter().any(|value| value.as_function().is_some())
    }
}
