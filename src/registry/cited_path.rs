//! The `path` of a citation: files, each with lines or names.

use std::fmt;

use crate::syntax::definitions::{Definitions, is_markdown};

/// More symbols than this are cited as their file.
const MAX_SYMBOLS: usize = 4;

/// Any text parses. What is not a list of lines is a list of names.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CitedPath {
    /// One for each file, and never empty.
    pub parts: Vec<CitedPart>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct CitedPart {
    /// A file or a directory, as cited. Empty for the whole repository.
    pub file: String,
    pub selector: CitedSelector,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum CitedSelector {
    Whole,
    Lines(Vec<LineRange>),
    /// Symbols or headings, split at every comma. Neighbours may be one heading that holds a comma.
    Names(Vec<String>),
}

/// From 1, inclusive.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LineRange {
    pub start: u32,
    pub end: u32,
}

impl CitedPath {
    pub fn parse(text: &str) -> Self {
        let mut files: Vec<String> = Vec::new();
        for piece in text.split(',') {
            match files.last_mut() {
                Some(last) if !starts_another_file(last, piece) => *last += &format!(",{piece}"),
                _ => files.push(piece.to_owned()),
            }
        }
        Self { parts: files.iter().map(|file| CitedPart::parse(file)).collect() }
    }
}

/// Whether `piece`, which follows `before` and a comma, names a file rather than continuing `before`.
fn starts_another_file(before: &str, piece: &str) -> bool {
    let head = piece.trim().split(':').next().unwrap_or_default();
    let is_path = |text: &str| text.contains(['/', '.']);
    match before.split_once(':') {
        None => piece.starts_with(' ') || before.rsplit('/').next().is_some_and(|name| name.contains('.')),
        Some((_, selector)) if parse_lines(selector).is_some() => is_path(head),
        Some((file, _)) => !is_markdown(file.trim()) && (head.contains('/') || is_path(head) && piece.contains(':')),
    }
}

fn parse_lines(text: &str) -> Option<Vec<LineRange>> {
    let number = |text: &str| {
        let digits = Some(text.trim()).filter(|it| !it.is_empty() && it.bytes().all(|byte| byte.is_ascii_digit()))?;
        Some(digits.parse().unwrap_or(u32::MAX))
    };
    let lines = |piece: &str| {
        let (start, end) = piece.split_once(['-', '–']).unwrap_or((piece, piece));
        Some(LineRange { start: number(start)?, end: number(end)? })
    };
    text.split(',').map(lines).collect()
}

impl CitedPart {
    fn parse(text: &str) -> Self {
        let (file, selector) = text.split_once(':').unwrap_or((text, ""));
        let names: Vec<_> = selector.split(',').map(str::trim).filter(|it| !it.is_empty()).map(String::from).collect();
        let selector = match parse_lines(&names.join(",")) {
            Some(lines) => CitedSelector::Lines(lines),
            None if names.is_empty() => CitedSelector::Whole,
            None => CitedSelector::Names(names),
        };
        Self { file: file.trim().to_owned(), selector }
    }

    /// Cites `lines` by the symbols around them, or as the bare file where no few symbols stand for them all.
    pub fn from_symbols(file: &str, lines: &[LineRange], definitions: Option<&Definitions>) -> Self {
        let mut names = Vec::new();
        for range in lines {
            let covering = definitions.map(|all| all.find_covering(range.start, range.end)).unwrap_or_default();
            if covering.is_empty() {
                return Self { file: file.into(), selector: CitedSelector::Whole };
            }
            for symbol in covering.iter().map(|definition| definition.format_qualified_name()) {
                if !names.contains(&symbol) {
                    names.push(symbol);
                }
            }
        }
        let selector = if names.len() > MAX_SYMBOLS { CitedSelector::Whole } else { CitedSelector::Names(names) };
        Self { file: file.into(), selector }
    }

    /// The path from the repository's root, without `.` parts or a final `/`. `None` if it escapes the root.
    pub fn normalize_path(&self) -> Option<String> {
        if self.file.starts_with(['/', '\\']) {
            return None;
        }
        let mut parts = Vec::new();
        for part in self.file.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop()?),
                _ => parts.push(part),
            }
        }
        Some(parts.join("/"))
    }
}

impl LineRange {
    pub fn overlaps(self, other: Self) -> bool {
        self.start <= other.end && other.start <= self.end
    }
}

fn write_joined(f: &mut fmt::Formatter<'_>, items: &[impl ToString], separator: &str) -> fmt::Result {
    f.write_str(&items.iter().map(ToString::to_string).collect::<Vec<_>>().join(separator))
}

impl fmt::Display for CitedPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_joined(f, &self.parts, ", ")
    }
}

impl fmt::Display for CitedPart {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        match &self.selector {
            CitedSelector::Whole => Ok(()),
            CitedSelector::Lines(lines) => f.write_str(":").and_then(|()| write_joined(f, lines, ",")),
            CitedSelector::Names(names) => f.write_str(":").and_then(|()| write_joined(f, names, ",")),
        }
    }
}

impl fmt::Display for LineRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.start == self.end { write!(f, "{}", self.start) } else { write!(f, "{}-{}", self.start, self.end) }
    }
}
