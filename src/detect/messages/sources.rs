//! Finds where the flow of a message's name starts.

use super::METHOD_KEY;
use crate::analysis::{Fact, Value, iter_tests};
use crate::catalog::{FileScope, Message, Sender};
use crate::detect::comparisons::find_comparison;
use crate::detect::detector::SignalDetector;
use crate::index::Node;
use crate::syntax::ir::Expr;

/// Where the flow of a message's name starts.
pub(super) struct MessageSource<'p> {
    pub fact: Fact<'p>,
    /// The literal or the SDK's type that names it.
    pub name: Node<'p>,
    /// For a marker type whose constant starts the flow: the place where that type is chosen.
    pub marker_use: Option<Node<'p>>,
}

impl<'p> SignalDetector<'_, 'p> {
    pub(super) fn find_message_sources(&self, message: &'p Message) -> Vec<MessageSource<'p>> {
        let find_mentions = |name: &str| {
            let (qualifier, word) = name.rsplit_once('.').map_or((None, name), |(ty, variant)| (Some(ty), variant));
            self.find_word(word, |file| {
                // If `method` has no `/`, search only the `Own` and `Core` files.
                qualifier.is_none_or(|qualifier| self.index.may_contain(file, qualifier))
                    && (message.method.contains('/')
                        || self.is_in_scope(FileScope::Own, file)
                        || self.is_in_scope(FileScope::Core, file))
            })
        };
        let is_protocol_path =
            |path: &str| self.sdks.is_client_path(path) || (path.contains("mcp") && !path.contains("server"));
        let is_sdk_name = |name: &Node<'p>| {
            let is_meant = |value: &Value| {
                value.as_external_path().is_some_and(is_protocol_path) || value.as_str() == Some(&message.method)
            };
            name.variable().is_none()
                && name.text().is_none()
                && name.as_target().is_none()
                && self
                    .analysis
                    .points_to()
                    .get_values(*name)
                    .iter()
                    .any(|value| is_meant(value) && !matches!(value, Value::String(_, Some(_))))
        };
        let types = message.type_names().flat_map(|name| find_mentions(&name)).filter(is_sdk_name);
        let literals = find_mentions(&message.method)
            .into_iter()
            .filter(|literal| literal.text().is_some() || literal.as_target().is_some());
        let is_sent_by_server = |name: &Node<'p>| {
            let bases =
                name.enclosing_class().into_iter().flat_map(|class| self.analysis.resolver.get_external_bases(class));
            message.from == Sender::Server
                && bases.into_iter().any(|base| self.sdks.contains_path(&base) && base.contains("Server"))
        };
        literals
            .chain(types)
            .filter(|name| !is_sent_by_server(name))
            .flat_map(|name| self.list_flow_sources(name))
            .collect()
    }

    /// A literal in the `method` field or the constant of a class makes that class stand for the message.
    fn list_flow_sources(&self, name: Node<'p>) -> Vec<MessageSource<'p>> {
        let field = name.ancestors().find(|write| write.as_write().is_some()).filter(|field| {
            name.enclosing_function().is_none() && field.as_write().is_some_and(|write| write.class.is_some())
        });
        let class = field.and_then(Node::enclosing_class).filter(|class| !class.is_interface());
        let source = |node, path, marker_use| MessageSource { fact: Fact::new(node, path), name, marker_use };
        let find_uses = |class: Node<'p>| {
            self.analysis
                .call_graph()
                .find_references(self.analysis.resolver.resolve_impl_target(class))
                .into_iter()
                .map(|reference| reference.node)
        };
        if let Some(variant) = self.find_named_variant(name) {
            let uses = self.analysis.call_graph().find_reads(variant).into_iter().map(|read| read.node);
            let chosen: Vec<_> =
                uses.filter(|used| find_comparison(*used).is_none() && !used.is_type_or_alias_use()).collect();
            return chosen.into_iter().map(|used| source(name, &[], Some(used))).collect();
        }
        match field.zip(class) {
            Some((field, class)) if field.written_name() == METHOD_KEY => {
                let uses = find_uses(class).filter(|used| !used.is_type_or_alias_use());
                uses.map(|used| {
                    used.as_callee().map_or(source(used, &[], None), |call| source(call, &[METHOD_KEY], None))
                })
                .collect()
            }
            Some((_, block))
                if block.as_class().is_some_and(|block| block.extends.is_some() && !block.bases.is_empty()) =>
            {
                let is_type_argument = |used: &Node| used.enclosing_function().is_some();
                find_uses(block).filter(is_type_argument).map(|used| source(name, &[], Some(used))).collect()
            }
            _ if name.is_type_or_alias_use() && name.assignment_target().is_none() => Vec::new(),
            // A call of an SDK's type builds the whole message.
            _ if name.text().is_none() && name.as_target().is_none() => {
                let alias = name.assignment_target().filter(|_| name.is_type_or_alias_use());
                let uses = alias.map_or(vec![name], |alias| {
                    self.analysis.call_graph().find_reads(alias).iter().map(|read| read.node).collect()
                });
                let get_call = |used: Node<'p>| used.as_callee().or_else(|| used.as_method_receiver());
                uses.into_iter()
                    .filter(|used| !used.is_type_or_alias_use())
                    .map(|used| {
                        match (
                            get_call(used),
                            used.parent().filter(|member| {
                                member.receiver() == Some(used) && matches!(member.word(), "name" | METHOD_KEY)
                            }),
                        ) {
                            (Some(call), _) => source(call, &[METHOD_KEY], None),
                            (_, member) => source(member.unwrap_or(used), &[], None),
                        }
                    })
                    .collect()
            }
            _ => vec![source(name, &[], None)],
        }
    }

    /// The unit variant for which a method of its enum gives the literal `name`.
    fn find_named_variant(&self, name: Node<'p>) -> Option<Node<'p>> {
        let (test, _) = iter_tests(name).next().filter(|(_, holds)| *holds && name.text().is_some())?;
        let [subject, constant] = test.children().collect::<Vec<_>>()[..] else { return None };
        let is_result = name.ancestors().find(|parent| !matches!(parent.expr(), Expr::Conditional(_)));
        let is_result = is_result.is_some_and(|exit| exit.is_return());
        match &*self.analysis.points_to().get_values(constant) {
            [Value::String(_, Some(variant))] if is_result && subject.is_this() => variant.written_target(),
            _ => None,
        }
    }
}
