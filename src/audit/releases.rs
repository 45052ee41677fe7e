//! Finds the first release that contains a commit. In a monorepo, that is a release of the client's own package.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::manifest::{Ecosystem, Manifests};
use crate::source::{Commit, GitTag, Repository};
use crate::syntax::grammar::Grammar;

/// What selects the release tags of one package among those of its repository.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct PackageIdentity {
    name: Option<String>,
    /// The words by which a tag may name the package's language.
    language_names: &'static [&'static str],
    is_npm: bool,
}

impl PackageIdentity {
    /// Identifies the package that the source file at `path` belongs to.
    pub fn from_file(path: &str, manifests: &Manifests) -> Self {
        let (ecosystem, language_names): (_, &[&str]) = match Grammar::from_path(path) {
            Some(Grammar::Python) => (Some(Ecosystem::Pypi), &["python", "py"]),
            Some(Grammar::TypeScript | Grammar::Tsx) => (Some(Ecosystem::Npm), &["typescript", "ts", "js", "node"]),
            Some(Grammar::Rust) => (Some(Ecosystem::Cargo), &["rust", "rs"]),
            Some(Grammar::Go) => (None, &["go"]),
            Some(Grammar::CSharp) => (None, &["dotnet", "csharp"]),
            Some(Grammar::Java) => (None, &["java"]),
            _ => (None, &[]),
        };
        let name = ecosystem.and_then(|ecosystem| manifests.find_nearest_package(path, ecosystem)?.name.clone());
        Self { name, language_names, is_npm: ecosystem == Some(Ecosystem::Npm) }
    }

    /// Returns how well a tag's `prefix` names this package; higher is better. `None` if it names something else.
    fn rank_prefix(&self, prefix: &str) -> Option<u8> {
        let normalize = |name: &str| name.trim_end_matches(['@', '=', '/', '-', '_']).to_lowercase().replace('_', "-");
        let (series, name) = (normalize(prefix), self.name.as_deref().map(normalize).unwrap_or_default());
        // `name@1.0.0` is npm's form, and a package of another language may have the same name.
        let may_name_package = self.is_npm || !prefix.ends_with('@');
        match series.as_str() {
            "" => Some(0),
            _ if may_name_package && series == name => Some(3),
            _ if may_name_package && series.rsplit('/').next() == name.rsplit('/').next() => Some(2),
            series => self.language_names.contains(&series).then_some(1),
        }
    }
}

struct ReleaseTag {
    tag: GitTag,
    /// The part of the name before the version.
    prefix: String,
    time: Option<jiff::Timestamp>,
}

/// The tags of a repository that have a version number and are not pre-releases, oldest first.
pub struct Releases<'a> {
    repository: &'a Repository,
    tags: Vec<ReleaseTag>,
}

impl<'a> Releases<'a> {
    pub fn load(repository: &'a Repository) -> Result<Self> {
        let parse = |tag: GitTag| {
            let prefix = split_release_tag(&tag.name)?.0.into();
            Some(ReleaseTag { prefix, time: tag.commit.date.parse().ok(), tag })
        };
        Ok(Self { repository, tags: repository.list_tags()?.into_iter().filter_map(parse).collect() })
    }

    pub fn has_own_tags(&self, package: &PackageIdentity) -> bool {
        self.tags.iter().any(|it| package.rank_prefix(&it.prefix) > Some(0))
    }

    /// Returns the name of the first release of `package` that contains `commit`.
    pub fn find_first(&self, commit: &Commit, package: &PackageIdentity) -> Option<&str> {
        let ranks: Vec<_> = self.tags.iter().map(|it| package.rank_prefix(&it.prefix)).collect();
        let best_rank = ranks.iter().copied().max()?;
        // Until a package had tags of its own, it was released under the repository's plain tags.
        let first_own = ranks.iter().position(|rank| *rank == best_rank)?;
        let is_own = |index: usize| ranks[index] == best_rank || index < first_own && ranks[index] == Some(0);
        let time = commit.date.parse().ok();
        // An ancestry query walks the graph, so skip the tags that are older than `commit`.
        let mut later = self.tags.iter().enumerate().filter(|(index, it)| is_own(*index) && it.time >= time);
        let first = later.find(|(_, it)| self.repository.is_ancestor(commit, &it.tag.commit).unwrap_or(false));
        first.map(|(_, it)| it.tag.name.as_str())
    }
}

/// Splits the name of a release tag into its prefix and its version. `None` for a pre-release or any other tag.
pub fn split_release_tag(name: &str) -> Option<(&str, &str)> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            r"^(.*?)(?:v?(\d+(?:[.-]\d+)+)|\b[vr](\d+)$|^(\d+)$)",
            r"(?i)\d[-._]?((a|b|rc)\d|alpha|beta|rc\b|pre|dev|next|canary|snapshot)|nightly",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let [version, pre_release] = &*PATTERNS;
    let (_, [prefix, version]) = version.captures(name).filter(|_| !pre_release.is_match(name))?.extract();
    Some((prefix, version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_release_tags_and_rejects_others() {
        let cases = [
            ("v1.2.3", Some(("", "1.2.3"))),
            ("v2", Some(("", "2"))),
            ("@acme/client@2.0.1", Some(("@acme/client@", "2.0.1"))),
            ("n8n==0.7.5", Some(("n8n==", "0.7.5"))),
            ("python/v1.71.0", Some(("python/", "1.71.0"))),
            ("rust-v0.181.0-alpha.3", None),
            ("screenshots-app5029", None),
        ];
        for (name, expected) in cases {
            assert_eq!(split_release_tag(name), expected, "{name}");
        }
    }
}
