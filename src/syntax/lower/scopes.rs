//! Lexical scopes: declares variables, and resolves each name once the whole file is lowered.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::implicit_names::ImplicitName;
use super::{DeferredBody, Lowerer, NameKind, Outline, Semantics};
use crate::syntax::arena::Arena;
use crate::syntax::ir::{Expr, FileIr, NodeId, Symbol, Variable, Write};

pub(super) struct ScopeTree {
    scopes: Vec<Scope>,
    /// Indexed as `FileIr::variables`.
    declarations: Arena<Declaration>,
    references: Vec<Reference>,
    exports: Vec<Symbol>,
    has_implicit_names: bool,
    /// For a deferred body: the scope of its function in the outline, and its successor there.
    continuation: Option<(usize, NodeId)>,
}

/// The scopes of an outline, in which its deferred bodies resolve their free names.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct ScopeTable {
    /// The outer scope and the variables of each. Those of the top level are in `FileIr::globals`.
    scopes: Vec<(Option<usize>, FxHashMap<Symbol, u32>)>,
    declarations: Arena<Declaration>,
}

#[derive(Default)]
struct Scope {
    outer: Option<usize>,
    variables: FxHashMap<Symbol, u32>,
    /// Names that are assigned in this scope and belong to an outer one.
    nonlocal_names: FxHashSet<Symbol>,
    implicit_names: FxHashMap<Symbol, ImplicitName>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Declaration {
    /// Nodes with a lower id do not see the variable.
    visible_from: NodeId,
    /// The variable can be the first segment of a module path.
    is_namespace: bool,
}

impl Declaration {
    fn is_visible(&self, id: NodeId, is_path_root: bool) -> bool {
        self.visible_from <= id && (self.is_namespace || !is_path_root)
    }
}

struct Reference {
    id: NodeId,
    scope: usize,
    is_path_root: bool,
}

impl Default for ScopeTree {
    fn default() -> Self {
        Self {
            scopes: vec![Scope::default()],
            declarations: Arena::default(),
            references: Vec::new(),
            exports: Vec::new(),
            has_implicit_names: false,
            continuation: None,
        }
    }
}

impl ScopeTree {
    /// Links each `Expr::Name` to its variable, and fills the tables of variables in `ir`, which may continue `outline`.
    pub(super) fn resolve_names(
        mut self,
        ir: &mut FileIr,
        semantics: Semantics,
        outline: Option<&Outline>,
    ) -> ScopeTable {
        self.declarations.ids().for_each(|_| _ = ir.variables.push(Variable::default()));
        for reference in &self.references {
            let id = reference.id;
            let is_target =
                |parent: &NodeId| matches!(&ir.nodes[*parent].expr, Expr::Write(write) if write.target == id);
            let write = ir.nodes[id].parent.filter(is_target);
            let Expr::Name(name, resolved) = &mut ir.nodes[id].expr else { continue };
            *resolved =
                self.find_variable(name, reference).or_else(|| self.find_outer_variable(name, reference, outline?));
            let variable = resolved.map(|variable| {
                ir.variables.get_mut(variable).unwrap_or_else(|| ir.outer_variables.entry(variable).or_default())
            });
            match (variable, write) {
                (Some(variable), Some(write)) => variable.write_ids.push(write),
                (Some(variable), None) => variable.read_ids.push(id),
                (None, _) if reference.is_path_root => ir.nodes[id].expr = Expr::Import(name.clone()),
                (None, _) => {}
            }
        }
        ir.variables.shrink_to_fit();
        ir.globals = std::mem::take(&mut self.scopes[0].variables);
        let exports: FxHashSet<_> = self.exports.into_iter().collect();
        for (name, variable) in &ir.globals {
            ir.variables[*variable].exported = semantics.exports_top_level || exports.contains(name);
        }
        let scopes = self.scopes.into_iter().map(|scope| (scope.outer, scope.variables)).collect();
        ScopeTable { scopes, declarations: self.declarations }
    }

    /// A variable of the outline, such as a parameter, is left to `find_outer_variable`.
    fn find_variable(&self, name: &str, reference: &Reference) -> Option<u32> {
        let is_visible = |variable: &u32| {
            self.declarations.get(*variable).is_some_and(|own| own.is_visible(reference.id, reference.is_path_root))
        };
        std::iter::successors(Some(reference.scope), |scope| self.scopes[*scope].outer)
            .filter_map(|scope| self.scopes[scope].variables.get(name).copied())
            .find(is_visible)
    }

    fn find_outer_variable(&self, name: &str, reference: &Reference, outline: &Outline) -> Option<u32> {
        let (ScopeTable { scopes, declarations }, (scope, successor)) = (&outline.scopes, self.continuation?);
        std::iter::successors(Some(scope), |scope| scopes[*scope].0)
            .filter_map(|scope| if scope == 0 { &outline.ir.globals } else { &scopes[scope].1 }.get(name).copied())
            .find(|variable| declarations[*variable].is_visible(successor, reference.is_path_root))
    }
}

impl Lowerer<'_> {
    /// Opens a copy of the scope of the function whose deferred `body` is lowered.
    pub(super) fn resume_scope(&mut self, outline: &Outline, body: &DeferredBody) {
        self.scopes.declarations = Arena::new(body.get_first_id());
        self.scopes.continuation = Some((body.context.scope, body.successor));
        let variables = outline.scopes.scopes[body.context.scope].1.clone();
        self.scopes.scopes.push(Scope { outer: Some(0), variables, ..Scope::default() });
        self.context.scope = 1;
    }

    /// Emits a use of the identifier `name`.
    pub fn emit_name(&mut self, bytes: &Range<usize>, name: &str) -> NodeId {
        let kind = self.hooks.classify_name(self, bytes, name);
        if (self.scopes.has_implicit_names || self.semantics.has_implicit_members)
            && let Some(id) = self.emit_implicit_name(bytes, name, kind)
        {
            return id;
        }
        match (kind, self.context.class) {
            (NameKind::Null, _) => self.emit(bytes, Expr::Null),
            (NameKind::This, Some(class)) => self.emit(bytes, Expr::This(class)),
            (NameKind::Super, Some(class)) => self.emit(bytes, Expr::Super(class)),
            (kind, _) => self.emit_reference(bytes, name, kind == NameKind::PathRoot),
        }
    }

    /// Emits an `Expr::Name` that is resolved in the current scope. See [`NameKind::PathRoot`] for `is_path_root`.
    pub fn emit_reference(&mut self, bytes: &Range<usize>, name: &str, is_path_root: bool) -> NodeId {
        self.scopes.references.push(Reference { id: self.next_id(), scope: self.context.scope, is_path_root });
        let name = Expr::Name(self.intern(self.hooks.normalize_name(name)), None);
        self.emit(bytes, name)
    }

    /// Emits `write` as the definition of `name`: a member in a class body, else a variable of the current scope.
    pub fn define(&mut self, bytes: &Range<usize>, name: &str, mut write: Write) -> NodeId {
        write.is_private |= self.hooks.is_private_name(name);
        let symbol = self.intern(self.hooks.normalize_name(name));
        if self.context.in_class_body {
            write.class = self.context.class;
            write.target = self.emit(bytes, Expr::Name(symbol, None));
        } else {
            self.declare_variable(symbol, &write);
            write.target = self.emit_reference(bytes, name, false);
        }
        self.emit(bytes, Expr::Write(Box::new(write)))
    }

    fn declare_variable(&mut self, name: Symbol, write: &Write) {
        let is_item = |value| matches!(self.get_expr(value), Expr::Function(_) | Expr::Class(_) | Expr::Type(_));
        let is_hoisted = self.context.scope == 0 || write.is_alias || write.value.is_some_and(is_item);
        let visible_from = if self.semantics.declares_in_order && !is_hoisted { self.next_id() } else { 0 };
        let ScopeTree { scopes, declarations, .. } = &mut self.scopes;
        let scope = &mut scopes[self.context.scope];
        if !scope.nonlocal_names.contains(&name) {
            scope
                .variables
                .entry(name)
                .or_insert_with(|| declarations.push(Declaration { visible_from, is_namespace: false }));
        }
    }

    /// Lets the variable `name` of the current scope start a module path.
    pub fn mark_namespace(&mut self, name: &str) {
        let variable = self.scopes.scopes[self.context.scope].variables.get(name);
        if let Some(declaration) = variable.and_then(|variable| self.scopes.declarations.get_mut(*variable)) {
            *declaration = Declaration { visible_from: 0, is_namespace: true };
        }
    }

    /// Lets other files refer to the top-level variable `name`, which may be declared later.
    pub fn mark_exported(&mut self, name: &str) {
        let name = self.intern(name);
        self.scopes.exports.push(name);
    }

    pub(super) fn mark_nonlocal(&mut self, name: &str) {
        let name = self.intern(name);
        self.scopes.scopes[self.context.scope].nonlocal_names.insert(name);
    }

    /// Whether a top-level variable `name` has been declared so far.
    pub fn is_global(&self, name: &str) -> bool {
        self.scopes.scopes[0].variables.contains_key(name)
    }

    fn iter_open_scopes(&self) -> impl Iterator<Item = &Scope> {
        let scopes = &self.scopes.scopes;
        std::iter::successors(Some(&scopes[self.context.scope]), |scope| Some(&scopes[scope.outer?]))
    }

    /// Whether a variable `name` has been declared so far, in any open scope.
    pub(super) fn is_declared(&self, name: &str) -> bool {
        self.iter_open_scopes().any(|scope| scope.variables.contains_key(name))
    }

    pub(super) fn declare_implicit_name(&mut self, name: &str, meaning: ImplicitName) {
        let name = self.intern(name);
        self.scopes.has_implicit_names = true;
        self.scopes.scopes[self.context.scope].implicit_names.insert(name, meaning);
    }

    /// Returns the innermost implicit meaning of `name`. Unless `is_method`, a variable shadows it.
    pub(super) fn find_implicit_name(&self, name: &str, is_method: bool) -> Option<ImplicitName> {
        let scopes = self.iter_open_scopes().take_while(|scope| is_method || !scope.variables.contains_key(name));
        let mut meanings = scopes.filter_map(|scope| scope.implicit_names.get(name).copied());
        meanings.find(|meaning| !self.context.in_type || matches!(meaning, ImplicitName::NestedType(_)))
    }

    pub fn open_scope(&mut self) {
        self.scopes.scopes.push(Scope { outer: Some(self.context.scope), ..Scope::default() });
        self.context.scope = self.scopes.scopes.len() - 1;
    }

    pub(super) fn open_block_scope(&mut self) {
        if self.semantics.has_block_scope {
            self.open_scope();
        }
    }
}
