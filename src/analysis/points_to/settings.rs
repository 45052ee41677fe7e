//! Where a value is a user's to choose, and what it is until they choose.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::{Expansion, Gate, Mode, Step, ValueSource};
use crate::analysis::bounds::Activation;
use crate::analysis::fixpoint::memoize;
use crate::analysis::models::{BuiltinModel, NameSet, get_package_name, is_compound, is_position};
use crate::analysis::value::{ContextId, Value};
use crate::index::{Node, Occurrence, Urgency};
use crate::syntax::ir::Expr;

/// For a key's name, its entry in a schema and the default there.
pub type SchemaTable<'p> = RefCell<FxHashMap<&'p str, Option<(Node<'p>, Option<Node<'p>>)>>>;

impl<'p> Expansion<'_, 'p> {
    /// Adds the value that a user gives the setting `key`.
    pub(super) fn add_setting(&mut self, key: Node<'p>) {
        self.add_gated_value(Value::UserProvided, Gate::Fixed(Activation::Setting, key));
    }

    /// Adds a setting that is absent by default.
    pub(super) fn add_unset(&mut self, key: Node<'p>) {
        self.add_value(Value::Null);
        self.add_setting(key);
    }

    pub(super) fn is_environment(&self, path: &str) -> bool {
        let mut names = path.rsplit('.');
        names.next().zip(names.next()).is_some_and(|(name, qualifier)| {
            self.analysis().builtins.environment_objects.contains_qualified(qualifier, name)
        })
    }

    /// Adds `value` where it is present, and `default` where it is null.
    pub(super) fn add_with_default(&mut self, value: Node<'p>, default: Node<'p>, context: ContextId) {
        let chain = std::iter::successors(Some(value), |link| link.callee()?.receiver());
        let mut keys = chain.filter_map(|link| match link.expr() {
            Expr::Member(..) => Some(link),
            _ => link.items().next().filter(|key| key.text().is_some()),
        });
        let filter = keys.next().map_or(Step::NonNull, |key| self.get_default_filter(key, default));
        self.add_edge(ValueSource::Expression(value, context), &[filter], Gate::Open);
        let first_edge = self.edges.len();
        self.add_callback_result(default, context);
        self.edges[first_edge..].iter_mut().for_each(|(_, gate)| *gate = Gate::Null(value, context));
    }

    /// A key that is read with a fixed boolean default is a setting, whatever it is read from.
    pub(super) fn get_default_filter(&self, key: Node<'p>, default: Node<'p>) -> Step<'p> {
        let is_flag = matches!(default.expr(), Expr::Bool(_)) && !self.library.is_peer_field(key.word());
        if is_flag { Step::Defaulted(key) } else { Step::NonNull }
    }

    /// Reads the member `name` of what a user or an application provides.
    pub(super) fn read_user_member(&mut self, name: &'p str, step: Step<'p>, is_called: bool) {
        let (node, declaration) = match step {
            Step::Field { node, declaration, .. } => (Some(node), declaration),
            _ => (None, None),
        };
        let is_required = declaration.is_some_and(|declaration| !is_optional(declaration));
        let is_always_present = is_called && declaration.is_none()
            || is_position(name)
            || self.analysis().builtins.length_members.contains(name);
        if self.mode == Mode::Types || is_required || is_always_present || self.library.is_peer_field(name) {
            return self.add_value(Value::UserProvided);
        }
        match declaration.and_then(Node::written_target).or(node) {
            Some(key) if !self.add_schema_default(key, name) => self.add_unset(key),
            Some(_) => {}
            None => {
                self.add_value(Value::Null);
                self.add_gated_value(Value::UserProvided, Gate::Option);
            }
        }
    }

    /// Reads the member `name` of run-time input, which is a setting if a schema or an interface declares it as a switch.
    pub(super) fn read_input_member(&mut self, name: &'p str, step: Step<'p>) {
        let Step::Field { node, declaration, .. } = step else { return self.add_value(Value::RuntimeInput) };
        let is_method = node.as_callee().is_some() && declaration.is_none();
        if self.mode == Mode::Types || is_method || self.library.is_peer_field(name) {
            return self.add_value(Value::RuntimeInput);
        }
        // Input is data, so an optional callback can only come from a record that the program builds.
        let is_callback = |ty| {
            (!self.is_data_type(ty) && !self.is_boolean_type(ty))
                || (self.analysis().is_library && self.has_callback_member(ty))
        };
        if let Some(field) =
            declaration.filter(|field| is_optional(*field) && field.written_type().is_some_and(is_callback))
        {
            for entry in self.analysis().call_graph().find_supplying_entries(field) {
                self.add_expression(entry.node, ContextId::NONE, entry.into());
            }
            return self.add_value(Value::Null);
        }
        if self.add_schema_default(node, name) {
            return;
        }
        // An optional section of flags is absent until a user writes it.
        let is_flag = |field: Node<'p>| field.written_type().is_some_and(|ty| self.is_boolean_type(ty));
        let reads_flag =
            matches!(self.find_next_access(), Some(Step::Field { declaration: Some(field), .. }) if is_flag(field));
        if let Some(key) =
            declaration.filter(|section| reads_flag && is_optional(*section)).and_then(Node::written_target)
        {
            return self.add_unset(key);
        }
        let builtins = self.analysis().builtins;
        let copied_to = self.path.iter().find_map(|step| {
            if let Step::Flag(key) = step { Some(*key).filter(|key| key.word() == name) } else { None }
        });
        match copied_to.or(declaration.filter(|field| self.is_optional_flag(*field)).and_then(Node::written_target)) {
            Some(key) => self.add_unset(key),
            None if builtins.unset_members.matches(node) => self.add_unset(node),
            None => self.add_value(Value::RuntimeInput),
        }
    }

    pub(super) fn is_optional_flag(&self, field: Node<'p>) -> bool {
        is_optional(field) && field.written_type().is_some_and(|ty| self.is_boolean_type(ty))
    }

    /// Whether `ty` is neither a flag nor a callback.
    pub(super) fn is_data_type(&self, ty: Node<'p>) -> bool {
        let is_callable = |ty: Node| matches!(ty.expr(), Expr::Type(ty) if ty.callable);
        let mut aliases = ty
            .children()
            .flat_map(|part| self.analysis().resolver.find_definitions(part))
            .filter_map(Node::written_value);
        !self.is_boolean_type(ty) && !is_callable(ty) && !aliases.any(is_callable)
    }

    /// Whether `ty` names an interface that requires a function, itself or in one of its fields.
    fn has_callback_member(&self, ty: Node<'p>) -> bool {
        let list_members = |ty: Node<'p>| -> Vec<_> {
            let types = self.analysis().resolver.resolve_type(ty);
            let shapes = types.iter().filter_map(Value::as_class).filter(|shape| shape.is_interface());
            let members = shapes.flat_map(Node::members);
            members.filter(|member| !is_optional(*member)).collect()
        };
        let is_function = |member: Node<'p>| {
            member.written_value().is_some_and(|value| value.as_function().is_some())
                || member.written_type().is_some_and(|ty| matches!(ty.expr(), Expr::Type(ty) if ty.callable))
        };
        let members = list_members(ty);
        let nested = members.iter().filter_map(|member| member.written_type()).flat_map(list_members);
        members.iter().copied().chain(nested).any(is_function)
    }

    pub(super) fn is_boolean_type(&self, ty: Node<'p>) -> bool {
        ty.children().next().is_some()
            && ty.children().all(|part| self.analysis().builtins.boolean_types.contains(part.word()))
    }

    /// Adds the default that the program's one schema for the key `name` gives it. Returns whether there is one.
    fn add_schema_default(&mut self, near: Node<'p>, name: &'p str) -> bool {
        let (index, builtins) = (self.analysis().index, self.analysis().builtins);
        let find_schema = || {
            let mut files = index.find_candidate_files(name);
            files.retain(|file| file.language == near.file.language && index.may_write(file, name));
            files.retain(|file| {
                builtins
                    .schema_default_methods
                    .iter()
                    .chain(builtins.schema_optional_methods.iter())
                    .any(|method| index.may_contain(file, method))
            });
            let filter = |text: Occurrence| may_have_schema(text.after, &builtins.default_keys);
            files.retain(|file| index.may_have_mention(file, name, &filter));
            index.prefetch_mentions(&files, name, |text| text.may_be_written(), Urgency::Certain);
            let schemas =
                files.into_iter().flat_map(|file| index.filter_mentions(file, name, &filter)).filter_map(|key| {
                    let (_, schema) = key.parent()?.entry().filter(|(own, _)| *own == key)?;
                    let chain = std::iter::successors(Some(schema), |link| link.callee()?.receiver());
                    let find_link = |methods: &NameSet| chain.clone().find(|link| methods.matches_call(*link));
                    let chained = find_link(&builtins.schema_default_methods).and_then(|call| call.items().next());
                    let default = chained.or_else(|| find_keyword(schema, &builtins.default_keys));
                    let is_optional = find_link(&builtins.schema_optional_methods).is_some()
                        && (chain
                            .clone()
                            .filter_map(Node::callee)
                            .any(|ty| builtins.boolean_types.contains(ty.word()))
                            || is_in_settings_schema(key, builtins));
                    let is_literal = |default: Node| matches!(default.expr(), Expr::Bool(_) | Expr::StringLiteral(_));
                    default.map_or(is_optional, is_literal).then_some((key, default))
                });
            let schemas: Vec<_> = schemas.collect();
            let spell = |(_, default): &(Node, Option<Node>)| default.map(|default| format!("{:?}", default.expr()));
            schemas.first().copied().filter(|first| schemas.iter().all(|other| spell(other) == spell(first)))
        };
        if !is_compound(name) || builtins.schema_default_methods.is_empty() {
            return false;
        }
        let Some((key, default)) = memoize(&self.points_to.tables.schema_defaults, name, find_schema) else {
            return false;
        };
        self.add_edge(
            default
                .map_or(ValueSource::Value(Value::Null), |default| ValueSource::Expression(default, ContextId::NONE)),
            &[],
            Gate::Open,
        );
        self.add_setting(key);
        true
    }

    /// Adds the value that the declaration `field` gives a new instance of `class`, and what a user may give it.
    pub(super) fn add_initial_value(&mut self, class: Node<'p>, field: Node<'p>) {
        let (Some(write), Some(name)) = (field.as_write(), field.written_target()) else { return };
        let builtins = self.analysis().builtins;
        let first_edge = self.edges.len();
        let attributes: Vec<_> = field.with_ids(&write.decorators).collect();
        let mut attribute_words = attributes.iter().flat_map(|attribute| attribute.items()).map(Node::word);
        if attribute_words.any(|word| builtins.input_attributes.contains(word)) {
            return self.add_value(Value::RuntimeInput);
        }
        // A private field's initialiser is a default only where reflection can replace it.
        let is_internal =
            write.is_private && write.value.is_some() && !field.language().runtime_semantics().has_field_injection;
        let is_settings = field.written_type().is_some()
            && !is_internal
            && (self.is_settings_class(class)
                || has_decorator(attributes.iter().copied(), &builtins.settings_decorators));
        let ty = field.written_type();
        let is_flag = ty.is_some_and(|ty| !ty.is_optional_type() && self.is_boolean_type(ty));
        let descriptor = field.written_value().filter(|value| builtins.field_functions.matches_call(*value));
        let find_option = |keys| descriptor.iter().chain(&attributes).find_map(|options| find_keyword(*options, keys));
        let positional = descriptor.and_then(|call| call.items().next()).filter(|item| item.entry().is_none());
        if let Some(factory) = find_option(&builtins.default_factory_keys) {
            self.add_factory_result(factory);
        } else if let Some(default) = find_option(&builtins.default_keys)
            .or(positional)
            .or(field.written_value().filter(|_| descriptor.is_none()))
        {
            self.add_expression(default, ContextId::NONE, Gate::Open);
        } else if is_optional(field) && (is_settings || write.optional || self.has_zero_values(class, field))
            || (ty.is_none() && descriptor.is_none())
        {
            self.add_value(Value::Null);
        } else if self.has_zero_values(class, field) {
            self.add_zero_value(ty, is_flag);
        }
        let is_computed =
            find_option(&builtins.initializer_keys).is_some_and(|flag| matches!(flag.expr(), Expr::Bool(false)));
        if !is_settings || is_computed || self.mode == Mode::Types {
            return;
        }
        if self.edges.len() == first_edge || (self.library.is_peer_field(name.word()) && !is_flag) {
            self.add_value(Value::RuntimeInput);
        } else {
            self.add_setting(name);
        }
    }

    fn add_zero_value(&mut self, ty: Option<Node<'p>>, is_flag: bool) {
        let types = ty.map(|ty| self.analysis().resolver.resolve_type(ty)).unwrap_or_default();
        let members = types.iter().filter_map(Value::as_class).map(Node::members);
        let is_marked = |variant: &Node| {
            variant.as_write().is_some_and(|write| {
                write.is_variant
                    && variant
                        .with_ids(&write.decorators)
                        .any(|mark| self.analysis().builtins.zero_value_decorators.matches(mark))
            })
        };
        self.add_value(match members.flatten().find(is_marked) {
            _ if is_flag => Value::Bool(false),
            Some(variant) => Value::String(variant.written_name(), Some(variant)),
            None => Value::RuntimeInput,
        });
    }

    /// Whether [`Self::add_initial_value`] gives `field` a value.
    pub(super) fn has_initial_value(&self, class: Node<'p>, field: Node<'p>) -> bool {
        self.is_settings_class(class) || field.as_write().is_some_and(|write| write.optional)
    }

    /// Adds the result of a default factory: a function, a class, or a string that names a function in the file.
    fn add_factory_result(&mut self, factory: Node<'p>) {
        let named = factory.text().and_then(|name| factory.find_global_writes(name).next());
        for value in self.points_to.get_values(named.and_then(Node::written_value).unwrap_or(factory)).iter() {
            match value {
                Value::Function(function, closure) => self.add_results(*function, None, *closure),
                Value::Class(class) => self.add_value(Value::Instance(*class)),
                _ if self.analysis().builtins.container_constructors.matches(factory) => {
                    self.add_value(Value::Container(factory, ContextId::NONE))
                }
                _ => self.add_value(Value::RuntimeInput),
            }
        }
    }

    /// Whether a decorator of `field` or of `class` gives an omitted field the zero value of its type.
    fn has_zero_values(&self, class: Node<'p>, field: Node<'p>) -> bool {
        let own = field.field_decorators();
        has_decorator(own.chain(class.class_decorators()), &self.analysis().builtins.zero_value_decorators)
    }

    /// Whether users or applications fill `class` in: it is a validated model, a deserialised type or a library's record.
    fn is_settings_class(&self, class: Node<'p>) -> bool {
        let (resolver, builtins) = (&self.analysis().resolver, self.analysis().builtins);
        let is_built_from_mapping = || {
            let reads = class.assignment_target().into_iter().flat_map(Node::variable_reads);
            let uses = reads.chain(class.find_self_calls().into_iter().filter(|node| node.is_this()));
            uses.filter_map(Node::as_callee).flat_map(Node::items).any(|item| item.is_spread())
        };
        let is_public = || self.analysis().entry_points().is_public_api(class);
        // A variant is parsed wherever its enum is.
        let variant = class.parent().filter(|write| write.as_write().is_some_and(|write| write.is_variant));
        let owner = variant.and_then(Node::enclosing_class).unwrap_or(class);
        has_decorator(owner.class_decorators(), &builtins.settings_decorators)
            || (has_decorator(class.class_decorators(), &builtins.record_decorators)
                && (is_public() || is_built_from_mapping()))
            || resolver
                .get_external_bases(class)
                .iter()
                .any(|base| builtins.settings_packages.contains(get_package_name(base)))
    }
}

/// Whether the path of `key`, or the name of the variable that holds its schema, has one of the `settings_words`.
fn is_in_settings_schema(key: Node, builtins: &BuiltinModel) -> bool {
    let names = key.ancestors().map(Node::written_name).chain([key.path()]);
    names.map(str::to_lowercase).any(|name| builtins.settings_words.iter().any(|word| name.contains(word)))
}

/// Whether one of `decorators`, its callee or one of its arguments is in `names`.
fn has_decorator<'p>(decorators: impl Iterator<Item = Node<'p>>, names: &NameSet) -> bool {
    let mut parts = decorators.flat_map(|decorator| decorator.items().chain(decorator.callee()).chain([decorator]));
    parts.any(|part| names.contains(part.word()))
}

fn is_optional(field: Node) -> bool {
    field.as_write().is_some_and(|write| write.optional) || field.written_type().is_some_and(Node::is_optional_type)
}

/// The value that a call or a record gives one of `keys`.
fn find_keyword<'p>(node: Node<'p>, keys: &NameSet) -> Option<Node<'p>> {
    node.items().filter_map(Node::entry).find(|(key, _)| keys.contains(key.word())).map(|(_, value)| value)
}

/// False only if the text `after` a key gives it no value, or one that is neither a call nor a record with a default.
fn may_have_schema(after: &[u8], default_keys: &NameSet) -> bool {
    let key_end = after.iter().take_while(|byte| b"\"'`] \t".contains(byte)).count();
    let is_plain = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.?!| \t\"'".contains(byte);
    match after[key_end..].strip_prefix(b":").map(<[u8]>::trim_ascii_start) {
        Some([b'{', record @ ..]) => may_have_key(record, default_keys),
        Some(value) => value.iter().find(|byte| !is_plain(byte)).is_none_or(|end| !b",;})".contains(end)),
        None => false,
    }
}

/// False only if the record that `text` continues ends, outside any string, before each of `keys`.
fn may_have_key(text: &[u8], keys: &NameSet) -> bool {
    const MAX_RECORD_LENGTH: usize = 4096;
    let mut depth = 0;
    let end = text.iter().take(MAX_RECORD_LENGTH).position(|byte| {
        depth += i32::from(*byte == b'{') - i32::from(*byte == b'}');
        depth < 0
    });
    let is_open = |record: &[u8], quote: &u8| memchr::memchr_iter(*quote, record).count() % 2 == 1;
    end.map(|end| &text[..end]).is_none_or(|record| {
        keys.iter().any(|key| memchr::memmem::find(record, key.as_bytes()).is_some())
            || b"\"'`".iter().any(|quote| is_open(record, quote))
    })
}
