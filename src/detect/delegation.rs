//! Recognises handlers that only pass a message on.

use super::detector::SignalDetector;
use crate::analysis::Value;
use crate::index::{Node, SourceFile};

impl<'p> SignalDetector<'_, 'p> {
    /// The outermost call of `region`, if it has one apart from logging.
    pub(super) fn find_only_call(&self, region: &[Node<'p>]) -> Option<Node<'p>> {
        let is_action = |node: &Node| node.callee().is_some() && !self.analysis.builtins.is_log_call(*node);
        let mut calls = region.iter().copied().filter(is_action).filter(|call| {
            call.ancestors()
                .all(|outer| outer.callee().is_none() || outer.enclosing_function() != call.enclosing_function())
        });
        calls.next().filter(|_| calls.next().is_none())
    }

    /// The object to which `region` leaves all handling, if its type is a nominal interface with no implementation.
    pub(super) fn find_supplied_delegate(&self, region: &[Node<'p>]) -> Option<Node<'p>> {
        let is_unimplemented = |value: &Value<'p>| match value {
            Value::Instance(class) => class.is_interface() && self.analysis.resolver.find_subclasses(*class).is_empty(),
            _ => false,
        };
        let find_delegate = |call: &Node<'p>| {
            let receiver = call.callee()?.receiver()?;
            matches!(&*self.analysis.points_to().get_values(receiver), [value] if is_unimplemented(value))
                .then_some(receiver)
        };
        let is_nominal = region.first()?.language().runtime_semantics().has_functional_interfaces;
        let delegate = region.iter().filter(|_| is_nominal && self.analysis.is_library).find_map(find_delegate)?;
        let mut others = region.iter().filter(|node| node.callee().is_some() && find_delegate(node).is_none());
        others.all(|call| self.analysis.call_graph().get_callees(*call).is_empty()).then_some(delegate)
    }

    /// The name of a change event that a host's `region` only passes on, if no other code has that string.
    pub(super) fn find_unread_event_name(&self, region: &[Node<'p>]) -> Option<Node<'p>> {
        let first = self.find_only_call(region).filter(|_| !self.analysis.is_library)?.items().next()?;
        let mut values = first.items().filter_map(Node::entry).map(|(_, value)| value).chain([first]);
        let tag = values.find(|value| value.text().is_some_and(|text| text.to_lowercase().contains("changed")))?;
        let files = self.index.find_candidate_files(tag.word()).into_iter();
        let is_read_in = |file: &'p SourceFile| {
            let is_read = |other: &Node<'p>| *other != tag && !other.is_type_or_alias_use();
            self.index.contains_word(file, tag.word())
                && (file.language != tag.file.language
                    || self.index.find_mentions(file, tag.word()).iter().any(is_read))
        };
        files.into_iter().all(|file| !is_read_in(file)).then_some(tag)
    }
}
