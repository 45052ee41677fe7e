//! The scenarios in which a comparison, a type test or a call on a part of a result holds.

use std::ops::Not;

use rustc_hash::FxHashMap;

use super::guards::GuardEvaluator;
use super::schema::{Part, ScenarioSet, get_part};
use super::truth::Truth;
use super::words::has_any_word;
use crate::analysis::{Schema, get_constant_value};
use crate::index::Node;
use crate::syntax::ir::Expr;

impl<'p> GuardEvaluator<'_, 'p> {
    pub fn evaluate_equality(&self, subject: Node<'p>, other: Node<'p>) -> Option<Truth> {
        let part = self.get_raw_part(subject);
        match other.expr() {
            Expr::Null => self.get_presence(subject).map(Truth::not),
            _ if is_zero(other) => self.get_length_truth(subject).map(Truth::not),
            Expr::Bool(value) => self.get_truth(subject).map(|truth| truth.negate_unless(*value)),
            Expr::StringLiteral(text) if text.is_empty() => self.get_truth(subject).map(Truth::not),
            _ if part == Some(Part::IsError) && other.word().eq_ignore_ascii_case("true") => self.get_truth(subject),
            _ if part == Some(Part::BlockType) => {
                let values = self.detector.analysis.points_to().get_values(other);
                let name = values.iter().find_map(|value| value.as_str()).unwrap_or(other.word());
                let block = subject.receiver().or_else(|| subject.callee()?.receiver());
                Some(self.test_block(block.unwrap_or(subject), get_block_mask(name).unwrap_or(ScenarioSet::NONE)))
            }
            // The analysis counts no blocks.
            Expr::Opaque(_) | Expr::Call { .. } if self.get_length_truth(subject).is_some() => Some(Truth::undecided()),
            Expr::StringLiteral(tag) if subject.word() == "type" && part.is_none() => {
                self.test_tag(subject.receiver()?, tag)
            }
            _ => None,
        }
    }

    /// Whether `value`, which the client built around parts of the result, came from a constructor with `tag`.
    fn test_tag(&self, value: Node<'p>, tag: &str) -> Option<Truth> {
        let mut tagged_masks: FxHashMap<_, ScenarioSet> = FxHashMap::default();
        for index in self.facts_by_tag.get(tag)? {
            let mask = tagged_masks.entry(self.search.get_fact(*index).part).or_default();
            *mask = *mask | self.masks[*index];
        }
        if get_block_mask(tag) == Some(Part::Text.get_presence()) {
            tagged_masks.insert(Part::Text as u8, ScenarioSet::ALL);
        }
        let test_fact = |index: &usize| {
            let tagged = tagged_masks.get(&self.search.get_fact(*index).part).copied().unwrap_or_default();
            Truth { when_true: self.masks[*index] & tagged, when_false: self.masks[*index] & tagged.complement() }
        };
        let truth = self.facts_by_node.get(&value)?.iter().map(test_fact).reduce(Truth::merge)?;
        // A value with no part of the result, such as a placeholder, may have any tag.
        let absence = self.get_truth(value)?.when_false;
        Some(truth.merge(Truth { when_true: absence, when_false: absence }))
    }

    /// Whether `block` has the type of the scenarios in `mask`. A text block that the client built may be there too.
    fn test_block(&self, block: Node<'p>, mask: ScenarioSet) -> Truth {
        let is_built = |index: &&usize| get_part(self.search.get_fact(**index)) == Part::Structured;
        let facts = self.facts_by_node.get(&block).into_iter().flatten().filter(is_built);
        let built = facts.fold(ScenarioSet::NONE, |mask, index| mask | self.masks[*index]);
        Truth::new(mask).merge(if mask == Part::Text.get_presence() {
            Truth { when_true: built, when_false: ScenarioSet::NONE }
        } else {
            Truth { when_true: ScenarioSet::NONE, when_false: built }
        })
    }

    /// Whether `value` is a list. A helper's parameter may be the blocks in one call, and the result in another.
    fn test_list(&self, value: Node<'p>) -> Option<Truth> {
        let part = self.get_raw_part(value)?;
        let is_list = |index: &&usize| {
            let fact = self.search.get_fact(**index);
            get_part(fact) == Part::Blocks && fact.path.is_empty() && !fact.is_text
        };
        let lists = self.facts_by_node[&value]
            .iter()
            .filter(is_list)
            .fold(ScenarioSet::NONE, |mask, index| mask | self.masks[*index]);
        Some(if part == Part::Blocks {
            Truth::from_bool(true)
        } else {
            Truth { when_true: lists, when_false: ScenarioSet::ALL }
        })
    }

    fn is_raw_object(&self, value: Node<'p>) -> bool {
        matches!(self.get_raw_part(value), Some(Part::Whole | Part::Blocks))
    }

    /// The parts that `node` and its operands hold.
    pub fn collect_parts(&self, node: Node<'p>) -> Vec<Part> {
        let (mut parts, mut pending) = (Vec::new(), vec![node]);
        while let Some(node) = pending.pop() {
            let facts = self.facts_by_node.get(&node).into_iter().flatten();
            parts.extend(facts.map(|index| get_part(self.search.get_fact(*index))));
            pending.extend(node.children());
        }
        parts
    }

    pub fn evaluate_membership(&self, item: Node<'p>, container: Node<'p>) -> Option<Truth> {
        if self.get_raw_part(item) == Some(Part::BlockType) {
            let options = list_options(container).into_iter().filter_map(|option| self.evaluate_equality(item, option));
            return Some(options.reduce(Truth::or).unwrap_or_else(Truth::undecided));
        }
        let (part, schema) = (self.get_raw_part(container)? as u8, &self.detector.sdks.catalog.results);
        let member = schema.get_member(part, item.text()?).map_or(Part::Absent, Part::from_index);
        Some(Truth::new(if member == Part::Blocks { ScenarioSet::ALL } else { member.get_presence() }))
    }

    pub fn evaluate_type(&self, subject: Node<'p>, types: impl Iterator<Item = Node<'p>>) -> Option<Truth> {
        let (model, builtins) = (&self.detector.sdks.catalog.results, self.detector.analysis.builtins);
        let (presence, part) = (self.get_presence(subject)?, self.get_raw_part(subject));
        let test = |name: &str| {
            let lower = name.to_lowercase();
            let is_string = lower == "string" || builtins.string_types.contains(name);
            match part {
                _ if model.failure_variants.contains(name) => Truth::from_bool(false),
                _ if model.success_variants.contains(name) => Truth::from_bool(true),
                None => self.test_tag(subject, name).unwrap_or(Truth::EITHER),
                Some(Part::Text | Part::BlockType) if is_string => presence,
                Some(Part::Whole | Part::Blocks | Part::Structured | Part::Meta)
                    if model.object_types.contains(&lower) =>
                {
                    presence
                }
                Some(Part::Blocks) if model.list_types.contains(&lower) => presence,
                Some(Part::Whole | Part::Blocks | Part::Structured | Part::Meta)
                    if is_string || model.list_types.contains(&lower) || model.scalar_types.contains(&lower) =>
                {
                    Truth::from_bool(false)
                }
                Some(Part::Blocks) => {
                    get_block_mask(name).map_or_else(Truth::undecided, |mask| self.test_block(subject, mask))
                }
                Some(Part::Whole) if lower.contains("calltoolresult") => presence,
                Some(Part::Whole) if has_any_word(name, &model.failure_words) => Truth::from_bool(false),
                Some(Part::Whole) if self.facts_by_tag.contains_key(name) => Truth::EITHER,
                Some(Part::Whole) => Truth::unlikely(),
                _ => Truth::EITHER,
            }
        };
        let test_pattern = |pattern: Node<'p>| match pattern.callee().unwrap_or(pattern).expr() {
            Expr::Bool(_) => self.evaluate_equality(subject, pattern),
            Expr::StringLiteral(tag) if get_block_mask(tag).is_some() => self.evaluate_equality(subject, pattern),
            // A variant of an enum of blocks that is named for no type of block holds no plain text.
            Expr::Member(owner, name)
                if matches!(part, None | Some(Part::Blocks))
                    && get_block_mask(name).is_none()
                    && has_any_word(pattern.with_id(*owner).word(), &model.block_words) =>
            {
                let is_text =
                    |index: &&usize| matches!(get_part(self.search.get_fact(**index)), Part::Text | Part::Blocks);
                let others = self.facts_by_node.get(&subject)?.iter().filter(|index| !is_text(index));
                Some(Truth {
                    when_true: others.fold(ScenarioSet::NONE, |mask, index| mask | self.masks[*index]),
                    when_false: ScenarioSet::ALL,
                })
            }
            _ => list_type_names(pattern).into_iter().map(test).reduce(Truth::or),
        };
        types.filter_map(test_pattern).reduce(Truth::or)
    }

    pub fn evaluate_call(&self, call: Node<'p>, depth: usize) -> Option<Truth> {
        let (builtins, callee) = (self.detector.analysis.builtins, call.callee()?);
        let (model, name, argument) = (&self.detector.sdks.catalog.results, callee.word(), call.items().next());
        let receiver = callee.receiver().filter(|receiver| self.facts_by_node.contains_key(receiver));
        match (receiver, argument) {
            (Some(receiver), None) if builtins.presence_methods.contains(name) => self.get_presence(receiver),
            (Some(receiver), None) if builtins.absence_methods.contains(name) || model.null_tests.contains(name) => {
                self.get_presence(receiver).map(Truth::not)
            }
            (Some(receiver), None) if builtins.empty_methods.contains(name) => self.get_truth(receiver).map(Truth::not),
            (Some(receiver), _) if model.any_tests.contains(name) => Some(
                self.get_truth(receiver)?.and(self.evaluate_callback(call, depth).unwrap_or(Truth::from_bool(true))),
            ),
            (Some(receiver), _) if model.all_tests.contains(name) => {
                Some((!self.get_truth(receiver)?).or(self.evaluate_callback(call, depth)?))
            }
            (Some(receiver), Some(key)) if model.key_tests.contains(name) => self.evaluate_membership(key, receiver),
            (Some(receiver), Some(prefix)) if self.get_raw_part(receiver) == Some(Part::MimeType) => {
                get_block_mask(prefix.text()?).map(Truth::new)
            }
            (None, Some(tag))
                if model.element_tests.contains(name) && self.get_raw_part(tag) == Some(Part::BlockType) =>
            {
                self.evaluate_membership(tag, callee.receiver()?)
            }
            (None, Some(value)) if model.list_tests.contains(name) => self.test_list(value),
            (None, Some(value)) if model.object_tests.contains(name) && self.is_raw_object(value) => {
                self.get_presence(value)
            }
            (None, Some(value)) if model.blank_tests.contains(name) => self.get_truth(value).map(Truth::not),
            (None, Some(value)) if model.truth_tests.contains(name) => Some(self.evaluate(value, depth)),
            (None, Some(list)) if model.any_tests.contains(name) || model.all_tests.contains(name) => {
                let parts = self.collect_parts(list);
                if !parts.is_empty() && parts.iter().all(|part| part.get_presence() == ScenarioSet::NONE) {
                    return Some(Truth::from_bool(model.all_tests.contains(name)));
                }
                list.items().map(|item| self.evaluate(item, depth)).reduce(Truth::or).or_else(|| self.get_truth(list))
            }
            _ if receiver.is_none() && !call.items().any(|item| self.facts_by_node.contains_key(&item)) => None,
            // A function of several values, such as a deep comparison, depends on more than their presence.
            (None, Some(_))
                if self.facts_by_node.contains_key(&call)
                    && call.items().filter(|item| self.facts_by_node.contains_key(item)).count() > 1
                    && self.detector.analysis.call_graph().get_callees(call).is_empty() =>
            {
                Some(Truth::EITHER)
            }
            _ if self.facts_by_node.contains_key(&call) => None,
            _ => {
                let callees = self.detector.analysis.call_graph().get_callees(call);
                callees.into_iter().filter_map(|function| self.evaluate_results(function, depth)).reduce(Truth::merge)
            }
        }
    }

    /// What the last argument of `call`, a predicate, returns.
    pub fn evaluate_callback(&self, call: Node<'p>, depth: usize) -> Option<Truth> {
        let values = self.detector.analysis.points_to().get_values(call.items().next_back()?);
        let functions = values.iter().filter_map(|value| value.as_function());
        functions.filter_map(|function| self.evaluate_results(function, depth)).reduce(Truth::merge)
    }

    fn evaluate_results(&self, function: Node<'p>, depth: usize) -> Option<Truth> {
        let results = function.returns().flat_map(list_alternatives);
        let evaluate = |result: Node<'p>| {
            let (truth, path) = (self.evaluate(result, depth), self.evaluate_path(result, depth));
            Truth { when_true: truth.when_true & path, when_false: truth.when_false & path }
        };
        results.map(evaluate).reduce(Truth::merge)
    }
}

pub fn is_zero(node: Node) -> bool {
    matches!(node.expr(), Expr::Number(digits) if &**digits == "0")
}

/// The elements of `collection`: a literal, a constructor's call, or a variable that is assigned one of those once.
fn list_options(collection: Node<'_>) -> Vec<Node<'_>> {
    let items: Vec<_> = get_constant_value(collection).items().collect();
    match items[..] {
        [literal] if matches!(literal.expr(), Expr::List(_)) => literal.items().collect(),
        _ => items,
    }
}

fn list_alternatives(value: Node<'_>) -> Vec<Node<'_>> {
    match value.expr() {
        Expr::Conditional(_) | Expr::Return(Some(_)) => value.children().flat_map(list_alternatives).collect(),
        _ => vec![value],
    }
}

fn list_type_names(ty: Node<'_>) -> Vec<&str> {
    let ty = ty.callee().unwrap_or(ty);
    if ty.word().is_empty() { ty.children().flat_map(list_type_names).collect() } else { vec![ty.word()] }
}

/// The scenarios whose blocks a cast or a filter to `ty` keeps.
pub fn select_by_type(ty: Node) -> ScenarioSet {
    let masks = list_type_names(ty).into_iter().map(|name| get_block_mask(name).unwrap_or(ScenarioSet::ALL));
    masks.reduce(|left, right| left | right).unwrap_or(ScenarioSet::ALL)
}

/// The scenarios whose blocks have the type that `name` stands for, if it stands for one.
fn get_block_mask(name: &str) -> Option<ScenarioSet> {
    let name = name.to_lowercase();
    let types = [("resource", Part::Absent), ("text", Part::Text), ("image", Part::Image), ("audio", Part::Audio)];
    types.into_iter().find(|(word, _)| name.contains(word)).map(|(_, part)| part.get_presence())
}
