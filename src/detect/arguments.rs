//! Turns a use of a pattern into signals, as far as its arguments allow.

use indexmap::IndexSet;

use super::detector::SignalDetector;
use super::patterns::is_from;
use super::signal::Signal;
use crate::analysis::{Activation, Reachability, Trace, Value, Vertex, collect_components, find_stores, iter_tests};
use crate::catalog::{ApiPattern, SignalKind, Verb};
use crate::index::Node;
use crate::syntax::ir::Expr;

impl<'p> SignalDetector<'_, 'p> {
    pub(super) fn emit_signals(&self, pattern: &'p ApiPattern, signal: Signal<'p>) {
        let site = signal.site;
        let Some(mut signal) = self.evaluate_arguments(pattern, signal) else { return };
        signal.site = find_keyword_argument(pattern, site).unwrap_or(site);
        let mut values: Vec<_> = self.get_arguments(pattern, site);
        if !pattern.mentions.is_empty() {
            let mentions = self.find_mentioning_components(pattern, site);
            let exact = mentions.iter().find(|mention| pattern.mentions.contains_name(mention.word()));
            let Some(first) = exact.or(mentions.first()) else { return };
            signal.route.push(*first);
            values =
                mentions.iter().filter_map(|mention| get_stored_value(mention.parent()?)).map(Vertex::from).collect();
        }
        if let Some(subject) = pattern.fixed.as_deref().filter(|_| self.has_one_fixed_key(values)) {
            return self.add_signal(signal.with_kind(SignalKind::new(Verb::Builds, subject)));
        }
        // How a handler is graded depends on what is declared, which comes later in the list.
        for signal in pattern.signals().rev().map(|kind| signal.with_kind(kind)) {
            match (pattern.flows_to, signal.kind.verb) {
                (Some(sink), _) => self.trace_to_sink(sink, signal),
                (_, Verb::Serves) => self.grade_handler(signal),
                _ => self.add_signal(signal),
            }
        }
    }

    /// The expressions behind `call` that contain one of the words of `pattern`.
    fn find_mentioning_components(&self, pattern: &ApiPattern, call: Node<'p>) -> Vec<Node<'p>> {
        let is_mention = |node: &Node<'p>| {
            pattern.mentions.iter().any(|word| node.word() == word || node.word().to_lowercase().contains(word))
        };
        let components = call.items().flat_map(|argument| collect_components(self.analysis, argument));
        // A parameter's type may list the strings that it takes.
        let with_type = |node: Node<'p>| {
            [node].into_iter().chain(
                node.as_parameter()
                    .and_then(|parameter| parameter.ty)
                    .into_iter()
                    .flat_map(move |ty| node.with_id(ty).children()),
            )
        };
        components.flat_map(with_type).filter(is_mention).collect()
    }

    /// Whether the `mappings` can hold no key but one that the source spells out.
    fn has_one_fixed_key(&self, mappings: Vec<Vertex<'p>>) -> bool {
        let traces: Vec<_> = mappings.into_iter().map(|mapping| self.conditions().trace(mapping)).collect();
        let mut keys = IndexSet::new();
        let mut add_key = |key: Option<&str>| key.map(|key| keys.insert(key.to_lowercase())).is_some();
        let has_fixed_entries = |value: &Value<'p>| match value {
            Value::Container(record, _) => {
                record.items().all(|item| add_key(item.entry().and_then(|(key, _)| self.find_constant_text(key))))
            }
            _ => false,
        };
        let mut values = traces.iter().flat_map(Trace::values).filter(|value| **value != Value::Null).peekable();
        let is_fixed = values.peek().is_some() && values.all(has_fixed_entries);
        let mut stores = traces
            .iter()
            .flat_map(Trace::expressions)
            .filter(|node| !node.word().is_empty())
            .flat_map(|node| find_stores(node, self.analysis.builtins));
        is_fixed && stores.all(|store| add_key(store.key.as_name())) && keys.len() == 1
    }

    /// The only string that `node` may be.
    pub(super) fn find_constant_text(&self, node: Node<'p>) -> Option<&'p str> {
        if let [value] = &*self.analysis.points_to().get_values(node) { value.as_str() } else { None }
    }

    /// What the use passes for each of the pattern's argument paths.
    pub fn get_arguments(&self, pattern: &'p ApiPattern, site: Node<'p>) -> Vec<Vertex<'p>> {
        let inserted_key =
            site.items().next().filter(|key| key.text().is_some_and(|key| pattern.key.contains_name(key)));
        let inserted = inserted_key.filter(|_| !pattern.arg.is_empty()).and_then(super::get_set_value);
        match get_stored_value(site).or(inserted).or(site.as_function().map(|_| site)) {
            Some(value) if pattern.arg.is_empty() => vec![value.into()],
            Some(value) => pattern.arg.iter().map(|path| Vertex::from(value).with_path(path)).collect(),
            None if site.callee().is_some() => {
                // What is spread after a keyword argument has keywords too.
                let keyword_position = site.items().position(|item| item.entry().is_some());
                let is_keyword_spread = |position: usize| {
                    keyword_position.is_some_and(|first| first < position)
                        && site.items().nth(position).is_some_and(|item| item.is_spread())
                };
                let paths = pattern.arg.iter().filter(|path| !path.parse().is_ok_and(is_keyword_spread));
                paths.map(|path| Vertex::from_argument(site, path)).collect()
            }
            None => Vec::new(),
        }
    }

    /// Adds to `signal` what it takes for its argument to count. `None` if the use is not about this pattern at all.
    fn evaluate_arguments(&self, pattern: &'p ApiPattern, mut signal: Signal<'p>) -> Option<Signal<'p>> {
        let (site, conditions) = (signal.site, self.conditions());
        let arguments = self.get_arguments(pattern, site);
        // Nothing that a key holds would prove an unproved pattern.
        if arguments.is_empty() || (pattern.unproved && pattern.arg.is_empty()) {
            return pattern.arg.is_empty().then_some(signal);
        }
        let mut traces: Vec<_> = arguments.into_iter().map(|argument| conditions.trace(argument)).collect();
        let is_absent = |trace: &Trace| trace.values().all(|value| *value == Value::Null);
        let is_omitted = traces.iter().all(is_absent);
        traces.retain(|trace| is_omitted || !is_absent(trace));
        if pattern.names {
            return Some(self.collect_wire_names(pattern, signal, &traces));
        }
        let values: Vec<_> = traces.iter().flat_map(Trace::values).cloned().collect();
        let evaluate = |is_accepted: &dyn Fn(&Value<'p>) -> bool| {
            Reachability::any(traces.iter().map(|trace| conditions.evaluate_values(trace, is_accepted)))
        };
        let is_spelt = find_keyword_argument(pattern, site).is_some() || get_stored_value(site).is_some();
        // Data under a key that the source spells out need not have the keys that the pattern reads from it.
        let is_whole = is_spelt && (pattern.arg.is_empty() || get_stored_value(site).is_none());
        // Code that passes on a whole mapping of options offers no more than the SDK does.
        let must_be_named = !self.sdks.is_sdk
            && (!pattern.serves.is_empty()
                || self.protocol.named_options.iter().any(|name| pattern.emits(name.kind())));
        let is_accepted = |value: &Value<'p>| {
            let is_data =
                matches!(value, Value::String(..) | Value::Bool(_) | Value::Container(..) | Value::External(..));
            let is_unnamed = *value == Value::RuntimeInput
                || (is_data && site.items().any(Node::is_spread))
                || (*value == Value::UserProvided && must_be_named);
            self.is_accepted(pattern, value, site)
                && (!is_unnamed || is_whole || self.is_passed(pattern, site, &traces))
        };
        let mut requirement = evaluate(&is_accepted);
        // Where the choice between a mode and its absence is not traced, the mode is no proved default.
        let is_off = |value: &Value<'p>| value.is_literal() && !is_accepted(value);
        if pattern.unless.is_some()
            && evaluate(&is_off).is_default()
            && (traces.iter().flat_map(Trace::expressions).any(is_result_of_absence)
                || !evaluate(&|value| value.as_str().is_some() && is_accepted(value)).is_default())
        {
            requirement = requirement.and(Reachability::new(Activation::Setting, site));
        }
        if let Some(value) = get_stored_value(site).filter(|_| pattern.arg.is_empty() && !pattern.dispatches) {
            requirement = requirement.and(conditions.evaluate_non_empty(value));
        }
        signal.is_user_provided = values.contains(&Value::UserProvided);
        signal.is_conditional = values.contains(&Value::Null);
        let is_only_user_provided =
            values.iter().all(|value| matches!(value, Value::UserProvided | Value::Null) || !is_accepted(value));
        if self.analysis.is_library && signal.is_user_provided && is_only_user_provided && !pattern.by_default {
            requirement =
                requirement.and(Reachability::new(Activation::Application, requirement.cause.unwrap_or(site)));
        }
        for trace in &traces {
            for (index, value) in trace.origins() {
                let evaluate_route = || conditions.evaluate_route(trace, index);
                if let Value::String(text, literal) = value
                    && (pattern.offers_revision || pattern.unless.is_some())
                {
                    signal.strings.push((text, *literal, evaluate_route().0));
                }
                if pattern.era.is_some() && pattern.serves.is_empty() {
                    signal.route.extend(value.as_function());
                }
                let mut functions = self.analysis.call_graph().get_functions(value);
                // Only the handlers that need least count.
                if !functions.is_empty()
                    && (pattern.dispatches
                        || (!pattern.serves.is_empty() && evaluate_route().0.upper >= requirement.lower))
                {
                    functions.retain(|function| !signal.handlers.contains(function));
                    signal.handlers.extend(functions);
                    signal.route.extend(evaluate_route().1);
                }
            }
        }
        let is_explained = !pattern.serves.is_empty() && (is_spelt || !is_omitted);
        (!requirement.is_never() || is_explained).then(|| signal.with_requirement(requirement))
    }

    /// Whether the source names the option, as opposed to passing on a mapping that could hold any key.
    fn is_passed(&self, pattern: &ApiPattern, call: Node<'p>, traces: &[Trace<'p>]) -> bool {
        let is_named = |path: &String| {
            let name = path.rsplit('.').find(|name| *name != "*").unwrap_or(path);
            let is_key =
                |node: Node| node.assignment_target().is_some_and(|key| key.word() == name) || node.word() == name;
            match name.parse() {
                Ok(position) => call
                    .items()
                    .nth(position)
                    .is_some_and(|item| !matches!(item.expr(), Expr::Spread(_) | Expr::Entry(..))),
                Err(_) => traces.iter().flat_map(Trace::expressions).any(is_key),
            }
        };
        // A server's configuration that is spread into its transport has the headers that a user writes.
        let has_headers = pattern.fixed.is_some() && call.items().any(Node::is_spread);
        pattern.by_default || pattern.offers.is_some() || has_headers || pattern.arg.iter().any(is_named)
    }

    fn is_accepted(&self, pattern: &'p ApiPattern, value: &Value<'p>, site: Node<'p>) -> bool {
        let ends_with = |text: &str, suffixes: &[String]| suffixes.iter().any(|suffix| text.ends_with(suffix));
        let has_member = |name: &'p String| {
            self.conditions()
                .trace(Vertex::from_member(value.clone(), name))
                .values()
                .any(|member| member.as_function().is_some())
        };
        match value {
            Value::Null => pattern.by_default,
            _ if is_from(value, &pattern.unless_from) => false,
            _ if pattern.is_configured => matches!(value, Value::UserProvided | Value::RuntimeInput),
            _ if let Some(key) = &pattern.offers => self.may_offer(pattern, value, key, 0),
            Value::String(text, _) => {
                pattern.unless.as_deref() != Some(text)
                    && pattern.has.is_empty()
                    && !ends_with(text, &pattern.unless_suffix)
                    && (pattern.suffix.is_empty() || ends_with(text, &pattern.suffix))
            }
            Value::UserProvided | Value::RuntimeInput | Value::Unknown(_) if pattern.is_text => {
                pattern.suffix.is_empty() && self.may_be_text(pattern, site)
            }
            Value::UserProvided | Value::RuntimeInput | Value::Unknown(_) => {
                pattern.lacks.is_empty() && (!pattern.is_supplied || *value == Value::UserProvided)
            }
            Value::External(path, _) if pattern.is_text => {
                self.analysis.builtins.is_standard(path) && pattern.suffix.is_empty() && self.may_be_text(pattern, site)
            }
            Value::External(path, _) if !pattern.has.is_empty() => {
                !self.sdks.is_client_path(path) && pattern.lacks.is_empty()
            }
            _ => {
                !pattern.is_text
                    && !pattern.is_supplied
                    && value.can_be(true)
                    && (pattern.has.is_empty() || pattern.has.iter().any(has_member))
                    && !pattern.lacks.iter().any(has_member)
            }
        }
    }

    /// Whether the argument comes from the environment, is declared or tested as a string, or is a `url` field.
    fn may_be_text(&self, pattern: &'p ApiPattern, call: Node<'p>) -> bool {
        let builtins = self.analysis.builtins;
        let is_text = |node: Node<'p>| {
            let ty = node.as_parameter().and_then(|parameter| parameter.ty).map(|ty| node.with_id(ty));
            let types = ty.map(|ty| self.analysis.resolver.resolve_type(ty)).unwrap_or_default();
            let is_string = |path: &str| builtins.string_types.contains(path.rsplit('.').next().unwrap_or(path));
            matches!(node.word(), "url" | "argv")
                || matches!(node.expr(), Expr::Template(_))
                || builtins.environment_functions.matches_call(node)
                || node
                    .receiver()
                    .is_some_and(|receiver| builtins.environment_objects.matches(receiver) || receiver.word() == "argv")
                || types.iter().filter_map(Value::as_external_path).any(is_string)
                || node.variable_reads().filter_map(Node::parent).any(|test| {
                    matches!(test.expr(), Expr::InstanceOf(..))
                        && test.children().skip(1).any(|ty| is_string(ty.word()))
                })
        };
        self.get_arguments(pattern, call)
            .into_iter()
            .any(|argument| self.conditions().trace(argument).expressions().any(is_text))
    }

    /// Whether a configuration, or a map of them, may hold `key`. One that a user writes may hold anything.
    fn may_offer(&self, pattern: &ApiPattern, configuration: &Value<'p>, key: &'p str, depth: u8) -> bool {
        let get_members = |path| self.conditions().trace(Vertex::from_member(configuration.clone(), path));
        match configuration {
            Value::Container(record, _) => {
                let is_offer = |value: &Value| {
                    *value != Value::Null
                        && value
                            .as_str()
                            .is_none_or(|text| pattern.value.is_empty() || pattern.value.contains_name(text))
                };
                let is_map =
                    !record.items().filter_map(Node::entry).any(|(own, _)| ["command", "url"].contains(&own.word()));
                get_members(key).values().any(is_offer)
                    || (depth < 2
                        && is_map
                        && get_members("*").values().any(|inner| self.may_offer(pattern, inner, key, depth + 1)))
            }
            Value::RuntimeInput | Value::UserProvided | Value::Unknown(_) => true,
            Value::External(path, _) => self.analysis.builtins.is_standard(path),
            Value::Instance(class) => class.is_interface(),
            _ => false,
        }
    }
}

/// Whether `node` is a null that stands in a branch for another value being null.
fn is_result_of_absence(node: Node) -> bool {
    let is_null = |operand: Node| matches!(operand.expr(), Expr::Null);
    let tests_null = |test: Node| matches!(test.expr(), Expr::Equals(..)) && test.children().any(is_null);
    let may_test_null =
        |test: Node| tests_null(test) || (matches!(test.expr(), Expr::Or(..)) && test.children().any(tests_null));
    is_null(node) && iter_tests(node).next().is_some_and(|(test, holds)| holds && may_test_null(test))
}

/// The keyword argument that the pattern names, where `call` spells it out.
fn find_keyword_argument<'p>(pattern: &ApiPattern, call: Node<'p>) -> Option<Node<'p>> {
    let is_named = |key: Node| pattern.arg.iter().any(|path| path.split('.').next() == Some(key.word()));
    call.items()
        .filter(|_| call.callee().is_some())
        .find(|argument| argument.entry().is_some_and(|(key, _)| is_named(key)))
}

/// The value of an entry or a write, given that or its target.
fn get_stored_value(site: Node<'_>) -> Option<Node<'_>> {
    site.entry().map(|(_, value)| value).or_else(|| site.as_target().unwrap_or(site).written_value())
}
