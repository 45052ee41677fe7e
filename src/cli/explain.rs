//! `mcp-evidence explain`.

use anyhow::{Context, Result, bail, ensure};

use super::target::{self, ReadTarget};
use super::{Format, GlobalOptions, Outcome, names};
use crate::grade::{AnalysisReport, SourceRange, split_revision};
use crate::registry::ROW_KEYS;
use crate::report::explain::Explanation;
use crate::report::text;
use crate::source::Snapshot;

/// Show why a row has its status, or why a line did or did not count
///
/// For a supported row, prints its chain as code: the SDK surface, the wiring, each guard and a live caller. For an
/// absence, prints what was searched for and why each near miss was rejected.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  mcp-evidence explain . roots.listChanged
  mcp-evidence explain . byProtocolVersion.2025-11-25.resources.subscribe
  mcp-evidence explain . src/client.py:115")]
pub struct Args {
    #[command(flatten)]
    target: target::Args,
    /// A row, a group of rows or a question's topic; or a place in the client's source
    ///
    /// The last parts of a row's id or of a file's path are enough where they are unique: oauth, client.py:115.
    #[arg(value_name = "ROW|FILE:LINE")]
    subject: String,
    /// What to print
    #[arg(long, default_value = "table", value_parser = Format::build_parser(Format::TABLE_OR_JSON))]
    format: Format,
}

pub fn run(args: &Args, global: &GlobalOptions) -> Result<Outcome> {
    let target = ReadTarget::open(&args.target, global)?;
    let snapshot = target.open_snapshot(target.rev.as_deref())?;
    let line =
        args.subject.rsplit_once(':').map(|(file, lines)| parse_source_range(&snapshot, file, lines)).transpose()?;
    let reader = target.create_reader();
    let read = target.read_snapshot(&reader, &snapshot)?;
    target.describe_uncommitted_edits(&read).iter().for_each(|notice| global.print_warning(notice));
    let reading = target.build_report_context(&read, &snapshot);
    let explanation = match line {
        Some(line) => {
            let reasons = reader.explain_line(&snapshot, &read, &line.file, line.line);
            Explanation::for_line(&reading, line, reasons)
        }
        None => Explanation::for_row(&reading, &resolve_row_id(&target, &read, &args.subject)?),
    };
    global.print_as(args.format, &explanation, |explanation| explanation.render_text(&reading, global.verbose))?;
    Ok(Outcome::Done)
}

fn resolve_row_id(target: &ReadTarget, read: &AnalysisReport, name: &str) -> Result<String> {
    let mut ids = target.catalog.list_row_ids();
    ids.extend(read.leads.iter().map(|lead| lead.topic.as_str()));
    ids.extend(target.find_entry().iter().flat_map(|entry| &entry.rows).map(|row| split_revision(&row.id).1));
    ids.extend(ROW_KEYS.iter().filter(|id| **id != "tasks"));
    ids.sort_unstable();
    ids.dedup();
    let is_unmatched_topic = target.catalog.leads.contains_key(name) && !ids.contains(&name);
    ensure!(!is_unmatched_topic, "{} has no code that matches the topic `{name}`", target.id);
    let id = names::resolve_row_name(name, &ids)?;
    ensure!(!read.rows.is_empty(), "{} has no rows to explain. {}", target.origin, read.notices.join(" "));
    if let Some(revision) = split_revision(&id).0
        && !read.protocol_versions.iter().any(|supported| supported == revision)
    {
        bail!("{} does not speak {revision}; it speaks {}", target.id, read.protocol_versions.join(", "));
    }
    Ok(id)
}

/// `file` is a path from the root, or its unique end. `lines` is a line or a range.
fn parse_source_range(snapshot: &Snapshot, file: &str, lines: &str) -> Result<SourceRange> {
    let (first, last) = lines.split_once('-').unwrap_or((lines, lines));
    let range = first.parse::<u32>().ok().zip(last.parse::<u32>().ok()).filter(|(line, end)| (1..=*end).contains(line));
    let (line, end) = range.with_context(|| format!("`{lines}` is not a line number; write {file}:LINE, from 1"))?;
    let file = file.replace('\\', "/");
    let name = file.trim_start_matches("./");
    let paths = || snapshot.files().iter().map(|file| file.path.as_str());
    let tail = format!("/{name}");
    let file = match paths().filter(|path| path.ends_with(&tail)).take(10).collect::<Vec<_>>()[..] {
        _ if snapshot.get_file(name).is_some() => name,
        [] => return Err(names::build_unknown_name_error("file", name, paths())),
        [path] => path,
        ref several => bail!("`{name}` could be several files; give more of its path: {}", several.join(", ")),
    };
    if let Some(length) = snapshot.read_text(file).map(|text| text.lines().count()) {
        ensure!(
            line as usize <= length,
            "{file} has {}, so there is no line {line}",
            text::format_count(length, "line")
        );
    }
    Ok(SourceRange { file: file.into(), line, end })
}
