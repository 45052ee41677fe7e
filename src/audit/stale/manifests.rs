//! Selects the edits to a manifest or a lockfile that can affect a claim.

use rustc_hash::FxHashSet;

use crate::audit::follow::Hunk;

/// The words of manifest and lockfile formats themselves, which name no package or setting.
const FORMAT_WORDS: &str = "checksum dependencies dev extra false hash https integrity license marker name optional \
    package packages registry resolution resolved sdist size source specifier true url version wheels workspace";

/// The names whose edits matter in one manifest.
#[derive(Default)]
pub struct ManifestFilter<'a> {
    /// Matched in a whole hunk, since a lockfile gives a package's name above its version.
    sdk_names: Vec<&'a str>,
    /// Matched in edited lines.
    prose_words: FxHashSet<&'a str>,
}

impl<'a> ManifestFilter<'a> {
    /// `prose` is the text of the other claims that cite the manifest. If `is_sdk_unchanged`, the reads have shown
    /// that edits which name the SDK do not matter.
    pub fn new(sdk_names: &[&'a str], is_sdk_unchanged: bool, prose: impl Iterator<Item = &'a str>) -> Self {
        let is_name = |word: &&str| {
            word.starts_with(|c: char| !c.is_ascii_digit())
                && word.len() > 2
                && !sdk_names.contains(word)
                && !FORMAT_WORDS.split(' ').any(|it| it == *word)
        };
        let prose_words = prose.flat_map(split_names).filter(is_name).collect();
        Self { sdk_names: if is_sdk_unchanged { Vec::new() } else { sdk_names.to_vec() }, prose_words }
    }

    pub fn matches(&self, hunk: &Hunk) -> bool {
        let is_sdk = |name: &str| self.sdk_names.iter().any(|sdk| name == *sdk || name.starts_with(&format!("{sdk}@")));
        split_names(&hunk.text).any(is_sdk)
            || hunk.iter_edits().flat_map(|line| split_names(&line[1..])).any(|name| self.prose_words.contains(name))
    }
}

fn split_names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !matches!(c, '-' | '_' | '@' | '/'))
}
