//! Desugars composite literals, built-in functions and pointer operators.

use crate::syntax::tags::{Modifier, Tag, TaggedNode};

/// Functions that store their result through their last argument.
const DECODERS: &[&str] = &["As", "Decode", "Scan", "Unmarshal", "UnmarshalKey", "UnmarshalStrict"];

/// Removes `&` and `*`, and turns a receive into a read of an element.
pub fn desugar_operation(text: &str, mut node: TaggedNode) -> TaggedNode {
    match (node.children.len(), node.get_source(text).bytes().next()) {
        (1, Some(b'&' | b'*')) => node.children.remove(0),
        (1, Some(b'<')) => node.with_tag(Tag::Index),
        _ => node,
    }
}

/// Returns the operand of parentheses or of a conversion. `name[T](operand)` parses as one, and is taken as a call.
pub fn desugar_conversion(text: &str, mut node: TaggedNode) -> TaggedNode {
    let is_generic = |ty: &TaggedNode| {
        ty.tag == Tag::Type
            && ty.children.first().is_some_and(|name| {
                name.bytes.start == ty.bytes.start && name.get_following_source(text).starts_with('[')
            })
    };
    match &mut node.children[..] {
        [callee, _] if is_generic(callee) => {
            *callee = callee.children.remove(0);
            node.with_tag(Tag::Call)
        }
        _ => node.children.pop().unwrap_or(node),
    }
}

pub fn desugar_slice(mut node: TaggedNode) -> TaggedNode {
    let Some(operand_end) = node.children.first().map(|operand| operand.bytes.end) else { return node };
    let range = TaggedNode::with_children(Tag::Slice, &(operand_end + 1..node.bytes.end), node.children.split_off(1));
    node.children.push(range);
    node.with_tag(Tag::Index)
}

/// Removes the operands of `call` that its format string prints with `%T`, which shows nothing of a value.
fn drop_type_operands(text: &str, mut call: TaggedNode) -> TaggedNode {
    let format = call.children[1].get_source(text).replace("%%", "");
    let mut is_kept = [true; 2].into_iter().chain(format.split('%').skip(1).map(|verb| !verb.starts_with('T')));
    call.children.retain(|_| is_kept.next().unwrap_or(true));
    call
}

pub fn desugar_call(text: &str, mut call: TaggedNode) -> TaggedNode {
    let Some(callee) = call.children.first() else { return call };
    let name = callee.get_last_name(text);
    match (callee.get_source(text), call.children.len()) {
        ("append", 2..) => {
            call.children.remove(0);
            let list = call.children.remove(0).wrap_in(Tag::Spread);
            call.children.insert(0, list);
            call.with_tag(Tag::List)
        }
        ("make", 2..) if call.children[1].get_source(text).starts_with("map[") => call.create_leaf(Tag::Record),
        ("make", 2..) => call.create_leaf(Tag::List),
        ("new", 2) if matches!(call.children[1].tag, Tag::Name | Tag::Member) => {
            call.children.remove(1).wrap_in(Tag::Construct)
        }
        ("new" | "string", 2) => call.children.remove(1),
        ("panic", 2) => TaggedNode::with_children(Tag::Throw, &call.bytes, call.children.split_off(1)),
        ("fmt.Sprintf", 2..) => drop_type_operands(text, call).into_template(),
        ("strings.EqualFold", 3) => TaggedNode::with_children(Tag::Operation, &call.bytes, call.children.split_off(1))
            .with_modifier(Modifier::Equal),
        // `flags.BoolVar(&target, name, default, usage)`, which has a shorthand after `name` if it ends in `P`.
        (_, 5..) if (name.ends_with("Var") || name.ends_with("VarP")) && is_address(text, &call.children[1]) => {
            if name.ends_with('P') {
                call.children.remove(3);
            }
            let target = call.children.remove(1);
            create_update(target, call)
        }
        _ if DECODERS.contains(&name) => store_through_last_argument(text, call),
        _ => call,
    }
}

/// Turns `f(…, &target)` into an update of `target` with the value of the call. Returns any other node unchanged.
pub fn store_through_last_argument(text: &str, call: TaggedNode) -> TaggedNode {
    let target =
        call.children.iter().skip(1).next_back().filter(|last| call.tag == Tag::Call && is_address(text, last));
    match target.and_then(TaggedNode::try_copy) {
        Some(target) => create_update(target, call),
        None => call,
    }
}

fn is_address(text: &str, operand: &TaggedNode) -> bool {
    matches!(operand.tag, Tag::Name | Tag::Member) && text[..operand.bytes.start].ends_with('&')
}

fn create_update(target: TaggedNode, value: TaggedNode) -> TaggedNode {
    TaggedNode::with_children(Tag::Update, &value.bytes.clone(), [target, value]).with_modifier(Modifier::Coalesce)
}

/// Turns a struct literal into a call with keyword entries, a map literal into a record, and a slice into a list.
pub fn desugar_literal(text: &str, mut node: TaggedNode) -> TaggedNode {
    match (node.children.pop(), node.children.pop()) {
        (Some(mut body), Some(ty)) => {
            body.bytes = node.bytes;
            apply_literal_type(text, Some(ty), body)
        }
        _ => node.with_tag(Tag::Opaque),
    }
}

fn apply_literal_type(text: &str, mut ty: Option<TaggedNode>, mut body: TaggedNode) -> TaggedNode {
    let spelling = ty.as_ref().map_or("", |ty| ty.get_source(text));
    let is_map = spelling.starts_with("map[");
    let is_container = is_map || spelling.starts_with('[');
    let element_type = ty.as_mut().filter(|_| is_container).and_then(|ty| ty.children.pop());
    // The type of a nested literal may be omitted, and then it starts with its brace.
    let complete = |element: TaggedNode| match element.tag == Tag::Record && element.get_source(text).starts_with('{') {
        true => apply_literal_type(text, element_type.as_ref().and_then(TaggedNode::try_copy), element),
        false => element,
    };
    let has_keys = body.children.iter().any(|element| element.tag == Tag::Pair);
    for mut element in std::mem::take(&mut body.children) {
        if element.tag == Tag::Pair {
            let value = element.children.pop().map(complete);
            element.children.extend(value);
            body.children.push(if is_container { element } else { element.with_tag(Tag::Entry) });
        } else {
            body.children.push(complete(element));
        }
    }
    match ty.map(TaggedNode::into_type_name) {
        Some(name) if !is_container && matches!(name.tag, Tag::Name | Tag::Member) => {
            body.children.insert(0, name);
            body.with_tag(Tag::Construct)
        }
        _ => body.with_tag(if is_map || has_keys { Tag::Record } else { Tag::List }),
    }
}
