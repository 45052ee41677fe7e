//! `package.json`, with the catalogs, overrides and patches of the workspace around it.

use super::direct_dependencies::DirectDependency;
use super::document::{Document, DocumentNode, ManifestLocation};
use super::npm_lock::{self, LOCKFILES, LockQuery, SECTIONS};
use super::{Dependency, Ecosystem, Manifests, Package, version};
use crate::paths;

/// The files that hold a workspace's settings.
const SETTINGS_FILES: [&str; 3] = ["pnpm-workspace.yaml", ".yarnrc.yml", "package.json"];

pub fn is_manifest(name: &str) -> bool {
    SETTINGS_FILES.contains(&name) || LOCKFILES.contains(&name) || name.ends_with(".patch") && name.contains('+')
}

pub fn parse_package(manifests: &Manifests, manifest: &Document) -> Option<Package> {
    let root = manifest.root();
    // A bare `{"type": "module"}` marks a directory, not a package.
    if !root.contains_key("name") && !SECTIONS.iter().any(|section| root.contains_key(section)) {
        return None;
    }
    let is_web_application = manifest.directory().is_empty()
        && root["private"].text() == Some("true")
        && root.contains_key("dependencies")
        && ["dev", "start"].iter().any(|script| root["scripts"].contains_key(script))
        && !["main", "exports", "workspaces"].iter().any(|key| root.contains_key(key))
        && manifests.snapshot.get_file("pnpm-workspace.yaml").is_none();
    Some(Package {
        name: root["name"].to_text(),
        version: root["version"].to_text(),
        description: root["description"].to_text(),
        license: root["license"].get_text_or_field("type").map(str::to_owned),
        homepage: root["homepage"].to_text(),
        repository: root["repository"].get_text_or_field("url").map(str::to_owned),
        is_application: is_web_application
            || root["bin"].iter_texts().next().is_some()
            || root["engines"].contains_key("vscode")
            || root.contains_key("main") && root["devDependencies"].contains_key("electron"),
        exports: parse_exports(root),
        ..Package::default()
    })
}

pub fn list_direct_dependencies(manifest: &Document) -> Vec<DirectDependency> {
    let entries = SECTIONS.iter().flat_map(|section| &manifest.root()[section].children);
    let parse_entry = |entry: &DocumentNode| {
        let range = entry.text().unwrap_or_default();
        DirectDependency {
            key: entry.key.clone(),
            target: range.starts_with("npm:").then(|| super::split_specifier(range).0.to_owned()),
            is_local: ["workspace:", "file:", "link:", "*"].iter().any(|prefix| range.starts_with(prefix)),
        }
    };
    entries.map(parse_entry).collect()
}

fn parse_exports(root: &DocumentNode) -> Vec<(String, Vec<String>)> {
    let files = |nodes: &[&DocumentNode]| -> Vec<_> {
        nodes
            .iter()
            .flat_map(|node| node.iter_texts())
            .filter_map(|file| paths::resolve_relative_path("", file))
            .collect()
    };
    let subpaths = root["exports"].children.iter().filter(|subpath| subpath.key.starts_with('.'));
    let mut exports: Vec<_> = subpaths.map(|subpath| (subpath.key.clone(), files(&[subpath]))).collect();
    if exports.is_empty() {
        exports.push((".".into(), files(&["exports", "source", "module", "main", "types"].map(|key| &root[key]))));
    }
    exports.retain(|(_, files)| !files.is_empty());
    exports
}

/// `name` as `manifest` declares it, under its own name or an `npm:` alias.
pub fn find_declaration(manifests: &Manifests, manifest: &Document, name: &str) -> Option<Dependency> {
    let iter_entries = || SECTIONS.iter().flat_map(|section| &manifest.root()[section].children);
    let alias = format!("npm:{name}@");
    let is_alias = |entry: &&DocumentNode| entry.text().is_some_and(|range| range.starts_with(&alias));
    let entry = iter_entries().find(|entry| entry.key == name).or_else(|| iter_entries().find(is_alias))?;
    let (mut range, mut lines) = (entry.text()?, vec![manifest.get_location(entry.offset)]);
    if let Some((listed, location)) =
        range.strip_prefix("catalog:").and_then(|catalog| find_in_catalog(manifests, manifest, catalog, &entry.key))
    {
        range = listed;
        lines.push(location);
    }
    let declared = Some(range.strip_prefix(&alias).unwrap_or(range).to_owned());
    let dependency =
        Dependency { name: name.into(), declared, resolved: None, patched: is_replacement(range, name), lines };
    Some(resolve_dependency(manifests, manifest.directory(), &entry.key, dependency))
}

fn find_in_catalog<'a>(
    manifests: &'a Manifests,
    manifest: &Document,
    catalog: &str,
    name: &str,
) -> Option<(&'a str, ManifestLocation)> {
    let catalog = if catalog.is_empty() { "default" } else { catalog };
    manifests.find_in_ancestors(manifest.directory(), &SETTINGS_FILES).find_map(|settings| {
        let entry = [settings.root(), &settings.root()["workspaces"]].into_iter().find_map(|holder| {
            let unnamed = holder["catalog"].get(name).filter(|_| catalog == "default");
            unnamed.or_else(|| holder["catalogs"][catalog].get(name))
        })?;
        Some((entry.text()?, settings.get_location(entry.offset)))
    })
}

/// Whether `range` asks for other code than a published version of `name`: a fork, a patch or a local copy.
fn is_replacement(range: &str, name: &str) -> bool {
    match range.strip_prefix("npm:") {
        Some(alias) => alias.rsplit_once('@').is_some_and(|(target, _)| target != name),
        None => range.contains([':', '/']) && !range.starts_with("catalog:") && !range.starts_with('$'),
    }
}

/// Adds what the lockfile nearest `directory` installs under `key`, and any override or patch.
pub fn resolve_dependency(manifests: &Manifests, directory: &str, key: &str, mut dependency: Dependency) -> Dependency {
    let name = dependency.name.as_str();
    let setting = |keys: &[&str]| {
        manifests.find_in_ancestors(directory, &SETTINGS_FILES).find_map(|settings| {
            let tables = keys.iter().flat_map(|key| [&settings.root()[key], &settings.root()["pnpm"][key]]);
            let entry = tables.flat_map(|table| &table.children).find(|entry| selects_package(&entry.key, name))?;
            Some((entry.get_text_or_field(".")?, settings.get_location(entry.offset)))
        })
    };
    let overridden = setting(&["overrides", "resolutions"]);
    let patch = setting(&["patchedDependencies"])
        .map(|(_, location)| location)
        .or_else(|| find_patch_file(manifests, directory, name));
    dependency.patched |= patch.is_some() || overridden.as_ref().is_some_and(|(range, _)| is_replacement(range, name));

    let declared = dependency.declared.as_deref();
    let query = LockQuery { directory, key, name, declared, overridden: overridden.as_ref().map(|(range, _)| *range) };
    let is_allowed = |locked: &npm_lock::LockedVersion| {
        overridden.is_some() || version::is_version_allowed(Ecosystem::Npm, declared, &locked.version)
    };
    let mut locks = manifests.find_in_ancestors(directory, &LOCKFILES);
    if let Some(locked) =
        locks.find_map(|lock| npm_lock::find_locked_version(manifests, lock, &query).filter(is_allowed))
    {
        dependency.resolved = Some(locked.version);
        dependency.patched |= locked.patched;
        dependency.lines.push(locked.location);
    }
    dependency.lines.extend(patch.into_iter().chain(overridden.map(|(_, location)| location)));
    dependency
}

/// Whether the key of an override or patch, such as `name`, `name@1` or `**/name`, picks `name` itself.
fn selects_package(key: &str, name: &str) -> bool {
    let rest = key.trim_start_matches("**/").strip_prefix(name);
    rest.is_some_and(|rest| {
        rest.is_empty() || rest.starts_with('@') && !rest.contains(['/', '>']) || rest.starts_with("@>")
    })
}

/// The file with which `patch-package` edits `name`.
fn find_patch_file(manifests: &Manifests, directory: &str, name: &str) -> Option<ManifestLocation> {
    paths::get_directory_and_ancestors(directory).find_map(|directory| {
        let prefix = paths::join_name(directory, &format!("patches/{}+", name.replace('/', "+")));
        let (path, _) = manifests.caches.range(prefix.as_str()..).next()?;
        path.strip_prefix(&prefix)?.starts_with(|c: char| c.is_ascii_digit()).then(|| (path.to_string(), 1))
    })
}
