//! Desugars classes, records, methods and variables.

use rustc_hash::FxHashMap;

use crate::languages::class_syntax::{
    Header, create_declaration, create_initializer, create_opaque_declaration, create_variant, limit_overloads,
    order_signature,
};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

/// Returns the tag of the value that a field of type `ty` has without an initialiser.
fn get_zero_tag(text: &str, ty: &TaggedNode) -> Tag {
    match ty.get_source(text) {
        "boolean" => Tag::False,
        "byte" | "char" | "double" | "float" | "int" | "long" | "short" | "void" => Tag::Number,
        _ => Tag::Null,
    }
}

/// Marks the type `ty` as optional unless it is primitive.
fn mark_nullable(text: &str, mut ty: TaggedNode) -> TaggedNode {
    if get_zero_tag(text, &ty) == Tag::Null {
        ty.children.push(ty.create_leaf(Tag::Null));
    }
    ty
}

/// Declares each variable or field of one declaration.
pub fn desugar_variables(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let mut header = Header::take(text, &mut node);
    let ty = node.take_child(Tag::Type).map(|ty| mark_nullable(text, ty));
    let mut declarators = node.take_children(Tag::Declarator);
    // A resource and the parameter of a `catch` have no declarator.
    match (declarators.is_empty(), node.children.len()) {
        (true, 1) if ty.is_some() => return output.push(create_opaque_declaration(node.children.remove(0), ty)),
        (true, 1) => return output.append(&mut node.children),
        (true, _) => declarators.push(TaggedNode::with_children(
            Tag::Declarator,
            &node.bytes,
            std::mem::take(&mut node.children),
        )),
        _ => {}
    }
    let is_annotated = !header.decorators.is_empty();
    for declarator in declarators {
        let mut parts = declarator.children.into_iter();
        let Some(name) = parts.next() else { continue };
        let zero = ty.as_ref().filter(|_| node.tag == Tag::Field && !header.has_keyword("final")).map(|ty| {
            // A framework injects an annotated field.
            let tag = get_zero_tag(text, ty);
            name.create_leaf(if is_annotated && tag == Tag::Null { Tag::Opaque } else { tag })
        });
        header.emit(
            create_declaration(name, ty.as_ref().and_then(TaggedNode::try_copy), parts.next_back().or(zero)),
            output,
        );
    }
}

pub fn desugar_parameter(text: &str, mut node: TaggedNode) -> TaggedNode {
    Header::take(text, &mut node);
    if let Some(rest) = node.take_child(Tag::Declarator) {
        node.children = vec![rest.with_tag(Tag::Spread)];
    } else if let Some(ty) = node.take_child(Tag::Type) {
        node.children.push(mark_nullable(text, ty));
    }
    node
}

pub fn desugar_method(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let mut header = Header::take(text, &mut node);
    if node.find_child(Tag::Parameters).is_none() {
        return output.extend(node.take_child(Tag::Block).map(create_initializer));
    }
    if let Some(ty) = node.take_child(Tag::Type).filter(|ty| ty.get_source(text) != "void") {
        node.children.push(mark_nullable(text, ty));
    }
    order_signature(&mut node);
    if node.tag == Tag::Constructor {
        header.expose_keyword("protected");
    }
    header.emit(
        if node.tag == Tag::Constructor {
            node.with_tag(Tag::Function).with_modifier(Modifier::Constructor)
        } else {
            node
        },
        output,
    );
}

/// Defines an enum constant by its name. Its arguments and body run when the enum is initialised.
pub fn desugar_enum_constant(mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    output.push(create_variant(&mut node));
    if let Some(body) = node.take_child(Tag::Block) {
        node.children.push(TaggedNode::with_children(Tag::Construct, &body.bytes.clone(), [body.wrap_in(Tag::Class)]));
    }
    node.children.retain(|part| part.tag != Tag::Decorator);
    if !node.children.is_empty() {
        output.push(create_initializer(node.with_tag(Tag::Block)));
    }
}

/// Desugars a class, an interface, an enum or a record, whose components become its first fields.
pub fn desugar_class(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let mut header = Header::take(text, &mut node);
    header.expose_record_keyword(text, &node);
    let components = node.take_child(Tag::Parameters).into_iter().flat_map(|list| list.children);
    let fields: Vec<_> =
        components.map(|component| component.with_tag(Tag::Declare).with_modifier(Modifier::Public)).collect();
    for part in &mut node.children {
        if part.tag == Tag::Bases {
            part.children = std::mem::take(&mut part.children).into_iter().map(TaggedNode::into_type_name).collect();
        }
    }
    if let Some(body) = node.children.last_mut().filter(|body| body.tag == Tag::Block) {
        limit_overloads(text, body);
        drop_wire_name_getters(body);
        desugar_class_body(text, body);
        body.children.splice(..0, fields);
    }
    header.emit(node, output);
}

/// An enum constant with one string argument stands for that string, so a getter of its field returns its receiver.
/// Without its definition, the getter passes the receiver on as any method of a string does.
fn drop_wire_name_getters(body: &mut TaggedNode) {
    let is_getter = |member: &TaggedNode| {
        let statements = member.find_child(Tag::Block).map_or(&[][..], |block| &block.children);
        member.find_child(Tag::Parameters).is_some_and(|list| list.children.is_empty())
            && matches!(statements, [exit] if exit.tag == Tag::Return
                && matches!(&exit.children[..], [field] if matches!(field.tag, Tag::Name | Tag::Member)))
    };
    if body.children.iter().any(|member| member.tag == Tag::Variant && member.children.len() == 2) {
        body.children.retain(|member| !is_getter(member));
    }
}

/// Turns initialiser blocks into constructors, and gives each field with a bean setter the decorator `set`.
fn desugar_class_body(text: &str, body: &mut TaggedNode) {
    let methods =
        body.children.iter().filter(|member| member.tag == Tag::Function && member.has_modifier(Modifier::Public));
    let setters: FxHashMap<_, _> = methods
        .filter_map(TaggedNode::get_name)
        .filter_map(|name| Some((name.get_source(text).strip_prefix("set")?.to_lowercase(), name.bytes.start)))
        .collect();
    for member in std::mem::take(&mut body.children) {
        let name =
            member.get_name().filter(|_| member.tag == Tag::Declare).map(|name| name.get_source(text).to_lowercase());
        if let Some(start) = name.and_then(|name| setters.get(&name)) {
            body.children.push(
                TaggedNode::with_children(Tag::String, &(*start..start + "set".len()), []).wrap_in(Tag::Decorator),
            );
        }
        body.children.push(if member.tag == Tag::Block { create_initializer(member) } else { member });
    }
}
