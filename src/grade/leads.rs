//! Places to start from, for the questions that need a reader.

use indexmap::IndexSet;

use super::evidence::{build_evidence, get_label};
use super::grader::{Grader, apply_row_assumptions};
use super::report::{Lead, Role, Row, Status};
use crate::catalog::{Needs, SignalKind};
use crate::index::Node;

const MAX_EVIDENCE_COUNT: usize = 4;

impl<'p> Grader<'_, 'p> {
    /// The leads of the topics that `rows` do not decide.
    pub fn find_leads(&self, rows: &[Row]) -> Vec<Lead> {
        let detector = self.detector;
        let find_chain = |kind| -> Vec<Node<'p>> {
            let signals =
                self.prove_with(kind, None, |reachability| apply_row_assumptions(reachability, Needs::AnyUse)).signals;
            signals
                .iter()
                .flat_map(|signal| [signal.site].into_iter().chain(detector.reachability.get_callers(signal.site)))
                .collect()
        };
        let mut paths: IndexSet<_> = find_chain(SignalKind::CALL_TOOL).iter().map(|site| site.path()).take(3).collect();
        paths.extend(detector.files.core.borrow().iter());
        let files: Vec<_> = paths.into_iter().filter_map(|path| detector.index.get_file(path)).collect();
        let is_decided = |topic: &str| rows.iter().any(|row| row.row == topic && row.status != Status::Untested);
        let mut leads = Vec::new();
        for (topic, lead) in detector.sdks.catalog.leads.iter().filter(|(topic, _)| !is_decided(topic)) {
            let mentions = files
                .iter()
                .flat_map(|file| lead.words.iter().flat_map(|word| detector.index.find_mentions(file, word)));
            let is_use = |mention: &Node<'p>| {
                !mention.is_type_or_alias_use()
                    && mention.as_target().is_none()
                    && (mention.receiver().is_some() || !topic.starts_with("tools."))
            };
            let callers = lead.callers_of.iter().flat_map(|name| find_chain(name.kind()));
            let nodes = mentions.filter(is_use).chain(callers).filter(|node| self.clients.is_selected(*node));
            let mut evidence: Vec<_> =
                nodes.map(|node| build_evidence(node, Role::Lead, format!("uses `{}`", get_label(node)))).collect();
            evidence.dedup_by_key(|link| (link.path.file.clone(), link.path.line));
            evidence.truncate(MAX_EVIDENCE_COUNT);
            leads.extend((!evidence.is_empty()).then(|| Lead {
                topic: topic.clone(),
                question: lead.question.clone(),
                evidence,
            }));
        }
        leads
    }
}
