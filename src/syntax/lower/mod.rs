//! Lowers tagged nodes to the IR. It names no language: each one supplies [`LoweringHooks`].

mod classes;
mod expressions;
mod functions;
mod hooks;
mod implicit_names;
mod imports;
mod outline;
mod patterns;
mod scopes;
mod statements;
mod types;

use std::cell::Cell;
use std::ops::Range;

pub use expressions::strip_quotes;
pub use hooks::{LoweringHooks, NameKind, Semantics, TypeKind, VariantKind};
pub use outline::{
    BodySource, DeferredBody, Outline, PLACEHOLDER_PREFIX, get_placeholder_index, lower_deferred_body, lower_outline,
};
use rustc_hash::FxHashSet;
use scopes::ScopeTree;
use serde::{Deserialize, Serialize};

use super::ir::{Expr, FileIr, Guard, GuardKind, IrNode, NodeId, Symbol};
use super::tags::{Tag, TaggedNode};

/// A longer string literal is truncated to this length.
const MAX_SYMBOL_BYTES: usize = 200;
/// The bytes on either side of a syntax error that count as part of it, since recovery may misparse them too.
const ERROR_MARGIN: usize = 32;

/// Builds the IR of one outline or one deferred body.
pub struct Lowerer<'a> {
    pub text: &'a str,
    pub ir: FileIr,
    pub context: Context,
    /// The lowered decorators of the next definition.
    pub decorators: Vec<NodeId>,
    hooks: &'a dyn LoweringHooks,
    semantics: Semantics,
    /// The number of the first line of `text`.
    first_line: u32,
    /// The index of the line that `get_line` returned last.
    recent_line: Cell<usize>,
    /// The offset of each line, then `usize::MAX`.
    line_starts: Vec<usize>,
    symbols: FxHashSet<Symbol>,
    scopes: ScopeTree,
    /// The returns so far of the function being lowered.
    returns: Vec<NodeId>,
    /// What a deferred body continues.
    outline: Option<&'a Outline>,
    /// The bodies that the placeholders in `text` stand for.
    body_sources: &'a [BodySource<'a>],
    bodies: Vec<DeferredBody>,
    body_text: String,
}

/// The lexical position of the node being lowered.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Context {
    /// The index of the scope; 0 is the top level.
    pub scope: usize,
    pub owner: Option<NodeId>,
    pub guard: Option<u32>,
    /// The class that `Expr::This` refers to.
    pub class: Option<NodeId>,
    /// The innermost enclosing class that has a base.
    pub derived_class: Option<NodeId>,
    pub in_class_body: bool,
    /// A name denotes a type, never a field or a method.
    pub in_type: bool,
    /// The enclosing class is the payload of an enum variant.
    pub in_variant: bool,
    /// The count of enclosing inline modules.
    pub module_depth: usize,
}

impl<'a> Lowerer<'a> {
    fn new(text: &'a str, hooks: &'a dyn LoweringHooks) -> Self {
        let line_starts = memchr::memchr_iter(b'\n', text.as_bytes()).map(|offset| offset + 1);
        Self {
            text,
            hooks,
            semantics: hooks.semantics(),
            first_line: 1,
            recent_line: Cell::new(0),
            line_starts: [0].into_iter().chain(line_starts).chain([usize::MAX]).collect(),
            ir: FileIr::default(),
            symbols: FxHashSet::default(),
            scopes: ScopeTree::default(),
            returns: Vec::new(),
            decorators: Vec::new(),
            context: Context::default(),
            outline: None,
            body_sources: &[],
            bodies: Vec::new(),
            body_text: String::new(),
        }
    }

    pub fn get_source(&self, node: &TaggedNode) -> &'a str {
        self.text.get(node.bytes.clone()).unwrap_or_default()
    }

    pub fn intern(&mut self, text: &str) -> Symbol {
        let text = &text[..text.floor_char_boundary(MAX_SYMBOL_BYTES)];
        self.symbols.get(text).cloned().unwrap_or_else(|| {
            let symbol = Symbol::from(text);
            self.symbols.insert(symbol.clone());
            symbol
        })
    }

    fn record_syntax_errors(&mut self, node: &TaggedNode) {
        if node.tag != Tag::Broken {
            return node.children.iter().for_each(|child| self.record_syntax_errors(child));
        }
        let start = self.text.floor_char_boundary(node.bytes.start.saturating_sub(ERROR_MARGIN));
        let text = &self.text[start..self.text.ceil_char_boundary(node.bytes.end + ERROR_MARGIN)];
        self.ir.broken.push((self.get_line(node.bytes.start), text.to_owned()));
    }

    fn get_line(&self, offset: usize) -> u32 {
        let recent = self.recent_line.get();
        if !(self.line_starts[recent]..self.line_starts[recent + 1]).contains(&offset) {
            let starts = &self.line_starts[1..self.line_starts.len() - 1];
            self.recent_line.set(starts.partition_point(|start| *start <= offset));
        }
        self.recent_line.get() as u32 + self.first_line
    }

    /// Appends a node for the source range `bytes`, in the current context.
    pub fn emit(&mut self, bytes: &Range<usize>, expr: Expr) -> NodeId {
        let (line, last_line) = (self.get_line(bytes.start), self.get_line(bytes.end.saturating_sub(1)));
        let Context { owner, guard, .. } = self.context;
        self.ir.nodes.push(IrNode { expr, parent: None, owner, guard, line, last_line: last_line.max(line) })
    }

    pub fn next_id(&self) -> NodeId {
        self.ir.nodes.ids().end
    }

    pub fn get_expr(&self, id: NodeId) -> &Expr {
        &self.get_arena(id).nodes[id].expr
    }

    /// Returns the IR that has the node or the guard `id`.
    fn get_arena(&self, id: u32) -> &FileIr {
        self.outline.filter(|_| id < self.ir.nodes.ids().start).map_or(&self.ir, |outline| &outline.ir)
    }

    /// Replaces the expression of node `id`. `Expr::Null` erases a node that desugaring made redundant.
    pub fn set_expr(&mut self, id: NodeId, expr: Expr) {
        self.ir.nodes[id].expr = expr;
    }

    /// Returns the symbol of a name, member or string literal, else the empty string.
    pub fn get_spelling(&self, id: NodeId) -> &str {
        self.get_expr(id).word().map_or("", |symbol| symbol)
    }

    pub fn emit_string(&mut self, bytes: &Range<usize>, text: &str) -> NodeId {
        let literal = Expr::StringLiteral(self.intern(text));
        self.emit(bytes, literal)
    }

    pub fn emit_member(&mut self, bytes: &Range<usize>, object: NodeId, name: &str) -> NodeId {
        let member = Expr::Member(object, self.intern(self.hooks.normalize_name(name)));
        self.emit(bytes, member)
    }

    /// Adds "`test` evaluates to `holds`" to the path condition of all that is lowered next.
    pub fn push_guard(&mut self, test: Option<NodeId>, holds: bool, kind: GuardKind) {
        self.context.guard = Some(self.ir.guards.push(Guard { test, holds, kind, outer: self.context.guard }));
    }

    /// Runs `lower`, then restores the current context.
    pub fn with_saved_context<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let saved = self.context;
        let result = lower(self);
        self.context = saved;
        result
    }

    fn finish(self) -> Outline {
        let Self { mut ir, scopes, semantics, outline, bodies, mut body_text, .. } = self;
        for id in ir.nodes.ids() {
            for child in ir.nodes[id].expr.children() {
                ir.nodes[child].parent.get_or_insert(id);
            }
        }
        let scopes = scopes.resolve_names(&mut ir, semantics, outline);
        ir.nodes.shrink_to_fit();
        ir.guards.shrink_to_fit();
        body_text.shrink_to_fit();
        Outline { ir, scopes: if bodies.is_empty() { Default::default() } else { scopes }, bodies, text: body_text }
    }
}
