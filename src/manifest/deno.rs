//! Deno's import maps, and the versions in its `npm:` and `jsr:` specifiers.

use super::direct_dependencies::DirectDependency;
use super::document::{Document, DocumentNode};
use super::{Dependency, Manifests, npm};

pub const MANIFESTS: [&str; 3] = ["deno.json", "deno.jsonc", "import_map.json"];

/// Splits `npm:@scope/name@1.2/path` into `@scope/name`, `1.2` and `/path`. The scheme and the version are optional.
pub fn split_specifier(specifier: &str) -> (&str, Option<&str>, &str) {
    let rest = ["npm:", "jsr:"].iter().find_map(|scheme| specifier.strip_prefix(scheme));
    let rest = rest.map_or(specifier, |rest| rest.trim_start_matches('/'));
    let subpath_start =
        rest.match_indices('/').nth(usize::from(rest.starts_with('@'))).map_or(rest.len(), |(offset, _)| offset);
    let (package, subpath) = rest.split_at(subpath_start);
    match package.rsplit_once('@').filter(|(name, _)| !name.is_empty()) {
        Some((name, range)) => (name, Some(range), subpath),
        None => (package, None, subpath),
    }
}

pub fn list_direct_dependencies(manifest: &Document) -> Vec<DirectDependency> {
    let parse_entry = |entry: &DocumentNode| {
        let target = match entry.text()? {
            path if path.starts_with('.') => path.to_owned(),
            specifier => {
                let (name, _, subpath) = split_specifier(specifier);
                format!("{name}{subpath}")
            }
        };
        Some(DirectDependency { key: entry.key.clone(), target: Some(target), is_local: false })
    };
    manifest.root()["imports"].children.iter().filter_map(parse_entry).collect()
}

/// Returns the package `name` as the import map of `manifest` declares it.
pub fn find_declaration(manifests: &Manifests, manifest: &Document, name: &str) -> Option<Dependency> {
    let (entry, range) = manifest.root()["imports"].children.iter().find_map(|entry| {
        let (package, range, _) = split_specifier(entry.text()?);
        (package == name).then_some((entry, range))
    })?;
    Some(resolve_range(manifests, manifest, name, range, entry.offset))
}

/// Returns the package `name` as an `npm:` specifier in `script` declares it.
pub fn find_inline_declaration(manifests: &Manifests, script: &Document, name: &str) -> Option<Dependency> {
    let (offset, _) = script
        .text
        .match_indices(&format!("npm:{name}@"))
        .find(|(offset, _)| script.text[..*offset].ends_with(['"', '\'']))?;
    let specifier = script.text[offset..].split(['"', '\'']).next()?;
    Some(resolve_range(manifests, script, name, split_specifier(specifier).1, offset))
}

fn resolve_range(
    manifests: &Manifests,
    document: &Document,
    name: &str,
    range: Option<&str>,
    offset: usize,
) -> Dependency {
    let declared = Some(range.unwrap_or("*").to_owned());
    let dependency =
        Dependency { name: name.into(), declared, lines: vec![document.get_location(offset)], ..Dependency::default() };
    npm::resolve_dependency(manifests, document.directory(), name, dependency)
}
