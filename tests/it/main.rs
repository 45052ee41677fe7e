//! The binary, driven as users drive it. One module per command or concern.

#![allow(clippy::unwrap_used)]

mod bot;
mod card;
mod changes;
mod explain;
mod first_read;
mod fixtures;
mod gaps;
mod git_server;
mod hostile;
mod index_cache;
mod language;
mod manifests;
mod manual;
mod model;
mod mutations;
mod new_entry;
mod packages;
mod page;
mod read_output;
mod registry_files;
mod released;
mod results;
mod rules;
mod sample;
mod snapshots;
mod source_reads;
mod sources;
pub mod support;
mod urls;
mod verify;
mod write;
