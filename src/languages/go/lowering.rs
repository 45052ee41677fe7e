//! Go's lowering hooks.

use std::ops::Range;

use super::build_constraints::{BuildConstraint, parse_constraint};
use super::{Go, declarations, expressions, imports, statements};
use crate::syntax::ir::{Expr, GuardKind, NodeId};
use crate::syntax::lower::{Lowerer, LoweringHooks, NameKind, Semantics, strip_quotes};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

#[rustfmt::skip]
const NUMERIC_TYPES: &[&str] = &[
    "byte", "float32", "float64", "int", "int8", "int16", "int32", "int64", "rune", "uint", "uint8", "uint16", "uint32", "uint64",
];

pub fn is_numeric_type(name: &str) -> bool {
    NUMERIC_TYPES.contains(&name)
}

pub fn is_predeclared(name: &str) -> bool {
    is_numeric_type(name) || matches!(name, "_" | "any" | "bool" | "close" | "delete" | "error" | "string")
}

impl LoweringHooks for Go {
    fn semantics(&self) -> Semantics {
        Semantics { has_block_scope: true, declares_in_order: true, exports_top_level: true, ..Semantics::default() }
    }

    fn desugar(&self, text: &str, root: &mut TaggedNode) {
        root.rewrite_descendants(text, desugar_node);
        declarations::merge_impl_blocks(text, root);
    }

    fn lower_file(&self, lowerer: &mut Lowerer, root: &TaggedNode) {
        match parse_constraint(lowerer.text) {
            BuildConstraint::Unshipped => return,
            BuildConstraint::Tag(tag) => {
                let feature = Expr::Feature(lowerer.intern(tag));
                let test = lowerer.emit(&(0..0), feature);
                lowerer.push_guard(Some(test), true, GuardKind::Branch);
            }
            BuildConstraint::None => {}
        }
        lowerer.lower_statements(&root.children);
    }

    fn lower_node(&self, lowerer: &mut Lowerer, node: &TaggedNode) -> Option<NodeId> {
        match (node.tag, node.children.as_slice()) {
            (Tag::Outer, [receiver]) => lowerer.declare_receiver(lowerer.get_source(receiver)),
            (Tag::ImportItem, [alias @ .., path]) => {
                let specifier = strip_quotes(lowerer.get_source(path));
                let module = lowerer.emit_import(&path.bytes, specifier);
                match alias.first().map_or(imports::get_default_name(specifier), |alias| lowerer.get_source(alias)) {
                    "_" => {}
                    "." => lowerer.ir.globs.push(module),
                    name => _ = lowerer.define_alias(&node.bytes, name, module),
                }
            }
            _ => return None,
        }
        Some(lowerer.emit(&node.bytes, Expr::Null))
    }

    fn lower_builtin_call(
        &self,
        lowerer: &mut Lowerer,
        node: &TaggedNode,
        callee: NodeId,
        args: &[NodeId],
    ) -> Option<NodeId> {
        match (lowerer.get_expr(callee), lowerer.get_spelling(callee), args) {
            (Expr::Name(..), "len", [container]) => Some(lowerer.emit_member(&node.bytes, *container, "length")),
            _ => None,
        }
    }

    fn classify_name(&self, _lowerer: &Lowerer, _bytes: &Range<usize>, _name: &str) -> NameKind {
        NameKind::Variable
    }

    fn is_error_test(&self, lowerer: &Lowerer, test: &TaggedNode) -> bool {
        test.has_modifier(Modifier::Unequal)
            && matches!(&test.children[..], [name, nil] if nil.tag == Tag::Null && statements::is_error_name(lowerer.text, name))
    }

    fn is_private_name(&self, name: &str) -> bool {
        !name.starts_with(char::is_uppercase)
    }
}

fn desugar_node(text: &str, node: TaggedNode, output: &mut Vec<TaggedNode>) {
    let replacement = match node.tag {
        Tag::Declare => return statements::desugar_declaration(text, node, output),
        Tag::Assign => return statements::desugar_assignment(text, node, output),
        Tag::Parameter => return declarations::desugar_parameter(text, node, output),
        Tag::Field => return declarations::desugar_field(text, node, output),
        Tag::Class | Tag::Interface => declarations::desugar_type_body(node),
        Tag::DeclareType => declarations::desugar_type_declaration(node),
        Tag::Function | Tag::Lambda => declarations::desugar_function(text, node),
        Tag::Impl => declarations::desugar_method(text, node),
        Tag::If => statements::desugar_if(node),
        Tag::Match => statements::desugar_switch(text, node),
        Tag::Loop => statements::desugar_loop(text, node),
        Tag::Yield => statements::desugar_send(node),
        Tag::Call => expressions::desugar_call(text, node),
        Tag::Construct => expressions::desugar_literal(text, node),
        Tag::Operation => expressions::desugar_operation(text, node),
        Tag::Slice => expressions::desugar_slice(node),
        Tag::Element => node.with_tag(Tag::Type),
        Tag::Group => expressions::desugar_conversion(text, node),
        Tag::Signature => TaggedNode::with_children(Tag::Signature, &node.bytes, []),
        _ => node,
    };
    output.push(replacement);
}
