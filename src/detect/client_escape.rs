//! Follows each client's value, to its uses and to where it escapes.

use super::detector::SignalDetector;
use crate::analysis::{Fact, Gap, GapKind, Propagation, SearchResult, TaintSearch, Value, Verdict, get_package_name};
use crate::catalog::SignalKind;
use crate::index::Node;
use crate::syntax::ir::Expr;
use indexmap::IndexSet;

impl<'p> SignalDetector<'_, 'p> {
    /// For each place that builds an SDK's client, the expressions that hold it. A gap is where it escapes.
    pub fn get_client_uses(&self) -> &[(Node<'p>, SearchResult<'p, Node<'p>>)] {
        self.files.uses.get_or_init(|| {
            let builds = self.find_signals(SignalKind::CLIENT).into_iter().filter(|build| build.sdk.is_some());
            let sites: IndexSet<_> = builds.map(|build| build.site).collect();
            sites.into_iter().map(|site| (site, self.trace_client(site))).collect()
        })
    }

    fn trace_client(&self, build: Node<'p>) -> SearchResult<'p, Node<'p>> {
        let mut search = TaintSearch::new(self.analysis, Fact::new(build, &[]), Propagation::Exact);
        // Forward flow merges what passes through the same container, so each holder is checked backward too.
        let may_be_client = |value: &Value<'p>| {
            matches!(value, Value::Container(..)) || !self.analysis.resolver.get_roles(value).is_empty()
        };
        let holds_client = |fact: &Fact<'p>| {
            let may_hold = |value: &Value<'p>| {
                may_be_client(value)
                    || (!fact.path.is_empty() && matches!(value, Value::Instance(_) | Value::External(..)))
            };
            fact.node == build || self.analysis.points_to().get_values(fact.node).iter().any(may_hold)
        };
        let is_holder = |node: Node| matches!(node.expr(), Expr::Name(..) | Expr::Member(..) | Expr::Parameter(_));
        let mut items = Vec::new();
        search.find_next(|fact| {
            if fact.path.len() > 1 || (is_holder(fact.node) && !holds_client(fact)) {
                return Verdict::Discard;
            }
            items.extend(fact.path.is_empty().then_some(fact.node));
            Verdict::Propagate
        });

        let has_role = |node: &&Node<'p>| {
            self.analysis
                .points_to()
                .get_values(**node)
                .iter()
                .any(|value| !self.analysis.resolver.get_roles(value).is_empty())
        };
        // A method such as `peer()` gives another handle on the same connection.
        let is_client = |node: &Node<'p>| {
            self.analysis
                .points_to()
                .get_values(*node)
                .iter()
                .any(|value| matches!(value, Value::Modelled(role) if self.can_call_tools(role)))
        };
        let mut handles = items
            .iter()
            .flat_map(|node| std::iter::successors(Some(*node), |node| node.as_method_receiver().filter(is_client)));
        let gap = handles.find_map(|node| self.find_escape(node).filter(|_| has_role(&&node)));
        SearchResult { items, gap: gap.or(search.gap().filter(|gap| gap.kind != GapKind::UnresolvedImport)) }
    }

    fn can_call_tools(&self, role: &str) -> bool {
        self.sdks
            .patterns
            .iter()
            .any(|(_, pattern)| pattern.emits(SignalKind::CALL_TOOL) && pattern.on.contains_name(role))
    }

    /// The gap, if live code passes the client `node` to a package that has no model and may use an SDK.
    fn find_escape(&self, node: Node<'p>) -> Option<Gap<'p>> {
        let is_literal = |holder: &Node| holder.entry().is_some() || matches!(holder.expr(), Expr::Record(_));
        let argument = std::iter::successors(Some(node), |inner| inner.parent().filter(is_literal)).last()?;
        let call = argument.parent().filter(|call| call.items().any(|item| item == argument))?;
        let builtins = self.analysis.builtins;
        let sdk_packages: Vec<_> = self.sdks.catalog.sdks.iter().flat_map(|sdk| sdk.packages.iter().cloned()).collect();
        let get_kind = |value: &Value<'p>| match value {
            Value::External(path, _) if !builtins.is_standard(path) && !self.sdks.contains_path(path) => {
                let ecosystem = self.sdks.language.ecosystem();
                let uses_sdk =
                    self.index.manifests.may_depend_on(call.path(), ecosystem, get_package_name(path), &sdk_packages);
                (uses_sdk != Some(false)).then_some(GapKind::UnmodelledLibrary)
            }
            Value::Unknown(gap) => Some(gap.kind),
            _ => None,
        };
        let callee =
            call.callee().filter(|callee| !builtins.is_log_call(call) && !builtins.is_builtin_method(callee.word()))?;
        let is_missing_export = callee.variable_writes().filter_map(Node::as_write).any(|write| write.is_alias)
            && self.analysis.resolver.resolve(callee).is_empty();
        let kind = self.analysis.points_to().get_values(callee).iter().find_map(get_kind);
        let kind = kind.or(is_missing_export.then_some(GapKind::UnresolvedImport))?;
        (!self.analysis.get_unguarded_reachability(call).is_never() && !self.returns_client(call))
            .then_some(Gap { kind, node: call })
    }

    /// Whether the result of `call` has the client in it again, so that the callee only wraps its argument.
    fn returns_client(&self, call: Node<'p>) -> bool {
        let mut search = TaintSearch::new(self.analysis, Fact::new(call, &[]), Propagation::Derived);
        let is_request = |name: &str| {
            self.sdks.patterns.iter().any(|(_, pattern)| pattern.distinctive && pattern.call.contains_name(name))
        };
        let classify = |fact: &Fact<'p>| match fact.node.parent().filter(|member| member.receiver() == Some(fact.node))
        {
            Some(member) if is_request(member.word()) => Verdict::Sink,
            Some(member) if member.as_callee().is_some() => Verdict::Discard,
            _ if fact.is_text || fact.path.len() > 1 => Verdict::Discard,
            _ => Verdict::Propagate,
        };
        call.items().count() == 1 && search.find_next(classify).is_some()
    }
}
