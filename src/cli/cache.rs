//! `mcp-evidence cache`.

use std::path::PathBuf;

use anstyle::Style;
use anyhow::Result;
use indicatif::HumanBytes;
use schemars::JsonSchema;
use serde::Serialize;

use super::values::Format;
use super::{GlobalOptions, Outcome};
use crate::report::text::{self, Text};
use crate::source::cache::{self, CacheEntry};

/// Show or clear the fetched clones and packages, and the index of parsed files
///
/// The cache is $MCP_EVIDENCE_CACHE, else the mcp-evidence directory in your cache directory. All that it holds is fetched
/// or computed again when it is next needed.
#[derive(clap::Args)]
pub struct Args {
    #[arg(default_value = "show")]
    action: CacheAction,
    /// How to print the result
    #[arg(long, default_value = "table", value_parser = Format::build_parser(Format::TABLE_OR_JSON))]
    format: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum CacheAction {
    /// List each clone and package, and the index, with its size
    Show,
    /// Remove them all
    Clear,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct CacheContents {
    #[serde(rename = "folder")]
    directory: PathBuf,
    bytes: u64,
    entries: Vec<CacheEntry>,
    /// The entries were there, and are now removed.
    cleared: bool,
}

pub fn run(args: &Args, global: &GlobalOptions) -> Result<Outcome> {
    let (entries, cleared) = (cache::list_entries()?, args.action == CacheAction::Clear);
    if cleared {
        entries.iter().try_for_each(CacheEntry::remove)?;
    }
    let bytes = entries.iter().map(|entry| entry.bytes).sum();
    global.print_as(
        args.format,
        &CacheContents { directory: cache::get_cache_directory()?, bytes, entries, cleared },
        render_table,
    )?;
    Ok(Outcome::Done)
}

fn render_table(CacheContents { directory, bytes, entries, cleared }: &CacheContents) -> Text {
    let (directory, total) =
        (directory.display(), format!("{} ({})", text::format_count(entries.len(), "item"), HumanBytes(*bytes)));
    let summary = match (entries.is_empty(), cleared) {
        (true, _) => format!("The cache at {directory} is empty."),
        (false, true) => format!("Removed {total} from {directory}:"),
        (false, false) => format!("The cache at {directory} holds {total}:"),
    };
    let size = |entry: &CacheEntry| Text::plain(format!("{:>11}", HumanBytes(entry.bytes).to_string()));
    let rows: Vec<_> = entries.iter().map(|entry| vec![size(entry), Text::plain(&entry.source)]).collect();
    let mut text = Text::new();
    text.push_line(Style::new(), summary).push_table(2, &rows);
    text
}
