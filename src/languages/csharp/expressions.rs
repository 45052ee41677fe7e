//! Desugars calls, object creation, initialisers and operators.

use crate::languages::class_syntax::flatten_arguments;
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

/// Types whose initialiser is lowered as a plain record or list.
#[rustfmt::skip]
const COLLECTION_TYPES: &[&str] = &[
    "ConcurrentDictionary", "Dictionary", "HashSet", "IDictionary", "IEnumerable", "IList", "JArray", "JObject", "JsonArray",
    "JsonObject", "List", "SortedDictionary",
];

/// Methods of a service container that instantiate their type arguments.
const REGISTRATION_SUFFIXES: &[&str] =
    &["HostedService", "HttpClient", "HttpMessageHandler", "Scoped", "Singleton", "Transient"];

pub fn desugar_call(text: &str, mut call: TaggedNode) -> TaggedNode {
    let Some(callee) = call.children.first_mut() else { return call };
    let types = callee.children.pop_if(|last| last.tag == Tag::Type && last.bytes.end == callee.bytes.end);
    let (spelling, name) = (callee.get_source(text), callee.children.last().unwrap_or(callee).get_last_name(text));
    call.children.extend(types);
    flatten_arguments(&mut call);
    let into_operation = |mut call: TaggedNode, operand_count: usize, modifier| {
        let operands = call.children.drain(1..=operand_count);
        TaggedNode::with_children(Tag::Operation, &call.bytes, operands).with_modifier(modifier)
    };
    match (spelling, call.children.len() - 1) {
        ("nameof", 1) => {
            let name = call.children[1].children.last().unwrap_or(&call.children[1]);
            TaggedNode::with_children(Tag::String, &name.bytes, [])
        }
        ("string.IsNullOrEmpty" | "string.IsNullOrWhiteSpace" | "String.IsNullOrEmpty", 1) => {
            into_operation(call, 1, Modifier::Not)
        }
        ("string.Equals" | "String.Equals", 2..) => into_operation(call, 2, Modifier::Equal),
        ("string.Format" | "String.Format", _) => call.into_template(),
        (_, 1..) if name == "Equals" && call.children[0].tag == Tag::Member && call.children[0].children.len() == 2 => {
            let receiver = call.children[0].children.remove(0);
            call.children.insert(1, receiver);
            into_operation(call, 2, Modifier::Equal)
        }
        // The added value comes last, as in every other insertion.
        (_, 3) if name == "AddOrUpdate" => {
            call.children.swap(2, 3);
            call
        }
        _ if name == "Invoke" && call.children[0].tag == Tag::Member && call.children[0].children.len() == 2 => {
            call.children[0] = call.children[0].children.remove(0);
            call
        }
        _ if REGISTRATION_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) && name.contains("Add") => {
            let classes = call.take_child(Tag::Type).into_iter().flat_map(|types| types.children);
            call.children.extend(classes.filter(|class| class.tag != Tag::Type).map(|class| class.wrap_in(Tag::Macro)));
            call
        }
        _ => call,
    }
}

/// Unwraps a positional argument. An `out` or `ref` argument is assigned a value that is only known at run time.
pub fn desugar_argument(text: &str, mut node: TaggedNode) -> TaggedNode {
    let source = node.get_source(text);
    match &node.children[..] {
        [key, _, ..] if key.get_following_source(text).starts_with([':', '=']) => node,
        [target] if target.tag != Tag::Declare && (source.starts_with("out ") || source.starts_with("ref ")) => {
            node.children.push(node.create_leaf(Tag::Opaque));
            node.with_tag(if source.starts_with("out ") { Tag::Assign } else { Tag::Update })
        }
        [_, ..] => node.children.swap_remove(0),
        [] => node.with_tag(Tag::Opaque),
    }
}

/// Turns `{ A = 1, ["b"] = 2, { "c", 3 } }` into a record, and `{ 1, 2 }` into a list.
pub fn desugar_initializer(mut node: TaggedNode) -> TaggedNode {
    let mut has_keys = node.children.is_empty();
    for element in &mut node.children {
        let is_pair = element.tag == Tag::List && element.has_modifier(Modifier::Field) && element.children.len() == 2;
        if element.tag == Tag::Assign || is_pair {
            has_keys = true;
            let key =
                element.children.first_mut().filter(|key| matches!(key.tag, Tag::Binding | Tag::List) && !is_pair);
            let is_indexed = key.and_then(|key| key.children.pop().map(|index| *key = index)).is_some();
            element.tag = if is_indexed || is_pair { Tag::Pair } else { Tag::Entry };
        }
    }
    node.with_tag(if has_keys { Tag::Record } else { Tag::List }).with_modifier(Modifier::Field)
}

/// Turns `new T(arguments) { initialiser }` into a call with keyword entries, and `value with { … }` into a record.
pub fn desugar_construction(text: &str, mut node: TaggedNode) -> TaggedNode {
    let starts_with_value = node.children.first().is_some_and(|first| first.bytes.start == node.bytes.start);
    if starts_with_value {
        let original = node.children.remove(0).wrap_in(Tag::Spread);
        node.children.insert(0, original);
        return node.with_tag(Tag::Record);
    }
    match node.children.first() {
        Some(first) if first.tag != Tag::Arguments => {
            let class = node.children.remove(0).into_type_name();
            create_construction(text, class, node)
        }
        // Until its target gives the type, `new(…) { … }` is a record of its initialiser, or a list of its arguments.
        _ => {
            let initializer = node.children.pop_if(|last| last.tag != Tag::Arguments);
            let tag = initializer.as_ref().map_or(Tag::Opaque, |initializer| initializer.tag);
            flatten_arguments(&mut node);
            node.children.extend(initializer.into_iter().flat_map(|initializer| initializer.children));
            node.with_tag(tag).with_modifier(Modifier::Constructor)
        }
    }
}

fn create_construction(text: &str, class: TaggedNode, mut node: TaggedNode) -> TaggedNode {
    let initializer = node.children.pop_if(|last| last.has_modifier(Modifier::Field));
    let name = class.get_last_name(text);
    if COLLECTION_TYPES.contains(&name) || name == "KeyValuePair" {
        let mut arguments = node.take_child(Tag::Arguments).map(|list| list.children).unwrap_or_default();
        if name == "KeyValuePair" {
            return TaggedNode::with_children(Tag::List, &node.bytes, arguments);
        }
        // An argument is a collection to copy, unless it is a capacity or a comparer.
        arguments.retain(|argument| argument.tag != Tag::Number && !argument.get_source(text).contains("Comparer."));
        let items = arguments.into_iter().map(|argument| argument.wrap_in(Tag::Spread));
        let items = items.chain(initializer.into_iter().flat_map(|initializer| initializer.children));
        return TaggedNode::with_children(
            if name.ends_with("Dictionary") || name.ends_with("Object") { Tag::Record } else { Tag::List },
            &node.bytes,
            items,
        );
    }
    flatten_arguments(&mut node);
    node.children.insert(0, class);
    node.children.extend(initializer.into_iter().flat_map(|initializer| initializer.children));
    node
}

/// Completes `value` if it is a `new(…)` that omits its type `ty`.
pub fn apply_target_type(text: &str, mut value: TaggedNode, ty: Option<&TaggedNode>) -> TaggedNode {
    let class = ty
        .filter(|_| value.has_modifier(Modifier::Constructor))
        .and_then(TaggedNode::try_copy)
        .map(TaggedNode::into_type_name);
    match class {
        Some(class) if COLLECTION_TYPES.contains(&class.get_last_name(text)) => match value.tag {
            Tag::Opaque => value.create_leaf(Tag::List),
            _ => value,
        },
        Some(mut class) if matches!(class.tag, Tag::Name | Tag::Member) => {
            class.take_children(Tag::Type);
            value.children.insert(0, class);
            value.with_tag(Tag::Construct)
        }
        _ => value,
    }
}

/// Pairs the keys and values of `new { a = 1, b, c.d }`.
pub fn desugar_anonymous_object(text: &str, mut node: TaggedNode) -> TaggedNode {
    let mut parts = std::mem::take(&mut node.children).into_iter();
    while let Some(first) = parts.next() {
        let bytes = first.bytes.clone();
        let pair = match first.children.last() {
            _ if first.get_following_source(text).starts_with('=') => [first].into_iter().chain(parts.next()).collect(),
            Some(name) if name.tag == Tag::Name => vec![name.clone(), first],
            _ => vec![first],
        };
        node.children.push(TaggedNode::with_children(Tag::Entry, &bytes, pair));
    }
    node
}

/// Turns `object?.rest` into `object.rest`.
pub fn desugar_conditional_access(text: &str, mut node: TaggedNode) -> TaggedNode {
    let (Some(mut rest), Some(object)) = (node.children.pop(), node.children.pop()) else {
        return node.with_tag(Tag::Opaque);
    };
    let mut link = &mut rest;
    loop {
        if link.tag == Tag::Binding {
            link.tag = if link.get_source(text).starts_with('[') { Tag::Index } else { Tag::Member };
            link.children.insert(0, object);
            break;
        }
        // `handler?.Invoke(…)` calls `handler`.
        if link.tag == Tag::Call && link.children.first().is_some_and(|callee| callee.get_source(text) == ".Invoke") {
            link.children[0] = object;
            break;
        }
        match link.children.first_mut() {
            Some(first) => link = first,
            None => break,
        }
    }
    rest.bytes = node.bytes;
    rest
}

/// Removes the null-forgiving `!`, and turns `++` and `--` into updates.
pub fn desugar_operation(text: &str, mut node: TaggedNode) -> TaggedNode {
    let source = node.get_source(text);
    match node.children.len() {
        1 if ["++", "--"].iter().any(|operator| source.starts_with(operator) || source.ends_with(operator)) => {
            node.with_tag(Tag::Update)
        }
        1 if node.children[0].bytes.start <= node.bytes.start && source.ends_with('!') => node.children.remove(0),
        _ => node,
    }
}

pub fn desugar_assignment(text: &str, mut node: TaggedNode) -> TaggedNode {
    let [target, _, ..] = &mut node.children[..] else { return node.with_tag(Tag::Opaque) };
    let operator = text[target.bytes.end..].trim_start();
    // `var (a, b) = pair` and `(var a, var b) = pair` declare their targets.
    let mut declares = false;
    let mut strip_declaration = |part: &mut TaggedNode| {
        if part.tag == Tag::Declare && !part.children.is_empty() {
            *part = part.children.swap_remove(0);
            declares = true;
        }
    };
    strip_declaration(target);
    if target.tag == Tag::List {
        target.children.iter_mut().for_each(strip_declaration);
    }
    match operator.bytes().next() {
        _ if declares => node.with_tag(Tag::Declare),
        Some(b'=') => node,
        _ if operator.starts_with("-=") => node.with_tag(Tag::Opaque),
        _ => node.with_tag(Tag::Update),
    }
}

/// Orders a query as a comprehension: the selected value, then its clauses.
pub fn desugar_query(mut node: TaggedNode) -> TaggedNode {
    if !node.children.is_empty() {
        node.children.rotate_right(1);
    }
    for clause in node.children.iter_mut().filter(|clause| clause.tag == Tag::Declarator) {
        clause.tag = Tag::Declare;
    }
    node
}
