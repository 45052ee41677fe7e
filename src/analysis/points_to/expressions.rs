//! The sources of each kind of expression.

use super::{Expansion, Gate, Mode, Step, ValueSource};
use crate::analysis::models::is_position;
use crate::analysis::resolve::Binding;
use crate::analysis::value::{ContextId, Value};
use crate::analysis::variables::StoreKey;
use crate::index::Node;
use crate::syntax::ir::Expr;

impl<'p> Expansion<'_, 'p> {
    pub(super) fn expand_expression(&mut self, node: Node<'p>, context: ContextId) {
        let context = if node.enclosing_function().is_some() { context } else { ContextId::NONE };
        let resolver = &self.analysis().resolver;
        let get_source = |id| ValueSource::Expression(node.with_id(id), context);
        match node.expr() {
            Expr::StringLiteral(text) => self.add_value(Value::String(text, Some(node))),
            Expr::Bool(value) => self.add_value(Value::Bool(*value)),
            Expr::Null => self.add_value(Value::Null),
            Expr::Function(_) => self.add_value(Value::Function(node, context)),
            Expr::Class(_) => self.add_value(Value::Class(node)),
            Expr::Record(_) | Expr::List(_) => self.add_value(Value::Container(node, context)),
            Expr::This(class) => self.add_value(Value::Instance(resolver.resolve_impl_target(node.with_id(*class)))),
            Expr::Super(class) => {
                for base in resolver.get_bases(node.with_id(*class)) {
                    let role = base.as_external_path().and_then(|path| self.library.resolve_path(path));
                    let instance = base.as_class().filter(|_| node.as_callee().is_none()).map(Value::Instance);
                    self.add_value(instance.or(role.filter(|_| node.as_callee().is_none())).unwrap_or(base));
                }
            }
            Expr::Throw(_) | Expr::Return(_) => {}
            Expr::Name(..) if node.variable().is_some() => self.expand_variable(node, context),
            Expr::Name(name, _) if let Some(class) = self.find_qualifier_owner(node, name) => {
                let step = Step::Field { name, node, declaration: None };
                self.add_edge(ValueSource::Value(Value::Instance(class)), &[step], Gate::Open);
            }
            Expr::Name(..) | Expr::Import(_) => self.add_bindings(&resolver.resolve(node)),
            Expr::Parameter(parameter) => self.expand_parameter(node, parameter, context),
            Expr::Member(receiver, name) => self.expand_access(node, node.with_id(*receiver), name, context),
            Expr::Index(receiver, key) => self.expand_index(node, node.with_id(*receiver), node.with_id(*key), context),
            Expr::Element(container) => self.add_edge(get_source(*container), &[Step::Element], Gate::Open),
            Expr::Call { .. } => self.expand_call(node, context),
            Expr::Type(_) => resolver.resolve_type(node).iter().for_each(|ty| self.add_value(ty.clone())),
            Expr::Conditional(branches) => {
                for branch in node.with_ids(branches) {
                    self.add_expression(branch, context, Gate::Local(branch, context));
                }
            }
            Expr::Entry(_, value) | Expr::Spread(value) => self.add_edge(get_source(*value), &[], Gate::Open),
            Expr::Cast(value, ty) => {
                if !self.apply_annotation(Some(node.with_id(*ty)), false) {
                    self.add_edge(get_source(*value), &[], Gate::Open);
                }
            }
            Expr::And(left, right) | Expr::Or(left, right) => {
                let is_and = matches!(node.expr(), Expr::And(..));
                if !is_and || (self.mode != Mode::Types && self.find_next_access().is_none()) {
                    self.add_edge(get_source(*left), &[Step::Truth(!is_and)], Gate::Open);
                }
                self.add_edge(get_source(*right), &[], Gate::Test(node.with_id(*left), is_and, context));
            }
            Expr::Coalesce(left, right) => self.add_with_default(node.with_id(*left), node.with_id(*right), context),
            Expr::Not(_) | Expr::Equals(..) | Expr::In(..) | Expr::InstanceOf(..) | Expr::Feature(_) => {
                self.add_test_result(node, true, context);
            }
            _ => self.add_value(Value::RuntimeInput),
        }
    }

    /// The class around the qualifier `node`, if another part or a base of that class has a member `name`.
    fn find_qualifier_owner(&self, node: Node<'p>, name: &'p str) -> Option<Node<'p>> {
        node.parent().filter(|member| {
            node.language().runtime_semantics().has_ambiguous_qualifiers && member.receiver() == Some(node)
        })?;
        let class = node.enclosing_function()?.enclosing_class()?;
        let member = *self.analysis().resolver.find_members(class, name).first()?;
        let is_value = member.written_value().and_then(Node::as_function).is_none_or(|function| function.is_getter);
        (is_value && member.enclosing_class() != Some(class)).then_some(class)
    }

    /// The static factory that `node` names, if `receiver` is a member with the name of its type, as in `Client Client`.
    fn find_static_factories(&self, node: Node<'p>, receiver: Node<'p>, name: &'p str) -> Vec<Binding<'p>> {
        let (resolver, builtins) = (&self.analysis().resolver, self.analysis().builtins);
        let is_factory = builtins.factory_prefixes.iter().any(|prefix| name.starts_with(prefix.as_str()))
            && receiver.variable().is_none()
            && receiver.receiver().is_none_or(|owner| owner.is_this());
        let Some(class) = is_factory.then(|| node.enclosing_class()).flatten() else { return Vec::new() };
        let members = resolver.find_members(class, receiver.word());
        let types = members.iter().filter_map(|member| member.written_type()).flat_map(Node::children);
        let bindings = types.filter(|ty| ty.word() == receiver.word()).flat_map(|ty| resolver.resolve(ty).to_vec());
        bindings.flat_map(|ty| resolver.resolve_member(node, &ty, name)).collect()
    }

    /// Adds `result` for when `test` holds, and its negation for when it does not.
    pub(super) fn add_test_result(&mut self, test: Node<'p>, result: bool, context: ContextId) {
        if self.mode == Mode::Types {
            return self.add_value(Value::RuntimeInput);
        }
        for holds in [true, false] {
            self.add_gated_value(Value::Bool(holds == result), Gate::Test(test, holds, context));
        }
    }

    pub(super) fn add_bindings(&mut self, bindings: &[Binding<'p>]) {
        for binding in bindings {
            match binding {
                Binding::Definition(write) => self.add_writes(&[*write], None, ContextId::NONE),
                Binding::Module(module) => self.add_value(Value::Module(module.clone())),
                Binding::External(path) => self.add_external(path.clone(), None),
                Binding::Unknown(gap) => self.add_value(Value::Unknown(*gap)),
            }
        }
    }

    pub(super) fn add_external(&mut self, path: std::rc::Rc<str>, call: Option<(Node<'p>, ContextId)>) {
        /// A longer path comes from a loop.
        const MAX_EXTERNAL_PATH_LENGTH: usize = 200;
        self.add_value(match self.library.resolve_path(&path) {
            Some(constant @ Value::String(..)) => constant,
            _ if path.len() > MAX_EXTERNAL_PATH_LENGTH => Value::RuntimeInput,
            _ => Value::External(path, call),
        });
    }

    fn expand_variable(&mut self, node: Node<'p>, context: ContextId) {
        let writes = node.as_target().map_or_else(|| self.analysis().get_reaching_writes(node), |write| [write].into());
        self.add_writes(&writes, Some(node), context);
    }

    /// Adds the values of `writes`, which are of one variable, and what is stored into that variable.
    fn add_writes(&mut self, writes: &[Node<'p>], reader: Option<Node<'p>>, context: ContextId) {
        let Some(target) = writes.first().and_then(|write| write.written_target()) else { return };
        let declarations = target.variable_writes();
        let is_constant = writes.iter().all(|write| {
            write
                .written_value()
                .is_some_and(|value| matches!(value.expr(), Expr::StringLiteral(_) | Expr::Record(_) | Expr::List(_)))
        });
        let ty = declarations
            .take(2)
            .find_map(Node::written_type)
            .filter(|ty| !is_constant || !self.analysis().resolver.get_instances(*ty).is_empty());
        if self.apply_annotation(ty, false) {
            return;
        }
        for write in writes.iter().copied() {
            let function = write.enclosing_function();
            let is_local = reader.is_some_and(|reader| reader.enclosing_functions().any(|own| Some(own) == function));
            let gate = match write.written_value().map(Node::expr) {
                Some(Expr::Parameter(_)) => Gate::Open,
                _ if writes.len() == 1 && (is_local || function.is_none()) && reader.is_some() => Gate::Open,
                _ if is_local || function.is_none() => Gate::Local(write, context),
                _ => Gate::Remote(write),
            };
            match (write.written_value(), write.as_write()) {
                (_, Some(variant)) if variant.is_variant && variant.value.is_none() => {
                    self.add_value(Value::String(write.written_name(), Some(write)));
                }
                (Some(value), Some(alias))
                    if alias.is_alias
                        && value.as_function().is_none()
                        && !self.analysis().resolver.resolve(value).is_empty() =>
                {
                    self.add_bindings(&self.analysis().resolver.resolve(value));
                }
                (Some(value), _) => self.add_expression(value, context, gate),
                (None, _) => self.add_value(Value::Null),
            }
        }
        self.add_stores(target, context);
    }

    /// Adds what is stored into the container of `holder`, under the key that the path reads next.
    pub(super) fn add_stores(&mut self, holder: Node<'p>, context: ContextId) {
        let Some(access) = self.find_next_access() else { return };
        let name = match access {
            Step::Field { name, .. } | Step::Argument(name) if !is_position(name) => Some(name),
            _ => None,
        };
        let full_path = self.path.clone();
        let access_index = full_path.iter().rposition(|step| *step == access).unwrap_or_default();
        for store in self.analysis().get_stores(holder).iter() {
            let is_local =
                holder.variable().is_some() && store.site.enclosing_function() == holder.enclosing_function();
            let context = if is_local { context } else { ContextId::NONE };
            let gate = if is_local { Gate::Local(store.site, context) } else { Gate::Remote(store.site) };
            let is_match = match store.key {
                StoreKey::Name(key) => name.is_none_or(|name| name == key),
                StoreKey::Computed(key) => name.is_none_or(|name| self.points_to.get_strings(key).contains(&name)),
                StoreKey::None => name.is_none(),
                StoreKey::Merge => true,
            };
            self.path.truncate(access_index);
            let steps = if matches!(store.key, StoreKey::Merge) { &[Step::NonNull, access][..] } else { &[] };
            if is_match {
                self.add_edge(ValueSource::Expression(store.value, context), steps, gate);
            }
        }
        self.path = full_path;
    }

    /// Adds the member `name` of `receiver`, which `node` reads.
    pub(super) fn expand_access(&mut self, node: Node<'p>, receiver: Node<'p>, name: &'p str, context: ContextId) {
        if let Some(literal) = node.get_narrowed_node() {
            return self.add_value(Value::String(literal.word(), Some(literal)));
        }
        let resolver = &self.analysis().resolver;
        let factories = self.find_static_factories(node, receiver, name);
        if !factories.is_empty() {
            return self.add_bindings(&factories);
        }
        let receivers = self.points_to.get_values_in(receiver, context);
        let is_concrete = |value: &&Value<'p>| match value {
            Value::Instance(class) | Value::Class(class) => !class.is_interface() && !self.is_transparent(*class, name),
            Value::Module(_) | Value::Modelled(_) => true,
            _ => false,
        };
        let mut concrete: Vec<_> = receivers.iter().filter(is_concrete).cloned().collect();
        // Of the classes that one annotation names, those that declare the member are meant.
        let declares =
            |value: &Value<'p>| value.as_class().is_none_or(|class| !resolver.find_members(class, name).is_empty());
        if concrete.len() > 1 && concrete.iter().any(|value| value.as_class().is_some() && declares(value)) {
            concrete.retain(declares);
        }
        let interfaces = receivers.iter().filter_map(Value::as_class).filter(|class| class.is_interface());
        let declarations: Vec<_> =
            interfaces.filter_map(|class| resolver.find_members(class, name).first().copied()).collect();
        let declaration = declarations.first().copied();
        let step = Step::Field { name, node, declaration };
        let has_concrete = !concrete.is_empty();
        for value in concrete {
            self.add_edge(ValueSource::Value(value), &[step], Gate::Open);
        }
        let mut is_answered = has_concrete;
        for declaration in declarations {
            let is_required = declaration.as_write().is_some_and(|write| !write.optional);
            match declaration.written_value().filter(|value| value.as_function().is_some()) {
                Some(method) if is_required || self.mode == Mode::Types => {
                    self.add_method(method);
                    is_answered = true;
                }
                // An application's optional data is absent or present at run time. Only a schema makes it a setting.
                _ if self.mode == Mode::Presence
                    && !self.analysis().is_library
                    && self.find_next_access().is_none()
                    && declaration.written_type().is_some_and(|ty| self.is_data_type(ty)) =>
                {
                    self.read_input_member(name, step);
                    is_answered = true;
                }
                _ => is_answered |= self.apply_annotation(declaration.written_type(), is_required),
            }
        }
        if !is_answered {
            let is_typed = |value: &Value| matches!(value, Value::Instance(_));
            if self.mode == Mode::Types
                && !receivers.iter().any(is_typed)
                && receivers.iter().all(|value| !matches!(value, Value::Container(..)))
            {
                receivers
                    .iter()
                    .for_each(|value| self.add_edge(ValueSource::Value(value.clone()), &[step], Gate::Open));
            } else {
                let flag = declaration
                    .filter(|field| self.is_optional_flag(*field))
                    .and_then(Node::written_target)
                    .map(Step::Flag);
                self.add_edge(
                    ValueSource::Expression(receiver, context),
                    &Vec::from_iter(flag.into_iter().chain([step])),
                    Gate::Open,
                );
            }
        }
        if !has_concrete || receiver.variable().is_some() {
            self.add_stores(node, context);
        }
    }

    /// Whether reading `name` from an instance of `class` reads from a container of such instances.
    fn is_transparent(&self, class: Node<'p>, name: &'p str) -> bool {
        is_position(name) && self.mode != Mode::Types && self.analysis().resolver.find_members(class, name).is_empty()
    }

    pub(super) fn expand_index(&mut self, node: Node<'p>, receiver: Node<'p>, key: Node<'p>, context: ContextId) {
        let receivers = self.points_to.get_values_in(receiver, context);
        let is_generic = |value: &Value| matches!(value, Value::Class(_) | Value::External(_, None));
        if node.as_callee().is_some()
            && node.callee().is_none()
            && receivers.iter().any(is_generic)
            && key.text().is_none()
            && self.points_to.get_strings(key).is_empty()
        {
            return self.add_expression(receiver, context, Gate::Open);
        }
        let is_table = |value: &Value| match value {
            Value::Container(table, _) => table.items().any(|item| item.entry().is_some()),
            Value::Module(_) | Value::UserProvided => true,
            Value::External(path, _) => self.is_environment(path),
            _ => false,
        };
        let keys = receivers.iter().any(is_table).then(|| self.points_to.get_values_in(key, context));
        match keys.filter(|keys| !keys.is_empty() && keys.iter().all(Value::is_literal)) {
            Some(keys) if keys.len() == 1 || self.mode == Mode::Types => {
                for name in keys.iter().filter_map(Value::as_str) {
                    self.expand_access(node, receiver, name, context);
                }
            }
            _ if self.mode != Mode::Types && self.add_table_entries(&receivers, key, context) => {}
            _ => {
                self.add_edge(ValueSource::Expression(receiver, context), &[Step::Element], Gate::Open);
                let may_be_missing =
                    node.callee().is_some() || node.language().runtime_semantics().reads_missing_keys_as_zero;
                if self.mode != Mode::Types && may_be_missing {
                    self.add_value(Value::Null);
                }
            }
        }
    }

    /// Adds each entry of a literal table, gated by `key` having that entry's key.
    fn add_table_entries(&mut self, receivers: &[Value<'p>], key: Node<'p>, context: ContextId) -> bool {
        let [Value::Container(table, table_context)] = receivers else { return false };
        let entries: Option<Vec<_>> = table.items().map(Node::entry).collect();
        let Some(entries) = entries.filter(|entries| !entries.is_empty()) else { return false };
        for (entry_key, value) in entries {
            self.add_expression(value, *table_context, Gate::Equal(key, entry_key, context));
        }
        self.add_value(Value::Null);
        true
    }
}
