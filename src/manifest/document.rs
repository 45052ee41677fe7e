//! A manifest as one kind of tree, whether it is JSON, TOML, XML or YAML, with the location of each value.

use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow};
use jsonc_parser::ast::Value as Json;
use jsonc_parser::common::Ranged;
use toml::de::{DeTable, DeValue};
use yaml_serde::Value as Yaml;

use crate::paths;
use crate::source::Snapshot;

/// A path and a line.
pub type ManifestLocation = (String, u32);

pub struct Document {
    pub path: String,
    pub text: String,
    root: OnceLock<Result<DocumentNode>>,
}

impl Document {
    pub fn load(snapshot: &Snapshot, path: &str) -> Option<Self> {
        let text = snapshot.read_text(path)?;
        let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
        Some(Self { path: path.into(), text, root: OnceLock::new() })
    }

    pub fn name(&self) -> &str {
        paths::get_file_name(&self.path)
    }

    pub fn directory(&self) -> &str {
        paths::get_parent_directory(&self.path)
    }

    /// The whole tree, parsed on first use. It is empty where the text is malformed.
    pub fn root(&self) -> &DocumentNode {
        let parsed = self.root.get_or_init(|| match self.name().rsplit('.').next() {
            Some("toml" | "Pipfile") => DocumentNode::parse_toml(&self.text),
            Some("yaml" | "yml") => DocumentNode::parse_yaml(&self.text),
            Some("csproj" | "props" | "targets" | "xml") => super::xml::parse_xml(&self.text),
            _ => DocumentNode::parse_json(&self.text),
        });
        parsed.as_ref().unwrap_or(&EMPTY_NODE)
    }

    /// The parse error, if `root` was called and failed.
    pub fn get_parse_error(&self) -> Option<String> {
        Some(format!("it is malformed: {}", self.root.get()?.as_ref().err()?))
    }

    pub fn get_location(&self, offset: usize) -> ManifestLocation {
        (self.path.clone(), get_line(&self.text, offset))
    }

    /// The location of `part`, which is a slice of this document's text.
    pub fn get_slice_location(&self, part: &str) -> ManifestLocation {
        self.get_location(part.as_ptr().addr() - self.text.as_ptr().addr())
    }
}

fn get_line(text: &str, offset: usize) -> u32 {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..offset]).count() as u32 + 1
}

/// A value. Indexing by a key that is not there gives an empty node, so that lookups chain.
#[derive(Debug, Default)]
pub struct DocumentNode {
    /// Empty for the root and for the items of a list.
    pub key: String,
    pub offset: usize,
    /// A string, or `true` or `false`.
    pub(super) scalar: Option<String>,
    pub children: Vec<DocumentNode>,
}

static EMPTY_NODE: DocumentNode = DocumentNode { key: String::new(), offset: 0, scalar: None, children: Vec::new() };

impl std::ops::Index<&str> for DocumentNode {
    type Output = DocumentNode;

    fn index(&self, key: &str) -> &DocumentNode {
        self.get(key).unwrap_or(&EMPTY_NODE)
    }
}

impl DocumentNode {
    pub fn get(&self, key: &str) -> Option<&DocumentNode> {
        self.children.iter().find(|child| child.key == key)
    }

    pub fn contains_key(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn text(&self) -> Option<&str> {
        self.scalar.as_deref()
    }

    pub fn to_text(&self) -> Option<String> {
        self.scalar.clone()
    }

    /// The short form `"x"`, or the long form `{ key = "x" }`.
    pub fn get_text_or_field(&self, key: &str) -> Option<&str> {
        self.text().or_else(|| self[key].text())
    }

    /// Every scalar at or below this node, in the order written.
    pub fn collect_leaves(&self) -> Vec<&DocumentNode> {
        if self.scalar.is_some() {
            vec![self]
        } else {
            self.children.iter().flat_map(DocumentNode::collect_leaves).collect()
        }
    }

    pub fn iter_texts(&self) -> impl Iterator<Item = &str> {
        self.collect_leaves().into_iter().filter_map(DocumentNode::text)
    }

    pub fn parse_toml(text: &str) -> Result<Self> {
        let table = DeTable::parse(text).map_err(|error| {
            anyhow!("{} on line {}", error.message(), get_line(text, error.span().unwrap_or_default().start))
        })?;
        Ok(Self::from_toml("", 0, &DeValue::Table(table.into_inner())))
    }

    fn from_toml(key: &str, offset: usize, value: &DeValue) -> Self {
        let mut children: Vec<_> = match value {
            DeValue::Table(table) => table
                .iter()
                .map(|(key, value)| Self::from_toml(key.get_ref(), key.span().start, value.get_ref()))
                .collect(),
            DeValue::Array(items) => {
                items.iter().map(|item| Self::from_toml("", item.span().start, item.get_ref())).collect()
            }
            _ => Vec::new(),
        };
        children.sort_by_key(|child| child.offset);
        let scalar = value.as_str().map(str::to_owned).or_else(|| Some(value.as_bool()?.to_string()));
        Self { key: key.into(), offset, scalar, children }
    }

    fn parse_json(text: &str) -> Result<Self> {
        let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
        Ok(Self::from_json("", 0, &parsed?.value.context("the file is empty")?))
    }

    fn from_json(key: &str, offset: usize, value: &Json) -> Self {
        let mut node = Self { key: key.into(), offset, ..Self::default() };
        match value {
            Json::StringLit(text) => node.scalar = Some(text.value.to_string()),
            Json::BooleanLit(flag) => node.scalar = Some(flag.value.to_string()),
            Json::Array(list) => {
                node.children.extend(list.elements.iter().map(|item| Self::from_json("", item.start(), item)))
            }
            Json::Object(object) => {
                let members = object.properties.iter();
                node.children
                    .extend(members.map(|member| Self::from_json(member.name.as_str(), member.start(), &member.value)));
            }
            Json::NumberLit(_) | Json::NullKeyword(_) => {}
        }
        node
    }

    fn parse_yaml(text: &str) -> Result<Self> {
        Ok(Self::from_yaml("", &yaml_serde::from_str(text)?, text, &mut 0))
    }

    /// The parser gives no offsets, but keeps the order: each key is sought in the text after the one before it.
    fn from_yaml(key: &str, value: &Yaml, text: &str, cursor: &mut usize) -> Self {
        let start = *cursor;
        let is_key = |at: &usize| text[at + key.len()..].trim_start_matches(['"', '\'']).starts_with(':');
        if !key.is_empty() {
            *cursor = text[start..].match_indices(key).map(|(at, _)| start + at).find(is_key).unwrap_or(start);
        }
        let mut node = Self { key: key.into(), offset: *cursor, ..Self::default() };
        match value {
            Yaml::String(text) => node.scalar = Some(text.clone()),
            Yaml::Number(number) => node.scalar = Some(number.to_string()),
            Yaml::Mapping(members) => {
                let members = members.iter().filter_map(|(key, value)| Some((key.as_str()?, value)));
                node.children.extend(members.map(|(key, value)| Self::from_yaml(key, value, text, cursor)));
            }
            _ => {}
        }
        node
    }
}
