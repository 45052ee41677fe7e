//! Runs the programs that fetch, and shows their progress.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, Write};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result};
use indicatif::{MultiProgress, ProgressBar, ProgressFinish};

use super::url::strip_credentials;
use crate::escape::escape_line;

/// How much of a program's stderr is kept.
const MAX_STDERR_BYTES: usize = 1 << 16;

pub struct CommandOutput {
    pub succeeded: bool,
    pub stdout: String,
    /// The line of stderr that best describes a failure, without credentials.
    pub error_message: String,
}

/// Runs `command`, which fetches `subject`. `None` if its program is not installed.
pub fn run_command(
    command: &mut Command,
    input: &str,
    subject: &str,
    fetch_options: FetchOptions,
) -> Result<Option<CommandOutput>> {
    let program = command.get_program().to_string_lossy().into_owned();
    let create_stdio_files = || -> io::Result<_> {
        let (mut stdin, stdout) = (tempfile::tempfile()?, tempfile::tempfile()?);
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        Ok((stdin, stdout.try_clone()?, stdout))
    };
    let (stdin, child_stdout, mut stdout) = create_stdio_files().context("cannot write a temporary file")?;
    let mut child = match command.stdin(stdin).stdout(child_stdout).stderr(Stdio::piped()).spawn() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        started => started.with_context(|| format!("cannot run `{program}`"))?,
    };

    let spinner = fetch_options.start_spinner(subject);
    let (mut stderr, mut announced) = (String::new(), fetch_options.quiet || !spinner.is_hidden());
    // Git ends each step of its progress with a carriage return.
    for part in child.stderr.take().into_iter().flat_map(|pipe| BufReader::new(pipe).split(b'\r')).map_while(Result::ok)
    {
        let text = String::from_utf8_lossy(&part);
        if let Some(step) = text.lines().last().filter(|line| line.contains("% (")) {
            spinner.set_message(escape_line(format!("Fetching {subject}: {step}")));
            if !std::mem::replace(&mut announced, true) {
                print_to_stderr(&format!("Fetching {subject}"));
            }
        }
        let messages =
            text.lines().filter(|line| !line.contains("% (") && stderr.len() < MAX_STDERR_BYTES).collect::<Vec<_>>();
        stderr.extend(messages.into_iter().flat_map(|line| [line, "\n"]));
    }
    let succeeded = child.wait()?.success();
    let mut output = Vec::new();
    stdout.rewind()?;
    stdout.read_to_end(&mut output)?;
    Ok(Some(CommandOutput {
        succeeded,
        stdout: String::from_utf8_lossy_owned(output),
        error_message: extract_error_message(&stderr),
    }))
}

fn extract_error_message(stderr: &str) -> String {
    let prefixes = ["ssh: ", "fatal: ", "error: ", "npm error notarget ", "npm error ", "npm ERR! "];
    let labelled_line = prefixes.iter().find_map(|prefix| {
        stderr.lines().filter_map(|line| line.strip_prefix(prefix)).find(|rest| !rest.starts_with("code "))
    });
    let line = labelled_line
        .or(stderr.lines().rfind(|line| !line.trim().is_empty()))
        .unwrap_or("it exited without an error message");
    let words: Vec<_> = line.split(' ').map(strip_credentials).collect();
    format!("{:.300}", words.join(" ").trim_end_matches(['.', ' ']))
}

/// Options for network access.
#[derive(Debug, Clone, Copy, Default)]
pub struct FetchOptions {
    pub offline: bool,
    /// Shows no progress.
    pub quiet: bool,
}

impl FetchOptions {
    /// Shows a spinner on a terminal while `subject` is fetched.
    fn start_spinner(self, subject: &str) -> ProgressBar {
        static PROGRESS_BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
        if self.quiet {
            return ProgressBar::hidden();
        }
        let spinner = PROGRESS_BARS.add(ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear));
        spinner.set_message(escape_line(format!("Fetching {subject}")));
        spinner.enable_steady_tick(Duration::from_millis(100));
        spinner
    }

    pub(super) fn print_warning(self, message: &str) {
        if !self.quiet {
            print_to_stderr(&format!("warning: {message}"));
        }
    }
}

fn print_to_stderr(message: &str) {
    // A failure to write to stderr has nowhere to be reported.
    let _ = writeln!(io::stderr(), "{}", escape_line(message));
}
