//! Calls and parameters: a call has its callees' results, and a parameter its callers' arguments.

use super::members::find_positional_item;
use super::{Expansion, Gate, Mode, Step, ValueSource};
use crate::analysis::bounds::{Activation, Gap, GapKind};
use crate::analysis::call_graph::{CALL_OPERATOR, accepts_argument_count};
use crate::analysis::value::{ContextId, Value};
use crate::index::Node;
use crate::syntax::ir::{Expr, Parameter};

/// A parameter with more callers is a generic helper's, and its arguments' types say nothing of any one use.
const MAX_TYPED_CALL_COUNT: usize = 6;
/// Above this many callers, the parameter is `Unknown` with a `budget` gap.
const MAX_CALL_COUNT: usize = 100;

impl<'p> Expansion<'_, 'p> {
    pub(super) fn expand_call(&mut self, call: Node<'p>, context: ContextId) {
        let Some(callee) = call.callee() else { return };
        if let Some(value) = callee.receiver().and_then(|_| self.library.resolve_member(None, callee.word())) {
            return self.add_value(value);
        }
        let callees = self.points_to.get_values_in(callee, context);
        let is_own = callees.iter().any(|value| matches!(value, Value::Function(..) | Value::Class(_)));
        if !is_own && self.expand_builtin_call(call, callee, context) {
            return;
        }
        let extensions = if is_own { Vec::new() } else { self.analysis().call_graph().find_extension_methods(callee) };
        if !extensions.is_empty() {
            return extensions
                .into_iter()
                .for_each(|method| self.add_results(method, Some((call, context)), ContextId::NONE));
        }
        if !is_own && self.is_field_accessor(call, context) {
            return self.add_expression(callee, context, Gate::Open);
        }
        for value in callees.iter() {
            match value {
                Value::Function(function, _) if !accepts_argument_count(*function, call) => {}
                Value::Function(function, closure) => self.add_results(*function, Some((call, context)), *closure),
                // A typed dictionary is the record of its keywords.
                Value::Class(class) if self.mode != Mode::Types && self.is_typed_dictionary(*class) => {
                    self.add_value(Value::Container(call, context))
                }
                Value::Class(class) => self.add_value(Value::Instance(*class)),
                Value::Instance(class) => match self.analysis().resolver.find_members(*class, CALL_OPERATOR).first() {
                    Some(method) => method
                        .written_value()
                        .into_iter()
                        .for_each(|method| self.add_results(method, Some((call, context)), ContextId::NONE)),
                    None => self.add_value(value.clone()),
                },
                Value::External(path, _) => self.add_external_result(call, path, context),
                // The library's model may depend on the traversal.
                Value::Modelled(_) if self.mode != Mode::Types => self.add_expression(callee, context, Gate::Open),
                Value::Modelled(_) | Value::Unknown(_) => self.add_value(value.clone()),
                Value::Null => {}
                _ => match self.analysis().call_graph().resolve_by_name(callee).filter(|_| !is_own) {
                    Some(method) => self.add_results(method, Some((call, context)), ContextId::NONE),
                    None => self.add_value(Value::RuntimeInput),
                },
            }
        }
        if self.mode != Mode::Types && callees.iter().all(|value| *value == Value::Null) {
            self.add_value(Value::RuntimeInput);
        }
    }

    /// Whether `call` reads a record's field through the method of its name.
    fn is_field_accessor(&self, call: Node<'p>, context: ContextId) -> bool {
        let callee = call
            .callee()
            .filter(|_| call.language().runtime_semantics().has_functional_interfaces && call.items().next().is_none());
        let Some((callee, receiver)) = callee.and_then(|callee| Some((callee, callee.receiver()?))) else {
            return false;
        };
        let receivers = self.points_to.get_values_in(receiver, context);
        receivers
            .iter()
            .filter_map(Value::as_class)
            .any(|class| !self.analysis().resolver.find_members(class, callee.word()).is_empty())
    }

    fn add_external_result(&mut self, call: Node<'p>, path: &str, context: ContextId) {
        let function = call.items().next_back().filter(|argument| argument.as_function().is_some());
        match self.library.resolve_path(path) {
            Some(role @ Value::Modelled(_)) => self.add_value(role),
            // A helper that takes a function returns a wrapper of it, or its result.
            _ if !self.library.owns(path)
                && let Some(function) = function =>
            {
                self.add_value(Value::RuntimeInput);
                if self.mode == Mode::Types {
                    self.add_value(Value::Function(function, context));
                    self.add_results(function, None, context);
                }
            }
            _ if self.analysis().builtins.is_standard(path) => {
                self.add_value(Value::External(format!("{path}()").into(), None))
            }
            _ => self.add_external(format!("{path}()").into(), Some((call, context))),
        }
    }

    /// Applies the built-in model to `call`. Returns whether the model has its callee.
    fn expand_builtin_call(&mut self, call: Node<'p>, callee: Node<'p>, context: ContextId) -> bool {
        let builtins = self.analysis().builtins;
        let (name, first, second) = (callee.word(), call.items().next(), call.items().nth(1));
        if first.and_then(Node::text).is_some_and(|key| builtins.package_name_variables.contains(key)) {
            self.add_package_name(call.path(), call);
            return true;
        }
        if builtins.environment_functions.matches(callee) {
            self.add_setting(call);
            match second {
                Some(default) => self.add_expression(default, context, Gate::Open),
                None => self.add_value(Value::Null),
            }
            return true;
        }
        if first.is_none() && builtins.container_constructors.matches(callee) {
            let type_arguments = call.children().find(|child| matches!(child.expr(), Expr::Type(_)));
            if !self.apply_annotation(type_arguments, false) {
                self.add_value(Value::Container(call, context));
            }
            return true;
        }
        if builtins.service_lookups.matches(callee) {
            let instances = call
                .children()
                .filter(|child| matches!(child.expr(), Expr::Type(_)))
                .flat_map(|ty| self.analysis().resolver.get_instances(ty));
            let instances: Vec<_> = instances.collect();
            instances.iter().for_each(|instance| self.add_value(instance.clone()));
            return !instances.is_empty();
        }
        let passed = first.filter(|first| first.entry().is_none() && builtins.identity_functions.matches(callee));
        if let Some(passed) =
            passed.or(call.items().next_back().filter(|_| builtins.last_argument_functions.matches(callee)))
        {
            self.add_expression(passed, context, Gate::Open);
            // The content of a shared cell is mutable program state.
            if self.mode != Mode::Types && callee.receiver().is_some_and(|ty| builtins.cell_types.contains(ty.word())) {
                self.add_value(Value::RuntimeInput);
            }
            return true;
        }
        let Some(receiver) = callee.receiver().filter(|_| matches!(callee.expr(), Expr::Member(..))) else {
            return false;
        };
        let source = ValueSource::Expression(receiver, context);
        match first {
            Some(key) if builtins.lookup_methods.contains(name) => {
                if let Some(default) = second {
                    self.path.push(self.get_default_filter(key, default));
                }
                match key.text() {
                    Some(key) => self.expand_access(call, receiver, key, context),
                    None => self.expand_index(call, receiver, key, context),
                }
                if let Some(default) = second {
                    self.path.pop();
                    self.add_expression(default, context, Gate::Open);
                }
            }
            Some(default) if builtins.default_methods.contains(name) => {
                self.add_with_default(receiver, default, context)
            }
            Some(value) if builtins.conditional_methods.contains(name) && self.mode != Mode::Types => {
                let first_edge = self.edges.len();
                self.add_callback_result(value, context);
                self.edges[first_edge..].iter_mut().for_each(|(_, gate)| *gate = Gate::Test(receiver, true, context));
                self.add_gated_value(Value::Null, Gate::Test(receiver, false, context));
            }
            Some(function)
                if builtins.mapping_methods.contains(name) || builtins.conditional_methods.contains(name) =>
            {
                self.add_mapped(receiver, call.items().next_back().unwrap_or(function), context);
            }
            None if builtins.presence_methods.contains(name)
                || builtins.absence_methods.contains(name)
                || builtins.empty_methods.contains(name) =>
            {
                self.add_test_result(call, true, context);
            }
            _ if builtins.identity_methods.contains(name) => self.add_edge(source, &[], Gate::Open),
            _ if builtins.element_methods.contains(name) && self.mode == Mode::Types => {
                self.add_edge(source, &[Step::Element], Gate::Open);
            }
            _ if builtins.element_methods.contains(name) => {
                if self.find_next_access().is_some() {
                    self.add_edge(source, &[Step::Element], Gate::Open);
                } else {
                    self.add_value(Value::RuntimeInput);
                }
            }
            _ => return false,
        }
        true
    }

    /// Adds the result of mapping `receiver` with `function`. An absent receiver gives an absent result.
    fn add_mapped(&mut self, receiver: Node<'p>, function: Node<'p>, context: ContextId) {
        let first_edge = self.edges.len();
        if function.as_function().is_some() {
            self.add_callback_result(function, context);
        } else {
            self.add_expression(receiver, context, Gate::Open);
        }
        if self.mode != Mode::Types
            && self.edges[first_edge..].iter().all(
                |(_, gate)| !matches!(gate, Gate::Local(node, _) if node.ir_node().guard != receiver.ir_node().guard),
            )
        {
            self.edges[first_edge..].iter_mut().for_each(|(_, gate)| *gate = Gate::Test(receiver, true, context));
        }
        if self.mode != Mode::Types {
            self.add_gated_value(Value::Null, Gate::Null(receiver, context));
        }
    }

    /// Adds the result of `argument` if it is a function literal, or else its value.
    pub(super) fn add_callback_result(&mut self, argument: Node<'p>, context: ContextId) {
        match argument.as_function() {
            Some(_) => self.add_results(argument, None, context),
            None => self.add_expression(argument, context, Gate::Open),
        }
    }

    /// Adds what `function` and its overrides return, to `call` if that is known.
    pub(super) fn add_results(&mut self, function: Node<'p>, call: Option<(Node<'p>, ContextId)>, closure: ContextId) {
        let Some(signature) = function.as_function() else { return };
        if self.apply_annotation(signature.return_type.map(|ty| function.with_id(ty)), true) {
            return;
        }
        let is_abstract = |function: &Node| {
            function
                .as_function()
                .is_some_and(|own| !own.has_body || (own.class.is_some() && function.returns().next().is_none()))
        };
        let implementations = match is_abstract(&function) || self.mode != Mode::Types {
            true => self.analysis().call_graph().find_implementations(function),
            false => vec![function],
        };
        if implementations.iter().all(is_abstract) {
            return self.add_value(Value::RuntimeInput);
        }
        for function in implementations.into_iter().filter(|function| !is_abstract(function)) {
            let contexts = &self.points_to.tables.contexts;
            let context = call.map_or(closure, |(call, caller)| contexts.enter(function, call, caller, closure));
            for exit in function.returns() {
                let source = exit
                    .children()
                    .next()
                    .map_or(ValueSource::Value(Value::Null), |value| ValueSource::Expression(value, context));
                self.add_edge(source, &[], Gate::Local(exit, context));
            }
            if function.falls_through() {
                self.add_value(Value::Null);
            }
        }
    }

    pub(super) fn expand_parameter(&mut self, node: Node<'p>, parameter: &'p Parameter, context: ContextId) {
        let Some(function) = node.enclosing_function() else { return };
        let ty = parameter.ty.map(|ty| node.with_id(ty));
        let call = self.points_to.tables.contexts.find_call(context, function);
        let is_required = parameter.default.is_none() && !parameter.optional;
        let is_typed = |ty: Node<'p>| call.is_none() || !self.analysis().resolver.get_instances(ty).is_empty();
        if !parameter.rest && self.apply_annotation(ty.filter(|ty| is_typed(*ty)), is_required) {
            return;
        }
        if let Some(call) = call {
            return self.add_argument(node, parameter, call.call, call.caller);
        }
        let builtins = self.analysis().builtins;
        let is_iteration = |callee: &Node| {
            builtins.mapping_methods.contains(callee.word()) || builtins.callback_methods.contains(callee.word())
        };
        let iterated = function.parent().and_then(Node::callee).filter(is_iteration).and_then(Node::receiver);
        if let Some(receiver) = iterated.filter(|_| parameter.position == 0) {
            return self.add_edge(ValueSource::Expression(receiver, context), &[Step::Element], Gate::Open);
        }
        let is_dynamic =
            ty.is_some_and(|ty| ty.children().next().is_some_and(|part| builtins.dynamic_types.contains(part.word())));
        let is_tested_data = is_dynamic
            && is_required
            && matches!(self.mode, Mode::Comparison | Mode::Presence)
            && self.find_next_access().is_none();
        if is_tested_data || self.analysis().call_graph().is_utility(function) {
            return self.add_value(Value::RuntimeInput);
        }
        let entry_points = self.analysis().entry_points();
        if entry_points.is_public_api(function) {
            let mut decorators = function.function_decorators();
            let is_protected = decorators.any(|decorator| builtins.protected_decorators.contains(decorator.word()));
            if is_required && (is_protected || is_setter(function) && !entry_points.is_entry_point(function)) {
                self.add_gated_value(Value::UserProvided, Gate::Fixed(Activation::Application, node));
            } else if is_required || parameter.rest {
                self.add_value(Value::UserProvided);
            } else {
                self.add_omitted_argument(node, parameter);
                self.add_setting(node);
            }
        } else if entry_points.is_called_externally(function) {
            self.add_value(Value::RuntimeInput);
        }
        let call_count = usize::from(!self.edges.is_empty());
        self.add_edge(ValueSource::Arguments { parameter: node, file_index: 0, call_count }, &[], Gate::Open);
    }

    pub(super) fn expand_arguments(&mut self, node: Node<'p>, file_index: usize, mut call_count: usize) {
        let (Some(function), Expr::Parameter(parameter)) = (node.enclosing_function(), node.expr()) else { return };
        let call_graph = self.analysis().call_graph();
        let Some(references) = (file_index < call_graph.count_likely_files(function))
            .then(|| call_graph.get_references_at(function, file_index))
            .flatten()
        else {
            let is_flag = parameter.optional && parameter.ty.is_some_and(|ty| self.is_boolean_type(node.with_id(ty)));
            return match (call_count > 0, is_flag) {
                (true, _) => {}
                (false, true) => self.add_unset(node),
                (false, false) => self.add_value(Value::RuntimeInput),
            };
        };
        match self.mode {
            Mode::Types if call_count > MAX_TYPED_CALL_COUNT => return self.add_value(Value::RuntimeInput),
            _ if call_count > MAX_CALL_COUNT => {
                return self.add_value(Value::Unknown(Gap { kind: GapKind::Budget, node }));
            }
            _ => {}
        }
        for reference in references.iter().filter(|reference| !reference.node.is_type_or_alias_use()) {
            if !reference.is_resolved() && self.mode == Mode::Types {
                continue;
            }
            let gate = Gate::from(*reference);
            call_count += usize::from(matches!(gate, Gate::Remote(_)));
            let calls = call_graph.find_calls_through(reference.node);
            let first_edge = self.edges.len();
            // What an unknown caller passes for an option of the public API is the application's choice.
            let is_option = || parameter.default.is_some() && self.analysis().entry_points().is_public_api(function);
            if calls.is_empty()
                && function.as_function().is_some_and(|function| !function.is_constructor)
                && !is_option()
            {
                self.add_value(Value::RuntimeInput);
            }
            calls.into_iter().for_each(|call| self.add_argument(node, parameter, call, ContextId::NONE));
            self.edges[first_edge..].iter_mut().for_each(|(_, own)| *own = gate);
        }
        self.add_edge(
            ValueSource::Arguments { parameter: node, file_index: file_index + 1, call_count },
            &[],
            Gate::Open,
        );
    }

    fn is_typed_dictionary(&self, class: Node<'p>) -> bool {
        self.analysis().resolver.get_external_bases(class).iter().any(|base| {
            base.rsplit('.').next().is_some_and(|name| self.analysis().builtins.record_bases.contains(name))
        })
    }

    fn add_argument(&mut self, node: Node<'p>, parameter: &'p Parameter, call: Node<'p>, context: ContextId) {
        if let Some(receiver) =
            call.callee().and_then(Node::receiver).filter(|_| parameter.position == Parameter::RECEIVER)
        {
            return self.add_expression(receiver, context, Gate::Open);
        }
        // A position in the remaining arguments counts from the first of them.
        if let (true, Some(Step::Argument(name) | Step::Field { name, .. })) =
            (parameter.rest, self.path.last().copied())
            && let Some(position) = name.parse::<usize>().ok().and_then(|offset| offset.checked_add(parameter.position))
            && let Some(argument) = find_positional_item(call, &position.to_string())
        {
            let step = self.path.pop();
            self.add_expression(argument, context, Gate::Open);
            return self.path.extend(step);
        }
        if parameter.rest {
            return self.add_value(Value::Container(call, context));
        }
        if let Some(argument) = find_positional_item(call, &parameter.position.to_string()) {
            return self.add_expression(argument, context, Gate::Open);
        }
        let name = parameter.name.as_deref().unwrap_or("0");
        let keyword = call.items().filter_map(Node::entry).find(|(key, _)| key.text() == Some(name));
        if let Some((_, value)) = keyword {
            return self.add_expression(value, context, Gate::Open);
        }
        let step = Step::Field { name, node, declaration: None };
        let filter =
            parameter.default.map_or(Step::NonNull, |default| self.get_default_filter(node, node.with_id(default)));
        for spread in call.items().filter(|item| item.is_spread()) {
            let is_positional = spread.children().any(|list| matches!(list.expr(), Expr::List(_)))
                || !call.language().runtime_semantics().has_keyword_arguments;
            let steps = match is_positional {
                true if parameter.position == Parameter::KEYWORD_ONLY => continue,
                true => [parameter.default.map_or(filter, |_| Step::Defaulted(node)), Step::Element],
                false => [filter, step],
            };
            self.add_edge(ValueSource::Expression(spread, context), &steps, Gate::Open);
        }
        self.add_omitted_argument(node, parameter);
    }

    fn add_omitted_argument(&mut self, node: Node<'p>, parameter: &Parameter) {
        match parameter.default {
            Some(default) => self.add_expression(node.with_id(default), ContextId::NONE, Gate::Open),
            None => self.add_value(Value::Null),
        }
    }
}

/// Whether `function` is a method that takes one argument.
fn is_setter(function: Node) -> bool {
    function
        .as_function()
        .is_some_and(|method| method.class.is_some() && !method.is_constructor && method.parameters.len() == 1)
}
