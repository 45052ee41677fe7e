//! Desugars assignments, `if`, `switch` and `for`.
//!
//! A final `error` result is treated as an exception: it is no part of a call's value. Other results are positions.

use super::declarations::{create_zero_value, mark_nilable};
use super::expressions::store_through_last_argument;
use super::lowering::is_predeclared;
use crate::languages::class_syntax::{create_declaration, create_opaque_declaration, create_type_pattern};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

/// Whether `node` is named as errors are by convention: `err`, `errRead` or `readErr`.
pub fn is_error_name(text: &str, node: &TaggedNode) -> bool {
    let name = node.get_last_name(text);
    let is_prefixed = name.strip_prefix("err").is_some_and(|rest| !rest.starts_with(char::is_lowercase));
    let is_suffixed = name.ends_with("Err") || (name.ends_with("err") && name.len() <= 5);
    is_prefixed || (is_suffixed && !name.starts_with("is") && !name.starts_with("has"))
}

/// Desugars one line of `var` or `const`.
pub fn desugar_declaration(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let (mut ty, values) = (node.take_child(Tag::Type), node.take_child(Tag::List));
    let mut names = node.children;
    // The zero value of an anonymous struct holds the commands that its fields build.
    if let Some(ty) = ty.take_if(|ty| values.is_none() && names.len() == 1 && has_command_field(ty)) {
        let value = TaggedNode::with_children(Tag::Construct, &ty.bytes, ty.children);
        return output.push(create_declaration(names.remove(0), None, Some(value)));
    }
    // `var _ Interface = value` only asserts a type.
    if ty.is_some() && names.iter().all(|name| name.get_source(text) == "_") {
        return;
    }
    let pairs = match values {
        Some(values) => pair_targets(text, names, values.children, output),
        // A constant without a value repeats the previous line's, which is a number.
        None => {
            let add_value = |name: TaggedNode| {
                let value =
                    ty.as_ref().map_or_else(|| name.create_leaf(Tag::Number), |ty| create_initial_value(text, ty));
                (name, value)
            };
            names.into_iter().map(add_value).collect()
        }
    };
    for (target, value) in pairs {
        let ty = ty.as_ref().and_then(TaggedNode::try_copy).map(|ty| mark_nilable(text, ty));
        output.push(create_declaration(target, ty, Some(value)));
    }
}

fn has_command_field(ty: &TaggedNode) -> bool {
    let body = ty.find_child(Tag::Interface).and_then(|shape| shape.find_child(Tag::Block));
    body.is_some_and(|body| body.children.iter().any(|field| field.find_child(Tag::Construct).is_some()))
}

/// Returns the value of `var name ty`. A named type may be a struct, whose zero value is an instance and not `nil`.
fn create_initial_value(text: &str, ty: &TaggedNode) -> TaggedNode {
    let zero = create_zero_value(text, ty);
    match &ty.children[..] {
        [name]
            if zero.tag == Tag::Null
                && matches!(name.tag, Tag::Name | Tag::Member)
                && !is_predeclared(name.get_source(text)) =>
        {
            name.clone().wrap_in(Tag::Construct)
        }
        _ => zero,
    }
}

/// Desugars `=`, `:=` and compound assignments.
pub fn desugar_assignment(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    if node.children.len() < 2 {
        return output.append(&mut node.children);
    }
    let (targets, values) = (node.children.remove(0), node.children.remove(0));
    let tag = match targets.get_following_source(text).bytes().next() {
        Some(b':') => Tag::Declare,
        Some(b'=') => Tag::Assign,
        _ => Tag::Update,
    };
    let values = if values.tag == Tag::List { values.children } else { vec![values] };
    for (target, value) in pair_targets(text, targets.children, values, output) {
        let is_blank = target.get_source(text) == "_";
        output.push(if is_blank { value } else { TaggedNode::with_children(tag, &node.bytes, [target, value]) });
    }
}

/// Returns each target with its value. A value that no target receives is appended to `output`.
fn pair_targets(
    text: &str,
    mut targets: Vec<TaggedNode>,
    mut values: Vec<TaggedNode>,
    output: &mut Vec<TaggedNode>,
) -> Vec<(TaggedNode, TaggedNode)> {
    let is_call = |value: &TaggedNode| matches!(value.tag, Tag::Call | Tag::Update);
    let Some(value) = values.pop().filter(|_| !targets.is_empty()) else { return Vec::new() };
    if !values.is_empty() || (targets.len() == 1 && !is_call(&value)) {
        return targets.into_iter().zip(values.into_iter().chain([value])).collect();
    }
    let status = targets.pop_if(|last| !is_call(&value) || is_error_name(text, last));
    let status = status.map(|target| {
        // `value, ok := operand.(T)` tests the operand's type.
        let test =
            Some(&value).filter(|value| value.tag == Tag::Cast).and_then(TaggedNode::try_copy).map(|mut cast| {
                let ty = cast.children.pop().map(TaggedNode::into_type_name);
                cast.children.extend(ty);
                cast.with_tag(Tag::Operation).with_modifier(Modifier::Instance)
            });
        let value = test.unwrap_or_else(|| target.create_leaf(Tag::Opaque));
        (target, value)
    });
    let result = match &targets[..] {
        [] => {
            output.push(store_through_last_argument(text, value));
            None
        }
        [_] => Some((targets.remove(0), value)),
        [first, ..] => Some((TaggedNode::with_children(Tag::List, &first.bytes.clone(), targets), value)),
    };
    result.into_iter().chain(status).collect()
}

/// Turns `channel <- value` into a store of an element.
pub fn desugar_send(mut node: TaggedNode) -> TaggedNode {
    if !node.children.is_empty() {
        let element = node.children.remove(0).wrap_in(Tag::Index);
        node.children.insert(0, element);
    }
    node.with_tag(Tag::Assign)
}

/// Returns `statement` after its `initializers`, in a scope of their own.
fn add_initializers(initializers: Vec<TaggedNode>, statement: TaggedNode) -> TaggedNode {
    if initializers.is_empty() {
        return statement;
    }
    TaggedNode::with_children(Tag::Scope, &statement.bytes.clone(), initializers.into_iter().chain([statement]))
}

pub fn desugar_if(mut node: TaggedNode) -> TaggedNode {
    let body_index = node.children.iter().position(|part| part.tag == Tag::Block).unwrap_or_default();
    let initializers = node.children.drain(..body_index.saturating_sub(1)).collect();
    add_initializers(initializers, node)
}

/// Desugars `switch` and `select`. A switch without a subject compares each case with `true`.
pub fn desugar_switch(text: &str, mut node: TaggedNode) -> TaggedNode {
    let case_index = node.children.iter().position(|part| matches!(part.tag, Tag::Case | Tag::Else));
    let mut header: Vec<_> = node.children.drain(..case_index.unwrap_or(node.children.len())).collect();
    let subject = header.pop_if(|last| !matches!(last.tag, Tag::Declare | Tag::Assign));
    let alias = header.pop_if(|last| last.tag == Tag::List).and_then(|mut names| names.children.pop());
    // The default case runs only if no other matches, wherever it stands.
    node.children.sort_by_key(|case| case.tag == Tag::Else);
    for case in &mut node.children {
        let values = case.take_child(Tag::List).into_iter().flat_map(|values| values.children);
        let mut patterns: Vec<_> = values.map(|value| value.wrap_in(Tag::Constant)).collect();
        let is_label =
            |part: &&TaggedNode| case.tag == Tag::Case && part.get_following_source(text).starts_with([',', ':']);
        let type_count = case.children.iter().take_while(is_label).count();
        for ty in case.children.drain(..type_count) {
            patterns.push(create_type_pattern(ty, Vec::new(), alias.as_ref().and_then(TaggedNode::try_copy)));
        }
        if patterns.is_empty() {
            patterns.extend(alias.as_ref().and_then(TaggedNode::try_copy));
        }
        if !patterns.is_empty() {
            case.children.insert(0, TaggedNode::with_children(Tag::Operation, &patterns[0].bytes.clone(), patterns));
            case.tag = Tag::Case;
        }
    }
    node.children.insert(0, subject.unwrap_or_else(|| node.create_leaf(Tag::True)));
    add_initializers(header, node)
}

/// Turns a loop with a range clause into a loop over elements. The key of each is run-time data.
pub fn desugar_loop(text: &str, mut node: TaggedNode) -> TaggedNode {
    let Some(mut clause) = node.take_child(Tag::For) else { return node };
    let Some(iterable) = clause.children.pop() else { return node };
    let mut targets = clause.children.pop().map(|targets| targets.children).unwrap_or_default();
    // An iterator yields an element and an error.
    let error = targets.pop_if(|last| is_error_name(text, last));
    let element = targets.pop().unwrap_or_else(|| node.create_leaf(Tag::Opaque));
    let others = targets.into_iter().chain(error).filter(|name| name.get_source(text) != "_");
    let declarations = others.map(|name| create_opaque_declaration(name, None));
    node.children.splice(..0, [element, iterable].into_iter().chain(declarations));
    node.with_tag(Tag::For)
}
