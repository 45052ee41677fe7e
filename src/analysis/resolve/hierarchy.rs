//! The class hierarchy: bases, subclasses, `impl` blocks and members.

use super::{Binding, Nodes, Resolver};
use crate::analysis::fixpoint::memoize;
use crate::analysis::value::{Value, ValueSet};
use crate::index::{Node, SourceFile};
use crate::paths::get_parent_directory;
use crate::syntax::ir::Expr;
use indexmap::IndexSet;
use rustc_hash::FxHashSet;
use std::rc::Rc;

impl<'p> Resolver<'p> {
    /// The class that an `impl` block adds members to, or `class` itself.
    pub fn resolve_impl_target(&self, class: Node<'p>) -> Node<'p> {
        let target = class.as_class().and_then(|class| class.extends).map(|id| class.with_id(id));
        let target = target.filter(|target| !target.is_this());
        target.and_then(|target| self.resolve_type(target).iter().find_map(Value::as_class)).unwrap_or(class)
    }

    /// The direct bases of a class or an `impl` block.
    pub fn get_bases(&self, class: Node<'p>) -> Vec<Value<'p>> {
        let bases = class.with_ids(class.as_class().map_or(&[], |class| &class.bases));
        let bases =
            bases.map(|base| if let Expr::Index(generic, _) = base.expr() { base.with_id(*generic) } else { base });
        bases.flat_map(|base| self.resolve_type(base).to_vec()).collect()
    }

    /// Every part of `class`, if it is a partial class.
    fn find_parts(&self, class: Node<'p>) -> Option<Nodes<'p>> {
        let (module, name) = (class.with_id(class.as_class()?.parts_module?), class.class_name()?);
        let bindings = self.resolve(module);
        let [binding @ Binding::Module(key)] = &*bindings else { return None };
        Some(memoize(&self.parts, (key.clone(), name), || {
            let get_part =
                |binding| if let Binding::Definition(write) = binding { write.written_value() } else { None };
            self.resolve_member(module, binding, name).into_iter().filter_map(get_part).collect()
        }))
        .filter(|parts: &Nodes<'p>| parts.contains(&class))
    }

    /// The part under which the parts of a partial class share their results, or else `class`.
    fn get_first_part(&self, class: Node<'p>) -> Node<'p> {
        self.find_parts(class).map_or(class, |parts| parts[0])
    }

    /// `class` or its parts, its `impl` blocks in the same file, and all that they derive from, nearest first.
    pub fn get_ancestors(&self, class: Node<'p>) -> ValueSet<'p> {
        let class = self.get_first_part(class);
        memoize(&self.ancestors, class, || {
            let mut ancestors = IndexSet::from([Value::Class(class)]);
            let mut next = 0;
            while let Some(ancestor) = ancestors.get_index(next) {
                if let Some(ancestor) = ancestor.as_class() {
                    let parts = self.find_parts(ancestor).filter(|parts| parts[0] == ancestor).unwrap_or_default();
                    ancestors.extend(parts.iter().copied().map(Value::Class));
                    ancestors.extend(self.find_impl_blocks(ancestor, ancestor.file).into_iter().map(Value::Class));
                    ancestors.extend(self.get_bases(ancestor));
                }
                next += 1;
            }
            ancestors.into_iter().collect()
        })
    }

    pub fn get_ancestor_classes(&self, class: Node<'p>) -> Vec<Node<'p>> {
        self.get_ancestors(class).iter().filter_map(Value::as_class).collect()
    }

    /// The paths of the external classes and traits that `class` derives from.
    pub fn get_external_bases(&self, class: Node<'p>) -> Vec<Rc<str>> {
        let get_path = |value: &Value| if let Value::External(path, _) = value { Some(path.clone()) } else { None };
        self.get_ancestors(class).iter().filter_map(get_path).collect()
    }

    /// The roles that a value has, itself or through its class's ancestors.
    pub fn get_roles(&self, value: &Value<'p>) -> Vec<&'p str> {
        let get_role = |value: &Value<'p>| if let Value::Modelled(role) = value { Some(*role) } else { None };
        match value {
            Value::Instance(class) => {
                let bases = self.get_external_bases(*class);
                bases.iter().filter_map(|path| get_role(&self.library.resolve_path(path)?)).collect()
            }
            _ => get_role(value).into_iter().collect(),
        }
    }

    /// The class headers in `file` that mention the name of `class`.
    fn find_class_headers(&self, class: Node<'p>, file: &'p SourceFile) -> impl Iterator<Item = Node<'p>> {
        let mentions = self.index.find_header_mentions(file, class.class_name().unwrap_or_default());
        let uses = mentions.into_iter().flat_map(|mention| {
            let alias = mention.assignment_target().filter(|_| mention.is_type_or_alias_use());
            alias.into_iter().flat_map(Node::find_header_reads).chain([mention])
        });
        uses.filter_map(|used| used.ancestors().take(3).find(|ancestor| ancestor.as_class().is_some()))
    }

    fn find_impl_blocks(&self, class: Node<'p>, file: &'p SourceFile) -> Vec<Node<'p>> {
        let headers = self.find_class_headers(class, file);
        let blocks: IndexSet<_> =
            headers.filter(|block| *block != class && self.resolve_impl_target(*block) == class).collect();
        blocks.into_iter().collect()
    }

    fn find_extending_files(&self, class: Node<'p>) -> Vec<&'p SourceFile> {
        let Some(name) = class.class_name() else { return Vec::new() };
        let mut files = self.index.find_candidate_files(name);
        files.retain(|file| file.language == class.file.language && self.index.may_extend(file, name));
        files
    }

    /// The writes that define a method `name` in the classes that derive from `class`.
    pub fn find_overrides(&self, class: Node<'p>, name: &'p str) -> Vec<Node<'p>> {
        let mut files = self.index.find_candidate_files(name);
        files.retain(|file| file.language == class.file.language && self.index.may_define(file, name));
        // A common base has far more subclasses than any of its methods has definitions.
        if files.len() >= self.find_extending_files(class).len() {
            return self.find_subclasses(class).iter().flat_map(|subclass| find_own_members(*subclass, name)).collect();
        }
        self.index.prefetch_outlines(&files);
        let writes =
            files.into_iter().flat_map(|file| self.index.find_header_mentions(file, name)).filter_map(Node::as_target);
        let is_override = |write: &Node<'p>| {
            let owner = write.as_write().and_then(|own| own.class).map(|id| write.with_id(id));
            owner.is_some_and(|owner| owner != class && self.get_ancestor_classes(owner).contains(&class))
        };
        writes.filter(is_override).collect()
    }

    /// The classes and `impl` blocks that derive from `class`, directly or not, and every part of a partial class.
    pub fn find_subclasses(&self, class: Node<'p>) -> Rc<[Node<'p>]> {
        let class = self.get_first_part(class);
        memoize(&self.subclasses, class, || {
            let mut found = IndexSet::from([class]);
            let mut next = 0;
            while let Some(base) = found.get_index(next).copied() {
                // Nothing derives from an `impl` block, whose name is that of its target.
                let is_block = base.as_class().is_some_and(|block| block.extends.is_some());
                let parts = self.find_parts(base).unwrap_or_else(|| Rc::new([base]));
                // A partial class is searched once, from its first part.
                let files = if is_block || parts[0] != base { Vec::new() } else { self.find_extending_files(base) };
                found.extend(parts.iter().take(if parts[0] == base { usize::MAX } else { 1 }));
                self.index.prefetch_outlines(&files);
                let headers = files.into_iter().flat_map(|file| self.find_class_headers(base, file));
                found.extend(headers.filter(|header| self.get_bases(*header).contains(&Value::Class(base))));
                next += 1;
            }
            found.into_iter().skip(usize::from(self.find_parts(class).is_none())).collect()
        })
    }

    /// The writes that declare the member `name` in `class` and its ancestors, nearest first.
    pub fn find_members(&self, class: Node<'p>, name: &'p str) -> Rc<[Node<'p>]> {
        let class = self.get_first_part(class);
        memoize(&self.members, (class, name), || {
            let find_in = |blocks: Vec<Node<'p>>| -> Rc<[_]> {
                blocks.into_iter().flat_map(|block| find_own_members(block, name)).collect()
            };
            let members = find_in(self.get_ancestor_classes(class));
            if !members.is_empty() || !class.language().runtime_semantics().has_impl_blocks {
                return members;
            }
            let is_structural = class.language().runtime_semantics().has_structural_interfaces;
            let is_in_reach = |file: &SourceFile| {
                !is_structural || get_parent_directory(&file.path) == get_parent_directory(class.path())
            };
            let mut files = self.find_extending_files(class);
            let may_implement =
                |file| is_structural || class.class_name().is_none_or(|class| self.index.may_implement(file, class));
            files.retain(|file| is_in_reach(file) && self.index.may_define(file, name) && may_implement(file));
            self.index.prefetch_outlines(&files);
            let blocks = files.into_iter().flat_map(|file| self.find_impl_blocks(class, file));
            find_in(blocks.flat_map(|block| self.get_ancestor_classes(block)).collect())
        })
    }

    /// Whether an instance of one class may be an instance of the other.
    pub fn are_related(&self, left: Node<'p>, right: Node<'p>) -> bool {
        let get_family = |class| -> FxHashSet<_> {
            let blocks = [class, self.resolve_impl_target(class)];
            blocks.into_iter().flat_map(|block| self.get_ancestor_classes(block)).collect()
        };
        let derives_from = |class, base| get_family(class).contains(&self.resolve_impl_target(base));
        self.get_first_part(left) == self.get_first_part(right)
            || derives_from(left, right)
            || derives_from(right, left)
            || self.satisfies(left, right)
            || self.satisfies(right, left)
    }

    /// Whether `left` lacks the member `name`, and one of its subclasses inherits it from `right`.
    pub fn is_mixed_with(&self, left: Node<'p>, right: Node<'p>, name: &'p str) -> bool {
        self.find_members(left, name).is_empty()
            && self.find_subclasses(left).iter().any(|subclass| self.get_ancestor_classes(*subclass).contains(&right))
    }

    /// Whether `class` has every method of `interface`, in a language where that makes it an implementation.
    pub fn satisfies(&self, class: Node<'p>, interface: Node<'p>) -> bool {
        let list_methods = || self.get_ancestor_classes(interface).into_iter().flat_map(Node::members);
        let count_parameters = |method: Node<'p>| Some(method.written_value()?.as_function()?.parameters.len());
        let has_method = |method: Node<'p>| {
            let members = self.find_members(self.resolve_impl_target(class), method.written_name());
            members.iter().any(|own| count_parameters(*own) == count_parameters(method))
        };
        interface.is_interface()
            && interface.language().runtime_semantics().has_structural_interfaces
            && list_methods().next().is_some()
            && list_methods().all(has_method)
    }
}

/// The writes that declare the member `name` in the body of `class`.
pub fn find_own_members<'p>(class: Node<'p>, name: &str) -> impl Iterator<Item = Node<'p>> {
    let members = class.members();
    members.filter(move |member| member.written_name() == name)
}
