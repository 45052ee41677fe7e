//! References to a definition: found by name, one file at a time, and checked by what the name resolves to.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::candidates::DEFAULT_EXPORT;
use super::use_filter::needs_import;
use super::{CallGraph, Reference, Resolution, accepts_argument_count};
use crate::analysis::bounds::{Gap, GapKind};
use crate::analysis::models::is_compound;
use crate::analysis::resolve::{Binding, GLOBAL};
use crate::analysis::value::Value;
use crate::index::{Node, SourceFile, Urgency, get_module_name};
use crate::paths::get_parent_directory;
use crate::syntax::ir::Expr;

impl<'p> CallGraph<'_, 'p> {
    /// The references to a function or a class in the candidate file at `file_index`, or `None` past the last file.
    pub fn get_references_at(self, definition: Node<'p>, file_index: usize) -> Option<Rc<[Reference<'p>]>> {
        if let Some(class) = get_constructed_class(definition) {
            let references = self.get_constructor_references_at(class, file_index)?;
            let is_match = |reference: &&Reference<'p>| {
                reference.node.as_callee().is_none_or(|call| accepts_argument_count(definition, call))
            };
            return Some(references.iter().filter(is_match).copied().collect());
        }
        match definition.assignment_target().filter(|name| !name.word().is_empty()) {
            Some(name) => {
                self.prefetch_next_uses(name, file_index);
                self.get_uses_at(name, file_index)
            }
            None => (file_index == 0).then(|| [Reference { node: definition, resolution: Resolution::Static }].into()),
        }
    }

    /// The references to a function or a class in the files of [`Self::count_likely_files`].
    pub fn find_references(self, definition: Node<'p>) -> Vec<Reference<'p>> {
        self.analysis.solver.memoize_final(&self.tables.references, definition, || self.search_references(definition))
    }

    /// Those of [`Self::find_references`] that are no guess.
    pub fn find_resolved_references(self, definition: Node<'p>) -> impl Iterator<Item = Node<'p>> + use<'p> {
        self.find_references(definition).into_iter().filter(Reference::is_resolved).map(|reference| reference.node)
    }

    fn search_references(self, definition: Node<'p>) -> Vec<Reference<'p>> {
        let file_count = self.count_likely_files(definition);
        let name = get_constructed_class(definition).unwrap_or(definition).assignment_target();
        name.into_iter().for_each(|name| self.prefetch_uses(name, file_count, Urgency::Certain));
        (0..file_count)
            .map_while(|file_index| self.get_references_at(definition, file_index))
            .flat_map(|found| found.to_vec())
            .collect()
    }

    /// The reads of the variable, field or key `name`.
    pub fn find_reads(self, name: Node<'p>) -> Vec<Reference<'p>> {
        self.analysis.solver.memoize_final(&self.tables.reads, name, || self.search_reads(name))
    }

    fn search_reads(self, name: Node<'p>) -> Vec<Reference<'p>> {
        let find_in = |file_count| -> Vec<_> {
            self.prefetch_uses(name, file_count, Urgency::Certain);
            let uses = (0..file_count).map_while(|file_index| self.get_uses_at(name, file_index));
            // Each file that re-exports `name` has the reads of all the files that import it from there.
            let mut reads = IndexSet::<_, FxBuildHasher>::default();
            uses.for_each(|found| reads.extend(found.iter().copied()));
            reads.into_iter().collect()
        };
        let reads = find_in(self.count_files_for(name));
        // A field that `this` stores, and that seems never to be read, is worth a search of every file.
        if reads.is_empty() && name.receiver().is_some() { find_in(usize::MAX) } else { reads }
    }

    /// The references to `class` in the files that may call it by that name, or give it another.
    pub(super) fn find_possible_constructions(self, class: Node<'p>) -> Vec<Reference<'p>> {
        let is_named = |name: &Node| name.variable().is_some() && name.word() != DEFAULT_EXPORT;
        let Some(name) = class.assignment_target().filter(is_named) else { return self.find_references(class) };
        let (index, candidates) = (self.analysis.index, self.get_candidates(name));
        let is_possible =
            |(file_index, file): &(usize, &SourceFile)| *file_index == 0 || index.may_call(file, name.word());
        let (indices, files): (Vec<_>, Vec<_>) =
            candidates.files.iter().map(|(file, _)| *file).enumerate().filter(is_possible).unzip();
        index.prefetch_all_mentions(&files, name.word());
        indices.into_iter().filter_map(|index| self.get_uses_at(name, index)).flat_map(|found| found.to_vec()).collect()
    }

    /// A constructor runs where its class is used, and where a subclass calls or inherits it.
    fn get_constructor_references_at(self, class: Node<'p>, file_index: usize) -> Option<Rc<[Reference<'p>]>> {
        let search = || self.search_constructor_references_at(class, file_index);
        self.analysis.solver.memoize_final(&self.tables.constructor_references, (class, file_index), search)
    }

    fn search_constructor_references_at(self, class: Node<'p>, file_index: usize) -> Option<Rc<[Reference<'p>]>> {
        let mut references = Vec::new();
        for reference in self.get_references_at(class, file_index)?.iter() {
            // A test of a value's class builds no instance.
            if reference.node.parent().is_some_and(|test| matches!(test.expr(), Expr::InstanceOf(..))) {
                continue;
            }
            let header = reference.node.ancestors().take(2).find(|subclass| subclass.as_class().is_some());
            // A decorator's argument is in a class header too.
            let is_derived =
                |subclass: &Node<'p>| self.analysis.resolver.get_ancestor_classes(*subclass).contains(&class);
            let Some(subclass) = header.filter(is_derived) else {
                references.push(*reference);
                continue;
            };
            let super_calls =
                subclass.find_self_calls().into_iter().filter(|node| matches!(node.expr(), Expr::Super(_)));
            references.extend(super_calls.map(|node| Reference { node, ..*reference }));
            if self
                .find_constructors(subclass)
                .iter()
                .all(|constructor| constructor.enclosing_class() != Some(subclass))
                && !self.analysis.resolver.get_ancestor_classes(class).contains(&subclass)
            {
                let inherited = (0..).map_while(|file_index| self.get_constructor_references_at(subclass, file_index));
                references.extend(inherited.flat_map(|found| found.to_vec()));
            }
        }
        let own_calls = if file_index == 0 { class.find_self_calls() } else { Vec::new() };
        let own_calls = own_calls.into_iter().filter(|node| node.is_this());
        references.extend(own_calls.map(|node| Reference { node, resolution: Resolution::Static }));
        Some(references.into())
    }

    fn get_uses_at(self, name: Node<'p>, file_index: usize) -> Option<Rc<[Reference<'p>]>> {
        let (file, may_refer) = *self.get_candidates(name).files.get(file_index)?;
        if file_index > 0 && !(may_refer && self.may_use(file, name)) {
            return Some(Rc::default());
        }
        Some(self.analysis.solver.solve(&self.tables.uses, (name, file_index), Rc::default, || {
            let mut uses = match name.variable() {
                _ if self.analysis.index.get_ir(file).is_none() => Vec::new(),
                Some(_) if file_index == 0 => self.find_variable_uses(name, Resolution::Static),
                Some(_) => self.find_global_uses(name, file),
                None => self.find_member_uses(name, file),
            };
            let resolution = Resolution::Guess(Gap { kind: GapKind::UnreadFile, node: name });
            uses.extend(file.get_failure().map(|_| Reference { node: name, resolution }));
            uses.into()
        }))
    }

    /// The reads of the variable that `name` defines, and those of its aliases under other names.
    fn find_variable_uses(self, name: Node<'p>, resolution: Resolution<'p>) -> Vec<Reference<'p>> {
        let mut uses = Vec::new();
        for read in name.variable_reads() {
            match read.assignment_target().filter(|_| read.is_type_or_alias_use()) {
                Some(alias) if alias.word() != name.word() => uses.extend(self.find_reads(alias)),
                Some(_) => {}
                None => uses.push(Reference { node: read, resolution }),
            }
        }
        uses
    }

    /// False if `name` is an import, and the import `mention` takes the same definition by another route.
    /// All imports of one definition would otherwise search one another's users.
    fn is_imported_through(self, mention: Node<'p>, name: Node<'p>) -> bool {
        let (index, word) = (self.analysis.index, name.word());
        let Some((import, module)) =
            name.as_target().and_then(Node::as_write).filter(|write| write.is_alias).zip(mention.receiver())
        else {
            return true;
        };
        let may_pass_on = |file: &'p SourceFile| {
            std::ptr::eq(file, name.file)
                || (!import.is_private
                    && get_parent_directory(&file.path) == get_parent_directory(name.path())
                    && index.may_reexport_all(file)
                    && index.find_global_writes(file, word).next().is_none())
        };
        let is_other_source = |binding: &Binding| matches!(binding, Binding::Module(module) if !index.get_module_files(module).into_iter().any(may_pass_on));
        !self.analysis.resolver.resolve(module).iter().any(is_other_source)
    }

    fn find_global_uses(self, name: Node<'p>, file: &'p SourceFile) -> Vec<Reference<'p>> {
        let (index, resolver) = (self.analysis.index, &self.analysis.resolver);
        let definitions = resolver.resolve(name);
        let is_meant = |bindings: &[Binding<'p>]| bindings.iter().any(|binding| definitions.contains(binding));
        let needs_import = needs_import(index, file, name);
        let mut mentions = index.filter_mentions(file, name.word(), &|text| !needs_import || text.may_be_member());
        mentions.retain(|mention| !(needs_import && matches!(mention.expr(), Expr::Name(..))));
        if name.word() == DEFAULT_EXPORT {
            // A module that is loaded whole, or lazily, stands for its default export.
            let is_whole = |import: &Node| import.parent().and_then(Node::receiver) != Some(*import);
            mentions.extend(index.find_imports(file, get_module_name(name.path())).into_iter().filter(is_whole));
        }
        let mut uses = Vec::new();
        for mention in
            mentions.into_iter().filter(|mention| mention.variable().is_none() && mention.as_target().is_none())
        {
            let bindings = resolver.resolve(mention);
            let is_unresolved = |binding: &Binding| match binding {
                Binding::External(path) => {
                    path.starts_with(GLOBAL) || path.contains(&format!("/{}.", get_module_name(name.path())))
                }
                _ => matches!(binding, Binding::Unknown(_)),
            };
            let resolution = match (mention.expr(), mention.receiver()) {
                (Expr::Import(_), _) => {
                    let exports =
                        bindings.iter().flat_map(|module| resolver.resolve_member(mention, module, DEFAULT_EXPORT));
                    is_meant(&exports.collect::<Vec<_>>()).then_some(Resolution::Static)
                }
                (Expr::StringLiteral(_), _) => {
                    (!self.find_computed_accesses(mention).is_empty()).then_some(Resolution::Virtual)
                }
                _ if is_meant(&bindings) => Some(Resolution::Static),
                _ if name.word() == DEFAULT_EXPORT => None,
                _ if !bindings.is_empty() => bindings.iter().all(is_unresolved).then_some(Resolution::Virtual),
                (_, Some(receiver)) => {
                    let is_module_member = |value: &Value<'p>| match value {
                        Value::Module(module) => {
                            is_meant(&resolver.resolve_member(mention, &Binding::Module(module.clone()), name.word()))
                        }
                        Value::RuntimeInput | Value::Unknown(_) => {
                            is_compound(name.word())
                                && self.find_sole_definition(name).is_none()
                                && self.is_related_file(file, name, None)
                        }
                        _ => false,
                    };
                    self.analysis
                        .points_to()
                        .get_values(receiver)
                        .iter()
                        .any(is_module_member)
                        .then_some(Resolution::Virtual)
                }
                _ => None,
            };
            let Some(resolution) = resolution else { continue };
            let is_import = mention.is_type_or_alias_use() || matches!(mention.expr(), Expr::Import(_));
            match mention.assignment_target().filter(|alias| is_import && alias.variable().is_some()) {
                // A file that imports a one-word name from its re-export need not name the module that defines it.
                Some(alias)
                    if (alias.word() != name.word()
                        || (!is_compound(name.word())
                            && is_only_reexported(alias)
                            && self.is_imported_through(mention, name)))
                        && alias.variable().is_some_and(|variable| variable.exported)
                        && name.word() != DEFAULT_EXPORT =>
                {
                    uses.extend(self.find_reads(alias));
                }
                Some(alias)
                    if name.word() == DEFAULT_EXPORT && alias.variable().is_some_and(|variable| variable.exported) =>
                {
                    uses.extend(self.find_reads(alias));
                }
                Some(alias) => uses.extend(self.find_variable_uses(alias, resolution)),
                None => uses.push(Reference { node: mention, resolution }),
            }
        }
        let mut seen = FxHashSet::default();
        uses.retain(|reference| seen.insert(reference.node));
        uses
    }
}

/// Whether the file that imports `alias` makes no use of it.
fn is_only_reexported(alias: Node) -> bool {
    alias.variable_reads().all(Node::is_type_or_alias_use)
}

/// The class of which `definition` is a constructor.
fn get_constructed_class(definition: Node<'_>) -> Option<Node<'_>> {
    definition.as_function().filter(|function| function.is_constructor).and_then(|_| definition.enclosing_class())
}
