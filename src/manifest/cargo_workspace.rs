//! The dependency tables of a `Cargo.toml`, with what they inherit from its workspace.

use super::Manifests;
use super::document::{Document, DocumentNode};

/// The root manifest of the workspace, which is `manifest` itself outside one.
pub fn find_workspace<'a>(manifests: &'a Manifests, manifest: &'a Document) -> &'a Document {
    manifests
        .find_in_ancestors(manifest.directory(), &["Cargo.toml"])
        .find(|outer| outer.root().contains_key("workspace"))
        .unwrap_or(manifest)
}

/// One line of a dependency table.
pub struct DependencyEntry<'a> {
    pub own: &'a DocumentNode,
    /// The workspace's line, if this one inherits it.
    pub inherited: Option<&'a DocumentNode>,
}

impl<'a> DependencyEntry<'a> {
    /// The line that says which code is meant.
    pub fn spec(&self) -> &'a DocumentNode {
        self.inherited.unwrap_or(self.own)
    }

    /// The crate's published name, whatever the manifest calls it.
    pub fn package_name(&self) -> &'a str {
        self.spec()["package"].text().unwrap_or(&self.own.key)
    }
}

/// The lines of the table `section`, for every target.
pub fn iter_dependency_entries<'a>(
    manifest: &'a Document,
    workspace: &'a Document,
    section: &'a str,
) -> impl Iterator<Item = DependencyEntry<'a>> {
    let targets = std::iter::once(manifest.root()).chain(&manifest.root()["target"].children);
    let shared = &workspace.root()["workspace"]["dependencies"];
    let lines = targets.flat_map(move |target| &target[section].children);
    lines.map(|own| DependencyEntry { own, inherited: own.get("workspace").and_then(|_| shared.get(&own.key)) })
}
