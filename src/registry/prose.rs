//! Finds the code spans of Markdown prose that name a file or a symbol, sentence by sentence.

use std::sync::LazyLock;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

use super::citation::compile_pattern;
use super::{CitedPart, CitedPath, CitedSelector};

#[derive(Debug, Default)]
pub struct Sentence {
    /// With its code spans in backticks.
    pub text: String,
    /// The line of its first code span, from 1.
    pub line: u32,
    pub files: Vec<FileMention>,
    /// The code spans that are identifiers, possibly qualified.
    pub symbols: Vec<String>,
    /// The sentence that introduces the list which it is in.
    list_introduction: String,
}

#[derive(Debug)]
pub struct FileMention {
    /// The path as written, which may be partial, with any lines or symbols after its colon.
    pub part: CitedPart,
    /// The symbol of "`symbol` in `file`".
    pub located_symbol: Option<String>,
}

impl Sentence {
    /// Whether it may speak of another revision or of a dependency, whose files the pinned commit need not hold.
    pub fn may_cite_other_code(&self) -> bool {
        static MARKER: LazyLock<Regex> = LazyLock::new(|| {
            let past = "was|were|had|earlier|before|since|commits?|until|formerly|previously|added|removed|moved|renamed|gone|no longer";
            let dependency = "sdk|wheel|dependency|vendored";
            compile_pattern(&format!(r"(?i)\b(?:{past}|{dependency}|PR|v?[0-9]+\.[0-9]+|[0-9a-f]{{7,40}})\b|#[0-9]"))
        });
        [&self.text, &self.list_introduction]
            .iter()
            .flat_map(|text| text.split('`').step_by(2))
            .any(|words| MARKER.is_match(words))
    }

    fn push_code_span(&mut self, code: &str) {
        static FILE: LazyLock<Regex> =
            LazyLock::new(|| compile_pattern(r"^(?:[\w@.+-]+/)*[\w.+-]*\w\.[a-z]{1,5}(?::[\w.:#,-]+)?$"));
        static SYMBOL: LazyLock<Regex> =
            LazyLock::new(|| compile_pattern(r"^[A-Za-z_]\w*(?:(?:\.|::)#?[A-Za-z_]\w*)*$"));
        let name = code.trim_end_matches("()");
        if FILE.is_match(code) {
            let is_located = |symbol: &&String| {
                ["` in ", "()` in "].iter().any(|suffix| self.text.ends_with(&format!("`{symbol}{suffix}")))
            };
            let located_symbol = self.symbols.last().filter(is_located).cloned();
            let parts = CitedPath::parse(code).parts.into_iter().take(1);
            self.files.extend(parts.map(|part| FileMention { part, located_symbol: located_symbol.clone() }));
        }
        // `client.call` could be a file or a member, so it is listed as both.
        if SYMBOL.is_match(name) {
            self.symbols.push(name.into());
        }
        self.text += &format!("`{code}`");
    }
}

impl FileMention {
    pub fn has_selector(&self) -> bool {
        self.part.selector != CitedSelector::Whole
    }
}

/// The sentences of `markdown` that name a file or a symbol. Code blocks hold no code spans.
pub fn parse_sentences(markdown: &str) -> Vec<Sentence> {
    let mut sentences = vec![Sentence::default()];
    let (mut line, mut counted_bytes) = (1, 0);
    let mut list_introductions: Vec<String> = Vec::new();
    for (event, range) in Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter() {
        let Some(sentence) = sentences.last_mut() else { break };
        match event {
            Event::Code(code) => {
                line += memchr::memchr_iter(b'\n', &markdown.as_bytes()[counted_bytes..range.start]).count() as u32;
                counted_bytes = range.start;
                if sentence.line == 0 {
                    sentence.line = line;
                    sentence.list_introduction = list_introductions.last().cloned().unwrap_or_default();
                }
                sentence.push_code_span(&code);
            }
            Event::Text(text) => {
                let mut pieces = text.split_inclusive(". ");
                sentence.text += pieces.next().unwrap_or_default();
                sentences.extend(pieces.map(|piece| Sentence { text: piece.into(), ..Sentence::default() }));
                sentences.extend(text.ends_with(". ").then(Sentence::default));
            }
            Event::SoftBreak | Event::HardBreak if !sentence.text.ends_with('.') => sentence.text.push(' '),
            Event::Start(Tag::List(_)) => {
                let previous = sentences.iter().rev().take(2).find(|sentence| sentence.text.ends_with(':'));
                list_introductions.push(previous.map(|sentence| sentence.text.clone()).unwrap_or_default());
            }
            Event::End(TagEnd::List(_)) => drop(list_introductions.pop()),
            Event::End(TagEnd::Link | TagEnd::Emphasis | TagEnd::Strong) => {}
            Event::End(_) | Event::SoftBreak | Event::HardBreak => sentences.push(Sentence::default()),
            _ => {}
        }
    }
    sentences.retain(|sentence| !sentence.files.is_empty() || !sentence.symbols.is_empty());
    sentences
}

/// The directories that `markdown` says its file references are relative to, each with a final `/`.
pub fn find_base_directories(markdown: &str) -> Vec<&str> {
    static BASE: LazyLock<Regex> = LazyLock::new(|| compile_pattern(r"relative\s+to\s+`([^`\s]+/)`"));
    BASE.captures_iter(markdown).filter_map(|found| Some(found.get(1)?.as_str())).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn only_paths_and_identifiers_are_mentions() {
        let markdown =
            "# T\n\n`run()` in `a/b.py` sends `tools/list`. See `c.rs:X::y`,\n`{\"a\": 1}`.\n\n```\n`d.py`\n```\n";
        let sentences = parse_sentences(markdown);
        let files: Vec<_> = sentences.iter().flat_map(|sentence| &sentence.files).collect();
        assert_eq!(files.iter().map(|file| file.part.to_string()).collect::<Vec<_>>(), ["a/b.py", "c.rs:X::y"]);
        assert_eq!((files[0].located_symbol.as_deref(), sentences[1].line), (Some("run"), 3));
        assert_eq!(sentences[0].symbols, ["run"]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_sentence_is_on_a_line_of_the_text(markdown in r"(`a/b\.py`|`é`|`f`| in |\. |\n|\r\n|\||-|\[|\]|`|>|#| ){0,40}") {
            for sentence in parse_sentences(&markdown) {
                prop_assert!((1..=markdown.lines().count()).contains(&(sentence.line as usize)));
            }
        }
    }
}
