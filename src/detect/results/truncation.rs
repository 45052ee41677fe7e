//! The limit at which a result's text is truncated on its way to the model.

use super::guards::GuardEvaluator;
use super::schema::{AssumptionLevel, Part, Scenario, get_part};
use super::search::ResultSearch;
use super::words::has_any_word;
use crate::analysis::get_constant_value;
use crate::index::Node;
use crate::syntax::ir::Expr;

#[derive(Clone, Copy)]
pub struct Truncation<'p> {
    pub call: Node<'p>,
    /// The number as the source spells it, in the unit of `call`.
    pub limit: &'p str,
}

impl<'p> ResultSearch<'_, 'p> {
    /// The truncation of the text that reaches the fact at `target`, if exactly one has a constant limit.
    pub(super) fn find_truncation(&self, guards: &GuardEvaluator<'_, 'p>, target: usize) -> Option<Truncation<'p>> {
        let (builtins, model) = (self.detector.analysis.builtins, &self.detector.sdks.catalog.results);
        let get_truncation = |index: usize| {
            let fact = self.search.get_fact(index);
            let callee = fact.node.callee().filter(|_| get_part(fact) == Part::Text && fact.path.is_empty())?;
            let is_truncating =
                builtins.truncating_functions.matches(callee) || has_any_word(callee.word(), &model.truncation_words);
            let mut limits =
                fact.node.items().filter(|_| is_truncating).filter_map(find_number).filter(|limit| *limit != "0");
            let limit =
                limits.next().filter(|limit| limits.next().is_none() && limit.len() >= MIN_LIMIT_DIGIT_COUNT)?;
            guards.masks[index]
                .contains(AssumptionLevel::Proved, Scenario::Text)
                .then_some(Truncation { call: fact.node, limit })
        };
        let mut truncations: Vec<_> =
            self.collect_slice([target].into_iter()).into_iter().filter_map(get_truncation).collect();
        truncations.sort_by_key(|truncation| (truncation.call.path(), truncation.call.position()));
        truncations.first().copied().filter(|first| truncations.iter().all(|other| other.limit == first.limit))
    }
}

/// A shorter number is an offset, or the length of a title or a preview.
const MIN_LIMIT_DIGIT_COUNT: usize = 4;

/// The digits of `value`, a number or a variable that is assigned one once.
fn find_number(value: Node<'_>) -> Option<&str> {
    let value = get_constant_value(value.entry().map_or(value, |(_, value)| value));
    if let Expr::Number(digits) = value.expr() { Some(digits) } else { None }
}
