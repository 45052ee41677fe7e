//! Desugars patterns and switch sections.

use crate::languages::class_syntax::create_type_pattern;
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

/// Orders `subject is pattern` as pattern and subject. A plain type is a pattern too.
pub fn desugar_is(text: &str, mut node: TaggedNode) -> TaggedNode {
    let mut parts = std::mem::take(&mut node.children).into_iter();
    let (Some(subject), Some(pattern)) = (parts.next(), parts.next()) else { return node.with_tag(Tag::Opaque) };
    let is_type = matches!(pattern.tag, Tag::Name | Tag::Member | Tag::Type) && !is_variable_pattern(text, &pattern);
    node.children = vec![if is_type { pattern.into_type_name().wrap_in(Tag::Constant) } else { pattern }, subject];
    node
}

fn is_variable_pattern(text: &str, name: &TaggedNode) -> bool {
    text[..name.bytes.start].trim_end().ends_with("var")
}

/// Desugars `T name`, `T { Property: pattern } name` and `{ … } name`, which also tests for null.
pub fn desugar_pattern(mut node: TaggedNode) -> TaggedNode {
    let fields: Vec<_> = node
        .take_children(Tag::Positional)
        .into_iter()
        .flat_map(|clause| clause.children)
        .map(desugar_subpattern)
        .collect();
    let has_type = node.children.first().is_some_and(|first| first.bytes.start == node.bytes.start);
    let ty = has_type.then(|| node.children.remove(0));
    let name = node.children.pop().filter(|name| name.tag != Tag::Type);
    let is_positional = fields.iter().any(|field| field.tag != Tag::Entry);
    match ty {
        Some(ty) if is_positional => create_type_pattern(ty, fields, name).with_tag(Tag::Call),
        Some(ty) => create_type_pattern(ty, fields, name),
        None => {
            let is_present = node.create_leaf(Tag::Null).wrap_in(Tag::Operation).with_modifier(Modifier::Not);
            let shape = (!fields.is_empty()).then(|| {
                TaggedNode::with_children(if is_positional { Tag::List } else { Tag::Record }, &node.bytes, fields)
            });
            TaggedNode::with_children(Tag::Group, &node.bytes, [is_present].into_iter().chain(shape).chain(name))
        }
    }
}

/// Turns `A.B: pattern` into `A: { B: pattern }`.
fn desugar_subpattern(mut field: TaggedNode) -> TaggedNode {
    while field.tag == Tag::Entry
        && field.children.len() == 2
        && field.children[0].tag == Tag::Member
        && field.children[0].children.len() == 2
    {
        let (mut path, pattern) = (field.children.remove(0), field.children.remove(0));
        let inner = TaggedNode::with_children(Tag::Entry, &field.bytes, [path.children.remove(1), pattern]);
        field.children = vec![path.children.remove(0), inner.wrap_in(Tag::Record)];
    }
    field
}

/// Desugars a section of a switch statement, or an arm of a switch expression.
pub fn desugar_case(text: &str, mut node: TaggedNode) -> TaggedNode {
    let source = node.get_source(text);
    let starts_with_keyword =
        |keyword| source.strip_prefix(keyword).is_some_and(|rest: &str| !rest.starts_with(char::is_alphanumeric));
    if starts_with_keyword("default") {
        return node.with_tag(Tag::Else);
    }
    if starts_with_keyword("case") {
        let is_value =
            |first: &TaggedNode| matches!(first.tag, Tag::Name | Tag::Member) && !is_variable_pattern(text, first);
        if node.children.first().is_some_and(is_value) {
            let value = node.children.remove(0).wrap_in(Tag::Constant);
            node.children.insert(0, value);
        }
    } else if let Some(value) = node.children.pop() {
        node.children.push(if value.tag == Tag::Throw { value } else { value.wrap_in(Tag::Group) });
    }
    node
}
