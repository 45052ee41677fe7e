//! Derives a catalog file from the source of a wrapper library: which use of its public API gives which signal.
//!
//! `callers` follows each signal back to the public API, `conditions` says which argument each step depends on,
//! `summary` states both as surfaces of the names in `api`, `results` adds what becomes of a tool's result, and `render`
//! merges those of several releases into one file.

mod api;
mod callers;
mod conditions;
mod render;
mod results;
mod summary;
mod surface;

use std::collections::BTreeSet;

use anyhow::{Context, Result};

pub use render::render_model;
use results::{ResultSummary, summarise_results};
use surface::SurfaceSet;

use crate::analysis::Analysis;
use crate::catalog::{Capability, Catalog, Era, SignalKind};
use crate::detect::{Clients, SdkSet, SignalDetector};
use crate::grade::{Grader, Kind};
use crate::index::{BlobCache, SourceFile, SourceIndex};
use crate::languages::Language;
use crate::manifest::Ecosystem;
use crate::paths::is_within;
use crate::source::Snapshot;

/// The languages whose published packages hold source with named options.
const LANGUAGES: [Language; 2] = [Language::Python, Language::TypeScript];

/// What one release of a library does.
pub struct ReleaseModel {
    package: String,
    version: String,
    language: Language,
    modules: BTreeSet<String>,
    /// The SDK that builds its client, and the range of it that a PyPI package declares.
    wraps: Option<(String, Option<String>)>,
    newest_revision: Option<String>,
    default_name: Option<String>,
    surfaces: SurfaceSet,
    results: ResultSummary,
}

/// Returns the name and version that the manifest of `snapshot` gives.
pub fn find_package(catalog: &Catalog, snapshot: &Snapshot) -> Result<(String, String)> {
    let cache = BlobCache::new(&catalog.extractor);
    let index = SourceIndex::new(snapshot, &cache, &[]);
    let mut packages = LANGUAGES.into_iter().flat_map(|language| index.manifests.list_packages(language.ecosystem()));
    packages
        .find_map(|package| package.name.clone().zip(package.version.clone()))
        .context("the source has no Python or npm manifest with both `name` and `version`")
}

/// Analyses `snapshot`, which holds `package` at `version`. `catalog` must not have a model of that package.
pub fn analyse_release(catalog: &Catalog, snapshot: &Snapshot, package: &str, version: &str) -> Result<ReleaseModel> {
    let cache = BlobCache::new(&catalog.extractor);
    let index = SourceIndex::new(snapshot, &cache, &[]);
    LANGUAGES.into_iter().find_map(|language| analyse_language(catalog, &index, language, package, version)).context(
        "no MCP client was found in its Python or TypeScript files; if it wraps a library that the catalog lacks, \
         model that one first and pass it with --rules",
    )
}

fn analyse_language(
    catalog: &Catalog,
    index: &SourceIndex,
    language: Language,
    package: &str,
    version: &str,
) -> Option<ReleaseModel> {
    let sdks = SdkSet::find(index, catalog, language, false);
    let [any_era, handshake, modern] = sdks.get_era_models();
    let analysis = Analysis::new(index, &catalog.builtins[&language], &any_era, Some(&[]));
    let detector = SignalDetector::new(&analysis, &sdks, &handshake, Era::Handshake);
    let clients = Clients::find(&detector, &[]);
    if clients.groups.is_empty() {
        return None;
    }
    let grader = Grader::new(&detector, &clients, Kind::Framework, &[]);
    let newest_revision = grader.find_revisions().spoken.last().copied();
    let mut surfaces = summarise_era(&detector, package);
    if newest_revision.is_some_and(|revision| catalog.protocol.get_era(revision) == Some(Era::Modern)) {
        let modern = summarise_era(&SignalDetector::new(&analysis, &sdks, &modern, Era::Modern), package);
        surfaces = SurfaceSet::merge_eras(&surfaces, &modern, &catalog.protocol);
    }
    let build = grader.get_main_build();
    let release = build.sdk.map(|sdk| detector.get_version(sdk, build.site.path()));
    let wraps = release.as_ref().map(|release| {
        let range = release.dependency.as_ref().and_then(|dependency| dependency.declared.clone());
        (release.sdk.name.clone(), range.filter(|range| language.ecosystem() == Ecosystem::Pypi && !range.is_empty()))
    });
    let modules = match language.ecosystem() {
        Ecosystem::Pypi => BTreeSet::from([find_python_package(index, build.site.path(), &surfaces)]),
        _ => BTreeSet::from([package.to_owned()]),
    };
    Some(ReleaseModel {
        package: package.to_owned(),
        version: version.to_owned(),
        language,
        modules,
        wraps,
        newest_revision: newest_revision.map(str::to_owned),
        default_name: grader.find_wire_names().into_iter().next(),
        results: summarise_results(catalog, &grader, &surfaces),
        surfaces,
    })
}

fn summarise_era(detector: &SignalDetector, package: &str) -> SurfaceSet {
    let kinds = detector.sdks.catalog.capabilities.values().flat_map(Capability::signals);
    for kind in kinds.chain([SignalKind::DISCOVER, SignalKind::WIRE_NAME, SignalKind::DISPATCH]) {
        detector.analysis.reset_budget();
        detector.find_signals(kind);
    }
    summary::collect_surfaces(&callers::Library::new(detector, package))
}

/// The dotted name of the innermost regular package around `path` from which every name of `surfaces` is imported.
fn find_python_package(index: &SourceIndex, path: &str, surfaces: &SurfaceSet) -> String {
    let targets = surfaces.0.iter().map(|surface| &surface.target).filter(|target| target.on.is_none());
    let names: BTreeSet<_> = targets.filter_map(|target| target.name.split('.').next()).collect();
    let directories = path.match_indices('/').map(|(end, _)| &path[..end]);
    let packages: Vec<_> = directories
        .filter_map(|directory| Some((directory, index.get_file(&format!("{directory}/__init__.py"))?)))
        .collect();
    let is_confined_to = |inner: &str, outer_init: &SourceFile| {
        index.get_ir(outer_init).is_some_and(|ir| ir.globs.is_empty())
            && names.iter().all(|name| {
                let mut files = index.find_candidate_files(name).into_iter();
                !index.contains_word(outer_init, name)
                    && files.any(|file| is_within(&file.path, inner) && index.may_write(file, name))
            })
    };
    let depth = packages.windows(2).take_while(|pair| is_confined_to(pair[1].0, pair[0].1)).count();
    let package = packages.get(depth).map_or(path.trim_end_matches(".py"), |(directory, _)| directory);
    package.trim_start_matches("src/").replace('/', ".")
}
