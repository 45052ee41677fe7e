//! The scenarios in which a test holds, and in which a flow passes an edge.

use std::cell::{LazyCell, RefCell};

use rustc_hash::{FxHashMap, FxHashSet};

use super::predicates::{is_zero, select_by_type};
use super::schema::{AssumptionLevel, Part, ScenarioSet, get_part};
use super::truth::Truth;
use crate::analysis::{Activation, Predecessor, TaintSearch, Value, find_reaching_writes, is_same_key, iter_tests};
use crate::detect::SignalDetector;
use crate::index::Node;
use crate::syntax::ir::Expr;

/// Tests that are nested deeper, through variables and predicates, are undecided.
const MAX_DEPTH: usize = 24;

/// Evaluates guards, given the scenarios in which each fact holds.
pub struct GuardEvaluator<'a, 'p> {
    pub detector: &'a SignalDetector<'a, 'p>,
    pub search: &'a TaintSearch<'a, 'p>,
    pub facts_by_node: FxHashMap<Node<'p>, Vec<usize>>,
    /// The facts at the client's own constructors, by the name of their type or their `type` entry.
    pub facts_by_tag: FxHashMap<&'p str, Vec<usize>>,
    /// The functions that choose between a result's fields. Only their settings are evaluated.
    converters: FxHashSet<Node<'p>>,
    /// By fact index.
    pub masks: Vec<ScenarioSet>,
    /// The guards that any text passes on its way to the model.
    pub assumptions: FxHashMap<Node<'p>, bool>,
    truths: RefCell<FxHashMap<Node<'p>, Truth>>,
    /// By source and target index.
    edge_masks: RefCell<FxHashMap<(usize, usize), ScenarioSet>>,
}

impl<'a, 'p> GuardEvaluator<'a, 'p> {
    pub fn new(detector: &'a SignalDetector<'a, 'p>, search: &'a TaintSearch<'a, 'p>) -> Self {
        let mut facts_by_node: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let facts = search.facts().enumerate().filter(|(_, fact)| get_part(fact) != Part::Failure);
        facts.for_each(|(index, fact)| facts_by_node.entry(fact.node).or_default().push(index));
        let mut facts_by_tag: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (index, fact) in search.facts().enumerate() {
            let mut entries = fact.node.items().filter_map(Node::entry);
            let tag = entries.find(|(key, _)| key.word() == "type").and_then(|(_, value)| value.text());
            for tag in tag.into_iter().chain(fact.node.callee().map(Node::word)) {
                facts_by_tag.entry(tag).or_default().push(index);
            }
        }
        let choices = search.facts().filter(|fact| {
            fact.path.is_empty()
                && !fact.is_text
                && matches!(get_part(fact), Part::Structured | Part::Meta | Part::Data | Part::Image | Part::Audience)
        });
        Self {
            detector,
            search,
            facts_by_node,
            facts_by_tag,
            converters: choices.filter_map(|fact| fact.node.enclosing_function()).collect(),
            masks: search.facts().map(|fact| get_part(fact).get_presence()).collect(),
            assumptions: FxHashMap::default(),
            truths: RefCell::default(),
            edge_masks: RefCell::default(),
        }
    }

    pub fn set_masks(&mut self, masks: Vec<ScenarioSet>) {
        self.masks = masks;
        self.truths.get_mut().clear();
        self.edge_masks.get_mut().clear();
    }

    /// The scenarios in which `edge` makes the fact at `target` hold, if the facts hold in `masks`.
    pub fn evaluate_flow(&self, masks: &[ScenarioSet], edge: Predecessor, target: usize) -> ScenarioSet {
        let levels =
            ScenarioSet::from_level(if edge.is_guess { AssumptionLevel::Unrefuted } else { AssumptionLevel::Proved });
        let mask = masks[edge.source] & masks[edge.argument.unwrap_or(edge.source)] & levels;
        if mask == ScenarioSet::NONE {
            return mask;
        }
        let mut edge_masks = self.edge_masks.borrow_mut();
        mask & *edge_masks.entry((edge.source, target)).or_insert_with(|| self.evaluate_edge(edge.source, target))
    }

    /// The scenarios whose guards let the fact at `source` flow to the one at `target`.
    fn evaluate_edge(&self, source: usize, target: usize) -> ScenarioSet {
        let (from, fact) = (self.search.get_fact(source).node, self.search.get_fact(target));
        let (node, builtins) = (fact.node, self.detector.analysis.builtins);
        let is_block = get_part(fact) == Part::Blocks && fact.path.is_empty();
        let receiver = node.callee().and_then(Node::receiver);
        let own = match node.expr() {
            Expr::Coalesce(left, _) if *left != from.id => self.get_absence(node.with_id(*left)),
            Expr::Cast(_, ty) if is_block => select_by_type(node.with_id(*ty)),
            Expr::Call { .. } if builtins.default_methods.matches_call(node) && receiver != Some(from) => {
                receiver.map_or(ScenarioSet::ALL, |receiver| self.get_absence(receiver))
            }
            Expr::Call { .. } if builtins.callback_methods.matches_call(node) && receiver == Some(from) => {
                self.evaluate_callback(node, 0).map_or(ScenarioSet::ALL, |truth| truth.when_true)
            }
            Expr::Call { types: Some(types), .. } if is_block => select_by_type(node.with_id(*types)),
            Expr::Name(..) => self.evaluate_overwrites(from, node),
            _ => ScenarioSet::ALL,
        };
        own & get_part(fact).get_presence() & self.evaluate_path(node, 0)
    }

    /// The scenarios in which control reaches `node` once its function runs.
    pub fn evaluate_path(&self, node: Node<'p>, depth: usize) -> ScenarioSet {
        iter_tests(node).fold(ScenarioSet::ALL, |mask, (test, holds)| mask & self.evaluate(test, depth).get_mask(holds))
    }

    /// The scenarios in which no later write replaces the value that `read` has from `source`.
    fn evaluate_overwrites(&self, source: Node<'p>, read: Node<'p>) -> ScenarioSet {
        let own_write = source.parent().filter(|write| write.path() == read.path());
        let is_replacement = |write: &Node<'p>| {
            own_write.is_some_and(|own| own.position() < write.position() && write.position() < read.position())
                && write.enclosing_function() == read.enclosing_function()
                && write.as_write().is_some_and(|write| !write.is_update)
                && write.written_value().is_some_and(|value| value != source)
        };
        let shared_guards: LazyCell<FxHashSet<_>, _> =
            LazyCell::new(|| read.iter_guards().map(|(index, _)| index).collect());
        let writes = read.variable_writes().filter(is_replacement);
        writes.fold(ScenarioSet::ALL, |mask, write| {
            let own = write.iter_guards().take_while(|(index, _)| !shared_guards.contains(index));
            let avoidances = own.map(|(_, guard)| {
                guard.test.map_or(ScenarioSet::ALL, |test| self.evaluate(write.with_id(test), 0).get_mask(!guard.holds))
            });
            mask & avoidances.reduce(|left, right| left | right).unwrap_or(ScenarioSet::ALL)
        })
    }

    pub fn evaluate(&self, test: Node<'p>, depth: usize) -> Truth {
        if let Some(known) = self.truths.borrow().get(&test) {
            return *known;
        }
        let truth = if depth > MAX_DEPTH { Truth::undecided() } else { self.evaluate_uncached(test, depth + 1) };
        let truth = match self.assumptions.get(&test) {
            Some(holds) => Truth::new(truth.get_mask(*holds).with_level_everywhere(AssumptionLevel::Configured))
                .negate_unless(*holds),
            None => truth,
        };
        self.truths.borrow_mut().insert(test, truth);
        truth
    }

    fn evaluate_uncached(&self, test: Node<'p>, depth: usize) -> Truth {
        let operand = |id: &u32| self.evaluate(test.with_id(*id), depth);
        let decided = match test.expr() {
            Expr::Bool(value) => Some(Truth::from_bool(*value)),
            Expr::Null => Some(Truth::from_bool(false)),
            Expr::Not(inner) => Some(!operand(inner)),
            Expr::And(left, right) => Some(self.evaluate_conjunction(test.with_id(*left), test.with_id(*right), depth)),
            Expr::Or(left, right) | Expr::Coalesce(left, right) => Some(operand(left).or(operand(right))),
            Expr::Reaches(exit) => {
                let shared_tests: FxHashSet<_> = iter_tests(test).collect();
                let own = iter_tests(test.with_id(*exit)).filter(|own| !shared_tests.contains(own));
                own.map(|(inner, holds)| self.evaluate(inner, depth).negate_unless(holds)).reduce(Truth::and)
            }
            Expr::Equals(left, right) => {
                let (left, right) = (test.with_id(*left), test.with_id(*right));
                self.evaluate_equality(left, right).or_else(|| self.evaluate_equality(right, left))
            }
            Expr::In(item, container) => self.evaluate_membership(test.with_id(*item), test.with_id(*container)),
            Expr::InstanceOf(subject, types) => self.evaluate_type(test.with_id(*subject), test.with_ids(types)),
            Expr::Opaque(operands) => match operands[..] {
                // The IR keeps no operator. A length is compared with 0 by `>`.
                [length, zero] if is_zero(test.with_id(zero)) => self.get_length_truth(test.with_id(length)),
                // No scenario fixes a size.
                [_, _] if self.facts_by_node.contains_key(&test) => Some(Truth::EITHER),
                _ => None,
            },
            Expr::Call { .. } => self.evaluate_call(test, depth),
            // The records of other calls have no error, whatever text one of them may have there.
            Expr::Member(_, name) if is_same_key(name, "error") && self.get_raw_part(test) == Some(Part::Text) => {
                self.get_truth(test).map(|truth| Truth { when_true: truth.when_true, when_false: ScenarioSet::ALL })
            }
            _ => self.evaluate_stored_test(test, depth).or_else(|| self.get_length_truth(test)),
        };
        decided.or_else(|| self.get_truth(test)).unwrap_or_else(|| self.evaluate_setting(test))
    }

    /// A run-time switch beside a test of `structuredContent` chooses between fields, so neither outcome is proved.
    fn evaluate_conjunction(&self, left: Node<'p>, right: Node<'p>, depth: usize) -> Truth {
        let evaluate = |own: Node<'p>, other: Node<'p>| match self.evaluate(own, depth) {
            Truth::EITHER
                if self.collect_parts(own).is_empty() && self.collect_parts(other).contains(&Part::Structured) =>
            {
                Truth::undecided()
            }
            truth => truth,
        };
        evaluate(left, right).and(evaluate(right, left))
    }

    /// A variable that holds the outcome of a test.
    fn evaluate_stored_test(&self, name: Node<'p>, depth: usize) -> Option<Truth> {
        let writes = find_reaching_writes(name);
        let [write] = writes[..] else { return self.evaluate_flag(name, &writes, depth) };
        let value = write.written_value().filter(|_| write.enclosing_function().is_some())?;
        let is_test = matches!(
            value.expr(),
            Expr::Not(_) | Expr::And(..) | Expr::Or(..) | Expr::Equals(..) | Expr::In(..) | Expr::InstanceOf(..)
        ) || (matches!(value.expr(), Expr::Opaque(_) | Expr::Call { .. })
            && self.get_truth(name).is_none());
        is_test.then(|| self.evaluate(value, depth))
    }

    /// A local variable that starts as false, and that branches set to true or to its disjunction with a test.
    fn evaluate_flag(&self, name: Node<'p>, writes: &[Node<'p>], depth: usize) -> Option<Truth> {
        let get_value = |write: &Node<'p>| {
            write.written_value().filter(|_| write.enclosing_function() == name.enclosing_function())
        };
        let (first, later) = writes.split_first()?;
        get_value(first).filter(|value| matches!(value.expr(), Expr::Bool(false)))?;
        let shared_tests: FxHashSet<_> = iter_tests(name).collect();
        let evaluate_write = |write: &Node<'p>| {
            let value = get_value(write)?;
            let operand = match value.expr() {
                Expr::Bool(true) => None,
                Expr::Or(own, test) if value.with_id(*own).word() == name.word() => Some((value.with_id(*test), true)),
                _ => return None,
            };
            let tests = iter_tests(*write).filter(|own| !shared_tests.contains(own)).chain(operand);
            let truths = tests.map(|(test, holds)| self.evaluate(test, depth).negate_unless(holds));
            Some(truths.reduce(Truth::and).unwrap_or(Truth::EITHER))
        };
        later.iter().map(evaluate_write).collect::<Option<Vec<_>>>()?.into_iter().reduce(Truth::or)
    }

    fn evaluate_setting(&self, test: Node<'p>) -> Truth {
        let is_on_result = |node: Node<'p>| {
            std::iter::successors(Some(node), |node| node.receiver().or(node.callee()))
                .any(|node| self.facts_by_node.contains_key(&node))
        };
        if test.enclosing_function().is_none_or(|function| !self.converters.contains(&function))
            || test.children().chain([test]).any(is_on_result)
        {
            return Truth::EITHER;
        }
        let get_mask = |holds| {
            let reachability = self.detector.conditions().evaluate_condition(test, holds);
            match (reachability.lower, reachability.upper) {
                (Activation::Default | Activation::SomeEntryPoints, _) => ScenarioSet::ALL,
                (_, Activation::Default) => ScenarioSet::from_level(AssumptionLevel::Unrefuted),
                _ => ScenarioSet::from_level(AssumptionLevel::Configured),
            }
        };
        // A mode that is chosen at run time says nothing of the default route.
        let is_mode =
            matches!(test.expr(), Expr::Equals(..)) && test.children().any(|operand| self.is_variant(operand, test));
        let truth = Truth { when_true: get_mask(true), when_false: get_mask(false) };
        match truth {
            Truth::EITHER if is_mode => Truth::unlikely(),
            truth => truth,
        }
    }

    /// Whether `operand` of `test` names a variant of one of the program's enums.
    fn is_variant(&self, operand: Node<'p>, test: Node<'p>) -> bool {
        let is_enum = |owner: Node<'p>| {
            self.detector.analysis.points_to().get_values(owner).iter().any(|value| matches!(value, Value::Class(_)))
        };
        // A case that names a variant without its enum is a member of the subject.
        operand.receiver().is_some_and(|owner| is_enum(owner) || test.children().any(|subject| subject == owner))
    }

    /// Whether `node` holds anything of the result. `None` if no fact is there.
    pub fn get_truth(&self, node: Node<'p>) -> Option<Truth> {
        let masks = self.facts_by_node.get(&node)?.iter().map(|index| self.masks[*index]);
        masks.reduce(|left, right| left | right).map(Truth::new)
    }

    pub fn get_length_truth(&self, length: Node<'p>) -> Option<Truth> {
        let member = length.callee().unwrap_or(length);
        let is_length = self.detector.analysis.builtins.length_members.contains(member.word());
        let container = member.receiver().filter(|_| is_length)?;
        // `Object.keys(x)` is as empty as `x`.
        self.get_truth(container).or_else(|| self.get_truth(container.items().next()?))
    }

    /// The scenarios in which `node` may be null.
    fn get_absence(&self, node: Node<'p>) -> ScenarioSet {
        self.get_presence(node).map_or(ScenarioSet::ALL, |truth| truth.when_false)
    }

    /// Whether `node` is not null.
    pub fn get_presence(&self, node: Node<'p>) -> Option<Truth> {
        match self.get_raw_part(node) {
            Some(Part::IsError) => {
                self.get_truth(node).map(|truth| Truth { when_true: ScenarioSet::ALL, when_false: truth.when_false })
            }
            Some(Part::Blocks) if self.is_content_list(node) => Some(Truth::from_bool(true)),
            _ => self.get_truth(node),
        }
    }

    /// Whether `blocks` is the `content` list, which every result has, and not one of its elements.
    fn is_content_list(&self, blocks: Node<'p>) -> bool {
        let element_methods = &self.detector.analysis.builtins.element_methods;
        let get_operand =
            |call: &Node<'p>| call.callee().filter(|method| !element_methods.matches(*method))?.receiver();
        let mut keys =
            std::iter::successors(Some(blocks), get_operand).flat_map(|node| node.items().take(1).chain([node]));
        keys.any(|key| is_same_key(key.word(), "content"))
    }

    /// The part that `node` is, unconverted. The whole result, or a copy of its members, takes precedence.
    pub fn get_raw_part(&self, node: Node<'p>) -> Option<Part> {
        let get_raw_part = |index: &usize| match self.search.get_fact(*index) {
            fact if fact.is_text => None,
            fact if fact.path.is_empty() => Some(fact.part),
            fact => (fact.path[..] == ["content"] && get_part(fact) == Part::Blocks).then_some(Part::Whole as u8),
        };
        self.facts_by_node.get(&node)?.iter().filter_map(get_raw_part).min().map(Part::from_index)
    }
}
