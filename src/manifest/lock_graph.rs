//! The dependency graph of a lockfile, by package name. Versions of one package are merged.

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::document::{Document, DocumentNode};
use super::outline::{OutlineBlock, strip_quotes};
use super::toml_lock::normalize_name;
use super::{Ecosystem, Manifests, npm_lock, python, split_specifier};
use crate::paths;

/// The sections of an npm package's entry that name packages which it can load.
const NPM_SECTIONS: [&str; 3] = ["dependencies", "optionalDependencies", "peerDependencies"];

/// Maps each locked package to those that it depends on.
#[derive(Default)]
pub struct DependencyGraph(FxHashMap<String, Vec<String>>);

pub fn may_depend_on(
    manifests: &Manifests,
    path: &str,
    ecosystem: Ecosystem,
    import_name: &str,
    names: &[&str],
) -> Option<bool> {
    let (lockfiles, normalize): (&[&str], fn(&str) -> String) = match ecosystem {
        Ecosystem::Npm => (&npm_lock::LOCKFILES, |name| split_specifier(name).0.to_owned()),
        Ecosystem::Cargo => (&["Cargo.lock"], normalize_name),
        Ecosystem::Pypi => (&python::LOCKFILES, normalize_name),
        Ecosystem::Go | Ecosystem::Nuget | Ecosystem::Maven => return None,
    };
    let names: Vec<_> = names.iter().map(|name| normalize(name)).collect();
    // The import `a.b.c` belongs to the distribution `a-b-c`, `a-b` or `a`.
    let prefixes = std::iter::successors(Some(import_name), |name| {
        Some(name.rsplit_once('.').filter(|_| ecosystem == Ecosystem::Pypi)?.0)
    });
    manifests.find_in_ancestors(paths::get_parent_directory(path), lockfiles).find_map(|lock| {
        let graph = manifests.caches.get(lock.path.as_str())?.graph.get_or_init(|| DependencyGraph::parse(lock));
        let package = prefixes.clone().map(normalize).find(|name| graph.0.contains_key(name))?;
        Some(graph.reaches(&package, &names))
    })
}

impl DependencyGraph {
    /// The graph is empty for a format that does not record dependencies.
    fn parse(lock: &Document) -> Self {
        let mut graph = Self::default();
        match lock.name() {
            "Cargo.lock" | "uv.lock" | "poetry.lock" | "pdm.lock" => graph.add_toml_packages(lock),
            "pnpm-lock.yaml" => {
                let sections = OutlineBlock::from_text(&lock.text)
                    .children()
                    .filter(|section| matches!(section.key, "packages" | "snapshots"));
                sections.for_each(|section| graph.add_outline_packages(section));
            }
            "yarn.lock" => graph.add_outline_packages(OutlineBlock::from_text(&lock.text)),
            "bun.lock" => graph.add_bun_packages(lock),
            "package-lock.json" | "npm-shrinkwrap.json" => graph.add_npm_packages(lock),
            _ => {}
        }
        graph
    }

    fn add(&mut self, package: &str, dependencies: impl IntoIterator<Item = String>) {
        self.0.entry(package.to_owned()).or_default().extend(dependencies);
    }

    fn add_toml_packages(&mut self, lock: &Document) {
        let Ok(root) = DocumentNode::parse_toml(&lock.text) else { return };
        for package in &root["package"].children {
            let extras = package["optional-dependencies"].children.iter().flat_map(|extra| &extra.children);
            let names = package["dependencies"].children.iter().chain(extras).filter_map(|entry| {
                let requirement = if entry.key.is_empty() { entry.get_text_or_field("name")? } else { &entry.key };
                requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next()
            });
            self.add(&normalize_name(package["name"].text().unwrap_or_default()), names.map(normalize_name));
        }
    }

    /// Adds the entries of pnpm or yarn, whose keys are `name@version`.
    fn add_outline_packages(&mut self, section: OutlineBlock) {
        for package in section.children() {
            let key = strip_quotes(package.key.split(", ").next().unwrap_or(package.key)).trim_start_matches('/');
            let sections = package.children().filter(|section| NPM_SECTIONS.contains(&section.key));
            let entries = sections.flat_map(OutlineBlock::children).flat_map(|entry| [entry.key, entry.value]);
            self.add(
                get_npm_name(key),
                entries.chain(key.split("@npm:").nth(1)).map(|name| get_npm_name(name).to_owned()),
            );
        }
    }

    /// Adds entries of the form `"key": ["name@version", "url", {sections}]`.
    fn add_bun_packages(&mut self, lock: &Document) {
        for package in &lock.root()["packages"].children {
            let Some(resolution) =
                package.children.first().and_then(DocumentNode::text).filter(|text| !text.contains("@workspace:"))
            else {
                continue;
            };
            let sections = package.children.iter().flat_map(|part| NPM_SECTIONS.map(|section| &part[section]));
            let entries = sections
                .flat_map(|section| &section.children)
                .flat_map(|entry| [&entry.key, entry.text().unwrap_or_default()]);
            self.add(get_npm_name(resolution), entries.map(|name| get_npm_name(name).to_owned()));
        }
    }

    fn add_npm_packages(&mut self, lock: &Document) {
        let root: Value = serde_json::from_str(&lock.text).unwrap_or_default();
        for (path, package) in
            root["packages"].as_object().into_iter().flatten().filter(|(_, package)| package["link"] != true)
        {
            let Some((_, key)) = path.rsplit_once("node_modules/") else { continue };
            let names = NPM_SECTIONS
                .iter()
                .filter_map(|section| package[section].as_object())
                .flat_map(|section| section.keys().cloned());
            self.add(key, names.chain(package["name"].as_str().map(str::to_owned)));
        }
    }

    fn reaches(&self, package: &str, targets: &[String]) -> bool {
        let (mut pending, mut visited) = (vec![package], FxHashSet::default());
        while let Some(package) = pending.pop() {
            if targets.iter().any(|target| target == package) {
                return true;
            }
            pending.extend(
                self.0.get(package).into_iter().flatten().map(String::as_str).filter(|name| visited.insert(*name)),
            );
        }
        false
    }
}

/// Returns `@scope/name` for `@scope/name@range`, `npm:@scope/name@range` and `@scope/name/1.0.0`.
fn get_npm_name(specifier: &str) -> &str {
    let name = split_specifier(specifier).0;
    name.match_indices('@').find(|(offset, _)| *offset > 0).map_or(name, |(offset, _)| &name[..offset])
}
