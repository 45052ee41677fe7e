//! Versions and requirements, in each ecosystem's syntax.

use super::document::ManifestLocation;
use super::{Dependency, Ecosystem};

/// Whether `version` meets `requirement`, in the ecosystem's own syntax. `None` if either cannot be parsed.
pub fn satisfies_requirement(ecosystem: Ecosystem, version: &str, requirement: &str) -> Option<bool> {
    match ecosystem {
        Ecosystem::Pypi => match requirement.parse::<pep440_rs::VersionSpecifiers>() {
            Ok(specifiers) => Some(specifiers.contains(&version.parse().ok()?)),
            // Poetry writes its ranges as npm does.
            Err(_) => {
                let version: pep440_rs::Version = version.parse().ok()?;
                let part = |at: usize| version.release().get(at).copied().unwrap_or(0);
                satisfies_requirement(Ecosystem::Npm, &format!("{}.{}.{}", part(0), part(1), part(2)), requirement)
            }
        },
        Ecosystem::Npm => {
            let range = nodejs_semver::Range::parse(requirement.replace(',', " ")).ok()?;
            Some(range.satisfies(&version.parse().ok()?))
        }
        Ecosystem::Cargo => Some(semver::VersionReq::parse(requirement).ok()?.matches(&version.parse().ok()?)),
        Ecosystem::Go | Ecosystem::Nuget | Ecosystem::Maven => Some(is_in_interval(version, requirement)),
    }
}

/// Whether nothing shows that `version` lies outside the declared range.
pub fn is_version_allowed(ecosystem: Ecosystem, declared: Option<&str>, version: &str) -> bool {
    declared.is_none_or(|range| range == "*" || satisfies_requirement(ecosystem, version, range) != Some(false))
}

/// A key that orders versions by their leading numbers.
pub fn parse_version_numbers(version: &str) -> Vec<u64> {
    version.split('.').map_while(|part| part.parse().ok()).collect()
}

/// Whether `version` is in a NuGet or Maven range: an interval such as `[1.0,2.0)`, or a prefix such as `1.*`.
fn is_in_interval(version: &str, range: &str) -> bool {
    let version = parse_version_numbers(version);
    let Some((lower, upper)) = range.split_once(',') else {
        return version.starts_with(&parse_version_numbers(range.trim_matches(['[', ']', 'v'])));
    };
    let compare = |bound: &str| {
        let mut bound = Some(parse_version_numbers(bound.trim_matches(['[', '(', ' ', ')', ']'])))
            .filter(|numbers| !numbers.is_empty())?;
        bound.resize(version.len().max(bound.len()), 0);
        Some(version.cmp(&bound))
    };
    let is_above = compare(lower).is_none_or(|order| order.is_gt() || (order.is_eq() && lower.starts_with('[')));
    is_above && compare(upper).is_none_or(|order| order.is_lt() || (order.is_eq() && upper.ends_with(']')))
}

/// Returns a dependency of an ecosystem in which a plain `declared` version is the one that a build uses.
pub fn create_pinned_dependency(name: &str, declared: Option<String>, lines: Vec<ManifestLocation>) -> Dependency {
    let is_exact = |version: &&str| {
        version.starts_with(|first: char| first.is_ascii_digit()) && !version.contains([',', '*', '+'])
    };
    let resolved =
        declared.as_deref().map(|version| version.trim_matches(['[', ']'])).filter(is_exact).map(str::to_owned);
    Dependency { name: name.into(), declared, resolved, patched: false, lines }
}

/// Follows a `version` that is one property reference, as `$(Name)`, `${name}` or `$name`, to its value.
pub fn expand_properties(version: &str, find_property: impl Fn(&str) -> Option<String>) -> Option<String> {
    const MAX_REFERENCES: usize = 8;
    let follow = |value: &String| find_property(value.strip_prefix('$')?.trim_matches(['(', ')', '{', '}']));
    std::iter::successors(Some(version.to_owned()), follow).take(MAX_REFERENCES).find(|value| !value.contains('$'))
}
