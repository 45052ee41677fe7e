//! The language-neutral IR of one file: an arena of expressions, each with its owner and path condition.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::arena::Arena;

/// An id in [`FileIr::nodes`], unique in its file. Within one arena, ids follow the order of evaluation.
pub type NodeId = u32;
pub type Symbol = Arc<str>;

/// The IR of a file's outline, or of one deferred function body, which may refer to the outline's ids.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FileIr {
    pub nodes: Arena<IrNode>,
    pub guards: Arena<Guard>,
    pub variables: Arena<Variable>,
    /// The variables at the top of the file, by name.
    pub globals: FxHashMap<Symbol, u32>,
    /// Every name, member and string literal after the hash of its symbol, sorted.
    #[serde(skip)]
    mentions: Box<[(u32, NodeId)]>,
    /// Modules whose every name is imported.
    pub globs: Vec<NodeId>,
    /// The first line and the text of each region that did not parse.
    pub broken: Vec<(u32, String)>,
    /// For a body: the node of the outline that follows it in the order of evaluation.
    pub successor: Option<NodeId>,
    /// For a body: its uses of the outline's variables.
    pub outer_variables: FxHashMap<u32, Variable>,
    /// For a body: its `Return` nodes.
    pub returns: Vec<NodeId>,
    /// For a body: it may end without a return.
    pub falls_through: bool,
}

impl FileIr {
    pub fn new(first_id: u32) -> Self {
        let (nodes, guards, variables) = (Arena::new(first_id), Arena::new(first_id), Arena::new(first_id));
        Self { nodes, guards, variables, ..Self::default() }
    }

    /// Fills `mentions` and rebuilds `globals`, so that it iterates in the same order after lowering and after loading.
    pub fn build_lookup_tables(&mut self) {
        let mut globals: Vec<_> = self.globals.drain().collect();
        globals.sort_unstable_by_key(|(_, variable)| *variable);
        self.globals = globals.into_iter().collect();
        let get_mention = |id| Some((hash_symbol(self.nodes[id].expr.word()?), id));
        self.mentions = self.nodes.ids().filter_map(get_mention).collect();
        self.mentions.sort_unstable();
    }

    /// The names, members and string literals whose symbol is `word`, in the order of evaluation.
    pub fn find_mentions(&self, word: &str) -> impl Iterator<Item = NodeId> {
        let hash = hash_symbol(word);
        let mentions = &self.mentions[self.mentions.partition_point(|(own, _)| *own < hash)..];
        let ids = mentions.iter().take_while(move |(own, _)| *own == hash).map(|(_, id)| *id);
        ids.filter(move |id| self.nodes[*id].expr.word().is_some_and(|symbol| **symbol == *word))
    }
}

fn hash_symbol(symbol: &str) -> u32 {
    FxBuildHasher.hash_one(symbol) as u32
}

#[derive(Debug, Serialize, Deserialize)]
pub struct IrNode {
    pub expr: Expr,
    pub parent: Option<NodeId>,
    /// The innermost function around it.
    pub owner: Option<NodeId>,
    /// The innermost condition under which it runs, earlier exits included.
    pub guard: Option<u32>,
    pub line: u32,
    pub last_line: u32,
}

/// One link of a path condition.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Guard {
    /// `None` for a branch that nothing in the source decides, such as a loop's body.
    pub test: Option<NodeId>,
    pub holds: bool,
    pub kind: GuardKind,
    pub outer: Option<u32>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum GuardKind {
    Branch,
    /// The condition comes from an earlier exit, not from a branch around the code.
    AfterExit,
    Loop,
    /// The code handles an error.
    Catch,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Variable {
    /// Without those in deferred bodies.
    pub write_ids: SmallVec<NodeId, 4>,
    pub read_ids: SmallVec<NodeId, 4>,
    /// Other files can refer to it.
    pub exported: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub enum Expr {
    StringLiteral(Symbol),
    Bool(bool),
    /// With its spelling.
    Number(Symbol),
    #[default]
    Null,
    /// With its variable, unless the file does not define it.
    Name(Symbol, Option<u32>),
    /// The instance of this class.
    This(NodeId),
    Super(NodeId),
    /// A position in a tuple or list is a member whose name is its digits.
    Member(NodeId, Symbol),
    Index(NodeId, NodeId),
    /// Any element of a container.
    Element(NodeId),
    /// An argument may be an `Entry` or a `Spread`.
    Call {
        callee: NodeId,
        args: Vec<NodeId>,
        types: Option<NodeId>,
    },
    Record(Vec<NodeId>),
    List(Vec<NodeId>),
    /// A key and its value.
    Entry(NodeId, NodeId),
    Spread(NodeId),
    /// Text built from parts.
    Template(Vec<NodeId>),
    /// What a user interface shows.
    Markup(Vec<NodeId>),
    /// One of several values, each under its own guard.
    Conditional(Vec<NodeId>),
    Not(NodeId),
    And(NodeId, NodeId),
    Or(NodeId, NodeId),
    Coalesce(NodeId, NodeId),
    Equals(NodeId, NodeId),
    /// An item and the container that may hold it.
    In(NodeId, NodeId),
    /// A subject and its possible types or variants.
    InstanceOf(NodeId, Vec<NodeId>),
    /// A value and the type that the source asserts.
    Cast(NodeId, NodeId),
    /// Whether control gets to this node, an exit that lies under several conditions.
    Reaches(NodeId),
    /// Whether a build feature is on.
    Feature(Symbol),
    Import(Symbol),
    Function(Box<Function>),
    Parameter(Box<Parameter>),
    Class(Box<Class>),
    Type(Type),
    Write(Box<Write>),
    Return(Option<NodeId>),
    Throw(Vec<NodeId>),
    Opaque(Vec<NodeId>),
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Function {
    pub parameters: Vec<NodeId>,
    /// Empty if the body is deferred.
    pub return_ids: Vec<NodeId>,
    pub return_type: Option<NodeId>,
    pub decorators: Vec<NodeId>,
    /// The class whose member it is.
    pub class: Option<NodeId>,
    /// Every node inside it that is in the same arena.
    pub inside: Range<NodeId>,
    pub has_body: bool,
    pub is_constructor: bool,
    /// The language calls it on an instance, with no call in the source.
    pub is_implicit: bool,
    /// Reading it as a member calls it.
    pub is_getter: bool,
    /// Its body, unless that is deferred, may end without a return.
    pub can_fall_through: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Parameter {
    /// `None` if it is destructured.
    pub name: Option<Symbol>,
    /// Among the parameters that callers pass, so not counting the receiver. `usize::MAX` if it is keyword-only.
    pub position: usize,
    pub ty: Option<NodeId>,
    pub default: Option<NodeId>,
    pub optional: bool,
    /// It gathers the remaining arguments.
    pub rest: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Class {
    pub name: Option<Symbol>,
    pub bases: Vec<NodeId>,
    /// A `Write` for each field and method.
    pub members: Vec<NodeId>,
    pub decorators: Vec<NodeId>,
    pub inside: Range<NodeId>,
    /// It only describes a shape.
    pub is_interface: bool,
    /// The type that these members are added to, as by an `impl` block.
    pub extends: Option<NodeId>,
    /// For a partial class, the module in which each class of this name is another part of it.
    pub parts_module: Option<NodeId>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Type {
    /// Every type that it names, containers and their elements alike, in source order.
    pub parts: Vec<NodeId>,
    pub optional: bool,
    pub callable: bool,
    /// Its top level is a union or an intersection.
    pub is_union: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Write {
    pub target: NodeId,
    pub value: Option<NodeId>,
    pub ty: Option<NodeId>,
    /// The class whose body holds it.
    pub class: Option<NodeId>,
    pub decorators: Vec<NodeId>,
    /// It only passes a name on, as an import or an export does.
    pub is_alias: bool,
    /// It is no part of the public API.
    pub is_private: bool,
    /// It defines an enum variant.
    pub is_variant: bool,
    /// It modifies the previous value, as `+=` does.
    pub is_update: bool,
    pub optional: bool,
}

/// Whether the IR can contain the symbol `name` although the source does not.
pub fn is_synthesized_name(name: &str) -> bool {
    matches!(name, "slice" | "length" | "default") || name.bytes().all(|byte| byte.is_ascii_digit())
}

impl Parameter {
    /// The position of the parameter of an extension method, which receives the object before the dot.
    pub const RECEIVER: usize = u32::MAX as usize - 1;
    pub const KEYWORD_ONLY: usize = usize::MAX;
}

impl Expr {
    /// The nodes whose parent this is.
    pub fn children(&self) -> SmallVec<NodeId, 4> {
        let join = |parts: &[&[NodeId]]| parts.iter().flat_map(|part| part.iter().copied()).collect();
        match self {
            Self::Member(a, _) | Self::Element(a) | Self::Spread(a) | Self::Not(a) => join(&[&[*a]]),
            Self::Index(a, b)
            | Self::Entry(a, b)
            | Self::And(a, b)
            | Self::Or(a, b)
            | Self::Coalesce(a, b)
            | Self::Equals(a, b)
            | Self::In(a, b)
            | Self::Cast(a, b) => join(&[&[*a, *b]]),
            Self::Call { callee, args, types } => join(&[&[*callee], args, types.as_slice()]),
            Self::InstanceOf(subject, kinds) => join(&[&[*subject], kinds]),
            Self::Record(all)
            | Self::List(all)
            | Self::Template(all)
            | Self::Markup(all)
            | Self::Conditional(all)
            | Self::Throw(all)
            | Self::Opaque(all) => join(&[all]),
            Self::Type(ty) => join(&[&ty.parts]),
            Self::Parameter(parameter) => parameter.ty.into_iter().chain(parameter.default).collect(),
            Self::Function(function) => join(&[&function.decorators, function.return_type.as_slice()]),
            Self::Class(class) => {
                join(&[&class.bases, &class.decorators, class.extends.as_slice(), class.parts_module.as_slice()])
            }
            Self::Write(write) => {
                join(&[&[write.target], write.value.as_slice(), write.ty.as_slice(), &write.decorators])
            }
            Self::Return(value) => value.iter().copied().collect(),
            _ => SmallVec::new(),
        }
    }

    /// Returns the symbol of a name, a member or a string literal.
    pub fn word(&self) -> Option<&Symbol> {
        match self {
            Self::StringLiteral(word) | Self::Name(word, _) | Self::Member(_, word) => Some(word),
            _ => None,
        }
    }
}
