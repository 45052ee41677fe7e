//! `pom.xml`. The files in the directories above one are taken as its parents.

use super::document::{Document, DocumentNode};
use super::version::{create_pinned_dependency, expand_properties};
use super::{Dependency, Manifests, Package};

pub const MANIFEST: &str = "pom.xml";

pub fn parse_package(pom: &Document) -> Option<Package> {
    let project = pom.root();
    let get = |node: &DocumentNode| node.to_text().filter(|value| !value.contains("${"));
    let inherit = |key| get(&project[key]).or_else(|| get(&project["parent"][key]));
    let mut plugins = project["build"]["plugins"].children.iter().filter_map(|plugin| plugin["artifactId"].text());
    Some(Package {
        name: Some(format!("{}:{}", inherit("groupId")?, project["artifactId"].text()?)),
        version: inherit("version"),
        description: get(&project["description"]),
        homepage: get(&project["url"]),
        repository: get(&project["scm"]["url"]),
        is_application: pom.text.contains("<mainClass>") || plugins.any(|plugin| plugin == "spring-boot-maven-plugin"),
        ..Package::default()
    })
}

/// Returns the dependency `group:artifact`, whose version a parent or an imported bill of materials may manage.
pub fn find_declaration(manifests: &Manifests, pom: &Document, name: &str) -> Option<Dependency> {
    let (group, artifact) = name.split_once(':')?;
    let is_in_group =
        |entry: &&DocumentNode| entry["groupId"].text() == Some(group) && entry["scope"].text() != Some("test");
    let sections = [pom.root()].into_iter().chain(&pom.root()["profiles"].children);
    let entry = sections
        .flat_map(|section| &section["dependencies"].children)
        .filter(is_in_group)
        .find(|entry| entry["artifactId"].text() == Some(artifact))?;
    let poms: Vec<_> = manifests.find_in_ancestors(pom.directory(), &[MANIFEST]).collect();
    // A bill of materials of the same repository is a sibling, not a parent.
    let mut managers = poms
        .iter()
        .copied()
        .chain(manifests.iter_all_manifests(super::Ecosystem::Maven).filter(|other| other.name() == MANIFEST));
    let find_managed = |manager: &'_ Document| {
        let mut entries = manager.root()["dependencyManagement"]["dependencies"].children.iter().filter(is_in_group);
        let entry = entries
            .find(|entry| entry["artifactId"].text().is_some_and(|own| own == artifact || own.ends_with("-bom")))?;
        Some((resolve_version(manifests, manager, entry), manager.get_location(entry["artifactId"].offset)))
    };
    let managed = (!entry.contains_key("version")).then(|| managers.find_map(find_managed)).flatten();
    let (version, location) = managed.map_or_else(
        || (resolve_version(manifests, pom, entry), None),
        |(version, location)| (version, Some(location)),
    );
    Some(create_pinned_dependency(
        name,
        version,
        [pom.get_location(entry["artifactId"].offset)].into_iter().chain(location).collect(),
    ))
}

fn resolve_version(manifests: &Manifests, pom: &Document, entry: &DocumentNode) -> Option<String> {
    let find_property = |name: &str| {
        manifests
            .find_in_ancestors(pom.directory(), &[MANIFEST])
            .find_map(|pom| pom.root()["properties"][name].to_text())
    };
    expand_properties(entry["version"].text()?, find_property)
}
