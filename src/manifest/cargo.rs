//! `Cargo.toml`, with what it inherits from its workspace.

use super::cargo_workspace::{DependencyEntry, find_workspace, iter_dependency_entries};
use super::document::Document;
use super::toml_lock::{self, normalize_name};
use super::{Dependency, Ecosystem, Manifests, Package, cargo_features};
use crate::paths;

pub fn parse_package(manifests: &Manifests, manifest: &Document) -> Option<Package> {
    let (root, directory) = (manifest.root(), manifest.directory());
    let package = root.get("package")?;
    let field = |key| match package[key].contains_key("workspace") {
        true => find_workspace(manifests, manifest).root()["workspace"]["package"][key].to_text(),
        false => package[key].to_text(),
    };
    let exists = |path| manifests.snapshot.get_file(&paths::join_name(directory, path)).is_some();
    let library = root["lib"]["path"].text().or(exists("src/lib.rs").then_some("src/lib.rs"));
    Some(Package {
        name: field("name"),
        version: field("version"),
        description: field("description"),
        license: field("license"),
        homepage: field("homepage"),
        repository: field("repository"),
        is_application: root.contains_key("bin")
            || exists("src/main.rs")
            || !manifests.snapshot.list_files_in(&paths::join_name(directory, "src/bin")).is_empty(),
        exports: library
            .and_then(|file| paths::resolve_relative_path("", file))
            .map(|file| (".".into(), vec![file]))
            .into_iter()
            .collect(),
        features: cargo_features::list_features(manifests, manifest),
        ..Package::default()
    })
}

/// The crate `name` as `manifest` declares it, under its own name or another.
pub fn find_declaration(manifests: &Manifests, manifest: &Document, name: &str) -> Option<Dependency> {
    let workspace = find_workspace(manifests, manifest);
    let is_requested = |entry: &DependencyEntry| normalize_name(entry.package_name()) == normalize_name(name);
    let shared = manifest.root()["workspace"]["dependencies"]
        .children
        .iter()
        .map(|own| DependencyEntry { own, inherited: None });
    let own = ["dependencies", "dev-dependencies"]
        .into_iter()
        .flat_map(|section| iter_dependency_entries(manifest, workspace, section));
    let entry = own.chain(shared).find(is_requested)?;
    let source = entry.spec()["git"].text().or(entry.spec()["path"].text());
    let mut lines = vec![manifest.get_location(entry.own.offset)];
    lines.extend(entry.inherited.map(|line| workspace.get_location(line.offset)));
    let declared = entry.spec().get_text_or_field("version").or(source).map(str::to_owned);
    let dependency =
        Dependency { name: entry.package_name().into(), declared, resolved: None, patched: source.is_some(), lines };
    Some(resolve_dependency(manifests, manifest.directory(), dependency))
}

/// Adds what the workspace's lockfile and any `[patch]` say.
pub fn resolve_dependency(manifests: &Manifests, directory: &str, mut dependency: Dependency) -> Dependency {
    let patch = manifests.find_in_ancestors(directory, &["Cargo.toml"]).find_map(|outer| {
        let mut patches = outer.root()["patch"].children.iter().flat_map(|registry| &registry.children);
        let patch = patches.find(|own| DependencyEntry { own, inherited: None }.package_name() == dependency.name)?;
        Some(outer.get_location(patch.offset))
    });
    dependency.patched |= patch.is_some();
    // A member may keep a lockfile from before it joined, which Cargo ignores.
    let root = manifests
        .find_in_ancestors(directory, &["Cargo.toml"])
        .next()
        .map_or(directory, |own| find_workspace(manifests, own).directory());
    let lock = [root, directory]
        .into_iter()
        .find_map(|directory| manifests.find_in_ancestors(directory, &["Cargo.lock"]).next());
    if let Some(lock) = lock {
        toml_lock::resolve_dependency(lock, Ecosystem::Cargo, &mut dependency);
    }
    dependency.lines.extend(patch);
    dependency
}
