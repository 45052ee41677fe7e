//! Finds function bodies by their layout, without parsing. The parse of the outline then confirms each one.

use std::ops::Range;

/// The lines that a scan may visit for each line of the text, which keeps deep nesting linear.
const VISITS_PER_LINE: usize = 16;

/// How a language lays out a function, and what a body needs around it to parse alone.
pub struct BodySyntax {
    /// Returns the lines of the body that starts after the line at the given index, if that line ends a function's header.
    pub find_body: fn(&mut LineScanner, usize) -> Option<Range<usize>>,
    /// Returns the strings that keep a body of the given file in the outline, because it affects the whole file.
    pub list_eager_markers: fn(&str) -> Vec<String>,
    /// The spellings of `Expr::This` and `Expr::Super`.
    pub receiver_names: &'static [&'static str],
    /// A body without any of these has no pattern or import that names a member. `None` if patterns need no keyword.
    pub pattern_keywords: Option<&'static [&'static str]>,
    /// The scan may end a body too early, which shows as a syntax error in the outline.
    pub may_truncate: bool,
    /// One line.
    pub header: &'static str,
    pub footer: &'static str,
}

#[derive(Clone, Copy)]
pub struct Line<'t> {
    /// The offset of its first byte.
    pub start: usize,
    pub indent: usize,
    /// Without whitespace at either end.
    pub code: &'t str,
}

pub struct LineScanner<'t> {
    text: &'t str,
    lines: Vec<Line<'t>>,
    remaining_visits: usize,
}

/// One function body, of whole lines.
pub struct BodySpan {
    pub bytes: Range<usize>,
    /// The index of its first line, which is also the number of the line before it.
    pub first_line: usize,
}

impl BodySyntax {
    /// Returns the outermost bodies of `text` that can be parsed later, in order.
    pub fn scan_bodies(&self, text: &str) -> Vec<BodySpan> {
        let markers = (self.list_eager_markers)(text);
        let find_marker = |marker: &String| memchr::memmem::find_iter(text.as_bytes(), marker).collect::<Vec<_>>();
        let mut marker_offsets: Vec<_> = markers.iter().flat_map(find_marker).collect();
        marker_offsets.sort_unstable();
        let count_markers = |end: usize| marker_offsets.partition_point(|offset| *offset < end);
        let mut scanner = LineScanner::new(text);
        let (mut spans, mut index) = (Vec::new(), 0);
        while index < scanner.lines.len() {
            let body = (self.find_body)(&mut scanner, index).filter(|lines| !lines.is_empty());
            index += 1;
            if let Some(lines) = body
                && let bytes = scanner.get_bytes(&lines)
                && count_markers(bytes.start) == count_markers(bytes.end)
            {
                spans.push(BodySpan { bytes, first_line: lines.start });
                index = lines.end;
            }
        }
        spans
    }
}

impl<'t> LineScanner<'t> {
    fn new(text: &'t str) -> Self {
        let mut start = 0;
        let create_line = |line: &'t str| {
            start += line.len();
            Line {
                start: start - line.len(),
                indent: line.len() - line.trim_ascii_start().len(),
                code: line.trim_ascii(),
            }
        };
        let lines: Vec<_> = text.split_inclusive('\n').map(create_line).collect();
        Self { text, remaining_visits: lines.len() * VISITS_PER_LINE, lines }
    }

    pub fn get_line(&self, index: usize) -> Line<'t> {
        self.lines[index]
    }

    fn get_bytes(&self, lines: &Range<usize>) -> Range<usize> {
        let get_start = |index: usize| self.lines.get(index).map_or(self.text.len(), |line| line.start);
        get_start(lines.start)..get_start(lines.end)
    }

    pub fn get_text(&self, lines: &Range<usize>) -> &'t str {
        &self.text[self.get_bytes(lines)]
    }

    /// Returns the first of `indices` whose line is not blank and satisfies `predicate`.
    pub fn find_line(
        &mut self,
        indices: impl Iterator<Item = usize>,
        predicate: impl Fn(Line) -> bool,
    ) -> Option<usize> {
        for index in indices {
            self.remaining_visits = self.remaining_visits.checked_sub(1)?;
            let line = *self.lines.get(index)?;
            if !line.code.is_empty() && predicate(line) {
                return Some(index);
            }
        }
        None
    }

    pub fn line_count(&self) -> usize {
        self.lines.len()
    }

    /// Returns the first line of the statement that continues on the line at `index`, with a closing bracket or `where`.
    pub fn find_statement_start(&mut self, index: usize) -> Option<&'t str> {
        let indent = self.lines[index].indent;
        let is_start = |line: Line| {
            line.indent <= indent
                && !line.code.starts_with([')', '}', ']', '>', '{'])
                && !line.code.starts_with("where")
        };
        self.find_line((0..=index).rev(), is_start).map(|start| self.lines[start].code)
    }

    /// Returns the lines inside the brace that ends the line at `index`, if the indentation and the braces agree on them.
    pub fn find_braced_lines(&mut self, index: usize) -> Option<Range<usize>> {
        let indent = self.lines[index].indent;
        let end = self.find_line(index + 1.., |line| line.indent <= indent && line.code.starts_with('}'))?;
        let body = self.get_text(&(index + 1..end)).as_bytes();
        let depth = memchr::memchr2_iter(b'{', b'}', body).try_fold(0usize, |depth, offset| {
            if body[offset] == b'{' { Some(depth + 1) } else { depth.checked_sub(1) }
        });
        (self.lines[end].indent == indent && depth == Some(0)).then_some(index + 1..end)
    }
}
