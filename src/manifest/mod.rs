//! What manifests and lockfiles say: packages, their dependencies and their versions.

mod aliases;
mod cargo;
mod cargo_features;
mod cargo_workspace;
mod deno;
mod direct_dependencies;
mod document;
mod go_mod;
mod gradle;
mod lock_graph;
mod maven;
mod npm;
mod npm_lock;
mod nuget;
mod outline;
mod python;
mod python_dependencies;
mod toml_lock;
mod version;
mod xml;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::paths;
pub use crate::source::Ecosystem;
use crate::source::Snapshot;
pub use deno::split_specifier;
use document::Document;
pub use version::{parse_version_numbers, satisfies_requirement};

/// One package of the snapshot, as its manifest describes it.
#[derive(Debug, Clone, Default)]
pub struct Package {
    /// The manifest's path.
    pub manifest: String,
    /// The directory that the manifest governs, without a final `/`; empty for the root.
    pub directory: String,
    pub name: Option<String>,
    pub version: Option<String>,
    pub description: Option<String>,
    pub license: Option<String>,
    pub homepage: Option<String>,
    pub repository: Option<String>,
    /// It ships a program: scripts, `bin`, an editor extension, a web application or a binary target.
    pub is_application: bool,
    /// npm: each exported subpath (`.`, `./x`, `./*`) with the files that it names, from the package's directory.
    /// Cargo: `.` with the library's root file.
    pub exports: Vec<(String, Vec<String>)>,
    /// Python: the functions that scripts and entry points name, without their module.
    pub entry_functions: Vec<String>,
    /// Cargo: each feature, and whether a default build of the workspace turns it on.
    pub features: Vec<(String, bool)>,
    /// NuGet: the namespaces that the project imports into each of its files.
    pub implicit_imports: Vec<String>,
}

/// A dependency as one package declares it and a lockfile resolves it.
#[derive(Debug, Clone, Default)]
pub struct Dependency {
    /// As the manifest spells it.
    pub name: String,
    /// The manifest's requirement, after following workspace inheritance and catalogs.
    pub declared: Option<String>,
    pub resolved: Option<String>,
    /// An override, a patch, a fork or a vendored copy replaces the published code.
    pub patched: bool,
    /// The path and line of the declaration, then of the resolution and of any patch.
    pub lines: Vec<(String, u32)>,
}

/// The manifests of one snapshot, each parsed when first asked for. Usable from any thread.
pub struct Manifests<'a> {
    snapshot: &'a Snapshot,
    /// Whether the source file at a path is part of the product.
    is_shipped: fn(&str) -> bool,
    caches: BTreeMap<&'a str, ManifestCache>,
    /// The files that may describe a package, by the directory that they govern, the most authoritative first.
    by_directory: BTreeMap<&'a str, Vec<(Ecosystem, &'a str)>>,
    dependency_aliases: FxHashMap<Ecosystem, OnceLock<Vec<(String, String)>>>,
}

/// The lazily computed results for one file.
#[derive(Default)]
struct ManifestCache {
    document: OnceLock<Option<Document>>,
    package: OnceLock<Option<Package>>,
    direct_dependencies: OnceLock<Vec<direct_dependencies::DirectDependency>>,
    aliases: OnceLock<aliases::PathAliases>,
    graph: OnceLock<lock_graph::DependencyGraph>,
    features: OnceLock<cargo_features::EnabledFeatures>,
}

impl<'a> Manifests<'a> {
    pub fn new(snapshot: &'a Snapshot, is_shipped: fn(&str) -> bool) -> Self {
        let files: Vec<_> = snapshot.files().iter().filter(|file| Self::is_manifest(&file.path)).collect();
        snapshot.prefetch_blobs(files.iter().copied());
        let mut by_directory = BTreeMap::<_, Vec<_>>::new();
        for file in &files {
            if let Some((ecosystem, directory)) = get_governed_directory(&file.path) {
                by_directory.entry(directory).or_default().push((ecosystem, file.path.as_str()));
            }
        }
        for manifests in by_directory.values_mut() {
            manifests.sort_by_key(|(_, path)| (!path.ends_with("package.json"), python::get_priority(path)));
        }
        Self {
            snapshot,
            is_shipped,
            caches: files.iter().map(|file| (file.path.as_str(), ManifestCache::default())).collect(),
            dependency_aliases: by_directory
                .values()
                .flatten()
                .map(|(ecosystem, _)| (*ecosystem, OnceLock::new()))
                .collect(),
            by_directory,
        }
    }

    /// Whether a change to the file at `path` can change an answer.
    pub fn is_manifest(path: &str) -> bool {
        let name = paths::get_file_name(path);
        let known = matches!(name, "Cargo.toml" | "Cargo.lock" | go_mod::MANIFEST | maven::MANIFEST)
            || nuget::is_manifest(name)
            || gradle::is_manifest(path)
            || npm::is_manifest(name)
            || deno::MANIFESTS.contains(&name)
            || aliases::is_manifest(path)
            || python::is_manifest(path);
        known && !path.contains("node_modules/")
    }

    pub fn list_packages(&self, ecosystem: Ecosystem) -> Vec<&Package> {
        self.by_directory.keys().filter_map(|directory| self.get_package(directory, ecosystem)).collect()
    }

    /// Returns the names of the packages whose manifest's path `is_selected` accepts. No other manifest is parsed.
    pub fn list_package_names(&self, ecosystem: Ecosystem, is_selected: impl Fn(&str) -> bool) -> BTreeSet<&str> {
        let directories =
            self.by_directory.iter().filter(|(_, manifests)| manifests.iter().any(|(_, path)| is_selected(path)));
        directories.filter_map(|(directory, _)| self.get_package(directory, ecosystem)?.name.as_deref()).collect()
    }

    /// Whether the package that code at `path` imports as `import_name` is, or transitively depends on, one of `names`.
    ///
    /// `None` if no lockfile above `path` lists that package.
    pub fn may_depend_on(
        &self,
        path: &str,
        ecosystem: Ecosystem,
        import_name: &str,
        names: &[impl AsRef<str>],
    ) -> Option<bool> {
        let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
        lock_graph::may_depend_on(self, path, ecosystem, import_name, &names)
    }

    /// The package that holds the file at `path`.
    pub fn find_nearest_package(&self, path: &str, ecosystem: Ecosystem) -> Option<&Package> {
        paths::get_ancestor_directories(path).find_map(|directory| self.get_package(directory, ecosystem))
    }

    /// The first of `names` that the file at `path` or its nearest manifests declare, else that a lockfile resolves.
    pub fn find_dependency(&self, path: &str, ecosystem: Ecosystem, names: &[String]) -> Option<Dependency> {
        let inline = Document::load(self.snapshot, path).and_then(|script| {
            names.iter().find_map(|name| match ecosystem {
                Ecosystem::Pypi => python_dependencies::find_inline_declaration(&script, name),
                _ => deno::find_inline_declaration(self, &script, name),
            })
        });
        if inline.is_some() {
            return inline;
        }
        let declared = paths::get_ancestor_directories(path).find_map(|directory| {
            names.iter().find_map(|name| {
                let declarations = || {
                    let manifests = self.iter_manifests(directory, ecosystem);
                    manifests.filter_map(|manifest| self.find_declaration(ecosystem, directory, manifest, name))
                };
                // A bare name in one requirements file says less than a range in another.
                let is_constrained =
                    |own: &Dependency| ecosystem != Ecosystem::Pypi || own.declared.as_deref() != Some("*");
                declarations().find(is_constrained).or_else(|| declarations().next())
            })
        });
        declared.or_else(|| {
            // Without a lockfile, a package gets its transitive dependencies from the snapshot's other packages.
            let find_elsewhere = |name: &str| {
                self.iter_all_manifests(ecosystem)
                    .find_map(|manifest| self.find_declaration(ecosystem, manifest.directory(), manifest, name))
            };
            let mut transitive = names.iter().map(|name| {
                let dependency = Dependency { name: name.clone(), ..Dependency::default() };
                match ecosystem {
                    Ecosystem::Pypi => {
                        python_dependencies::resolve_dependency(self, paths::get_parent_directory(path), dependency)
                    }
                    Ecosystem::Npm => {
                        npm::resolve_dependency(self, paths::get_parent_directory(path), name, dependency)
                    }
                    Ecosystem::Cargo => cargo::resolve_dependency(self, paths::get_parent_directory(path), dependency),
                    Ecosystem::Go | Ecosystem::Nuget | Ecosystem::Maven => find_elsewhere(name).unwrap_or(dependency),
                }
            });
            transitive.find(|dependency| dependency.resolved.is_some())
        })
    }

    fn find_declaration(
        &self,
        ecosystem: Ecosystem,
        directory: &str,
        manifest: &Document,
        name: &str,
    ) -> Option<Dependency> {
        match ecosystem {
            Ecosystem::Pypi => python_dependencies::find_declaration(self, directory, manifest, name),
            Ecosystem::Npm => {
                npm::find_declaration(self, manifest, name).or_else(|| deno::find_declaration(self, manifest, name))
            }
            Ecosystem::Cargo => cargo::find_declaration(self, manifest, name),
            Ecosystem::Go => go_mod::find_declaration(manifest, name),
            Ecosystem::Nuget => nuget::find_declaration(self, manifest, name),
            Ecosystem::Maven if manifest.name() == maven::MANIFEST => maven::find_declaration(self, manifest, name),
            Ecosystem::Maven => gradle::find_declaration(self, manifest, name),
        }
    }

    /// The paths, from the root, that tsconfig `paths` and `baseUrl` or package `imports` give `specifier` in `path`.
    pub fn resolve_alias(&self, path: &str, specifier: &str) -> Vec<String> {
        aliases::resolve_alias(self, path, specifier)
    }

    /// The files that an answer so far needed but could not read, each with the reason.
    pub fn list_unreadable_files(&self) -> Vec<(String, String)> {
        let reason = |path: &str, cache: &ManifestCache| match cache.document.get()? {
            Some(document) => document.get_parse_error(),
            None => Some(self.snapshot.read_bytes(self.snapshot.get_file(path)?).err()?.to_string()),
        };
        self.caches.iter().filter_map(|(path, cache)| Some((path.to_string(), reason(path, cache)?))).collect()
    }

    fn get_package(&self, directory: &str, ecosystem: Ecosystem) -> Option<&Package> {
        self.iter_manifests(directory, ecosystem).find_map(|manifest| {
            let describe = || {
                let package = match ecosystem {
                    Ecosystem::Pypi => python::parse_package(self, manifest),
                    Ecosystem::Npm => npm::parse_package(self, manifest),
                    Ecosystem::Cargo => cargo::parse_package(self, manifest),
                    Ecosystem::Go => go_mod::parse_package(self, manifest),
                    Ecosystem::Nuget => nuget::parse_package(self, manifest),
                    Ecosystem::Maven if manifest.name() == maven::MANIFEST => maven::parse_package(manifest),
                    Ecosystem::Maven => Some(gradle::parse_package(manifest)),
                };
                Some(Package { manifest: manifest.path.clone(), directory: directory.into(), ..package? })
            };
            self.caches.get(manifest.path.as_str())?.package.get_or_init(describe).as_ref()
        })
    }

    fn iter_manifests<'m>(
        &'m self,
        directory: &str,
        ecosystem: Ecosystem,
    ) -> impl Iterator<Item = &'m Document> + use<'m, 'a> {
        let manifests = self.by_directory.get(directory).into_iter().flatten();
        manifests.filter(move |(kind, _)| *kind == ecosystem).filter_map(|(_, path)| self.get_document(path))
    }

    fn iter_all_manifests(&self, ecosystem: Ecosystem) -> impl Iterator<Item = &Document> {
        self.by_directory.keys().flat_map(move |directory| self.iter_manifests(directory, ecosystem))
    }

    fn get_document(&self, path: &str) -> Option<&Document> {
        self.caches.get(path)?.document.get_or_init(|| Document::load(self.snapshot, path)).as_ref()
    }

    /// The files whose name starts with `prefix`, in `directory` and in each directory above it, nearest first.
    fn find_by_prefix_in_ancestors<'m>(&'m self, directory: &str, prefix: &str) -> impl Iterator<Item = &'m Document> {
        paths::get_directory_and_ancestors(directory).flat_map(move |directory| {
            let prefix = paths::join_name(directory, prefix);
            let candidates = self
                .caches
                .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded))
                .map(|(path, _)| *path)
                .take_while(|path| path.starts_with(&prefix));
            let siblings = candidates.filter(|path| paths::get_parent_directory(path) == directory);
            siblings.filter_map(|path| self.get_document(path)).collect::<Vec<_>>()
        })
    }

    /// The files called one of `names` in `directory` and in each directory above it, nearest first.
    fn find_in_ancestors<'m>(&'m self, directory: &str, names: &[&str]) -> impl Iterator<Item = &'m Document> {
        let candidates = paths::get_directory_and_ancestors(directory)
            .flat_map(|directory| names.iter().map(|name| paths::join_name(directory, name)));
        candidates.filter_map(|path| self.get_document(&path))
    }
}

/// The ecosystem of the manifest at `path`, and the directory that it governs.
fn get_governed_directory(path: &str) -> Option<(Ecosystem, &str)> {
    match paths::get_file_name(path) {
        name if name == "package.json" || deno::MANIFESTS.contains(&name) => {
            Some((Ecosystem::Npm, paths::get_parent_directory(path)))
        }
        "Cargo.toml" => Some((Ecosystem::Cargo, paths::get_parent_directory(path))),
        go_mod::MANIFEST => Some((Ecosystem::Go, paths::get_parent_directory(path))),
        name if nuget::is_project(name) => Some((Ecosystem::Nuget, paths::get_parent_directory(path))),
        name if name == maven::MANIFEST || gradle::BUILD_SCRIPTS.contains(&name) => {
            Some((Ecosystem::Maven, paths::get_parent_directory(path)))
        }
        _ => Some((Ecosystem::Pypi, python::get_governed_directory(path)?)),
    }
}
