//! Which release of an SDK a file uses, and which revisions that release speaks.

use super::sdk_set::SdkSet;
use crate::catalog::{Catalog, Release, Sdk};
use crate::index::SourceIndex;
use crate::manifest::{Dependency, Ecosystem, parse_version_numbers, satisfies_requirement};

pub struct SdkVersion<'p> {
    pub sdk: &'p Sdk,
    pub dependency: Option<Dependency>,
    /// The version that it is read as.
    pub version: String,
    pub is_newer_than_catalog: bool,
}

impl<'p> SdkVersion<'p> {
    /// The release that the manifests nearest `path` give or, for a range, the newest known one within `bounds`.
    pub fn find(index: &SourceIndex, sdk: &'p Sdk, path: &str, bounds: Option<&str>) -> Self {
        let ecosystem = sdk.language.map_or(Ecosystem::Pypi, |language| language.ecosystem());
        let dependency = index.manifests.find_dependency(path, ecosystem, &sdk.packages);
        let declared = dependency.as_ref().and_then(|dependency| dependency.declared.as_deref()).unwrap_or_default();
        let named = declared.split(|character: char| !character.is_ascii_digit() && character != '.');
        let named: Vec<_> =
            named.map(|version| version.trim_end_matches('.')).filter(|version| !version.is_empty()).collect();
        let known = sdk
            .releases
            .iter()
            .flat_map(|release| [&release.from, &release.to])
            .chain(&sdk.versions)
            .map(String::as_str);
        let is_allowed = |version: &&str| {
            satisfies_requirement(ecosystem, version, declared) != Some(false) && is_in_range(version, bounds)
        };
        let newest =
            known.chain(named.iter().copied()).filter(is_allowed).max_by_key(|version| parse_version_numbers(version));
        let resolved = dependency.as_ref().and_then(|dependency| dependency.resolved.as_deref());
        let last = sdk.releases.last().map_or("0", |release| &release.to);
        let version = resolved.or(newest).or(named.first().copied()).unwrap_or(last);
        let is_newer_than_catalog =
            !sdk.releases.is_empty() && parse_version_numbers(version) > parse_version_numbers(last);
        let version = if is_newer_than_catalog { last } else { version }.to_owned();
        Self { sdk, dependency, version, is_newer_than_catalog }
    }

    /// As [`Self::find`], within the range that a wrapper of `sdk` among `sdks` takes.
    pub fn find_wrapped(index: &SourceIndex, sdks: &SdkSet<'p>, sdk: &'p Sdk, path: &str) -> Self {
        let wrappers = sdks.sdks.iter().filter(|wrapper| wrapper.wraps.as_ref() == Some(&sdk.name));
        let mut ranges = wrappers.filter_map(|wrapper| Self::find(index, wrapper, path, None).get_release());
        Self::find(index, sdk, path, ranges.find_map(|release| release.wraps.as_deref()))
    }

    /// Whether the dependency is a repository's branch that no lockfile resolves.
    pub fn is_unpinned_checkout(&self) -> bool {
        self.dependency.as_ref().is_some_and(|dependency| dependency.patched && dependency.resolved.is_none())
    }

    /// The wire name of a client that gives none.
    pub fn get_default_name(&self) -> Option<&'p str> {
        self.get_release().and_then(|release| release.default_name.as_deref()).or(self.sdk.default_name.as_deref())
    }

    pub fn get_release(&self) -> Option<&'p Release> {
        let (releases, version) = (&self.sdk.releases, parse_version_numbers(&self.version));
        releases.iter().rfind(|release| parse_version_numbers(&release.from) <= version).or(releases.first())
    }

    /// The run of releases that decides the revisions: this SDK's own, or that of the one it wraps.
    pub fn find_protocol_release(&self, index: &SourceIndex, catalog: &'p Catalog, path: &str) -> Option<&'p Release> {
        let mut current = self.get_release();
        let mut sdk = self.sdk;
        for _ in &catalog.sdks {
            let Some(wrapped) = sdk.wraps.as_ref().filter(|_| current.is_none_or(|release| release.newest.is_none()))
            else {
                break;
            };
            sdk = catalog.get_sdk(wrapped)?;
            current = Self::find(index, sdk, path, current.and_then(|release| release.wraps.as_deref())).get_release();
        }
        current
    }
}

/// Whether `version` is in a range of the catalog's, which is written as in PEP 440 for every SDK.
pub fn is_in_range(version: &str, range: Option<&str>) -> bool {
    let release: Vec<_> = parse_version_numbers(version).iter().take(3).map(u64::to_string).collect();
    range.is_none_or(|range| satisfies_requirement(Ecosystem::Pypi, &release.join("."), range) != Some(false))
}
