//! Chooses the sinks of the default conversational route, among all that a result reaches.

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::Field;
use super::schema::{Part, ScenarioSet, get_part};
use super::search::{MAX_CANDIDATE_COUNT, ResultSearch, SinkFact};
use super::sinks::ModelSink;
use super::words::{has_any_word, has_key};
use crate::analysis::{Activation, Fact};
use crate::paths::mentions_mcp;

/// How many sinks of text are ranked.
const MAX_RANKED_COUNT: usize = 16;

pub(super) struct SinkSelection<'p> {
    /// The sinks of the route, and the errors that its files raise.
    pub sinks: Vec<SinkFact<'p>>,
    /// The sinks of other tools that convert a result in their own way, and those under keys that a model may not get.
    pub alternative_sinks: Vec<SinkFact<'p>>,
}

/// Whether `fact` is about text that was taken out of its block, or about encoded blocks.
fn is_converted(fact: &Fact) -> bool {
    get_part(fact) == Part::Text || (get_part(fact) == Part::Blocks && fact.is_text)
}

impl<'p> ResultSearch<'_, 'p> {
    pub(super) fn get_sink_part(&self, found: &SinkFact) -> Part {
        get_part(self.search.get_fact(found.index))
    }

    fn has_text(&self, found: &SinkFact) -> bool {
        found.sink != ModelSink::Throw && Field::Text.get_mask(self.get_sink_part(found)) != ScenarioSet::NONE
    }

    /// The sinks that may end the main route, the likeliest first: one that needs no setting, whose text is taken out
    /// of its block, by the code about MCP, and nearest to the request.
    pub(super) fn rank_sinks(&self) -> Vec<ModelSink<'p>> {
        let mut texts: Vec<_> = self.sinks.iter().filter(|found| self.has_text(found)).collect();
        texts.sort_by_key(|found| (!is_converted(self.search.get_fact(found.index)), found.index));
        let mut texts_by_sink = IndexMap::new();
        texts.into_iter().for_each(|found| _ = texts_by_sink.entry(found.sink).or_insert(found));
        let mut texts: Vec<_> = texts_by_sink.into_values().take(MAX_RANKED_COUNT).collect();
        let is_converted_by_mcp_code = |found: &SinkFact| {
            let mut facts =
                self.collect_slice([found.index].into_iter()).into_iter().map(|index| self.search.get_fact(index));
            facts.any(|fact| is_converted(fact) && mentions_mcp(fact.node.path()))
        };
        texts.sort_by_cached_key(|found| !is_converted_by_mcp_code(found));
        texts.truncate(MAX_CANDIDATE_COUNT);
        let is_default = |found: &&SinkFact<'p>| {
            let function = self.search.get_fact(found.index).node.enclosing_function();
            let activation = function.map(|function| {
                self.detector.reachability.evaluate(function.descendants().next().unwrap_or(function)).upper
            });
            !matches!(activation, Some(Activation::Never | Activation::Setting))
        };
        if texts.len() > 1 && texts.iter().any(|text| text.sink.is_tool()) {
            let default_index = texts.iter().position(is_default).unwrap_or(0);
            texts[..=default_index].rotate_right(1);
        }
        texts.into_iter().map(|found| found.sink).collect()
    }

    /// The sinks that go with `main`: the keys that go with its text, and the messages for other providers.
    pub(super) fn select_sinks(&self, main: ModelSink<'p>) -> SinkSelection<'p> {
        let model = &self.detector.sdks.catalog.results;
        let texts = || self.sinks.iter().filter(|found| self.has_text(found));
        let text_keys: FxHashSet<_> =
            texts().filter(|text| self.get_sink_part(text) != Part::Whole).map(|text| (text.sink, text.key)).collect();
        let is_received = |found: &&SinkFact<'p>| {
            found.key.is_empty()
                || has_key(&model.payload_keys, found.key)
                || matches!(self.get_sink_part(found), Part::IsError | Part::Failure | Part::Data | Part::Image)
                || text_keys.contains(&(found.sink, found.key))
        };
        let (throws, returns): (Vec<&SinkFact>, Vec<_>) =
            self.sinks.iter().partition(|found| found.sink == ModelSink::Throw);
        let mut sinks: Vec<_> = returns.into_iter().filter(is_received).copied().collect();
        if self.detector.encodes_output(main) {
            sinks.extend(self.raw_sinks.iter().filter(|found| found.sink == main));
        }
        let text_sinks: FxHashSet<_> =
            sinks.iter().filter(|found| self.has_text(found)).map(|text| text.sink).collect();
        let is_alternative = |sink| match (sink, main) {
            (ModelSink::Message(_), ModelSink::Message(_)) => false,
            _ => sink != main && text_sinks.contains(&sink),
        };
        let mut alternative_sinks: Vec<_> = sinks.extract_if(.., |found| is_alternative(found.sink)).collect();
        let converting_sinks: FxHashSet<_> = alternative_sinks
            .iter()
            .filter(|found| is_converted(self.search.get_fact(found.index)))
            .map(|found| found.sink)
            .collect();
        alternative_sinks.retain(|found| main.is_tool() && converting_sinks.contains(&found.sink));
        alternative_sinks.extend(self.list_encoding_alternatives(main, &sinks));
        let is_for_model = |found: &SinkFact| has_any_word(found.key, &model.model_key_words);
        let is_payload = |found: &SinkFact| is_for_model(found) || has_key(&model.payload_keys, found.key);
        let has_model_key = sinks.iter().any(|found| self.has_text(found) && is_for_model(found));
        let has_payload_key = sinks.iter().any(|found| self.get_sink_part(found) == Part::Text && is_payload(found));
        let is_beside = |found: &mut SinkFact<'p>| {
            let is_json = matches!(self.get_sink_part(found), Part::Structured | Part::Meta)
                && !self.detector.encodes_output(found.sink);
            !found.key.is_empty() && !is_payload(found) && (has_model_key || (has_payload_key && is_json))
        };
        alternative_sinks.extend(sinks.extract_if(.., is_beside));
        let get_path = |index: usize| self.search.get_fact(index).node.path();
        let paths: FxHashSet<_> =
            self.collect_slice(sinks.iter().map(|found| found.index)).into_iter().map(get_path).collect();
        sinks.extend(throws.into_iter().filter(|found| paths.contains(get_path(found.index))));
        SinkSelection { sinks, alternative_sinks }
    }

    /// The tools with none of `sinks` that return, whole and as JSON, a result which also reaches those.
    fn list_encoding_alternatives(&self, main: ModelSink<'p>, sinks: &[SinkFact<'p>]) -> Vec<SinkFact<'p>> {
        let slice = self.collect_slice(sinks.iter().map(|found| found.index));
        let is_alternative = |raw: &&SinkFact<'p>| {
            main.is_tool()
                && sinks.iter().all(|found| found.sink != raw.sink)
                && self.get_sink_part(raw) == Part::Whole
                && self.detector.encodes_output(raw.sink)
                && self.collect_slice([raw.index].into_iter()).intersection(&slice).any(|index| *index != 0)
        };
        self.raw_sinks.iter().filter(is_alternative).copied().collect()
    }
}
