//! Finds the statements that a behaviour is not released yet, and whether a release now contains it.

use std::sync::LazyLock;

use regex::Regex;

use crate::audit::releases::split_release_tag;

/// A sentence such as "On main and not yet in a release (1a2b3c4d), …".
pub struct UnreleasedStatement<'a> {
    pub sentence: &'a str,
    /// The words of `sentence` that may be commit ids.
    pub commit_ids: Vec<&'a str>,
}

impl UnreleasedStatement<'_> {
    /// Whether the sentence already gives the version of the release tag `name`.
    pub fn names_release(&self, name: &str) -> bool {
        let versions = self.sentence.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '.' | '-'));
        let mut versions = versions.filter_map(split_release_tag).map(|(_, version)| version);
        split_release_tag(name).is_some_and(|(_, version)| versions.any(|it| it == version))
    }
}

pub fn find_unreleased_statements(prose: &str) -> impl Iterator<Item = UnreleasedStatement<'_>> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"[.!?]\s+|\n\s*\n|\s\|\s",
            concat!(
                r"(?i-u)\bon (`?(main|master)\b|the default branch)|\bunreleased\b",
                r"|\b(not (yet )?(released|in (a|any) (stable )?release)|in no (stable )?release)\b",
                r"|\b(alpha|beta|preview|pre-release) (tags|builds|releases) only",
            ),
            r"(?-u)\b[0-9a-f]{7,40}\b",
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let [sentence_end, marker, commit_id] = &*PATTERNS;
    sentence_end.split(prose).filter(|sentence| marker.is_match(sentence)).map(|sentence| UnreleasedStatement {
        sentence: sentence.trim(),
        commit_ids: commit_id.find_iter(sentence).map(|it| it.as_str()).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_sentence_with_its_commits_and_versions() {
        let prose = "It lists tools. On main (1a2b3c4d) and not in v1.2.0, it retries. It runs on mainframes.";
        let statements: Vec<_> = find_unreleased_statements(prose).collect();
        assert_eq!(statements.len(), 1);
        assert_eq!(statements[0].commit_ids, ["1a2b3c4d"]);
        assert!(statements[0].names_release("client/v1.2.0") && !statements[0].names_release("v1.2.1"));
    }
}
