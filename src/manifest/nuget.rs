//! C# project files, with the `Directory.*.props` files that they inherit from.

use super::document::{Document, DocumentNode};
use super::version::{create_pinned_dependency, expand_properties};
use super::{Dependency, Manifests, Package};

const INHERITED_FILES: [&str; 3] = ["Directory.Build.props", "Directory.Build.targets", "Directory.Packages.props"];

pub fn is_project(name: &str) -> bool {
    name.ends_with(".csproj")
}

pub fn is_manifest(name: &str) -> bool {
    is_project(name) || INHERITED_FILES.contains(&name)
}

/// Returns the items or properties called `key` that apply to `project`, its own first.
fn find_elements<'m>(
    manifests: &'m Manifests,
    project: &'m Document,
    key: &str,
) -> Vec<(&'m Document, &'m DocumentNode)> {
    let documents = [project].into_iter().chain(manifests.find_in_ancestors(project.directory(), &INHERITED_FILES));
    let elements = documents.flat_map(|document| {
        document.root().children.iter().flat_map(|group| &group.children).map(move |element| (document, element))
    });
    elements.filter(|(_, element)| element.key == key).collect()
}

fn find_property(manifests: &Manifests, project: &Document, name: &str) -> Option<String> {
    find_elements(manifests, project, name).first()?.1.to_text()
}

pub fn parse_package(manifests: &Manifests, project: &Document) -> Option<Package> {
    let get = |name| find_property(manifests, project, name).filter(|value| !value.contains("$("));
    let usings = find_elements(manifests, project, "Using").into_iter().filter(|(_, item)| !item.contains_key("Alias"));
    let sdk = project.root()["Sdk"].text().unwrap_or_default();
    Some(Package {
        name: get("PackageId").or_else(|| Some(project.name().strip_suffix(".csproj")?.into())),
        version: get("Version"),
        description: get("Description"),
        license: get("PackageLicenseExpression"),
        homepage: get("PackageProjectUrl"),
        repository: get("RepositoryUrl"),
        is_application: get("OutputType").is_some_and(|kind| kind.ends_with("Exe"))
            || sdk.ends_with(".Web")
            || sdk.ends_with(".Worker"),
        implicit_imports: usings.filter_map(|(_, item)| item["Include"].to_text()).collect(),
        ..Package::default()
    })
}

pub fn find_declaration(manifests: &Manifests, project: &Document, name: &str) -> Option<Dependency> {
    let is_named = |(_, item): &(&Document, &DocumentNode)| {
        item["Include"].text().is_some_and(|own| own.eq_ignore_ascii_case(name))
    };
    let find_item = |key| find_elements(manifests, project, key).into_iter().find(is_named);
    let reference = find_item("PackageReference")?;
    let own_version = reference.1.get("VersionOverride").or(reference.1.get("Version"));
    let central = find_item("PackageVersion").filter(|_| own_version.is_none());
    let version = own_version.or_else(|| central?.1.get("Version")).and_then(DocumentNode::text);
    let version =
        version.and_then(|version| expand_properties(version, |name| find_property(manifests, project, name)));
    let lines = [reference].into_iter().chain(central).map(|(document, item)| document.get_location(item.offset));
    Some(create_pinned_dependency(name, version, lines.collect()))
}
