//! Gradle build scripts, read line by line and never run, and their version catalog.

use super::document::{Document, ManifestLocation};
use super::version::{create_pinned_dependency, expand_properties};
use super::{Dependency, Manifests, Package};
use crate::paths::get_file_name;

pub const BUILD_SCRIPTS: [&str; 2] = ["build.gradle", "build.gradle.kts"];
const PROPERTIES: &str = "gradle.properties";
const CATALOG: &str = "gradle/libs.versions.toml";

pub fn is_manifest(path: &str) -> bool {
    BUILD_SCRIPTS.contains(&get_file_name(path)) || get_file_name(path) == PROPERTIES || path.ends_with(CATALOG)
}

pub fn parse_package(script: &Document) -> Package {
    let is_application = ["mainClass", "'org.springframework.boot'", "\"org.springframework.boot\""]
        .iter()
        .any(|mark| script.text.contains(mark));
    let name = Some(get_file_name(script.directory())).filter(|name| !name.is_empty()).map(str::to_owned);
    Package { name, is_application, ..Package::default() }
}

/// Returns the lines of `script` that are neither comments nor about tests.
fn iter_code_lines(script: &Document) -> impl Iterator<Item = &str> {
    script
        .text
        .lines()
        .map(str::trim)
        .filter(|line| !["//", "/*", "*", "test"].iter().any(|prefix| line.starts_with(prefix)))
}

/// Returns the dependency `group:artifact`, whose version a platform of the same group may manage.
pub fn find_declaration(manifests: &Manifests, script: &Document, name: &str) -> Option<Dependency> {
    let (version, mut lines) = find_coordinates(manifests, script, &|module| module == name)?;
    let group = name.split(':').next().unwrap_or(name);
    let is_platform = |module: &str| module.ends_with("-bom") && module.split(':').next() == Some(group);
    let version = version.or_else(|| {
        let mut scripts = manifests.find_in_ancestors(script.directory(), &BUILD_SCRIPTS);
        let (version, platform_lines) = scripts.find_map(|script| find_coordinates(manifests, script, &is_platform))?;
        lines.extend(platform_lines);
        version
    });
    Some(create_pinned_dependency(name, version, lines))
}

/// Returns the version and the lines of the first module that `script` uses and `is_expected` accepts.
fn find_coordinates(
    manifests: &Manifests,
    script: &Document,
    is_expected: &dyn Fn(&str) -> bool,
) -> Option<(Option<String>, Vec<ManifestLocation>)> {
    let mut literals = iter_code_lines(script).flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2));
    let literal = literals.find(|literal| is_expected(split_coordinates(literal).0));
    let Some(literal) = literal else { return find_in_catalog(manifests, script, is_expected) };
    let version = split_coordinates(literal)
        .1
        .and_then(|version| expand_properties(version, |name| find_property(manifests, script, name)));
    Some((version, vec![script.get_slice_location(literal)]))
}

/// Splits `group:artifact:version` into the module and the version.
fn split_coordinates(coordinates: &str) -> (&str, Option<&str>) {
    coordinates
        .match_indices(':')
        .nth(1)
        .map_or((coordinates, None), |(index, _)| (&coordinates[..index], Some(&coordinates[index + 1..])))
}

fn find_in_catalog(
    manifests: &Manifests,
    script: &Document,
    is_expected: &dyn Fn(&str) -> bool,
) -> Option<(Option<String>, Vec<ManifestLocation>)> {
    let catalog = manifests.find_in_ancestors(script.directory(), &[CATALOG]).next()?;
    catalog.root()["libraries"].children.iter().find_map(|library| {
        let spelt = library.get_text_or_field("module").map(str::to_owned);
        let coordinates =
            spelt.or_else(|| Some(format!("{}:{}", library["group"].text()?, library["name"].text()?)))?;
        let (_, inline_version) = Some(split_coordinates(&coordinates)).filter(|(module, _)| is_expected(module))?;
        let accessor = format!("libs.{}", library.key.replace(['-', '_'], "."));
        let is_accessor = |word: &&str| *word == accessor;
        let usage = iter_code_lines(script).flat_map(|line| line.split([' ', '(', ')', ','])).find(is_accessor)?;
        let version =
            library["version"]["ref"].text().map_or(&library["version"], |name| &catalog.root()["versions"][name]);
        let version = inline_version.or(version.iter_texts().next()).map(str::to_owned);
        Some((version, vec![script.get_slice_location(usage), catalog.get_location(library.offset)]))
    })
}

/// Returns the value that a script or a properties file assigns to `name`.
fn find_property(manifests: &Manifests, script: &Document, name: &str) -> Option<String> {
    let documents = manifests.find_in_ancestors(script.directory(), &[BUILD_SCRIPTS[0], BUILD_SCRIPTS[1], PROPERTIES]);
    documents.flat_map(iter_code_lines).find_map(|line| {
        let (target, value) = line.split_once('=')?;
        let is_named = target.trim_end().rsplit([' ', '.']).next() == Some(name);
        is_named.then(|| value.trim().trim_matches(['"', '\'']).to_owned())
    })
}
