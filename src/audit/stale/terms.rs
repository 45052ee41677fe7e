//! The vocabulary that prose and code have in common: words, identifiers and numbers.

use std::collections::BTreeSet;

use heck::ToSnakeCase;

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    /// An identifier of several words, in snake case, so that `maxRetries` equals `MAX_RETRIES`.
    Identifier(String),
    /// A number or a version, without digit separators.
    Number(String),
    /// The stem of an English word, or of one word of an identifier.
    Word(String),
}

pub type Terms = BTreeSet<Term>;

impl Term {
    /// Whether prose can contain it only by quoting the code.
    pub fn is_verbatim(&self) -> bool {
        !matches!(self, Self::Word(_))
    }

    pub fn as_str(&self) -> &str {
        let (Self::Identifier(text) | Self::Number(text) | Self::Word(text)) = self;
        text
    }
}

/// English function words and programming keywords.
const STOP_WORDS: &str = "all also and any are async await but can catch const def does each else every export false \
    for from function has have import into its let new non none not null one only per pub raise return self some str \
    string than that the their then there this throw true try two type use used uses var via was when which with";

const MIN_WORD_LENGTH: usize = 3;

pub fn extract_terms<'a>(lines: impl IntoIterator<Item = &'a str>) -> Terms {
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && !matches!(c, '_' | '.' | ',');
    let tokens: BTreeSet<&str> = lines.into_iter().flat_map(|line| line.split(is_separator)).collect();
    let (mut terms, mut names) = (Terms::new(), BTreeSet::new());
    for token in tokens.into_iter().map(|token| token.trim_matches(['.', ','])) {
        match token.starts_with(|c: char| c.is_ascii_digit()) {
            true => terms.extend(normalize_number(token).map(Term::Number)),
            false => names.extend(token.split(['.', ',']).map(str::to_snake_case)),
        }
    }
    let words: BTreeSet<&str> = names.iter().flat_map(|name| name.split('_')).collect();
    let is_significant = |word: &&str| word.len() >= MIN_WORD_LENGTH && !STOP_WORDS.split(' ').any(|it| it == *word);
    terms.extend(words.into_iter().filter(is_significant).map(|word| Term::Word(stem_word(word).into())));
    terms.extend(names.into_iter().filter(|name| name.contains('_')).map(Term::Identifier));
    terms
}

/// Drops separators, units and a factor of 1,000, since prose gives seconds for milliseconds. `None` for 0 and 1.
fn normalize_number(token: &str) -> Option<String> {
    let digits = token.replace(['_', ','], "");
    let number = digits.trim_end_matches(|c: char| !c.is_ascii_digit());
    let number = number.strip_suffix(".0").filter(|integer| !integer.contains('.')).unwrap_or(number);
    (!matches!(number, "0" | "1")).then(|| number.strip_suffix("000").unwrap_or(number).into())
}

fn stem_word(word: &str) -> &str {
    let suffixes = ["ations", "ation", "ings", "ing", "ies", "ied", "es", "ed", "s", "e", "y"];
    suffixes
        .iter()
        .filter_map(|suffix| word.strip_suffix(suffix))
        .find(|it| it.len() >= MIN_WORD_LENGTH)
        .unwrap_or(word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_and_code_share_identifiers_numbers_and_stems() {
        let prose = extract_terms(["It retries up to maxRetries times, and gives up after 30 seconds."]);
        let code = extract_terms(["if (self.MAX_RETRIES > 0) retry(30_000);"]);
        let shared: Vec<&str> = prose.intersection(&code).map(Term::as_str).collect();
        assert_eq!(shared, ["max_retries", "30", "max", "retr"]);
    }
}
