//! Desugars calls, object creation, patterns and switch cases.

use crate::languages::class_syntax::{create_type_pattern, flatten_arguments};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

pub fn desugar_call(text: &str, mut call: TaggedNode) -> TaggedNode {
    let (mut arguments, types) =
        (call.take_child(Tag::Arguments).map(|list| list.children).unwrap_or_default(), call.take_child(Tag::Type));
    let Some(name) = call.children.pop() else { return call.with_tag(Tag::Opaque) };
    let (object, bytes) = (call.children.pop(), call.bytes.clone());
    let create = |tag, children: Vec<TaggedNode>| TaggedNode::with_children(tag, &bytes, children);
    let class = object.as_ref().map_or("", |object| object.get_last_name(text));
    match (class, name.get_source(text), arguments.len()) {
        ("Map" | "ImmutableMap", "of", _) => {
            let mut operands = arguments.into_iter();
            let pairs = std::iter::from_fn(|| Some([operands.next()?, operands.next()?]));
            create(
                Tag::Record,
                pairs.map(|pair| TaggedNode::with_children(Tag::Pair, &pair[0].bytes.clone(), pair)).collect(),
            )
        }
        ("List" | "Set" | "Stream" | "ImmutableList", "of", _)
        | ("Arrays", "asList", _)
        | ("Collections", "singletonList" | "emptyList", _) => create(Tag::List, arguments),
        ("Optional", "empty", 0) => create(Tag::Null, arguments),
        ("Objects", "equals", 2) => create(Tag::Operation, arguments).with_modifier(Modifier::Equal),
        ("Objects", "isNull" | "nonNull", 1) => {
            arguments.push(name.create_leaf(Tag::Null));
            create(Tag::Operation, arguments).with_modifier(if name.get_source(text) == "isNull" {
                Modifier::Equal
            } else {
                Modifier::Unequal
            })
        }
        ("Objects", "requireNonNullElse", 2) => create(Tag::Operation, arguments).with_modifier(Modifier::Coalesce),
        ("TRUE", "equals", 1) => arguments.remove(0),
        (_, "equals" | "equalsIgnoreCase", 1) if object.is_some() => {
            // A constant is often the receiver, to avoid a null check.
            arguments.extend(object);
            if arguments[0].tag == Tag::String {
                arguments.reverse();
            }
            create(Tag::Operation, arguments).with_modifier(Modifier::Equal)
        }
        (_, method, _) => {
            let is_format = (class, method) == ("String", "format");
            let callee = match object {
                Some(object) => TaggedNode::with_children(Tag::Member, &(bytes.start..name.bytes.end), [object, name]),
                None => name,
            };
            let call = create(Tag::Call, [callee].into_iter().chain(types).chain(arguments).collect());
            if is_format { call.into_template() } else { call }
        }
    }
}

/// Desugars `new T(…)`. With a body, it builds an anonymous subclass of `T`.
pub fn desugar_construction(mut node: TaggedNode) -> TaggedNode {
    let Some(index) = node.children.iter().position(|part| part.tag == Tag::Arguments).filter(|index| *index > 0)
    else {
        return node.with_tag(Tag::Opaque);
    };
    let mut class = node.children.remove(index - 1).into_type_name();
    node.children.drain(..index - 1);
    if let Some(body) = node.take_child(Tag::Block) {
        class = TaggedNode::with_children(Tag::Class, &node.bytes, [class.wrap_in(Tag::Bases), body]);
    }
    node.children.insert(0, class);
    flatten_arguments(&mut node);
    node
}

/// Turns `object::name` into a member access, and `T::new` into the class.
pub fn desugar_method_reference(text: &str, mut node: TaggedNode) -> TaggedNode {
    node.children = node.children.into_iter().map(TaggedNode::into_type_name).collect();
    let is_constructor = node.children.len() == 1 && node.get_source(text).ends_with("new");
    node.with_tag(if is_constructor { Tag::Macro } else { Tag::Member })
}

pub fn desugar_instance_test(mut node: TaggedNode) -> TaggedNode {
    node.take_children(Tag::Keyword);
    let mut parts = std::mem::take(&mut node.children).into_iter();
    let (Some(subject), Some(ty)) = (parts.next(), parts.next()) else { return node.with_tag(Tag::Opaque) };
    node.children =
        vec![if ty.tag == Tag::Call { ty } else { create_type_pattern(ty, Vec::new(), parts.next()) }, subject];
    node
}

/// Desugars `T name` and `T(components…)`.
pub fn desugar_pattern(mut node: TaggedNode) -> TaggedNode {
    let name = node.children.pop_if(|last| last.tag == Tag::Name && last.bytes.end == node.bytes.end);
    if node.children.is_empty() {
        return name.unwrap_or(node);
    }
    let ty = node.children.remove(0);
    match name {
        Some(name) => create_type_pattern(ty, Vec::new(), Some(name)),
        None => create_type_pattern(ty, node.children, None).with_tag(Tag::Call),
    }
}

/// Appends one case for each label of a switch group or rule. The last one has the statements.
pub fn desugar_case(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let labels = node.take_children(Tag::Constant);
    let is_rule = labels.last().is_some_and(|label| label.get_following_source(text).starts_with("->"));
    let mut cases: Vec<_> = labels.into_iter().map(|label| desugar_label(text, label)).collect();
    if let Some(body) = node.children.pop_if(|body| is_rule && body.tag != Tag::Throw) {
        node.children.push(if body.tag == Tag::Block {
            body.with_tag(Tag::ValueBlock)
        } else {
            body.wrap_in(Tag::Group)
        });
    }
    if let Some(last) = cases.last_mut() {
        last.children.append(&mut node.children);
    }
    output.append(&mut cases);
}

fn desugar_label(text: &str, mut label: TaggedNode) -> TaggedNode {
    let filter = label.take_child(Tag::Filter);
    if label.children.is_empty() || label.get_source(text).ends_with("default") {
        return TaggedNode::with_children(Tag::Else, &label.bytes, []);
    }
    let is_pattern = |value: &TaggedNode| matches!(value.tag, Tag::Construct | Tag::Call);
    let patterns =
        label.children.into_iter().map(|value| if is_pattern(&value) { value } else { value.wrap_in(Tag::Constant) });
    let pattern = TaggedNode::with_children(Tag::Operation, &label.bytes, patterns);
    TaggedNode::with_children(Tag::Case, &label.bytes, [pattern].into_iter().chain(filter))
}
