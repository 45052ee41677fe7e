//! A handle on one IR node of one file.

use std::hash::{Hash, Hasher};

use super::source_file::SourceFile;
use crate::languages::Language;
use crate::syntax::ir::{Class, Expr, FileIr, Function, Guard, GuardKind, IrNode, NodeId, Parameter, Variable, Write};

#[derive(Clone, Copy)]
pub struct Node<'p> {
    pub file: &'p SourceFile,
    /// The outline or the deferred body that has the node.
    pub(super) ir: &'p FileIr,
    pub id: NodeId,
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id && std::ptr::eq(self.file, other.file)
    }
}

impl Eq for Node<'_> {}

impl Hash for Node<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (std::ptr::from_ref(self.file), self.id).hash(state);
    }
}

impl std::fmt::Debug for Node<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{} {}", self.path(), self.ir_node().line, self.word())
    }
}

impl<'p> Node<'p> {
    pub fn new(file: &'p SourceFile, ir: &'p FileIr, id: NodeId) -> Self {
        Self { file, ir, id }
    }

    /// Another node of the same file.
    pub fn with_id(self, id: NodeId) -> Self {
        Self { id, ir: self.get_arena(id, |ir| ir.nodes.get(id).is_some()), ..self }
    }

    /// Returns this node's arena if it satisfies `has_id`, else the one of its file that has `id`.
    fn get_arena(self, id: u32, has_id: impl Fn(&FileIr) -> bool) -> &'p FileIr {
        if has_id(self.ir) { self.ir } else { self.file.find_arena(id).unwrap_or(self.ir) }
    }

    /// A key that sorts the nodes of one file in the order of evaluation.
    pub fn position(self) -> (NodeId, NodeId) {
        self.ir.successor.map_or((self.id, NodeId::MAX), |successor| (successor, self.id))
    }

    /// The ids of the nodes that were lowered with this one, among which are its operands and its consumers.
    pub fn arena_ids(self) -> std::ops::Range<NodeId> {
        self.ir.nodes.ids()
    }

    /// Whether this node is the test of some guard.
    pub fn is_guard_test(self) -> bool {
        self.ir.guards.iter().any(|guard| guard.test == Some(self.id))
    }

    pub fn with_ids(self, ids: &'p [NodeId]) -> impl DoubleEndedIterator<Item = Self> + Clone {
        ids.iter().map(move |id| self.with_id(*id))
    }

    pub fn path(self) -> &'p str {
        &self.file.path
    }

    pub fn language(self) -> Language {
        self.file.language.unwrap_or(Language::ALL[0])
    }

    pub fn ir_node(self) -> &'p IrNode {
        &self.ir.nodes[self.id]
    }

    pub fn expr(self) -> &'p Expr {
        &self.ir_node().expr
    }

    /// How a name, member or text is spelt. Empty for anything else.
    pub fn word(self) -> &'p str {
        self.expr().word().map_or("", |word| word)
    }

    pub fn text(self) -> Option<&'p str> {
        if let Expr::StringLiteral(text) = self.expr() { Some(text) } else { None }
    }

    pub fn parent(self) -> Option<Self> {
        self.ir_node().parent.map(|id| self.with_id(id))
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |node| node.parent()).take(64)
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        self.expr().children().into_iter().map(move |id| self.with_id(id))
    }

    /// The function around it.
    pub fn enclosing_function(self) -> Option<Self> {
        self.ir_node().owner.map(|id| self.with_id(id))
    }

    /// Its path condition, innermost first, each link with its index.
    pub fn iter_guards(self) -> impl Iterator<Item = (u32, Guard)> + 'p {
        let link = move |at: u32| (at, self.get_arena(at, |ir| ir.guards.get(at).is_some()).guards[at]);
        std::iter::successors(self.ir_node().guard.map(link), move |(_, guard)| guard.outer.map(link))
    }

    pub fn as_function(self) -> Option<&'p Function> {
        if let Expr::Function(function) = self.expr() { Some(function) } else { None }
    }

    pub fn as_class(self) -> Option<&'p Class> {
        if let Expr::Class(class) = self.expr() { Some(class) } else { None }
    }

    pub fn as_write(self) -> Option<&'p Write> {
        if let Expr::Write(write) = self.expr() { Some(write) } else { None }
    }

    pub fn variable(self) -> Option<&'p Variable> {
        let Expr::Name(_, Some(id)) = self.expr() else { return None };
        self.ir.variables.get(*id).or_else(|| self.file.get_outline()?.variables.get(*id))
    }

    /// The object of a member or index.
    pub fn receiver(self) -> Option<Self> {
        match self.expr() {
            Expr::Member(of, _) | Expr::Index(of, _) | Expr::Element(of) => Some(self.with_id(*of)),
            _ => None,
        }
    }

    pub fn callee(self) -> Option<Self> {
        if let Expr::Call { callee, .. } = self.expr() { Some(self.with_id(*callee)) } else { None }
    }

    /// A call's arguments, or what a record or list holds.
    pub fn items(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.with_ids(match self.expr() {
            Expr::Call { args: items, .. } | Expr::Record(items) | Expr::List(items) => items,
            _ => &[],
        })
    }

    /// The key and value of an entry.
    pub fn entry(self) -> Option<(Self, Self)> {
        if let Expr::Entry(key, value) = self.expr() { Some((self.with_id(*key), self.with_id(*value))) } else { None }
    }

    /// The call whose callee this is.
    pub fn as_callee(self) -> Option<Self> {
        self.parent().filter(|parent| parent.callee() == Some(self))
    }

    /// The call of a method of this.
    pub fn as_method_receiver(self) -> Option<Self> {
        self.parent().filter(|member| member.receiver() == Some(self))?.as_callee()
    }

    /// The write whose target this is.
    pub fn as_target(self) -> Option<Self> {
        self.parent().filter(|parent| parent.as_write().is_some_and(|write| write.target == self.id))
    }

    /// The target of the write, or the key of the entry, whose value this is.
    pub fn assignment_target(self) -> Option<Self> {
        let parent = self.parent()?;
        match parent.expr() {
            Expr::Write(write) if write.value == Some(self.id) => Some(self.with_id(write.target)),
            Expr::Entry(key, value) if *value == self.id => Some(self.with_id(*key)),
            Expr::Cast(value, _) if *value == self.id => parent.assignment_target(),
            _ => None,
        }
    }

    /// The string that a condition around this member has just found it equal to.
    pub fn get_narrowed_node(self) -> Option<Self> {
        let Expr::Member(..) = self.expr() else { return None };
        let steps = |node: Self| std::iter::successors(Some(node), |node| node.receiver()).map(Self::word);
        let equal = |(_, guard): (u32, Guard)| match self.with_id(guard.test?).expr() {
            Expr::Equals(a, b) if guard.holds && steps(self.with_id(*a)).eq(steps(self)) => Some(self.with_id(*b)),
            _ => None,
        };
        self.iter_guards().filter_map(equal).find(|other| other.text().is_some())
    }

    /// Whether it is only part of a type, an import or an export.
    pub fn is_type_or_alias_use(self) -> bool {
        let mut path = self.ancestors().skip_while(|node| matches!(node.expr(), Expr::Member(..)));
        path.next().is_some_and(|node| match node.expr() {
            Expr::Type(_) => true,
            Expr::Class(class) => class.extends.is_some(),
            Expr::Write(write) => write.is_alias,
            _ => false,
        })
    }

    pub fn as_parameter(self) -> Option<&'p Parameter> {
        if let Expr::Parameter(parameter) = self.expr() { Some(parameter) } else { None }
    }

    pub fn written_target(self) -> Option<Self> {
        Some(self.with_id(self.as_write()?.target))
    }

    pub fn written_name(self) -> &'p str {
        self.written_target().map_or("", Self::word)
    }

    pub fn written_value(self) -> Option<Self> {
        Some(self.with_id(self.as_write()?.value?))
    }

    pub fn written_type(self) -> Option<Self> {
        Some(self.with_id(self.as_write()?.ty?))
    }

    /// The value of the write whose target, or of the entry whose key, this is.
    pub fn assigned_value(self) -> Option<Self> {
        let entry = self.parent()?.entry().filter(|(key, _)| *key == self);
        entry.map(|(_, value)| value).or_else(|| self.as_target()?.written_value())
    }

    pub fn class_name(self) -> Option<&'p str> {
        self.as_class()?.name.as_deref()
    }

    pub fn is_interface(self) -> bool {
        self.as_class().is_some_and(|class| class.is_interface)
    }

    pub fn has_body(self) -> bool {
        self.as_function().is_some_and(|function| function.has_body)
    }

    pub fn members(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.with_ids(self.as_class().map_or(&[], |class| &class.members))
    }

    pub fn parameters(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.with_ids(self.as_function().map_or(&[], |function| &function.parameters))
    }

    pub fn class_decorators(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.with_ids(self.as_class().map_or(&[], |class| &class.decorators))
    }

    pub fn function_decorators(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.with_ids(self.as_function().map_or(&[], |function| &function.decorators))
    }

    pub fn field_decorators(self) -> impl DoubleEndedIterator<Item = Self> + Clone {
        self.with_ids(self.as_write().map_or(&[], |write| &write.decorators))
    }

    pub fn is_this(self) -> bool {
        matches!(self.expr(), Expr::This(_))
    }

    pub fn is_return(self) -> bool {
        matches!(self.expr(), Expr::Return(_))
    }

    pub fn is_spread(self) -> bool {
        matches!(self.expr(), Expr::Spread(_))
    }

    /// Whether this is a function that the language calls without naming it.
    pub fn is_implicit(self) -> bool {
        self.as_function().is_some_and(|function| function.is_implicit)
    }

    pub fn is_constructor(self) -> bool {
        self.as_function().is_some_and(|function| function.is_constructor)
    }

    pub fn is_getter(self) -> bool {
        self.as_function().is_some_and(|function| function.is_getter)
    }

    pub fn names_parameter(self) -> bool {
        self.variable_writes().filter_map(Self::written_value).any(|value| value.as_parameter().is_some())
    }

    pub fn is_in_catch(self) -> bool {
        self.iter_guards().any(|(_, guard)| guard.kind == GuardKind::Catch)
    }

    pub fn is_optional_type(self) -> bool {
        matches!(self.expr(), Expr::Type(ty) if ty.optional)
    }

    /// The functions around it, innermost first.
    pub fn enclosing_functions(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.enclosing_function(), |function| function.enclosing_function())
    }

    /// The innermost class around it.
    pub fn enclosing_class(self) -> Option<Self> {
        let mut functions = std::iter::successors(Some(self), |node| node.enclosing_function());
        functions
            .find_map(|node| node.as_function().and_then(|f| f.class).or(node.as_write().and_then(|w| w.class)))
            .map(|id| self.with_id(id))
    }

    /// The name of the nearest named function at or around it.
    pub fn function_name(self) -> &'p str {
        let functions = std::iter::successors(Some(self), |node| node.enclosing_function())
            .filter(|node| node.as_function().is_some());
        functions.filter_map(Self::assignment_target).map(Self::word).find(|name| !name.is_empty()).unwrap_or_default()
    }
}
