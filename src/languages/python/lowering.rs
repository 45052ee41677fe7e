//! Python's builtins, special methods and quoted annotations.

use std::ops::Range;

use super::Python;
use crate::syntax::ir::{Class, Expr, Function, NodeId, Type};
use crate::syntax::lower::{Lowerer, LoweringHooks, NameKind, Semantics, TypeKind, VariantKind, strip_quotes};
use crate::syntax::tags::{Tag, TaggedNode};

impl LoweringHooks for Python {
    fn semantics(&self) -> Semantics {
        Semantics { exports_top_level: true, ..Semantics::default() }
    }

    fn lower_node(&self, lowerer: &mut Lowerer, node: &TaggedNode) -> Option<NodeId> {
        let bytes = &node.bytes;
        let expr = match (node.tag, node.children.as_slice()) {
            // `*` spreads the elements, where `**` spreads the entries.
            (Tag::Spread, [operand, ..]) if !lowerer.get_source(node).starts_with("**") => {
                let element = Expr::Element(lowerer.lower_expression(operand));
                let list = Expr::List(vec![lowerer.emit(bytes, element)]);
                Expr::Spread(lowerer.emit(bytes, list))
            }
            (Tag::Call, [callee, ..]) if lowerer.get_source(callee) == "super" => Expr::Super(lowerer.context.class?),
            (Tag::Opaque, [test, ..]) if lowerer.text[bytes.start..test.bytes.start].starts_with("assert") => {
                let callee = lowerer.emit_reference(bytes, "assert", false);
                Expr::Call { callee, args: lowerer.lower_expressions(&node.children), types: None }
            }
            // Adjacent string literals are concatenated.
            (Tag::Opaque, parts @ [_, _, ..]) if parts.iter().all(|part| part.tag == Tag::String) => {
                Expr::Template(lowerer.lower_expressions(parts))
            }
            _ => return None,
        };
        Some(lowerer.emit(bytes, expr))
    }

    fn lower_builtin_call(
        &self,
        lowerer: &mut Lowerer,
        node: &TaggedNode,
        callee: NodeId,
        args: &[NodeId],
    ) -> Option<NodeId> {
        let bytes = &node.bytes;
        let receiver = if let Expr::Member(receiver, _) = lowerer.get_expr(callee) { Some(*receiver) } else { None };
        let expr = match (lowerer.get_spelling(callee), receiver, args) {
            ("__init__", Some(receiver), _) if matches!(lowerer.get_expr(receiver), Expr::Super(_)) => {
                Expr::Call { callee: receiver, args: args.to_vec(), types: None }
            }
            ("vars" | "bool", None, [value]) | ("module_from_spec", _, [value]) => return Some(*value),
            ("to_thread", _, [function, rest @ ..]) | ("run_in_executor", Some(_), [_, function, rest @ ..]) => {
                Expr::Call { callee: *function, args: rest.to_vec(), types: None }
            }
            ("run_sync", Some(receiver), [function, rest @ ..]) if lowerer.get_spelling(receiver) == "to_thread" => {
                Expr::Call { callee: *function, args: rest.to_vec(), types: None }
            }
            ("submit", Some(receiver), [function, rest @ ..]) if is_executor_name(lowerer.get_spelling(receiver)) => {
                let call = Expr::Call { callee: *function, args: rest.to_vec(), types: None };
                Expr::List(vec![lowerer.emit(bytes, call)])
            }
            ("len", None, [value]) => return Some(lowerer.emit_member(bytes, *value, "length")),
            ("next", None, [iterator]) => Expr::Element(*iterator),
            ("next", None, [iterator, default]) => {
                Expr::Coalesce(lowerer.emit(bytes, Expr::Element(*iterator)), *default)
            }
            ("cast", _, [ty, value]) => Expr::Cast(*value, convert_to_type(lowerer, node, *ty)),
            ("isinstance", None, [subject, classes]) => Expr::InstanceOf(*subject, vec![*classes]),
            ("dict", None, [_, ..]) => {
                Expr::Record(args.iter().map(|arg| convert_to_entries(lowerer, node, *arg)).collect())
            }
            ("getattr", None, [object, key]) => return Some(lowerer.emit_index(bytes, *object, *key)),
            ("hasattr", None, [object, key]) => {
                let is_null = Expr::Equals(lowerer.emit_index(bytes, *object, *key), lowerer.emit(bytes, Expr::Null));
                Expr::Not(lowerer.emit(bytes, is_null))
            }
            ("getattr", None, [object, key, default]) => {
                Expr::Coalesce(lowerer.emit_index(bytes, *object, *key), *default)
            }
            ("import_module" | "__import__", _, [module]) => match lowerer.get_expr(*module) {
                Expr::StringLiteral(specifier) => Expr::Import(specifier.clone()),
                _ => Expr::Opaque(args.to_vec()),
            },
            // With a search path, the module is taken to be beside this file.
            ("find_spec", _, [module, path @ ..]) if let Expr::StringLiteral(name) = lowerer.get_expr(*module) => {
                Expr::Import(format!("{}{name}", if path.is_empty() { "" } else { "." }).into())
            }
            _ => return None,
        };
        Some(lowerer.emit(bytes, expr))
    }

    fn lower_string_type(&self, lowerer: &mut Lowerer, node: &TaggedNode, ty: &mut Type) {
        let text = strip_quotes(lowerer.get_source(node));
        let follows_literal = |part: &NodeId| {
            matches!(lowerer.get_expr(*part), Expr::StringLiteral(_)) || lowerer.get_spelling(*part) == "Literal"
        };
        if text.contains('/') || ty.parts.last().is_some_and(follows_literal) {
            ty.parts.push(lowerer.lower_expression(node));
        } else {
            collect_quoted_type_parts(lowerer, node, text, ty);
        }
    }

    fn classify_name(&self, lowerer: &Lowerer, _bytes: &Range<usize>, name: &str) -> NameKind {
        match name {
            "None" => NameKind::Null,
            "self" | "cls" | "Self" if lowerer.context.class.is_some() => NameKind::This,
            _ => NameKind::Variable,
        }
    }

    fn classify_type(&self, name: &str) -> TypeKind {
        match name {
            "Optional" => TypeKind::OptionalUnion,
            "NotRequired" => TypeKind::Optional,
            "Union" => TypeKind::Union,
            "Callable" => TypeKind::Callable,
            _ => TypeKind::Named,
        }
    }

    fn classify_variant(&self, name: &str) -> VariantKind {
        match name {
            "bool" | "bytes" | "dict" | "float" | "int" | "list" | "set" | "str" | "tuple" => VariantKind::Transparent,
            _ => VariantKind::Fields,
        }
    }

    fn normalize_name<'n>(&self, name: &'n str) -> &'n str {
        if name == "__call__" { "()" } else { name }
    }

    fn get_source_word<'n>(&self, symbol: &'n str) -> &'n str {
        if symbol == "()" { "__call__" } else { symbol }
    }

    fn is_ignored(&self, lowerer: &Lowerer, statement: &TaggedNode, _decorators: &[TaggedNode]) -> bool {
        statement.tag == Tag::String || lowerer.get_source(statement).starts_with("__all__")
    }

    fn is_private_name(&self, name: &str) -> bool {
        name.starts_with('_') && !is_dunder(name)
    }

    fn finish_function(&self, lowerer: &Lowerer, node: &TaggedNode, function: &mut Function) {
        let has_decorator =
            |names: [&str; 2]| function.decorators.iter().any(|id| names.contains(&lowerer.get_spelling(*id)));
        let name = node.get_name().filter(|_| function.class.is_some()).map_or("", |name| lowerer.get_source(name));
        let is_protocol = |class| matches!(lowerer.get_expr(class), Expr::Class(class) if class.is_interface);
        let is_stub =
            node.find_child(Tag::Block).is_some_and(|body| body.children.iter().all(|part| part.tag == Tag::String));
        let is_declaration =
            is_stub && (has_decorator(["overload", "abstractmethod"]) || function.class.is_some_and(is_protocol));
        function.is_getter |= has_decorator(["property", "cached_property"]);
        function.is_constructor = matches!(name, "__init__" | "__post_init__" | "model_post_init");
        function.is_implicit = is_dunder(name) && !function.is_constructor;
        function.has_body &= !is_declaration;
        function.can_fall_through &= !is_declaration;
    }

    fn finish_class_header(&self, lowerer: &mut Lowerer, _node: &TaggedNode, class: &mut Class) {
        for base in &mut class.bases {
            // `Base[T]` inherits from `Base`.
            if let Expr::Index(generic, _) | Expr::Element(generic) = *lowerer.get_expr(*base) {
                lowerer.set_expr(std::mem::replace(base, generic), Expr::Null);
            }
            class.is_interface |= matches!(lowerer.get_spelling(*base), "Protocol" | "TypedDict");
        }
    }
}

fn is_executor_name(name: &str) -> bool {
    ["executor", "pool"].iter().any(|suffix| name.to_lowercase().ends_with(suffix))
}

fn is_dunder(name: &str) -> bool {
    name.starts_with("__") && name.ends_with("__")
}

/// Converts an argument of `dict(…)` to an entry or a spread.
fn convert_to_entries(lowerer: &mut Lowerer, node: &TaggedNode, arg: NodeId) -> NodeId {
    match lowerer.get_expr(arg) {
        Expr::Entry(..) | Expr::Spread(_) => arg,
        _ => lowerer.emit(&node.bytes, Expr::Spread(arg)),
    }
}

/// Converts the first argument of `cast(…)`, which is lowered as a value, to a type.
fn convert_to_type(lowerer: &mut Lowerer, node: &TaggedNode, value: NodeId) -> NodeId {
    let mut ty = Type::default();
    match lowerer.get_expr(value) {
        Expr::StringLiteral(text) => collect_quoted_type_parts(lowerer, node, &text.clone(), &mut ty),
        _ => ty.parts.push(value),
    }
    lowerer.emit(&node.bytes, Expr::Type(ty))
}

/// Adds the dotted names in the forward reference `text` to `ty`.
fn collect_quoted_type_parts(lowerer: &mut Lowerer, node: &TaggedNode, text: &str, ty: &mut Type) {
    let outermost = [text.split('[').next(), text.rsplit(']').next()];
    ty.is_union |= ty.parts.is_empty() && outermost.into_iter().flatten().any(|part| part.contains('|'));
    for path in text.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).filter(|path| !path.is_empty()) {
        let mut names = path.split('.');
        let root = lowerer.emit_name(&node.bytes, names.next().unwrap_or(path));
        let part = names.fold(root, |object, name| lowerer.emit_member(&node.bytes, object, name));
        lowerer.push_type_part(part, ty);
    }
}
