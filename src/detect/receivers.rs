//! Whether a member is used on a value of the SDK: by its type, as the only definition of the name, or not at all.

use super::comparisons::find_comparison;
use super::detector::SignalDetector;
use super::patterns::PatternMatch;
use crate::analysis::{GapKind, Reachability, Value, is_compound};
use crate::catalog::{ApiPattern, FileScope, SignalKind};
use crate::index::Node;
use crate::paths::mentions_mcp;
use crate::syntax::ir::Expr;

impl<'p> SignalDetector<'_, 'p> {
    /// Matches a call or a read of the member that `mention` names.
    pub(super) fn match_member(&self, pattern: &'p ApiPattern, mention: Node<'p>) -> Option<PatternMatch<'p>> {
        match mention.expr() {
            Expr::Member(receiver, _) if !mention.is_type_or_alias_use() => {
                let site = mention.as_callee().filter(|_| !pattern.call.is_empty()).unwrap_or(mention);
                // Servers register their handlers with decorators that are named like a client's requests.
                let is_decorator = site
                    .parent()
                    .and_then(Node::as_function)
                    .is_some_and(|function| function.decorators.contains(&site.id));
                let is_type_test = find_comparison(mention).is_some();
                let is_use = !is_decorator
                    && (site != mention || pattern.call.is_empty() || !is_type_test)
                    && (site != mention || pattern.call.is_empty() || is_compound(mention.word()))
                    && mention.as_target().is_some() == (pattern.dispatches && pattern.call.is_empty());
                is_use.then(|| self.match_receiver(pattern, mention, mention.with_id(*receiver), site))?
            }
            Expr::StringLiteral(_) if !pattern.call.is_empty() => {
                let mut accesses = self.analysis.call_graph().find_computed_accesses(mention).into_iter();
                accesses.find_map(|access| {
                    Some(PatternMatch {
                        access: Some(access),
                        ..self.match_receiver(pattern, mention, access.receiver()?, mention)?
                    })
                })
            }
            Expr::StringLiteral(_) => {
                let lookup =
                    mention.parent().filter(|call| self.analysis.builtins.lookup_methods.matches_call(*call))?;
                self.match_receiver(pattern, mention, lookup.callee()?.receiver()?, lookup)
            }
            _ => None,
        }
    }

    fn match_receiver(
        &self,
        pattern: &'p ApiPattern,
        mention: Node<'p>,
        receiver: Node<'p>,
        site: Node<'p>,
    ) -> Option<PatternMatch<'p>> {
        let (resolver, name) = (&self.analysis.resolver, mention.word());
        let values = self.analysis.points_to().get_values(receiver);
        let has_role = |value: &Value<'p>| resolver.get_roles(value).iter().any(|role| pattern.on.contains_name(role));
        let is_concrete = |value: &Value| value.as_class().is_some_and(|class| !class.is_interface());
        let is_server = |value: &Value<'p>| {
            value
                .as_class()
                .is_some_and(|class| resolver.get_external_bases(class).iter().any(|base| base.contains("Server")))
        };
        // A lookup by a string reads parsed data, whatever type its receiver was given.
        let get_class = |value: &Value<'p>| value.as_class().filter(|_| mention.text().is_none());
        let is_meant_record = |value: &Value<'p>| match get_class(value) {
            Some(class) => {
                pattern.declared_with.iter().any(|sibling| !resolver.find_members(class, sibling).is_empty())
            }
            None => mentions_mcp(mention.path()) || self.is_in_scope(FileScope::Core, mention.file),
        };
        let is_any = pattern.on.contains_name("any")
            && (pattern.declared_with.is_empty() || values.is_empty() || values.iter().any(is_meant_record))
            && !values.iter().any(is_server)
            && (pattern.field.is_empty()
                || self.is_in_scope(FileScope::Own, mention.file)
                || !values.iter().any(is_concrete));
        let is_own_value =
            |value: &Value| matches!(value, Value::Instance(_) | Value::Container(..) | Value::UserProvided);
        let is_parameter = || receiver.names_parameter();
        // A type that describes the SDK's value by its shape hides that value's type.
        let is_behind_interface = || {
            values.iter().any(|value| {
                value.as_class().is_some_and(Node::is_interface)
                    || matches!(value, Value::Modelled(_) | Value::External(..))
            }) && receiver.variable().is_some()
                && receiver.language().runtime_semantics().has_structural_types
                && self.is_in_scope(FileScope::Core, mention.file)
                && self.conditions().trace(receiver).values().any(has_role)
        };
        if values.iter().any(has_role)
            || is_behind_interface()
            || is_any
            || (pattern.on.contains_name("own") && (values.iter().any(is_own_value) || is_parameter()))
        {
            return Some(site.into());
        }
        if (!pattern.arg.is_empty() && !pattern.distinctive)
            || pattern.on.contains_name("own")
            || pattern.on.contains_name("any")
        {
            return None;
        }
        let is_traced = |value: &Value<'p>| match value {
            Value::Instance(class) => {
                resolver
                    .find_members(*class, name)
                    .first()
                    .is_some_and(|member| !class.is_interface() || self.has_own_implementation(*member, mention))
                    || receiver.is_this()
            }
            Value::External(path, _) => {
                !self.analysis.builtins.is_standard(path)
                    && (self.sdks.contains_path(path) || !pattern.distinctive || count_accesses(path) < 3)
            }
            Value::Modelled(_) | Value::Module(_) | Value::Class(_) => true,
            Value::Container(record, _) => record.items().filter_map(Node::entry).any(|(key, _)| key.word() == name),
            _ => false,
        };
        if let Some(value) = values.iter().find(|value| is_traced(value)) {
            self.reject_pattern(
                pattern,
                site,
                &format!("its receiver is {}, not an SDK client", describe_value(value)),
            );
        } else if self.has_own_definition(mention) {
            self.reject_pattern(pattern, site, "its receiver is not traced, and the client has a method of this name");
        } else if (pattern.distinctive
            && self.is_in_scope(if is_compound(name) { FileScope::Related } else { FileScope::Core }, mention.file))
            || (pattern.distinctive && mentions_mcp(mention.path()) && self.is_only_sdk_name(mention))
            || (pattern.flows_to.is_some() && (self.handles_sdk_value(mention) || self.is_in_mcp_importer(mention)))
        {
            let has_no_sdk_client = || {
                !self.analysis.is_library
                    && self.find_signals(SignalKind::CLIENT).iter().all(|build| build.sdk.is_none())
            };
            let is_ambiguous =
                pattern.flows_to.is_none() && (self.may_mean_own_method(mention, receiver) || has_no_sdk_client());
            let gap = is_ambiguous.then(|| Reachability::from_gap(GapKind::UnresolvedCall, site));
            return Some(PatternMatch {
                is_inferred: true,
                certainty: gap.unwrap_or(Reachability::DEFAULT),
                ..site.into()
            });
        } else if site != mention
            && (pattern.distinctive || site.items().next().is_some())
            && (self.handles_sdk_value(mention) || (pattern.distinctive && mentions_mcp(mention.path())))
        {
            return Some(PatternMatch {
                certainty: Reachability::from_gap(GapKind::UnresolvedCall, site),
                ..site.into()
            });
        }
        None
    }

    /// Whether the program implements `member`, a method of an interface, and no client reaches the file of `mention`.
    fn has_own_implementation(&self, member: Node<'p>, mention: Node<'p>) -> bool {
        let mut implementations = member
            .written_value()
            .into_iter()
            .flat_map(|method| self.analysis.call_graph().find_implementations(method));
        !self.is_in_scope(FileScope::Core, mention.file) && implementations.any(Node::has_body)
    }

    /// Whether the program defines no function with the compound name of `member`, outside the file that uses it.
    fn is_only_sdk_name(&self, member: Node<'p>) -> bool {
        let name = member.word();
        let mut files = self.index.find_candidate_files(name).into_iter();
        is_compound(name) && !files.any(|file| file.path != member.path() && self.index.may_define(file, name))
    }

    /// Whether the program defines a method with the name of `member`, and nothing says that `receiver` is a client.
    fn may_mean_own_method(&self, member: Node<'p>, receiver: Node<'p>) -> bool {
        let name = receiver.callee().unwrap_or(receiver).word().to_lowercase();
        !name.is_empty()
            && !self.protocol.client_words.iter().any(|word| name.contains(word))
            && !self.is_in_scope(FileScope::Core, member.file)
            && !self.is_only_sdk_name(member)
    }

    fn is_in_mcp_importer(&self, node: Node<'p>) -> bool {
        mentions_mcp(node.path()) && self.is_in_scope(FileScope::Importers, node.file)
    }

    /// Whether the function around `node` calls a method of one of the SDK's values.
    fn handles_sdk_value(&self, node: Node<'p>) -> bool {
        let mut receivers = node
            .enclosing_function()
            .into_iter()
            .flat_map(Node::descendants)
            .filter_map(|call| call.callee()?.receiver());
        self.is_in_scope(FileScope::Core, node.file)
            && receivers.any(|receiver| {
                self.analysis.points_to().get_values(receiver).iter().any(|value| matches!(value, Value::Modelled(_)))
            })
    }

    /// Whether the client defines a method that `member` may mean. A class that wraps a method does not mean its own.
    fn has_own_definition(&self, member: Node<'p>) -> bool {
        let name = member.word();
        let core = self.files.core.borrow().clone();
        let files = core.iter().filter_map(|path| self.index.get_file(path)).chain([member.file]);
        let mut definitions =
            files.flat_map(|file| self.index.find_mentions(file, name)).filter_map(Node::assigned_value);
        let is_other_method = |function: Node<'p>| {
            function.has_body()
                && function
                    .enclosing_class()
                    .is_some_and(|class| !class.is_interface() && Some(class) != member.enclosing_class())
                && !function.descendants().any(|inner| inner.word() == name && inner.receiver().is_some())
        };
        member.function_name() != name && definitions.any(is_other_method)
    }
}

fn describe_value(value: &Value) -> String {
    match (value.as_class().and_then(Node::class_name), value.as_external_path()) {
        (Some(name), _) => format!("the client's own `{name}`"),
        (_, Some(path)) => format!("from `{}`", crate::analysis::get_package_name(path)),
        _ => "another value".to_owned(),
    }
}

/// Counts the members that the external `path` reads after its first call or, without one, after its package.
fn count_accesses(path: &str) -> usize {
    path.split_once("()").map_or(path.matches('.').count().saturating_sub(1), |(_, rest)| rest.matches('.').count())
}
