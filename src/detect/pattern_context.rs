//! The conditions that a pattern puts on the code around a match.

use heck::ToSnakeCase;

use super::detector::SignalDetector;
use super::patterns::is_from;
use crate::analysis::Value;
use crate::catalog::ApiPattern;
use crate::index::Node;
use crate::syntax::ir::{Expr, GuardKind};

impl<'p> SignalDetector<'_, 'p> {
    /// Whether `site` meets the conditions that `pattern` puts on the code around it.
    pub(super) fn is_in_context(&self, pattern: &ApiPattern, site: Node<'p>) -> bool {
        let is_beside = || {
            let scope = site.enclosing_functions().last();
            let mut mentions = pattern.beside.iter().flat_map(|word| self.index.find_mentions(site.file, word));
            mentions.any(|mention| mention.enclosing_functions().last() == scope)
        };
        let has_excluded_role = |receiver: Node<'p>| {
            let values = self.analysis.points_to().get_values(receiver);
            let mut roles = values.iter().flat_map(|value| self.analysis.resolver.get_roles(value));
            roles.any(|role| pattern.not_on.contains_name(role))
                || (receiver.is_this() && pattern.not_on.contains_name("this"))
        };
        let has_source = |argument: Node<'p>| {
            let trace = self.conditions().trace(argument);
            let is_source = |node: Node| pattern.from.contains_name(node.callee().unwrap_or(node).word());
            let is_lookup = |node: Node| self.analysis.builtins.lookup_methods.matches_call(node);
            trace.expressions().any(is_source) && !trace.expressions().any(is_lookup)
        };
        let is_excluded = |argument: Node<'p>| {
            let trace = self.conditions().trace(argument);
            let mut values = trace.values().filter(|value| **value != Value::Null).peekable();
            values.peek().is_some() && values.all(|value| is_from(value, &pattern.not_from))
        };
        let is_in_other_branch = |mention: Node<'p>| {
            let list_branches = |node: Node<'p>| {
                let guards = node.iter_guards().filter(|(_, guard)| guard.kind == GuardKind::Branch);
                guards.filter_map(move |(_, guard)| Some((node.with_id(guard.test?), guard.holds)))
            };
            list_branches(mention).any(|(test, holds)| list_branches(site).any(|own| own == (test, !holds)))
        };
        let mut alternatives = pattern.unless_else.iter().flat_map(|word| self.index.find_mentions(site.file, word));
        let is_looked_up = || {
            let builtins = self.analysis.builtins;
            let is_lookup =
                |call: Node| builtins.lookup_methods.matches_call(call) || builtins.predicates.matches_call(call);
            site.as_method_receiver().is_some_and(is_lookup)
                || site.parent().is_some_and(|member| {
                    member.receiver() == Some(site) && member.word().contains('-') && member.as_target().is_none()
                })
        };
        (pattern.beside.is_empty() || is_beside())
            && (pattern.not_beside.is_empty() || !has_string_beside(site, &pattern.not_beside))
            && (pattern.not_with_key.is_empty() || !is_passed_with_key(site, &pattern.not_with_key))
            && (pattern.not_for.is_empty() || !is_for_any(site, &pattern.not_for))
            && !(pattern.is_whole && is_looked_up())
            && !alternatives.any(is_in_other_branch)
            && (pattern.not_from.is_empty() || !site.items().next().is_some_and(is_excluded))
            && (pattern.not_on.is_empty() || !site.callee().unwrap_or(site).receiver().is_some_and(has_excluded_role))
            && (pattern.from.is_empty() || site.items().next().is_some_and(has_source))
    }
}

/// Whether the name of the function around `node`, or of one that it is passed to, has one of `phrases` in snake case.
fn is_for_any(node: Node, phrases: &[String]) -> bool {
    let callees = node.ancestors().filter_map(Node::callee).map(Node::word);
    let mut names = callees.chain([node.function_name()]).map(ToSnakeCase::to_snake_case);
    names.any(|name| phrases.iter().any(|phrase| name.contains(phrase)))
}

/// Whether the function around `node` holds one of `strings`.
fn has_string_beside(node: Node, strings: &[String]) -> bool {
    let mut texts = node.enclosing_function().into_iter().flat_map(Node::descendants).filter_map(Node::text);
    texts.any(|text| strings.iter().any(|own| own == text))
}

/// Whether `node` is within the literal arguments of a call that hold an entry with one of `keys`, in any case.
fn is_passed_with_key(node: Node, keys: &[String]) -> bool {
    fn has_key(holder: Node, keys: &[String]) -> bool {
        match holder.entry() {
            Some((key, value)) => keys.iter().any(|own| own.eq_ignore_ascii_case(key.word())) || has_key(value, keys),
            None => matches!(holder.expr(), Expr::Record(_)) && holder.items().any(|item| has_key(item, keys)),
        }
    }
    let consumer = node.ancestors().find(|holder| !matches!(holder.expr(), Expr::Record(_) | Expr::Entry(..)));
    consumer.is_some_and(|call| call.callee().is_some() && call.items().any(|argument| has_key(argument, keys)))
}
