//! `stale`, `repin`, their formats and the action, on a registry whose client has later commits.

#[cfg(unix)]
mod action;
mod comment;
mod following;
mod formats;
mod github;
mod items;
mod repin;
mod rows;
#[cfg(unix)]
mod skill;
mod stale;
mod sweep;

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{RunOutput, Sandbox, TestRepo};

const URL: &str = "https://github.com/acme/app";

/// A client `app` with one commit, and a registry pinned to it.
struct Scenario {
    sandbox: Sandbox,
    client: TestRepo,
    registry: TestRepo,
    pin: String,
}

impl Scenario {
    /// Each of `cited` is a claim and a path, for a row that the tool does not derive.
    fn new(files: &[(&str, &str)], cited: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::new();
        let (client, registry) = (sandbox.create_repo("app"), sandbox.create_repo("registry"));
        sandbox.publish_repo(&client, URL);
        let scenario = Self { pin: client.commit_files(files), sandbox, client, registry };
        let rows: Value = cited.iter().map(|(claim, path)| (*claim, scenario.build_row("full", path))).collect();
        scenario.record_entry(json!({"bonusFeatures": rows}));
        scenario
    }

    fn build_row(&self, status: &str, path: &str) -> Value {
        let commit = &self.pin[..8];
        let record =
            json!({"tier": "read", "source": "acme/app", "date": "2026-01-01", "commit": commit, "path": path});
        json!({"status": status, "evidence": [record]})
    }

    /// Makes `rows` the entry of `app`.
    fn record_entry(&self, mut rows: Value) {
        rows["metadata"]["lastVerified"] = "2026-01-01".into();
        rows["metadata"]["source"] =
            json!({"repo": URL, "ref": "main", "checkedCommit": self.pin, "commitDate": "", "checkedAt": "2026-01-01"});
        self.save_clients(&json!({"app": rows}));
    }

    fn save_clients(&self, clients: &Value) {
        self.registry.write_file("data/clients.json", serde_json::to_string_pretty(clients).unwrap() + "\n");
    }

    fn read_clients(&self) -> Value {
        serde_json::from_str(&self.sandbox.read_file("registry/data/clients.json")).unwrap()
    }

    fn write_note(&self, id: &str, capability: &str, path: &str) {
        let source =
            format!("  - url: {URL}\n    commit: \"{}\"\n    path: {path}\n    date: 2026-01-01\n", &self.pin[..8]);
        let lists = format!("capabilities:\n  - {capability}\nclients:\n  - app\nsources:\n{source}");
        let note =
            format!("---\nid: {id}\nsummary: So: it is.\n{lists}status: current\nlastVerified: 2026-01-01\n---\n");
        self.registry.write_file(&format!("research/{id}.md"), note + "\n# Note\n");
    }

    fn build_command(&self, args: &[&str]) -> Command {
        let mut command = self.sandbox.build_command();
        command.args(args).args(["--registry", "registry", "--repo", "app=app"]);
        command
    }

    fn run_cli(&self, args: &[&str]) -> RunOutput {
        RunOutput::capture(&mut self.build_command(args))
    }

    fn run_stale(&self, exit: i32) -> Value {
        self.run_cli(&["stale", "--format", "json"]).assert_exit_code(exit).parse_json()
    }

    /// Writes the review file, with `apply_verdict` applied to each of its items.
    fn write_review(&self, apply_verdict: impl Fn(&mut Value)) {
        let mut items = self.run_cli(&["stale", "--format", "review"]).parse_json();
        items.as_array_mut().unwrap().iter_mut().for_each(apply_verdict);
        self.sandbox.write_file("review.json", items.to_string());
    }

    fn read_pin(&self) -> String {
        self.read_clients()["app"]["metadata"]["source"]["checkedCommit"].as_str().unwrap().into()
    }
}

/// Some keys of each item of a JSON list, joined by spaces.
fn join_fields(items: &Value, keys: &[&str]) -> Vec<String> {
    let line = |item: &Value| keys.iter().filter_map(|key| item[key].as_str()).collect::<Vec<_>>().join(" ");
    items.as_array().unwrap().iter().map(line).collect()
}

const TWO_FUNCTIONS: &str = "def keep():\n    return 1\n\n\ndef edit():\n    return 2\n";

/// A scenario in which the code behind `kept` has moved, and that behind `edited` has changed. Returns the head too.
fn create_half_stale_scenario() -> (Scenario, String) {
    let scenario = Scenario::new(&[("a.py", TWO_FUNCTIONS)], &[("kept", "a.py:1-2"), ("edited", "a.py:5-6")]);
    let head = scenario.client.commit_files(&[("a.py", &format!("import os\n{}", TWO_FUNCTIONS.replace('2', "3")))]);
    (scenario, head)
}
