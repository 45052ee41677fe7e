//! `mcp-evidence model`.

use anyhow::{Context, Result};

use super::{GlobalOptions, Outcome};
use crate::catalog::Catalog;
use crate::model::{ReleaseModel, analyse_release, find_package, render_model};
use crate::source::{Source, strip_credentials};

/// Print the catalog file of a wrapper library, derived from its source
///
/// Finds which public call of a Python or TypeScript library sends what, under which argument or default, and what it
/// returns. Several releases give version ranges. What the source does not prove is marked unproved, and gives
/// untested rows. Save the output in the sdks directory of --rules.
#[derive(clap::Args)]
#[command(after_long_help = "Examples:
  mcp-evidence model pypi:strands-agents@1.30.0 pypi:strands-agents@1.72.0 > rules/sdks/strands-agents.toml
  mcp-evidence read ../my-client --rules rules")]
pub struct Args {
    /// Releases of one library: pypi:NAME@VERSION, npm:NAME@VERSION, or a directory or repository with a manifest
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<String>,
}

pub fn run(args: &Args, global: &GlobalOptions) -> Result<Outcome> {
    let mut catalog = global.load_catalog()?;
    let sources: Vec<_> = args.sources.iter().map(|source| strip_credentials(source).to_string()).collect();
    let analyse = |(source, label): (&String, &String)| {
        analyse_source(source, &mut catalog, global).with_context(|| format!("cannot model {label}"))
    };
    let releases = args.sources.iter().zip(&sources).map(analyse).collect::<Result<_>>()?;
    global.print(render_model(releases, &sources)?)?;
    Ok(Outcome::from_checks(false, false))
}

fn analyse_source(source: &str, catalog: &mut Catalog, global: &GlobalOptions) -> Result<ReleaseModel> {
    let source = Source::open(source, global.to_fetch_options())?;
    let snapshot = source.load_snapshot(None)?;
    let (package, version) = match source.release() {
        Some(release) => (release.name().to_owned(), release.version().to_owned()),
        None => find_package(catalog, &snapshot)?,
    };
    // A companion package, such as `NAME-tools`, builds on the library and is not what the library wraps.
    let is_own =
        |name: &String| name.strip_prefix(&package).is_some_and(|rest| rest.is_empty() || rest.starts_with('-'));
    catalog.sdks.retain(|sdk| !sdk.packages.iter().any(is_own));
    analyse_release(catalog, &snapshot, &package, &version)
}
