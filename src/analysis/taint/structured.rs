//! The steps that differ for a source with a [`Schema`]. Its parts are followed apart, and an object keeps them in its
//! access path, so a field's readers elsewhere in the program are never sought.

use super::successors::{convert_to_text, get_element};
use super::{Fact, Propagation, TaintSearch};
use crate::analysis::Analysis;
use crate::analysis::models::is_position;
use crate::analysis::value::Value;
use crate::analysis::variables::find_aliases;
use crate::index::Node;
use crate::syntax::ir::Expr;

/// The structure of a source. Part 0 is the whole value.
pub trait Schema {
    /// The part that the declared member `name` of `part` is.
    fn get_member(&self, part: u8, name: &str) -> Option<u8>;
    /// The part that any other member of `part` is.
    fn get_other_member(&self, part: u8) -> Option<u8>;
    /// The members that a spread of `part` copies. Empty if the copy is `part` itself.
    fn list_members(&self, part: u8) -> Vec<(&'static str, u8)>;
    /// Whether `part` is a string for a reader.
    fn is_text(&self, part: u8) -> bool;
    /// Whether every member of `part` is `part` again.
    fn is_leaf(&self, part: u8) -> bool {
        self.get_other_member(part) == Some(part)
    }
    /// Whether the variant `name` holds a failure, and so never the source.
    fn is_failure_variant(&self, name: &str) -> bool;
    /// What `callee` does with `part`, if that is known by its name.
    fn get_call_model(&self, part: u8, callee: Node) -> Option<CallModel>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CallModel {
    /// It returns its operand as text.
    Encoder,
    /// It appends to its first argument.
    Writer,
    /// It returns its operand in another form.
    Converter,
    /// It returns an element of its operand, a list.
    Selector,
    /// It returns nothing of its operand.
    Consumer,
}

/// Whether anything but a branching statement consumes the value of `call`.
pub(super) fn is_value_used(call: Node) -> bool {
    call.ancestors().any(|user| !matches!(user.expr(), Expr::Conditional(_) | Expr::Opaque(_)))
}

/// Whether two spellings name one field, as `is_error`, `isError` and `IsError` do.
pub fn is_same_key(left: &str, right: &str) -> bool {
    fn normalize(key: &str) -> impl Iterator<Item = u8> {
        key.bytes().filter(|byte| !matches!(byte, b'_' | b'-')).map(|byte| byte.to_ascii_lowercase())
    }
    normalize(left).eq(normalize(right))
}

impl<'a, 'p> TaintSearch<'a, 'p> {
    pub fn with_schema(analysis: &'a Analysis<'p>, source: Fact<'p>, schema: &'a dyn Schema) -> Self {
        Self { schema: Some(schema), ..Self::new(analysis, source, Propagation::Derived) }
    }

    /// Queues the facts that were deferred so far. Returns false if there are none.
    pub fn resume(&mut self) -> bool {
        self.worklist.extend(self.deferred.drain(..));
        !self.worklist.is_empty()
    }

    /// Runs `add_facts`, and defers its new facts if `is_deferred`.
    pub(super) fn defer_if(&mut self, is_deferred: bool, add_facts: impl FnOnce(&mut Self)) {
        let queued_count = self.worklist.len();
        add_facts(self);
        if is_deferred {
            self.deferred.extend(self.worklist.drain(queued_count..));
        }
    }

    /// Adds the successors of `fact` at `parent`. Returns false if the general step applies.
    pub(super) fn propagate_structured(&mut self, index: usize, fact: &Fact<'p>, parent: Node<'p>) -> bool {
        let outer = parent.parent();
        match parent.expr() {
            Expr::Cast(_, ty) => parent
                .with_id(*ty)
                .children()
                .any(|name| self.schema.is_some_and(|schema| schema.is_failure_variant(name.word()))),
            Expr::Spread(_) => outer.is_some_and(|record| {
                matches!(record.expr(), Expr::Record(_)) && self.split_spread(index, fact, parent)
            }),
            Expr::Member(_, name) => parent.as_callee().is_some_and(|call| self.call_on_part(index, fact, call, name)),
            Expr::Call { callee, .. } if *callee != fact.node.id => self.pass_part(index, fact, parent, fact.node),
            Expr::Entry(_, value) if *value == fact.node.id => {
                outer.is_some_and(|call| call.callee().is_some() && self.pass_part(index, fact, call, parent))
            }
            // A formatting macro whose value is unused writes to its first operand.
            Expr::Template(parts)
                if !is_value_used(parent) && parts.first().is_some_and(|first| *first != fact.node.id) =>
            {
                self.assign(index, convert_to_text(fact, parent), parent.with_id(parts[0]), None);
                true
            }
            Expr::Return(_) => self.return_from_callback(index, fact, parent),
            // A comparison keeps nothing of its operand.
            Expr::Opaque(operands) => parent.with_ids(operands).any(|other| matches!(other.expr(), Expr::Number(_))),
            _ => false,
        }
    }

    /// Whether `call` writes to a log. With a schema, a call such as `Outcome.error(…)` whose value is used does not.
    pub(super) fn is_logged(&self, call: Node<'p>) -> bool {
        let is_factory =
            || call.callee().is_some_and(|callee| callee.word().eq_ignore_ascii_case("error")) && is_value_used(call);
        self.analysis.builtins.is_log_call(call) && !(self.schema.is_some() && is_factory())
    }

    pub(super) fn read_part(&mut self, index: usize, fact: &Fact<'p>, access: Node<'p>, name: &str) {
        let Some(schema) = self.schema else { return };
        let mut result = fact.with_node(access);
        match fact.outermost_field() {
            Some(field) if is_same_key(field, name) => _ = result.path.pop(),
            Some(field) if is_position(field) => return,
            _ if is_position(name) => {}
            None if !self.analysis.builtins.length_members.contains(name) => {
                let member = schema.get_member(fact.part, name).or_else(|| schema.get_other_member(fact.part));
                let Some(part) = member else { return };
                result = Fact { part, is_text: false, ..result };
            }
            _ => return,
        }
        self.add_local_fact(index, result);
    }

    /// Stores `fact` in the member `target`. A field of `this` is also read by the other methods in its file.
    pub(super) fn store_member(&mut self, index: usize, fact: Fact<'p>, target: Node<'p>) {
        let Some(receiver) = target.receiver() else { return };
        let object = fact.clone().with_field(target.word());
        if !receiver.is_this() {
            return self.assign(index, object, receiver, None);
        }
        for read in find_aliases(target).filter(|read| read.enclosing_function() != target.enclosing_function()) {
            self.defer_if(true, |search| search.add_remote_fact(index, fact.with_node(read), None));
        }
        let nodes = target.enclosing_function().into_iter().flat_map(Node::descendants);
        for this in nodes.filter(|node| node.position() > target.position() && node.is_this()) {
            self.add_local_fact(index, object.with_node(this));
        }
    }

    /// Copies each member of the value at `spread` into its record, unless a later entry replaces it.
    fn split_spread(&mut self, index: usize, fact: &Fact<'p>, spread: Node<'p>) -> bool {
        let (Some(schema), Some(record), None) = (self.schema, spread.parent(), fact.outermost_field()) else {
            return false;
        };
        let members = schema.list_members(fact.part);
        let later_keys = record.items().filter(|item| item.id > spread.id).filter_map(Node::entry);
        let is_kept = |name: &str| !later_keys.clone().any(|(key, _)| is_same_key(key.word(), name));
        if members.iter().all(|(name, _)| is_kept(name)) {
            return false;
        }
        for (name, part) in members.into_iter().filter(|(name, _)| is_kept(name)) {
            self.add_local_fact(index, Fact { part, is_text: false, ..fact.with_node(record) }.with_field(name));
        }
        true
    }

    /// Calls the method `name` of the value that `fact` describes.
    fn call_on_part(&mut self, index: usize, fact: &Fact<'p>, call: Node<'p>, name: &str) -> bool {
        let (Some(schema), Some(callee)) = (self.schema, call.callee()) else { return false };
        let mut prefixes =
            ["get", "Get", "as_", "into_", ""].into_iter().filter_map(|prefix| name.strip_prefix(prefix));
        let field = prefixes.find(|field| match fact.outermost_field() {
            Some(own) => is_same_key(own, field),
            None => schema.get_member(fact.part, field).is_some(),
        });
        if let Some(field) = field.filter(|_| call.items().next().is_none()) {
            self.read_part(index, fact, call, field);
            return true;
        }
        // A lookup by a member's name, as in a JSON tree or by reflection.
        let key = call.items().next().and_then(Node::text).map(|key| key.trim_start_matches('/'));
        let is_member = |key: &&str| fact.path.is_empty() && schema.get_member(fact.part, key).is_some();
        if let Some(key) = key.filter(is_member).filter(|_| !self.analysis.builtins.predicates.contains(name)) {
            self.read_part(index, fact, call, key);
            return true;
        }
        if schema.get_call_model(fact.part, callee) == Some(CallModel::Consumer) {
            return true;
        }
        let is_builtin = self.analysis.builtins.is_pure_method(name);
        let methods = if is_builtin { Vec::new() } else { self.analysis.call_graph().get_callees(call) };
        // The method of a call that returns text is the language's, whatever the program has of that name.
        if !methods.is_empty()
            && fact.path.is_empty()
            && (fact.is_text || schema.is_text(fact.part))
            && call.callee().and_then(Node::receiver).is_some_and(|text| text.callee().is_some())
        {
            self.add_local_fact(index, fact.with_node(call));
            return true;
        }
        let uses = methods.into_iter().flat_map(Node::descendants).filter(|node| node.is_this());
        let uses: Vec<_> = uses.collect();
        uses.iter().for_each(|this| self.enter_function(index, call, fact.with_node(*this)));
        if uses.is_empty() && schema.get_call_model(fact.part, callee) == Some(CallModel::Encoder) {
            self.add_local_fact(index, Fact { is_text: true, ..fact.with_node(call) });
            return true;
        }
        !uses.is_empty()
    }

    /// Passes `fact` to `call`, if that is a constructor, an encoder or a writer. `argument` is the item of `call`.
    fn pass_part(&mut self, index: usize, fact: &Fact<'p>, call: Node<'p>, argument: Node<'p>) -> bool {
        let (Some(schema), Some(callee)) = (self.schema, call.callee()) else { return false };
        if self.is_logged(call) {
            return true;
        }
        // A lookup by a member's name, through a helper. A further string is another spelling, or a default.
        let mut keys = call.items().skip(1).map(Node::text);
        let is_default = |text: &str| schema.get_member(fact.part, text).is_none();
        if let Some(Some(key)) = keys.next()
            && keys.all(|other| other.is_none_or(|other| is_same_key(other, key) || is_default(other)))
            && call.items().next() == Some(argument)
            && fact.path.is_empty()
            && schema.get_member(fact.part, key).is_some()
            && !self.analysis.builtins.predicates.matches(callee)
        {
            self.read_part(index, fact, call, key);
            return true;
        }
        match (schema.get_call_model(fact.part, callee), call.items().next()) {
            (None, _) | (_, None) => {}
            (Some(model), Some(buffer)) => {
                match model {
                    CallModel::Encoder => self.add_local_fact(index, convert_to_text(fact, call)),
                    CallModel::Selector => self.add_local_fact(index, get_element(fact).with_node(call)),
                    CallModel::Consumer => {}
                    CallModel::Writer if buffer == argument => {}
                    CallModel::Writer => self.assign(index, convert_to_text(fact, call), buffer, None),
                    CallModel::Converter => self.add_local_fact(index, fact.with_node(call)),
                }
                return true;
            }
        }
        let values = self.analysis.points_to().get_values(callee);
        let class = values.iter().find_map(|value| if let Value::Class(class) = value { Some(*class) } else { None });
        let Some(class) = class.or(callee.is_this().then_some(callee)) else {
            if self.pass_to_known_shape(index, fact, call) {
                return true;
            }
            // A keyword of a standard function, such as one that schedules a coroutine, is no field of its result.
            let is_standard = |path: &str| {
                self.analysis.builtins.is_standard(path)
                    && !self.analysis.builtins.container_constructors.matches(callee)
            };
            let is_forwarded =
                argument.entry().is_some() && values.iter().filter_map(Value::as_external_path).any(is_standard);
            if is_forwarded {
                self.add_local_fact(index, fact.with_node(call));
            }
            return is_forwarded;
        };
        let get_parameter_name = || {
            let parameters = self.analysis.call_graph().find_parameters(call, argument);
            parameters.first()?.as_parameter()?.name.as_deref()
        };
        let get_field_name = || {
            let position = call.items().position(|item| item == argument)?;
            Some(class.members().nth(position)?.written_name())
        };
        let field = argument.entry().map(|(key, _)| key.word()).or_else(get_parameter_name).or_else(get_field_name);
        let object = fact.with_node(call);
        self.add_local_fact(index, field.map_or(object.clone(), |field| object.with_field(field)));
        true
    }

    /// Takes two kinds of the program's own functions by their shape: a method of a local object that stores a leaf, and
    /// a function from text to text. Returns true if the callee need not be entered.
    fn pass_to_known_shape(&mut self, index: usize, fact: &Fact<'p>, call: Node<'p>) -> bool {
        let Some(schema) =
            self.schema.filter(|schema| fact.path.is_empty() && (fact.is_text || schema.is_leaf(fact.part)))
        else {
            return false;
        };
        let callees = self.analysis.call_graph().get_callees(call);
        let object = call.callee().and_then(Node::receiver).filter(|object| object.variable().is_some());
        if let Some(object) =
            object.filter(|_| !callees.is_empty() && !is_value_used(call) && schema.is_leaf(fact.part))
        {
            self.assign(index, fact.clone(), object, None);
        }
        let returns_text = |callee: &Node<'p>| {
            let names = callee.as_function().and_then(|own| own.return_type).map(|ty| callee.with_id(ty).children());
            names.and_then(Iterator::last).is_some_and(|name| self.analysis.builtins.string_types.contains(name.word()))
        };
        let is_textual =
            (fact.is_text || schema.is_text(fact.part)) && !callees.is_empty() && callees.iter().all(returns_text);
        if is_textual {
            self.add_local_fact(index, fact.with_node(call));
        }
        is_textual
    }

    /// A local function returns to its calls, and through a call that is given it, such as a retry helper.
    fn return_from_callback(&mut self, index: usize, fact: &Fact<'p>, exit: Node<'p>) -> bool {
        let Some(function) = exit.enclosing_function().filter(|own| own.enclosing_function().is_some()) else {
            return false;
        };
        if fact.summary.is_some_and(|summary| self.get_entered_function(summary) == Some(function)) {
            return false;
        }
        let name = function.assignment_target().filter(|name| name.variable().is_some());
        let references = name.map_or(vec![function], |name| name.variable_reads().collect());
        let get_call = |reference: Node<'p>| {
            reference
                .parent()
                .filter(|call| call.callee().is_some() && (call.callee() == Some(reference) || is_value_used(*call)))
        };
        let Some(calls) = references.into_iter().map(get_call).collect::<Option<Vec<_>>>() else { return false };
        for call in calls.into_iter().filter(|call| !self.analysis.builtins.callback_methods.matches_call(*call)) {
            self.add_local_fact(index, fact.with_node(call));
        }
        true
    }
}
