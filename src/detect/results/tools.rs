//! Recognises the functions that an agent framework calls for a model's tool call.

use heck::ToSnakeCase;
use indexmap::IndexSet;

use super::words::{has_any_word, has_key};
use crate::analysis::Value;
use crate::detect::SignalDetector;
use crate::index::Node;

impl<'p> SignalDetector<'_, 'p> {
    /// Whether a framework calls `function` when the model calls a tool.
    pub(super) fn is_tool_function(&self, function: Node<'p>) -> bool {
        let model = &self.sdks.catalog.results;
        let has_tool_word = |name: &str| has_any_word(name, &model.tool_words);
        let names_tool = |node: Node| {
            let name = node.callee().unwrap_or(node);
            has_tool_word(name.word()) || name.receiver().is_some_and(|of| has_tool_word(of.word()))
        };
        let is_tool_method = |name: &str| {
            let words = name.to_snake_case();
            let mut words = words.split('_').filter(|word| !model.tool_method_modifiers.contains(word));
            words.next().map_or(name == "()", |word| model.tool_methods.contains(word))
                && words.all(|word| model.tool_methods.contains(word))
        };
        // The record or call in which the function, or a reference to it, is an item.
        let defines_tool = |reference: Node<'p>| {
            let entry = reference.parent().filter(|entry| entry.entry().is_some());
            entry.unwrap_or(reference).parent().is_some_and(|owner| {
                // A positional argument such as `tool.description` stands for its key.
                let get_key = |item: Node<'p>| match item.entry() {
                    Some((key, _)) => Some(key.word()),
                    None => item.receiver().filter(|of| has_tool_word(of.word())).map(|_| item.word()),
                };
                let keys = || owner.items().filter_map(get_key);
                let consumer = owner.callee().or_else(|| owner.parent()?.callee());
                let is_factory = |callee: Node| {
                    let name = if has_tool_word(callee.word()) { callee } else { callee.receiver().unwrap_or(callee) };
                    let words = name.word().to_snake_case();
                    model.tool_factory_suffixes.iter().any(|suffix| words.ends_with(suffix)) && !words.contains("call")
                };
                owner.callee() != Some(reference)
                    && entry
                        .and_then(Node::entry)
                        .is_none_or(|(key, _)| is_tool_method(key.word()) || has_tool_word(key.word()))
                    && (consumer.is_some_and(is_factory) || keys().any(|key| has_key(&model.tool_keys, key)))
            })
        };
        let Some(definition) = function.as_function() else { return false };
        let name = function.assignment_target();
        let names_tool_class = |class: Node<'p>| {
            class.class_name().is_some_and(has_tool_word)
                || class
                    .children()
                    .flat_map(|base| base.children().chain([base]))
                    .any(|base| has_tool_word(base.word()))
        };
        let is_tool_class = |class: Node<'p>| {
            names_tool_class(class)
                || self.analysis.resolver.get_ancestors(class).iter().filter_map(Value::as_class).any(names_tool_class)
        };
        function.function_decorators().any(names_tool)
            || self.find_function_uses(function).into_iter().any(defines_tool)
            || name.is_some_and(|name| {
                is_tool_method(name.word())
                    && (definition.class.is_some_and(|class| is_tool_class(function.with_id(class)))
                        || name.receiver().is_some_and(|of| of.variable().is_some()))
            })
    }

    /// `function`, the reads of the variables that hold it, and the calls of the factories in its file that return it.
    fn find_function_uses(&self, function: Node<'p>) -> IndexSet<Node<'p>> {
        let mut uses = IndexSet::from([function]);
        let mut next = 0;
        while let Some(value) = uses.get_index(next).copied() {
            next += 1;
            uses.extend(value.assignment_target().into_iter().flat_map(Node::variable_reads));
            if let Some(exit) = value.parent().filter(|exit| exit.is_return()) {
                let mentions = self.index.find_mentions(exit.file, exit.function_name());
                uses.extend(mentions.into_iter().filter_map(Node::as_callee));
            }
        }
        uses
    }
}
