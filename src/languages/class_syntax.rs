//! Desugaring that C# and Java share: declarations with modifiers, switches, and `try`.

use rustc_hash::FxHashMap;

use crate::syntax::ir::{Expr, Function};
use crate::syntax::lower::{Lowerer, NameKind, Semantics};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

pub const SEMANTICS: Semantics = Semantics {
    has_block_scope: true,
    declares_in_order: false,
    hoists_functions: true,
    exports_top_level: true,
    compares_cases: false,
    cases_fall_through: false,
    has_implicit_members: true,
};

const MAX_OVERLOAD_COUNT: usize = 200;

/// The attributes or annotations, and the modifier keywords, of a declaration.
pub struct Header<'t> {
    pub decorators: Vec<TaggedNode>,
    keywords: Vec<(&'t str, TaggedNode)>,
}

impl<'t> Header<'t> {
    /// Removes the header from the children of `declaration`.
    pub fn take(text: &'t str, declaration: &mut TaggedNode) -> Self {
        let keywords = declaration.take_children(Tag::Keyword).into_iter().map(|node| (node.get_source(text), node));
        Self { keywords: keywords.collect(), decorators: declaration.take_children(Tag::Decorator) }
    }

    pub fn has_keyword(&self, keyword: &str) -> bool {
        self.keywords.iter().any(|(own, _)| *own == keyword)
    }

    /// Adds `keyword`, if the declaration has it, to the decorators, where library models can name it.
    pub fn expose_keyword(&mut self, keyword: &str) {
        let node = self.keywords.iter().find(|(own, _)| *own == keyword).map(|(_, node)| node.clone());
        self.decorators.extend(node.map(|node| node.with_tag(Tag::String).wrap_in(Tag::Decorator)));
    }

    /// Adds the keyword `record`, if the class `declaration` has it, to the decorators.
    pub fn expose_record_keyword(&mut self, text: &str, declaration: &TaggedNode) -> bool {
        let header = declaration.get_name().map_or("", |name| &text[declaration.bytes.start..name.bytes.start]);
        let start = header.rfind("record ").map(|offset| declaration.bytes.start + offset);
        let keyword = start.map(|start| TaggedNode::with_children(Tag::String, &(start..start + "record".len()), []));
        self.decorators.extend(keyword.map(|keyword| keyword.wrap_in(Tag::Decorator)));
        start.is_some()
    }

    /// Appends the decorators to `output`, then `declaration` with its visibility.
    pub fn emit(&mut self, declaration: TaggedNode, output: &mut Vec<TaggedNode>) {
        output.append(&mut self.decorators);
        let is_public = self.has_keyword("public") || self.has_keyword("protected");
        output.push(if is_public { declaration.with_modifier(Modifier::Public) } else { declaration });
    }
}

pub fn create_declaration(name: TaggedNode, ty: Option<TaggedNode>, value: Option<TaggedNode>) -> TaggedNode {
    let bytes = name.bytes.start..value.as_ref().map_or(0, |value| value.bytes.end).max(name.bytes.end);
    TaggedNode::with_children(Tag::Declare, &bytes, [name].into_iter().chain(ty).chain(value))
}

/// Declares `name` with a value that is only known at run time.
pub fn create_opaque_declaration(name: TaggedNode, ty: Option<TaggedNode>) -> TaggedNode {
    let value = name.create_leaf(Tag::Opaque);
    create_declaration(name, ty, Some(value))
}

/// Returns the variant that the enum constant `node` declares.
///
/// Its value is its wire name, if that is the first argument of the constant or of its decorator.
pub fn create_variant(node: &mut TaggedNode) -> TaggedNode {
    let decorator = node
        .children
        .iter_mut()
        .find(|part| part.tag == Tag::Decorator)
        .and_then(|decorator| decorator.children.first_mut());
    let mut wire_name = decorator.and_then(|call| call.take_child(Tag::String));
    if let Some(arguments) =
        node.children.iter_mut().find(|part| part.tag == Tag::Arguments && part.children.len() == 1)
    {
        wire_name = wire_name.or_else(|| arguments.take_child(Tag::String));
    }
    let name = node.take_child(Tag::Name);
    TaggedNode::with_children(Tag::Variant, &node.bytes, name.into_iter().chain(wire_name))
}

/// Marks each overload of a method beyond the first `MAX_OVERLOAD_COUNT` as unread, since every call may mean all.
pub fn limit_overloads(text: &str, body: &mut TaggedNode) {
    let mut counts = FxHashMap::<&str, usize>::default();
    for method in body.children.iter_mut().filter(|member| member.tag == Tag::Function) {
        let count = counts.entry(method.get_name().map_or("", |name| name.get_source(text))).or_default();
        *count += usize::from(method.get_name().is_some());
        if *count > MAX_OVERLOAD_COUNT {
            *method = TaggedNode::with_children(Tag::Broken, &method.bytes, []);
        }
    }
}

/// Returns an unnamed constructor that runs `statements`, as an initialiser block does.
pub fn create_initializer(statements: TaggedNode) -> TaggedNode {
    let parts = [statements.create_leaf(Tag::Parameters), statements];
    TaggedNode::with_children(Tag::Function, &parts[1].bytes.clone(), parts).with_modifier(Modifier::Constructor)
}

/// Orders the children of a method as name, parameters, return type and body.
pub fn order_signature(function: &mut TaggedNode) {
    let return_type = function.take_child(Tag::Type);
    if let Some(index) = function.children.iter().position(|part| part.tag == Tag::Parameters) {
        function.children.splice(index + 1..index + 1, return_type);
    }
}

/// Returns the pattern that tests for the type `ty`, matches `fields` and binds `name`.
pub fn create_type_pattern(ty: TaggedNode, fields: Vec<TaggedNode>, name: Option<TaggedNode>) -> TaggedNode {
    let bytes = ty.bytes.clone();
    let parts = [ty.into_type_name()].into_iter().chain(fields).chain(name.map(|name| name.wrap_in(Tag::Spread)));
    TaggedNode::with_children(Tag::Construct, &bytes, parts)
}

/// Joins each case without statements to the next one, as an alternative pattern.
pub fn merge_empty_cases(switch: &mut TaggedNode) {
    let (mut alternatives, mut is_default) = (Vec::new(), false);
    for mut case in std::mem::take(&mut switch.children) {
        let has_statements = case.children_except(&[Tag::Filter]).count() > usize::from(case.tag == Tag::Case);
        match case.tag {
            Tag::Else if !has_statements => is_default = true,
            Tag::Case if !has_statements => alternatives.extend(case.children.into_iter().next()),
            Tag::Case | Tag::Else => {
                let mut alternatives = std::mem::take(&mut alternatives);
                if case.tag == Tag::Case && (is_default || !alternatives.is_empty()) {
                    alternatives.push(case.children.remove(0));
                    if is_default {
                        alternatives.push(case.create_leaf(Tag::Opaque));
                    }
                    case.children.insert(0, TaggedNode::with_children(Tag::Operation, &case.bytes, alternatives));
                }
                is_default = false;
                switch.children.push(case);
            }
            _ => switch.children.push(case),
        }
    }
}

/// Turns `for (T name : iterable) body` into a loop over an iterable of `T`.
pub fn desugar_for_each(mut node: TaggedNode, text: &str) -> TaggedNode {
    Header::take(text, &mut node);
    if let Some(ty) = node.take_child(Tag::Type).filter(|_| node.children.len() > 1) {
        let iterable = node.children.remove(1);
        node.children.insert(1, TaggedNode::with_children(Tag::Cast, &iterable.bytes.clone(), [iterable, ty]));
    }
    node
}

/// Moves the type of a cast after its operand.
pub fn desugar_cast(mut node: TaggedNode) -> TaggedNode {
    node.children.sort_by_key(|part| part.tag == Tag::Type);
    node
}

/// Moves the arguments of a call among its children.
pub fn flatten_arguments(call: &mut TaggedNode) {
    let arguments = call.take_child(Tag::Arguments);
    call.children.extend(arguments.into_iter().flat_map(|arguments| arguments.children));
}

/// Turns `builder.append(a).append(b)` into one call with a template of `a` and `b`, so that both reach `builder`.
pub fn merge_appends(text: &str, mut call: TaggedNode) -> TaggedNode {
    let is_append = |call: &TaggedNode| match &call.children[..] {
        [callee, _] if call.tag == Tag::Call && callee.tag == Tag::Member && callee.children.len() == 2 => {
            matches!(callee.children[1].get_source(text), "append" | "Append" | "AppendLine")
        }
        _ => false,
    };
    if !is_append(&call) || !is_append(&call.children[0].children[0]) {
        return call;
    }
    let last = call.children.remove(1).wrap_in(Tag::Group);
    let mut first = call.children.remove(0).children.remove(0);
    let mut template = first.children.remove(1);
    if template.tag != Tag::String || !template.bytes.is_empty() {
        let leaf = template.create_leaf(Tag::String);
        template = TaggedNode::with_children(Tag::String, &leaf.bytes, [template.wrap_in(Tag::Group)]);
    }
    template.children.push(last);
    first.children.push(template);
    first
}

pub fn is_private(lowerer: &Lowerer, definition: &TaggedNode) -> bool {
    let class = lowerer.context.class.filter(|_| lowerer.context.in_class_body).map(|class| lowerer.get_expr(class));
    !definition.has_modifier(Modifier::Public) && !matches!(class, Some(Expr::Class(class)) if class.is_interface)
}

pub fn finish_function(lowerer: &Lowerer, node: &TaggedNode, function: &mut Function) {
    let is_anonymous = |class| matches!(lowerer.get_expr(class), Expr::Class(class) if class.name.is_none());
    function.is_constructor = node.has_modifier(Modifier::Constructor);
    function.is_implicit = node.has_modifier(Modifier::Implicit) || function.class.is_some_and(is_anonymous);
}

/// Classifies `this`, and the keyword `super_keyword` for the base class.
pub fn classify_keyword(name: &str, super_keyword: &str) -> Option<NameKind> {
    (name == "this").then_some(NameKind::This).or((name == super_keyword).then_some(NameKind::Super))
}
