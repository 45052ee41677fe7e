//! What the probe and traffic say of a client. These files are generated, and are only ever read.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::json::{self, JsonOutline};
use super::{Registry, RegistryLocation, RegistryProblem, TextFile, canonicalize_row_id, file};
use crate::grade::Status;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum OverlayTier {
    /// `data/verified/`.
    Probe,
    /// `data/observed/`.
    Traffic,
}

/// One file's account of one client.
#[derive(Debug, Clone)]
pub struct Overlay {
    pub tier: OverlayTier,
    /// The registry's id for the client.
    pub client: String,
    /// From the registry's root.
    pub file: String,
    /// The client's keys but for `capabilities`, over those of the feed that lists it.
    pub about: Value,
    pub observations: Vec<Observation>,
}

/// One evidence record of an overlay.
#[derive(Debug, Clone)]
pub struct Observation {
    /// As the overlay spells it.
    pub capability: String,
    /// The canonical row id.
    pub row: String,
    pub status: Option<Status>,
    /// The revision.
    pub at: Option<String>,
    pub record: Value,
    pub location: RegistryLocation,
}

#[derive(Debug, Default)]
pub struct Overlays {
    pub all: Vec<Overlay>,
    pub problems: Vec<RegistryProblem>,
}

impl Overlays {
    pub fn load(registry: &Registry) -> Self {
        let mut overlays = Self::default();
        for (tier, directory) in [(OverlayTier::Probe, "data/verified"), (OverlayTier::Traffic, "data/observed")] {
            let names = file::list_files(&registry.root, directory, ".json");
            for name in names.map_err(|problem| overlays.problems.push(problem)).unwrap_or_default() {
                let added = TextFile::read(&registry.root, &name).and_then(|file| overlays.add_file(tier, &file));
                overlays.problems.extend(added.err());
            }
        }
        overlays
    }

    fn add_file(&mut self, tier: OverlayTier, file: &TextFile) -> Result<(), RegistryProblem> {
        let (value, outline) = json::parse_with_outline(file)?;
        match value["clients"].as_array() {
            Some(clients) => {
                let clients = clients.iter().zip(&outline.get_member("clients").members);
                self.all.extend(clients.filter_map(|(client, at)| Overlay::new(tier, file, &value, client, at)));
            }
            None => self.all.extend(Overlay::new(tier, file, &value, &value, &outline)),
        }
        Ok(())
    }

    pub fn filter_by_client<'a>(&'a self, client: &'a str) -> impl Iterator<Item = &'a Overlay> {
        self.all.iter().filter(move |overlay| overlay.client == client)
    }
}

impl Overlay {
    fn new(tier: OverlayTier, file: &TextFile, feed: &Value, client: &Value, outline: &JsonOutline) -> Option<Self> {
        let id = client["registryId"].as_str()?;
        let mut observations = Vec::new();
        for (capability, capability_value) in client["capabilities"].as_object()? {
            let outlines = &outline.get_member("capabilities").get_member(capability).get_member("evidence").members;
            for (record, outline) in capability_value["evidence"].as_array().into_iter().flatten().zip(outlines) {
                observations.push(Observation {
                    capability: capability.clone(),
                    row: canonicalize_row_id(capability),
                    status: Status::deserialize(&record["status"]).ok(),
                    at: record["at"].as_str().map(String::from),
                    record: record.clone(),
                    location: file.locate_line(outline.get_member("status").line),
                });
            }
        }
        let keys = feed.as_object()?.iter().chain(client.as_object()?);
        let about = keys.filter(|(key, _)| !matches!(key.as_str(), "clients" | "capabilities"));
        let about = about.map(|(key, value)| (key.clone(), value.clone())).collect();
        Some(Self { tier, client: id.into(), file: file.name.clone(), about, observations })
    }
}
