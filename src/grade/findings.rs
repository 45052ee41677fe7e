//! What is worth a research note: questions over the same signals that give the rows.

use super::evidence::{build_evidence, get_label};
use super::grader::{Grader, Proof, apply_row_assumptions};
use super::report::{Evidence, Finding, FindingKind, Role, Row, Status};
use crate::analysis::Activation;
use crate::catalog::{ApiPattern, Needs, Sdk, SignalKind, Verb};
use crate::detect::{Signal, is_in_range};
use crate::index::Node;
use crate::syntax::ir::Expr;

pub fn build_modern_first(discovery: &Signal) -> Finding {
    let message = "The default connection tries server/discover before it falls back to initialize.".to_owned();
    let defaults = discovery
        .strings
        .iter()
        .filter(|(.., reachability)| reachability.is_default())
        .filter_map(|(_, literal, _)| *literal);
    let defaults = defaults.map(|literal| build_evidence(literal, Role::Guard, "is the default"));
    let evidence = [cite_signal(discovery, Role::Wiring)].into_iter().chain(defaults.take(3)).collect();
    Finding { kind: FindingKind::ModernFirst, rows: Vec::new(), message, evidence }
}

/// One finding for the rows that only the newer era has, and one for those that only the older has.
pub fn build_era_gated(differences: &[(&Row, &Row)]) -> Vec<Finding> {
    let build = |is_newer_supported: bool| {
        let pairs =
            differences.iter().map(|(newer, older)| if is_newer_supported { (newer, older) } else { (older, newer) });
        let gated: Vec<_> = pairs
            .filter(|(present, absent)| present.status.is_supported() && absent.status == Status::Unsupported)
            .collect();
        let (present, absent) = gated.first()?;
        let rows: Vec<_> = gated.iter().map(|(row, _)| row.row.clone()).collect();
        let message = format!(
            "{} on {} only, not on {}.",
            join_with_verb(&rows, "works", "work"),
            present.revision,
            absent.revision
        );
        Some(Finding {
            kind: FindingKind::EraGated,
            rows,
            message,
            evidence: present.evidence.iter().chain(&absent.gates).cloned().collect(),
        })
    };
    [true, false].into_iter().filter_map(build).collect()
}

fn join_with_verb(rows: &[String], singular: &str, plural: &str) -> String {
    format!("{} {}", rows.join(", "), if rows.len() == 1 { singular } else { plural })
}

fn cite_signal(signal: &Signal, role: Role) -> Evidence {
    build_evidence(signal.site, role, signal.kind.to_string())
}

impl<'p> Grader<'_, 'p> {
    pub fn find_findings(&self, rows: &[Row]) -> Vec<Finding> {
        let mut findings = self.find_dead_handlers(rows);
        findings.extend(rows.iter().filter_map(|row| self.find_unserved_declaration(row)));
        findings.extend(self.find_conditional_declarations(rows));
        findings.extend(self.find_methods_ahead_of_sdk(rows));
        findings
    }

    fn find_dead_handlers(&self, rows: &[Row]) -> Vec<Finding> {
        let detector = self.detector;
        let is_affected = |row: &&Row| {
            let mut kinds = detector
                .sdks
                .catalog
                .capabilities
                .get(&row.row)
                .into_iter()
                .flat_map(|capability| capability.signals());
            row.status < Status::Full && kinds.any(|kind| kind.verb == Verb::Serves && kind.is_notification())
        };
        let rows: Vec<_> = rows.iter().filter(is_affected).map(|row| row.row.clone()).collect();
        let mut fields: Vec<_> = detector
            .find_unsupplied_callees()
            .into_iter()
            .filter(|callee| self.clients.is_selected(*callee) && !is_method_of_call_result(*callee))
            .map(|callee| {
                let expressions: Vec<_> = detector.conditions().trace(callee).expressions().collect();
                let nulls: Vec<_> =
                    expressions.iter().copied().filter(|node| matches!(node.expr(), Expr::Null)).take(2).collect();
                (expressions.into_iter().find(|node| node.receiver().is_some()).unwrap_or(callee), nulls)
            })
            .collect();
        fields.dedup_by_key(|(field, _)| field.word());
        let build = |(field, nulls): (Node<'p>, Vec<Node<'p>>)| {
            let forwarding = build_evidence(field, Role::Handler, format!("forwards to `{}`", field.word()));
            let evidence = [forwarding]
                .into_iter()
                .chain(nulls.into_iter().map(|null| build_evidence(null, Role::Guard, "leaves it empty")))
                .collect();
            let message =
                format!("Notifications are forwarded to `{}`, which shipped code never supplies.", field.word());
            Finding { kind: FindingKind::DeadHandler, rows: rows.clone(), message, evidence }
        };
        fields.into_iter().map(build).collect()
    }

    fn prove_declaration(&self, row: &Row) -> Option<Proof<'p>> {
        let (id, _) = self.detector.sdks.catalog.capabilities.get_key_value(&row.row)?;
        Some(self.prove_with(SignalKind::new(Verb::Declares, id), None, |reachability| reachability))
            .filter(|proof| proof.reachability.is_possible())
    }

    fn find_unserved_declaration(&self, row: &Row) -> Option<Finding> {
        let declaration = (row.status == Status::Unsupported).then(|| self.prove_declaration(row))??.signals.pop()?;
        // A field of a deserializable type may hold anything, unless this literal leaves it empty.
        let capabilities = declaration.site.entry().map_or(declaration.site, |(_, value)| value);
        let mut entries = capabilities.items().filter_map(Node::entry);
        if entries
            .any(|(key, value)| row.row.split('.').next() == Some(key.word()) && matches!(value.expr(), Expr::Null))
        {
            return None;
        }
        let subject =
            if declaration.handlers.is_empty() { "The client declares" } else { "The SDK declares, for the client," };
        let message = format!("{subject} {}, and nothing serves or sends it.", row.row);
        Some(Finding {
            kind: FindingKind::DeclaredNotServed,
            rows: vec![row.row.clone()],
            message,
            evidence: vec![cite_signal(&declaration, Role::Wiring)],
        })
    }

    fn find_conditional_declarations(&self, rows: &[Row]) -> Option<Finding> {
        let (mut row_ids, mut evidence) = (Vec::new(), Vec::new());
        for row in rows.iter().filter(|row| row.status.is_supported() && !row.row.contains('.')) {
            let Some(Proof { reachability, signals }) = self.prove_declaration(row) else { continue };
            let Some(declaration) =
                signals.first().filter(|signal| signal.is_conditional && reachability.lower >= Activation::Setting)
            else {
                continue;
            };
            row_ids.push(row.row.clone());
            evidence.push(cite_signal(declaration, Role::Wiring));
            let mut tests = declaration
                .route
                .iter()
                .filter_map(|node| node.iter_guards().find_map(|(_, guard)| Some(node.with_id(guard.test?))));
            evidence.extend(
                tests
                    .next()
                    .into_iter()
                    .chain(reachability.cause)
                    .map(|test| build_evidence(test, Role::Guard, format!("depends on `{}`", get_label(test)))),
            );
        }
        let message = format!("Whether {} declared depends on configuration.", join_with_verb(&row_ids, "is", "are"));
        (!row_ids.is_empty()).then_some(Finding {
            kind: FindingKind::ConditionalDeclaration,
            rows: row_ids,
            message,
            evidence,
        })
    }

    fn find_methods_ahead_of_sdk(&self, rows: &[Row]) -> Option<Finding> {
        let detector = self.detector;
        let main = self.get_main_build().sdk?;
        let is_in_sdk = |signal: &Signal<'p>| {
            detector.sdks.patterns.iter().any(|(sdk, pattern): &(&'p Sdk, &ApiPattern)| {
                (sdk.name == main.name || main.wraps.as_ref() == Some(&sdk.name))
                    && pattern.emits(signal.kind)
                    && is_in_range(&detector.get_version(sdk, signal.site.path()).version, pattern.versions.as_deref())
            })
        };
        let (mut row_ids, mut methods, mut evidence) = (Vec::new(), Vec::new(), Vec::new());
        for row in rows.iter().filter(|row| row.status.is_supported()) {
            let kinds =
                detector.sdks.catalog.capabilities.get(&row.row)?.signals().filter(|kind| kind.verb == Verb::Sends);
            let signals = kinds.flat_map(|kind| {
                self.prove_with(kind, None, |reachability| apply_row_assumptions(reachability, Needs::AnyUse)).signals
            });
            for signal in signals.filter(|signal| signal.sdk.is_none() && !is_in_sdk(signal)) {
                if !methods.contains(&signal.kind.subject) {
                    methods.push(signal.kind.subject);
                    row_ids.push(row.row.clone());
                    evidence.extend(
                        signal
                            .route
                            .first()
                            .map(|name| build_evidence(*name, Role::Wiring, format!("names {}", signal.kind.subject))),
                    );
                    evidence.push(cite_signal(&signal, Role::Surface));
                }
            }
        }
        row_ids.dedup();
        evidence.dedup_by_key(|link| link.path.clone());
        let message = format!("It sends {} through wire types of its own, which its SDK lacks.", methods.join(", "));
        (!row_ids.is_empty()).then_some(Finding { kind: FindingKind::AheadOfSdk, rows: row_ids, message, evidence })
    }
}

/// Whether `callee` is a method of a local value that a call returned. No application supplies that.
fn is_method_of_call_result(callee: Node) -> bool {
    let mut values = callee.receiver().into_iter().flat_map(Node::variable_writes).filter_map(Node::written_value);
    values.any(|value| value.callee().is_some() && value.enclosing_function() == callee.enclosing_function())
}
