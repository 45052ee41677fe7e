//! Cited code as highlighted lines.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::Range;

use serde::Serialize;

use crate::grade::{Evidence, Role};
use crate::report::excerpt::{self, Excerpt};
use crate::report::link::Permalinks;
use crate::report::reading::ReportContext;
use crate::source::Snapshot;
use crate::syntax::highlight::{TokenClass, highlight_source};

/// The maximum line count of one excerpt.
const MAX_EXCERPT_LINES: u32 = 16;

/// An evidence range with its code.
#[derive(Serialize)]
pub struct RenderedEvidence {
    role: Role,
    note: String,
    path: String,
    url: Option<String>,
    lines: Vec<HighlightedLine>,
    omitted: u32,
}

#[derive(Serialize)]
struct HighlightedLine {
    number: u32,
    cited: bool,
    spans: Vec<(Option<TokenClass>, String)>,
}

/// Makes links, reading and parsing each file once.
pub struct EvidenceRenderer<'a> {
    snapshot: &'a Snapshot,
    links: Option<Permalinks>,
    files: RefCell<HashMap<String, HighlightedFile>>,
}

struct HighlightedFile {
    source: String,
    classes: Vec<(Range<usize>, TokenClass)>,
}

impl<'a> EvidenceRenderer<'a> {
    pub fn new(reading: &ReportContext<'a>) -> Self {
        Self { snapshot: reading.snapshot, links: reading.build_permalinks(), files: RefCell::default() }
    }

    pub fn render_all(&self, evidence: &[Evidence]) -> Vec<RenderedEvidence> {
        evidence.iter().map(|evidence| self.render_evidence(evidence)).collect()
    }

    fn render_evidence(&self, Evidence { path, role, note }: &Evidence) -> RenderedEvidence {
        let mut files = self.files.borrow_mut();
        let listing = files.entry(path.file.clone()).or_insert_with(|| {
            let source = self.snapshot.read_text(&path.file).unwrap_or_default();
            HighlightedFile { classes: highlight_source(&path.file, &source), source }
        });
        let Excerpt { lines, omitted } = Excerpt::new(&listing.source, path.line..=path.end, MAX_EXCERPT_LINES);
        let line = |line: excerpt::ExcerptLine| HighlightedLine {
            number: line.number,
            cited: line.cited,
            spans: listing.build_spans(&line),
        };
        RenderedEvidence {
            role: *role,
            note: note.clone(),
            path: path.to_string(),
            url: self.links.as_ref().map(|links| links.build_range_url(path)),
            lines: lines.into_iter().map(line).collect(),
            omitted,
        }
    }
}

impl HighlightedFile {
    fn build_spans(&self, line: &excerpt::ExcerptLine) -> Vec<(Option<TokenClass>, String)> {
        let shown = |bytes: Range<usize>| excerpt::escape_code(&self.source[bytes]);
        let mut spans = Vec::new();
        let mut at = line.bytes.start;
        let remaining = &self.classes[self.classes.partition_point(|(bytes, _)| bytes.end <= at)..];
        for (bytes, class) in remaining.iter().take_while(|(bytes, _)| bytes.start < line.bytes.end) {
            let bytes = bytes.start.max(at)..bytes.end.min(line.bytes.end);
            spans.extend([(None, shown(at..bytes.start)), (Some(*class), shown(bytes.clone()))]);
            at = bytes.end;
        }
        spans.push((None, shown(at..line.bytes.end) + if line.clipped { "…" } else { "" }));
        spans.retain(|(_, text)| !text.is_empty());
        spans
    }
}
