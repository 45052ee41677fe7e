//! `mcp-evidence completions` and `mcp-evidence man`.

use anyhow::Result;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::{GlobalOptions, Outcome, names};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  mcp-evidence completions bash > ~/.local/share/bash-completion/completions/mcp-evidence
  mcp-evidence completions fish > ~/.config/fish/completions/mcp-evidence.fish")]
pub struct Args {
    /// The shell to complete for
    shell: Shell,
}

/// Print the manual page
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  mcp-evidence man | man -l -
  mcp-evidence man read > ~/.local/share/man/man1/mcp-evidence-read.1")]
pub struct ManArgs {
    /// The command whose page to print [default: the main page]
    command: Option<String>,
}

pub fn run(args: &Args, mut cli: clap::Command, global: &GlobalOptions) -> Result<Outcome> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut cli, env!("CARGO_PKG_NAME"), &mut script);
    global.print(String::from_utf8(script)?)?;
    Ok(Outcome::Done)
}

pub fn print_manual(args: &ManArgs, cli: clap::Command, global: &GlobalOptions) -> Result<Outcome> {
    let mut cli = cli.disable_help_subcommand(true);
    cli.build();
    let unknown =
        |name| names::build_unknown_name_error("command", name, cli.get_subcommands().map(clap::Command::get_name));
    let command = match &args.command {
        Some(name) => cli.find_subcommand(name).ok_or_else(|| unknown(name))?,
        None => &cli,
    };
    let mut page = Vec::new();
    Man::new(command.clone().after_long_help(None::<&str>))
        .source(concat!("mcp-evidence ", env!("CARGO_PKG_VERSION")))
        .render(&mut page)?;
    let after_help = command.get_after_long_help().map(ToString::to_string).unwrap_or_default();
    global.print(String::from_utf8(page)? + &render_sections(&after_help))?;
    Ok(Outcome::Done)
}

/// Each `Heading:` block of a command's closing help, as a section that keeps its lines.
fn render_sections(help: &str) -> String {
    let mut roff = Roff::new();
    for (heading, lines) in help.split("\n\n").filter_map(|block| block.split_once(":\n")) {
        roff.control("SH", [heading.to_uppercase().as_str()]).control("nf", []);
        for line in lines.lines() {
            roff.text([roman(line.trim_start())]);
        }
        roff.control("fi", []);
    }
    roff.to_roff()
}
