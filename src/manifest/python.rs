//! Python projects: `pyproject.toml`, setuptools' files, requirements files and a wheel's metadata.

use std::sync::LazyLock;

use regex::Regex;

use super::document::{Document, DocumentNode};
use super::{Manifests, Package};
use crate::paths;

pub const LOCKFILES: [&str; 5] = ["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml", "Pipfile.lock"];

/// Manifests, the most authoritative first. Requirements files follow them.
const MANIFESTS: [&str; 5] = ["METADATA", "pyproject.toml", "setup.cfg", "setup.py", "Pipfile"];

pub fn is_manifest(path: &str) -> bool {
    let name = paths::get_file_name(path);
    LOCKFILES.contains(&name)
        || name == "entry_points.txt"
        || name.strip_circumfix("pylock.", ".toml").is_some()
        || name.strip_circumfix("constraints", ".txt").is_some()
        || get_governed_directory(path).is_some()
}

pub fn get_governed_directory(path: &str) -> Option<&str> {
    let (directory, name) = (paths::get_parent_directory(path), paths::get_file_name(path));
    let is_list = name.ends_with(".txt") || name.ends_with(".in");
    match name {
        "METADATA" => directory.ends_with(".dist-info").then(|| paths::get_parent_directory(directory)),
        _ if is_list && paths::get_file_name(directory) == "requirements" => {
            Some(paths::get_parent_directory(directory))
        }
        _ => (MANIFESTS.contains(&name) || is_list && name.contains("requirements")).then_some(directory),
    }
}

/// Orders the manifests of one directory. `requirements.txt` is shorter than `requirements-dev.txt`.
pub fn get_priority(path: &str) -> (usize, usize) {
    (MANIFESTS.iter().position(|name| *name == paths::get_file_name(path)).unwrap_or(MANIFESTS.len()), path.len())
}

pub fn parse_package(manifests: &Manifests, manifest: &Document) -> Option<Package> {
    match manifest.name() {
        "METADATA" => Some(parse_wheel_metadata(manifests, manifest)),
        "pyproject.toml" => parse_pyproject(manifest.root()),
        "setup.cfg" | "setup.py" => parse_setuptools(manifest),
        _ => None,
    }
}

fn parse_pyproject(root: &DocumentNode) -> Option<Package> {
    let tables = [&root["project"], &root["tool"]["poetry"]];
    let field = |key| tables.iter().find_map(|table| table[key].get_text_or_field("text")).map(str::to_owned);
    let all = |keys: &'static [&str]| tables.iter().flat_map(move |table| keys.iter().map(|key| &table[key]));
    let urls: Vec<_> = all(&["urls"])
        .flat_map(|urls| &urls.children)
        .filter_map(|url| Some((url.key.as_str(), url.text()?)))
        .collect();
    let entries = all(&["scripts", "gui-scripts", "entry-points", "plugins"]).flat_map(DocumentNode::iter_texts);
    Some(Package {
        name: Some(field("name")?),
        version: field("version"),
        description: field("description"),
        license: field("license"),
        homepage: field("homepage").or_else(|| find_url(&urls, HOMEPAGE)),
        repository: field("repository").or_else(|| find_url(&urls, REPOSITORY)),
        is_application: all(&["scripts", "gui-scripts"]).any(|scripts| !scripts.children.is_empty()),
        entry_functions: entries.filter_map(parse_entry_function).collect(),
        ..Package::default()
    })
}

fn parse_wheel_metadata(manifests: &Manifests, metadata: &Document) -> Package {
    let field = |key| iter_headers(metadata, key).next().map(str::to_owned);
    let urls: Vec<_> = iter_headers(metadata, "Project-URL").filter_map(|url| url.split_once(',')).collect();
    let entry_points = manifests.get_document(&paths::join_name(metadata.directory(), "entry_points.txt"));
    let entry_points = entry_points.map_or("", |document| &document.text);
    // `License` is free text, and often the whole licence: only what looks like SPDX is taken.
    let license = field("License").filter(|name| !name.replace(" OR ", "").replace(" AND ", "").contains(' '));
    Package {
        name: field("Name"),
        version: field("Version"),
        description: field("Summary"),
        license: field("License-Expression").or(license),
        homepage: field("Home-page").or_else(|| find_url(&urls, HOMEPAGE)),
        repository: find_url(&urls, REPOSITORY),
        is_application: declares_scripts(entry_points),
        entry_functions: entry_points.lines().filter_map(parse_entry_function).collect(),
        ..Package::default()
    }
}

/// Reads the literal settings of `setup.cfg` or `setup.py`. The script is never run.
fn parse_setuptools(setup: &Document) -> Option<Package> {
    static ENTRY: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"= *[A-Za-z0-9_.]+:[A-Za-z0-9_.]+").ok());
    let is_script = setup.name() == "setup.py";
    let settings = &setup.text[setup.text.find(if is_script { "setup(" } else { "[metadata]" })?..];
    let field = |key: &str| {
        let value = settings
            .split(['\n', if is_script { '(' } else { '\n' }])
            .find_map(|line| Some(line.trim_start().strip_prefix(key)?.trim_start().strip_prefix('=')?.trim()))?;
        Some(if is_script { value.strip_prefix(['"', '\''])?.split(['"', '\'']).next()? } else { value }.to_owned())
    };
    Some(Package {
        name: field("name"),
        version: field("version").filter(|version| !version.contains(':')),
        description: field("description"),
        license: field("license"),
        homepage: field("url"),
        is_application: declares_scripts(settings),
        entry_functions: ENTRY
            .as_ref()?
            .find_iter(settings)
            .filter_map(|entry| parse_entry_function(entry.as_str()))
            .collect(),
        ..Package::default()
    })
}

const HOMEPAGE: &[&str] = &["homepage", "home"];
const REPOSITORY: &[&str] = &["repository", "source", "source code", "github", "code"];

fn find_url(urls: &[(&str, &str)], labels: &[&str]) -> Option<String> {
    let found = labels.iter().find_map(|label| urls.iter().find(|(key, _)| key.eq_ignore_ascii_case(label)));
    found.map(|(_, url)| url.trim().to_owned())
}

pub fn iter_headers<'a>(metadata: &'a Document, key: &str) -> impl Iterator<Item = &'a str> {
    let fields = metadata.text.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(':'));
    fields.filter(move |(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value.trim())
}

fn declares_scripts(text: &str) -> bool {
    text.contains("console_scripts") || text.contains("gui_scripts")
}

/// `run` from `app.cli:run` or `app.cli:Main.run [extra]`.
fn parse_entry_function(entry: &str) -> Option<String> {
    let target = entry.split_once(':')?.1.split('[').next()?.trim();
    target.rsplit('.').next().map(str::to_owned)
}
