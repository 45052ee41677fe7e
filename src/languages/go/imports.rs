//! Import paths: which directory one names, and the name that it binds.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::languages::{ImportContext, ImportTarget, Language, Module};
use crate::manifest::Ecosystem;
use crate::paths::{count_common_segments, get_parent_directory, join_name, strip_directory};

pub fn scan_imports(text: &str) -> Vec<Cow<'_, str>> {
    static DECLARATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?-u:\b)import(?:[ \t]*\((?://[^\n]*|[^)])*|[ \t]+[^\n]*)"#).expect("the pattern is valid")
    });
    let lines = DECLARATION.find_iter(text).flat_map(|declaration| declaration.as_str().lines());
    lines.flat_map(|line| line.split(['"', '`']).skip(1).step_by(2)).map(Cow::from).collect()
}

pub fn resolve_import(context: &ImportContext, from_path: &str, specifier: &str) -> ImportTarget {
    let modules = context.manifests.list_packages(Ecosystem::Go).into_iter();
    let matches = modules.filter_map(|module| Some((module, strip_directory(specifier, module.name.as_deref()?)?)));
    let nearest = matches.max_by_key(|(module, rest)| {
        (specifier.len() - rest.len(), count_common_segments(&module.directory, from_path))
    });
    let directory = nearest.map(|(module, rest)| join_name(&module.directory, rest).trim_end_matches('/').to_owned());
    // A module's path can be a prefix of that of another module, which is not in the snapshot.
    match directory.filter(|directory| !list_package_files(context, directory).is_empty()) {
        Some(directory) => ImportTarget::Module(Module { path: directory.into(), language: Language::Go }),
        None => ImportTarget::Package(specifier.to_owned()),
    }
}

/// Returns the files of the package in `directory`, without its tests.
pub fn list_package_files<'c>(context: &ImportContext<'c>, directory: &str) -> Vec<&'c str> {
    let paths = context.snapshot.list_files_in(directory).iter().map(|file| file.path.as_str());
    paths
        .filter(|path| path.ends_with(".go") && !path.ends_with("_test.go") && get_parent_directory(path) == directory)
        .collect()
}

/// Returns the name that the package at the import path `specifier` has by convention.
pub fn get_default_name(specifier: &str) -> &str {
    let is_version = |segment: &&str| segment.strip_prefix('v').is_some_and(|number| number.parse::<u32>().is_ok());
    let name = specifier.rsplit('/').find(|segment| !is_version(segment)).unwrap_or(specifier);
    let name = name.strip_prefix("go-").unwrap_or(name);
    name.split(['.', '-']).next().unwrap_or(name)
}
