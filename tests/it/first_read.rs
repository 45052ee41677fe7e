//! Runs the commands of `docs/first-read.md`, and looks for the output that it quotes.

#![cfg(unix)]

use std::path::Path;
use std::process::Command;

use crate::support::{RunOutput, Sandbox};

const PAGE: &str = include_str!("../../docs/first-read.md");

fn list_code_lines(language: &str) -> impl Iterator<Item = &'static str> {
    let blocks = PAGE.split("```").skip(1).step_by(2);
    blocks.filter_map(move |block| block.strip_prefix(language)).flat_map(str::lines).filter(|line| !line.is_empty())
}

#[test]
fn the_walk_through_works_as_written() {
    let sandbox = Sandbox::new();
    let checked = |line: &str| match line.split_once("# exits ") {
        Some((command, code)) => format!("{command}\n[ $? = {code} ] || exit 1\n"),
        None => format!("{line} || exit 1\n"),
    };
    let binary = sandbox.build_command();
    let mut shell = Command::new("sh");
    for (name, value) in binary.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    let directory = Path::new(binary.get_program()).parent().unwrap();
    shell.env("PATH", format!("{}:{}", directory.display(), std::env::var("PATH").unwrap()));
    shell.env("TMPDIR", sandbox.get_path("")).env("EMAIL", "test@example.invalid");
    shell.env("GIT_AUTHOR_NAME", "test").env("GIT_COMMITTER_NAME", "test");
    shell.current_dir(env!("CARGO_MANIFEST_DIR")).args(["-c", &list_code_lines("sh").map(checked).collect::<String>()]);
    let run = RunOutput::capture(&mut shell).assert_exit_code(0);
    for quoted in list_code_lines("text") {
        assert!(run.stdout.lines().any(|line| line == quoted), "{quoted:?} is not in:\n{}", run.stdout);
    }
}
