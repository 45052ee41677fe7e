//! Which features a default build of a Cargo workspace turns on.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Manifests;
use super::cargo_workspace::{self, DependencyEntry};
use super::document::Document;
use crate::paths;

/// The features that are on, by crate name. An optional dependency that is on appears as `dep:name`.
pub type EnabledFeatures = FxHashMap<String, FxHashSet<String>>;

/// A crate below one of these is no part of what is shipped, so what it asks for does not count.
const UNSHIPPED_DIRECTORIES: [&str; 7] = ["example", "examples", "test", "tests", "benches", "fuzz", "xtask"];

/// Each feature of the crate, implicit ones too, and whether it is on.
pub fn list_features(manifests: &Manifests, manifest: &Document) -> Vec<(String, bool)> {
    let workspace = cargo_workspace::find_workspace(manifests, manifest);
    let features = &manifest.root()["features"];
    let optional = cargo_workspace::iter_dependency_entries(manifest, workspace, "dependencies")
        .filter(is_optional)
        .map(|entry| &entry.own.key);
    let named: FxHashSet<_> = features.iter_texts().filter_map(|item| item.strip_prefix("dep:")).collect();
    let implicit = optional.filter(|name| !named.contains(name.as_str()) && !features.contains_key(name));
    let is_on = |feature: &str| {
        let enabled = manifests
            .caches
            .get(workspace.path.as_str())?
            .features
            .get_or_init(|| compute_enabled_features(manifests, workspace));
        Some(enabled.get(manifest.root()["package"]["name"].text()?)?.contains(feature))
    };
    let names = features.children.iter().map(|feature| &feature.key).chain(implicit);
    names.map(|name| (name.clone(), is_on(name) == Some(true))).collect()
}

fn is_optional(entry: &DependencyEntry) -> bool {
    entry.own["optional"].text() == Some("true")
}

/// Builds every member with its defaults, and follows what each feature and dependency line turns on.
fn compute_enabled_features(manifests: &Manifests, workspace: &Document) -> EnabledFeatures {
    let mut members = FxHashMap::default();
    for path in manifests.caches.keys().filter(|path| paths::get_file_name(path) == "Cargo.toml") {
        let Some(relative) = paths::strip_directory(path, workspace.directory()) else { continue };
        let Some(member) = manifests.get_document(path) else { continue };
        let shipped = !relative.split('/').any(|part| UNSHIPPED_DIRECTORIES.contains(&part));
        let lines = cargo_workspace::iter_dependency_entries(member, workspace, "dependencies")
            .filter(|_| shipped)
            .collect::<Vec<_>>();
        members.extend(member.root()["package"]["name"].text().map(|name| (name, (member, lines))));
    }
    let mut pending = Vec::new();
    for (name, (_, lines)) in &members {
        pending.push((*name, "default".to_owned()));
        pending.extend(
            lines.iter().filter(|line| !is_optional(line)).map(|line| (*name, format!("dep:{}", line.own.key))),
        );
    }
    let mut enabled = EnabledFeatures::default();
    while let Some((name, item)) = pending.pop() {
        let Some((member, lines)) = members.get(name) else { continue };
        let on = enabled.entry(name.into()).or_default();
        if !on.insert(item.clone()) {
            continue;
        }
        let lines_of = |key| lines.iter().filter(move |line| line.own.key == key);
        if let Some(key) = item.strip_prefix("dep:") {
            for line in lines_of(key) {
                let asked = line.own["features"].iter_texts().chain(line.spec()["features"].iter_texts());
                // `key?/feature` waits for the dependency to be turned on.
                let weak = on.iter().filter_map(|item| item.strip_prefix(key)?.strip_prefix("?/"));
                pending.extend(asked.chain(weak).map(|feature| (line.package_name(), feature.to_owned())));
            }
        } else if let Some((key, feature)) = item.split_once('/') {
            let strong = !key.ends_with('?');
            let key = key.trim_end_matches('?');
            if strong || on.contains(&format!("dep:{key}")) {
                pending.extend(lines_of(key).map(|line| (line.package_name(), feature.to_owned())));
            }
            if strong && lines_of(key).any(is_optional) {
                pending.extend([(name, key.to_owned()), (name, format!("dep:{key}"))]);
            }
        } else if let Some(feature) = member.root()["features"].get(&item) {
            pending.extend(feature.iter_texts().map(|item| (name, item.to_owned())));
        } else {
            pending.push((name, format!("dep:{item}")));
        }
    }
    enabled
}
