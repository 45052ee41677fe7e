//! Imports, which become writes of aliases.

use std::ops::Range;

use super::{Lowerer, strip_quotes};
use crate::syntax::ir::{Expr, NodeId, Write};
use crate::syntax::tags::{Tag, TaggedNode};

impl Lowerer<'_> {
    pub(super) fn lower_import(&mut self, node: &TaggedNode) {
        match (node.tag, node.children.as_slice()) {
            (Tag::ImportModule, modules) => modules.iter().for_each(|module| self.lower_module_import(module)),
            (Tag::ImportFrom, [module, items @ ..]) => self.lower_import_items(module, items),
            (Tag::Import, [items @ .., module]) if module.tag == Tag::String => self.lower_import_items(module, items),
            _ => {}
        }
    }

    pub fn emit_import(&mut self, bytes: &Range<usize>, specifier: &str) -> NodeId {
        let import = Expr::Import(self.intern(specifier));
        self.emit(bytes, import)
    }

    pub fn define_alias(&mut self, bytes: &Range<usize>, name: &str, value: NodeId) -> NodeId {
        self.define(bytes, name, Write { value: Some(value), is_alias: true, ..Write::default() })
    }

    /// `import a.b` binds `a`, and `import a.b as c` binds `c` to `a.b`.
    fn lower_module_import(&mut self, item: &TaggedNode) {
        let (module, name) = match (item.tag, item.children.as_slice()) {
            (Tag::ImportItem, [module, name]) => (module, name),
            (_, [first, ..]) => (first, first),
            _ => return,
        };
        let value = self.emit_import(&module.bytes, self.get_source(module));
        self.define_alias(&name.bytes, self.get_source(name), value);
    }

    /// Binds each of `items` to a member of `module`. Without items, the import is a bare `Expr::Import`.
    pub fn lower_import_items(&mut self, module: &TaggedNode, items: &[TaggedNode]) {
        let specifier = strip_quotes(self.get_source(module));
        if items.is_empty() {
            self.emit_import(&module.bytes, specifier);
        }
        for item in items {
            let import = self.emit_import(&item.bytes, specifier);
            let (member, name) = match (item.tag, item.children.as_slice()) {
                (Tag::ImportAll, []) => return self.ir.globs.push(import),
                (Tag::ImportAll, [name]) => (None, name),
                (Tag::ImportItem | Tag::Member, [name]) => (Some(self.get_source(name)), name),
                (Tag::ImportItem, [name, alias]) => (Some(self.get_source(name)), alias),
                (Tag::Name, _) => (Some("default"), item),
                _ => continue,
            };
            let value = member.map_or(import, |member| self.emit_member(&item.bytes, import, member));
            self.define_alias(&name.bytes, self.get_source(name), value);
        }
    }
}
