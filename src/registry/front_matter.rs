//! A note's front matter. It looks like YAML, but the registry reads it line by line, and so does this.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::{RegistryProblem, TextFile, json};

/// Deeper front matter is refused. The format itself needs three levels.
const MAX_DEPTH: usize = 8;

#[derive(Debug, Clone)]
pub(super) struct FrontMatter {
    /// Every scalar is a string.
    pub value: Value,
    /// By JSON Pointer: the line of each key or item, and the column where it starts.
    positions: BTreeMap<String, (u32, usize)>,
}

#[derive(Clone, Copy)]
struct FrontMatterLine<'a> {
    number: u32,
    indent: usize,
    text: &'a str,
}

pub(super) fn has_front_matter(file: &TextFile) -> bool {
    file.body().lines().next().is_some_and(|line| line.trim_end() == "---")
}

impl FrontMatter {
    pub fn from_value(value: Value) -> Self {
        Self { value, positions: BTreeMap::new() }
    }

    pub fn parse(file: &TextFile) -> Result<Self, RegistryProblem> {
        if !has_front_matter(file) {
            return Err(file.locate_line(1).into_problem("has no front matter: the first line must be `---`"));
        }
        let mut lines = Vec::new();
        for (line, number) in file.body().lines().zip(1..).skip(1) {
            let text = line.trim();
            if line.trim_end() == "---" {
                lines.reverse();
                let mut parser = FrontMatterParser { file, lines, positions: BTreeMap::new() };
                let value = parser.parse_map(0, "")?;
                return Ok(Self { value, positions: parser.positions });
            } else if !text.is_empty() && !text.starts_with('#') {
                lines.push(FrontMatterLine { number, indent: line.len() - line.trim_start().len(), text });
            }
        }
        Err(file.locate_line(1).into_problem("its front matter never ends: close it with a `---` line"))
    }

    pub fn find_line(&self, pointer: &str) -> Option<u32> {
        self.positions.get(pointer).map(|&(line, _)| line)
    }

    /// The text of `file` with `key` of the map at `parent` set to `value`. A new key goes last in its map.
    pub fn set_field(&self, file: &TextFile, parent: &str, key: &str, value: &str) -> String {
        let mut lines: Vec<String> = file.body().split_inclusive('\n').map(String::from).collect();
        let pointer = json::join_pointer(parent, key);
        if let Some(&(number, column)) = self.positions.get(&pointer) {
            if self.value.pointer(&pointer).is_some_and(|old| old != value) {
                let line = &mut lines[number as usize - 1];
                line.replace_range(column..line.trim_end().len(), &format!("{key}: {}", quote_scalar(value)));
            }
        } else {
            let inside = self.positions.iter().filter(|(it, _)| it.starts_with(&format!("{parent}/")));
            let (last, column) = inside.fold((1, usize::MAX), |all, (_, it)| (all.0.max(it.0), all.1.min(it.1)));
            let indentation = " ".repeat(if column == usize::MAX { 0 } else { column });
            lines
                .insert(last as usize, format!("{indentation}{key}: {}{}", quote_scalar(value), file.detect_newline()));
        }
        file.with_body(&lines.concat())
    }
}

/// `value` on one line, quoted only where the registry would read it as something else.
pub fn quote_scalar(value: &str) -> String {
    let value = value.split(|it: char| it.is_control() || it == '\u{2028}' || it == '\u{2029}');
    let value = value.collect::<Vec<_>>().join(" ");
    let value = value.trim();
    let needs_quotes = value.bytes().all(|byte| byte.is_ascii_digit()) || value.starts_with(['"', '\'', '[', '|', '>']);
    if needs_quotes { format!("\"{value}\"") } else { value.into() }
}

struct FrontMatterParser<'a> {
    file: &'a TextFile,
    /// Those still to be read, the next one last.
    lines: Vec<FrontMatterLine<'a>>,
    positions: BTreeMap<String, (u32, usize)>,
}

impl FrontMatterParser<'_> {
    fn build_error<T>(&self, line: FrontMatterLine, cause: &str) -> Result<T, RegistryProblem> {
        Err(self.file.locate_line(line.number).into_problem(format!("malformed front matter: {cause}")))
    }

    fn parse_map(&mut self, indent: usize, parent: &str) -> Result<Value, RegistryProblem> {
        let mut map = Map::new();
        while let Some(line) = self.lines.pop_if(|line| line.indent >= indent) {
            let Some((key, text)) = split_key(line.text).filter(|_| line.indent == indent) else {
                return self.build_error(line, "expected `key: value`; a value takes one line, and items are indented");
            };
            if parent.matches('/').count() >= MAX_DEPTH {
                return self.build_error(line, "it is nested too deeply");
            }
            let pointer = json::join_pointer(parent, key);
            let value = match (text, self.lines.last().copied().filter(|next| next.indent > indent)) {
                ("", Some(next)) if next.text.starts_with('-') => self.parse_list(next.indent, &pointer)?,
                ("", Some(next)) => self.parse_map(next.indent, &pointer)?,
                ("", None) => Value::Null,
                ("[]", _) => Value::Array(Vec::new()),
                ("|" | ">" | "|-" | ">-", _) => {
                    return self.build_error(line, "a value takes one line, without `|` or `>`");
                }
                _ => strip_quotes(text).into(),
            };
            if map.insert(key.into(), value).is_some() {
                return self.build_error(line, &format!("`{key}` is given twice"));
            }
            self.positions.insert(pointer, (line.number, line.indent));
        }
        Ok(map.into())
    }

    fn parse_list(&mut self, indent: usize, parent: &str) -> Result<Value, RegistryProblem> {
        let mut items = Vec::new();
        while let Some(line) = self.lines.pop_if(|line| line.indent >= indent) {
            let Some(text) = line.text.strip_prefix("- ").filter(|_| line.indent == indent).map(str::trim_start) else {
                return self.build_error(line, "expected `- item`, in line with the items above it");
            };
            let pointer = format!("{parent}/{}", items.len());
            if split_key(text).is_some() {
                let indent = indent + line.text.len() - text.len();
                self.lines.push(FrontMatterLine { indent, text, ..line });
                items.push(self.parse_map(indent, &pointer)?);
            } else {
                items.push(strip_quotes(text).into());
            }
            self.positions.insert(pointer, (line.number, line.indent));
        }
        Ok(items.into())
    }
}

fn split_key(text: &str) -> Option<(&str, &str)> {
    let (key, value) = text.split_once(':')?;
    let is_key =
        key.starts_with(char::is_alphabetic) && key.chars().all(|it| it.is_alphanumeric() || "-_".contains(it));
    (is_key && (value.is_empty() || value.starts_with([' ', '\t']))).then(|| (key, value.trim()))
}

fn strip_quotes(text: &str) -> &str {
    ['"', '\''].iter().find_map(|&quote| text.strip_circumfix(quote, quote)).unwrap_or(text)
}
