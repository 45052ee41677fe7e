//! Import aliases: `paths` and `baseUrl` of a tsconfig, and `imports` of a `package.json`.

use super::document::{Document, DocumentNode};
use super::{Ecosystem, Manifests};
use crate::paths;

/// How many configurations one may draw on, itself included. It ends cycles too.
const MAX_CONFIGS: usize = 32;

/// What one tsconfig says, with all that it extends.
#[derive(Default)]
pub struct PathAliases {
    base_url: Option<String>,
    /// The directory of the file that sets `paths`, and each pattern with its targets.
    paths: Option<(String, AliasPatterns)>,
}

type AliasPatterns = Vec<(String, Vec<String>)>;

pub fn is_manifest(path: &str) -> bool {
    path.ends_with(".json") && ["tsconfig", "jsconfig", "typescript-config"].iter().any(|word| path.contains(word))
}

pub fn resolve_alias(manifests: &Manifests, path: &str, specifier: &str) -> Vec<String> {
    let directory = paths::get_parent_directory(path);
    let mut targets = Vec::new();
    if specifier.starts_with('#')
        && let Some(manifest) = manifests.find_in_ancestors(directory, &["package.json"]).next()
    {
        let files = expand_pattern(&parse_patterns(&manifest.root()["imports"]), specifier);
        targets.extend(
            files
                .iter()
                .filter(|file| file.starts_with('.'))
                .filter_map(|file| paths::resolve_relative_path(manifest.directory(), file)),
        );
    }
    // A nearer tsconfig may serve only a build step, so the aliases of each one are tried, nearest first.
    let names = ["tsconfig.json", "jsconfig.json", "tsconfig.app.json", "tsconfig.base.json"];
    let configs = manifests.find_in_ancestors(directory, &names).filter_map(|config| {
        Some(manifests.caches.get(config.path.as_str())?.aliases.get_or_init(|| PathAliases::load(manifests, config)))
    });
    let mut has_base_url = false;
    for aliases in configs {
        if let Some((directory, patterns)) = &aliases.paths {
            let base = aliases.base_url.as_ref().unwrap_or(directory);
            targets.extend(
                expand_pattern(patterns, specifier)
                    .iter()
                    .filter_map(|target| paths::resolve_relative_path(base, target)),
            );
        }
        targets.extend(
            aliases
                .base_url
                .as_ref()
                .filter(|_| !std::mem::replace(&mut has_base_url, true))
                .and_then(|base| paths::resolve_relative_path(base, specifier)),
        );
    }
    targets
}

impl PathAliases {
    fn load(manifests: &Manifests, config: &Document) -> Self {
        let mut aliases = Self::default();
        let mut pending = vec![config.path.clone()];
        for _ in 0..MAX_CONFIGS {
            let Some(path) = pending.pop() else { break };
            let Some(base) = Document::load(manifests.snapshot, &path) else { continue };
            let options = &base.root()["compilerOptions"];
            aliases.base_url =
                aliases.base_url.or_else(|| paths::resolve_relative_path(base.directory(), options["baseUrl"].text()?));
            aliases.paths =
                aliases.paths.or_else(|| Some((base.directory().into(), parse_patterns(options.get("paths")?))));
            // A project that only lists others leaves the settings to them.
            let references =
                base.root()["references"].iter_texts().filter(|_| !base.root().contains_key("compilerOptions"));
            let others = references.chain(base.root()["extends"].iter_texts());
            pending.extend(others.filter_map(|other| resolve_extends(manifests, base.directory(), other)));
        }
        // `${configDir}` is the directory of the outermost file, here spelled from the directory that targets start in.
        if let Some((directory, patterns)) = &mut aliases.paths {
            let depth = aliases.base_url.as_ref().unwrap_or(directory).split_terminator('/').count();
            let config_dir = format!("{}{}/.", "../".repeat(depth), config.directory());
            for target in patterns.iter_mut().flat_map(|(_, targets)| targets) {
                *target = target.replace("${configDir}", &config_dir);
            }
        }
        aliases
    }
}

/// The file that an `extends` names, by a relative path or within a package of the workspace.
fn resolve_extends(manifests: &Manifests, directory: &str, name: &str) -> Option<String> {
    let path = if name.starts_with('.') {
        paths::resolve_relative_path(directory, name)?
    } else {
        let packages = manifests.list_packages(Ecosystem::Npm);
        packages.iter().find_map(|package| {
            paths::resolve_relative_path(&package.directory, paths::strip_directory(name, package.name.as_ref()?)?)
        })?
    };
    let candidates = [path.clone(), format!("{path}.json"), paths::join_name(&path, "tsconfig.json")];
    candidates.into_iter().find(|path| manifests.snapshot.get_file(path).is_some())
}

fn parse_patterns(table: &DocumentNode) -> AliasPatterns {
    table.children.iter().map(|entry| (entry.key.clone(), entry.iter_texts().map(str::to_owned).collect())).collect()
}

/// The targets of the pattern that matches best: an exact one, else the one with the longest prefix.
fn expand_pattern(patterns: &AliasPatterns, specifier: &str) -> Vec<String> {
    let matching = patterns.iter().filter_map(|(pattern, targets)| match pattern.split_once('*') {
        Some((prefix, suffix)) => Some((prefix.len(), specifier.strip_circumfix(prefix, suffix)?, targets)),
        None => (pattern == specifier).then_some((usize::MAX, "", targets)),
    });
    let best = matching.max_by_key(|(rank, ..)| *rank);
    best.into_iter()
        .flat_map(|(_, star, targets)| targets.iter().map(move |target| target.replace('*', star)))
        .collect()
}
