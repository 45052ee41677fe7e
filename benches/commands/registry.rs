//! Registries to measure.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};

use crate::clients::{self, Client, FUNCTIONS_PER_MODULE};
use crate::measure::{Runner, capture_stdout};

/// Each client has this many modules, and this many citations spread over a tenth of them.
const FILE_COUNT: usize = 200;
const CITATION_COUNT: usize = 100;

pub struct Registry {
    /// Its clones are in the directory `clones`.
    pub root: PathBuf,
    /// Each citation's clone and `commit:path`.
    pub citations: Vec<(PathBuf, String)>,
}

impl Registry {
    /// A registry of generated clients, each pinned twenty commits before its tip.
    pub fn generate(root: &Path, clients: usize) -> Result<Self> {
        let mut registry = Self { root: root.into(), citations: Vec::new() };
        fs::create_dir_all(root.join("data"))?;
        let mut file = BufWriter::new(fs::File::create(root.join("data/clients.json"))?);
        for number in 0..clients {
            let id = format!("client-{number}");
            let client = Client::generate(&root.join("clones"), &id, FILE_COUNT, 20)?;
            let entry = serde_json::to_string_pretty(&registry.generate_entry(&id, &client)?)?.replace('\n', "\n  ");
            write!(file, "{}\n  \"{id}\": {entry}", if number == 0 { "{" } else { "," })?;
        }
        writeln!(file, "\n}}")?;
        file.flush()?;
        Ok(registry)
    }

    /// Half of its citations are symbols, and half are lines.
    fn generate_entry(&mut self, id: &str, client: &Client) -> Result<Value> {
        let pin = client.list_commits(20)?.swap_remove(0);
        let records = (0..CITATION_COUNT).map(|number| {
            let (file, function) = (clients::get_module_path(number / 5 * 9), number % FUNCTIONS_PER_MODULE);
            self.citations.push((client.path.clone(), format!("{pin}:{file}")));
            let lines = format!("{}-{}", function * 8 + 3, function * 8 + 5);
            let selector = if number.is_multiple_of(2) { format!("step{function}") } else { lines };
            json!({
                "tier": "read", "source": format!("example/{id}"), "date": "2026-01-01",
                "commit": pin[..8], "path": format!("{file}:{selector}"),
            })
        });
        Ok(json!({
            "title": id,
            "url": clients::get_repo_url(id),
            "protocolVersions": ["2025-11-25"],
            "tools": {"status": "full", "evidence": records.collect::<Vec<_>>()},
            "metadata": {"source": {"repo": clients::get_repo_url(id), "ref": "main", "checkedCommit": pin}},
        }))
    }
}

/// The root of a registry whose one entry, `client`, is what `read` proposes at `pin`.
pub fn create_single_client_registry(runner: &Runner, client: &Client, pin: &str) -> Result<PathBuf> {
    let read = ["read", client.as_argument()?, "--rev", pin, "--id", "client", "--format", "registry"];
    let entries = capture_stdout(&mut runner.build_command(runner.temp_directory, &read))?;
    let root = runner.temp_directory.join(format!("registry-{pin}"));
    fs::create_dir_all(root.join("data"))?;
    fs::write(root.join("data/clients.json"), entries + "\n")?;
    Ok(root)
}
