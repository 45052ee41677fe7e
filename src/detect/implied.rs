//! Signals that follow from another signal, such as what an SDK's OAuth flow does by itself.

use indexmap::IndexSet;

use super::detector::SignalDetector;
use super::patterns::get_pattern_requirement;
use super::signal::Signal;
use crate::analysis::{Activation, GapKind, Reachability};
use crate::catalog::{ApiPattern, Sdk, SignalKind, Verb};
use crate::index::Node;
use crate::syntax::ir::GuardKind;

impl<'p> SignalDetector<'_, 'p> {
    pub(super) fn search_implied(&self, sdk: &'p Sdk, pattern: &'p ApiPattern) {
        let is_built_on = |own: &Sdk| self.sdks.catalog.is_built_on(own, sdk);
        // SDKs share roles, so a request may be credited to one that builds no client. It is then any client's.
        let is_from_client = |own: &Sdk| {
            let builders: Vec<_> = self.find_signals(SignalKind::CLIENT).iter().filter_map(|build| build.sdk).collect();
            builders.iter().all(|builder| builder.name != own.name) && builders.into_iter().any(is_built_on)
        };
        let is_from_sdk = |source: &Signal<'p>| {
            let is_request = source.kind.verb == Verb::Sends;
            sdk.language.is_none()
                || source.sdk.is_some_and(|own| is_built_on(own) || (is_request && is_from_client(own)))
        };
        let sources = pattern.signal.iter().flat_map(|name| self.find_signals(name.kind())).filter(is_from_sdk);
        for source in sources.filter(|_| pattern.era.is_none_or(|era| era == self.era)) {
            let is_standalone = |own: &'p Sdk| {
                own.name != sdk.name
                    && own.releases.iter().any(|release| release.standalone)
                    && self.get_version(own, source.site.path()).get_release().is_some_and(|release| release.standalone)
            };
            if !self.is_in_versions(sdk, pattern, source.site)
                || (sdk.language.is_some() && source.sdk.is_some_and(is_standalone))
            {
                continue;
            }
            if pattern.calls_tools && self.is_sent_apart_from_tool_calls(source.site) {
                self.reject_pattern(pattern, source.site, "its client is not the one that calls tools");
                continue;
            }
            let choice = if pattern.is_chosen { self.evaluate_choice(&source) } else { Reachability::DEFAULT };
            let requirement = choice.and(get_pattern_requirement(pattern, source.site));
            let signal = Signal { pattern: Some(pattern), ..source }.with_requirement(requirement);
            for kind in pattern.signals().filter(|_| !choice.is_never()) {
                self.add_signal(signal.with_kind(kind));
            }
        }
    }

    /// Whether the clients of `request` and of each tool call are traced, and none is both.
    fn is_sent_apart_from_tool_calls(&self, request: Node<'p>) -> bool {
        let origins = self.find_client_origins(request);
        let is_apart = |call: &Signal<'p>| {
            let others = self.find_client_origins(call.site);
            !others.is_empty() && others.iter().all(|other| !origins.contains(other))
        };
        let calls = self.find_signals(SignalKind::CALL_TOOL);
        !origins.is_empty() && !calls.is_empty() && calls.iter().all(is_apart)
    }

    /// Where the receiver of `request` is built. A function that only builds and returns it stands for its callers.
    fn find_client_origins(&self, request: Node<'p>) -> Vec<Node<'p>> {
        let Some(receiver) = request.callee().and_then(Node::receiver) else { return Vec::new() };
        let sources: Vec<_> = self.conditions().trace(receiver).expressions().collect();
        let listings = self.find_signals(SignalKind::LIST_TOOLS);
        let find_factory = |origin: Node<'p>| {
            let is_origin = |result: Node<'p>| {
                result == origin || result.variable_writes().filter_map(Node::written_value).eq([origin])
            };
            origin.enclosing_function().filter(|function| {
                function.returns().flat_map(Node::children).map(is_origin).eq([true])
                    && listings.iter().all(|listing| listing.site.enclosing_function() != Some(*function))
            })
        };
        let builds = self.get_client_uses().iter().filter(|(_, uses)| uses.items.contains(&receiver));
        let mut calls: IndexSet<_> = builds.map(|(build, _)| *build).collect();
        let mut next = 0;
        while let Some(factory) = calls.get_index(next).map(|call| find_factory(*call)) {
            next += 1;
            let calls_factory = |call: &Node<'p>| {
                factory.is_some_and(|factory| self.analysis.call_graph().get_callees(*call).contains(&factory))
            };
            calls.extend(sources.iter().copied().filter(|call| call.callee().is_some()).filter(calls_factory));
        }
        calls.into_iter().filter(|call| find_factory(*call).is_none()).collect()
    }

    /// Whether a setting decides if `signal` happens: through its argument, or through a guard above it.
    fn evaluate_choice(&self, signal: &Signal<'p>) -> Reachability<'p> {
        let site = signal.site;
        let reachability = self.evaluate(signal);
        let is_configured =
            |reachability: Reachability| matches!(reachability.lower, Activation::Setting | Activation::Application);
        let is_explicit = signal.strings.is_empty() && !signal.is_conditional;
        let is_in_branch = || {
            let nodes = self.reachability.get_callers(site).into_iter().take(1).chain([site]);
            let mut guards = nodes.flat_map(Node::iter_guards).map(|(_, guard)| guard);
            is_explicit && guards.any(|guard| guard.test.is_some() && guard.kind == GuardKind::Branch)
        };
        // With no argument and no other branch, a setting that guards it guards the whole connection.
        let is_constant = is_explicit
            && signal.sdk.is_some()
            && signal.pattern.is_some_and(|pattern| pattern.arg.is_empty())
            && site.enclosing_function().is_some_and(|function| function.returns().count() < 2);
        if reachability.is_never() || (is_constant && !is_in_branch()) {
            Reachability::NEVER
        } else if signal.is_user_provided
            || reachability.upper == Activation::Setting
            || signal.strings.iter().any(|(.., reachability)| is_configured(*reachability))
        {
            Reachability::DEFAULT
        } else if signal.sdk.is_none()
            || !reachability.is_default()
            || is_in_branch()
            || signal.strings.iter().any(|(text, ..)| *text != signal.strings[0].0)
            || (signal.is_conditional && !signal.strings.is_empty())
        {
            Reachability::from_gap(GapKind::UnknownGuard, site)
        } else {
            Reachability::NEVER
        }
    }
}
