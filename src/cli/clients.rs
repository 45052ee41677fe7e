//! The options of the commands that work on a registry's clients.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;

use super::GlobalOptions;
use crate::audit::clones::Clones;
use crate::audit::prose::resolve_citations;
use crate::audit::selection::Selection;
use crate::registry::{Citation, Registry};

#[derive(clap::Args)]
#[group(id = "clients")]
pub struct Args {
    /// Keep to this client of the registry. Repeatable [default: all]
    #[arg(long, value_name = "ID")]
    pub client: Vec<String>,
    #[command(flatten)]
    pub clones: CloneArgs,
}

#[derive(clap::Args)]
pub struct CloneArgs {
    /// Use this clone for a client, as it is. Repeatable
    #[arg(long, value_name = "ID=PATH", value_parser = parse_id_and_path)]
    pub repo: Vec<(String, PathBuf)>,
    /// A directory of clones, matched by its repos.tsv or by name [default: none, so clients are fetched into the cache]
    #[arg(long, value_name = "DIR", env = "CANIMCP_CLIENTS_DIR", hide_env_values = true)]
    pub clones: Option<std::ffi::OsString>,
}

fn parse_id_and_path(text: &str) -> Result<(String, PathBuf), &'static str> {
    let (id, path) =
        text.split_once('=').filter(|(id, path)| !id.is_empty() && !path.is_empty()).ok_or("expected ID=PATH")?;
    Ok((id.into(), path.into()))
}

impl CloneArgs {
    /// Fails if `--repo` names a client that `registry` does not hold.
    pub fn validate_client_ids(&self, registry: &Registry) -> Result<()> {
        self.repo.iter().try_for_each(|(id, _)| registry.require_entry(id).map(drop))
    }

    pub fn open_clones(&self, global: &GlobalOptions) -> Result<Clones> {
        let directory = self.clones.as_ref().filter(|directory| !directory.is_empty()).map(PathBuf::from);
        Clones::new(
            self.repo.clone(),
            directory,
            Registry::find_root(global.registry.as_deref())?,
            global.to_fetch_options(),
        )
    }
}

impl Args {
    pub fn open_clones(&self, global: &GlobalOptions) -> Result<Clones> {
        self.clones.open_clones(global)
    }

    /// The clients asked for. An id that the registry does not hold is an error.
    pub fn select_clients<'a>(
        &'a self,
        registry: &'a Registry,
        changed_since: Option<&str>,
        global: &GlobalOptions,
    ) -> Result<Selection<'a>> {
        if registry.has_entries_file() {
            for id in &self.client {
                registry.require_entry(id)?;
            }
            self.clones.validate_client_ids(registry)?;
        }
        let before = changed_since.map(|rev| registry.load_at_revision(rev, global.to_fetch_options())).transpose()?;
        Ok(Selection::new(registry, &self.client, before))
    }

    /// As [`Self::select_clients`], with the citations resolved of each selected source read whose pin `is_needed`.
    pub fn select_with_source_reads<'a>(
        &'a self,
        registry: &'a mut Registry,
        changed_since: Option<&str>,
        is_needed: fn(&Citation) -> bool,
        global: &GlobalOptions,
    ) -> Result<Selection<'a>> {
        let (selection, clones) = (self.select_clients(registry, changed_since, global)?, self.open_clones(global)?);
        let mut notes = selection.list_notes();
        notes.retain(|note| note.source_read_pin.as_ref().is_some_and(|pin| is_needed(&pin.citation)));
        let mut citations: BTreeMap<_, _> =
            notes.par_iter().map(|note| (note.file.name.clone(), resolve_citations(note, &clones))).collect();
        let before = selection.before;
        for note in &mut registry.notes {
            if let Some(citations) = citations.remove(&note.file.name) {
                note.citations = citations;
            }
        }
        Ok(Selection::new(registry, &self.client, before))
    }
}
