//! Follows a signal from its site back through a library's call graph, to the public functions that give it.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::api::{find_record, find_returning_getter};
use super::conditions::Condition;
use crate::analysis::Analysis;
use crate::catalog::{FileScope, SignalKind, Verb};
use crate::detect::{Signal, SignalDetector};
use crate::index::Node;
use crate::paths::mentions_mcp;

/// How many functions outside a library's MCP code a chain of callers may pass.
const MAX_OUTSIDE_COUNT: usize = 4;
/// How many chains with different conditions are followed through one function.
const MAX_CHAIN_COUNT: usize = 3;

/// A library's source, as one era's signals describe it.
pub struct Library<'a, 'p> {
    pub detector: &'a SignalDetector<'a, 'p>,
    pub analysis: &'a Analysis<'p>,
    /// The whole package is about MCP.
    is_mcp_package: bool,
}

/// A function whose use gives a signal.
#[derive(Clone)]
pub struct Caller<'p> {
    pub function: Node<'p>,
    /// Nearest to the signal first.
    pub conditions: Vec<Condition<'p>>,
    /// No reference on the chain is a guess.
    pub is_proved: bool,
    /// The language or the library runs `function` for each instance of its class.
    pub is_automatic: bool,
}

/// A node on the way from a signal, with what the chain below it requires.
struct ChainLink<'p> {
    site: Node<'p>,
    conditions: Vec<Condition<'p>>,
    is_proved: bool,
    outside_count: usize,
}

impl<'a, 'p> Library<'a, 'p> {
    pub fn new(detector: &'a SignalDetector<'a, 'p>, package: &str) -> Self {
        Self { detector, analysis: detector.analysis, is_mcp_package: mentions_mcp(package) }
    }

    pub fn is_mcp_code(&self, node: Node<'p>) -> bool {
        self.is_mcp_package
            || [FileScope::Mcp, FileScope::Core].iter().any(|scope| self.detector.is_in_scope(*scope, node.file))
    }

    pub fn is_public(&self, definition: Node<'p>) -> bool {
        self.analysis.entry_points().is_public_api(definition)
    }

    /// The functions from which `signal` is reached, given the `conditions` of the signal itself.
    pub fn find_callers(&self, signal: &Signal<'p>, conditions: Vec<Condition<'p>>) -> Vec<Caller<'p>> {
        let mut callers = Vec::new();
        let mut chains: FxHashMap<(Node<'p>, bool), FxHashSet<Vec<Condition<'p>>>> = FxHashMap::default();
        let mut queue =
            VecDeque::from([ChainLink { site: signal.site, conditions, is_proved: true, outside_count: 0 }]);
        while let Some(ChainLink { site, mut conditions, is_proved, outside_count }) = queue.pop_front() {
            self.analysis.reset_budget();
            let Some(function) = site.enclosing_function() else { continue };
            let is_inside = self.is_mcp_code(site);
            let own = if is_inside { self.read_guards(site, signal.kind) } else { Some(Vec::new()) };
            let Some(own) = own else { continue };
            for condition in own {
                if !conditions.contains(&condition) {
                    conditions.push(condition);
                }
            }
            let known = chains.entry((function, is_proved)).or_default();
            let is_subsumed = known.iter().any(|chain| chain.iter().all(|condition| conditions.contains(condition)));
            if is_subsumed || known.len() == MAX_CHAIN_COUNT {
                continue;
            }
            known.insert(conditions.clone());
            let is_automatic = self.is_automatic(function, signal.kind);
            callers.push(Caller { function, conditions: conditions.clone(), is_proved, is_automatic });
            let outside_count = outside_count + usize::from(!is_inside);
            if outside_count < MAX_OUTSIDE_COUNT {
                queue.extend(self.find_uses(function, is_automatic).into_iter().map(|(site, is_resolved)| ChainLink {
                    site,
                    conditions: conditions.clone(),
                    is_proved: is_proved && is_resolved,
                    outside_count,
                }));
            }
        }
        callers
    }

    /// Whether building the class of `method` is enough for it to give `kind`.
    fn is_automatic(&self, method: Node<'p>, kind: SignalKind) -> bool {
        let (Some(function), Some(name)) = (method.as_function(), method.assignment_target()) else { return false };
        let Some(class) = function.class.map(|id| method.with_id(id)) else { return false };
        let declarations = self.analysis.resolver.find_members(class, name.word());
        let mut overridden = declarations.iter().filter(|declaration| declaration.enclosing_class() != Some(class));
        // An override in the MCP code chooses how a request is sent, not whether it is.
        function.is_constructor
            || function.is_implicit
            || overridden.any(|declaration| kind.verb != Verb::Sends || !self.is_mcp_code(*declaration))
    }

    /// The nodes that make `function` run, each with whether it is resolved.
    fn find_uses(&self, function: Node<'p>, is_automatic: bool) -> Vec<(Node<'p>, bool)> {
        let call_graph = self.analysis.call_graph();
        let class = function.as_function().and_then(|method| method.class).map(|id| function.with_id(id));
        let references =
            if self.is_mcp_code(function) || !is_automatic { call_graph.find_references(function) } else { Vec::new() };
        let mut uses: Vec<_> = references
            .iter()
            .filter(|reference| !reference.node.is_type_or_alias_use())
            .filter(|reference| reference.is_resolved() || self.is_mcp_code(reference.node))
            .filter(|reference| !is_automatic || reference.node.enclosing_class() == class)
            .map(|reference| (reference.node, reference.is_resolved()))
            .collect();
        // An external base class, such as a framework's tool, calls a private method that the library never does.
        let is_called_by_base = |class: &Node<'p>| {
            uses.is_empty()
                && function.function_name().starts_with('_')
                && !self.analysis.resolver.get_external_bases(*class).is_empty()
        };
        if let Some(class) =
            class.filter(|class| self.is_mcp_code(*class) && (is_automatic || is_called_by_base(class)))
        {
            let subclasses = self.analysis.resolver.find_subclasses(class);
            let constructions =
                subclasses.iter().chain([&class]).flat_map(|class| call_graph.find_constructions(*class));
            uses.extend(constructions.map(|call| (call, true)));
        }
        // A closure that is stored or passed on runs once it is created, unless an object of the library holds it as a method.
        let is_stored = function.assignment_target().is_none_or(|name| name.variable().is_none());
        let receiver = find_record(function).and_then(Node::parent).map(|call| call_graph.get_callees(call));
        let is_method = receiver.is_some_and(|callees| callees.into_iter().any(Node::is_constructor))
            || find_returning_getter(function).is_some();
        if is_method {
            uses.retain(|(node, _)| *node != function);
        } else if function.enclosing_function().is_some() && class.is_none() && (uses.is_empty() || is_stored) {
            uses.push((function, true));
        }
        uses
    }
}
