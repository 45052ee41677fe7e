//! One step of forward data flow: through variables, fields, containers, arguments and results.

use super::{Fact, Propagation, TaintSearch};
use crate::analysis::Gap;
use crate::analysis::bounds::GapKind;
use crate::analysis::call_graph::CALL_OPERATOR;
use crate::analysis::call_graph::{Reference, Resolution, find_receiver_parameter};
use crate::analysis::models::{get_package_name, is_compound, is_position};
use crate::analysis::value::Value;
use crate::analysis::variables::find_aliases;
use crate::index::Node;
use crate::syntax::ir::Expr;

impl<'p> TaintSearch<'_, 'p> {
    /// Adds the successors of `fact`, the vertex at `index`.
    pub(super) fn propagate(&mut self, index: usize, fact: &Fact<'p>) {
        for consumer in self.analysis.consumers.find(fact.node) {
            if self.schema.is_none() || !self.propagate_structured(index, fact, consumer) {
                self.propagate_to(index, fact, consumer);
            }
        }
    }

    fn propagate_to(&mut self, index: usize, fact: &Fact<'p>, parent: Node<'p>) {
        let node = fact.node;
        let is_derived = self.propagation == Propagation::Derived;
        match parent.expr() {
            Expr::Write(write) if write.value == Some(node.id) => {
                self.assign(index, fact.clone(), parent.with_id(write.target), Some(parent));
            }
            Expr::Return(_) => self.return_value(index, fact, parent),
            Expr::Entry(key, value) if *value == node.id => {
                let Some(owner) = parent.parent() else { return };
                match (owner.callee(), parent.with_id(*key).text()) {
                    (Some(_), _) => self.pass_argument(index, fact, owner, parent),
                    (None, Some(key)) => self.add_local_fact(index, fact.with_node(owner).with_field(key)),
                    (None, None) => self.add_local_fact(index, fact.with_node(owner)),
                }
            }
            Expr::Spread(_) => match parent.parent() {
                Some(call) if call.callee().is_some() => self.pass_argument(index, fact, call, parent),
                Some(container) if !is_overridden(parent, fact.outermost_field()) => {
                    self.add_local_fact(index, fact.with_node(container))
                }
                _ => {}
            },
            Expr::Call { callee, .. } if *callee != node.id => self.pass_argument(index, fact, parent, node),
            Expr::Call { .. } if fact.outermost_field() == Some(CALL_OPERATOR) => {
                self.read_field(index, fact, parent, CALL_OPERATOR)
            }
            Expr::Member(_, name) => match parent.as_callee() {
                Some(call) if fact.outermost_field() != Some(name) => self.call_method(index, fact, call, name),
                _ if parent.as_target().is_none() => self.read_field(index, fact, parent, name),
                _ => {}
            },
            Expr::List(items) if items.len() > 1 && parent.items().all(|item| !item.is_spread()) => {
                const POSITIONS: [&str; 6] = ["0", "1", "2", "3", "4", "5"];
                let position =
                    items.iter().position(|item| *item == node.id).and_then(|position| POSITIONS.get(position));
                self.add_local_fact(
                    index,
                    position.map_or(fact.with_node(parent), |position| fact.with_node(parent).with_field(position)),
                );
            }
            Expr::Index(container, _) | Expr::Element(container)
                if *container == node.id && parent.as_target().is_none() =>
            {
                self.add_local_fact(index, get_element(fact).with_node(parent));
                // A computed key may be the one that holds the value.
                let mut entry = fact.with_node(parent);
                if matches!(parent.expr(), Expr::Index(..)) && !is_derived && entry.path.pop().is_some() {
                    self.add_local_fact(index, entry);
                }
            }
            Expr::And(_, right) if *right == node.id => self.add_local_fact(index, fact.with_node(parent)),
            Expr::Cast(..)
            | Expr::Parameter(_)
            | Expr::List(_)
            | Expr::Conditional(_)
            | Expr::Coalesce(..)
            | Expr::Or(..) => {
                self.add_local_fact(index, fact.with_node(parent));
            }
            Expr::Template(_) | Expr::Markup(_) if is_derived => {
                self.add_local_fact(index, convert_to_text(fact, parent))
            }
            Expr::Opaque(_) if is_derived => self.add_local_fact(index, fact.with_node(parent)),
            _ => {}
        }
    }

    /// Stores `fact` into `target`, which `write` assigns or a method changes.
    pub(super) fn assign(&mut self, index: usize, fact: Fact<'p>, target: Node<'p>, write: Option<Node<'p>>) {
        let (points_to, call_graph) = (self.analysis.points_to(), self.analysis.call_graph());
        match (target.expr(), target.variable()) {
            (_, Some(_)) => {
                let is_limited = self.propagation == Propagation::Derived && self.is_length_limited(target);
                let fact = Fact { is_truncated: fact.is_truncated || is_limited, ..fact };
                let declaration = target.variable_writes().next().and_then(Node::written_target).unwrap_or(target);
                for Reference { node: read, resolution } in call_graph.find_reads(declaration) {
                    let is_local =
                        read.enclosing_function() == target.enclosing_function() && read.path() == target.path();
                    let is_captured = !is_local
                        && read.enclosing_functions().any(|function| Some(function) == target.enclosing_function());
                    let is_later = self.schema.is_none() || read.position() > target.position();
                    if is_captured
                        || (is_local
                            && write.map_or(is_later, |write| self.analysis.get_reaching_writes(read).contains(&write)))
                    {
                        self.add_local_fact(index, fact.with_node(read));
                    } else if !is_local {
                        self.add_reference(index, &fact, Reference { node: read, resolution });
                    }
                }
                // A write through a lock's guard is a write to what it locks.
                let sources = std::iter::successors(declaration.assigned_value(), |source| source.receiver());
                if declaration != target
                    && let Some(lock) =
                        sources.last().filter(|call| self.analysis.builtins.lock_methods.matches_call(*call))
                    && let Some(cell) = lock.callee().and_then(Node::receiver)
                    && cell.variable().is_none()
                {
                    self.assign(index, fact.clone(), cell, None);
                }
                // A change to a parameter's object is seen by its callers.
                let parameter =
                    declaration.assigned_value().filter(|value| value.as_parameter().is_some() && write.is_none());
                if let Some((parameter, function)) = parameter.zip(declaration.enclosing_function()) {
                    let calls: Vec<_> = call_graph
                        .find_references(function)
                        .into_iter()
                        .filter_map(|reference| reference.node.as_callee())
                        .collect();
                    for call in calls {
                        let argument = call
                            .items()
                            .find(|argument| call_graph.find_parameters(call, *argument).contains(&parameter));
                        let argument = argument.map(|argument| argument.entry().map_or(argument, |(_, value)| value));
                        let reads = argument
                            .filter(|argument| argument.variable().is_some())
                            .into_iter()
                            .flat_map(find_aliases);
                        reads
                            .filter(|read| read.position() > call.position())
                            .for_each(|read| self.add_remote_fact(index, fact.with_node(read), None));
                    }
                }
            }
            (Expr::Name(..), None) => self.read_members(index, &fact, target),
            (Expr::Member(..), _) if self.schema.is_some() => self.store_member(index, fact, target),
            (Expr::Member(receiver, name), _) => {
                let receiver = target.with_id(*receiver);
                let classes: Vec<_> = points_to.get_values(receiver).iter().filter_map(Value::as_class).collect();
                let is_on_this = receiver.is_this();
                let is_record = classes.iter().any(|class| self.is_record_class(*class));
                let mut is_declared = false;
                for class in classes {
                    let declaration = self.analysis.resolver.find_members(class, name).first().copied();
                    let declaration = declaration.or_else(|| call_graph.find_own_writes(class, name).first().copied());
                    is_declared |= declaration.is_some();
                    declaration
                        .and_then(Node::written_target)
                        .into_iter()
                        .for_each(|field| self.read_members(index, &fact, field));
                }
                if !is_declared || (!is_on_this && is_record) {
                    self.assign(index, fact.with_field(name), receiver, None);
                }
            }
            (Expr::Index(container, _) | Expr::Element(container), _) => {
                self.assign(index, fact, target.with_id(*container), None)
            }
            (Expr::Call { .. }, _) => {
                let method = target.callee().filter(|method| self.analysis.builtins.is_builtin_method(method.word()));
                method
                    .and_then(Node::receiver)
                    .into_iter()
                    .for_each(|container| self.assign(index, fact.clone(), container, None));
            }
            (Expr::Cast(value, _), _) => self.assign(index, fact, target.with_id(*value), None),
            _ => {}
        }
    }

    /// Whether an instance of `class` may be serialised or copied whole, so that its fields are read without being named.
    fn is_record_class(&self, class: Node<'p>) -> bool {
        let builtins = self.analysis.builtins;
        let classes = [class].into_iter().chain(class.parent().and_then(Node::enclosing_class));
        let mut decorators = classes.flat_map(Node::class_decorators);
        class.is_interface()
            || decorators.any(|decorator| {
                decorator
                    .items()
                    .chain(decorator.callee())
                    .chain([decorator])
                    .any(|name| builtins.serializable_decorators.contains(name.word()))
            })
            || self
                .analysis
                .resolver
                .get_external_bases(class)
                .iter()
                .any(|base| builtins.settings_packages.contains(get_package_name(base)))
    }

    /// Whether the function of the variable `name` truncates it, in place or after it compares its length.
    fn is_length_limited(&self, name: Node<'p>) -> bool {
        let builtins = self.analysis.builtins;
        let members: Vec<_> = find_aliases(name).filter_map(Node::parent).collect();
        let is_compared = |length: &Node<'p>| {
            length.as_callee().unwrap_or(*length).parent().is_some_and(|test| matches!(test.expr(), Expr::Opaque(_)))
        };
        let is_measured =
            members.iter().any(|member| builtins.length_members.contains(member.word()) && is_compared(member));
        let is_in_place = |member: &Node| member.as_callee().is_some_and(|call| call.parent().is_none());
        members.iter().any(|member| {
            builtins.truncating_functions.matches(member.callee().unwrap_or(*member))
                && (is_measured || is_in_place(member))
        })
    }

    fn read_members(&mut self, index: usize, fact: &Fact<'p>, field: Node<'p>) {
        // The reads of a generic container's field, or of a utility's, are those of all of its instances.
        let is_shared = || self.has_type_parameter(field) || self.analysis.call_graph().is_widely_used(field);
        if self.is_text_search() && is_shared() {
            self.gap.get_or_insert(Gap { kind: GapKind::NameMatch, node: field });
            return;
        }
        self.analysis.call_graph().find_reads(field).into_iter().for_each(|read| self.add_reference(index, fact, read));
    }

    /// Whether the type of `field` has a part whose name is one capital letter, as type parameters have.
    fn has_type_parameter(&self, field: Node<'p>) -> bool {
        let mut parts = field.as_target().and_then(Node::written_type).into_iter().flat_map(Node::children);
        parts.any(|part| matches!(part.word().as_bytes(), [b'A'..=b'Z']))
    }

    fn add_reference(&mut self, index: usize, fact: &Fact<'p>, reference: Reference<'p>) {
        match reference.resolution {
            Resolution::Guess(gap) if gap.kind == GapKind::UnreadFile => self.gap = Some(gap),
            // A name that is shared with other types says nothing of where a value goes.
            Resolution::Guess(gap) if !is_compound(gap.node.word()) => {}
            Resolution::Guess(gap) => self.add_remote_fact(index, fact.with_node(reference.node), Some(gap)),
            _ if reference.node.is_type_or_alias_use() => {}
            _ => self.add_remote_fact(index, fact.with_node(reference.node), None),
        }
    }

    fn read_field(&mut self, index: usize, fact: &Fact<'p>, access: Node<'p>, name: &str) {
        if self.schema.is_some() {
            return self.read_part(index, fact, access, name);
        }
        let mut result = fact.with_node(access);
        let is_part = self.propagation == Propagation::Derived
            && self.has_parts
            && !fact.is_text
            && !self.analysis.builtins.length_members.contains(name);
        match fact.outermost_field() {
            Some(field) if field == name => _ = result.path.pop(),
            Some(field) if is_position(field) => return,
            _ if is_position(name) => {}
            None if is_part => {}
            _ => return,
        }
        self.add_local_fact(index, result);
    }

    fn return_value(&mut self, index: usize, fact: &Fact<'p>, exit: Node<'p>) {
        let Some(function) = exit.enclosing_function() else { return };
        if let Some(summary) = fact.summary.filter(|summary| self.get_entered_function(*summary) == Some(function)) {
            return self.leave_function(index, summary);
        }
        let call_graph = self.analysis.call_graph();
        // What a utility returns to one of its callers says nothing of the others.
        if self.is_text_search() && call_graph.is_utility(function) {
            self.gap.get_or_insert(Gap { kind: GapKind::NameMatch, node: exit });
            return;
        }
        let is_getter = function.is_getter();
        for reference in call_graph.find_references(function).into_iter() {
            let mut calls =
                if is_getter { vec![reference.node] } else { call_graph.find_calls_through(reference.node) };
            if reference.node.text().is_some() || calls.is_empty() {
                // A function that is given a callback, or a method's name, returns that callback's result.
                let consumer = reference.node.ancestors().take(3).find(|call| call.callee().is_some());
                let builtins = self.analysis.builtins;
                // One that returns nothing stores the callback, to call it later.
                if consumer.is_some_and(|call| call.parent().is_none()) && fact.is_text {
                    self.add_reference(index, &fact.clone().with_field(CALL_OPERATOR), reference);
                }
                calls.extend(consumer.filter(|call| {
                    !builtins.callback_methods.matches_call(*call) && !builtins.identity_methods.matches_call(*call)
                }));
            }
            for call in calls {
                match reference.node == function && function.enclosing_function() == call.enclosing_function() {
                    true => self.add_local_fact(index, fact.with_node(call)),
                    false => self.add_reference(index, fact, Reference { node: call, ..reference }),
                }
            }
        }
    }

    /// Passes `fact` to `call`, whose item is `argument`.
    fn pass_argument(&mut self, index: usize, fact: &Fact<'p>, call: Node<'p>, argument: Node<'p>) {
        let (builtins, call_graph) = (self.analysis.builtins, self.analysis.call_graph());
        let Some(callee) = call.callee().filter(|_| !self.is_logged(call)) else { return };
        let keyword = argument.entry().and_then(|(key, _)| key.text());
        let is_spread = argument.is_spread();
        let callees = call_graph.get_callees(call);
        if is_spread {
            for parameter in callees.iter().copied().flat_map(Node::parameters) {
                let mut passed = fact.with_node(parameter);
                let is_named =
                    parameter.as_parameter().is_some_and(|own| own.name.as_deref() == fact.outermost_field());
                if (is_named && passed.path.pop().is_some())
                    || fact.path.is_empty()
                    || parameter.as_parameter().is_some_and(|own| own.rest)
                {
                    self.enter_function(index, call, passed);
                }
            }
        } else {
            for parameter in call_graph.find_parameters(call, argument) {
                let packed = keyword.filter(|_| parameter.as_parameter().is_some_and(|parameter| parameter.rest));
                let passed = fact.with_node(parameter);
                self.enter_function(index, call, packed.map_or(passed.clone(), |keyword| passed.with_field(keyword)));
            }
        }
        let values = self.analysis.points_to().get_values(callee);
        let result = keyword.map_or(fact.with_node(call), |keyword| fact.with_node(call).with_field(keyword));
        let is_initializer = keyword.is_some() && call.language().runtime_semantics().has_object_initializers;
        for class in values.iter().filter_map(Value::as_class).filter(|_| callees.is_empty() || is_initializer) {
            let position = call.items().position(|item| item == argument).filter(|_| keyword.is_none() && !is_spread);
            let by_position = position.and_then(|position| class.members().nth(position));
            let by_keyword =
                keyword.and_then(|keyword| self.analysis.resolver.find_members(class, keyword).first().copied());
            let field = by_keyword.or(by_position).and_then(Node::written_target);
            field.into_iter().for_each(|field| self.read_members(index, fact, field));
            if field.is_some() && !self.is_record_class(class) {
                continue;
            }
            self.add_local_fact(
                index,
                field
                    .filter(|_| keyword.is_none())
                    .map_or(result.clone(), |field| result.clone().with_field(field.word())),
            );
        }
        if !callees.is_empty() || values.iter().any(|value| value.as_class().is_some()) {
            return;
        }
        self.gap = self
            .gap
            .or(values.iter().find_map(|value| if let Value::Unknown(gap) = value { Some(*gap) } else { None }));
        let (name, is_last) = (callee.word(), call.items().next_back() == Some(argument));
        let is_key = !is_last || call.items().count() == 1;
        match callee.receiver() {
            Some(container) if builtins.merge_methods.contains(name) => self.assign(index, result, container, None),
            Some(container) if builtins.insert_methods.contains(name) => {
                let key = call.items().next().filter(|key| *key != argument).and_then(Node::text);
                if is_last {
                    self.assign(index, key.map_or(fact.clone(), |key| fact.clone().with_field(key)), container, None);
                }
            }
            Some(_)
                if builtins.identity_methods.contains(name)
                    && !builtins.identity_functions.matches(callee)
                    && !builtins.serializers.matches(callee)
                    && !builtins.concatenating_methods.contains(name) => {}
            _ if builtins.predicates.matches(callee) || (builtins.lookup_methods.contains(name) && is_key) => {}
            _ if builtins.identity_functions.matches(callee)
                || builtins.last_argument_functions.matches(callee)
                || builtins.default_methods.contains(name)
                || builtins.conditional_methods.contains(name) =>
            {
                self.add_local_fact(index, result);
            }
            // A method of a string literal, such as `format`, builds text.
            _ if self.propagation == Propagation::Derived
                && (builtins.serializers.matches(callee)
                    || (self.is_text_search() && callee.receiver().and_then(Node::text).is_some())) =>
            {
                self.add_local_fact(index, convert_to_text(fact, call))
            }
            _ if self.propagation > Propagation::Exact => {
                let is_truncated =
                    fact.is_truncated || (builtins.truncating_functions.matches(callee) && fact.path.is_empty());
                self.add_local_fact(index, Fact { is_truncated, ..result });
                // A method of another package's object may store its argument there.
                let receiver =
                    callee.receiver().filter(|receiver| receiver.variable().is_some() && call.parent().is_none());
                let is_local = |receiver: &Node<'p>| {
                    receiver.variable_writes().all(|write| {
                        write.enclosing_function() == call.enclosing_function()
                            && write.written_value().is_some_and(|value| value.callee().is_some())
                    })
                };
                receiver
                    .filter(is_local)
                    .into_iter()
                    .for_each(|receiver| self.assign(index, fact.clone(), receiver, None));
            }
            _ => {}
        }
    }

    /// Calls the method `name` of the value that `fact` describes.
    fn call_method(&mut self, index: usize, fact: &Fact<'p>, call: Node<'p>, name: &str) {
        let builtins = self.analysis.builtins;
        let first = call.items().next();
        let methods = self.analysis.call_graph().get_callees(call);
        if !methods.is_empty() {
            for parameter in methods.iter().copied().filter_map(find_receiver_parameter) {
                self.enter_function(index, call, fact.with_node(parameter));
            }
            // A field's reads are followed from its declaration, so only a method that uses `this` whole matters.
            let uses = methods.into_iter().flat_map(Node::descendants).filter(|node| node.is_this());
            let uses: Vec<_> = uses
                .filter(|_| !fact.path.is_empty())
                .filter(|this| {
                    this.parent().is_some_and(|parent| {
                        parent.receiver() != Some(*this)
                            || parent.as_callee().is_some()
                            || Some(parent.word()) == fact.outermost_field()
                    })
                })
                .collect();
            return uses.into_iter().for_each(|this| self.enter_function(index, call, fact.with_node(this)));
        }
        let callback = call
            .items()
            .next_back()
            .filter(|_| builtins.mapping_methods.contains(name) || builtins.callback_methods.contains(name));
        let callbacks = callback.map(|callback| self.analysis.points_to().get_values(callback)).unwrap_or_default();
        let parameters: Vec<_> = callbacks
            .iter()
            .filter_map(Value::as_function)
            .filter_map(|function| function.parameters().next())
            .collect();
        for parameter in &parameters {
            match builtins.mapping_methods.contains(name) {
                true => self.enter_function(index, call, get_element(fact).with_node(*parameter)),
                false => self.add_local_fact(index, get_element(fact).with_node(*parameter)),
            }
        }
        let is_derived = self.propagation == Propagation::Derived;
        let result = match first.and_then(Node::text) {
            Some(key) if builtins.lookup_methods.contains(name) => return self.read_field(index, fact, call, key),
            _ if builtins.mapping_methods.contains(name) && !parameters.is_empty() => return,
            _ if builtins.predicates.contains(name) || builtins.length_members.contains(name) => return,
            _ if [&builtins.presence_methods, &builtins.absence_methods, &builtins.empty_methods]
                .iter()
                .any(|set| set.contains(name)) =>
            {
                return;
            }
            _ if is_derived && builtins.serializers.contains(name) => convert_to_text(fact, call),
            _ if is_derived
                && fact.path.is_empty()
                && builtins.truncating_functions.contains(name)
                && call.items().next().is_some() =>
            {
                Fact { is_truncated: true, ..fact.with_node(call) }
            }
            _ if builtins.identity_methods.contains(name) || builtins.default_methods.contains(name) => {
                fact.with_node(call)
            }
            _ if builtins.is_pure_method(name) => get_element(fact).with_node(call),
            _ if is_derived && !fact.path.is_empty() && self.is_getter_of(name, fact) => {
                return self.read_field(index, fact, call, fact.outermost_field().unwrap_or_default());
            }
            _ if self.propagation > Propagation::Exact => Fact {
                is_truncated: fact.is_truncated || builtins.truncating_functions.contains(name),
                ..fact.with_node(call)
            },
            _ => return,
        };
        self.add_local_fact(index, result);
    }

    /// Whether the external method `name` returns the outermost field of `fact`, as `as_text` or `get_text` do.
    fn is_getter_of(&self, name: &str, fact: &Fact<'p>) -> bool {
        let name = heck::ToSnakeCase::to_snake_case(name);
        ["as_", "get_", "into_"].iter().any(|prefix| name.strip_prefix(prefix) == fact.outermost_field())
    }
}

/// The fact about any element of the container that `fact` describes.
pub(super) fn get_element<'p>(fact: &Fact<'p>) -> Fact<'p> {
    let mut element = fact.clone();
    if fact.outermost_field().is_some_and(is_position) {
        element.path.pop();
    }
    element
}

pub(super) fn convert_to_text<'p>(fact: &Fact<'p>, node: Node<'p>) -> Fact<'p> {
    Fact { path: Default::default(), is_text: true, ..fact.with_node(node) }
}

/// Whether an entry after `spread` in its record replaces `field`.
fn is_overridden(spread: Node, field: Option<&str>) -> bool {
    let later = spread.parent().into_iter().flat_map(Node::items).filter(|item| item.id > spread.id);
    field.is_some() && later.filter_map(Node::entry).any(|(key, _)| key.text() == field)
}
