//! Sentences that say how a supported row behaves, each with its evidence, and the findings that follow from them.

use super::evidence::build_evidence;
use super::grader::Grader;
use super::report::{AnalysisReport, Evidence, Finding, FindingKind, Role, Row, Status, split_revision};
use crate::analysis::dominates;
use crate::catalog::{Era, SignalKind, Verb};
use crate::detect::Pagination;
use crate::index::Node;
use crate::syntax::ir::GuardKind;

/// Each row that lists, with its request. The row's id is also the member that holds the items.
const LISTS: [(&str, &str); 3] =
    [("tools", "tools/list"), ("resources", "resources/list"), ("prompts", "prompts/list")];

/// How many calls may lie between a notification's handler and the request that it repeats.
const MAX_HANDLER_DEPTH: usize = 4;

impl Row {
    fn add_sentence(&mut self, sentence: &str, evidence: Evidence) {
        self.reason = format!("{} {sentence}", self.reason);
        self.chain.extend((self.chain.iter().all(|link| link.path != evidence.path)).then_some(evidence));
    }
}

impl<'p> Grader<'_, 'p> {
    pub fn describe_behaviour(&self, report: &mut AnalysisReport) {
        self.detector.analysis.reset_budget();
        let mut single_page =
            Finding { kind: FindingKind::SinglePage, rows: Vec::new(), message: String::new(), evidence: Vec::new() };
        for (id, method) in LISTS {
            let Some(row) = report.rows.iter_mut().find(|row| row.row == id && row.status.is_supported()) else {
                continue;
            };
            match self.find_pagination(id, method) {
                Some(Pagination::AllPages(node)) => {
                    row.add_sentence(
                        &format!("{method} follows its cursor."),
                        build_evidence(node, Role::Wiring, "asks for the next page"),
                    );
                }
                // An SDK gives the cursor to its application.
                Some(Pagination::FirstPage(_)) if self.kind == super::report::Kind::Sdk => {}
                Some(Pagination::FirstPage(node)) => {
                    let evidence = build_evidence(node, Role::Wiring, format!("takes the first page of {method}"));
                    row.add_sentence(&format!("{method} reads one page and ignores nextCursor."), evidence.clone());
                    single_page.rows.push(id.to_owned());
                    single_page.evidence.push(evidence);
                }
                None => {}
            }
            if let Some(call) = (id == "resources").then(|| self.find_template_listing()).flatten() {
                row.add_sentence(
                    "Resource templates are listed too.",
                    build_evidence(call, Role::Surface, "lists resource templates"),
                );
            }
            let is_handled = |row: &&mut Row| {
                split_revision(&row.row).1.strip_suffix(".listChanged") == Some(id)
                    && row.status == Status::Full
                    && self.detector.protocol.get_era(&row.revision) == Some(Era::Handshake)
            };
            if let Some(row) = report.rows.iter_mut().find(is_handled)
                && let Some(call) = self.find_repeated_listing(id, method)
            {
                row.add_sentence(
                    &format!("Its handler sends {method} again."),
                    build_evidence(call, Role::Handler, format!("sends {method} again")),
                );
            }
        }
        single_page.message =
            format!("Only the first page of {} is listed: nextCursor is never read.", single_page.rows.join(", "));
        report.findings.extend((!single_page.rows.is_empty()).then_some(single_page));
        report.findings.extend(self.find_untriggered_requests(&report.rows));
        report.findings.extend(find_displaced_field(report));
        self.describe_fallback(&mut report.rows);
        describe_findings(report);
    }

    /// Says where the SSE transport is built by the handler of an error, after streamable HTTP in the same function.
    fn describe_fallback(&self, rows: &mut [Row]) {
        let Some(row) = rows.iter_mut().find(|row| row.row == "transports.sse" && row.status == Status::Full) else {
            return;
        };
        let find_sites = |subject| {
            self.find_unrefuted_signals(SignalKind::new(Verb::Builds, subject)).into_iter().map(|signal| signal.site)
        };
        let attempts: Vec<_> = find_sites("streamable-http").collect();
        let is_fallback = |site: &Node<'p>| {
            let mut catches = site.iter_guards().filter(|(_, guard)| guard.kind == GuardKind::Catch);
            let precedes = |attempt: &Node<'p>, catch: u32| {
                attempt.enclosing_function() == site.enclosing_function()
                    && attempt.path() == site.path()
                    && attempt.position() < site.position()
                    && attempt.iter_guards().all(|(index, _)| index != catch)
                    && dominates(*attempt, *site)
            };
            catches.next().is_some_and(|(catch, _)| attempts.iter().any(|attempt| precedes(attempt, catch)))
        };
        if let Some(site) = find_sites("sse").find(is_fallback) {
            let evidence = build_evidence(site, Role::Wiring, "runs after streamable HTTP has failed");
            row.add_sentence("It is the fallback when streamable HTTP fails.", evidence);
        }
    }

    /// What every live request for `method` does with its cursor, if they agree.
    fn find_pagination(&self, items: &str, method: &'static str) -> Option<Pagination<'p>> {
        let requests = self.find_unrefuted_signals(SignalKind::new(Verb::Sends, method));
        let mut all = requests.iter().map(|request| self.detector.find_pagination(request, items));
        let first = all.next()??;
        all.all(|other| other.is_some_and(|other| std::mem::discriminant(&other) == std::mem::discriminant(&first)))
            .then_some(first)
    }

    /// A live call that lists resource templates, in a file that lists resources.
    fn find_template_listing(&self) -> Option<Node<'p>> {
        let detector = self.detector;
        let requests = self.find_unrefuted_signals(SignalKind::new(Verb::Sends, "resources/list"));
        let names = &detector.sdks.catalog.results.template_calls;
        let mentions = requests
            .iter()
            .flat_map(|request| names.iter().flat_map(|name| detector.index.find_mentions(request.site.file, name)));
        let mut calls = mentions.filter(|name| {
            let is_decorator = name.ancestors().any(|owner| owner.as_function().is_some());
            name.enclosing_function().is_some()
                && !is_decorator
                && if name.text().is_some() {
                    name.word().contains('/') && name.ancestors().any(|call| call.callee().is_some())
                } else {
                    name.receiver().is_some() && name.as_callee().is_some()
                }
        });
        calls.find(|call| detector.reachability.evaluate(*call).is_default())
    }

    /// The request for `method` that a handler of the change notification of `items` reaches.
    fn find_repeated_listing(&self, items: &str, method: &'static str) -> Option<Node<'p>> {
        let notification = format!("notifications/{items}/list_changed");
        let subject = &self.detector.protocol.get_message(&notification)?.method;
        let served = self.find_unrefuted_signals(SignalKind::new(Verb::Serves, subject));
        let requests = self.find_unrefuted_signals(SignalKind::new(Verb::Sends, method));
        let find_region = |signal: &crate::detect::Signal<'p>| -> Vec<Node<'p>> {
            crate::analysis::find_branch(signal.site, true).unwrap_or_else(|| {
                signal.handlers.iter().copied().chain([signal.site]).flat_map(Node::descendants).collect()
            })
        };
        let mut nodes: Vec<_> = served.iter().flat_map(find_region).collect();
        let mut functions = indexmap::IndexSet::new();
        for _ in 0..MAX_HANDLER_DEPTH {
            if let Some(request) = requests.iter().find(|request| nodes.contains(&request.site)) {
                return Some(request.site);
            }
            let is_related = |call: &&Node| {
                call.callee().is_some_and(|callee| {
                    self.detector
                        .sdks
                        .catalog
                        .results
                        .relisting_words
                        .iter()
                        .map(String::as_str)
                        .chain([items])
                        .any(|word| callee.word().to_lowercase().contains(word))
                })
            };
            let callees =
                nodes.iter().filter(is_related).flat_map(|call| self.detector.analysis.call_graph().get_callees(*call));
            nodes = callees.filter(|callee| functions.insert(*callee)).flat_map(Node::descendants).collect();
        }
        None
    }
}

/// Adds to each row what a finding says of who triggers its request, or of its declaration.
fn describe_findings(report: &mut AnalysisReport) {
    for finding in &report.findings {
        let sentence = match finding.kind {
            FindingKind::NotModelInitiated => "By default only a person or the application triggers it, not the model.",
            FindingKind::DeclaredNotServed => "The capability is declared all the same.",
            _ => continue,
        };
        for (id, evidence) in finding.rows.iter().zip(&finding.evidence) {
            if let Some(row) = report.rows.iter_mut().find(|row| row.row == *id) {
                row.add_sentence(sentence, evidence.clone());
            }
        }
    }
}

/// The finding that one of `content` and `structuredContent` keeps the other from the model.
fn find_displaced_field(report: &AnalysisReport) -> Option<Finding> {
    let [content, structured] = ["tools.result.content", "tools.result.structuredContent"].map(|id| report.row(id));
    let (content, structured) = content.zip(structured)?;
    let displaced = match (content.status, structured.status) {
        (Status::Partial, Status::Full | Status::Partial) => content,
        (Status::Full, Status::Partial) => structured,
        _ => return None,
    };
    let guards = displaced.chain.iter().filter(|link| link.role == Role::Guard);
    Some(Finding {
        kind: FindingKind::DisplacedField,
        rows: vec![displaced.row.clone()],
        message: displaced.reason.clone(),
        evidence: guards.chain(displaced.chain.last()).cloned().collect(),
    })
}
