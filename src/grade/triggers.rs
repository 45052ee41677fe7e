//! Who can make the client read a resource or get a prompt.

use super::evidence::{build_evidence, get_label};
use super::grader::Grader;
use super::report::{Finding, FindingKind, Role, Row, Status};
use super::row::{build_row_gap, describe_gap, describe_opt_in_condition, select_evidence};
use crate::analysis::{Activation, GapKind, Reachability, iter_tests};
use crate::catalog::{SignalKind, Verb};
use crate::detect::ModelTrigger;
use crate::index::Node;
use crate::syntax::ir::Expr;

const RESOURCE_READ_ROW: &str = "bonusFeatures.modelInitiatedResourceRead";
const READ_RESOURCE: SignalKind = SignalKind::new(Verb::Sends, "resources/read");
const GET_PROMPT: SignalKind = SignalKind::new(Verb::Sends, "prompts/get");

impl<'p> Grader<'_, 'p> {
    pub(super) fn build_resource_read_row(&self) -> Row {
        let mut row = Row::new(RESOURCE_READ_ROW, "", Status::Unsupported);
        let requests = self.find_unrefuted_signals(READ_RESOURCE);
        let Some(request) = requests.first() else {
            return self.build_absent_row(RESOURCE_READ_ROW, "resources", "No live code sends resources/read.");
        };
        match self.detector.find_model_trigger(&requests, "resource") {
            ModelTrigger::Tool(calls) => return self.build_tool_row(row, &calls),
            ModelTrigger::Untraced(gap) => {
                let question = "Is this the name of a tool that the model can call, and does it send resources/read?";
                row.abstain([Status::Unsupported, Status::Full], build_row_gap(gap), question.to_owned());
            }
            ModelTrigger::None => {
                row.reason = "No tool offered to the model reads a resource of its choice.".to_owned();
                row.chain = vec![build_evidence(request.site, Role::Surface, "sends resources/read")];
                row.evidence = row.chain.clone();
            }
        }
        row
    }

    /// `calls` lead from a tool to the request.
    fn build_tool_row(&self, mut row: Row, calls: &[Node<'p>]) -> Row {
        let reachability = self.evaluate_tool(calls[0]);
        let takes_arguments = self.detector.takes_arguments(calls[0]);
        let listing_check = self.detector.find_listing_check(calls);
        let get_status = |activation| match activation {
            Activation::Never => Status::Unsupported,
            Activation::Application | Activation::Setting => Status::OptIn,
            _ if takes_arguments && listing_check.is_none() => Status::Full,
            _ => Status::Partial,
        };
        let bounds = [reachability.lower, reachability.upper].map(get_status);
        row.status = bounds[0];
        row.reason = match row.status {
            Status::Full => "A tool offered to the model sends resources/read.".to_owned(),
            Status::Partial if takes_arguments => {
                "A tool offered to the model reads only resources that were listed.".to_owned()
            }
            Status::Partial => "A tool without arguments reads a resource that was chosen in advance.".to_owned(),
            Status::OptIn => {
                format!("A tool for the model sends resources/read, but {}.", describe_opt_in_condition(reachability))
            }
            _ => "A tool that sends resources/read exists, and no shipped code offers it.".to_owned(),
        };
        let cite = |(index, call): (usize, &Node)| match index {
            0 => build_evidence(*call, Role::Handler, "runs when the model calls the tool"),
            _ if index + 1 == calls.len() => build_evidence(*call, Role::Surface, "sends resources/read"),
            _ => build_evidence(*call, Role::Caller, format!("uses `{}`", get_label(*call))),
        };
        row.chain = calls.iter().enumerate().map(cite).collect();
        row.chain.extend(listing_check.map(|test| build_evidence(test, Role::Guard, "requires a listed URI")));
        let cause = reachability.cause.filter(|_| row.status == Status::OptIn);
        row.chain
            .extend(cause.map(|cause| build_evidence(cause, Role::Guard, describe_opt_in_condition(reachability))));
        row.evidence = select_evidence(&row.chain);
        if let Some(gap) = reachability.gap.filter(|_| bounds[0] != bounds[1]) {
            row.abstain(bounds, build_row_gap(gap), describe_gap(gap));
        }
        row
    }

    /// What it takes for `call` to run. A framework may call the method of a tool only once something builds its class.
    fn evaluate_tool(&self, call: Node<'p>) -> Reachability<'p> {
        let analysis = self.detector.analysis;
        let own = self.detector.reachability.evaluate(call);
        let class = call.enclosing_class().map(|block| analysis.resolver.resolve_impl_target(block));
        let references = class
            .filter(|_| analysis.is_library)
            .into_iter()
            .flat_map(|class| analysis.call_graph().find_references(class));
        let builds: Vec<_> = references.filter_map(|reference| reference.node.as_callee()).collect();
        let conditions = builds.iter().map(|build| self.detector.conditions().evaluate_path_condition(*build));
        let own = if builds.is_empty() { own } else { own.and(Reachability::any(conditions)) };
        // A switch that some caller turns on, such as a user's command, is off until then if its setting is.
        let tests = call.enclosing_functions().chain(builds.iter().copied()).flat_map(iter_tests);
        let Some(switch) = tests.into_iter().find_map(|(test, _)| find_switch(test)) else { return own };
        let settings =
            switch.variable_writes().filter_map(Node::written_value).filter(|value| value.receiver().is_some());
        own.and(match settings.into_iter().find_map(|setting| self.find_false_default(setting.word())) {
            Some(field) => Reachability::new(Activation::Setting, field),
            None => {
                Reachability { lower: Activation::Setting, ..Reachability::from_gap(GapKind::UnknownGuard, switch) }
            }
        })
    }

    /// The declaration of the field `name`, if every class that declares it makes it false.
    fn find_false_default(&self, name: &str) -> Option<Node<'p>> {
        let mentions = self.detector.find_word(name, |file| self.detector.index.may_write(file, name));
        let is_field =
            |target: &Node| target.as_target().and_then(Node::as_write).is_some_and(|write| write.class.is_some());
        let fields: Vec<_> = mentions.into_iter().filter(is_field).collect();
        let mut defaults = fields.iter().filter_map(|field| field.assigned_value());
        defaults
            .all(|value| matches!(value.expr(), Expr::Bool(false)))
            .then(|| fields.into_iter().find(|field| field.assigned_value().is_some()))?
    }

    /// The finding that only a person or the application can make the client read resources and get prompts.
    pub(super) fn find_untriggered_requests(&self, rows: &[Row]) -> Option<Finding> {
        let get_status = |id: &str| rows.iter().find(|row| row.row == id).map(|row| row.status);
        let is_untriggered = |(id, kind): &(&str, SignalKind<'p>)| {
            get_status(id).is_some_and(|status| status == Status::Full)
                && match *kind {
                    READ_RESOURCE => matches!(get_status(RESOURCE_READ_ROW), Some(Status::Unsupported | Status::OptIn)),
                    _ => matches!(
                        self.detector.find_model_trigger(&self.find_unrefuted_signals(*kind), "prompt"),
                        ModelTrigger::None
                    ),
                }
        };
        let candidates = [("resources", READ_RESOURCE), ("prompts", GET_PROMPT)].into_iter();
        // Prompts are meant for a person, so they are worth a note only beside resources.
        let found: Vec<_> = candidates.take_while(is_untriggered).collect();
        let methods: Vec<_> = found.iter().map(|(_, kind)| kind.subject).collect();
        let cite = |(_, kind): &(&str, SignalKind<'p>)| {
            Some(build_evidence(self.find_unrefuted_signals(*kind).first()?.site, Role::Surface, kind.to_string()))
        };
        (!found.is_empty()).then(|| Finding {
            kind: FindingKind::NotModelInitiated,
            rows: found.iter().map(|(id, _)| (*id).to_owned()).collect(),
            message: format!(
                "By default only a person or the application triggers {}: the model is offered no tool for it.",
                methods.join(" and ")
            ),
            evidence: found.iter().filter_map(cite).collect(),
        })
    }
}

/// The operand of `test` that is a variable such as `enabled`.
fn find_switch(test: Node<'_>) -> Option<Node<'_>> {
    match test.expr() {
        Expr::Not(_) | Expr::And(..) | Expr::Or(..) => test.children().find_map(find_switch),
        _ => (test.variable().is_some() && test.word().starts_with("enable")).then_some(test),
    }
}
