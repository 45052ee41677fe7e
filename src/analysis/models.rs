//! What the analysis knows of code outside the snapshot: standard libraries as data, and other libraries behind a trait.

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::value::Value;
use crate::index::Node;
use crate::paths::get_extension;
use crate::syntax::ir::Expr;

/// The meaning of the libraries that a read is about.
pub trait LibraryModel<'p> {
    /// Whether `module` belongs to one of them, even if the snapshot has a directory of that name.
    fn owns(&self, module: &str) -> bool;
    /// Whether `module` belongs to one of them, and a wildcard import of it may bind `name`.
    fn may_export(&self, module: &str, _name: &str) -> bool {
        self.owns(module)
    }
    /// The constant that an imported path is, or the role of what it builds or describes.
    fn resolve_path(&self, path: &str) -> Option<Value<'p>>;
    /// The value of the member `name` of a value with `role` or, with `None`, of any value.
    fn resolve_member(&self, role: Option<&str>, name: &str) -> Option<Value<'p>>;
    /// Whether the library may call a public method that a subclass of a class with `role` defines.
    fn calls_subclass_methods(&self, _role: &str) -> bool {
        true
    }

    /// Whether a field called `name` holds what a peer sent, so that its absence is no setting.
    fn is_peer_field(&self, name: &str) -> bool;
}

/// Names, each either `name` or `qualifier.name`.
#[derive(Debug, Default, Deserialize)]
#[serde(from = "Vec<String>")]
pub struct NameSet {
    plain: FxHashSet<String>,
    qualifiers: FxHashMap<String, Vec<String>>,
    qualified: Vec<String>,
}

impl From<Vec<String>> for NameSet {
    fn from(names: Vec<String>) -> Self {
        let mut set = Self::default();
        for name in names {
            set.qualified.extend(name.contains('.').then(|| name.clone()));
            match name.rsplit_once('.') {
                Some((qualifier, name)) => set.qualifiers.entry(name.into()).or_default().push(qualifier.into()),
                None => _ = set.plain.insert(name),
            }
        }
        set
    }
}

impl NameSet {
    pub fn contains(&self, name: &str) -> bool {
        self.plain.contains(name)
    }

    /// Whether the last one or two names of `node` are in the set.
    pub fn matches(&self, node: Node) -> bool {
        let qualifier = || {
            let receiver = node.receiver()?;
            Some(if let Expr::Import(module) = receiver.expr() { &**module } else { receiver.word() })
        };
        self.contains(node.word())
            || qualifier().is_some_and(|qualifier| self.contains_qualified(qualifier, node.word()))
    }

    /// Whether the set has the package of the external `path`, or a longer prefix of it.
    pub fn contains_package_of(&self, path: &str) -> bool {
        let is_prefix = |prefix: &String| {
            path.strip_prefix(prefix.as_str()).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '/']))
        };
        self.contains(get_package_name(path)) || self.qualified.iter().any(is_prefix)
    }

    pub fn contains_qualified(&self, qualifier: &str, name: &str) -> bool {
        self.qualifiers.get(name).is_some_and(|qualifiers| qualifiers.iter().any(|own| own == qualifier))
    }

    /// The unqualified names.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.plain.iter().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.plain.is_empty() && self.qualifiers.is_empty()
    }

    pub fn matches_call(&self, call: Node) -> bool {
        call.callee().is_some_and(|callee| self.matches(callee))
    }
}

/// Names whose meaning a language, its standard library or a common library fixes. `registry/models/common.toml`
/// explains each key.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BuiltinModel {
    pub standard_packages: NameSet,
    pub common_methods: NameSet,

    pub identity_methods: NameSet,
    pub element_methods: NameSet,
    pub lookup_methods: NameSet,
    pub default_methods: NameSet,
    pub mapping_methods: NameSet,
    pub callback_methods: NameSet,
    pub lock_methods: NameSet,
    pub insert_methods: NameSet,
    pub merge_methods: NameSet,
    pub presence_methods: NameSet,
    pub absence_methods: NameSet,
    pub failure_methods: NameSet,
    pub empty_methods: NameSet,
    pub conditional_methods: NameSet,
    pub predicates: NameSet,
    pub prefix_tests: NameSet,
    pub assertion_functions: NameSet,
    pub concatenating_methods: NameSet,
    pub setter_prefixes: Vec<String>,
    pub query_insert_methods: NameSet,
    pub listener_functions: NameSet,
    pub schema_object_functions: NameSet,
    pub length_members: NameSet,
    pub identity_functions: NameSet,
    pub last_argument_functions: NameSet,
    pub container_constructors: NameSet,
    pub service_lookups: NameSet,

    pub scalar_types: NameSet,
    pub boolean_types: NameSet,
    pub string_types: NameSet,
    pub container_types: NameSet,
    pub dynamic_types: NameSet,
    pub wrapper_types: NameSet,
    pub cell_types: NameSet,

    pub environment_functions: NameSet,
    pub environment_objects: NameSet,
    pub flag_methods: NameSet,
    pub manifest_modules: NameSet,
    pub package_name_variables: NameSet,
    pub unset_members: NameSet,
    pub unset_constants: NameSet,
    pub settings_packages: NameSet,
    pub settings_decorators: NameSet,
    pub record_bases: NameSet,
    pub record_decorators: NameSet,
    pub zero_value_decorators: NameSet,
    pub input_attributes: NameSet,
    pub field_functions: NameSet,
    pub default_keys: NameSet,
    pub default_factory_keys: NameSet,
    pub initializer_keys: NameSet,
    pub settings_words: Vec<String>,
    pub schema_literal_functions: NameSet,
    pub schema_default_methods: NameSet,
    pub schema_optional_methods: NameSet,

    pub entry_points: NameSet,
    pub framework_entry_points: NameSet,
    pub inert_decorators: NameSet,
    pub service_registrations: NameSet,
    pub injected_decorators: NameSet,
    pub override_decorators: NameSet,
    pub protected_decorators: NameSet,
    pub factory_prefixes: Vec<String>,
    pub callback_members: NameSet,
    pub fallback_getters: Vec<String>,
    pub prototype_members: NameSet,
    pub bundle_extensions: NameSet,
    pub markup_extensions: NameSet,
    pub passive_base_packages: NameSet,

    pub log_functions: NameSet,
    pub loggers: NameSet,
    pub display_functions: NameSet,
    pub file_functions: NameSet,
    pub truncating_functions: NameSet,
    pub serializable_decorators: NameSet,
    pub serializers: NameSet,
    pub request_functions: NameSet,
    pub request_senders: NameSet,
    pub stdin_members: NameSet,

    // Sinks that only `detect` reads.
    pub model_packages: NameSet,
    pub prompt_keys: NameSet,
    pub prompt_hints: NameSet,
    pub prompt_functions: NameSet,
}

impl BuiltinModel {
    /// Whether the external `path` is in a package whose values are plain data.
    pub fn is_standard(&self, path: &str) -> bool {
        self.standard_packages.contains_package_of(path)
    }

    /// Whether a bundler may have joined several modules into the file at `path`.
    pub fn is_bundle(&self, path: &str) -> bool {
        self.bundle_extensions.contains(get_extension(path))
    }

    pub fn is_builtin_type(&self, name: &str) -> bool {
        [&self.scalar_types, &self.boolean_types, &self.container_types, &self.dynamic_types, &self.wrapper_types]
            .iter()
            .any(|types| types.contains(name))
    }

    /// Whether `name` is a method that values of the standard library have.
    pub fn is_builtin_method(&self, name: &str) -> bool {
        self.is_pure_method(name)
            || [&self.common_methods, &self.insert_methods, &self.merge_methods].iter().any(|set| set.contains(name))
    }

    /// Whether the standard method `name` changes nothing.
    pub fn is_pure_method(&self, name: &str) -> bool {
        let sets = [
            &self.identity_methods,
            &self.element_methods,
            &self.lookup_methods,
            &self.default_methods,
            &self.mapping_methods,
            &self.callback_methods,
            &self.presence_methods,
            &self.absence_methods,
            &self.failure_methods,
            &self.empty_methods,
            &self.predicates,
        ];
        sets.iter().any(|set| set.contains(name))
    }

    pub fn is_log_call(&self, call: Node) -> bool {
        let Some(callee) = call.callee() else { return false };
        let get_last_word = |node: Node| {
            let name = if let Expr::Import(module) = node.expr() { module } else { node.word() };
            heck::ToSnakeCase::to_snake_case(name).rsplit('_').next().unwrap_or_default().to_owned()
        };
        let name = callee.word().trim_start_matches('_');
        let level = name
            .strip_prefix("log")
            .or(name.strip_prefix("Log"))
            .map(|level| level.trim_start_matches('_').to_lowercase());
        self.log_functions.contains(level.as_deref().filter(|level| !level.is_empty()).unwrap_or(name))
            || callee.receiver().is_some_and(|of| self.loggers.contains(&get_last_word(of.callee().unwrap_or(of))))
    }

    /// Whether `node` shows its operands to a person.
    pub fn is_display(&self, node: Node) -> bool {
        matches!(node.expr(), Expr::Markup(_)) || self.display_functions.matches_call(node)
    }
}

/// The package of an external path: `a` of `a.b`, `@s/a` of `@s/a/b.c`.
pub fn get_package_name(path: &str) -> &str {
    let scope_length = path.strip_prefix('@').and_then(|rest| rest.find('/')).map_or(0, |index| index + 2);
    path[scope_length..].find(['.', '/', '(']).map_or(path, |index| &path[..scope_length + index])
}

/// Whether a name has several words, and so seldom has two meanings.
pub fn is_compound(name: &str) -> bool {
    name.trim_start_matches('_').chars().skip(1).any(|character| character == '_' || character.is_uppercase())
}

/// Whether a member's name is a position in a tuple or a list.
pub fn is_position(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_digit())
}
