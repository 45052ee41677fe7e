//! The lockfiles that are a TOML list of packages: those of Cargo, uv, Poetry and PDM, and `pylock.toml`.

use super::document::{Document, DocumentNode};
use super::outline::strip_quotes;
use super::{Dependency, Ecosystem, version};

/// Takes the newest locked version that the declared range admits. Only that package's entries are parsed.
pub fn resolve_dependency(lock: &Document, ecosystem: Ecosystem, dependency: &mut Dependency) {
    let requested_name = normalize_name(&dependency.name);
    let starts: Vec<_> = memchr::memmem::find_iter(lock.text.as_bytes(), "[[package").collect();
    let ends = starts.iter().skip(1).copied().chain([lock.text.len()]);
    let sections = starts.iter().zip(ends).filter_map(|(&start, end)| {
        let section = &lock.text[start..end];
        let name =
            section.lines().find_map(|line| line.trim_start().strip_prefix("name")?.trim_start().strip_prefix('='))?;
        if normalize_name(strip_quotes(name)) == requested_name {
            Some((start, DocumentNode::parse_toml(section).ok()?))
        } else {
            None
        }
    });
    let locked = sections.filter_map(|(start, root)| {
        let package = root.children.first()?.children.first()?;
        let version = package["version"].to_text()?;
        Some((version, is_replaced(ecosystem, package), start + package["version"].offset))
    });
    let best = locked
        .filter(|(version, ..)| version::is_version_allowed(ecosystem, dependency.declared.as_deref(), version))
        .max_by_key(|(version, replaced, _)| {
            (*replaced == dependency.patched, version::parse_version_numbers(version))
        });
    if let Some((version, replaced, offset)) = best {
        dependency.resolved = Some(version);
        dependency.patched |= replaced;
        dependency.lines.push(lock.get_location(offset));
    }
}

/// Whether the locked code comes from somewhere else than a package index.
fn is_replaced(ecosystem: Ecosystem, package: &DocumentNode) -> bool {
    let source = &package["source"];
    if ecosystem == Ecosystem::Cargo {
        return source.text().is_none_or(|source| source.starts_with("git+"));
    }
    let kinds = ["git", "vcs", "path", "file", "directory", "editable", "virtual", "archive", "url"];
    match source["type"].text() {
        Some(kind) => kinds.contains(&kind),
        None => kinds.iter().any(|kind| source.contains_key(kind) || package.contains_key(kind)),
    }
}

/// The form in which two spellings of a Python or Cargo package's name are equal.
pub fn normalize_name(name: &str) -> String {
    name.to_ascii_lowercase().replace(['_', '.'], "-")
}
