//! The options that every command takes, and the one way in which commands write.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anstyle::Style;
use anyhow::{Context, Result};
use clap::ColorChoice;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::values::Format;
use crate::catalog::{Catalog, describe_unused_files};
use crate::registry::Registry;
use crate::report::json::{self, Envelope};
use crate::report::text::{self, BOLD, ERROR, Text, WARN};
use crate::report::workflow_commands::{escape_commands, escape_inline_commands};
use crate::source::{FetchOptions, resolves_outside};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct GlobalOptions {
    /// The registry's root [default: the nearest directory at or above this one that holds data/clients.json]
    #[arg(long, global = true, value_name = "DIR")]
    pub registry: Option<PathBuf>,
    /// Queries and catalog files to lay over the embedded ones [default: the registry's mcp-evidence directory]
    #[arg(long, global = true, value_name = "DIR")]
    pub rules: Option<PathBuf>,
    /// Never use the network
    #[arg(long, global = true)]
    pub offline: bool,
    /// The number of threads; the output is the same for any [default: one per core]
    #[arg(short, long, global = true, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// When to use colour and terminal links; auto honours NO_COLOR and pipes
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// Show no progress or warnings
    #[arg(short, long, global = true)]
    pub quiet: bool,
    /// Show more detail
    #[arg(short, long, global = true)]
    pub verbose: bool,
}

impl GlobalOptions {
    pub fn to_fetch_options(&self) -> FetchOptions {
        FetchOptions { offline: self.offline, quiet: self.quiet }
    }

    /// The embedded catalog under `--rules`, else under the registry's `mcp-evidence` directory.
    pub fn load_catalog(&self) -> Result<Catalog> {
        let of_registry = Registry::find_root(self.registry.as_deref())?;
        let of_registry =
            of_registry.and_then(|root| Some(root.join("mcp-evidence")).filter(|own| !resolves_outside(&root, own)));
        // A checkout of this project by that name is no directory of rules.
        let of_registry = of_registry.filter(|directory| directory.is_dir() && !directory.join("Cargo.toml").exists());
        let rules = self.rules.as_deref().or(of_registry.as_deref());
        rules.into_iter().flat_map(describe_unused_files).for_each(|warning| self.print_warning(warning));
        Catalog::load(rules)
    }

    pub(super) fn apply_color(&self) {
        match self.color {
            ColorChoice::Auto => anstream::ColorChoice::Auto,
            ColorChoice::Always => anstream::ColorChoice::Always,
            ColorChoice::Never => anstream::ColorChoice::Never,
        }
        .write_global();
    }

    /// Writes a result, styled [`Text`] or a finished document, to stdout. A closed pipe is not an error.
    pub fn print(&self, result: impl Into<Text>) -> Result<()> {
        self.write_stdout(&escape_commands(&result.into().to_string()))
    }

    /// Writes lines that are meant as workflow commands.
    pub fn print_annotations(&self, annotations: &str) -> Result<()> {
        self.write_stdout(&escape_inline_commands(annotations))
    }

    fn write_stdout(&self, text: &str) -> Result<()> {
        let mut stdout = anstream::stdout().lock();
        match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => written.context("cannot write the output"),
        }
    }

    /// Writes a result, which must serialize as an object, with the format's `version`.
    pub fn print_json(&self, result: &impl Serialize) -> Result<()> {
        self.print(json::to_pretty_string(&Envelope::new(result))?)
    }

    /// Writes a result as JSON or as the text that `table` makes of it.
    pub fn print_as<T: Serialize>(&self, format: Format, result: &T, table: impl FnOnce(&T) -> Text) -> Result<()> {
        match format {
            Format::Json => self.print_json(result),
            _ => self.print(table(result)),
        }
    }

    /// A bar on stderr for `steps` steps, hidden with `--quiet` or off a terminal.
    pub fn create_progress_bar(&self, label: &'static str, steps: usize) -> ProgressBar {
        let style = ProgressStyle::with_template("{prefix} {bar:30} {pos}/{len}, {eta} left");
        let bar = if self.quiet { ProgressBar::hidden() } else { ProgressBar::new(steps as u64) };
        let bar = bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.with_prefix(label).with_finish(ProgressFinish::AndClear)
    }

    /// Prints `message` to stderr, unless `--quiet`.
    pub fn print_note(&self, message: impl Display) {
        if !self.quiet {
            print_diagnostic(BOLD, "note", message);
        }
    }

    /// Warns on stderr, unless `--quiet`.
    pub fn print_warning(&self, message: impl Display) {
        if !self.quiet {
            print_diagnostic(WARN.bold(), "warning", message);
        }
    }

    pub fn print_error(&self, message: impl Display) {
        print_diagnostic(ERROR.bold(), "error", message);
    }
}

/// Continuation lines are indented, so that none can be mistaken for a separate diagnostic.
fn print_diagnostic(style: Style, label: &str, message: impl Display) {
    let message = escape_inline_commands(&text::escape_multiline(message)).trim_end().replace('\n', "\n  | ");
    // A failure to write to stderr has nowhere to be reported.
    let _ = writeln!(anstream::stderr(), "{style}{label}:{style:#} {message}");
}
