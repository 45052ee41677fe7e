//! C#'s lowering hooks.

use std::ops::Range;

use super::{CSharp, declarations, expressions, namespaces, patterns};
use crate::languages::class_syntax;
use crate::syntax::ir::{Class, Expr, Function, NodeId};
use crate::syntax::lower::{Lowerer, LoweringHooks, NameKind, Semantics, TypeKind};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

const KEYWORD_TYPES: &[&str] =
    &["bool", "byte", "char", "decimal", "double", "float", "int", "long", "object", "string"];

impl LoweringHooks for CSharp {
    fn semantics(&self) -> Semantics {
        class_syntax::SEMANTICS
    }

    fn desugar(&self, text: &str, root: &mut TaggedNode) {
        root.rewrite_descendants(text, desugar_node);
        declarations::complete_assigned_constructions(text, root);
    }

    fn lower_node(&self, lowerer: &mut Lowerer, node: &TaggedNode) -> Option<NodeId> {
        match (node.tag, node.children.as_slice()) {
            (Tag::Import, _) => {
                namespaces::lower_using(lowerer, node);
                Some(lowerer.emit(&node.bytes, Expr::Null))
            }
            (Tag::Macro, [class, ..]) => Some(lowerer.in_type_context(|lowerer| lowerer.lower_expression(class))),
            _ => None,
        }
    }

    fn lower_builtin_call(
        &self,
        lowerer: &mut Lowerer,
        node: &TaggedNode,
        callee: NodeId,
        args: &[NodeId],
    ) -> Option<NodeId> {
        let (&Expr::Member(container, _), &[key, output]) = (lowerer.get_expr(callee), args) else { return None };
        let is_lookup = matches!(
            lowerer.get_spelling(callee),
            "TryGetValue" | "TryGetProperty" | "TryGetPropertyValue" | "TryRemove"
        );
        if !is_lookup || !matches!(lowerer.get_expr(output), Expr::Opaque(operands) if operands.is_empty()) {
            return None;
        }
        // The `out` argument receives `container[key]`.
        let element = match lowerer.get_expr(key) {
            Expr::StringLiteral(name) => Expr::Member(container, name.clone()),
            _ => Expr::Index(container, key),
        };
        lowerer.set_expr(output, element);
        Some(lowerer.emit(&node.bytes, Expr::Opaque(vec![output])))
    }

    /// A plain name that is no constant in scope is a type.
    fn lower_constant_test(&self, lowerer: &mut Lowerer, value: &TaggedNode, subject: NodeId) -> Option<Expr> {
        let is_type = value.tag == Tag::Name && !lowerer.is_in_scope(lowerer.get_source(value));
        is_type.then(|| {
            Expr::InstanceOf(subject, vec![lowerer.in_type_context(|lowerer| lowerer.lower_expression(value))])
        })
    }

    fn classify_name(&self, lowerer: &Lowerer, bytes: &Range<usize>, name: &str) -> NameKind {
        let is_qualifier =
            lowerer.text[bytes.end..].trim_start().starts_with('.') || is_generic_qualifier(&lowerer.text[bytes.end..]);
        class_syntax::classify_keyword(name, "base").unwrap_or(match name {
            _ if is_qualifier && namespaces::is_framework_root(name) => NameKind::PathRoot,
            _ if KEYWORD_TYPES.contains(&name) || matches!(name, "_" | "args" | "value") => NameKind::Variable,
            _ if is_qualifier && name.starts_with(char::is_uppercase) => NameKind::Variable,
            _ => NameKind::Member,
        })
    }

    fn classify_type(&self, name: &str) -> TypeKind {
        match name {
            "Action" | "EventHandler" | "Func" | "Predicate" => TypeKind::Callable,
            "Nullable" => TypeKind::Optional,
            _ => TypeKind::Named,
        }
    }

    fn normalize_name<'n>(&self, name: &'n str) -> &'n str {
        name.strip_prefix('@').unwrap_or(name)
    }

    fn is_tail_expression(&self, _lowerer: &Lowerer, statement: &TaggedNode) -> bool {
        statement.tag == Tag::Group
    }

    fn is_private(&self, lowerer: &Lowerer, definition: &TaggedNode) -> bool {
        class_syntax::is_private(lowerer, definition)
    }

    fn finish_function(&self, lowerer: &Lowerer, node: &TaggedNode, function: &mut Function) {
        class_syntax::finish_function(lowerer, node, function);
    }

    fn finish_class_header(&self, lowerer: &mut Lowerer, node: &TaggedNode, class: &mut Class) {
        if let Some(name) =
            node.get_name().filter(|_| node.has_modifier(Modifier::Partial) && lowerer.context.class.is_none())
        {
            class.parts_module = Some(lowerer.emit_import(&name.bytes, namespaces::OWN_NAMESPACE));
        }
    }
}

/// Whether `source` starts with type arguments and a dot, as after `List` in `List<int>.Empty`.
fn is_generic_qualifier(source: &str) -> bool {
    const MAX_TYPE_ARGUMENT_BYTES: usize = 200;
    let mut arguments =
        source.bytes().take(MAX_TYPE_ARGUMENT_BYTES).take_while(|byte| !b"(;\n".contains(byte)).enumerate();
    source.starts_with('<') && arguments.any(|(index, byte)| byte == b'>' && source[index + 1..].starts_with('.'))
}

fn desugar_node(text: &str, mut node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let replacement = match node.tag {
        Tag::Declare => return declarations::desugar_variables(text, node, output),
        Tag::Field => return declarations::desugar_fields(text, node, output),
        Tag::Property => return declarations::desugar_property(text, node, output),
        Tag::Function | Tag::Constructor | Tag::Scope => return declarations::desugar_method(text, node, output),
        Tag::Class | Tag::Interface => return declarations::desugar_class(text, node, output),
        Tag::Impl => return declarations::desugar_extension_block(node, output),
        Tag::Module => {
            let members = node.children.into_iter().filter(|part| !matches!(part.tag, Tag::Name | Tag::Member));
            return members.for_each(|part| {
                if part.tag == Tag::Block { output.extend(part.children) } else { output.push(part) }
            });
        }
        Tag::Type if node.get_source(text) == "var" => return,
        Tag::Type if node.get_source(text).ends_with('?') => {
            node.children.push(node.create_leaf(Tag::Null));
            node
        }
        Tag::Keyword | Tag::Null => TaggedNode::with_children(node.tag, &node.bytes, []),
        Tag::String if node.get_source(text).ends_with("u8") => {
            TaggedNode::with_children(Tag::String, &(node.bytes.start..node.bytes.end - 2), [])
        }
        Tag::Parameter => declarations::desugar_parameter(text, node),
        Tag::Variant => class_syntax::create_variant(&mut node),
        Tag::DeclareType => declarations::desugar_delegate(node),
        Tag::Lambda => declarations::desugar_lambda(text, node),
        Tag::Decorator => {
            class_syntax::flatten_arguments(&mut node);
            node.with_tag(Tag::Construct).wrap_in(Tag::Decorator)
        }
        Tag::Call => class_syntax::merge_appends(text, expressions::desugar_call(text, node)),
        Tag::Entry => expressions::desugar_argument(text, node),
        Tag::Construct => expressions::desugar_construction(text, node),
        Tag::Initializer => expressions::desugar_initializer(node),
        Tag::Record => expressions::desugar_anonymous_object(text, node),
        Tag::Element => {
            node.children.pop_if(|last| last.tag == Tag::List).unwrap_or_else(|| node.create_leaf(Tag::List))
        }
        Tag::Chain => expressions::desugar_conditional_access(text, node),
        Tag::Operation => expressions::desugar_operation(text, node),
        Tag::Assign => expressions::desugar_assignment(text, node),
        Tag::Comprehension => expressions::desugar_query(node),
        Tag::Matches => patterns::desugar_is(text, node),
        Tag::Pattern => patterns::desugar_pattern(node),
        Tag::Case => patterns::desugar_case(text, node),
        Tag::Match => {
            class_syntax::merge_empty_cases(&mut node);
            node
        }
        Tag::For => class_syntax::desugar_for_each(node, text),
        Tag::Cast => class_syntax::desugar_cast(node),
        Tag::Yield if node.children.is_empty() => node.with_tag(Tag::Return),
        Tag::Exit => node.create_leaf(Tag::Exit),
        _ => node,
    };
    output.push(replacement);
}
