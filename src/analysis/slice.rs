//! The backward slice of how an object is put together.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Analysis;
use crate::index::Node;
use crate::syntax::ir::Expr;

/// The expressions that are composed into `start`, through variables, own fields, callees and callers.
/// A member that is read from another object is a leaf.
pub fn collect_components<'p>(analysis: &Analysis<'p>, start: Node<'p>) -> Vec<Node<'p>> {
    let call_graph = analysis.call_graph();
    // The value is whether the slice descended into the node's function, whose arguments it then already has.
    let mut components = IndexMap::<_, _, FxBuildHasher>::from_iter([(start, false)]);
    let mut next = 0;
    while let Some((node, is_in_callee)) = components.get_index(next).map(|(node, flag)| (*node, *flag)) {
        next += 1;
        let mut sources = Vec::new();
        let mut results = Vec::new();
        let get_stores = || analysis.get_stores(node).to_vec().into_iter().flat_map(|store| store.site.children());
        match node.expr() {
            _ if !analysis.consume_step() => break,
            Expr::Name(..) if node.as_target().is_none() => {
                sources.extend(
                    analysis
                        .get_reaching_writes(node)
                        .iter()
                        .copied()
                        .filter_map(Node::written_value)
                        .chain(get_stores()),
                );
            }
            Expr::Member(receiver, name) => match node.with_id(*receiver).expr() {
                Expr::This(class) if node.as_callee().is_none() && node.as_target().is_none() => {
                    let writes =
                        call_graph.find_own_writes(analysis.resolver.resolve_impl_target(node.with_id(*class)), name);
                    sources.extend(writes.into_iter().filter_map(Node::written_value).chain(get_stores()));
                }
                Expr::Import(_) => sources.extend(
                    analysis
                        .resolver
                        .find_definitions(node)
                        .filter_map(Node::written_value)
                        .filter(|value| value.as_class().is_none() && value.as_function().is_none()),
                ),
                _ if node.as_callee().is_some() || analysis.builtins.identity_methods.contains(name) => {
                    sources.push(node.with_id(*receiver));
                }
                _ => {}
            },
            Expr::Call { .. } => {
                let callees = call_graph.get_callees(node);
                results.extend(callees.iter().flat_map(|callee| callee.returns()));
                sources.extend(
                    node.items()
                        .chain(node.callee().filter(|callee| callees.is_empty() || callee.word().starts_with("with"))),
                );
                results.extend(callees.iter().filter(|callee| callee.is_constructor()).copied());
            }
            Expr::Parameter(parameter) if !is_in_callee => {
                let is_scalar = parameter.ty.is_some_and(|ty| {
                    node.with_id(ty).children().all(|part| analysis.builtins.scalar_types.contains(part.word()))
                });
                let references = node
                    .enclosing_function()
                    .filter(|_| !is_scalar)
                    .into_iter()
                    .flat_map(|function| call_graph.find_resolved_references(function));
                for call in references.filter_map(Node::as_callee) {
                    sources.extend(call.items().filter(|argument| {
                        argument.is_spread() || call_graph.find_parameters(call, *argument).contains(&node)
                    }));
                }
            }
            Expr::Function(_) => results.extend(node.descendants().filter(|inner| inner.entry().is_some())),
            Expr::Parameter(_) | Expr::Type(_) | Expr::Class(_) | Expr::Template(_) => {}
            _ => sources.extend(node.children()),
        }
        let found = sources
            .into_iter()
            .map(|source| (source, is_in_callee))
            .chain(results.into_iter().map(|result| (result, true)));
        found.for_each(|(source, is_in_callee)| _ = components.entry(source).or_insert(is_in_callee));
    }
    components.into_keys().collect()
}
