//! Which of a repository's clients the rows describe.

use std::collections::BTreeSet;

use super::detector::SignalDetector;
use crate::paths::is_within;

/// Those of `build_paths` that are in `scope`, less a library's sibling applications and the development scripts.
pub(super) fn find_selected_paths<'p>(
    detector: &SignalDetector<'_, 'p>,
    build_paths: impl Iterator<Item = &'p str>,
    scope: &[String],
) -> BTreeSet<&'p str> {
    let (manifests, ecosystem) = (&detector.index.manifests, detector.sdks.language.ecosystem());
    let find_package = |path| manifests.find_nearest_package(path, ecosystem);
    let paths: BTreeSet<_> =
        build_paths.filter(|path| scope.is_empty() || scope.iter().any(|selected| is_within(path, selected))).collect();
    let depends_on = |path: &'p str, other: &'p str| {
        let Some((own, other)) = find_package(path).zip(find_package(other)) else { return false };
        let name = other.name.clone().filter(|_| own.directory != other.directory);
        let dependency = name.and_then(|name| manifests.find_dependency(path, ecosystem, &[name]));
        dependency.is_some_and(|dependency| dependency.lines.iter().any(|(manifest, _)| own.manifest == *manifest))
    };
    // The client of an application that uses a library beside it is not that library's.
    let is_sibling_tool = |path: &'p str| {
        detector.analysis.is_library
            && find_package(path).is_some_and(|package| package.is_application)
            && paths.iter().any(|library| depends_on(path, library) && !depends_on(library, path))
    };
    let is_script = |path: &'p str| {
        let package_directory = find_package(path).map_or("", |package| &package.directory);
        is_development_script(path) || path.strip_prefix(package_directory).is_some_and(is_development_script)
    };
    let excludes_scripts = scope.is_empty() && !paths.iter().copied().all(is_script);
    paths.iter().copied().filter(|path| !(is_sibling_tool(path) || (excludes_scripts && is_script(path)))).collect()
}

/// Whether `path` is in a `scripts` directory outside a package's sources.
fn is_development_script(path: &str) -> bool {
    path.split('/').take_while(|segment| *segment != "src").any(|segment| segment == "scripts")
}
