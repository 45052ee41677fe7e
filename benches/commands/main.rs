//! Times every command through the binary, on inputs that it generates and on real repositories that you name.
//!
//! `cargo bench -- --help` lists the options. The output is Markdown.

#![allow(clippy::print_stdout)]

mod clients;
mod measure;
mod registry;

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Parser;

use clients::Client;
use measure::{Cost, Runner, build_git_command};
use registry::Registry;

/// Times every command of mcp-evidence, with its peak memory.
#[derive(Parser)]
struct Options {
    /// Real clients to time as well, as PATH or PATH@REV
    repositories: Vec<String>,
    /// Use inputs a fiftieth of the size, to see that everything runs
    #[arg(long)]
    quick: bool,
    /// Time only the real clients
    #[arg(long)]
    only_real: bool,
    /// How many runs each time is the best of; a command that takes over ten seconds runs once
    #[arg(long, default_value_t = 5)]
    runs: usize,
    /// Time this binary, and not the one that Cargo built
    #[arg(long, value_name = "PATH", default_value = env!("CARGO_BIN_EXE_mcp-evidence"))]
    binary: PathBuf,
    /// Cargo passes this under `cargo bench`, and not under `cargo test`.
    #[arg(long, hide = true)]
    bench: bool,
}

/// The commits of a busy month.
const COMMITS_PER_MONTH: usize = 300;

fn main() -> Result<()> {
    let options = Options::parse();
    let temp_directory = tempfile::tempdir()?;
    let runner = Runner {
        binary: std::path::absolute(&options.binary)?,
        run_count: options.runs,
        temp_directory: temp_directory.path(),
        failures: RefCell::default(),
    };
    let scaled = |size: usize| if options.quick || !options.bench { size.div_ceil(50) } else { size };
    if !options.only_real {
        let mut costs = Vec::new();
        for files in [200, 10_000, 100_000].map(scaled) {
            let client = Client::generate(temp_directory.path(), &format!("files-{files}"), files, 20)?;
            costs.push(benchmark_client(&runner, &format!("A client of {files} files"), &client, 20)?);
        }
        print_scaling("files", &costs[1], &costs[2]);

        let clients = scaled(30);
        print_scaling("clients", &benchmark_registry(&runner, clients)?, &benchmark_registry(&runner, clients * 10)?);

        let client = Client::generate(temp_directory.path(), "long-lived", scaled(2_000), scaled(1_000))?;
        benchmark_history(&runner, "A generated history", &client, scaled(1_000))?;
    }
    for spec in &options.repositories {
        let client = Client::open(spec)?;
        benchmark_client(&runner, spec, &client, COMMITS_PER_MONTH)?;
        benchmark_history(&runner, &format!("The history of {spec}"), &client, scaled(1_000))?;
    }
    let failures = runner.failures.take();
    ensure!(failures.is_empty(), "the rows marked NaN failed:\n{}", failures.join("\n"));
    Ok(())
}

/// What each command of one table cost.
type CommandCosts = Vec<(String, Cost)>;

/// `warm` is the cost of a repetition that reuses the cache.
fn print_row(label: &str, cost: Cost, warm: Option<Cost>) -> Cost {
    let warm = warm.map(|warm| format!("{:.1}", warm.wall * 1e3)).unwrap_or_default();
    println!("| {label} | {:.1} | {:.1} | {:.0} | {warm} |", cost.wall * 1e3, cost.cpu * 1e3, cost.megabytes);
    cost
}

/// Prints a table of `commands`, in which a word in capitals stands for its value in `values`.
fn measure_commands(
    runner: &Runner,
    title: &str,
    directory: &Path,
    commands: &[&str],
    values: &[(&str, &str)],
) -> CommandCosts {
    println!("\n## {title}\n\n| command | cold ms | cold CPU ms | peak MB | warm ms |\n|---|--:|--:|--:|--:|");
    let time = |command: &&str| {
        let value = |word| values.iter().find(|(name, _)| *name == word).map_or(word, |(_, value)| *value);
        let args: Vec<_> = command.split(' ').map(value).collect();
        let cost = runner.measure_best(directory, &args);
        let warm = Cost::measure(&mut runner.build_command(directory, &args)).ok();
        (command.to_string(), print_row(&format!("`{command}`"), cost, warm))
    };
    commands.iter().map(time).collect()
}

fn benchmark_client(runner: &Runner, title: &str, client: &Client, commit_count: usize) -> Result<CommandCosts> {
    let commands = [
        "read SOURCE --rev TIP",
        "read SOURCE --rev TIP --format json",
        "read SOURCE --rev TIP --format registry",
        "read SOURCE --rev TIP --format card",
        "read SOURCE --rev TIP --format html",
        "explain SOURCE tools --rev TIP",
        "diff SOURCE EARLIER TIP",
    ];
    let commits = client.list_commits(commit_count)?;
    let values = [("SOURCE", client.as_argument()?), ("TIP", &client.tip), ("EARLIER", &commits[0])];
    Ok(measure_commands(runner, title, runner.temp_directory, &commands, &values))
}

fn benchmark_registry(runner: &Runner, clients: usize) -> Result<CommandCosts> {
    let registry = Registry::generate(&runner.temp_directory.join(format!("registry-{clients}")), clients)?;
    let title = format!("A registry of {clients} clients and {} citations", registry.citations.len());
    let commands = [
        "verify --clones clones --citations-only",
        "verify --clones clones",
        "show client-0 tools --clones clones",
        "stale --clones clones",
        "repin --clones clones",
        "sweep tools --clones clones",
    ];
    let costs = measure_commands(runner, &title, &registry.root, &commands, &[]);
    let shows =
        registry.citations.iter().map(|(clone, object)| Cost::measure(build_git_command(clone).args(["show", object])));
    let baseline = print_row("one `git show` a citation", shows.sum::<Result<Cost>>()?, None);
    println!("\n- Checking citations is {:.1}x faster than `git show` (goal: 10x).", baseline.wall / costs[0].1.wall);
    println!("- With the rows derived too, it takes {:.0} MB (goal, for 30 clients: 300 MB).", costs[1].1.megabytes);
    Ok(costs)
}

fn benchmark_history(runner: &Runner, title: &str, client: &Client, commit_count: usize) -> Result<()> {
    let commits = client.list_commits(commit_count)?;
    let month_ago = &commits[commits.len().saturating_sub(COMMITS_PER_MONTH + 1)];
    let root = registry::create_single_client_registry(runner, client, month_ago)?;
    let (source, clone) = (client.as_argument()?, format!("client={}", client.as_argument()?));
    let values =
        [("SOURCE", source), ("CLONE", &clone), ("TIP", &client.tip), ("PIN", month_ago), ("FIRST", &commits[0])];
    let commands = [
        "read SOURCE --rev TIP",
        "stale --repo CLONE --head TIP",
        "stale --repo CLONE --head PIN",
        "history SOURCE --since FIRST --rev TIP",
    ];
    let costs = measure_commands(runner, &format!("{title}, {} commits", commits.len() - 1), &root, &commands, &values);
    let [read, moved, unmoved, history] = [0, 1, 2, 3].map(|index| costs[index].1);
    let reads = commits.iter().map(|commit| runner.measure_cold(&root, &["read", source, "--rev", commit]));
    let baseline = print_row("one cold `read` a commit", reads.sum::<Result<Cost>>()?, None);

    let changes = |command: &mut Command| -> Result<serde_json::Value> {
        let output = command.args(["--since", &commits[0], "--rev", &client.tip, "--format", "json"]).output()?;
        Ok(serde_json::from_slice::<serde_json::Value>(&output.stdout).context("history failed")?["changes"].take())
    };
    let found = changes(&mut runner.build_command(&root, &["history", source]))?;
    let expected = changes(&mut runner.build_command(&root, &["history", source, "--exhaustive"]))?;
    ensure!(found == expected, "history of {source} differs from reading each commit");

    let commit_distance = COMMITS_PER_MONTH.min(commits.len() - 1);
    println!("\n- `stale`, {commit_distance} commits on, takes {:.2}x one `read` (goal: 2x).", moved.wall / read.wall);
    println!("- `stale` on an unmoved head takes {:.0} ms (goal: 50 ms).", unmoved.wall * 1e3);
    println!(
        "- `history` finds the same {} changes {:.1}x faster than reading each commit, in {:.0} MB (goals: 20x, 500 MB).",
        found.as_array().map_or(0, Vec::len),
        baseline.wall / history.wall,
        history.megabytes
    );
    Ok(())
}

fn print_scaling(dimension: &str, baseline: &CommandCosts, tenfold: &CommandCosts) {
    println!("\n## Ten times the {dimension} (goal: at most 10x)\n\n| command | time | memory |\n|---|--:|--:|");
    for ((command, baseline), (_, tenfold)) in baseline.iter().zip(tenfold) {
        println!(
            "| `{command}` | {:.1}x | {:.1}x |",
            tenfold.wall / baseline.wall,
            tenfold.megabytes / baseline.megabytes
        );
    }
}
