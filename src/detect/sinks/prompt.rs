//! Follows a server's text to a model's prompt.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::MAX_OUTPUT_FACT_COUNT;
use crate::analysis::{Activation, Fact, Gap, GapKind, Propagation, Reachability, TaintSearch, Value, Verdict};
use crate::catalog::{Sink, Verb};
use crate::detect::{Signal, SignalDetector};
use crate::index::Node;
use crate::names::capitalize;
use crate::paths::{get_file_name, mentions_mcp};
use crate::syntax::ir::Expr;

/// Text that spreads further passes through general-purpose code, where the search may lose it, so no absence is proved.
const MAX_PROVED_FACT_COUNT: usize = 200;

impl<'p> SignalDetector<'_, 'p> {
    pub(super) fn trace_to_prompt(&self, signal: Signal<'p>) {
        let mut search = self
            .start_search(&signal, Propagation::Derived)
            .with_max_fact_count(MAX_OUTPUT_FACT_COUNT)
            .with_parts(false);
        let (mut exposures, mut escape) = (Vec::new(), None);
        let is_file_write = |call| self.analysis.builtins.file_functions.matches_call(call);
        let classify = |fact: &Fact<'p>| {
            if self.is_displayed(fact.node) || fact.node.parent().is_some_and(is_file_write) {
                return Verdict::Discard;
            } else if self.is_prompt(fact) {
                return Verdict::Sink;
            }
            exposures.extend(self.analysis.entry_points().find_exposure(fact.node));
            escape = escape.or_else(|| self.find_unmodelled_consumer(fact).or_else(|| self.find_lost_text(fact)));
            if self.has_prompt_hint(fact) { Verdict::Propagate } else { Verdict::Postpone }
        };
        if self.add_arrivals(Sink::Prompt, &signal, &mut search, classify) {
            return;
        }
        // A module with a private name is the last place that an application would look in.
        if let Some(api) = exposures.into_iter().min_by_key(|api| get_file_name(api.path()).starts_with('_')) {
            let exposed = Signal { route: vec![api], ..signal.with_kind(signal.kind.with_verb(Verb::Exposes)) };
            return self.add_signal(exposed.with_requirement(Reachability::new(Activation::Application, api)));
        }
        let gap = search.gap().or(escape).or_else(|| self.find_untraced_text(&search, signal.kind.subject));
        let spread =
            search.facts().nth(MAX_PROVED_FACT_COUNT).map(|fact| Gap { kind: GapKind::Budget, node: fact.node });
        let gap = gap.or(spread);
        self.record_unreached_sink(signal, gap, "it is only stored, logged or shown, and reaches no prompt");
    }

    /// Whether the value is under a key that carries a prompt, or is passed to a package that calls a model.
    fn is_prompt(&self, fact: &Fact<'p>) -> bool {
        let builtins = self.analysis.builtins;
        let entry = fact.node.parent().filter(|entry| entry.entry().is_some_and(|(_, value)| value == fact.node));
        let owner = entry.unwrap_or(fact.node).parent();
        let has_key = |names: &[&str]| {
            owner
                .into_iter()
                .flat_map(Node::items)
                .filter_map(Node::entry)
                .any(|(key, _)| names.iter().any(|name| name.eq_ignore_ascii_case(key.word())))
        };
        let is_prompt_key = |key: &str| match key {
            "content" | "text" | "Content" => has_key(&["role"]),
            "messages" => has_key(&["model"]),
            "description" => has_key(&["parameters", "inputSchema", "input_schema", "tools"]),
            key => builtins.prompt_keys.contains(key),
        };
        let is_model_package = |value: &Value| {
            value.as_external_path().is_some_and(|path| builtins.model_packages.contains_package_of(path))
        };
        let callee = owner.and_then(Node::callee).filter(|callee| *callee != fact.node);
        fact.node.assignment_target().is_some_and(|key| key.variable().is_none() && is_prompt_key(key.word()))
            || callee.is_some_and(|callee| {
                builtins.prompt_functions.matches(callee)
                    || self.analysis.points_to().get_values(callee).iter().any(is_model_package)
            })
    }

    /// Whether `fact` is the value itself, and the names around it suggest that it is on its way to a prompt.
    fn has_prompt_hint(&self, fact: &Fact<'p>) -> bool {
        let target = fact.node.assignment_target().map_or("", Node::word);
        let names = [fact.node.word(), target, fact.node.function_name()].into_iter().filter(|_| fact.path.is_empty());
        names
            .map(str::to_ascii_lowercase)
            .any(|name| self.analysis.builtins.prompt_hints.iter().any(|hint| name.contains(hint)))
    }

    /// The gap, if text is passed to a package with no model, which may call a language model.
    fn find_unmodelled_consumer(&self, fact: &Fact<'p>) -> Option<Gap<'p>> {
        let call = fact.node.parent().filter(|call| fact.is_text && call.items().any(|item| item == fact.node))?;
        let is_unmodelled = |path: &str| !self.analysis.builtins.is_standard(path) && !self.sdks.contains_path(path);
        let callees = self.analysis.points_to().get_values(call.callee()?);
        callees
            .iter()
            .filter_map(Value::as_external_path)
            .any(is_unmodelled)
            .then_some(Gap { kind: GapKind::UnmodelledLibrary, node: call })
    }

    /// The gap, if live code returns the value in text, which is made for a person or a model wherever it goes.
    fn find_lost_text(&self, fact: &Fact<'p>) -> Option<Gap<'p>> {
        let exit = fact.node.parent().filter(|exit| fact.is_text && exit.is_return())?;
        let call_graph = self.analysis.call_graph();
        let references = call_graph.find_references(exit.enclosing_function()?);
        let is_lost = references
            .iter()
            .all(|reference| !reference.is_resolved() || call_graph.find_calls_through(reference.node).is_empty());
        (is_lost && !self.analysis.get_unguarded_reachability(exit).is_never())
            .then_some(Gap { kind: GapKind::UnresolvedCall, node: exit })
    }

    /// The gap, if `search` lost a value inside a field that is named for `subject`, and MCP code returns text built from
    /// a field of that name.
    fn find_untraced_text(&self, search: &TaintSearch<'_, 'p>, subject: &'p str) -> Option<Gap<'p>> {
        // The result of a call that takes the value, and that is named for it, is the value in a form that is not traced.
        let nodes = search.facts().flat_map(|fact| fact.node.parent().filter(|call| call.callee().is_some()));
        let results = nodes.filter_map(Node::assignment_target).map(Node::word);
        let stores =
            search.facts().filter_map(|fact| fact.node.assignment_target().filter(|key| key.variable().is_none()));
        let names = search.facts().filter_map(|fact| fact.path.first().copied()).chain(stores.map(Node::word));
        let names = names.chain(results).filter(|name| name.to_lowercase().ends_with(subject));
        let fields: BTreeSet<_> = names.flat_map(|name| [name.to_owned(), capitalize(name)]).collect();
        let reads = fields.iter().flat_map(|field| {
            let mut files = self.find_language_files(field);
            files.retain(|file| mentions_mcp(&file.path));
            files.into_iter().flat_map(move |file| self.index.find_mentions(file, field))
        });
        let traced: FxHashSet<_> = search.facts().map(|fact| fact.node).collect();
        let is_untraced =
            |read: &Node<'p>| read.receiver().is_some() && read.as_target().is_none() && !traced.contains(read);
        let is_returned_as_text = |read: &Node<'p>| {
            let classify = |fact: &Fact<'p>| match fact.node.parent().map(Node::expr) {
                _ if fact.node.path() != read.path() => Verdict::Discard,
                Some(Expr::Return(_)) if fact.is_text => Verdict::Sink,
                _ => Verdict::Propagate,
            };
            TaintSearch::new(self.analysis, Fact::new(*read, &[]), Propagation::Derived).find_next(classify).is_some()
        };
        let mut uses = reads.filter(is_untraced).filter(is_returned_as_text);
        uses.find(|read| !self.analysis.get_unguarded_reachability(*read).is_never())
            .map(|node| Gap { kind: GapKind::NameMatch, node })
    }
}
