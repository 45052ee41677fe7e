//! The work list as GitHub Actions workflow commands.

use super::{Severity, WorkItem, WorkList, markdown};
use crate::report::text::{escape_line, format_count};

/// The annotations of one level that GitHub shows for a step.
const MAX_ANNOTATIONS_PER_LEVEL: usize = 10;

/// Renders an annotation for each of the highest-ranked items, then a count of the rest. Known items are notices.
pub fn render_annotations(list: &WorkList) -> String {
    let ranked = list.get_ranked_items();
    let (mut output, mut omitted_count) = (String::new(), 0);
    for (level, command) in [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Notice, "notice")] {
        let mut items =
            ranked.iter().filter(|item| level == if item.known { Severity::Notice } else { item.get_severity() });
        output.extend(items.by_ref().take(MAX_ANNOTATIONS_PER_LEVEL).map(|item| format_annotation(command, item)));
        omitted_count += items.count();
    }
    output += &format!("mcp-evidence: {}\n", markdown::format_headline(list));
    if omitted_count > 0 {
        let omitted_count = format_count(omitted_count, "annotation");
        output += &format!(
            "{omitted_count} left out, since GitHub shows {MAX_ANNOTATIONS_PER_LEVEL} a level; see the job summary\n"
        );
    }
    output
}

fn format_annotation(command: &str, item: &WorkItem) -> String {
    let mut properties = format!("title={}", escape_property(item.kind.get_heading()));
    if let Some(location) = item.locations.first() {
        properties += &format!(",file={}", escape_property(&escape_line(&location.file)));
        if let Some((line, end)) = location.lines {
            properties += &format!(",line={line},endLine={end}");
        }
    }
    format!("::{command} {properties}::{}\n", escape_data(&item.format_message()))
}

fn escape_data(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn escape_property(text: &str) -> String {
    escape_data(text).replace(':', "%3A").replace(',', "%2C")
}
