//! What an application must pass to a library for one of its signals to happen.

use super::callers::Library;
use crate::analysis::{Activation, ContextId, Reachability, Step, Value, ValueSource, Vertex};
use crate::catalog::{SignalKind, Verb};
use crate::detect::Signal;
use crate::index::Node;
use crate::paths::mentions_mcp;
use crate::syntax::ir::{Expr, GuardKind};

/// A value that an application passes: a parameter of a public function, or a field of a public class.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Argument<'p> {
    /// The function, or the class.
    pub owner: Node<'p>,
    pub name: Option<&'p str>,
    pub position: Option<usize>,
    /// The fields below it, outermost first. `*` is any element.
    pub fields: Vec<&'p str>,
    pub is_required: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Condition<'p> {
    /// One of the arguments is what the signal's own pattern requires.
    Forwarded(Vec<Argument<'p>>),
    /// One of the arguments is given or, if there are any, is one of these strings.
    Given(Vec<Argument<'p>>, Vec<&'p str>),
    /// None of the arguments is a client that the application built, whose own options then decide.
    NotPrebuilt(Vec<Argument<'p>>),
    /// The application builds one of these classes, or calls one of these functions.
    Used(Vec<Node<'p>>),
    /// The application reads this member, and must pass its value on.
    Exposed(Node<'p>),
    /// Something that is not traced to an argument, with the name of the option if it has one.
    Unknown(Option<&'p str>),
}

impl<'p> Library<'_, 'p> {
    /// The alternative conditions of `signal` itself, beyond running its site. `None` is no condition.
    pub fn read_requirement(&self, signal: &Signal<'p>) -> Vec<Option<Condition<'p>>> {
        let (requirement, SignalKind { verb, subject }) = (signal.requirement, signal.kind);
        let is_optional_handler = verb == Verb::Serves && signal.is_conditional;
        let is_header = subject.ends_with("headers");
        let is_unconditional = requirement.is_default() && !is_optional_handler && !is_header;
        let is_configurable = signal.pattern.is_some_and(|pattern| {
            pattern.names || pattern.dispatches || pattern.unless.is_some() || pattern.is_text || pattern.is_configured
        });
        let option = subject.split('/').next().filter(|_| verb == Verb::Serves && !signal.kind.is_notification());
        // A library that always answers a request does so from state, which may be empty until an option sets it.
        // Whether a value reaches a model by default depends on the agent around the library too.
        if is_unconditional && (option.is_some() || verb == Verb::Reads) {
            return vec![Some(Condition::Unknown(option))];
        }
        if (is_unconditional && !is_configurable) || subject.ends_with("-filter") {
            return vec![None];
        }
        let is_traced = requirement.is_possible() || signal.pattern.is_some_and(|pattern| pattern.unproved);
        let inputs = self.get_inputs(signal).into_iter().filter(|_| is_traced);
        let arguments: Vec<_> = inputs.flat_map(|input| self.find_arguments(input)).collect();
        let is_member = |cause: &Node<'p>| {
            let is_field = cause.as_target().is_some() && cause.receiver().is_some();
            cause.assigned_value().is_some_and(Node::has_body) || (is_field && verb == Verb::Reads)
        };
        let member = requirement.cause.filter(|cause| requirement.lower == Activation::Application && is_member(cause));
        let condition = match member {
            _ if !arguments.is_empty() => Some(Condition::Forwarded(arguments)),
            _ if is_unconditional => None,
            _ if is_header => Some(Condition::Unknown(Some("header"))),
            Some(member) if verb == Verb::Reads => Some(Condition::Exposed(member)),
            Some(member) => Some(Condition::Used(Vec::from_iter(member.assigned_value()))),
            None => self.read_cause(requirement).map(|condition| match condition {
                Condition::Unknown(_) if verb == Verb::Reads => Condition::Unknown(Some(subject)),
                condition => condition,
            }),
        };
        // The library may also build a handler of its own from another option, such as a model for sampling.
        let option = option.filter(|_| !signal.handlers.is_empty());
        [condition].into_iter().chain(option.map(|word| Some(Condition::Unknown(Some(word))))).collect()
    }

    /// The values that the pattern of `signal` examines.
    fn get_inputs(&self, signal: &Signal<'p>) -> Vec<Vertex<'p>> {
        let Some(pattern) = signal.pattern.filter(|pattern| pattern.flows_to.is_none()) else { return Vec::new() };
        let site = signal.site;
        match signal.route.first() {
            Some(mention) if pattern.arg.is_empty() && !pattern.mentions.is_empty() => {
                vec![mention.assigned_value().unwrap_or(*mention).into()]
            }
            _ if !pattern.field.is_empty() && !pattern.dispatches => vec![site.into()],
            _ => {
                let call = site.parent().filter(|_| site.entry().is_some() && !pattern.call.is_empty());
                self.detector.get_arguments(pattern, call.unwrap_or(site))
            }
        }
    }

    /// The conditions of the guards above `site`. `None` if no use of the library passes them.
    pub fn read_guards(&self, site: Node<'p>, kind: SignalKind) -> Option<Vec<Condition<'p>>> {
        let reachability = self.detector.reachability.evaluate_site(site);
        // A library has every transport by default, while an application has those that it selects.
        let selects_transport = SignalKind::TRANSPORTS.contains(&kind);
        let mut conditions = Vec::new();
        for (_, guard) in site.iter_guards() {
            let test = guard.test.map(|id| site.with_id(id));
            // An exit unless one of several options is given validates them, and selects nothing.
            let is_validation =
                |test| guard.kind == GuardKind::AfterExit && find_subjects(test, guard.holds).0.len() > 1;
            let is_selection = selects_transport && !test.is_some_and(is_validation);
            // A function that decides whether to probe is a feature flag, whose default is not traced.
            let flags = test.into_iter().flat_map(|test| find_subjects(test, guard.holds).0);
            let is_flag = |flag: Vertex<'p>| matches!(flag.source, ValueSource::Expression(call, _) if !self.analysis.call_graph().get_callees(call).is_empty());
            if kind == SignalKind::DISCOVER && flags.into_iter().any(is_flag) {
                conditions.push(Condition::Unknown(None));
            }
            let prebuilt = test.filter(|_| kind == SignalKind::DISCOVER && !guard.holds);
            conditions.extend(prebuilt.and_then(|test| self.read_prebuilt_test(test)));
            if let Some(test) = test.filter(|_| is_selection || !reachability.is_default()) {
                conditions.extend(self.read_test(test, guard.holds, is_selection)?);
            }
        }
        (!reachability.is_never()).then_some(conditions)
    }

    /// The condition for `test` to fail, if it asks whether an argument is already a client.
    fn read_prebuilt_test(&self, test: Node<'p>) -> Option<Condition<'p>> {
        let Expr::InstanceOf(subject, types) = test.expr() else { return None };
        let is_client = |ty| self.analysis.resolver.get_instances(ty).contains(&Value::Modelled("client"));
        let arguments = test.with_ids(types).any(is_client).then(|| self.find_arguments(test.with_id(*subject).into()));
        arguments.filter(|arguments| !arguments.is_empty()).map(Condition::NotPrebuilt)
    }

    fn read_test(&self, test: Node<'p>, holds: bool, is_selection: bool) -> Option<Vec<Condition<'p>>> {
        let read_operand = |id: &u32, holds| self.read_test(test.with_id(*id), holds, is_selection);
        match (test.expr(), holds) {
            (Expr::Not(operand), _) => return read_operand(operand, !holds),
            (Expr::And(left, right), true) | (Expr::Or(left, right), false) => {
                return Some([read_operand(left, holds)?, read_operand(right, holds)?].concat());
            }
            (Expr::Call { .. }, true) if is_selection && let Some(result) = self.find_predicate_result(test) => {
                return self.read_test(result, holds, is_selection);
            }
            (Expr::InstanceOf(_, types), true) if is_selection => {
                let values: Vec<_> = test.with_ids(types).map(|ty| self.analysis.points_to().get_values(ty)).collect();
                let values = values.iter().flat_map(|values| values.iter());
                let classes: Vec<_> =
                    values.clone().filter_map(Value::as_class).filter(|class| self.is_public(*class)).collect();
                // An application that builds a class of the SDK gets the signal from the SDK's own surfaces.
                if values.filter_map(Value::as_external_path).any(|path| self.detector.sdks.contains_path(path)) {
                    return (!classes.is_empty()).then(|| vec![Condition::Used(classes)]);
                }
                return Some(Vec::from_iter((!classes.is_empty()).then_some(Condition::Used(classes))));
            }
            _ => {}
        }
        let reachability = self.detector.conditions().evaluate_test(test, holds, ContextId::NONE);
        if reachability.is_default() && !is_selection {
            return Some(Vec::new());
        }
        let (subjects, values) = find_subjects(test, holds);
        let mut arguments: Vec<_> = subjects.into_iter().flat_map(|subject| self.find_arguments(subject)).collect();
        arguments.retain(|argument| !values.is_empty() || !argument.is_required || !argument.fields.is_empty());
        match arguments.is_empty() {
            _ if reachability.is_never() => None,
            false => Some(vec![Condition::Given(arguments, values)]),
            true if reachability.is_default() => Some(Vec::new()),
            true => Some(self.read_cause(reachability).into_iter().collect()),
        }
    }

    /// The one expression that the function of `call` returns, if it calls nothing.
    fn find_predicate_result(&self, call: Node<'p>) -> Option<Node<'p>> {
        let [function] = self.analysis.call_graph().get_callees(call)[..] else { return None };
        let [result] = function.returns().collect::<Vec<_>>()[..] else { return None };
        function.descendants().all(|node| node.callee().is_none()).then_some(result)
    }

    /// The condition behind `reachability`. A public function that must be called first is part of any use.
    fn read_cause(&self, reachability: Reachability<'p>) -> Option<Condition<'p>> {
        let Some(cause) = reachability.cause.filter(|_| reachability.is_possible()) else {
            return Some(Condition::Unknown(None));
        };
        if reachability.lower == Activation::Application && cause.assigned_value().is_some_and(Node::has_body) {
            return None;
        }
        let subjects = find_subjects(cause, true).0;
        let arguments: Vec<_> = subjects.into_iter().flat_map(|subject| self.find_arguments(subject)).collect();
        let name = cause.as_parameter().and_then(|parameter| parameter.name.as_deref()).unwrap_or(cause.word());
        Some(match arguments.is_empty() {
            true => Condition::Unknown(Some(name.trim_start_matches('_')).filter(|name| !name.is_empty())),
            false => Condition::Given(arguments, Vec::new()),
        })
    }

    /// The arguments of the public API from which the value at `start` may come.
    fn find_arguments(&self, start: Vertex<'p>) -> Vec<Argument<'p>> {
        let trace = self.detector.conditions().trace(start);
        let mut arguments = Vec::new();
        for vertex in trace.graph.vertices() {
            let get_field = |step: &Step<'p>| match step {
                Step::Field { name, .. } | Step::Argument(name) => Some(*name),
                Step::Element => Some("*"),
                _ => None,
            };
            let mut fields: Vec<_> = vertex.path.iter().rev().filter_map(get_field).collect();
            // The pair that iteration over a map yields holds the key at 0, and the value at 1.
            if fields.windows(2).any(|pair| pair == ["*", "0"]) {
                continue;
            }
            while let Some(index) = fields.windows(2).position(|pair| pair == ["*", "1"]) {
                fields.drain(index..index + 2);
            }
            let argument = match vertex.source {
                ValueSource::Expression(node, _) => get_parameter(node, fields),
                ValueSource::Member(class, name, _) if self.is_record(class) && !name.starts_with('_') => {
                    Some(Argument { owner: class, name: Some(name), position: None, fields, is_required: false })
                }
                _ => None,
            };
            let is_exposed = |argument: &Argument<'p>| {
                let is_named = [argument.name.unwrap_or_default(), argument.owner.function_name()]
                    .iter()
                    .any(|name| mentions_mcp(name));
                self.is_public(argument.owner) && (is_named || self.is_mcp_code(argument.owner))
            };
            arguments.extend(argument.filter(|argument| is_exposed(argument) && !arguments.contains(argument)));
        }
        arguments
    }

    /// Whether `class` is built from its fields.
    pub fn is_record(&self, class: Node<'p>) -> bool {
        class.as_class().is_some() && self.analysis.call_graph().find_constructors(class).is_empty()
    }

    /// The parameters or fields from which `definition`, a function or a class, is built.
    pub fn list_arguments(&self, definition: Node<'p>) -> Vec<Argument<'p>> {
        let constructor = definition
            .as_class()
            .and_then(|_| self.analysis.call_graph().find_constructors(definition).first().copied());
        let callee = constructor.unwrap_or(definition);
        let parameters = callee.parameters();
        let classes = if self.is_record(definition) {
            self.analysis.resolver.get_ancestor_classes(definition)
        } else {
            Vec::new()
        };
        let members = classes.into_iter().flat_map(Node::members);
        let fields = members
            .filter(|member| member.written_value().and_then(Node::as_function).is_none())
            .map(Node::written_name);
        let fields = fields.filter(|name| !name.starts_with('_')).map(|name| Argument {
            owner: definition,
            name: Some(name),
            position: None,
            fields: Vec::new(),
            is_required: false,
        });
        parameters.filter_map(|parameter| get_parameter(parameter, Vec::new())).chain(fields).collect()
    }
}

/// `node` as an argument, if it is a parameter. The first of `fields` names an item of a rest parameter.
fn get_parameter<'p>(node: Node<'p>, mut fields: Vec<&'p str>) -> Option<Argument<'p>> {
    let (parameter, owner) = (node.as_parameter()?, node.enclosing_function()?);
    let (name, position) = match parameter.rest {
        true => (Some((!fields.is_empty()).then(|| fields.remove(0)).filter(|name| *name != "*")?), None),
        false => (
            parameter.name.as_deref(),
            Some(parameter.position).filter(|position| *position < crate::syntax::ir::Parameter::RECEIVER),
        ),
    };
    let is_required = !parameter.rest && !parameter.optional && parameter.default.is_none();
    Some(Argument { owner, name, position, fields, is_required })
}

/// The values of which one must be present for `test` to be `holds`, and the strings of which it must then be one.
fn find_subjects<'p>(test: Node<'p>, holds: bool) -> (Vec<Vertex<'p>>, Vec<&'p str>) {
    let get_operands = |left: &u32, right: &u32| (test.with_id(*left), test.with_id(*right));
    let subjects = match (test.expr(), holds) {
        (Expr::Not(operand), _) => return find_subjects(test.with_id(*operand), !holds),
        (Expr::Or(left, right), true) | (Expr::And(left, right), false) => {
            let (left, right) = get_operands(left, right);
            let ((left, values), (right, _)) = (find_subjects(left, holds), find_subjects(right, holds));
            return ([left, right].concat(), values);
        }
        (Expr::Equals(left, right), _) => match get_operands(left, right) {
            (subject, null) if !holds && matches!(null.expr(), Expr::Null) => vec![subject.into()],
            (subject, literal) if holds && let Some(text) = literal.text() => {
                return (vec![subject.into()], vec![text]);
            }
            _ => Vec::new(),
        },
        (Expr::In(item, container), true) => match get_operands(item, container) {
            (key, container) if let Some(key) = key.text() => vec![Vertex::from(container).with_path(key)],
            (subject, list)
                if matches!(list.expr(), Expr::List(_))
                    && let Some(texts) = list.items().map(Node::text).collect() =>
            {
                return (vec![subject.into()], texts);
            }
            _ => Vec::new(),
        },
        (Expr::InstanceOf(..) | Expr::And(..), _) | (_, false) => Vec::new(),
        _ => vec![test.into()],
    };
    (subjects, Vec::new())
}
