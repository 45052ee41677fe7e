//! The names by which an application calls a library's functions, and the roles of what those return.

use std::cell::RefCell;

use indexmap::IndexSet;

use super::callers::Library;
use super::surface::{Surface, Target};
use crate::analysis::Value;
use crate::index::Node;
use crate::paths::get_file_name;
use crate::paths::mentions_mcp;
use crate::syntax::ir::Expr;

/// A name through which an application runs a function.
pub struct ApiEntry<'p> {
    pub target: Target,
    /// The function or the class whose arguments it takes.
    pub definition: Node<'p>,
}

pub struct PublicApi<'a, 'p> {
    library: &'a Library<'a, 'p>,
    /// The classes that need a role, each with a getter whose record needs one too.
    receivers: RefCell<IndexSet<(Node<'p>, Option<Node<'p>>)>>,
}

impl<'a, 'p> PublicApi<'a, 'p> {
    pub fn new(library: &'a Library<'a, 'p>) -> Self {
        Self { library, receivers: RefCell::default() }
    }

    /// The names by which an application calls the function, or builds the class, `definition`.
    pub fn find_entries(&self, definition: Node<'p>) -> Vec<ApiEntry<'p>> {
        let library = self.library;
        let name = get_name(definition);
        let build =
            |on: Option<String>, name: String| ApiEntry { target: Target { on, key: "call", name }, definition };
        let Some(class) = definition.as_class().map(|_| definition).or(get_class(definition)) else {
            let getter = find_returning_getter(definition).filter(|getter| library.is_public(*getter));
            if let Some((getter, class)) = getter.zip(getter.and_then(get_class)) {
                self.receivers.borrow_mut().insert((class, Some(getter)));
                return vec![build(Some(format_record_role(class, getter)), name.to_owned())];
            }
            let file_name = get_file_name(definition.path());
            let is_exported = definition.enclosing_function().is_none()
                && definition.assignment_target().is_some_and(|name| name.variable().is_some())
                && (!file_name.starts_with('_')
                    || definition.language().support().file_conventions().package_marker == Some(file_name))
                && library.is_public(definition);
            return Vec::from_iter(is_exported.then(|| build(None, name.to_owned())));
        };
        let is_class = class == definition || definition.is_constructor();
        if !is_class && (!library.is_public(definition) || name.starts_with('_')) {
            return Vec::new();
        }
        if !is_class && !library.is_mcp_code(definition) {
            return Vec::from_iter(mentions_mcp(name).then(|| build(Some("any".to_owned()), name.to_owned())));
        }
        let subclasses = library.analysis.resolver.find_subclasses(class);
        let inherits = |subclass: &Node<'p>| match definition.is_constructor() {
            true => library.analysis.call_graph().find_constructors(*subclass).contains(&definition),
            false => library.is_mcp_code(*subclass),
        };
        let classes = [class].into_iter().chain(subclasses.iter().copied().filter(inherits));
        let name_in = |class: Node<'p>| match get_name(class).to_owned() {
            own if is_class => ApiEntry { definition: class, ..build(None, own) },
            own if is_static(definition) => build(None, format!("{own}.{name}")),
            own => {
                self.receivers.borrow_mut().insert((class, None));
                build(Some(own), name.to_owned())
            }
        };
        classes.filter(|class| library.is_public(*class) && !get_name(*class).is_empty()).map(name_in).collect()
    }

    /// Gives a role to each class whose method was found, and to each member that hands out such a class or a client.
    pub fn list_roles(&self) -> Vec<Surface> {
        let (analysis, receivers) = (self.library.analysis, self.receivers.borrow());
        let classes: IndexSet<_> = receivers.iter().map(|(class, _)| *class).collect();
        let get_role = |value: &Value<'p>| match value {
            Value::Instance(class) if classes.contains(class) => Some(get_name(*class)),
            Value::Modelled(role @ ("client" | "greeting")) => Some(*role),
            _ => None,
        };
        let build_field = |class: Node<'p>, name: &str, role: &str| {
            Surface::from_role(
                Target { on: Some(get_name(class).to_owned()), key: "field", name: name.to_owned() },
                role,
            )
        };
        let getters = receivers.iter().filter_map(|(class, getter)| Some((*class, (*getter)?)));
        let mut roles: Vec<_> = getters
            .map(|(class, getter)| build_field(class, get_name(getter), &format_record_role(class, getter)))
            .collect();
        for class in classes.iter().copied() {
            let own = get_name(class);
            roles.push(Surface::from_role(Target { on: None, key: "call", name: own.to_owned() }, own));
            let ancestors = analysis.resolver.get_ancestor_classes(class).into_iter();
            let ancestors = ancestors.filter(|ancestor| self.library.is_mcp_code(*ancestor));
            for member in ancestors.flat_map(Node::members) {
                let function = member.written_value().filter(|value| value.has_body());
                let declared =
                    function.and_then(|function| Some(function.with_id(function.as_function()?.return_type?)));
                let types = declared.or(member.written_type());
                let mut values = types.map(|ty| analysis.resolver.get_instances(ty)).unwrap_or_default();
                let results = function.filter(|_| declared.is_none()).into_iter().flat_map(Node::returns);
                results.for_each(|result| values.extend(analysis.points_to().get_values(result).iter().cloned()));
                let name = member.written_name();
                let role = values.iter().find_map(get_role).filter(|role| *role != own && !name.starts_with('_'));
                roles.extend(role.map(|role| build_field(class, name, role)));
            }
        }
        roles
    }
}

fn format_record_role(class: Node, getter: Node) -> String {
    format!("{}.{}", get_name(class), get_name(getter))
}

pub fn get_name(definition: Node<'_>) -> &str {
    definition.assignment_target().map(Node::word).or(definition.class_name()).unwrap_or_default()
}

pub fn get_class(method: Node) -> Option<Node> {
    Some(method.with_id(method.as_function()?.class?))
}

pub fn is_static(method: Node) -> bool {
    let mut decorators = method.function_decorators();
    decorators.any(|decorator| matches!(decorator.word(), "classmethod" | "staticmethod"))
}

/// The record of which `function` is an entry.
pub fn find_record(function: Node) -> Option<Node> {
    function
        .parent()
        .filter(|entry| entry.entry().is_some())?
        .parent()
        .filter(|record| matches!(record.expr(), Expr::Record(_)))
}

/// The getter that returns a record of which `function` is an entry.
pub fn find_returning_getter(function: Node) -> Option<Node> {
    let exit = find_record(function)?.parent().filter(|exit| exit.is_return())?;
    exit.enclosing_function().filter(|getter| getter.is_getter())
}
