//! Reads the clients of one language: each era's rows, the facts and the findings.

use super::evidence::{build_evidence, get_source_range};
use super::findings;
use super::grader::Grader;
use super::report::{AnalysisReport, Client, FindingKind, Kind, Role, Row, format_revision_row_id};
use crate::analysis::Analysis;
use crate::catalog::{Catalog, Era, NO_SDK};
use crate::detect::{Clients, SdkSet, SignalDetector};
use crate::index::{SourceFile, SourceIndex};
use crate::languages::Language;
use crate::names::capitalize;

pub struct LanguagePass<'a, 'p> {
    pub index: &'p SourceIndex<'p>,
    pub catalog: &'p Catalog,
    pub language: Language,
    pub kind: Kind,
    pub paths: &'a [String],
    pub foreign_clients: &'a [&'p SourceFile],
}

impl LanguagePass<'_, '_> {
    /// The report has no rows if no client of this language is selected.
    pub fn run(&self) -> AnalysisReport {
        let mut report = AnalysisReport { kind: self.kind, ..AnalysisReport::default() };
        let sdks = SdkSet::find(self.index, self.catalog, self.language, self.kind == Kind::Sdk);
        let [any_era, handshake, modern] = sdks.get_era_models();
        let analysis = Analysis::new(
            self.index,
            &self.catalog.builtins[&self.language],
            &any_era,
            (self.kind != Kind::Host).then_some(self.paths),
        );
        let detector = SignalDetector::new(&analysis, &sdks, &handshake, Era::Handshake);
        let clients = Clients::find(&detector, self.paths);
        if !clients.groups.iter().any(|group| group.is_selected) {
            return report;
        }
        let grader = Grader::new(&detector, &clients, self.kind, self.foreign_clients);
        let protocol = &self.catalog.protocol;
        let revisions = grader.find_revisions();
        let find_newest =
            |era| revisions.spoken.iter().copied().rfind(|revision| protocol.get_era(revision) == Some(era));
        let newest_handshake = find_newest(Era::Handshake).or(protocol.list_revisions(Era::Handshake).next_back());
        report.rows = grader.build_rows(newest_handshake.unwrap_or_default());
        report.findings = revisions.modern_first.iter().map(findings::build_modern_first).collect();
        let mut handshake_findings = grader.find_findings(&report.rows);
        record_matches(&grader, &mut report);

        if let Some(revision) = find_newest(Era::Modern) {
            let detector = SignalDetector::new(&analysis, &sdks, &modern, Era::Modern);
            let grader = grader.with_detector(&detector);
            let older_rows = std::mem::replace(&mut report.rows, grader.build_rows(revision));
            record_matches(&grader, &mut report);
            let differs = |(newer, older): &(&Row, &Row)| {
                newer.status != older.status
                    && find_newest(Era::Handshake).is_some()
                    && !self.catalog.capabilities.get(&newer.row).is_some_and(|row| row.top_level_only)
            };
            let differences: Vec<_> = report.rows.iter().zip(&older_rows).filter(differs).collect();
            report.findings.extend(findings::build_era_gated(&differences));
            handshake_findings.retain(|finding| {
                finding.kind != FindingKind::DeclaredNotServed
                    || !differences.iter().any(|(row, _)| finding.rows.contains(&row.row))
            });
            let build_override = |(_, older): &(&Row, &Row)| Row {
                row: format_revision_row_id(&older.revision, &older.row),
                ..(*older).clone()
            };
            let overrides: Vec<_> = differences.iter().map(build_override).collect();
            report.rows.extend(overrides);
        }
        report.findings.extend(handshake_findings);
        grader.describe_behaviour(&mut report);
        report.grant_types = report.list_grant_types();
        report.leads = grader.find_leads(&report.rows);
        report.wire_names = grader.find_wire_names();
        report.sdk = Some(grader.describe_sdk(&revisions, &mut report.notices));
        report.protocol_versions = revisions.spoken.iter().map(|revision| (*revision).to_owned()).collect();
        report.preferred_protocol_version = revisions.preferred.map(str::to_owned);
        for group in grader.ranked_groups.iter().map(|index| &clients.groups[*index]) {
            let mut builds: Vec<_> = group.builds.iter().collect();
            builds.dedup_by_key(|build| build.site.path());
            report.clients.extend(builds.into_iter().map(|build| Client {
                path: get_source_range(build.site),
                package: group.package.clone(),
                sdk: build.sdk.map_or(NO_SDK, |sdk| &sdk.name).to_owned(),
                version: build.sdk.map(|sdk| detector.get_version(sdk, build.site.path()).version.clone()),
            }));
        }
        report
    }
}

/// Keeps the verdict on each match, for `explain`.
fn record_matches(grader: &Grader, report: &mut AnalysisReport) {
    let detector = grader.detector;
    for signal in detector.signals.borrow().clone() {
        let verdict = match detector
            .analysis
            .get_cached_unguarded_reachability(signal.site)
            .is_some_and(|unguarded| unguarded.is_never())
        {
            true => format!("{}.", capitalize(&grader.explain_failure(&signal))),
            false => format!("It {}.", detector.protocol.describe_signal(signal.kind)),
        };
        report.matches.push(build_evidence(signal.site, Role::Surface, verdict));
    }
    for rejected in detector.rejected.borrow().iter() {
        let verdict =
            format!("It looks as if it {}, but {}.", detector.protocol.describe_signal(rejected.kind), rejected.reason);
        report.matches.push(build_evidence(rejected.site, Role::NearMiss, verdict));
    }
}
