//! What runs with no reference in sight: entry points, public API, and what another package or the language calls.

use std::cell::RefCell;

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::Analysis;
use super::models::{NameSet, get_package_name};
use super::value::Value;
use crate::index::Node;
use crate::syntax::ir::Expr;

#[derive(Default)]
pub struct Tables<'p> {
    /// The functions and classes that any use of the program runs.
    main_path: RefCell<FxHashSet<Node<'p>>>,
}

#[derive(Clone, Copy)]
pub struct EntryPoints<'a, 'p> {
    pub(super) analysis: &'a Analysis<'p>,
    pub(super) tables: &'a Tables<'p>,
}

impl<'p> EntryPoints<'_, 'p> {
    /// Treats the functions around `site`, their class and its constructors as entry points.
    pub(super) fn add_main_path(self, site: Node<'p>) {
        let class = site.enclosing_class().map(|class| self.analysis.resolver.resolve_impl_target(class));
        let ancestors = class.into_iter().flat_map(|class| self.analysis.resolver.get_ancestor_classes(class));
        let members = ancestors.flat_map(Node::members);
        let is_constructor = |function: &Node| function.is_constructor();
        let definitions: Vec<_> = members.filter_map(Node::written_value).filter(is_constructor).chain(class).collect();
        self.tables.main_path.borrow_mut().extend(site.enclosing_functions().chain(definitions));
    }

    /// Whether the function or class `definition` runs by default without any reference to it.
    pub fn is_entry_point(self, definition: Node<'p>) -> bool {
        self.tables.main_path.borrow().contains(&definition) || self.is_registered(definition)
    }

    /// Whether a runtime, a framework, a manifest or a file in another language invokes `definition` by name.
    pub(super) fn is_registered(self, definition: Node<'p>) -> bool {
        let Analysis { index, builtins, is_library, .. } = self.analysis;
        let Some(name) = definition.assignment_target() else { return false };
        let is_exported = name.variable().is_some_and(|variable| variable.exported);
        let reads = name.variable_reads();
        let mut exported_names =
            reads.filter(|read| read.is_type_or_alias_use()).filter_map(Node::assignment_target).chain([name]);
        let is_script = || {
            let package = index.manifests.find_nearest_package(name.path(), name.language().ecosystem());
            package.is_some_and(|package| package.entry_functions.iter().any(|function| function == name.word()))
        };
        let is_named_by_template = || {
            let mut files = index.find_candidate_files(name.word()).into_iter();
            name.word().len() > 3 && files.any(|file| file.is_template() && index.contains_word(file, name.word()))
        };
        let decorators = definition.function_decorators();
        (builtins.entry_points.contains(name.word()) && definition.enclosing_function().is_none())
            || (!is_library
                && is_exported
                && exported_names.any(|name| builtins.framework_entry_points.contains(name.word())))
            || (is_exported && is_script())
            || has_decorator_named(definition.class_decorators(), &builtins.injected_decorators)
            || decorators.into_iter().any(|decorator| self.is_registering(decorator))
            || (!is_library && self.has_own_class_decorator(definition))
            || (definition.as_function().is_some() && is_named_by_template())
    }

    /// Whether a function of the program decorates the class `definition`, and so may build it.
    fn has_own_class_decorator(self, definition: Node<'p>) -> bool {
        let decorators = definition.class_decorators();
        let mut names = decorators.map(|decorator| decorator.callee().unwrap_or(decorator));
        names.any(|name| {
            self.analysis.resolver.find_definitions(name).filter_map(Node::written_value).any(Node::has_body)
        })
    }

    /// Whether `decorator` passes its function to something that will call it.
    fn is_registering(self, decorator: Node<'p>) -> bool {
        let name = decorator.callee().unwrap_or(decorator);
        let is_own_wrapper = || {
            let values = self.analysis.points_to().get_values(name);
            let mut functions = values.iter().filter_map(Value::as_function).peekable();
            functions.peek().is_some() && !functions.any(|function| self.stores_argument(function, decorator != name))
        };
        !self.analysis.builtins.inert_decorators.contains(name.word())
            && !(self.analysis.is_library && name.receiver().is_none() && is_own_wrapper())
    }

    /// Whether the decorator `function`, or with `is_factory` one that it defines, passes its argument to a method
    /// whose result it drops, as a registration does.
    fn stores_argument(self, function: Node<'p>, is_factory: bool) -> bool {
        let is_nested = |inner: &Node<'p>| inner.has_body() && inner.enclosing_function() == Some(function);
        let decorators = if is_factory { function.descendants().filter(is_nested).collect() } else { vec![function] };
        let list_reads = |value: Node<'p>| {
            let reads = value.ancestors().filter_map(Node::written_target).take(1).flat_map(Node::variable_reads);
            reads.filter(move |read| {
                read.enclosing_function() == value.enclosing_function()
                    && read.parent().and_then(Node::receiver) != Some(*read)
            })
        };
        let is_registration = |call: Node<'p>| {
            let is_from_package = |callee| {
                self.analysis.points_to().get_values(callee).iter().any(|value| value.as_external_path().is_some())
            };
            call.callee().is_some_and(|callee| callee.receiver().is_some() && !is_from_package(callee))
        };
        let parameters = decorators.into_iter().flat_map(|decorator| decorator.parameters().take(1));
        let copies = parameters.flat_map(|parameter| self.analysis.call_graph().find_copies(parameter));
        let reads = copies.filter(|copy| copy.as_parameter().is_some()).flat_map(list_reads);
        reads
            .flat_map(|read| list_reads(read).chain([read]))
            .filter_map(|read| read.ancestors().last())
            .any(is_registration)
    }

    /// Whether code outside the snapshot may pass arguments to `function`.
    pub fn is_called_externally(self, function: Node<'p>) -> bool {
        self.is_registered(function)
            || self.escapes_as_callback(function) && function.assignment_target().is_some()
            || self.find_activating_class(function).is_some()
    }

    /// The class whose instances make `method` run, because the language or an external base class calls it.
    pub(super) fn find_activating_class(self, method: Node<'p>) -> Option<Node<'p>> {
        let (resolver, builtins) = (&self.analysis.resolver, self.analysis.builtins);
        let function = method.as_function().filter(|function| !function.is_constructor)?;
        let block = method.with_id(function.class?);
        let class = resolver.resolve_impl_target(block);
        let is_active = |base: &Value| {
            base.as_external_path().is_some_and(|path| !builtins.passive_base_packages.contains(get_package_name(path)))
        };
        let derives_from_external = || match block == class {
            true => resolver.get_ancestors(class).iter().any(is_active),
            false => resolver.get_bases(block).iter().any(|base| base.as_external_path().is_some()),
        };
        // An external base may call a method that the class's own file never does.
        let name = method.assignment_target().filter(|name| name.as_target().is_some())?;
        let is_own_use = |mention: &Node| mention.receiver().is_some_and(|of| self.analysis.is_library || of.is_this());
        let is_unused =
            || block != class || !self.analysis.index.find_mentions(method.file, name.word()).iter().any(is_own_use);
        let is_private = name.as_target().and_then(Node::as_write).is_some_and(|write| write.is_private);
        let may_override = || is_unused() && (is_private || block != class || !self.has_modelled_callers(class));
        let overrides_external = || {
            has_decorator_named(method.function_decorators(), &builtins.override_decorators)
                && resolver
                    .find_members(class, name.word())
                    .iter()
                    .all(|member| member.enclosing_class() == Some(block))
        };
        (function.is_implicit
            || builtins.callback_members.contains(name.word())
            || overrides_external()
            || (derives_from_external() && may_override()))
        .then_some(class)
    }

    /// Whether `class` derives from a class that the library model describes, which then says what calls its methods.
    fn has_modelled_callers(self, class: Node<'p>) -> bool {
        let Analysis { resolver, library, is_library, .. } = self.analysis;
        resolver
            .get_roles(&Value::Instance(class))
            .iter()
            .any(|role| *is_library || !library.calls_subclass_methods(role))
    }

    /// Whether `function` runs once it is created, whatever its name: it is a hook, or in a record that is passed on.
    pub(super) fn escapes_as_callback(self, function: Node<'p>) -> bool {
        let Some(key) = function.assignment_target().filter(|key| key.variable().is_none()) else { return false };
        let is_hook = key
            .receiver()
            .is_some_and(|of| !of.is_this() && !self.analysis.builtins.prototype_members.contains(of.word()));
        let Some(record) = key.parent().filter(|entry| entry.entry().is_some()).and_then(Node::parent) else {
            return is_hook;
        };
        let is_argument = |node: Node| {
            node.ancestors().take_while(|around| around.as_write().is_none()).any(|around| around.callee().is_some())
        };
        key.text().is_none_or(|key| key.contains('/'))
            || is_argument(key)
            || self.find_results(record).into_iter().any(is_argument)
    }

    /// The calls that give `value` because functions return it.
    fn find_results(self, value: Node<'p>) -> Vec<Node<'p>> {
        let mut results = IndexSet::from([value]);
        let mut next = 0;
        while let Some(result) = results.get_index(next).copied() {
            next += 1;
            let exit = result.parent().filter(|exit| exit.is_return());
            let factory =
                exit.and_then(Node::enclosing_function).filter(|factory| factory.assignment_target().is_some());
            let uses =
                factory.into_iter().flat_map(|factory| self.analysis.call_graph().find_resolved_references(factory));
            results.extend(uses.map(|used| used.as_callee().unwrap_or(used)));
        }
        results.into_iter().skip(1).collect()
    }

    /// The record that holds `function`, or the list of such records, if it is indexed by a computed key or passed on,
    /// so that any entry may run.
    pub(super) fn find_dispatch_table(self, function: Node<'p>) -> Option<Node<'p>> {
        let record = function.parent()?.parent().filter(|record| matches!(record.expr(), Expr::Record(_)))?;
        let record = record.parent().filter(|list| matches!(list.expr(), Expr::List(_))).unwrap_or(record);
        let name = record.assignment_target()?;
        let mut uses = self.analysis.index.find_mentions(record.file, name.word()).into_iter();
        let is_used_whole = |used: Node| {
            let is_member_read = |parent: Node| {
                matches!(parent.expr(), Expr::Member(..)) && !self.analysis.builtins.is_builtin_method(parent.word())
            };
            used != name && !used.is_type_or_alias_use() && used.parent().is_some_and(|parent| !is_member_read(parent))
        };
        // A search by name finds no call of a method that standard values have too.
        let is_passed_elsewhere = || {
            function.assignment_target().is_some_and(|key| self.analysis.builtins.is_builtin_method(key.word()))
                && name.variable().is_some()
                && self.analysis.call_graph().find_reads(name).iter().any(|read| is_used_whole(read.node))
        };
        (uses.any(is_used_whole) || self.is_registered(record) || is_passed_elsewhere()).then_some(record)
    }

    /// Whether an application can call the function, or build the class, `definition`.
    pub fn is_public_api(self, definition: Node<'p>) -> bool {
        let Some(name) = definition.assignment_target().filter(|_| self.analysis.is_library) else { return false };
        let is_constructor = definition.is_constructor();
        if name.as_target().and_then(Node::as_write).is_some_and(|write| write.is_private)
            || name.language().support().is_private_path(name.path())
        {
            return false;
        }
        match (name.variable(), definition.enclosing_class().filter(|class| *class != definition)) {
            (Some(variable), _) => variable.exported,
            (None, Some(class)) if is_constructor => self.is_public_api(class),
            (None, Some(class)) => {
                let class = self.analysis.resolver.resolve_impl_target(class);
                let is_private = class.parent().and_then(Node::as_write).is_some_and(|write| write.is_private);
                // An application calls the methods of a hidden type through an interface that the type never names.
                let is_returned_by_public_api = || {
                    let constructions = self.analysis.call_graph().find_constructions(class).into_iter();
                    constructions.flat_map(|own| self.find_results(own).into_iter().chain([own])).any(|construction| {
                        let function = construction.enclosing_function().filter(|own| own.enclosing_class().is_none());
                        construction.parent().is_some_and(|exit| exit.is_return())
                            && function.is_some_and(|function| self.is_public_api(function))
                    })
                };
                let is_in_public_interface = || {
                    let declarations = self.analysis.resolver.find_members(class, name.word());
                    let mut owners = declarations.iter().filter_map(|member| member.enclosing_class());
                    owners.any(|owner| owner != class && owner.is_interface() && self.is_public_api(owner))
                };
                !is_private
                    || is_in_public_interface()
                    || (class.language().runtime_semantics().has_structural_interfaces && is_returned_by_public_api())
                    || self
                        .analysis
                        .resolver
                        .find_subclasses(class)
                        .iter()
                        .any(|subclass| self.is_public_api(*subclass))
            }
            (None, None) => {
                name.parent().and_then(Node::parent).is_some_and(|record| matches!(record.expr(), Expr::Record(_)))
            }
        }
    }

    /// The public function or field through which an application can obtain the value of `node`.
    pub fn find_exposure(self, node: Node<'p>) -> Option<Node<'p>> {
        let function = node.parent().filter(|exit| exit.is_return()).and_then(Node::enclosing_function);
        let field = node.assignment_target().filter(|field| field.receiver().is_some_and(|of| of.is_this()));
        let is_public = |field: &Node<'p>| {
            let declarations =
                field.enclosing_class().map(|class| self.analysis.resolver.find_members(class, field.word()));
            let declaration = declarations.and_then(|declarations| declarations.first().copied()).or(field.as_target());
            self.analysis.is_library
                && !field.word().starts_with('_')
                && declaration.and_then(Node::as_write).is_some_and(|write| !write.is_private)
        };
        function
            .filter(|function| self.is_public_api(*function))
            .and_then(Node::assignment_target)
            .or(field.filter(is_public))
    }
}

/// Whether one of `decorators`, or its callee, is in `names`.
fn has_decorator_named<'p>(mut decorators: impl Iterator<Item = Node<'p>>, names: &NameSet) -> bool {
    decorators.any(|decorator| names.contains(decorator.callee().unwrap_or(decorator).word()))
}
