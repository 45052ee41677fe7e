//! Runs a language's query and nests its captures by byte range.

use std::cmp::Reverse;
use std::ops::Range;

use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};
use tree_sitter::{Language, Query, QueryCursor, StreamingIterator, Tree};

use super::capture_table::CaptureTable;

/// The deepest nesting of expressions and blocks that is analysed.
pub const MAX_NESTING: usize = 500;

/// Deeper syntax nodes are not matched. They are far past `MAX_NESTING`, and tree-sitter's matching is quadratic in depth.
pub(super) const MAX_MATCH_DEPTH: usize = 4 * MAX_NESTING;

/// What a capture says that a node is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tag {
    Name,
    String,
    True,
    False,
    Null,
    Number,
    Member,
    Index,
    Slice,
    Call,
    Construct,
    Arguments,
    Initializer,
    Chain,
    Binding,
    Macro,
    Tokens,
    Record,
    List,
    Comprehension,
    Entry,
    Pair,
    Spread,
    Operation,
    Matches,
    Constant,
    Pattern,
    Group,
    Cast,
    Opaque,
    Markup,
    Element,
    Type,
    Signature,
    Generic,
    #[serde(rename = "generic.bound")]
    GenericBound,
    Declare,
    #[serde(rename = "declare.type")]
    DeclareType,
    Declarator,
    Field,
    Property,
    Accessor,
    Keyword,
    Assign,
    Bind,
    Update,
    Alias,
    Outer,
    Function,
    Constructor,
    Lambda,
    Parameters,
    Parameter,
    Class,
    Interface,
    Impl,
    Bases,
    Variant,
    Positional,
    Module,
    Decorator,
    Block,
    #[serde(rename = "block.value")]
    ValueBlock,
    Sequence,
    Scope,
    If,
    #[serde(rename = "if.reversed")]
    ReversedIf,
    Match,
    Case,
    Else,
    Filter,
    For,
    Loop,
    Catch,
    Return,
    Yield,
    Throw,
    Exit,
    Import,
    #[serde(rename = "import.module")]
    ImportModule,
    #[serde(rename = "import.from")]
    ImportFrom,
    #[serde(rename = "import.item")]
    ImportItem,
    #[serde(rename = "import.all")]
    ImportAll,
    Use,
    #[serde(rename = "use.prefixed")]
    UsePrefixed,
    Export,
    Public,
    Skip,
    Broken,
}

/// What an `@is.…` capture says of the tagged node around it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Modifier {
    And,
    Or,
    Coalesce,
    Not,
    Equal,
    Unequal,
    In,
    NotIn,
    Greater,
    Minus,
    Instance,
    Typeof,
    Void,
    Union,
    Optional,
    Getter,
    Default,
    Private,
    Field,
    Keyword,
    Public,
    Constructor,
    Implicit,
    Partial,
    Receiver,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Capture {
    Tag(Tag),
    Modifier(Modifier),
}

impl Capture {
    pub fn from_name(name: &str) -> Option<Self> {
        match name.strip_prefix("is.") {
            Some(modifier) => Modifier::deserialize(StrDeserializer::<Error>::new(modifier)).map(Self::Modifier).ok(),
            None => Tag::deserialize(StrDeserializer::<Error>::new(name)).map(Self::Tag).ok(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TaggedNode {
    pub tag: Tag,
    pub bytes: Range<usize>,
    pub children: Vec<TaggedNode>,
    /// The type parameters and their bounds, which are not among `children`.
    pub generics: Vec<TaggedNode>,
    pub(super) modifiers: u32,
}

impl TaggedNode {
    pub(super) fn new(tag: Tag, bytes: Range<usize>) -> Self {
        Self { tag, bytes, children: Vec::new(), generics: Vec::new(), modifiers: 0 }
    }

    pub fn has_modifier(&self, modifier: Modifier) -> bool {
        self.modifiers & (1 << modifier as u32) != 0
    }

    pub fn find_child(&self, tag: Tag) -> Option<&Self> {
        self.children.iter().find(|child| child.tag == tag)
    }

    pub fn children_except(&self, tags: &'static [Tag]) -> impl DoubleEndedIterator<Item = &Self> {
        self.children.iter().filter(|child| !tags.contains(&child.tag))
    }

    /// Returns the leading decorators, and the other children.
    pub fn split_decorators(&self) -> (&[Self], &[Self]) {
        self.children.split_at(self.children.iter().take_while(|child| child.tag == Tag::Decorator).count())
    }

    /// Returns the node that names this definition. A function's name may be a computed key.
    pub fn get_name(&self) -> Option<&Self> {
        let first = self.split_decorators().1.first().filter(|_| self.tag != Tag::Impl)?;
        (matches!(first.tag, Tag::Name | Tag::String) || first.tag == Tag::Group && self.tag == Tag::Function)
            .then_some(first)
    }

    /// Returns the only child of a group without modifiers, else this node.
    pub fn strip_group(&self) -> &Self {
        match self.children.as_slice() {
            [only] if self.tag == Tag::Group && self.modifiers == 0 => only,
            _ => self,
        }
    }

    fn push_child(&mut self, child: Self) {
        match child.tag {
            Tag::Skip => {}
            Tag::Public if child.has_modifier(Modifier::Private) => {}
            Tag::Public => self.modifiers |= 1 << Modifier::Public as u32,
            Tag::Generic | Tag::GenericBound => self.generics.push(child),
            _ => self.children.push(child),
        }
    }
}

/// A compiled `facts.scm`.
pub struct TagQuery(Matcher);

enum Matcher {
    Table(CaptureTable),
    /// With the meaning of each capture index.
    TreeSitter(Query, Vec<Option<Capture>>),
}

impl TagQuery {
    /// Uses a table if all patterns of `source` are simple, else tree-sitter's engine. `None` if `source` is invalid.
    pub fn new(grammar: &Language, source: &str) -> Option<Self> {
        let table = CaptureTable::parse(grammar, source).map(|table| Self(Matcher::Table(table)));
        table.or_else(|| Self::compile_with_tree_sitter(grammar, source))
    }

    pub fn compile_with_tree_sitter(grammar: &Language, source: &str) -> Option<Self> {
        let query = Query::new(grammar, source).ok()?;
        let capture_kinds = query.capture_names().iter().map(|name| Capture::from_name(name)).collect();
        Some(Self(Matcher::TreeSitter(query, capture_kinds)))
    }

    #[cfg(test)]
    pub fn uses_table(&self) -> bool {
        matches!(self.0, Matcher::Table(_))
    }

    /// Returns the captures as one tree, or `None` if they nest deeper than [`MAX_NESTING`].
    pub fn build_tagged_tree(&self, tree: &Tree, text: &str) -> Option<TaggedNode> {
        nest_captures(match &self.0 {
            Matcher::Table(table) => table.collect_captures(tree),
            Matcher::TreeSitter(query, capture_kinds) => collect_captures(tree, text, query, capture_kinds),
        })
    }
}

fn nest_captures(mut captures: Vec<(Range<usize>, Capture)>) -> Option<TaggedNode> {
    // A node tagged for its position in its parent encloses the same node tagged for its kind.
    let is_inner =
        |capture_kind| !matches!(capture_kind, Capture::Tag(Tag::Type | Tag::Else | Tag::Filter | Tag::Variant));
    captures.sort_by_key(|(bytes, capture_kind)| (bytes.start, Reverse(bytes.end), is_inner(*capture_kind)));

    let mut open = vec![TaggedNode::new(Tag::Block, 0..usize::MAX)];
    for (bytes, capture_kind) in captures {
        close_nodes_before(&mut open, bytes.end.max(bytes.start + 1));
        match capture_kind {
            Capture::Modifier(modifier) => open.last_mut()?.modifiers |= 1 << modifier as u32,
            Capture::Tag(_) if open.len() > MAX_NESTING => return None,
            Capture::Tag(tag) => open.push(TaggedNode::new(tag, bytes)),
        }
    }
    close_nodes_before(&mut open, usize::MAX);
    open.pop()
}

fn collect_captures(
    tree: &Tree,
    text: &str,
    query: &Query,
    capture_kinds: &[Option<Capture>],
) -> Vec<(Range<usize>, Capture)> {
    let mut cursor = QueryCursor::new();
    cursor.set_max_start_depth(Some(MAX_MATCH_DEPTH as u32));
    let mut captures = Vec::new();
    let mut matches = cursor.matches(query, tree.root_node(), text.as_bytes());
    while let Some(found) = matches.next() {
        for capture in found.captures() {
            captures.extend(
                capture_kinds[capture.index as usize].map(|capture_kind| (capture.node.byte_range(), capture_kind)),
            );
        }
    }
    captures
}

fn close_nodes_before(open: &mut Vec<TaggedNode>, end: usize) {
    while let Some(done) = open.pop_if(|last| last.bytes.end < end) {
        if let Some(parent) = open.last_mut() {
            parent.push_child(done);
        }
    }
}
