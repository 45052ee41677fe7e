//! Static name resolution: imports, re-exports, types and the class hierarchy. It follows no data flow.

mod hierarchy;

pub use self::hierarchy::find_own_members;
use std::cell::RefCell;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;

use crate::analysis::bounds::{Gap, GapKind};
use crate::analysis::fixpoint::{MemoTable, QueryTable, Solver, memoize};
use crate::analysis::models::{BuiltinModel, LibraryModel};
use crate::analysis::value::{Value, ValueSet};
use crate::index::{ImportTarget, Module, Node, SourceFile, SourceIndex};
use crate::languages::NameScope;
use crate::syntax::ir::Expr;

/// The prefix of the external path of a name that nothing defines or imports.
pub const GLOBAL: &str = "global";

/// What a name refers to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Binding<'p> {
    /// The write that defines it. Never an import or a re-export.
    Definition(Node<'p>),
    Module(Module),
    External(Rc<str>),
    Unknown(Gap<'p>),
}

type Nodes<'p> = Rc<[Node<'p>]>;

pub struct Resolver<'p> {
    index: &'p SourceIndex<'p>,
    library: &'p dyn LibraryModel<'p>,
    builtins: &'p BuiltinModel,
    solver: Solver,
    bindings: QueryTable<Node<'p>, Rc<[Binding<'p>]>>,
    exports: QueryTable<(&'p str, &'p str), Rc<[Binding<'p>]>>,
    types: QueryTable<Node<'p>, ValueSet<'p>>,
    parts: RefCell<FxHashMap<(Module, &'p str), Nodes<'p>>>,
    instances: MemoTable<Node<'p>, Vec<Value<'p>>>,
    /// By the importing file's path and the specifier.
    imports: MemoTable<(&'p str, &'p str), ImportTarget>,
    ancestors: RefCell<FxHashMap<Node<'p>, ValueSet<'p>>>,
    subclasses: RefCell<FxHashMap<Node<'p>, Rc<[Node<'p>]>>>,
    members: RefCell<FxHashMap<(Node<'p>, &'p str), Nodes<'p>>>,
}

impl<'p> Resolver<'p> {
    pub fn new(index: &'p SourceIndex<'p>, library: &'p dyn LibraryModel<'p>, builtins: &'p BuiltinModel) -> Self {
        Self {
            index,
            library,
            builtins,
            solver: Solver::default(),
            bindings: QueryTable::default(),
            exports: QueryTable::default(),
            types: QueryTable::default(),
            parts: RefCell::default(),
            instances: MemoTable::default(),
            imports: MemoTable::default(),
            ancestors: RefCell::default(),
            subclasses: RefCell::default(),
            members: RefCell::default(),
        }
    }

    /// Resolves a name, an import, or a path through modules and classes. Empty for any other expression.
    pub fn resolve(&self, node: Node<'p>) -> Rc<[Binding<'p>]> {
        self.solver.solve(&self.bindings, node, Rc::default, || match (node.expr(), node.variable()) {
            (_, Some(_)) => self.resolve_writes(node.variable_writes()).into(),
            (Expr::Name(name, _), None) => self.resolve_free_name(node, name).into(),
            (Expr::Import(specifier), _) => self.resolve_import(node, specifier),
            (Expr::Member(receiver, name), _) => {
                let receivers = self.resolve(node.with_id(*receiver));
                receivers.iter().flat_map(|receiver| self.resolve_member(node, receiver, name)).collect()
            }
            _ => Rc::default(),
        })
    }

    /// The writes that define what `node` names.
    pub fn find_definitions(&self, node: Node<'p>) -> impl Iterator<Item = Node<'p>> + use<'p> {
        let get_write = |binding| if let Binding::Definition(write) = binding { Some(write) } else { None };
        self.resolve(node).to_vec().into_iter().filter_map(get_write)
    }

    fn resolve_writes(&self, writes: impl Iterator<Item = Node<'p>>) -> Vec<Binding<'p>> {
        let resolve_write = |write: Node<'p>| match write.written_value() {
            Some(value) if matches!(value.expr(), Expr::Import(_)) || write.as_write().is_some_and(|w| w.is_alias) => {
                let is_path = matches!(value.expr(), Expr::Name(..) | Expr::Member(..) | Expr::Import(_));
                if is_path { self.resolve(value).to_vec() } else { vec![Binding::Definition(write)] }
            }
            _ => vec![Binding::Definition(write)],
        };
        writes.flat_map(resolve_write).collect::<IndexSet<_>>().into_iter().collect()
    }

    fn resolve_free_name(&self, node: Node<'p>, name: &'p str) -> Vec<Binding<'p>> {
        let mut siblings = self.index.find_declaring_files(node.language(), NameScope::Siblings(node.path()), name);
        siblings.retain(|file| self.index.may_write(file, name));
        let mut bindings: Vec<_> = siblings.into_iter().flat_map(|file| self.resolve_global(file, name)).collect();
        if bindings.is_empty() && !self.builtins.is_builtin_type(name) {
            bindings = self.resolve_wildcards(node.file, name);
        }
        if bindings.is_empty() {
            let mut modules = self.index.get_implicit_imports(node.file).into_iter();
            let module = modules.find(|module| self.library.may_export(module, name)).unwrap_or(GLOBAL);
            bindings.push(Binding::External(format!("{module}.{name}").into()));
        }
        bindings
    }

    fn resolve_import(&self, node: Node<'p>, specifier: &'p str) -> Rc<[Binding<'p>]> {
        if self.library.owns(specifier) {
            return Rc::new([Binding::External(specifier.into())]);
        }
        let target =
            memoize(&self.imports, (node.path(), specifier), || self.index.resolve_import(node.file, specifier));
        let binding = match target {
            ImportTarget::Module(module) => Binding::Module(module),
            ImportTarget::Package(name) => {
                // The root of an imported path may be an item of the importing file, such as an enum.
                let is_item = |write: &Node| write.written_value().is_some_and(|value| value.as_class().is_some());
                let item = node.find_global_writes(specifier).find(is_item);
                item.map_or(Binding::External(name.into()), Binding::Definition)
            }
            ImportTarget::Unresolved => Binding::Unknown(Gap { kind: GapKind::UnresolvedImport, node }),
        };
        Rc::new([binding])
    }

    /// Resolves the member `name` of `receiver`, for the expression `node`.
    pub fn resolve_member(&self, node: Node<'p>, receiver: &Binding<'p>, name: &'p str) -> Vec<Binding<'p>> {
        match receiver {
            Binding::External(path) => vec![Binding::External(format!("{path}.{name}").into())],
            Binding::Unknown(_) => vec![receiver.clone()],
            Binding::Definition(write) => {
                let class = write.written_value().filter(|value| value.as_class().is_some());
                let members = class.map(Node::members);
                members
                    .into_iter()
                    .flatten()
                    .filter(|member| member.written_name() == name)
                    .map(Binding::Definition)
                    .collect()
            }
            Binding::Module(module) => {
                let files = self.index.get_module_files(module);
                let submodule = self.index.get_submodule(module, name);
                let files = if files.len() == 1 {
                    files
                } else {
                    self.index.find_declaring_files(module.language, NameScope::Module(module), name)
                };
                let candidates = files.iter().filter(|file| files.len() == 1 || self.index.may_write(file, name));
                // A package may export a function under the name of the submodule that defines it.
                let is_reexported = |submodule: &Module| {
                    self.index.get_module_files(submodule).iter().any(|file| self.index.may_define(file, name))
                };
                let exports = candidates.filter(|_| submodule.as_ref().is_none_or(is_reexported));
                let mut bindings: IndexSet<_> =
                    exports.flat_map(|file| self.resolve_export(file, name).to_vec()).collect();
                bindings.extend(submodule.map(Binding::Module));
                if bindings.is_empty() && files.iter().any(|file| file.get_failure().is_some()) {
                    bindings.insert(Binding::Unknown(Gap { kind: GapKind::UnreadFile, node }));
                }
                // A module that fills its namespace at run time gives a library under that library's name.
                if bindings.is_empty() && node.is_type_or_alias_use() && self.library.owns(name) {
                    bindings.insert(Binding::External(name.into()));
                }
                bindings.into_iter().collect()
            }
        }
    }

    fn resolve_export(&self, file: &'p SourceFile, name: &'p str) -> Rc<[Binding<'p>]> {
        self.solver.solve(&self.exports, (&*file.path, name), Rc::default, || {
            let own = self.resolve_global(file, name);
            if own.is_empty() { self.resolve_wildcards(file, name) } else { own }.into()
        })
    }

    fn resolve_global(&self, file: &'p SourceFile, name: &str) -> Vec<Binding<'p>> {
        self.resolve_writes(self.index.find_global_writes(file, name))
    }

    /// Resolves `name` in the modules of which `file` imports every name. Modules that contain the word come first.
    fn resolve_wildcards(&self, file: &'p SourceFile, name: &'p str) -> Vec<Binding<'p>> {
        let Some(ir) = self.index.get_ir(file) else { return Vec::new() };
        let globs = ir.globs.iter().map(|id| Node::new(file, ir, *id));
        let mut sources: Vec<_> =
            globs.flat_map(|glob| self.resolve(glob).to_vec().into_iter().map(move |source| (glob, source))).collect();
        let rank = |source: &Binding| match source {
            Binding::Module(module) => {
                if !self.index.find_declaring_files(module.language, NameScope::Module(module), name).is_empty() {
                    Some(0)
                } else {
                    self.index
                        .get_module_files(module)
                        .iter()
                        .any(|file| self.index.may_reexport_all(file))
                        .then_some(1)
                }
            }
            Binding::Definition(_) => Some(0),
            Binding::External(path) => self.library.may_export(path, name).then_some(2),
            Binding::Unknown(_) => None,
        };
        sources.retain(|(_, source)| rank(source).is_some());
        sources.sort_by_cached_key(|(_, source)| rank(source));
        let mut found = sources.iter().map(|(glob, source)| self.resolve_member(*glob, source, name));
        found.find(|bindings| !bindings.is_empty()).unwrap_or_default()
    }

    /// The classes and external types that a type, or a base in a class header, names.
    pub fn resolve_type(&self, node: Node<'p>) -> ValueSet<'p> {
        self.solver.solve(&self.types, node, Rc::default, || {
            let parts: Vec<_> = match node.expr() {
                Expr::Type(ty) if ty.callable => Vec::new(),
                Expr::Type(_) | Expr::Conditional(_) | Expr::Index(..) | Expr::List(_) => node.children().collect(),
                Expr::Element(generic) => vec![node.with_id(*generic)],
                Expr::Class(_) => return Rc::from([Value::Class(node)]),
                Expr::This(class) => return Rc::from([Value::Class(self.resolve_impl_target(node.with_id(*class)))]),
                _ => Vec::new(),
            };
            let mut types: IndexSet<_> = parts.into_iter().flat_map(|part| self.resolve_type(part).to_vec()).collect();
            for binding in self.resolve(node).iter() {
                match binding {
                    Binding::Definition(write) => {
                        let aliased = write.written_value().or(write.written_type());
                        types.extend(aliased.into_iter().flat_map(|aliased| self.resolve_type(aliased).to_vec()));
                    }
                    Binding::External(path) => _ = types.insert(Value::External(path.clone(), None)),
                    Binding::Module(_) | Binding::Unknown(_) => {}
                }
            }
            types.into_iter().collect()
        })
    }

    /// The values that a type annotation describes. Empty for functions and for plain data.
    pub fn get_instances(&self, ty: Node<'p>) -> Vec<Value<'p>> {
        self.solver.memoize_final(&self.instances, ty, || self.instantiate_type(ty))
    }

    fn instantiate_type(&self, ty: Node<'p>) -> Vec<Value<'p>> {
        let instantiate = |ty: &Value<'p>| match ty {
            Value::Class(class) => Some(Value::Instance(*class)),
            Value::External(path, _) => match self.library.resolve_path(path) {
                Some(role @ Value::Modelled(_)) => Some(role),
                _ => (!self.builtins.is_standard(path)).then(|| Value::External(format!("{path}()").into(), None)),
            },
            _ => None,
        };
        let mut instances: Vec<_> = self.resolve_type(ty).iter().filter_map(instantiate).collect();
        // Outside a union, an external type beside one of the program's is a wrapper of it.
        let is_union = matches!(ty.expr(), Expr::Type(ty) if ty.is_union);
        if !is_union && instances.iter().any(|value| !matches!(value, Value::External(..))) {
            instances.retain(|value| !matches!(value, Value::External(..)));
        }
        instances
    }
}
