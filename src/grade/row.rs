//! Writes a grade out as a row: its status, its reason and its chain of evidence.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::evidence::{build_evidence, get_label, get_source_range};
use super::grader::{Grade, Grader};
use super::report::{Evidence, Kind, Role, Row, RowGap, Status};
use crate::analysis::{Activation, Gap, GapKind, Reachability, Value, is_compound};
use crate::catalog::{Capability, Era, Verb};
use crate::detect::Signal;
use crate::index::Node;
use crate::names::capitalize;
use crate::syntax::ir::Expr;

const CALL_CLAUSE: &str = "only when the application calls ";
const MAX_EVIDENCE_COUNT: usize = 4;
/// A caller further up runs the whole client, and says little about one row.
const MAX_CALLER_DISTANCE: usize = 3;

impl<'p> Grader<'_, 'p> {
    pub fn build_rows(&self, revision: &str) -> Vec<Row> {
        let capabilities = self.detector.sdks.catalog.capabilities.iter();
        capabilities.map(|(id, capability)| self.build_row(id, capability, revision)).collect()
    }

    pub(super) fn build_row(&self, id: &str, capability: &'p Capability, revision: &str) -> Row {
        self.detector.analysis.reset_budget();
        if let Some(row) = capability.signals().next().is_none().then(|| self.find_result_row(id)).flatten() {
            return Row { revision: revision.to_owned(), ..row };
        }
        let grade = self.grade(capability);
        let [lower, upper] = grade.bounds;
        let mut row = Row::new(id, revision, lower);
        row.inferred = grade.proof.signals.iter().any(|signal| signal.is_inferred);
        if upper.is_supported() {
            row.reason = self.describe_grade(&grade);
            row.chain = self.build_chain(&grade, false);
            row.evidence = select_evidence(&self.build_chain(&grade, true));
        }
        if !lower.is_supported() {
            self.explain_absence(capability, &mut row);
        } else if let Some((gap, question)) = self.find_missing_request_gap(capability, &grade) {
            row.abstain([lower, Status::Full], gap, question);
        }
        if let Some(gap) = grade.rules.iter().find_map(|rule| rule.gap).filter(|_| lower != upper) {
            row.abstain([lower, upper], build_row_gap(gap), describe_gap(gap));
        }
        row
    }

    /// With `is_published`, the end of a flow follows its start, and only near callers that are certain count.
    fn build_chain(&self, grade: &Grade<'p>, is_published: bool) -> Vec<Evidence> {
        let (signals, reachability) = (&grade.proof.signals, grade.proof.reachability);
        let cite = |signal: &Signal| {
            build_evidence(signal.site, get_role(signal), self.detector.protocol.describe_signal(signal.kind))
        };
        let mut chain: Vec<_> = signals.iter().map(cite).collect();
        let cause = reachability.cause.filter(|_| !reachability.is_default() && reachability.is_possible());
        chain.extend(cause.map(|cause| build_evidence(cause, Role::Guard, describe_opt_in_condition(reachability))));
        let flows = signals
            .iter()
            .filter(|signal| is_published && matches!(signal.kind.verb, Verb::Reads | Verb::Truncates | Verb::Exposes));
        chain.extend(flows.filter_map(|flow| {
            Some(build_evidence(*flow.route.last()?, Role::Wiring, format!("receives {}", flow.kind.subject)))
        }));
        // The last signal of a rule is the most particular one.
        for signal in signals.iter().rev() {
            let subject = signal.kind.subject;
            let handlers = signal.handlers.iter().filter(|handler| **handler != signal.site).take(2);
            chain.extend(handlers.map(|handler| {
                build_evidence(
                    handler.assignment_target().unwrap_or(*handler),
                    Role::Handler,
                    format!("handles {subject}"),
                )
            }));
            let mut route: Vec<_> = signal
                .route
                .iter()
                .copied()
                .filter(|node| !node.is_type_or_alias_use() && node.as_parameter().is_none())
                .collect();
            // The last node in each function shows where the value leaves it.
            route.reverse();
            route.dedup_by_key(|node| (node.path(), node.ir_node().owner));
            let note = match signal.kind.verb {
                Verb::Builds => {
                    format!("is part of the code that {}", self.detector.protocol.describe_signal(signal.kind))
                }
                _ => format!("carries {subject}"),
            };
            chain.extend(route.into_iter().rev().map(|node| build_evidence(node, Role::Wiring, &note)));
        }
        let mut callers: Vec<_> = signals
            .iter()
            .flat_map(|signal| {
                let mut callers = self.detector.reachability.get_callers(signal.site);
                if is_published && self.kind == Kind::Sdk {
                    // An SDK's application is its caller.
                    callers.clear();
                } else if is_published {
                    // The caller just below an uncertain reference may never run.
                    let mut nearest = callers.iter().take(MAX_CALLER_DISTANCE + 1);
                    let uncertain = nearest.position(|caller| !self.is_certain_reference(*caller));
                    callers.truncate(uncertain.map_or(MAX_CALLER_DISTANCE, |distance| distance.saturating_sub(1)));
                }
                callers.into_iter().enumerate()
            })
            .collect();
        callers.retain(|(_, caller)| !get_label(*caller).is_empty() && caller.as_function().is_none());
        callers.sort_by_key(|(distance, _)| *distance);
        chain.extend(
            callers
                .into_iter()
                .map(|(_, caller)| build_evidence(caller, Role::Caller, format!("uses `{}`", get_label(caller)))),
        );
        let mut lines = BTreeSet::new();
        chain.retain(|link| lines.insert((link.path.file.clone(), link.path.line)));
        chain
    }

    /// False for a one-word member that no class of its receiver declares.
    fn is_certain_reference(&self, reference: Node<'p>) -> bool {
        let analysis = self.detector.analysis;
        let has_member = |class| !analysis.resolver.find_members(class, reference.word()).is_empty();
        is_compound(reference.word())
            || reference.receiver().is_none_or(|receiver| {
                analysis.points_to().get_values(receiver).iter().filter_map(Value::as_class).any(has_member)
            })
    }

    fn describe_grade(&self, grade: &Grade<'p>) -> String {
        let (protocol, signals) = (self.detector.protocol, &grade.proof.signals);
        let describe = |signal: &Signal| {
            let era = protocol.get_message(signal.kind.subject).and_then(|message| message.era);
            let is_earlier = (era, self.detector.era) == (Some(Era::Handshake), Era::Modern);
            protocol.describe_signal(signal.kind) + if is_earlier { " on revisions with a handshake" } else { "" }
        };
        // A feature of the sign-in implies the sign-in.
        let stated = signals.iter().filter(|signal| signal.kind.subject != "sign-in");
        let actions = capitalize(&stated.map(describe).collect::<Vec<_>>().join(" and "));
        let is_implied = |signal: &Signal| {
            signal.sdk.is_some()
                && signal.pattern.is_some_and(|pattern| !pattern.signal.is_empty() && !pattern.is_chosen)
        };
        let missing =
            grade.missing.iter().filter(|kind| !signals.iter().any(|signal| signal.kind.subject == kind.subject));
        // A sign-in's later steps are sought only in the files of its discovery.
        let count = if grade.missing.first().is_some_and(|kind| kind.subject == "own-oauth-discovery") {
            1
        } else {
            usize::MAX
        };
        let missing: Vec<_> = missing.take(count).map(|kind| protocol.describe_signal(*kind)).collect();
        match grade.bounds[0] {
            Status::Partial if !grade.lacking_packages.is_empty() => {
                format!("{actions}, but the client in {} does not.", grade.lacking_packages.join(" and in "))
            }
            Status::Partial if !missing.is_empty() => {
                let qualifier = if grade.rules[0].is_never() { "" } else { " by default" };
                format!("{actions}, but nothing {}{qualifier}.", missing.join(" or "))
            }
            Status::OptIn | Status::Partial if !grade.proof.reachability.is_default() => {
                format!("{actions}, but {}.", self.describe_conditions(grade))
            }
            _ if self.kind != Kind::Sdk && signals.iter().all(is_implied) => format!("{actions}, through its SDK."),
            _ => format!("{actions}."),
        }
    }

    /// What must happen first, with each other function that the application must call for another of the requests.
    fn describe_conditions(&self, grade: &Grade<'p>) -> String {
        let main = describe_opt_in_condition(grade.proof.reachability);
        let requests = grade.proof.signals.iter().filter(|signal| signal.kind.verb == Verb::Sends);
        let conditions = requests.map(|request| self.detector.evaluate(request)).filter(|own| !own.is_default());
        let others =
            conditions.map(describe_opt_in_condition).filter(|own| *own != main && main.starts_with(CALL_CLAUSE));
        let names: IndexSet<_> = others.filter_map(|own| Some(own.strip_prefix(CALL_CLAUSE)?.to_owned())).collect();
        names.iter().fold(main.clone(), |clause, name| format!("{clause} and {name}"))
    }
}

pub fn build_row_gap(gap: Gap) -> RowGap {
    RowGap { kind: gap.kind, path: get_source_range(gap.node) }
}

/// The question that a reader must answer to close `gap`.
pub fn describe_gap(gap: Gap) -> String {
    let name = gap.node.callee().map_or(get_label(gap.node), Node::word);
    match gap.kind {
        GapKind::Budget => "The search reached its step limit here. Where does it lead?".to_owned(),
        GapKind::UnresolvedImport => "This import leads to no file of the snapshot. What does it provide?".to_owned(),
        GapKind::UnresolvedCall if gap.node.is_return() => {
            "Who calls this function, and where does its text go?".to_owned()
        }
        GapKind::UnresolvedCall => format!("Is the receiver of `{name}` an SDK client?"),
        GapKind::UnmodelledLibrary => {
            format!("No library model proves what `{name}` does here. What does it do by default?")
        }
        GapKind::UnknownGuard => "Does this condition hold by default?".to_owned(),
        GapKind::NameMatch => format!("Which definition of `{name}` does this use mean?"),
        GapKind::SideClient => "Is this connection one to a server that users configure?".to_owned(),
        GapKind::UnreadFile => format!("Does a file that could not be read use `{name}`?"),
    }
}

fn get_role(signal: &Signal) -> Role {
    match (signal.site.expr(), signal.kind.verb) {
        (Expr::Function(_), _) => Role::Handler,
        (_, Verb::Serves | Verb::Logs | Verb::Refuses | Verb::Declares) => Role::Wiring,
        _ => Role::Surface,
    }
}

/// What must happen first, as a clause.
pub fn describe_opt_in_condition(reachability: Reachability) -> String {
    let name = reachability
        .cause
        .map(get_label)
        .filter(|name| !name.is_empty())
        .map_or("it".to_owned(), |name| format!("`{name}`"));
    let is_definition = |name: Node| {
        name.assigned_value().is_some_and(|value| value.as_function().is_some() || value.as_class().is_some())
    };
    match (reachability.lower, reachability.cause) {
        (_, Some(cause)) if matches!(cause.expr(), Expr::Feature(_)) => {
            format!("only with the {} {name}, which is off by default", cause.language().support().feature_term())
        }
        (Activation::SomeEntryPoints, _) => format!("only from the entry point that passes {name}"),
        (Activation::Application, Some(cause)) if is_definition(cause) => {
            format!("{CALL_CLAUSE}{name}")
        }
        (Activation::Application, Some(cause)) if cause.receiver().and(cause.as_target()).is_some() => {
            format!("only when the application reads {name}")
        }
        (Activation::Application, Some(cause)) if cause.callee().is_some() => {
            format!("only when the application supplies the arguments of {name}")
        }
        (Activation::Application, None) => "only when the application sets it up".to_owned(),
        (Activation::Application, _) => format!("only when the application supplies {name}"),
        (_, cause) => {
            let default = cause.and_then(describe_default).map(|value| format!(", {value}"));
            format!("only when {name} is changed from its default{}", default.unwrap_or_default())
        }
    }
}

/// The literal that the declaration of a `setting` gives it.
fn describe_default(setting: Node) -> Option<String> {
    let parameter_default = setting.as_parameter().and_then(|parameter| parameter.default);
    match parameter_default.map(|id| setting.with_id(id)).or_else(|| setting.assigned_value())?.expr() {
        Expr::Bool(value) => Some(format!("which is {value}")),
        Expr::Null => Some("which is unset".to_owned()),
        _ => None,
    }
}

/// The places that a reviewer needs first: the leading links, then the guard and the links in other files.
pub fn select_evidence(chain: &[Evidence]) -> Vec<Evidence> {
    let leading_count =
        chain.iter().take(2).take_while(|link| link.role != Role::Caller).count().max(1).min(chain.len());
    let (leading, others) = chain.split_at(leading_count);
    let mut selected = leading.to_vec();
    for link in others {
        let is_new = link.role == Role::Guard || selected.iter().all(|own| own.path.file != link.path.file);
        selected.extend((is_new && selected.len() < MAX_EVIDENCE_COUNT).then(|| link.clone()));
    }
    selected
}
