//! Reads from values: the fields of classes with all their writes, the entries of records, and external members.

use super::{Expansion, Gate, Mode, Step, ValueSource};
use crate::analysis::Analysis;
use crate::analysis::models::is_position;
use crate::analysis::resolve::{Binding, find_own_members};
use crate::analysis::value::{ContextId, Value};
use crate::analysis::variables::{find_aliases, find_stores};
use crate::index::Node;
use crate::paths::get_file_name;
use crate::syntax::ir::Expr;

impl<'p> Expansion<'_, 'p> {
    /// Applies the last step of the path to `value`.
    pub(super) fn apply_step(&mut self, value: Value<'p>) {
        let Some(step) = self.path.pop() else { return };
        match (step, &value) {
            (Step::Truth(truth), _) if !value.can_be(truth) => {}
            (Step::NonNull | Step::Defaulted(_) | Step::Element, Value::Null) => {}
            (Step::Defaulted(key), Value::RuntimeInput | Value::External(..) | Value::UserProvided) => {
                self.add_setting(key)
            }
            (Step::Element, Value::Container(container, context)) => self.add_elements(*container, *context),
            (Step::Element, Value::String(..)) => self.add_value(Value::RuntimeInput),
            (Step::Field { name, .. } | Step::Argument(name), _) => self.read_member(value, name, step),
            _ => self.add_value(value),
        }
    }

    fn add_elements(&mut self, container: Node<'p>, context: ContextId) {
        for item in container.items() {
            let steps = if item.is_spread() { &[Step::Element][..] } else { &[] };
            self.add_edge(ValueSource::Expression(item, context), steps, Gate::Local(item, context));
        }
        let holder = container.assignment_target().filter(|_| container.items().next().is_none());
        if holder.is_some_and(|holder| self.is_filled_through_alias(holder)) {
            self.add_value(Value::RuntimeInput);
        }
    }

    /// Whether the empty container in `holder` has no store or replacement in sight, and code elsewhere can reach it.
    fn is_filled_through_alias(&self, holder: Node<'p>) -> bool {
        let Analysis { index, builtins, .. } = self.analysis();
        let is_replaced = holder.variable().is_none()
            && find_aliases(holder)
                .filter_map(Node::assigned_value)
                .any(|value| value.receiver().is_some() || value.variable().is_some());
        let is_only_iterated = |mention: &Node<'p>| {
            let is_iteration = |access: Node<'p>| {
                let sets = [&builtins.callback_methods, &builtins.mapping_methods];
                matches!(access.expr(), Expr::Element(_)) || sets.iter().any(|set| set.contains(access.word()))
            };
            *mention == holder || mention.as_target().is_some() || mention.parent().is_some_and(is_iteration)
        };
        let is_confined = || {
            index.find_mentions(holder.file, holder.word()).iter().all(is_only_iterated)
                && (holder.variable().is_some_and(|variable| !variable.exported)
                    || index.find_candidate_files(holder.word()).len() == 1)
        };
        find_stores(holder, builtins).is_empty() && !is_replaced && !is_confined()
    }

    fn read_member(&mut self, value: Value<'p>, name: &'p str, step: Step<'p>) {
        let (resolver, builtins) = (&self.analysis().resolver, self.analysis().builtins);
        let access = if let Step::Field { node, .. } = step { Some(node) } else { None };
        let is_called = access.is_some_and(|access| access.as_callee().is_some() && access.word() == name);
        match value {
            Value::Class(class) | Value::Instance(class) => {
                let is_declared = !resolver.find_members(class, name).is_empty();
                // An inherited or derived function of a class, such as a default or a validator, builds an instance.
                let is_factory = is_called && matches!(value, Value::Class(_));
                if !is_declared && (is_position(name) || is_factory) {
                    self.add_value(Value::Instance(class));
                } else if !is_declared
                    && matches!(value, Value::Instance(_))
                    && let Some(delegate) = self.find_delegate(class)
                {
                    self.add_edge(ValueSource::Expression(delegate, ContextId::NONE), &[step], Gate::Open);
                } else if class.is_interface() && matches!(value, Value::Instance(_)) {
                    self.read_input_member(name, step);
                } else {
                    self.add_edge(ValueSource::Member(class, name, is_called), &[], Gate::Open);
                    if matches!(value, Value::Instance(_))
                        && self.mode != Mode::Types
                        && self.is_input_field(class, name)
                    {
                        self.add_value(Value::RuntimeInput);
                    }
                }
            }
            Value::Container(..) if builtins.length_members.contains(name) => self.add_value(Value::RuntimeInput),
            Value::Container(list, context) if is_position(name) && !matches!(list.expr(), Expr::Record(_)) => {
                match find_positional_item(list, name) {
                    Some(item) => self.add_expression(item, context, Gate::Open),
                    None => self.add_elements(list, context),
                }
            }
            Value::Container(record, context) => {
                if !self.add_entries(record, name, step, context) {
                    let is_builtin = is_called && builtins.is_builtin_method(name);
                    self.add_value(if is_builtin { Value::RuntimeInput } else { Value::Null });
                }
            }
            Value::Module(module) if builtins.manifest_modules.contains_package_of(get_file_name(&module.path)) => {
                match access {
                    Some(access) if name == "name" => self.add_package_name(&module.path, access),
                    _ if name == "default" => self.add_value(Value::Module(module)),
                    _ => self.add_value(Value::RuntimeInput),
                }
            }
            Value::Module(module) => {
                let bindings = access.map(|access| resolver.resolve_member(access, &Binding::Module(module), name));
                match bindings.filter(|bindings| !bindings.is_empty()) {
                    Some(bindings) => self.add_bindings(&bindings),
                    None => self.add_value(Value::RuntimeInput),
                }
            }
            Value::Modelled(_) if is_position(name) => self.add_value(value),
            Value::Modelled(role) => {
                self.add_value(self.library.resolve_member(Some(role), name).unwrap_or(Value::RuntimeInput));
            }
            Value::External(path, _) if self.is_environment(&path) && !is_called => {
                access.into_iter().for_each(|access| self.add_unset(access));
            }
            Value::External(path, call) => self.read_external_member(&path, call, name, step),
            Value::UserProvided => self.read_user_member(name, step, is_called),
            Value::Null => self.add_value(Value::Null),
            Value::Function(function, _)
                if is_called && function.language().runtime_semantics().has_functional_interfaces =>
            {
                self.add_value(value)
            }
            Value::Unknown(_) => self.add_value(value),
            _ => self.read_input_member(name, step),
        }
    }

    /// The object from which the fallback getter of `class` reads each member that `class` lacks.
    fn find_delegate(&self, class: Node<'p>) -> Option<Node<'p>> {
        let Analysis { resolver, builtins, .. } = self.analysis();
        let getter =
            builtins.fallback_getters.iter().find_map(|name| resolver.find_members(class, name).first().copied())?;
        let exits = getter.written_value()?.descendants().filter(|exit| exit.is_return());
        exits.flat_map(Node::children).find(|result| matches!(result.expr(), Expr::Index(..)))?.receiver()
    }

    /// Adds the name of the package that holds `path`, which `node` asks for.
    pub(super) fn add_package_name(&mut self, path: &str, node: Node<'p>) {
        let index = self.analysis().index;
        let name = index
            .manifests
            .find_nearest_package(path, node.language().ecosystem())
            .and_then(|package| package.name.as_deref());
        self.add_value(name.map_or(Value::RuntimeInput, |name| Value::String(name, None)));
    }

    /// Whether `name` is a data field that parsed input may fill, because `class` is only the type of a record.
    fn is_input_field(&self, class: Node<'p>, name: &'p str) -> bool {
        let get_type = |write: &Node<'p>| {
            let parameter =
                write.written_value()?.variable_writes().find_map(|own| own.written_value()?.as_parameter())?;
            Some(write.with_id(parameter.ty?))
        };
        is_record_type(class)
            && self
                .analysis()
                .call_graph()
                .find_own_writes(class, name)
                .iter()
                .filter_map(get_type)
                .any(|ty| self.is_data_type(ty))
    }

    /// Adds what a record, or the keywords of a call, hold under `name`. Returns whether the key is always present.
    pub(super) fn add_entries(&mut self, record: Node<'p>, name: &'p str, step: Step<'p>, context: ContextId) -> bool {
        let points_to = self.points_to;
        let is_named =
            |key: &Node<'p>| key.text().map_or_else(|| points_to.get_strings(*key).contains(&name), |key| key == name);
        let entry = record.items().filter_map(Node::entry).rfind(|(key, _)| is_named(key));
        // What is spread over a fixed default is a user's settings.
        let first_spread = record
            .items()
            .next()
            .filter(|item| item.is_spread() && record.items().count() > 1 && self.mode != Mode::Types);
        let bases = first_spread
            .into_iter()
            .flat_map(Node::children)
            .flat_map(|base| self.analysis().resolver.find_definitions(base));
        let base_entries = bases.filter_map(Node::written_value).flat_map(Node::items).filter_map(Node::entry);
        let filter = match entry.into_iter().chain(base_entries.filter(|(key, _)| key.word() == name)).next() {
            Some((key, value)) if matches!(value.expr(), Expr::Bool(_)) => Step::Defaulted(key),
            _ => Step::NonNull,
        };
        entry.into_iter().for_each(|(_, value)| self.add_expression(value, context, Gate::Open));
        let is_mapping = |spread: Node| !spread.children().any(|list| matches!(list.expr(), Expr::List(_)));
        let spreads = record.items().filter(|item| item.is_spread() && is_mapping(*item));
        let spreads: Vec<_> = spreads.filter(|spread| entry.is_none_or(|(key, _)| spread.id > key.id)).collect();
        // A single spread passes absence on. Otherwise another source may give the key.
        let is_sole_source = entry.is_none() && spreads.len() == 1;
        for spread in &spreads {
            let steps = if is_sole_source { &[step][..] } else { &[filter, step] };
            self.add_edge(ValueSource::Expression(*spread, context), steps, Gate::Open);
        }
        let computed = record.items().filter_map(Node::entry).filter(|(key, _)| key.text().is_none());
        for (key, value) in computed.filter(|(key, _)| entry.is_none() && points_to.get_strings(*key).is_empty()) {
            self.add_expression(value, context, Gate::Local(key, context));
        }
        entry.is_some() || is_sole_source
    }

    fn read_external_member(&mut self, path: &str, call: Option<(Node<'p>, ContextId)>, name: &'p str, step: Step<'p>) {
        let is_argument = matches!(step, Step::Argument(_));
        if let Some((call, context)) = call {
            // A builder's methods set the fields that they are named after.
            let is_chained = !path.is_empty() && path.trim_end_matches("()").contains("()");
            let receiver = call.callee().and_then(Node::receiver).filter(|_| is_chained);
            let method = call.callee().map_or("", Node::word);
            let is_setter = receiver.is_some()
                && self
                    .analysis()
                    .builtins
                    .setter_prefixes
                    .iter()
                    .any(|prefix| method.strip_prefix(prefix.as_str()) == Some(name));
            let position = if is_setter { Some("0") } else { (is_argument && receiver.is_none()).then_some(name) };
            if let Some(argument) = position.and_then(|position| find_positional_item(call, position)) {
                return self.add_expression(argument, context, Gate::Open);
            }
            let has_keyword = call.items().filter_map(Node::entry).any(|(key, _)| key.text() == Some(name));
            if (has_keyword || (is_argument && !is_position(name))) && self.add_entries(call, name, step, context) {
                return;
            }
            // A call that only passes a list on has that list's positions.
            let spread = call
                .items()
                .next()
                .filter(|item| item.is_spread() && !call.language().runtime_semantics().has_keyword_arguments);
            if let Some(spread) = spread.filter(|_| is_argument && is_position(name)) {
                return self.add_edge(ValueSource::Expression(spread, context), &[step], Gate::Open);
            }
            if is_argument {
                return match receiver {
                    Some(receiver) => self.add_edge(ValueSource::Expression(receiver, context), &[step], Gate::Open),
                    None if path.is_empty() || self.library.owns(path) => self.add_value(Value::Null),
                    None => self.add_value(Value::RuntimeInput),
                };
            }
        }
        match step {
            _ if is_position(name) => self.add_value(Value::External(path.into(), None)),
            Step::Field { declaration, .. }
                if declaration.is_some() || matches!(self.path.last(), Some(Step::Flag(_))) =>
            {
                self.read_input_member(name, step)
            }
            _ if self.analysis().builtins.is_standard(path) && path.ends_with(')') => {
                self.read_input_member(name, step)
            }
            _ => self.add_external(format!("{path}.{name}").into(), None),
        }
    }

    pub(super) fn add_method(&mut self, method: Node<'p>) {
        if method.is_getter() {
            self.add_results(method, None, ContextId::NONE);
        } else {
            self.add_value(Value::Function(method, ContextId::NONE));
        }
    }

    pub(super) fn expand_member(&mut self, class: Node<'p>, name: &'p str, is_called: bool) {
        let resolver = &self.analysis().resolver;
        let declarations = resolver.find_members(class, name);
        let get_method = |member: &Node<'p>| member.written_value().filter(|value| value.as_function().is_some());
        let field = declarations.iter().copied().find(|member| get_method(member).is_none());
        let nearest_class = declarations.first().and_then(|member| member.enclosing_class());
        let methods =
            declarations.iter().filter(|member| member.enclosing_class() == nearest_class).filter_map(get_method);
        let is_shadowed = !is_called && field.is_some_and(|field| field.enclosing_class() == nearest_class);
        let methods: Vec<_> = methods.filter(|_| !is_shadowed).collect();
        if let Some(getter) = methods.iter().find(|method| method.is_getter()) {
            return self.add_method(*getter);
        }
        methods.iter().for_each(|method| self.add_method(*method));
        if !methods.is_empty() {
            return;
        }
        let declared = field.and_then(Node::as_write);
        if let Some(variant) = field.filter(|_| declared.is_some_and(|write| write.is_variant && write.value.is_none()))
        {
            return self.add_value(Value::String(name, Some(variant)));
        }
        let is_required = declared.is_some_and(|write| !write.optional && write.value.is_none());
        let is_constant = field.and_then(Node::written_value).is_some_and(|value| value.text().is_some());
        if !is_constant && self.apply_annotation(field.and_then(Node::written_type), is_required) {
            return;
        }
        let writes = self.analysis().call_graph().find_own_writes(class, name);
        if field.is_none() && self.apply_annotation(writes.iter().find_map(|write| write.written_type()), false) {
            return;
        }
        if field.is_none() && writes.is_empty() {
            let roles = resolver.get_roles(&Value::Instance(class));
            let inherited = roles.into_iter().find_map(|role| self.library.resolve_member(Some(role), name));
            return self.add_value(inherited.unwrap_or(Value::RuntimeInput));
        }
        field.into_iter().for_each(|field| self.add_initial_value(class, field));
        for (write, value) in writes.iter().filter_map(|write| Some((*write, write.written_value()?))) {
            let is_initializer = write.enclosing_function().is_some_and(Node::is_constructor);
            let gate = if is_initializer { Gate::Local(write, ContextId::NONE) } else { Gate::Remote(write) };
            self.add_expression(value, ContextId::NONE, gate);
        }
        let holders = field.into_iter().chain(writes.iter().copied()).filter_map(Node::written_target);
        holders.take(1).for_each(|holder| self.add_stores(holder, ContextId::NONE));
        let mut values = field.iter().chain(&writes).filter_map(|write| write.written_value());
        if self.mode != Mode::Types || values.all(|value| matches!(value.expr(), Expr::Null)) {
            self.add_edge(ValueSource::ExternalWrites(class, name), &[], Gate::Open);
        }
    }

    /// Adds what code outside `class` assigns to the field `name`, passes to build the class, or declares in a subclass.
    pub(super) fn expand_external_writes(&mut self, class: Node<'p>, name: &'p str) {
        let (resolver, call_graph) = (&self.analysis().resolver, self.analysis().call_graph());
        for write in call_graph.find_external_writes(class, name) {
            let Some(value) = write.node.written_value() else { continue };
            if write.is_resolved() || self.mode != Mode::Types {
                self.add_expression(value, ContextId::NONE, write.into());
            }
        }
        let Some(field) = resolver.find_members(class, name).first().copied() else { return };
        let declaring_class = field.enclosing_class().unwrap_or(class);
        let is_left_to_subclasses =
            field.written_value().is_some() || call_graph.find_own_writes(class, name).is_empty();
        if !class.language().runtime_semantics().has_impl_blocks && is_left_to_subclasses {
            for subclass in resolver.find_subclasses(class).iter() {
                find_own_members(*subclass, name).for_each(|member| self.add_initial_value(*subclass, member));
            }
        }
        let has_constructor = !call_graph.find_constructors(class).is_empty();
        if has_constructor && !class.language().runtime_semantics().has_object_initializers {
            return;
        }
        let mut fields = declaring_class.members();
        let position = fields.position(|member| member == field).unwrap_or_default().to_string();
        let constructions = call_graph.find_constructions(class);
        for call in constructions.iter().copied() {
            let first_edge = self.edges.len();
            // Run-time input that replaces a field's default under the same key is a setting.
            let key = field.written_target().filter(|_| field.written_value().is_some() && self.mode != Mode::Types);
            let is_spread = call.items().any(|item| item.is_spread())
                && !call.items().filter_map(Node::entry).any(|(key, _)| key.word() == name);
            self.path.extend(key.map(if is_spread { Step::Defaulted } else { Step::Flag }));
            match find_positional_item(call, &position).filter(|_| !has_constructor) {
                Some(argument) => self.add_expression(argument, ContextId::NONE, Gate::Open),
                None => {
                    // A spread of the same class copies a value that the field already has.
                    let is_copy = |item: Node<'p>| {
                        self.points_to.get_values(item).iter().any(|value| value.as_class() == Some(class))
                    };
                    let has_keyword = call.items().filter_map(Node::entry).any(|(key, _)| key.text() == Some(name));
                    if has_keyword || !call.items().filter(|item| item.entry().is_none()).any(is_copy) {
                        self.add_entries(
                            call,
                            name,
                            Step::Field { name, node: field, declaration: None },
                            ContextId::NONE,
                        );
                    }
                }
            }
            self.path.truncate(self.path.len() - usize::from(key.is_some()));
            self.edges[first_edge..].iter_mut().for_each(|(_, gate)| *gate = Gate::Remote(call));
        }
        if constructions.is_empty()
            && field.written_value().is_none()
            && self.edges.is_empty()
            && !self.has_initial_value(class, field)
            && call_graph.find_own_writes(class, name).is_empty()
        {
            self.add_value(Value::RuntimeInput);
        }
    }
}

/// The item of a list, or the argument of a call, at the all-digit `position`.
pub(super) fn find_positional_item<'p>(list: Node<'p>, position: &str) -> Option<Node<'p>> {
    let mut items = list.items().take_while(|item| !matches!(item.expr(), Expr::Entry(..) | Expr::Spread(_)));
    items.nth(position.parse().ok()?)
}

/// Whether a plain record can stand for an instance of `class`, which has no methods.
fn is_record_type(class: Node) -> bool {
    let members = class.members();
    let mut functions = members.filter_map(Node::written_value).filter_map(Node::as_function);
    class.language().runtime_semantics().has_structural_types && functions.all(|function| function.is_constructor)
}
