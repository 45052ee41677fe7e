//! Looks one dependency of one package up in a lockfile of npm, pnpm, yarn, bun or Deno, without parsing the rest.

use serde_json::Value;

use super::document::{Document, ManifestLocation};
use super::outline::{OutlineBlock, strip_quotes};
use super::{Ecosystem, Manifests, split_specifier, version};
use crate::paths;

pub const SECTIONS: [&str; 4] = ["dependencies", "optionalDependencies", "peerDependencies", "devDependencies"];

pub const LOCKFILES: [&str; 6] =
    ["pnpm-lock.yaml", "bun.lock", "yarn.lock", "npm-shrinkwrap.json", "package-lock.json", "deno.lock"];

pub struct LockQuery<'a> {
    /// Where the dependent code is.
    pub directory: &'a str,
    /// The name under which it is installed, which is `name` unless it has an alias.
    pub key: &'a str,
    pub name: &'a str,
    pub declared: Option<&'a str>,
    /// The range of an override.
    pub overridden: Option<&'a str>,
}

pub struct LockedVersion {
    pub version: String,
    pub patched: bool,
    pub location: ManifestLocation,
}

pub fn find_locked_version(manifests: &Manifests, lock: &Document, query: &LockQuery) -> Option<LockedVersion> {
    let directory = paths::strip_directory(query.directory, lock.directory())?;
    let locked = match lock.name() {
        "pnpm-lock.yaml" => find_in_pnpm_lock(lock, directory, query),
        "deno.lock" => find_in_deno_lock(lock, query),
        "yarn.lock" => find_in_yarn_lock(lock, query),
        "bun.lock" => {
            let package =
                manifests.find_nearest_package(&paths::join_name(query.directory, "package.json"), Ecosystem::Npm);
            find_in_bun_lock(lock, package.and_then(|package| package.name.as_deref()), query)
        }
        _ => find_in_npm_lock(lock, directory, query),
    };
    // A link, a tarball or a commit is locked in place of a version.
    locked.filter(|locked| locked.version.starts_with(|c: char| c.is_ascii_digit()))
}

/// The copy that Node.js finds from `directory`: the one in the nearest `node_modules`.
fn find_in_npm_lock(lock: &Document, directory: &str, query: &LockQuery) -> Option<LockedVersion> {
    let installed = paths::get_directory_and_ancestors(directory)
        .map(|directory| paths::join_name(directory, &format!("node_modules/{}", query.key)));
    let found = installed.into_iter().find_map(|key| find_json_member(&lock.text, &key, '{'));
    let Some(entry) = found else { return find_in_npm_v1_lock(lock, query) };
    let fields = parse_leading_json(entry)?;
    let patched = fields["resolved"].as_str().is_some_and(|url| !url.starts_with("http"));
    Some(LockedVersion {
        version: fields["version"].as_str()?.into(),
        patched,
        location: lock.get_slice_location(entry),
    })
}

/// `specifiers` maps `npm:name@range` to a version. Before version 4, it lies under `packages` and repeats the name.
fn find_in_deno_lock(lock: &Document, query: &LockQuery) -> Option<LockedVersion> {
    let entries = [lock.root(), &lock.root()["packages"]].into_iter().flat_map(|table| &table["specifiers"].children);
    let candidates = entries.filter_map(|entry| {
        let (name, range, _) = split_specifier(&entry.key);
        let resolution = entry.text().filter(|_| name == query.name)?;
        let version = strip_peer_suffix(resolution.strip_prefix(&format!("npm:{name}@")).unwrap_or(resolution));
        let is_allowed = version::is_version_allowed(Ecosystem::Npm, query.declared, version);
        Some(((range == query.declared, is_allowed, version::parse_version_numbers(version)), version, entry.offset))
    });
    let (_, version, offset) = candidates.max()?;
    Some(LockedVersion { version: version.into(), patched: false, location: lock.get_location(offset) })
}

/// The first format nests its entries, so it is parsed whole.
fn find_in_npm_v1_lock(lock: &Document, query: &LockQuery) -> Option<LockedVersion> {
    find_json_member(&lock.text, query.key, '{').filter(|_| !lock.text.contains("\"node_modules/"))?;
    let entry = lock.root()["dependencies"].get(query.key)?;
    Some(LockedVersion {
        version: entry["version"].to_text()?,
        patched: false,
        location: lock.get_location(entry.offset),
    })
}

/// An entry is `"key": ["name@version", …]`. A copy that one workspace has to itself is keyed `workspace/key`.
fn find_in_bun_lock(lock: &Document, workspace: Option<&str>, query: &LockQuery) -> Option<LockedVersion> {
    let own = workspace.and_then(|workspace| find_json_member(&lock.text, &format!("{workspace}/{}", query.key), '['));
    let entry = own.or_else(|| find_json_member(&lock.text, query.key, '['))?;
    let resolution = parse_leading_json(&entry[1..])?;
    let (name, version) = resolution.as_str()?.rsplit_once('@')?;
    Some(LockedVersion {
        version: version.into(),
        patched: name != query.name,
        location: lock.get_slice_location(entry),
    })
}

/// The text from the value of the first JSON member called `key` whose value opens with `bracket`.
fn find_json_member<'a>(text: &'a str, key: &str, bracket: char) -> Option<&'a str> {
    let quoted = format!("\"{key}\"");
    memchr::memmem::find_iter(text.as_bytes(), &quoted).find_map(|at| {
        Some(text[at + quoted.len()..].trim_start().strip_prefix(':')?.trim_start())
            .filter(|value| value.starts_with(bracket))
    })
}

fn parse_leading_json(text: &str) -> Option<Value> {
    serde_json::Deserializer::from_str(text).into_iter().next()?.ok()
}

/// Each package has its own list under `importers`. Before version 9, a lone package's is at the top.
fn find_in_pnpm_lock(lock: &Document, directory: &str, query: &LockQuery) -> Option<LockedVersion> {
    let root = OutlineBlock::from_text(&lock.text);
    let top: Vec<_> = root.children().collect();
    let under = |key: &'static str| top.iter().filter(move |block| block.key == key).flat_map(|block| block.children());
    let importers = paths::get_directory_and_ancestors(directory).flat_map(|directory| {
        under("importers").filter(move |importer| importer.key == if directory.is_empty() { "." } else { directory })
    });
    let mut lists = importers
        .flat_map(OutlineBlock::children)
        .chain(top.iter().copied())
        .filter(|list| SECTIONS.contains(&list.key));
    let direct = lists.find_map(|list| list.get(query.key)).map(|entry| entry.get("version").unwrap_or(entry).value);
    let resolution = direct.or_else(|| {
        let versions = under("packages").filter_map(|package| {
            package.key.trim_start_matches('/').strip_prefix(query.name)?.strip_prefix(['@', '/'])
        });
        versions.max_by_key(|resolution| version::parse_version_numbers(strip_peer_suffix(resolution)))
    })?;
    let release = resolution.split('(').next()?.trim_start_matches('/');
    let aliased = release.rsplit_once('@').filter(|_| !release.starts_with(|c: char| c.is_ascii_digit()));
    Some(LockedVersion {
        version: strip_peer_suffix(aliased.map_or(release, |(_, version)| version)).into(),
        patched: resolution.split('(').nth(1).is_some_and(|suffix| suffix.starts_with("patch_hash")),
        location: lock.get_slice_location(resolution),
    })
}

/// `1.2.3` from `1.2.3(zod@4.0.0)` or `1.2.3_zod@4.0.0`.
fn strip_peer_suffix(resolution: &str) -> &str {
    resolution.split(['(', '_']).next().unwrap_or(resolution)
}

/// An entry is headed by the `name@range` pairs that it serves. Yarn 2 and later write `name@npm:range`.
fn find_in_yarn_lock(lock: &Document, query: &LockQuery) -> Option<LockedVersion> {
    let prefix = format!("{}@", query.key);
    let entries = OutlineBlock::from_text(&lock.text).children().filter(|entry| entry.key.contains(&prefix));
    let candidates = entries.filter_map(|entry| {
        let ranges: Vec<_> =
            entry.key.split(", ").filter_map(|pair| strip_quotes(pair).strip_prefix(&prefix)).collect();
        let serves = |range: Option<&str>| ranges.iter().any(|served| served.rsplit(['@', ':']).next() == range);
        let version = entry.get("version").filter(|_| !ranges.is_empty())?.value;
        let admitted = version::is_version_allowed(Ecosystem::Npm, query.declared, version);
        Some((
            (serves(query.overridden), serves(query.declared), admitted, version::parse_version_numbers(version)),
            version,
        ))
    });
    let (_, version) = candidates.max()?;
    Some(LockedVersion { version: version.into(), patched: false, location: lock.get_slice_location(version) })
}
