//! The points at which a language customises lowering.

use std::ops::Range;

use super::Lowerer;
use crate::syntax::ir::{Class, Expr, Function, NodeId, Type};
use crate::syntax::tags::{Modifier, TaggedNode};

/// The scoping and control-flow rules of a language.
#[derive(Debug, Clone, Copy, Default)]
pub struct Semantics {
    /// A block opens a scope. Otherwise only functions and comprehensions do.
    pub has_block_scope: bool,
    /// A local variable is visible only after its declaration, so its initialiser can read the variable that it shadows.
    pub declares_in_order: bool,
    /// A function declaration is callable throughout its block, even if an exit precedes it.
    pub hoists_functions: bool,
    /// Other files can refer to every top-level name.
    pub exports_top_level: bool,
    /// A case is an expression that is compared with the subject, not a pattern.
    pub compares_cases: bool,
    /// A case that does not exit continues into the next one.
    pub cases_fall_through: bool,
    /// Inside a class, a plain name can denote one of its members.
    pub has_implicit_members: bool,
}

/// What an identifier denotes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NameKind {
    Variable,
    /// A variable if one is declared, else a member of the enclosing class, which may be inherited.
    Member,
    /// As `Member`, but no variable shadows it.
    Method,
    Null,
    /// The instance or type of the enclosing class. A parameter with such a name is the receiver.
    This,
    Super,
    /// The first segment of a module path: a local module or import if there is one, else an `Expr::Import`.
    PathRoot,
}

/// What a type name contributes to an annotation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TypeKind {
    Named,
    Optional,
    Union,
    OptionalUnion,
    Callable,
}

/// How the constructor in a pattern relates the subject to its payload.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum VariantKind {
    /// The payload is a member of the subject.
    Fields,
    /// The payload is the subject itself.
    Transparent,
    /// The payload is the subject itself, and the pattern matches if that is not null.
    NonNull,
    /// As `Fields`, and the branch handles an error.
    Error,
}

/// The syntax of one language that the query captures do not express. Every default means "nothing special".
pub trait LoweringHooks: Sync {
    fn semantics(&self) -> Semantics;

    /// Rewrites the tagged tree of `text` into the shapes that the language-neutral rules expect.
    fn desugar(&self, _text: &str, _root: &mut TaggedNode) {}

    fn lower_file(&self, lowerer: &mut Lowerer, root: &TaggedNode) {
        lowerer.lower_statements(&root.children);
    }

    /// Lowers `node` in place of the language-neutral rule, or returns `None` without emitting anything.
    fn lower_node(&self, _lowerer: &mut Lowerer, _node: &TaggedNode) -> Option<NodeId> {
        None
    }

    /// Replaces a call whose meaning the language defines. `callee` and `args` are already lowered.
    fn lower_builtin_call(
        &self,
        _lowerer: &mut Lowerer,
        _node: &TaggedNode,
        _callee: NodeId,
        _args: &[NodeId],
    ) -> Option<NodeId> {
        None
    }

    /// Returns the test of whether `subject` matches the constant pattern `value`, if it is no plain comparison.
    fn lower_constant_test(&self, _lowerer: &mut Lowerer, _value: &TaggedNode, _subject: NodeId) -> Option<Expr> {
        None
    }

    /// Whether the branch that runs if `test` holds handles an error.
    fn is_error_test(&self, _lowerer: &Lowerer, _test: &TaggedNode) -> bool {
        false
    }

    /// Returns the decorator's value. It may instead push a guard, which then covers the decorated statement.
    fn lower_decorator(&self, lowerer: &mut Lowerer, decorator: &TaggedNode) -> Option<NodeId> {
        Some(lowerer.lower_expression(decorator.children.first()?))
    }

    /// Adds the parts of a string literal in type position to `ty`.
    fn lower_string_type(&self, lowerer: &mut Lowerer, node: &TaggedNode, ty: &mut Type) {
        ty.parts.push(lowerer.lower_expression(node));
    }

    fn classify_name(&self, lowerer: &Lowerer, bytes: &Range<usize>, name: &str) -> NameKind;

    fn classify_type(&self, _name: &str) -> TypeKind {
        TypeKind::Named
    }

    fn classify_variant(&self, _name: &str) -> VariantKind {
        VariantKind::Fields
    }

    /// Returns the spelling that the IR uses for the identifier `name`.
    fn normalize_name<'n>(&self, name: &'n str) -> &'n str {
        name
    }

    /// Returns a word of any identifier whose normalised name is `symbol`.
    fn get_source_word<'n>(&self, symbol: &'n str) -> &'n str {
        symbol
    }

    /// Whether `statement` leaves no nodes, as documentation and test-only code do.
    fn is_ignored(&self, _lowerer: &Lowerer, _statement: &TaggedNode, _decorators: &[TaggedNode]) -> bool {
        false
    }

    /// Whether `statement`, the last of a block or case, is the value of that block or case.
    fn is_tail_expression(&self, _lowerer: &Lowerer, _statement: &TaggedNode) -> bool {
        false
    }

    /// Whether `node`, which is not tagged as an exit, never completes.
    fn is_exit(&self, _lowerer: &Lowerer, _node: &TaggedNode) -> bool {
        false
    }

    /// Whether the modifiers of `definition` exclude it from the public API.
    fn is_private(&self, _lowerer: &Lowerer, definition: &TaggedNode) -> bool {
        definition.has_modifier(Modifier::Private)
    }

    /// Whether the spelling of `name` excludes its definition from the public API.
    fn is_private_name(&self, _name: &str) -> bool {
        false
    }

    /// Sets the flags of `function` after its body is lowered.
    fn finish_function(&self, _lowerer: &Lowerer, _node: &TaggedNode, _function: &mut Function) {}

    /// Adjusts `class` after its header is lowered, and before its members are.
    fn finish_class_header(&self, _lowerer: &mut Lowerer, _node: &TaggedNode, _class: &mut Class) {}
}
