//! Turns the facts of a search into the scenarios in which each field arrives.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use super::guards::GuardEvaluator;
use super::schema::{AssumptionLevel, Part, Scenario, ScenarioSet, get_part};
use super::search::{ResultSearch, SinkFact};
use super::selection::SinkSelection;
use super::sinks::{ModelSink, is_in_tool_copy};
use super::{Arrival, Field, ResultFlow};
use crate::analysis::{Gap, GapKind, is_same_key, iter_tests};
use crate::index::Node;

/// The route on which text reaches the model.
struct MainRoute<'a, 'p> {
    search: &'a ResultSearch<'a, 'p>,
    guards: &'a GuardEvaluator<'a, 'p>,
    selection: &'a SinkSelection<'p>,
    text: SinkFact<'p>,
    /// The facts from which a sink of `selection` is reached, and their functions.
    slice: FxHashSet<usize>,
    functions: FxHashSet<Option<Node<'p>>>,
}

impl<'p> ResultSearch<'_, 'p> {
    /// What reaches the sinks, unless no text does.
    pub(super) fn evaluate(&self) -> Option<ResultFlow<'p>> {
        let candidates = self.rank_sinks();
        candidates.first()?;
        let mut guards = GuardEvaluator::new(self.detector, &self.search);
        self.solve(&mut guards);
        candidates.into_iter().find_map(|main| self.evaluate_selection(&self.select_sinks(main), &guards))
    }

    fn evaluate_selection(
        &self,
        selection: &SinkSelection<'p>,
        guards: &GuardEvaluator<'_, 'p>,
    ) -> Option<ResultFlow<'p>> {
        let returns = || selection.sinks.iter().filter(|found| found.sink != ModelSink::Throw);
        let has_text = |guards: &GuardEvaluator, found: &SinkFact, level| {
            (guards.masks[found.index] & Field::Text.get_mask(self.get_sink_part(found)))
                .contains(level, Scenario::Text)
        };
        let (level, text) = AssumptionLevel::ALL.into_iter().find_map(|level| {
            let texts = returns().filter(|found| has_text(guards, found, level));
            Some((level, *texts.min_by_key(|found| (Reverse(self.search.get_fact(found.index).part), found.index))?))
        })?;
        // Text that only an undecided branch takes out, as for an oversized result, is not the usual route.
        if level != AssumptionLevel::Proved && self.raw_sinks.iter().any(|raw| raw.sink == text.sink) {
            return None;
        }
        // Beside structuredContent that arrives by default, a setting adds the text and is no part of the route.
        let is_optional = level == AssumptionLevel::Configured
            && returns().any(|found| {
                self.get_sink_part(found) == Part::Structured
                    && guards.masks[found.index].contains(AssumptionLevel::Proved, Scenario::TextAndStructured)
            });
        let assumed =
            (level != AssumptionLevel::Proved && !is_optional).then(|| self.assume_route(guards, text.index, level));
        let guards = assumed.as_ref().unwrap_or(guards);
        // A route that rests on a guess refutes nothing.
        if !is_optional && !has_text(guards, &text, AssumptionLevel::Proved) {
            return None;
        }
        let slice = self.collect_slice(returns().map(|found| found.index));
        let functions = slice.iter().map(|index| self.search.get_fact(*index).node.enclosing_function()).collect();
        let route = MainRoute { search: self, guards, selection, text, slice, functions };
        Some(ResultFlow {
            arrivals: Field::ALL.map(|field| route.build_arrival(field)),
            audience_read: route.find_audience_read(),
            gap: None,
            is_inferred: matches!(text.sink, ModelSink::Mapper(mapper) if is_in_tool_copy(mapper)),
            ends_at_converter: matches!(text.sink, ModelSink::Converter(_)),
            truncation: self.find_truncation(guards, text.index),
            visited_nodes: self.search.facts().map(|fact| fact.node).collect(),
        })
    }

    /// Solves the scenarios again, given that text passes the undecided guards on its route to `target`.
    fn assume_route<'a>(
        &'a self,
        guards: &GuardEvaluator<'_, 'p>,
        target: usize,
        level: AssumptionLevel,
    ) -> GuardEvaluator<'a, 'p> {
        let route = self.find_route(guards, target, level, Scenario::Text);
        let tests = route.into_iter().flat_map(|index| iter_tests(self.search.get_fact(index).node));
        let is_open = |(test, holds): &(Node<'p>, bool)| {
            !guards.evaluate(*test, 0).get_mask(*holds).contains(AssumptionLevel::Proved, Scenario::Text)
        };
        let mut assumed = GuardEvaluator::new(self.detector, &self.search);
        assumed.assumptions = tests.filter(is_open).collect();
        self.solve(&mut assumed);
        assumed
    }

    /// No route is known, so any field may arrive.
    pub(super) fn build_unknown_flow(&self, source: Node<'p>) -> ResultFlow<'p> {
        let last_text = self.search.facts().filter(|fact| get_part(fact) == Part::Text).last();
        let gap = match self.cut_indices.first() {
            Some(index) => Gap { kind: GapKind::Budget, node: self.search.get_fact(*index).node },
            None => Gap { kind: GapKind::UnresolvedCall, node: last_text.map_or(source, |fact| fact.node) },
        };
        ResultFlow {
            arrivals: Field::ALL
                .map(|_| Arrival { mask: ScenarioSet::from_level(AssumptionLevel::Unrefuted), ..Arrival::default() }),
            audience_read: None,
            gap: Some(gap),
            is_inferred: false,
            ends_at_converter: false,
            truncation: None,
            visited_nodes: FxHashSet::default(),
        }
    }
}

impl<'p> MainRoute<'_, 'p> {
    fn build_arrival(&self, field: Field) -> Arrival<'p> {
        let (search, guards, sinks) = (self.search, self.guards, &self.selection.sinks);
        let get_mask = |found: &SinkFact<'p>| self.get_sink_mask(field, found);
        let proved = sinks.iter().map(get_mask).fold(ScenarioSet::NONE, |left, right| left | right);
        let others = self.iter_raw_siblings().chain(&self.selection.alternative_sinks);
        let mut unproved_flows: Vec<_> =
            others.map(|found| (found.index, GapKind::UnresolvedCall, get_mask(found))).collect();
        unproved_flows.extend(self.list_trace_gaps(field, proved));
        unproved_flows
            .retain(|(.., mask)| proved | *mask & ScenarioSet::from_level(AssumptionLevel::Unrefuted) != proved);
        let mask = unproved_flows
            .iter()
            .fold(proved, |mask, (.., other)| mask | *other & ScenarioSet::from_level(AssumptionLevel::Unrefuted));
        let gap = unproved_flows
            .first()
            .map(|(index, kind, _)| Gap { kind: *kind, node: search.search.get_fact(*index).node });
        let first = mask.iter().next();
        let found =
            first.and_then(|(level, scenario)| sinks.iter().find(|found| get_mask(found).contains(level, scenario)));
        match first.zip(found) {
            Some(((level, scenario), found)) => {
                let route = search.find_route(guards, found.index, level, scenario);
                Arrival {
                    mask,
                    gap,
                    is_thrown: found.sink == ModelSink::Throw,
                    is_returned: matches!(found.sink, ModelSink::Tool(_)),
                    ..search.describe_route(guards, &route)
                }
            }
            None => Arrival { mask, gap, ..search.describe_drop(guards, field, &self.slice) },
        }
    }

    /// The scenarios in which `found` gives `field` to the model.
    fn get_sink_mask(&self, field: Field, found: &SinkFact<'p>) -> ScenarioSet {
        let (fact, mask) = (self.search.search.get_fact(found.index), self.guards.masks[found.index]);
        let is_conditional = found.sink == ModelSink::Throw && self.depends_on_text(fact.node);
        let mask = if is_conditional { mask & ScenarioSet::from_level(AssumptionLevel::Unrefuted) } else { mask };
        let (part, unrefuted) = (get_part(fact), ScenarioSet::from_level(AssumptionLevel::Unrefuted));
        let is_encoded = self.search.detector.encodes_output(found.sink);
        // A list of images carries no audio.
        let is_image = field == Field::Media && found.key.to_lowercase().contains("image");
        let own = mask & field.get_mask(part) & if is_image { Part::Image.get_presence() } else { ScenarioSet::ALL };
        match found.sink {
            // Whatever an error holds, it also says that the call failed.
            ModelSink::Throw if field == Field::Failure => mask & Part::IsError.get_presence(),
            ModelSink::Throw if field == Field::Text => own & Part::IsError.get_presence(),
            ModelSink::Throw => ScenarioSet::NONE,
            _ if matches!(field, Field::Media | Field::EncodedMedia) && self.is_in_text(found) => {
                if field == Field::Media { ScenarioSet::NONE } else { mask }
            }
            // Beside its converted text, a whole result arrives by a branch that other tools' results may take.
            _ if self.search.get_sink_part(&self.text) == Part::Text
                && part == Part::Whole
                && !is_encoded
                && mask.contains(AssumptionLevel::Unrefuted, Scenario::Text) =>
            {
                own & unrefuted
            }
            // The framework may convert the blocks that a tool returns as they came.
            ModelSink::Tool(_) if field == Field::Media && part == Part::Blocks && !fact.is_text && !is_encoded => {
                let kinds = if self.search.detector.tests_for_audio() { Part::Data } else { Part::Image };
                mask & kinds.get_presence() & unrefuted
            }
            // What a converter returns may be encoded as text later, and a flag beside it dropped.
            ModelSink::Converter(_) if field == Field::Media => own & (Part::Image.get_presence() | unrefuted),
            ModelSink::Converter(_) if field == Field::Failure && !fact.is_text && !fact.path.is_empty() => {
                own & unrefuted
            }
            _ => own,
        }
    }

    /// Whether `node` runs only if a function of the program accepts the result's text, as one that matches known errors does.
    fn depends_on_text(&self, node: Node<'p>) -> bool {
        iter_tests(node).any(|(test, holds)| {
            holds
                && test.items().any(|argument| self.guards.collect_parts(argument).contains(&Part::Text))
                && test.callee().is_some()
                && !self.search.detector.analysis.call_graph().get_callees(test).is_empty()
        })
    }

    /// What the main tool returns as it came, beside its text. Its framework may encode all of that.
    fn iter_raw_siblings(&self) -> impl Iterator<Item = &SinkFact<'p>> {
        let is_function =
            matches!(self.text.sink, ModelSink::Tool(own) if own.as_function().is_some_and(|own| own.class.is_none()));
        let get_node = |found: &SinkFact| self.search.search.get_fact(found.index).node;
        self.search.raw_sinks.iter().filter(move |found| {
            found.sink == self.text.sink
                && match self.search.get_sink_part(found) {
                    Part::Structured | Part::Meta => is_function,
                    Part::Blocks => true,
                    part => {
                        part == Part::Whole
                            && self.guards.masks[found.index].contains(AssumptionLevel::Proved, Scenario::Text)
                            && found.sink.is_tool()
                            && get_node(found) != get_node(&self.text)
                    }
                }
        })
    }

    /// Whether the data of a block arrives at `found` inside the same string as the text.
    fn is_in_text(&self, found: &SinkFact<'p>) -> bool {
        let [data, text] = [found, &self.text].map(|own| self.search.search.get_fact(own.index));
        get_part(data) == Part::Data && data.is_text && (data.node, &data.path) == (text.node, &text.path)
    }

    /// The facts at which the search lost `field`, each with the scenarios in which the field may arrive from there.
    /// `proved` holds those in which it is seen to arrive.
    fn list_trace_gaps(&self, field: Field, proved: ScenarioSet) -> Vec<(usize, GapKind, ScenarioSet)> {
        let (search, masks) = (&self.search.search, &self.guards.masks);
        let is_on_route = |index: usize| self.functions.contains(&search.get_fact(index).node.enclosing_function());
        let get_presence = |index: usize| field.get_mask(get_part(search.get_fact(index)));
        let is_container = |index: usize| matches!(get_part(search.get_fact(index)), Part::Whole | Part::Blocks);
        let takes_apart = |index: &&usize| {
            let part = search.get_fact(**index).part;
            search
                .iter_predecessors(**index)
                .any(|edge| is_container(edge.source) && search.get_fact(edge.source).part != part)
        };
        let text_slice = self.search.collect_slice([self.text.index].into_iter());
        let converters: FxHashSet<_> = text_slice
            .iter()
            .filter(takes_apart)
            .map(|index| search.get_fact(*index).node.enclosing_function())
            .collect();
        // A result or its blocks, outside the functions that take them apart for this route, are on another route.
        let cuts = self.search.cut_indices.iter().copied().filter(|index| {
            converters.contains(&search.get_fact(*index).node.enclosing_function())
                || (proved == ScenarioSet::NONE && !is_container(*index))
        });
        let cuts = cuts.map(|index| (index, GapKind::Budget, masks[index] & get_presence(index)));
        // A field that is converted beside the text may arrive by a step that is not modelled.
        let converted = search.facts().enumerate().filter(|(index, fact)| {
            proved == ScenarioSet::NONE
                && is_on_route(*index)
                && match (field, get_part(fact)) {
                    (Field::Media, Part::Data) => !fact.path.is_empty() || is_passed_as_image(fact.node),
                    (Field::Failure, Part::Failure) => !fact.path.is_empty() || fact.is_text,
                    (Field::Structured, Part::Structured)
                    | (Field::Meta, Part::Meta)
                    | (Field::EncodedMedia, Part::Blocks)
                    | (Field::Failure, Part::IsError) => fact.is_text,
                    _ => false,
                }
        });
        // So may the text that is taken out for an error alone.
        let error_texts = search.facts().enumerate().filter(|(index, fact)| {
            let holds = |scenario| masks[*index].contains(AssumptionLevel::Proved, scenario);
            (field, get_part(fact)) == (Field::Text, Part::Text)
                && holds(Scenario::Error)
                && !holds(Scenario::Text)
                && is_on_route(*index)
                && !self.search.detector.cannot_reach_model(fact)
        });
        let error_texts = error_texts.filter(|_| !proved.contains(AssumptionLevel::Proved, Scenario::Error));
        let converted = converted.chain(error_texts);
        let converted = converted.map(|(index, _)| (index, GapKind::UnresolvedCall, masks[index]));
        // A flow that no scenario takes has a guard that was misread.
        let blocked = self.selection.sinks.iter().filter(|found| {
            masks[found.index] == ScenarioSet::NONE
                && match (self.search.get_sink_part(found), found.sink) {
                    (Part::Text, ModelSink::Throw) => !proved.contains(AssumptionLevel::Proved, Scenario::Error),
                    (Part::Structured, sink) => {
                        sink != ModelSink::Throw && proved == ScenarioSet::NONE && search.get_fact(found.index).is_text
                    }
                    _ => false,
                }
        });
        let blocked = blocked.map(|found| {
            let scenarios =
                if found.sink == ModelSink::Throw { Part::IsError.get_presence() } else { ScenarioSet::ALL };
            (found.index, GapKind::UnknownGuard, get_presence(found.index) & scenarios)
        });
        cuts.chain(converted).chain(blocked).collect()
    }

    /// A read of the audience of the text blocks on the route, with the first level at which it runs.
    fn find_audience_read(&self) -> Option<(AssumptionLevel, Node<'p>)> {
        let search = &self.search.search;
        let is_on_route = |index: usize| {
            let sources = self.search.collect_slice([index].into_iter());
            let is_blocks = |own: usize| get_part(search.get_fact(own)) == Part::Blocks;
            let mut owners =
                sources.iter().filter(|own| !is_blocks(**own)).flat_map(|own| search.iter_predecessors(*own));
            sources.iter().any(|own| self.slice.contains(own) && is_blocks(*own))
                && owners.any(|edge| {
                    let mask = self.guards.masks[edge.source];
                    is_blocks(edge.source)
                        && (mask == ScenarioSet::NONE || mask.contains(AssumptionLevel::Configured, Scenario::Text))
                })
        };
        let audiences = search.facts().enumerate().filter(|(_, fact)| get_part(fact) == Part::Audience);
        let reads = audiences.filter(|(index, _)| is_on_route(*index)).map(|(_, fact)| fact.node);
        let is_named = |name: Node| is_same_key(name.word().trim_start_matches("get"), "audience");
        // A copy into another record selects no block.
        let reads = reads.filter(|read| {
            [*read].into_iter().chain(read.children()).any(is_named)
                && !read.ancestors().filter_map(Node::entry).any(|(key, _)| is_named(key))
        });
        let get_level = |read: Node<'p>| {
            let closures = read.enclosing_functions().take_while(|function| function.assignment_target().is_none());
            // No sample has annotations, so a test for those holds in none.
            let get_first = |(test, holds)| self.guards.evaluate(test, 0).get_mask(holds).iter().next();
            let firsts = closures.chain([read]).flat_map(iter_tests).filter_map(get_first);
            firsts.map(|(level, _)| level).max().unwrap_or(AssumptionLevel::Proved)
        };
        reads.map(|read| (get_level(read), read)).min_by_key(|(level, _)| *level)
    }
}

/// Whether `data` goes to a function that is named for images, such as one that stores it for a later message.
fn is_passed_as_image(data: Node) -> bool {
    let call = data.ancestors().find(|user| user.callee().is_some());
    call.into_iter()
        .flat_map(Node::children)
        .any(|name| name.text().is_none() && name.word().to_lowercase().contains("image"))
}
