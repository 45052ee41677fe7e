//! Finds the lines that a citation names in one file.

use std::sync::{Arc, OnceLock};

use crate::index::SyntaxCache;
use crate::names::find_similar_names;
use crate::registry::{CitedSelector, LineRange};
use crate::source::SnapshotFile;
use crate::syntax::definitions::{Definition, Definitions};
use crate::syntax::grammar::Grammar;
use crate::syntax::tokens::Tokens;

/// A heading holds no more commas than this.
const MAX_HEADING_PIECES: usize = 16;

/// A file's text. Its symbols are found when first asked for.
pub struct CitedFile {
    pub path: String,
    pub text: String,
    pub line_count: u32,
    definitions: OnceLock<Option<Definitions>>,
    /// With the blob that `text` is from.
    cache: Option<(Arc<SyntaxCache>, SnapshotFile)>,
}

/// Why a citation names no lines.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ResolveError {
    /// The citation is wrong.
    Broken { reason: String, hint: Option<String> },
    /// It may be right.
    Unchecked(String),
}

impl ResolveError {
    pub fn broken(reason: String) -> Self {
        Self::Broken { reason, hint: None }
    }
}

impl CitedFile {
    pub fn new(path: &str, bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes).into_owned();
        let line_count =
            memchr::memchr_iter(b'\n', bytes).count() + usize::from(bytes.last().is_some_and(|&it| it != b'\n'));
        Self { path: path.into(), text, line_count: line_count as u32, definitions: OnceLock::new(), cache: None }
    }

    /// As [`Self::new`], with the definitions and tokens from `cache`.
    pub fn from_blob(file: &SnapshotFile, bytes: &[u8], cache: Option<Arc<SyntaxCache>>) -> Self {
        Self { cache: cache.map(|cache| (cache, file.clone())), ..Self::new(&file.path, bytes) }
    }

    /// `None` if the file has no grammar, or is past the parser's limits.
    pub fn definitions(&self) -> Option<&Definitions> {
        let load = || match &self.cache {
            Some((cache, file)) => cache.get_definitions(file, &self.text),
            None => Definitions::parse(&self.path, &self.text),
        };
        self.definitions.get_or_init(load).as_ref()
    }

    pub fn load_tokens(&self) -> Tokens {
        match &self.cache {
            Some((cache, file)) => cache.get_tokens(file, &self.text),
            None => Tokens::from_source(&self.path, &self.text),
        }
    }

    /// The lines that `selector` names, in the order cited. A symbol starts at its name, below any decorators.
    pub fn resolve_selector(&self, selector: &CitedSelector) -> Result<Vec<LineRange>, ResolveError> {
        match selector {
            CitedSelector::Whole => Ok(vec![LineRange { start: 1, end: self.line_count.max(1) }]),
            CitedSelector::Lines(ranges) => ranges.iter().map(|&lines| self.check_range(lines)).collect(),
            CitedSelector::Names(names) => {
                let definitions = self.resolve_symbols(names)?.into_iter().flat_map(|(_, definitions)| definitions);
                Ok(definitions.map(|it| LineRange { start: it.line, end: it.end }).collect())
            }
        }
    }

    /// A range may end on the empty line after the final newline.
    fn check_range(&self, lines: LineRange) -> Result<LineRange, ResolveError> {
        let Self { path, line_count, .. } = self;
        if lines.start == 0 || lines.start > lines.end {
            Err(ResolveError::broken(format!("{lines} is no range of lines: they count up from 1")))
        } else if lines.start > *line_count || lines.end > line_count + u32::from(self.text.ends_with('\n')) {
            Err(ResolveError::broken(format!("{path} ends at line {line_count}, before {}", lines.end)))
        } else {
            Ok(LineRange { end: lines.end.min(*line_count), ..lines })
        }
    }

    /// Each symbol or heading in `names` with all of its definitions. Pieces of one heading are joined again.
    pub fn resolve_symbols(&self, mut names: &[String]) -> Result<Vec<(String, Vec<&Definition>)>, ResolveError> {
        let definitions = self.definitions().ok_or_else(|| {
            let reason =
                if Grammar::from_path(&self.path).is_some() { "is too large to parse" } else { "has no grammar here" };
            ResolveError::Unchecked(format!("{} {reason}, so its symbols cannot be found", self.path))
        })?;
        let mut found = Vec::new();
        while let Some(name) = names.first() {
            let joined = |pieces: usize| {
                let symbol = names[..pieces].join(",");
                let named = definitions.find_by_name(&symbol);
                (!named.is_empty()).then_some((pieces, symbol, named))
            };
            let longest = (1..=names.len().min(MAX_HEADING_PIECES)).rev().find_map(joined);
            let (pieces, symbol, named) = longest.ok_or_else(|| self.build_missing_symbol_error(name, definitions))?;
            found.push((symbol, named));
            names = &names[pieces..];
        }
        Ok(found)
    }

    fn build_missing_symbol_error(&self, name: &str, definitions: &Definitions) -> ResolveError {
        let bare = name.rsplit('.').next().unwrap_or(name);
        let elsewhere = definitions.find_by_name(bare);
        if definitions.incomplete && elsewhere.is_empty() && contains_identifier(&self.text, bare) {
            return ResolveError::Unchecked(format!("a syntax error in {} may hide `{name}`", self.path));
        }
        let symbols: Vec<_> = definitions.all.iter().map(Definition::format_qualified_name).collect();
        let spellings =
            definitions.all.iter().zip(&symbols).map(|(it, full)| if name == bare { &it.name } else { full });
        let near = elsewhere.first().map(|it| it.format_qualified_name());
        let near =
            near.or_else(|| find_similar_names(name, spellings.map(String::as_str)).first().map(|&it| it.to_owned()));
        let hint = near.map(|symbol| format!("the nearest symbol is `{symbol}`"));
        ResolveError::Broken { reason: format!("{} has no `{name}`", self.path), hint }
    }

    /// The text of each of `lines`, without its line end.
    pub fn get_lines(&self, lines: LineRange) -> impl Iterator<Item = &str> {
        self.text.lines().take(lines.end as usize).skip(lines.start.saturating_sub(1) as usize)
    }
}

/// Whether `word` stands in `text` as a whole name.
pub fn contains_identifier(text: &str, word: &str) -> bool {
    let is_name = |it: char| it.is_alphanumeric() || it == '_';
    text.match_indices(word)
        .any(|(at, _)| !text[..at].ends_with(is_name) && !text[at + word.len()..].starts_with(is_name))
}
