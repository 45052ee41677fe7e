//! Java's lowering hooks.

use std::ops::Range;

use super::{Java, declarations, expressions, imports};
use crate::languages::class_syntax;
use crate::syntax::ir::{Expr, Function, NodeId};
use crate::syntax::lower::{Lowerer, LoweringHooks, NameKind, Semantics, TypeKind};
use crate::syntax::tags::{Tag, TaggedNode};

impl LoweringHooks for Java {
    fn semantics(&self) -> Semantics {
        class_syntax::SEMANTICS
    }

    fn desugar(&self, text: &str, root: &mut TaggedNode) {
        root.rewrite_descendants(text, desugar_node);
    }

    fn lower_node(&self, lowerer: &mut Lowerer, node: &TaggedNode) -> Option<NodeId> {
        match (node.tag, node.children.as_slice()) {
            (Tag::Import, _) => {
                imports::lower_import(lowerer, node);
                Some(lowerer.emit(&node.bytes, Expr::Null))
            }
            (Tag::Member, _) => imports::lower_qualified_class(lowerer, node),
            (Tag::Macro, [class]) => Some(lowerer.in_type_context(|lowerer| lowerer.lower_expression(class))),
            _ => None,
        }
    }

    /// The label of an enum's constant omits the enum, so it is read as a member of the subject.
    fn lower_constant_test(&self, lowerer: &mut Lowerer, value: &TaggedNode, subject: NodeId) -> Option<Expr> {
        let name = lowerer.get_source(value);
        (value.tag == Tag::Name && !lowerer.is_in_scope(name))
            .then(|| Expr::Equals(subject, lowerer.emit_member(&value.bytes, subject, name)))
    }

    fn classify_name(&self, lowerer: &Lowerer, bytes: &Range<usize>, name: &str) -> NameKind {
        let is_called = lowerer.text[bytes.end..].trim_start().starts_with('(') && !lowerer.context.in_type;
        let is_class = name.starts_with(char::is_uppercase)
            && (name.contains(char::is_lowercase) || lowerer.text[bytes.end..].starts_with('.'));
        class_syntax::classify_keyword(name, "super").unwrap_or(match (is_called, is_class) {
            (true, _) => NameKind::Method,
            (_, true) => NameKind::Variable,
            _ => NameKind::Member,
        })
    }

    fn classify_type(&self, name: &str) -> TypeKind {
        match name {
            "Optional" => TypeKind::Optional,
            "BiConsumer" | "BiFunction" | "BiPredicate" | "Callable" | "Consumer" | "Function" | "Predicate"
            | "Runnable" | "Supplier" | "UnaryOperator" => TypeKind::Callable,
            _ => TypeKind::Named,
        }
    }

    fn is_tail_expression(&self, _lowerer: &Lowerer, statement: &TaggedNode) -> bool {
        matches!(statement.tag, Tag::Group | Tag::ValueBlock)
    }

    fn is_private(&self, lowerer: &Lowerer, definition: &TaggedNode) -> bool {
        class_syntax::is_private(lowerer, definition)
    }

    fn finish_function(&self, lowerer: &Lowerer, node: &TaggedNode, function: &mut Function) {
        class_syntax::finish_function(lowerer, node, function);
    }
}

fn desugar_node(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let replacement = match node.tag {
        Tag::Declare | Tag::Field => return declarations::desugar_variables(text, node, output),
        Tag::Function | Tag::Constructor => return declarations::desugar_method(text, node, output),
        Tag::Class | Tag::Interface => return declarations::desugar_class(text, node, output),
        Tag::Variant => return declarations::desugar_enum_constant(node, output),
        Tag::Case => return expressions::desugar_case(text, node, output),
        Tag::Type if node.get_source(text) == "var" => return,
        Tag::Parameter => declarations::desugar_parameter(text, node),
        Tag::Decorator => {
            class_syntax::flatten_arguments(&mut node);
            node.with_tag(Tag::Construct).wrap_in(Tag::Decorator)
        }
        Tag::Call => class_syntax::merge_appends(text, expressions::desugar_call(text, node)),
        Tag::Construct => expressions::desugar_construction(node),
        Tag::Binding => expressions::desugar_method_reference(text, node),
        Tag::Macro => {
            TaggedNode::with_children(Tag::Macro, &node.bytes, node.children.pop().map(TaggedNode::into_type_name))
        }
        Tag::Initializer => node.take_child(Tag::List).unwrap_or_else(|| node.create_leaf(Tag::List)),
        Tag::Matches => expressions::desugar_instance_test(node),
        Tag::Pattern => expressions::desugar_pattern(node),
        Tag::Match => {
            class_syntax::merge_empty_cases(&mut node);
            node
        }
        Tag::Assign
            if node.children.first().is_some_and(|target| !target.get_following_source(text).starts_with('=')) =>
        {
            node.with_tag(Tag::Update)
        }
        Tag::For => class_syntax::desugar_for_each(node, text),
        Tag::Cast => class_syntax::desugar_cast(node),
        Tag::Yield => node.with_tag(Tag::Group),
        Tag::Exit => node.create_leaf(Tag::Exit),
        _ => node,
    };
    output.push(replacement);
}
