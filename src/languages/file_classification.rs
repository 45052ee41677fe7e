//! What a path suggests about a file: whether it ships, and by what name it is imported.

use super::{FileConventions, Language};
use crate::paths::{get_ancestor_directories, get_file_name, get_parent_directory, is_within, join_name};
use crate::source::Snapshot;

#[rustfmt::skip]
const UNSHIPPED_DIRECTORIES: &[&str] = &[
    ".github", ".venv", "__fixtures__", "__mocks__", "bench", "benches", "benchmark", "benchmarks", "cookbook",
    "cookbooks", "demo", "demos", "doc", "docs", "evals", "fixture", "fixtures", "mocks", "node_modules", "sample",
    "samples", "site-packages", "templates", "testdata", "third_party", "tutorials",
];

/// Words that mark a test or an example when they start or end a name, as in `test_x` and `x-tests`.
#[rustfmt::skip]
const TEST_WORDS: &[&str] = &[
    "conftest", "e2e", "example", "examples", "jest", "mock", "stories", "test", "testhelper", "testhelpers", "testing",
    "testkit", "testlib", "tests", "testsupport", "testutil", "testutils", "vitest",
];

/// The endings of file stems that mark a test in any language.
const TEST_SUFFIXES: &[&str] = &[".spec", ".bench", "Test", "Tests"];

/// Directories that name a feature of the product when they lie among its sources.
const AMBIGUOUS_DIRECTORIES: &[&str] = &["doc", "docs", "evals", "templates"];

/// Directories in which a documentation site keeps its pages.
const SITE_DIRECTORIES: &[&str] = &["content", "pages"];

pub const SKILL_FILE: &str = "SKILL.md";
const PACKAGE_FILES: [&str; 6] = ["Cargo.toml", "__init__.py", "go.mod", "package.json", "pom.xml", "pyproject.toml"];

fn get_conventions(path: &str) -> FileConventions {
    Language::from_path(path).map(|language| language.support().file_conventions()).unwrap_or_default()
}

/// Whether `path` suggests a file of the product: not a test, an example, documentation or a vendored dependency.
pub fn is_shipped(path: &str) -> bool {
    let name = get_file_name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let conventions = get_conventions(name);
    let is_unshipped = |directory: &str| {
        is_unshipped_directory(directory)
            || conventions.unshipped_directory_suffixes.iter().any(|suffix| directory.ends_with(suffix))
    };
    let module_directory = conventions.source_root.and_then(|root| Some(path.split_once(root)?.0));
    !(path.starts_with('.') && path.contains('/'))
        && !module_directory.unwrap_or(get_parent_directory(path)).split('/').any(is_unshipped)
        && !is_test_name(stem)
        && !TEST_SUFFIXES.iter().chain(conventions.unshipped_suffixes).any(|suffix| stem.ends_with(suffix))
        && !conventions.declaration_suffixes.iter().any(|suffix| name.ends_with(suffix))
}

/// As [`is_shipped`], but ignores the directories above a path in `scope`, and those that name a feature.
pub fn is_shipped_in_scope(snapshot: &Snapshot, scope: &[String], path: &str) -> bool {
    let scope_end = scope.iter().filter(|directory| is_within(path, directory)).map(String::len).max();
    let mut directories = get_ancestor_directories(path).filter(|directory| directory.len() > scope_end.unwrap_or(0));
    is_shipped(&path[scope_end.max(find_feature_directory(snapshot, path).map(str::len)).unwrap_or(0)..])
        && !directories.any(|directory| is_skill_directory(snapshot, directory))
}

/// Whether `directory` holds an agent skill, whose scripts a model runs, and is not a package that documents itself.
fn is_skill_directory(snapshot: &Snapshot, directory: &str) -> bool {
    let has_file = |name: &str| snapshot.get_file(&join_name(directory, name)).is_some();
    has_file(SKILL_FILE) && !PACKAGE_FILES.into_iter().any(has_file)
}

/// Returns a directory such as `docs` above `path` that lies among shipped sources, and so names a feature.
fn find_feature_directory<'p>(snapshot: &Snapshot, path: &'p str) -> Option<&'p str> {
    let directory =
        get_ancestor_directories(path).find(|directory| AMBIGUOUS_DIRECTORIES.contains(&get_file_name(directory)))?;
    let parent = get_parent_directory(directory);
    let has_marker = |marker| snapshot.get_file(&join_name(parent, marker)).is_some();
    let is_in_sources = parent.split('/').any(|segment| segment == "src")
        || get_conventions(path).package_marker.is_some_and(has_marker);
    (is_in_sources && !SITE_DIRECTORIES.contains(&get_file_name(parent)) && is_shipped(&join_name(parent, "_")))
        .then_some(directory)
}

/// Whether the import `specifier` has a segment that would make a path unshipped.
pub fn names_unshipped_path(language: Language, specifier: &str) -> bool {
    let mut suffixes = TEST_SUFFIXES.iter().chain(language.support().file_conventions().unshipped_suffixes);
    specifier.split(['/', '.', ':']).any(|segment| segment == "skills" || is_unshipped_directory(segment))
        || suffixes.any(|suffix| specifier.contains(suffix))
}

fn is_unshipped_directory(name: &str) -> bool {
    UNSHIPPED_DIRECTORIES.contains(&name) || name.ends_with("-bench") || is_test_name(name)
}

fn is_test_name(name: &str) -> bool {
    let mut words = name.split(['.', '_', '-']).filter(|word| !word.is_empty());
    [words.next(), words.next_back()].into_iter().flatten().any(|word| TEST_WORDS.contains(&word))
}

/// Whether `path` repeats another file's code in another module format, or only declares its types.
pub fn is_build_duplicate(snapshot: &Snapshot, path: &str) -> bool {
    let (stem, extension) = path.rsplit_once('.').unwrap_or((path, ""));
    let conventions = get_conventions(path);
    let has_original = |(duplicate, original): &(&str, &str)| {
        *duplicate == extension && snapshot.get_file(&format!("{stem}.{original}")).is_some()
    };
    conventions.build_duplicates.iter().any(has_original)
        || conventions.declaration_suffixes.iter().any(|suffix| path.ends_with(suffix))
}

/// Returns the name by which other files import the file at `path`.
pub fn get_module_name(path: &str) -> &str {
    let index_stems = get_conventions(path).index_stems;
    let mut stems = path.rsplit('/').map(|segment| segment.split('.').next().unwrap_or(segment));
    stems.find(|stem| !index_stems.contains(stem) && !matches!(*stem, "lib" | "src")).unwrap_or_default()
}
