//! Lowers a file without the bodies of its functions, and each body later, as a continuation of that outline.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::scopes::ScopeTable;
use super::{Context, Lowerer, LoweringHooks};
use crate::syntax::ir::{FileIr, NodeId};
use crate::syntax::tags::{Tag, TaggedNode};

/// An identifier of this prefix and an index replaces each deferred body in the text of an outline.
pub const PLACEHOLDER_PREFIX: &str = "__deferred_body_";

/// Ids below this are the outline's.
const FIRST_BODY_ID: u32 = 1 << 29;
/// The ids that a body reserves for each byte of its source, so that no two bodies share one.
const IDS_PER_BYTE: u32 = 64;

/// The IR of a file, apart from `bodies`.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Outline {
    pub ir: FileIr,
    /// In the order of lowering.
    pub bodies: Vec<DeferredBody>,
    /// The source of `bodies`, concatenated.
    pub text: String,
    pub(super) scopes: ScopeTable,
}

/// The lines of a function body, which start on the line after `header_line`.
#[derive(Debug, Clone, Copy)]
pub struct BodySource<'t> {
    pub text: &'t str,
    pub header_line: u32,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DeferredBody {
    /// A range of [`Outline::text`].
    pub bytes: Range<usize>,
    /// The id of the outline's node that follows the body's nodes in the order of evaluation.
    pub successor: NodeId,
    pub context: Context,
    header_line: u32,
}

impl DeferredBody {
    pub fn get_first_id(&self) -> NodeId {
        FIRST_BODY_ID + self.bytes.start as u32 * IDS_PER_BYTE
    }
}

/// Lowers `root`, in whose `text` the placeholder with index `i` stands for `sources[i]`.
pub fn lower_outline(root: &TaggedNode, text: &str, sources: &[BodySource], hooks: &dyn LoweringHooks) -> Outline {
    let mut lowerer = Lowerer { body_sources: sources, ..Lowerer::new(text, hooks) };
    lowerer.record_syntax_errors(root);
    hooks.lower_file(&mut lowerer, root);
    lowerer.finish()
}

/// Lowers `body`. `text` is its source as the body of a function whose header takes one line, and `root` is that text's.
pub fn lower_deferred_body(
    outline: &Outline,
    body: &DeferredBody,
    root: &TaggedNode,
    text: &str,
    hooks: &dyn LoweringHooks,
) -> FileIr {
    let mut lowerer = Lowerer {
        ir: FileIr::new(body.get_first_id()),
        outline: Some(outline),
        first_line: body.header_line,
        context: body.context,
        ..Lowerer::new(text, hooks)
    };
    lowerer.resume_scope(outline, body);
    lowerer.record_syntax_errors(root);
    // After a syntax error, some or all of the statements lie outside the function.
    let function = root.children.first().filter(|first| first.tag == Tag::Function);
    let block = function.and_then(|function| function.children.last());
    let falls_through = block.is_none_or(|block| lowerer.lower_function_body(block));
    lowerer.lower_statements(&root.children[usize::from(block.is_some())..]);
    let returns = std::mem::take(&mut lowerer.returns);
    let mut ir = lowerer.finish().ir;
    (ir.successor, ir.returns, ir.falls_through) = (Some(body.successor), returns, falls_through);
    ir
}

/// Returns the index of the placeholder that is the only statement of `block`.
pub fn get_placeholder_index(block: &TaggedNode, text: &str) -> Option<usize> {
    match (block.tag, block.children.as_slice()) {
        (Tag::Block | Tag::ValueBlock, [only]) => only.get_source(text).strip_prefix(PLACEHOLDER_PREFIX)?.parse().ok(),
        _ => None,
    }
}

impl Lowerer<'_> {
    /// If `block` holds a placeholder, records its body in the current context and returns true.
    pub(super) fn defer_body(&mut self, block: &TaggedNode) -> bool {
        let index = get_placeholder_index(block, self.text);
        let Some(BodySource { text, header_line }) = index.and_then(|index| self.body_sources.get(index).copied())
        else {
            return false;
        };
        let bytes = self.body_text.len()..self.body_text.len() + text.len();
        self.body_text += text;
        self.bodies.push(DeferredBody { bytes, successor: self.next_id(), context: self.context, header_line });
        true
    }
}
