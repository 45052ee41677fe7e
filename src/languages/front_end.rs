//! Builds the IR of one dialect's files from their text, through its query and its language's hooks.

use std::sync::OnceLock;

use super::bodies::BodySpan;
use super::{Dialect, Language};
use crate::syntax::grammar::MAX_PARSED_BYTES;
use crate::syntax::ir::FileIr;
use crate::syntax::lower::{
    BodySource, DeferredBody, Outline, PLACEHOLDER_PREFIX, get_placeholder_index, lower_deferred_body, lower_outline,
};
use crate::syntax::tags::{Tag, TagQuery, TaggedNode};

/// Macros that nest deeper than this stay unexpanded.
const MAX_EXPANSION_PASSES: usize = 3;
/// The first parse of an outline may refute some bodies, and the second must confirm all the others.
const MAX_OUTLINE_PARSES: usize = 2;
/// A file with more bodies is parsed in one piece, because each search of a file is linear in its count of bodies.
const MAX_BODY_COUNT: usize = 2_000;

/// Each `Err` is the reason why a file, or a body of it, has no IR.
pub struct FrontEnd {
    pub language: Language,
    pub(super) dialect: &'static Dialect,
    pub(super) query_source: String,
    query: OnceLock<Option<TagQuery>>,
}

/// A tagged tree, with the macro-expanded text that it describes.
struct ParsedText {
    root: TaggedNode,
    text: String,
    has_error: bool,
}

impl FrontEnd {
    pub(super) fn new(language: Language, dialect: &'static Dialect, query_source: String) -> Self {
        Self { language, dialect, query_source, query: OnceLock::new() }
    }

    /// Returns the IR of the whole file at `path`, as an outline that defers nothing.
    pub fn extract_whole(&self, path: &str, text: &str) -> Result<Outline, &'static str> {
        let ParsedText { root, text, .. } = self.parse(self.language.support().preprocess(path, text).into_owned())?;
        Ok(lower_outline(&root, &text, &[], self.language.support()))
    }

    /// Returns the IR of the file at `path` without its function bodies, or with them if their extent is in doubt.
    pub fn extract_outline(&self, path: &str, text: &str) -> Result<Outline, &'static str> {
        self.defer_bodies(path, text).map_or_else(|| self.extract_whole(path, text), Ok)
    }

    pub fn extract_body(&self, outline: &Outline, body: &DeferredBody) -> Result<FileIr, &'static str> {
        let support = self.language.support();
        let syntax = support.body_syntax().ok_or("its language defers no function body")?;
        let ParsedText { mut root, text, has_error } =
            self.parse([syntax.header, &outline.text[body.bytes.clone()], syntax.footer].concat())?;
        if has_error {
            remove_nodes_before(&mut root, syntax.header.len() - 1);
        }
        Ok(lower_deferred_body(outline, body, &root, &text, support))
    }

    fn defer_bodies(&self, path: &str, text: &str) -> Option<Outline> {
        let support = self.language.support();
        let syntax = support.body_syntax().filter(|_| text.len() <= MAX_PARSED_BYTES)?;
        let text = Some(support.preprocess(path, text)).filter(|text| !text.contains(PLACEHOLDER_PREFIX))?;
        let mut spans = Some(syntax.scan_bodies(&text)).filter(|spans| spans.len() <= MAX_BODY_COUNT)?;
        for _ in 0..MAX_OUTLINE_PARSES {
            let outline_text = (!spans.is_empty()).then(|| insert_placeholders(&text, &spans))?;
            let parsed = self.parse(outline_text).ok().filter(|parsed| !(parsed.has_error && syntax.may_truncate))?;
            let mut is_confirmed = vec![false; spans.len()];
            confirm_bodies(&parsed.root, &parsed.text, &mut is_confirmed);
            if !is_confirmed.contains(&false) {
                let get_source = |span: &BodySpan| BodySource {
                    text: &text[span.bytes.clone()],
                    header_line: span.first_line as u32,
                };
                let sources: Vec<_> = spans.iter().map(get_source).collect();
                return Some(lower_outline(&parsed.root, &parsed.text, &sources, support));
            }
            spans = spans.into_iter().zip(is_confirmed).filter_map(|(span, is_body)| is_body.then_some(span)).collect();
        }
        None
    }

    /// The syntax tree is dropped here.
    fn parse(&self, mut text: String) -> Result<ParsedText, &'static str> {
        let (support, grammar) = (self.language.support(), self.dialect.grammar);
        let mut tree = grammar.parse(&text).ok_or("it is past the limits on size and parsing effort")?;
        let has_error = tree.root_node().has_error();
        for _ in 0..MAX_EXPANSION_PASSES {
            let Some(expanded_text) = support.expand_macros(&tree, &text) else { break };
            let expanded_tree = grammar.parse(&expanded_text);
            let Some(expanded_tree) = expanded_tree.filter(|tree| has_error || !tree.root_node().has_error()) else {
                break;
            };
            (tree, text) = (expanded_tree, expanded_text);
        }
        let query = self.query.get_or_init(|| TagQuery::new(&grammar.language(), &self.query_source));
        let query = query.as_ref().ok_or("its language's query does not compile")?;
        let mut root = query.build_tagged_tree(&tree, &text).ok_or("it nests deeper than the limit")?;
        drop(tree);
        support.desugar(&text, &mut root);
        Ok(ParsedText { root, text, has_error })
    }
}

/// Replaces each of `spans` with blank lines, and a placeholder on its last line.
fn insert_placeholders(text: &str, spans: &[BodySpan]) -> String {
    let (mut output, mut offset) = (String::with_capacity(text.len() / 2), 0);
    for (index, BodySpan { bytes, .. }) in spans.iter().enumerate() {
        let body = text[bytes.clone()].strip_suffix('\n').unwrap_or(&text[bytes.clone()]);
        let first_line = body.lines().find(|line| !line.trim_ascii().is_empty()).unwrap_or_default();
        output += &text[offset..bytes.start];
        output.extend(memchr::memchr_iter(b'\n', body.as_bytes()).map(|_| '\n'));
        output += &first_line[..first_line.len() - first_line.trim_ascii_start().len()];
        output += &format!("{PLACEHOLDER_PREFIX}{index}");
        offset = bytes.start + body.len();
    }
    output + &text[offset..]
}

/// Removes the descendants of `node` that end by `offset`, so that a syntax error makes no code of a synthetic header.
fn remove_nodes_before(node: &mut TaggedNode, offset: usize) {
    node.children.retain(|child| child.bytes.end > offset);
    node.children.first_mut().into_iter().for_each(|first| remove_nodes_before(first, offset));
}

/// Marks each placeholder below `node` that is the whole body of a function, and that no macro joined to its header.
fn confirm_bodies(node: &TaggedNode, text: &str, is_confirmed: &mut [bool]) {
    if let (Tag::Function | Tag::Lambda, Some(block)) = (node.tag, node.children.last())
        && let Some(flag) = get_placeholder_index(block, text).and_then(|index| is_confirmed.get_mut(index))
    {
        *flag = node.get_source(text).contains('\n');
    }
    node.children.iter().for_each(|child| confirm_bodies(child, text, is_confirmed));
}
