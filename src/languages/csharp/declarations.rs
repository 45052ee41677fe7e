//! Desugars classes, methods, properties and variables.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::expressions::apply_target_type;
use crate::languages::class_syntax::{
    Header, create_declaration, create_initializer, create_opaque_declaration, flatten_arguments, limit_overloads,
    order_signature,
};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

/// The endings of the names of classes that hold settings.
const SETTINGS_SUFFIXES: &[&str] = &["Config", "Configuration", "Options", "Settings"];

/// Returns the value of a field of type `ty` without an initialiser, if conditions can depend on it.
fn create_zero_value(text: &str, ty: &TaggedNode) -> Option<TaggedNode> {
    match ty.get_source(text) {
        "bool" => Some(ty.create_leaf(Tag::False)),
        "double" | "int" | "long" => Some(ty.create_leaf(Tag::Number)),
        spelling => spelling.ends_with('?').then(|| ty.create_leaf(Tag::Null)),
    }
}

/// Declares each variable of one declaration.
pub fn desugar_variables(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let ty = node.take_child(Tag::Type);
    for mut declarator in node.children {
        let ty = ty.as_ref().and_then(TaggedNode::try_copy);
        // An `out` variable and the parameter of a `catch` have no declarator.
        if declarator.tag != Tag::Declarator {
            output.push(create_opaque_declaration(declarator, ty));
        } else if !declarator.children.is_empty() {
            let name = declarator.children.remove(0);
            let value = declarator.children.into_iter().find(|part| part.tag != Tag::Type);
            let value = value.map(|value| apply_target_type(text, value, ty.as_ref()));
            output.push(create_declaration(name, ty, value));
        }
    }
}

/// Gives each `new(…)` that is assigned to a name the type of that name's nearest earlier declaration, or of its first.
pub fn complete_assigned_constructions(text: &str, root: &mut TaggedNode) {
    let mut types: FxHashMap<&str, BTreeMap<usize, TaggedNode>> = FxHashMap::default();
    let (mut assignments, mut pending) = (Vec::new(), vec![root]);
    while let Some(node) = pending.pop() {
        if let (Tag::Declare, Some(name), Some(ty)) = (node.tag, node.get_name(), node.find_child(Tag::Type)) {
            types.entry(name.get_source(text)).or_default().extend(ty.try_copy().map(|ty| (name.bytes.start, ty)));
        }
        match &node.children[..] {
            [_, value] if node.tag == Tag::Assign && value.has_modifier(Modifier::Constructor) => {
                assignments.push(node)
            }
            _ => pending.extend(&mut node.children),
        }
    }
    for assignment in assignments {
        let declared = types.get(assignment.children[0].get_source(text).trim_start_matches("this."));
        let ty = declared.and_then(|all| all.range(..assignment.bytes.start).next_back().or(all.first_key_value()));
        let value = assignment.children.pop().map(|value| apply_target_type(text, value, ty.map(|(_, ty)| ty)));
        assignment.children.extend(value);
    }
}

pub fn desugar_fields(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let mut header = Header::take(text, &mut node);
    for mut field in node.children {
        if let [_, ty] = &field.children[..]
            && !header.has_keyword("readonly")
        {
            field.children.extend(create_zero_value(text, ty));
        }
        header.emit(field, output);
    }
}

/// Turns an automatic property into a field, and any other into its accessors.
///
/// A public `set` or `init` becomes a decorator, since serialisers and configuration binders call it by reflection.
pub fn desugar_property(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let mut header = Header::take(text, &mut node);
    header.expose_keyword("override");
    let (ty, accessors) = (node.take_child(Tag::Type), node.take_children(Tag::Accessor));
    let Some(name) = node.take_child(Tag::Name) else { return };
    let mut value = node.children.pop();
    let mut getter = value.take_if(|_| accessors.is_empty());
    let mut setters = Vec::new();
    for mut accessor in accessors {
        let (source, start) = (accessor.get_source(text), accessor.bytes.start);
        let body = accessor.children.pop_if(|last| matches!(last.tag, Tag::Block | Tag::Group));
        if let Some(keyword) =
            ["set", "init"].into_iter().find(|keyword| source.starts_with(keyword) && header.has_keyword("public"))
        {
            header.decorators.push(
                TaggedNode::with_children(Tag::String, &(start..start + keyword.len()), []).wrap_in(Tag::Decorator),
            );
        }
        match body {
            Some(body) if text[start..body.bytes.start].trim_end().ends_with("get") => {
                getter = Some(body)
                    .filter(|body| body.children.first().is_none_or(|value| value.get_source(text) != "field"));
            }
            body => setters.extend(body),
        }
    }
    let create_accessor = |body, ty: Option<TaggedNode>| {
        let parts = [name.clone(), name.create_leaf(Tag::Parameters)].into_iter().chain(ty).chain([body]);
        TaggedNode::with_children(Tag::Function, &node.bytes, parts)
    };
    match getter {
        Some(body) => {
            header.decorators.retain(|decorator| decorator.get_source(text) == "override");
            let mut function = create_accessor(body, ty).with_modifier(Modifier::Getter);
            apply_return_type(text, &mut function);
            header.emit(function, output);
            output
                .extend(setters.into_iter().map(|body| create_accessor(body, None).with_modifier(Modifier::Implicit)));
        }
        None => {
            let has_zero = !["abstract", "partial", "required"].iter().any(|keyword| header.has_keyword(keyword))
                && !header.decorators.is_empty();
            let value = value.map(|value| apply_target_type(text, value, ty.as_ref()));
            let value = value.or_else(|| create_zero_value(text, ty.as_ref().filter(|_| has_zero)?));
            header.emit(create_declaration(name, ty, value), output);
            output.extend(setters.into_iter().map(|body| create_initializer(body.wrap_in(Tag::Block))));
        }
    }
}

/// Orders a parameter as name, type and default. `this` marks the receiver of an extension method.
pub fn desugar_parameter(text: &str, mut node: TaggedNode) -> TaggedNode {
    let is_receiver = Header::take(text, &mut node).has_keyword("this") || node.get_source(text).starts_with("this ");
    node.children.retain(|part| part.get_source(text) != "this");
    if let Some(ty) = node.take_child(Tag::Type).filter(|_| !node.children.is_empty()) {
        node.children.insert(1, ty);
    }
    if is_receiver { node.with_modifier(Modifier::Receiver) } else { node }
}

/// Turns the name and type of a `params` parameter, which are direct children of the list, into a parameter.
fn desugar_rest_parameter(function: &mut TaggedNode) {
    let Some(list) = function.children.iter_mut().find(|part| part.tag == Tag::Parameters) else { return };
    let name = list.children.pop_if(|last| last.tag == Tag::Name);
    list.children.retain(|part| part.tag == Tag::Parameter);
    list.children.extend(name.map(|name| name.wrap_in(Tag::Spread).wrap_in(Tag::Parameter)));
}

/// Gives each `new(…)` that `function` returns its return type.
fn apply_return_type(text: &str, function: &mut TaggedNode) {
    let Some(mut ty) = function.find_child(Tag::Type).and_then(TaggedNode::try_copy) else { return };
    if ["Task<", "ValueTask<"].iter().any(|prefix| ty.get_source(text).starts_with(prefix)) {
        ty = ty.children.pop().unwrap_or(ty);
    }
    let mut apply = |exit: &mut TaggedNode| {
        let value = exit.children.pop().map(|value| apply_target_type(text, value, Some(&ty)));
        exit.children.extend(value);
    };
    match function.children.last_mut() {
        Some(body) if body.tag == Tag::Group => apply(body),
        _ => function.visit_returns(&mut apply),
    }
}

/// Desugars a method, a constructor, or a member that only the language calls, such as an operator.
pub fn desugar_method(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let mut header = Header::take(text, &mut node);
    header.expose_keyword("override");
    desugar_rest_parameter(&mut node);
    match node.tag {
        Tag::Scope => {
            node.children.retain(|part| matches!(part.tag, Tag::Accessor | Tag::Block | Tag::Group));
            return output.push(create_initializer(node.with_tag(Tag::Block)));
        }
        Tag::Constructor => {
            header.expose_keyword("protected");
            let statements = node.children.split_off(node.children.len().min(2));
            node.children.push(TaggedNode::with_children(Tag::Block, &node.bytes, statements));
            node = node.with_tag(Tag::Function).with_modifier(Modifier::Constructor);
        }
        _ => {
            node.children.retain(|part| part.tag != Tag::Type || part.get_source(text) != "void");
            order_signature(&mut node);
            apply_return_type(text, &mut node);
        }
    }
    header.emit(node, output);
}

pub fn desugar_lambda(text: &str, mut node: TaggedNode) -> TaggedNode {
    Header::take(text, &mut node);
    if let Some(body) = node.children.pop() {
        node.children.push(if body.tag == Tag::Block { body } else { body.wrap_in(Tag::Group) });
    }
    node
}

/// Declares a delegate as an alias of a function type.
pub fn desugar_delegate(mut node: TaggedNode) -> TaggedNode {
    let name = node.children.iter().rposition(|part| part.tag == Tag::Name).map(|index| node.children.remove(index));
    TaggedNode::with_children(Tag::DeclareType, &node.bytes, name.into_iter().chain([node.create_leaf(Tag::Signature)]))
}

/// Gives each method of `extension(T receiver) { … }` the receiver as a parameter.
pub fn desugar_extension_block(mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let receiver = node.take_child(Tag::Parameter).map(|receiver| receiver.with_modifier(Modifier::Receiver));
    for mut member in node.children {
        if let Some(list) = member.children.iter_mut().find(|part| part.tag == Tag::Parameters) {
            list.children.splice(..0, receiver.as_ref().and_then(TaggedNode::try_copy));
        }
        output.push(member);
    }
}

/// Outside settings, a public `string?` that starts as null is data that a deserialiser fills in.
fn mark_text_as_input(text: &str, member: &mut TaggedNode) {
    if member.tag == Tag::Declare
        && member.has_modifier(Modifier::Public)
        && let [_, ty, value] = &mut member.children[..]
        && ty.get_source(text) == "string?"
        && value.tag == Tag::Null
    {
        value.tag = Tag::Opaque;
    }
}

/// Desugars a type declaration. The parameters of its primary constructor become its first fields.
pub fn desugar_class(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let mut header = Header::take(text, &mut node);
    let mut body = node.take_child(Tag::Block).unwrap_or_else(|| node.create_leaf(Tag::Block));
    limit_overloads(text, &mut body);
    let parameters = node.take_child(Tag::Parameters).map(|list| list.children).unwrap_or_default();
    let is_record = header.expose_record_keyword(text, &node);
    let fields =
        parameters.into_iter().filter(|part| part.tag == Tag::Parameter).map(|part| part.with_tag(Tag::Declare));
    body.children
        .splice(..0, fields.map(|field| if is_record { field.with_modifier(Modifier::Public) } else { field }));
    let name = node.get_name().map_or("", |name| name.get_source(text));
    if !SETTINGS_SUFFIXES.iter().any(|suffix| name.ends_with(suffix)) {
        body.children.iter_mut().for_each(|member| mark_text_as_input(text, member));
    }
    if let Some(bases) = node.children.iter_mut().find(|part| part.tag == Tag::Bases) {
        let mut arguments =
            TaggedNode::with_children(Tag::Block, &bases.bytes.clone(), bases.take_child(Tag::Arguments));
        flatten_arguments(&mut arguments);
        body.children.extend((!arguments.children.is_empty()).then(|| create_initializer(arguments)));
        bases.take_children(Tag::Type);
    }
    node.children.push(body);
    header.emit(if header.has_keyword("partial") { node.with_modifier(Modifier::Partial) } else { node }, output);
}
