//! The work list as GitHub's Markdown. Foreign text goes only in code spans and blocks, since elsewhere GitHub
//! finds mentions and links even in escaped text.

use super::{WorkItem, WorkList};
use crate::report::text::{format_count, format_markdown_block, format_markdown_code, truncate_to_width};

/// GitHub's size limit for a comment or an issue. It counts characters, so counting bytes is conservative.
pub const MAX_COMMENT_BYTES: usize = 65_536;
/// GitHub's size limit for one step's summary.
pub const MAX_SUMMARY_BYTES: usize = 1 << 20;

const MAX_LINE_WIDTH: usize = 400;
const MAX_DETAILS: usize = 20;
const MAX_DIFF_LINES: usize = 60;
/// The bytes reserved for the headings and the last line.
const RESERVED_BYTES: usize = 4_000;

/// Renders `list` in at most `limit` bytes. Omits collapsed items before any other, and within each
/// priority omits diffs before items.
pub fn render_markdown(list: &WorkList, limit: usize) -> String {
    let mut remaining_bytes = limit.saturating_sub(RESERVED_BYTES);
    let mut try_reserve =
        |text: &String| remaining_bytes.checked_sub(text.len()).map(|left| remaining_bytes = left).is_some();
    let ranked = list.get_ranked_items();
    let (expanded, collapsed) = ranked.split_at(ranked.partition_point(|item| !item.is_collapsed()));
    let (mut entries, mut omitted_diff_count) = (Vec::new(), 0);
    let mut checked = Vec::new();
    for (tier, summary) in [(expanded, &list.summary[..]), (collapsed, &[])] {
        let shown: Vec<String> = tier.iter().map(|item| format_item(item)).take_while(&mut try_reserve).collect();
        checked.extend(summary.iter().map(|line| format_bullet(line)).take_while(&mut try_reserve));
        for (mut text, &item) in shown.into_iter().zip(tier) {
            match item.diff.as_deref().map(format_diff) {
                Some(block) if try_reserve(&block) => text += &block,
                Some(_) => omitted_diff_count += 1,
                None => {}
            }
            entries.push((item, text));
        }
    }

    let mut output = format!("## mcp-evidence: {}\n", format_headline(list));
    for group in entries.chunk_by(|(a, _), (b, _)| a.get_group_key() == b.get_group_key()) {
        let heading = group[0].0.format_group_heading(group.len());
        let body: String = group.iter().map(|(_, text)| text.as_str()).collect();
        output += &match group[0].0.is_collapsed() {
            true => format_collapsed(&heading, &body),
            false => format!("\n### {heading}\n{body}"),
        };
    }
    if !checked.is_empty() {
        output += &format_collapsed("What was checked", &format!("\n{}", checked.concat()));
    }
    let omitted = [
        (ranked.len() - entries.len(), "item"),
        (omitted_diff_count, "diff"),
        (list.summary.len() - checked.len(), "summary line"),
    ];
    let omitted: Vec<String> = omitted.iter().filter(|(n, _)| *n > 0).map(|(n, noun)| format_count(*n, noun)).collect();
    if !omitted.is_empty() {
        output +=
            &format!("\nLeft out to fit GitHub's limit: {}. `--format json` has everything.\n", omitted.join(", "));
    }
    output
}

pub fn format_headline(list: &WorkList) -> String {
    let (open, known) = (list.iter_open_items().count(), list.iter_open_items().filter(|item| item.known).count());
    let low_count = list.iter_open_items().filter(|item| item.is_collapsed()).count();
    let headline = match (open, known) {
        (0, _) => "nothing needs a look".into(),
        (_, 0) => format!("{} to look at", format_count(open, "item")),
        _ => format!("{} to look at, {known} as before", format_count(open - known, "new item")),
    };
    if low_count > 0 { format!("{headline}, {low_count} of low priority") } else { headline }
}

fn format_item(item: &WorkItem) -> String {
    let mut output = format!("\n{} · {}", format_code(&item.subject), format_code(&item.title));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ":/.-_~%#".contains(c);
    if let Some(url) = item.url.as_ref().filter(|url| url.starts_with("https://") && url.chars().all(is_plain)) {
        output += &format!(" · [code]({url})");
    }
    output += "\n\n";
    output.extend(item.details.iter().take(MAX_DETAILS).map(|line| format_bullet(line)));
    if item.details.len() > MAX_DETAILS {
        output += &format!("- and {} more\n", item.details.len() - MAX_DETAILS);
    }
    output
}

fn format_diff(text: &str) -> String {
    let mut lines: Vec<String> =
        text.lines().take(MAX_DIFF_LINES).map(|line| truncate_to_width(line, MAX_LINE_WIDTH)).collect();
    if let Some(more @ 1..) = text.lines().count().checked_sub(MAX_DIFF_LINES) {
        lines.push(format!("… {} left out", format_count(more, "line")));
    }
    format!("\n{}", format_markdown_block("diff", &lines.join("\n")))
}

fn format_collapsed(heading: &str, body: &str) -> String {
    format!("\n<details><summary>{heading}</summary>\n{body}\n</details>\n")
}

fn format_bullet(line: &str) -> String {
    format!("- {}\n", format_code(line))
}

fn format_code(text: &str) -> String {
    format_markdown_code(truncate_to_width(text, MAX_LINE_WIDTH))
}
