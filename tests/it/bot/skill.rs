//! Runs the commands of `SKILL.md` in order, on a client that changes between its two sections.

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::sample::{APP, APP_PATH, URL, create_client};
use crate::support::{RunOutput, Sandbox};

const SKILL: &str = include_str!("../../../SKILL.md");

/// Runs one line of shell in the registry, and checks the exit code that its comment gives.
fn run_line(sandbox: &Sandbox, line: &str) {
    let (binary, mut shell) = (sandbox.build_command(), Command::new("sh"));
    for (name, value) in binary.get_envs() {
        match value {
            Some(value) => shell.env(name, value),
            None => shell.env_remove(name),
        };
    }
    let directory = Path::new(binary.get_program()).parent().unwrap();
    shell.env("PATH", format!("{}:{}", directory.display(), std::env::var("PATH").unwrap()));
    shell.env("SOURCE", sandbox.get_path("notes")).env("CLIENT", "notes").current_dir(sandbox.get_path("registry"));
    let expected_code = line.split_once("# exits ").map_or(0, |(_, code)| code.parse().unwrap());
    RunOutput::capture(shell.args(["-c", line])).assert_exit_code(expected_code);
}

#[test]
fn the_commands_draft_a_read_and_refresh_it() {
    let sandbox = Sandbox::new();
    let client = create_client(&sandbox, &[]);
    sandbox.publish_repo(&client, URL);
    sandbox.write_file("registry/data/clients.json", "{}\n");
    let read_json = |file: &str| -> Value { serde_json::from_str(&sandbox.read_file(file)).unwrap() };
    let blocks: Vec<&str> = SKILL.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    let [draft, sweep, list, accept] = blocks[..] else { panic!("SKILL.md has {} code blocks", blocks.len()) };
    draft.lines().chain(sweep.lines()).for_each(|line| run_line(&sandbox, line));

    let mut clients = read_json("registry/data/clients.json");
    clients["notes"]["tools"]["notes"] = "It passes call_tool no arguments.".into();
    clients["notes"]["tools"].as_object_mut().unwrap().remove("result");
    sandbox.write_file("registry/data/clients.json", clients.to_string());
    let head = client.commit_files(&[(APP_PATH, &APP.replace("name, {})", "name, {'depth': 2})"))]);
    list.lines().for_each(|line| run_line(&sandbox, line));

    let mut review = read_json("registry/review.json");
    for item in review.as_array_mut().unwrap() {
        item["verdict"] = "holds".into();
        if item["capability"] == "tools" {
            (item["verdict"], item["newNotes"]) = ("changed".into(), "It passes call_tool a depth.".into());
        }
    }
    sandbox.write_file("registry/review.json", review.to_string());
    accept.lines().for_each(|line| run_line(&sandbox, line));
    let entry = &read_json("registry/data/clients.json")["notes"];
    assert_eq!(entry["tools"]["notes"], "It passes call_tool a depth.");
    assert_eq!(entry["metadata"]["source"]["checkedCommit"], head);
}
