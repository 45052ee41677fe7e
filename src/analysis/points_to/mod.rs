//! The values that an expression may have: a backward traversal of the value flow graph, which is built on demand.
//!
//! The traversal evaluates no guard. It labels each edge with a [`Gate`], which `conditions` evaluates when asked.

mod calls;
mod expressions;
mod members;
mod settings;

use std::ops::ControlFlow;
use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Analysis;
use super::bounds::{Activation, Gap, GapKind};
use super::call_graph::CALL_OPERATOR;
use super::call_graph::{Reference, Resolution};
use super::fixpoint::QueryTable;
use super::graph::FlowGraph;
use super::models::LibraryModel;
use super::value::{ContextId, Contexts, Value, ValueSet};
use crate::index::Node;
use crate::syntax::ir::Expr;

/// A longer access path comes from walking a recursive data structure, which is run-time data.
const MAX_ACCESS_COUNT: usize = 4;
/// An expression that one traversal reaches with more paths and contexts is in a generic helper, such as a deep copy.
const MAX_VARIANT_COUNT: u8 = 4;

/// What a traversal is for, which decides when a type annotation ends it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The classes, functions and modules that a value may be. An annotation answers first.
    Types,
    /// The expressions that create the value, absence and settings included.
    Origins,
    /// As `Origins`, for a guard that compares strings, so a parameter of any type is run-time input.
    Comparison,
    /// As `Comparison`, but only presence and truth matter, so a value that its type makes present is run-time input.
    Presence,
}

/// An operation that is still to be applied to the values that are found.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Step<'p> {
    /// Reads a field at `node`. An interface may give its `declaration`.
    Field {
        name: &'p str,
        node: Node<'p>,
        declaration: Option<Node<'p>>,
    },
    /// Reads a field, or an argument of the call that built the value. An omitted one is null.
    Argument(&'p str),
    Element,
    /// Keeps the values that can have this truth value.
    Truth(bool),
    NonNull,
    /// Keeps non-null values. The key has a fixed default, so run-time input under it is a setting.
    Defaulted(Node<'p>),
    /// Keeps every value. The field is an optional flag, so run-time input under the same key is a setting.
    Flag(Node<'p>),
}

impl Step<'_> {
    fn is_access(&self) -> bool {
        matches!(self, Self::Field { .. } | Self::Argument(_) | Self::Element)
    }
}

/// The last step is applied first.
pub type AccessPath<'p> = SmallVec<Step<'p>, 2>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum ValueSource<'p> {
    Expression(Node<'p>, ContextId),
    Value(Value<'p>),
    /// A member of a class, whichever instance holds it, and whether it is called.
    Member(Node<'p>, &'p str, bool),
    /// The writes to a field from outside its class.
    ExternalWrites(Node<'p>, &'p str),
    /// The arguments for a parameter, from the candidate file at `file_index` on.
    Arguments {
        parameter: Node<'p>,
        file_index: usize,
        call_count: usize,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Vertex<'p> {
    pub source: ValueSource<'p>,
    pub path: AccessPath<'p>,
}

impl<'p> Vertex<'p> {
    pub fn new(node: Node<'p>, context: ContextId) -> Self {
        Self { source: ValueSource::Expression(node, context), path: AccessPath::new() }
    }

    /// The value at the dotted `path` of the arguments of `call`. A number is a position.
    pub fn from_argument(call: Node<'p>, path: &'p str) -> Self {
        Self::from_member(Value::External("".into(), Some((call, ContextId::NONE))), path)
    }

    /// The value at the dotted `path` of `value`.
    pub fn from_member(value: Value<'p>, path: &'p str) -> Self {
        Self { source: ValueSource::Value(value), path: AccessPath::new() }.with_path(path)
    }

    /// Appends the dotted `path`.
    pub fn with_path(mut self, path: &'p str) -> Self {
        let steps = path.rsplit('.').filter(|name| !name.is_empty());
        let steps = steps.map(|name| if name == "*" { Step::Element } else { Step::Argument(name) });
        self.path = steps.chain(self.path.iter().copied()).collect();
        self
    }

    pub(super) fn as_expression(&self) -> Option<Node<'p>> {
        if let ValueSource::Expression(node, _) = self.source { Some(node) } else { None }
    }

    fn as_origin(&self) -> Option<&Value<'p>> {
        if let (ValueSource::Value(value), true) = (&self.source, self.path.is_empty()) { Some(value) } else { None }
    }
}

impl<'p> From<Node<'p>> for Vertex<'p> {
    fn from(node: Node<'p>) -> Self {
        Self::new(node, ContextId::NONE)
    }
}

/// What it takes for a value to pass along an edge.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Gate<'p> {
    Open,
    /// The path condition of the node holds.
    Local(Node<'p>, ContextId),
    /// The same, and shipped code runs its function.
    Remote(Node<'p>),
    /// The test has this truth value.
    Test(Node<'p>, bool, ContextId),
    /// The first expression equals the second.
    Equal(Node<'p>, Node<'p>, ContextId),
    /// The expression is null.
    Null(Node<'p>, ContextId),
    Fixed(Activation, Node<'p>),
    /// An application sets an option that the code passes on without naming it.
    Option,
    /// The edge is a guess.
    Guess(Gap<'p>),
}

impl<'p> From<Reference<'p>> for Gate<'p> {
    fn from(reference: Reference<'p>) -> Self {
        if let Resolution::Guess(gap) = reference.resolution { Self::Guess(gap) } else { Self::Remote(reference.node) }
    }
}

/// The explored part of the value flow graph.
pub struct Trace<'p> {
    pub graph: FlowGraph<Vertex<'p>, Gate<'p>>,
    origin_indices: Vec<usize>,
    /// The first vertex at which a limit dropped a branch.
    truncated_index: Option<usize>,
}

impl<'p> Trace<'p> {
    /// Each value that was found, with the index of its vertex.
    pub fn origins(&self) -> impl Iterator<Item = (usize, &Value<'p>)> {
        self.origin_indices.iter().filter_map(|index| Some((*index, self.graph.vertices()[*index].as_origin()?)))
    }

    pub fn values(&self) -> impl Iterator<Item = &Value<'p>> {
        self.origins().map(|(_, value)| value)
    }

    /// Whether a limit dropped a branch, so that the values refute nothing.
    pub fn is_truncated(&self) -> bool {
        self.truncated_index.is_some()
    }

    /// Whether the values are in the elements of a container in a field, whose contents change at run time.
    pub fn reads_stored_element(&self) -> bool {
        let is_element =
            |vertex: &Vertex| matches!(vertex.source, ValueSource::Member(..)) && vertex.path.contains(&Step::Element);
        self.graph.vertices().iter().any(is_element)
    }

    /// Adds run-time input for a dropped branch if no origin was found, and returns that origin's index.
    fn widen_if_empty(&mut self) -> Option<usize> {
        let index = self.truncated_index?;
        let input = Vertex::from_member(Value::RuntimeInput, "");
        self.origin_indices.is_empty().then(|| self.graph.add_edge(index, input, Gate::Open).0)
    }

    /// The expressions that the values pass through.
    pub fn expressions(&self) -> impl Iterator<Item = Node<'p>> {
        self.graph.vertices().iter().filter_map(Vertex::as_expression)
    }
}

#[derive(Default)]
pub struct Tables<'p> {
    values: QueryTable<(Node<'p>, ContextId), ValueSet<'p>>,
    contexts: Contexts<'p>,
    schema_defaults: settings::SchemaTable<'p>,
}

#[derive(Clone, Copy)]
pub struct PointsTo<'a, 'p> {
    pub(super) analysis: &'a Analysis<'p>,
    pub(super) tables: &'a Tables<'p>,
}

impl<'p> PointsTo<'_, 'p> {
    /// The classes, functions, modules and constants that `node` may be.
    pub fn get_values(self, node: Node<'p>) -> ValueSet<'p> {
        self.get_values_in(node, ContextId::NONE)
    }

    pub(super) fn get_values_in(self, node: Node<'p>, context: ContextId) -> ValueSet<'p> {
        let context = if node.enclosing_function().is_some() { context } else { ContextId::NONE };
        self.analysis.solver.solve(&self.tables.values, (node, context), Rc::default, || {
            widen(self.trace_all(Vertex::new(node, context), Mode::Types, self.analysis.library).values())
        })
    }

    /// The context of the body of `function` when `call` runs it.
    pub(super) fn enter_call(self, function: Node<'p>, call: Node<'p>) -> ContextId {
        self.tables.contexts.enter(function, call, ContextId::NONE, ContextId::NONE)
    }

    /// The strings that `node` may be.
    pub fn get_strings(self, node: Node<'p>) -> Vec<&'p str> {
        self.get_values(node).iter().filter_map(Value::as_str).collect()
    }

    pub fn trace_all(self, start: Vertex<'p>, mode: Mode, library: &dyn LibraryModel<'p>) -> Trace<'p> {
        self.trace(start, mode, library, |_, _, _| ControlFlow::Continue(()))
    }

    /// Traverses depth first from `start`, and calls `visit` with each new origin and the index of its vertex.
    pub fn trace(
        self,
        start: Vertex<'p>,
        mode: Mode,
        library: &dyn LibraryModel<'p>,
        mut visit: impl FnMut(&Trace<'p>, usize, &Value<'p>) -> ControlFlow<()>,
    ) -> Trace<'p> {
        let mut trace = Trace { graph: FlowGraph::new(start), origin_indices: Vec::new(), truncated_index: None };
        let mut stack = vec![0];
        let mut variant_counts = FxHashMap::default();
        while let Some(index) = stack.pop().or_else(|| trace.widen_if_empty()) {
            let vertex = trace.graph.vertices()[index].clone();
            if let Some(value) = vertex.as_origin() {
                trace.origin_indices.push(index);
                if visit(&trace, index, value).is_break() {
                    break;
                }
                continue;
            }
            if let ValueSource::Expression(node, _) = vertex.source
                && !vertex.path.is_empty()
                && *variant_counts
                    .entry(node)
                    .and_modify(|count: &mut u8| *count = count.saturating_add(1))
                    .or_default()
                    >= MAX_VARIANT_COUNT
            {
                if mode == Mode::Types {
                    let (target, is_new) =
                        trace.graph.add_edge(index, Vertex::from_member(Value::RuntimeInput, ""), Gate::Open);
                    stack.extend(is_new.then_some(target));
                }
                trace.truncated_index.get_or_insert(index);
                continue;
            }
            // The types of a parameter or a call are shared by many expressions, so they are a query of their own.
            if let (ValueSource::Expression(node, context), Mode::Types, 1..) = (&vertex.source, mode, index)
                && vertex.path.iter().all(|step| matches!(step, Step::Element))
                && matches!(node.expr(), Expr::Parameter(_) | Expr::Call { .. } | Expr::Member(..))
                && (vertex.path.is_empty()
                    || self.get_values_in(*node, *context).iter().all(|value| !matches!(value, Value::Container(..))))
            {
                let targets = self
                    .get_values_in(*node, *context)
                    .iter()
                    .map(|value| Vertex { source: ValueSource::Value(value.clone()), path: vertex.path.clone() })
                    .collect::<Vec<_>>();
                stack.extend(
                    targets
                        .into_iter()
                        .rev()
                        .map(|target| trace.graph.add_edge(index, target, Gate::Open))
                        .filter_map(|(target, is_new)| is_new.then_some(target)),
                );
                continue;
            }
            let mut expansion =
                Expansion { points_to: self, library, mode, path: vertex.path, edges: Vec::new(), is_truncated: false };
            expansion.expand(vertex.source);
            trace.truncated_index = trace.truncated_index.or(expansion.is_truncated.then_some(index));
            let targets = expansion.edges.into_iter().map(|(target, gate)| trace.graph.add_edge(index, target, gate));
            let new_targets: Vec<_> = targets.filter(|(_, is_new)| *is_new).map(|(target, _)| target).collect();
            stack.extend(new_targets.into_iter().rev());
        }
        trace
    }
}

/// Replaces the strings, or the containers, of a set that has many by run-time input: they are data, not a choice.
fn widen<'a, 'p: 'a>(values: impl Iterator<Item = &'a Value<'p>>) -> ValueSet<'p> {
    const MAX_COUNT: usize = 12;
    const MAX_VALUE_COUNT: usize = 128;
    let mut values: IndexSet<_> = values.cloned().collect();
    let kinds: [fn(&Value) -> bool; 3] = [
        |value| matches!(value, Value::String(..)),
        |value| matches!(value, Value::Container(..)),
        |value| matches!(value, Value::External(..)),
    ];
    for is_kind in kinds {
        if values.iter().filter(|value| is_kind(value)).count() > MAX_COUNT {
            values.retain(|value| !is_kind(value));
            values.insert(Value::RuntimeInput);
        }
    }
    // What may be almost any object of the program says nothing, and each query that reads it would copy it.
    if values.len() > MAX_VALUE_COUNT {
        values.retain(Value::is_literal);
        values.insert(Value::RuntimeInput);
    }
    values.into_iter().collect()
}

/// Collects the edges that leave one vertex.
struct Expansion<'a, 'p> {
    points_to: PointsTo<'a, 'p>,
    library: &'a dyn LibraryModel<'p>,
    mode: Mode,
    /// The path that the vertex's targets inherit.
    path: AccessPath<'p>,
    edges: Vec<(Vertex<'p>, Gate<'p>)>,
    /// An edge was dropped because its access path is too long.
    is_truncated: bool,
}

impl<'a, 'p> Expansion<'a, 'p> {
    fn analysis(&self) -> &'a Analysis<'p> {
        self.points_to.analysis
    }

    fn expand(&mut self, source: ValueSource<'p>) {
        match source {
            ValueSource::Expression(node, _) if !self.analysis().consume_step() => {
                self.path.clear();
                self.add_value(Value::Unknown(Gap { kind: GapKind::Budget, node }));
            }
            ValueSource::Expression(node, context) => self.expand_expression(node, context),
            ValueSource::Value(value) => self.apply_step(value),
            ValueSource::Member(class, name, is_called) => self.expand_member(class, name, is_called),
            ValueSource::ExternalWrites(class, name) => self.expand_external_writes(class, name),
            ValueSource::Arguments { parameter, file_index, call_count } => {
                self.expand_arguments(parameter, file_index, call_count);
            }
        }
    }

    /// Adds an edge to `source`, to which `steps` are applied before the inherited path.
    fn add_edge(&mut self, source: ValueSource<'p>, steps: &[Step<'p>], gate: Gate<'p>) {
        let mut path = self.path.clone();
        for step in steps {
            let is_redundant = match (step, path.last()) {
                (Step::NonNull, Some(Step::Defaulted(_) | Step::Truth(true))) => true,
                (Step::Defaulted(_), Some(Step::Defaulted(_))) => true,
                (Step::Flag(_), Some(Step::Flag(_))) => true,
                (Step::Element, _) => path.ends_with(&[Step::Element; 2]),
                (_, last) => !step.is_access() && (last == Some(step) || self.mode == Mode::Types),
            };
            path.extend((!is_redundant).then_some(*step));
        }
        let max_count = if self.mode == Mode::Types { MAX_ACCESS_COUNT / 2 } else { MAX_ACCESS_COUNT };
        let vertex = match path.iter().filter(|step| step.is_access()).count() > max_count || path.len() > 3 * max_count
        {
            true if self.mode != Mode::Types => return self.is_truncated = true,
            true => Vertex { source: ValueSource::Value(Value::RuntimeInput), path: AccessPath::new() },
            false => Vertex { source, path },
        };
        self.edges.push((vertex, gate));
    }

    fn add_expression(&mut self, node: Node<'p>, context: ContextId, gate: Gate<'p>) {
        self.add_edge(ValueSource::Expression(node, context), &[], gate);
    }

    fn add_value(&mut self, value: Value<'p>) {
        self.add_gated_value(value, Gate::Open);
    }

    fn add_gated_value(&mut self, value: Value<'p>, gate: Gate<'p>) {
        self.add_edge(ValueSource::Value(value), &[], gate);
    }

    /// The first step of the inherited path that reads from the value.
    fn find_next_access(&self) -> Option<Step<'p>> {
        self.path.iter().rev().copied().find(Step::is_access)
    }

    /// Adds the values that the annotation `ty` describes, if they make the data flow irrelevant.
    fn apply_annotation(&mut self, ty: Option<Node<'p>>, is_required: bool) -> bool {
        let Some(ty) = ty else { return false };
        let builtins = self.analysis().builtins;
        let mut instances = self.analysis().resolver.get_instances(ty);
        // An interface that only describes a call stands for a function.
        let is_signature = |shape: Node| {
            shape.is_interface() && shape.as_class().is_some_and(|class| matches!(class.members[..], [member] if shape.with_id(member).written_name() == CALL_OPERATOR))
        };
        instances.retain(|value| !value.as_class().is_some_and(is_signature));
        let reads_field = self.path.iter().any(|step| matches!(step, Step::Field { .. } | Step::Argument(_)));
        let is_concrete = |value: &Value| match value {
            Value::Instance(class) => !class.is_interface(),
            Value::External(..) => self.mode == Mode::Types,
            _ => true,
        };
        let outermost = ty.children().next().map_or("", Node::word);
        let is_scalar =
            ty.children().next().is_some() && ty.children().all(|part| builtins.scalar_types.contains(part.word()));
        let is_present = is_required && !ty.is_optional_type() && !builtins.container_types.contains(outermost);
        let is_data = |part: Node| builtins.is_builtin_type(part.word());
        let is_dynamic =
            builtins.dynamic_types.contains(outermost) || matches!(ty.expr(), Expr::Type(ty) if ty.callable);
        if self.mode == Mode::Types && !is_dynamic && !outermost.is_empty() && ty.children().all(is_data) {
            self.add_value(Value::RuntimeInput);
            return true;
        }
        if is_scalar && self.find_next_access().is_some() {
            self.add_value(Value::RuntimeInput);
            return true;
        }
        let is_conclusive = match self.mode {
            _ if reads_field => instances.iter().any(is_concrete),
            Mode::Types => !instances.is_empty(),
            Mode::Origins | Mode::Comparison => false,
            Mode::Presence if is_present && (is_scalar || !instances.is_empty()) => {
                self.add_value(Value::RuntimeInput);
                return true;
            }
            Mode::Presence => false,
        };
        if is_conclusive {
            instances.into_iter().for_each(|instance| self.add_value(instance));
        }
        is_conclusive
    }
}
