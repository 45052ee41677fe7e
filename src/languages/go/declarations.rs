//! Desugars types, fields, functions and methods.

use indexmap::IndexMap;

use super::lowering::is_numeric_type;
use super::statements::is_error_name;
use crate::languages::class_syntax::create_declaration;
use crate::syntax::tags::{Tag, TaggedNode};

/// The tags of a field whose struct a command-line parser builds and runs.
const COMMAND_TAGS: [&str; 2] = ["cmd", "command"];

/// Returns the value of a variable of type `ty` that has no initialiser.
pub fn create_zero_value(text: &str, ty: &TaggedNode) -> TaggedNode {
    ty.create_leaf(match ty.get_source(text) {
        "bool" => Tag::False,
        "string" => Tag::String,
        name if is_numeric_type(name) => Tag::Number,
        _ => Tag::Null,
    })
}

/// Marks the type `ty` as optional unless it is a scalar, since a named type may be an interface or a function.
pub fn mark_nilable(text: &str, mut ty: TaggedNode) -> TaggedNode {
    if create_zero_value(text, &ty).tag == Tag::Null {
        ty.children.push(ty.create_leaf(Tag::Null));
    }
    ty
}

/// Splits `a, b T` into one parameter for each name.
pub fn desugar_parameter(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let Some(ty) = node.children.pop() else { return };
    let ty = mark_nilable(text, ty.wrap_in(Tag::Type));
    let is_variadic = text[..ty.bytes.start].trim_end().ends_with("...");
    if node.children.is_empty() {
        return output.push(TaggedNode::with_children(
            Tag::Parameter,
            &node.bytes,
            [node.create_leaf(Tag::Opaque), ty],
        ));
    }
    for name in node.children {
        let pattern = if is_variadic { name.wrap_in(Tag::Spread) } else { name };
        output.push(TaggedNode::with_children(Tag::Parameter, &node.bytes, [pattern].into_iter().chain(ty.try_copy())));
    }
}

/// Declares each field with its zero value. The key of a struct tag becomes a decorator, and an embedded type a base.
pub fn desugar_field(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let tag_key = node.take_child(Tag::String).and_then(|tag| {
        let (key, value) = tag.get_source(text).get(1..)?.split_once(':')?;
        let start = tag.bytes.start + 1;
        let is_decoded = !value.starts_with("\"-\"") && key.bytes().all(|byte| byte.is_ascii_alphanumeric());
        is_decoded.then(|| TaggedNode::with_children(Tag::String, &(start..start + key.len()), []))
    });
    let Some(ty) = node.children.pop().map(|ty| ty.wrap_in(Tag::Type)) else { return };
    let is_embedded = node.children.is_empty();
    if let Some(base) = ty.try_copy().filter(|_| is_embedded).map(TaggedNode::into_type_name) {
        node.children.push(base.children.last().unwrap_or(&base).clone());
        output.push(base.wrap_in(Tag::Bases));
    }
    let spelling = ty.get_source(text);
    let is_command = tag_key.as_ref().is_some_and(|key| COMMAND_TAGS.contains(&key.get_source(text)));
    for name in node.children {
        // Decoders and other packages fill in exported fields, and only the zero of a switch or a pointer means "unset".
        let is_input =
            tag_key.is_some() || (spelling == "string" && name.get_source(text).starts_with(char::is_uppercase));
        let has_zero = !is_embedded && (!is_input || spelling == "bool" || spelling.starts_with('*'));
        let command = ty.try_copy().filter(|_| is_command).map(|ty| ty.into_type_name().wrap_in(Tag::Construct));
        let value = command.or_else(|| has_zero.then(|| create_zero_value(text, &ty)));
        let ty = ty.try_copy().map(|ty| if has_zero { mark_nilable(text, ty) } else { ty });
        output.extend(tag_key.clone().map(|key| key.wrap_in(Tag::Decorator)));
        output.push(create_declaration(name, ty, value));
    }
}

/// Groups the children of a struct or an interface as bases and a body.
pub fn desugar_type_body(mut node: TaggedNode) -> TaggedNode {
    let embedded = node.take_children(Tag::Bases).into_iter().chain(node.take_children(Tag::Type));
    let names = embedded.filter_map(|base| base.children.into_iter().next()).map(TaggedNode::into_type_name);
    let bases = TaggedNode::with_children(Tag::Bases, &node.bytes, names);
    let body = TaggedNode::with_children(Tag::Block, &node.bytes, std::mem::take(&mut node.children));
    // Until it is named, a struct only describes a shape.
    let keyword = (node.tag == Tag::Class).then(|| node.bytes.start..node.bytes.start + "struct".len());
    let decorator = keyword.map(|bytes| TaggedNode::with_children(Tag::String, &bytes, []).wrap_in(Tag::Decorator));
    TaggedNode::with_children(Tag::Interface, &node.bytes, [bases].into_iter().chain(decorator).chain([body]))
}

pub fn desugar_type_declaration(mut node: TaggedNode) -> TaggedNode {
    let Some(body) = node.take_child(Tag::Interface) else { return node };
    let tag = if body.find_child(Tag::Decorator).is_some() { Tag::Class } else { Tag::Interface };
    node.children.extend(body.children);
    node.with_tag(tag)
}

/// Gives a function one return type, declares its named results, and turns each return of an error into a throw.
pub fn desugar_function(text: &str, mut node: TaggedNode) -> TaggedNode {
    let Some(index) = node.children.iter().position(|part| part.tag == Tag::Parameters) else { return node };
    let mut body = node.children.pop_if(|last| last.tag == Tag::Block);
    let mut results = match node.children.drain(index + 1..).next() {
        Some(list) if list.tag == Tag::Parameters => list.children,
        Some(ty) => vec![mark_nilable(text, ty.wrap_in(Tag::Type)).wrap_in(Tag::Parameter)],
        None => Vec::new(),
    };
    let result_count = results.len();
    let mut types: Vec<_> = results.iter_mut().filter_map(|result| result.take_child(Tag::Type)).collect();
    let names: Vec<_> = results.iter_mut().filter_map(|result| result.take_child(Tag::Name)).collect();
    let returns_error = types.last().is_some_and(|ty| ty.get_source(text) == "error");
    if let Some(body) = &mut body {
        let names_list = TaggedNode::with_children(Tag::List, &body.bytes, names.clone());
        body.visit_returns(&mut |exit| {
            if exit.children.is_empty() && !names.is_empty() {
                exit.children.extend(names_list.try_copy());
            }
            desugar_return(text, exit, result_count, returns_error);
        });
        let declare = |(name, ty): (TaggedNode, &TaggedNode)| {
            create_declaration(name, ty.try_copy(), Some(create_zero_value(text, ty)))
        };
        body.children.splice(..0, names.into_iter().zip(&types).map(declare));
    }
    types.truncate(types.len() - usize::from(returns_error));
    if let Some(bytes) = types.first().map(|ty| ty.bytes.clone()) {
        node.children.push(TaggedNode::with_children(Tag::Type, &bytes, types));
    }
    node.children.extend(body);
    node
}

fn desugar_return(text: &str, exit: &mut TaggedNode, result_count: usize, returns_error: bool) {
    let Some(mut values) = exit.children.pop() else { return };
    let has_all_results = values.children.len() == result_count;
    if let Some(error) = values.children.pop_if(|_| returns_error && has_all_results) {
        let is_zero = |value: &TaggedNode| {
            matches!(value.tag, Tag::Null | Tag::False)
                || matches!(value.get_source(text), "\"\"" | "0")
                || (value.tag == Tag::Construct && value.children.len() == 1)
        };
        let callee = error.children.first().filter(|_| error.tag == Tag::Call);
        let is_created = callee.is_some_and(|callee| matches!(callee.get_source(text), "errors.New" | "fmt.Errorf"));
        let may_be_set =
            error.tag != Tag::Null && (result_count > 1 || (callee.is_none() && is_error_name(text, &error)));
        if is_created || (may_be_set && values.children.iter().all(is_zero)) {
            exit.tag = Tag::Throw;
            return exit.children.push(error);
        }
        if result_count == 1 {
            return exit.children.push(error.wrap_in(Tag::Opaque));
        }
        // The error is still evaluated.
        if let Some(last) = values.children.pop_if(|_| !matches!(error.tag, Tag::Null | Tag::Name)) {
            values.children.push(TaggedNode::with_children(Tag::Group, &last.bytes.clone(), [error, last]));
        }
    }
    exit.children.push(if values.children.len() == 1 { values.children.remove(0) } else { values });
}

/// Turns a method into an `impl` block of its receiver's type, and binds the receiver's name in its body.
pub fn desugar_method(text: &str, mut node: TaggedNode) -> TaggedNode {
    let mut receiver = node.take_child(Tag::Parameters).and_then(|mut list| list.children.pop());
    let bytes = node.bytes.clone();
    let mut method = desugar_function(text, node.with_tag(Tag::Function));
    let Some(ty) = receiver.as_mut().and_then(|receiver| receiver.take_child(Tag::Type)) else { return method };
    if let Some(name) = receiver.and_then(|mut receiver| receiver.take_child(Tag::Name))
        && let Some(body) = method.children.last_mut().filter(|body| body.tag == Tag::Block)
    {
        body.children.insert(0, name.wrap_in(Tag::Outer));
    }
    TaggedNode::with_children(Tag::Impl, &bytes, [ty.into_type_name(), method.wrap_in(Tag::Block)])
}

/// Moves the methods of each type into the first of its `impl` blocks, after the file's other declarations.
pub fn merge_impl_blocks(text: &str, root: &mut TaggedNode) {
    let mut blocks = IndexMap::<&str, TaggedNode>::new();
    for mut block in root.take_children(Tag::Impl) {
        match blocks.entry(block.children[0].get_source(text)) {
            indexmap::map::Entry::Occupied(mut first) => {
                first.get_mut().children[1].children.append(&mut block.children[1].children)
            }
            indexmap::map::Entry::Vacant(entry) => _ = entry.insert(block),
        }
    }
    root.children.extend(blocks.into_values());
}
