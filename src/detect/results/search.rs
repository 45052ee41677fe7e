//! The search for a result's sinks: from its requests, then from the values that have its type, then by deferred steps.

use indexmap::IndexSet;
use rustc_hash::FxHashSet;

use super::ResultFlow;
use super::budget::{Admission, Budget};
use super::schema::{Part, get_part};
use super::sinks::ModelSink;
use super::sources::ResultSources;
use super::words::has_any_word;
use crate::analysis::{Fact, NameSet, TaintSearch, Verdict, iter_tests};
use crate::detect::{Signal, SignalDetector};
use crate::index::Node;
use crate::paths::mentions_mcp;
use crate::syntax::ir::Expr;

/// How many sinks, or converters, are examined for the main route.
pub(super) const MAX_CANDIDATE_COUNT: usize = 4;

/// A fact at a sink.
#[derive(Clone, Copy)]
pub(super) struct SinkFact<'p> {
    pub index: usize,
    pub sink: ModelSink<'p>,
    pub key: &'p str,
}

pub(super) struct ResultSearch<'a, 'p> {
    pub detector: &'a SignalDetector<'a, 'p>,
    pub search: TaintSearch<'a, 'p>,
    pub sinks: Vec<SinkFact<'p>>,
    /// Tools that return the result as it came. Their framework may convert it later.
    pub raw_sinks: Vec<SinkFact<'p>>,
    /// The facts that were not propagated, because their [`Budget`] was spent.
    pub cut_indices: Vec<usize>,
    /// The functions that convert what a tool returns for the model, once a result has reached them.
    mappers: FxHashSet<Node<'p>>,
}

impl<'a, 'p> SignalDetector<'a, 'p> {
    /// Follows the responses to the requests. If they reach no model, follows the values that are results by their type or
    /// name, and that `is_selected`.
    pub fn follow_results(
        &'a self,
        sources: &ResultSources<'_, 'p>,
        is_selected: impl Fn(Node<'p>) -> bool,
    ) -> ResultFlow<'p> {
        let ResultSources { requests, tool_calls, is_wrapped, site } = *sources;
        // A call that only has the name of the SDK's runs the client's own wrapper, which may convert the result.
        let is_wrapper = |request: &&Signal<'p>| {
            request.is_inferred && !self.analysis.call_graph().get_callees(request.site).is_empty()
        };
        let mut sources: Vec<_> = requests.iter().filter(|request| !is_wrapper(request)).collect();
        let is_fixed =
            |request: &&Signal<'p>| self.has_fixed_tool(request.site) || self.wraps_fixed_tools(request.site);
        if !sources.iter().all(is_fixed) {
            sources.retain(|request| !is_fixed(request));
        }
        let responses: Vec<_> = sources.into_iter().filter_map(|request| self.find_response(request)).collect();
        let mut search = ResultSearch::new(self, site);
        let follow_inferred = |search: &mut ResultSearch<'a, 'p>, mut results: Vec<Node<'p>>| {
            results.retain(|node| is_selected(*node) && !self.calls_fixed_tool(*node));
            let flow = if results.is_empty() { None } else { search.run(&results) };
            flow.map(|flow| ResultFlow { is_inferred: true, ..flow })
        };
        // A message builder's route is its own, and the facts at which an earlier run stopped would cut it.
        let follow_in_builders = |mut results: Vec<Node<'p>>| {
            results.retain(|result| result.enclosing_function().is_some_and(|function| self.builds_message(function)));
            follow_inferred(&mut ResultSearch::new(self, site), results)
        };
        let flow = search.run(&responses).or_else(|| follow_inferred(&mut search, tool_calls.to_vec())).or_else(|| {
            let (near, mut others): (Vec<_>, Vec<_>) =
                self.find_typed_results().into_iter().partition(|result| self.builds_request(result.file));
            follow_in_builders(near.clone()).or_else(|| follow_inferred(&mut search, near)).or_else(|| {
                others.extend(self.find_flagged_results(|file| mentions_mcp(&file.path)));
                follow_inferred(&mut search, others)
            })
        });
        // A search that spent its budget in general code may have stopped short of the converter.
        let follow_in_mcp_files = || {
            let (mut search, mut results) = (ResultSearch::new(self, site), self.find_typed_results());
            results.retain(|result| mentions_mcp(result.path()) && result.as_parameter().is_none());
            let flow = follow_inferred(&mut search, results).or_else(|| search.end_at_converter());
            flow.map(|flow| ResultFlow { is_inferred: true, ..flow })
        };
        let follow_deferred = || {
            let flow = search.search.resume().then(|| search.run(&[])).flatten();
            flow.or_else(|| follow_inferred(&mut search, self.find_remote_calls()))
                .or_else(|| search.end_at_converter())
                .or_else(|| follow_in_builders(self.find_flagged_results(|file| self.builds_request(file))))
                .or_else(|| (!search.cut_indices.is_empty()).then(follow_in_mcp_files).flatten())
        };
        flow.or_else(|| (!is_wrapped).then(follow_deferred).flatten())
            .unwrap_or_else(|| search.build_unknown_flow(responses.first().copied().unwrap_or(site)))
    }
}

impl<'a, 'p> ResultSearch<'a, 'p> {
    /// A search with no source yet. `site` stands for its root, which precedes every source and flows nowhere by itself.
    fn new(detector: &'a SignalDetector<'a, 'p>, site: Node<'p>) -> Self {
        let mut root = Fact::new(site, &[]);
        (root.part, root.is_text) = (Part::Absent as u8, true);
        let search = TaintSearch::with_schema(detector.analysis, root, &detector.sdks.catalog.results);
        Self {
            detector,
            search,
            sinks: Vec::new(),
            raw_sinks: Vec::new(),
            cut_indices: Vec::new(),
            mappers: FxHashSet::default(),
        }
    }

    /// Propagates `sources` and the queued facts, and evaluates what has reached a sink.
    fn run(&mut self, sources: &[Node<'p>]) -> Option<ResultFlow<'p>> {
        sources.iter().for_each(|source| self.search.add_local_fact(0, Fact::new(*source, &[])));
        let (detector, mut budget) = (self.detector, Budget::default());
        loop {
            let (mut flags, mut arrivals, mut merges, mut cuts) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
            self.search.find_next(|fact| {
                let part = get_part(fact);
                if detector.cannot_reach_model(fact) {
                    return Verdict::Discard;
                }
                let mapper = get_returning_function(fact).filter(|function| self.mappers.contains(function));
                let sink = mapper
                    .map(ModelSink::Mapper)
                    .or_else(|| detector.find_model_sink(fact))
                    .filter(|_| !part.is_only_tested());
                if let Some(sink) = sink {
                    budget.record_arrival(part, sink);
                    arrivals.push((fact.clone(), sink));
                    return Verdict::Discard;
                }
                match budget.admit_fact(fact) {
                    Admission::Propagate => {
                        let is_flag = matches!(part, Part::IsError | Part::Failure);
                        flags.extend((is_flag && fact.path.is_empty() && !fact.is_text).then(|| fact.clone()));
                        return Verdict::Propagate;
                    }
                    Admission::Merge(first) => merges.push((fact.clone(), first)),
                    Admission::Cut => cuts.push(fact.clone()),
                }
                Verdict::Discard
            });
            self.cut_indices.extend(cuts.iter().filter_map(|fact| self.search.find_index(fact)));
            for (fact, first) in merges {
                self.search
                    .find_index(&fact)
                    .into_iter()
                    .for_each(|index| self.search.add_local_fact(index, first.clone()));
            }
            let mut is_extended = !flags.is_empty();
            for (fact, sink) in arrivals {
                if let Some((mapper, input)) = detector.find_mapper_input(&fact, sink) {
                    self.mappers.insert(mapper);
                    self.search
                        .find_index(&fact)
                        .into_iter()
                        .for_each(|index| self.search.add_local_fact(index, input.clone()));
                    is_extended = true;
                    continue;
                }
                let found = self.search.find_index(&fact).zip(detector.get_sink_key(&fact, sink));
                let sinks = if detector.is_unconverted(&fact, sink) { &mut self.raw_sinks } else { &mut self.sinks };
                sinks.extend(found.map(|(index, key)| SinkFact { index, sink, key }));
            }
            if !is_extended {
                return self.evaluate();
            }
            for flag in flags {
                let Some(index) = self.search.find_index(&flag) else { continue };
                for node in find_failure_indicators(flag.node, &detector.sdks.catalog.results.failure_words) {
                    let mut failure = flag.with_node(node);
                    failure.part = Part::Failure as u8;
                    self.search.add_local_fact(index, failure);
                }
            }
        }
    }

    /// Takes what a converter returns for what the model receives or, with no converter, what a tool returns as it came.
    fn end_at_converter(&mut self) -> Option<ResultFlow<'p>> {
        let converters = self.find_converters();
        if converters.is_empty() {
            // A program that takes results apart elsewhere may do so to what its tool returns.
            if self.raw_sinks.iter().any(|found| self.get_sink_part(found) == Part::Whole) && self.misses_content_read()
            {
                return None;
            }
            self.sinks.append(&mut self.raw_sinks);
            return self.evaluate();
        }
        converters.into_iter().find_map(|converter| {
            self.sinks.retain(|found| found.sink == ModelSink::Throw);
            let is_raw =
                |found: &SinkFact<'p>| self.detector.is_unconverted(self.search.get_fact(found.index), found.sink);
            let (raw_sinks, sinks): (Vec<_>, Vec<_>) = self.list_results(converter).into_iter().partition(is_raw);
            self.sinks.extend(sinks);
            self.raw_sinks.extend(raw_sinks);
            self.evaluate()
        })
    }

    /// The functions that take a result apart and return its text, if the program has a use for a model's tool messages.
    fn find_converters(&self) -> Vec<Node<'p>> {
        let (detector, model) = (self.detector, &self.detector.sdks.catalog.results);
        let mut words = model.request_words.iter().chain(&model.agent_words);
        if self.raw_sinks.is_empty() && words.all(|word| detector.index.find_candidate_files(word).is_empty()) {
            return Vec::new();
        }
        let results = self.search.facts().filter(|fact| get_part(fact) == Part::Whole && fact.path.is_empty());
        let holders: FxHashSet<_> = results.filter_map(|fact| fact.node.enclosing_function()).collect();
        let texts = self.search.facts().filter(|fact| get_part(fact) == Part::Text);
        let texts = texts.chain(self.search.facts().filter(|fact| get_part(fact) == Part::Blocks && fact.is_text));
        let is_converter = |own: &Node<'p>| {
            holders.contains(own)
                && !detector.is_presentation(*own)
                && !detector.serves_tools(own.file)
                && !detector.is_for_errors(*own)
        };
        let mut converters: IndexSet<_> = texts.filter_map(get_returning_function).filter(is_converter).collect();
        // Where nothing takes a result apart, its converter is the function that encodes it whole.
        if self.search.facts().all(|fact| get_part(fact) != Part::Text) && self.raw_sinks.is_empty() {
            let encodings = self.search.facts().filter(|fact| get_part(fact) == Part::Whole && fact.is_text);
            let encoders = encodings.filter(|fact| fact.path.is_empty()).filter_map(get_returning_function);
            converters.extend(encoders.filter(is_converter).take(1).filter(|_| !self.misses_content_read()));
        }
        let mut converters = Vec::from_iter(converters);
        converters.sort_by_key(|own| {
            let is_command = own.path().rsplit('/').take(2).any(|name| has_any_word(name, &model.command_words));
            (!has_any_word(own.function_name(), &model.converter_words), !mentions_mcp(own.path()), is_command)
        });
        converters.truncate(MAX_CANDIDATE_COUNT);
        converters
    }

    /// Whether live code reads the `content` of what may be a result, in a function that the search has not reached.
    fn misses_content_read(&self) -> bool {
        let functions: FxHashSet<_> = self.search.facts().map(|fact| fact.node.enclosing_function()).collect();
        self.detector.find_content_reads().any(|read| !functions.contains(&read.enclosing_function()))
    }

    /// What `converter` returns, as sinks, with the media that the other methods of its class return.
    fn list_results(&self, converter: Node<'p>) -> Vec<SinkFact<'p>> {
        let (detector, sink) = (self.detector, ModelSink::Converter(converter));
        let facts = self.search.facts().enumerate();
        let is_sibling = |function: Node<'p>| {
            let class = function.as_function().and_then(|own| own.class).map(|class| function.with_id(class));
            class.is_some() && class == converter.enclosing_class() && !detector.is_presentation(function)
        };
        let results = facts.filter(|(_, fact)| {
            let is_media = get_part(fact) == Part::Data && !fact.path.is_empty();
            get_returning_function(fact).is_some_and(|own| own == converter || (is_media && is_sibling(own)))
        });
        results
            .filter_map(|(index, fact)| Some(SinkFact { index, sink, key: detector.get_sink_key(fact, sink)? }))
            .collect()
    }
}

fn get_returning_function<'p>(fact: &Fact<'p>) -> Option<Node<'p>> {
    fact.node.parent().filter(|exit| exit.is_return())?.enclosing_function()
}

/// The values that say that a call failed because `flag` is set: those computed from it, and those that it chooses.
fn find_failure_indicators<'p>(flag: Node<'p>, failure_words: &NameSet) -> Vec<Node<'p>> {
    let is_operator =
        |node: &Node| matches!(node.expr(), Expr::Not(_) | Expr::Equals(..) | Expr::InstanceOf(..) | Expr::And(..));
    let mut indicators: Vec<_> = flag.parent().filter(is_operator).into_iter().collect();
    let is_indicator = |node: &Node| {
        matches!(node.expr(), Expr::Bool(_))
            || (has_any_word(node.word(), failure_words) && node.variable().is_none_or(|_| node.as_callee().is_some()))
    };
    let nodes = flag
        .enclosing_function()
        .filter(|_| flag.is_guard_test())
        .into_iter()
        .flat_map(Node::descendants)
        .filter(|node| node.position() > flag.position());
    let chosen = nodes.filter(|node| iter_tests(*node).any(|(test, _)| test == flag)).filter(is_indicator);
    indicators.extend(chosen.map(|indicator| {
        let entry = indicator.parent().filter(|entry| entry.entry().is_some_and(|(key, _)| key == indicator));
        indicator.as_callee().or(entry.and_then(Node::parent)).unwrap_or(indicator)
    }));
    indicators
}
