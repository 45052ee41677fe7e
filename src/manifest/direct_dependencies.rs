//! The dependencies that a manifest lists, by the name under which code imports them.

use super::document::Document;
use super::{Ecosystem, Manifests, cargo_workspace, deno, npm};
use crate::paths;

pub struct DirectDependency {
    /// The name that code imports. A final `/` makes it a prefix.
    pub key: String,
    /// What `key` is an alias of: a package's specifier without a version, or a relative path.
    pub target: Option<String>,
    /// It is a package of the same repository.
    pub is_local: bool,
}

impl Manifests<'_> {
    /// Returns what `specifier` stands for in the file at `path` if it uses an alias, after the directory that defines it.
    pub fn expand_dependency_alias(&self, path: &str, ecosystem: Ecosystem, specifier: &str) -> Option<(&str, String)> {
        let (directory, dependency) = self.find_direct_dependency(path, ecosystem, specifier)?;
        Some((directory, format!("{}{}", dependency.target.as_ref()?, &specifier[dependency.key.len()..])))
    }

    /// Whether `name` is a package of the same repository. `None` if the package of `path` does not list it.
    pub fn is_local_dependency(&self, path: &str, ecosystem: Ecosystem, name: &str) -> Option<bool> {
        Some(self.find_direct_dependency(path, ecosystem, name)?.1.is_local)
    }

    /// Returns each alias in the snapshot's manifests, with its target.
    pub fn list_dependency_aliases(&self, ecosystem: Ecosystem) -> &[(String, String)] {
        let collect_aliases = || {
            let dependencies =
                self.iter_all_manifests(ecosystem).flat_map(|manifest| self.list_direct_dependencies(manifest));
            dependencies.filter_map(|dependency| Some((dependency.key.clone(), dependency.target.clone()?))).collect()
        };
        self.dependency_aliases.get(&ecosystem).map_or(&[], |aliases| aliases.get_or_init(collect_aliases))
    }

    fn find_direct_dependency(
        &self,
        path: &str,
        ecosystem: Ecosystem,
        specifier: &str,
    ) -> Option<(&str, &DirectDependency)> {
        let manifests =
            paths::get_ancestor_directories(path).flat_map(|directory| self.iter_manifests(directory, ecosystem));
        let is_match = |dependency: &&DirectDependency| {
            specifier
                .strip_prefix(&dependency.key)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || dependency.key.ends_with('/'))
        };
        // A crate sees only its own dependencies, where Node.js also searches the directories above.
        manifests.take(if ecosystem == Ecosystem::Cargo { 1 } else { usize::MAX }).find_map(|manifest| {
            let matches = self.list_direct_dependencies(manifest).iter().filter(is_match);
            Some((manifest.directory(), matches.max_by_key(|dependency| dependency.key.len())?))
        })
    }

    fn list_direct_dependencies(&self, manifest: &Document) -> &[DirectDependency] {
        let parse = || match manifest.name() {
            "Cargo.toml" => list_cargo_dependencies(self, manifest),
            "package.json" => npm::list_direct_dependencies(manifest),
            name if deno::MANIFESTS.contains(&name) => deno::list_direct_dependencies(manifest),
            _ => Vec::new(),
        };
        self.caches.get(manifest.path.as_str()).map_or(&[], |cache| cache.direct_dependencies.get_or_init(parse))
    }
}

fn list_cargo_dependencies(manifests: &Manifests, manifest: &Document) -> Vec<DirectDependency> {
    let workspace = cargo_workspace::find_workspace(manifests, manifest);
    let entries = cargo_workspace::iter_dependency_entries(manifest, workspace, "dependencies");
    entries
        .map(|entry| DirectDependency {
            key: entry.own.key.replace('-', "_"),
            target: entry.spec()["package"].to_text(),
            is_local: entry.spec().contains_key("path"),
        })
        .collect()
}
