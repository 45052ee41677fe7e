//! A client's SDK and wire names.

use indexmap::IndexSet;

use super::evidence::build_evidence;
use super::grader::Grader;
use super::report::{Evidence, Role, Sdk, SourceRange};
use super::revisions::Revisions;
use crate::analysis::Reachability;
use crate::catalog::{NO_SDK, SignalKind};
use crate::detect::Signal;
use crate::index::Node;

impl<'p> Grader<'_, 'p> {
    /// The live signals of `kind` in the selected clients, the main client's first.
    pub(super) fn find_live_signals(&self, kind: SignalKind<'p>) -> Vec<Signal<'p>> {
        let mut signals = self.find_unrefuted_signals(kind);
        signals.retain(|signal| self.detector.evaluate_unguarded(signal).is_possible());
        signals
    }

    /// As [`Self::find_live_signals`], with those whose reachability is not settled.
    pub(super) fn find_unrefuted_signals(&self, kind: SignalKind<'p>) -> Vec<Signal<'p>> {
        let mut signals = self.detector.find_signals(kind);
        signals.retain(|signal| {
            self.clients.is_selected(signal.site) && !self.detector.evaluate_unguarded(signal).is_never()
        });
        signals.sort_by_key(|signal| {
            (
                self.clients.find_group(signal.site) != self.ranked_groups[0],
                std::cmp::Reverse(self.clients.rank_file(signal.site)),
                signal.site.path(),
                signal.site.position(),
            )
        });
        signals
    }

    pub fn find_wire_names(&self) -> Vec<String> {
        let signals = self.find_live_signals(SignalKind::WIRE_NAME);
        let strings = signals.iter().flat_map(|signal| &signal.strings);
        // A unit variant of an enum is no string on the wire.
        let is_name = |(name, literal, reachability): &&(&str, Option<Node>, Reachability)| {
            !name.is_empty() && reachability.is_possible() && literal.is_none_or(|literal| literal.text().is_some())
        };
        let names = strings
            .filter(is_name)
            .map(|(name, ..)| *name)
            .chain(self.detector.find_probe_names(|site| self.clients.is_selected(site)));
        let names: IndexSet<_> = names.map(str::to_owned).collect();
        let build = self.get_main_build();
        let default_name =
            build.sdk.and_then(|sdk| self.detector.get_version(sdk, build.site.path()).get_default_name());
        default_name.filter(|_| signals.is_empty()).map(str::to_owned).into_iter().chain(names).collect()
    }

    pub fn describe_sdk(&self, revisions: &Revisions<'p>, notices: &mut Vec<String>) -> Sdk {
        let build = self.get_main_build();
        let mut sdk = Sdk {
            name: NO_SDK.to_owned(),
            language: self.detector.sdks.language.name().to_owned(),
            evidence: vec![build_evidence(build.site, Role::Surface, "builds the client")],
            ..Sdk::default()
        };
        let Some(release) = build.sdk.map(|known| self.detector.get_version(known, build.site.path())) else {
            return sdk;
        };
        let dependency = release.dependency.clone().unwrap_or_default();
        sdk.name = if dependency.name.is_empty() { release.sdk.name.clone() } else { dependency.name };
        let (name, version) = (&sdk.name, &release.version);
        let is_exact = dependency.declared.as_ref().is_some_and(|declared| declared.trim_start_matches('=') == version);
        notices.extend(match (&dependency.declared, &dependency.resolved) {
            _ if release.is_newer_than_catalog => {
                Some(format!("This release of {name} is newer than the catalog, and was read as {version}."))
            }
            (Some(range), None) if !is_exact => Some(format!(
                "No lockfile resolves {name} {range}, so it was read as {version}, its newest known release."
            )),
            (None, None) => Some(format!(
                "No manifest gives a version of {name}, so it was read as {version}, its newest known release."
            )),
            _ => None,
        });
        let cite = |(file, line): (String, u32)| Evidence {
            path: SourceRange { file, line, end: line },
            role: Role::Manifest,
            note: format!("names {name}"),
        };
        let lines: Vec<_> = dependency.lines.into_iter().map(cite).collect();
        Sdk {
            official: release.sdk.official,
            declared: dependency.declared,
            resolved: dependency.resolved,
            read_as: Some(version.clone()),
            newer_than_catalog: release.is_newer_than_catalog,
            patched: dependency.patched,
            pins_protocol_version: revisions.preferred.filter(|_| revisions.is_sdk_choice).map(str::to_owned),
            evidence: if lines.is_empty() { sdk.evidence.clone() } else { lines },
            ..sdk
        }
    }
}
