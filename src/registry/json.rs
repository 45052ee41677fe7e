//! JSON with the position of each value, and a rewrite that keeps the bytes of all that did not change.

use std::ops::Range;

use jsonc_parser::ast;
use jsonc_parser::common::Ranged;
use serde::Serialize;
use serde_json::Value;
use serde_json::ser::PrettyFormatter;

use super::{RegistryProblem, TextFile};

/// Where a value and its members stand in a file's body.
#[derive(Debug, Clone, Default)]
pub(super) struct JsonOutline {
    /// Its name in an object, or its index in an array.
    key: String,
    /// The offset of the key, or in an array of the value.
    start: usize,
    value: Range<usize>,
    pub line: u32,
    pub members: Vec<JsonOutline>,
}

impl JsonOutline {
    /// The member at `key`, else the value itself, so that a missing key is reported at its parent.
    pub fn get_member(&self, key: &str) -> &Self {
        self.members.iter().find(|member| member.key == key).unwrap_or(self)
    }

    /// Records the line of a value that was not read from JSON.
    pub fn record_line(&mut self, keys: &[&str], line: u32) {
        let Some((key, rest)) = keys.split_first() else { return };
        let at = self.members.iter().position(|member| member.key == *key).unwrap_or_else(|| {
            self.members.push(Self { key: (*key).into(), line, ..Self::default() });
            self.members.len() - 1
        });
        self.members[at].record_line(rest, line);
    }
}

pub(super) fn parse_with_outline(file: &TextFile) -> Result<(Value, JsonOutline), RegistryProblem> {
    let body = file.body();
    let value = serde_json::from_str(body).map_err(|error| {
        let cause = error.to_string();
        let cause = cause.rsplit_once(" at line ").map_or(cause.as_str(), |(cause, _)| cause);
        file.locate_line(error.line().max(1) as u32)
            .into_problem(format!("malformed JSON: {cause} (column {})", error.column()))
    })?;
    let parsed = jsonc_parser::parse_to_ast(body, &Default::default(), &Default::default()).map_err(|error| {
        file.locate_line(error.line_display() as u32).into_problem(format!("malformed JSON: {}", error.kind()))
    })?;
    let root = parsed.value.ok_or_else(|| file.locate_line(1).into_problem("malformed JSON: the file is empty"))?;
    let outline = OutlineBuilder { file, offset: 0, line: 1 }.build_outline(String::new(), root.start(), &root)?;
    Ok((value, outline))
}

/// Walks a file once, counting lines as it goes.
struct OutlineBuilder<'a> {
    file: &'a TextFile,
    offset: usize,
    line: u32,
}

impl OutlineBuilder<'_> {
    fn build_outline(&mut self, key: String, start: usize, value: &ast::Value) -> Result<JsonOutline, RegistryProblem> {
        self.line += memchr::memchr_iter(b'\n', &self.file.body().as_bytes()[self.offset..start]).count() as u32;
        self.offset = start;
        let mut outline =
            JsonOutline { key, start, value: value.start()..value.end(), line: self.line, members: Vec::new() };
        match value {
            ast::Value::Object(object) => {
                let mut seen = rustc_hash::FxHashSet::default();
                for property in &object.properties {
                    let name = property.name.as_str();
                    let member = self.build_outline(name.into(), property.name.start(), &property.value)?;
                    if !seen.insert(name) {
                        return Err(self
                            .file
                            .locate_line(member.line)
                            .into_problem(format!("`{name}` is given twice; keep one")));
                    }
                    outline.members.push(member);
                }
            }
            ast::Value::Array(array) => {
                for (index, element) in array.elements.iter().enumerate() {
                    outline.members.push(self.build_outline(index.to_string(), element.start(), element)?);
                }
            }
            _ => {}
        }
        Ok(outline)
    }
}

/// The JSON Pointer of a member of the value at `parent`.
pub(super) fn join_pointer(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The text of `file` changed to hold `new`, in the file's own indent and line ends.
pub(super) fn rewrite_file(file: &TextFile, new: &Value) -> Result<String, RegistryProblem> {
    let (old, outline) = parse_with_outline(file)?;
    let body = file.body();
    let indent = outline.members.first().map_or(Some("  "), |first| get_indent_before(body, first.start));
    let mut writer =
        JsonRewriter { body, newline: file.detect_newline(), indent, out: body[..outline.value.start].into() };
    writer.write_updated(&outline, &old, new, "");
    Ok(file.with_body(&(writer.out + &body[outline.value.end..])))
}

/// The white space before `offset`, if nothing else precedes it on its line.
fn get_indent_before(body: &str, offset: usize) -> Option<&str> {
    let before = body[..offset].trim_end_matches([' ', '\t']);
    before.ends_with('\n').then(|| &body[before.len()..offset])
}

struct JsonRewriter<'a> {
    body: &'a str,
    newline: &'a str,
    /// One level. `None` in a file written on one line.
    indent: Option<&'a str>,
    out: String,
}

impl JsonRewriter<'_> {
    /// Writes `new` in place of `old`, on a line that starts with `line_indent`.
    fn write_updated(&mut self, outline: &JsonOutline, old: &Value, new: &Value, line_indent: &str) {
        let body = self.body;
        if old == new {
            return self.out.push_str(&body[outline.value.clone()]);
        }
        let (members, Some(first), Some(last)) =
            (pair_members(old, new), outline.members.first(), outline.members.last())
        else {
            return self.write_new(new, line_indent);
        };
        if members.is_empty() {
            return self.write_new(new, line_indent);
        }
        let opening = &body[outline.value.start..first.start];
        let inner = get_indent_before(body, first.start);
        self.out.push_str(opening);
        for (position, PairedMember { key, value, previous }) in members.into_iter().enumerate() {
            match previous {
                _ if position == 0 => {}
                Some((at, _)) if at > 0 => {
                    self.out += &body[outline.members[at - 1].value.end..outline.members[at].start]
                }
                _ if inner.is_none() && self.indent.is_some() => self.out += ", ",
                _ => self.out += &format!(",{}", &opening[1..]),
            }
            if let Some((at, old)) = previous {
                let member = &outline.members[at];
                self.out += &body[member.start..member.value.start];
                self.write_updated(member, old, value, inner.unwrap_or(line_indent));
            } else {
                if let Some(key) = key {
                    self.out += &format!("{}:{}", Value::from(key), if self.indent.is_some() { " " } else { "" });
                }
                self.write_new(value, inner.unwrap_or(line_indent));
            }
        }
        self.out += &body[last.value.end..outline.value.end];
    }

    fn write_new(&mut self, value: &Value, line_indent: &str) {
        let Some(indent) = self.indent else { return self.out += &value.to_string() };
        let mut bytes = Vec::new();
        let formatter = PrettyFormatter::with_indent(indent.as_bytes());
        value.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, formatter)).expect("a JSON value");
        self.out += &String::from_utf8_lossy(&bytes).replace('\n', &format!("{}{line_indent}", self.newline));
    }
}

/// A member of a new value, with the index and value of the old member that it continues.
struct PairedMember<'a> {
    key: Option<&'a str>,
    value: &'a Value,
    previous: Option<(usize, &'a Value)>,
}

fn pair_members<'a>(old: &'a Value, new: &'a Value) -> Vec<PairedMember<'a>> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            let old: rustc_hash::FxHashMap<_, _> =
                old.iter().enumerate().map(|(at, (key, it))| (key, (at, it))).collect();
            new.iter()
                .map(|(key, value)| PairedMember { key: Some(key), value, previous: old.get(key).copied() })
                .collect()
        }
        (Value::Array(old), Value::Array(new)) => {
            let first_indices: rustc_hash::FxHashMap<&Value, usize> =
                old.iter().enumerate().rev().map(|(at, it)| (it, at)).collect();
            let previous = |at: usize, value: &Value| {
                let in_place = old.get(at).map(|it| (at, it));
                let equal = |(_, it): &(usize, &Value)| *it == value;
                in_place.filter(equal).or_else(|| first_indices.get(value).map(|&at| (at, &old[at]))).or(in_place)
            };
            new.iter()
                .enumerate()
                .map(|(at, value)| PairedMember { key: None, value, previous: previous(at, value) })
                .collect()
        }
        _ => Vec::new(),
    }
}
