//! The builtins and special members of TypeScript and JavaScript, and the markup of components.

use std::ops::Range;

use super::components::MARKUP_FUNCTION;
use super::{TypeScript, exports};
use crate::syntax::ir::{Expr, Function, NodeId};
use crate::syntax::lower::{Lowerer, LoweringHooks, NameKind, Semantics, strip_quotes};
use crate::syntax::tags::{Modifier, Tag, TaggedNode};

impl LoweringHooks for TypeScript {
    fn semantics(&self) -> Semantics {
        Semantics {
            has_block_scope: true,
            hoists_functions: true,
            compares_cases: true,
            cases_fall_through: true,
            ..Semantics::default()
        }
    }

    /// Lowers markup last, when every variable of the script is declared.
    fn lower_file(&self, lowerer: &mut Lowerer, root: &TaggedNode) {
        lowerer.with_saved_context(|lowerer| lowerer.lower_statements(&root.children));
        for statement in &root.children {
            if is_markup(lowerer, statement) {
                lower_markup(lowerer, statement);
            }
        }
    }

    fn lower_node(&self, lowerer: &mut Lowerer, node: &TaggedNode) -> Option<NodeId> {
        let expr = match (node.tag, node.children.as_slice()) {
            (Tag::Export, _) => {
                exports::lower_export(lowerer, node);
                Expr::Null
            }
            (Tag::Module, [name, body]) if name.tag == Tag::Name => {
                return Some(exports::lower_namespace(lowerer, name, body));
            }
            (Tag::Assign, [target, value]) => return exports::lower_commonjs_export(lowerer, target, value),
            (Tag::Member, _) => {
                let name = exports::get_commonjs_export_name(lowerer, node)?;
                return Some(lowerer.with_saved_context(|lowerer| {
                    lowerer.context.scope = 0;
                    lowerer.emit_reference(&node.bytes, name, false)
                }));
            }
            // `import name = require("module")`
            (Tag::Import, [name, module]) if lowerer.text[name.bytes.end..].trim_start().starts_with('=') => {
                let import = lowerer.emit_import(&module.bytes, strip_quotes(lowerer.get_source(module)));
                return Some(lowerer.define_alias(&name.bytes, lowerer.get_source(name), import));
            }
            // A JSX attribute without a value is true.
            (Tag::Entry, [name]) => Expr::Entry(
                lowerer.emit_string(&name.bytes, lowerer.get_source(name)),
                lowerer.emit(&node.bytes, Expr::Bool(true)),
            ),
            // The grammar parses `!f<T>(x)` as a call of `!f`.
            (Tag::Call, [callee, ..]) if callee.tag == Tag::Operation && callee.has_modifier(Modifier::Not) => {
                Expr::Not(lowerer.lower_call(node, callee.children.first()?))
            }
            _ => return None,
        };
        Some(lowerer.emit(&node.bytes, expr))
    }

    fn lower_builtin_call(
        &self,
        lowerer: &mut Lowerer,
        node: &TaggedNode,
        callee: NodeId,
        args: &[NodeId],
    ) -> Option<NodeId> {
        let Expr::Name(name, _) = lowerer.get_expr(callee) else { return None };
        let expr = match (&**name, args) {
            ("Boolean", [value]) => return Some(*value),
            ("require", [module]) | ("import", [module, ..]) => match lowerer.get_expr(*module) {
                Expr::StringLiteral(specifier) => Expr::Import(specifier.clone()),
                _ => Expr::Opaque(args.to_vec()),
            },
            _ => return None,
        };
        Some(lowerer.emit(&node.bytes, expr))
    }

    fn classify_name(&self, _lowerer: &Lowerer, _bytes: &Range<usize>, name: &str) -> NameKind {
        match name {
            "undefined" => NameKind::Null,
            "this" => NameKind::This,
            "super" => NameKind::Super,
            _ => NameKind::Variable,
        }
    }

    fn normalize_name<'n>(&self, name: &'n str) -> &'n str {
        name.trim_start_matches('#')
    }

    fn is_ignored(&self, lowerer: &Lowerer, statement: &TaggedNode, _decorators: &[TaggedNode]) -> bool {
        let is_directive =
            statement.tag == Tag::String && strip_quotes(lowerer.get_source(statement)).starts_with("use ");
        is_directive || is_markup(lowerer, statement)
    }

    fn is_private_name(&self, name: &str) -> bool {
        name.starts_with('#')
    }

    fn finish_function(&self, lowerer: &Lowerer, node: &TaggedNode, function: &mut Function) {
        let name = node.get_name().filter(|_| node.tag == Tag::Function).map_or("", |name| lowerer.get_source(name));
        function.is_constructor = name == "constructor" && function.class.is_some();
        function.is_implicit = name.starts_with("[Symbol.");
    }
}

fn is_markup(lowerer: &Lowerer, statement: &TaggedNode) -> bool {
    statement.tag == Tag::Call && lowerer.get_source(statement).starts_with(MARKUP_FUNCTION)
}

/// Emits a read of each member chain in `call` that starts with a variable of the script.
fn lower_markup(lowerer: &mut Lowerer, call: &TaggedNode) {
    let mut reads = Vec::new();
    for chain in call.children.iter().skip(1) {
        let mut names = strip_quotes(lowerer.get_source(chain)).split('.');
        let root = names.next().unwrap_or_default();
        // Svelte reads the store `name` as `$name`.
        if let Some(root) =
            [root, root.trim_start_matches('$')].into_iter().find(|name| *name != "default" && lowerer.is_global(name))
        {
            let root = lowerer.emit_name(&chain.bytes, root);
            reads.push(names.fold(root, |object, name| lowerer.emit_member(&chain.bytes, object, name)));
        }
    }
    if !reads.is_empty() {
        lowerer.emit(&call.bytes, Expr::Markup(reads));
    }
}
