//! `mcp-evidence publish`, and the output options for a work list that `verify` and `stale` share with it.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::values::Format;
use super::{GlobalOptions, Outcome};
use crate::digest::compute_digest;
use crate::github::{ApiError, GitHub};
use crate::report::json;
use crate::report::worklist::markdown::{self, MAX_SUMMARY_BYTES};
use crate::report::worklist::{WorkItemKind, WorkList, annotations, sarif};

const FORMATS: &[Format] = &[Format::Markdown, Format::Github, Format::Sarif, Format::Json];

const REPIN_TITLE: &str = "Repin fresh citations";
const REPIN_BODY: &str = "`mcp-evidence repin` moved each citation whose code is the same at its client's head. \
    No status or prose was changed, and whatever needs a look keeps its commit.";

/// Join the work lists of several runs into one report
///
/// Each LIST comes from verify or stale with --save-list. Use this to give one comment or issue for both commands, or
/// for the jobs of a matrix. Exits 1 only for what is new since their --changed-since.
#[derive(clap::Args)]
pub struct Args {
    /// Files written by --save-list
    #[arg(value_name = "LIST", required = true)]
    lists: Vec<PathBuf>,
    /// What to print
    #[arg(long, default_value = "markdown", value_parser = Format::build_parser(FORMATS))]
    format: Format,
    /// Open a pull request for this pushed branch of repins, unless one is open
    #[arg(long, value_name = "BRANCH", requires = "into")]
    pull_request: Option<String>,
    /// The branch that --pull-request asks to merge into
    #[arg(long, value_name = "BRANCH", requires = "pull_request")]
    into: Option<String>,
    #[command(flatten)]
    output_options: OutputOptions,
}

/// The destinations of a work list besides stdout.
#[derive(clap::Args)]
pub struct OutputOptions {
    /// Keep one comment on the pull request that started this workflow, or else one tracking issue [needs GITHUB_TOKEN]
    #[arg(long, conflicts_with = "offline")]
    comment: bool,
    /// Also write the work list to this file, for the publish command
    #[arg(long, value_name = "FILE")]
    save_list: Option<PathBuf>,
}

impl OutputOptions {
    /// Prints `list` if `format` is `Markdown`, `Github` or `Sarif`, then saves and posts it as asked.
    ///
    /// Runs that differ in `command` or in `clients` keep comments of their own.
    pub fn publish_list(
        &self,
        list: &WorkList,
        format: Format,
        command: &str,
        clients: &[String],
        global: &GlobalOptions,
    ) -> Result<()> {
        let github = self.comment.then(GitHub::from_environment).transpose()?;
        match format {
            Format::Markdown => global.print(markdown::render_markdown(list, MAX_SUMMARY_BYTES))?,
            Format::Sarif => global.print(json::to_pretty_string(&sarif::render_sarif(list))?)?,
            Format::Github => global
                .print_annotations(&annotations::render_annotations(list))
                .and_then(|()| append_job_summary(list))?,
            _ => {}
        }
        if let Some(path) = &self.save_list {
            fs::write(path, json::to_pretty_string(list)?)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        let Some(github) = github else { return Ok(()) };
        let key = if clients.is_empty() {
            command.into()
        } else {
            format!("{command}:{}", compute_digest(&clients.join(" ")))
        };
        match github.publish_work_list(&key, list) {
            Ok(done) => global.print_note(done),
            Err(error) if github.pull_request.is_some() && error.downcast_ref().is_some_and(ApiError::is_forbidden) => {
                global.print_warning(
                    "the token cannot write here, as on a fork's pull request; see the job summary instead",
                );
                if format != Format::Github {
                    append_job_summary(list)?;
                }
            }
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

/// Appends `list` to the job summary, if there is one, within its remaining size limit.
fn append_job_summary(list: &WorkList) -> Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else { return Ok(()) };
    let append = || {
        let mut file = OpenOptions::new().create(true).append(true).open(&path)?;
        let used = usize::try_from(file.metadata()?.len()).unwrap_or(usize::MAX);
        file.write_all(markdown::render_markdown(list, MAX_SUMMARY_BYTES.saturating_sub(used)).as_bytes())
    };
    append().with_context(|| format!("cannot write the job summary to {}", path.display()))
}

pub fn run(args: &Args, global: &GlobalOptions) -> Result<Outcome> {
    let list = load_lists(&args.lists)?;
    if args.format == Format::Json {
        global.print_json(&list)?;
    }
    args.output_options.publish_list(&list, args.format, "publish", &[], global)?;
    if let (Some(branch), Some(base)) = (&args.pull_request, &args.into) {
        global.print_note(GitHub::from_environment()?.open_pull_request(branch, base, REPIN_TITLE, REPIN_BODY)?);
    }
    Ok(get_outcome(&list))
}

/// A check that could not be made is never a pass, even if it is known: it may hide something new.
fn get_outcome(list: &WorkList) -> Outcome {
    if list.iter_open_items().any(|item| !item.known && item.kind != WorkItemKind::Unchecked) {
        Outcome::Attention
    } else if list.iter_open_items().any(|item| item.kind == WorkItemKind::Unchecked) {
        Outcome::Failed
    } else {
        Outcome::Done
    }
}

fn load_lists(paths: &[PathBuf]) -> Result<WorkList> {
    let read = |path: &Path| anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    let mut list = WorkList::default();
    for path in paths {
        list.merge_list(
            read(path).with_context(|| format!("cannot read {} as a list from --save-list", path.display()))?,
        );
    }
    Ok(list)
}
