//! Where a value reaches a model: in a message of a request, or as what a tool returns.

use heck::ToLowerCamelCase;

use super::schema::{Part, get_part};
use super::words::{has_any_word, has_key};
use crate::analysis::{Fact, Schema, Value, is_position};
use crate::detect::SignalDetector;
use crate::index::Node;
use crate::syntax::ir::Expr;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum ModelSink<'p> {
    /// The record or call that builds the message.
    Message(Node<'p>),
    /// The tool's function.
    Tool(Node<'p>),
    /// The function to which a framework passes what a tool returns, and whose value the model receives.
    Mapper(Node<'p>),
    /// The function that takes the result apart, and returns its text.
    Converter(Node<'p>),
    Throw,
}

impl ModelSink<'_> {
    pub fn is_tool(self) -> bool {
        matches!(self, Self::Tool(_) | Self::Mapper(_))
    }
}

/// The member of a mapper's parameter that holds what the tool returned, unless the parameter is that itself.
const MAPPER_FIELD: &str = "output";

/// The entries of the record that defines the tool `sink`.
fn iter_tool_entries(sink: ModelSink<'_>) -> impl Iterator<Item = (Node<'_>, Node<'_>)> {
    let entry = if let ModelSink::Tool(function) = sink {
        function.parent().filter(|entry| entry.entry().is_some())
    } else {
        None
    };
    entry.and_then(Node::parent).into_iter().flat_map(Node::items).filter_map(Node::entry)
}

/// The spelling of `value`, or that of the string which it converts, as in `"tool".to_string()`.
fn get_tag(value: Node<'_>) -> &str {
    let mut operands = value.callee().into_iter().flat_map(|callee| callee.receiver().into_iter().chain(value.items()));
    operands.find_map(Node::text).unwrap_or(value.word())
}

/// Whether `value` is that of an entry in a record which starts as the copy of a variable.
pub fn is_in_tool_copy(value: Node) -> bool {
    let first = value.parent().and_then(Node::parent).and_then(|record| record.items().next());
    first.is_some_and(|item| item.is_spread() && item.children().all(|tool| tool.variable().is_some()))
}

impl<'p> SignalDetector<'_, 'p> {
    /// Whether `fact` can no longer reach a model: it is displayed, under a private key, or nested too deeply to be told apart.
    pub(super) fn cannot_reach_model(&self, fact: &Fact<'p>) -> bool {
        let private_keys = &self.sdks.catalog.results.private_keys;
        (get_part(fact).is_only_tested() && (fact.is_text || !fact.path.is_empty()))
            || (fact.is_widened() && get_part(fact) != Part::Data)
            || fact.outermost_field().is_some_and(|key| has_key(private_keys, key))
            || (self.calls_fixed_tool(fact.node) && !self.analysis.call_graph().get_callees(fact.node).is_empty())
            || fact.node.ancestors().take(3).any(|user| {
                self.analysis.builtins.is_display(user)
                    || (user.parent().is_none() && self.analysis.builtins.is_log_call(user))
            })
    }

    pub(super) fn find_model_sink(&self, fact: &Fact<'p>) -> Option<ModelSink<'p>> {
        let (model, parent) = (&self.sdks.catalog.results, fact.node.parent()?);
        match parent.expr() {
            Expr::Throw(_) => Some(ModelSink::Throw),
            Expr::Return(_) => {
                parent.enclosing_function().filter(|own| self.is_tool_function(*own)).map(ModelSink::Tool)
            }
            // A tool may also answer in a field of its parameter.
            Expr::Write(write)
                if write.value == Some(fact.node.id) && has_key(&model.payload_keys, parent.written_name()) =>
            {
                self.find_tool_of_parameter(parent.written_target()?.receiver()?)
            }
            Expr::Entry(key, _) => {
                let key = parent.with_id(*key).word();
                let is_sent = matches!(get_part(fact), Part::IsError | Part::Failure)
                    || has_key(&model.payload_keys, key)
                    || has_key(&model.message_keys, key);
                parent.parent().filter(|owner| is_sent && self.is_model_message(*owner)).map(ModelSink::Message)
            }
            Expr::Call { callee, .. } if *callee != fact.node.id => {
                let method = parent.with_id(*callee);
                let listener = method.receiver().filter(|_| has_key(&model.reply_methods, method.word()));
                let message = self.is_model_message(parent).then_some(ModelSink::Message(parent));
                message.or_else(|| self.find_tool_of_parameter(listener?))
            }
            _ => None,
        }
    }

    /// The tool of which `name` is a parameter.
    fn find_tool_of_parameter(&self, name: Node<'p>) -> Option<ModelSink<'p>> {
        let declaration = name.variable_writes().next()?;
        let function = declaration.written_value()?.as_parameter().and(declaration.enclosing_function());
        function.filter(|own| self.is_tool_function(*own)).map(ModelSink::Tool)
    }

    /// Whether `function`, its file or the call that it is passed to is named for showing or recording a value.
    pub(super) fn is_presentation(&self, function: Node<'p>) -> bool {
        let consumer = function.parent().and_then(Node::callee).map(Node::word);
        let mut names = function.path().rsplit('/').take(2).chain([function.function_name()]).chain(consumer);
        names.any(|name| has_any_word(name, &self.sdks.catalog.results.presentation_words))
    }

    /// Whether the record or call `owner` builds a message for a model.
    pub(super) fn is_model_message(&self, owner: Node<'p>) -> bool {
        let model = &self.sdks.catalog.results;
        let is_tag = |(key, value): (Node, Node)| match (key.word().to_lowercase().as_str(), get_tag(value)) {
            ("role", tag) => has_key(&model.message_tags, tag) || tag.ends_with("RoleTool"),
            ("type", tag) => has_key(&model.message_tags, tag) && tag.contains(['_', '-']),
            _ => has_key(&model.message_keys, key.word()) && key.word().contains(['_', 'U', 'R']),
        };
        let names = std::iter::successors(owner.callee(), |name| name.receiver().map(|of| of.callee().unwrap_or(of)));
        let has_role_argument = || {
            owner.items().any(|item| {
                item.receiver().is_some_and(|of| of.word().ends_with("Role"))
                    && has_key(&model.message_tags, item.word())
            })
        };
        let is_tool_variant = |name: Node| {
            name.word().eq_ignore_ascii_case("tool") && name.receiver().is_some_and(|of| of.word().ends_with("Message"))
        };
        let is_message = owner.items().filter_map(Node::entry).any(is_tag)
            || has_role_argument()
            || owner.callee().is_some_and(is_tool_variant)
            || names.take(4).any(|name| has_key(&model.message_functions, name.word()));
        // A user's turn in the client's own class is still to be converted for a provider.
        let is_own_turn = || {
            owner.items().filter_map(Node::entry).any(|(_, value)| value.word().eq_ignore_ascii_case("user"))
                && owner.callee().is_some_and(|callee| {
                    self.analysis.points_to().get_values(callee).iter().any(|value| value.as_class().is_some())
                })
        };
        is_message
            && !is_own_turn()
            && owner.enclosing_function().is_none_or(|function| !self.is_presentation(function))
    }

    /// The mapper of the tool that returns `fact`, and that fact at the mapper's parameter.
    pub(super) fn find_mapper_input(&self, fact: &Fact<'p>, sink: ModelSink<'p>) -> Option<(Node<'p>, Fact<'p>)> {
        let mapper_keys = &self.sdks.catalog.results.mapper_keys;
        let own = iter_tool_entries(sink).find(|(key, _)| has_key(mapper_keys, key.word())).map(|(_, value)| value);
        let is_raw = || self.encodes_output(sink) && self.is_unconverted(fact, sink);
        let value = own.or_else(|| is_raw().then(|| self.find_added_mapper())?)?;
        let mapper = self.analysis.points_to().get_values(value).iter().find_map(Value::as_function)?;
        let parameter = mapper.parameters().next()?;
        let mut input = fact.with_node(parameter);
        let is_wrapped = mapper.descendants().any(|node| node.word() == MAPPER_FIELD && node.receiver().is_some());
        input.path.extend(is_wrapped.then_some(MAPPER_FIELD));
        Some((mapper, input))
    }

    /// The program's only mapper that a live wrapper adds to the tools that it copies.
    fn find_added_mapper(&self) -> Option<Node<'p>> {
        let mut names: Vec<_> = self.sdks.catalog.results.mapper_keys.iter().collect();
        names.sort_unstable();
        let keys = names.into_iter().flat_map(|name| self.find_word(&name.to_lower_camel_case(), |_| true));
        let mut mappers = keys
            .filter_map(Node::assigned_value)
            .filter(|mapper| is_in_tool_copy(*mapper) && !self.analysis.get_unguarded_reachability(*mapper).is_never());
        mappers.next().filter(|_| mappers.next().is_none())
    }

    /// Whether the framework of the tool `sink` encodes all that it returns as JSON.
    pub(super) fn encodes_output(&self, sink: ModelSink<'p>) -> bool {
        let model = &self.sdks.catalog.results;
        let has_entry = |name: &String| iter_tool_entries(sink).any(|(key, _)| key.word() == name);
        model.encoding_tool_keys.iter().all(has_entry)
            && !iter_tool_entries(sink).any(|(key, _)| has_key(&model.mapper_keys, key.word()))
    }

    /// Whether `fact` is still shaped as the server sent it, so that a framework may convert it later.
    pub(super) fn is_unconverted(&self, fact: &Fact<'p>, sink: ModelSink<'p>) -> bool {
        let member = fact.path.first().and_then(|key| self.sdks.catalog.results.get_member(Part::Whole as u8, key));
        !fact.is_text
            && match (sink, get_part(fact)) {
                (ModelSink::Throw | ModelSink::Mapper(_), _) => false,
                (_, Part::Whole) | (ModelSink::Tool(_) | ModelSink::Converter(_), Part::Blocks) => true,
                (ModelSink::Tool(_) | ModelSink::Converter(_), Part::Structured | Part::Meta) => {
                    member == Some(fact.part)
                }
                _ => false,
            }
    }

    /// The outermost key under which `sink` receives `fact`, or `None` if a model never receives that key.
    pub(super) fn get_sink_key(&self, fact: &Fact<'p>, sink: ModelSink<'p>) -> Option<&'p str> {
        let model = &self.sdks.catalog.results;
        let entry = fact.node.parent().and_then(Node::entry).map(|(key, _)| key.word());
        let mut keys = entry.into_iter().chain(fact.path.iter().rev().copied());
        let is_artifact = matches!(sink, ModelSink::Tool(_) | ModelSink::Converter(_))
            && fact.outermost_field() == Some("1")
            && model.artifact_formats.iter().any(|format| self.index.contains_word(fact.node.file, format));
        let is_private = is_artifact || keys.clone().take(2).any(|key| has_key(&model.private_keys, key));
        (!is_private).then(|| keys.find(|key| !is_position(key)).unwrap_or_default())
    }
}
