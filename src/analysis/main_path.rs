//! The code that any use of the program runs, whose requirements lower nothing else.

use indexmap::IndexSet;

use super::bounds::Activation;
use super::callers::get_enclosing_definition;
use super::reachability::ReachabilityAnalysis;
use crate::index::Node;
use crate::paths::get_parent_directory;

impl<'p> ReachabilityAnalysis<'_, 'p> {
    /// Takes `sites`, and the code that leads to them, as what any use of the program runs.
    /// Statuses are then relative to that use: what it requires lowers nothing else.
    /// Each list of `request_sites` holds alternatives, of which those that need no setting are preferred.
    pub fn assume_main_path(&self, connecting_sites: &[Node<'p>], request_sites: &[Vec<Node<'p>>]) {
        let is_library = self.analysis.is_library;
        let mut sites: IndexSet<_> = connecting_sites.iter().copied().collect();
        for site in connecting_sites {
            sites.extend(if is_library { self.find_public_call_chain(*site) } else { self.get_callers(*site) });
        }
        let callers = if is_library { self.find_callers_up_to_api(connecting_sites) } else { Vec::new() };
        let mut connectors: IndexSet<_> =
            connecting_sites.iter().chain(&callers).filter_map(|site| site.enclosing_function()).collect();
        connectors.retain(|function| self.is_public(*function));
        // A public method that first makes sure of its connection is one more use of the client, not a part of every use.
        let is_lazy_connection = |reference: Node<'p>| {
            let call = reference
                .as_callee()
                .filter(|call| call.parent().is_none() && reference.receiver().is_some_and(Node::is_this));
            call.is_some_and(|call| {
                self.analysis.call_graph().get_callees(call).iter().any(|own| connectors.contains(own))
            }) && reference
                .enclosing_functions()
                .last()
                .is_some_and(|caller| self.is_public(caller) && !caller.is_implicit())
        };
        for alternatives in request_sites {
            // In a host, the chain to these sites need only be open up to what has been assumed.
            if !is_library {
                self.assume_sites(&sites);
            }
            let is_traversed = |function| !self.is_extension_point(function, get_parent_directory);
            // Recovery from an error, such as a new connection, is no part of every use either.
            let needs_no_setting = |site: Node<'p>| {
                !is_lazy_connection(site)
                    && !site.is_in_catch()
                    && matches!(self.evaluate_site(site).lower, Activation::Default | Activation::Application)
            };
            let find_unguarded_chain = |site: &Node<'p>| -> Option<Vec<_>> {
                if !is_library {
                    return self
                        .evaluate(*site)
                        .is_default()
                        .then(|| [*site].into_iter().chain(self.get_callers(*site)).collect());
                }
                let callers = needs_no_setting(*site)
                    .then(|| self.find_transitive_callers(&[*site], is_traversed, needs_no_setting))?;
                let chain: Vec<_> = [*site].into_iter().chain(callers).collect();
                let is_api_entry = |function: Node<'p>| {
                    self.is_public(function)
                        && (!function.language().runtime_semantics().has_impl_blocks
                            || self.analysis.entry_points().find_activating_class(function).is_none())
                };
                chain.iter().filter_map(|site| site.enclosing_function()).any(is_api_entry).then_some(chain)
            };
            let unguarded_chains: Vec<_> = alternatives
                .iter()
                .filter_map(find_unguarded_chain)
                .take(if is_library { usize::MAX } else { 1 })
                .flatten()
                .collect();
            if unguarded_chains.is_empty() {
                sites.extend(
                    alternatives
                        .iter()
                        .filter(|_| !is_library)
                        .flat_map(|site| self.get_callers(*site))
                        .chain(alternatives.iter().copied()),
                );
                if is_library
                    || !alternatives.iter().any(|site| self.analysis.get_unguarded_reachability(*site).is_default())
                {
                    sites.extend(self.find_transitive_callers(alternatives, is_traversed, |_| true));
                }
            }
            sites.extend(unguarded_chains);
        }
        self.assume_sites(&sites);
    }

    fn assume_sites(&self, sites: &IndexSet<Node<'p>>) {
        for site in sites {
            self.analysis.entry_points().add_main_path(*site);
            self.preconditions.assume(self.analysis, *site);
        }
        self.conditions.assume_guards(sites.iter().copied());
        self.analysis.unguarded_callers.invalidate();
        self.callers.invalidate();
        self.instantiations.borrow_mut().clear();
    }

    /// The calls that lead to `site` from the public API, if only one public function, or an implicit one, does.
    fn find_public_call_chain(&self, site: Node<'p>) -> Vec<Node<'p>> {
        let callers = self.find_callers_up_to_api(&[site]);
        let public: IndexSet<_> = callers
            .iter()
            .filter_map(|call| call.enclosing_function())
            .filter(|function| self.is_public(*function))
            .collect();
        callers
            .into_iter()
            .filter(|call| public.len() <= 1 || call.enclosing_function().is_some_and(Node::is_implicit))
            .collect()
    }

    fn is_public(&self, function: Node<'p>) -> bool {
        self.analysis.entry_points().is_public_api(function)
    }

    /// The resolved references that lead to `sites` from the nearest public functions.
    fn find_callers_up_to_api(&self, sites: &[Node<'p>]) -> Vec<Node<'p>> {
        self.find_transitive_callers(sites, |function| !self.is_public(function), |_| true)
    }

    /// The resolved references that lead to `sites`, through the functions that `is_traversed` and the references that
    /// `is_followed`.
    fn find_transitive_callers(
        &self,
        sites: &[Node<'p>],
        is_traversed: impl Fn(Node<'p>) -> bool,
        is_followed: impl Fn(Node<'p>) -> bool,
    ) -> Vec<Node<'p>> {
        let mut found: IndexSet<_> = sites.iter().copied().collect();
        let mut functions = IndexSet::new();
        let mut next = 0;
        while let Some(site) = found.get_index(next).copied() {
            next += 1;
            let function = get_enclosing_definition(site)
                .filter(|function| function.as_function().is_some() && is_traversed(*function));
            // A dispatcher's branch is reached by those who send its command, not by all who call it.
            let commands = self.find_command_senders(site);
            if let Some(function) = function.filter(|function| commands.is_empty() && functions.insert(*function)) {
                // A callback runs for whoever passes it, not for all who call the function that it is passed to.
                if self.analysis.entry_points().escapes_as_callback(function) {
                    found.insert(function);
                    continue;
                }
                let references = self.analysis.call_graph().find_resolved_references(function);
                found.extend(
                    references
                        .filter(|node| node.text().is_none() && !node.is_type_or_alias_use() && is_followed(*node)),
                );
            }
            found.extend(commands);
        }
        found.into_iter().skip(sites.len()).collect()
    }
}
