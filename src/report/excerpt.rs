//! The lines around a cited range.

use std::ops::{Range, RangeInclusive};

use super::text::{self, BOLD, DIM, PLAIN, Text, WARN, WIDTH};

/// Lines shown on each side of the cited ones.
const CONTEXT_LINES: u32 = 2;
/// Characters kept of one line, which may be a whole minified file.
const MAX_LINE_LENGTH: usize = 240;

/// A run of a file's lines, without their common indent.
pub struct Excerpt {
    pub lines: Vec<ExcerptLine>,
    /// The cited lines that were left out at the end.
    pub omitted: u32,
}

pub struct ExcerptLine {
    pub number: u32,
    pub cited: bool,
    /// What is shown, made safe.
    pub text: String,
    /// Where that lies in the source.
    pub bytes: Range<usize>,
    /// The line goes on past `bytes`.
    pub clipped: bool,
}

impl Excerpt {
    /// At most `limit` of the `cited` lines, counted from 1, with their context.
    pub fn new(source: &str, cited: RangeInclusive<u32>, limit: u32) -> Self {
        let (first, last) = (*cited.start(), *cited.end());
        let omitted = last.saturating_sub(first).saturating_add(1).saturating_sub(limit);
        let end = if omitted > 0 { last - omitted } else { last.saturating_add(CONTEXT_LINES) };
        let without_bom = source.trim_start_matches('\u{feff}');
        let offsets = without_bom.split_inclusive('\n').scan(source.len() - without_bom.len(), |next, line| {
            Some((std::mem::replace(next, *next + line.len()), line.trim_end()))
        });
        let is_blank_context = |(number, (_, line)): &(u32, (usize, &str))| line.is_empty() && !cited.contains(number);
        let window = (1..=end).zip(offsets).skip(first.saturating_sub(CONTEXT_LINES + 1) as usize);
        let mut window: Vec<_> = window.skip_while(is_blank_context).collect();
        while window.pop_if(|line| is_blank_context(line)).is_some() {}

        let indent = window.iter().filter_map(|(_, (_, line))| line.find(|c| c != ' ' && c != '\t')).min().unwrap_or(0);
        let lines = window.into_iter().map(|(number, (start, line))| {
            let (start, line) = (start + indent.min(line.len()), line.get(indent..).unwrap_or_default());
            let cut = line.char_indices().nth(MAX_LINE_LENGTH).map(|(at, _)| at);
            let bytes = start..start + cut.unwrap_or(line.len());
            let text = escape_code(&source[bytes.clone()]) + if cut.is_some() { "…" } else { "" };
            ExcerptLine { number, cited: cited.contains(&number), text, bytes, clipped: cut.is_some() }
        });
        Self { lines: lines.collect(), omitted }
    }

    /// Numbered lines for a terminal, the cited ones marked in the margin.
    pub fn render_text(&self, indent: usize) -> Text {
        let digits = self.lines.last().map_or(0, |line| line.number.to_string().len()).max(4);
        let mut out = Text::new();
        for ExcerptLine { number, text, cited, .. } in &self.lines {
            let (number_style, mark_style, mark, style) =
                if *cited { (BOLD, WARN, " ▶ ", PLAIN) } else { (DIM, DIM, " │ ", DIM) };
            out.pad_to(indent).push(number_style, format_args!("{number:>digits$}")).push(mark_style, mark);
            out.push_line(style, text::truncate_to_width(text, WIDTH.saturating_sub(out.width())));
        }
        if self.omitted > 0 {
            out.pad_to(indent + digits + 1);
            out.push_line(DIM, format_args!("┆ {}", text::format_count(self.omitted as usize, "more line")));
        }
        out
    }
}

/// Part of a line of code, with its tabs as spaces and its control characters spelled out.
pub fn escape_code(code: &str) -> String {
    text::escape_line(code.replace('\t', "    "))
}
