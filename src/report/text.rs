//! Text for terminals and Markdown. Whatever passes through here stays text: it cannot move a cursor or open a tag.

use std::fmt::{self, Display, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub use crate::escape::{escape_line, escape_multiline, is_control_character};
use crate::grade::Status;

/// The columns that terminal output fits.
pub const WIDTH: usize = 100;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const SUCCESS: Style = AnsiColor::Green.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const ERROR: Style = AnsiColor::Red.on_default();
pub const LINK: Style = AnsiColor::Cyan.on_default();

/// `text` as one line of Markdown that shows just those characters, in a table cell too.
pub fn format_markdown(text: impl Display) -> String {
    escape_markdown(&text.to_string().split_whitespace().collect::<Vec<_>>().join(" "))
}

fn escape_markdown(text: &str) -> String {
    let mut out = String::new();
    let text = escape_line(text);
    for (at, c) in text.char_indices() {
        // An underscore inside a word is never emphasis.
        let in_word =
            || text[..at].ends_with(char::is_alphanumeric) && text[at + 1..].starts_with(char::is_alphanumeric);
        if "\\`*[]<>|&~#$".contains(c) || c == '_' && !in_word() {
            out.push('\\');
        }
        out.push(c);
        // A word joiner keeps `@name` from notifying that account.
        if c == '@' && !text[..at].ends_with(char::is_alphanumeric) {
            out.push_str("&#8288;");
        }
    }
    out
}

/// As [`format_markdown`], but what a sentence has between backticks stays code.
pub fn format_markdown_prose(sentence: &str) -> String {
    let sentence = sentence.split_whitespace().collect::<Vec<_>>().join(" ");
    let part =
        |(part, is_code): (&str, bool)| if is_code { format_markdown_cell_code(part) } else { escape_markdown(part) };
    split_code(&sentence).map(part).collect()
}

/// The parts of a sentence, each with whether it stood between backticks. With an odd or doubled one, none did.
pub fn split_code(sentence: &str) -> impl Iterator<Item = (&str, bool)> {
    let paired = sentence.matches('`').count().is_multiple_of(2) && !sentence.contains("``");
    sentence.split(move |c| paired && c == '`').zip([false, true].into_iter().cycle())
}

/// `text` as a Markdown code span. Inside a table, use [`format_markdown_cell_code`].
pub fn format_markdown_code(text: impl Display) -> String {
    let text = escape_line(text);
    let fence = "`".repeat(measure_longest_backtick_run(&text) + 1);
    let pad = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

/// `text` as a Markdown code span in a table cell.
pub fn format_markdown_cell_code(text: impl Display) -> String {
    format_markdown_code(text).replace('|', "\\|")
}

/// `text` as a fenced Markdown block, with a final newline.
pub fn format_markdown_block(language: &str, text: &str) -> String {
    let fence = "`".repeat(measure_longest_backtick_run(text).max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n", escape_multiline(text).trim_end_matches('\n'))
}

fn measure_longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

/// The registry's mark for a status.
pub fn get_glyph(status: Status) -> &'static str {
    match status {
        Status::Full => "●",
        Status::Partial => "◐",
        Status::OptIn => "◇",
        Status::Unsupported => "○",
        Status::Untested => "·",
    }
}

/// A status with its mark and colour: `● full`.
pub fn format_status(status: Status) -> Text {
    let style = match status {
        Status::Full => SUCCESS,
        Status::Partial => WARN,
        Status::OptIn => AnsiColor::Blue.on_default(),
        Status::Unsupported => DIM,
        Status::Untested => AnsiColor::Magenta.on_default(),
    };
    Text::styled(style, format_args!("{} {status}", get_glyph(status)))
}

/// `1 file`, `2 files`.
pub fn format_count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// The eight digits of a commit id that the registry cites.
pub fn shorten_commit(commit: &str) -> &str {
    commit.get(..8).unwrap_or(commit)
}

/// The day of an RFC 3339 date and time.
pub fn truncate_to_date(date: &str) -> &str {
    date.get(..10).unwrap_or(date)
}

/// Every status, in the order of a legend.
pub const STATUSES: [Status; 5] = [Status::Full, Status::Partial, Status::OptIn, Status::Unsupported, Status::Untested];

/// Styled terminal text. Its only escape sequences are its own, and they are dropped where colour is off.
#[derive(Debug, Clone, Default)]
pub struct Text {
    ansi: String,
    /// The width of the last line so far.
    column: usize,
}

impl Text {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn plain(text: impl Display) -> Self {
        Self::styled(PLAIN, text)
    }

    pub fn styled(style: Style, text: impl Display) -> Self {
        let text = escape_line(text);
        let ansi = if text.is_empty() { String::new() } else { format!("{style}{text}{style:#}") };
        Self { ansi, column: text.width() }
    }

    /// Makes this text a terminal hyperlink.
    pub fn with_link(mut self, url: Option<&str>) -> Self {
        if let Some(url) = url {
            self.ansi = format!("\x1b]8;;{}\x1b\\{}\x1b]8;;\x1b\\", escape_line(url), self.ansi);
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.ansi.is_empty()
    }

    /// The width of the last line.
    pub fn width(&self) -> usize {
        self.column
    }

    pub fn append(&mut self, other: &Text) -> &mut Self {
        self.column = other.column + if other.ansi.contains('\n') { 0 } else { self.column };
        self.ansi.push_str(&other.ansi);
        self
    }

    pub fn push(&mut self, style: Style, text: impl Display) -> &mut Self {
        self.append(&Self::styled(style, text))
    }

    /// Pads the line with spaces up to `column`.
    pub fn pad_to(&mut self, column: usize) -> &mut Self {
        self.push(PLAIN, " ".repeat(column.saturating_sub(self.column)))
    }

    pub fn push_newline(&mut self) -> &mut Self {
        self.ansi.truncate(self.ansi.trim_end_matches(' ').len());
        self.ansi.push('\n');
        self.column = 0;
        self
    }

    /// Adds `text` and ends the line.
    pub fn push_line(&mut self, style: Style, text: impl Display) -> &mut Self {
        self.push(style, text).push_newline()
    }

    /// Adds a blank line, unless at the top, and a bold one.
    pub fn push_heading(&mut self, text: impl Display) -> &mut Self {
        if !self.is_empty() {
            self.push_newline();
        }
        self.push_line(BOLD, text)
    }

    /// Adds prose, wrapped to [`WIDTH`] and hanging at `indent`, and ends the line. A word is never split.
    pub fn push_wrapped(&mut self, indent: usize, style: Style, text: impl Display) -> &mut Self {
        self.pad_to(indent);
        let mut line = String::new();
        for word in text.to_string().split_whitespace().map(escape_line) {
            let end = self.column + line.width() + usize::from(!line.is_empty());
            if end > indent && end + word.width() > WIDTH {
                self.push_line(style, std::mem::take(&mut line)).pad_to(indent);
            }
            let _ = write!(line, "{}{word}", if line.is_empty() { "" } else { " " });
        }
        self.push_line(style, line)
    }

    /// As [`Self::push_wrapped`], hanging where the line has got to.
    pub fn push_wrapped_at_column(&mut self, style: Style, text: impl Display) -> &mut Self {
        self.push_wrapped(self.column, style, text)
    }

    /// Adds a line for each of `rows`, with their one-line cells aligned in columns.
    pub fn push_table(&mut self, indent: usize, rows: &[Vec<Text>]) -> &mut Self {
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        let widest = |at: usize| rows.iter().filter(|row| at + 1 < row.len()).map(|row| row[at].column).max();
        let widths: Vec<usize> = (0..columns).map(|at| widest(at).unwrap_or(0)).collect();
        for row in rows {
            let mut start = indent;
            for (cell, width) in row.iter().zip(&widths) {
                self.pad_to(start).append(cell);
                start += width + 2;
            }
            self.push_newline();
        }
        self
    }
}

/// `text` within `width` columns, with `…` for what is cut from its end.
pub fn truncate_to_width(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.into();
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(1);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// A finished document, such as Markdown or HTML.
impl From<String> for Text {
    fn from(document: String) -> Self {
        Self { ansi: escape_multiline(document), column: 0 }
    }
}

impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.ansi)
    }
}
