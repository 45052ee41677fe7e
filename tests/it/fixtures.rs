//! Loads a client from `fixtures/` into a repository, and queries the JSON of its read.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::support::{Sandbox, TestRepo};

/// Statuses by row id.
pub type StatusesByRow = BTreeMap<String, String>;

pub fn iter_array(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

pub fn as_str(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn collect_statuses(read: &Value) -> StatusesByRow {
    iter_array(&read["rows"]).map(|row| (as_str(&row["row"]).into(), as_str(&row["status"]).into())).collect()
}

/// A fixture, committed to a repository of its own.
pub struct Fixture {
    pub sandbox: Sandbox,
    pub repo: TestRepo,
}

impl Fixture {
    pub fn new(name: &str) -> Self {
        let sandbox = Sandbox::new();
        let repo = sandbox.create_repo("client");
        repo.copy_directory(&format!("fixtures/{name}")).remove_file("rows.toml").commit_files(&[]);
        Self { sandbox, repo }
    }

    /// Commits the work tree and reads it.
    pub fn commit_and_read(&self) -> Value {
        self.repo.commit_files(&[]);
        self.sandbox.run_cli(&["read", "client", "--format", "json"]).assert_exit_code(0).parse_json()
    }

    pub fn read_source(&self, file: &str) -> String {
        fs::read_to_string(self.repo.path.join(file)).unwrap()
    }

    #[track_caller]
    pub fn replace_text(&self, file: &str, old: &str, new: &str) {
        let source = self.read_source(file);
        assert!(source.contains(old), "{old:?} is not in {file}");
        self.repo.write_file(file, source.replace(old, new));
    }
}
