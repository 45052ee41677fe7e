//! The JSON Schema of what each command prints with `--format json`, published in `docs/schema`.

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, Schema};

use super::cache::CacheContents;
use crate::audit::history::History;
use crate::audit::show::ClaimReport;

use crate::audit::verify::Verification;
use crate::report::changes::DiffJson;
use crate::report::explain::Explanation;
use crate::report::json::Envelope;
use crate::report::reading::ReadJson;
use crate::report::repin::RepinJson;
use crate::report::stale::StaleJson;
use crate::report::sweep::SweepJson;
use crate::report::worklist::WorkList;

/// Each command's name and schema.
pub fn generate_all() -> Vec<(&'static str, Schema)> {
    vec![
        generate_schema::<ReadJson>("read"),
        generate_schema::<Explanation>("explain"),
        generate_schema::<DiffJson>("diff"),
        generate_schema::<History>("history"),
        generate_schema::<Verification>("verify"),
        generate_schema::<ClaimReport>("show"),
        generate_schema::<SweepJson>("sweep"),
        generate_schema::<StaleJson>("stale"),
        generate_schema::<RepinJson>("repin"),
        generate_schema::<WorkList>("publish"),
        generate_schema::<CacheContents>("cache"),
    ]
}

fn generate_schema<T: JsonSchema>(command: &'static str) -> (&'static str, Schema) {
    let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
    let mut schema = generator.into_root_schema_for::<Envelope<T>>();
    schema.insert("title".into(), format!("mcp-evidence {command}").into());
    schema.insert("description".into(), format!("What `mcp-evidence {command} --format json` prints.").into());
    (command, schema)
}
